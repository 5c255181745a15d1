#!/usr/bin/env python3
"""Trace small PyTorch jobs, each with one planted fault or none. They use a GPU if there is one.

pip install torch numpy
torch_jobs.py FOLDER [JOB...]
"""

import contextlib
import gzip
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch import Tensor, distributed, nn, profiler
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WIDTH, ROWS = (4096, 4096) if DEVICE == "cuda" else (512, 256)
UNTRACED_STEPS = 3
TRACED_STEPS = 6
Step = Callable[[int], object]


class Tower(nn.Module):
    def __init__(self, width: int = WIDTH) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(width, width), nn.GELU())
        self.head = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.encoder(x))


class Pairwise(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        rows = x.detach()[:192]
        return x + (rows[:, None] - rows[None]).square().mean()


class Mixed(nn.Module):
    """One of each kind of op whose FLOPs follow from its shapes."""

    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, 64, 4, stride=2, padding=1)
        self.grouped = nn.Conv2d(64, 64, 3, dilation=2, groups=4)
        self.queries = nn.Linear(64, 64)

    def forward(self, images: Tensor) -> Tensor:
        tokens = self.grouped(self.patches(images)).flatten(2).transpose(1, 2)
        heads = self.queries(tokens).unflatten(2, (2, 32)).transpose(1, 2)
        mixed = functional.scaled_dot_product_attention(heads, heads, heads).flatten(0, 1)
        return torch.bmm(mixed, mixed.transpose(1, 2))


class Rows(Dataset[Tensor]):
    def __init__(self, prepare: Callable[[], object]) -> None:
        self.prepare = prepare

    def __len__(self) -> int:
        return 100

    def __getitem__(self, index: int) -> Tensor:
        self.prepare()
        return torch.ones(1)


def trainer(model: nn.Module) -> Callable[[Tensor], Tensor]:
    optimizer = torch.optim.SGD(model.to(DEVICE).parameters(), lr=0.01)

    def train(x: Tensor) -> Tensor:
        loss = model(x).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return train


def batch(rows: int = ROWS, width: int = WIDTH) -> Tensor:
    return torch.rand(rows, width, device=DEVICE)


def after(extra: Callable[[], object]) -> Step:
    """The healthy step, with something before it."""
    train, x = trainer(Tower()), batch()
    return lambda _: (extra(), train(x))


def fed_by(prepare: Callable[[], object]) -> Step:
    batches: Iterator[Tensor] = iter(DataLoader(Rows(prepare), batch_size=2))
    return after(lambda: next(batches))


def healthy() -> Step:
    return fed_by(lambda: None)


def reads_loss() -> Step:
    """Healthy too: it waits for each step's result, but only while the device computes."""
    train, x = trainer(Tower()), batch()
    return lambda _: train(x).item()


def mixed() -> Step:
    dtype = torch.bfloat16 if DEVICE == "cuda" else torch.float32
    train, images = trainer(Mixed().to(dtype)), torch.rand(8, 3, 32, 32, device=DEVICE, dtype=dtype)
    return lambda _: train(images)


def slow_loader() -> Step:
    def read_from_disk() -> None:
        time.sleep(0.025)

    return fed_by(read_from_disk)


def slow_map() -> Step:
    image = torch.rand(1, 3, 256, 256)
    return fed_by(lambda: functional.interpolate(image, size=(900, 900), mode="bicubic"))


def hot_python() -> Step:
    def score_candidates() -> int:
        total = 0
        for number in range(900_000):
            total += number * number % 7
        return total

    return after(score_candidates)


def sleeps() -> Step:
    """It is traced without stacks, so nothing says what takes the time."""
    return after(lambda: time.sleep(0.05))


def new_shapes() -> Step:
    @torch.compile(dynamic=False, backend="inductor" if DEVICE == "cuda" else "aot_eager")
    def project(x: Tensor, weights: Tensor) -> Tensor:
        return (x @ weights).tanh().sum()

    weights = batch(WIDTH)
    return lambda step: project(batch(ROWS + 8 * (step // 3)), weights)


def static_argument() -> Step:
    @torch.compile(backend="eager")
    def scale(x: Tensor, weights: Tensor, mode: str) -> Tensor:
        return x @ weights * len(mode)

    x, weights = batch(), batch(WIDTH)
    return lambda step: scale(x, weights, "a" * (1 + step // 3))


def leak() -> Step:
    model, x, history = Tower(), batch(), []
    train = trainer(model)

    def step(_: int) -> None:
        train(x)
        with torch.no_grad():
            history.append(model.encoder(x))

    return step


def spike() -> Step:
    train, x = trainer(nn.Sequential(Tower(), Pairwise())), batch()
    return lambda _: train(x)


def slow_rank() -> Step:
    """The last rank has more rows."""
    is_last = distributed.get_rank() == distributed.get_world_size() - 1
    train = trainer(nn.parallel.DistributedDataParallel(Tower(128).to(DEVICE)))
    x = batch(16_000 if is_last else 500, 128)
    return lambda _: train(x)


def even_ranks() -> Step:
    train, x = trainer(nn.parallel.DistributedDataParallel(Tower(128).to(DEVICE))), batch(16_000, 128)
    return lambda _: train(x)


def tiny_ops(x: Tensor) -> Tensor:
    for _ in range(50):
        x = (x + 1).sin()
    return x


def launch_bound() -> Step:
    x = batch(4, 4)
    return lambda _: tiny_ops(x)


def cuda_graph() -> Step:
    x, weights, graph = batch(), batch(WIDTH), torch.cuda.CUDAGraph()
    tiny_ops(x @ weights)
    with torch.cuda.graph(graph):
        tiny_ops(x @ weights)
    return lambda _: graph.replay()


def host_sync() -> Step:
    """The host prepares each piece for as long as the GPU takes over it, and could do so meanwhile."""
    x, weights, labels = batch(1024), batch(WIDTH), torch.rand(400, 400)

    def step(_: int) -> None:
        for _ in range(8):
            labels.exp().sin()
            (x @ weights).sum().item()

    return step


def out_of_memory() -> Step:
    def ask_for_too_much() -> None:
        with contextlib.suppress(torch.OutOfMemoryError):
            torch.empty(1 << 38, device=DEVICE)

    return after(ask_for_too_much)


ANYWHERE = [healthy, reads_loss, mixed, slow_loader, slow_map, hot_python, sleeps, new_shapes, static_argument]
ANYWHERE += [leak, spike]
ON_GPU = [launch_bound, cuda_graph, host_sync, out_of_memory]
ON_RANKS = [slow_rank, even_ranks]
# The stacks of a compiler at work would make a trace of 100 MB.
WITHOUT_STACKS = [sleeps, new_shapes, static_argument, launch_bound, slow_rank, even_ranks]


def record(job: Callable[[], Step], path: Path) -> None:
    step = job()
    schedule = profiler.schedule(wait=1, warmup=UNTRACED_STEPS - 1, active=TRACED_STEPS, repeat=1)
    with profiler.profile(
        schedule=schedule,
        record_shapes=True,
        profile_memory=job in (healthy, mixed, leak, spike, out_of_memory),
        with_stack=job not in WITHOUT_STACKS,
        with_flops=True,
    ) as trace:
        for number in range(UNTRACED_STEPS + TRACED_STEPS):
            step(number)
            trace.step()
    save(trace, path)
    if job is mixed:
        rows = ["name\tcount\tself_cpu_ns\tself_device_ns\tflops"]
        for op in sorted(trace.key_averages(), key=lambda op: op.key):
            times_ns = [round(1000 * time_us) for time_us in (op.self_cpu_time_total, op.self_device_time_total)]
            rows.append("\t".join(map(str, [op.key, op.count, *times_ns, op.flops])))
        path.with_name("key_averages.tsv").write_text("\n".join(rows) + "\n")


def save(trace: profiler.profile, path: Path) -> None:
    """Without this machine's name and folders."""
    with tempfile.TemporaryDirectory() as scratch:
        trace.export_chrome_trace(f"{scratch}/trace.json")
        text = Path(scratch, "trace.json").read_bytes()
    for folder in (scratch, Path(__file__).resolve().parent, sys.prefix, sys.base_prefix):
        text = text.replace(f"{folder}/".encode(), b"")
    text = re.sub(rb'"host_name": "[^"]*"', b'"host_name": "host"', text)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text, mtime=0))


def run_ranks(folder: Path, name: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        # The ranks talk over the loopback interface only.
        shared = {**os.environ, "RENDEZVOUS": f"file://{scratch}/store", "GLOO_SOCKET_IFNAME": "lo"}
        ranks = [subprocess.Popen([sys.executable, __file__, folder, name], env={**shared, "RANK": n}) for n in "01"]
        if any([rank.wait() for rank in ranks]):
            sys.exit("a rank failed")


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    torch.set_num_threads(1)
    folder, jobs = Path(sys.argv[1]), {job.__name__: job for job in ANYWHERE + ON_GPU + ON_RANKS}
    for name in sys.argv[2:] or [job.__name__ for job in ANYWHERE + (ON_GPU if DEVICE == "cuda" else ON_RANKS)]:
        if jobs[name] not in ON_RANKS:
            record(jobs[name], folder / name / "host.pt.trace.json.gz")
        elif rank := os.environ.get("RANK"):
            distributed.init_process_group("gloo", os.environ["RENDEZVOUS"], rank=int(rank), world_size=2)
            record(jobs[name], folder / name / f"rank{rank}.pt.trace.json.gz")
            distributed.destroy_process_group()
        else:
            run_ranks(folder, name)


if __name__ == "__main__":
    main()
