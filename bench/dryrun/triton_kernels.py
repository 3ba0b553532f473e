"""Two Triton kernels that only their machine code tells apart."""

from typing import Any

import triton
import triton.language as tl


@triton.jit
def with_dot(data: tl.tensor) -> None:
    tile = data + tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    tl.store(tile, tl.dot(tl.load(tile), tl.load(tile)).to(tl.float16))


@triton.jit
def without_dot(data: tl.tensor) -> None:
    tile = data + tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    tl.store(tile, tl.load(tile) * tl.load(tile))


def launch(matrix: Any) -> None:
    with_dot[(1,)](matrix)
    without_dot[(1,)](matrix)
