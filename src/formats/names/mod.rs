//! What the names in a profile mean: ops, copies and element types. All formats share these.

pub(crate) mod copy;
pub(crate) mod op;
pub(crate) mod tensor;

use crate::tables::device::leading_number;
