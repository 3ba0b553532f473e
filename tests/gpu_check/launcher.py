"""Starts jobs, with and without the shim, on the GPU or on the null device."""

from __future__ import annotations

import json
import math
import os
import re
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .files import ending

DEFAULT = "default"  # the shim, with TCWATCH_TRACE unset
# These would change what the checks expect.
DISTURBING = re.compile(
    r"TCWATCH_|NVIDIA_TF32_OVERRIDE|TORCH_ALLOW_TF32|CUBLAS_EMULAT|CUDA_LAUNCH_BLOCKING|(CUDA|NVTX)_INJECTION"
)
CACHES = ("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "PYTORCH_KERNEL_CACHE_PATH", "CUPY_CACHE_DIR")


class TimedOut(Exception):
    pass


def prepend(environment: dict[str, str], name: str, entry: str | Path) -> None:
    environment[name] = ":".join(filter(None, [str(entry), environment.get(name)]))


def neutral_environment(package_root: Path, caches: Path) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if not DISTURBING.match(name)}
    preloads = re.split("[ :]", environment.get("LD_PRELOAD", ""))
    environment["LD_PRELOAD"] = ":".join(path for path in preloads if "libtcwatch.so" not in path)
    prepend(environment, "PYTHONPATH", package_root)
    for name in CACHES:
        (caches / name).mkdir(parents=True, exist_ok=True)
        environment[name] = str(caches / name)
    return environment | {"PYTHONUNBUFFERED": "1", "TCWATCH_PAUSES": "1"}


class Job:
    """A process in a folder of its own, which gets its log, its captures and the facts that it tells."""

    def __init__(self, command: Sequence[str], environment: dict[str, str], folder: Path, deadline: float):
        self.folder, self.deadline = folder, deadline
        self.log = folder / "job.log"
        self.captures = folder / "tcwatch-out"
        folder.mkdir(parents=True)
        (folder / "facts.jsonl").touch()
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                command, cwd=folder, env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log, bufsize=0
            )

    def told(self) -> list[dict[str, Any]]:
        whole_lines = (self.folder / "facts.jsonl").read_text().split("\n")[:-1]
        return [json.loads(line) for line in whole_lines]

    @property
    def facts(self) -> dict[str, Any]:
        return {name: value for facts in self.told() for name, value in facts.items()}

    @property
    def error(self) -> str | None:
        code = self.process.poll()
        return f"{self.folder.name} {ending(code, self.log)}" if code else None

    def ask(self, request: str) -> dict[str, Any] | None:
        """Sends a line to the job, and returns the next thing that it tells, or None if it has ended."""
        assert self.process.stdin
        facts = self.folder / "facts.jsonl"
        size, count = facts.stat().st_size, len(self.told())
        with suppress(BrokenPipeError):
            self.process.stdin.write(f"{request}\n".encode())
        while self.process.poll() is None:
            if facts.stat().st_size > size and (replies := self.told()[count:]):
                return replies[0]
            self.pause(self.deadline)
        return None

    def wait(self, seconds: float = math.inf) -> Job:
        assert self.process.stdin
        self.process.stdin.close()
        deadline = min(self.deadline, time.monotonic() + seconds)
        while self.process.poll() is None:
            self.pause(deadline)
        return self

    def pause(self, deadline: float) -> None:
        if time.monotonic() < deadline:
            return time.sleep(0.005)
        self.process.send_signal(signal.SIGTERM)  # a Python job then logs where each thread stands
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(1)
        self.process.kill()
        raise TimedOut(f"{self.folder.name} did not end in time")


@dataclass
class Launcher:
    build: Path  # holds bin and lib
    folder: Path
    environment: dict[str, str]
    null_gpu: str | None
    deadline: float = math.inf

    def start(
        self, label: str, command: Sequence[str | Path], shim: str | None = None, **variables: str
    ) -> Job:
        """`shim` is None, DEFAULT or a value of TCWATCH_TRACE."""
        environment = self.environment | variables
        if self.null_gpu:
            null_device = self.build / "lib" / "tcwatch"
            environment |= {"TCWATCH_DRY_RUN": self.null_gpu, "TRITON_LIBCUDA_PATH": str(null_device)}
            prepend(environment, "LD_PRELOAD", null_device / "libcuda.so.1")
            prepend(environment, "LD_LIBRARY_PATH", null_device)
        if shim:
            prepend(environment, "LD_PRELOAD", self.build / "lib" / "libtcwatch.so")
        if shim and shim != DEFAULT:
            environment["TCWATCH_TRACE"] = shim
        return Job(list(map(str, command)), environment, self.folder / label, self.deadline)

    def tcwatch(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.build / "bin" / "tcwatch", *arguments],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )


def job_command(python: str, job: str, *arguments: object) -> list[str]:
    """Calls the function `job`, such as "training.main", of a module in jobs/."""
    return [python, "-m", "gpu_check.jobs", job, json.dumps(arguments)]
