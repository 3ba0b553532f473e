"""Runs each part in a process group of its own, under a time limit."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from .files import ending
from .launcher import neutral_environment
from .part import Outcome, Setting
from .results import Results

# A part is told of a limit this much earlier, so that it can end its jobs and report what it has.
GRACE_SECONDS = 3
SHORTEST_SECONDS = 3 * GRACE_SECONDS


class Running:
    def __init__(self, name: str, seconds: float, setting: Setting) -> None:
        self.name, self.seconds, self.started = name, seconds, time.monotonic()
        self.folder = Path(setting.kit, "work", name)
        self.folder.mkdir(parents=True)
        deadline = self.started + max(seconds - GRACE_SECONDS, seconds / 2)
        (self.folder / "setting.json").write_text(json.dumps(asdict(replace(setting, deadline=deadline))))
        with (self.folder / "part.log").open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-c", f"from gpu_check.part import main; main({name!r})"],
                cwd=self.folder,
                env=neutral_environment(Path(setting.kit), Path(setting.kit, "caches")),
                stdin=subprocess.PIPE,  # the part ends its group when this closes, as when we are killed
                stdout=log,
                stderr=log,
                preexec_fn=os.setpgrp,
            )

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def is_over(self) -> bool:
        return self.process.poll() is not None or self.elapsed > self.seconds

    def end(self, interrupted: bool) -> Outcome:
        """Also ends what the part left behind. It does not wait: a process can be stuck in the driver."""
        code = self.process.poll()
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        outcome = Outcome.read(self.folder)
        if code is None and not interrupted:
            outcome.status, outcome.reason = "timed out", f"it did not end in {self.seconds:.0f} s"
        elif code is not None and (code != 0 or outcome.status == "not reached"):
            outcome.status = "failed"
            outcome.reason = f"it gave no result, and {ending(code, self.folder / 'part.log')}"
        outcome.seconds = round(self.elapsed, 1)
        return outcome


class Harness:
    def __init__(self, setting: Setting, results: Results) -> None:
        self.setting, self.results = setting, results
        self.running: list[Running] = []
        self.interrupted = False
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(self, "interrupted", True))

    def run(self, limits: dict[str, float], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        # A rehearsal measures nothing, so its parts can share the machine.
        at_once = 2 if self.setting.rehearsal else 1
        for name, limit in limits.items():
            left = deadline - time.monotonic()
            if self.interrupted or left < min(limit, SHORTEST_SECONDS):
                reason = "the run was interrupted" if self.interrupted else "no time was left"
                self.results.record(name, Outcome(reason=reason))
            elif problem := self.setting.machine.get("gpu_problem"):
                self.results.record(name, Outcome("skipped", problem))
            else:
                self.results.begin(name)
                self.running.append(Running(name, min(limit, left), self.setting))
                self.wait_until_running(0 if name == "machine" else at_once - 1)
        self.wait_until_running(0)

    def wait_until_running(self, count: int) -> None:
        while len(self.running) > count:
            time.sleep(0.05)
            for part in [part for part in self.running if self.interrupted or part.is_over()]:
                self.running.remove(part)
                outcome = part.end(self.interrupted)
                self.setting.machine.update(outcome.machine)
                self.results.record(part.name, outcome, part.folder)
