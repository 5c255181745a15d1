"""Export a log tree to one steplake dataset, with the files spread over Spark's executors.

    spark-submit spark/steplake_export.py --parquet s3://team/lake s3://team/logs

The driver lists the files with their runs, and each task hands its share to `steplake export --files-from`.
A source's commit makes it harmless to run a task twice.
"""

import argparse
import heapq
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pyspark import SparkContext, SparkFiles
from pyspark.sql import SparkSession

DONE, FAILED, DAMAGED = 0, 1, 3

# Each process first reads the dataset's commits, so tasks follow the number of cores and not that of files.
TASKS_PER_CORE = 2
# Opening and committing a file costs about as much as decoding this much of it.
OVERHEAD_BYTES = 1 << 20


class ExportError(Exception):
    """Something other than a bad input file stopped the export."""


@dataclass(frozen=True)
class Export:
    """What every task needs to know."""

    dataset: str
    options: Sequence[str]

    def run(self, binary: str, lines: Sequence[str], threads: int) -> list[str]:
        """Exports the files that `lines` of a listing name, and returns what steplake says is wrong with them."""
        command = [binary, "export", f"--parquet={self.dataset}", "--files-from=-", f"--threads={threads}"]
        ran = run([*command, *self.options], "\n".join(lines))
        # steplake fails when all of its files are bad, which for one share of the work is only damage.
        is_all_bad = ran.returncode == FAILED and ran.stderr.rstrip().endswith("error: nothing could be read")
        if ran.returncode not in (DONE, DAMAGED) and not is_all_bad:
            raise ExportError(f"steplake exited with {ran.returncode}: {ran.stderr}")
        return problems_in(ran.stderr)

    def run_on_executor(self, binary_name: str, lines: Sequence[str], threads: int) -> list[str]:
        """Refuses to go on where a missing mount would lose rows, or pass for damage."""
        if not is_url(self.dataset) and not Path(self.dataset, "_steplake.json").exists():
            raise ExportError(f"this executor cannot see {self.dataset}. Use a bucket or a shared file system")
        paths = [json.loads(line)["path"] for line in lines]
        if not any(is_url(path) or Path(path).parent.exists() for path in paths):
            raise ExportError(f"this executor cannot see {paths[0]}. Use a bucket or a shared file system")
        return self.run(SparkFiles.get(binary_name), lines, threads)


def is_url(place: str) -> bool:
    return "://" in place


def run(command: Sequence[str], standard_input: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=standard_input, capture_output=True, encoding="utf-8", check=False)


def problems_in(standard_error: str) -> list[str]:
    closing_lines = ("Read ", "error: nothing could be read")
    return [line for line in standard_error.splitlines() if not line.startswith(closing_lines)]


def size_bytes(line: str) -> int:
    return int(json.loads(line)["size_bytes"])


def share_out(lines: Sequence[str], count: int) -> list[list[str]]:
    """At most `count` shares of similar size: each file, largest first, joins the smallest share."""
    shares: list[list[str]] = [[] for _ in range(min(count, len(lines)))]
    loads = [(0, index) for index in range(len(shares))]
    for line in sorted(lines, key=size_bytes, reverse=True):
        load_bytes, index = loads[0]
        shares[index].append(line)
        heapq.heapreplace(loads, (load_bytes + size_bytes(line) + OVERHEAD_BYTES, index))
    return shares


def export(context: SparkContext, arguments: argparse.Namespace) -> tuple[int, list[str]]:
    """Returns the number of files, and the problems met in them."""
    binary = shutil.which(arguments.steplake)
    if binary is None:
        raise ExportError(f"there is no program `{arguments.steplake}`. Name the steplake binary with --steplake")
    naming = [] if arguments.run is None else [f"--run={arguments.run}"]
    listed = run([binary, "list", "--format=ndjson", *naming, "--", *arguments.sources])
    if listed.returncode not in (DONE, DAMAGED):
        raise ExportError(listed.stderr.strip())
    # Not `splitlines`, which also splits at characters that a path may hold.
    lines = listed.stdout.rstrip("\n").split("\n")

    dataset = arguments.parquet if is_url(arguments.parquet) else os.path.abspath(arguments.parquet)
    job = Export(dataset, [f"--compression={arguments.compression}", *(f"--label={it}" for it in arguments.label)])
    # The driver exports one small file. That finds a wrong option at once, and starts the dataset, which a share
    # of nothing but bad files would not do.
    first = min((line for line in lines if json.loads(line).get("format")), key=size_bytes)
    problems = problems_in(listed.stderr) + job.run(binary, [first], threads=1)

    # Executors may not have registered yet, and then Spark reports two cores.
    count = arguments.tasks or TASKS_PER_CORE * context.defaultParallelism
    if shares := share_out([line for line in lines if line != first], count):
        context.addFile(Path(binary).absolute().as_uri())
        name, threads = Path(binary).name, int(context.getConf().get("spark.task.cpus") or 1)
        tasks = context.parallelize(shares, len(shares))
        problems += tasks.flatMap(lambda share: job.run_on_executor(name, share, threads)).collect()
    return len(lines), sorted(set(problems))


def parse(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Export a log tree to one steplake dataset, on a Spark cluster.")
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="profiles, or folders or prefixes of them")
    parser.add_argument("--parquet", required=True, metavar="DIR", help="the dataset: a bucket URL or a shared folder")
    parser.add_argument("--run", metavar="NAME", help="as for `steplake export`")
    parser.add_argument("--label", action="append", default=[], metavar="KEY=VALUE", help="as for `steplake export`")
    parser.add_argument("--compression", default="zstd", metavar="CODEC", help="as for `steplake export`")
    parser.add_argument("--tasks", type=int, metavar="N", help="how many tasks to make (default: two for each core)")
    parser.add_argument("--steplake", default="steplake", metavar="FILE", help="the binary to ship (default: on PATH)")
    arguments = parser.parse_args(words)
    if arguments.tasks is not None and arguments.tasks < 1:
        parser.error("--tasks must be at least 1")
    return arguments


def main(words: Sequence[str]) -> int:
    """Bad files leave the exit code 0, since cluster managers take any other for a failure and start again."""
    arguments = parse(words)
    try:
        count, problems = export(SparkSession.builder.appName("steplake export").getOrCreate().sparkContext, arguments)
    except ExportError as error:
        print(error, file=sys.stderr)
        return FAILED
    print(*problems, f"Exported {count} file(s) to {arguments.parquet}, with {len(problems)} problem(s).", sep="\n")
    return DONE


if __name__ == "__main__":
    if exit_code := main(sys.argv[1:]):
        sys.exit(exit_code)
