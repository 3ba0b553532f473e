"""Recordings with which the fuzzer once broke a reader."""

from pathlib import Path

import pytest
from support.harness import checked_report, report_of, tcwatch

FOUND = sorted((Path(__file__).parent / "found").iterdir())


@pytest.mark.parametrize("recording", FOUND, ids=lambda path: path.name)
def test_it_gives_every_format_and_a_report_that_reads_back(recording):
    for name in ("text", "html", "markdown", "prometheus"):
        assert tcwatch("report", recording, "--format", name).stdout
    saved = tcwatch("report", recording, "--format", "json").stdout
    assert checked_report(saved) == report_of("-", input=saved)
