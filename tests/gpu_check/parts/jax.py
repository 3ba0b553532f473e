"""JAX, which looks the libraries up with dlsym, writes GEMMs of its own and builds graphs node by node."""

from __future__ import annotations

from ..launcher import job_command
from ..part import Json, Part
from ..reports import kernels_of, names, ops_of, total

STEPS = 200


def watch_framework(part: Part, name: str, **variables: str) -> Json:
    job = part.watch(name, job_command(part.python(name), f"frameworks.with_{name}", STEPS), **variables)
    part.check("the result is NumPy's", job.facts["error"] < 0.01, job.facts, needs_gpu=True)
    report = part.report(job)
    kernels = kernels_of(report["ops"])
    part.check("every step's kernels were counted", total(kernels, "launches") >= 2 * STEPS, needs_gpu=True)
    part.check("kernels were timed", total(kernels, "gpu_time_ns") > 0, needs_gpu=True)
    on_tensor_cores = total([kernel for kernel in kernels if kernel["tensor_core"]], "launches")
    part.check(
        "the FP16 products are on Tensor Cores", on_tensor_cores >= STEPS, names(kernels), needs_gpu=True
    )
    return report


def run(part: Part) -> None:
    report = watch_framework(part, "jax", XLA_PYTHON_CLIENT_PREALLOCATE="false")
    unread = [kernel for kernel in kernels_of(report["ops"]) if not kernel["code"]]
    part.check("kernels that share a name each have their code", not unread, names(unread), needs_gpu=True)
    # Autotuning launches many more, a few times each.
    own, cublas = (
        [
            kernel
            for kernel in kernels_of(ops_of(report, kind))
            if kernel["tensor_core"] and kernel["launches"] >= STEPS
        ]
        for kind in ("kernel", "gemm")
    )
    if own or cublas:
        part.answer(
            "jax_triton_gemms", f"FP16 products outside cuBLAS: {names(own)}. Inside it: {names(cublas)}."
        )
