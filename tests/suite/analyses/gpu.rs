//! `kernels`, `launches`, `collectives`, and `stragglers` where there are collectives.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{analyze, folder_with};
use crate::support::files;
use crate::support::kineto::*;

fn traced(events: impl IntoIterator<Item = Value>) -> TempDir {
    folder_with("host.pt.trace.json", trace(events))
}

/// Two products of different shapes, an addition, a copy, and a graph of two kernels.
fn one_step() -> TempDir {
    let product = |start, rows| {
        with(
            op("aten::mm", start, 10),
            json!({"Input Dims": [[rows, 4], [4, 4]]}),
        )
    };
    traced([
        step(1, 0, 400),
        product(0, 8),
        launch(2, 4, 1),
        kernel("ampere_sgemm_nn", 10, 100, 1),
        product(20, 2),
        launch(22, 6, 2),
        kernel("ampere_sgemm_nn", 110, 40, 2),
        op("aten::add", 40, 10),
        launch(42, 5, 3),
        kernel(
            "void at::native::vectorized_elementwise_kernel<4, at::native::conv_helper>",
            150,
            2,
            3,
        ),
        call("cudaGraphLaunch", 200, 9, 4),
        kernel("triton_red_fused_sum_0", 205, 30, 4),
        kernel("flash_fwd_kernel", 235, 8, 4),
        call("cudaMemcpyAsync", 300, 50, 5),
        gpu("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", 310, 20, 5),
    ])
}

#[test]
fn kernels_are_summed_by_category_and_then_by_name() {
    assert_eq!(
        analyze(
            "kernels top=1",
            one_step(),
            "measure category count total_ns share_percent"
        ),
        [
            "category GEMM 2 140000 70.0",
            "category reduction 1 30000 15.0",
            "category copy 1 20000 10.0",
            "category attention 1 8000 4.0",
            "category elementwise 1 2000 1.0",
            "kernel GEMM 2 140000 70.0",
        ]
    );
    let by_shape = analyze(
        "kernels top=2 by_shape=true",
        one_step(),
        "kernel_name op tensor_shapes mean_ns",
    );
    assert_eq!(
        by_shape[5..],
        [
            "ampere_sgemm_nn aten::mm [[8,4],[4,4]] 100000",
            "ampere_sgemm_nn aten::mm [[2,4],[4,4]] 40000"
        ]
    );
}

#[test]
fn a_word_inside_another_does_not_decide_a_category() {
    for (name, category) in [
        (
            "sm80_xmma_dgrad_implicit_gemm_indexed_bf16bf16",
            "convolution",
        ),
        (
            "void Eigen::internal::EigenMetaKernel<TensorConversionOp<float>>",
            "elementwise",
        ),
        ("loop_convert_fusion", "elementwise"),
        ("gradients/Softmax_grad/mul", "other"),
        (
            "void at::native::vectorized_layer_norm_kernel<float>",
            "normalization",
        ),
        ("nvjet_tst_128x256_64x4_2x1_v_bz_coopA_TNT", "GEMM"),
    ] {
        let folder = traced([op("f", 0, 9), launch(1, 1, 1), kernel(name, 2, 5, 1)]);
        assert_eq!(
            analyze("kernels", folder, "category"),
            [category; 2],
            "{name}"
        );
    }
}

#[test]
fn a_call_counts_once_however_many_kernels_it_launches() {
    let columns =
        "op call_name call_count call_ns kernel_count kernel_ns mean_delay_ns short_count";
    assert_eq!(
        analyze("launches", one_step(), columns),
        [
            // The delays are 4, 82, 0 and 103 µs.
            "null null 4 24000 5 180000 47250 2",
            "aten::mm cudaLaunchKernel 2 10000 2 140000 43000 0",
            "null cudaGraphLaunch 1 9000 2 38000 0 1",
            "aten::add cudaLaunchKernel 1 5000 1 2000 103000 1",
        ]
    );
}

/// In each of two steps, rank 1 joins an all-reduce of 4,000 bytes 60 µs after rank 0. The transfer
/// takes 20 µs. The clock of rank 0 is 500 µs ahead, so that it seems to end last.
fn ranks(are_marked: bool, last_rank: i64) -> TempDir {
    let folder = TempDir::new().unwrap();
    let args = json!({"Collective name": "allreduce", "In msg nelems": 1000, "Out msg nelems": 1000,
        "dtype": "Float", "Group size": 4});
    for (rank, skew, busy) in [(0, 500, 10), (1, 0, 70)]
        .into_iter()
        .take(last_rank as usize + 1)
    {
        let mut events = Vec::new();
        for number in [1, 2] {
            let (start, id) = (100 * number + skew, 2 * number);
            events.extend(are_marked.then(|| step(number, start, 100)));
            let collective = kernel("ncclDevKernel_Generic", start + 5 + busy, 90 - busy, id + 1);
            events.extend([launch(start, 1, id), kernel("sgemm", start + 5, busy, id)]);
            events.extend([launch(start + 2, 1, id + 1), with(collective, args.clone())]);
        }
        files::write(
            &folder,
            &format!("{rank}.json"),
            trace_of_rank(rank, events),
        );
    }
    folder
}

#[test]
fn the_shortest_part_of_a_collective_is_its_transfer() {
    let columns = "collective size_bytes count rank_count total_ns transfer_ns wait_ns \
                   bytes_per_second bus_bytes_per_second late_host";
    for are_marked in [true, false] {
        assert_eq!(
            analyze("collectives", ranks(are_marked, 1), columns),
            ["all-reduce 4000 2 2 100000 40000 60000 200000000.0 300000000.0 rank 1"]
        );
    }
    assert_eq!(
        analyze("collectives", ranks(true, 0), columns),
        ["all-reduce 4000 2 1 160000 null null 50000000.0 75000000.0 null"]
    );
}

#[test]
fn the_straggler_is_the_rank_that_waits_least() {
    let columns = "step host lag_ns judged_by";
    assert_eq!(
        analyze("stragglers", ranks(true, 1), columns),
        ["1 rank 1 60000 collectives", "2 rank 1 60000 collectives"]
    );
    assert_eq!(
        analyze("stragglers", ranks(false, 1), columns),
        ["null rank 1 120000 collectives"]
    );
}

#[test]
fn a_pytorch_peak_is_split_into_the_traced_part_and_the_older_one() {
    let folder = traced([
        op("aten::mm", 0, 10),
        memory(5, 300, 1, 1300),
        op("aten::relu", 20, 10),
        memory(25, 200, 2, 1500),
        memory(40, -300, 1, 1200),
    ]);
    assert_eq!(
        analyze(
            "memory_peak",
            &folder,
            "peak_in_use_bytes before_trace_bytes"
        ),
        ["1500 1000"]
    );
}
