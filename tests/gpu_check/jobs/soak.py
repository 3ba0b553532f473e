"""Launches as fast as it can, and tells how much memory is in use."""

from __future__ import annotations

import resource
import time
from pathlib import Path

import torch

from . import loops, tell

SAMPLES = 40


def main(seconds: float) -> None:
    eager, replay = loops.launch_bound(), loops.graph_replay()
    started, launched = time.monotonic(), 0
    for sample in range(SAMPLES + 1):
        while time.monotonic() - started < seconds * sample / SAMPLES:
            for _ in range(20):
                replay()
                eager()
                launched += loops.GRAPH_KERNELS + 2
            torch.cuda.synchronize()
        free, total = torch.cuda.mem_get_info()
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
        tell(launched=launched, host_mib=resident >> 20, gpu_mib=(total - free) >> 20)
