//! TensorFlow's messages as formats: how each is recognised, and what its files are called.
//!
//! The messages nest in each other, so they share one reader.

use prost_reflect::FieldDescriptor;

use crate::formats::InputType;
use crate::formats::format::FIRST_VERSION;
use crate::formats::names::op::is_identifier;
use crate::formats::protobuf::{Evidence, MessageFormat, Scalar, Schema};

/// The importer version of the messages that hold steps. See `Format::importer_version`.
pub(in crate::formats) const STEPS_VERSION: i64 = 3;

pub(in crate::formats) const RUN_METADATA: MessageFormat = MessageFormat {
    file_suffix: Some("run_metadata.pb"),
    importer_version: STEPS_VERSION,
    ..message(InputType::RunMetadata, "tensorflow.RunMetadata")
};
pub(in crate::formats) const STEP_STATS: MessageFormat = MessageFormat {
    file_suffix: Some("step_stats.pb"),
    importer_version: STEPS_VERSION,
    ..message(InputType::StepStats, "tensorflow.StepStats")
};
pub(in crate::formats) const HOST_COMPUTE_METADATA: MessageFormat = message(
    InputType::HostComputeMetadata,
    "tensorflow.tf2xla.HostComputeMetadata",
);
pub(in crate::formats) const OP_PERFORMANCE_LIST: MessageFormat =
    message(InputType::OpPerformanceList, "tensorflow.OpPerformanceList");
pub(in crate::formats) const COST_GRAPH_DEF: MessageFormat =
    message(InputType::CostGraphDef, "tensorflow.CostGraphDef");
pub(in crate::formats) const CONFIG_PROTO: MessageFormat = {
    let mut format = message(InputType::ConfigProto, "tensorflow.ConfigProto");
    format.schema.must_be_whole = true;
    format
};
pub(in crate::formats) const GRAPH_DEF: MessageFormat =
    message(InputType::GraphDef, "tensorflow.GraphDef");
pub(in crate::formats) const META_GRAPH_DEF: MessageFormat =
    message(InputType::MetaGraphDef, "tensorflow.MetaGraphDef");
pub(in crate::formats) const SAVED_MODEL: MessageFormat =
    message(InputType::SavedModel, "tensorflow.SavedModel");

const CONTAINERS: &[&str] = &[
    "RunMetadata",
    "FunctionGraphs",
    "StepStats",
    "DeviceStepStats",
    "GraphDef",
    "FunctionDefLibrary",
    "FunctionDef",
    "MetaGraphDef",
    "SavedModel",
    "CostGraphDef",
    "OpPerformanceList",
    "HostComputeMetadata",
];

/// Every `DataType` is below this; the references to types start at 101. See `proto/tensor.proto`.
const DATA_TYPE_LIMIT: u64 = 200;
const MAX_THREADS: u32 = 1 << 16;

const fn message(input_type: InputType, message_name: &'static str) -> MessageFormat {
    MessageFormat {
        input_type,
        schema: Schema {
            message_name,
            containers: CONTAINERS,
            judge,
            must_be_whole: false,
        },
        file_suffix: None,
        container: None,
        importer_version: FIRST_VERSION,
        read: super::read,
    }
}

fn judge(field: &FieldDescriptor, value: Scalar<'_>) -> Evidence {
    match value {
        Scalar::Text(text) => judge_text(field, text),
        Scalar::Varint(number) => judge_number(field, number),
        Scalar::Other => Evidence::typical(is_setting(field)),
    }
}

fn judge_text(field: &FieldDescriptor, text: &str) -> Evidence {
    match (field.parent_message().name(), field.name()) {
        ("NodeDef" | "OpInfo", "op") | ("OpDef", "name") if is_shaped_like_an_op_type(text) => {
            Evidence::of_name(text, true)
        }
        ("NodeDef" | "OpInfo", "op") | ("OpDef", "name") => Evidence::Against,
        // A set of protobuf descriptors has the shape of a graph.
        ("NodeDef", "name") if text.ends_with(".proto") => Evidence::Against,
        ("Node", "device") => Evidence::decisive(text.contains(':')),
        ("DeviceStepStats", "device") => Evidence::of_name(text, text.starts_with('/')),
        ("Node" | "NodeDef", "name") | ("HostTransferMetadata", "key") => {
            Evidence::of_name(text, false)
        }
        ("DeviceCountEntry", _) if !is_identifier(text) => Evidence::Against,
        ("DeviceCountEntry", _) => Evidence::typical(matches!(text, "CPU" | "GPU" | "TPU")),
        ("MetaInfoDef", "tensorflow_version") => {
            Evidence::typical(text.starts_with(|first: char| first.is_ascii_digit()))
        }
        _ if is_setting(field) => Evidence::of_name(text, false),
        _ => Evidence::Neutral,
    }
}

fn judge_number(field: &FieldDescriptor, number: u64) -> Evidence {
    let parent = field.parent_message();
    match (parent.name(), field.name()) {
        ("NodeExecStats", "all_start_micros" | "all_start_nanos" | "all_end_rel_micros")
        | ("OpPerformance" | "Node", "compute_cost") => Evidence::For,
        ("TensorMetadata", "type") => Evidence::decisive(number < DATA_TYPE_LIMIT),
        ("ConfigProto", "intra_op_parallelism_threads" | "inter_op_parallelism_threads") => {
            Evidence::decisive((number as i32).unsigned_abs() <= MAX_THREADS)
        }
        _ => Evidence::typical(is_setting(field) && !parent.is_map_entry()),
    }
}

/// Whether the field is one of a session's settings. A config has nothing else to go by.
fn is_setting(field: &FieldDescriptor) -> bool {
    let parent = field.parent_message();
    parent.parent_file().name() == "config.proto" && parent.name() != "SessionMetadata"
}

/// An op type can be a function's name, which is freer than an identifier.
fn is_shaped_like_an_op_type(text: &str) -> bool {
    !text.contains([' ', ':'])
        && text.starts_with(|first: char| first.is_alphabetic() || first == '_')
}
