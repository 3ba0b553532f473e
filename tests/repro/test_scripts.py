"""The scripts of real PyTorch jobs' findings, in a dry run and with real numbers on the CPU."""

import ast
import os
import re
from pathlib import Path

import pytest
from support.harness import ROOT, report_of, run, tcwatch

RUNNER = Path(__file__).with_name("jobs.py")
EXACT, FP32, HALF = (0, 1e-12), (1e-8, 1e-5), (1e-4, 2e-2)
# Each job's cause, its operations in that finding, and the errors before and after. The CPU has no TF32,
# nor a product that widens its result.
JOBS = {
    "linear_in_fp32": ("tf32_off", 3, FP32, FP32),
    "complex_batch": ("tf32_off", 1, FP32, FP32),
    "odd_vocabulary": ("unaligned_dimension", 3, HALF, HALF),
    "odd_leading_dimension": ("unaligned_leading_dimension", 1, HALF, HALF),
    "half_into_fp32": ("unaligned_dimension", 1),
    "fp16_sums": ("unaligned_dimension", 1, HALF, HALF),
    "tf32_overridden": ("tf32_override_env", 1, FP32, FP32),
    "odd_address": ("misaligned_pointer", 1, HALF, HALF),
    "int8_untransposed": ("int8_layout", 1, EXACT, EXACT),
    "fp32_among_half": ("fp32_in_mixed_run", 1, FP32, HALF),
    "fp64_among_half": ("fp64_in_mixed_run", 1, EXACT, HALF),
    "vectors_by_one_matrix": ("gemm_as_gemv", 1, HALF, HALF),
    "conv1d": ("tf32_off", 3, FP32, FP32),
    "grouped_conv2d": ("tf32_off", 3, FP32, FP32),
    "conv3d": ("tf32_off", 3, FP32, FP32),
    "nchw_in_half": ("layout_conversion", 1, HALF, HALF),
    "masked_head_of_36": ("attention_math_backend", 2, HALF, HALF),
    "patch_embedding": ("conv_as_linear", 1, HALF, HALF),
    "pinned_attention": ("slow_attention_kernel", 1, HALF, HALF),
    "attention_by_hand": ("unfused_attention", 4, HALF, HALF),
}
FULL_ONLY = set(JOBS) - {"linear_in_fp32", "odd_vocabulary", "fp32_among_half", "conv3d", "masked_head_of_36"}
# The fixtures run all of them at once.
RUN = [job for job in JOBS if job not in FULL_ONLY or os.environ.get("TCWATCH_TEST_FULL")]
ON_CPU = [job for job in RUN if JOBS[job][2:]]


def for_each(jobs):
    cases = [pytest.param(job, marks=[pytest.mark.full] * (job in FULL_ONLY)) for job in jobs]
    return pytest.mark.parametrize("job", cases)


def dry_runs(python, folder, tasks):
    """Each task's report."""
    pids = tcwatch(
        "run", "-o", folder, "--dry-run", "h100", "--", python, RUNNER, *tasks, timeout=1200
    ).stdout
    captures = [next(folder.glob(f"*pid{pid}.tcw")) for pid in pids.split()]
    return dict(zip(tasks, captures, strict=True))


def finding_of(report, cause):
    [finding] = [finding for finding in report["findings"] if finding["cause"] == cause]
    return finding


@pytest.fixture(scope="module")
def originals(torch_python, tmp_path_factory):
    return dry_runs(torch_python, tmp_path_factory.mktemp("jobs"), RUN)


@pytest.fixture(scope="module")
def scripts(originals, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scripts")
    for job in RUN:
        finding = finding_of(report_of(originals[job]), JOBS[job][0])
        tcwatch("repro", originals[job], finding["id"], "-o", folder / f"{job}.py")
    return {job: folder / f"{job}.py" for job in RUN}


@pytest.fixture(scope="module")
def sides(torch_python, scripts, tmp_path_factory):
    tasks = [f"{script}:{side}" for script in scripts.values() for side in ("before", "after")]
    captures = dry_runs(torch_python, tmp_path_factory.mktemp("sides"), tasks)
    return lambda job, side: report_of(captures[f"{scripts[job]}:{side}"])


@pytest.fixture(scope="module")
def printed(torch_python, scripts):
    run(torch_python, RUNNER, *(f"{scripts[job]}:cpu" for job in ON_CPU), timeout=1200)
    return {job: scripts[job].with_suffix(".txt").read_text() for job in ON_CPU}


@for_each(JOBS)
def test_before_has_the_same_finding_on_the_same_operations(originals, sides, job):
    cause, count, *_ = JOBS[job]
    reports = report_of(originals[job]), sides(job, "before")
    original, rebuilt = (finding_of(report, cause) for report in reports)
    assert (rebuilt["id"], len(rebuilt["ops"]), len(original["ops"])) == (original["id"], count, count)
    if cause == "tf32_override_env":  # the script also turns TF32 off, so that both sides can share a process
        assert reports[0]["ops"][0]["shape"] == reports[1]["ops"][0]["shape"]
    else:  # an operation's id comes from its shape, strides, types, modes and alignment
        assert set(rebuilt["ops"]) == set(original["ops"])


@for_each(JOBS)
def test_after_is_on_tensor_cores_with_no_finding(sides, job):
    report = sides(job, "after")
    assert report["findings"] == []
    assert {op["verdict"] for op in report["ops"]} - {"non_matrix"} == {"tensor_core"}


@for_each(job for job in JOBS if JOBS[job][2:])
def test_the_error_against_fp64_is_that_of_the_type(printed, job):
    for side, (least, most) in zip(("before", "after"), JOBS[job][2:], strict=True):
        errors = re.findall(rf"^  {side} +[\d.]+ ms, error (\S+)$", printed[job], re.MULTILINE)
        assert errors
        assert all(least <= float(error) <= most for error in errors), printed[job]


def test_the_gpu_check_reads_the_speed_ups_and_their_ranges(printed, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from gpu_check.parts.repro import gains

    found = gains(printed["linear_in_fp32"])
    assert len(found) == 3
    assert all(gain["measured"] > 0 and gain["predicted"][0] < gain["predicted"][1] for gain in found)
    assert "Together" in printed["linear_in_fp32"]


def test_a_dry_run_prints_no_figure(torch_python, scripts, tmp_path):
    said = tcwatch("run", "-o", tmp_path, "--dry-run", "h100", "--", torch_python, scripts["conv3d"]).stdout
    assert said.count("not measured in a dry run") == 6
    assert not re.search(r" ms|speed-up", said)


def test_a_script_holds_only_what_it_needs(scripts):
    tree = ast.parse(scripts["conv3d"].read_text())
    functions = {node.name for node in tree.body if isinstance(node, ast.FunctionDef)}
    assert functions == {"tensor", "exact", "convolution", "measure", "main"}
