"""Open points of CUPTI, each put to the real library by a small client, with no shim."""

from __future__ import annotations

from ..launcher import TimedOut
from ..part import Part, Skipped

# A probe that provokes CUPTI names the point that its crash or hang answers.
PROBES = {
    "probe_modules.launches": None,
    "probe_records.in_capture": "flush_in_capture",
    "probe_records.late_graphs": "graph_made_without_records",
    "probe_records.at_exit": None,
    "probe_modules.cukernel": None,
    "probe_clients.second_callbacks": None,
    "probe_clients.timestamps": None,
    "probe_clients.several_subscribers": "multiple_subscribers",
    "probe_clients.forked": "fork_after_subscribing",
    "probe_clients.two_copies": "two_cupti_copies",
}
NEEDS_A_DRIVER = "probe_clients.two_copies"  # NVIDIA's own CUPTI cannot start on the null device
SECONDS_EACH = 20


def run(part: Part) -> None:
    if "cupti" not in part.machine.get("libraries", {}):
        raise Skipped("no CUPTI was found")
    for probe, provoked in PROBES.items():
        if part.rehearsal and probe == NEEDS_A_DRIVER:
            continue
        job = part.start(probe, part.ctypes_job(probe))
        try:
            error = job.wait(SECONDS_EACH).error
        except TimedOut:
            error = f"{probe} hung"
        facts = job.facts
        stage, refused = facts.pop("stage", None), facts.pop("refused", None)
        if provoked and stage and error and job.process.returncode != 1:  # 1 is an error of ours
            facts[provoked], error = f"The client broke {stage}: {error}.", None
        for point, answer in facts.items():
            part.answer(point, answer)
        if refused:
            part.check(f"{probe} ran to its end", None, refused, needs_gpu=True)
        else:
            part.check(f"{probe} ran to its end", not error, error and f"{stage or 'at first'}, {error}")
        if part.seconds_left <= 0:
            raise TimedOut(f"the time ran out with {probe}")
    part.check("CUPTI answered", bool(part.outcome.answers), needs_gpu=True)
