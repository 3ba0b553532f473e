"""The sizes of the work that bypasses cuBLAS, and the trials that are not the job's work."""

from pathlib import Path

import pytest
from support.harness import checked_report, tcwatch

HERE = Path(__file__).parent


def dry_run(python, script, folder, gpu="h100", **env):
    result = tcwatch("run", "--dry-run", gpu, "-o", folder, "--", python, script, env=env, timeout=900)
    assert "cannot attach" not in result.stderr
    return checked_report((folder / "report.json").read_text()) | {"stdout": result.stdout}


@pytest.fixture(scope="module")
def fused(torch_python, tmp_path_factory):
    return dry_run(torch_python, HERE / "fused_work.py", tmp_path_factory.mktemp("fused"))


def sized(report, **sizes):
    return [op for op in report["ops"] if (op["shape"] or {}).items() >= sizes.items()]


def attention_flops(length):
    return 4 * 2 * 4 * length * length * 64


@pytest.mark.parametrize(
    ("length", "api", "share"),
    [
        (256, "aten::_flash_attention", 300),
        (384, "aten::_flash_attention", 0.5),
        (512, "aten::_efficient_attention", 0.5),
        (640, "cudnnBackendExecute", 0.5),
        (768, "cudnnBackendExecute", 1),
        (1152, "aten::_flash_attention", 1),  # under the script's own profiler
    ],
)
def test_attention_counts_every_call_and_half_of_a_causal_one(fused, length, api, share):
    ops = sized(fused, seq_q=length)
    forward = attention_flops(length) * share
    assert {op["shape"]["pass"]: op["flops"] for op in ops} == {"forward": forward, "backward": 2.5 * forward}
    for op in ops:
        assert op["api"].startswith(api)
        assert op["verdict"] == ("degraded" if "slow_attention_kernel" in op["causes"] else "tensor_core")
        assert op["dtype"]["a"] == "bf16"
        assert op["call_sites"][0]["file"].endswith("fused_work.py")


def test_a_graph_counts_its_replays(fused):
    assert [op["flops"] for op in sized(fused, seq_q=1280)] == [5 * attention_flops(1280)]


@pytest.mark.parametrize(("length", "products"), [(896, 6), (1024, 2)], ids=["training", "inference"])
def test_the_math_back_ends_products_know_their_call(fused, length, products):
    ops = sized(fused, batch=8)
    ops = [op for op in ops if length in op["shape"].values()]
    assert sum(op["calls"] for op in ops) == products
    for op in ops:
        assert (op["math_attention"]["query"], op["math_attention"]["dtype"]) == ([2, 4, length, 64], "bf16")


def test_a_grouped_product_is_counted_once_and_its_errors_pass_through(fused):
    assert [op["flops"] for op in sized(fused, groups=4)] == [2 * 1000 * 128 * 320]
    assert "out of memory" in fused["stdout"]


def test_a_triton_product_has_sizes_and_its_autotuning_is_a_trial(fused):
    assert [op["flops"] for op in fused["ops"] if op["api"] == "triton::mm"] == [3 * 2 * 192 * 448 * 704]
    alone = {(op["kernels"][0]["name"], op["trial"]) for op in fused["ops"] if op["kind"] == "kernel"}
    assert {each for each in alone if "product" in each[0]} == {("product", True), ("no_product", False)}


@pytest.mark.full
def test_switched_off_the_same_kernels_have_their_former_ids(fused, torch_python, tmp_path):
    plain = dry_run(torch_python, HERE / "fused_work.py", tmp_path, TCWATCH_OPERATORS=0)
    former = {each for op in fused["ops"] for each in op["former_ids"]}
    assert former
    assert former <= {op["id"] for op in plain["ops"]}
    assert not sized(plain, seq_q=256)
    assert plain["summary"]["kernel_launches"] == fused["summary"]["kernel_launches"]


@pytest.mark.full
def test_groups_that_cublas_multiplies_are_not_counted_twice(torch_python, tmp_path):
    report = dry_run(torch_python, HERE / "fused_work.py", tmp_path, gpu="a100")
    assert sum(op["flops"] for op in sized(report, m=320)) == 2 * 1000 * 128 * 320


def test_inductors_benchmarks_are_not_the_jobs_work(torch_python, tmp_path):
    report = dry_run(torch_python, HERE / "compiled_work.py", tmp_path)
    compiled = 2 * 8192 * 768 * 5027 + attention_flops(256) / 2 + 2 * 512 * 256 * 1024
    assert sum(report["summary"]["flops"].values()) == 3 * compiled + 2 * 128 * 256 * 384
    assert any(op["trial"] for op in sized(report, n=8192))
    assert [op["by_inductor"] for op in sized(report, m=5027) if not op["trial"]] == [True]
    assert [op["by_inductor"] for op in sized(report, m=384)] == [False]


def test_proton_runs_and_triton_kernels_of_one_name_are_told_apart(torch_python, tmp_path):
    (tmp_path / "job.py").write_text("""
import torch, triton, triton.language as tl, triton.profiler as proton

@triton.jit
def square(x, PRECISION: tl.constexpr):
    places = x + 64 * tl.arange(0, 64)[:, None] + tl.arange(0, 64)[None, :]
    tl.store(places, tl.dot(tl.load(places), tl.load(places), input_precision=PRECISION))

x = torch.empty(64, 64, device="cuda")
for precision in "tf32", "ieee", "tf32":
    square[(1,)](x, precision)
proton.start("profile")
x @ x
proton.finalize()
""")
    report = dry_run(torch_python, tmp_path / "job.py", tmp_path)
    squares = [kernel for op in report["ops"] for kernel in op["kernels"] if kernel["name"] == "square"]
    assert {(kernel["launches"], kernel["tensor_core"]) for kernel in squares} == {(2, True), (1, False)}
    assert [warning["code"] for warning in report["warnings"]] == ["stepped_aside"]
