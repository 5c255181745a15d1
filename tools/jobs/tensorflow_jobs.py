#!/usr/bin/env python3
"""Trace small TensorFlow jobs on the CPU, each with one planted fault or none.

pip install tensorflow-cpu
TF_CPU_ALLOCATOR_USE_BFC=true tensorflow_jobs.py FOLDER [JOB...]
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import tensorflow as tf

WIDTH = 512
UNTRACED_STEPS = 2
TRACED_STEPS = 6
Step = Callable[[int], object]


def trainer(layer: Callable[[tf.Tensor], tf.Tensor] = lambda x: x) -> Callable[..., tf.Tensor]:
    weights = tf.Variable(batch())

    def train(x: tf.Tensor, rate: float = 0.01) -> tf.Tensor:
        with tf.GradientTape() as tape:
            with tf.name_scope("encoder"):
                hidden = tf.tanh(x @ weights)
            loss = tf.reduce_mean(tf.square(layer(hidden) @ weights))
        weights.assign_sub(rate * tape.gradient(loss, weights))
        return hidden

    traced: Callable[..., tf.Tensor] = tf.function(train)
    return traced


def batch(rows: int = WIDTH) -> tf.Tensor:
    return tf.fill((rows, WIDTH), 0.01)


def after(extra: Callable[[], object]) -> Step:
    """The healthy step, with something before it."""
    train, x = trainer(), batch()
    return lambda _: (extra(), train(x))


def fed_by(dataset: tf.data.Dataset) -> Step:
    batches = iter(dataset)
    return after(lambda: next(batches))


def healthy() -> Step:
    return fed_by(tf.data.Dataset.range(100).map(lambda number: number + 1).prefetch(2))


def slow_loader() -> Step:
    def read_from_disk() -> Iterator[int]:
        while True:
            time.sleep(0.04)
            yield 1

    signature = tf.TensorSpec((), tf.int32)
    return fed_by(tf.data.Dataset.from_generator(read_from_disk, output_signature=signature).prefetch(1))


def slow_map() -> Step:
    def whiten(_: tf.Tensor) -> tf.Tensor:
        return tf.linalg.svd(tf.random.normal((700, 700)))[1][0]

    return fed_by(tf.data.Dataset.range(100).map(whiten).batch(2).prefetch(1))


def hot_python() -> Step:
    def score_candidates() -> int:
        total = 0
        for number in range(900_000):
            total += number * number % 7
        return total

    return after(score_candidates)


def sleeps() -> Step:
    """The sleep is in `record`, between the markers, and Python is not traced."""
    return after(lambda: None)


def new_shapes() -> Step:
    train, batches = trainer(), [batch(WIDTH + 8 * more) for more in range(3)]
    return lambda step: train(batches[step // 3])


def static_argument() -> Step:
    train, x = trainer(), batch()
    return lambda step: train(x, 0.1 / (1 + step // 3))


def leak() -> Step:
    train, x, history = trainer(), batch(), []
    return lambda _: history.append(train(x))


def spike() -> Step:
    def pairwise(x: tf.Tensor) -> tf.Tensor:
        with tf.name_scope("pairwise"):
            rows = tf.stop_gradient(x[:160])
            return x + tf.reduce_mean(tf.square(rows[:, None] - rows[None]))

    train, x = trainer(pairwise), batch()
    return lambda _: train(x)


JOBS = [healthy, slow_loader, slow_map, hot_python, sleeps, new_shapes, static_argument, leak, spike]


def record(job: Callable[[], Step], folder: Path) -> None:
    step = job()
    for number in range(UNTRACED_STEPS):
        step(number)
    with tempfile.TemporaryDirectory() as scratch:
        with tf.profiler.experimental.Profile(scratch):
            for number in range(UNTRACED_STEPS, UNTRACED_STEPS + TRACED_STEPS):
                with tf.profiler.experimental.Trace("train", step_num=number, _r=1):
                    step(number)
                if job is sleeps:
                    time.sleep(0.04)
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(next(Path(scratch).rglob("*.xplane.pb")), folder / "host.xplane.pb")


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    jobs = {job.__name__: job for job in JOBS}
    for name in sys.argv[2:] or jobs:
        record(jobs[name], Path(sys.argv[1]) / name)


if __name__ == "__main__":
    main()
