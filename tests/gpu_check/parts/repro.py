"""`tcwatch repro`'s scripts run, and what they measure is set beside the predicted range."""

from __future__ import annotations

import re
from pathlib import Path

from ..part import Json, Part

CAUSES = {"unaligned_dimension", "fp32_in_mixed_run", "unfused_attention"}
LARGEST_ERROR = 0.02  # half precision gives under a quarter of this
SPEEDUP = re.compile(r"speed-up ([\d.]+)x \(predicted: (?:([\d.]+)x to ([\d.]+)x|not known)\)")


def gains(printed: str) -> list[Json]:
    found = []
    for measured, low, high in SPEEDUP.findall(printed):
        predicted = [float(low), float(high)] if low else None
        inside = predicted and predicted[0] <= float(measured) <= predicted[1]
        found.append({"measured": float(measured), "predicted": predicted, "in_range": inside})
    return found


def run(part: Part) -> None:
    job = part.watch("faulty", part.torch_job("repro.faulty"))
    findings = {finding["id"]: finding for finding in part.report(job)["findings"]}
    missing = CAUSES - {finding["cause"] for finding in findings.values()}
    part.check("the job's faults are found", not missing, sorted(missing))
    scripts = []
    for name, finding in findings.items():
        path = part.folder / f"{name}.py"
        written = part.launcher.tcwatch("repro", job.captures, name, "-o", path)
        if written.returncode == 0:
            scripts.append(str(path))
        elif finding["cause"] in CAUSES:
            part.check(f"{name} has a script", False, written.stderr.strip())

    job = part.start("scripts", part.torch_job("repro.run_scripts", scripts)).wait()
    part.check("the scripts run", not job.error, job.error)
    for told in job.told():
        name, printed = Path(told["path"]).stem, told["printed"]
        errors = [float(error) for error in re.findall(r"ms, error (\S+)", printed)]
        close = bool(errors) and all(error < LARGEST_ERROR for error in errors)
        part.check(f"{name}: results are close to FP64's", close, errors, needs_gpu=True)
        # A range is meant to hold most cases, so one outside it is a figure and no failure.
        figures = {key: findings[name][key] for key in ("estimated_gpu_time_ns", "estimated_saving_ns")}
        notes = [f"{name}: {gain['measured']}x, predicted {gain['predicted']}" for gain in gains(printed)]
        part.measure(name, figures | {"speedups": gains(printed), "printed": printed}, *notes)
