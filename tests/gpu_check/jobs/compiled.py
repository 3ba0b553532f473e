"""A compiled function. Its first call launches through Triton, and the later ones replay a graph."""

from __future__ import annotations

from typing import Any

import torch

from . import tell


def layer(x: Any, weight: Any) -> Any:
    return torch.tanh(x @ weight) * 2 + x


def main(steps: int) -> None:
    x, weight = (torch.randn(1024, 1024, device="cuda", dtype=torch.float16) / 8 for _ in range(2))
    compiled = torch.compile(layer, mode="reduce-overhead")
    with torch.no_grad():
        results = [compiled(x, weight).clone() for _ in range(steps)]
    expected = layer(x, weight)
    tell(close=all(torch.allclose(result, expected, atol=0.02) for result in results))
