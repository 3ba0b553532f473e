"""What each TCWATCH_TRACE level costs a PyTorch loop, beside no shim and beside torch.profiler.

On a GPU this includes CUPTI's own cost, for launch-bound loops and a GPU-bound one. With --dry-run it is
tcwatch's alone. Each variant has a process, and they take turns, so that all meet the same disturbances.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

HERE = Path(__file__).resolve().parent
LIBRARIES = Path(os.environ.get("TCWATCH_BUILD", HERE.parents[1] / "build")) / "lib"
LEVELS = ["off", "calls", "kernels", "full"]
VARIANTS = ["no shim", *LEVELS, "torch.profiler"]


def start(variant: str, options: argparse.Namespace, folder: str) -> subprocess.Popen[str]:
    settings = {"TCWATCH_OUTPUT": folder, "TCWATCH_QUIET": "1", "KINETO_LOG_LEVEL": "6"}
    preload = []
    if variant in LEVELS:
        preload.append(LIBRARIES / "libtcwatch.so")
        settings["TCWATCH_TRACE"] = variant
    if options.dry_run:
        preload.append(LIBRARIES / "tcwatch" / "libcuda.so.1")
        settings |= {"TCWATCH_DRY_RUN": options.dry_run, "LD_LIBRARY_PATH": str(LIBRARIES / "tcwatch")}
    return subprocess.Popen(
        [options.python, str(HERE / "torch_loop.py"), *["--profile"] * (variant == "torch.profiler")],
        env=os.environ | settings | {"LD_PRELOAD": ":".join(map(str, preload))},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def seconds_a_turn(job: subprocess.Popen[str], loop: str) -> float:
    assert job.stdin
    assert job.stdout
    print(loop, file=job.stdin, flush=True)
    return float(job.stdout.readline() or sys.exit("The job failed. Without a GPU, add --dry-run h100."))


def best_times(loops: list[str], options: argparse.Namespace) -> dict[tuple[str, str], float]:
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        jobs = {variant: stack.enter_context(start(variant, options, folder)) for variant in VARIANTS}
        for round_number in range(options.rounds):
            for variant, job in jobs.items():
                # The profiler spends seconds on each round's events.
                for loop in loops if variant != "torch.profiler" or round_number < 3 else []:
                    times[loop, variant].append(seconds_a_turn(job, loop))
    return {key: min(rounds) for key, rounds in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dry-run", metavar="GPU")
    parser.add_argument("--python", default=os.environ.get("TCWATCH_TORCH_PYTHON", sys.executable))
    parser.add_argument("--rounds", type=int, default=30, help="in each process; the best counts")
    parser.add_argument("--processes", type=int, default=5, help="for each variant; the median counts")
    options = parser.parse_args()

    loops = ["mm", "mm+relu"] + ([] if options.dry_run else ["large mm"])
    runs = [best_times(loops, options) for _ in range(options.processes)]
    print("| Loop |", " | ".join(VARIANTS), "|\n|---|" + "---|" * len(VARIANTS))
    for loop in loops:
        bare, *others = (statistics.median(run[loop, variant] for run in runs) for variant in VARIANTS)
        print(f"| {loop} | {bare * 1e6:.2f} us |", " | ".join(f"{t / bare:.3f}x" for t in others), "|")


if __name__ == "__main__":
    main()
