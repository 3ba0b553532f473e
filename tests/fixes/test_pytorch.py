"""Runs a job, applies the snippets of its report, and runs it again."""

import os
from contextlib import closing
from dataclasses import dataclass, field

import pytest
from fixes.dry_runs import DryRuns, assert_fixed, findings_of
from support.harness import report_of
from traces.builder import HALF, Trace, tensor


@dataclass
class Case:
    cause: str
    job: str
    options: dict = field(default_factory=dict)
    gpu: str = "h100"
    same_result: bool = True  # for a `line` snippet: compare its `y` with the original's on the CPU


MATH, UNFUSED, ODD = "attention_math_backend", "unfused_attention", "unaligned_dimension"

ONE_LINE = ("jobs.attention", "jobs.attention_held_to_math", "jobs.odd_product", "jobs.batch_of_vectors")

# Each distinct snippet.
SNIPPETS = {
    "tf32": Case("tf32_off", "jobs.fp32_mlp"),
    "tf32_convolution": Case("tf32_off", "jobs.convolution_without_tf32"),
    "cudnn_off": Case("framework_fallback", "jobs.without_cudnn"),
    "outside_autocast": Case(
        "fp32_in_mixed_run", "jobs.model_in_type", {"dtype": "float32", "beside_half": True}
    ),
    "fp32_experts": Case("fp32_in_mixed_run", "jobs.fp32_experts", same_result=False),
    "widened_in_training": Case("fp32_in_mixed_run", "jobs.widened_head", same_result=False),
    "fp32_on_turing": Case("fp32_no_mixed_precision", "jobs.model_in_type", {"dtype": "float32"}, "t4"),
    "bf16_on_turing": Case("dtype_unsupported", "jobs.model_in_type", {"dtype": "bfloat16"}, "t4"),
    "fp64_product": Case("fp64_in_mixed_run", "jobs.fp64_product"),
    "fp64_convolution": Case("fp64_in_mixed_run", "jobs.fp64_convolution"),
    "row_vectors": Case("gemm_as_gemv", "jobs.batch_of_vectors", {"side": "left"}),
    "column_vectors": Case("gemm_as_gemv", "jobs.batch_of_vectors", {"side": "right"}),
    "int8": Case("int8_layout", "jobs.int8_product"),
    "shifted_view": Case("misaligned_pointer", "jobs.shifted_view"),
    "slice": Case("unaligned_leading_dimension", "jobs.slice_of_wider_tensor"),
    "vocabulary": Case(ODD, "jobs.odd_linear", {"widths": [768, 768, 50257]}),
    "gated": Case(ODD, "jobs.gated_blocks"),
    "few_rows": Case(ODD, "jobs.decoding_with_odd_vocabulary"),
    "odd_product": Case(ODD, "jobs.odd_product"),
    "varying_lengths": Case(
        ODD, "jobs.similarities", {"lengths": [4001, 4003, 4005, 4007]}, same_result=False
    ),
    "stem": Case("few_input_channels", "jobs.stem"),
    "nchw": Case("layout_conversion", "jobs.nchw_convolutions"),
    "head_size": Case(MATH, "jobs.attention", {"head": [36, 36]}),
    "five_dimensions": Case(MATH, "jobs.attention", {"batch": [4, 4]}),
    "bf16_attention_on_turing": Case(MATH, "jobs.attention", gpu="t4"),
    "held_to_math": Case(MATH, "jobs.attention_held_to_math"),
    "handwritten": Case(UNFUSED, "jobs.handwritten_attention"),
    "need_weights": Case(UNFUSED, "jobs.multihead_attention"),
}

# The same snippets, on other layers, types and shapes.
VARIANTS = {
    "tf32_complex": Case("tf32_off", "jobs.complex_product"),
    "tf32_grouped": Case("tf32_off", "jobs.convolution_without_tf32", {"groups": 32}, "a100"),
    "tf32_lstm": Case("fma_math", "jobs.lstm_without_tf32"),
    "odd_input": Case(ODD, "jobs.odd_linear", {"widths": [1027, 4096]}),
    "one_length": Case(ODD, "jobs.similarities", {"lengths": [4001]}, same_result=False),
    "nchw_3d": Case("layout_conversion", "jobs.nchw_convolutions", {"kind": "Conv3d"}),
    "causal": Case(MATH, "jobs.attention", {"batch": [4, 4], "mask": False, "causal": True}),
    "every_obstacle": Case(
        MATH, "jobs.attention", {"batch": [4, 4], "heads": [16, 4], "head": [36, 20]}, "t4"
    ),
    "handwritten_odd_head": Case(UNFUSED, "jobs.handwritten_attention", {"head": 36}),
    "handwritten_on_turing": Case(UNFUSED, "jobs.handwritten_attention", gpu="t4"),
    "compiled_tf32": Case("tf32_off", "jobs.fp32_mlp", {"compiled": "default"}),
    "compiled_vocabulary": Case(ODD, "jobs.odd_linear", {"widths": [768, 50257], "compiled": "default"}),
}

# PyTorch 2.16 fuses these as they are.
OLDER_PYTORCH = {
    "three_dimensions": Case(MATH, "jobs.attention", {"batch": [], "heads": [64, 64]}),
    "grouped_queries": Case(MATH, "jobs.attention", {"heads": [16, 4], "dtype": "float32"}),
}

LIBRARIES = {
    "tf32_newer_setting": Case("tf32_off", "jobs.convolution_without_tf32", {"newer_setting": True}),
    "lightning_tf32": Case("tf32_off", "library_jobs.lightning_fit", {"fault": "tf32"}),
    "lightning_size": Case(ODD, "library_jobs.lightning_fit", {"fault": "size", "precision": "bf16-mixed"}),
    "trainer_tf32": Case("tf32_off", "library_jobs.trainer_llama"),
    "trainer_vocabulary": Case(ODD, "library_jobs.trainer_llama", {"vocabulary": 32001, "bf16": True}),
    "trainer_attention": Case(UNFUSED, "library_jobs.trainer_llama", {"attention": "eager", "bf16": True}),
    "trainer_nchw": Case("layout_conversion", "library_jobs.trainer_resnet"),
    "wrapped_transformer": Case(UNFUSED, "library_jobs.wrapped_llama"),
    "timm": Case(UNFUSED, "library_jobs.timm_swin"),
    "diffusers": Case(UNFUSED, "library_jobs.diffusers_attention"),
}


def cases(table, *marks):
    return [pytest.param(case, id=name, marks=marks) for name, case in table.items()]


def check(case, dry_runs):
    before = dry_runs.report(case.gpu, case.job, **case.options)
    findings = findings_of(before, case.cause)
    snippets = [finding["snippet"] for finding in findings]
    assert all(snippets), [finding["fix"] for finding in findings]
    assert_fixed(findings, before, dry_runs.report(case.gpu, case.job, snippets=snippets, **case.options))
    if case.same_result and (snippets[0]["where"] == "line" or case.job in ONE_LINE):
        dry_runs.call(case.gpu, case.job, snippets=snippets, device="cpu", **case.options)


@pytest.mark.parametrize("case", cases(SNIPPETS) + cases(VARIANTS | LIBRARIES, pytest.mark.full))
def test_snippet_fixes_its_finding(dry_runs, case):
    check(case, dry_runs)


def test_batch_norm_does_not_eat_the_gain_of_channels_last(dry_runs):
    before = dry_runs.report("h100", "jobs.normalised_convolutions")
    snippets = [finding["snippet"] for finding in findings_of(before, "layout_conversion")]
    after = dry_runs.report("h100", "jobs.normalised_convolutions", snippets=snippets)
    times = [report["summary"]["predicted_kernel_time_ns"]["typical"] for report in (before, after)]
    assert times[1] < times[0]


def test_a_narrow_conv1d_is_left_as_it_is(dry_runs):
    """Padded to 8 channels, cuDNN would still keep it on CUDA cores."""
    report = dry_runs.report("h100", "jobs.odd_convolution", inputs=3, outputs=64, kind="Conv1d")
    [finding] = report["findings"]
    assert (finding["actionable"], finding["snippet"], finding["changes"]) == (False, None, [])


@pytest.mark.parametrize("kind", ["Conv2d", pytest.param("ConvTranspose2d", marks=pytest.mark.full)])
def test_padding_a_convolution(dry_runs, kind):
    """Only a GPU shows cuDNN's slow kernels, so here the finding waits behind FP32, and gains nothing yet."""

    def odd_sizes(**more):
        report = dry_runs.report("t4", "jobs.odd_convolution", **options, **more)
        return [finding for finding in report["findings"] if finding["cause"] == ODD]

    options = {"inputs": 67, "outputs": 35, "kind": kind}
    snippets = [odd_sizes()[0]["snippet"]]
    assert odd_sizes(snippets=snippets) == []
    dry_runs.call("t4", "jobs.odd_convolution", snippets=snippets, device="cpu", **options)


def test_leaving_emulated_tensor_cores(dry_runs, tmp_path):
    """Only a GPU shows the emulating kernel, so the finding comes from a trace."""
    trace = Trace({"id": 0, "name": "NVIDIA GeForce GTX 1650", "computeMajor": 7, "computeMinor": 5})
    operands = tensor([4096, 512], dtype=HALF), tensor([512, 512], dtype=HALF)
    trace.call("aten::mm", *operands, kernels=["turing_fp16_s1688gemm_fp16_128x128_ldg8_f2f_nn"])
    snippets = [findings_of(report_of(trace.write(tmp_path / "trace.json")), "no_tensor_cores")[0]["snippet"]]
    after = dry_runs.report("t4", "jobs.half_product", snippets=snippets)
    assert [op["dtype"]["a"] for op in after["ops"] if op["kind"] == "gemm"] == ["fp32"]
    dry_runs.call("t4", "jobs.half_product", snippets=snippets, device="cpu")


@pytest.fixture(scope="module")
def oldest_dry_runs(tmp_path_factory):
    python = os.environ.get("TCWATCH_OLDEST_TORCH_PYTHON")
    if not python:
        pytest.skip("needs TCWATCH_OLDEST_TORCH_PYTHON, a Python with PyTorch 2.8")
    with closing(DryRuns(python, tmp_path_factory.mktemp("oldest"))) as runs:
        yield runs


@pytest.mark.parametrize("case", cases(SNIPPETS | VARIANTS | OLDER_PYTORCH, pytest.mark.full))
def test_snippet_on_the_oldest_pytorch(oldest_dry_runs, case):
    if case is SNIPPETS["fp32_experts"]:
        pytest.skip("PyTorch 2.8 has no FP32 grouped product")
    check(case, oldest_dry_runs)


def test_torchscript_sees_no_fix(oldest_dry_runs):
    oldest_dry_runs.call("h100", "numerics.torchscript_sees_no_fix")
