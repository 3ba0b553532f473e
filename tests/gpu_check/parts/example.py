"""The README's example, under a bare LD_PRELOAD."""

from __future__ import annotations

from ..part import Part
from ..reports import check_evidence


def run(part: Part) -> None:
    has_bf16 = part.machine.get("gpu", {}).get("capability", 80) >= 80
    options = ["--precision", "bf16" if has_bf16 else "fp16", "--vocab", "50257", "--steps", "3"]
    job = part.watch("example", [part.python("torch"), part.kit / "train.py", *options])
    report = part.report(job)
    check_evidence(part, report)
    found = [
        finding["message"] for finding in report["findings"] if finding["cause"] == "unaligned_dimension"
    ]
    part.check("the odd vocabulary is found", any("50257" in message for message in found), found)
    part.check("the summary was printed", b"tcwatch" in job.log.read_bytes())
    part.measure("summary", report["summary"], report["summary"]["headline"])
