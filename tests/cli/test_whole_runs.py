"""A folder answers for its latest run, and for all of that run."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support.harness import TCWATCH, neutral_environment, report_of, tcwatch

JOB = [sys.executable, Path(__file__).with_name("job.py")]
ALLOW_TF32 = {"NVIDIA_TF32_OVERRIDE": "1"}


def dry_run(out, *command, **options):
    return tcwatch("run", "--dry-run", "h100", "-o", out, "--", *command, **options)


@pytest.fixture
def passed(tmp_path):
    dry_run(tmp_path, *JOB, 3, env=ALLOW_TF32)
    tcwatch("check", tmp_path)
    return tmp_path


@pytest.mark.parametrize(("command", "status"), [("true", 0), ("./no-such-job", 127)])
def test_an_earlier_run_does_not_pass_for_one_without_gpu_work(passed, command, status):
    dry_run(passed, command, expect=status)
    for given in passed, passed / "report.json":
        tcwatch("check", given, expect=3)


def test_nor_for_one_that_is_running_or_was_killed(passed):
    command = [
        TCWATCH,
        "run",
        "--dry-run",
        "h100",
        "-o",
        passed,
        "--",
        "sh",
        "-c",
        "sleep 0.3; echo; exec sleep 60",
    ]
    environment = neutral_environment() | {"TMPDIR": str(passed.parent)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment, start_new_session=True) as job:
        job.stdout.readline()
        assert [source["state"] for source in report_of(passed)["sources"]] == ["running"]
        os.killpg(job.pid, signal.SIGKILL)
    tcwatch("check", passed, expect=3)
    assert not (passed / "report.json").exists()


STEP = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0"}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (STEP | {"SLURM_PROCID": "0", "MASTER_ADDR": "localhost"}, STEP | {"SLURM_PROCID": "1"}),
        (STEP | {"SLURM_PROCID": "0", "RANK": "0"}, STEP | {"SLURM_PROCID": "1", "RANK": "0"}),
        ({"NODE_RANK": "0"}, {"NODE_RANK": "1"}),
    ],
)
def test_ranks_under_their_own_commands_are_one_run_and_the_next_launch_another(tmp_path, first, second):
    dry_run(tmp_path, *JOB, 3, env=first)
    dry_run(tmp_path, *JOB, 3, env=second | ALLOW_TF32)
    for given in tmp_path, tmp_path / "report.json":
        assert report_of(given)["summary"]["calls"] == 6
        tcwatch("check", given, expect=1)
    dry_run(tmp_path, *JOB, 2, env=first)
    assert report_of(tmp_path)["summary"]["calls"] == 2


@pytest.mark.parametrize(("ending", "status", "state"), [("fail", 1, "ended"), ("kill", -9, "killed")])
def test_a_job_that_died_is_never_healthy_and_keeps_its_findings(tmp_path, ending, status, state):
    dry_run(tmp_path, *JOB, 3, ending, expect=status, env=ALLOW_TF32)
    report = report_of(tmp_path)
    assert (report["summary"]["diagnosis"], report["sources"][0]["state"]) == ("inconclusive", state)
    assert report["sources"][0]["end_time_ns"] > report["sources"][0]["start_time_ns"]
    tcwatch("check", tmp_path, "--allow-incomplete")
    dry_run(tmp_path, *JOB, 3, ending, expect=status)
    assert report_of(tmp_path)["summary"]["diagnosis"] == "missed"


@pytest.mark.parametrize(
    ("call", "said"),
    [("cudaGraphAddMemFreeNode()", "cudaGraphAddMemFreeNode"), ("cudaSetDevice(1)", "GPU 1")],
)
def test_a_call_that_the_null_device_refused_is_in_the_report(tmp_path, call, said):
    script = f"import runpy; runpy.run_path({str(JOB[1])!r})['cuda'].{call}"
    dry_run(tmp_path, sys.executable, "-c", script, 3, env=ALLOW_TF32)
    report = report_of(tmp_path)
    assert report["summary"]["diagnosis"] == "inconclusive"
    assert said in report["warnings"][0]["message"]
    tcwatch("check", tmp_path, expect=3)
