"""torch.compile: Triton's launches, and Inductor's graph replays. Triton needs a C compiler."""

from __future__ import annotations

from ..part import Part
from ..reports import check_evidence, kernels_named, names, total

STEPS = 8


def run(part: Part) -> None:
    job = part.watch("compiled", part.torch_job("compiled.main", STEPS), TORCHINDUCTOR_COMPILE_THREADS="1")
    part.check("the result is eager mode's", job.facts["close"], needs_gpu=True)
    report = part.report(job)
    check_evidence(part, report)
    triton = kernels_named(report, "triton_")
    part.check("Triton's kernels were counted", total(triton, "launches") >= STEPS, names(triton))
    unread = [kernel for kernel in triton if not kernel["code"]]
    part.check("their machine code was read", bool(triton) and not unread, names(unread))
