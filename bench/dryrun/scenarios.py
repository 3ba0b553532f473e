"""Runs inside a dry run: scenarios.py [NAME...].

PyTorch is imported once, and each scenario runs in a fork, so that it has its own report. Prints one line of
JSON for each; table.py reads those.
"""

import ctypes
import importlib.util
import json
import os
import sys
import time

import features  # noqa: F401
import models  # noqa: F401
import torch._dynamo  # noqa: F401
from registry import SCENARIOS

ABSENT = 77


def run_in_child(name: str) -> None:
    os.environ["TCWATCH_OUTPUT"] = os.path.join(os.environ.get("TCWATCH_OUTPUT", "."), name)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    print(f"--- {name}", flush=True)
    try:
        SCENARIOS[name].body()
    except ModuleNotFoundError as error:
        if error.name and importlib.util.find_spec(error.name.partition(".")[0]) is None:
            sys.exit(ABSENT)
        raise
    sys.exit(0)


def capability() -> int:
    """Through NVML, since a process that has started CUDA cannot use it after a fork."""
    nvml, device = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_void_p()
    major, minor = ctypes.c_int(), ctypes.c_int()
    nvml.nvmlInit_v2()
    nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(device))
    nvml.nvmlDeviceGetCudaComputeCapability(device, ctypes.byref(major), ctypes.byref(minor))
    return 10 * major.value + minor.value


def outcome_of(name: str) -> str:
    if capability() < SCENARIOS[name].capability:
        return "needs a newer GPU"
    child = os.fork()
    if child == 0:
        run_in_child(name)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return {0: "ran", ABSENT: "not installed"}.get(code, f"FAILED: exit {code}")


for name in sys.argv[1:] or SCENARIOS:
    started = time.monotonic()
    outcome = outcome_of(name)
    row = {"name": name, "title": SCENARIOS[name].title, "shows": SCENARIOS[name].shows, "outcome": outcome}
    print(json.dumps(row | {"seconds": time.monotonic() - started}), flush=True)
