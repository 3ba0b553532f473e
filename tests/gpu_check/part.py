"""What a part works with. A part is the function `run(part: Part)` of a module in parts/."""

from __future__ import annotations

import importlib
import json
import os
import signal
import threading
import time
import traceback
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .files import replace_file
from .launcher import DEFAULT, Job, Launcher, TimedOut, job_command
from .open_points import OPEN_POINTS

Json = dict[str, Any]
STATUSES = ("passed", "failed", "skipped", "timed out", "not reached")
CUT_SHORT = "the run ended while this part was running"


class Skipped(Exception):
    pass


class Failed(Exception):
    pass


@dataclass
class Setting:
    kit: str
    output: str
    rehearsal: str | None  # the null device's GPU
    pythons: list[str]
    machine: Json = field(default_factory=dict)  # what the part `machine` found
    deadline: float = 0
    only: list[str] | None = None  # the parts that were asked for


@dataclass
class Outcome:
    status: str = "not reached"
    reason: str | None = CUT_SHORT
    seconds: float = 0
    checks: list[Json] = field(default_factory=list)
    measurements: Json = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # for the summary
    answers: dict[str, str] = field(default_factory=dict)
    machine: Json = field(default_factory=dict)

    @staticmethod
    def read(folder: Path) -> Outcome:
        """As much as a part has saved."""
        try:
            outcome = Outcome(**json.loads((folder / "outcome.json").read_text()))
        except (OSError, ValueError, TypeError):
            return Outcome()
        return outcome if outcome.status in STATUSES else Outcome()


class Part:
    """Each result is saved at once. Only this class decides what a rehearsal may report."""

    def __init__(self, setting: Setting, folder: Path) -> None:
        self.setting, self.machine, self.folder = setting, setting.machine, folder
        self.kit, self.output = Path(setting.kit), Path(setting.output)
        self.rehearsal = setting.rehearsal is not None
        self.launcher = Launcher(self.kit, folder, dict(os.environ), setting.rehearsal, setting.deadline)
        self.outcome = Outcome()

    def save(self) -> None:
        replace_file(self.folder / "outcome.json", json.dumps(asdict(self.outcome), allow_nan=False))

    def check(self, claim: str, holds: bool | None, detail: object = None, needs_gpu: bool = False) -> None:
        """`holds` is None where it cannot be told. A rehearsal leaves a claim open if it `needs_gpu`."""
        if needs_gpu and self.rehearsal:
            holds, detail = None, "only a GPU can tell"
        self.outcome.checks.append({"claim": claim, "passed": holds, "detail": detail})
        if not holds and not (needs_gpu and self.rehearsal):
            self.outcome.notes.append(f"{'not told' if holds is None else 'FAILED'}: {claim}: {detail}"[:400])
        self.save()

    def measure(self, name: str, value: object, *notes: str) -> None:
        self.outcome.measurements[name] = None if self.rehearsal else value
        self.outcome.notes += [] if self.rehearsal else notes
        self.save()

    def answer(self, point: str, text: str | None) -> None:
        """None leaves the open point unanswered."""
        assert point in OPEN_POINTS, point
        if text and not self.rehearsal:
            self.outcome.answers[point] = text
            self.save()

    @property
    def seconds_left(self) -> float:
        return self.setting.deadline - time.monotonic()

    @property
    def shares_gpu(self) -> bool:
        """Whether several processes can use it at once."""
        return not self.machine.get("gpu", {}).get("exclusive")

    def python(self, package: str | None = None) -> str:
        """An interpreter that has the package. With none named, the one that NVIDIA's libraries came from."""
        for python in self.machine.get("pythons", []):
            if package is None or package in python["packages"]:
                return str(python["executable"])
        raise Skipped(f"no Python with {package or 'version 3.9'} for CUDA was found; name one with --python")

    def torch_job(self, job: str, *arguments: object) -> list[str]:
        return job_command(self.python("torch"), job, *arguments)

    def ctypes_job(self, job: str, *arguments: object) -> list[str]:
        """Its first argument is the paths of NVIDIA's libraries."""
        libraries = self.machine.get("libraries", {})
        if "cublas" not in libraries:
            raise Skipped("no cuBLAS was found")
        return job_command(self.python(), job, libraries, *arguments)

    def needs_tcwatch(self) -> None:
        if problem := self.machine.get("tcwatch_problem"):
            raise Skipped(f"tcwatch cannot run here: {problem}")

    def start(
        self, label: str, command: Sequence[str | Path], shim: str | None = None, **variables: str
    ) -> Job:
        if shim:
            self.needs_tcwatch()
        return self.launcher.start(label, command, shim, **variables)

    def watch(self, label: str, command: Sequence[str | Path], shim: str = DEFAULT, **variables: str) -> Job:
        """Runs a job under the shim. If it fails, a run without the shim tells whose fault that is."""
        job = self.start(label, command, shim, **variables).wait()
        if not job.error:
            return job
        self.check("the job runs under the shim", None, job.error)
        if error := self.start(f"{label}-bare", command, **variables).wait().error:
            raise Skipped(f"it fails without the shim too: {error}")
        raise Failed(f"only under the shim, {job.error}")

    def report(self, job: Job) -> Json:
        made = self.launcher.tcwatch("report", job.captures, "--format", "json")
        if made.returncode != 0:
            raise Failed(f"there is no report of {job.folder.name}: {made.stderr.strip()[:300]}")
        report: Json = json.loads(made.stdout)
        return report


def end_with_the_harness() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


def main(name: str) -> None:
    threading.Thread(target=end_with_the_harness, daemon=True).start()
    part = Part(Setting(**json.loads(Path("setting.json").read_text())), Path.cwd())
    status, reason = "passed", None
    try:
        importlib.import_module(f"gpu_check.parts.{name}").run(part)
    except (Skipped, Failed, TimedOut) as error:
        status, reason = (
            {Skipped: "skipped", Failed: "failed", TimedOut: "timed out"}[type(error)],
            str(error),
        )
    except Exception as error:
        traceback.print_exc()
        status, reason = "failed", f"an error in the kit: {error!r}"
    broken = [check["claim"] for check in part.outcome.checks if check["passed"] is False]
    if broken and status in ("passed", "skipped"):
        status, reason = "failed", f"{len(broken)} of its checks, first '{broken[0]}'"
    part.outcome.status, part.outcome.reason = status, reason
    part.save()
