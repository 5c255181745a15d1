#!/usr/bin/env python3
"""Trace two JAX programs on the CPU, and save JAX's own figures for their memory beside each capture.

pip install jax
record_programs.py FOLDER
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp

Weights = dict[str, jax.Array]
STEP_COUNT = 3
SIZES = ["argument", "output", "alias", "temp"]


def attend(x: jax.Array, weights: Weights) -> tuple[jax.Array, None]:
    queries, keys, values = (x @ weights[name] for name in "qkv")
    scores = jax.nn.softmax(jnp.einsum("bqd,bkd->bqk", queries, keys))
    return x + jnp.einsum("bqk,bkd->bqd", scores, values), None


def attention_step(weights: Weights, momentum: Weights, x: jax.Array) -> tuple[Weights, Weights]:
    """Layers in a loop, with recomputation, and an optimiser whose state is donated."""

    def loss(weights: Weights) -> jax.Array:
        return jnp.square(jax.lax.scan(jax.checkpoint(attend), x, weights)[0]).mean()

    momentum = jax.tree.map(lambda old, new: 0.9 * old + new, momentum, jax.grad(loss)(weights))
    return jax.tree.map(lambda old, change: old - 0.01 * change, weights, momentum), momentum


def convolution_step(filters: Weights, images: jax.Array) -> tuple[Weights, jax.Array]:
    """Strided convolutions on bfloat16 images, with a branch and a sort."""

    def loss(filters: Weights) -> jax.Array:
        x = images.astype(jnp.float32)
        for name in sorted(filters):
            x = jax.nn.relu(jax.lax.conv(x, filters[name], (2, 2), "SAME"))
        return jnp.sort(x.reshape(len(x), -1))[:, -8:].mean()

    value, gradients = jax.value_and_grad(loss)(filters)
    halved = jax.tree.map(lambda gradient: gradient / 2, gradients)
    return jax.lax.cond(value > 1, lambda: halved, lambda: gradients), value


def record(folder: Path, step: Callable[..., Any], make_arguments: Callable[[], Any], donated: tuple[int, ...]) -> None:
    compiled = jax.jit(step, donate_argnums=donated).lower(*make_arguments()).compile()
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0
    arguments = [make_arguments() for _ in range(STEP_COUNT)]
    with jax.profiler.trace(folder / step.__name__, profiler_options=options):
        for of_step in arguments:
            jax.block_until_ready(compiled(*of_step))
    sizes = {f"{size}_bytes": getattr(compiled.memory_analysis(), f"{size}_size_in_bytes") for size in SIZES}
    (folder / step.__name__ / "sizes.json").write_text(json.dumps(sizes))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    jax.config.update("jax_platforms", "cpu")

    def layers() -> Weights:
        return {name: jnp.full((4, 48, 48), 0.01) for name in "qkv"}

    def filters() -> Weights:
        return {"first": jnp.full((16, 3, 5, 5), 0.01), "second": jnp.full((24, 16, 3, 3), 0.01)}

    folder = Path(sys.argv[1])
    record(folder, attention_step, lambda: (layers(), layers(), jnp.ones((6, 200, 48))), (0, 1))
    record(folder, convolution_step, lambda: (filters(), jnp.ones((10, 3, 45, 45), jnp.bfloat16)), ())


if __name__ == "__main__":
    main()
