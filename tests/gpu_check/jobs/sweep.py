"""Times the sweep's cases by graph replay, or calls each once for the shim to name its kernel."""

from __future__ import annotations

import math
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

from ..sweep_cases import Case, all_cases
from . import tell

Call = Callable[[], Any]
TYPES = {
    "fp16": "half",
    "bf16": "bfloat16",
    "tf32": "float",
    "fp32": "float",
    "fp64": "double",
    "int8": "int8",
    "fp8": "float8_e4m3fn",
}
GRAPH_MS, MOST_CALLS_IN_A_GRAPH, REPLAYS = 1.0, 20, 5
# TF32's rounding moves a result by about 3e-4 of its norm, and FP32's by a hundredth of that.
LEAST_TF32_ERROR = 1e-4


class Operands:
    def __init__(self) -> None:
        # Zeros would run faster than real data does.
        self.noise = torch.randn(1 << 26, device="cuda")

    def tensor(self, dtype: str, shape: tuple[Any, ...], offset_bytes: int | None = None) -> Any:
        element = getattr(torch, TYPES[dtype])
        skipped = (offset_bytes or 0) // torch.empty(0, dtype=element).element_size()
        count = skipped + math.prod(shape)
        values = self.noise[:count] if count <= len(self.noise) else self.noise.repeat(4)[:count]
        return (values * (32 if dtype == "int8" else 1)).to(element)[skipped:].view(shape)

    def matrix(self, case: Case, rows: Any, columns: Any, transposed: bool, offset_bytes: int | None) -> Any:
        batch = (case.batch,) if case.batch > 1 else ()
        stored = self.tensor(
            case.dtype, (*batch, *((columns, rows) if transposed else (rows, columns))), offset_bytes
        )
        return stored.transpose(-1, -2) if transposed else stored

    def gemm(self, case: Case) -> Call:
        """Column-major C = A B is row-major C' = B' A'."""
        a = self.matrix(case, case.k, case.m, case.layout[0] == "T", case.offset_a)
        b = self.matrix(case, case.n, case.k, case.layout[1] == "T", case.offset_b)
        if case.dtype == "int8":
            return lambda: torch._int_mm(b, a)
        if case.dtype == "fp8":
            one = torch.ones((), device="cuda")
            return lambda: torch._scaled_mm(b, a, scale_a=one, scale_b=one, out_dtype=torch.bfloat16)
        c = self.matrix(case, case.n, case.m, False, case.offset_c)
        return lambda: (torch.bmm if case.batch > 1 else torch.mm)(b, a, out=c)

    def conv(self, case: Case) -> Call:
        assert case.conv_c
        layout = torch.channels_last if case.layout == "NHWC" else torch.contiguous_format
        groups = case.groups or 1
        images = self.tensor(case.dtype, (case.batch, case.conv_c, case.side, case.side))
        filters = self.tensor(case.dtype, (case.conv_k, case.conv_c // groups, case.window, case.window))
        side = (case.side - 1) // case.stride + 1
        gradient = self.tensor(case.dtype, (case.batch, case.conv_k, side, side))
        images, filters, gradient = (
            each.contiguous(memory_format=layout) for each in (images, filters, gradient)
        )
        geometry = [case.stride] * 2, [case.window // 2] * 2, [1, 1], False, [0, 0], groups
        if case.conv_pass == "fwd":
            return lambda: torch.convolution(images, filters, None, *geometry)
        wanted = [case.conv_pass == "dgrad", case.conv_pass == "wgrad", False]
        backward = torch.ops.aten.convolution_backward
        return lambda: backward(gradient, images, filters, None, *geometry, wanted)[wanted.index(True)]

    def attention(self, case: Case) -> Call:
        assert case.head_size
        shape, scale = (case.batch, case.heads, case.sequence, case.head_size), case.head_size**-0.5
        backward = case.attention_pass == "fwd+bwd"
        q, k, v = (
            self.tensor(case.dtype, shape).roll(shift, 2).requires_grad_(backward) for shift in range(3)
        )

        def call() -> Any:
            if case.attention == "fused":
                result = torch.nn.functional.scaled_dot_product_attention(q, k, v)
            else:
                result = torch.softmax(q @ k.transpose(-1, -2) * scale, -1) @ v
            return torch.autograd.grad(result, (q, k, v), result.detach()) if backward else result

        return call


def allow_tf32(allowed: bool) -> None:
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = allowed


def ran_in_tf32(call: Call) -> bool:
    result = call().clone()
    allow_tf32(False)
    return bool((call() - result).norm() > LEAST_TF32_ERROR * result.norm())


def milliseconds(work: Call, times: int) -> float:
    """The runs are queued back to back, so the host's part is hidden."""
    events = [torch.cuda.Event(enable_timing=True) for _ in range(times + 1)]
    for event in events:
        work()
        event.record()
    events[-1].synchronize()
    return float(statistics.median(start.elapsed_time(end) for start, end in zip(events, events[1:])))


def microseconds_a_call(call: Call) -> float:
    roughly = milliseconds(call, 1)
    calls = max(1, min(MOST_CALLS_IN_A_GRAPH, int(GRAPH_MS / max(roughly, 1e-3))))
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()  # torch.cuda.graph would collect garbage each time, which takes longer than a case
    try:
        for _ in range(calls):
            call()
    finally:
        graph.capture_end()
    return 1e3 * milliseconds(graph.replay, REPLAYS if roughly < 20 * GRAPH_MS else 1) / calls


def each_case(numbers: list[int], deadline: float, work: Callable[[Case, Call], dict[str, object]]) -> None:
    cases = all_cases()
    with torch.cuda.stream(torch.cuda.Stream()):  # the default stream cannot be captured
        operands = Operands()
        for number in numbers:
            if time.monotonic() > deadline:
                return
            case = cases[number]
            allow_tf32(case.dtype == "tf32")
            try:
                facts = work(case, getattr(operands, case.op)(case))
            except (
                RuntimeError,
                AttributeError,
                TypeError,
                ValueError,
            ) as error:  # this GPU or PyTorch lacks it
                facts = {"refused": str(error).partition("\n")[0][:200]}
            torch.cuda.synchronize()
            torch.cuda.empty_cache()  # each graph has a pool of its own
            tell(number=number, **facts)


def timed(numbers: list[int], deadline: float) -> None:
    def work(case: Case, call: Call) -> dict[str, object]:
        time_us = microseconds_a_call(call)
        return {
            "time_us": time_us,
            "tf32": case.dtype == "tf32" and case.op != "attention" and ran_in_tf32(call),
        }

    each_case(numbers, deadline, work)


def once(numbers: list[int], deadline: float) -> None:
    def work(_: Case, call: Call) -> dict[str, object]:
        call()
        return {}

    each_case(numbers, deadline, work)
