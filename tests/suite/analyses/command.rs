//! Parameters, users' own files, and what `analyze` says when it has no rows.

use super::*;
use crate::steplake;
use crate::support::sample;

#[test]
fn absent_data_is_explained_and_is_not_a_failure() {
    let ran = steplake![
        "analyze",
        "memory_peak",
        "--format=csv",
        sample("recorded/jax")
    ];
    assert_eq!(
        ran.exits(0)
            .says("TF_CPU_ALLOCATOR_USE_BFC")
            .stdout
            .lines()
            .count(),
        1
    );
    steplake![
        "analyze",
        "memory_peak",
        sample("recorded/jax"),
        sample("recorded/while_loop")
    ]
    .exits(0)
    .says("no rows for jax.");
}

#[test]
fn printed_sql_gives_the_same_rows_as_the_analysis() {
    let (sql, source) = (
        steplake!["analyze", "op_types", "--param", "top=2", "--print-sql"]
            .exits(0)
            .stdout,
        four_steps(),
    );
    let direct = steplake!["analyze", "op_types", "--param", "top=2", source.path()]
        .exits(0)
        .stdout;
    assert_eq!(
        steplake!["query", sql, source.path()].exits(0).stdout,
        direct
    );
}

#[test]
fn the_list_says_what_is_portable() {
    let list = steplake!["analyze", "--list", "--format=csv"]
        .exits(0)
        .stdout;
    assert!(list.starts_with("name,portable,parameters,description\n"));
    assert!(
        list.contains("\ncritical_path,false,") && list.contains("\nscopes,true,depth=2 "),
        "{list}"
    );
}

#[test]
fn mistakes_are_usage_errors_with_a_way_out() {
    let source = sample("made/gpu_streams.pbtxt");
    steplake!["analyze", "topops", source]
        .exits(2)
        .says("Did you mean `top_ops`?");
    steplake!["analyze", "top_ops"]
        .exits(2)
        .says("at least one source");
    steplake!["analyze", source]
        .exits(2)
        .says("is not an analysis");
    steplake!["analyze", "top_ops", "--param", "tops=1", source]
        .exits(2)
        .says("Did you mean `top`?");
    steplake!["analyze", "top_ops", "--param", "top=0", source]
        .exits(2)
        .says("a whole number from 1 up, not `0`");
}

#[test]
fn a_users_file_takes_values_of_every_type_as_data() {
    let folder = folder_with(
        "own.sql",
        "-- Echoes.\n-- @param text string: Any.\n-- @param n int = -2\n-- @param x float = 0.5\n\
         -- @param at string = 'a:b': With a colon.\n-- @param maybe bool = NULL\n\
         SELECT $text AS text, 1-$n AS n, $x AS x, $at AS colon, $maybe AS maybe, '$n' AS quoted; -- $unknown\n",
    );
    let (file, source, text) = (
        folder.path().join("own.sql"),
        sample("made/gpu_streams.pbtxt"),
        "it's \\' -- ${x} $n é\n",
    );
    let ran = steplake![
        "analyze",
        file,
        "--param",
        format!("text={text}"),
        "--format=json",
        source
    ]
    .exits(0);
    let expected = serde_json::json!([{"text": text, "n": 3, "x": 0.5, "colon": "a:b", "maybe": null, "quoted": "$n"}]);
    assert_eq!(
        serde_json::from_str::<Value>(&ran.stdout).unwrap(),
        expected
    );
    steplake!["analyze", file, source]
        .exits(2)
        .says("needs --param text=VALUE");
    steplake![
        "analyze",
        file,
        "--param=text=a",
        "--format=csv",
        "-o",
        file,
        source
    ]
    .exits(2)
    .says("never written to");
}

#[test]
fn a_faulty_header_is_reported_with_its_line() {
    for (text, message) in [
        (
            "-- A.\n-- @parm n int = 1\nSELECT 1",
            "line 2: there is no tag `@parm`. Did you mean `@param`?",
        ),
        (
            "-- @param n int = x\nSELECT $n",
            "line 1: parameter `n` takes a whole number",
        ),
        ("-- @param n long\nSELECT $n", "there is no type `long`"),
        (
            "WITH\n-- @include _nothing\nSELECT 1",
            "line 2: there is no fragment `_nothing`",
        ),
        ("SELECT $n", "`$n` is not declared"),
        ("-- Only a header.", "no statement"),
    ] {
        let folder = folder_with("own.sql", text);
        steplake!["analyze", folder.path().join("own.sql"), "--print-sql"]
            .exits(1)
            .says(message);
    }
}
