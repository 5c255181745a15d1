"""Compares the steps of each trace with the stopwatch beside it. Usage: compare.py STEPLAKE FOLDER"""

import json
import subprocess
import sys
from pathlib import Path

LIMIT_PERCENT = 5
SQL = "SELECT count(wall_ns) AS steps, coalesce(sum(wall_ns), 0) AS loop_ns, min(wall_ns) AS shortest_ns FROM steps"

steplake, root = sys.argv[1:]
folders = sorted(path.parent for path in Path(root).glob("*/stopwatch.json"))
failures = 0
for folder in folders:
    expected = json.loads((folder / "stopwatch.json").read_text())
    found = json.loads(subprocess.check_output([steplake, "query", "--format", "ndjson", SQL, folder]))
    error_percent = 100 * (found["loop_ns"] / expected["loop_ns"] - 1)
    holds = found["steps"] == expected["steps"] and abs(error_percent) <= LIMIT_PERCENT and found["shortest_ns"] > 0
    failures += not holds
    print(f"{folder.name:40} {found['steps']:3} steps {error_percent:+6.1f}% {'' if holds else 'FAILED'}")
sys.exit(1 if failures or not folders else 0)
