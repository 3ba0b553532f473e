"""Times shapes and types that the public timings lack, with no shim. A pass under it names the kernels."""

from __future__ import annotations

import re
import time
from collections import Counter
from contextlib import suppress

from ..files import replace_file
from ..launcher import TimedOut
from ..part import Failed, Json, Part
from ..sweep_answers import answers, best_rates
from ..sweep_cases import all_cases
from ..sweep_table import Row, table

# Of the part's time. A call that was begun must still end, and the report be read.
TIMING_SHARE, NAMING_SHARE = 0.6, 0.7
REHEARSED_CASES = slice(None, None, 7)


def catalogue_id(part: Part, name: str) -> str:
    with suppress(OSError):
        named = part.launcher.tcwatch(
            "run", "-o", "named", "--dry-run", name, "--", "printenv", "TCWATCH_DRY_RUN"
        )
        if named.returncode == 0:
            return named.stdout.strip()
    return "-".join(re.findall(r"\w+", name.lower()))


def run(part: Part) -> None:
    def keep(report: Json) -> None:
        for file, extra in (("sweep.csv", False), ("sweep-extra.csv", True)):
            replace_file(part.output / file, table(list(rows.values()), extra, in_every_row))
        for point, answer in answers(list(rows.values()), report, gpu).items():
            part.answer(point, answer)

    gpu = part.machine.get("gpu", {"name": "unknown", "capability": None, "sm_count": None})
    in_every_row = {"gpu": gpu["name"], "gpu_id": catalogue_id(part, gpu["name"])}
    if part.rehearsal:
        in_every_row |= {"time_us": "", "timing": "", "tf32": "", "origin": "rehearsal"}
    cases = all_cases()
    numbers = list(range(len(cases)))[REHEARSED_CASES if part.rehearsal else slice(None)]

    deadline = time.monotonic() + TIMING_SHARE * part.seconds_left
    job = part.start("timed", part.torch_job("sweep.timed", numbers, deadline))
    with suppress(TimedOut):
        job.wait()
    told = job.told()
    rows = {
        each["number"]: Row(cases[each["number"]], each["time_us"], each["tf32"])
        for each in told
        if each.get("time_us")
    }
    keep({"ops": []})
    refused = Counter(
        f"{cases[each['number']].dtype}: {each['refused']}" for each in told if "refused" in each
    )
    counts = {"timed": len(rows), "refused": refused, "not_reached": len(numbers) - len(told)}
    part.measure(
        "cases",
        counts,
        f"{len(rows)} of {len(numbers)} cases were timed, and {sum(refused.values())} refused",
    )
    part.measure("best_tflops", best_rates(list(rows.values())))
    part.check("the timing ran to its end", not job.error, job.error)
    if len(rows) <= len(told) / 2:
        raise Failed(f"most cases were not timed: {job.error or refused.most_common(1)}")
    if part.machine.get("tcwatch_problem"):
        return

    deadline = time.monotonic() + NAMING_SHARE * part.seconds_left
    job = part.start("named-kernels", part.torch_job("sweep.once", list(rows), deadline), "full").wait()
    part.check("the cases run under the shim", not job.error, job.error)
    report = part.report(job)
    named = [rows[each["number"]] for each in job.told()]
    for row in named:
        row.find_op(report)
    keep(report)
    # Grouped convolutions and attention may bypass the libraries.
    strangers = [
        vars(row.case) for row in named if not row.op and not row.case.groups and not row.case.attention
    ]
    part.check("the libraries were called with each row's sizes", not strangers, strangers[:5])
