"""Faulty jobs, each run before and after its fix, in the regions "NAME before" and "NAME after"."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from . import tell
from .loops import half

STEPS = 3
# A model, and its forward pass. That is told when to use a fix which changes a line, and so cannot be pasted.
Case = tuple[Any, Callable[[bool], Any]]


def transformer(vocabulary: int, dtype: Any) -> Case:
    blocks = (nn.TransformerEncoderLayer(1024, 8, 4096, 0, batch_first=True, device="cuda") for _ in range(4))
    model = nn.Sequential(*blocks, nn.Linear(1024, vocabulary, device="cuda")).to(dtype)
    x = half(8, 512, 1024).to(dtype)
    return model, lambda _: model(x)


def convolutions() -> Case:
    blocks = (
        nn.Sequential(nn.Conv2d(128, 128, 3, padding=1), nn.BatchNorm2d(128), nn.ReLU()) for _ in range(4)
    )
    model, x = nn.Sequential(*blocks).cuda(), half(64, 128, 56, 56)
    return model, torch.autocast("cuda", torch.bfloat16)(lambda _: model(x))


def attention(dtype: Any) -> Case:
    q, k, v = (half(2, 32, 2048, 128).to(dtype).requires_grad_() for _ in range(3))
    fused = functional.scaled_dot_product_attention
    return None, lambda fixed: fused(q, k, v) if fixed else (q @ k.mT / 128**0.5).softmax(-1) @ v


def math_backend() -> Case:
    layer, x = nn.Linear(1024, 3 * 16 * 36, device="cuda", dtype=torch.half), half(8, 1024, 1024)
    mask = torch.ones(8, 1, 1024, 1024, device="cuda", dtype=torch.bool)

    def forward(fixed: bool) -> Any:
        heads = layer(x).view(8, 1024, 3, 16, 36).permute(2, 0, 3, 1, 4)
        q, k, v = functional.pad(heads, (0, 4)) if fixed else heads
        return functional.scaled_dot_product_attention(q, k, v, attn_mask=mask)

    return layer, forward


def complex_product() -> Case:
    x = torch.randn(4096, 4096, device="cuda", dtype=torch.complex64, requires_grad=True)
    return None, lambda _: x @ x


# A process for each precision, since FP32 work gets other advice beside half precision.
CASES: dict[str, dict[str, Callable[[], Case]]] = {
    "half": {
        "vocabulary": lambda: transformer(32001, torch.bfloat16),
        "nchw": convolutions,
        "attention": lambda: attention(torch.half),
        "math back end": math_backend,
    },
    "single": {
        "fp32": lambda: transformer(32000, torch.float32),
        "fp32 attention": lambda: attention(torch.float32),
        "complex": complex_product,
    },
}


def main(package: str, precision: str) -> None:
    sys.path.insert(0, package)
    import tcwatch

    def measure(region: str, forward: Callable[[bool], Any], fixed: bool) -> Any:
        def step() -> None:
            result = forward(fixed)
            result.backward(result.detach())

        step()
        with tcwatch.region(region):
            for _ in range(STEPS):
                step()
        return tcwatch.report(region=region).to_dict()

    for name, make in CASES[precision].items():
        torch.set_float32_matmul_precision("highest")
        model, forward = make()
        before = measure(f"{name} before", forward, False)
        snippets = [each["snippet"] for each in before["findings"] if each["actionable"] and each["snippet"]]
        for snippet in snippets:
            if snippet["where"] != "line":
                exec(snippet["code"], {"model": model})
        after = measure(f"{name} after", forward, any(snippet["where"] == "line" for snippet in snippets))
        tell(name=name, before=before["summary"], after=after["summary"])
