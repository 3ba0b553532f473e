"""What each of CUPTI's callbacks costs, with no shim."""

from __future__ import annotations

from ..launcher import job_command
from ..part import Failed, Part, Skipped


def run(part: Part) -> None:
    libraries = part.machine.get("libraries", {})
    if "cupti" not in libraries:
        raise Skipped("no CUPTI was found")
    command = job_command(part.python("torch"), "callback_costs.main", libraries, 1 if part.rehearsal else 60)
    job = part.start("costs", command).wait()
    if job.error or "refused" in job.facts:
        raise Failed(job.error or job.facts["refused"])
    seconds = job.facts["seconds"]
    added = {name: round(1e9 * (each - seconds["none"])) for name, each in seconds.items() if name != "none"}
    row = ", ".join(f"{name} {ns:+} ns" for name, ns in added.items())
    part.measure("costs", job.facts | {"added_ns": added}, f"a turn of {seconds['none'] * 1e6:.1f} us: {row}")
