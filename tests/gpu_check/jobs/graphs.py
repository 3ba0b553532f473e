"""CUDA graphs in each capture mode, and around the end of the first window. A GEMM is known by its m."""

from __future__ import annotations

import time
from collections.abc import Callable

import torch

from . import loops, tell


def capture_and_replay(
    name: str,
    m: int,
    stream: torch.cuda.Stream,
    replays: int,
    mode: str = "global",
    meanwhile: Callable[[], object] = lambda: None,
) -> None:
    """The eager call comes last: a kernel that already has a time would open no window for its replays."""
    x, weight = loops.half(512, 1024), loops.half(1024, m)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream, capture_error_mode=mode):
        result = x @ weight
        meanwhile()
        result.relu_()
    results = []
    for _ in range(replays):
        result.zero_()
        graph.replay()
        results.append(result.clone())
    expected = (x @ weight).relu_()
    tell(
        name=name,
        m=m,
        right=all(torch.allclose(each, expected, atol=1e-3) and each.any() for each in results),
    )


def main(replays: int) -> None:
    fill, stream = loops.filler(), torch.cuda.Stream()
    with torch.cuda.stream(stream):  # cuBLAS cannot set itself up for a stream inside a capture
        loops.half(64, 64) @ loops.half(64, 64)
    # The shim's own thread flushes every second, and must not break the strictest mode.
    capture_and_replay("global", 1024, stream, replays, meanwhile=lambda: time.sleep(1.5))
    capture_and_replay("thread_local", 1152, stream, replays, "thread_local")
    capture_and_replay("relaxed", 1280, stream, replays, "relaxed")
    capture_and_replay(
        "across a window's end", 1408, stream, replays, meanwhile=lambda: fill(loops.FIRST_WINDOW)
    )
    fill(4096)  # to the end of the window that the last graph may have opened
    capture_and_replay("between windows", 1536, stream, replays)
