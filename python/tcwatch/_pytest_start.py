"""Loads the pytest plugin into a Python that does not have tcwatch's wheel."""

from typing import Any

# The wheel's entry point has this name too, so that the plugin is loaded once.
PLUGIN = "tcwatch.pytest_plugin"


def attach(config: Any) -> None:
    # PYTEST_PLUGINS would also reach, and fail, a child that runs without the shim.
    config.default_plugins += (PLUGIN,)
