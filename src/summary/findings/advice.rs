//! What to try for each kind of finding, in the terms of the job's framework.

use super::Kind;
use crate::kernel::Framework::{self, Jax, PyTorch, TensorFlow};
use crate::summary::run::RunSummary;

pub(super) const ON_FIRST_COMPILE: &str = "Call the function once before the trace starts, and mark the steps, to see the job after warm-up";
pub(super) const ON_CPU_OP: &str =
    "Move the op to the accelerator, or into the input pipeline so that it runs ahead of the step";
pub(super) const ON_LOADER_WORKERS: &str = "Raise the DataLoader's num_workers. Workers are not traced, so capture once with num_workers=0 to see what is slow";
pub(super) const ON_SEVERAL_SLOW_STEPS: &str =
    "Look for what only those steps do, such as logging, or for other jobs on the machine";

pub(super) fn on(code: Kind, framework: Option<Framework>) -> &'static str {
    match (code, framework) {
        (Kind::DamagedInput, _) => {
            "Copy or capture the file again. The figures cover only what could be read"
        }
        (Kind::IncompleteTrace, _) => {
            "Capture again with fewer steps, and check the job's log for errors of the tracer"
        }
        (Kind::MixedRecordings, _) => {
            "Put each recording in a folder of its own, or name only the files of one"
        }

        (Kind::OutOfMemory | Kind::MemoryNearlyFull, Some(PyTorch)) => {
            "Use a smaller batch, autocast or torch.utils.checkpoint. If much more is reserved than in use, set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"
        }
        (Kind::OutOfMemory | Kind::MemoryNearlyFull, Some(Jax)) => {
            "Use a smaller batch, donate_argnums for the state, or jax.checkpoint"
        }
        (Kind::OutOfMemory | Kind::MemoryNearlyFull, Some(TensorFlow)) => {
            "Use a smaller batch, mixed precision or tf.recompute_grad"
        }
        (Kind::OutOfMemory | Kind::MemoryNearlyFull, None) => {
            "Use a smaller batch or a smaller type, or recompute activations"
        }

        (Kind::InputWait, Some(PyTorch)) => {
            "Raise the DataLoader's num_workers, or do that work once ahead of time"
        }
        (Kind::InputWait, Some(TensorFlow)) => {
            "Give that stage num_parallel_calls=tf.data.AUTOTUNE, cache() its results, and end with prefetch()"
        }
        (Kind::InputWait, _) => {
            "Load the next batches in the background, on more workers, or do that work once ahead of time"
        }

        (Kind::Compilation, Some(PyTorch)) => {
            "Pad the inputs to a few sizes, or compile with dynamic=True. TORCH_LOGS=recompiles names the guard that failed"
        }
        (Kind::Compilation, Some(TensorFlow)) => {
            "Pad the inputs to a few sizes, or give tf.function an input_signature or reduce_retracing=True"
        }
        (Kind::Compilation, _) => {
            "Pad the inputs to a few sizes, and make each jitted function only once. JAX_EXPLAIN_CACHE_MISSES=1 says why it compiled"
        }

        (Kind::HostCode, _) => {
            "Make that code faster, run it less often, or move it to another thread or process"
        }

        (Kind::HostSync, Some(PyTorch)) => {
            "Keep results on the device, and read them every few steps. torch.cuda.set_sync_debug_mode(1) warns of each sync"
        }
        (Kind::HostSync, Some(Jax)) => {
            "Keep results on the device, and read them every few steps, or queue the next call before reading"
        }
        (Kind::HostSync, _) => "Keep results on the device, and read them every few steps",

        (Kind::BetweenSteps | Kind::DeviceIdle, Some(PyTorch)) => {
            "To see what the host runs then, capture with with_stack=True, or put the parts of the loop in record_function"
        }
        (Kind::BetweenSteps | Kind::DeviceIdle, Some(TensorFlow)) => {
            "Put the parts of the loop in tf.profiler.experimental.Trace and capture again, to see what the host runs then"
        }
        (Kind::BetweenSteps | Kind::DeviceIdle, _) => {
            "Capture again with python_tracer_level=1, or annotate the loop, to see what the host runs then"
        }

        (Kind::LaunchBound, Some(PyTorch)) => {
            "Use a larger batch, or torch.compile with mode=\"reduce-overhead\". Tracing slows launches too, most of all with_stack=True"
        }
        (Kind::LaunchBound, Some(Jax)) => {
            "Put the whole step in one jax.jit, turn Python loops into lax.scan, or use a larger batch"
        }
        (Kind::LaunchBound, Some(TensorFlow)) => {
            "Use a larger batch, one tf.function with jit_compile=True, or steps_per_execution in Keras"
        }
        (Kind::LaunchBound, None) => "Use a larger batch, or fuse the small ops",

        (Kind::ExposedCommunication, Some(PyTorch)) => {
            "Accumulate gradients under no_sync(), compress them, or tune bucket_cap_mb so that backward hides more"
        }
        (Kind::ExposedCommunication, Some(Jax)) => {
            "Shard so that less crosses devices, or give each device a larger batch to hide it behind"
        }
        (Kind::ExposedCommunication, _) => {
            "Send less or less often, or give each device a larger batch to hide it behind"
        }

        (Kind::Straggler, _) => {
            "Give every rank the same amount of work. If they have that, check this one's hardware and its neighbours on the host"
        }
        (Kind::DominantOp, _) => {
            "Speed this up first: try a smaller type, other shapes, or a cheaper way to the same result"
        }
        (Kind::SlowStep, _) => {
            "Look for what only that step does, such as a checkpoint, an evaluation or logging"
        }
        (Kind::OneThread, _) => {
            "Set inter_op_parallelism_threads and intra_op_parallelism_threads to 0, which lets TensorFlow choose"
        }

        (Kind::MemoryLeak, Some(PyTorch)) => {
            "Find the list or cache that keeps these tensors. Keep only the last few, or numbers from .item()"
        }
        (Kind::MemoryLeak, _) => {
            "Find the list or cache that keeps these arrays. Keep only the last few, or numbers in their place"
        }
        (Kind::MemorySpike, _) => {
            "Compute it in chunks, or in a way that does not build the whole intermediate array"
        }
        (Kind::MemoryReserved, _) => {
            "`analyze program_memory` shows which lines of the program need it"
        }
    }
}

pub(super) fn on_static_argument(framework: Option<Framework>) -> &'static str {
    match framework {
        Some(PyTorch) => {
            "Pass values that change as tensors. TORCH_LOGS=recompiles names the guard that failed"
        }
        Some(TensorFlow) => {
            "Pass values that change as tensors, since each new Python value makes a new trace"
        }
        _ => {
            "Take values that change out of static_argnums, and make each jitted function only once"
        }
    }
}

pub(super) fn on_copies(framework: Option<Framework>) -> &'static str {
    match framework {
        Some(PyTorch) => {
            "Copy less, or copy pinned memory with non_blocking=True on a stream of its own"
        }
        _ => "Keep the data on the device, or copy the next batch while this one is computed",
    }
}

/// What to capture next.
pub(super) fn on_unexplained(run: &RunSummary) -> &'static str {
    match run.format() {
        Some("step_stats") => {
            "A RunMetadata does not show the host. `analyze critical_path` shows which ops waited, and TF2's profiler would show why"
        }
        _ => on(Kind::DeviceIdle, run.evidence.framework),
    }
}
