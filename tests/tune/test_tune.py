"""`tcwatch tune` on the null device: as a dry run, and as a real run of a job that has its own clock."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support.harness import BUILD, TCWATCH, neutral_environment, report_of, run, tcwatch

JOB = Path(__file__).with_name("job.py")
DRY = ("--dry-run", "h100")
# The job finds a GPU, and tcwatch takes it for a real one.
AS_IF_REAL = {
    "TCWATCH_DRY_RUN": "h100",
    "LD_LIBRARY_PATH": BUILD / "lib" / "tcwatch",
    "LD_PRELOAD": BUILD / "lib" / "tcwatch" / "libcuda.so.1",
}
BOTH = {"pad_products", "use_channels_last"}


class Project:
    def __init__(self, folder, python):
        self.folder, self.python = folder, python
        self.starts, self.fixes = folder / "log" / "starts", folder / "out" / "tcwatch_fixes.py"
        self.env = {"STARTS": self.starts}
        (folder / "checkpoint.txt").write_text("precious")

    def tune(self, options, *arguments, launcher=(), env=None, expect=0):
        command = [self.python, *launcher, JOB, *arguments]
        options = [*options, "-o", "out", "--allow-write", "log"]
        result = tcwatch(
            "tune",
            *options,
            "--",
            *command,
            cwd=self.folder,
            env=self.env | (env or {}),
            expect=expect,
            timeout=900,
        )
        assert (self.folder / "checkpoint.txt").read_text() == "precious"
        return " ".join((result.stdout or result.stderr).split())

    def result(self):
        return json.loads((self.folder / "out" / "tune.json").read_text())

    def kept(self):
        return {fix["call"].partition("(")[0] for fix in self.result()["fixes"] if fix["kept"]}

    def count_of_starts(self):
        return len(self.starts.read_text().split())


@pytest.fixture
def project(tmp_path, torch_python):
    return Project(tmp_path, torch_python)


def test_a_dry_run_keeps_what_is_predicted_to_pay_and_its_file_cures_the_job(project):
    said = project.tune(DRY, "train", 10**6)
    result = project.result()
    assert (project.kept(), project.count_of_starts()) == (BOTH, 2)
    assert result["predicted"]
    assert all(fix["error"] is None for fix in result["fixes"])
    assert "is predicted" in said
    assert "error not measured" in said

    command = [project.python, JOB, "train", 3]
    tcwatch(
        "run",
        *DRY,
        "--fixes",
        project.fixes,
        "--allow-write",
        "log",
        "--",
        *command,
        cwd=project.folder,
        env=project.env,
    )
    report = report_of(project.folder / "tcwatch-out")
    assert [finding["message"] for finding in report["findings"] if finding["actionable"]] == []
    assert report["summary"]["step"]["predicted_time_ns"]["typical"] == pytest.approx(
        result["after"]["step_ns"], rel=0.05
    )
    assert {Path(site["file"]).name for op in report["ops"] for site in op["call_sites"]} == {"job.py"}


def test_a_real_run_times_steps_and_compares_results_and_losses(project):
    said = project.tune((), "clocked", 10**6, env=AS_IF_REAL)
    result = project.result()
    [fix] = result["fixes"]
    assert (result["predicted"], fix["kept"], project.count_of_starts()) == (False, True, 2)
    assert result["speedup"] == pytest.approx(2)
    assert 0 <= fix["error"] < 1e-5
    assert result["after"]["loss"] == pytest.approx(result["before"]["loss"], rel=1e-4)
    assert "A step went from 200 ms" in said
    assert "same results within rounding" in said


def test_a_job_that_fails_by_itself_gets_its_error_and_no_file(project):
    assert "ValueError: a bad batch" in project.tune(DRY, "train", 10, "fails", expect=2)
    assert not project.fixes.exists()


@pytest.mark.full
def test_a_job_that_imports_its_fixes_is_tuned_without_them(project):
    for _ in range(2):
        project.tune(DRY, "functions", 3, "imports")
        assert project.kept() == {"pad_products"}


def test_steps_are_timed_on_the_jobs_gpu_and_outside_a_capture(project):
    command = [project.python, JOB, "events", 0]
    options = [*DRY, "--devices", 2, "--allow-write", "log"]
    tcwatch("run", *options, "--", *command, cwd=project.folder, env=project.env)


def test_a_shared_folder_gives_each_user_a_place(tmp_path):
    tmp_path.chmod(0o1777)
    tcwatch("tune", "-o", tmp_path, "--", "true", expect=2)
    assert [*tmp_path.rglob("tune.log")] == [tmp_path / f"user-{os.geteuid()}" / "tune.log"]


@pytest.mark.full
def test_a_job_of_bare_functions_with_no_optimiser(project):
    project.tune(DRY, "functions", 3)
    assert project.kept() == {"pad_products"}


@pytest.mark.full
def test_a_fix_that_is_slower_is_dropped(project):
    assert "it is slower" in project.tune((), "clocked", 10**6, "slower", env=AS_IF_REAL)
    assert (project.result()["speedup"], project.fixes.exists()) == (1, False)


@pytest.mark.full
def test_a_real_job_that_is_too_short_says_so(project):
    assert "too few to time" in project.tune((), "clocked", 3, env=AS_IF_REAL, expect=2)


@pytest.mark.full
def test_a_fix_that_breaks_the_job_is_dropped_with_its_error(project):
    assert "view size is not compatible" in project.tune(DRY, "train", 10**6, "views")
    assert project.kept() == {"pad_products"}


@pytest.mark.full
def test_other_numerics_are_tried_only_on_request(project):
    assert "--precision tf32" in project.tune(DRY, "train", 10**6, "fp32")
    assert {fix["precision"] for fix in project.result()["fixes"] if fix["speedup"]} <= {"same"}
    project.tune((*DRY, "--precision", "half"), "train", 10**6, "fp32")
    assert project.kept() == BOTH | {"use_autocast"}


@pytest.mark.full
@pytest.mark.parametrize("traits", ["uneven no_optimiser", "compiled aot", "ddp lockstep", "fsdp"])
def test_the_fixes_hold(project, traits):
    ranks = ("-m", "torch.distributed.run", "--standalone", "--nproc-per-node", 2) if "dp" in traits else ()
    project.tune(DRY, "train", 10**6, *traits.split(), launcher=ranks)
    assert project.kept() == BOTH


def test_the_comparison_sees_a_wrong_fix_and_leaves_the_job_alone(torch_python):
    run(torch_python, JOB.with_name("comparisons.py"), env={"PYTHONPATH": BUILD / "lib" / "tcwatch-python"})


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["tune", "--", "true"], "no process of the job used PyTorch"),
        (["tune", "--", "no-such-program"], "cannot run no-such-program"),
        (["tune", "--steps", "2", "--", "true"], "--steps takes a whole number from 3"),
        (["tune", "--precision", "fp8", "--", "true"], "same"),
        (["tune", "--devices", "2", "--", "true"], "belongs to a dry run"),
        (["run", "--fixes", "missing.py", "--", "touch", "ran"], "missing.py"),
    ],
)
def test_bad_input_is_named(arguments, said, tmp_path):
    assert said in tcwatch(*arguments, cwd=tmp_path, expect=2).stderr
    assert not [path.name for path in tmp_path.rglob("*") if path.name in ("ran", "tcwatch_fixes.py")]


def test_one_rank_of_several_is_refused(tmp_path):
    said = tcwatch("tune", "--", "true", cwd=tmp_path, env={"WORLD_SIZE": 8}, expect=2).stderr
    assert "before the launcher" in said


def test_a_signal_ends_it_and_its_job(tmp_path):
    command = [TCWATCH, "tune", "--", "sh", "-c", "echo $$; exec sleep 100"]
    log = tmp_path / "tcwatch-out" / "tune.log"
    with subprocess.Popen(command, cwd=tmp_path, env=neutral_environment()) as process:
        while process.poll() is None and not (log.exists() and log.read_text()):
            time.sleep(0.02)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert not Path("/proc", log.read_text().split()[-1]).exists()
