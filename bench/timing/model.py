"""Calls the product's time model, through the library that model.cpp makes."""

import ctypes
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = Path(os.environ.get("TCWATCH_BUILD", ROOT / "build")) / "bench" / "libtiming_bench.so"
if not LIBRARY.exists():
    raise SystemExit(f"{LIBRARY} is missing: build the target timing_bench, or set TCWATCH_BUILD")
library = ctypes.CDLL(str(LIBRARY))

GEMM_SIZES = ["batch", "m", "n", "k"]
CONV_SIZES = [*(f"conv_{size}" for size in "chwkrs"), "pad_h", "pad_w", "stride_h", "stride_w"]
ROUTE = [
    "conv_pass",
    "input",
    "output",
    "cuda_cores",
    "tf32",
    "alignment",
    "converts_layout",
    "trans_a",
    "trans_b",
]
CALL = np.dtype([(name, np.int64) for name in GEMM_SIZES + CONV_SIZES + ROUTE])


def _names(function: Any) -> list[str]:
    function.restype = ctypes.c_char_p
    return [name.strip() for name in function().decode().split(",")]


FACTORS = _names(library.factor_names)
FAMILIES = _names(library.family_names)
MOTIONS = _names(library.motion_names)
TYPES = _names(library.type_names)


def family_of(gpu: str) -> str | None:
    index: int = library.family_of_gpu(gpu.encode())
    return FAMILIES[index] if index >= 0 else None


def evaluate(
    gpu: str, trial: Array | None, calls: Array, fixed: Array | None = None, thresholds: Array | None = None
) -> Array:
    """Returns rows of low, typical and high: nanoseconds, or with `fixed` speed-ups. Fills `thresholds`."""
    if trial is not None and trial.nbytes != library.trial_bytes():
        raise SystemExit("the constants in fit.py are not those of report/timing/machine.hpp")
    ranges = np.empty((len(calls), 3))

    def address(array: Array | None) -> ctypes.c_void_p:
        return ctypes.c_void_p(None if array is None else array.ctypes.data)

    library.evaluate(
        gpu.encode(),
        *map(address, (trial, calls, fixed)),
        ctypes.c_size_t(len(calls)),
        *map(address, (ranges, thresholds)),
    )
    return ranges
