"""The job of levels.py. For each loop named on standard input, it prints the seconds that one turn took."""

import contextlib
import sys
import time
from collections.abc import Callable

import torch

small = torch.randn(64, 64, device="cuda")
large = torch.randn(4096, 4096, device="cuda", dtype=torch.float16)

LOOPS: dict[str, tuple[Callable[[], object], int]] = {
    "mm": (lambda: torch.mm(small, small), 2000),
    "mm+relu": (lambda: torch.mm(small, small).relu_(), 2000),
    "large mm": (lambda: torch.mm(large, large), 100),
}

for line in sys.stdin:
    turn, turns = LOOPS[line.strip()]
    with torch.profiler.profile(record_shapes=True) if "--profile" in sys.argv else contextlib.nullcontext():
        started = time.perf_counter()
        for _ in range(turns):
            turn()
        torch.cuda.synchronize()
        seconds = time.perf_counter() - started
    print(seconds / turns, flush=True)
