"""Regions, from the job's threads to `--region`."""

import json
import os
import sys
import textwrap

import pytest
from shim.jobs import STANDIN, cc, codes, gemms, kernels, library, lone_kernels
from support.harness import ROOT, report_of, run, tcwatch

PACKAGE = f"import sys, threading; sys.path.append({str(ROOT / 'python')!r}); from tcwatch import region"


def record(jobs, script, **options):
    jobs.scripted(f"\n        {PACKAGE}{script}", TCWATCH_TRACE="full", **options)
    return report_of(jobs.output)


def calls_by_region(op):
    return {share["region"]: share["calls"] for share in op["by_region"]}


@pytest.fixture
def training(jobs):
    return record(
        jobs,
        """
        with region("warm-up"):
            plan(("slow_sgemm", 9000)); gemm(1024); gemm(256, dtype=FP32); launch("fill", 50)
        plan(("h16816gemm", 1000), ("splitKreduce_kernel", 100))
        with region("epoch"):
            for _ in range(3):
                with region("step"):
                    gemm(1024); gemm(512); launch("fill", 10)
            gemm(512)
        gemm(512)
        """,
    )


def test_calls_keep_their_region_among_very_many_shapes(jobs):
    report = record(
        jobs,
        """
        for name in "first", "second", "second":
            with region(name):
                for m in range(8, 4800, 8): gemm(m)
        """,
    )
    assert [calls_by_region(op) for op in report["ops"]] == [{"first": 1, "second": 2}] * 599


def test_work_counts_for_each_region_around_it(training):
    ops = gemms(training)
    assert calls_by_region(ops[1024]) == {"warm-up": 1, "epoch": 3, "step": 3}
    assert (ops[512]["calls"], calls_by_region(ops[512])) == (5, {"epoch": 4, "step": 3})
    times = {share["region"]: share["gpu_time_ns"] for share in ops[1024]["by_region"]}
    assert times == {"warm-up": 9000, "epoch": 3300, "step": 3300}


def test_a_capture_and_its_saved_report_narrow_alike(jobs, training):
    saved = jobs.folder / "saved.json"
    saved.write_text(json.dumps(training))
    step, again = report_of(jobs.output, "--region", "step"), report_of(saved, "--region", "step")
    assert (step["region"], step["summary"]["calls"], step["summary"]["kernel_time_ns"]) == ("step", 6, 6630)
    assert kernels(gemms(step)[512]) == {"h16816gemm": (3, 3000), "splitKreduce_kernel": (3, 300)}
    assert kernels(lone_kernels(step)["fill"]) == {"fill": (3, 30)}
    assert all(step[part] == again[part] for part in ["summary", "ops", "findings"])


def test_check_and_diff_take_a_region_and_an_unknown_one_lists_the_others(jobs, training):
    tcwatch("check", jobs.output, expect=1)
    tcwatch("check", jobs.output, "--region", "step")
    tcwatch("check", jobs.output, "--region", "warm-up", expect=1)
    tcwatch("check", jobs.output, "--region", "warm-up", "--baseline", jobs.output)
    compared = tcwatch("diff", jobs.output, jobs.output, "--region", "step", "--format", "json").stdout
    assert json.loads(compared)["same_work"]
    assert "'epoch', 'step', 'warm-up'" in tcwatch("check", jobs.output, "--region", "stop", expect=2).stderr


def test_a_thread_without_regions_works_for_one_that_has_them(jobs):
    script = """
        def on_thread(work):
            thread = threading.Thread(target=work); thread.start(); thread.join()
        def own():
            with region("own"):
                gemm(256)
            gemm(128)
        with region("step"):
            on_thread(lambda: gemm(512)); on_thread(own); gemm(1024)
        on_thread(lambda: gemm(64))
        """
    found = {m: list(calls_by_region(op)) for m, op in gemms(record(jobs, script)).items()}
    assert found == {512: ["step"], 256: ["own"], 128: [], 1024: ["step"], 64: []}


def test_a_graph_counts_where_it_is_replayed(jobs):
    script = """
        plan(("h16816gemm", 1000))
        with region("warm-up"):
            with captured() as graph:
                gemm(1024)
            executable = instantiate(graph); replay(executable, 1)
        with region("step"):
            replay(executable, 5)
        replay(executable, 2)
        """
    record(jobs, script)
    for name, runs in {"warm-up": 1, "step": 5}.items():
        op = gemms(report_of(jobs.output, "--region", name))[1024]
        assert (op["replayed_calls"], op["gpu_time_ns"]) == (runs, 1000 * runs)
        assert op["flops"] == runs * 2 * 1024 * 2048 * 512


def test_nvtx_ranges_are_regions_but_not_those_of_pytorchs_operators(jobs):
    source = """
        #include <nvtx3/nvToolsExt.h>
        void push(const char* name) { nvtxRangePushA(name); }
        void pop(void) { nvtxRangePop(); }
        """
    script = f"""
        ranges = ctypes.CDLL("{library(jobs.folder / "libranges.so", source, "-ldl")}")
        ranges.push(b"step"); ranges.push(b"aten::mm, seq = 1, op_id = 2"); gemm(512)
        ranges.pop(); gemm(512)
        ranges.pop(); gemm(512)
        """
    assert calls_by_region(gemms(record(jobs, script, TCWATCH_NVTX="1"))[512]) == {"step": 2}


def test_regions_do_not_use_up_the_limit_on_shapes(jobs):
    script = """
        for index in range(30):
            with region(f"part {index}"):
                for m in range(8, 808):
                    gemm(m)
        """
    jobs.scripted(f"\n        {PACKAGE}{script}", TCWATCH_TRACE="calls")
    last = json.loads(tcwatch("report", jobs.output, "--region", "part 29", "--format", "json").stdout)
    assert len(gemms(last)) == 800


def test_regions_past_the_limit_are_told_and_cannot_pass_a_check(jobs):
    script = """
        plan(("h16816gemm", 1000))
        for depth in range(40):
            region(str(depth)).__enter__()
        gemm()
        """
    assert "too_many_regions" in codes(record(jobs, script))
    tcwatch("check", jobs.output, "--region", "0", expect=3)


def test_a_region_of_ranks_too_many_to_hold_at_once(jobs):
    script = """
        for m in range(8, 8000, 8): gemm(m)
        with region("step"): plan(("slow_sgemm", 9000)); gemm(64); gemm(72)
        """
    record(jobs, script, RANK="987654", TCWATCH_RUN_ID="job")
    [capture], ranks = jobs.captures(), 40
    cluster = jobs.folder / "cluster"
    cluster.mkdir()
    for rank in range(100_000, 100_000 + ranks):
        content = capture.read_bytes().replace(b"987654", b"%d" % rank)
        # Only the last rank, whose operations are not held, has this region.
        (cluster / f"{rank}.tcw").write_bytes(
            content.replace(b"step", b"last") if rank % ranks == 39 else content
        )
    assert report_of(cluster)["summary"]["calls"] == 1001 * ranks
    for region, having in ("step", ranks - 1), ("last", 1):
        summary = report_of(cluster, "--region", region)["summary"]
        assert (summary["calls"], summary["kernel_time_ns"]) == (2 * having, 18_000 * having)
    assert "'last', 'step'" in tcwatch("report", cluster, "--region", "none", expect=2).stderr


@pytest.mark.parametrize(
    "python", [sys.executable, *filter(None, os.environ.get("TCWATCH_TEST_PYTHONS", "").split(":"))]
)
def test_coroutines_that_take_turns_keep_their_own_regions(jobs, python):
    script = f"""
        from gpu import *
        {PACKAGE}
        import asyncio, contextvars
        async def turns(m):
            for _ in range(3):
                gemm(m); await asyncio.sleep(0)
        async def with_block():
            [contextvars.ContextVar(str(i)).set(i) for i in range(200)]
            with region("a"):
                await asyncio.gather(turns(8), turns(16))
            gemm(24)
        async def main():
            await asyncio.gather(with_block(), region("b")(turns)(32), turns(40))
        with region("all"):
            asyncio.run(main())
        gemm(48)
    """
    if run(python, "-c", "import sys; print(sys.version_info < (3, 10))").stdout == "True\n":
        pytest.skip("gpu.py needs Python 3.10")
    jobs.run(python, "-c", textwrap.dedent(script), preload=[STANDIN])
    found = {m: calls_by_region(op) for m, op in gemms(jobs.report()).items()}
    in_a = {"all": 3, "a": 3}
    assert found == {8: in_a, 16: in_a, 24: {"all": 1}, 32: {"all": 3, "b": 3}, 40: {"all": 3}, 48: {}}


def test_layers_that_share_a_shape_get_their_share_of_all_the_calls(jobs):
    jobs.scripted("""
        class Module:
            def __init__(self, **children): self.__dict__["_modules"] = children
            def __call__(self, *names): [self._modules[name]() for name in names] or gemm()
        model = Module(early=Module(), q=Module(), o=Module())
        for _ in range(3000): model("early")
        for _ in range(9000): model("q", "o", "o")
    """)
    shares = {part["layer"]: part["share"] for part in gemms(jobs.report())[1024]["by_layer"]}
    assert shares == pytest.approx({"early": 0.1, "q": 0.3, "o": 0.6}, abs=0.04)


def test_a_python_that_cannot_be_read_is_told(jobs):
    source = 'const char* Py_GetVersion(void) { return "3.99.0 "; }\n#include <dlfcn.h>\n'
    source += 'int main(void) { int (*f)() = dlsym(0, "standin_launch"); f("delta", 9L, 0); return 0; }'
    cc("-rdynamic", "-o", jobs.folder / "python3", "-ldl", source=source)
    jobs.run(jobs.folder / "python3", preload=[STANDIN])
    assert codes(jobs.report()) == ["unreadable_python"]


def test_a_coroutines_region_goes_to_its_thread_and_a_generators_ends_with_it(jobs):
    jobs.scripted(f"""
        {PACKAGE}
        import asyncio, time
        async def request(name, m):
            with region(name): await asyncio.to_thread(lambda: (time.sleep(0.1), gemm(m)))
        async def stream():
            with region("stream"): gemm(24); yield
        async def main():
            await asyncio.gather(request("a", 8), request("b", 16))
            async for _ in stream(): break
            await asyncio.sleep(0.01); gemm(32)
        asyncio.run(main())
    """)
    found = {m: calls_by_region(op) for m, op in gemms(jobs.report()).items()}
    assert found == {8: {"a": 1}, 16: {"b": 1}, 24: {"stream": 1}, 32: {}}
