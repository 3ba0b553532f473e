from __future__ import annotations

import json
from typing import Any, Dict  # noqa: UP035  (pytest imports the plugin in Python 3.8 too)

from tcwatch import _shim


class Finding(Dict[str, Any]):  # noqa: UP006
    """A finding of the JSON report. Each field is also an attribute."""

    id: str
    cause: str
    actionable: bool
    message: str
    fix: str
    risk: str
    layers: list[str]

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class Report:
    """A process's GPU work up to one moment. It prints as text, and a notebook shows it as HTML."""

    def __init__(self, capture: bytes, region: str | None) -> None:
        self._capture, self._region = capture, region
        self._json = self._rendered("json")
        self.findings: list[Finding] = [Finding(each) for each in self.to_dict()["findings"]]

    def to_dict(self) -> dict[str, Any]:
        """As `tcwatch report --format json` writes it."""
        whole: dict[str, Any] = json.loads(self._json)
        return whole

    def to_html(self) -> str:
        """The page that `tcwatch report --format html` writes."""
        return self._rendered("html")

    def __repr__(self) -> str:
        return self._rendered("text")

    def _repr_html_(self) -> str:
        # In a frame, so that the page's styles and scripts stay out of the notebook's.
        page = self.to_html().replace("&", "&amp;").replace('"', "&quot;").replace("<", "&lt;")
        return (
            f'<iframe title="tcwatch report" sandbox="allow-scripts" srcdoc="{page}" '
            'style="width: 100%; height: 44rem; border: 0"></iframe>'
        )

    def _rendered(self, form: str) -> str:
        return _shim.Program().run("report", self._capture, self._region, "--format", form)


def report(region: str | None = None) -> Report:
    """Reports on this process so far, or on one of its regions. It waits for PyTorch's current device.

    Raises `tcwatch.Error` if tcwatch is not watching the process, or saw no GPU work in the region.
    """
    return Report(_shim.capture(), region)
