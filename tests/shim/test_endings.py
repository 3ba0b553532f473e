"""How each process ended is in the report, and only a job that finished passes the check."""

import json
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest
from shim.jobs import LINKED_JOB, STANDIN, codes
from support.harness import ROOT, TEST_LIB, checked_report, report_of, run, tcwatch

HEALTHY = f"{LINKED_JOB} shapes 1 10"


def exits(report):
    return [source["exit"] for source in report["sources"]]


def check(*inputs):
    return tcwatch("check", *inputs, expect=None).returncode


def watched(jobs, script, *options, expect=0):
    """Returns what `tcwatch run` printed, and its saved report. The folder alone must tell the same."""
    environment = {"TMPDIR": jobs.temporary, "STANDIN_LIBRARIES": TEST_LIB}
    result = tcwatch(
        "run", "-o", jobs.output, *options, "--", "sh", "-c", script, env=environment, expect=expect
    )
    assert list(jobs.temporary.iterdir()) == []
    saved = checked_report((jobs.output / "report.json").read_text())
    if saved["ops"]:
        assert check(jobs.output / "report.json") == check(jobs.output)
    return result.stderr, saved


@pytest.mark.parametrize(
    ("how", "status", "known"),
    [("exit", 3, {"code": 3}), ("_exit", 3, {"code": 3}), ("abort", -signal.SIGABRT, None)],
)
def test_a_bare_preload_records_what_the_process_can_know(jobs, how, status, known):
    jobs.run(LINKED_JOB, "ends", how, expect=status)
    report = report_of(jobs.output)
    assert (exits(report), report["sources"][0]["complete"], codes(report)) == (
        [known],
        False,
        ["incomplete"],
    )
    assert ("exited with code 3" in report["warnings"][0]["message"]) == bool(known)
    assert (check(jobs.output), check("--allow-incomplete", jobs.output)) == (3, 0)
    assert "incomplete" in tcwatch("report", jobs.output).stdout


def test_the_status_alone_fails_a_saved_report_and_an_unknown_one_does_not(jobs):
    jobs.run(*HEALTHY.split())
    report = jobs.report()
    assert exits(report) == [{"code": 0}]
    for status, expected in (None, 0), ({"code": 0}, 0), ({"code": 1}, 3), ({"signal": 9}, 3):
        report["sources"][0]["exit"] = status
        (jobs.folder / "edited.json").write_text(json.dumps(report))
        assert check(jobs.folder / "edited.json") == expected
        assert exits(report_of(jobs.folder / "edited.json")) == [status]


@pytest.mark.parametrize(
    ("script", "status", "expected", "verdict"),
    [
        (f"{HEALTHY}; true", 0, [{"code": 0}], 0),
        (f"exec {LINKED_JOB} ends kill", -9, [{"signal": 9}], 3),
        (f"{HEALTHY}; exit 4", 4, [{"code": 0}, {"code": 4}], 3),
        (f"{HEALTHY}; kill -SEGV $$", -11, [{"code": 0}, {"signal": 11}], 3),
        (f"{LINKED_JOB} ends exit; true", 0, [{"code": 3}], 3),
        (f"{LINKED_JOB} ends kill; true", 0, [None], 3),
    ],
    ids=["success", "killed", "launcher fails", "launcher crashes", "worker fails", "worker is killed"],
)
def test_run_records_the_command_and_its_processes(jobs, script, status, expected, verdict):
    _, report = watched(jobs, script, expect=status)
    for found in exits(report), exits(report_of(jobs.output)):
        assert sorted(found, key=str) == sorted(expected, key=str)
    assert (report["summary"]["calls"], check(jobs.output)) == (10, verdict)


def test_a_command_that_fails_at_once_is_not_taken_for_the_run_before(jobs):
    watched(jobs, HEALTHY)
    told, report = watched(jobs, "exit 1", expect=1)
    assert ("no GPU work was seen" in told, exits(report), check(jobs.output)) == (True, [{"code": 1}], 3)


def test_a_stop_rule_is_no_failure_but_hides_none(jobs):
    stop = "--dry-run", "h100", "--stop-after-calls", 20
    job = f"{sys.executable} {ROOT}/tests/cli/job.py"
    _, report = watched(jobs, f"{job} 1000000000 exit_on_term", *stop)
    assert (exits(report), "incomplete" in codes(report)) == ([None], False)
    _, report = watched(jobs, f"{job} 5 fail; {job} 1000000000", *stop)
    assert sorted(exits(report), key=str) == [None, {"code": 1}]


WORKERS = """
import multiprocessing, os, signal, sys, time
from gpu import *
def work(how, done):
    load(); plan(("alpha", 9)); gemm()
    if how == "handles": signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    done.send(1)
    if how == "crashes": os.kill(os.getpid(), signal.SIGKILL)
    if how != "returns": time.sleep(60)
for how in sys.argv[2:]:
    ours, theirs = multiprocessing.Pipe()
    worker = multiprocessing.get_context("fork").Process(target=work, args=(how, theirs))
    worker.start(); ours.recv()
    if how in ("returns", "crashes"): os.waitid(os.P_PID, worker.pid, os.WEXITED | os.WNOWAIT)
    sent = getattr(signal, how) if how.startswith("SIG") else signal.SIGTERM
    os.kill(worker.pid, sent); worker.join()
sys.exit(int(sys.argv[1]))
"""


@pytest.mark.parametrize(
    ("status", "workers", "verdict"),
    [
        (0, ["waits", "handles", "returns", "SIGINT"], 0),
        (0, ["waits", "SIGKILL"], 3),
        (0, ["waits", "crashes"], 3),
        (1, ["waits"], 3),
    ],
)
def test_a_worker_that_a_successful_parent_ended_is_no_failure(jobs, status, workers, verdict):
    command = sys.executable, "-c", WORKERS, status, *workers
    jobs.run(*command, preload=[STANDIN], expect=status, TCWATCH_TRACE="kernels")
    assert (report_of(jobs.output)["summary"]["calls"], check(jobs.output)) == (len(workers), verdict)
    if verdict == 0:
        assert list(jobs.temporary.iterdir()) == []


def test_the_live_file_has_the_last_calls_and_the_copy_says_where_it_was(jobs):
    jobs.run(LINKED_JOB, "ends", "kill", expect=-9)
    [live] = jobs.temporary.iterdir()
    report = report_of(jobs.output)
    assert (report["summary"]["calls"], str(live) in report["warnings"][0]["message"]) == (10, True)
    assert report_of(jobs.folder)["summary"]["calls"] == 10  # which holds both
    shutil.move(live, jobs.folder / "moved")
    assert f"periodic copy; the latest state is in {live}" in report_of(jobs.output)["warnings"][0]["message"]
    assert report_of(jobs.folder / "moved")["summary"]["calls"] == 10


def test_a_capture_that_could_not_be_written_is_not_taken_for_no_gpu_work(jobs):
    told, report = watched(jobs, f"ulimit -f 0; {HEALTHY}")
    assert ("no GPU work" in told, report["summary"]["headline"]) == (
        False,
        "The GPU work could not be recorded.",
    )
    result = tcwatch("check", jobs.output / "report.json", expect=3)
    assert "could not write the capture" in " ".join(result.stdout.split())
    watched(jobs, f"(ulimit -f 0; {HEALTHY}); {HEALTHY}")
    assert check(jobs.output) == 3


def test_run_keeps_the_captures_that_its_folder_cannot_take(jobs):
    result = tcwatch("run", "-o", "/dev/null/out", "--", *HEALTHY.split(), env={"TMPDIR": jobs.temporary})
    [kept] = jobs.temporary.iterdir()
    assert ("10 matrix calls" in result.stderr, f"are in {kept}" in result.stderr) == (True, True)
    assert report_of(kept)["summary"]["calls"] == 10


@pytest.mark.parametrize("mishap", ["[os.unlink(f) for f in Path(os.environ['TMPDIR']).iterdir()]", "pass"])
def test_a_worker_that_ends_with_underscore_exit_needs_no_live_file(jobs, mishap):
    # With the second, no file can grow past the live file's first part, as on a full disk.
    full = mishap == "pass"
    jobs.scripted(f"""
        import resource
        limit = lambda size: resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
        gemm(8); {mishap}; limit({1 << 16 if full else -1})
        for m in range(16, 8008, 8): gemm(m)
        limit(-1); os._exit(0)
    """)
    report = report_of(jobs.output)
    assert (report["summary"]["calls"], report["sources"][0]["complete"]) == (1000, True)


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("setpriv"), reason="needs root and setpriv")
def test_a_command_that_becomes_another_user_is_reported():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "tmp").mkdir()
        (folder / "tmp").chmod(0o1777)
        nobody = ["setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"]
        if run(*nobody, "test", "-x", LINKED_JOB, expect=None).returncode != 0:
            pytest.skip("another user cannot read the build")
        tcwatch("run", "-o", folder / "out", "--", *nobody, *HEALTHY.split(), env={"TMPDIR": folder / "tmp"})
        report = report_of(folder / "out")
        assert (report["summary"]["calls"], report["sources"][0]["complete"]) == (10, True)
        assert list((folder / "tmp").iterdir()) == []
