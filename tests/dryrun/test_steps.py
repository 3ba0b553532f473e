"""A dry run costs the whole step, and says where a made-up value may have lost work."""

from pathlib import Path

import pytest
from support.harness import report_of, tcwatch

NAMES = "accumulating shapes_in_common gathering skipped_branch nan_check sized_by_a_mask unusual_operators"


@pytest.fixture(scope="module")
def report(torch_python, tmp_path_factory):
    folder, script = tmp_path_factory.mktemp("steps"), Path(__file__).with_name("steps_work.py")
    tcwatch("run", "--dry-run", "a100", "-o", folder, "--", torch_python, script, *NAMES.split(), timeout=900)
    return lambda name: report_of(folder / name)


@pytest.mark.parametrize(("name", "count"), [("accumulating", 4), ("shapes_in_common", 5), ("gathering", 3)])
def test_steps_are_counted_and_their_parts_add_up(report, name, count):
    summary = report(name)["summary"]
    assert summary["step"]["count"] == count
    whole = summary["predicted_kernel_time_ns"]["typical"]
    assert summary["step"]["predicted_time_ns"]["typical"] == pytest.approx(whole / count, rel=1e-3)
    assert sum(summary["time_shares"].values()) == pytest.approx(1)


def test_other_work_has_its_time_and_no_product_beats_its_floor(report):
    made = report("gathering")
    assert made["summary"]["time_shares"]["other"] > 0.9
    (product,) = (op for op in made["ops"] if op["kind"] == "gemm")
    assert 0 < product["floor_time_ns"] <= product["predicted_time_ns"]["low"]
    assert any(op["category"] == "start_up" for op in made["ops"])


@pytest.mark.parametrize("name", ["skipped_branch", "sized_by_a_mask"])
def test_work_that_may_have_gone_is_named_and_not_healthy(report, name):
    made = report(name)
    assert made["summary"]["diagnosis"] == "inconclusive"
    assert [each["code"] for each in made["warnings"] if "steps_work.py:" in each["message"]] == [
        "made_up_shape"
    ]


def test_a_search_for_nans_loses_no_work(report):
    assert report("nan_check")["summary"]["diagnosis"] == "healthy"
