"""Recordings with which the fuzzer once broke a reader."""

from pathlib import Path

import pytest
from support.harness import checked_report, report_of, tcwatch

FOUND = sorted((Path(__file__).parent / "found").iterdir())


@pytest.mark.parametrize("recording", FOUND, ids=lambda path: path.name)
def test_it_is_refused_or_gives_a_report_that_reads_back(recording):
    result = tcwatch("report", recording, "--format", "json", expect=None)
    if recording.name.startswith("refused-"):
        assert result.returncode == 2
        assert recording.name in result.stderr
    else:
        assert result.returncode == 0, result.stderr
        assert checked_report(result.stdout) == report_of("-", input=result.stdout)
