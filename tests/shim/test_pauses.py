"""Between a sampled run's windows, kernels' launches reach no callback, and are estimated from the calls."""

import json
import sys
from pathlib import Path

import pytest
from shim.jobs import codes, gemms, kernels, lone_kernels
from support import harness
from support.harness import BUILD, ROOT, report_of, run, tcwatch

# Well past the first window: 40,000 calls with a kernel each, and three more kernels after each.
PAUSED = """
    load()
    def train(steps, m=4096):
        repeat(steps, m, "alpha", 20_000, ("delta", 3000, 3))
    train(40_000)
"""


@pytest.fixture(autouse=True)
def with_pauses(monkeypatch):
    neutral = harness.neutral_environment
    monkeypatch.setattr(harness, "neutral_environment", lambda: neutral() | {"TCWATCH_PAUSES": "1"})


def totals_after(jobs, script, **variables):
    return json.loads(jobs.scripted(PAUSED + script + "\n    print_totals()", **variables).stdout)


def test_counts_are_estimated_and_say_so(jobs):
    totals = totals_after(jobs, "    train(960_000)")
    report = jobs.report()
    summary = report["summary"]
    assert totals["launch_callbacks"] < 0.025 * totals["kernels"]
    assert totals["function_callbacks"] <= 4
    assert summary["kernel_launches"] - summary["estimated_launches"] == totals["launch_callbacks"]
    assert (gemms(report)[4096]["calls"], gemms(report)[4096]["launches"]) == (1_000_000, 1_000_000)
    assert lone_kernels(report)["delta"]["launches"] == pytest.approx(3_000_000, rel=0.001)
    assert summary["estimated_kernel_time_ns"] == pytest.approx(29e9, rel=0.001)
    assert (codes(report), report["sources"][0]["complete"]) == ([], True)
    assert report_of(next(jobs.output.glob("*.json")))["summary"] == summary
    text = " ".join(tcwatch("report", jobs.output).stdout.split())
    assert "launch counts are estimated" in text
    assert "about 4,00" in text or "about 3,99" in text
    tcwatch("check", jobs.output)


@pytest.mark.parametrize("level", ["full", "kernels"])
def test_other_levels_stay_exact(jobs, level):
    totals = totals_after(jobs, "", TCWATCH_TRACE=level)
    summary = jobs.report()["summary"]
    assert (summary["kernel_launches"], summary["estimated_launches"]) == (160_000, 0)
    assert (totals["launch_callbacks"], totals["function_callbacks"]) == (160_000, 2)
    assert jobs.captures()[0].read_bytes()[8] == 1


def test_a_new_operation_has_its_machine_code(jobs):
    totals_after(
        jobs, '    plan(("alpha", 500)); gemm(2048); train(5000); plan(("beta", 900)); gemm(512, dtype=FP32)'
    )
    ops = gemms(jobs.report())
    assert [(ops[m]["evidence"], ops[m]["verdict"], ops[m]["launches"]) for m in (2048, 512)] == [
        ("machine_code", "tensor_core", 1),
        ("machine_code", "missed", 1),
    ]


LATE = {
    "function": 'launch("beta", 700)',
    "module": 'f = function("omega", 700); train(5000); load("rebuilt"); cuda.standin_launch_function(f)',
    "capture": """
    with captured() as graph: launch("delta", 700, LARGE_GRID); launch("beta", 700)
    step = instantiate(graph); train(5000); replay(step, 1)""",
}


@pytest.mark.parametrize("news", LATE)
def test_a_kernel_that_comes_once_in_a_pause_is_found(jobs, news):
    totals_after(jobs, f"    {LATE[news]}\n    train(40_000)")
    name = "omega" if news == "module" else "beta"
    op = lone_kernels(jobs.report())[name]
    assert (kernels(op), op["evidence"]) == ({name: (1, 700)}, "machine_code")


def test_start_up_is_not_taken_for_the_rest(jobs):
    script = PAUSED.replace(
        "    train(40_000)", '    train(1); launch_many("beta", 10, 20_000); train(200_000)'
    )
    jobs.scripted(script)
    assert lone_kernels(jobs.report())["beta"]["launches"] == 20_000


def test_a_phase_with_no_library_call_is_counted(jobs):
    script = (
        '    import time; launch("beta", 10); train(5000); time.sleep(1); launch_many("beta", 10, 300_000)'
    )
    totals_after(jobs, script)
    assert lone_kernels(jobs.report())["beta"]["launches"] == 300_001


def test_each_phase_has_the_kernels_that_follow_its_own_calls(jobs):
    script = """
    for _ in range(20):
        train(20_000)
        repeat(1000, 512, "alpha", 20_000, ("beta", 50, 7))"""
    totals_after(jobs, script)
    assert lone_kernels(jobs.report())["beta"]["launches"] == pytest.approx(140_000, rel=0.01)


def test_a_region_that_first_comes_in_a_pause_has_its_kernels(jobs):
    totals_after(jobs, '    cuda.tcwatch_open_region(b"late"); launch_many("delta", 10, 3)')
    assert report_of(jobs.output, "--region", "late")["summary"]["kernel_launches"] == 3


def test_threads_that_call_across_pauses(jobs):
    script = """
    from threading import Thread
    workers = [Thread(target=train, args=(100_000, 512 * i)) for i in range(1, 5)]
    for worker in workers: worker.start()
    for worker in workers: worker.join()"""
    totals_after(jobs, script)
    report = jobs.report()
    assert [gemms(report)[512 * i]["launches"] for i in range(1, 5)] == pytest.approx([100_000] * 4, rel=0.01)
    assert lone_kernels(report)["delta"]["launches"] == pytest.approx(3 * 440_000, rel=0.03)
    assert codes(report) == []


def test_a_profiler_that_takes_the_records_ends_the_pauses(jobs):
    totals_after(
        jobs, '    cuda.cuptiActivityEnable(2); launch_many("beta", 10, 5); train(1000); launch("beta", 10)'
    )
    assert lone_kernels(jobs.report())["beta"]["launches"] == 6


def test_a_day_long_job_is_estimated_within_2_points_from_under_1_percent():
    result = run(sys.executable, ROOT / "bench/sampling/day.py", "--json", env={"TCWATCH_BUILD": BUILD})
    for day in json.loads(result.stdout):
        assert day["hours"] > 23
        assert day["recorded"] < 0.01
        assert day["heard"] < 0.01
        assert day["estimated"] == pytest.approx(day["true"], abs=0.02)
        assert min(day["true"].values()) > 0.03


def test_a_capture_of_version_2_keeps_opening():
    report = report_of(Path(__file__).with_name("version2.tcw"))
    assert (gemms(report)[4096]["launches"], lone_kernels(report)["delta"]["launches"]) == (40_000, 120_006)
    assert report["summary"]["estimated_launches"] > 100_000
