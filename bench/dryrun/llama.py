"""Time and memory of a Llama-7B training step in a dry run, beside the same on PyTorch's meta device."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def cost_of(command: list[str]) -> Cost:
    started = time.monotonic()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            log.seek(0)
            sys.exit(log.read().decode(errors="replace"))
    return Cost(time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", default="h100")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--python", default=os.environ.get("TCWATCH_TORCH_PYTHON", sys.executable))
    parser.add_argument("--tcwatch", default=str(HERE.parents[1] / "build" / "bin" / "tcwatch"))
    options = parser.parse_args()

    step = [options.python, str(HERE / "llama_step.py")]
    with tempfile.TemporaryDirectory() as folder:
        dry_run = [options.tcwatch, "run", "--dry-run", options.gpu, "-o", folder, "--"]
        rounds = [
            (cost_of([*step, "meta"]), cost_of([*dry_run, *step, "cuda"])) for _ in range(options.rounds)
        ]
    meta, dry = (min(side) for side in zip(*rounds, strict=True))
    for name, cost in (("meta device", meta), ("dry run", dry)):
        print(f"{name:12} {cost.seconds:5.1f} s  {cost.cpu_seconds:5.1f} s of CPU  {cost.megabytes:5.0f} MB")
    print(f"{'ratio':12} {dry.seconds / meta.seconds:5.2f}    {dry.cpu_seconds / meta.cpu_seconds:5.2f}")


if __name__ == "__main__":
    main()
