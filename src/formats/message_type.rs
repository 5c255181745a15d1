//! The kinds of input that steplake reads.

use std::str::FromStr;

use prost_reflect::MessageDescriptor;

use crate::{Error, proto};

/// What a file holds. It is normally worked out from the content; naming one overrides that.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum InputType {
    /// An event file, or another TFRecord file.
    Events,
    /// The result of a traced `Session.run`.
    RunMetadata,
    /// The timings of one step.
    StepStats,
    /// A capture of the TensorFlow 2, JAX or XLA profiler.
    XSpace,
    /// XLA's list of host transfers.
    HostComputeMetadata,
    /// Grappler's op costs.
    OpPerformanceList,
    /// A cost graph.
    CostGraphDef,
    /// Session settings.
    ConfigProto,
    /// A graph.
    GraphDef,
    /// A graph with its metadata, as in a checkpoint's `.meta` file.
    MetaGraphDef,
    /// `saved_model.pb`.
    SavedModel,
}

impl InputType {
    pub(crate) const ALL: [InputType; 11] = {
        use InputType::*;
        [
            Events,
            RunMetadata,
            StepStats,
            XSpace,
            HostComputeMetadata,
            OpPerformanceList,
            CostGraphDef,
            ConfigProto,
            GraphDef,
            MetaGraphDef,
            SavedModel,
        ]
    };

    /// The types that are one protobuf message.
    pub(crate) fn messages() -> impl Iterator<Item = InputType> {
        InputType::ALL
            .into_iter()
            .filter(|input_type| *input_type != InputType::Events)
    }

    /// The message's name in `proto/`, without the leading `tensorflow.`.
    pub(crate) fn proto_name(self) -> &'static str {
        match self {
            InputType::Events => "Event",
            InputType::RunMetadata => "RunMetadata",
            InputType::StepStats => "StepStats",
            InputType::XSpace => "profiler.XSpace",
            InputType::HostComputeMetadata => "tf2xla.HostComputeMetadata",
            InputType::OpPerformanceList => "OpPerformanceList",
            InputType::CostGraphDef => "CostGraphDef",
            InputType::ConfigProto => "ConfigProto",
            InputType::GraphDef => "GraphDef",
            InputType::MetaGraphDef => "MetaGraphDef",
            InputType::SavedModel => "SavedModel",
        }
    }

    pub(crate) fn name(self) -> &'static str {
        if self == InputType::Events {
            "Events"
        } else {
            self.proto_name().rsplit('.').next().unwrap_or_default()
        }
    }

    pub(crate) fn descriptor(self) -> MessageDescriptor {
        proto::descriptor(self.proto_name())
    }
}

/// Takes a type's name in any case, with or without `-` and `_`: `RunMetadata`, `run-metadata`.
impl FromStr for InputType {
    type Err = Error;

    fn from_str(text: &str) -> Result<InputType, Error> {
        let wanted = text.replace(['-', '_'], "");
        InputType::ALL
            .into_iter()
            .find(|known| known.name().eq_ignore_ascii_case(&wanted))
            .ok_or_else(|| {
                Error::Usage(format!(
                    "unknown input type; choose from {}",
                    InputType::ALL.map(InputType::name).join(", ")
                ))
            })
    }
}
