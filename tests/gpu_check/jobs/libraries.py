"""Small cuBLAS jobs, to be read from the shim's report."""

from __future__ import annotations

import ctypes
import time
from contextlib import suppress

from . import Refused, cuda, tell
from .cuda import Gpu, Libraries


def plain_fp32(libraries: Libraries) -> None:
    gpu = Gpu(libraries)
    gpu.gemm(dtype=cuda.CUDA_R_32F)
    gpu.finish()


def emulated(libraries: Libraries) -> None:
    gpu = Gpu(libraries)
    with suppress(Refused):  # the report has the status
        gpu.gemm(n=2048, dtype=cuda.CUDA_R_32F, compute=cuda.CUBLAS_COMPUTE_32F_EMULATED_16BFX9)
    with suppress(Refused):
        gpu.gemm(n=1024, dtype=cuda.CUDA_R_64F, compute=cuda.CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT)
    tell(columns={"BF16x9": 2048, "fixed-point FP64": 1024})
    gpu.finish()


def updated_graph(libraries: Libraries, replays: int) -> None:
    """The two calls are alike enough to get one kernel, so that the update is allowed."""
    gpu, graphs, depths = Gpu(libraries), [], (2048, 2304)
    for k in depths:
        gpu.gemm(k=k)
        with gpu.capture() as graph:
            gpu.gemm(k=k)
        graphs.append(graph)
    executable = gpu.instantiate(graphs[0])
    gpu.cuGraphExecUpdate_v2(executable, graphs[1], ctypes.create_string_buffer(64))
    gpu.replay(executable, replays)
    tell(depths=depths)


def keep_busy(libraries: Libraries, seconds: float) -> None:
    gpu = Gpu(libraries)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        gpu.work(100)
