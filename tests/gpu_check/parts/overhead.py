"""What watching costs, CUPTI's share included."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from ..launcher import Job
from ..levels import BARE, DEFAULT_LEVEL, IN_WINDOW, LEVELS, PROFILER, Times, start, take_turns, variant_of
from ..part import Part, Skipped
from ..reports import kernels_of, total

TARGETS = {"gpu_bound": 1.01, "launch_bound": 1.02, "graph_replay": 1.01}
# These have several processes each, and a second set with no shim shows how far two sets differ by chance.
CONTROL = "no shim again"
REPEATED, PROCESSES = (BARE, DEFAULT_LEVEL, CONTROL), 3
MOST_ROUNDS = 30


def rounds(part: Part, share: float) -> Iterator[int]:
    """As many as fit in this share of the time that is left when the first begins."""
    end = time.monotonic() + share * part.seconds_left
    for number in range(1 if part.rehearsal else MOST_ROUNDS):
        yield number
        if time.monotonic() > end:
            return


def conclude(part: Part, times: Times) -> None:
    for loop, target in TARGETS.items():
        bare = median(times[BARE, loop])
        ratios = {
            variant: round(median(each) / bare, 4) for (variant, name), each in times.items() if name == loop
        }
        del ratios[BARE]
        row = ", ".join(f"{variant} {ratio:.3f}x" for variant, ratio in ratios.items())
        part.measure(loop, {"us_a_turn": bare * 1e6, "ratios": ratios, "target": target}, f"{loop}: {row}")
        if cost := ratios.get(DEFAULT_LEVEL):
            noise = abs(ratios.get(CONTROL, 1) - 1)
            met = None if target < cost <= target + noise else cost <= target
            detail = f"{cost:.3f}x, where two runs with no shim differ by {noise:.3f}"
            part.check(f"the default costs {loop} at most {target}x", met, detail, needs_gpu=True)


def check_windows(part: Part, variant: str, job: Job) -> None:
    """The two sampled variants must have been where their names say."""
    kernels = kernels_of(part.report(job)["ops"])
    timed, launches = total(kernels, "timed_launches"), total(kernels, "launches")
    whole = variant == IN_WINDOW
    claim = f"'{variant}' timed {'all' if whole else 'only some'} of its launches"
    part.check(claim, timed > 0 and (timed == launches) == whole, f"{timed} of {launches}", needs_gpu=True)


def run(part: Part) -> None:
    python, loops = part.python("torch"), list(TARGETS)
    part.needs_tcwatch()
    variants = [BARE, *LEVELS, CONTROL, PROFILER]
    variants += [f"{variant} #{number}" for variant in REPEATED for number in range(2, PROCESSES + 1)]
    if part.rehearsal:  # the others differ from these only in a variable's value
        variants = [BARE, DEFAULT_LEVEL, IN_WINDOW, PROFILER]
    groups = [variants] if part.shares_gpu else [[variant] for variant in variants]
    times: Times = defaultdict(list)
    try:
        for done, group in enumerate(groups):
            jobs = {variant: start(part.launcher, python, variant, loops) for variant in group}
            take_turns(jobs, loops, rounds(part, 0.6 / (len(groups) - done) ** 2), times)
            if BARE in jobs and jobs[BARE].error:
                raise Skipped(f"it fails without the shim: {jobs[BARE].error}")
            for variant, job in jobs.items():
                if job.wait().error:
                    part.check(
                        f"the loops run with {variant}",
                        False if variant_of(variant) in LEVELS else None,
                        job.error,
                    )
                elif variant in (DEFAULT_LEVEL, IN_WINDOW):
                    check_windows(part, variant, job)
    finally:
        if all((BARE, loop) in times for loop in loops):
            conclude(part, times)
