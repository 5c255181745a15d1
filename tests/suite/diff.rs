//! `steplake diff`.

use std::path::{Path, PathBuf};

use prost::Message;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::steplake;
use crate::support::files::{encode, event_log, write};
use crate::support::kineto;
use crate::support::xspace::{Plane, space};
use crate::support::{command, finish, sample};

/// A traced step whose ops run one after another for so many microseconds, and whose first op allocates.
fn step(number: usize, ops: &[(&str, i64)], bytes: i64) -> Vec<u8> {
    let (mut start, mut nodes) = (
        1_700_000_000_000_000 + number as i64 * 1_000_000,
        String::new(),
    );
    for (name, micros) in ops {
        let record = format!("allocation_records {{ alloc_micros: {start} alloc_bytes: {bytes} }}");
        let memory = if nodes.is_empty() {
            format!("memory {{ allocator_name: 'cpu' {record} }}")
        } else {
            "".into()
        };
        nodes += &format!(
            "node_stats {{ node_name: '{name}' all_start_micros: {start} op_end_rel_micros: {micros} {memory} }}"
        );
        start += micros;
    }
    encode(
        "RunMetadata",
        &format!("step_stats {{ dev_stats {{ device: '/cpu:0' {nodes} }} }}"),
    )
}

fn log(folder: &TempDir, run: &str, steps: impl IntoIterator<Item = Vec<u8>>) -> PathBuf {
    write(
        folder,
        &format!("{run}/events.out.tfevents.1"),
        event_log(steps),
    );
    folder.path().join(run)
}

/// A slow warm-up, and then nine steps of one op from `micros` to `micros + 8`.
fn steady(folder: &TempDir, run: &str, micros: i64, bytes: i64) -> PathBuf {
    let duration = |number: usize| {
        if number == 0 {
            50_000
        } else {
            micros + number as i64 - 1
        }
    };
    log(
        folder,
        run,
        (0..10).map(|number| step(number, &[("a", duration(number))], bytes)),
    )
}

fn rows(base: &Path, candidate: &Path, options: &[&str]) -> Vec<Value> {
    let ran =
        finish(command(&[&"diff", &"--format", &"json", &base, &candidate]).args(options)).exits(0);
    serde_json::from_str(&ran.stdout).unwrap()
}

fn pick(rows: &[Value], metric: &str, columns: &[&str]) -> Value {
    let chosen = rows.iter().filter(|row| row["metric"] == metric);
    chosen
        .map(|row| {
            columns
                .iter()
                .map(|column| row[column].clone())
                .collect::<Value>()
        })
        .collect()
}

#[test]
fn wide_is_slower_than_baseline_and_baseline_takes_more_memory() {
    let [baseline, wide] = ["baseline", "wide"].map(|run| sample("recorded/logs").join(run));
    let slower = steplake!["diff", "--check", baseline, wide]
        .exits(4)
        .says("Regression: Step time +147.2%")
        .stdout;
    assert!(
        slower.contains("intra_op_parallelism_threads") && slower.contains("Conv2D"),
        "{slower}"
    );
    let larger = steplake!["diff", "--check", "--format", "markdown", wide, baseline]
        .exits(4)
        .stdout;
    assert!(
        larger.starts_with("### Regression: Traced peak") && larger.contains("| 27.4 MiB |"),
        "{larger}"
    );
}

#[test]
fn the_even_and_the_odd_steps_of_one_run_pass() {
    let (folder, mut random) = (
        tempfile::tempdir().unwrap(),
        rand_chacha::ChaCha8Rng::seed_from_u64(1),
    );
    let mut noisy_step = |number| {
        let hiccup = if random.random_bool(0.1) { 3 } else { 1 };
        let ops = ["a", "b", "c", "d"].map(|name| {
            (
                name,
                hiccup * random.random_range(700..1300) + number as i64,
            )
        });
        step(number, &ops, random.random_range(800..1200))
    };
    let steps: Vec<_> = (0..120).map(&mut noisy_step).collect();
    let [even, odd] = [0, 1].map(|first| {
        log(
            &folder,
            &format!("from_{first}"),
            steps[first..].iter().step_by(2).cloned(),
        )
    });
    let rows = rows(&even, &odd, &["--check", "--threshold", "0"]);
    assert_eq!(
        rows.iter().map(|row| &row["verdict"]).collect::<Vec<_>>(),
        ["within noise"; 7]
    );
}

#[test]
fn a_regression_must_pass_both_the_threshold_and_the_noise() {
    let folder = tempfile::tempdir().unwrap();
    let (base, slower) = (
        steady(&folder, "base", 996, 1000),
        steady(&folder, "slower", 1076, 1000),
    );
    let columns = [
        "base",
        "candidate",
        "change",
        "change_percent",
        "verdict",
        "is_regression",
    ];
    let expected = json!([[1_000_000, 1_080_000, 80_000, 8.0, "worse", false]]);
    assert_eq!(
        pick(&rows(&base, &slower, &["--check"]), "step_time", &columns),
        expected
    );
    steplake!["diff", "--check", "--threshold", "5%", base, slower].exits(4);
    steplake!["diff", "--threshold", "5", base, slower].exits(0);
    steplake![
        "diff",
        "--check",
        base,
        steady(&folder, "larger", 996, 1101)
    ]
    .exits(4)
    .says("Traced peak (cpu) +10.1%");
    steplake!["diff", "--threshold", "0.1", base, slower]
        .exits(2)
        .says("write 0.1% or 10%");
}

#[test]
fn the_spread_of_several_runs_is_noise() {
    let folder = tempfile::tempdir().unwrap();
    let [fast, ..] = [900, 1000, 1100]
        .map(|micros| steady(&folder, &format!("all/main_{micros}"), micros - 4, 1));
    let (all, _) = (
        folder.path().join("all"),
        steady(&folder, "all/branch", 1296, 1),
    );
    let [mains, branch] = ["main_*", "branch"].map(|name| all.join(name));
    steplake!["diff", "--check", fast, branch].exits(4);
    // The runs' deviation is 100 µs, and t with 2 degrees of freedom 4.303: 430.3 × √(1/3 + 1) = 496.8.
    let expected = json!([[1_000_000, 496_828, "within noise"]]);
    assert_eq!(
        pick(
            &rows(&mains, &branch, &["--check"]),
            "step_time",
            &["base", "noise", "verdict"]
        ),
        expected
    );

    let lake = folder.path().join("lake");
    steplake!["export", "--parquet", lake, all].exits(0);
    steplake![
        "diff",
        "--check",
        lake,
        lake,
        "--base-run",
        "main_900",
        "--candidate-run",
        "branch"
    ]
    .exits(4);
}

#[test]
fn too_few_steps_are_inconclusive_however_often_they_were_saved() {
    let folder = tempfile::tempdir().unwrap();
    let repeated = |run, micros| {
        log(
            &folder,
            run,
            (0..12).map(|number| step(number % 4, &[("a", micros)], 1)),
        )
    };
    let (base, candidate) = (repeated("base", 100), repeated("candidate", 900));
    let ran = steplake!["diff", "--check", base, candidate]
        .exits(0)
        .says("inconclusive");
    assert!(
        ran.stdout.contains("inconclusive") && ran.stdout.contains("base (3 steps)"),
        "{ran:#?}"
    );
    steplake!["diff", "--check", "--include-warmup", base, candidate].exits(4);
    steplake!["diff", "--check", base, sample("recorded/config")]
        .exits(1)
        .says("the candidate holds no timings");
}

#[test]
fn a_few_slow_steps_are_pointed_out() {
    let folder = tempfile::tempdir().unwrap();
    let stalls =
        (0..10).map(|number| step(number, &[("a", if number == 5 { 10_000 } else { 1000 })], 1));
    let ran = steplake![
        "diff",
        steady(&folder, "base", 996, 1),
        log(&folder, "stalls", stalls)
    ]
    .exits(0);
    assert!(
        ran.stdout.contains("the mean rose from 1.00 ms to 2.00 ms"),
        "{ran:#?}"
    );
}

#[test]
fn ops_are_added_removed_and_renumbered_and_their_names_stay_text() {
    let folder = tempfile::tempdir().unwrap();
    let run =
        |name, ops: &[(&str, i64)]| log(&folder, name, (0..10).map(|number| step(number, ops, 1)));
    let base = run("base", &[("same", 10), ("fusion.12", 100), ("old", 30)]);
    let candidate = run(
        "candidate",
        &[("same", 10), ("fusion.15", 300), ("<b>|@new", 50)],
    );
    let expected = json!([
        ["fusion.15", "fusion.12", 200_000, "worse"],
        ["<b>|@new", null, 50_000, "added"],
        ["old", null, -30_000, "removed"],
        ["same", null, 0, "within noise"],
    ]);
    assert_eq!(
        pick(
            &rows(&base, &candidate, &[]),
            "op_time",
            &["name", "base_name", "change", "verdict"]
        ),
        expected
    );
    let markdown = steplake!["diff", "--format", "markdown", base, candidate]
        .exits(0)
        .stdout;
    assert!(
        markdown.contains("| fusion.12 → fusion.15 |")
            && markdown.contains("| &lt;b&gt;\\|@\u{200b}new "),
        "{markdown}"
    );
}

#[test]
fn ops_of_one_name_are_told_apart_by_their_lines() {
    let folder = tempfile::tempdir().unwrap();
    let run = |name: &str, decode_micros: i64| {
        let events = (0..10).flat_map(|number| {
            let start = 1000 * number;
            [
                kineto::step(number, start, 1000),
                kineto::frame("model.py(12): encode", start + 10, 200),
                kineto::op("aten::mm", start + 20, 100),
                kineto::frame("model.py(30): decode", start + 300, 600),
                kineto::op("aten::mm", start + 310, decode_micros),
                kineto::op("aten::relu", start + 800, 50),
            ]
        });
        write(
            &folder,
            &format!("{name}.pt.trace.json"),
            kineto::trace(events),
        )
    };
    let (base, candidate) = (run("base", 100), run("candidate", 400));

    let columns = ["name", "origin", "change"];
    let expected = json!([
        ["aten::mm", "model.py:30", 300_000],
        ["aten::mm", "model.py:12", 0],
        ["aten::relu", "model.py:30", 0],
    ]);
    assert_eq!(
        pick(&rows(&base, &candidate, &[]), "op_time", &columns),
        expected
    );
    let text = steplake!["diff", base, candidate].exits(0).stdout;
    assert!(text.contains("aten::mm (model.py:30)"), "{text}");
}

#[test]
fn ops_of_one_name_and_line_are_told_apart_by_their_scopes() {
    let folder = tempfile::tempdir().unwrap();
    let events = (0..10).flat_map(|number| {
        let start = 1000 * number;
        [
            kineto::step(number, start, 1000),
            kineto::frame("model.py(12): forward", start + 10, 900),
            kineto::annotation("encoder", start + 20, 200),
            kineto::op("aten::mm", start + 30, 100),
            kineto::annotation("decoder", start + 300, 400),
            kineto::op("aten::mm", start + 310, 300),
        ]
    });
    let run = write(&folder, "run.pt.trace.json", kineto::trace(events));
    let found = pick(&rows(&run, &run, &[]), "op_time", &["origin", "base"]);
    for expected in [
        json!(["model.py:12, encoder", 100_000]),
        json!(["model.py:12, decoder", 300_000]),
    ] {
        assert!(found.as_array().unwrap().contains(&expected), "{found}");
    }
}

/// Ten steps of `step_micros`, whose ops run one after another.
fn torch_run(folder: &TempDir, name: &str, step_micros: i64, ops: &[(&str, i64)]) -> PathBuf {
    let mut events = Vec::new();
    for number in 0..10 {
        let mut start = step_micros * number;
        events.push(kineto::step(number, start, step_micros));
        for (name, micros) in ops {
            events.push(kineto::op(name, start, *micros));
            start += micros;
        }
    }
    write(
        folder,
        &format!("{name}.pt.trace.json"),
        kineto::trace(events),
    )
}

#[test]
fn it_says_when_the_ops_and_the_step_time_disagree() {
    let folder = tempfile::tempdir().unwrap();
    let base = torch_run(&folder, "base", 1000, &[("aten::mm", 400)]);
    let text_of = |step_micros, ops: &[(&str, i64)]| {
        let candidate = torch_run(&folder, "candidate", step_micros, ops);
        steplake!["diff", base, candidate].exits(0).stdout
    };

    let idle = text_of(3000, &[("aten::mm", 500)]);
    let expected = "A step takes 2.00 ms longer, and its ops explain at most 100 µs of that.";
    assert!(
        idle.contains(expected) && idle.contains("`steplake summary`"),
        "{idle}"
    );

    let busy = text_of(3000, &[("aten::mm", 410), ("aten::sort", 1900)]);
    assert!(!busy.contains("its ops explain"), "{busy}");
    let position = |title| busy.find(title).unwrap();
    assert!(position("Ops added or removed") < position("Ops that changed"));

    let hidden = text_of(1000, &[("aten::mm", 400), ("aten::sort", 300)]);
    assert!(
        hidden.contains("New ops add 300 µs to each step of 1.00 ms"),
        "{hidden}"
    );
    let renamed = text_of(1000, &[("aten::addmm", 400)]);
    assert!(!renamed.contains("New ops add"), "{renamed}");
}

#[test]
fn launches_stay_apart_and_settings_are_compared() {
    let gpu = sample("made/gpu_streams.pbtxt");
    let same = rows(&gpu, &gpu, &[]);
    assert_eq!(
        pick(&same, "op_time", &["base"]),
        json!([[50_000], [500_000], [200_000]])
    );
    assert_eq!(
        pick(&same, "launch_time", &["name", "base"]),
        json!([["net/conv", 38_000], ["net/side", 10_000]])
    );
    assert_eq!(pick(&same, "peak_in_use", &["base"]), json!([[91_000]]));

    let folder = tempfile::tempdir().unwrap();
    let base = write(
        &folder,
        "a/config.pbtxt",
        "allow_soft_placement: true intra_op_parallelism_threads: 2",
    );
    let candidate = write(
        &folder,
        "b/config.pbtxt",
        "allow_soft_placement: true log_device_placement: true",
    );
    let expected = json!([
        ["intra_op_parallelism_threads", "2", "(default)"],
        ["log_device_placement", "(default)", "true"]
    ]);
    assert_eq!(
        pick(
            &rows(&base, &candidate, &[]),
            "setting",
            &["name", "base_setting", "candidate_setting"]
        ),
        expected
    );
}

#[test]
fn the_hosts_of_a_capture_are_one_observation_of_each_step() {
    let folder = tempfile::tempdir().unwrap();
    for (host, step_ns) in [("a", 100), ("b", 300)] {
        let mut plane = Plane::new("/host:CPU").line(1, "main", 0);
        for number in 0..4 {
            plane = plane.event(
                "train",
                number * step_ns,
                step_ns,
                &format!("step_num={number};_r=1"),
            );
            plane = plane.event("a:MatMul", number * step_ns, step_ns / 2, "");
        }
        write(
            &folder,
            &format!("plugins/profile/now/{host}.xplane.pb"),
            space([plane]).encode_to_vec(),
        );
    }
    let rows = rows(folder.path(), folder.path(), &[]);
    assert_eq!(
        pick(&rows, "step_time", &["base", "verdict"]),
        json!([[300, "inconclusive"]])
    );
    assert_eq!(pick(&rows, "op_time", &["base"]), json!([[100]]));
}
