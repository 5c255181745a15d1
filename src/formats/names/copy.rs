//! GPU copies, as the tracers of different years spell them.
//!
//! The current tracer names a copy like `MemcpyH2D`, and describes it with words that include
//! `size:112` (XLA, xla/backends/profiler/gpu/cupti_collector.cc). The files of older ones have
//! `MEMCPYHtoD` or `MemcpyHtoD`, and `112 bytes`, `bytes:112` or `num_bytes: 112`.

use crate::tables::device::leading_number;

/// A copy's direction, and the op type that stands for it in every format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Memcpy {
    pub op_type: &'static str,
    pub direction: Option<&'static str>,
}

impl Memcpy {
    /// A copy whose direction is not recorded.
    pub(crate) const UNDIRECTED: Memcpy = Memcpy {
        op_type: "Memcpy",
        direction: None,
    };

    /// Finds `MemcpyH2D`, `MEMCPYHtoD` and the like anywhere in `text`. A kernel that is merely
    /// called `memcpy32` is not a copy.
    pub(crate) fn find(text: &str) -> Option<Memcpy> {
        // Pages that unified memory moved, as in `UM_BYTES_TRANSFER_HTOD` (XLA,
        // `GetActivityUnifiedMemoryKindString` in xla/backends/profiler/gpu/cupti_buffer_events.cc).
        if let Some(suffix) = text.strip_prefix("UM_BYTES_TRANSFER_")
            && let [from, b'T', b'O', to] = suffix.as_bytes()
        {
            return Memcpy::between(*from, *to);
        }
        for word in ["Memcpy", "MEMCPY"] {
            for (start, _) in text.match_indices(word) {
                if let Some(copy) = Memcpy::from_suffix(&text[start + word.len()..]) {
                    return Some(copy);
                }
            }
        }
        None
    }

    /// Reads what follows the word `Memcpy`.
    fn from_suffix(suffix: &str) -> Option<Memcpy> {
        // Kineto writes `Memcpy HtoD`.
        match suffix.trim_start().as_bytes() {
            [from, b'2', to, ..] | [from, b't', b'o', to, ..] => Memcpy::between(*from, *to),
            _ if suffix.starts_with("Other") || suffix.starts_with("Unknown") => {
                Some(Memcpy::UNDIRECTED)
            }
            _ => None,
        }
    }

    /// The letters are those of CUPTI's `CUPTI_ACTIVITY_MEMCPY_KIND_*`: `H` is the host, `D` a
    /// device, `P` a peer device, and `A` a CUDA array, which lives on a device.
    fn between(from: u8, to: u8) -> Option<Memcpy> {
        let (op_type, direction) = match (from, to) {
            (b'H', b'D' | b'A') => ("MemcpyH2D", "host_to_device"),
            (b'D' | b'A', b'H') => ("MemcpyD2H", "device_to_host"),
            (b'D' | b'A', b'D' | b'A') => ("MemcpyD2D", "device_to_device"),
            (b'P', b'P') => ("MemcpyP2P", "peer_to_peer"),
            (b'H', b'H') => ("MemcpyH2H", "host_to_host"),
            _ => return None,
        };
        Some(Memcpy {
            op_type,
            direction: Some(direction),
        })
    }
}

/// The size in a copy's label: `num_bytes: 112`, `bytes:112`, `size:112` or `112 bytes`.
///
/// A label can start with the name of an op, which could hold anything, so it is searched from
/// the end.
pub(crate) fn size_bytes(label: &str) -> Option<i64> {
    for key in ["num_bytes:", "bytes:", "size:"] {
        if let Some(size) = number_after(key, label) {
            return Some(size);
        }
    }
    let (before_unit, _) = label.rsplit_once(" bytes")?;
    let last_word = before_unit.rsplit(' ').next()?;
    last_word.parse().ok().filter(|size| *size >= 0)
}

/// The number after the last `key` that starts a word, so that `resize:7` is not a `size:`.
fn number_after(key: &str, label: &str) -> Option<i64> {
    for (start, _) in label.rmatch_indices(key) {
        if start == 0 || label[..start].ends_with(' ') {
            return leading_number(&label[start + key.len()..]);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_label_gives_its_size_and_direction() {
        for (label, size, direction) in [
            (
                "MEMCPYHtoD 8192 bytes (Pinned to Device)",
                Some(8192),
                Some("host_to_device"),
            ),
            ("640 bytes", Some(640), None),
            (
                "MEMCPYDtoHAsync x:_Send num_bytes: 384 destination: 0",
                Some(384),
                Some("device_to_host"),
            ),
            (
                "MemcpyP2P bytes:4096 aync to device:1",
                Some(4096),
                Some("peer_to_peer"),
            ),
            (
                "MemcpyD2D kind_src:device kind_dst:device size:12 dest:0 async:1",
                Some(12),
                Some("device_to_device"),
            ),
            ("UM_BYTES_TRANSFER_DTOH", None, Some("device_to_host")),
            ("resize:7 memcpy32_post", None, None),
        ] {
            assert_eq!(size_bytes(label), size, "{label}");
            let found_direction = Memcpy::find(label).and_then(|copy| copy.direction);
            assert_eq!(found_direction, direction, "{label}");
        }
    }
}
