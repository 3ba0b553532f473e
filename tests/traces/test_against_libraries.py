"""The shapes derived from PyTorch's profiler, against the calls that PyTorch really makes in a dry run."""

import json
from pathlib import Path

from support.harness import checked_report, report_of, tcwatch
from traces.builder import A100, SGEMM, Trace

COMPARED = {
    "gemm": ("m", "n", "k", "batch", "trans_a", "trans_b", "lda", "ldb", "ldc"),
    "conv": ("n", "c", "k", "groups", "pass", "layout", "input", "filter", "stride", "padding", "dilation"),
}
LIBRARY_CALLERS = {"mm", "addmm", "bmm", "baddbmm", "_int_mm", "_scaled_mm", "convolution_backward"}


def with_kernels(profile):
    """The null device times no kernel, so each operator that calls a library is given one."""
    trace = Trace(A100)
    for event in json.loads(profile.read_text())["traceEvents"]:
        name = event.get("name", "").removeprefix("aten::")
        if name in LIBRARY_CALLERS or name.startswith("cudnn_convolution"):
            with trace.span("cpu_op", event["name"], event["args"]):
                trace.launch(SGEMM)
    return trace.write(profile)


def problems(report):
    return {
        str([op["dtype"][operand] for operand in "abd"] + [op["shape"][key] for key in COMPARED[op["kind"]]])
        for op in report["ops"]
        if op["kind"] in COMPARED
    }


def test_derived_shapes_are_those_that_cublas_and_cudnn_get(torch_python, tmp_path):
    profile, output = tmp_path / "written" / "profile.json", tmp_path / "out"
    profile.parent.mkdir()
    job = [torch_python, Path(__file__).with_name("profiled_job.py"), profile]
    tcwatch("run", "-o", output, "--dry-run", "h100", "--allow-write", profile.parent, "--", *job)
    called = problems(checked_report((output / "report.json").read_text()))
    assert problems(report_of(with_kernels(profile))) == called
    assert len(called) >= 15


def test_a_folder_of_captures_counts_each_call_of_its_latest_run_once(torch_python, tmp_path):
    for calls in (3, 5):
        job = f"import torch; a = torch.empty(256, 256, device='cuda'); [a @ a for _ in range({calls})]"
        tcwatch("run", "-o", tmp_path, "--dry-run", "a100", "--", torch_python, "-c", job)
    assert report_of(tmp_path)["summary"]["calls"] == 5
    assert report_of(tmp_path, "--run", "all")["summary"]["calls"] == 8
    assert report_of(*tmp_path.glob("[!.]*"))["summary"]["calls"] == 8
