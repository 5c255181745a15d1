//! What the top-level keys of a trace say of the host, the rank and the GPUs.

use crate::formats::chrome;
use crate::formats::chrome::scan::trace::Trace;
use crate::formats::chrome::text::json::Value;

pub(super) struct Header {
    pub host: String,
    pub rank: Option<i64>,
    pub world_size: Option<i64>,
    pub gpus: Vec<Gpu>,
}

/// An element of `deviceProperties`.
pub(super) struct Gpu {
    pub number: u32,
    pub model: String,
    pub memory_bytes: Option<i64>,
    pub core_count: Option<i64>,
    pub compute_capability: Option<String>,
}

impl Header {
    pub(super) fn of(trace: &Trace, file_name: &str) -> Header {
        let distributed = trace.key("distributedInfo");
        let rank = distributed.member("rank").integer();
        let host_name = text_of(trace.key("host_name"));
        let host = match rank {
            // Ranks that share a machine are told apart, as each has its own steps and its own GPU.
            Some(rank) => format!("rank {rank}"),
            None if !host_name.is_empty() => host_name,
            None => chrome::stem_of(file_name).to_owned(),
        };
        let properties = trace.key("deviceProperties").elements();
        Header {
            host,
            rank,
            world_size: distributed.member("world_size").integer(),
            gpus: properties.into_iter().filter_map(Gpu::of).collect(),
        }
    }

    pub(super) fn gpu(&self, number: u32) -> Option<&Gpu> {
        self.gpus.iter().find(|gpu| gpu.number == number)
    }
}

impl Gpu {
    fn of(properties: Value<'_>) -> Option<Gpu> {
        let integer = |name| properties.member(name).integer();
        let version = integer("computeMajor").zip(integer("computeMinor"));
        Some(Gpu {
            number: integer("id")?.try_into().ok()?,
            model: text_of(properties.member("name")),
            memory_bytes: integer("totalGlobalMem"),
            core_count: integer("numSms"),
            compute_capability: version.map(|(major, minor)| format!("{major}.{minor}")),
        })
    }
}

fn text_of(value: Value<'_>) -> String {
    match value.is_absent() {
        true => String::new(),
        false => String::from_utf8_lossy(&value.text()).into_owned(),
    }
}
