"""The inputs of the benchmarks. Each is made on first use, and kept for later runs."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from timing import Bench

MAKE_MODULE = Path(__file__).resolve().with_name("make_module.py")
SMALL_PROFILE = Path(__file__).resolve().parent.parent / "samples/recorded/cnn/step_stats.pb"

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
# An exact copy of a step would count only once, so each copy repeats a few more of its executions.
LENGTHEN_LOG = """
import sys
import tensorflow as tf
with tf.io.TFRecordWriter(sys.argv[2]) as out:
    for copy in range(10):
        for record in tf.compat.v1.io.tf_record_iterator(sys.argv[1]):
            event = tf.compat.v1.Event.FromString(record)
            if copy and not event.HasField("tagged_run_metadata"):
                continue
            if copy:
                step = tf.compat.v1.RunMetadata.FromString(event.tagged_run_metadata.run_metadata)
                executions = step.step_stats.dev_stats[0].node_stats
                executions.extend(executions[:copy])
                event.tagged_run_metadata.run_metadata = step.SerializeToString()
                event.step += copy * 100_000
            out.write(event.SerializeToString())
"""
# Each copy of the events is an hour later, and has its own step numbers.
LENGTHEN_TRACE = r"""
import re, sys
text = open(sys.argv[1], "rb").read()
start, end = text.index(b"[", text.index(b'"traceEvents"')) + 1, text.rindex(b"]")
with open(sys.argv[2], "wb") as out:
    out.write(text[:start])
    for copy in range(10):
        shifts = {b'"ts": ': copy * 3600 * 10**6, b"ProfilerStep#": copy * 1000}
        shifted = lambda found: b"%s%d" % (found[1], int(found[2]) + shifts[found[1]])
        out.write(b"," * bool(copy) + re.sub(rb'("ts": |ProfilerStep#)(\d+)', shifted, text[start:end]))
    out.write(text[end:])
"""


@dataclass
class Inputs:
    bench: Bench
    recorded: Path
    kept: Path
    tools: Path

    @cached_property
    def log(self) -> Path:
        return next(self.recorded.rglob("transformer/*tfevents*"))

    @cached_property
    def xspace(self) -> Path:
        return next(self.recorded.rglob("*.xplane.pb"))

    def longer_log(self) -> Path:
        return self._lengthened(self.log, LENGTHEN_LOG)

    def longer_xspace(self) -> Path:
        return self._lengthened(self.xspace, LENGTHEN_XSPACE)

    def shape(self, words: str) -> Path:
        """The folder that make_shapes.py writes for words such as `gpu steps=150`."""
        name, *options = words.split()
        script = self.tools / "make_shapes.py"
        return self._made(words.replace(" ", "_"), lambda folder: run_python(script, name, folder, *options))

    def torch_trace(self) -> Path:
        folder = self._made("torch", lambda folder: run_python(self.tools / "record_torch.py", "large", folder))
        return next(folder.glob("*.json"))

    def longer_torch_trace(self) -> Path:
        return self._lengthened(self.torch_trace(), LENGTHEN_TRACE)

    def module(self, instruction_count: int) -> Path:
        return self._made(
            f"module_{instruction_count}",
            lambda folder: run_python(MAKE_MODULE, str(instruction_count), folder / "made.hlo.pb"),
        )

    def small_files(self, count: int) -> Path:
        def make(folder: Path) -> None:
            for index in range(count):
                (folder / f"run_{index}").mkdir()
                shutil.copy(SMALL_PROFILE, folder / f"run_{index}")

        return self._made(f"files_{count}", make)

    def dataset(self, source: Path) -> Path:
        """Exported anew in each run, since the layout of its files is part of what is measured."""
        dataset = self.bench.scratch / f"{source.parent.name}_{source.name}.lake"
        if not dataset.exists():
            self.bench.once(self.bench.export(source, dataset))
        return dataset

    def _lengthened(self, source: Path, script: str) -> Path:
        folder = self._made(
            f"longer_{source.name}", lambda folder: run_python("-c", script, source, folder / source.name)
        )
        return folder / source.name

    def _made(self, name: str, make: Callable[[Path], None]) -> Path:
        folder = self.kept / name
        if not folder.exists():
            unfinished = self.kept / "unfinished"
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir(parents=True)
            make(unfinished)
            unfinished.rename(folder)
        return folder


def run_python(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
