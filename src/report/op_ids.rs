//! Numbers for ops, by which the page's script finds a table's op in the timeline.

use foldhash::HashMap;

use crate::question::Row;
use crate::tables::device::is_cpu;

/// An op has its name on the CPU, on an accelerator, and where the host launches it.
const PLACES_OF_A_NAME: usize = 3;

pub(super) struct OpIds {
    positions_by_name: HashMap<String, usize>,
}

impl OpIds {
    /// `listed` are the ops that a table may show.
    pub(super) fn of<'a>(listed: impl Iterator<Item = Row<'a>>) -> OpIds {
        let mut positions_by_name = HashMap::default();
        for name in listed.filter_map(|op| op.text("name")) {
            let next = positions_by_name.len();
            positions_by_name.entry(name.to_owned()).or_insert(next);
        }
        OpIds { positions_by_name }
    }

    /// `op` is a row of `top_ops`, `typical_step` or `critical_path`. `None` if no table lists it.
    pub(super) fn get(&self, op: &Row<'_>) -> Option<usize> {
        let position = self.positions_by_name.get(op.text("name")?)?;
        let is_launch = op.has_column("kind") && op.text("kind") == Some("launch");
        let is_on_cpu = match op.has_column("device") {
            true => op.text("device").is_some_and(is_cpu),
            false => op.text("device_type") == Some("CPU"),
        };
        let place = if is_launch { 2 } else { usize::from(is_on_cpu) };
        Some(PLACES_OF_A_NAME * position + place)
    }
}
