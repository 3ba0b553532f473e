"""`tcwatch run` stays out of its command's way, and reports on that command alone."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support.harness import SHIM, TCWATCH, checked_report, report_of, tcwatch

DRY = ["--dry-run", "h100"]
JOB = [sys.executable, Path(__file__).with_name("job.py")]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved_report(folder="tcwatch-out"):
    return checked_report(Path(folder, "report.json").read_text())


@pytest.mark.parametrize("mode", [[], DRY])
def test_input_output_and_arguments_belong_to_the_command(mode):
    words = ["--help", "[a,b]", "", "--", "two words", "-o", "++"]
    result = tcwatch("run", *mode, "--", "sh", "-c", 'cat; printf "<%s>" "$@"', "-", *words, input="in")
    assert result.stdout == "in" + "".join(f"<{word}>" for word in words)
    assert tcwatch("run", *mode, "echo", "-o", "x").stdout == "-o x\n"


@pytest.mark.parametrize(("script", "code"), [("exit 7", 7), ("kill -KILL $$", -signal.SIGKILL)])
def test_it_exits_as_the_command_did(script, code):
    tcwatch("run", "--", "sh", "-c", script, expect=code)


@pytest.mark.parametrize(("command", "code"), [("no-such-program", 127), ("/dev/null", 126)])
def test_a_command_that_cannot_start(command, code):
    assert tcwatch("run", "--", command, expect=code).stderr.count("tcwatch:") == 1


@pytest.mark.parametrize(("injected", "left"), [(SHIM, ""), ("/other.so", "/other.so")])
def test_under_nsight_compute_the_shim_is_not_offered_to_the_driver(injected, left):
    env = {"NV_COMPUTE_PROFILER_PERFWORKS_DIR": "/opt/ncu", "CUDA_INJECTION64_PATH": injected}
    for shell in ("sh", "bash"):
        assert (
            tcwatch("run", "--", shell, "-c", 'echo "$CUDA_INJECTION64_PATH"', env=env).stdout == f"{left}\n"
        )


def test_the_environment():
    env = {"LD_PRELOAD": f"libm.so.6 {SHIM}", "CUDA_INJECTION64_PATH": "/other.so", "TCWATCH_OUTPUT": "o"}
    script = 'echo "$LD_PRELOAD $CUDA_INJECTION64_PATH $TCWATCH_OUTPUT"'
    assert (
        tcwatch("run", "--", "sh", "-c", script, env=env).stdout
        == f"{SHIM}:libm.so.6 /other.so {Path.cwd()}/o\n"
    )


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1])
def test_signals_are_passed_on(number):
    script = f"trap 'exit 42' {number.value}; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen(
        [TCWATCH, "run", "--", "sh", "-c", script],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait(30) == 42


def test_ctrl_c_arrives_once():
    script = """if True:
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [2]); print("ready", flush=True)
        first = signal.sigwaitinfo([2])
        raise SystemExit(first.si_pid != 0 or signal.sigtimedwait([2], 0.3) is not None)"""
    pid, terminal = pty.fork()
    if pid == 0:
        os.execv(TCWATCH, [TCWATCH, "run", "--", sys.executable, "-c", script])
    os.read(terminal, 100)
    os.write(terminal, b"\x03")
    assert os.waitpid(pid, 0)[1] == 0
    os.close(terminal)


def test_the_processes_of_one_run_are_merged_and_told_once():
    for calls in (5, 3):
        result = tcwatch("run", *DRY, "--", "sh", "-c", '"$@" & "$@"; wait', "-", *JOB, calls)
    assert saved_report()["summary"]["calls"] == 6
    assert len(list(Path("tcwatch-out").glob("*.tcw"))) == 4
    assert result.stderr.count("tf32_off") == 1


def test_a_shared_id_joins_runs():
    for calls in (5, 3):
        tcwatch("run", *DRY, "--", *JOB, calls, env={"TCWATCH_RUN_ID": "job/7"})
    assert saved_report()["summary"]["calls"] == 8


def test_no_gpu_work_is_said_and_replaces_an_earlier_report():
    tcwatch("run", *DRY, "--", *JOB, 5)
    assert "no GPU work was seen" in tcwatch("run", "--", "true").stderr
    assert saved_report()["summary"]["diagnosis"] == "inconclusive"
    for yes in 1, "True":
        assert tcwatch("run", "--", "true", env={"TCWATCH_QUIET": yes}).stderr == ""


def test_devices_beyond_what_the_null_device_has_are_refused():
    assert "from 1 to 16" in tcwatch("run", *DRY, "--devices", 17, "--", "true", expect=2).stderr
    assert "ignored" not in tcwatch("run", *DRY, "--devices", 16, "--", *JOB, 1).stderr


def test_a_crashed_command_is_reported_on():
    result = tcwatch("run", *DRY, "--", *JOB, 5, "kill", expect=-signal.SIGKILL)
    assert "was killed by signal 9" in result.stderr
    assert saved_report()["summary"]["calls"] == 5
    assert saved_report()["sources"][0]["complete"] is False


@pytest.mark.parametrize("mode", [[], DRY])
def test_an_unwritable_folder_does_not_stop_the_command(mode):
    result = tcwatch("run", *mode, "-o", "/dev/null/out", "--", "sh", "-c", "echo ran; exit 5", expect=5)
    assert result.stdout == "ran\n"
    assert "choose a writable folder with -o" in result.stderr


@pytest.mark.parametrize(
    "rule", [["--stop-after-calls", 50], ["--stop-when-idle", 0.3], ["--stop-after-seconds", 4]]
)
def test_a_stop_rule_ends_an_endless_job_cleanly(rule):
    result = tcwatch("run", *DRY, *rule, "--", "sh", "-c", '"$@"; exit 1', "-", *JOB, 10**9, timeout=60)
    report = saved_report()
    assert report["summary"]["calls"] >= 50
    assert "stopped_early" in [warning["code"] for warning in report["warnings"]]
    assert report_of("tcwatch-out")["sources"][0]["complete"] is True
    status = Path(f"/proc/{int(result.stdout)}/stat")
    assert not status.exists() or ") Z " in status.read_text()


def test_a_pause_or_new_operations_are_not_idleness():
    tcwatch("run", *DRY, "--stop-when-idle", 1.5, "--", *JOB, 3, "pause")
    assert len(saved_report()["ops"]) == 2
