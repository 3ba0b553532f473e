"""What the shim itself adds to a call, to a launch, to memory and to a process's start. It needs no GPU."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

BUILD = Path(os.environ.get("TCWATCH_BUILD", Path(__file__).resolve().parents[2] / "build"))
SHIM = BUILD / "lib" / "libtcwatch.so"
FORWARDER = BUILD / "lib" / "libbench_forwarder.so"
SUBJECTS = ["cublasGemmEx", "cublasLtMatmul", "cudnnBackendExecute", "launch", "step"]
CALLS = 2_000_000


class Cost(NamedTuple):
    nanoseconds: float
    resident_kilobytes: int
    capture_bytes: int


def cost_of(
    subject: str, preload: Path | None, calls: int = CALLS, threads: int = 1, shapes: int = 1
) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        settings = {"LD_PRELOAD": str(preload or ""), "TCWATCH_OUTPUT": folder, "TCWATCH_QUIET": "1"}
        settings["TCWATCH_PAUSES"] = "1"
        command = [str(BUILD / "bin" / "bench_calls"), subject, str(calls), str(threads), str(shapes)]
        nanoseconds, kilobytes = subprocess.check_output(command, env=os.environ | settings).split()
        if preload == SHIM:
            [report] = Path(folder).glob("*.json")
            counted = "kernel_launches" if subject == "launch" else "calls"
            # A launch on another thread just as a window opens can be counted twice.
            assert 0 <= json.loads(report.read_text())["summary"][counted] - calls * threads < threads
        size = sum(capture.stat().st_size for capture in Path(folder).glob("*.tcw"))
    return Cost(float(nanoseconds), int(kilobytes), size)


def per_call(rounds: int) -> None:
    variants = [(None, 1), (FORWARDER, 1), (SHIM, 1), (None, 2), (SHIM, 2)]
    print("| Added to each, in ns | Bare wrapper | tcwatch | tcwatch, two threads |\n|---|---|---|---|")
    for subject in SUBJECTS:
        runs = [
            [cost_of(subject, preload, threads=threads).nanoseconds for preload, threads in variants]
            for _ in range(rounds)
        ]
        bare, forwarded, watched, both_bare, both_watched = map(min, zip(*runs, strict=True))
        wrapper = "" if subject in ("launch", "step") else f"{forwarded - bare:.0f}"
        print(f"| {subject} | {wrapper} | {watched - bare:.0f} | {both_watched - both_bare:.0f} |")


def many_shapes(rounds: int) -> None:
    counts = [1, 100, 5_000, 20_000, 200_000]
    print(f"\n| Added, in ns, with this many shapes | {' | '.join(f'{count:,}' for count in counts)} |")
    print("|---" * (len(counts) + 1) + "|")
    for subject in "cublasGemmEx", "cublasLtMatmul":
        added = []
        for count in counts:
            runs = [
                [cost_of(subject, preload, shapes=count).nanoseconds for preload in (None, SHIM)]
                for _ in range(rounds)
            ]
            bare, watched = map(min, zip(*runs, strict=True))
            added.append(watched - bare)
        print(f"| {subject} | {' | '.join(f'{ns:.0f} ({ns / added[0]:.1f}x)' for ns in added)} |")


def growth() -> None:
    print("\n| After | Added memory, kB | Capture, bytes |\n|---|---|---|")
    for subject in "cublasGemmEx", "launch":
        for calls in 1_000_000, 10_000_000:
            bare, watched = cost_of(subject, None, calls), cost_of(subject, SHIM, calls)
            added = watched.resident_kilobytes - bare.resident_kilobytes
            print(f"| {calls:,} of {subject} | {added:,} | {watched.capture_bytes:,} |")


def seconds_to_run_true(preload: str) -> float:
    started = time.perf_counter()
    os.waitpid(os.posix_spawnp("true", ["true"], os.environ | {"LD_PRELOAD": preload}), 0)
    return time.perf_counter() - started


def start_up() -> None:
    runs = [(seconds_to_run_true(""), seconds_to_run_true(str(SHIM))) for _ in range(500)]
    bare, watched = (1000 * statistics.median(side) for side in zip(*runs, strict=True))
    print(f"\n`true` takes {bare:.2f} ms, and {watched - bare:.2f} ms more under the shim.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    per_call(options.rounds)
    many_shapes(options.rounds)
    growth()
    start_up()
