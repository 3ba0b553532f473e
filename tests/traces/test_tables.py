"""Kernel tables, as the tools print them and as people paste them."""

import json
import re

import pytest
from support.harness import report_of, tcwatch
from traces.builder import A100, Trace
from traces.table_builder import Row, nsys_table, torch_table

SGEMM = "ampere_sgemm_128x64_tn"
HGEMM = "ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_tn"
ALIGN1 = "void cutlass::Kernel2<cutlass_75_tensorop_bf16_s1688gemm_bf16_128x128_tn_align1>(Params)"
FILL = "void at::native::vectorized_elementwise_kernel<4, at::native::FillFunctor<float> >(int)"
KERNELS = [Row(SGEMM, 80_000, 1200), Row(FILL, 15_000, 30), Row("my_own", 5_000, 7)]
PROFILE = [Row("aten::mm", 80_000, 1200, cpu_us=900), *KERNELS, Row("Memcpy HtoD (Pinned -> Device)", 2_000)]
TABLES = {"pytorch": torch_table(PROFILE, 102_000), "nsys": nsys_table(KERNELS)}


@pytest.fixture
def read(tmp_path):
    def report(text, *options):
        (tmp_path / "pasted").write_text(text)
        return report_of(tmp_path / "pasted", "--gpu", "a100", *options)

    return report


def totals(report):
    return report["summary"]["kernel_launches"], report["summary"]["kernel_time_ns"]


def warnings(report):
    return {w["code"]: w["message"] for w in report["warnings"] if w["code"] != "gpu_assumed"}


@pytest.mark.parametrize(
    ("name", "distinct", "launches", "microseconds", "diagnosis"),
    [
        ("ampere-transformer-fp32-nsys-stats.txt", 19, 7328, 3389068.613, "missed"),
        ("h100-llm-nvjet-nsys-kern-sum.csv", 49, 10730, 241171.494, "inconclusive"),
        ("gb10-vllm-nvfp4-torch-table.txt", 35, 167643, 10448298.112, "inconclusive"),
        ("gb10-vllm-gemv-annotations-torch-table.txt", 43, 389955, 241260754.039, "inconclusive"),
    ],
)
def test_real_tables_match_an_independent_count(
    recordings, name, distinct, launches, microseconds, diagnosis
):
    report = report_of(recordings / "tables" / name)
    assert totals(report) == (launches, round(microseconds * 1000))
    assert len({kernel["name"] for op in report["ops"] for kernel in op["kernels"]}) == distinct
    assert report["sources"][0]["complete"]
    assert report["summary"]["diagnosis"] == diagnosis


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


PASTES = {
    "as printed": lambda text: text,
    "in a fence": lambda text: f"It is slow, see:\n\n```text\n{text}```\n\nAny idea? It took 3 2 1 s.\n",
    "after a long log": lambda text: "[rank0] step 1 loss 2.5\n" * 9000 + text,
    "with a logger's prefix": lambda text: each_line(
        text, lambda line: f"[rank0]: 2025-01-02 10:00:00,123 {line}"
    ),
    "logged as one message": lambda text: f"INFO 01-02 10:00:00 [worker.py:12] {text}",
    "quoted": lambda text: each_line(text, lambda line: f"> {line}"),
    "with its spaces collapsed": lambda text: each_line(text, lambda line: " ".join(line.split())),
    "as a Markdown table": lambda text: each_line(
        text, lambda line: "| " + re.sub(r"  +", " | ", line.strip()) + " |"
    ),
    "with tabs": lambda text: each_line(text, lambda line: re.sub(r"  +", "\t", line.strip())),
    "with a log line inside": lambda text: text.replace(f"{SGEMM}\n", f"{SGEMM}\nWARNING 3 retries\n"),
    "in German": lambda text: re.sub(r"(?<=\d)[.,](?=\d)", lambda mark: ",."[mark[0] == ","], text),
    "in colour": lambda text: each_line(
        text, lambda line: f"\x1b[1;36m(Worker pid=7)\x1b[0;0m {line}\x1b[0m"
    ),
    "from a web page": lambda text: text.replace("  ", "\u00a0 "),
    "after a crash": lambda text: "\0" * 8 + text,
    "with page breaks": lambda text: f"self \f test \v passed\n{text}\f\n",
    "twice": lambda text: text + text,
}


@pytest.mark.parametrize("paste", PASTES)
@pytest.mark.parametrize("tool", TABLES)
def test_a_table_is_read_however_it_was_pasted(read, tool, paste):
    report = read(PASTES[paste](TABLES[tool]))
    assert totals(report) == (1237, 100_000_000)
    assert report["findings"][0]["cause"] == "tf32_off"
    assert not warnings(report)


@pytest.mark.parametrize(
    "text",
    [
        "Time(%)  Total Time  Instances  Average  Minimum  Maximum  Name\n100.0  2500000  4  1.0  1  1  {}",
        "Time (%),Total Time (ms),Instances,Avg (ms),Name\n100.0,2.5000,4,0.6,{}",
        "Time\tTotal Time\tInstances\tName\n100.0%\t2.500 ms\t4\t{}",
        "Time (%)  Total Time (ns)  Instances  GridXYZ  BlockXYZ  Name\n"
        "100.0  2,500,000  4  8  2  1  128  1  1  {}",
        "Time (%)  Total Time (ns)  Instances  Category  Operation\n50.0  2500000  4  CUDA_KERNEL  {}\n"
        "50.0  2500000  9  MEMORY_OPER  [CUDA memcpy Host-to-Device]",
        "Time (%),Total Time (ns),Instances,Name\n100.0,2500000,4,{}\n\n"
        "Time (%),Total Time (ns),Instances,Range\n100.0,9000000,1,:step",
    ],
)
def test_other_releases_and_reports_of_nsys(read, text):
    report = read(text.format(SGEMM))
    assert totals(report) == (4, 2_500_000)
    assert [op["kernels"][0]["name"] for op in report["ops"]] == [SGEMM]


@pytest.mark.parametrize("footer", [True, False])
def test_annotations_are_not_kernels(read, footer):
    annotations = [
        Row("ProfilerStep*", 103_000),
        Row("Optimizer.step#AdamW.step", 900),
        Row("nccl:all_reduce", 700),
        Row("FSDP::all_gather (layers.0)", 600),
        Row("evaluate", 500),
        Row("evaluate", 0, cpu_us=10),
        Row("model_inference", 101_000),
        Row("attention", 40_000),
    ]
    report = read(torch_table(annotations + PROFILE, 102_000, memory=True, footer=footer))
    assert totals(report) == (1237, 100_000_000)
    assert not warnings(report)


def test_a_footer_that_counts_annotations_leaves_nothing_out(read):
    assert not warnings(read(torch_table([Row("ProfilerStep*", 103_000), *PROFILE], 205_000)))


@pytest.mark.parametrize("table", [torch_table, nsys_table])
def test_top_rows_say_what_they_leave_out_and_do_not_pass_a_check(read, tmp_path, table):
    report = read(table([Row(HGEMM, 60_000, 10)], 100_000))
    assert "leaves out 40.0 ms of GPU time (40%)" in warnings(report)["rows_left_out"]
    tcwatch("check", tmp_path / "pasted", "--gpu", "a100", expect=3)
    tcwatch("check", tmp_path / "pasted", "--gpu", "a100", "--allow-incomplete")
    assert "1.00 ms" in warnings(read(table([Row(HGEMM, 99_000, 10)], 100_000)))["rows_left_out"]
    tcwatch("check", tmp_path / "pasted", "--gpu", "a100")


def test_a_truncated_name_decides_only_what_it_shows(read):
    hidden = "void my_company::inference::detail::fused_scaled_rows_gemm_simt<float>(Params)"
    report = read(torch_table([Row(hidden, 6000), Row(ALIGN1, 3000), Row(FILL, 1000)], 10_000))
    assert [op["verdict"] for op in report["ops"]] == ["unknown", "tensor_core", "non_matrix"]
    assert "max_name_column_width" in warnings(report)["names_truncated"]


def test_a_kernel_gets_the_shape_of_the_only_operator_that_fits(read):
    def mm(us, calls, shapes):
        return Row("aten::mm", us, calls, cpu_us=50, shapes=shapes)

    rows = [
        mm(30_000, 10, "[[4096, 768], [768, 50257]]"),
        mm(2_000, 20, "[[4096, 768], [768, 768]]"),
        mm(8_000, 20, "[[4096, 768], [768, 3072]]"),
        Row(ALIGN1, 30_000, 10),
        Row(HGEMM, 10_000, 40),
    ]
    report = read(torch_table(rows, 40_000, shapes=True, name_width=120))
    assert totals(report) == (50, 40_000_000)
    assert [(op["shape"]["m"], op["calls"]) for op in report["ops"]] == [(50257, 10), (3072, 20), (768, 20)]
    assert "50257" in report["findings"][0]["message"].replace(",", "")

    twins = [rows[0], mm(30_000, 10, "[[8, 8], [8, 8]]"), rows[3], Row(HGEMM, 30_000, 10)]
    assert [op["shape"] for op in read(torch_table(twins, 60_000, shapes=True))["ops"]] == [None, None]


def test_the_tables_of_several_ranks_add_up(read):
    report = read(TABLES["pytorch"] + torch_table([Row(SGEMM, 70_000, 1200)], 70_000))
    assert totals(report) == (2437, 170_000_000)
    assert "2 profiles" in warnings(report)["tables_added"]


def test_a_damaged_row_makes_the_table_incomplete(read):
    report = read(TABLES["nsys"].replace("5,000,000  ", "5,0?0,000  ", 1))
    assert "line 6" in warnings(report)["unreadable_rows"]
    assert not report["sources"][0]["complete"]


def test_a_table_without_kernels_says_how_to_print_them(tmp_path):
    (tmp_path / "operators").write_text(torch_table(PROFILE[:1], 102_000))
    assert "row_limit=-1" in tcwatch("report", tmp_path / "operators", expect=2).stderr
    (tmp_path / "cpu").write_text(
        "Name  Self CPU %  Self CPU  CPU total %  CPU total  CPU time avg  # of Calls\n"
    )
    assert "ProfilerActivity.CUDA" in tcwatch("report", tmp_path / "cpu", expect=2).stderr


def test_a_table_beside_its_trace_is_not_counted_again(tmp_path):
    Trace(A100).mm().write(tmp_path / "trace.json")
    (tmp_path / "profiler_out_0.txt").write_text(TABLES["pytorch"])
    report = report_of(tmp_path)
    assert totals(report)[0] == 1
    assert "profiler_out_0.txt" in warnings(report)["repeated_input"]


def test_check_and_diff(tmp_path):
    before, after = tmp_path / "before", tmp_path / "after"
    before.write_text(TABLES["nsys"])
    after.write_text(torch_table([Row(HGEMM, 10_000, 1200), *KERNELS[1:]], 30_000))
    assert "tf32_off" in tcwatch("check", before, "--gpu", "a100", expect=1).stdout
    tcwatch("check", after, "--gpu", "a100")
    tcwatch("check", before, "--baseline", before, "--gpu", "a100")
    tcwatch("check", before, "--baseline", after, "--gpu", "a100", expect=1)
    assert "tf32_off" in tcwatch("diff", before, after, "--gpu", "a100").stdout


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        ("x.nsys-rep", "\0", "an Nsight Systems report.*nsys export"),
        ("x", "NVR\0", "an Nsight Compute report.*ncu --csv"),
        ("host.xplane.pb", "\0", "an XLA profile.*tcwatch run"),
        (
            "x",
            {"traceEvents": [{"ph": "M", "name": "process_name", "args": {"name": "/device:GPU:0"}}]},
            "an XLA profile",
        ),
        (
            "x",
            [{"count": 9}, {"name": "conv1", "timeMs": 1, "averageMs": 1, "percentage": 9}],
            "a TensorRT profile.*trtexec",
        ),
        (
            "x",
            [{"cat": "Session", "ph": "X", "dur": 9, "name": "session_initialization"}],
            "an ONNX Runtime profile",
        ),
        (
            "x",
            "I! cuBLAS (v12.4) function cublasStatus_t cublasSgemm_v2(...) called:",
            "a log of cuBLAS's calls.*tcwatch run",
        ),
        (
            "x",
            "[2024-01-02 10:00:00][cublasLt][77][Api][cublasLtMatmul] lightHandle=0X1",
            "a log of cuBLASLt's calls",
        ),
    ],
)
def test_what_is_not_read_is_named(tmp_path, name, content, told):
    (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
    assert re.search(told, tcwatch("report", tmp_path / name, expect=2).stderr)


@pytest.mark.parametrize(("microseconds", "named"), [(20_000, True), (1_000, False)])
def test_transposes_beside_convolutions_are_not_called_fine(read, microseconds, named):
    conv = "sm80_xmma_fprop_implicit_gemm_f16f16_f16f32_f32_nhwc_tilesize128x128x32_tensor16x8x16_kernel"
    transpose = "void cudnn::engines_precompiled::nchwToNhwcKernel<__half, __half, float>(int)"
    report = read(nsys_table([Row(conv, 80_000, 100), Row(transpose, microseconds, 200)]))
    assert [finding["cause"] for finding in report["findings"]] == ["layout_conversion"] * named
    assert report["summary"]["diagnosis"] == ("degraded" if named else "healthy")
    assert [step["answer"] for step in report["triage"] if "shapes" in step["question"]] == [not named]
