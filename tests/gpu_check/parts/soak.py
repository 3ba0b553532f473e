"""A job that launches as fast as it can does not grow, on the host or on the GPU."""

from __future__ import annotations

from ..launcher import DEFAULT
from ..part import Json, Part
from ..reports import check_evidence, kernels_of, ops_of, total

MOST_GROWTH_MIB = 64
MOST_RECORDS = 3_000_000  # Schedule::kBudget
START_AND_END_SECONDS = 20


def soak(part: Part, shim: str) -> tuple[Json, Json]:
    """Returns the figures and the report."""
    seconds = 1 if part.rehearsal else max(3, part.seconds_left - START_AND_END_SECONDS)
    job = part.watch("soak", part.torch_job("soak.main", seconds), shim)
    report = part.report(job)
    kernels = kernels_of(report["ops"])
    samples = job.told()
    figures = {
        "seconds": round(seconds),
        "launched": samples[-1]["launched"],
        "counted": total(kernels, "launches"),
        "timed": total(kernels, "timed_launches"),
    }
    # Buffers fill in the first quarter. Minima leave out another user of the GPU who comes and goes.
    quarter = len(samples) // 4
    for name in ("host_mib", "gpu_mib"):
        values = [sample[name] for sample in samples]
        growth = round(min(values[-quarter:]) - min(values[quarter : 2 * quarter]), 1)
        figures |= {f"{name}_growth": growth, f"{name}_first": values[0], f"{name}_most": max(values)}
    part.measure("soak", figures, ", ".join(f"{name} {value:,}" for name, value in figures.items()))
    return figures, report


def run(part: Part) -> None:
    figures, report = soak(part, DEFAULT)
    check_evidence(part, report)
    for name in ("host_mib", "gpu_mib"):
        growth = figures[f"{name}_growth"]
        part.check(
            f"{name} grew by under {MOST_GROWTH_MIB}", growth < MOST_GROWTH_MIB, growth, needs_gpu=True
        )
    sampled = 0 < figures["timed"] <= min(MOST_RECORDS, figures["counted"] / 2)
    part.check("a sample of the launches was timed", sampled, figures["timed"], needs_gpu=True)
    # Half of the launches are ReLUs. How many kernels a GEMM takes is cuBLAS's affair.
    missing = figures["launched"] // 2 - total(kernels_of(ops_of(report, "kernel")), "launches")
    close = abs(missing) <= 0.001 * figures["launched"]
    part.check(
        "the launches are counted to within 0.1%", close, f"{missing} ReLUs are missing", needs_gpu=True
    )
