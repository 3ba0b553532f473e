"""Training gives the same bits with the shim as without it."""

from __future__ import annotations

from ..launcher import DEFAULT, Job
from ..part import Failed, Part, Skipped
from ..reports import check_evidence, ops_of


def run(part: Part) -> None:
    def start(label: str, shim: str | None = None) -> Job:
        job = part.start(label, part.torch_job("training.main"), shim, CUBLAS_WORKSPACE_CONFIG=":4096:8")
        return job if part.shares_gpu else job.wait()

    watched, bare = start("watched", DEFAULT), start("bare")
    if bare.wait().error:
        raise Skipped(f"it fails without the shim: {bare.error}")
    if watched.wait().error:
        raise Failed(f"only under the shim, {watched.error}")

    claim = "losses and weights are the same, bit for bit"
    if watched.facts != bare.facts and start("bare-again").wait().facts != bare.facts:
        part.check(claim, None, "two runs without the shim differ too")
    else:
        detail = {"watched": watched.facts, "bare": bare.facts}
        part.check(claim, watched.facts == bare.facts, None if part.rehearsal else detail)
    losses = [float(loss) for loss in bare.facts["losses"]]
    part.check("the model learned something to compare", 0 < losses[-1] < losses[0], needs_gpu=True)

    report = part.report(watched)
    check_evidence(part, report)
    part.check(
        "both GEMMs and convolutions were seen", bool(ops_of(report, "gemm") and ops_of(report, "conv"))
    )
    part.check("the process wrote its own report", any(watched.captures.glob("*.json")))
