"""A job that takes the report's advice gains what the report said, and is then healthy."""

from __future__ import annotations

from ..part import Failed, Json, Part

# Two runs of the same kernels can differ by this much.
NOISE = 1.05


def compare(part: Part, name: str, before: Json, after: Json) -> None:
    # Which cases are faulty depends on the GPU.
    if before["diagnosis"] == "healthy" or not before["speedup"]:
        return part.check(f"{name}: a gain is predicted", None, before["headline"], needs_gpu=True)
    part.check(f"{name}: the fix leaves it healthy", after["diagnosis"] == "healthy", after["headline"])
    if part.rehearsal:
        return
    gain = before["kernel_time_ns"] / after["kernel_time_ns"]
    low, typical, high = (before["speedup"][key] for key in ("low", "typical", "high"))
    note = f"{name}: {gain:.2f}x, predicted {typical:.2f}x ({low:.2f} to {high:.2f})"
    part.measure(name, {"measured": gain, "predicted": before["speedup"]}, note)
    part.check(f"{name}: it gains no less than predicted", gain * NOISE >= low, note)


def run(part: Part) -> None:
    package = str(part.kit / "lib" / "tcwatch-python")
    for precision in ("half", "single"):
        job = part.start(precision, part.torch_job("fixes.main", package, precision), "full").wait()
        if job.error:
            raise Failed(job.error)
        for told in job.told():
            compare(part, told["name"], told["before"], told["after"])
