"""The shared workloads get the right answer, and the baselines that release 8802c91 wrote for them pass."""

import json
from collections import Counter
from functools import cache
from pathlib import Path

import pytest
from support.harness import report_of, tcwatch

BASELINES = Path(__file__).parent / "baselines"

# The script, its GPU, and the cause of every actionable finding.
FAULTY = {
    "mha_need_weights": ("a100", "unfused_attention"),
    "handwritten_attention": ("h100", "unfused_attention"),
    "masked_head_size_36": ("h100", "attention_math_backend"),
    "broadcast_as_gemv": ("h100", "gemm_as_gemv"),
    "numpy_float64": ("rtx4090", "fp64_in_mixed_run"),
    "nchw_resnet_block": ("h100", "layout_conversion"),
    "swiglu_two_thirds": ("h100", "unaligned_dimension"),
}
IN_CI = {"handwritten_attention", "broadcast_as_gemv", "numpy_float64", "nchw_resnet_block"}
CASES = [pytest.param(name, marks=() if name in IN_CI else pytest.mark.full) for name in FAULTY]


@pytest.fixture(scope="module")
def dry_run(shared, torch_python, tmp_path_factory):
    @cache
    def report_file(name, gpu, *arguments):
        out = tmp_path_factory.mktemp(name)
        script = shared / "workloads" / f"{name}.py"
        tcwatch("run", "--dry-run", gpu, "-o", out, "--", torch_python, script, *arguments)
        return out / "report.json"

    return report_file


def actionable(path):
    return {finding["cause"] for finding in report_of(path)["findings"] if finding["actionable"]}


@pytest.mark.parametrize("name", CASES)
def test_the_cause_is_found_and_the_old_baseline_passes(dry_run, name, tmp_path):
    gpu, cause = FAULTY[name]
    now = dry_run(name, gpu)
    assert actionable(now) == {cause}
    assert report_of(now)["summary"]["speedup"]["low"] > 1.1
    tcwatch("check", now, expect=1)

    baseline = BASELINES / f"{name}.json"
    assert "in the baseline" in " ".join(tcwatch("check", now, "--baseline", baseline).stdout.split())

    # The same operations, three times as often beside the rest, are a regression.
    grown = json.loads(now.read_text())
    at_fault = {op for finding in grown["findings"] for op in finding["ops"]}
    if any(op["calls"] and op["id"] not in at_fault for op in grown["ops"]):
        for op in grown["ops"]:
            op["calls"] *= 3 if op["id"] in at_fault else 1
        (tmp_path / "grown.json").write_text(json.dumps(grown))
        tcwatch("check", tmp_path / "grown.json", "--baseline", baseline, expect=1)


def test_a_new_fault_in_the_same_layers_fails_against_an_old_baseline(dry_run):
    now = dry_run("nchw_resnet_block", "h100")
    said = tcwatch("check", now, "--baseline", BASELINES / "nchw_resnet_block_fixed.json", expect=1).stdout
    assert "new since the baseline" in said


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n == "numpy_float64" else pytest.mark.full) for n in FAULTY]
)
def test_the_fixed_twin_is_silent_and_predicted_to_be_faster(dry_run, name):
    gpu = FAULTY[name][0]
    before, after = dry_run(name, gpu), dry_run(name, gpu, "fixed")
    assert actionable(after) == set()
    old, new = (report_of(path)["summary"] for path in (before, after))
    assert new["speedup"]["typical"] == 1
    ratio = old["predicted_kernel_time_ns"]["typical"] / new["predicted_kernel_time_ns"]["typical"]
    # These two twins change the model's sizes, where the finding pads them at each call.
    if name in ("masked_head_size_36", "swiglu_two_thirds"):
        assert old["speedup"]["typical"] <= ratio
    else:
        assert old["speedup"]["typical"] == pytest.approx(ratio, rel=0.15)
    result = json.loads(tcwatch("diff", before, after, "--format", "json").stdout)
    assert result["speedup"] is None
    if result["same_work"]:
        assert result["predicted_speedup"] == pytest.approx(ratio)


@pytest.mark.full
@pytest.mark.parametrize(("name", "gpu"), [("healthy_decode", "h100"), ("healthy_small_float64", "rtx4090")])
def test_healthy_jobs_stay_silent(dry_run, name, gpu):
    assert actionable(dry_run(name, gpu)) == set()


def test_kernels_that_have_gained_a_shape_match_the_old_baseline(dry_run):
    now = dry_run("fused_work_has_sizes", "h100")
    baseline = BASELINES / "fused_work_has_sizes.json"
    old_ids = {op["id"] for op in report_of(baseline)["ops"] if op["verdict"] == "tensor_core"}
    assert old_ids <= {one for op in report_of(now)["ops"] for one in [op["id"], *op["former_ids"]]}
    tcwatch("check", now, "--baseline", baseline)


def test_lost_autocast_fails_against_its_baseline(dry_run):
    slow, fast = dry_run("lost_autocast", "h100"), dry_run("lost_autocast", "h100", "fixed")
    said = " ".join(tcwatch("check", slow, "--baseline", fast, expect=1).stdout.split())
    assert "bf16 -> tf32 in layers." in said
    tcwatch("check", slow, "--baseline", fast, "--max-slowdown", "1000")
    tcwatch("check", fast, "--baseline", slow)
    assert json.loads(tcwatch("diff", fast, slow, "--format", "json", expect=None).stdout)["regressions"]


@pytest.mark.parametrize("arguments", [(), pytest.param(("flash",), marks=pytest.mark.full)])
def test_packed_attention_dilutes_no_miss(dry_run, arguments):
    tcwatch("check", dry_run("packed_attention", "h100", *arguments), "--max-missed", "15", expect=1)


# The script and its arguments, its GPU, its cause, and any gain that a public report measured.
FORMS = [
    ("linear_on_a_transposed_batch", "a100", "unfolded_batch", 3.9),
    ("loop_over_experts", "h100", "many_small_products", 3.5),
    ("rotary_as_tiny_products", "h200-nvl", "tiny_batched_products", None),
    ("conv3d_patch_embedding", "h100", "conv_as_linear", None),
    ("scan_by_broadcast_and_sum", "a10g", "product_outside_gemm", None),
    ("cdist_without_matmul", "a100", "product_outside_gemm", None),
    ("flash2_on_hopper", "h100", "slow_attention_kernel", 1.9),
    ("mask_that_hides_nothing", "rtx6000ada", "slow_attention_kernel", 1.3),
    ("gqa_decode_on_t4 old", "t4", "attention_math_backend", None),
    ("autocast_recasts_weights", "rtx4090", "casts_around_product", 1.24),
    ("odd_few_rows_long_sum", "a100", "unaligned_dimension", None),
]


@pytest.mark.full
@pytest.mark.parametrize(("command", "gpu", "cause", "reported"), FORMS)
def test_a_wasteful_form_gets_its_cause_and_its_twin_does_not(dry_run, command, gpu, cause, reported):
    name, *arguments = command.split()
    report = report_of(dry_run(name, gpu, *arguments))
    assert (report["findings"][0]["cause"], report["findings"][0]["actionable"]) == (cause, True)
    gain = report["summary"]["speedup"]
    assert reported is None or gain["low"] <= reported <= gain["high"]
    # The scan's twin multiplies in FP32.
    assert actionable(dry_run(name, gpu, *arguments, "fixed")) <= {"fp32_in_mixed_run"}


@pytest.mark.full
def test_a_graph_counts_each_replay(dry_run):
    ops = report_of(dry_run("graphs_by_batch_size", "h100"))["ops"]
    assert {op["replayed_calls"] > 0 for op in ops if op["kind"] == "gemm" and op["shape"]["n"] == 64} == {
        True
    }


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=() if n == "mha_need_weights" else pytest.mark.full) for n in FAULTY],
)
def test_watching_operators_changes_no_launch(dry_run, shared, torch_python, name, tmp_path):
    def launches(path):
        counts = Counter()
        for op in report_of(path)["ops"]:
            counts[op["api"] or ""] += op["calls"] if (op["api"] or "").startswith("cu") else 0
            for kernel in op["kernels"]:
                counts[kernel["name"]] += kernel["launches"]
        return +counts

    gpu, script = FAULTY[name][0], shared / "workloads" / f"{name}.py"
    tcwatch(
        "run", "--dry-run", gpu, "-o", tmp_path, "--", torch_python, script, env={"TCWATCH_OPERATORS": "0"}
    )
    assert launches(tmp_path) == launches(dry_run(name, gpu))
