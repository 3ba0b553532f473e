"""Operators other than plain products, at several sizes. A case makes its tensors and returns its work."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

Work = Callable[[], object]
Cases = Iterator[tuple[str, Callable[[], Work]]]
BF16, FP32 = torch.bfloat16, torch.float32
MATRICES = [(64, 256), (1024, 768), (8192, 1024), (262144, 64), (16384, 4096), (65536, 1500), (2048, 50304)]


def noise(*shape: int, dtype: Any = BF16) -> Any:
    return torch.randn(*shape, device="cuda", dtype=dtype)


def with_backward(forward: Callable[..., Any], *inputs: Any) -> Work:
    leaves = [each.requires_grad_() for each in inputs]

    def work() -> object:
        result = forward(*leaves)
        return torch.autograd.grad(result, leaves, result.detach())

    return work


def rows_of(x: Any, count: int) -> Any:
    return torch.randint(0, len(x), (count,), device="cuda")


ON_A_MATRIX: dict[str, Callable[[Any], Work]] = {
    "add": lambda x: partial(torch.add, x, x.clone()),
    "scale in place": lambda x: partial(x.mul_, 1.001),
    "add a row": lambda x: partial(torch.add, x, x[0].clone()),
    "multiply halves": lambda x: partial(torch.mul, *x.chunk(2, -1)),
    "gelu": lambda x: with_backward(functional.gelu, x),
    "silu": lambda x: with_backward(functional.silu, x),
    "where": lambda x: partial(torch.where, x > 0, x, x.clone()),
    "dropout": lambda x: with_backward(functional.dropout, x),
    "fill": lambda x: partial(x.fill_, 1),
    "cast": lambda x: partial(x.to, FP32 if x.dtype == BF16 else BF16),
    "clone": lambda x: x.clone,
    "transpose": lambda x: x.T.contiguous,
    "swap heads": lambda x: x.view(-1, 16, 4, x.shape[1] // 4).transpose(1, 2).contiguous,
    "slice": lambda x: x[:, :-3].contiguous,
    "pad": lambda x: partial(functional.pad, x, (0, 8)),
    "sum": lambda x: x.sum,
    "sum rows": lambda x: partial(x.sum, 0),
    "sum columns": lambda x: partial(x.sum, 1),
    "argmax": lambda x: partial(x.argmax, 1),
    "softmax": lambda x: with_backward(lambda y: y.softmax(-1), x),
    "log softmax": lambda x: with_backward(lambda y: y.log_softmax(-1), x),
    "layer norm": lambda x: with_backward(
        lambda y, w, b: functional.layer_norm(y, w.shape, w, b), x, x[0].clone(), x[1].clone()
    ),
    "rms norm": lambda x: with_backward(lambda y, w: functional.rms_norm(y, w.shape, w), x, x[0].clone()),
    "cat rows": lambda x: partial(torch.cat, [x, x.clone()]),
    "cat columns": lambda x: partial(torch.cat, x.chunk(2, -1)[::-1], -1),
    "index select": lambda x: partial(x.index_select, 0, rows_of(x, len(x))),
    "index": lambda x: partial(x.__getitem__, rows_of(x, len(x))),
    "index add": lambda x: partial(x.index_add_, 0, rows_of(x, len(x)), x.clone()),
    "embedding": lambda x: with_backward(partial(functional.embedding, rows_of(x, len(x))), x),
    "gather": lambda x: partial(x.gather, 0, rows_of(x, len(x))[:, None].expand_as(x)),
    "scatter add": lambda x: partial(x.scatter_add_, 0, rows_of(x, len(x))[:, None].expand_as(x), x.clone()),
}


def on_matrices() -> Cases:
    def case(make: Callable[[Any], Work], shape: tuple[int, int], dtype: Any) -> Work:
        return make(noise(*shape, dtype=dtype))

    for (name, make), shape, dtype in product(ON_A_MATRIX.items(), MATRICES, (BF16, FP32)):
        yield f"{name} {shape} {dtype}", partial(case, make, shape, dtype)


def on_images() -> Cases:
    def case(make: Callable[[int], Any], shape: tuple[int, ...], layout: Any) -> Work:
        return with_backward(make(shape[1]).cuda().bfloat16(), noise(*shape).contiguous(memory_format=layout))

    layers: dict[str, Callable[[int], Any]] = {
        "batch norm": torch.nn.BatchNorm2d,
        "group norm": partial(torch.nn.GroupNorm, 32),
        "max pool": lambda _: torch.nn.MaxPool2d(3, 2, 1),
        "upsample": lambda _: torch.nn.Upsample(scale_factor=2),
    }
    shapes = [(8, 64, 32, 32), (64, 128, 56, 56), (128, 512, 14, 14)]
    layouts = torch.contiguous_format, torch.channels_last
    for (name, make), shape, layout in product(layers.items(), shapes, layouts):
        yield f"{name} {shape} {layout}", partial(case, make, shape, layout)


def optimisers() -> Cases:
    def case(kind: Any, count: int, side: int, options: dict[str, bool]) -> Work:
        weights = [noise(side, side, dtype=FP32).requires_grad_() for _ in range(count)]
        for weight in weights:
            weight.grad = torch.randn_like(weight)
        step: Work = kind(weights, lr=1e-3, **options).step
        return step

    forms = [{"foreach": True}, {"fused": True}]
    for kind, (count, side), form in product(
        (torch.optim.AdamW, torch.optim.SGD), [(64, 256), (24, 2048)], forms
    ):
        yield f"{kind.__name__} {count} x {side} {form}", partial(case, kind, count, side, form)


def attention() -> Cases:
    def case(backend: Any, shape: tuple[int, ...], mask: str, dtype: Any) -> Work:
        batch, heads, queries, keys, size = shape
        allowed = (
            torch.ones(batch, 1, queries, keys, device="cuda", dtype=torch.bool) if mask == "mask" else None
        )

        def forward(q: Any, k: Any, v: Any) -> Any:
            with sdpa_kernel(backend):
                return functional.scaled_dot_product_attention(q, k, v, allowed, is_causal=mask == "causal")

        inputs = [noise(batch, heads, length, size, dtype=dtype) for length in (queries, keys, keys)]
        return with_backward(forward, *inputs) if queries > 1 else partial(forward, *inputs)

    fused = SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION
    shapes = [
        (32, 12, 197, 197, 64),
        (16, 12, 512, 512, 64),
        (1, 24, 4608, 4608, 128),
        (32, 12, 1, 2048, 128),
    ]
    for backend, shape, mask in product(fused, shapes, ("none", "causal", "mask")):
        yield f"attention {backend.name} {shape} {mask}", partial(case, backend, shape, mask, BF16)
    for backend, size in product(fused, (32, 40, 64, 72, 80, 96, 128, 160, 256)):
        shape = (4, 16, 2048, 2048, size)
        yield f"attention {backend.name} {shape} none", partial(case, backend, shape, "none", BF16)
    for backend, shape in product((SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH), shapes):
        yield f"attention {backend.name} {shape} fp32", partial(case, backend, shape, "none", FP32)


def wasteful_forms() -> Cases:
    def shared_matrix(batch: int, rows: int, width: int) -> Work:
        x, weight = noise(batch, rows, width), noise(width, width)
        return lambda: (torch.bmm(x, weight.expand(batch, -1, -1)), x @ weight)

    def tiny(batch: int, side: int, columns: int) -> Work:
        return partial(torch.bmm, noise(batch, side, side), noise(batch, side, columns))

    def experts(count: int, rows: int, width: int) -> Work:
        x, weights = noise(count * rows, width), noise(count, width, width)
        ends = torch.arange(1, count + 1, device="cuda", dtype=torch.int32) * rows
        return lambda: (x[:rows] @ weights[0].T, torch._grouped_mm(x, weights.mT, ends))

    def patches(count: int, window: tuple[int, ...], width: int) -> Work:
        x, weight = noise(count, 3, *window), noise(width, 3, *window)
        convolve = functional.conv3d if len(window) == 3 else functional.conv2d
        return lambda: (convolve(x, weight, stride=window), x.flatten(1) @ weight.flatten(1).T)

    def distances(rows: int, width: int) -> Work:
        x = noise(rows, width, dtype=FP32)
        return partial(torch.cdist, x, x, compute_mode="donot_use_mm_for_euclid_dist")

    def short(rows: int, inputs: int, outputs: int) -> Work:
        return with_backward(functional.linear, noise(rows, inputs), noise(outputs, inputs), noise(outputs))

    sizes: dict[Callable[..., Work], Any] = {
        shared_matrix: product((64, 1024), (1, 2, 4, 16, 64, 128), (512, 2048)),
        tiny: product((4096, 1 << 20), (2, 3, 4, 8, 16), (1, 4)),
        experts: product((8, 128), (16, 128, 1024), (768, 2048)),
        patches: product((256, 4096), ((2, 14, 14), (2, 16, 16), (14, 14), (16, 16)), (1152,)),
        distances: product((512, 4096), (3, 64, 256)),
        short: product((1, 8, 50, 256, 1024), (256, 768, 4096), (256, 3072)),
    }
    for make, rows in sizes.items():
        for row in rows:
            yield f"{make.__name__} {row}", partial(make, *row)


GROUPS = {each.__name__: each for each in (on_matrices, on_images, optimisers, attention, wasteful_forms)}
