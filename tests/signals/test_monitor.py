"""`tcwatch run` samples NVML, here a stand-in that is built against nvml.h."""

import sys

import pytest
from support.harness import TEST_LIB, checked_report, report_of, tcwatch

# Copies the samples while the job still runs, once there are two rounds of them.
COPY_SAMPLES = """
import pathlib, sys, time
folder = pathlib.Path(sys.argv[1])
deadline = time.monotonic() + 30
while time.monotonic() < deadline:
    text = "".join(log.read_text() for log in (folder / "out").glob("nvml-*.log"))
    if text.count("sample,0,") >= 2:
        break
    time.sleep(0.05)
(folder / "copy.log").write_text(text)
"""
# Ten seconds of a GEMM on CUDA cores, on the first device of the stand-in GPU.
USE_GPU = """
import ctypes, sys
gpu = ctypes.CDLL(sys.argv[2] + "/libcuda.so.1", ctypes.RTLD_GLOBAL)
gpu.cuInit(0)
gpu.standin_load((sys.argv[2] + "/kernels.cubin").encode())
gpu.standin_launch(b"beta", ctypes.c_uint64(10**10), 0)
"""
GPM = {"sm_activity": 0.8, "achieved_occupancy": 0.25, "tensor_activity": 0.4, "dram_activity": 0.3}


def environment(gpus):
    return {"LD_LIBRARY_PATH": TEST_LIB / "nvml", "NVML_STANDIN": gpus}


def sampled(folder, gpus):
    run_job(folder, gpus, COPY_SAMPLES)
    return report_of(folder / "copy.log")


def run_job(folder, gpus, script):
    tcwatch(
        "run",
        "-o",
        folder / "out",
        "--",
        sys.executable,
        "-c",
        script,
        folder,
        TEST_LIB / "standin",
        env=environment(gpus),
    )


def values(report, device):
    return {s["name"]: round(s["value"], 6) for s in report["signals"] if s["device"] == device}


def test_each_gpu_gives_what_it_has(tmp_path):
    report = sampled(tmp_path, "hopper denied ampere")
    assert [device["compute_capability"] for device in report["devices"]] == ["9.0", "8.0"]
    assert values(report, 0) == {"gpu_activity": 0.9, "power": 350.5, **GPM}
    assert values(report, 1) == {"gpu_activity": 0.92, "power": 350.5}
    assert report["warnings"] == []
    assert list((tmp_path / "out").glob("nvml-*")) == [], "the job used no GPU"


def test_each_mig_instance_is_sampled(tmp_path):
    report = sampled(tmp_path, "mig")
    common = {"gpu_activity": 0.85, "sm_activity": 0.8, "achieved_occupancy": 0.25, "power": 350.5}
    assert [values(report, 0), values(report, 1)] == [common | {"tensor_activity": t} for t in (0.45, 0.49)]
    assert {(s["name"] == "power", s["scope"]) for s in report["signals"]} == {
        (True, "device"),
        (False, "mig_instance"),
    }


def test_counters_that_are_denied_leave_the_rest(tmp_path):
    report = sampled(tmp_path, "hopper no-gpm")
    assert values(report, 0) == {"gpu_activity": 0.9, "power": 350.5}
    assert [w["message"] for w in report["warnings"]] == [
        "NVML did not give SM and tensor activity: Insufficient Permissions."
    ]


@pytest.mark.parametrize("gpus", ["no-permission", "denied", "hang"])
def test_a_fault_of_nvml_does_not_reach_the_job(tmp_path, gpus):
    result = tcwatch(
        "run",
        "-o",
        tmp_path,
        "--",
        "sh",
        "-c",
        "echo done; exit 7",
        env=environment(gpus),
        expect=7,
        timeout=60,
    )
    assert result.stdout == "done\n"


def test_the_report_keeps_the_samples_of_the_jobs_gpu(tmp_path):
    run_job(tmp_path, "ampere hopper", USE_GPU + COPY_SAMPLES)
    at_the_end = checked_report((tmp_path / "out/report.json").read_text())
    for report in (at_the_end, report_of(tmp_path / "out")):
        sampled_signals = {s["name"]: round(s["value"], 6) for s in report["signals"] if s["samples"]}
        assert sampled_signals == {"gpu_activity": 0.91, "power": 350.5, **GPM}
        assert len(report["devices"]) == 1
        assert any("from the same run" in note for note in report["signal_notes"])


def test_without_permission_the_report_has_a_note(tmp_path):
    run_job(tmp_path, "no-permission", USE_GPU)
    report = checked_report((tmp_path / "out/report.json").read_text())
    assert report["summary"]["kernel_launches"] == 1
    assert any(
        w["code"] == "nvml_unavailable" and "Insufficient Permissions" in w["message"]
        for w in report["warnings"]
    )
