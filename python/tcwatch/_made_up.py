"""Names the lines at which a value that a dry run made up sets a shape."""

from __future__ import annotations

import os
import re
import sys
from collections import deque
from typing import Any

from tcwatch import _shim
from tcwatch._memory import Truth, truth_of
from tcwatch._operators import process

OWN_FOLDERS = tuple(
    os.path.dirname(str(sys.modules[name].__file__)) + os.sep for name in ("torch", "tcwatch")
)
MOST_LINES = 8
named: set[tuple[str, bool]] = set()
TESTS_HEALTH = re.compile(r"isnan|isinf|isfinite|isin$|::abs$|::ne$")
latest: deque[str] = deque(maxlen=8)  # operators
last_read: list[str] = []  # the line that last took a made-up integer to the host


def jobs_line() -> str:
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(OWN_FOLDERS):
        frame = frame.f_back
    return (
        ""
        if frame.f_code.co_filename.startswith(OWN_FOLDERS)
        else f"{frame.f_code.co_filename}:{frame.f_lineno}"
    )


def warn(line: str, may_lose_work: bool) -> None:
    """A backward pass has no line, and repeats what the forward pass did."""
    if (
        not line
        or (line, may_lose_work) in named
        or sum(lost == may_lose_work for _, lost in named) >= MOST_LINES
    ):
        return
    named.add((line, may_lose_work))
    effect = "so work may be missing" if may_lose_work else "and kept all, so a real run may do less"
    message = f"At {line}, values that the dry run made up set a size or chose a branch, {effect}"
    process.tcwatch_warn(b"made_up_shape" if may_lose_work else b"made_up_mask", _shim.encoded(message))


def note_shaped(inputs: list[Any], result: Any) -> None:
    if max(map(truth_of, inputs)) is not Truth.REAL:
        warn(jobs_line(), len(result) != inputs[-1].numel() if result.dim() else True)


def note_read(tensor: Any, value: Any) -> None:
    if tensor.is_floating_point() or truth_of(tensor) is Truth.REAL:
        return
    last_read[:] = [jobs_line()]
    # `if mask.any():` then skips its work. A search for NaNs is right to find none.
    if (
        value is False
        and len(latest) > 1
        and latest[-2] == "aten::any"
        and not any(map(TESTS_HEALTH.search, latest))
    ):
        warn(last_read[0], True)


def note_product(inputs: list[Any]) -> None:
    if last_read and any(each.numel() == 0 and each.dim() > 1 for each in inputs):
        warn(last_read[0], True)
