#!/usr/bin/env python3
"""Time steplake beside its peers, whole process, and print Markdown tables. `benches/run` sets this up.

It exits with 1 if a target is missed.
"""

import argparse
import statistics
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import released_sql
from inputs import Inputs
from timing import CLOSE_REPEATS, Bench, Command, Measure, duration

BY_NAME = "SELECT name, count(*) AS n, sum(duration_ps) AS ps FROM events GROUP BY name ORDER BY ps DESC"
# It times the query alone, so that starting Python and attaching the dataset do not count against DuckDB.
DUCKDB = """
import duckdb, sys, time
connection = duckdb.connect()
connection.execute("SET enable_progress_bar = false")
connection.execute(sys.argv[1])
start = time.perf_counter()
connection.execute(sys.argv[2]).fetchall()
print("seconds", time.perf_counter() - start)
"""
WHOLE_COMMANDS = ["summary", "report", "diff"]
MAX_MIB = 500
MAX_TRACE_MIB = 300
LIMIT_MIB = 256
# What docs/performance.md says that a process takes beyond --memory-limit.
OVERHEAD_MIB = 200
OUT_OF_MEMORY = "Raise the memory limit"
# Runs at ten times the size are long, and steady enough.
LONG_REPEATS = 3
# The least times of one binary differ by up to this much.
NOISE_RATIO = 1.05
# What checksums, hashes and syncing together may add to a large export.
MAX_SAFETY_RATIO = 1.1
# What ten times the size may cost. Quadratic work costs 100, and linear work over 10 once it outgrows the caches.
LINEAR_RATIO = 15


@dataclass
class Suite:
    bench: Bench
    inputs: Inputs
    peers: Path
    xprof_rs: Path
    earlier: Path | None
    unchecked: Path | None
    missed: list[str] = field(default_factory=list)

    def target(self, work: str, text: str, is_met: bool) -> str:
        if not is_met:
            self.missed.append(f"{work}: {text}")
        return f"{text}: {'met' if is_met else 'MISSED'}"

    def within(self, work: str, measure: Measure, max_mib: int) -> str:
        return self.target(work, f"{max_mib} MiB", measure.peak_mib <= max_mib)

    def at_ten_times(self, command: Command) -> Measure:
        return self.bench.race(command, repeats=LONG_REPEATS)[0]


def heading(*columns: str) -> None:
    print()
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def against_peers(suite: Suite) -> None:
    bench, inputs = suite.bench, suite.inputs

    def compare(
        work: str,
        ours: list[Command],
        peer: str,
        theirs: Command,
        least_ratio: float | None = None,
        is_held_level: bool = False,
    ) -> None:
        mine, other = bench.race_against(ours[0], theirs, least_ratio or 1)
        ratio = other.seconds / mine.seconds
        target = suite.target(work, f"{least_ratio}x", ratio >= least_ratio) if least_ratio else ""
        if is_held_level and suite.earlier:
            # The earlier build does not sync. What syncing may cost is checked in its own table.
            now, before = bench.race([*ours[0], "--no-sync"], [suite.earlier, *ours[0][1:]], repeats=CLOSE_REPEATS)
            text = f"no slower than before ({duration(now.least_seconds)} against {duration(before.least_seconds)})"
            target = suite.target(work, text, now.least_seconds <= NOISE_RATIO * before.least_seconds)
        row(work, mine, f"{peer}: {other}", f"{ratio:.1f}x", target, suite.at_ten_times(ours[1]))

    def exports(*sources: Path) -> list[Command]:
        return [bench.export(source) for source in sources]

    def peer(name: str, source: Path) -> Command:
        return [sys.executable, suite.peers, name, source, bench.out]

    logs = [inputs.log, inputs.longer_log()]
    xspaces = [inputs.xspace, inputs.longer_xspace()]
    gpus = [next(inputs.shape(f"gpu steps={steps}").rglob("*.pb")) for steps in (150, 1500)]
    heading("Work", "steplake", "Peer", "Ratio", "Target", "Ten times the size")
    compare("Export the log", exports(*logs), "ptars with pyarrow", peer("ptars", logs[0]), is_held_level=True)
    compare("Export the CPU XSpace", exports(*xspaces), "XProf", peer("xprof", xspaces[0]), is_held_level=True)
    compare("Export `gpu steps=150`", exports(*gpus), "XProf", peer("xprof", gpus[0]), 10)
    totals: list[Command] = [[bench.steplake, "query", BY_NAME, xspace] for xspace in xspaces]
    compare(
        "Totals by name, raw XSpace", totals, "xprof-rs", [suite.xprof_rs, "aggregate_xplane_events", xspaces[0]], 1
    )
    summaries = [bench.command("summary", xspace) for xspace in xspaces]
    compare("`summary`, raw XSpace", summaries, "xprof-rs", [suite.xprof_rs, "get_overview", xspaces[0]])


def traces(suite: Suite) -> None:
    bench, trace = suite.bench, suite.inputs.torch_trace()
    work = "Export the PyTorch trace"
    mine, other = bench.race(bench.export(trace), [sys.executable, suite.peers, "duckdb", trace, bench.out])
    tenfold = suite.at_ten_times(bench.export(suite.inputs.longer_torch_trace()))
    ratio = other.seconds / mine.seconds
    targets = [
        suite.target(work, "4x", ratio >= 4),
        suite.within(work, mine, MAX_TRACE_MIB),
        suite.target(work, "linear", tenfold.seconds <= LINEAR_RATIO * mine.seconds),
    ]
    heading("Work", "steplake", "Peer", "Ratio", "Targets", "Ten times the size")
    row(work, mine, f"DuckDB: {other}", f"{ratio:.1f}x", "; ".join(targets), tenfold)


def analyses(suite: Suite) -> None:
    bench, inputs = suite.bench, suite.inputs
    lake, longer_lake = inputs.dataset(inputs.log), inputs.dataset(inputs.longer_log())
    ddl = bench.ask("schema", "--ddl", "duckdb", lake)
    ratios = []
    heading("Analysis", "steplake", "DuckDB", "Ratio", "Target", "Ten times the size")
    for name in released_sql.names():
        duckdb = [sys.executable, "-c", DUCKDB, ddl, released_sql.statement(name)]
        mine, other = bench.race_against(bench.command(name, lake), duckdb, 1)
        ratios.append(other.seconds / mine.seconds)
        target = suite.target(name, f"1x in {MAX_MIB} MiB", ratios[-1] >= 1 and mine.peak_mib <= MAX_MIB)
        longer = suite.at_ten_times(bench.command(name, longer_lake))
        row(f"`{name}`", mine, duration(other.seconds), f"{ratios[-1]:.1f}x", target, longer)
    mean = statistics.geometric_mean(ratios)
    row("Geometric mean", "", "", f"{mean:.1f}x", suite.target("the mean of the analyses", "2x", mean >= 2), "")


def whole_commands(suite: Suite) -> None:
    bench, inputs = suite.bench, suite.inputs
    lake, longer_lake = inputs.dataset(inputs.log), inputs.dataset(inputs.longer_log())
    most_exports = {"report": 4, "diff": 3}
    heading("Command", "On the exported log", "In exports", "Targets", "Ten times the size")
    for name in WHOLE_COMMANDS:
        mine, export = bench.race(bench.command(name, lake), bench.export(inputs.log))
        exports = mine.seconds / export.seconds
        targets = [suite.within(name, mine, MAX_MIB)]
        if name in most_exports:
            targets.append(suite.target(name, f"{most_exports[name]} exports", exports <= most_exports[name]))
        row(
            f"`{name}`",
            mine,
            f"{exports:.1f}",
            "; ".join(targets),
            suite.at_ten_times(bench.command(name, longer_lake)),
        )


def shapes(suite: Suite) -> None:
    bench, inputs = suite.bench, suite.inputs

    def race(name: str, small: Path, large: Path) -> list[Measure]:
        return bench.race(bench.command(name, small), bench.command(name, large), repeats=LONG_REPEATS)

    heading("Work", "Once", "Targets", "Ten times the size")
    lakes = [inputs.dataset(inputs.shape(f"gpu hosts={hosts}")) for hosts in (64, 640)]
    on_hosts = {name: race(name, *lakes) for name in ["summary", "top_ops", "scheduling_delay"]}
    for name, (once, tenfold) in on_hosts.items():
        work = f"`{name}` on the export of `gpu hosts=64`"
        targets = [suite.within(work, once, MAX_MIB)]
        if name == "scheduling_delay":
            targets.append(suite.target(work, "5 times `top_ops`", once.seconds <= 5 * on_hosts["top_ops"][0].seconds))
        row(work, once, "; ".join(targets), tenfold)

    work = "`diff` on `cpu steps=2000 ops=10 distinct=20000`"
    sources = [inputs.shape(f"cpu steps={steps} ops=10 distinct=20000") for steps in (2000, 20_000)]
    once, tenfold = race("diff", *sources)
    row(work, once, suite.within(work, once, 300), tenfold)

    work = "`report` on `nested depth=100000`"
    once, tenfold = race("report", *(inputs.shape(f"nested depth={depth}") for depth in (100_000, 1_000_000)))
    row(work, once, suite.target(work, "linear", tenfold.seconds <= 10 * once.seconds), tenfold)

    modules = [inputs.module(count) for count in (100_000, 1_000_000)]
    for work, commands in {
        "Export an HLO module of 100,000 instructions": [bench.export(module) for module in modules],
        "`program_memory` on that module, raw": [bench.command("program_memory", module) for module in modules],
    }.items():
        once, tenfold = bench.race(*commands, repeats=LONG_REPEATS)
        is_linear = max(tenfold.seconds / once.seconds, tenfold.peak_bytes / once.peak_bytes) <= LINEAR_RATIO
        row(work, once, suite.target(work, "linear", is_linear), tenfold)

    trees = [inputs.small_files(count) for count in (1000, 10_000)]
    once, tenfold = bench.race(*map(bench.export, trees), repeats=LONG_REPEATS)
    row("Export 1,000 small files", once, "", tenfold)
    once, tenfold = race("top_ops", *map(inputs.dataset, trees))
    row("`top_ops` on their dataset", once, "", tenfold)


def one_run(suite: Suite) -> None:
    bench, inputs = suite.bench, suite.inputs
    tree = inputs.small_files(1000)
    among_many, alone = inputs.dataset(tree), inputs.dataset(tree / "run_7")
    totals = "SELECT op_type, sum(self_ns) FROM ops WHERE run = 'run_7' GROUP BY op_type"
    heading("Work", "One run of 1,000", "That run alone", "Ratio", "Target")
    for work, words in {
        "`summary --run`": ["summary", "--run=run_7"],
        "`analyze top_ops --run`": ["analyze", "top_ops", "--run=run_7"],
        "`query` with `WHERE run = …`": ["query", totals],
    }.items():
        commands: list[Command] = [[bench.steplake, *words, lake] for lake in (among_many, alone)]
        chosen, whole = bench.race(*commands, repeats=CLOSE_REPEATS)
        ratio = chosen.seconds / whole.seconds
        row(work, chosen, whole, f"{ratio:.2f}", suite.target(work, "at most 2", ratio <= 2))


def syncing(suite: Suite) -> None:
    bench, inputs = suite.bench, suite.inputs
    large = {"The log": inputs.log, "The CPU XSpace": inputs.xspace, "`gpu steps=150`": inputs.shape("gpu steps=150")}
    heading("Export", "As usual", "With `--no-sync`", "Without checksums or syncing", "Ratio", "Target")
    for title, source in (large | {"1,000 small files": inputs.small_files(1000)}).items():
        export = bench.export(source)
        commands: list[Command] = [export, [*export, "--no-sync"]]
        if not suite.unchecked:
            row(title, *bench.race(*commands), "", "", "")
            continue
        repeats = CLOSE_REPEATS if title in large else LONG_REPEATS
        usual, unsynced, unchecked = bench.race(*commands, [suite.unchecked, *export[1:]], repeats=repeats)
        ratio = usual.seconds / unchecked.seconds
        target = suite.target(title, f"at most {MAX_SAFETY_RATIO}", ratio <= MAX_SAFETY_RATIO) if title in large else ""
        row(title, usual, unsynced, unchecked, f"{ratio:.2f}", target)


def memory_limit(suite: Suite) -> None:
    bench, inputs = suite.bench, suite.inputs
    sources = {
        "The log": inputs.log,
        "The log, ten times": inputs.longer_log(),
        "The CPU XSpace": inputs.xspace,
        "The CPU XSpace, ten times": inputs.longer_xspace(),
        "`gpu steps=150`": inputs.shape("gpu steps=150"),
        "`gpu hosts=64`": inputs.shape("gpu hosts=64"),
        "`tpu`": inputs.shape("tpu"),
    }
    heading("Dataset", f"Most memory under `--memory-limit {LIMIT_MIB}M`", "Target", "Stop with a message")
    for title, source in sources.items():
        lake = inputs.dataset(source)
        measures = {
            name: bench.once(bench.command(name, lake, f"--memory-limit={LIMIT_MIB}M"), OUT_OF_MEMORY)
            for name in released_sql.names() + WHOLE_COMMANDS
        }
        finished = {name: measure for name, measure in measures.items() if measure}
        largest = max(finished, key=lambda name: finished[name].peak_bytes)
        target = suite.within(f"{largest} under a limit, on {title}", finished[largest], LIMIT_MIB + OVERHEAD_MIB)
        stopped = ", ".join(f"`{name}`" for name in measures if name not in finished) or "none"
        row(title, f"`{largest}`: {finished[largest].peak_mib:.0f} MiB", target, stopped)


TABLES = {
    table.__name__: table
    for table in (against_peers, traces, analyses, whole_commands, shapes, one_run, syncing, memory_limit)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ["--steplake", "--xprof-rs", "--tools", "--work"]:
        parser.add_argument(name, type=lambda text: Path(text).resolve(), required=True)
    parser.add_argument("--earlier", type=Path, help="a build of 7fdedd2, which exports must be no slower than")
    parser.add_argument("--unchecked", type=Path, help="a build of 1ae0f31, the last without checksums and syncing")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", choices=TABLES, action="append", help="one table; may be repeated")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory(dir=args.work) as scratch:
        bench = Bench(args.steplake, Path(scratch), args.repeats)
        inputs = Inputs(bench, args.work / "large", args.work / "made", args.tools)
        suite = Suite(bench, inputs, args.tools / "peers.py", args.xprof_rs, args.earlier, args.unchecked)
        for name in args.only or TABLES:
            TABLES[name](suite)
    if suite.missed:
        sys.exit("\nMissed:\n" + "\n".join(suite.missed))


if __name__ == "__main__":
    main()
