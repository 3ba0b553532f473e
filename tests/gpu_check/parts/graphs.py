"""CUDA graphs give the same results under the shim, and their replays are charged to the captured calls."""

from __future__ import annotations

from ..part import Part
from ..reports import check_evidence, kernels_of, ops_of, total

REPLAYS = 10


def run(part: Part) -> None:
    job = part.watch("graphs", part.torch_job("graphs.main", REPLAYS))
    report = part.report(job)
    check_evidence(part, report)
    for graph in job.told():
        name, ops = graph["name"], ops_of(report, "gemm", m=graph["m"])
        counts = {key: total(ops, key) for key in ("calls", "captured_calls", "replayed_calls")}
        counts |= {key: total(kernels_of(ops), key) for key in ("launches", "timed_launches")}
        part.check(f"{name}: replays give eager mode's results", graph["right"], needs_gpu=True)
        charged = (counts["captured_calls"], counts["replayed_calls"]) == (1, REPLAYS)
        part.check(f"{name}: replays are charged to the captured call", charged, counts, needs_gpu=True)
        of_eager_call = counts["launches"] / (REPLAYS + 1)
        timed = counts["timed_launches"] > of_eager_call
        part.check(f"{name}: replays are timed", timed, counts, needs_gpu=True)
