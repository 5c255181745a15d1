//! A file that is one HloProto: from XLA's dump, or a copy that XProf leaves beside a capture.

use prost_reflect::FieldDescriptor;

use super::{ModuleKeys, read_module, rows};
use crate::error::Result;
use crate::formats::names::op::split_program_id;
use crate::formats::protobuf::{Evidence, MessageFormat, Scalar, Schema, WireMessage};
use crate::formats::{InputType, Origin, Scheduler};
use crate::storage::codec;
use crate::tables::shared::ProfileRow;

/// The importer version from which HLO is read. See `Format::importer_version`.
pub(crate) const HLO_VERSION: i64 = 4;

/// XProf names its copies `jit_f(123).hlo_proto.pb` (XProf, xprof/convert/xplane_to_hlo.cc).
const COPY_SUFFIX: &str = ".hlo_proto.pb";

pub(in crate::formats) const HLO_PROTO: MessageFormat = MessageFormat {
    input_type: InputType::HloProto,
    schema: Schema {
        message_name: "xla.HloProto",
        containers: &[],
        judge,
        must_be_whole: false,
    },
    file_suffix: Some(".hlo.pb"),
    container: None,
    importer_version: HLO_VERSION,
    read,
};

/// Whether XProf wrote a file of this name, as a copy of a module in the XSpace beside it.
pub(crate) fn is_copy_by_xprof(file_name: &str) -> bool {
    program_id_in_name(file_name).is_some()
}

fn program_id_in_name(file_name: &str) -> Option<i64> {
    let stem = codec::without_suffix(file_name).strip_suffix(COPY_SUFFIX)?;
    Some(split_program_id(stem)?.1)
}

fn read(message: WireMessage, origin: &Origin<'_>, scheduler: &mut dyn Scheduler) -> Result<()> {
    let (file, mut problems) = (&message.bytes, message.problems);
    // Text that breaks off gives a sound message, but only part of the program.
    let is_whole = !problems.status.lost_data();
    let module = is_whole
        .then(|| read_module(file, file, "the HLO module", origin, &mut problems))
        .flatten();
    let profile_id = origin.profile_id(0, 0);
    scheduler.run_one(|rows| {
        rows.tables.profiles.push(ProfileRow {
            run: rows.strings.intern(origin.run),
            profile_id,
            source_id: origin.source_id,
            host: rows.strings.intern(crate::tables::device::UNKNOWN_HOST),
            message_type: rows.strings.intern(InputType::HloProto.name()),
            capture: rows.strings.optional(origin.capture),
            is_partial: module.is_none(),
            ..ProfileRow::default()
        });
        rows.tally.profiles += 1;
        rows.problems.extend(problems);
    })?;
    let Some(module) = &module else {
        return Ok(());
    };
    let keys = ModuleKeys {
        origin,
        profile_id,
        // On a TPU the program's id is not the module's, and only XProf's name for it has that.
        program_id: program_id_in_name(origin.file_name).unwrap_or(module.id),
        has_run: None,
    };
    scheduler.run(rows::tasks([(module, keys)]).into_iter())
}

fn judge(field: &FieldDescriptor, value: Scalar<'_>) -> Evidence {
    match (field.parent_message().name(), field.name(), value) {
        ("HloInstructionProto", "opcode", Scalar::Text(opcode)) => {
            let is_in_opcode = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
            Evidence::decisive(opcode.bytes().all(is_in_opcode))
        }
        (_, "name" | "entry_computation_name", Scalar::Text(name)) => {
            Evidence::of_name(name, false)
        }
        _ => Evidence::Neutral,
    }
}
