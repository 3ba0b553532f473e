"""A job's dry run predicts the kernel time of its live run."""

from __future__ import annotations

from pathlib import Path

from ..part import Failed, Part

MOST_ERROR = 0.1


def run(part: Part) -> None:
    gpu = part.machine.get("gpu", {})
    half = "bf16" if gpu.get("capability", 80) >= 80 else "fp16"
    part.needs_tcwatch()
    dry_run = [part.kit / "bin" / "tcwatch", "run", "--dry-run", part.setting.rehearsal or gpu["name"], "--"]
    for precision in [half] if part.rehearsal else [half, "fp32"]:
        command: list[str | Path] = [
            part.python("torch"),
            part.kit / "train.py",
            "--precision",
            precision,
            "--steps",
            "6",
        ]
        dry = part.start(f"dry-{precision}", [*dry_run, *command]).wait()
        if dry.error:
            raise Failed(dry.error)
        predicted = (part.report(dry)["summary"]["step"] or {}).get("predicted_time_ns")
        part.check(f"a dry run in {precision} predicts a whole step", predicted is not None)
        live = (
            None if part.rehearsal else part.report(part.watch(precision, command, "full"))["summary"]["step"]
        )
        ratio = predicted["typical"] / live["gpu_time_ns"] if predicted and live else None
        holds = abs(ratio - 1) <= MOST_ERROR if ratio else None
        part.check(f"in {precision} that is within 10% of the live run", holds, ratio, needs_gpu=True)
        if ratio:
            part.measure(
                precision, ratio, f"{precision}: the dry run predicts {ratio:.2f} times the live step"
            )
