//! Collectives, which every library spells in its own way. They all get XLA's names.

/// Each name as it is found without capitals and punctuation. One that holds another comes first.
const SPELLINGS: [(&str, &str); 14] = [
    ("allreduce", "all-reduce"),
    ("allgather", "all-gather"),
    ("reducescatter", "reduce-scatter"),
    ("alltoall", "all-to-all"),
    ("collectivepermute", "collective-permute"),
    ("broadcast", "broadcast"),
    ("bcast", "broadcast"),
    ("barrier", "barrier"),
    ("sendrecv", "send-recv"),
    ("send", "send"),
    ("recv", "recv"),
    ("reduce", "reduce"),
    ("gather", "gather"),
    ("scatter", "scatter"),
];

/// The collective that an op, an opcode or a kernel is named after.
pub(crate) fn named_in(text: &str) -> Option<&'static str> {
    let letters: String = text.chars().filter(char::is_ascii_alphabetic).collect();
    let letters = letters.to_ascii_lowercase();
    // TensorFlow's ops for an all-reduce and an all-gather are named so.
    let letters = letters
        .replace("collectivereducev", "allreduce")
        .replace("collectivegather", "allgather");
    let found = SPELLINGS
        .iter()
        .find(|(spelling, _)| letters.contains(spelling));
    found.map(|(_, name)| *name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_library_gives_the_same_name() {
        for (text, name) in [
            (
                "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*)",
                Some("all-reduce"),
            ),
            ("gloo:all_reduce", Some("all-reduce")),
            ("CollectiveReduceV2", Some("all-reduce")),
            ("_reduce_scatter_base", Some("reduce-scatter")),
            ("all-gather-start", Some("all-gather")),
            ("all_to_allv", Some("all-to-all")),
            (
                "ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t",
                Some("send-recv"),
            ),
            (
                "ncclDevKernel_Generic(ncclDevKernelArgsStorage<4096ul>)",
                None,
            ),
        ] {
            assert_eq!(named_in(text), name, "{text}");
        }
    }
}
