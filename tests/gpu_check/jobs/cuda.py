"""The driver and cuBLAS through ctypes, for jobs that need no framework."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import byref, c_size_t, c_uint64, c_void_p
from typing import Any

from . import Refused

Libraries = dict[str, str]
CUDA_R_32F, CUDA_R_64F, CUDA_R_16F = 0, 1, 2
CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32F_EMULATED_16BFX9, CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT = 68, 78, 79
CU_STREAM_NON_BLOCKING = 1
CU_STREAM_CAPTURE_MODE_GLOBAL = 0
BUFFER_BYTES = 64 << 20


class Api:
    """Functions that return a status, as attributes that raise Refused. They are found as a linked program's
    are, so that a preloaded library comes first."""

    def __init__(self, *paths: str) -> None:
        try:
            self.loaded = [ctypes.CDLL(path, ctypes.RTLD_GLOBAL) for path in paths]
        except OSError as error:
            raise Refused(error) from None
        self.scope = ctypes.CDLL(None)

    def status(self, name: str, *arguments: object) -> int:
        if not hasattr(self.scope, name):
            raise Refused(f"there is no {name}")
        return int(getattr(self.scope, name)(*arguments))

    def __getattr__(self, name: str) -> Callable[..., None]:
        def call(*arguments: object) -> None:
            if status := self.status(name, *arguments):
                raise Refused(f"{name} returned {status}")

        return call

    def made(self, name: str, *arguments: object, kind: Any = c_void_p) -> Any:
        """What the function gives through its first parameter."""
        result = kind()
        getattr(self, name)(byref(result), *arguments)
        return result


class Gpu(Api):
    def __init__(self, libraries: Libraries) -> None:
        super().__init__("libcuda.so.1", libraries["cublas"])
        self.cuInit(0)
        self.context = self.made("cuDevicePrimaryCtxRetain", self.made("cuDeviceGet", 0, kind=ctypes.c_int))
        self.cuCtxSetCurrent(self.context)
        self.a, self.b, self.c, workspace = buffers = [
            self.made("cuMemAlloc_v2", c_size_t(BUFFER_BYTES)) for _ in range(4)
        ]
        for buffer in buffers:
            self.cuMemsetD8_v2(buffer, 0x3C, c_size_t(BUFFER_BYTES))  # an ordinary number in every type
        self.cuStreamSynchronize(None)
        self.stream = self.made("cuStreamCreate", CU_STREAM_NON_BLOCKING)
        self.cublas = self.made("cublasCreate_v2")
        self.cublasSetStream_v2(self.cublas, self.stream)
        # Without one, cuBLAS would add allocations to a captured graph.
        self.cublasSetWorkspace_v2(self.cublas, workspace, c_size_t(BUFFER_BYTES))

    def gemm(
        self,
        m: int = 2048,
        n: int = 2048,
        k: int = 2048,
        dtype: int = CUDA_R_16F,
        compute: int = CUBLAS_COMPUTE_32F,
    ) -> None:
        one, zero = (struct.pack("d" if dtype == CUDA_R_64F else "f", value) for value in (1, 0))
        a, b, c = (self.a, dtype, m), (self.b, dtype, k), (self.c, dtype, m)
        self.cublasGemmEx(self.cublas, 0, 0, m, n, k, one, *a, *b, zero, *c, compute, -1)

    def finish(self) -> None:
        self.cuStreamSynchronize(self.stream)

    def work(self, gemms: int = 10) -> None:
        for _ in range(gemms):
            self.gemm()
        self.finish()

    @contextmanager
    def capture(self) -> Iterator[c_void_p]:
        graph = c_void_p()
        self.cuStreamBeginCapture_v2(self.stream, CU_STREAM_CAPTURE_MODE_GLOBAL)
        try:
            yield graph
        finally:
            self.cuStreamEndCapture(self.stream, byref(graph))

    def instantiate(self, graph: c_void_p) -> Any:
        return self.made("cuGraphInstantiateWithFlags", graph, c_uint64(0))

    def replay(self, executable: c_void_p, times: int) -> None:
        for _ in range(times):
            self.cuGraphLaunch(executable, self.stream)
        self.finish()
