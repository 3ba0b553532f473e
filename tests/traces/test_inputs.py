"""Which files count."""

import gzip
import json
import os

from support.harness import report_of, tcwatch
from traces.builder import A100, V100, Trace


def launches(report):
    return report["summary"]["kernel_launches"]


def warning(report, code):
    (message,) = [warning["message"] for warning in report["warnings"] if warning["code"] == code]
    return message


def write_rank(path, rank=0, device=A100):
    return Trace(device, distributedInfo={"rank": rank}).mm().write(path)


def write_process_report(path, run_id, start, pid):
    report = report_of(write_rank(path))
    report["sources"][0].update(kind="live", run_id=run_id, start_time_ns=start, pid=pid)
    path.write_text(json.dumps(report))
    return path


def test_ranks_on_different_gpus_are_each_judged_by_their_own_rules(tmp_path):
    write_rank(tmp_path / "host a" / "trace.json", 0, A100)
    write_rank(tmp_path / "host b" / os.fsdecode(b"-odd\n\xff\x1b.bin"), 1, V100)
    report = report_of(tmp_path)
    causes = {report["devices"][op["device"]]["compute_capability"]: op["causes"][0] for op in report["ops"]}
    assert causes == {"8.0": "tf32_off", "7.0": "fp32_no_mixed_precision"}
    assert [source["rank"] for source in report["sources"]] == [0, 1]


def test_nothing_counts_twice(tmp_path):
    trace = write_rank(tmp_path / "trace.json")
    (tmp_path / "link.json").symlink_to(trace)
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "trace.json.gz").write_bytes(gzip.compress(trace.read_bytes()))
    for _ in range(2):
        tcwatch("report", tmp_path, "--format", "json", "-o", tmp_path / "report.json")
    assert launches(report_of(tmp_path, trace, trace)) == 1


def test_a_merged_report_wins_over_its_parts(tmp_path):
    parts = [write_process_report(tmp_path / f"{pid}.json", "run", 5, pid) for pid in (1, 2)]
    tcwatch("report", *parts, "--format", "json", "-o", tmp_path / "report.json")
    assert launches(report_of(tmp_path)) == 2


def test_a_lone_report_comes_back_unchanged(tmp_path):
    report = report_of(write_rank(tmp_path / "trace.json"))
    (tmp_path / "report.json").write_text(json.dumps(report, sort_keys=True))
    assert report_of(tmp_path / "report.json") == report


def test_runs_are_added_up_only_on_request(tmp_path):
    old = [write_process_report(tmp_path / f"z{pid}.json", "monday", 100 + pid, pid) for pid in (1, 2)]
    new = write_process_report(tmp_path / "a.json", "friday", 500, 3)
    latest = report_of(tmp_path)
    assert [source["run_id"] for source in latest["sources"]] == ["friday"]
    assert "monday" in warning(latest, "several_runs")
    assert launches(report_of(tmp_path, "--run", "monday")) == 2
    assert launches(report_of(tmp_path, "--run", "all")) == 3
    assert "friday, monday" in warning(report_of(*old, new), "runs_added")
    assert "friday, monday" in tcwatch("report", tmp_path, "--run", "sunday", expect=2).stderr


def test_other_files_are_skipped_but_a_broken_rank_makes_the_report_incomplete(tmp_path):
    trace = write_rank(tmp_path / "rank0.json")
    (tmp_path / "config.json").write_text('{"schema_version": 3, "layers": 12}')
    os.mkfifo(tmp_path / "pipe")
    report = report_of(tmp_path)
    assert "config.json" in warning(report, "skipped_files")
    assert report["sources"][0]["complete"]
    (tmp_path / "rank1.json").write_text(trace.read_text()[:250])
    report = report_of(tmp_path)
    assert "rank1.json" in warning(report, "unreadable_input")
    assert not all(source["complete"] for source in report["sources"])


def test_a_folder_without_inputs_is_an_error(tmp_path):
    trace = write_rank(tmp_path / "trace.json")
    (tmp_path / "empty").mkdir()
    assert "found no capture" in tcwatch("report", tmp_path / "empty", expect=2).stderr
    assert "found no capture" in tcwatch("report", trace, tmp_path / "empty", expect=2).stderr
    assert "No such file" in tcwatch("report", tmp_path / "absent", expect=2).stderr


def test_an_output_never_replaces_a_file_in_an_input_folder(tmp_path):
    trace = write_rank(tmp_path / "trace.json")
    before = trace.read_bytes()
    tcwatch("report", tmp_path, "-o", trace, expect=2)
    assert trace.read_bytes() == before


def test_gpu_option_serves_only_where_none_is_recorded(tmp_path):
    nameless = Trace().mm().write(tmp_path / "nameless.json")
    assert "--gpu" in warning(report_of(nameless), "gpu_not_recorded")
    report = report_of(nameless, write_rank(tmp_path / "named.json", device=V100), "--gpu", "H100")
    assert {device["compute_capability"] for device in report["devices"]} == {"9.0", "7.0"}
    assert "nameless.json" in warning(report, "gpu_assumed")
