#!/usr/bin/env python3
"""Compare steplake's device times, step times and memory peaks with XProf's, file by file.

    pip install xprof
    cross_check_xprof.py STEPLAKE FOLDER

Fails if any op, kernel or step differs by more than 1%, if a size differs at all, or if either is known to only one.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xprof.convert import raw_to_tool_data

TOLERANCE = 0.01
# steplake rounds each end of an event to a nanosecond, which shows on ops that last only a few.
ROUNDING_NS = 100
DEVICE_WORK = "kind NOT IN ('launch', 'duplicate', 'span') AND plane LIKE '/device:%'"

Row = dict[str, Any]


@dataclass(frozen=True)
class Check:
    title: str
    sql: str
    tool: str
    time_column: str
    unit_ns: float
    key: Callable[[Row], str | None]


CHECKS = [
    Check(
        "HLO ops",
        f"SELECT program_id, hlo_op, sum(self_ns) FROM events WHERE {DEVICE_WORK} AND hlo_op IS NOT NULL GROUP BY 1, 2",
        "hlo_stats",
        "total_self_time",
        1e3,
        lambda row: None if row["hlo_op_name"] == "IDLE" else f"{signed(row['program_id'])} {row['hlo_op_name']}",
    ),
    Check(
        "kernels",
        f"SELECT kernel_name, sum(self_ns) FROM events WHERE {DEVICE_WORK} AND kernel_name IS NOT NULL GROUP BY 1",
        "kernel_stats",
        "total_duration_us",
        1e3,
        lambda row: str(row["kernel_name"]),
    ),
    Check(
        # XProf's step time is the longest of the devices' own; `steps` spans them all.
        "steps",
        "SELECT step, max(duration_ns) FROM events WHERE line = 'Steps' GROUP BY 1",
        "input_pipeline_analyzer",
        "stepTimeMs",
        1e6,
        lambda row: str(row["stepnum"]),
    ),
]


def signed(uint64: str) -> int:
    return int.from_bytes(int(uint64).to_bytes(8, "little"), "little", signed=True)


def ask_xprof(profile: Path, tool: str) -> Any:
    with tempfile.TemporaryDirectory() as scratch:  # XProf writes caches beside its input
        data, _ = raw_to_tool_data.xspace_to_tool_data([shutil.copy(profile, scratch)], tool, {})
    return json.loads(data)


def ask_steplake(*command: str | Path) -> list[Row]:
    rows: list[Row] = json.loads(subprocess.run([*command, "--format=json"], capture_output=True, check=True).stdout)
    return rows


def from_xprof(profile: Path, check: Check) -> Counter[str]:
    tables = ask_xprof(profile, check.tool)
    times_ns: Counter[str] = Counter()
    for table in tables if isinstance(tables, list) else [tables]:
        names = [column["id"] for column in table.get("cols", [])]
        for cells in table.get("rows", []) if check.time_column in names else []:
            row = {name: cell and cell.get("v") for name, cell in zip(names, cells["c"], strict=False)}
            if (key := check.key(row)) is not None:
                times_ns[key] += round(row[check.time_column] * check.unit_ns)
    return times_ns


def from_steplake(steplake: str, profile: Path, check: Check) -> Counter[str]:
    rows = [list(row.values()) for row in ask_steplake(steplake, "query", check.sql, profile)]
    return Counter({" ".join(map(str, keys)): time_ns for *keys, time_ns in rows})


def peaks_from_xprof(profile: Path) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for name, memory in ask_xprof(profile, "memory_profile").get("memoryProfilePerAllocator", {}).items():
        allocator, peak = f"TPU:{name}" if name.isdigit() else name, memory["profileSummary"]["peakStats"]
        sizes[f"{allocator} peak_in_use_bytes"] = int(peak["peakBytesInUse"])
        sizes[f"{allocator} reserved_bytes"] = int(peak["stackReservedBytes"])
    return sizes


def peaks_from_steplake(steplake: str, profile: Path) -> Counter[str]:
    columns = ["peak_in_use_bytes", "reserved_bytes"]
    rows = ask_steplake(steplake, "analyze", "memory_peak", profile)
    return Counter({f"{row['allocator_name']} {column}": row[column] for row in rows for column in columns})


def compare(title: str, ours: Counter[str], theirs: Counter[str], is_time: bool) -> list[bool]:
    """Prints the totals and any difference, and says of each key whether it agrees."""
    unit, keys = "ns" if is_time else "bytes", sorted(ours.keys() | theirs.keys())
    allowed = {key: TOLERANCE * theirs[key] + ROUNDING_NS if is_time else 0 for key in keys}
    wrong = [key for key in keys if abs(ours[key] - theirs[key]) > allowed[key]]
    if keys:
        print(f"{title}: {len(keys)} figures, {ours.total():,} {unit} against XProf's {theirs.total():,}")
    for key in wrong:
        print(f"  {key[:80]}: {ours[key]:,} {unit} against {theirs[key]:,}")
    return [key not in wrong for key in keys]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("steplake")
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()

    agreed: list[bool] = []
    for profile in sorted(args.folder.rglob("*.xplane.pb")):
        for check in CHECKS:
            ours, theirs = from_steplake(args.steplake, profile, check), from_xprof(profile, check)
            agreed += compare(f"{profile.parent.name}, {check.title}", ours, theirs, is_time=True)
        ours, theirs = peaks_from_steplake(args.steplake, profile), peaks_from_xprof(profile)
        agreed += compare(f"{profile.parent.name}, memory", ours, theirs, is_time=False)
    print(f"{agreed.count(True)} passed, {agreed.count(False)} failed")
    return 0 if agreed and all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
