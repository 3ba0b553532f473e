"""How close TCWATCH_TRACE=sampled comes to the truth of a simulated day-long job with phases.

The real shim watches job.py on the stand-in GPU. Each seed moves the phases and the kernels' times.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("TCWATCH_BUILD", HERE.parents[1] / "build")).resolve()


def simulate(seed: int, style: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        variables = {
            "TCWATCH_PAUSES": "1",
            "LD_PRELOAD": f"{BUILD}/lib/libtcwatch.so {BUILD}/tests/lib/standin/libcuda.so.1",
            "PYTHONPATH": str(HERE.parents[1] / "tests" / "shim"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "STANDIN_LIBRARIES": str(BUILD / "tests" / "lib"),
            "TCWATCH_OUTPUT": folder,
            "TCWATCH_QUIET": "1",
            "TCWATCH_TRACE": "sampled",
        }
        command = [sys.executable, str(HERE / "job.py"), str(seed), style]
        truth = json.loads(subprocess.check_output(command, env=os.environ | variables))
        summary = json.loads(next(Path(folder).glob("*.json")).read_text())["summary"]
    total = sum(truth["time_ns"].values())

    def shares(time_ns: dict[str, int]) -> dict[str, float]:
        return {verdict: time_ns[verdict] / sum(time_ns.values()) for verdict in truth["time_ns"]}

    return {
        "style": style,
        "heard": truth["launch_callbacks"] / truth["kernels"],
        "hours": total / 3600e9,
        "launches": truth["kernels"],
        "windows": truth["windows"],
        "recorded": truth["records"] / truth["kernels"],
        "total_error": summary["estimated_kernel_time_ns"] / total - 1,
        "true": shares(truth["time_ns"]),
        "estimated": shares(summary["estimated_time_ns"]),
        "measured": shares(summary["time_ns"]),
    }


def worst_points(day: dict[str, Any], which: str) -> float:
    return float(100 * max(abs(day[which][verdict] - share) for verdict, share in day["true"].items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    days = [simulate(seed, style) for style in ("graphs", "eager") for seed in range(options.seeds)]
    if options.json:
        print(json.dumps(days))
        return
    print("| Style | Hours | Launches | Windows | Heard | Recorded | Total time | Worst share | Unscaled |")
    print("|---" * 9 + "|")
    for day in days:
        print(
            f"| {day['style']} | {day['hours']:.1f} | {day['launches']:,} | {day['windows']} "
            f"| {day['heard']:.3%} | {day['recorded']:.3%} "
            f"| {day['total_error']:+.2%} | {worst_points(day, 'estimated'):.2f} points "
            f"| {worst_points(day, 'measured'):.1f} points |"
        )


if __name__ == "__main__":
    main()
