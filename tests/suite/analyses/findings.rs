//! `findings` on the recordings of `tools/jobs`. Each job has one planted fault, or none.

use std::path::Path;

use super::analyze;
use crate::steplake;
use crate::support::{files, kineto};

fn findings(job: &str) -> Vec<String> {
    analyze(
        "findings",
        Path::new("tests/data").join(job),
        "code subject",
    )
}

/// A healthy job has a costliest op too.
fn faults(job: &str) -> Vec<String> {
    let mut all = findings(job);
    all.retain(|finding| !finding.starts_with("dominant_op"));
    all
}

#[test]
fn a_healthy_job_has_no_fault() {
    for job in [
        "h200/torch/healthy",
        "h200/torch/reads_loss",
        "h200/torch/cuda_graph",
        "h200/jax/healthy",
        "h200/jax/runs_ahead",
        "cpu/torch/even_ranks",
        "cpu/tensorflow/healthy",
    ] {
        assert_eq!(faults(job), [""; 0], "{job}");
    }
}

#[test]
fn the_planted_fault_is_the_only_one() {
    for (job, fault) in [
        (
            "h200/torch/slow_loader",
            "input_wait read_from_disk (torch_jobs.py:120) of the DataLoader",
        ),
        (
            "h200/torch/slow_map",
            "input_wait aten::upsample_bicubic2d of the DataLoader",
        ),
        (
            "h200/torch/hot_python",
            "host_code score_candidates (torch_jobs.py:132)",
        ),
        ("h200/torch/sleeps", "between_steps ProfilerStep"),
        ("h200/torch/new_shapes", "compilation function 0"),
        ("h200/torch/static_argument", "compilation function 1"),
        ("h200/torch/launch_bound", "launch_bound GPU:0"),
        (
            "h200/torch/host_sync",
            "host_sync item in step (torch_jobs.py:217)",
        ),
        (
            "h200/torch/leak",
            "memory_leak Sequential_0/GELU_0/aten::gelu (torch_jobs.py:168)",
        ),
        (
            "h200/torch/spike",
            "memory_spike Sequential_0/Pairwise_0 (torch_jobs.py:42)",
        ),
        (
            "../../samples/recorded/torch_ranks",
            "straggler CPU:0 of rank 1",
        ),
        (
            "h200/jax/slow_loader",
            "input_wait load_batches (jax_jobs.py:64)",
        ),
        ("h200/jax/slow_map", "host_code input: augment"),
        (
            "h200/jax/hot_python",
            "host_code score_candidates (jax_jobs.py:84)",
        ),
        ("h200/jax/sleeps", "between_steps train"),
        ("h200/jax/new_shapes", "compilation update"),
        ("h200/jax/static_argument", "compilation decay"),
        ("h200/jax/launch_bound", "launch_bound GPU:0"),
        (
            "h200/jax/host_sync",
            "host_sync __float__ (array.py:293) in step (jax_jobs.py:141)",
        ),
        ("h200/jax/leak", "memory_leak buffers of 256 MiB"),
        ("h200/jax/spike", "memory_spike jax_jobs.py:120"),
        (
            "cpu/tensorflow/slow_loader",
            "input_wait PyFunc of Prefetch::FlatMap::Generator",
        ),
        (
            "cpu/tensorflow/slow_map",
            "input_wait Svd of Prefetch::MapAndBatch",
        ),
        // TensorFlow does not trace Python.
        (
            "cpu/tensorflow/hot_python",
            "host_code code that the trace does not name",
        ),
        ("cpu/tensorflow/sleeps", "between_steps train"),
        ("cpu/tensorflow/new_shapes", "compilation train"),
        ("cpu/tensorflow/static_argument", "compilation train"),
        ("cpu/tensorflow/leak", "memory_leak encoder/matmul"),
        ("cpu/tensorflow/spike", "memory_spike pairwise"),
    ] {
        assert_eq!(faults(job), [fault], "{job}");
    }
}

#[test]
fn running_out_of_memory_comes_before_lost_time() {
    assert_eq!(
        findings("h200/torch/out_of_memory")[0],
        "out_of_memory GPU:0"
    );
}

/// Each job changes its batch or its argument before steps 3 and 6.
#[test]
fn a_compile_says_what_changed() {
    for (job, changed) in [
        ("h200/jax/new_shapes", "shapes"),
        ("h200/jax/static_argument", "static"),
        ("h200/torch/new_shapes", "shapes"),
        ("h200/torch/static_argument", "static"),
        ("cpu/tensorflow/new_shapes", "shapes"),
        ("cpu/tensorflow/static_argument", "static"),
    ] {
        let compiles = analyze(
            "compilations",
            Path::new("tests/data").join(job),
            "step changed",
        );
        assert_eq!(compiles.len(), 2, "{job}");
        assert_eq!(compiles[1], format!("6 {changed}"), "{job}");
    }
}

#[test]
fn advice_is_for_the_framework_and_the_summary_shows_it() {
    for (job, word) in [
        ("h200/torch/slow_loader", "num_workers"),
        ("cpu/tensorflow/slow_loader", "num_parallel_calls"),
        ("h200/jax/static_argument", "static_argnums"),
    ] {
        let job = Path::new("tests/data").join(job);
        let screen = steplake!["summary", job].exits(0).stdout;
        let [message, advice] =
            ["message", "advice"].map(|column| analyze("findings", &job, column).remove(0));
        assert!(advice.contains(word), "{advice}");
        assert!(
            screen.contains(&message) && screen.contains(&advice),
            "{screen}"
        );
    }
}

#[test]
fn two_recordings_in_one_folder_are_told_from_two_cycles_of_one() {
    let codes = |second_numbers: [i64; 2]| {
        let folder = tempfile::tempdir().unwrap();
        for (start, numbers) in [(0, [3, 4]), (9000, second_numbers)] {
            let starts = [start, start + 100];
            let events = numbers.into_iter().zip(starts).flat_map(|(number, start)| {
                [
                    kineto::step(number, start, 100),
                    kineto::op("aten::mm", start, 99),
                ]
            });
            files::write(
                &folder,
                &format!("{start}.json"),
                kineto::trace_of_rank(0, events),
            );
        }
        analyze("findings", folder, "code")
    };
    assert_eq!(codes([3, 4]), ["mixed_recordings", "dominant_op"]);
    assert_eq!(codes([8, 9]), ["dominant_op"]);
}
