//! Each finding leads to a section that shows its cause, and no section contradicts another.

use std::path::Path;

use prost::Message;

use super::{absence, part, report, section, shows};
use crate::support::files::write;
use crate::support::sample;
use crate::support::xspace::{Plane, space};

/// The jobs of `tools/jobs` each have one planted fault. The texts are what was planted.
#[test]
fn the_evidence_of_a_finding_names_the_planted_cause() {
    for (job, id, texts) in [
        (
            "h200/torch/hot_python",
            "idle",
            &["score_candidates (torch_jobs.py:132)"][..],
        ),
        (
            "h200/torch/slow_loader",
            "input",
            &["the slowest stage · it runs read_from_disk"],
        ),
        (
            "h200/jax/new_shapes",
            "compilations",
            &["2 held up a step", "to f32[8200,8192]"],
        ),
        // Each step keeps an array of 8192 by 8192 floats.
        (
            "h200/jax/leak",
            "growth",
            &["GPU_0_bfc keeps growing", ">256 MiB</td>"],
        ),
        (
            "h200/jax/spike",
            "programs",
            &["Memory of jit_pairwise", "jax_jobs.py:120"],
        ),
        (
            "../../samples/recorded/torch_ranks",
            "collectives",
            &[">CPU:0 of rank 1</td>"],
        ),
    ] {
        let page = report(Path::new("tests/data").join(job), &[], 0);
        shows(&page, "findings", &[&format!("href=\"#{id}-0\"")]);
        shows(&page, id, &[&format!("id=\"{id}-0\"")]);
        shows(&page, id, texts);
    }
}

#[test]
fn a_dataset_shows_the_problems_that_were_met_when_it_was_written() {
    let folder = tempfile::tempdir().unwrap();
    let job = "tests/data/h200/torch/out_of_memory";
    crate::steplake!["export", "--parquet", folder.path(), job].exits(0);
    let page = report(&folder, &[], 0);
    shows(&page, "findings", &["href=\"#problems\""]);
    shows(&page, "problems", &["asked for 1.00 TiB"]);
}

#[test]
fn a_finding_on_a_run_without_ops_does_not_link_to_the_problems_of_another() {
    let runs = ["--run", "config", "--run", "tf2_graph"];
    let page = report(sample("recorded"), &runs, 0);
    let card = |run: usize| part(&page, &format!("id=\"findings-{run}\""), "</ul>");
    assert!(card(0).contains("href=\"#absent-ops\""));
    assert!(absence(&page, "ops").contains("needs timed ops"));
    assert!(card(1).contains("href=\"#problems\""));
}

#[test]
fn kernels_have_their_share_of_the_gpu() {
    // 500 µs of the 750 in which the GPU works are the convolution's, and 50 are the copy's.
    let page = report(sample("made/gpu_streams.pbtxt"), &[], 0);
    let category = |name: &str| {
        part(
            &section(&page, "kernels"),
            &format!("<td>{name}</td>"),
            "</tr>",
        )
    };
    assert!(category("convolution").contains(">66.7%<"));
    assert!(category("copy").contains(">50.0 µs<"));
}

#[test]
fn idle_time_is_the_same_in_each_section() {
    // The GPU works for 750 µs of a step of 850.
    let page = report(sample("made/gpu_streams.pbtxt"), &[], 0);
    shows(&page, "breakdown", &["idle: 100 µs (11.8%)"]);
    shows(&page, "idle", &["GPU:0: idle for 11.8% of the time"]);
}

#[test]
fn a_page_that_lists_ops_does_not_ask_for_them() {
    // The step of median length, which is the third, runs no op.
    let mut host = Plane::new("/host:CPU").line(1, "main", 0);
    for (number, start_ns, duration_ns) in
        [(0, 0, 100), (1, 100, 100), (2, 200, 200), (3, 400, 300)]
    {
        host = host.event(
            "train",
            start_ns,
            duration_ns,
            &format!("step_num={number}"),
        );
        if number != 2 {
            host = host.event("mm:MatMul", start_ns + 10, 50, "");
        }
    }
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "host.xplane.pb", space([host]).encode_to_vec());
    let page = report(&folder, &[], 0);
    shows(&page, "ops", &[">mm</button>"]);
    assert!(absence(&page, "timeline").contains("No op with a known start ran during the step"));
    assert!(!page.contains("needs timed ops"));
}

#[test]
fn the_headline_the_finding_and_the_chart_name_one_allocator() {
    // The peaks of all three read 954 MiB, but only the last is nearly full.
    let mut host = Plane::new("/host:CPU")
        .line(1, "main", 0)
        .event("mm:MatMul", 0, 100, "");
    for (nth, free_bytes) in [(0, 900_000_000), (1, 900_000_000), (2, 1_000)] {
        let bytes = 1_000_000_002 - nth;
        let stats = format!(
            "allocator_name=GPU_{nth}_bfc;bytes_reserved=0;bytes_allocated={bytes};\
             bytes_available={free_bytes};allocation_bytes={bytes};addr={}",
            nth + 1
        );
        host = host.event("MemoryAllocation", 10 + nth, 0, &stats);
    }
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "host.xplane.pb", space([host]).encode_to_vec());
    let page = report(&folder, &[], 0);
    let named = [
        "GPU_2_bfc is 100% full",
        "traced peak of GPU_2_bfc",
        "peak in use of GPU_2_bfc",
    ];
    shows(&page, "findings", &named);
    let first_charted = part(&section(&page, "memory"), "Who holds ", " at");
    assert_eq!(first_charted, "GPU_2_bfc");
}
