"""PyTorch loops. Each function returns one turn of its loop."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

Turn = Callable[[], object]
GRAPH_KERNELS = 200
FIRST_WINDOW = 50_000  # in launches: Schedule::kFirstWindow


def half(*shape: int) -> Any:
    return (torch.randn(*shape, device="cuda") / shape[-1] ** 0.5).half()


def captured(work: Turn) -> Any:
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        work()  # cuBLAS cannot set itself up inside a capture
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        work()
    return graph


def filler() -> Callable[[int], None]:
    """Launches small kernels on a stream of its own. It allocates nothing, so a capture can be open."""
    small, stream = torch.zeros(32, device="cuda").neg_(), torch.cuda.Stream()
    torch.cuda.synchronize()

    def launch(count: int) -> None:
        with torch.cuda.stream(stream):
            for _ in range(count):
                small.neg_()

    return launch


def gpu_bound() -> Turn:
    """The forward and backward pass of a transformer's MLP."""
    x, up, down = (each.requires_grad_() for each in (half(4096, 2048), half(8192, 2048), half(2048, 8192)))
    gradient, functional = half(4096, 2048), torch.nn.functional

    def turn() -> object:
        result = functional.linear(functional.gelu(functional.linear(x, up)), down)
        return torch.autograd.grad(result, (x, up, down), gradient)

    return turn


def mm_alone() -> Turn:
    small = torch.randn(64, 64, device="cuda")
    return lambda: torch.mm(small, small)


def launch_bound() -> Turn:
    small = torch.randn(64, 64, device="cuda")
    return lambda: torch.mm(small, small).relu_()


def graph_replay() -> Turn:
    """Kernels of a few microseconds each, as in decoding."""
    x, weight = half(16, 1024), half(1024, 1024)

    def work() -> None:
        for _ in range(GRAPH_KERNELS // 2):
            torch.mm(x, weight).relu_()

    graph = captured(work)
    return lambda: (graph.replay(), work)  # the graph reads tensors that only `work` keeps alive
