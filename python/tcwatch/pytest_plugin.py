"""Makes each test a region, and fails one that is marked `tensor_cores` as `tcwatch check` would."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pytest

from tcwatch import _shim, region
from tcwatch._stdlib import only_stdlib

with only_stdlib():
    import contextlib
    import hashlib
    import os
    import tempfile

MARKER = "tensor_cores"
LONGEST_NAME = 240
programs: list[_shim.Program] = []  # made before any fixture can change the folder or the environment


def region_name(item: pytest.Item) -> str:
    name: str = item.nodeid
    if len(name) <= LONGEST_NAME:
        return name
    return f"{name[:LONGEST_NAME]}~{hashlib.sha256(_shim.encoded(name)).hexdigest()[:8]}"


def flags_of(options: dict[str, Any]) -> Iterator[str]:
    """`max_degraded=5` is `--max-degraded=5`. A list repeats its flag, and True gives it without a value."""
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        for value in given if isinstance(given, (list, tuple)) else [given]:
            if value is not None and value is not False:
                yield flag if value is True else f"{flag}={value}"


class Regions:
    """A plugin of its own: before pluggy 1.0, one plugin cannot have two functions for a hook."""

    def __init__(self, config: pytest.Config) -> None:
        # Each child process lists its capture here.
        descriptor, self.listing = tempfile.mkstemp(prefix="tcwatch-captures-")
        os.close(descriptor)
        os.environ["TCWATCH_CAPTURE_LIST"] = self.listing
        config.add_cleanup(lambda: os.unlink(self.listing))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Iterator[None]:
        if item.get_closest_marker(MARKER):
            _shim.begin_test(self.listing)
        with region(region_name(item)):
            yield


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", f"{MARKER}(**options): fail the test as `tcwatch check` with these options would"
    )
    if _shim.library is None:
        return
    config.pluginmanager.register(Regions(config))
    with contextlib.suppress(_shim.Error):  # a marked test then says what is missing
        programs.append(_shim.Program())


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    if _shim.library is None and item.get_closest_marker(MARKER):
        pytest.skip(_shim.how_to_watch("pytest"))


# After pytest's own, which runs the test. If that raises, this is not reached.
@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    marker = item.get_closest_marker(MARKER)
    if marker is None:
        return
    if marker.args:
        pytest.fail(f"{MARKER} takes only keywords, such as max_degraded=5", pytrace=False)
    try:
        name, program = region_name(item), programs[-1] if programs else _shim.Program()
        flags = *flags_of(dict(marker.kwargs)), "--format=text"
        said = program.run("check", _shim.end_test(name), name, *flags)
    except _shim.Error as error:
        said = f"tcwatch cannot check this test: {error}"
    if "Check passed" not in said.splitlines()[0]:
        pytest.fail(said, pytrace=False)
