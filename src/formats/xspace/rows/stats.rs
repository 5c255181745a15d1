//! The columns that `event_stats`, `plane_stats` and `event_metadata_stats` have in common.

use crate::formats::xspace::decode::{Plane, Stat, StatValue};
use crate::tables::{Strings, Sym};

/// A stat as columns. Only the value of its own type is set, and for a reference also its text.
#[derive(Default)]
pub(super) struct StatColumns<'a> {
    pub stat_index: i64,
    pub stat_id: i64,
    pub name: Sym,
    pub int64_value: Option<i64>,
    pub uint64_value: Option<i64>,
    pub double_value: Option<f64>,
    pub str_value: Sym,
    pub bytes_value: Option<&'a [u8]>,
    pub ref_value: Option<i64>,
}

/// Turns the stats of one plane into columns, and interns each stat's name only once.
pub(super) struct StatNames<'a> {
    plane: &'a Plane<'a>,
    /// For each entry of the plane's stat metadata, its name, or NULL until that is first needed.
    names: Vec<Sym>,
    /// For each position among an owner's stats, the text that was last there. Neighbours often agree.
    last_texts: [Sym; 16],
}

impl<'a> StatNames<'a> {
    pub(super) fn new(plane: &'a Plane<'a>) -> StatNames<'a> {
        StatNames {
            plane,
            names: vec![Sym::NULL; plane.stat_metadata.entries.len()],
            last_texts: Default::default(),
        }
    }

    /// `stat_index` is the stat's position among those of its owner.
    #[inline(always)]
    pub(super) fn columns(
        &mut self,
        stat_index: usize,
        stat: &Stat<'a>,
        strings: &mut Strings,
    ) -> StatColumns<'a> {
        let mut columns = StatColumns {
            stat_index: stat_index as i64,
            stat_id: stat.id,
            ..StatColumns::default()
        };
        match stat.value {
            StatValue::None => {}
            StatValue::Signed(value) => columns.int64_value = Some(value),
            StatValue::Unsigned(value) => columns.uint64_value = Some(value as i64),
            StatValue::Double(value) => columns.double_value = Some(value),
            StatValue::Text(bytes) => {
                let last_text = &mut self.last_texts[stat_index % self.last_texts.len()];
                if !strings.is(*last_text, bytes) {
                    *last_text = strings.intern(bytes);
                }
                columns.str_value = *last_text;
            }
            StatValue::Bytes(bytes) => columns.bytes_value = Some(bytes),
            StatValue::Reference(id) => {
                columns.ref_value = Some(id);
                columns.str_value = self.name(id, strings);
            }
        }
        columns.name = self.name(stat.id, strings);
        columns
    }

    #[inline(always)]
    fn name(&mut self, id: i64, strings: &mut Strings) -> Sym {
        let metadata = &self.plane.stat_metadata;
        let Some(position) = metadata.position(id) else {
            return Sym::NULL;
        };
        let name = &mut self.names[position];
        if *name == Sym::NULL {
            *name = strings.intern(metadata.entries[position].name);
        }
        *name
    }
}

/// Builds a row of one of the three tables, from its own keys and a [`StatColumns`]. It is a macro
/// because the three rows are different types.
macro_rules! stat_row {
    ($row:ident { $($key:ident: $value:expr,)+ ..$columns:ident }) => {
        $row {
            $($key: $value,)+
            stat_index: $columns.stat_index,
            stat_id: $columns.stat_id,
            name: $columns.name,
            int64_value: $columns.int64_value,
            uint64_value: $columns.uint64_value,
            double_value: $columns.double_value,
            str_value: $columns.str_value,
            bytes_value: $columns.bytes_value,
            ref_value: $columns.ref_value,
        }
    };
}
pub(super) use stat_row;
