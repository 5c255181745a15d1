//! What an event of a host thread is, by its name and its category.

use std::borrow::Cow;

use crate::formats::names::category::{TF_FUNCTION, TF_FUNCTION_TRACED};
use crate::formats::names::kind::is_device_wait;
use crate::formats::names::op::is_torch_compile;
use crate::python::{Call, Owner};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Framework {
    PyTorch,
    TensorFlow,
    Jax,
}

impl Framework {
    pub(crate) const ALL: [Framework; 3] =
        [Framework::PyTorch, Framework::TensorFlow, Framework::Jax];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Framework::PyTorch => "PyTorch",
            Framework::TensorFlow => "TensorFlow",
            Framework::Jax => "JAX",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// An op, or a call that hands work to a runtime.
    Dispatch(Option<Framework>),
    /// The call of a function that `jax.jit` made. It is a dispatch too.
    JaxCall,
    /// The call of a `tf.function`, with the Python that comes before its dispatch.
    TfCall {
        is_traced: bool,
    },
    /// A wait for a device's results.
    Sync,
    Function(Owner),
    /// A Python function that is written in C.
    BuiltIn,
    /// `next` or `__next__`.
    Next(Owner),
    /// A range that the program named.
    Annotation,
    /// JAX lowers a function, or has XLA compile it.
    JaxCompile {
        is_compiler: bool,
    },
    TorchCompile,
    /// It says which function `torch.compile` is at work on.
    TorchCompileId,
    /// Code that `torch.compile` made, at work.
    TorchRegion,
    /// Any other part of a framework.
    Runtime,
}

impl Role {
    pub(super) fn is_dispatch(self) -> bool {
        matches!(self, Role::Dispatch(_) | Role::JaxCall)
    }

    /// Whether it is the program's own, and so can be named as a cause.
    pub(super) fn is_own(self) -> bool {
        matches!(
            self,
            Role::Annotation | Role::Function(Owner::User) | Role::Next(Owner::User)
        )
    }

    pub(super) fn framework(self) -> Option<Framework> {
        match self {
            Role::Dispatch(framework) => framework,
            Role::JaxCall => Some(Framework::Jax),
            Role::TfCall { .. } => Some(Framework::TensorFlow),
            _ => None,
        }
    }
}

/// The spans in which TensorFlow runs an op or a graph.
const TF_DISPATCHES: &[&str] = &[
    "TFE_Py_Execute",
    "TFE_Py_FastPathExecute",
    "EagerExecute",
    "SessionRun",
];
/// Parts of the names of the spans in which XLA's runtime runs a program or takes its arguments.
const XLA_DISPATCHES: &[&str] = &[
    "Executable::Execute",
    "Executable_Execute",
    "DevicePut",
    "BufferFromHost",
];
/// Parts of the names of the spans in which TensorFlow or XLA waits for a result.
const RESULT_WAITS: &[&str] = &[
    "BlockHostUntil",
    "BlockUntilReady",
    "WaitReady",
    "np.asarray(jax.Array)",
];
/// The Python functions of JAX and TensorFlow that do so.
const WAITING_FUNCTIONS: &[&str] = &["block_until_ready", "_value", "_numpy", "device_get"];

/// The role of an event, and its name for people.
pub(super) fn of<'a>(name: &'a str, category: Option<&str>, is_op: bool) -> (Role, Cow<'a, str>) {
    let role = match category {
        Some("python_function") => return of_call(Call::of_torch(name)),
        None if name.starts_with('$') => return of_call(Call::of_xprof(name)),
        None if name.starts_with("PjitFunction(") => {
            return (Role::JaxCall, jitted_name(name).into());
        }
        Some(TF_FUNCTION) => Role::TfCall { is_traced: false },
        Some(TF_FUNCTION_TRACED) => Role::TfCall { is_traced: true },
        Some(category) => in_torch(name, category, is_op),
        None if is_op => Role::Dispatch(None),
        None => in_xspace(name),
    };
    (role, name.into())
}

fn of_call(call: Call<'_>) -> (Role, Cow<'_, str>) {
    let owner = call.owner.unwrap_or(Owner::Framework);
    let role = match call.function {
        "next" | "__next__" => Role::Next(owner),
        function if owner == Owner::Framework && WAITING_FUNCTIONS.contains(&function) => {
            Role::Sync
        }
        _ => call.owner.map_or(Role::BuiltIn, Role::Function),
    };
    (role, call.title.into())
}

/// `f` in `PjitFunction(jit(f))`.
fn jitted_name(mut name: &str) -> &str {
    for wrapper in ["PjitFunction(", "jit("] {
        let inside = name
            .strip_prefix(wrapper)
            .and_then(|it| it.strip_suffix(')'));
        name = inside.unwrap_or(name);
    }
    name
}

fn in_torch(name: &str, category: &str, is_op: bool) -> Role {
    let hands_over_work = || {
        ["Launch", "Memcpy", "Memset"]
            .iter()
            .any(|word| name.contains(word))
    };
    if is_device_wait(name) {
        Role::Sync
    } else if is_torch_compile(name) {
        Role::TorchCompile
    } else if name.contains("compile_id=") {
        Role::TorchCompileId
    } else if name.starts_with("Torch-Compiled Region") {
        Role::TorchRegion
    } else if is_op {
        Role::Dispatch(matches!(category, "cpu_op" | "Operator").then_some(Framework::PyTorch))
    } else if category == "user_annotation" {
        // PyTorch names ranges of its own in the same way.
        let prefixes = [
            "Optimizer.",
            "DistributedDataParallel.",
            "FSDP::",
            "nccl:",
            "## ",
        ];
        match prefixes.iter().any(|prefix| name.starts_with(prefix)) {
            true => Role::Runtime,
            false => Role::Annotation,
        }
    } else if hands_over_work() {
        Role::Dispatch(None)
    } else {
        Role::Runtime
    }
}

fn in_xspace(name: &str) -> Role {
    let has_any = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    match name {
        "backend_compile_and_load" | "backend_compile" => Role::JaxCompile { is_compiler: true },
        "lower_sharding_computation" => Role::JaxCompile { is_compiler: false },
        _ if is_device_wait(name) || has_any(RESULT_WAITS) => Role::Sync,
        _ if has_any(TF_DISPATCHES) => Role::Dispatch(Some(Framework::TensorFlow)),
        _ if has_any(XLA_DISPATCHES) => Role::Dispatch(None),
        // Such are the names of C++ functions.
        _ if name.contains("::") => Role::Runtime,
        _ => Role::Annotation,
    }
}
