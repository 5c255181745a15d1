//! What an event of a PyTorch trace is, by its category and its name.

use super::flops;
use crate::formats::chrome::scan::description::{Description, Detail};
use crate::formats::chrome::writer::Writer;
use crate::formats::names::kind::{is_collective_kernel, is_device_wait};
use crate::formats::names::op;

/// What the category of an event makes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// An operator on a host thread, or any slice of a trace of an unknown writer.
    Op,
    /// A range that the program named with `record_function`.
    Annotation,
    /// A call of a Python function or of an `nn.Module`.
    Frame,
    /// A call of the GPU's runtime or driver.
    Call,
    Kernel,
    Memset,
    Copy,
    /// An annotation drawn again over the GPU work that it launched.
    GpuAnnotation,
    Other,
}

impl Role {
    /// The names are those of libkineto/src/ActivityType.cpp. The capitals are those of 2021.
    fn of_category(category: &str) -> Option<Role> {
        Some(match category {
            "cpu_op" | "Operator" => Role::Op,
            "user_annotation" => Role::Annotation,
            "python_function" => Role::Frame,
            "cuda_runtime"
            | "cuda_driver"
            | "Runtime"
            | "xpu_runtime"
            | "xpu_driver"
            | "mtia_runtime"
            | "privateuse1_runtime"
            | "privateuse1_driver" => Role::Call,
            "kernel" | "Kernel" | "mtia_ccp_events" => Role::Kernel,
            "gpu_memset" | "Memset" => Role::Memset,
            "gpu_memcpy" | "Memcpy" => Role::Copy,
            "gpu_user_annotation" => Role::GpuAnnotation,
            _ => return None,
        })
    }

    pub(super) fn is_gpu_work(self) -> bool {
        matches!(self, Role::Kernel | Role::Memset | Role::Copy)
    }
}

/// Whether only PyTorch writes this category. Others too write such a word as `kernel`.
pub(in crate::formats::chrome) fn is_kineto_category(category: &str) -> bool {
    matches!(
        category,
        "cpu_op" | "cuda_runtime" | "cuda_driver" | "gpu_memcpy" | "gpu_memset" | "python_function"
    )
}

/// What the name of an event adds to its role.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Plain,
    /// `ProfilerStep#N`, with its number.
    Step(Option<i64>),
    /// `Optimizer.step#…`.
    OptimizerStep,
    /// Any other `Optimizer.…`.
    OptimizerChore,
    /// The wait for the next batch of a `DataLoader`.
    Loading,
    /// A collective of Gloo on the host, or of NCCL or RCCL on a GPU.
    Collective,
    /// A host event that describes the collective that is launched inside it.
    CollectiveNote,
    /// `torch.compile` at work. The ops inside run on tensors that hold no data.
    Compiling,
    /// A call of an `nn.Module`.
    Module,
    /// An op of the backward pass.
    Backward,
    /// A call that returns when the GPU has caught up.
    DeviceWait,
    /// A copy to pageable memory. Its call returns only when the copy is done
    /// (https://docs.nvidia.com/cuda/cuda-runtime-api/api-sync-behavior.html).
    BlockingCopy,
}

pub(super) const STEP_PREFIX: &str = "ProfilerStep#";
pub(super) const MODULE_PREFIX: &str = "nn.Module: ";

#[derive(Debug, Clone, Copy)]
pub(super) struct Meaning {
    pub role: Role,
    pub purpose: Purpose,
    /// The number of the GPU, for an event that lies on one.
    pub gpu: Option<u32>,
    /// What the op computes with these shapes.
    pub flops: Option<i64>,
}

impl Meaning {
    pub(super) fn of(description: Description<'_>, writer: Writer) -> Meaning {
        let is_slice = !description.has(Detail::IsInstant) && !description.has(Detail::IsAsync);
        let role = match writer {
            _ if !is_slice => Role::Other,
            Writer::Kineto => {
                Role::of_category(&description.text(Detail::Category)).unwrap_or(Role::Other)
            }
            _ => Role::Op,
        };
        let is_from_torch = writer == Writer::Kineto;
        let gpu = description
            .integer(Detail::Device)
            .and_then(|number| number.try_into().ok());
        Meaning {
            role,
            purpose: if is_from_torch {
                purpose_of(description, role)
            } else {
                Purpose::Plain
            },
            gpu: gpu.filter(|_| role.is_gpu_work()),
            flops: (is_from_torch && role == Role::Op)
                .then(|| flops::of(description))
                .flatten(),
        }
    }

    /// Whether it only names a range of the program, though an old trace files it among the ops.
    pub(super) fn is_range(self) -> bool {
        matches!(
            self.purpose,
            Purpose::Step(_)
                | Purpose::OptimizerStep
                | Purpose::OptimizerChore
                | Purpose::Compiling
        )
    }
}

fn purpose_of(description: Description<'_>, role: Role) -> Purpose {
    let name = description.text(Detail::Name);
    match role {
        Role::Op | Role::Annotation => purpose_on_host(&name, description),
        Role::Frame if name.starts_with(MODULE_PREFIX) => Purpose::Module,
        Role::Call if is_device_wait(&name) => Purpose::DeviceWait,
        Role::Kernel if is_collective_kernel(&name) => Purpose::Collective,
        Role::Copy if name.ends_with("-> Pageable)") => Purpose::BlockingCopy,
        _ => Purpose::Plain,
    }
}

fn purpose_on_host(name: &str, description: Description<'_>) -> Purpose {
    let is_backward = description
        .integer(Detail::ForwardThread)
        .is_some_and(|thread| thread > 0)
        || name.starts_with("autograd::engine::evaluate_function");
    if let Some(number) = name.strip_prefix(STEP_PREFIX) {
        Purpose::Step(number.parse().ok())
    } else if name.starts_with(op::DATA_LOADER_PREFIX) {
        Purpose::Loading
    } else if name.starts_with("gloo:") {
        Purpose::Collective
    } else if name.starts_with("nccl:")
        || (name == "record_param_comms" && description.has(Detail::Collective))
    {
        Purpose::CollectiveNote
    } else if name.starts_with("Optimizer.step#") {
        Purpose::OptimizerStep
    } else if name.starts_with("Optimizer.") {
        Purpose::OptimizerChore
    } else if op::is_torch_compile(name) {
        Purpose::Compiling
    } else if is_backward {
        Purpose::Backward
    } else {
        Purpose::Plain
    }
}
