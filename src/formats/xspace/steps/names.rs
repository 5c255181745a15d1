//! What an event's name says about steps. Events share their names, so each is judged once.

use crate::formats::names::op::split_program_id;
use crate::formats::xspace::decode::{Event, NameClass, Plane};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum NameRole {
    #[default]
    Other,
    /// The function that runs one batch of `fit`, `evaluate` or `predict` (Keras 2,
    /// `make_train_function` and its like in keras/engine/training.py).
    KerasStep,
    /// A call of `Session.run`, or a worker's part of one.
    SessionRun,
    /// TensorFlow's runtime runs a function: a `tf.function`, or one inside tf.data.
    FunctionRun,
    /// The runtime's own root, which is no step. Older files give it `_r`.
    ExecutorRoot,
    /// `PjitFunction(NAME)`: a call of a function under `jax.jit` (JAX, jaxlib/pjit.cc).
    JitCall,
    /// A PJRT client is asked to run a program, as in `TfrtCpuExecutable::Execute` or
    /// `CommonPjRtLoadedExecutable::ExecuteHelperOnSingleDevice`.
    ProgramLaunch,
}

impl NameRole {
    /// The runtime's roots are those of `IsImplicitRootEvent` in XLA,
    /// xla/tsl/profiler/utils/group_events.cc.
    fn of(name: &str) -> NameRole {
        match name {
            "train_function" | "test_function" | "predict_function" => NameRole::KerasStep,
            "SessionRun" | "RunGraph" => NameRole::SessionRun,
            "FunctionRun" => NameRole::FunctionRun,
            "ExecutorState::Process" => NameRole::ExecutorRoot,
            _ if jit_function(name).is_some() => NameRole::JitCall,
            _ if name.contains("Executable::Execute") => NameRole::ProgramLaunch,
            _ => NameRole::Other,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct StepName {
    pub role: NameRole,
    /// Whether the user chose events of this name as the steps.
    pub is_chosen: bool,
}

/// The [`StepName`] of each event name of one plane.
pub(super) struct StepNames {
    names: Vec<StepName>,
    /// The events that show when the work that ops left to a thread pool was done. An end marker
    /// can come long after that, so it counts only where the better sign is not recorded.
    pub end_of_pool_work: NameClass,
}

impl StepNames {
    pub(super) fn of(plane: &Plane<'_>, chosen: Option<&str>) -> StepNames {
        let entries = plane.event_metadata.entries.iter();
        let names = entries.map(|metadata| StepName {
            role: NameRole::of(&metadata.name),
            is_chosen: chosen.is_some_and(|chosen| answers_to(&metadata.name, chosen)),
        });
        let mut classes = plane.event_metadata.entries.iter().map(|it| it.name_class);
        let run_wait = classes.find(|class| *class == NameClass::RunWait);
        StepNames {
            names: names.collect(),
            end_of_pool_work: run_wait.unwrap_or(NameClass::EndMarker),
        }
    }

    #[inline(always)]
    pub(super) fn get(&self, event: &Event<'_>) -> StepName {
        match event.metadata_position {
            Some(position) => self.names[position],
            None => StepName::default(),
        }
    }
}

/// A user can give an event's name as it stands, or the name of the function behind it.
fn answers_to(name: &str, chosen: &str) -> bool {
    let function = function_name(name);
    name == chosen
        || function == chosen
        || function.strip_prefix("jit_") == Some(chosen)
        || without_number(name, None) == chosen
}

fn jit_function(name: &str) -> Option<&str> {
    name.strip_prefix("PjitFunction(")?.strip_suffix(')')
}

/// The function behind `PjitFunction(NAME)`, a Python frame `$FILE:LINE NAME`, or a module
/// `NAME(PROGRAM_ID)`. A function that is compiled again gets another program id.
pub(super) fn function_name(name: &str) -> &str {
    if let Some(function) = jit_function(name) {
        return function;
    }
    if let Some((_, function)) = name.strip_prefix('$').and_then(|at| at.split_once(' ')) {
        return function;
    }
    split_program_id(name).map_or(name, |(module, _)| module)
}

/// `train 7` and `train_7` become `train`, since the markers of one loop may each carry their
/// number. If a marker has a `step_number`, other digits stay: `stage2` is a name.
pub(super) fn without_number(name: &str, step_number: Option<i64>) -> &str {
    let stem = name.trim_end_matches(|character: char| character.is_ascii_digit());
    let Ok(number) = name[stem.len()..].parse::<i64>() else {
        return name;
    };
    if step_number.is_some_and(|step_number| step_number != number) {
        return name;
    }
    stem.trim_end_matches([' ', '_', '-', '#', ':', '=', '/'])
}
