"""Finds the interpreters, NVIDIA's libraries and the GPU, and tries whether the kit's programs start here."""

from __future__ import annotations

import os
import platform
import sys
from contextlib import suppress
from pathlib import Path

from ..launcher import DEFAULT, TimedOut, job_command
from ..part import Failed, Json, Part, Skipped

MOST_PYTHONS = 24


def find_pythons(part: Part) -> list[Json]:
    """Those with PyTorch first, then those that bring NVIDIA's libraries."""
    distinct = {(Path(path).parent.resolve(), Path(path).resolve()): path for path in part.setting.pythons}
    jobs = []
    found: dict[tuple[str, str], Json] = {}
    for number, path in enumerate(list(distinct.values())[:MOST_PYTHONS]):
        with suppress(OSError):
            jobs.append(part.start(f"python-{number}", job_command(path, "survey.interpreter")))
    patience = part.seconds_left / 2
    for job in jobs:
        with suppress(TimedOut):
            if facts := job.wait(part.seconds_left - patience).facts:
                found.setdefault((facts["prefix"], facts["version"]), facts)
    return sorted(
        found.values(), key=lambda each: ("torch" not in each["packages"], not each["brings_cublas"])
    )


def tcwatch_problem(part: Part) -> str | None:
    starts = [str(part.kit / "bin" / "tcwatch"), "--version"]
    try:
        return part.launcher.start("tcwatch", starts, DEFAULT).wait().error
    except OSError as error:  # built for another processor, or for another C library's loader
        return str(error)


def run(part: Part) -> None:
    machine = part.outcome.machine
    machine.update(system=platform.platform(), cores=len(os.sched_getaffinity(0)))
    machine["spare_libraries_used"] = sorted(os.listdir(part.kit / "needed"))
    machine["pythons"] = pythons = find_pythons(part)
    machine["libraries"] = libraries = pythons[0]["libraries"] if pythons else {}
    if part.setting.rehearsal:
        named = part.launcher.tcwatch("run", "-o", "named", "--dry-run", part.setting.rehearsal, "--", "true")
        if named.returncode == 2:
            machine["gpu_problem"] = "there is no null device"
            raise Failed(named.stderr.strip())
    if problem := tcwatch_problem(part):
        machine["tcwatch_problem"] = problem
    part.save()

    job = part.start("gpu", job_command(sys.executable, "survey.gpu")).wait()
    if "gpu" not in job.facts:
        machine["gpu_problem"] = "there is no GPU"
        raise Skipped(f"there is no GPU ({job.facts.get('refused') or job.error}); --dry-run h100 rehearses")
    machine["gpu"] = job.facts["gpu"]
    remedy = "pack a build for older systems, as docs/internals/gpu-check.md says"
    part.check("tcwatch and its shim start here", not problem, problem and f"{problem}; {remedy}")
    cupti = libraries.get("cupti", "")
    if "/nvidia/" in cupti and cupti.endswith(".12"):
        part.answer("cuda12_wheel_folder", f"It is {cupti[cupti.rindex('nvidia/') :]}.")
