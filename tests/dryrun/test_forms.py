"""Each wasteful form in real PyTorch gets its cause, and its healthy twin gets none."""

import json
from pathlib import Path

import pytest
from support.harness import report_of, tcwatch

CAUSES = {
    "sliced_batch": "unfolded_batch",
    "expanded_weight": "unfolded_batch",
    "rotations": "tiny_batched_products",
    "similarities": "product_outside_gemm",
    "squared_distances": "product_outside_gemm",
    "dot_products": "product_outside_gemm",
    "tubelets": "conv_as_linear",
    "pinned_attention": "slow_attention_kernel",
    "useless_mask": "slow_attention_kernel",
    "ensemble": "many_small_products",
    "orthogonalising": "many_small_products",
    "recast_weights": "casts_around_product",
    "small_fp8": "casts_around_product",
}
TWINS = [
    "sliced_batch",
    "rotations",
    "manhattan",
    "activation",
    "fourth_power",
    "batches",
    "outer_product",
    "needed_mask",
    "unknown_mask",
    "recurrent",
    "requests",
    "recast_weights",
    "trained_weights",
    "large_fp8",
]


@pytest.fixture(scope="module")
def runs(torch_python, tmp_path_factory):
    folder, script = tmp_path_factory.mktemp("forms"), Path(__file__).with_name("forms_work.py")
    names = [*CAUSES, *(f"{name}_twin" for name in TWINS), "narrow_heads"]
    tcwatch("run", "--dry-run", "h100", "-o", folder, "--", torch_python, script, *names, timeout=900)
    return folder


def causes_of(report):
    return {finding["cause"] for finding in report["findings"]}


@pytest.mark.parametrize("name", CAUSES)
def test_a_form_is_found_with_its_line_and_only_noted_without_a_timing(runs, name, tmp_path):
    report = report_of(runs / name)
    first = report["findings"][0]
    assert (first["cause"], first["actionable"]) == (CAUSES[name], True)
    assert first["call_sites"][0]["file"].endswith("forms_work.py")
    assert report["summary"]["diagnosis"] in ("missed", "degraded")
    assert "no measurement backs" in " ".join(tcwatch("check", runs / name).stdout.split())
    saved = tmp_path / "saved.json"
    saved.write_text(json.dumps(report))
    tcwatch("check", runs / name, "--baseline", saved)
    assert report_of(saved)["findings"] == report["findings"]


@pytest.mark.parametrize("name", TWINS)
def test_a_twin_is_silent(runs, name):
    assert not causes_of(report_of(runs / f"{name}_twin")) & set(CAUSES.values())


@pytest.mark.parametrize("name", ["similarities", "squared_distances", "dot_products"])
def test_a_hidden_product_is_counted_once(runs, name):
    assert report_of(runs / name)["findings"][0]["flops"] == 3 * 2 * 2048 * 1024 * 256


def test_a_gap_that_no_cause_explains_is_advice(runs):
    report = report_of(runs / "narrow_heads")
    assert report["summary"]["diagnosis"] == "unexplained"
    assert [(each["cause"], each["actionable"]) for each in report["findings"]] == [("far_from_floor", False)]
    assert "forms_work.py" in tcwatch("report", runs / "narrow_heads").stdout
    assert "far_from_floor" in tcwatch("check", runs / "narrow_heads").stdout
    tcwatch("check", runs / "narrow_heads", "--fail-on-slow", expect=1)
