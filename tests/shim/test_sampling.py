"""TCWATCH_TRACE=sampled over the stand-in GPU: when records are on, and what is made of them."""

import json

import pytest
from shim.jobs import Jobs, codes, gemms, kernels, lone_kernels
from support.harness import report_of, tcwatch

# A million launches, a thousand to a step.
TRAINING = """
    load()
    with captured() as graph:
        plan(("alpha", 20_000))
        for _ in range(500):
            gemm(4096)
            launch("delta", 3000)
    step = instantiate(graph)
    set_pace(int(os.environ.get("PERCENT", 100)))
    replay(step, 1000)
"""


def totals_after(jobs, script, **variables):
    return json.loads(jobs.scripted(script + "\n    print_totals()", **variables).stdout)


def test_a_short_job_is_timed_whole(jobs):
    jobs.scripted('launch_many("delta", 10, 49_000)')
    report = jobs.report()
    op = lone_kernels(report)["delta"]
    assert (op["gpu_time_ns"], op["estimated_gpu_time_ns"]) == (490_000, 490_000)
    assert (report["sources"][0]["trace"], report["summary"]["untimed_launches"]) == ("sampled", 0)


@pytest.mark.parametrize("version", ["130001", "23"])
def test_a_long_job_is_counted_whole_and_timed_in_windows_that_never_wait(jobs, version):
    totals = totals_after(jobs, TRAINING, STANDIN_CUPTI_VERSION=version)
    report = jobs.report()
    op, summary = gemms(report)[4096], report["summary"]
    [kernel] = op["kernels"]
    assert (kernel["launches"], op["replayed_calls"], codes(report)) == (500_000, 500_000, [])
    assert op["gpu_time_ns"] == kernel["timed_launches"] * 20_000
    assert op["estimated_gpu_time_ns"] == 500_000 * 20_000
    assert op["flops_per_second"] == pytest.approx(2 * 4096 * 2048 * 512 / 20e-6)
    assert summary["kernel_launches"] - summary["untimed_launches"] == totals["records"] < 70_000
    assert 4 <= totals["windows"] <= 7
    assert (totals["waits"], totals["pool_limit"]) == (0, 32)
    assert report_of(jobs.folder / next(jobs.output.glob("*.json")))["ops"] == report["ops"]


def test_full_times_every_launch(jobs):
    totals = totals_after(jobs, TRAINING.replace("step, 1000", "step, 120"), TCWATCH_TRACE="full")
    report = jobs.report()
    assert (totals["records"], totals["windows"]) == (120_000, 1)
    assert (report["sources"][0]["trace"], report["summary"]["untimed_launches"]) == ("full", 0)


def test_a_run_that_is_twice_as_fast_diffs_as_2x(tmp_path):
    runs = []
    # The second has more launches, so other ones fall in its windows.
    for name, script, percent in [
        ("a", TRAINING, 100),
        ("b", TRAINING + '    launch_many("beta", 2, 9000)', 50),
    ]:
        (tmp_path / name).mkdir()
        jobs = Jobs(tmp_path / name)
        jobs.scripted(
            script.replace("    load()", f'    load(); launch_many("beta", 2, {percent * 300})'),
            PERCENT=percent,
        )
        runs.append(jobs.output)
    text = tcwatch("diff", *runs).stdout
    assert "2.0x" in text.replace("2.00x", "2.0x")
    assert "estimated from a sample" in text
    document = tcwatch("diff", *runs, "--format", "json").stdout
    for estimate in 500_000 * 20_000, 500_000 * 10_000:
        assert f'"estimated_gpu_time_ns": {estimate}' in document


@pytest.mark.parametrize(("quirk", "code"), [("0", 0), ("ZERO_TIME", 3), ("DROPPED", 3)])
def test_check_calls_only_launches_inside_a_window_lost(jobs, quirk, code):
    jobs.scripted(TRAINING.replace("3000)", f"3000, {quirk})"))
    result = tcwatch("check", jobs.output, "--max-missed", "10", expect=code)
    assert ("lost" in result.stdout) == (code != 0)


def test_an_operation_that_first_comes_between_windows_is_timed_at_once(jobs):
    script = TRAINING + '    plan(("beta", 90_000))\n    for _ in range(3): gemm(2048, dtype=FP32)'
    jobs.scripted(script)
    report = jobs.report()
    assert kernels(gemms(report)[2048]) == {"beta": (3, 3 * 90_000)}
    assert [finding["estimated_gpu_time_ns"] for finding in report["findings"]] == [3 * 90_000]


def test_ever_new_kernels_do_not_keep_records_on(jobs):
    script = """
    with captured() as graph: launch_many("delta", 10, 1000)
    step = instantiate(graph)
    for i in range(3000):
        launch(f"kernel{i}", 10)
        replay(step, 1)
    """
    assert totals_after(jobs, script)["records"] < 0.05 * 3_003_000


def test_an_edge_is_put_off_while_any_thread_captures(jobs):
    script = """
    from threading import Thread
    launch("delta", 10)
    with captured():
        worker = Thread(target=launch_many, args=("delta", 10, 60_000))
        worker.start()
        worker.join()
    launch_many("delta", 10, 100)
    """
    assert totals_after(jobs, script)["records"] == 60_002


@pytest.mark.parametrize("fault", ["hang_in_disable", "no_disable"])
def test_the_job_runs_on_when_an_edge_fails(jobs, fault):
    jobs.scripted('launch_many("delta", 10, 60_000)', STANDIN_FAULT=fault)
    report = jobs.report()
    assert (lone_kernels(report)["delta"]["launches"], codes(report)[0]) == (60_000, "cupti_error")


@pytest.mark.parametrize(("fault", "timed"), [("", 1), ("late_end", 0)])
def test_a_kernel_that_runs_across_an_edge_gets_its_own_time_or_none(jobs, fault, timed):
    script = """
        launch_many("delta", 10, 49_990)
        launch("alpha", 700, UNFINISHED)
        launch_many("delta", 10, 40_000)
        cuda.cuCtxSynchronize()
    """
    jobs.scripted(script, STANDIN_FAULT=fault)
    assert kernels(lone_kernels(jobs.report())["alpha"]) == {"alpha": (1, 700 if timed else None)}


@pytest.mark.parametrize(("replays", "warnings"), [(40, []), (200, ["cupti_error"])])
def test_a_conditional_node_is_counted_from_its_records_and_a_gap_is_told(jobs, replays, warnings):
    jobs.scripted(f"""
        with captured() as body: launch("delta", 10)
        with captured() as graph: launch_many("alpha", 10, 500)
        cuda.standin_add_loop(graph, body, 500)
        replay(instantiate(graph), {replays})
    """)
    report = jobs.report()
    ops = lone_kernels(report)
    assert (ops["alpha"]["launches"], codes(report)) == (500 * replays, warnings)
    assert (ops["delta"]["launches"] == 500 * replays) == (not warnings)


def test_threads_that_launch_across_edges_lose_and_repeat_nothing(jobs):
    jobs.scripted("""
        from threading import Thread
        workers = [Thread(target=launch_many, args=(f"k{i}", 10 * i, 50_000)) for i in range(1, 5)]
        for worker in workers: worker.start()
        for worker in workers: worker.join()
    """)
    report = jobs.report()
    found = {name: (op["launches"], op["estimated_gpu_time_ns"]) for name, op in lone_kernels(report).items()}
    assert (found, codes(report)) == ({f"k{i}": (50_000, 500_000 * i) for i in range(1, 5)}, [])


def test_a_kernels_rare_large_launches_are_not_taken_for_its_small_ones(jobs):
    jobs.scripted('launch_many("delta", 10, 100_000); launch_many("delta", 640, 5000, LARGE_GRID)')
    assert lone_kernels(jobs.report())["delta"]["estimated_gpu_time_ns"] == 100_000 * 10 + 5000 * 640


def test_a_slow_start_does_not_stand_for_the_whole_job(jobs):
    jobs.scripted("""
        with captured() as graph: launch_many("delta", 1000, 1000)
        step = instantiate(graph)
        set_pace(300, gap_ns=50_000)
        replay(step, 50)
        set_pace(100, gap_ns=0)
        replay(step, 19_950)
    """)
    report = jobs.report()
    [activity] = [signal for signal in report["signals"] if signal["name"] == "gpu_activity"]
    assert report["summary"]["estimated_kernel_time_ns"] == pytest.approx(20.1e9, rel=0.01)
    assert activity["value"] == pytest.approx(20.1 / 22.6, abs=0.02)
