//! The analyses and the summary by the wall clock: loops, captures, and traces that stop early.

use prost::Message;
use tempfile::TempDir;

use crate::steplake;
use crate::support::files;
use crate::support::xspace::{Plane, space};

const UNIX_NS: i64 = 1_700_000_000_000_000_000;

fn write(folder: &TempDir, path: &str, planes: impl IntoIterator<Item = Plane>) {
    files::write(
        folder,
        &format!("{path}.xplane.pb"),
        space(planes).encode_to_vec(),
    );
}

/// These columns of what a command gives.
fn columns(command: &[&str], folder: &TempDir, names: &[&str]) -> Vec<String> {
    let mut process = crate::support::command(&[]);
    process
        .args(command)
        .args(["--format", "ndjson"])
        .arg(folder.path());
    let stdout = crate::support::finish(&mut process).exits(0).stdout;
    let rows = stdout.lines().map(|line| {
        let row: serde_json::Value = serde_json::from_str(line).unwrap();
        let cells: Vec<_> = names.iter().map(|name| row[name].to_string()).collect();
        cells.join(",").replace('"', "")
    });
    rows.collect()
}

/// Three steps, one every `period_ns`. Each waits 30 ns for input, and then runs a marker of 10 ns.
fn steps(period_ns: i64) -> Plane {
    (0..3).fold(Plane::new("/host:CPU").line(1, "main", 0), |host, step| {
        let start_ns = 40 + step * period_ns;
        host.event("next:IteratorGetNext", start_ns - 30, 30, "")
            .event("train", start_ns, 10, &format!("step_num={step}"))
            .event("a:MatMul", start_ns, 8, "")
    })
}

fn began_at(offset_ns: i64) -> Plane {
    Plane::new("Task Environment")
        .with_stats(&format!("profile_start_time={}", UNIX_NS + offset_ns))
}

#[test]
fn the_parts_add_up_to_the_wall_time_and_a_wait_between_markers_counts() {
    let folder = TempDir::new().unwrap();
    write(&folder, "a", [steps(100)]);
    let parts = ["wall_ns", "compute_ns", "input_ns", "idle_ns"];
    let breakdown = columns(&["analyze", "step_breakdown"], &folder, &parts);
    assert_eq!(breakdown, ["10,8,0,2", "100,8,30,62", "100,8,30,62"]);
    // The wait before the first step is no step's.
    let waits = columns(
        &["analyze", "input_pipeline"],
        &folder,
        &["step", "total_ns"],
    );
    assert_eq!(waits, ["1,30", "2,30", "null,30"]);
    let summary = columns(&["summary"], &folder, &["subject"]);
    assert!(
        summary
            .iter()
            .any(|subject| subject.starts_with("30% of step time waits for input")),
        "{summary:?}"
    );
}

#[test]
fn each_loop_has_its_own_statistics_and_the_longest_comes_first() {
    let folder = TempDir::new().unwrap();
    let host = (0..3).fold(Plane::new("/host:CPU").line(1, "main", 0), |host, step| {
        let (start_ns, number) = (step * 100, format!("step_num={step}"));
        host.event("eval", start_ns, 20, &number)
            .event("a:MatMul", start_ns, 5, "")
            .event("train", start_ns + 20, 80, &number)
            .event("a:MatMul", start_ns + 20, 50, "")
    });
    write(&folder, "a", [host]);
    let ops = columns(
        &["analyze", "top_ops"],
        &folder,
        &["loop_name", "per_step_ns"],
    );
    assert_eq!(ops, ["train,50", "eval,5"]);
    let mut medians = columns(&["summary"], &folder, &["measure", "loop_name", "value"]);
    medians.retain(|row| row.starts_with("median_step_ns"));
    assert_eq!(
        medians,
        ["median_step_ns,train,80.0", "median_step_ns,eval,20.0"]
    );
    let page = folder.path().join("page.html");
    steplake!["report", "-o", page, folder.path()].exits(0);
    let page = std::fs::read_to_string(page).unwrap();
    assert!(page.contains(" (train)") && page.contains(" (eval)"));
}

#[test]
fn folders_are_one_capture_only_if_they_overlap_and_hold_different_hosts() {
    for (host, offset_ns, expected) in [
        ("b", 100, vec!["first,150"]),
        ("b", 5000, vec!["first,100", "second,200"]),
        ("a", 100, vec!["first,100", "second,200"]),
    ] {
        let folder = TempDir::new().unwrap();
        write(
            &folder,
            "plugins/profile/first/a",
            [steps(100), began_at(0)],
        );
        write(
            &folder,
            &format!("plugins/profile/second/{host}"),
            [steps(200), began_at(offset_ns)],
        );
        let mut medians = columns(&["analyze", "steps"], &folder, &["capture", "median_ns"]);
        medians.dedup();
        assert_eq!(medians, expected, "{host} at {offset_ns}");
    }
}

#[test]
fn the_time_after_a_cut_is_not_idle() {
    let folder = TempDir::new().unwrap();
    let tpu = Plane::new("/device:TPU:0")
        .line(1, "XLA Ops", 0)
        .event("fusion.1", 50, 40, "")
        .line(2, "XLA TraceMe", 0)
        .event("Trace Buffers Dropped", 100, 500, "");
    write(&folder, "a", [steps(100), tpu]);
    let parts = ["device", "wall_ns", "duration_ns", "idle_ns"];
    let mut breakdown = columns(&["analyze", "step_breakdown"], &folder, &parts);
    breakdown.retain(|row| row.starts_with("TPU"));
    assert_eq!(breakdown, ["TPU:0,10,10,10", "TPU:0,100,50,10"]);
    let summary = columns(&["summary"], &folder, &["measure", "subject", "value"]);
    assert!(
        summary.contains(&"idle_ns,a TPU:0,10.0".to_owned()),
        "{summary:?}"
    );
}
