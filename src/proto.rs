//! The messages in `proto/`, as prost types and as descriptors.

use std::sync::LazyLock;

use prost_reflect::{DescriptorPool, MessageDescriptor};

// The messages that come by the million are read in place, so their prost types go unused here.
// The tests use them as the reference.
#[allow(dead_code, clippy::all)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/messages.rs"));
}

pub(crate) use generated::tensorflow::*;
pub(crate) use generated::xla;

static POOL: LazyLock<DescriptorPool> = LazyLock::new(|| {
    DescriptorPool::decode(&include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"))[..])
        .expect("build.rs wrote valid descriptors")
});

/// The descriptor of a message in `proto/`, by its full name.
pub(crate) fn descriptor(name: &str) -> MessageDescriptor {
    POOL.get_message_by_name(name)
        .expect("callers name messages that proto/ declares")
}

/// Whether `message` is the stand-in for messages whose fields `proto/` leaves out.
pub(crate) fn is_unread(message: &MessageDescriptor) -> bool {
    message.name() == "Unread"
}
