//! Whole tables, each worked out from the rules in `docs/output.md`.

use arrow::datatypes::{DataType, Field, Schema};

use super::{Omissions, Origin, draw_rows};
use crate::cli::render::fit::{Screen, width};

/// `csv` has a header. An empty cell is NULL, and a column with only numbers is numeric.
fn drawn(origin: Origin, width: usize, csv: &[&str]) -> Vec<String> {
    let cells = |line: &&str| -> Vec<_> {
        let cell = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        line.split(',').map(cell).collect()
    };
    let rows: Vec<_> = csv[1..].iter().map(cells).collect();
    let field = |(position, name): (usize, &str)| {
        let mut values = rows.iter().filter_map(|row| row[position].as_ref());
        match values.all(|value| value.parse::<f64>().is_ok()) {
            true => Field::new(name, DataType::Float64, true),
            false => Field::new(name, DataType::Utf8, true),
        }
    };
    let schema = Schema::new(Vec::from_iter(csv[0].split(',').enumerate().map(field)));
    let mut omissions = Omissions::default();
    let table = draw_rows(&schema, rows, &origin, width, &mut omissions);
    let screen = Screen {
        width,
        wide_switch: "--wide",
    };
    (table + &omissions.footer(screen))
        .lines()
        .map(str::to_owned)
        .collect()
}

fn sql(text: &str) -> Origin {
    Origin::Sql(text.to_owned())
}

#[test]
fn an_analysis_gets_units_a_heading_and_a_footer() {
    let csv = [
        "run,step,allocator_name,traced_peak_bytes,limit_bytes,profile_id",
        "train,,TPU:0,21474836480,34359738368,5206352807064793144",
        "train,,TPU:1,1572864,34359738368,5206352807064793144",
    ];
    let expected = [
        "run: train   limit: 32.0 GiB",
        "",
        "allocator name  traced peak",
        "--------------  -----------",
        "TPU:0              20.0 GiB",
        "TPU:1              1.50 MiB",
        "",
        "Hidden: step (empty); profile_id (key). Figures are rounded.",
        "`--wide` shows it all.",
    ];
    assert_eq!(drawn(Origin::built_in("memory_peak"), 60, &csv), expected);
}

#[test]
fn values_that_only_round_alike_are_not_called_one() {
    let csv = ["allocator_name,limit_bytes", "a,1073741824", "b,1073741825"];
    let lines = drawn(Origin::built_in("memory_peak"), 60, &csv);
    assert_eq!(lines[0], "allocator name     limit");
}

#[test]
fn each_loop_gets_a_table_of_its_own() {
    let csv = [
        "run,name,total_ns,loop_name",
        "job,a,3,train",
        "job,b,2,train",
        "job,c,1,train",
        "job,a,6,eval",
        "job,b,5,eval",
        "job,c,4,eval",
    ];
    let expected = "\
run: job

loop name: train
name  total
----  -----
a      3 ns
b      2 ns
c      1 ns

loop name: eval
name  total
----  -----
a      6 ns
b      5 ns
c      4 ns

Figures are rounded. `--wide` shows it all.";
    assert_eq!(
        drawn(Origin::built_in("top_ops"), 60, &csv).join("\n"),
        expected
    );
}

#[test]
fn what_tells_two_rows_apart_gets_room_before_a_detail() {
    let csv = [
        "name,count,total_ns,hlo_module",
        "fusion,1000000,20,jit_train",
        "fusion,2000000,10,jit_eval",
    ];
    // The name and the total take 13 cells, the module 11 more, and the count would take 9.
    let lines = drawn(Origin::built_in("top_ops"), 30, &csv);
    assert_eq!(lines[0], "name    total  hlo module");
    assert_eq!(lines[3], "fusion  10 ns  jit_eval");
    assert_eq!(lines[5], "Hidden: count (no room).");
}

#[test]
fn files_of_one_name_keep_their_folders() {
    let csv = [
        "source_file,source_line",
        "a/model.py,1",
        "b/model.py,1",
        "a/train.py,7",
        ",",
    ];
    let lines = drawn(Origin::built_in("source_lines"), 60, &csv);
    assert_eq!(
        lines[2..6],
        ["a/model.py:1", "b/model.py:1", "train.py:7", "(no line)"]
    );
}

const KEYED: [&str; 3] = [
    "profile_id,run,capture,name,self_ns",
    "5206352807064793144,train,,MatMul,1500",
    "5206352807064793145,train,,Relu,20",
];

#[test]
fn sql_that_fits_keeps_every_column_in_its_place() {
    let expected = [
        "         profile_id  run    capture  name    self_ns",
        "-------------------  -----  -------  ------  -------",
        "5206352807064793144  train     NULL  MatMul  1.50 µs",
        "5206352807064793145  train     NULL  Relu      20 ns",
    ];
    assert_eq!(drawn(sql("SELECT * FROM t"), 52, &KEYED)[..4], expected);
}

#[test]
fn only_the_columns_that_a_star_brought_are_hidden() {
    let named = drawn(
        sql("SELECT profile_id, run, capture, name, self_ns FROM t"),
        50,
        &KEYED,
    );
    assert_eq!(named[0], "run: train   capture: NULL");
    assert_eq!(named[4], "5206352807064793144  MatMul  1.50 µs");

    let starred = drawn(sql("SELECT * FROM t"), 50, &KEYED);
    assert_eq!(starred[0], "run: train");
    assert_eq!(starred[4], "MatMul  1.50 µs");
    assert_eq!(
        starred[7],
        "Hidden: capture (empty); profile_id (key). Figures"
    );
}

#[test]
fn named_columns_that_cannot_stand_side_by_side_run_down_the_screen() {
    let csv = ["a,b", "1111111111111111111,2222222222222222222", "3,4"];
    let expected = [
        "a  1111111111111111111",
        "b  2222222222222222222",
        "",
        "a  3",
        "b  4",
    ];
    assert_eq!(drawn(sql("SELECT a, b FROM t"), 30, &csv), expected);
}

#[test]
fn wide_characters_take_two_cells() {
    let csv = ["name,n", "畳み込み層の重みの勾配を求める,1", "relu,2"];
    // The name has 17 cells: 4 characters, an ellipsis, and 4 more.
    let lines = drawn(sql("SELECT name, n FROM t"), 20, &csv);
    assert_eq!(
        lines[2..4],
        ["畳み込み…を求める  1", "relu               2"]
    );
}

#[test]
fn no_line_is_wider_than_the_terminal() {
    let long = "層/block_".repeat(30);
    let rows = [1, 2].map(|it| format!("{long}{it},{it}{long},{long},{it}000,{long}{it}\u{1b}"));
    let csv = ["run,path,status,op_count,first_problem", &rows[0], &rows[1]];
    for max_width in 20..140 {
        for origin in [
            Origin::built_in("health"),
            sql("SELECT *"),
            sql("SELECT run"),
        ] {
            for line in drawn(origin, max_width, &csv) {
                assert!(
                    width(&line) <= max_width && !line.contains('\u{1b}'),
                    "{max_width}: {line}"
                );
            }
        }
    }
}
