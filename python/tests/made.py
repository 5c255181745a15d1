"""Made-up PyTorch traces, whose figures follow from their arguments, and the places of the samples."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RECORDED = ROOT / "samples/recorded"
LOGS = RECORDED / "logs"
# It runs for days, and its first row comes only at the end.
ENDLESS = "SELECT sum(value % 7) FROM range(100000000000000)"
# 2023-11-14T22:13:20Z.
START_NS = 1_700_000_000 * 10**9


def trace(slow_us=600, slow_name="aten::mm", steps=8, rank=None, start_ns=START_NS):
    """In each step the slow op runs, then `aten::add` for 300 µs, and then nothing for 100 µs."""

    def event(category, name, start_us, duration_us):
        return {"ph": "X", "cat": category, "name": name, "pid": 9, "tid": 9, "ts": start_us, "dur": duration_us}

    step_us = slow_us + 400
    events = []
    for index in range(steps):
        start_us = index * step_us
        events += [
            event("user_annotation", f"ProfilerStep#{index + 3}", start_us, step_us),
            event("cpu_op", slow_name, start_us, slow_us),
            event("cpu_op", "aten::add", start_us + slow_us, 300),
        ]
    document = {"schemaVersion": 1, "baseTimeNanoseconds": start_ns, "traceEvents": events}
    if rank is not None:
        document["distributedInfo"] = {"backend": "gloo", "rank": rank, "world_size": 2}
    return json.dumps(document).encode()


def write_run(folder, content, name="host.pt.trace.json"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)
    return folder


def only_value(result):
    [row] = result
    [value] = row.values()
    return value


def run_python(code, *arguments):
    """In a process of its own. The time limit only ends a test that hangs."""
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done
