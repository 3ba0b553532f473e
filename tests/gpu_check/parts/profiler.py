"""torch.profiler or Proton starts in the middle of a watched job, and still gets its kernels."""

from __future__ import annotations

from ..part import Part, Skipped
from ..reports import ops_of, total

STEPS = 50


def run(part: Part) -> None:
    command = part.torch_job("profiler.main", STEPS)
    job = part.watch("profiled", command)
    report = part.report(job)
    calls = total(ops_of(report, "gemm"), "calls")
    part.check("every call was still recorded", calls == job.facts["calls"], calls)
    part.measure("warnings", report["warnings"])

    profiles = job.facts["profiles"]
    part.measure("profiles", profiles)
    whole = [profile["gelu_kernels"] == STEPS for profile in profiles]
    if not all(whole) and not part.rehearsal:
        alone = part.start("profiled-bare", command).wait().facts.get("profiles")
        if not alone or any(profile["gelu_kernels"] != STEPS for profile in alone):
            raise Skipped(f"torch.profiler misses kernels without the shim too: {alone}")
    for which, profile in zip(("first", "second"), profiles):
        part.check(
            f"the {which} profile has its kernels", profile["gelu_kernels"] == STEPS, profile, needs_gpu=True
        )
        plausible = 0 < profile["gelu_us"] < profile["elapsed_us"]
        part.check(f"the {which} profile's times fit the host's clock", plausible, profile, needs_gpu=True)

    job = part.watch("proton", part.torch_job("profiler.with_proton", STEPS))
    part.check("Proton has its kernels", job.facts["saw_gelu"], needs_gpu=True)
