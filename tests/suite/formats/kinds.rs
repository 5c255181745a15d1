//! Which events of an XSpace are ops, and of what kind. The events are laid out as TensorFlow 2.22,
//! JAX and XLA's GPU tracer write them.

use crate::support::rows;
use crate::support::xspace::{Plane, session};

fn ops(planes: impl IntoIterator<Item = Plane>) -> Vec<String> {
    let sql = "SELECT name, op_type, kind, self_ns FROM ops ORDER BY start_ns, duration_ns DESC";
    rows(&session(planes), sql)
}

fn python() -> Plane {
    Plane::new("/host:CPU").line(1, "python", 0)
}

fn stream() -> Plane {
    Plane::new("/device:GPU:0").line(7, "Stream #7(Compute)", 0)
}

#[test]
fn an_annotation_with_a_colon_is_no_op() {
    let annotated = || {
        python()
            .event("data:load", 0, 5, "")
            .event("Data:Load", 10, 5, "")
            .event("NVTX:Forward", 20, 5, "")
    };
    assert_eq!(
        ops([annotated().event("PjitFunction(f)", 30, 5, "")]),
        [""; 0]
    );
    let tensorflow = annotated()
        .event("TFE_Py_Execute", 30, 20, "")
        .event("ExecutorState::Process", 31, 10, "")
        .event("Data:Load", 32, 5, "");
    assert_eq!(ops([tensorflow]), ["Data,Load,compute,5"]);
}

#[test]
fn an_eager_op_counts_once() {
    let host = python()
        .event("EagerLocalExecute: MatMul", 0, 10, "")
        .event("EagerLocalExecute: Tanh", 20, 10, "")
        .event("Tanh:Tanh", 22, 6, "")
        .event("EagerLocalExecute: __inference_f_46", 40, 10, "")
        .event("EagerLocalExecute: IteratorGetNext", 60, 10, "")
        .event("Iterator::Root", 61, 8, "")
        .event("map:Cast", 62, 3, "");
    let expected = [
        "MatMul,MatMul,compute,10",
        "Tanh,Tanh,compute,6",
        "IteratorGetNext,IteratorGetNext,input,2",
        "Iterator::Root,Dataset,input,5",
        "map,Cast,input,3",
    ];
    assert_eq!(ops([host]), expected);
}

#[test]
fn the_functions_of_a_pipeline_are_input_on_any_thread() {
    let host = python()
        .line(2, "tf_data_iterator_resource", 0)
        .event("InstantiatedCapturedFunction::RunAsync", 0, 1, "id=7")
        .line(3, "tf_Compute", 0)
        .event("ExecutorState::Process", 10, 10, "id=7")
        .event("resize:ResizeBicubic", 11, 8, "")
        .event("ExecutorState::Process", 30, 10, "id=8")
        .event("model:ResizeBicubic", 31, 8, "");
    let expected = [
        "resize,ResizeBicubic,input,8",
        "model,ResizeBicubic,compute,8",
    ];
    assert_eq!(ops([host]), expected);
}

#[test]
fn an_asynchronous_op_lasts_until_it_is_done() {
    let (start, done) = (
        "ExecutorState::ProcessAsync::Start",
        "ExecutorState::ProcessAsync::Done",
    );
    let host = python()
        .line(2, "tf_Compute", 0)
        .event(start, 0, 2, "name=x/_2; kernel_type=_Recv; _pt=2; _p=1")
        .event(
            start,
            5,
            2,
            "name=call; kernel_type=PartitionedCall; _pt=2; _p=2",
        )
        .line(3, "tf_Compute", 0)
        .event(done, 70, 1, "name=x/_2; kernel_type=_Recv; _ct=2; _c=1");
    assert_eq!(ops([host]), ["x/_2,_Recv,transfer,70"]);
}

#[test]
fn a_call_of_a_compiled_program_is_an_op_only_if_nothing_else_shows_its_work() {
    let call = || python().event("cluster_0:_XlaRun", 0, 50, "");
    assert_eq!(ops([call()]), ["cluster_0,_XlaRun,compute,50"]);
    let traced = call()
        .line(2, "pool", 0)
        .event("dot.1", 5, 40, "hlo_op=dot.1");
    assert_eq!(ops([traced]), ["dot.1,dot,compute,40"]);
}

#[test]
fn a_kernel_has_its_own_names_and_not_those_of_its_graph_or_call() {
    let graph = "hlo_op=command_buffer_1; tf_op=XlaModule:; cuda_graph_id=3";
    let gpu = stream()
        .event("gemm_fusion", 0, 6, graph)
        .event("ncclDevKernel", 10, 3, graph)
        .event(
            "k",
            20,
            1,
            "hlo_op=fusion.1; tf_op=f:_XlaRun; name=dense/BiasAdd",
        )
        .event(
            "k",
            30,
            1,
            "hlo_op=psum.7; tf_op=XlaModule:; prefix=jit(f); name=psum",
        )
        .event("UM_BYTES_TRANSFER_HTOD", 40, 2, "")
        .line(8, "CUPTI overhead", 0)
        .event("Memset 0", 50, 4, "Memset_details=kind:device");
    let expected = [
        "gemm_fusion,NULL,compute,6",
        "ncclDevKernel,NULL,collective,3",
        "fusion.1,BiasAdd,compute,1",
        "psum.7,psum,collective,1",
        "UM_BYTES_TRANSFER_HTOD,MemcpyH2D,transfer,2",
        "Memset 0,Memset,compute,4",
    ];
    assert_eq!(ops([gpu]), expected);
}

#[test]
fn waiting_for_the_gpu_is_not_launching() {
    let host = python()
        .event("w:Where", 0, 95, "")
        .event("cuLaunchKernel", 1, 1, "correlation_id=1")
        .event("cuStreamSynchronize", 3, 90, "correlation_id=2");
    let gpu = stream().event("k", 3, 80, "correlation_id=1");
    assert_eq!(ops([host, gpu]), ["w,Where,launch,5", "w,Where,compute,80"]);
}

#[test]
fn an_allocator_that_lost_its_first_letter_is_still_the_gpus() {
    let stats = "allocator_name=\0PU_1_bfc; addr=1; allocation_bytes=512";
    let session = session([python().event("MemoryAllocation", 0, 0, stats)]);
    let sql = "SELECT device, allocator_name FROM allocations";
    assert_eq!(rows(&session, sql), ["GPU:1,GPU_1_bfc"]);
}
