"""A real trace, printed as a table at the tools' default widths, says no more than the trace does."""

import json
from collections import defaultdict

import pytest
from support.harness import SHARED, report_of, tcwatch
from traces.table_builder import Row, nsys_table, torch_table

TRACES = sorted(path for path in SHARED.glob("recordings/*/*.json.gz") if "no-tensor-cores" not in path.name)
NEEDS_SHAPES = {
    "unfused_attention", "attention_math_backend", "gemm_as_gemv", "framework_fallback",
    "slow_for_shape", "far_from_floor", "product_outside_gemm",
    "unfolded_batch", "many_small_products", "tiny_batched_products", "conv_as_linear",
    "slow_attention_kernel", "casts_around_product",
}  # fmt: skip
# Without sizes, a slow kernel shows only that something is misaligned.
SAME = {"unaligned_leading_dimension": "unaligned_dimension", "misaligned_pointer": "unaligned_dimension"}
GPUS = {"7.0": "v100", "7.5": "rtx2080ti", "8.0": "a100", "8.6": "a10", "9.0": "h100", "10.0": "b200"}


def cut(name):
    return name if len(name) <= 100 else name[:99] + "…"


def tables_of(report):
    kernels = defaultdict(lambda: Row("", 0, 0))
    for kernel in (kernel for op in report["ops"] for kernel in op["kernels"]):
        row = kernels[kernel["name"]]
        row.name, row.us, row.calls = (
            kernel["name"],
            row.us + kernel["gpu_time_ns"] / 1000,
            row.calls + kernel["launches"],
        )
    rows = sorted(kernels.values(), key=lambda row: -row.us)
    total = sum(row.us for row in rows)
    yield "torch", torch_table(rows, total)
    yield "top ten", torch_table(rows[:10], total)
    yield "nsys", nsys_table([Row(cut(row.name), row.us, row.calls) for row in rows])


def causes(report):
    findings = [each for each in report["findings"] if each["actionable"]]
    return {SAME.get(finding["cause"], finding["cause"]) for finding in findings}


@pytest.mark.parametrize("trace", TRACES, ids=lambda path: path.name.split(".")[0])
def test_a_table_of_a_trace(trace, tmp_path):
    whole = report_of(trace, "--gpu", "a100")
    in_trace = {SAME.get(cause, cause) for op in whole["ops"] for cause in op["causes"]}
    for kind, text in tables_of(whole):
        (tmp_path / "table.txt").write_text(text)
        table = report_of(tmp_path / "table.txt", "--gpu", GPUS[whole["devices"][0]["compute_capability"]])
        assert causes(table) <= in_trace, kind
        diagnosis = table["summary"]["diagnosis"]
        if diagnosis not in (whole["summary"]["diagnosis"], "inconclusive"):
            assert causes(whole) - causes(table) <= NEEDS_SHAPES, kind


def test_there_are_traces(recordings):
    assert len(TRACES) >= 14


@pytest.mark.parametrize(
    ("name", "gpu", "diagnosis", "launches"),
    [
        ("nsys-cut-tf32-convolution.txt", "a100", "healthy", 768),
        ("torch-cut-hopper-bf16.txt", "h100", "healthy", 540),
        ("torch-cut-alignment.txt", "h100", "inconclusive", 48),
        ("nsys-spaces-in-numbers.txt", "t4", "missed", 480),
        ("nvprof-summary.txt", "v100", "missed", 15_000),
    ],
)
def test_a_pasted_table(shared, name, gpu, diagnosis, launches):
    summary = report_of(shared / "tables" / name, "--gpu", gpu)["summary"]
    assert (summary["diagnosis"], summary["kernel_launches"]) == (diagnosis, launches)


def test_a_recurrent_kernel_is_no_convolution(shared):
    findings = report_of(shared / "tables/torch-lstm.txt", "--gpu", "a100")["findings"]
    assert [each["subject"] for each in findings if each["cause"] == "tf32_off"] == ["matmul"]
    assert "convolution" not in json.dumps(findings)


def test_the_largest_unknown_kernel_is_named_with_a_command(shared):
    headline = report_of(shared / "tables/nsys-unknown-kernel.csv", "--gpu", "a100")["summary"]["headline"]
    assert "fused_moe_kernel" in headline
    assert "tcwatch run" in headline


def test_spaces_in_numbers_without_gaps_between_columns_are_refused(shared, tmp_path):
    text = (shared / "tables/nsys-spaces-in-numbers.txt").read_text()
    assert report_of(shared / "tables/nsys-spaces-in-numbers.txt")["summary"]["kernel_time_ns"] == 502_691_356
    (tmp_path / "pasted.txt").write_text("\n".join(" ".join(line.split()) for line in text.splitlines()))
    assert "numbers hold spaces" in tcwatch("report", tmp_path / "pasted.txt", expect=2).stderr


@pytest.mark.parametrize(
    ("name", "what"),
    [
        ("nsys-gpu-trace.csv", "cuda_gpu_kern_sum"),
        ("nvidia-smi-dmon.txt", "nvidia-smi dmon"),
        ("notebook-with-table.ipynb", "nbconvert"),
        ("torch-operators-only.txt", "lists operators and no kernel"),
        ("xla-hlo.txt", "HLO"),
    ],
)
def test_another_file_is_named_for_what_it_is(shared, name, what):
    assert what in tcwatch("report", shared / "tables" / name, expect=2).stderr


def test_the_exporters_new_names(shared):
    values = [signal["value"] for signal in report_of(shared / "tables/dcgm-exporter-4.9.txt")["signals"]]
    assert {0.99, 0.01} <= set(values)


def test_a_total_that_lost_digits_is_refused(tmp_path):
    (tmp_path / "t.csv").write_text(
        "Time (%),Total Time (ns),Instances,Avg (ns),Name\n100,753,400,753086.4,sgemm\n"
    )
    assert "calls times its average" in tcwatch("report", tmp_path / "t.csv", expect=2).stderr


def test_a_few_rows_that_were_left_out_may_be_tf32(tmp_path):
    for listed, found in (100_000, {"tf32_off"}), (98_000, set()):
        (tmp_path / "t.txt").write_text(torch_table([Row("ampere_sgemm_128x64_nn", listed, 100)], 100_000))
        assert causes(report_of(tmp_path / "t.txt", "--gpu", "a100")) == found


def test_allowing_an_incomplete_table_does_not_allow_an_undecided_one(tmp_path):
    rows = [
        Row("ampere_bf16_s16816gemm_bf16_128x128_tn", 70_000, 100),
        Row("ampere_sgemm_128x64_nn", 20_000, 100),
    ]
    (tmp_path / "t.txt").write_text(torch_table(rows, 100_000))
    tcwatch("check", tmp_path / "t.txt", "--gpu", "a100", "--allow-incomplete", expect=3)
