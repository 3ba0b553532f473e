"""What parts ask of tcwatch's JSON reports."""

from __future__ import annotations

from collections.abc import Iterable

from .part import Json, Part

LOST_EVIDENCE = {
    "no_cupti",
    "cupti_error",
    "stepped_aside",
    "internal_error",
    "dropped_records",
    "incomplete",
}


def ops_of(report: Json, kind: str, **shape: object) -> list[Json]:
    return [op for op in report["ops"] if op["kind"] == kind and shape.items() <= (op["shape"] or {}).items()]


def kernels_of(ops: Iterable[Json]) -> list[Json]:
    return [kernel for op in ops for kernel in op["kernels"]]


def kernels_named(report: Json, *words: str) -> list[Json]:
    return [kernel for kernel in kernels_of(report["ops"]) if any(word in kernel["name"] for word in words)]


def total(things: Iterable[Json], name: str) -> int:
    return sum(thing.get(name) or 0 for thing in things)


def names(kernels: Iterable[Json], most: int = 3) -> str:
    distinct = sorted({kernel["name"][:120] for kernel in kernels})
    return (
        ", ".join(distinct[:most]) + (f" and {len(distinct) - most} more" if distinct[most:] else "")
        or "none"
    )


def check_evidence(part: Part, report: Json) -> None:
    """What must hold of any job that called the libraries and ended normally, with no other profiler."""
    warnings = [warning["message"] for warning in report["warnings"] if warning["code"] in LOST_EVIDENCE]
    part.check("no evidence was lost", not warnings, warnings)
    called = [op for op in report["ops"] if op["calls"] > op["failed_calls"]]
    part.check("library calls were seen", bool(called))
    untied = [op["id"] for op in called if not op["kernels"]]
    part.check("each has its kernels", not untied, untied, needs_gpu=True)
    part.check("kernels were timed", total(kernels_of(called), "gpu_time_ns") > 0, needs_gpu=True)
