//! The modules `summary` and `diff` as a program uses them, on profiles worked out on paper.

use serde_json::Value;
use steplake::arrow::array::RecordBatch;
use steplake::diff::{self, Comparison, DiffOptions, MeasureOptions, Metric, Side, Verdict};
use steplake::summary::{self, Activity, RunSummary, Summary, TimeBreakdown};
use steplake::{Control, Error, Session};

use crate::support::xspace::{self, Plane};
use crate::support::{command, finish, named_cells, sample, session, session_on_bytes};

/// When each step starts, if they take so long and follow each other at once.
fn starts_ns(durations_ns: &[i64]) -> Vec<i64> {
    let steps = 0..durations_ns.len();
    steps
        .map(|step| durations_ns[..step].iter().sum())
        .collect()
}

/// A host whose steps take so long. The first is the warm-up.
fn host(durations_ns: &[i64]) -> Plane {
    let mut plane = Plane::new("/host:CPU").line(1, "python", 0);
    for (number, duration_ns) in durations_ns.iter().enumerate() {
        let stats = format!("step_num={number};_r=1");
        plane = plane.event(
            "train",
            starts_ns(durations_ns)[number],
            *duration_ns,
            &stats,
        );
    }
    plane
}

/// A TPU that runs these ops for so long, one after another, in each step.
fn tpu(index: u8, steps_ns: &[i64], ops: &[(&str, i64)]) -> Plane {
    let mut plane = Plane::new(&format!("/device:TPU:{index}")).line(1, "XLA Ops", 0);
    for step_start_ns in starts_ns(steps_ns) {
        let mut start_ns = step_start_ns + 10;
        for (name, duration_ns) in ops {
            plane = plane.event(name, start_ns, *duration_ns, "");
            start_ns += duration_ns;
        }
    }
    plane
}

/// After the warm-up, three steps take 500 ns. In those, TPU:0 computes for 150 ns and is in a
/// collective for 60 ns. TPU:1 only runs an op in the warm-up.
fn three_steps() -> Session {
    xspace::session([
        host(&[200, 100, 100, 300]),
        tpu(
            0,
            &[200, 100, 100, 300],
            &[("dot.1", 50), ("all-reduce.1", 20)],
        ),
        tpu(1, &[200], &[("dot.1", 50)]),
    ])
}

fn summarise(session: &Session) -> Summary {
    summary::summarise(session, &Control::new()).unwrap()
}

fn only_run(session: &Session) -> RunSummary {
    let summary = summarise(session);
    assert_eq!(summary.runs().len(), 1);
    summary.runs()[0].clone()
}

fn measure(session: &Session) -> Side {
    Side::measure(session, &MeasureOptions::default(), &Control::new()).unwrap()
}

fn try_compare(base: &Side, candidate: &Side, threshold: f64) -> steplake::Result<Comparison> {
    let mut options = DiffOptions::default();
    options.threshold_percent = threshold;
    diff::compare(base, candidate, &options, &Control::new())
}

fn compare(base: &Side, candidate: &Side) -> Comparison {
    diff::compare(base, candidate, &DiffOptions::default(), &Control::new()).unwrap()
}

/// A side whose steps take so long after a warm-up, and each run these ops.
fn side(durations_ns: &[i64], ops: &[(&str, i64)]) -> Side {
    let all_ns = [&[900], durations_ns].concat();
    measure(&xspace::session([host(&all_ns), tpu(0, &all_ns, ops)]))
}

/// A side that holds only a `ConfigProto`.
fn configuration(text: &str) -> Side {
    measure(&session_on_bytes(text))
}

#[test]
fn a_summary_gives_steps_device_time_and_top_ops() {
    let run = only_run(&three_steps());
    assert_eq!(run.format(), Some("xspace"));
    assert_eq!((run.source_count(), run.damaged_source_count()), (1, 0));
    let steps = run.step_durations().unwrap();
    assert_eq!((steps.count, steps.median_ns), (3, 100.0));
    assert_eq!((steps.min_ns, steps.max_ns), (100, 300));
    assert_eq!(run.warmup_durations_ns(), [200]);

    let main_devices = run.main_devices();
    assert_eq!(main_devices.len(), 1);
    assert_eq!(main_devices[0].device, "TPU:0");
    assert_eq!(main_devices[0].device_type(), "TPU");
    let breakdown = &main_devices[0].breakdown;
    let parts: Vec<_> = Activity::all()
        .iter()
        .map(|activity| format!("{} {}", activity.name(), breakdown.time_ns(*activity)))
        .collect();
    let expected = "compute 150, collective 60, transfer 0, input 0, idle 290";
    assert_eq!(parts.join(", "), expected);
    assert_eq!(breakdown.percent(Activity::Idle), 58.0);
    // With TPU:1, which is idle throughout, it is 790 of 1000 ns.
    let all: TimeBreakdown = run.devices().iter().map(|device| &device.breakdown).sum();
    assert_eq!(all.percent(Activity::Idle), 79.0);

    let top = &run.top_ops()[0];
    assert_eq!((&*top.name, &*top.kind), ("dot.1", "compute"));
    assert_eq!((top.total_ns, top.per_step_ns), (150, Some(50)));
    // 150 of 210 ns.
    assert_eq!(top.share_percent, 71.43);
}

#[test]
fn findings_come_in_order_of_weight_and_name_their_analysis() {
    let run = only_run(&three_steps());
    let findings: Vec<_> = run
        .findings()
        .iter()
        .map(|finding| format!("{}: {}", finding.analysis(), finding.message()))
        .collect();
    assert_eq!(
        findings,
        [
            "idle_causes: The TPU runs no op for 58% of step time",
            "steps: Step 3 took 300 ns, 3.0 times the median",
            "top_ops: 30% of step time on the TPU is in dot.1",
            "collectives: 12% of step time on the TPU is collectives that no compute hides; the \
             longest is all-reduce.1",
        ]
    );
}

#[test]
fn a_memory_peak_says_what_no_traced_allocation_holds() {
    // Of 300 allocated bytes the trace saw 100. Another 600 are reserved, and 100 are free.
    let stats = "allocator_name=hbm;addr=1;allocation_bytes=100;bytes_allocated=300;\
                 bytes_reserved=600;bytes_available=100";
    let run = only_run(&xspace::session([host(&[]).event(
        "MemoryAllocation",
        1,
        0,
        stats,
    )]));
    assert_eq!(run.step_durations(), None);
    let peak = &run.memory_peaks()[0];
    assert_eq!(peak.allocator_name, "hbm");
    assert_eq!(peak.traced_peak_bytes, Some(100));
    assert_eq!(peak.peak_in_use_bytes, Some(900));
    assert_eq!(peak.limit_bytes, Some(1000));
    let untraced = peak.untraced.unwrap();
    assert_eq!(untraced.reserved_bytes, Some(600));
    assert_eq!(untraced.before_trace_bytes, Some(200));
    let expected = "600 B reserved and 200 B from before the trace";
    assert_eq!(untraced.to_string(), expected);
}

#[test]
fn a_run_without_timings_still_has_a_summary() {
    let run = only_run(&session(sample("recorded/config")));
    assert_eq!((run.format(), run.source_count()), (None, 1));
    assert!(run.main_devices().is_empty() && run.top_ops().is_empty());
    assert_eq!(run.findings()[0].analysis(), "health");
}

#[test]
fn a_regression_is_beyond_both_the_noise_and_the_threshold() {
    let base = side(&[100, 102, 104, 106], &[("dot.1", 50)]);
    let candidate = side(&[110, 120, 130, 140], &[("dot.1", 50)]);
    let comparison = compare(&base, &candidate);
    assert!(comparison.is_regression() && !comparison.is_inconclusive());
    assert!(comparison.base().has_steps);
    assert_eq!(comparison.candidate().sample_count, 4);

    // The medians are 22 ns apart. With four steps a side, only the gap between the nearest steps
    // is certain, and that is 4 ns.
    let step_time = &comparison.totals()[0];
    assert_eq!(step_time.metric(), Metric::StepTime);
    assert_eq!(step_time.metric().unit(), "ns");
    assert_eq!(step_time.base(), Some(103.0));
    assert_eq!(step_time.candidate(), Some(125.0));
    assert_eq!(step_time.difference(), 22.0);
    assert_eq!(step_time.difference_percent(), Some(2200.0 / 103.0));
    assert_eq!(step_time.noise(), Some(18.0));
    assert_eq!(step_time.verdict(), Verdict::Worse);

    // The rise is 21.4%.
    let is_regression_at = |percent| {
        try_compare(&base, &candidate, percent)
            .unwrap()
            .is_regression()
    };
    assert!(is_regression_at(21.0) && !is_regression_at(22.0));
    let reversed = compare(&candidate, &base);
    assert_eq!(reversed.totals()[0].verdict(), Verdict::Better);
    assert!(!reversed.is_regression() && !reversed.is_inconclusive());
}

#[test]
fn three_steps_are_inconclusive_and_the_warm_up_can_be_a_fourth() {
    let session = three_steps();
    let without_warmup = measure(&session);
    let comparison = compare(&without_warmup, &without_warmup);
    assert!(comparison.is_inconclusive() && !comparison.is_regression());
    assert_eq!(comparison.totals()[0].noise(), None);
    assert!(comparison.notes()[0].message().contains("takes 4 steps"));

    let mut options = MeasureOptions::default();
    options.include_warmup = true;
    let with_warmup = Side::measure(&session, &options, &Control::new()).unwrap();
    let comparison = compare(&with_warmup, &with_warmup);
    assert!(!comparison.is_inconclusive());
    // The median of 100, 100, 200 and 300.
    assert_eq!(comparison.totals()[0].base(), Some(150.0));
    assert_eq!(comparison.totals()[0].verdict(), Verdict::WithinNoise);
}

#[test]
fn ops_are_matched_and_are_never_a_regression() {
    let base = side(&[500; 9], &[("fusion.12", 100), ("old.1", 30)]);
    let candidate = side(&[500; 9], &[("fusion.15", 300), ("new.1", 50)]);
    let comparison = compare(&base, &candidate);
    assert!(!comparison.is_regression());
    let [fusion, new, old] = comparison.ops() else {
        panic!("expected three ops in {comparison:#?}");
    };

    assert_eq!(fusion.title(), "fusion.12 → fusion.15");
    assert_eq!(fusion.name(), Some("fusion.15"));
    assert_eq!(fusion.renamed_from(), Some("fusion.12"));
    assert_eq!(fusion.device_type(), Some("TPU"));
    assert_eq!(fusion.difference_percent(), Some(200.0));
    assert_eq!(fusion.verdict(), Verdict::Worse);
    assert!(!fusion.is_regression());

    assert_eq!((new.base(), new.candidate()), (None, Some(50.0)));
    assert_eq!(new.verdict(), Verdict::Added);
    assert_eq!((old.name(), old.renamed_from()), (Some("old.1"), None));
    assert_eq!((old.difference(), old.difference_percent()), (-30.0, None));
    assert_eq!(old.verdict(), Verdict::Removed);
}

#[test]
fn configurations_alone_can_be_compared() {
    let base = configuration("allow_soft_placement: true intra_op_parallelism_threads: 2");
    let candidate = configuration("allow_soft_placement: true intra_op_parallelism_threads: 8");
    let comparison = compare(&base, &candidate);
    assert!(comparison.is_inconclusive() && comparison.base().runs.is_empty());
    let [setting] = comparison.settings() else {
        panic!("expected one setting in {comparison:#?}");
    };
    assert_eq!(setting.name, "intra_op_parallelism_threads");
    assert_eq!((&*setting.base, &*setting.candidate), ("2", "8"));
}

#[test]
fn a_note_names_an_analysis_and_no_subcommand() {
    let unmarked = measure(&xspace::session([tpu(0, &[100], &[("dot.1", 50)])]));
    let comparison = compare(&unmarked, &unmarked);
    assert!(!comparison.base().has_steps);
    let note = &comparison.notes()[0];
    assert_eq!(note.analysis(), Some("steps"));
    assert!(!note.message().contains("steplake"), "{note:?}");
}

#[test]
fn failures_are_typed() {
    let timed = measure(&three_steps());
    let untimed = configuration("allow_soft_placement: true");
    let lacking_side = |base, candidate| match try_compare(base, candidate, 10.0) {
        Err(Error::NothingToCompare { side, .. }) => side,
        other => panic!("{other:?}"),
    };
    assert_eq!(lacking_side(&untimed, &timed), "base");
    assert_eq!(lacking_side(&timed, &untimed), "candidate");
    for threshold in [f64::NAN, f64::INFINITY, -1.0] {
        let result = try_compare(&timed, &timed, threshold);
        assert!(matches!(result, Err(Error::Usage(_))), "{threshold}");
    }
}

#[test]
fn each_call_can_be_cancelled_and_the_session_goes_on() {
    let session = three_steps();
    let cancelled = Control::new();
    cancelled.cancel();
    let summary = summary::summarise(&session, &cancelled);
    assert!(matches!(summary, Err(Error::Cancelled)), "{summary:?}");
    let side = Side::measure(&session, &MeasureOptions::default(), &cancelled);
    assert!(matches!(side, Err(Error::Cancelled)), "{side:?}");

    let side = measure(&session);
    let comparison = diff::compare(&side, &side, &DiffOptions::default(), &cancelled);
    assert!(matches!(comparison, Err(Error::Cancelled)));
    assert_eq!(only_run(&session).step_durations().unwrap().count, 3);
}

#[test]
fn results_can_move_to_another_thread_after_their_session_has_gone() {
    let summary = summarise(&three_steps());
    let side = measure(&three_steps());
    let compared = std::thread::spawn(move || (summary, compare(&side, &side)));
    let (summary, comparison) = compared.join().unwrap();
    assert_eq!(comparison.base().runs, [summary.runs()[0].name()]);
}

/// Checks that `json`, which is the command's output, has the rows of `batch`.
#[track_caller]
fn assert_same_rows(batch: &RecordBatch, json: &str) {
    let printed: Vec<Value> = serde_json::from_str(json).unwrap();
    assert!(!printed.is_empty());
    assert_eq!(printed.len(), batch.num_rows());
    for (row, printed) in named_cells(batch, &[]).iter().zip(&printed) {
        for (column, cell) in row {
            match &printed[column] {
                Value::Null => assert_eq!(cell, "NULL"),
                Value::String(text) => assert_eq!(cell, text),
                Value::Number(number) => assert_eq!(cell.parse().ok(), number.as_f64()),
                other => assert_eq!(*cell, other.to_string()),
            }
        }
    }
}

#[test]
fn the_batches_hold_what_the_command_prints() {
    let baseline = sample("recorded/logs/baseline");
    let wide = sample("recorded/logs/wide");
    let wide_session = session(&wide);

    let printed = finish(&mut command(&[&"summary", &"--format=json", &wide])).exits(0);
    let batch = summarise(&wide_session).to_batch().unwrap();
    assert_same_rows(&batch, &printed.stdout);

    let printed = finish(&mut command(&[&"diff", &"--format=json", &baseline, &wide])).exits(0);
    let comparison = compare(&measure(&session(&baseline)), &measure(&wide_session));
    assert_same_rows(&comparison.to_batch().unwrap(), &printed.stdout);
}
