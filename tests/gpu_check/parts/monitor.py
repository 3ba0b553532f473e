"""`tcwatch run`, which samples NVML beside the job."""

from __future__ import annotations

import json

from ..launcher import job_command
from ..part import Failed, Part
from ..reports import check_evidence


def run(part: Part) -> None:
    part.answer(
        "gpm_without_root",
        part.start("gpm", job_command(part.python(), "gpm.main")).wait().facts.get("answer"),
    )

    part.needs_tcwatch()
    busy = part.ctypes_job("libraries.keep_busy", 0.2 if part.rehearsal else 4)
    job = part.start("run", [part.kit / "bin" / "tcwatch", "run", "--", *busy]).wait()
    if job.error:
        raise Failed(job.error)
    report = json.loads((job.captures / "report.json").read_text(encoding="utf-8"))
    check_evidence(part, report)
    signals = {
        signal["name"]: signal["value"] for signal in report["signals"] if "nvml" in signal["source"].lower()
    }
    part.measure("nvml", signals, f"NVML: {signals}")
    # A container may withhold NVML. The report must then say so.
    excuses = [warning["message"] for warning in report["warnings"] if "NVML" in warning["message"]]
    busy_seen = any(signals.values()) if signals or not excuses else None
    part.check("NVML saw the busy GPU", busy_seen, signals or excuses, needs_gpu=True)
