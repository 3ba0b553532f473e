"""What a fleet counts, and how it ranks."""

import gzip
import json
import shutil
import time

import pytest
from fleet.runs import HALF, SINGLE, by_id, fleet_of, saved_run, saving
from support.harness import report_of, tcwatch
from support.reports import degraded, gemm, missed


def test_runs_groups_and_causes_are_ranked_and_predictions_stay_out(tmp_path):
    saved_run(tmp_path / "a", "small", missed(ms=1000), saves_ms=600, labels={"team": "vision"})
    saved_run(tmp_path / "a", "large", degraded(ms=9000), saves_ms=5000, labels={"team": "text"})
    saved_run(
        tmp_path / "b", "other", missed(ms=3000), gemm(ms=1000), saves_ms=2000, labels={"team": "vision"}
    )
    saved_run(tmp_path / "b", "fine", gemm(ms=500))
    saved_run(tmp_path / "c", "dry", missed(ms=None), saves_ms=1e6, labels={"team": "vision"})
    saved_run(tmp_path / "c", "untimed", missed(ms=None), saves_ms=1e6, kind="live")
    fleet = fleet_of(tmp_path, "--by", "team")
    assert [(g["key"], g["runs"], g["gpu_seconds"], saving(g)) for g in fleet["groups"]] == [
        ("text", 1, 9, 5),
        ("vision", 2, 5, 2.6),
        (None, 1, 0.5, 0),
    ]
    assert fleet["total"]["saving_seconds"] == pytest.approx({"low": 3.8, "typical": 7.6, "high": 11.4})
    assert [job["key"] for job in fleet["causes"][1]["jobs"]] == ["other", "small"]
    assert {(r["run_id"], r["dry_run"]) for r in fleet["runs"] if r["predicted"]} == {
        ("dry", True),
        ("untimed", False),
    }
    text = tcwatch("fleet", tmp_path).stdout
    assert text.startswith("Fixes would save about 7.60 s (3.80 s to 11.4 s): 52% of the 14.5 s")
    assert text.count("Fix tf32_off.") == 1
    assert "dry: tf32_off, dry run" in text


def test_a_dry_run_does_not_join_a_live_one_with_its_id(tmp_path):
    saved_run(tmp_path, "same", gemm(ms=1000))
    saved_run(tmp_path, "same", gemm(ms=None))
    fleet = fleet_of(tmp_path)
    assert (len(fleet["runs"]), fleet["total"]["gpu_seconds"]) == (2, 1)


def test_a_run_saves_no_more_than_it_took(tmp_path):
    saved_run(tmp_path, "run", missed(ms=600), degraded(ms=400), saves_ms=1e9)
    assert [saving(cause) for cause in fleet_of(tmp_path)["causes"]] == pytest.approx([0.5, 0.5])


def test_an_unknown_saving_is_not_zero(tmp_path):
    saved_run(tmp_path, "run", missed())
    assert fleet_of(tmp_path)["runs"][0]["saving_seconds"] is None
    assert "is not known" in tcwatch("fleet", tmp_path).stdout


def test_each_process_counts_once_whichever_of_its_files_remain(jobs):
    for rank in "01":
        jobs.scripted(SINGLE, TCWATCH_RUN_ID="two", RANK=rank)
    whole = report_of(jobs.output)
    expected = (0.006, whole["findings"][0]["estimated_saving_ns"]["typical"] / 1e9)

    def check():
        fleet = fleet_of(jobs.output, jobs.output)
        [run] = fleet["runs"]
        assert (run["gpu_seconds"], saving(run)) == pytest.approx(expected, rel=1e-3)
        return fleet["unreadable"]

    assert check() == []
    shutil.copytree(jobs.output, jobs.output / "copy")
    assert check() == []
    shutil.rmtree(jobs.output / "copy")
    first, second = jobs.captures()
    first.write_bytes(first.read_bytes()[:-300])
    assert [file["path"] for file in check()] == [str(first)]
    first.unlink()
    (jobs.output / "report.json.gz").write_bytes(gzip.compress(json.dumps(whole).encode()))
    assert check() == []
    second.unlink()
    assert check() == []


def test_an_archived_copy_of_a_shared_folder_counts_once(jobs):
    jobs.output.mkdir()
    jobs.output.chmod(0o1777)
    jobs.scripted(SINGLE)
    shutil.copytree(jobs.output, jobs.folder / "archive").chmod(0o755)
    [run] = fleet_of(jobs.folder / "archive", jobs.output)["runs"]
    assert "file_owner" in run["labels"]


def test_a_copy_from_before_the_end_gives_way(jobs):
    jobs.scripted(f"{SINGLE}; import shutil; shutil.copytree('out', 'copy'); {SINGLE}")
    [run] = fleet_of(jobs.folder / "copy", jobs.output)["runs"]
    assert (run["state"], run["gpu_seconds"]) == ("ended", pytest.approx(0.006))


def test_states_and_end_times(jobs):
    jobs.scripted(HALF, TCWATCH_RUN_ID="ended")
    jobs.scripted(HALF + "; os._exit(3)", TCWATCH_RUN_ID="failed", expect=3)
    jobs.scripted(HALF + "; os.kill(os.getpid(), 9)", TCWATCH_RUN_ID="killed", expect=-9)
    saved_run(jobs.output, "running", gemm(), state="running", end_time_ns=None)
    for name, run in by_id(fleet_of(jobs.output)).items():
        assert run["state"] == name
        assert run["end_time_ns"] is None if name == "running" else run["end_time_ns"] >= run["start_time_ns"]


def test_bad_files_are_named_and_stop_nothing(tmp_path):
    good = saved_run(tmp_path, "good", gemm())
    bad = {"cut.json": good.read_bytes()[:400], "stub.json": b'{"sche', "empty.tcw": b"", "x.tcw": b"\1" * 99}
    for name, content in (bad | {"config.json": b'{"lr": 1}', "train.log": b"loss 3"}).items():
        (tmp_path / name).write_bytes(content)
    tcwatch("fleet", tmp_path, "--format", "json", "-o", tmp_path / "fleet.json")
    fleet = fleet_of(tmp_path)
    assert list(by_id(fleet)) == ["good"]
    assert {file["path"] for file in fleet["unreadable"]} == {str(tmp_path / name) for name in bad}
    for form in "text", "html", "jsonl", "prometheus":
        result = tcwatch("fleet", tmp_path, "--format", form)
        assert all(name in result.stdout + result.stderr for name in bad)


def test_mistakes_are_explained(tmp_path):
    saved = saved_run(tmp_path, "run", gemm())
    assert "such as 7d" in tcwatch("fleet", tmp_path, "--since", "7", expect=2).stderr
    assert "No such file" in tcwatch("fleet", tmp_path / "absent", expect=2).stderr
    assert "no run has the label 'tema'" in tcwatch("fleet", tmp_path, "--by", "tema").stderr
    tcwatch("fleet", tmp_path, "-o", saved, expect=2)
    assert list(by_id(fleet_of(tmp_path))) == ["run"]


def test_since_goes_by_the_end(tmp_path):
    saved_run(tmp_path, "old", gemm(), days_ago=8)
    saved_run(tmp_path, "long", gemm(), days_ago=6, start_time_ns=1)
    fleet = fleet_of(tmp_path, "--since", "1w")
    assert (list(by_id(fleet)), fleet["older_runs"]) == (["long"], 1)
    day = time.strftime("%F", time.gmtime(fleet["runs"][0]["end_time_ns"] // 10**9))
    assert f"from {day} to {day}." in tcwatch("fleet", tmp_path, "--since", "1w", "--format", "html").stdout


@pytest.mark.parametrize(
    ("earlier", "latest", "is_worse"),
    [
        ({"job": "nightly", "commit": "a"}, {"job": "nightly", "commit": "b"}, True),
        ({"slurm_name": "n", "slurm_job": "1"}, {"slurm_name": "n", "slurm_job": "2"}, True),
        ({"k8s_pod": "tune-2901-x7k2p"}, {"k8s_pod": "tune-2902-bq4zz"}, True),
        ({"model": "m"}, {"model": "m"}, True),
        ({"slurm_name": "n", "slurm_job": "1"}, {"slurm_name": "n", "slurm_job": "1"}, False),
        ({"job": "train", "team": "a"}, {"job": "train", "team": "b"}, False),
        ({"team": "a"}, {"team": "a"}, False),
    ],
)
def test_which_runs_are_of_one_job(tmp_path, earlier, latest, is_worse):
    saved_run(tmp_path, "earlier", gemm(1024), days_ago=9, labels=earlier)
    saved_run(tmp_path, "latest", missed(1024), labels=latest)
    [run] = fleet_of(tmp_path, "--since", "7d")["runs"]
    assert bool(run["worse"]) == is_worse


def test_unrelated_work_under_one_slurm_name_is_not_compared(tmp_path):
    saved_run(tmp_path, "a", gemm(64, at=["a.py:1"]), days_ago=1, labels={"slurm_name": "bash"})
    saved_run(tmp_path, "b", missed(at=["b.py:1"]), labels={"slurm_name": "bash"})
    assert worse_runs(tmp_path) == []


def worse_runs(folder):
    return [run["run_id"] for run in fleet_of(folder)["runs"] if run["worse"]]


@pytest.mark.parametrize(("calls", "worse"), [(1, []), (20, ["latest"])])
def test_a_run_that_died_early_is_no_baseline(tmp_path, calls, worse):
    saved_run(tmp_path, "killed", gemm(calls=calls), days_ago=1, labels={"job": "j"}, state="killed")
    saved_run(tmp_path, "latest", gemm(), missed(), labels={"job": "j"})
    assert worse_runs(tmp_path) == worse


def test_pods_that_run_side_by_side_are_compared_with_the_night_before(tmp_path):
    for pod in range(7):
        op = missed(1024) if pod == 6 else gemm(1024)
        labels = {"k8s_pod": f"train-worker-{pod}"}
        saved_run(tmp_path, f"pod{pod}", op, labels=labels, start_time_ns=time.time_ns() - 10**12)
    assert worse_runs(tmp_path) == []
    saved_run(tmp_path, "before", gemm(1024), days_ago=1, labels={"k8s_pod": "train-worker-6"})
    assert worse_runs(tmp_path) == ["pod6"]


@pytest.mark.parametrize(
    ("steps", "worse"),
    [
        ((gemm(1024), gemm(8), missed(1024), gemm(8)), ["2"]),
        ((gemm(8), missed(1024), gemm(8), missed(1024)), []),
    ],
)
def test_a_slurm_step_is_compared_with_the_same_step(tmp_path, steps, worse):
    for at, op in enumerate(steps):
        labels = {"slurm_name": "n", "slurm_job": str(at // 2)}
        saved_run(tmp_path, str(at), op, days_ago=4 - at, labels=labels)
    assert worse_runs(tmp_path) == worse


def test_a_job_that_loses_half_precision_is_worse_as_check_says(jobs):
    for job, scripts in {
        "lost": (HALF, SINGLE),
        "always": (SINGLE, SINGLE),
        "mended": (SINGLE, HALF),
    }.items():
        for night, script in enumerate(scripts):
            jobs.scripted(script, TCWATCH_RUN_ID=f"{job}{night}", TCWATCH_LABELS=f"job={job}")
    [worse] = [run for run in fleet_of(jobs.output)["runs"] if run["worse"]]
    assert (worse["run_id"], "lost0" in worse["worse"]) == ("lost1", True)
    assert "Worse than before\n  lost lost1" in tcwatch("fleet", jobs.output).stdout


@pytest.mark.parametrize("ids", [("a", "b"), (None, None)])
def test_report_does_not_add_up_a_folder_of_runs(tmp_path, ids):
    saved_run(tmp_path / "a", ids[0], gemm(calls=1), days_ago=1)
    saved_run(tmp_path / "b", ids[1], gemm(calls=2))
    report = report_of(tmp_path)
    assert report["summary"]["calls"] == 2
    assert "tcwatch fleet" in report["warnings"][-1]["message"]
    assert "tcwatch fleet" in tcwatch("report", tmp_path, "--format", "prometheus").stderr
    assert len(fleet_of(tmp_path)["runs"]) == 2


def test_check_still_sees_the_run_in_each_subfolder(jobs):
    for name, script in ("first", SINGLE), ("second", HALF):
        jobs.scripted(script, TCWATCH_OUTPUT=jobs.output / name)
    tcwatch("check", jobs.output, expect=1)
