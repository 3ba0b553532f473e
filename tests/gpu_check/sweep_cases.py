"""The shapes and types that the sweep times."""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

# PyTorch has INT8 and FP8 products only as TN, and with m and k multiples of 8 and of 16.
ELEMENT_BYTES = {"fp16": 2, "bf16": 2, "tf32": 4, "fp32": 4, "fp64": 8, "int8": 1, "fp8": 1}
MOST_FP64_FLOPS = 1.5e11  # most GPUs would take seconds over more


@dataclass(frozen=True)
class Case:
    """Sizes are named as the CSV's columns. A GEMM's are cuBLAS's: column-major."""

    origin: str
    op: str
    dtype: str  # a key of ELEMENT_BYTES
    layout: str = ""
    batch: int = 1
    m: int | None = None
    n: int | None = None
    k: int | None = None
    conv_pass: str | None = None
    conv_c: int | None = None
    conv_k: int | None = None
    side: int = 0  # of the image
    window: int = 0  # the filter's side
    stride: int = 0
    # Any of these puts a case in the second file.
    offset_a: int | None = None  # in bytes
    offset_b: int | None = None
    offset_c: int | None = None
    groups: int | None = None
    heads: int | None = None
    sequence: int | None = None
    head_size: int | None = None
    attention: str | None = None  # fused or unfused
    attention_pass: str | None = None  # fwd or fwd+bwd

    @property
    def flops(self) -> float:
        return 2.0 * self.batch * (self.m or 0) * (self.n or 0) * (self.k or 0)


def shortfalls(dtype: str) -> list[int]:
    """How many elements short of 16 bytes' worth a size can be, one for each alignment that results."""
    return [count for count in (1, 2, 4) if count * ELEMENT_BYTES[dtype] < 16]


def types() -> Iterator[Case]:
    cubes = [(side, side, side) for side in (256, 512, 1024, 2048, 4096, 8192)]
    weights = [(3072, 768), (768, 3072), (4096, 4096), (11008, 4096), (4096, 11008), (50304, 768)]
    layers = [(m, n, k) for (m, k), n in product(weights, (32, 256, 1024, 4096))]
    for (m, n, k), dtype in product(cubes + layers, ELEMENT_BYTES):
        yield Case("types", "gemm", dtype, "TN", m=m, n=n, k=k)
    floats = [dtype for dtype, size in ELEMENT_BYTES.items() if size > 1]
    for (m, n, k), layout, dtype in product([*cubes[2:5], (768, 3072, 16384)], ("NN", "NT"), floats):
        yield Case("types", "gemm", dtype, layout, m=m, n=n, k=k)
    for (m, n, k), dtype in product([(1024, 1024, 64), (64, 1024, 1024), (128, 128, 128)], floats):
        yield Case("types", "gemm", dtype, "NN", 96, m, n, k)


def misaligned() -> Iterator[Case]:
    shapes = [
        (4096, 4096, 4096),
        (3072, 2048, 768),
        (1024, 512, 4096),
        (50304, 4096, 768),
        (11008, 8192, 4096),
    ]
    for (m, n, k), dtype, layout in product(shapes, ELEMENT_BYTES, ("TN", "NN", "NT")):
        aligned = Case("misaligned", "gemm", dtype, layout, m=m, n=n, k=k)
        if ELEMENT_BYTES[dtype] > 1:
            steps = list(product("mnk", shortfalls(dtype)))
        elif layout == "TN":
            steps = [("n", 1), ("m", 8), ("k", 8)] if dtype == "int8" else [("n", 1)]
        else:
            continue
        yield aligned
        for name, short in steps:
            yield replace(aligned, **{name: getattr(aligned, name) - short})


def convolution(origin: str, dtype: str, layout: str, c: int, k: int, side: int, window: int = 3) -> Case:
    return Case(
        origin,
        "conv",
        dtype,
        layout,
        32,
        conv_pass="fwd",
        conv_c=c,
        conv_k=k,
        side=side,
        window=window,
        stride=1,
    )


def layouts() -> Iterator[Case]:
    resnet = [
        (3, 64, 224, 7),
        (64, 64, 56, 3),
        (64, 256, 56, 1),
        (128, 128, 28, 3),
        (256, 256, 14, 3),
        (512, 512, 7, 3),
    ]
    for layer, dtype, layout in product(resnet, ("fp16", "bf16", "tf32", "fp32"), ("NCHW", "NHWC")):
        case = convolution("layouts", dtype, layout, *layer)
        for conv_pass in ("fwd", "dgrad", "wgrad"):
            yield replace(case, conv_pass=conv_pass, stride=2 if case.window == 7 else 1)


def channels() -> Iterator[Case]:
    for dtype, layout in product(("fp16", "tf32"), ("NHWC", "NCHW")):
        for count in (128, 127, 126, 124):
            yield convolution("channels", dtype, layout, count, count, 56)
    for groups in (8, 16, 32, 64):
        yield replace(convolution("groups", "fp16", "NHWC", 128, 128, 56), groups=groups)
    for dtype, layout in product(("fp16", "tf32"), ("NHWC", "NCHW")):
        yield replace(convolution("depthwise", dtype, layout, 128, 128, 56), groups=128)


def held_out() -> Iterator[Case]:
    """Random layers, which the time model is scored on and never fitted to."""
    draw = random.Random(0)
    for _ in range(32):
        m, n, k = (round(2 ** draw.uniform(3.5, 7.5)) * 64 for _ in range(3))
        layout = draw.choice(("TN", "NN", "NT"))
        for dtype, size in ELEMENT_BYTES.items():
            aligned = Case("held-out", "gemm", dtype, layout if size > 1 else "TN", m=m, n=n, k=k)
            yield aligned
            if dtype in ("bf16", "tf32"):
                name = draw.choice("mn" if layout == "NT" else "mk")
                yield replace(aligned, **{name: getattr(aligned, name) - draw.choice(shortfalls(dtype))})
    for _ in range(24):
        side, window = draw.choice((10, 20, 40, 80)), draw.choice((1, 3, 3, 5))
        c, k = (draw.choice((2, 3, 4, 6, 8)) * 1280 // side for _ in range(2))
        layout, conv_pass = draw.choice(("NCHW", "NHWC")), draw.choice(("fwd", "dgrad", "wgrad"))
        for dtype in ("fp16", "tf32", "fp32"):
            yield replace(convolution("held-out", dtype, layout, c, k, side, window), conv_pass=conv_pass)


def attention() -> Iterator[Case]:
    shapes = [(32, 12, 197, 64), (16, 12, 512, 64), (8, 16, 1024, 64), (2, 32, 2048, 128), (1, 8, 4096, 128)]
    for shape, dtype, passes, how in product(
        shapes, ("fp16", "tf32"), ("fwd", "fwd+bwd"), ("fused", "unfused")
    ):
        batch, heads, sequence, size = shape
        case = Case(
            "attention", "attention", dtype, batch=batch, heads=heads, sequence=sequence, head_size=size
        )
        yield replace(case, attention=how, attention_pass=passes)


def pointers() -> Iterator[Case]:
    for (m, n, k), dtype in product(
        [(4096, 4096, 4096), (3072, 2048, 768)], ("fp16", "bf16", "tf32", "fp64")
    ):
        aligned = Case("pointers", "gemm", dtype, "TN", m=m, n=n, k=k)
        for offset in (count * ELEMENT_BYTES[dtype] for count in shortfalls(dtype)):
            yield from (
                replace(aligned, offset_a=offset),
                replace(aligned, offset_b=offset),
                replace(aligned, offset_c=offset),
            )


def all_cases() -> list[Case]:
    """The kinds advance together, so a sweep that runs out of time has some of each. Pointers come last: a
    fault at a misaligned address would end the process."""
    kinds = [list(kind()) for kind in (types, misaligned, layouts, channels, held_out, attention)]
    places = {case: index / len(cases) for cases in kinds for index, case in enumerate(cases)}
    ordered = [*sorted(places, key=places.__getitem__), *pointers()]
    return [case for case in ordered if case.dtype != "fp64" or case.flops <= MOST_FP64_FLOPS]
