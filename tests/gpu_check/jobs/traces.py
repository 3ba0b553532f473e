"""Records PyTorch's operators with their sizes and their kernels' times, as traces that tcwatch reads."""

from __future__ import annotations

import gc
import gzip
import json
import runpy
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from . import tell
from .operator_cases import GROUPS, Work

KEPT = {"cpu_op", "user_annotation", "kernel", "gpu_memcpy", "gpu_memset"}
LAUNCHES = {"cuda_runtime", "cuda_driver"}
NOISE_BYTES = 24 << 30


@contextmanager
def traced(name: str) -> Iterator[None]:
    """Writes NAME.json.gz, without the events that launch nothing, and without the host's name."""
    with torch.profiler.profile(record_shapes=True) as profile:
        yield
        torch.cuda.synchronize()
    profile.export_chrome_trace("trace.json")
    trace = json.loads(Path("trace.json").read_text(errors="replace"), strict=False)
    Path("trace.json").unlink()
    events = [event for event in trace["traceEvents"] if event.get("cat") in KEPT]
    launched = {event.get("args", {}).get("correlation") for event in events}
    events += [
        event
        for event in trace["traceEvents"]
        if event.get("cat") in LAUNCHES and event["args"].get("correlation") in launched
    ]
    kept = {key: trace[key] for key in ("schemaVersion", "deviceProperties") if key in trace}
    Path(f"{name}.json.gz").write_bytes(gzip.compress(json.dumps(kept | {"traceEvents": events}).encode()))


def trace_case(name: str, make: Callable[[], Work]) -> None:
    """It runs once to warm up, and then inside a range of its name."""
    try:
        work = make()
        work()
        with torch.profiler.record_function(name):
            work()
        tell(case=name)
    except (RuntimeError, AttributeError) as error:  # this GPU or PyTorch lacks it
        tell(case=name, refused=str(error).partition("\n")[0][:200])


def operators(every: int, deadline: float) -> None:
    for group, cases in GROUPS.items():
        with traced(group):
            for name, make in list(cases())[::every]:
                if time.monotonic() < deadline:
                    trace_case(name, make)


def scripts(commands: list[list[str]]) -> None:
    """Runs each script twice in this process, and keeps the second run."""
    for sys.argv in commands:
        name = "-".join([Path(sys.argv[0]).stem, *sys.argv[1:]])
        try:
            runpy.run_path(sys.argv[0], run_name="__main__")
            gc.collect()
            torch.cuda.empty_cache()
            # Empty tensors are cut from this block. Zeros would run faster than real data does.
            torch.empty(NOISE_BYTES // 2, device="cuda", dtype=torch.bfloat16).normal_(0, 0.05)
            with traced(name):
                runpy.run_path(sys.argv[0], run_name="__main__")
            tell(case=name)
        except Exception as error:
            tell(case=name, refused=repr(error)[:200])
        torch.set_float32_matmul_precision("highest")
        torch.backends.cudnn.allow_tf32 = True
        torch.backends.cuda.enable_mem_efficient_sdp(True)
