"""A report of every released version keeps opening whole, and serving as a baseline. Never edit a fixture."""

import json
from pathlib import Path

import pytest
from support.harness import report_of, tcwatch

HERE = Path(__file__).parent
OF_JOBS = ["live-v1.json", "dry-run-v1.json"]
ALL = [*OF_JOBS, "samples-v1.json"]


def leaves(value, place=()):
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(part, (*place, key))
    else:
        yield place, value


@pytest.mark.parametrize("name", ALL)
def test_no_value_is_lost(name):
    assert set(leaves(json.loads((HERE / name).read_text()))) - set(leaves(report_of(HERE / name))) == set()


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("form", ["text", "html", "markdown"])
def test_it_renders(name, form):
    diagnosis = json.loads((HERE / name).read_text())["summary"]["diagnosis"]
    assert diagnosis in tcwatch("report", HERE / name, "--format", form).stdout.lower()


@pytest.mark.parametrize("name", OF_JOBS)
def test_it_serves_as_a_baseline_and_in_a_diff(name):
    old = HERE / name
    tcwatch("check", old, "--baseline", old)
    assert json.loads(tcwatch("diff", old, old, "--format", "json").stdout)["same_work"]
