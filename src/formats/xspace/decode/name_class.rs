//! What an event's name alone says about the event.
//!
//! Events share their names through the plane's metadata, so this is decided once for each name.
//! Unless a comment says otherwise, the fixed names are listed in XLA,
//! xla/tsl/profiler/utils/xplane_schema.cc.

use crate::formats::names::{kind, op};

/// How the name of an op that TensorFlow ran eagerly starts. Its type follows (TensorFlow,
/// tensorflow/core/common_runtime/eager/execute.cc).
pub(crate) const EAGER_PREFIX: &str = "EagerLocalExecute: ";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum NameClass {
    #[default]
    Other,
    /// `name:Type`: a TensorFlow op, or an annotation that looks like one.
    TensorFlowOp,
    /// The same, for an op that calls a Python function.
    PythonOp,
    /// The same, for an op that runs a program that XLA compiled.
    XlaCall,
    /// The same, for an op that waits for a function.
    FunctionCall,
    /// `name:type`: a JAX op on a device, and an annotation on a host.
    JaxOp,
    /// A stage of tf.data.
    Stage,
    /// The stage that takes its elements from a Python generator.
    GeneratorStage,
    /// A stage of tf.data starts a function.
    StageFunction,
    /// TensorFlow runs one op eagerly.
    EagerOp,
    /// An executor starts an asynchronous op, such as `_Recv` (TensorFlow, `ProcessAsync` in
    /// tensorflow/core/common_runtime/executor.cc).
    AsyncStart,
    /// That op has finished.
    AsyncDone,
    /// An executor runs some ops of a graph.
    Executor,
    /// TensorFlow hands a function to an executor.
    FunctionRun,
    /// Another call within TensorFlow under which ops run.
    Runtime,
    /// A Python frame, or a call from Python into TensorFlow.
    PythonCall,
    /// A call from Python into JAX.
    JaxCall,
    /// The host waits for a GPU, as in `cuStreamSynchronize` or `hipEventSynchronize`.
    DeviceWait,
    /// An allocator handed out a buffer.
    Allocation,
    /// An allocator took a buffer back.
    Free,
    /// `end: NAME`, the instant at which the op `NAME` finished on a CPU (XLA,
    /// xla/backends/cpu/runtime/thunk_executor.cc).
    EndMarker,
    /// A CPU's client waits for the ops of one run of a program that are left in the thread pool
    /// (XLA, xla/pjrt/cpu/cpu_client.cc).
    RunWait,
}

impl NameClass {
    pub(super) fn of(name: &str) -> NameClass {
        match name {
            "MemoryAllocation" => NameClass::Allocation,
            "MemoryDeallocation" => NameClass::Free,
            "ExecutorState::Process" => NameClass::Executor,
            "ExecutorState::ProcessAsync::Start" => NameClass::AsyncStart,
            "ExecutorState::ProcessAsync::Done" => NameClass::AsyncDone,
            "ThunkExecutor::Execute (wait for completion)" => NameClass::RunWait,
            "FunctionRun" => NameClass::FunctionRun,
            "EagerExecute" | "EagerKernelExecute" | "SessionRun" | "RunGraph" => NameClass::Runtime,
            _ if name.starts_with("end: ") => NameClass::EndMarker,
            _ if name.starts_with("InstantiatedCapturedFunction::") => NameClass::StageFunction,
            _ if name.starts_with('$') || name.starts_with("TFE_Py_") => NameClass::PythonCall,
            _ if name.starts_with("PjitFunction(") => NameClass::JaxCall,
            _ if name.starts_with("Iterator::") && name.ends_with("::Generator") => {
                NameClass::GeneratorStage
            }
            _ if name.starts_with("Iterator::") => NameClass::Stage,
            _ if kind::is_device_wait(name) => NameClass::DeviceWait,
            // The GPU tracer records a range of NVTX as `NVTX:LABEL` (XLA,
            // xla/backends/profiler/gpu/cupti_collector.cc).
            _ if name.starts_with("NVTX:") => NameClass::Other,
            // `NAME:` is an op in a `tf_op` stat, but as an event's name it is usually free text.
            _ if name.ends_with(':') => NameClass::Other,
            _ => NameClass::of_op(name),
        }
    }

    fn of_op(name: &str) -> NameClass {
        match name.strip_prefix(EAGER_PREFIX) {
            Some(op_type) if kind::is_function(op_type) => return NameClass::Runtime,
            Some(_) => return NameClass::EagerOp,
            None => {}
        }
        match op::parse_tensorflow(name).map(|op| op.op_type) {
            // TensorFlow, tensorflow/core/ops/script_ops.cc.
            Some("PyFunc" | "PyFuncStateless" | "EagerPyFunc") => NameClass::PythonOp,
            Some(op_type) if kind::is_xla_call(op_type) => NameClass::XlaCall,
            Some(op_type) if kind::is_function_call(op_type) => NameClass::FunctionCall,
            Some(_) => NameClass::TensorFlowOp,
            None if op::parse(name).is_some() => NameClass::JaxOp,
            None => NameClass::Other,
        }
    }

    #[inline(always)]
    pub(crate) fn is_allocator_event(self) -> bool {
        matches!(self, NameClass::Allocation | NameClass::Free)
    }

    #[inline(always)]
    pub(crate) fn is_stage(self) -> bool {
        matches!(self, NameClass::Stage | NameClass::GeneratorStage)
    }

    /// Whether the name has one of the forms that `op::parse` takes.
    pub(crate) fn has_form_of_op(self) -> bool {
        use NameClass::{FunctionCall, JaxOp, PythonOp, TensorFlowOp, XlaCall};
        self.is_stage()
            || matches!(
                self,
                TensorFlowOp | PythonOp | XlaCall | FunctionCall | JaxOp
            )
    }

    /// Whether only TensorFlow's runtime makes such events, and may run ops inside them.
    #[inline(always)]
    pub(crate) fn is_runtime(self) -> bool {
        use NameClass::{EagerOp, Executor, FunctionRun, Runtime, StageFunction};
        self.is_stage()
            || matches!(
                self,
                Executor | FunctionRun | Runtime | EagerOp | StageFunction
            )
    }
}
