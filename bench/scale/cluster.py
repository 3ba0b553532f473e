"""What a report costs at a cluster's size: many ranks, their own JSON reports, and many distinct kernels.

    python3 bench/scale/cluster.py [--ranks 4096]

The captures come from the shim and the tests' stand-in GPU. Each figure is the best of three.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TCWATCH_BUILD", ROOT / "build")).resolve()
PLACEHOLDER = 987654  # a rank, to be replaced by others of the same length

RANK_JOB = """
for i in range(200):
    plan((f"cutlass_80_tensorop_f16_s16816gemm_f16_128x{i % 20}_nn_align{1 if i % 10 == 0 else 8}", 90_000))
    gemm(64 * i + (1 if i % 10 == 0 else 64))
for i in range(100):
    launch(f"void at::native::vectorized_elementwise_kernel<4, at::native::Functor{i}<float> >(int)", 9_000)
"""
KERNELS_JOB = 'for i in range({}): launch(f"triton_poi_fused_add_mul_{{i}}", 9_000)'


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def record(script: str, folder: Path) -> Path:
    libraries = BUILD / "tests" / "lib"
    settings = {
        "LD_PRELOAD": f"{BUILD}/lib/libtcwatch.so {libraries}/standin/libcuda.so.1",
        "STANDIN_LIBRARIES": str(libraries),
        "PYTHONPATH": str(ROOT / "tests" / "shim"),
        "TCWATCH_OUTPUT": str(folder),
        "TCWATCH_RUN_ID": "job",
        "TCWATCH_TRACE": "full",
        "TCWATCH_QUIET": "1",
        "RANK": str(PLACEHOLDER),
    }
    command = [sys.executable, "-B", "-c", f"from gpu import *\n{script}"]
    subprocess.run(command, env=os.environ | settings, check=True)
    return next(folder.glob("*.tcw"))


def copy_for_ranks(files: list[Path], ranks: int, folder: Path) -> Path:
    folder.mkdir()
    for file in files:
        content = file.read_bytes()
        for rank in range(100_000, 100_000 + ranks):
            (folder / f"{rank}{file.suffix}").write_bytes(content.replace(b"%d" % PLACEHOLDER, b"%d" % rank))
    return folder


def cost_of(tcwatch: Path, source: Path, command: str = "report") -> Cost:
    def once() -> Cost:
        with subprocess.Popen([tcwatch, *command.split(), source], stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit(f"{tcwatch} failed")
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)

    return min(once() for _ in range(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=4096)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rank = record(RANK_JOB, folder / "rank")
        cases = {
            f"{arguments.ranks:,} ranks of 300 operations": copy_for_ranks(
                [rank], arguments.ranks, folder / "a"
            ),
            "512 ranks": copy_for_ranks([rank], 512, folder / "b"),
            "512 ranks and their reports": copy_for_ranks(
                [rank, rank.with_suffix(".json")], 512, folder / "c"
            ),
            "1,500 distinct kernels": record(KERNELS_JOB.format(1_500), folder / "d"),
            "15,000 distinct kernels": record(KERNELS_JOB.format(15_000), folder / "e"),
        }
        for case, source in cases.items():
            cost = cost_of(BUILD / "bin" / "tcwatch", source)
            print(f"{case:<34} {cost.seconds:7.3f} s of CPU {cost.megabytes:6.0f} MB")


if __name__ == "__main__":
    main()
