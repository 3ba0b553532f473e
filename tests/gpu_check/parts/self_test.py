"""`tcwatch doctor --self-test`: known work through cuBLAS, cuBLASLt and cuDNN, with no framework."""

from __future__ import annotations

import json
import os
from pathlib import Path

from ..part import Failed, Part, Skipped

# Each column, and whether it needs a GPU: the null device's libraries launch nothing.
COLUMNS = {"seen": False, "tied": True, "code": True, "timed": True, "judged": False}
NO_CUBLAS = 3


def run(part: Part) -> None:
    part.needs_tcwatch()
    # It takes NVIDIA's libraries from the first python3 in PATH.
    folders = [str(Path(python["executable"]).parent) for python in part.machine.get("pythons", [])[:1]]
    path = ":".join([*folders, os.environ.get("PATH", os.defpath)])
    job = part.start("self-test", [part.kit / "bin" / "tcwatch", "doctor", "--self-test"], PATH=path).wait()
    file = job.folder / "tcwatch-self-test.json"
    if job.process.returncode == NO_CUBLAS:
        raise Skipped(job.error)
    if not file.exists():
        raise Failed(job.error)
    record = json.loads(file.read_text(encoding="utf-8"))
    if part.rehearsal:
        job.log.unlink()  # it reads like the test of a GPU

    cases = [case for case in record["cases"] if "skipped" not in case]
    part.check("the workload ran", not record["problems"], record["problems"])
    for column, needs_gpu in COLUMNS.items():
        failing = [f"{case['name']}: {case['found']}" for case in cases if not case[column]]
        part.check(f"every case is {column}", not failing, failing, needs_gpu)
    differing = [case for case in cases if case["predicted"].split()[0] != case["found"].split()[0]]
    part.measure("cases_that_a_dry_run_gets_wrong", differing)
    part.measure("tiny_gemm", record["overhead"])
