#!/usr/bin/env python3
"""Time steplake beside its peers, whole process, and print Markdown tables. `benches/run` sets this up."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

MIB = 1 << 20
SMALL_PROFILE = Path(__file__).resolve().parent.parent / "samples/recorded/cnn/step_stats.pb"
BY_NAME = "SELECT name, count(*) AS n, sum(duration_ps) AS ps FROM events GROUP BY name ORDER BY ps DESC"
# It times the query alone, so that starting Python does not count against DuckDB.
DUCKDB = """
import duckdb, sys, time
connection = duckdb.connect()
connection.execute(sys.argv[1])
start = time.perf_counter()
connection.execute(sys.argv[2]).fetchall()
print("seconds", time.perf_counter() - start)
"""
# Lines that share an id form one timeline, so shifted copies of each line make a longer capture.
LENGTHEN_XSPACE = """
import sys
from tensorflow.tsl.profiler.protobuf.xplane_pb2 import XSpace
space = XSpace.FromString(open(sys.argv[1], "rb").read())
for plane in space.planes:
    for line in list(plane.lines):
        for copy in range(1, 10):
            plane.lines.append(line)
            plane.lines[-1].timestamp_ns += copy * 3600 * 10**9
open(sys.argv[2], "wb").write(space.SerializeToString())
"""


@dataclass(frozen=True)
class Measure:
    seconds: float
    peak_bytes: int
    output_bytes: int

    def __str__(self) -> str:
        output = f", {self.output_bytes / 1e6:.0f} MB out" if self.output_bytes else ""
        return f"{self.seconds:.2f} s, {self.peak_bytes / MIB:.0f} MiB{output}"


@dataclass(frozen=True)
class Bench:
    steplake: Path
    log: Path
    xspace: Path
    scratch: Path
    repeats: int

    @property
    def out(self) -> Path:
        return self.scratch / "out"

    def once(self, command: Command) -> Measure:
        shutil.rmtree(self.out, ignore_errors=True)
        with tempfile.TemporaryFile("w+") as output:
            start = time.perf_counter()
            process = subprocess.Popen(command, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            output.seek(0)
            text = output.read()
        if status:
            sys.exit(f"{command} failed:\n{text[-2000:]}")
        if text.startswith("seconds "):
            seconds = float(text.split()[1])
        return Measure(
            seconds, usage.ru_maxrss * 1024, sum(path.stat().st_size for path in self.out.rglob("*.parquet"))
        )

    def race(self, *commands: Command, repeats: int | None = None) -> list[Measure]:
        """Each command's median time and highest memory. They take turns, so that drift hits all alike."""
        rounds = [[self.once(command) for command in commands] for _ in range(repeats or self.repeats)]
        return [
            Measure(statistics.median(m.seconds for m in runs), max(m.peak_bytes for m in runs), runs[0].output_bytes)
            for runs in zip(*rounds, strict=True)
        ]

    def export(self, source: Path, dataset: Path | None = None) -> Command:
        return [self.steplake, "export", "--parquet", dataset or self.out, source]

    def ask(self, *arguments: str | Path) -> str:
        return subprocess.run([self.steplake, *arguments], capture_output=True, text=True, check=True).stdout


def against_peers(bench: Bench, peers: Path, xprof_rs: Path) -> None:
    def row(work: str, peer: str, ours: Command, theirs: Command, repeats: int | None = None) -> None:
        mine, other = bench.race(ours, theirs, repeats=repeats)
        print(f"| {work} | {mine} | {peer} | {other} | {other.seconds / mine.seconds:.1f}x |", flush=True)

    def peer(name: str, source: Path) -> Command:
        return [sys.executable, peers, name, source, bench.out]

    log, xspace = bench.log, bench.xspace
    print("| Work | steplake | Peer | Peer's figures | Ratio |\n|---|---|---|---|---:|")
    row(
        f"Export a {log.stat().st_size / 1e6:.0f} MB event log",
        "ptars with pyarrow",
        bench.export(log),
        peer("ptars", log),
    )
    row("The same", "Python script", bench.export(log), peer("script", log), repeats=1)
    row(
        f"Export a {xspace.stat().st_size / 1e6:.0f} MB XSpace",
        "XProf's exporter",
        bench.export(xspace),
        peer("xprof", xspace),
    )
    for work, ours, theirs in [
        ("`summary` of that XSpace, raw", ["summary"], "get_overview"),
        ("Count and total time by event name, raw", ["query", BY_NAME], "aggregate_xplane_events"),
    ]:
        row(work, f"`xprof-rs {theirs}`", [bench.steplake, *ours, xspace], [xprof_rs, theirs, xspace])
    lake = bench.scratch / "lake"
    bench.once(bench.export(log, lake))
    for name in ["top_ops", "memory_peak"]:
        duckdb = [
            sys.executable,
            "-c",
            DUCKDB,
            bench.ask("schema", "--ddl", "duckdb", lake),
            bench.ask("analyze", name, "--print-sql"),
        ]
        row(f"`{name}` on the exported log", "DuckDB, query time only", [bench.steplake, "analyze", name, lake], duckdb)


def growth(bench: Bench) -> None:
    def row(work: str, small: Command, large: Command) -> None:
        one, ten = bench.race(small, large, repeats=min(bench.repeats, 3))
        ratios = f"{ten.seconds / one.seconds:.1f}x | {ten.peak_bytes / one.peak_bytes:.2f}x"
        print(f"| {work} | {one} | {ten} | {ratios} |", flush=True)

    print("\n| Work | Once | Ten times the size | Time | Memory |\n|---|---|---|---:|---:|")
    longer = bench.scratch / "longer"
    with longer.open("wb") as out:
        for _ in range(10):
            with bench.log.open("rb") as log:
                shutil.copyfileobj(log, out, MIB)
        os.fsync(out.fileno())
    row("Export the event log", bench.export(bench.log), bench.export(longer))
    subprocess.run([sys.executable, "-c", LENGTHEN_XSPACE, bench.xspace, longer], check=True, capture_output=True)
    row("Export the XSpace", bench.export(bench.xspace), bench.export(longer))

    trees = {count: bench.scratch / f"files_{count}" for count in (1000, 10_000)}
    for count, tree in trees.items():
        for index in range(count):
            (tree / f"run_{index}").mkdir(parents=True)
            shutil.copy(SMALL_PROFILE, tree / f"run_{index}")
        bench.once(bench.export(tree, tree.with_suffix(".lake")))
    few, many = trees.values()
    row("Export 1,000 small files", bench.export(few), bench.export(many))
    top_ops: Command = [bench.steplake, "analyze", "top_ops"]
    row("`top_ops` over their dataset", [*top_ops, few.with_suffix(".lake")], [*top_ops, many.with_suffix(".lake")])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ["--steplake", "--xprof-rs", "--peers", "--inputs", "--scratch"]:
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", choices=["peers", "growth"])
    args = parser.parse_args()

    log, xspace = (next(args.inputs.resolve().rglob(pattern)) for pattern in ["transformer/*tfevents*", "*.xplane.pb"])
    with tempfile.TemporaryDirectory(dir=args.scratch.resolve()) as scratch:
        bench = Bench(args.steplake.resolve(), log, xspace, Path(scratch), args.repeats)
        if args.only != "growth":
            against_peers(bench, args.peers, args.xprof_rs)
        if args.only != "peers":
            growth(bench)


if __name__ == "__main__":
    main()
