//! ConfigProto into `session_configs` and `config_settings`.
//!
//! A config is a file of its own, or it is serialised in the `config_proto` attribute of a graph's
//! PartitionedCall and StatefulPartitionedCall nodes (TensorFlow,
//! tensorflow/core/ops/functional_ops.cc).

use foldhash::HashSet;
use prost::Message;
use prost_reflect::{DynamicMessage, SerializeOptions};
use serde_json::Value as Json;

use super::attrs;
use crate::formats::Origin;
use crate::formats::tensorflow::damage::DamageLog;
use crate::hash;
use crate::proto::{self, ConfigProto, NodeDef};
use crate::tables::Rows;
use crate::tables::graphs::{ConfigSettingRow, SessionConfigRow};

const BYTES_PER_MEBIBYTE: i64 = 1 << 20;

/// A ConfigProto, and where it was found.
pub(in crate::formats::tensorflow) struct SessionConfig {
    pub proto: ConfigProto,
    pub profile_id: i64,
    /// The first node that has it as an attribute. `None` if it is a file of its own.
    pub node_name: Option<String>,
}

/// The distinct configs in a source's graphs.
#[derive(Default)]
pub(super) struct DistinctConfigs {
    /// Every call node repeats the attribute, and these spare decoding it again.
    attr_hashes: HashSet<u64>,
    /// These are hashes of each config encoded afresh, since equal configs can differ in bytes.
    config_hashes: HashSet<u64>,
    configs: Vec<SessionConfig>,
}

impl DistinctConfigs {
    pub(super) fn add(&mut self, nodes: &[NodeDef], profile_id: i64, damage: &mut DamageLog<'_>) {
        for node in nodes {
            let Some(bytes) = attrs::bytes(node, "config_proto") else {
                continue;
            };
            if !self.attr_hashes.insert(hash::of_bytes(bytes)) {
                continue;
            }
            let Some(proto) = damage.decode::<ConfigProto>("tensorflow.ConfigProto", bytes) else {
                continue;
            };
            let config_hash = hash::of_bytes(&proto.encode_to_vec());
            if self.config_hashes.insert(config_hash) {
                self.configs.push(SessionConfig {
                    proto,
                    profile_id,
                    node_name: Some(node.name.clone()),
                });
            }
        }
    }

    pub(super) fn push(self, origin: &Origin<'_>, rows: &mut Rows) {
        for (index, config) in self.configs.iter().enumerate() {
            config.push(index as i64, origin, rows);
        }
    }
}

impl SessionConfig {
    pub(in crate::formats::tensorflow) fn push(
        &self,
        config_index: i64,
        origin: &Origin<'_>,
        rows: &mut Rows,
    ) {
        let strings = &mut rows.strings;
        let run = strings.intern(origin.run);
        let found_in = if self.node_name.is_some() {
            "graph"
        } else {
            "config_proto"
        };
        let gpu = self.proto.gpu_options.as_ref();
        let json = self.to_json();
        rows.tables.session_configs.push(SessionConfigRow {
            run,
            source_id: origin.source_id,
            profile_id: self.profile_id,
            config_index,
            origin: strings.intern(found_in),
            node_name: strings.optional(self.node_name.as_ref()),
            allow_soft_placement: self.proto.allow_soft_placement,
            log_device_placement: self.proto.log_device_placement,
            gpu_memory_growth: gpu.is_some_and(|gpu| gpu.allow_growth),
            gpu_memory_limit: self.gpu_memory_limit_bytes(),
            // A fraction of 0 is one that was not set.
            gpu_memory_fraction: gpu
                .map(|gpu| gpu.per_process_gpu_memory_fraction)
                .filter(|fraction| *fraction != 0.0),
            inter_op_parallelism_threads: self.proto.inter_op_parallelism_threads.into(),
            intra_op_parallelism_threads: self.proto.intra_op_parallelism_threads.into(),
            config_json: strings.optional(json.as_ref().map(Json::to_string)),
        });

        let Some(json) = json else { return };
        visit_settings("", &json, &mut |setting, value| {
            rows.tables.config_settings.push(ConfigSettingRow {
                run,
                source_id: origin.source_id,
                config_index,
                setting: strings.intern(setting),
                value: strings.intern(value),
            });
        });
    }

    /// The limit of the first GPU's first virtual device. The setting is a float, and TensorFlow
    /// drops its fraction (TensorFlow, tensorflow/core/common_runtime/gpu/gpu_device.cc).
    fn gpu_memory_limit_bytes(&self) -> Option<i64> {
        let experimental = self.proto.gpu_options.as_ref()?.experimental.as_ref()?;
        let first_gpu = experimental.virtual_devices.first()?;
        let limit_mebibytes = *first_gpu.memory_limit_mb.first()?;
        if limit_mebibytes.is_nan() || limit_mebibytes < 0.0 {
            return None;
        }
        (limit_mebibytes as i64).checked_mul(BYTES_PER_MEBIBYTE)
    }

    /// The fields that are set, under their names in the schema. Keys are sorted, so that equal
    /// configs give equal text.
    fn to_json(&self) -> Option<Json> {
        let bytes = self.proto.encode_to_vec();
        let message =
            DynamicMessage::decode(proto::descriptor("tensorflow.ConfigProto"), &bytes[..]).ok()?;
        let options = SerializeOptions::new()
            .use_proto_field_name(true)
            .stringify_64_bit_integers(false);
        let mut json = message
            .serialize_with_options(serde_json::value::Serializer, &options)
            .ok()?;
        json.sort_all_objects();
        Some(json)
    }
}

/// Calls `visit` with the path and the text of each setting under `value`. A path looks like
/// `gpu_options.experimental.virtual_devices[0].memory_limit_mb`. A list of scalars is one setting.
fn visit_settings(path: &str, value: &Json, visit: &mut impl FnMut(&str, &str)) {
    match value {
        Json::Null => {}
        Json::Object(fields) => {
            let separator = if path.is_empty() { "" } else { "." };
            for (name, field) in fields {
                visit_settings(&format!("{path}{separator}{name}"), field, visit);
            }
        }
        Json::Array(items) if items.iter().any(Json::is_object) => {
            for (index, item) in items.iter().enumerate() {
                visit_settings(&format!("{path}[{index}]"), item, visit);
            }
        }
        Json::String(text) => visit(path, text),
        other => visit(path, &other.to_string()),
    }
}
