"""Whether an ordinary user can take NVML's GPM samples. Root first becomes `nobody`."""

from __future__ import annotations

import ctypes
import os
from contextlib import suppress

from . import tell
from .cuda import Api

NOBODY = 65534


def main() -> None:
    nvml = Api("libnvidia-ml.so.1")
    os.chmod("facts.jsonl", 0o666)
    os.chmod(".", 0o755)
    with suppress(OSError):
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
    if os.geteuid() == 0:
        return
    nvml.nvmlInit_v2()
    device, support = ctypes.c_void_p(), (ctypes.c_uint * 2)(1, 0)  # a version, and the answer
    nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(device))
    if status := nvml.status("nvmlGpmQueryDeviceSupport", device, support):
        return tell(answer=f"As user {os.geteuid()}, nvmlGpmQueryDeviceSupport returned {status}.")
    if support[1]:
        status = nvml.status("nvmlGpmSampleGet", device, nvml.made("nvmlGpmSampleAlloc"))
        tell(
            answer=f"{'No' if status else 'Yes'}: as user {os.geteuid()}, nvmlGpmSampleGet returned {status}."
        )
