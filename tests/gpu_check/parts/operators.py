"""Traces of other operators, attention's back ends and wasteful forms, to fit the time model to."""

from __future__ import annotations

import time
import zipfile

from ..part import Failed, Part

REHEARSED_CASES = 23  # one in so many


def run(part: Part) -> None:
    every, deadline = REHEARSED_CASES if part.rehearsal else 1, time.monotonic() + 0.7 * part.seconds_left
    job = part.start(
        "traces", part.torch_job("traces.operators", every, deadline), KINETO_LOG_LEVEL="6"
    ).wait()
    if job.error:
        raise Failed(job.error)
    refused = [each["case"] for each in job.told() if "refused" in each]
    traced = len(job.told()) - len(refused)
    part.check("most cases ran", traced > len(refused), refused[:5])
    part.measure("cases", {"traced": traced, "refused": refused}, f"{traced} cases were traced")
    if not part.rehearsal:
        with zipfile.ZipFile(part.output / "operators.zip", "w") as archive:
            for trace in job.folder.glob("*.json.gz"):
                archive.write(trace, trace.name)
