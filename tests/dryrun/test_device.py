"""The null device under plain programs."""

import sys

import pytest
from support.harness import BUILD, TEST_BIN, TEST_LIB, checked_report, run, tcwatch

FOLDER = BUILD / "lib" / "tcwatch"
PROGRAM = TEST_BIN / "dryrun_program"


def on_null_device(gpu, *command, env=None, **options):
    device = {"TCWATCH_DRY_RUN": gpu, "LD_PRELOAD": FOLDER / "libcuda.so.1", "LD_LIBRARY_PATH": FOLDER}
    return run(*command, env=device | (env or {}), **options)


def python(gpu, code, **options):
    return on_null_device(gpu, sys.executable, "-c", f"from ctypes import *\n{code}", **options)


@pytest.mark.parametrize("gpu", ["a100", "h100"])
def test_it_keeps_the_contracts_of_nvidias_headers(gpu):
    result = on_null_device(gpu, TEST_BIN / "dryrun_contract")
    assert "cudaIpcGetMemHandle is not supported" in result.stderr


@pytest.mark.parametrize("gpu", ["a100", "l4", "h100"])
def test_a_plain_program_is_judged_without_times(gpu, tmp_path):
    tcwatch("run", "--dry-run", gpu, "-o", tmp_path, "--", PROGRAM)
    report = checked_report((tmp_path / "report.json").read_text())
    ops = {op["kind"]: op for op in report["ops"]}
    assert [(source["kind"], source["complete"]) for source in report["sources"]] == [("dry_run", True)]
    assert report["summary"]["kernel_time_ns"] is None
    assert (ops["gemm"]["verdict"], ops["gemm"]["evidence"], ops["gemm"]["kernels"]) == ("missed", "rule", [])
    assert (ops["kernel"]["verdict"], ops["kernel"]["evidence"]) == ("tensor_core", "machine_code")
    assert ops["kernel"]["kernels"][0]["launches"] == 4


def test_a_static_runtime_is_named():
    result = on_null_device("h100", TEST_BIN / "dryrun_static_program", expect=1)
    assert "dryrun_static_program has a statically linked CUDA runtime" in result.stderr
    assert "-cudart shared" in result.stderr


def test_kernels_built_for_other_gpus_fail_as_they_would():
    result = on_null_device("t4", PROGRAM, expect=1)
    assert "not built for a Tesla T4" in result.stderr
    assert "the launch failed with 209 (cudaErrorNoKernelImageForDevice)" in result.stderr
    assert "does not know" not in result.stderr


def test_kernels_that_need_the_drivers_compiler_are_announced():
    assert "only as PTX" in on_null_device("b200", PROGRAM).stderr


def test_an_unknown_gpu_lists_the_known_ones():
    assert "h100-pcie" in on_null_device("h1000", PROGRAM, expect=1).stderr


def test_an_old_cudnn_is_named():
    code = f"""
CDLL("{TEST_LIB}/old_cudnn/libcudnn.so.9")
ENGINEHEUR = 4
print(CDLL(None).cudnnBackendCreateDescriptor(ENGINEHEUR, byref(c_void_p())))"""
    result = python("a100", code)
    assert result.stdout == "3000\n"
    assert "cuDNN 9.1.0 is too old" in result.stderr


@pytest.mark.parametrize(
    ("env", "counts"),
    [
        ({}, "1 1"),
        ({"TCWATCH_DRY_RUN_DEVICES": 4}, "4 4"),
        ({"TCWATCH_DRY_RUN_DEVICES": "many"}, "1 1"),
        ({"LOCAL_WORLD_SIZE": 8}, "8 8"),
        ({"CUDA_VISIBLE_DEVICES": "2,3"}, "2 4"),
        ({"CUDA_VISIBLE_DEVICES": "0,5", "TCWATCH_DRY_RUN_DEVICES": 2}, "1 2"),
        ({"CUDA_VISIBLE_DEVICES": ""}, "0 1"),
    ],
)
def test_cuda_and_nvml_count_devices(env, counts):
    code = """
visible, installed = c_int(), c_int()
CDLL("libcuda.so").cuDeviceGetCount(byref(visible))
CDLL("libnvidia-ml.so.1").nvmlDeviceGetCount_v2(byref(installed))
print(visible.value, installed.value)"""
    assert python("a100", code, env=env).stdout.strip() == counts


@pytest.mark.parametrize(("name", "ends"), [("pt_autograd_0", False), ("worker", True)])
def test_only_pytorchs_autograd_thread_is_blocked_in_pthread_exit(name, ends):
    code = f"""
import os, threading, time
libc, PR_SET_NAME = CDLL(None), 15
def work():
    libc.prctl(PR_SET_NAME, b"{name}")
    libc.pthread_exit(None)
threading.Thread(target=work, daemon=True).start()
deadline = time.monotonic() + {20 if ends else 1}
while len(os.listdir("/proc/self/task")) > 1 and time.monotonic() < deadline:
    time.sleep(0.01)
print(len(os.listdir("/proc/self/task")))"""
    assert python("a100", code).stdout == ("1\n" if ends else "2\n")


def test_another_driver_on_the_path_is_never_loaded(tmp_path):
    (tmp_path / "libcuda.so.1").write_text("loading this would fail")
    python("a100", "assert CDLL('libcuda.so.1').cuInit(0) == 0", env={"LD_LIBRARY_PATH": tmp_path})


def test_it_is_silent_in_other_programs_and_exports_only_cuda():
    assert on_null_device("nonsense", "sh", "-c", "ls / | wc -l").stderr == ""
    symbols = run(
        "nm", "-D", "--defined-only", "--format=just-symbols", FOLDER / "libcuda.so.1"
    ).stdout.split()
    assert [s for s in symbols if not s.startswith(("cu", "__cuda", "nccl", "nvml"))] == [
        "pthread_exit",
        "tcwatchNullDeviceFill",
        "tcwatchNullDeviceGpu",
        "tcwatchNullDeviceInOperator",
    ]
    assert "libstdc++" not in run("readelf", "-d", FOLDER / "libcuda.so.1").stdout
