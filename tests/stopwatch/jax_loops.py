"""Traces JAX loops of many shapes, each with a stopwatch around it. Usage: jax_loops.py OUT"""

import contextlib
import functools
import json
import os
import sys
import time
from pathlib import Path

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"

import jax
import jax.numpy as jnp
from jax.sharding import NamedSharding, PartitionSpec

STEPS = 20


def update(weights, batch, rate=1e-3):
    def loss(weights):
        return jnp.mean(jnp.tanh(jnp.tanh(batch @ weights) @ weights) ** 2)

    return weights - rate * jax.grad(loss)(weights)


def shapes(weights, batch):
    """Each way to write a step, as a function from the weights to the next weights."""
    jitted = jax.jit(update)
    nameless = jax.jit(lambda weights, batch: update(weights, batch))
    partial = jax.jit(functools.partial(update, rate=1e-2))
    compiled = jitted.lower(weights, batch).compile()
    clip = jax.jit(lambda weights: jnp.clip(weights @ jnp.eye(len(weights)), -1, 1))
    mesh = jax.sharding.Mesh(jax.devices(), ("rows",))
    sharded = jax.device_put(batch, NamedSharding(mesh, PartitionSpec("rows")))

    def with_pause(weights):
        time.sleep(0.03)
        return jitted(weights, batch)

    return {
        "plain": lambda weights: jitted(weights, batch),
        "lambda": lambda weights: nameless(weights, batch),
        "partial": lambda weights: partial(weights, batch),
        "compiled": lambda weights: compiled(weights, batch),
        "two_functions": lambda weights: clip(jitted(weights, batch)),
        "two_devices": lambda weights: jitted(weights, sharded),
        "pause": with_pause,
    }


def trace(folder, step, weights, is_marked, is_blocking):
    for _ in range(3):
        weights = step(weights).block_until_ready()
    with jax.profiler.trace(folder):
        start_ns = time.perf_counter_ns()
        for number in range(STEPS):
            with jax.profiler.StepTraceAnnotation("train", step_num=number) if is_marked else contextlib.nullcontext():
                weights = step(weights)
                if is_blocking:
                    weights.block_until_ready()
        weights.block_until_ready()
        loop_ns = time.perf_counter_ns() - start_ns
    (folder / "stopwatch.json").write_text(json.dumps({"steps": STEPS, "loop_ns": loop_ns}))


def main():
    weights = jax.random.normal(jax.random.key(0), (512, 512)) / 30
    batch = jax.random.normal(jax.random.key(1), (1024, 512))
    for name, step in shapes(weights, batch).items():
        for marking in ("marked", "unmarked"):
            for blocking in ("blocking", "queued"):
                folder = Path(sys.argv[1]) / f"jax_{name}_{marking}_{blocking}"
                trace(folder, step, weights, marking == "marked", blocking == "blocking")


main()
