//! Places that hold bytes: files, pipes, memory and buckets. Nothing here knows what they mean.
//!
//! An input is read through [`content::Content`], and a dataset through [`store::Store`].

pub(crate) mod bucket;
pub(crate) mod codec;
pub(crate) mod content;
pub(crate) mod location;
pub(crate) mod output;
pub(crate) mod store;
pub(crate) mod stream;
