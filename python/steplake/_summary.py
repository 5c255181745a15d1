"""Each run's findings and main figures."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ._native import format_bytes, format_duration
from ._page import Grid, Heading, Part, Sentences, Shown
from ._result import Result

# With more runs than this, each shows as one row.
MAX_DETAILED_RUNS = 3
SHOWN_OPS = 5
SHOWN_DEVICES = 8


@dataclass(frozen=True)
class Finding:
    """A cause of lost time or memory, or a reason to doubt the figures."""

    run: str
    code: str
    """Its kind, such as `input_wait`. The manual's page on findings lists them."""
    subject: str
    """What it blames, such as an op, a function or a rank."""
    share_percent: float | None
    """The share of step time that it costs, if it is about time."""
    message: str
    advice: str
    analysis: str
    """The name of the analysis that shows the evidence."""
    parameters: dict[str, str]
    """The keywords to give that analysis."""


@dataclass(frozen=True)
class StepTimes:
    """The wall time of the counted steps, which leave out warm-up. Each host's step counts."""

    count: int
    median_ns: float
    min_ns: int
    max_ns: int
    host_count: int


@dataclass(frozen=True)
class DeviceTime:
    """How one device spent the counted steps, by activity, such as `compute` or `idle`."""

    host: str
    device: str
    time_ns: dict[str, int]
    percent: dict[str, float]


@dataclass(frozen=True)
class OpTime:
    """The self time of one op, on all the devices of one type."""

    name: str
    title: str
    """Its name, with its module or type if another listed op has the same name."""
    device_type: str
    kind: str
    """Such as `compute`. For `launch`, the time is the host's."""
    total_ns: int
    per_step_ns: int | None
    share_percent: float
    """Its share of the op time on that type of device. Launches have shares of their own total."""
    source: str | None
    """The line of the program that led to it, such as `train.py:46`."""


@dataclass(frozen=True)
class LineTime:
    """The self time of the ops of one line of the program, in one phase."""

    source: str | None
    """`None` for the time that no line accounts for."""
    phase: str | None
    device_type: str
    total_ns: int
    per_step_ns: int | None
    share_percent: float


@dataclass(frozen=True)
class MemoryPeak:
    """The highest use of one allocator."""

    host: str
    allocator_name: str
    traced_peak_bytes: int | None
    """The most that the allocations in the profile held at once."""
    peak_in_use_bytes: int | None
    """The most that the allocator itself reported, which includes what was allocated before the profile."""
    limit_bytes: int | None


@dataclass(frozen=True)
class RunSummary:
    """The findings and figures of one loop of one capture of a run."""

    name: str
    title: str
    """Its name, with as much of the rest as tells it from the other summaries of the run."""
    format: str | None
    capture: str | None
    loop_name: str | None
    is_main_loop: bool
    has_inferred_steps: bool
    """Whether the profile marks no steps, so that they were told from calls that repeat."""
    steps: StepTimes | None
    warmup_ns: tuple[int, ...]
    devices: tuple[DeviceTime, ...]
    top_ops: tuple[OpTime, ...]
    top_lines: tuple[LineTime, ...]
    memory_peaks: tuple[MemoryPeak, ...]
    findings: tuple[Finding, ...]


@dataclass(frozen=True, repr=False)
class Summary(Shown):
    """What `Session.summary` gives. It prints as text, and shows as tables in a notebook."""

    runs: tuple[RunSummary, ...]
    rows: Result
    """The same figures as one table, as `steplake summary --format csv` gives them."""

    @property
    def findings(self) -> list[Finding]:
        """The findings of each run in turn, the most important first."""
        return [finding for run in self.runs for finding in run.findings]

    def _parts(self) -> Iterator[Part]:
        if len(self.runs) > MAX_DETAILED_RUNS:
            yield _overview(self.runs)
            yield Sentences(["`findings` has the findings in full. Open one run with `runs=` to see its figures."])
            return
        for run in self.runs:
            yield from _details(run)


def run_summary_of(fields: dict[str, Any]) -> RunSummary:
    devices = (
        DeviceTime(each["host"], each["device"], dict(each["time_ns"]), dict(each["percent"]))
        for each in fields["devices"]
    )
    parts: dict[str, Any] = {
        "steps": fields["steps"] and StepTimes(**fields["steps"]),
        "warmup_ns": tuple(fields["warmup_ns"]),
        "devices": tuple(devices),
        "top_ops": tuple(OpTime(**each) for each in fields["top_ops"]),
        "top_lines": tuple(LineTime(**each) for each in fields["top_lines"]),
        "memory_peaks": tuple(MemoryPeak(**each) for each in fields["memory_peaks"]),
        "findings": tuple(Finding(**each) for each in fields["findings"]),
    }
    return RunSummary(**fields | parts)


def _overview(runs: tuple[RunSummary, ...]) -> Grid:
    rows = []
    for run in runs:
        steps = [str(run.steps.count), format_duration(run.steps.median_ns)] if run.steps else ["", ""]
        rows.append([run.title, *steps, ", ".join(dict.fromkeys(finding.code for finding in run.findings))])
    return Grid(["run", "steps", "median step", "findings"], rows, {1, 2})


def _details(run: RunSummary) -> Iterator[Part]:
    yield Heading(run.title)
    if run.findings:
        yield Sentences([_finding_text(finding) for finding in run.findings])
    if steps := run.steps:
        times = [format_duration(time_ns) for time_ns in (steps.median_ns, steps.min_ns, steps.max_ns)]
        noun = "inferred steps" if run.has_inferred_steps else "steps"
        header = [
            noun if steps.host_count == 1 else f"{noun} over {steps.host_count} hosts",
            "median",
            "shortest",
            "longest",
        ]
        yield Grid(header, [[str(steps.count), *times]], range(len(header)))
    if run.devices:
        yield from _devices(run.devices)
    if ops := [op for op in run.top_ops if op.kind != "launch"][:SHOWN_OPS]:
        yield _shares("op", [(op.title, op) for op in ops])
    if lines := run.top_lines[:SHOWN_OPS]:
        yield _shares("line", [(f"{line.source or '(no line)'} {line.phase or ''}".rstrip(), line) for line in lines])
    if run.memory_peaks:
        yield from _memory(run.memory_peaks)


def _finding_text(finding: Finding) -> str:
    arguments = [repr(finding.analysis), *(f"{name}={value!r}" for name, value in finding.parameters.items())]
    return f"{finding.message}. {finding.advice}. Evidence: analyze({', '.join(arguments)})"


def _devices(devices: tuple[DeviceTime, ...]) -> Iterator[Part]:
    activities = [name for name in devices[0].time_ns if any(device.time_ns[name] for device in devices)]
    rows = [[it.host, it.device, *(f"{it.percent[name]:.1f}%" for name in activities)] for it in devices]
    yield Grid(["host", "device", *activities], rows[:SHOWN_DEVICES], range(2, 2 + len(activities)))
    if len(rows) > SHOWN_DEVICES:
        yield Sentences([f"The first {SHOWN_DEVICES} of {len(rows)} devices. The run's `devices` has them all."])


def _shares(heading: str, entries: list[tuple[str, OpTime | LineTime]]) -> Grid:
    is_per_step = all(time.per_step_ns is not None for _, time in entries)
    rows = []
    for title, time in entries:
        time_ns = (time.per_step_ns or 0) if is_per_step else time.total_ns
        rows.append([title, time.device_type, f"{time.share_percent:.1f}%", format_duration(time_ns)])
    return Grid([heading, "on", "of op time", "per step" if is_per_step else "in all"], rows, {2, 3})


def _memory(peaks: tuple[MemoryPeak, ...]) -> Iterator[Part]:
    rows = []
    for peak in sorted(peaks, key=lambda peak: -max(peak.peak_in_use_bytes or 0, peak.traced_peak_bytes or 0)):
        sizes = (peak.traced_peak_bytes, peak.peak_in_use_bytes, peak.limit_bytes)
        rows.append([peak.host, peak.allocator_name, *("" if size is None else format_bytes(size) for size in sizes)])
    yield Grid(["host", "allocator", "traced peak", "peak in use", "limit"], rows[:SHOWN_DEVICES], {2, 3, 4})
    if len(rows) > SHOWN_DEVICES:
        yield Sentences([f"The fullest {SHOWN_DEVICES} of {len(rows)}. The run's `memory_peaks` has them all."])
