#!/usr/bin/env python3
"""Times `tcwatch scan` beside `cuobjdump -sass`, and measures its peak memory."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

TCWATCH = Path(__file__).resolve().parents[2] / "build" / "bin" / "tcwatch"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.cpu_seconds:.3f} s of CPU, {self.megabytes:.0f} MB at peak"


def cost_of(*command: str | Path) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "compared", type=Path, help="a file for both tools; cuobjdump needs minutes for a large one"
    )
    parser.add_argument("large", type=Path, nargs="*", help="files for tcwatch alone")
    parser.add_argument("--tcwatch", type=Path, default=TCWATCH)
    arguments = parser.parse_args()

    def scan(file: Path) -> Cost:
        return min(cost_of(arguments.tcwatch, "scan", file, "--format", "json") for _ in range(3))

    before = scan(arguments.compared)
    theirs = cost_of("cuobjdump", "-sass", arguments.compared)
    ours = min(before, scan(arguments.compared))
    print(f"{arguments.compared.name}\n  cuobjdump -sass: {theirs}\n  tcwatch scan: {ours}")
    by_clock, by_cpu = theirs.seconds / ours.seconds, theirs.cpu_seconds / ours.cpu_seconds
    print(f"  {by_clock:.0f} times as fast; {by_cpu:.0f} by CPU time")
    for file in arguments.large:
        print(f"{file.name}\n  tcwatch scan: {scan(file)}")


if __name__ == "__main__":
    main()
