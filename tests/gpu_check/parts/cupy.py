"""CuPy, which links its own CUDA runtime and compiles kernels at run time."""

from __future__ import annotations

from ..part import Part
from ..reports import check_evidence
from .jax import watch_framework


def run(part: Part) -> None:
    check_evidence(part, watch_framework(part, "cupy"))
