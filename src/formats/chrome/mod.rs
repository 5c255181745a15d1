//! Chrome traces: the JSON that PyTorch, TensorFlow 1, XProf, JAX and many others write.
//!
//! A trace is streamed twice, on every core. The first pass keeps times and links. The second runs
//! only if the args themselves are needed. docs/traces.md says how a trace becomes rows.
//!
//! | Module | Job |
//! |---|---|
//! | `format` | Recognises a trace |
//! | `copies` | Finds the traces that only repeat a richer file |
//! | `text` | From bytes to events, through broken JSON |
//! | `scan` | The first pass |
//! | `writer` | Tells which program wrote a trace |
//! | `kineto` | The rows of a PyTorch trace, and of a generic one |
//! | `as_xspace`, `as_step_stats` | Turn a trace back into the message that it was drawn from |

mod as_step_stats;
mod as_xspace;
pub(super) mod copies;
pub(super) mod format;
mod kineto;
mod scan;
mod text;
mod writer;

use self::scan::trace::Trace;
use self::text::blocks::{self, LoadedSegment};
use self::text::document::Visitor;
use self::writer::Writer;
use super::format::{Extent, ReadFailure};
use super::{InputType, Origin, Scheduler};
use crate::diagnostic::{Code, Problem};
use crate::display::units;
use crate::parallel;
use crate::storage::codec;
use crate::storage::content::{Content, cannot_read};

fn read(
    content: &Content,
    origin: &Origin<'_>,
    scheduler: &mut dyn Scheduler,
) -> Result<Extent, ReadFailure> {
    let mut stream = content
        .stream(origin.control)
        .map_err(|error| cannot_read(&error))?;
    stream.count_as_progress();
    let (trace, sound_bytes) = scan::join::scan(&mut stream, origin)?;
    let extent = Extent {
        sound_bytes,
        content_hash: stream.content_hash(),
        streamed_bytes: Some(stream.size_bytes),
    };
    drop(stream);

    let origin = &Origin {
        drawn_as: Some(InputType::ChromeTrace),
        offsets_are_real: false,
        ..*origin
    };
    match Writer::of(&trace) {
        Writer::XProf => as_xspace::read(trace, content, origin, scheduler)?,
        Writer::TensorFlow1 => as_step_stats::read(trace, content, origin, scheduler)?,
        writer => kineto::read(trace, writer, content, origin, scheduler)?,
    }
    Ok(extent)
}

/// The second pass: gives each segment to a new visitor on any thread, and those to `accept` in order.
fn visit_again<V: Visitor + Send>(
    trace: &Trace,
    content: &Content,
    origin: &Origin<'_>,
    new_visitor: impl Fn(u32) -> V + Sync,
    mut accept: impl FnMut(V) + Send,
) -> Result<(), ReadFailure> {
    let mut stream = content
        .stream(origin.control)
        .map_err(|error| cannot_read(&error))?;
    let visit = |loaded: std::io::Result<LoadedSegment>| {
        let loaded = loaded.map_err(|error| cannot_read(&error))?;
        let mut visitor = new_visitor(loaded.first_ordinal);
        loaded.visit(&mut visitor);
        Ok(visitor)
    };
    let segments = blocks::load_again(&mut stream, trace.segments.iter().copied());
    let outcome = parallel::map_in_order(
        origin.threads,
        segments,
        visit,
        |visited: Result<V, Problem>| visited.map(&mut accept),
    );
    origin.control.check()?;
    Ok(outcome?)
}

/// Says that events were left out for want of a time. In a trace that is cut off, that is expected.
fn report_untimed_events(trace: &mut Trace) {
    if trace.untimed_count > 0 && !trace.problems.status.lost_data() {
        let message = format!(
            "{} without a valid start or end had to be left out. That happens to work that is under \
             way when tracing starts or stops, and to GPU work that the driver could not time",
            units::count(trace.untimed_count, "event")
        );
        trace
            .problems
            .push(Problem::new(Code::UntimedEvents, message));
    }
}

/// The worker in `WORKER.TIMESTAMP.pt.trace.json.gz`, which `tensorboard_trace_handler` writes.
fn stem_of(file_name: &str) -> &str {
    /// A time in seconds has this many digits, and a finer one has more.
    const TIMESTAMP_DIGITS: usize = 10;

    let mut stem = codec::without_suffix(file_name);
    for suffix in [".json", ".trace", ".pt"] {
        stem = stem.strip_suffix(suffix).unwrap_or(stem);
    }
    match stem.rsplit_once('.') {
        Some((worker, time))
            if time.len() >= TIMESTAMP_DIGITS && time.bytes().all(|it| it.is_ascii_digit()) =>
        {
            worker
        }
        _ => stem,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_keeps_its_name_from_one_trace_to_the_next() {
        assert_eq!(
            stem_of("node1_4242.1700000000123456789.pt.trace.json.gz"),
            "node1_4242"
        );
        assert_eq!(stem_of("10.0.0.7.pt.trace.json"), "10.0.0.7");
        assert_eq!(stem_of("trace.json"), "trace");
    }
}
