"""Two profiles in the middle of a job. The first starts while the GPU is busy."""

from __future__ import annotations

import time
from pathlib import Path

import torch

from . import tell


def main(steps: int) -> None:
    x = torch.randn(2048, 2048, device="cuda", dtype=torch.float16)
    profiles = []
    for _ in range(2):
        for _ in range(10 * steps):
            torch.mm(x, x).relu_()
        with torch.profiler.profile() as profile:
            started = time.perf_counter()
            for _ in range(steps):
                torch.nn.functional.gelu(torch.mm(x, x))
            torch.cuda.synchronize()
            elapsed = time.perf_counter() - started
            time.sleep(0.05)  # a kernel that seems to end after the profile is left out of it
        kernels = [event for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
        gelu = [kernel.time_range.elapsed_us() for kernel in kernels if "gelu" in kernel.name.lower()]
        profiles.append(
            {
                "kernels": len(kernels),
                "gelu_kernels": len(gelu),
                "gelu_us": sum(gelu),
                "elapsed_us": elapsed * 1e6,
            }
        )
    torch.mm(x, x)
    torch.cuda.synchronize()
    tell(profiles=profiles, calls=2 * 11 * steps + 1)


def with_proton(steps: int) -> None:
    """Triton's profiler, which brings a CUPTI of its own."""
    from triton import profiler

    x = torch.randn(2048, 2048, device="cuda", dtype=torch.float16)
    torch.mm(x, x)
    profiler.start("proton")
    for _ in range(steps):
        torch.nn.functional.gelu(torch.mm(x, x))
    profiler.finalize()
    tell(saw_gelu="gelu" in Path("proton.hatchet").read_text().lower())
