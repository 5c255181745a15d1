//! Finds the ops that run for an input pipeline, such as those of the function in a `map`.
//!
//! Such an op is inside a stage of tf.data, on a thread of tf.data, or in a function that a stage
//! started. The last can be on any thread. Its executor's events have the `id` of the stage's
//! `InstantiatedCapturedFunction` event (TensorFlow, tensorflow/core/data/captured_function.cc).

use foldhash::HashSet;

use super::recognise::OpScope;
use crate::formats::xspace::decode::{Event, Interval, KnownStat, NameClass, Timeline};

/// What the first pass notes about pipelines on one timeline.
#[derive(Default)]
pub(crate) struct PipelineClues {
    function_ids: Vec<i64>,
    /// When a generator was asked for an element: the start and the end, in nanoseconds.
    generator_calls: Vec<(i64, i64)>,
}

/// What the first pass can tell about an event from its own timeline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum InPipeline {
    Yes,
    /// Only if an enclosing event is.
    No,
    /// [`Pipelines::holds`] will know.
    Perhaps,
}

impl PipelineClues {
    /// `outer` is the scope of the enclosing event.
    #[inline(always)]
    pub(crate) fn note(
        &mut self,
        timeline: &Timeline<'_>,
        event: &Event<'_>,
        interval: Interval,
        outer: OpScope,
    ) -> InPipeline {
        match timeline.name_class(event) {
            NameClass::GeneratorStage => {
                self.generator_calls.push(times_ns(timeline, interval));
                InPipeline::Yes
            }
            NameClass::StageFunction => {
                let id = event.known.id(KnownStat::ExecutorRunId);
                self.function_ids.extend(id);
                InPipeline::Yes
            }
            NameClass::Stage => InPipeline::Yes,
            _ if timeline.is_tf_data_thread => InPipeline::Yes,
            NameClass::Executor => InPipeline::Perhaps,
            NameClass::PythonOp if !outer.is_in_runtime() => InPipeline::Perhaps,
            _ => InPipeline::No,
        }
    }
}

#[derive(Default)]
pub(crate) struct Pipelines {
    function_ids: HashSet<i64>,
    /// The start of each call of a generator, in order, with the latest end up to that call.
    generator_calls: Vec<(i64, i64)>,
}

impl Pipelines {
    pub(crate) fn resolve(clues: Vec<PipelineClues>) -> Pipelines {
        let mut pipelines = Pipelines::default();
        for clues in clues {
            pipelines.function_ids.extend(clues.function_ids);
            pipelines.generator_calls.extend(clues.generator_calls);
        }
        pipelines.generator_calls.sort_unstable();
        let mut latest_end_ns = i64::MIN;
        for (_, end_ns) in &mut pipelines.generator_calls {
            latest_end_ns = latest_end_ns.max(*end_ns);
            *end_ns = latest_end_ns;
        }
        pipelines
    }

    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.function_ids.is_empty() && self.generator_calls.is_empty()
    }

    /// Settles an event that is [`InPipeline::Perhaps`].
    pub(crate) fn holds(
        &self,
        timeline: &Timeline<'_>,
        event: &Event<'_>,
        interval: Interval,
    ) -> bool {
        if timeline.name_class(event) == NameClass::Executor {
            let id = event.known.id(KnownStat::ExecutorRunId);
            return id.is_some_and(|id| self.function_ids.contains(&id));
        }
        // No executor says who called this Python function, so only its time can.
        let (start_ns, end_ns) = times_ns(timeline, interval);
        let calls = &self.generator_calls;
        let begun = calls.partition_point(|(call_start_ns, _)| *call_start_ns <= start_ns);
        let last = calls[..begun].last();
        last.is_some_and(|(_, call_end_ns)| end_ns <= *call_end_ns)
    }
}

fn times_ns(timeline: &Timeline<'_>, interval: Interval) -> (i64, i64) {
    (
        timeline.time_ns(interval.start_ps),
        timeline.time_ns(interval.end_ps),
    )
}
