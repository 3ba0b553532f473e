"""A run whose launch callbacks pause between windows tells what a full one does."""

from __future__ import annotations

from collections import Counter

from ..part import Json, Part
from ..reports import check_evidence, kernels_of, ops_of, total

MOST_COUNT_ERROR, MOST_SHARE_ERROR = 0.02, 0.02


def launches_by_name(report: Json) -> Counter[str]:
    counts: Counter[str] = Counter()
    for kernel in kernels_of(report["ops"]):
        counts[kernel["name"]] += kernel["launches"]
    return counts


def shares(report: Json) -> dict[str, float]:
    times = report["summary"]["estimated_time_ns"]
    return {verdict: time / sum(times.values()) for verdict, time in times.items()}


def run(part: Part) -> None:
    command = part.torch_job("pauses.main", 1 if part.rehearsal else 200)
    job = part.watch("sampled", command)
    sampled, full = part.report(job), part.report(part.watch("full", command, "full"))
    check_evidence(part, sampled)
    estimated, exact = launches_by_name(sampled), launches_by_name(full)
    part.check(
        "every kernel is found", not exact.keys() - estimated.keys(), list(exact.keys() - estimated.keys())
    )
    error = sum(abs(estimated[name] - count) for name, count in exact.items()) / sum(exact.values())
    part.check("launch counts are within 2%", error <= MOST_COUNT_ERROR, f"{error:.2%}")
    if part.rehearsal:
        return
    unheard = sampled["summary"]["estimated_launches"] / sampled["summary"]["kernel_launches"]
    part.check("the callbacks paused", unheard > 0.25, f"for {unheard:.0%} of the launches")
    part.check(
        "the run is complete",
        sampled["sources"][0]["complete"] and not sampled["warnings"],
        sampled["warnings"],
    )
    weaker = [op["id"] for op in ops_of(sampled, "gemm") if op["evidence"] != "machine_code"]
    part.check("every product has its machine code", not weaker, weaker)
    replayed = total(ops_of(sampled, "gemm", n=2 * job.facts["late_rows"]), "replayed_calls")
    part.check("replays are counted in a pause", replayed == job.facts["replays"], replayed)
    points = max(abs(share - shares(full)[verdict]) for verdict, share in shares(sampled).items())
    part.check("each verdict's share is within 2 points", points <= MOST_SHARE_ERROR, f"{100 * points:.2f}")
    note = f"{unheard:.0%} of {sum(exact.values()):,} launches unheard, "
    note += f"counts {error:.2%} off, shares {100 * points:.2f} points"
    part.measure("pauses", {"unheard": unheard, "count_error": error, "share_error": points}, note)
