//! TensorFlow's two lists of op costs, into `op_costs` and `op_cost_tensors`.
//!
//! Both give each op a cost, which is measured or estimated, and two analytical times. A
//! CostGraphDef has them in microseconds and an OpPerformanceList in nanoseconds, so the tables
//! keep the recorded numbers and add columns in one unit.

mod cost_graph;
mod op_performance;

pub(super) use self::cost_graph::push_cost_graph;
pub(super) use self::op_performance::push_op_performance;
use crate::formats::Keys;
use crate::tables::Sym;
use crate::tables::graphs::{OpCostRow, OpCostTensorRow};

/// The columns that all rows of one op's cost share.
#[derive(Clone, Copy)]
struct CostKeys {
    profile: Keys,
    cost_id: i64,
    node_name: Sym,
}

impl CostKeys {
    /// A row of `op_costs` with only these columns set.
    fn cost_row(self) -> OpCostRow<'static> {
        OpCostRow {
            run: self.profile.run,
            profile_id: self.profile.profile_id,
            step: self.profile.step,
            cost_id: self.cost_id,
            node_name: self.node_name,
            ..OpCostRow::default()
        }
    }

    /// A row of `op_cost_tensors` that says only which input or output it is.
    fn tensor_row(self, role: Sym, index: usize) -> OpCostTensorRow<'static> {
        OpCostTensorRow {
            run: self.profile.run,
            profile_id: self.profile.profile_id,
            step: self.profile.step,
            cost_id: self.cost_id,
            node_name: self.node_name,
            role,
            tensor_index: index as i64,
            ..OpCostTensorRow::default()
        }
    }
}

/// A size or a time, unless it is negative, which stands for an unknown one.
fn if_known(value: i64) -> Option<i64> {
    (value >= 0).then_some(value)
}

/// An analytical time, unless it is the 0 that it stays when no estimator ran.
fn if_estimated(time: i64) -> Option<i64> {
    (time > 0).then_some(time)
}
