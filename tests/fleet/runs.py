"""Runs for a fleet to read: saved reports, and scripts for the stand-in GPU."""

import json
import time

from support.harness import tcwatch
from support.reports import MS, report, save

DAY = 86_400
HALF = 'plan(("nvjet_hsh_128x128_64x6_2x1_v_bz_NNT", 400_000)); gemm(4096, n=4096, k=4096)'
SINGLE = 'plan(("ampere_sgemm_128x128_nn", 3_000_000)); gemm(4096, n=4096, k=4096, dtype=FP32)'


def saved_run(folder, run_id, *ops, saves_ms=None, days_ago=0.0, labels=None, **source):
    """`saves_ms` is the typical saving of each finding, in a range of a half either way."""
    end = int((time.time() - days_ago * DAY) * 1e9)
    times = {"start_time_ns": end - 10**9, "end_time_ns": end, "state": "ended"}
    content = report(*ops, **{"run_id": run_id, "labels": labels or {}} | times | source)
    for finding in content["findings"] if saves_ms else []:
        ends = {"low": 0.5, "typical": 1, "high": 1.5}
        finding["estimated_saving_ns"] = {name: round(saves_ms * MS * by) for name, by in ends.items()}
    folder.mkdir(parents=True, exist_ok=True)
    return save(folder / f"{len(list(folder.iterdir()))}.json", content)


def fleet_of(*arguments, **options):
    """The JSON, held to its own totals and order."""
    fleet = json.loads(tcwatch("fleet", *arguments, "--format", "json", **options).stdout)
    counted = [run for run in fleet["runs"] if not run["predicted"] and run["gpu_seconds"] is not None]
    total = fleet["total"]
    assert total["runs"] == len(counted) == sum(group["runs"] for group in fleet["groups"])
    for rows in counted, fleet["groups"]:
        assert abs(sum(row["gpu_seconds"] for row in rows) - total["gpu_seconds"]) < 1e-6
    for rows in counted, fleet["groups"], fleet["causes"]:
        savings = [saving(row) for row in rows]
        assert savings == sorted(savings, reverse=True)
        assert abs(sum(savings) - saving(total)) < 1e-6
    return fleet


def saving(row):
    return (row["saving_seconds"] or {"typical": 0})["typical"]


def by_id(fleet):
    return {run["run_id"]: run for run in fleet["runs"]}
