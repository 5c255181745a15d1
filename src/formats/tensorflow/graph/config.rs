//! ConfigProto into `session_configs` and `config_settings`.

use foldhash::HashSet;
use prost::Message;
use prost_reflect::{DynamicMessage, SerializeOptions};
use serde_json::Value as Json;

use super::attrs;
use crate::formats::tensorflow::message::Damage;
use crate::formats::{InputType, Origin};
use crate::hash;
use crate::proto::{ConfigProto, NodeDef};
use crate::tables::Rows;
use crate::tables::graphs::{ConfigSettingRow, SessionConfigRow};

pub(crate) struct Config {
    proto: ConfigProto,
    profile_id: i64,
    node_name: Option<String>,
}

/// The distinct configs in a source's graphs.
#[derive(Default)]
pub(super) struct Configs {
    /// Hashes of the attributes seen. Every call node repeats one, and this spares decoding it again.
    seen_attrs: HashSet<u64>,
    seen_configs: HashSet<u64>,
    distinct: Vec<Config>,
}

impl Configs {
    pub(super) fn add(&mut self, nodes: &[NodeDef], profile_id: i64, damage: &mut Damage<'_>) {
        for node in nodes {
            if let Some(bytes) = attrs::bytes(node, "config_proto")
                && self.seen_attrs.insert(hash::of_bytes(bytes))
                && let Some(proto) = damage.decode::<ConfigProto>("tensorflow.ConfigProto", bytes)
                && self
                    .seen_configs
                    .insert(hash::of_bytes(&proto.encode_to_vec()))
            {
                self.distinct
                    .push(Config::new(proto, profile_id, Some(node.name.clone())));
            }
        }
    }

    pub(super) fn push(self, origin: &Origin<'_>, rows: &mut Rows) {
        self.distinct
            .iter()
            .zip(0..)
            .for_each(|(config, index)| config.push(index, origin, rows));
    }
}

impl Config {
    pub(crate) fn new(proto: ConfigProto, profile_id: i64, node_name: Option<String>) -> Config {
        Config {
            proto,
            profile_id,
            node_name,
        }
    }

    pub(crate) fn push(&self, config_index: i64, origin: &Origin<'_>, rows: &mut Rows) {
        let Rows {
            tables, strings, ..
        } = rows;
        let (run, source_id) = (strings.intern(origin.run), origin.source_id);
        let (gpu, json) = (self.proto.gpu_options.as_ref(), self.to_json());
        tables.session_configs.push(SessionConfigRow {
            run,
            source_id,
            profile_id: self.profile_id,
            config_index,
            origin: strings.intern(if self.node_name.is_some() {
                "graph"
            } else {
                "config_proto"
            }),
            node_name: strings.optional(self.node_name.as_ref()),
            allow_soft_placement: self.proto.allow_soft_placement,
            log_device_placement: self.proto.log_device_placement,
            gpu_memory_growth: gpu.is_some_and(|gpu| gpu.allow_growth),
            gpu_memory_limit: self.gpu_memory_limit_bytes(),
            gpu_memory_fraction: gpu
                .map(|gpu| gpu.per_process_gpu_memory_fraction)
                .filter(|fraction| *fraction != 0.0),
            inter_op_parallelism_threads: self.proto.inter_op_parallelism_threads.into(),
            intra_op_parallelism_threads: self.proto.intra_op_parallelism_threads.into(),
            config_json: strings.optional(json.as_ref().map(Json::to_string)),
        });
        visit_settings("", &json.unwrap_or_default(), &mut |setting, value| {
            let (setting, value) = (strings.intern(setting), strings.intern(value));
            tables.config_settings.push(ConfigSettingRow {
                run,
                source_id,
                config_index,
                setting,
                value,
            });
        });
    }

    /// TensorFlow drops the fraction of a mebibyte.
    fn gpu_memory_limit_bytes(&self) -> Option<i64> {
        let devices = &self
            .proto
            .gpu_options
            .as_ref()?
            .experimental
            .as_ref()?
            .virtual_devices;
        let limit_mb = *devices
            .first()?
            .memory_limit_mb
            .first()
            .filter(|limit| **limit >= 0.0)?;
        (limit_mb as i64).checked_mul(1 << 20)
    }

    fn to_json(&self) -> Option<Json> {
        let message = DynamicMessage::decode(
            crate::proto::descriptor(InputType::ConfigProto.message_name()),
            &self.proto.encode_to_vec()[..],
        )
        .ok()?;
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

fn visit_settings(path: &str, value: &Json, visit: &mut impl FnMut(&str, &str)) {
    match value {
        Json::Null => {}
        Json::Object(fields) => {
            let prefix = if path.is_empty() {
                String::new()
            } else {
                format!("{path}.")
            };
            fields
                .iter()
                .for_each(|(name, value)| visit_settings(&format!("{prefix}{name}"), value, visit));
        }
        Json::Array(items) if items.iter().any(Json::is_object) => {
            items
                .iter()
                .enumerate()
                .for_each(|(index, item)| visit_settings(&format!("{path}[{index}]"), item, visit));
        }
        Json::String(text) => visit(path, text),
        other => visit(path, &other.to_string()),
    }
}
