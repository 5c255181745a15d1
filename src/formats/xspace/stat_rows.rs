//! An XStat as the columns that the three tables of stats share.

use super::space::Plane;
use super::stat::{Stat, StatValue};
use crate::tables::{Strings, Sym};

/// A stat with its name and any reference resolved.
pub(super) struct StatCells<'a> {
    pub stat: Stat<'a>,
    pub name: Sym,
    pub text: Sym,
}

/// The handles of a plane's stat names, made as they are needed.
pub(super) struct StatNames<'a> {
    plane: &'a Plane<'a>,
    handles: Vec<Sym>,
}

impl<'a> StatNames<'a> {
    pub(super) fn new(plane: &'a Plane<'a>) -> StatNames<'a> {
        StatNames {
            plane,
            handles: vec![Sym::NULL; plane.stat_metadata.entries.len()],
        }
    }

    #[inline(always)]
    fn name(&mut self, id: i64, strings: &mut Strings) -> Sym {
        let Some(position) = self.plane.stat_metadata.position(id) else {
            return Sym::NULL;
        };
        let handle = &mut self.handles[position];
        if *handle == Sym::NULL {
            *handle = strings.intern(self.plane.stat_metadata.entries[position].1.name);
        }
        *handle
    }

    #[inline(always)]
    pub(super) fn cells(&mut self, stat: &Stat<'a>, strings: &mut Strings) -> StatCells<'a> {
        let text = match stat.value {
            StatValue::Text(bytes) => strings.intern(bytes),
            StatValue::Reference(id) => self.name(id, strings),
            _ => Sym::NULL,
        };
        StatCells {
            stat: *stat,
            name: self.name(stat.id, strings),
            text,
        }
    }
}

/// A row of one of the tables of stats, given its own key columns.
macro_rules! stat_row {
    ($row:ident { $($key:ident: $value:expr),+ }, $keys:expr, $index:expr, $cells:ident) => {{
        use $crate::formats::xspace::stat::StatValue;
        let value = $cells.stat.value;
        $row {
            run: $keys.run,
            profile_id: $keys.profile_id,
            $($key: $value,)+
            stat_index: $index,
            stat_id: $cells.stat.id,
            name: $cells.name,
            int64_value: if let StatValue::Signed(value) = value { Some(value) } else { None },
            uint64_value: if let StatValue::Unsigned(value) = value { Some(value as i64) } else { None },
            double_value: if let StatValue::Double(value) = value { Some(value) } else { None },
            str_value: $cells.text,
            bytes_value: if let StatValue::Bytes(value) = value { Some(value) } else { None },
            ref_value: if let StatValue::Reference(value) = value { Some(value) } else { None },
        }
    }};
}
pub(super) use stat_row;
