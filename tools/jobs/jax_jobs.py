#!/usr/bin/env python3
"""Trace small JAX jobs, each with one planted fault or none. They use a GPU if there is one.

pip install jax
jax_jobs.py FOLDER [JOB...]
"""

import contextlib
import functools
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

IS_ON_GPU = jax.default_backend() == "gpu"
WIDTH, ROWS = (8192, 8192) if IS_ON_GPU else (512, 512)
UNTRACED_STEPS = 2
TRACED_STEPS = 6
Step = Callable[[int], object]


def loss(weights: jax.Array, x: jax.Array) -> jax.Array:
    return jnp.square(jnp.tanh(x @ weights) @ weights).mean()


@jax.jit
def update(weights: jax.Array, x: jax.Array) -> jax.Array:
    return weights - 0.01 * jax.grad(loss)(weights, x)


def batch(rows: int = ROWS, width: int = WIDTH) -> jax.Array:
    return jax.device_put(np.full((rows, width), 0.01, np.float32))


def after(extra: Callable[[], object]) -> Step:
    """The healthy step, with something before it."""
    weights, x = batch(WIDTH), batch()
    return lambda _: (extra(), update(weights, x).block_until_ready())


def healthy() -> Step:
    return after(lambda: None)


def runs_ahead() -> Step:
    """Healthy too: the host only queues the steps."""
    state, x = [batch(WIDTH)], batch()

    def step(number: int) -> None:
        state[0] = update(state[0], x)
        if number in (UNTRACED_STEPS - 1, UNTRACED_STEPS + TRACED_STEPS - 1):
            state[0].block_until_ready()

    return step


def slow_loader() -> Step:
    def load_batches() -> Iterator[None]:
        while True:
            time.sleep(0.04)
            yield

    batches = load_batches()
    return after(lambda: next(batches))


def slow_map() -> Step:
    image = np.random.default_rng(0).random(3_000_000)

    def augment() -> object:
        with jax.profiler.TraceAnnotation("input: augment"):
            return np.sort(image)

    return after(augment)


def hot_python() -> Step:
    def score_candidates() -> int:
        total = 0
        for number in range(900_000):
            total += number * number % 7
        return total

    return after(score_candidates)


def sleeps() -> Step:
    """The sleep is in `record`, between the markers, and Python is not traced."""
    return healthy()


def new_shapes() -> Step:
    weights, batches = batch(WIDTH), [batch(ROWS + 8 * more) for more in range(3)]
    return lambda step: update(weights, batches[step // 3]).block_until_ready()


def static_argument() -> Step:
    @functools.partial(jax.jit, static_argnames="rate")
    def decay(weights: jax.Array, x: jax.Array, rate: float) -> jax.Array:
        return weights - rate * jax.grad(loss)(weights, x)

    weights, x = batch(WIDTH), batch()
    return lambda step: decay(weights, x, rate=0.1 / (1 + step // 3)).block_until_ready()


def leak() -> Step:
    weights, x, history = batch(WIDTH), batch(), []
    return lambda _: history.append(update(weights, x).block_until_ready())


def spike() -> Step:
    @jax.jit
    def pairwise(x: jax.Array) -> jax.Array:
        return jnp.sort(x[:, None] - x[None], axis=1)[:, 0].sum()

    rows = batch(1024, 256)
    return after(lambda: pairwise(rows))


def launch_bound() -> Step:
    start = batch(4, 4)

    def step(_: int) -> None:
        x = start
        for _ in range(40):
            x = jnp.sin(x)

    return step


def host_sync() -> Step:
    """The host prepares each piece for as long as the GPU takes over it, and could do so meanwhile."""
    weights, x, labels, measure = batch(WIDTH), batch(1024), np.ones(400_000), jax.jit(loss)

    def step(_: int) -> None:
        for _ in range(8):
            np.exp(labels)
            float(measure(weights, x))

    return step


def out_of_memory() -> Step:
    too_much = jax.jit(lambda: jnp.zeros(1 << 36))

    def ask_for_too_much() -> None:
        with contextlib.suppress(jax.errors.JaxRuntimeError, ValueError):
            too_much().block_until_ready()

    return after(ask_for_too_much)


ANYWHERE = [healthy, runs_ahead, slow_loader, slow_map, hot_python, sleeps, new_shapes, static_argument]
# JAX records no allocations on a CPU.
ON_GPU = [leak, spike, launch_bound, host_sync]
WITH_PYTHON = [healthy, slow_loader, hot_python, host_sync]


def record(job: Callable[[], Step], folder: Path) -> None:
    jax.clear_caches()
    step = job()
    for number in range(UNTRACED_STEPS):
        step(number)
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = int(job in WITH_PYTHON)
    with tempfile.TemporaryDirectory() as scratch:
        with jax.profiler.trace(scratch, profiler_options=options):
            for number in range(UNTRACED_STEPS, UNTRACED_STEPS + TRACED_STEPS):
                with jax.profiler.StepTraceAnnotation("train", step_num=number):
                    step(number)
                if job is sleeps:
                    time.sleep(0.04)
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(next(Path(scratch).rglob("*.xplane.pb")), folder / "host.xplane.pb")
        if job is healthy:
            shutil.copy(next(Path(scratch).rglob("*.trace.json.gz")), folder / "host.trace.json.gz")


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    # Source lines then name no folder of this machine.
    jax.config.update("jax_hlo_source_file_canonicalization_regex", r"^.*/(?=jobs/|lib/)")
    jobs = {job.__name__: job for job in [*ANYWHERE, *ON_GPU, out_of_memory]}
    for name in sys.argv[2:] or [job.__name__ for job in ANYWHERE + (ON_GPU if IS_ON_GPU else [])]:
        record(jobs[name], Path(sys.argv[1]) / name)


if __name__ == "__main__":
    main()
