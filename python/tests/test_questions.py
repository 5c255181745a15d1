"""SQL, analyses, summaries, diffs, reports and timelines."""

import gzip
import json
import math
from datetime import datetime
from decimal import Decimal

import numpy
import pytest
from made import LOGS, RECORDED, only_value, trace, write_run

import steplake


@pytest.mark.parametrize(
    "value",
    [
        None,
        True,
        0,
        -7,
        2**63 - 1,
        -(2**63),
        0.1,
        -1e300,
        math.inf,
        "",
        "é\n\\",
        "'; DROP TABLE ops; --",
        "$other",
        "a\0b",
    ],
)
def test_a_parameter_comes_back_as_it_went_in(session, value):
    found = only_value(session.sql("SELECT $value AS v", value=value))
    assert (found, type(found)) == (value, type(value))


def test_parameters_stand_for_lists_limits_times_and_numpy_numbers(session):
    sql = "SELECT step, 1-$minus AS three FROM steps WHERE step IN $steps ORDER BY step LIMIT $top"
    rows = session.sql(sql, minus=-2, steps=numpy.array([9, 5, 4]), top=numpy.int32(2))
    assert list(rows) == [{"step": 4, "three": 3}, {"step": 5, "three": 3}]
    assert only_value(session.sql("SELECT TIMESTAMP '2026-01-02' > $day AS v", day=datetime(2026, 1, 1, 23))) is True
    assert math.isnan(only_value(session.sql("SELECT $v AS v", v=math.nan)))


@pytest.mark.parametrize(
    ("sql", "parameters", "message"),
    [
        ("SELECT $a", {}, "Give a value for `a`"),
        ("SELECT '$a'", {"a": 1}, "outside quotes"),
        ("SELECT 1 IN $a", {"a": []}, "empty"),
        ("SELECT $a", {"a": 2**63}, "does not fit"),
        ("SELECT $a", {"a": b"x"}, "of type bytes"),
    ],
)
def test_a_wrong_parameter_is_explained(session, sql, parameters, message):
    with pytest.raises(steplake.UsageError, match=message):
        session.sql(sql, **parameters)


def test_rows_have_pythons_own_types(session):
    sql = """SELECT [1, NULL] AS list, map(['k'], ['v']) AS map, named_struct('a', 1.5) AS struct, X'00ff' AS bytes,
        CAST('1.10' AS DECIMAL(4, 2)) AS decimal, TIMESTAMP '2026-01-02 03:04:05.000006' AS time,
        CAST('18446744073709551615' AS BIGINT UNSIGNED) AS large"""
    expected = [
        [1, None],
        {"k": "v"},
        {"a": 1.5},
        b"\0\xff",
        Decimal("1.10"),
        datetime(2026, 1, 2, 3, 4, 5, 6),
        2**64 - 1,
    ]
    assert [list(row.values()) for row in session.sql(sql)] == [expected]


def test_columns_of_one_name_do_not_hide_each_other(session):
    with pytest.raises(steplake.UsageError, match="two columns"):
        list(session.sql("SELECT a.step, b.step FROM steps a, steps b"))


def test_errors_have_types_and_advice_for_python(session):
    with pytest.raises(steplake.QueryError, match=r"Did you mean `ops`\? `steplake.tables\(\)`"):
        session.sql("SELECT * FROM opps")
    with pytest.raises(steplake.QueryError, match="zero"):
        session.sql("SELECT 1 / (step - step) FROM steps")
    with pytest.raises(steplake.UsageError, match="top_ops"):
        session.analyze("topops")
    with pytest.raises(steplake.UsageError, match="whole number"):
        session.analyze("top_ops", top=1.5)
    with pytest.raises(steplake.MemoryLimitError, match="memory_limit_bytes"):
        steplake.open(trace(), memory_limit_bytes=16 << 20).sql(
            "SELECT string_agg(repeat('x', 500), '') FROM range(100000)"
        )


def test_an_analysis_takes_its_parameters_as_keywords(session):
    [row] = session.analyze("top_ops", top=1, include_warmup=True, device=None)
    assert (row["name"], row["total_ns"]) == ("aten::mm", 8 * 600_000)


def test_an_analysis_of_ones_own_is_read_from_a_file(session, tmp_path):
    file = tmp_path / "named.sql"
    file.write_text("-- Runs of an op.\n-- @param op string: Its name.\nSELECT count(*) FROM ops WHERE name = $op")
    assert (
        only_value(session.analyze(file, op="aten::add")) == only_value(session.analyze(str(file), op="aten::mm")) == 8
    )


def test_no_rows_come_with_the_reason(session):
    result = session.analyze("memory_peak")
    assert not result
    assert "`memory_peak` needs" in repr(result)


def test_the_reference_describes_what_a_session_has(session):
    assert [column.name for column in steplake.tables()["ops"].columns] == session.sql("SELECT * FROM ops").columns
    assert "top" in [parameter.name for parameter in steplake.analyses()["top_ops"].parameters]


def test_a_summary_has_the_figures_of_the_job(session):
    summary = session.summary()
    [run] = summary.runs
    assert run.steps.median_ns == run.steps.max_ns == 1_000_000
    assert (run.devices[0].percent["compute"], run.devices[0].percent["idle"]) == pytest.approx((90, 10))
    assert [(op.name, op.per_step_ns) for op in run.top_ops] == [("aten::mm", 600_000), ("aten::add", 300_000)]
    assert [(finding.code, finding.subject) for finding in summary.findings] == [("dominant_op", "aten::mm")]
    assert {row["measure"]: row["value"] for row in summary.rows}["median_step_ns"] == 1_000_000
    assert "600 µs" in str(summary)


def test_the_planted_slow_rank_is_the_first_finding():
    finding = steplake.open(RECORDED / "torch_ranks").findings()[0]
    assert "rank 1" in finding.subject
    assert finding.analysis == "stragglers"


def test_a_diff_judges_against_the_threshold():
    slower = steplake.diff(trace(), trace(800))
    assert slower.is_regression and not slower.is_inconclusive
    assert slower.headline == "Regression: Step time +20.0%"
    assert [(op.name, op.change) for op in slower.ops if op.verdict == "worse"] == [("aten::mm", 200_000)]
    assert [row["change"] for row in slower.rows if row["metric"] == "step_time"] == [200_000]
    assert not steplake.diff(trace(), trace(800), threshold_percent=25).is_regression
    assert not steplake.diff(trace(800), trace()).is_regression


def test_a_diff_takes_sessions_and_lists_the_settings_that_changed():
    found = steplake.diff(steplake.open(LOGS, runs="baseline"), steplake.open(LOGS, runs="wide"))
    assert found.is_regression
    assert ("2", "1") in [(it.base, it.candidate) for it in found.settings if "intra_op" in it.name]


def test_a_diff_of_pairs_says_which_runs_it_left_out():
    base = {"old_a": trace(), "old_b": trace(5000), "old_c": trace(100)}
    with pytest.warns(steplake.ProfileWarning, match="old_c"):
        found = steplake.diff(base, {"new_a": trace(900), "new_b": trace(5000)}, pair_by="name")
    assert found.headline == "Regression in 1 of 2 pairs"
    assert {change.pair for change in found.totals if change.is_regression} == {"a"}


def test_a_report_is_written_but_never_over_a_profile(tmp_path):
    folder = write_run(tmp_path / "job", trace())
    session = steplake.open(folder)
    report = session.report(tmp_path / "report.html")
    assert "aten::mm" in report.html
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == report.html
    with pytest.raises(steplake.UsageError, match="is an input"):
        session.report(folder / "host.pt.trace.json")
    with pytest.raises(OSError, match="missing"):
        session.report(tmp_path / "missing/report.html")


def test_a_timeline_has_the_chosen_steps(tmp_path):
    steplake.open(trace(), steps=[4, 5]).timeline(tmp_path / "timeline.json.gz")
    events = json.loads(gzip.decompress((tmp_path / "timeline.json.gz").read_bytes()))["traceEvents"]
    assert [event["dur"] for event in events if event["name"] == "aten::mm"] == [600, 600]
    with pytest.raises(steplake.UsageError, match="cannot be narrowed"):
        steplake.open(trace(), devices="CPU:0").timeline(tmp_path / "other.json")
