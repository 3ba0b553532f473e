"""What fixes cost a launch-bound loop that they do not touch, as a ratio. The target is 1.02.

python bench/fixes/overhead.py     on a GPU, or on the null device with:
TCWATCH_TRACE=off tcwatch run --dry-run h100 -- python bench/fixes/overhead.py
"""

import importlib.util
import statistics
import sys
import time
import types
from pathlib import Path
from typing import Any

import torch

ROUNDS, STEPS = 400, 10

package = sys.modules["tcwatch"] = types.ModuleType("tcwatch")
package.__path__ = [str(Path(__file__).parents[2] / "python" / "tcwatch")]
padding, forms = (importlib.import_module(f"tcwatch._fixes.{name}") for name in ("padding", "forms"))


def functions() -> list[Any]:
    return [torch.nn.functional.linear, torch.Tensor.__matmul__]


def seconds(step: Any, installed: list[Any]) -> float:
    torch.nn.functional.linear, torch.Tensor.__matmul__ = installed
    start = time.thread_time()
    for _ in range(STEPS):
        step()
    return time.thread_time() - start


def main() -> None:
    model = torch.nn.Sequential(
        *(layer for _ in range(8) for layer in (torch.nn.Linear(64, 64), torch.nn.ReLU()))
    ).cuda()
    x = torch.ones(64, 64, device="cuda")
    original = functions()
    padding.pad_products(50257)
    forms.use_channels_last()
    fixed = functions()
    steps = {
        "training a small MLP": lambda: model(x).sum().backward(),
        "its forward pass": torch.no_grad()(lambda: model(x)),
        "nothing but a @ b": lambda: [x @ x for _ in range(16)],
    }
    torch.autograd.set_multithreading_enabled(False)  # so that this thread's clock has all the work
    for name, step in steps.items():
        ratio = statistics.median(seconds(step, fixed) / seconds(step, original) for _ in range(ROUNDS))
        print(f"{name}: {ratio:.3f}x")


if __name__ == "__main__":
    main()
