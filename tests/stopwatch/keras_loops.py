"""Traces Keras loops of many shapes, each with a stopwatch around it. Usage: keras_loops.py OUT"""

import contextlib
import json
import sys
import time
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

STEPS = 20


def new_model(jit_compile=False):
    layers = [keras.layers.Dense(512, activation="tanh") for _ in range(3)]
    model = keras.Sequential([keras.Input((512,)), *layers, keras.layers.Dense(1)])
    model.compile(optimizer="sgd", loss="mse", jit_compile=jit_compile)
    return model


def batches(is_slow=False):
    def generate():
        while True:
            time.sleep(0.03 if is_slow else 0)
            yield np.ones((1024, 512), "f"), np.ones((1024, 1), "f")

    signature = (tf.TensorSpec((1024, 512)), tf.TensorSpec((1024, 1)))
    return tf.data.Dataset.from_generator(generate, output_signature=signature)


class Stopwatch(keras.callbacks.Callback):
    """Traces and times all the batches after the first few."""

    def __init__(self, folder, is_marked):
        super().__init__()
        self.folder, self.is_marked = folder, is_marked
        self.marker = contextlib.ExitStack()

    def on_train_batch_begin(self, batch, logs=None):
        if batch == 3:
            tf.profiler.experimental.start(str(self.folder))
            self.start_ns = time.perf_counter_ns()
        if self.is_marked:
            self.marker.enter_context(tf.profiler.experimental.Trace("train", step_num=batch, _r=1))

    def on_train_batch_end(self, batch, logs=None):
        self.marker.close()
        if batch == STEPS + 2:
            loop_ns = time.perf_counter_ns() - self.start_ns
            tf.profiler.experimental.stop()
            (self.folder / "stopwatch.json").write_text(json.dumps({"steps": STEPS, "loop_ns": loop_ns}))


def fit(stopwatch, model, data):
    model.fit(data, steps_per_epoch=STEPS + 3, verbose=0, shuffle=False, callbacks=[stopwatch])


def own_loop(stopwatch, is_queued):
    model = new_model()
    step = tf.function(model.train_step)
    batch = next(iter(batches()))
    step(batch)
    tf.config.experimental.set_synchronous_execution(not is_queued)
    for number in range(STEPS + 3):
        stopwatch.on_train_batch_begin(number)
        step(batch)
        if number in (2, STEPS + 2):
            tf.test.experimental.sync_devices()
        stopwatch.on_train_batch_end(number)
    tf.config.experimental.set_synchronous_execution(True)


SHAPES = {
    "fit": lambda stopwatch: fit(stopwatch, new_model(), batches().prefetch(2)),
    "fit_slow_input": lambda stopwatch: fit(stopwatch, new_model(), batches(is_slow=True)),
    "fit_xla": lambda stopwatch: fit(stopwatch, new_model(jit_compile=True), batches()),
    "own_loop_blocking": lambda stopwatch: own_loop(stopwatch, is_queued=False),
    "own_loop_queued": lambda stopwatch: own_loop(stopwatch, is_queued=True),
}

for name, run in SHAPES.items():
    for marking in ("marked", "unmarked"):
        run(Stopwatch(Path(sys.argv[1]) / f"keras_{name}_{marking}", marking == "marked"))
