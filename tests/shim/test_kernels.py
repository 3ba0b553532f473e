"""Calls, kernels, machine code and time, tied together over the stand-in GPU."""

import pytest
from shim.jobs import codes, gemms, kernels, library, lone_kernels, printed_warnings
from support.harness import report_of


def test_a_report_ties_call_kernel_machine_code_and_time(jobs):
    result = jobs.scripted("""
        load()
        for _ in range(400):
            plan(("alpha", 5000, EXTENDED), ("delta", 300))
            gemm(1024)
            plan(("beta", 90000))
            gemm(2048, dtype=FP32)
            launch("delta", 700)
    """)
    report = jobs.report()
    fast, slow = gemms(report)[1024], gemms(report)[2048]
    assert (fast["calls"], fast["verdict"], fast["evidence"]) == (400, "tensor_core", "machine_code")
    assert kernels(fast) == {"alpha": (400, 400 * 5000), "delta": (400, 400 * 300)}
    assert (slow["verdict"], slow["evidence"], slow["causes"][0]) == ("missed", "machine_code", "tf32_off")
    assert kernels(slow) == {"beta": (400, 400 * 90000)}
    assert slow["kernels"][0]["launch"] == {
        "grid": [264, 2, 1],
        "block": [128, 1, 1],
        "registers_per_thread": 64,
        "shared_bytes": 3072,
    }
    lone = lone_kernels(report)["delta"]
    assert (lone["verdict"], kernels(lone)) == ("non_matrix", {"delta": (400, 400 * 700)})
    assert lone["call_sites"][0]["function"] == "launch"
    [source], [device] = report["sources"], report["devices"]
    assert (source["kind"], source["complete"], codes(report)) == ("live", True, [])
    assert (device["compute_capability"], device["sm_count"]) == ("9.0", 132)
    assert device["uuid"] == "GPU-00010203-0405-0607-0809-0a0b0c0d0e0f"
    assert "tf32_off" in result.stderr
    assert report_of(*jobs.captures())["ops"] == report["ops"]


def test_a_program_with_kernels_only_is_seen_through_the_drivers_injection(jobs):
    jobs.scripted('load(); launch("alpha", 100)')
    report = jobs.report()
    assert lone_kernels(report)["alpha"]["verdict"] == "tensor_core"
    assert report["devices"][0]["name"] == "NVIDIA H100 80GB HBM3"


@pytest.mark.parametrize(
    ("quirk", "launches", "warning", "complete"),
    [
        ("DROPPED", 2, "dropped_records", False),
        ("ZERO_TIME", 2, "untimed_launches", True),
        ("UNFINISHED", 2, "untimed_launches", True),
        ("FAILS", 1, None, True),
    ],
)
@pytest.mark.parametrize("trace", ["sampled", "full"])
def test_a_launch_without_a_duration_adds_no_time(jobs, quirk, launches, warning, complete, trace):
    jobs.scripted(f'load(); plan(("alpha", 100), ("alpha", 5000, {quirk})); gemm()', TCWATCH_TRACE=trace)
    report = jobs.report()
    assert kernels(gemms(report)[1024]) == {"alpha": (launches, 100)}
    assert (codes(report), report["sources"][0]["complete"]) == ([warning] if warning else [], complete)


def test_a_launch_without_a_name_takes_its_records(jobs):
    jobs.scripted('load(); plan(("alpha", 100, UNNAMED)); gemm(); gemm()')
    op = gemms(jobs.report())[1024]
    assert (kernels(op), op["evidence"]) == ({"alpha": (2, 200)}, "machine_code")


def test_gpu_activity_counts_overlapping_kernels_once(jobs):
    jobs.scripted('launch("delta", 3000); launch("delta", 2000, OVERLAPS); launch("delta", 4000)')
    [activity] = [signal for signal in jobs.report()["signals"] if signal["name"] == "gpu_activity"]
    assert (activity["value"], activity["window_ns"]) == (7000 / 8000, 8000)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('load(); load("rebuilt"); gemm()', {"alpha": None, "beta": False}),
        ('cuda.standin_unload(load()); load("rebuilt"); gemm()', {"alpha": False, "beta": False}),
        ("gemm(); load()", {"alpha": True, "beta": False}),
        ("load(None); gemm()", {"alpha": None, "beta": None}),
        ('load("rebuilt"); cuda.standin_set_device(1); load(); gemm()', {"alpha": True, "beta": False}),
    ],
)
def test_machine_code_counts_only_where_the_modules_agree(jobs, script, expected):
    jobs.scripted('plan(("alpha", 100), ("beta", 100)); ' + script)
    found = gemms(jobs.report())[1024]["kernels"]
    assert {k["name"]: k["code"] and bool(k["code"]["instructions"]) for k in found} == expected


@pytest.mark.parametrize(
    "script",
    [
        """a, b = module("kernels"), module("rebuilt")
        fast, slow = function("alpha", 100, a), function("alpha", 900, b)
        for each in fast, slow, fast: cuda.standin_launch_function(each)""",
        """first = load(); launch_many("alpha", 100, 2); cuda.standin_unload(first)
        load("rebuilt"); launch("alpha", 900)""",
        """a, b, graph = module("kernels"), module("rebuilt"), made(cuda.cuGraphCreate, 0)
        for time, of in (100, a), (900, b), (100, a):
            made(cuda.cuGraphAddKernelNode_v2, graph, None, c_size_t(0), kernel_node("alpha", time, of))
        replay(instantiate(graph), 1)""",
    ],
    ids=["side by side", "one after the other", "in a graph"],
)
def test_kernels_of_one_name_are_told_apart_by_their_code(jobs, script):
    jobs.scripted("\n        " + script)
    ops = jobs.report()["ops"]
    found = {
        (op["launches"], op["gpu_time_ns"], op["kernels"][0]["tensor_core"], op["evidence"]) for op in ops
    }
    assert found == {(2, 200, True, "machine_code"), (1, 900, False, "machine_code")}


def test_a_launch_that_either_module_may_have_run_gets_the_code_of_neither(jobs):
    jobs.scripted('load(); launch("alpha", 100); load("rebuilt"); launch("alpha", 900)')
    found = {op["gpu_time_ns"]: op["kernels"][0]["code"] is not None for op in jobs.report()["ops"]}
    assert found == {100: True, 900: False}


def test_a_kernel_whose_module_loads_late_does_not_get_its_namesakes_code(jobs):
    jobs.scripted("""
        cuda.standin_launch_function(function("alpha", 100, module("kernels")))
        cuda.standin_launch_function(function("alpha", 900, made(cuda.cuModuleLoad, b"")))
        load("rebuilt")
    """)
    found = {op["gpu_time_ns"]: op["kernels"][0]["code"] is not None for op in jobs.report()["ops"]}
    assert found == {100: True, 900: False}


def test_machine_code_is_found_when_cupti_cannot_name_the_device(jobs):
    jobs.scripted(
        'cuda.standin_set_device(1); load(); plan(("alpha", 9)); gemm()', STANDIN_FAULT="no_cupti_device"
    )
    assert gemms(jobs.report())[1024]["evidence"] == "machine_code"


def test_failed_and_nested_calls(jobs):
    result = jobs.scripted("""
        plan(status=15)
        print(gemm(1024))
        plan(("beta", 100))
        handle = made(cuda.cublasCreate_v2)
        cuda.cublasSetMathMode(handle, 3 | 16)
        cuda.cublasSgemm_v2(handle, 0, 0, 512, 512, 512, DATA, DATA, 512, DATA, 512, DATA, DATA, 512)
    """)
    failed, outer = gemms(jobs.report())[1024], gemms(jobs.report())[512]
    assert result.stdout == "15\n"
    assert (failed["failed_calls"], failed["verdict"]) == (1, "unknown")
    assert failed["failure"] == "CUBLAS_STATUS_NOT_SUPPORTED"
    assert (outer["api"], outer["calls"], outer["math_mode"]) == (
        "cublasSgemm_v2",
        1,
        "CUBLAS_TF32_TENSOR_OP_MATH",
    )
    assert jobs.report()["summary"]["calls"] == 2


GRAPHS = """
    load()
    def capture(m, kernel):
        plan((kernel, 90000), ("delta", 10))
        with captured() as graph:
            gemm(m)
            launch("delta", 1)
        return graph

    graph = capture(1024, "alpha")
    first, second = instantiate(graph), instantiate(made(cuda.cuGraphClone, graph))
    cuda.cuGraphDestroy(graph)
    replay(first, 3)
    replay(second, 4)
    cuda.cuGraphExecUpdate_v2(first, capture(2048, "beta"), None)
    replay(first, 20)
    replay(second, 1)
    cuda.cuGraphExecDestroy(first)
"""


@pytest.mark.parametrize("trace", ["sampled", "full", "kernels"])
def test_a_replayed_kernel_is_charged_to_the_call_that_was_captured(jobs, trace):
    jobs.scripted(GRAPHS, TCWATCH_TRACE=trace)
    report = jobs.report()

    def ran(times, **durations):
        return {name: (times, times * ns if trace != "kernels" else None) for name, ns in durations.items()}

    before, after = gemms(report)[1024], gemms(report)[2048]
    assert kernels(before) == ran(8, alpha=90000, delta=10)
    assert kernels(after) == ran(20, beta=90000, delta=10)
    assert kernels(lone_kernels(report)["delta"]) == ran(28, delta=1)
    assert (before["calls"], before["captured_calls"], before["replayed_calls"]) == (1, 1, 8)
    assert before["flops"] == 8 * 2 * 1024 * 2048 * 512
    assert (before["evidence"], codes(report)) == ("machine_code", [])


@pytest.mark.parametrize(
    ("variables", "seen", "warning"),
    [
        ({"TCWATCH_TRACE": "kernels"}, {"alpha": (1, None)}, None),
        ({"TCWATCH_TRACE": "Calls"}, {}, None),
        ({"TCWATCH_TRACE": "everything"}, {"alpha": (1, 100)}, "bad_variable"),
        ({"STANDIN_FAULT": "no_subscribe"}, {}, "no_cupti"),
        ({"STANDIN_FAULT": "no_driver"}, {}, "no_cupti"),
        ({"STANDIN_CUPTI_VERSION": "130000"}, {"alpha": (1, None)}, "timing_off"),
        ({"STANDIN_CUPTI_VERSION": "130000", "TCWATCH_TRACE": "full"}, {"alpha": (1, 100)}, None),
        ({"STANDIN_CUPTI_VERSION": "22", "TCWATCH_TRACE": "kernels"}, {"alpha": (1, None)}, None),
        ({"STANDIN_FAULT": "no_activity"}, {"alpha": (1, None)}, "cupti_error"),
        ({"STANDIN_FAULT": "hang_in_flush"}, {"alpha": (1, None)}, "cupti_error"),
        ({"CUDA_INJECTION64_PATH": "/opt/nsight/libToolsInjection64.so"}, {}, "stepped_aside"),
    ],
)
def test_with_less_of_cupti_the_job_runs_on_and_the_report_says_so(jobs, variables, seen, warning):
    result = jobs.scripted('load(); plan(("alpha", 100)); gemm(); raise SystemExit(7)', expect=7, **variables)
    report = jobs.report()
    op = gemms(report)[1024]
    assert (op["calls"], kernels(op), op["evidence"]) == (1, seen, "machine_code" if seen else "rule")
    assert (codes(report)[0], len(printed_warnings(result))) == (warning or "incomplete", int(bool(warning)))


def test_one_shape_lists_every_line_that_uses_it(jobs):
    jobs.scripted("""
        arguments, call = gemm_arguments(made(cuda.cublasCreate_v2), 1024), cuda.cublasGemmEx
        for _ in range(5000): call(*arguments)
        for _ in range(5000):
            call(*arguments)
            call(*arguments)
    """)
    assert sorted(site["line"] for site in gemms(jobs.report())[1024]["call_sites"]) == [3, 5, 6]


RANGES = r"""
#include <nvtx3/nvToolsExt.h>
void push(const char* name) { nvtxRangePushA(name); }
void pop(void) { nvtxRangePop(); }
void push_registered(void) {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("model");
  nvtxEventAttributes_t event = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringW(domain, L"d\u00e9codeur \u2192");
  nvtxDomainRangePushEx(domain, &event);
}
"""


@pytest.mark.parametrize(("nvtx", "expected"), [("1", ["attention", "step", "décodeur →"]), ("", [None] * 3)])
def test_nvtx_ranges_are_recorded_when_asked_for(jobs, nvtx, expected):
    ranges = library(jobs.folder / "libranges.so", RANGES, "-ldl")
    script = f"""
        ranges = ctypes.CDLL("{ranges}")
        ranges.push(b"step"); ranges.push(b"attention"); gemm(512)
        ranges.pop(); gemm(1024)
        ranges.push_registered(); gemm(2048)
    """
    jobs.scripted(script, TCWATCH_NVTX=nvtx)
    ops = gemms(jobs.report())
    assert [ops[m]["call_sites"][0]["range"] for m in (512, 1024, 2048)] == expected
