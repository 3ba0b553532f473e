"""Paths and process helpers that the tests share."""

import json
import os
import re
import subprocess
from functools import cache
from pathlib import Path

import jsonschema

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TCWATCH_BUILD", ROOT / "build")).resolve()
TCWATCH = BUILD / "bin" / "tcwatch"
SHIM = BUILD / "lib" / "libtcwatch.so"
TEST_BIN = BUILD / "tests" / "bin"
TEST_LIB = BUILD / "tests" / "lib"
SHARED = ROOT.parent / "shared"


def neutral_environment():
    return {k: v for k, v in os.environ.items() if not re.match("TCWATCH_(?!CACHE$)|NO_COLOR|KUBERNETES_", k)}


def run(*command, env=None, expect=0, timeout=300, **options):
    """Runs a command with `env` added to a neutral environment. `expect=None` accepts any exit code."""
    result = subprocess.run(
        [str(word) for word in command],
        env=neutral_environment() | {k: str(v) for k, v in (env or {}).items()},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        check=False,
        **options,
    )
    assert expect in (None, result.returncode), f"exit {result.returncode}\n{result.stdout}\n{result.stderr}"
    return result


def forbidding(call, action="refuse"):
    """The start of a command that runs without this system call."""
    numbers = {"landlock": (444, 444), "seccomp": (317, 277), "process_vm_readv": (310, 270)}
    return [TEST_BIN / "forbid", numbers[call][os.uname().machine == "aarch64"], action]


def tcwatch(*arguments, **options):
    return run(TCWATCH, *arguments, **options)


@cache
def report_validator():
    """The published schema, closed so that a field which it does not describe is an error."""

    def closed(node):
        return node | {"additionalProperties": False} if node.get("type") and "properties" in node else node

    schema = json.loads((ROOT / "docs" / "report.schema.json").read_text(), object_hook=closed)
    return jsonschema.Draft202012Validator(schema)


def checked_report(text):
    """Parses a JSON report, and holds it to the published schema and to its own totals."""
    report = json.loads(text)
    report_validator().validate(report)
    summary, ops = report["summary"], report["ops"]
    assert summary["calls"] == sum(op["calls"] for op in ops)
    assert (summary["kernel_launches"] or 0) == sum(k["launches"] for op in ops for k in op["kernels"])
    if summary["kernel_time_ns"] is not None:
        assert sum(summary["time_ns"].values()) == summary["kernel_time_ns"]
        assert sum(op["gpu_time_ns"] or 0 for op in ops) == summary["kernel_time_ns"]
        estimate = sum(op["estimated_gpu_time_ns"] or 0 for op in ops)
        assert sum(summary["estimated_time_ns"].values()) == summary["estimated_kernel_time_ns"] == estimate
    ids = {op["id"] for op in ops}
    assert len(ids) == len(ops)
    assert all(set(finding["ops"]) <= ids for finding in report["findings"])
    return report


def report_of(*inputs, **options):
    return checked_report(tcwatch("report", *inputs, "--format", "json", **options).stdout)
