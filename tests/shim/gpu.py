"""What the tests' jobs import to drive the stand-in GPU (tests/standin/standin.hpp)."""

import ctypes
import json
import os
from contextlib import contextmanager
from ctypes import byref, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path

cuda = ctypes.CDLL(None)
LIBRARIES = Path(os.environ["STANDIN_LIBRARIES"])
DATA = c_void_p(0x10000)
FP32, FP16 = 0, 2
EXTENDED, DROPPED, ZERO_TIME, FAILS, UNNAMED, OVERLAPS, UNFINISHED, LARGE_GRID = (
    1 << bit for bit in range(8)
)

_planned = {"kernels": [], "status": 0}


def launch(name, duration_ns, quirks=0):
    cuda.standin_launch(name.encode(), c_uint64(duration_ns), quirks)


def launch_many(name, duration_ns, times, quirks=0):
    cuda.standin_launch_many(name.encode(), c_uint64(duration_ns), quirks, c_uint64(times))


def set_pace(percent=100, gap_ns=1000):
    cuda.standin_set_pace(percent, c_uint64(gap_ns))


def totals():
    names = ["kernels", "records", "windows", "waits", "pool_limit", "launch_callbacks", "function_callbacks"]
    values = (c_uint64 * len(names))()
    cuda.standin_totals(values)
    return dict(zip(names, values, strict=True))


def print_totals():
    print(json.dumps(totals()))


@ctypes.CFUNCTYPE(ctypes.c_int, c_void_p)
def _script(_call):
    for kernel in _planned["kernels"]:
        launch(*kernel)
    return _planned["status"]


cuda.standin_script(_script)


def plan(*kernels, status=0):
    """What each library call launches and returns from now on."""
    _planned.update(kernels=kernels, status=status)


def load(name="kernels"):
    return cuda.standin_load(name and bytes(LIBRARIES / "standin" / f"{name}.cubin"))


def module(name):
    return made(cuda.cuModuleLoad, bytes(LIBRARIES / "standin" / f"{name}.cubin"))


def function(name, duration_ns, module=None):
    cuda.standin_define(name.encode(), c_uint64(duration_ns))
    return made(cuda.cuModuleGetFunction, module, name.encode())


def real(library):
    """Loads one of NVIDIA's libraries, for its descriptors."""
    return ctypes.CDLL(json.loads((LIBRARIES / "toolchain.json").read_text())[library], ctypes.RTLD_GLOBAL)


def made(function, *arguments):
    """The handle that `function` gives through its first parameter."""
    result = c_void_p()
    assert function(byref(result), *arguments) == 0
    return result


def gemm_arguments(handle, m, n=2048, k=512, dtype=FP16):
    return handle, 0, 0, m, n, k, DATA, DATA, dtype, m, DATA, dtype, k, DATA, DATA, dtype, m, 68, -1


def gemm(m=1024, math_mode=0, **options):
    handle = made(cuda.cublasCreate_v2)
    cuda.cublasSetMathMode(handle, math_mode)
    return cuda.cublasGemmEx(*gemm_arguments(handle, m, **options))


class Followers(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("duration_ns", c_uint64),
        ("count", c_uint64),
        ("quirks", ctypes.c_uint),
    )


def repeat(times, m, kernel, duration_ns, *followers, dtype=FP16):
    """So many GEMMs, much faster than from Python. A follower is (name, duration_ns, count[, quirks])."""
    launches = [Followers(name.encode(), *rest) for name, *rest in [(kernel, duration_ns, 1), *followers]]
    cuda.standin_repeat(c_uint64(times), m, dtype, (Followers * len(launches))(*launches), len(launches))


def lt_layout(rows, columns):
    return made(cuda.cublasLtMatrixLayoutCreate, FP16, c_uint64(rows), c_uint64(columns), c_int64(rows))


def lt_matmul(a, b, c, algorithm=None):
    operation = made(cuda.cublasLtMatmulDescCreate, 68, FP32)
    chosen = algorithm and (c_uint64 * 8)(*algorithm)
    operands = DATA, DATA, a, DATA, b, DATA, DATA, c, DATA, c
    return cuda.cublasLtMatmul(None, operation, *operands, chosen, None, c_size_t(0), None)


@contextmanager
def captured():
    graph = c_void_p()
    cuda.cuStreamBeginCapture_v2(None, 0)
    yield graph
    cuda.cuStreamEndCapture(None, byref(graph))


def kernel_node(name, duration_ns, module=None):
    """A CUDA_KERNEL_NODE_PARAMS."""
    return (c_uint64 * 9)(function(name, duration_ns, module).value, *[1 << 32 | 1] * 3)


def instantiate(graph):
    return made(cuda.cuGraphInstantiateWithFlags, graph, c_uint64(0))


def replay(executable, times):
    for _ in range(times):
        cuda.cuGraphLaunch(executable, None)
