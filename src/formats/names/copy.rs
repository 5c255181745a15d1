//! GPU copies, as the tracers of different years spell them.

use super::leading_number;

/// A copy's direction, and the op type that stands for it in every format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Memcpy {
    pub op_type: &'static str,
    pub direction: Option<&'static str>,
}

impl Memcpy {
    pub(crate) const UNDIRECTED: Memcpy = Memcpy {
        op_type: "Memcpy",
        direction: None,
    };

    /// Finds `MemcpyH2D`, `MEMCPYHtoD` and the like. A kernel merely called `memcpy32` is not one.
    pub(crate) fn find(text: &str) -> Option<Memcpy> {
        let starts = text
            .match_indices("Memcpy")
            .chain(text.match_indices("MEMCPY"));
        starts.into_iter().find_map(|(start, word)| {
            let rest = &text.as_bytes()[start + word.len()..];
            let (from, to) = match rest {
                [from, b'2', to, ..] | [from, b't', b'o', to, ..] => (*from, *to),
                _ if rest.starts_with(b"Other") || rest.starts_with(b"Unknown") => {
                    return Some(Memcpy::UNDIRECTED);
                }
                _ => return None,
            };
            // `A` is a CUDA array, which lives on the device.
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
        })
    }
}

/// The size in a label: `num_bytes: 112`, `bytes:112`, `size:112` or `112 bytes`.
pub(crate) fn size_bytes(label: &str) -> Option<i64> {
    let after = |key: &str| {
        let (start, _) = label
            .rmatch_indices(key)
            .find(|(start, _)| *start == 0 || label[..*start].ends_with(' '))?;
        leading_number(&label[start + key.len()..])
    };
    let before_bytes = || {
        label[..label.rfind(" bytes")?]
            .rsplit(' ')
            .next()?
            .parse()
            .ok()
            .filter(|size| *size >= 0)
    };
    ["num_bytes:", "bytes:", "size:"]
        .into_iter()
        .find_map(after)
        .or_else(before_bytes)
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
            ("resize:7 memcpy32_post", None, None),
        ] {
            assert_eq!(
                (
                    size_bytes(label),
                    Memcpy::find(label).and_then(|copy| copy.direction)
                ),
                (size, direction)
            );
        }
    }
}
