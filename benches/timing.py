"""Runs whole processes, and measures their time and memory."""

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
# For a result that lies close to its target.
CLOSE_REPEATS = 25
# A median of a few runs can be off by this factor, either way.
CLOSE_RATIO = 1.3


@dataclass(frozen=True)
class Measure:
    seconds: float
    peak_bytes: int
    output_bytes: int
    # Of all the runs. A busy machine only ever adds time, so this shows a small difference best.
    least_seconds: float

    @property
    def peak_mib(self) -> float:
        return self.peak_bytes / MIB

    def __str__(self) -> str:
        output = f", {self.output_bytes / 1e6:.0f} MB out" if self.output_bytes else ""
        return f"{duration(self.seconds)}, {self.peak_mib:.0f} MiB{output}"


def duration(seconds: float) -> str:
    if seconds < 0.01:
        return f"{seconds * 1000:.1f} ms"
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"


@dataclass(frozen=True)
class Bench:
    steplake: Path
    scratch: Path
    repeats: int

    @property
    def out(self) -> Path:
        return self.scratch / "out"

    def once(self, command: Command, allowed_failure: str | None = None) -> Measure | None:
        """None if it fails with the allowed message. A command that prints `seconds N` is taken at its word."""
        shutil.rmtree(self.out, ignore_errors=True)
        # Otherwise an export that syncs would wait for what the command before it wrote, and for its removal.
        os.sync()
        with tempfile.TemporaryFile("w+") as output:
            start = time.perf_counter()
            process = subprocess.Popen(command, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            # Only the start is read, since a child's peak memory is never below that of this process.
            output.seek(0)
            text = output.read(10_000)
        if status and allowed_failure and allowed_failure in text:
            return None
        if status:
            sys.exit(f"{command} failed:\n{text}")
        if text.startswith("seconds "):
            seconds = float(text.split()[1])
        output_bytes = sum(path.stat().st_size for path in self.out.rglob("*.parquet"))
        return Measure(seconds, usage.ru_maxrss * 1024, output_bytes, seconds)

    def race(self, *commands: Command, repeats: int | None = None) -> list[Measure]:
        """Each command's median time and highest memory. They take turns, so that drift hits all alike."""
        rounds = [[self.once(command) for command in commands] for _ in range(repeats or self.repeats)]
        results = []
        for of_command in zip(*rounds, strict=True):
            runs = [run for run in of_command if run]
            seconds = statistics.median(run.seconds for run in runs)
            peak_bytes, least_seconds = max(run.peak_bytes for run in runs), min(run.seconds for run in runs)
            results.append(Measure(seconds, peak_bytes, runs[0].output_bytes, least_seconds))
        return results

    def race_against(self, ours: Command, theirs: Command, target_ratio: float) -> list[Measure]:
        """A race that is run again, for longer, if chance could have decided whether ours is that much faster."""
        mine, other = self.race(ours, theirs)
        margin = other.seconds / mine.seconds / target_ratio
        if 1 / CLOSE_RATIO < margin < CLOSE_RATIO:
            return self.race(ours, theirs, repeats=CLOSE_REPEATS)
        return [mine, other]

    def export(self, source: Path, dataset: Path | None = None) -> Command:
        return [self.steplake, "export", "--parquet", dataset or self.out, source]

    def command(self, name: str, source: Path, *flags: str) -> Command:
        """An analysis, or `summary`, `report` or `diff`. A diff is of the source with itself."""
        words: dict[str, Command] = {
            "summary": ["summary"],
            "report": ["report", "-o", self.scratch / "report.html"],
            "diff": ["diff", source],
        }
        return [self.steplake, *words.get(name, ["analyze", name]), source, *flags]

    def ask(self, *arguments: str | Path) -> str:
        return subprocess.run([self.steplake, *arguments], capture_output=True, text=True, check=True).stdout
