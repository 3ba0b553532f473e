"""Marks regions of a job that tcwatch is watching, and reports on the job from inside it.

PYTEST_DONT_REWRITE: `tcwatch run` may import this before pytest finds the wheel's plugin.
"""

from tcwatch._stdlib import only_stdlib

with only_stdlib():
    from tcwatch._region import region
    from tcwatch._report import Finding, Report, report
    from tcwatch._shim import Error

__all__ = ["Error", "Finding", "Report", "region", "report"]
