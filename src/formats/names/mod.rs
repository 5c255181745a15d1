//! What the names in a profile mean: ops, copies, collectives and element types.
//!
//! These rules hold for every format, so that the same op gets the same type and kind wherever it
//! was recorded.

pub(crate) mod category;
pub(crate) mod collective;
pub(crate) mod copy;
pub(crate) mod kind;
pub(crate) mod op;
pub(crate) mod tensor;
