//! Finds the traces that were drawn from a richer file beside them, so that a capture counts once.

use aho_corasick::AhoCorasick;
use foldhash::HashSet;

use super::text::blocks::Text;
use super::text::document::{self, Place, Visitor};
use super::text::event::{Event, Phase};
use crate::control::Control;
use crate::formats::InputType;
use crate::storage::codec;
use crate::storage::content::Content;
use crate::tables::EARLIEST_UNIX_NS;

/// Enough for the names of a timeline's processes and its first op.
const HEAD_BYTES: usize = 256 << 10;

/// The positions of the traces among the `files` of one folder that only repeat another of them.
pub(crate) fn poorer_copies(files: &[(InputType, &Content)], control: &Control) -> Vec<usize> {
    let of_type = |wanted| {
        let is_wanted = move |(_, (input_type, content)): &(usize, &(InputType, &Content))| {
            *input_type == wanted && content.size_bytes > 0
        };
        files
            .iter()
            .enumerate()
            .filter(is_wanted)
            .map(|(position, (_, content))| (position, *content))
    };
    let name_of =
        |content: &Content| codec::without_suffix(&content.location.file_name()).to_owned();
    let xspace_names: HashSet<String> = of_type(InputType::XSpace)
        .map(|(_, content)| name_of(content))
        .collect();
    let traces: Vec<(usize, String)> = of_type(InputType::ChromeTrace)
        .map(|(position, content)| (position, name_of(content)))
        .collect();
    let has_drawn_host = traces.iter().any(|(_, name)| drawn_host(name).is_some());

    // XProf and JAX name the files of a capture alike (JAX, jax/_src/profiler.py).
    let is_copy_by_name = |name: &str| match drawn_host(name) {
        Some(host) => xspace_names.contains(&format!("{host}.xplane.pb")),
        None => name == "perfetto_trace.json" && (has_drawn_host || !xspace_names.is_empty()),
    };
    let mut copies: Vec<usize> = traces
        .iter()
        .filter(|(_, name)| is_copy_by_name(name))
        .map(|(position, _)| *position)
        .collect();

    let holders = [
        InputType::RunMetadata,
        InputType::StepStats,
        InputType::Events,
    ];
    let holders: Vec<&Content> = holders
        .into_iter()
        .flat_map(of_type)
        .map(|(_, content)| content)
        .collect();
    if !holders.is_empty() {
        let timelines = of_type(InputType::ChromeTrace)
            .filter_map(|(position, content)| Some((position, first_op_micros(content, control)?)));
        copies.extend(timelines_held_by(
            &holders,
            &timelines.collect::<Vec<_>>(),
            control,
        ));
    }
    copies
}

/// The host in XProf's `HOST.trace.json`.
fn drawn_host(file_name: &str) -> Option<&str> {
    file_name
        .strip_suffix(".trace.json")
        .filter(|host| !host.ends_with(".pt"))
}

/// When the first op of a TensorFlow 1 timeline began. `None` for any other trace.
fn first_op_micros(content: &Content, control: &Control) -> Option<u64> {
    struct FirstOp(Option<i128>);
    impl Visitor for FirstOp {
        fn event(&mut self, event: &Event<'_>) {
            if event.phase() == Phase::Whole && event.category.raw() == b"Op" {
                let start_ps = event
                    .ts
                    .microseconds_as_ps()
                    .filter(|ps| ps / 1000 >= EARLIEST_UNIX_NS.into());
                self.0 = self.0.or(start_ps);
            }
        }
    }

    let mut head = Vec::new();
    Text::new(content.stream(control).ok()?)
        .append_to(&mut head, HEAD_BYTES)
        .ok()?;
    let mut first = FirstOp(None);
    document::parse(&head, Place::Start, false, &mut first);
    (first.0? / 1_000_000).try_into().ok()
}

/// Users name timelines as they like. But a Unix time in microseconds is in no other step, so a
/// file that holds it, as a varint or as text, holds the step.
fn timelines_held_by(
    holders: &[&Content],
    timelines: &[(usize, u64)],
    control: &Control,
) -> Vec<usize> {
    let spellings = timelines.iter().flat_map(|(_, start_micros)| {
        let mut varint = Vec::new();
        prost::encoding::encode_varint(*start_micros, &mut varint);
        [varint, start_micros.to_string().into_bytes()]
    });
    let Some(searcher) = AhoCorasick::new(spellings)
        .ok()
        .filter(|_| !timelines.is_empty())
    else {
        return Vec::new();
    };
    let streams = holders
        .iter()
        .filter_map(|content| content.stream(control).ok());
    let matches =
        streams.flat_map(|stream| searcher.stream_find_iter(stream).map_while(Result::ok));
    let found: HashSet<u64> = matches
        .map(|found| timelines[found.pattern().as_usize() / 2].1)
        .collect();
    timelines
        .iter()
        .filter(|(_, start_micros)| found.contains(start_micros))
        .map(|(position, _)| *position)
        .collect()
}
