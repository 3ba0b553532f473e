"""Open points of cuBLAS and of graphs, from the reports of small jobs under the shim."""

from __future__ import annotations

from ..part import Json, Part
from ..reports import kernels_of, names, ops_of, total

REPLAYS = 7


def route(ops: list[Json]) -> str:
    kernels = kernels_of(ops)
    if any(op["failed_calls"] for op in ops):
        return f"refused ({ops[0]['failure']})"
    units = {kernel["tensor_core"] for kernel in kernels}
    where = (
        "Tensor Cores" if True in units else "CUDA cores" if units == {False} else "units that are unknown"
    )
    return f"on {where} ({names(kernels, 2)})"


def run(part: Part) -> None:
    job = part.watch("override", part.ctypes_job("libraries.plain_fp32"), NVIDIA_TF32_OVERRIDE="1")
    ops = ops_of(part.report(job), "gemm")
    part.check("the FP32 GEMM has its kernels", bool(kernels_of(ops)), needs_gpu=True)
    part.answer("tf32_override_1", f"With it, a default FP32 GEMM runs {route(ops)}.")

    job = part.watch("emulation", part.ctypes_job("libraries.emulated"), CUBLAS_EMULATION_STRATEGY="eager")
    report = part.report(job)
    found = [f"{name} {route(ops_of(report, 'gemm', n=n))}" for name, n in job.facts["columns"].items()]
    where = f"On compute capability {report['devices'][0]['compute_capability']}"
    part.answer("emulation", f"{where}, with {report['sources'][0]['libraries']}: {'; '.join(found)}.")

    job = part.watch("update", part.ctypes_job("libraries.updated_graph", REPLAYS))
    claim = "replays after an update are charged to the new call"
    if "refused" in job.facts:
        return part.check(claim, None, job.facts["refused"], needs_gpu=True)
    report = part.report(job)
    old, new = (total(ops_of(report, "gemm", k=k), "replayed_calls") for k in job.facts["depths"])
    part.check(claim, (old, new) == (0, REPLAYS), {"old": old, "new": new}, needs_gpu=True)
    part.answer(
        "graph_update", f"Of {REPLAYS} replays, the shim charged {new} to the new call and {old} to the old."
    )
