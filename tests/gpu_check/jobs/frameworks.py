"""The same few layers in JAX and in CuPy, against NumPy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from . import tell


def layers(library: Any, x: Any, weight: Any) -> Any:
    for _ in range(4):  # enough kernels for XLA to make a graph of them
        x = library.tanh(x @ weight) + x[::-1]
    return x


def compare(
    step: Callable[..., Any], to_gpu: Callable[..., Any], to_host: Callable[..., Any], steps: int
) -> None:
    inputs = (numpy.random.default_rng(0).standard_normal((2, 1024, 1024)) / 32).astype("float16")
    on_gpu = [to_gpu(each) for each in inputs]
    for _ in range(steps):
        result = step(*on_gpu)
    expected = layers(numpy, *inputs.astype("float32"))
    error = numpy.linalg.norm(to_host(result).astype("float32") - expected) / numpy.linalg.norm(expected)
    tell(error=float(numpy.nan_to_num(error, nan=1, posinf=1)))


def with_jax(steps: int) -> None:
    import jax

    gpu = jax.devices("gpu")[0]
    compare(
        jax.jit(lambda *inputs: layers(jax.numpy, *inputs)),
        lambda x: jax.device_put(x, gpu),
        numpy.asarray,
        steps,
    )


def with_cupy(steps: int) -> None:
    import cupy

    compare(lambda *inputs: layers(cupy, *inputs), cupy.asarray, cupy.asnumpy, steps)
