"""What the kit brought back from an H100: the captures of its part `fixes`, and its sweep."""

import sys
from pathlib import Path

import pytest
from support.harness import BUILD, ROOT, report_of, run, tcwatch

RECORDED = Path(__file__).parent / "recorded"


def capture(precision):
    return RECORDED / f"h100-{precision}.tcw.gz"


@pytest.mark.parametrize(("precision", "calls", "launches"), [("half", 632, 3048), ("single", 472, 2282)])
def test_every_kernel_has_its_code_and_its_time(precision, calls, launches):
    report = report_of(capture(precision))
    summary = report["summary"]
    assert (summary["calls"], summary["kernel_launches"], summary["untimed_launches"]) == (calls, launches, 0)
    assert {op["evidence"] for op in report["ops"]} == {"machine_code"}
    assert not report["warnings"]


# Where a fix also speeds up the kernels beside the products, the gain may lie above the range.
@pytest.mark.parametrize(
    ("precision", "case", "cause", "most_above_range"),
    [
        ("half", "vocabulary", "unaligned_dimension", 1),
        ("half", "nchw", "layout_conversion", 1.4),
        ("half", "attention", "unfused_attention", 1.4),
        ("half", "math back end", "attention_math_backend", 1.4),
        ("single", "fp32", "tf32_off", 1),
        ("single", "fp32 attention", "tf32_off", 1),
        ("single", "complex", "tf32_off", 1),
    ],
)
def test_a_fix_gained_what_was_predicted(precision, case, cause, most_above_range):
    before, after = (
        report_of(capture(precision), "--region", f"{case} {when}") for when in ("before", "after")
    )
    assert [finding["cause"] for finding in before["findings"] if finding["actionable"]] == [cause]
    gain = before["summary"]["kernel_time_ns"] / after["summary"]["kernel_time_ns"]
    predicted = before["summary"]["speedup"]
    assert predicted["low"] <= gain <= predicted["high"] * most_above_range
    tcwatch("check", capture(precision), "--region", f"{case} before", expect=1)
    tcwatch("check", capture(precision), "--region", f"{case} after")


def test_the_time_model_predicts_layers_that_it_was_not_fitted_to(tmp_path):
    score = ROOT / "bench/timing/score.py"
    printed = run(sys.executable, "-B", score, "nothing", "--public", tmp_path, env={"TCWATCH_BUILD": BUILD})
    rows = {
        cells[0]: cells for cells in (line.strip("| ").split(" | ") for line in printed.stdout.splitlines())
    }
    for name in ("GEMMs, held-out", "Misaligned GEMMs, held-out"):
        median, ninetieth, in_range = (float(cell.rstrip("%")) for cell in rows[name][2:5])
        assert (median < 10, ninetieth < 25, in_range > 80) == (True, True, True), rows[name]
