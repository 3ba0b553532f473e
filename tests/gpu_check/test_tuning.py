"""The verdict of the part `tune`, which a rehearsal never reaches."""

import pytest

from gpu_check.part import Part, Setting
from gpu_check.parts.tune import judge


@pytest.mark.parametrize(
    ("tuned", "half", "models", "verdicts"),
    [
        (1.4, 3.0, 12, [True, True, True]),
        (1.3, 2.7, 12, [True, False, False]),
        (0.98, 3.0, 11, [False, False, None]),
    ],
)
def test_each_target_can_fail(tmp_path, tuned, half, models, verdicts):
    part = Part(Setting("kit", "out", None, []), tmp_path)
    judge(part, {"model": {"tuned": tuned, "hand": 1.5}}, {str(i): {"tuned": half} for i in range(models)})
    assert [check["passed"] for check in part.outcome.checks] == verdicts
