"""Times a call site and a layer inside a PyTorch operator. Run it with a Python that has PyTorch."""

import ctypes
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

PROBE = ctypes.CDLL(str(Path(__file__).resolve().parents[2] / "build/tests/lib/libcallsite_probe.so"))


def microseconds_each(samples: int, probe: str = "probe_quietly", *options: int) -> float:
    start = time.thread_time()
    PROBE[probe](samples, *options)
    return (time.thread_time() - start) / samples * 1e6


class Sampling(TorchDispatchMode):
    """Samples below the dispatcher, where cuBLAS would be called."""

    def __torch_dispatch__(
        self, operator: Callable[..., Any], types: Any, args: Any, kwargs: Any = None
    ) -> Any:
        if operator is torch.ops.aten.addmm.default:
            print(f"first sample: {microseconds_each(1) / 1e3:.1f} ms")
            print(f"later samples: {min(microseconds_each(500) for _ in range(5)):.1f} us")
            for afresh, name in enumerate(["a known layer", "a new layer"]):
                best = min(microseconds_each(500, "probe_layers_quietly", afresh) for _ in range(5))
                print(f"{name}: {best:.1f} us")
        return operator(*args, **(kwargs or {}))


model = torch.nn.Sequential(torch.nn.Sequential(torch.nn.Linear(8, 8)))
with Sampling():
    model(torch.ones(4, 8))
