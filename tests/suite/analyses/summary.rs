//! `steplake summary`.

use std::collections::BTreeMap;

use super::*;
use crate::steplake;
use crate::support::{kineto, sample};

#[track_caller]
fn assert_shows(source: impl AsRef<Path>, expected: &[&str]) {
    let screen = steplake!["summary", source.as_ref()].exits(0).stdout;
    assert!(screen.lines().count() <= 24, "{screen}");
    expected
        .iter()
        .for_each(|text| assert!(screen.contains(text), "expected `{text}` in\n{screen}"));
}

#[test]
fn it_gives_step_time_top_ops_and_an_outlier() {
    assert_shows(
        four_steps(),
        &[
            "3 steps, median 30.0 µs, from 20.0 µs to 70.0 µs; warm-up (110 µs) left out",
            "75.0% 30.0 µs/step  CPU  a/x/mm",
            "Step 3 took 70.0 µs, 2.3 times the median",
        ],
    );
}

#[test]
fn findings_carry_their_evidence() {
    // TPU:0 spends 60 of its 200 ns in collectives, and TPU:1 none. The host waits for input for
    // longer than this, but mostly while the chips are busy.
    assert_shows(
        tpu_steps(),
        &[
            "The others wait in collectives for TPU:1 for 30% of step time: it computes for longer",
            "10% of step time waits for input",
        ],
    );
    assert_shows(
        sample("recorded/logs/wide"),
        &["traced peak 27.4 MiB", "allows one thread"],
    );
    assert_shows(sample("recorded/config"), &["No timed ops"]);
}

#[test]
fn a_nearly_full_allocator_is_a_finding() {
    let stats = "allocator_name=GPU_0_bfc;addr=1;allocation_bytes=50;bytes_allocated=950;bytes_available=50";
    let host = Plane::new("/host:CPU")
        .line(1, "python", 0)
        .event("MemoryAllocation", 1, 0, stats);
    assert_shows(
        xspace([host]),
        &["GPU_0_bfc is 95% full at its peak: 950 B of 1000 B"],
    );
}

#[test]
fn the_allocators_shown_hold_the_highest_peak_of_both_kinds() {
    let allocate = |host: Plane, (name, traced, in_use): (&str, i64, i64)| {
        let stats = format!(
            "allocator_name={name};addr=1;allocation_bytes={traced};bytes_allocated={in_use}"
        );
        host.event("MemoryAllocation", 1, 0, &stats)
    };
    let allocators = [("a", 300, 300), ("b", 200, 200), ("weights", 10, 900)];
    let host = allocators
        .into_iter()
        .fold(Plane::new("/host:CPU").line(1, "python", 0), allocate);
    assert_shows(
        xspace([host]),
        &[
            "a  traced peak 300 B",
            "weights  traced peak 10 B, peak in use 900 B",
            "1 more",
        ],
    );
}

#[test]
fn a_device_with_no_op_in_any_step_does_not_count_as_idle() {
    let host = Plane::new("/host:CPU")
        .line(1, "python", 0)
        .event("train", 0, 100, "step_num=0");
    let chip = |name, start_ns| {
        Plane::new(name)
            .line(1, "XLA Ops", 0)
            .event("dot.1", start_ns, 60, "")
    };
    let source = xspace([host, chip("/device:TPU:0", 10), chip("/device:TPU:1", 500)]);
    assert_shows(
        source,
        &[
            "TPU:1  idle 100.0%",
            "The TPU runs no op for 40% of step time",
        ],
    );
}

/// One step of 100 ns, in which each TPU computes for the time given.
fn tpus_computing(times_ns: &[i64]) -> TempDir {
    let host = Plane::new("/host:CPU")
        .line(1, "python", 0)
        .event("train", 0, 100, "step_num=0");
    let chips = times_ns.iter().enumerate().map(|(number, time_ns)| {
        Plane::new(&format!("/device:TPU:{number}"))
            .line(1, "XLA Ops", 0)
            .event("dot.1", 0, *time_ns, "")
    });
    let folder = TempDir::new().unwrap();
    let planes: Vec<_> = [host].into_iter().chain(chips).collect();
    files::write(&folder, "host.xplane.pb", space(planes).encode_to_vec());
    folder
}

#[test]
fn identical_devices_share_a_line() {
    assert_shows(
        tpus_computing(&[90, 90, 40, 90, 90, 90]),
        &[
            "Time      TPU:0-1,3-5  compute 90.0%, idle 10.0%\n",
            "\n          TPU:2        compute 40.0%, idle 60.0%\n",
        ],
    );
}

#[test]
fn many_different_devices_give_their_mean_and_the_two_extremes() {
    let source = tpus_computing(&[81, 82, 20, 83, 84]);
    assert_shows(
        &source,
        &[
            "5 TPUs  compute 70.0%, idle 30.0%, on average",
            "compute from 20.0% on TPU:2 to 84.0% on TPU:4",
        ],
    );
    let wide = steplake!["summary", "--wide", source.path()]
        .exits(0)
        .stdout;
    assert!(wide.contains("TPU:1  compute 82.0%, idle 18.0%"), "{wide}");
}

#[test]
fn findings_come_first_and_their_command_has_what_chose_the_rows() {
    let logs = "samples/recorded/logs";
    let screen = steplake!["summary", "--step=3-5", "--run=*e", logs]
        .exits(0)
        .stdout;
    let of_wide = screen
        .split_once("wide: 2 sources\n\nFindings\n1. ")
        .unwrap()
        .1;
    let findings = of_wide.split_once("\nSteps ").unwrap().0;
    let command = "\n     steplake analyze configs --run wide --step 3-5 samples/recorded/logs\n";
    assert!(findings.contains(command), "{screen}");
}

#[test]
fn each_capture_has_a_summary_of_its_own() {
    let folder = TempDir::new().unwrap();
    for (capture, last_ns) in [("early", 10), ("late", 50)] {
        let host = Plane::new("/host:CPU")
            .line(1, "python", 0)
            .event("train", 0, 10, "step_num=0");
        let host = host
            .event("train", 10, 10, "step_num=1")
            .event("train", 20, 10, "step_num=2")
            .event("train", 30, last_ns, "step_num=3");
        files::write(
            &folder,
            &format!("plugins/profile/{capture}/host.xplane.pb"),
            space([host]).encode_to_vec(),
        );
    }
    assert_shows(
        folder,
        &[
            "(early): ",
            "from 10 ns to 10 ns",
            "(late): ",
            "Step 3 took 50 ns, 5.0 times the median",
            "steplake analyze steps --capture late ",
        ],
    );
}

/// Each step is filled by one op.
fn trace_of_steps(steps_micros: &[i64]) -> String {
    let (mut events, mut start) = (Vec::new(), 0);
    for (number, micros) in (0..).zip(steps_micros) {
        events.push(kineto::step(number, start, *micros));
        events.push(kineto::op("aten::mm", start, *micros));
        start += micros;
    }
    kineto::trace(events)
}

#[test]
fn several_slow_steps_are_not_put_down_to_one() {
    let folder = tempfile::tempdir().unwrap();
    let steps_micros = [100, 100, 250, 100, 100, 400, 100, 200, 100, 199];
    files::write(&folder, "a.pt.trace.json", trace_of_steps(&steps_micros));
    assert_shows(
        folder.path(),
        &[
            "Step 5 took 400 µs, 4.0 times the median; 2 other steps also took twice",
            "what only those steps do",
        ],
    );
}

#[test]
fn an_overview_names_the_findings_that_it_does_not_spell_out() {
    let folder = tempfile::tempdir().unwrap();
    for run in 1..=4 {
        let trace = trace_of_steps(&[100, 100, 100, 100 * run, 100]);
        files::write(&folder, &format!("run_{run}/a.pt.trace.json"), trace);
    }
    let text = steplake!["summary", folder.path()].exits(0).stdout;
    // In every run but the first, step 3 takes twice the median or more.
    assert_eq!(text.matches("Also found: slow_step.").count(), 3, "{text}");
}

#[test]
fn a_loader_with_workers_is_advised_to_run_without_them_once() {
    for (iterator, has_workers) in [("_MultiProcessing", true), ("_SingleProcess", false)] {
        let folder = tempfile::tempdir().unwrap();
        let name = format!("enumerate(DataLoader)#{iterator}DataLoaderIter.__next__");
        let events = (0..5).flat_map(|number| {
            let start = 1000 * number;
            [
                kineto::step(number, start, 1000),
                kineto::annotation(&name, start + 10, 800),
                kineto::op("aten::mm", start + 820, 100),
            ]
        });
        let path = files::write(&folder, "a.pt.trace.json", kineto::trace(events));
        let text = steplake!["summary", path].exits(0).stdout;
        assert!(text.contains("80% of step time waits for input"), "{text}");
        assert_eq!(text.contains("num_workers=0"), has_workers, "{text}");
    }
}

#[test]
fn its_sums_equal_those_of_the_analyses_on_every_sample() {
    let (samples, tpu) = (sample(""), tpu_steps());
    for source in [&samples, tpu.path()] {
        let mut expected = BTreeMap::new();
        let mut add = |row: &Value, measure: &str, subject: String, column: &str| {
            *expected
                .entry((row["run"].to_string(), measure.to_owned(), subject))
                .or_insert(0.0) += row[column].as_f64().unwrap();
        };
        for row in analyze_json("step_breakdown include_warmup=false", source) {
            let subject = format!(
                "{} {}",
                row["host"].as_str().unwrap(),
                row["device"].as_str().unwrap()
            );
            for part in [
                "compute_ns",
                "collective_ns",
                "transfer_ns",
                "input_ns",
                "idle_ns",
            ] {
                add(&row, part, subject.clone(), part);
            }
        }
        for row in analyze_json("input_pipeline", source)
            .iter()
            .filter(|row| row["measure"] == "wait")
        {
            add(row, "input_wait_ns", String::new(), "total_ns");
        }
        let rows: Vec<Value> = serde_json::from_str(
            &steplake!["summary", "--format=json", source]
                .exits(0)
                .stdout,
        )
        .unwrap();
        let text = |cell: &Value| cell.as_str().unwrap_or_default().to_owned();
        let key = |row: &Value| {
            (
                row["run"].to_string(),
                text(&row["measure"]),
                text(&row["subject"]),
            )
        };
        let found: BTreeMap<_, _> = rows
            .iter()
            .map(|row| (key(row), row["value"].as_f64()))
            .collect();
        assert!(!expected.is_empty());
        expected
            .iter()
            .for_each(|(key, sum)| assert_eq!(found.get(key), Some(&Some(*sum)), "{key:?}"));
    }
}
