#!/usr/bin/env python3
"""Compare the memory of XLA's programs with JAX's own sizes, and with the peak in XProf's memory viewer.

    pip install xprof
    cross_check_programs.py STEPLAKE FOLDER...

Sizes are compared for the captures that record_programs.py made, and peaks for every program. Both must be exact.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from xprof.convert import raw_to_tool_data

MIB = 1 << 20

Row = dict[str, Any]


def programs(steplake: str, capture: Path) -> list[Row]:
    command = [steplake, "query", "--format=json", "SELECT * FROM hlo_modules", str(capture)]
    rows: list[Row] = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return rows


def xprof_peak_bytes(capture: Path, program: Row) -> int:
    name = f"{program['hlo_module']}({int(program['program_id']) % (1 << 64)})"
    options = {"module_name": name, "memory_space": "0"}
    data, _ = raw_to_tool_data.xspace_to_tool_data([str(capture)], "memory_viewer", options)
    return round(float(json.loads(data)["peakHeapMib"]) * MIB)


def agrees(what: str, ours: int, theirs: int) -> bool:
    if ours != theirs:
        print(f"{what}: {ours} against {theirs}")
    return ours == theirs


def check(steplake: str, capture: Path) -> list[bool]:
    rows = programs(steplake, capture)
    with tempfile.TemporaryDirectory() as scratch:
        # XProf writes its copies of the modules beside the capture.
        copy = Path(shutil.copy(capture, scratch))
        raw_to_tool_data.xspace_to_tool_names([str(copy)])
        agreed = [agrees(f"{row['hlo_module']}, peak", row["peak_bytes"], xprof_peak_bytes(copy, row)) for row in rows]

    run = capture.parents[3]
    if (run / "sizes.json").exists():
        (row,) = (row for row in rows if row["hlo_module"] == f"jit_{run.name}")
        for column, size in json.loads((run / "sizes.json").read_text()).items():
            agreed.append(agrees(f"{run.name}, {column}", row[column], size))
    return agreed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("steplake")
    parser.add_argument("folders", type=Path, nargs="+")
    args = parser.parse_args()

    captures = sorted(capture.resolve() for folder in args.folders for capture in folder.rglob("*.xplane.pb"))
    agreed = [result for capture in captures for result in check(args.steplake, capture)]
    print(f"{agreed.count(True)} passed, {agreed.count(False)} failed")
    return 0 if agreed and all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
