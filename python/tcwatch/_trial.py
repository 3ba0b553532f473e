"""Carries out the orders of `tcwatch tune` (cli/tune/session.cpp) between the job's steps.

An order names the fixes to run some steps with. Each process answers in a file of its own, and waits for the
next order, so all ranks change together. Nothing is judged here.
"""

from __future__ import annotations

import atexit
import json
import os
import random
import sys
import time
from itertools import count
from pathlib import Path
from typing import Any

from tcwatch import _shim
from tcwatch._operators import IS_DRY_RUN
from tcwatch._trial_fixes import TriedFixes
from tcwatch._trial_steps import Steps

torch: Any = sys.modules["torch"]


def write(path: Path, content: bytes) -> str:
    path.with_suffix(".part").write_bytes(content)
    return str(path.with_suffix(".part").rename(path))


def busiest_gpu() -> int | None:
    """A job that says `.to("cuda:1")` leaves the current one idle."""
    if IS_DRY_RUN or not torch.cuda.is_initialized():
        return None
    return max(range(torch.cuda.device_count()), key=torch.cuda.memory_reserved)


def now(gpu: int | None) -> Any:
    """An event keeps the job's own pace. Waiting for the GPU would stop it overlapping with the CPU."""
    if gpu is None:
        return time.perf_counter()
    return torch.cuda.current_stream(gpu).record_event(torch.cuda.Event(enable_timing=True))


def seconds_between(start: Any, end: Any) -> float:
    if isinstance(start, float):
        return float(end - start)
    end.synchronize()
    return float(start.elapsed_time(end) / 1000)


class Trial:
    def __init__(self, folder: Path) -> None:
        self.folder, self.pid = folder, os.getpid()
        # What the first start learned, since a fix or a step may come before the job shows it again.
        self.notes_file = folder.parent / "notes.json"
        notes = json.loads(self.notes_file.read_text()) if self.notes_file.exists() else {}
        self.fixes = TriedFixes(folder / "definitions.py", notes.get("switches"))
        self.steps = Steps(self.end_step, self.start_again, notes.get("by_optimiser", False))
        self.all_steps = 0
        self.loss: Any = None
        self.begin(next(number for number in count() if not self.order_file(number + 1).exists()))
        backward = torch.Tensor.backward

        def noting_loss(tensor: Any, *arguments: Any, **options: Any) -> Any:
            self.loss = tensor.detach() if tensor.numel() == 1 and not self.order["predicts"] else None
            return backward(tensor, *arguments, **options)

        torch.Tensor.backward = noting_loss
        atexit.register(self.end_job)

    def order_file(self, number: int) -> Path:
        return self.folder / f"order-{number}"

    def begin(self, number: int) -> None:
        self.number, self.order = number, json.loads(self.order_file(number).read_text())
        self.fixes.begin(self.order["fixes"], self.order["checks"], self.order["compiled"])
        self.start_again()

    def start_again(self) -> None:
        self.times: list[Any] = []
        self.losses: list[Any] = []
        self.captures: list[str] = []
        self.taken, self.first_ended, self.is_done = 0, 0.0, False

    def capture(self, name: object) -> str:
        return write(self.folder / f"{self.number}-{self.pid}-{name}.tcw", _shim.capture())

    def end_step(self) -> None:
        if os.getpid() != self.pid:
            return
        self.taken, self.all_steps = self.taken + 1, self.all_steps + 1
        if self.taken == 1:
            self.first_ended, self.gpu = time.monotonic(), busiest_gpu()
            self.fixes.stop_checking()
            self.answer("running")
        timed = self.taken - self.order["warm_up"]
        if timed <= self.order["steps"]:
            self.losses += [] if self.loss is None else [self.loss]
            if timed >= 0 and self.order["predicts"]:
                self.captures.append(self.capture(timed))
            elif timed >= 0:
                self.times.append(now(self.gpu))
        if timed < self.order["steps"] or time.monotonic() - self.first_ended < self.order["seconds"]:
            return
        if not self.is_done:
            self.is_done = True
            self.finish("done")
        while not self.order_file(self.number + 1).exists():
            if not os.path.exists(f"/proc/{self.order['tuner']}"):
                sys.exit("tcwatch tune has ended")
            if self.order["seconds"]:  # by its own clock, another rank may need this one for more steps
                return
            time.sleep(0.01)
        self.begin(self.number + 1)

    def end_job(self) -> None:
        if os.getpid() == self.pid and (self.all_steps > 0 or torch.cuda.is_initialized()):
            try:
                self.finish("ended")
            except RuntimeError:  # an error on the GPU makes each later call fail
                self.answer("ended")

    def finish(self, state: str) -> None:
        if self.order["observes"] and not self.order["fixes"]:
            notes = {"switches": self.fixes.switches_now(), "by_optimiser": self.steps.by_optimiser}
            os.rename(write(self.folder / f"{self.pid}.notes", json.dumps(notes).encode()), self.notes_file)
        self.answer(
            state,
            seconds=list(map(seconds_between, self.times, self.times[1:])),
            losses=[str(float(loss)) for loss in self.losses],
            captures=self.captures,
            whole=self.capture("whole") if self.order["observes"] or self.order["predicts"] else None,
        )

    def answer(self, state: str, **more: Any) -> None:
        ranks = int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
        if "LOCAL_WORLD_SIZE" in os.environ and int(os.environ.get("WORLD_SIZE", ranks)) > ranks:
            state = "on several machines"
        answer = {"order": self.number, "state": state, "ranks": ranks, "steps": self.all_steps}
        graphs = getattr(sys.modules.get("torch._dynamo.utils"), "counters", {}).get("stats", {})
        answer["compiled"] = graphs.get("unique_graphs", 0) > 0
        answer |= {"fixes": list(self.fixes.seen.values()), **more}
        write(self.folder / f"{self.pid}.json", json.dumps(answer).encode())


def attach(_: Any) -> None:
    # So that each start has the same weights and batches, unless the job chooses its own seed.
    torch.manual_seed(0)
    random.seed(os.environ.get("RANK", "0"))
    Trial(Path(os.environ["TCWATCH_TRIAL"]))
