"""Names against the machine code of real libraries, and against real traces."""

import sys
from pathlib import Path

import pytest
from support.harness import BUILD, ROOT, report_of, run


def toolkit_library(name):
    cache = (BUILD / "CMakeCache.txt").read_text()
    entry = next(line for line in cache.splitlines() if line.startswith(f"TCWATCH_LIBRARY_{name}:"))
    return Path(entry.partition("=")[2])


def test_names_agree_with_the_machine_code_of_cublaslt():
    result = run(sys.executable, ROOT / "bench/names/score.py", toolkit_library("cublasLt"))
    kernels, tensor_core = next(
        line for line in result.stdout.splitlines() if line.startswith("all")
    ).split()[1:3]
    assert int(kernels.replace(",", "")) > 10_000
    assert int(tensor_core.replace(",", "")) > 1_000


@pytest.mark.parametrize(
    "trace", ["a100-recsys-tf32", "a100-sam2", "b200-llm", "rtx2080ti-resnet", "v100-recsys"]
)
def test_little_of_a_real_trace_stays_unknown(recordings, trace):
    summary = report_of(next((recordings / "kineto").glob(f"{trace}*")))["summary"]
    assert summary["time_ns"]["unknown"] <= 0.02 * summary["kernel_time_ns"]
