"""What each TCWATCH_TRACE level costs a PyTorch loop, beside no shim and beside torch.profiler.

Each variant has a process, and they take turns, so that all meet the same disturbances. Run as a program,
this measures tcwatch's own cost on the null device; the part `overhead` measures it with CUPTI's on a GPU.
"""

from __future__ import annotations

import argparse
import math
import os
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from .launcher import Job, Launcher, job_command, neutral_environment

BARE, PROFILER = "no shim", "torch.profiler"
DEFAULT_LEVEL, IN_WINDOW = "sampled", "sampled in a window"
# Each variant that has the shim, and its TCWATCH_TRACE.
LEVELS = {level: level for level in (DEFAULT_LEVEL, "full", "kernels", "calls", "off")} | {
    IN_WINDOW: DEFAULT_LEVEL
}
# The profiler spends seconds on each round's events, and the first window ends in the fourth round.
MOST_ROUNDS = {PROFILER: 3, IN_WINDOW: 3}

Times = defaultdict[tuple[str, str], list[float]]  # seconds a turn, by variant and loop


def variant_of(label: str) -> str:
    """Several processes of one variant are told apart by a number: "sampled #2"."""
    return label.partition(" #")[0]


def start(launcher: Launcher, python: str, label: str, loops: list[str]) -> Job:
    variant = variant_of(label)
    command = job_command(python, "timed_loops.main", loops, variant == PROFILER, variant == DEFAULT_LEVEL)
    return launcher.start(label.replace(" ", "-"), command, LEVELS.get(variant), KINETO_LOG_LEVEL="6")


def take_turns(jobs: dict[str, Job], loops: list[str], rounds: Iterable[int], times: Times) -> None:
    """A job that has ended adds no times."""
    for job in jobs.values():
        job.ask("ready")
    for number in rounds:
        order = [variant for variant in jobs if number < MOST_ROUNDS.get(variant, math.inf)]
        # Whoever follows a pause finds a cooler GPU.
        first = number % len(order) if order else 0
        for loop in loops:
            for variant in order[first:] + order[:first]:
                if reply := jobs[variant].ask(loop):
                    times[variant_of(variant), loop].append(reply["seconds"])


def main() -> None:
    tests = Path(__file__).resolve().parents[1]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dry-run", metavar="GPU", default="h100")
    parser.add_argument("--python", default=os.environ.get("TCWATCH_TORCH_PYTHON", sys.executable))
    parser.add_argument("--rounds", type=int, default=30, help="in each process; the best counts")
    parser.add_argument("--processes", type=int, default=5, help="for each variant; the median counts")
    options = parser.parse_args()

    build = Path(os.environ.get("TCWATCH_BUILD", tests.parent / "build")).resolve()
    loops, variants = ["mm_alone", "launch_bound"], [BARE, *LEVELS, PROFILER]
    best: Times = defaultdict(list)
    for _ in range(options.processes):
        times: Times = defaultdict(list)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            launcher = Launcher(build, folder, neutral_environment(tests, folder), options.dry_run)
            jobs = {variant: start(launcher, options.python, variant, loops) for variant in variants}
            take_turns(jobs, loops, range(options.rounds), times)
            if errors := [job.error for job in jobs.values() if job.wait().error]:
                sys.exit(errors[0])
        for key, rounds in times.items():
            best[key].append(min(rounds))

    print("| Loop |", " | ".join(variants), "|\n|---|" + "---|" * len(variants))
    for loop in loops:
        bare, *others = (statistics.median(best[variant, loop]) for variant in variants)
        print(f"| {loop} | {bare * 1e6:.2f} us |", " | ".join(f"{t / bare:.3f}x" for t in others), "|")


if __name__ == "__main__":
    main()
