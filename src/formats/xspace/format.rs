//! XSpace as a format: how it is recognised, and what its files are called.

use prost_reflect::FieldDescriptor;

use super::records;
use crate::error::Result;
use crate::formats::format::Encoding;
use crate::formats::protobuf::{Container, Evidence, MessageFormat, Scalar, Schema, WireMessage};
use crate::formats::{HLO_VERSION, InputType, Origin, Scheduler};

pub(in crate::formats) const XSPACE: MessageFormat = MessageFormat {
    input_type: InputType::XSpace,
    schema: Schema {
        message_name: "tensorflow.profiler.XSpace",
        containers: &["XSpace", "XPlane", "XLine"],
        judge,
        must_be_whole: false,
    },
    file_suffix: Some(".xplane.pb"),
    container: Some(Container {
        encoding: Encoding("riegeli"),
        file_suffix: records::FILE_SUFFIX,
        signature: records::SIGNATURE,
        unpack: records::to_one_message,
    }),
    importer_version: HLO_VERSION,
    read,
};

fn read(message: WireMessage, origin: &Origin<'_>, scheduler: &mut dyn Scheduler) -> Result<()> {
    super::read(
        &message.bytes,
        origin.profile_id(0, 0),
        message.problems,
        origin,
        scheduler,
    )
}

fn judge(field: &FieldDescriptor, value: Scalar<'_>) -> Evidence {
    match (field.parent_message().name(), field.name(), value) {
        // Planes have names such as `/host:CPU`. Source: XLA,
        // xla/tsl/profiler/utils/xplane_schema.cc.
        ("XPlane", "name", Scalar::Text(name)) => {
            Evidence::of_name(name, name.starts_with('/') || name == "Task Environment")
        }
        ("XSpace", "hostnames", Scalar::Text(name)) => Evidence::of_name(name, false),
        ("XEvent", "offset_ps" | "duration_ps", Scalar::Varint(_)) => Evidence::For,
        _ => Evidence::Neutral,
    }
}
