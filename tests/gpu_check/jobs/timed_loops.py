"""For each loop named on standard input, tells the seconds that one turn took."""

from __future__ import annotations

import os
import sys
import time
from contextlib import nullcontext

import torch

from . import loops, tell

# About 25 ms of each on an H100.
TURNS = {"gpu_bound": 20, "mm_alone": 2000, "launch_bound": 2000, "graph_replay": 40}


def seconds_a_turn(turn: loops.Turn, turns: int) -> float:
    turn()  # takes the GPU back from another process
    torch.cuda.synchronize()
    started = time.perf_counter()
    for _ in range(turns):
        turn()
    torch.cuda.synchronize()
    return (time.perf_counter() - started) / turns


def main(names: list[str], profiled: bool, past_first_window: bool) -> None:
    turns = {name: getattr(loops, name)() for name in names}
    for turn in turns.values():
        seconds_a_turn(turn, 3)
    if past_first_window:
        loops.filler()(loops.FIRST_WINDOW)
    # The variants take turns on one core, since cores differ by more than the shim costs.
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    for name in map(str.strip, sys.stdin):
        seconds = None
        if name != "ready":
            with torch.profiler.profile(record_shapes=True) if profiled else nullcontext():
                seconds = seconds_a_turn(turns[name], TURNS[name])
        tell(seconds=seconds)
