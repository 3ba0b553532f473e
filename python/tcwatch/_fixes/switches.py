"""PyTorch's own settings."""

from typing import Any

import torch

from tcwatch._fixes.routing import MODULES, reroute


# The newer `fp32_precision` makes Lightning and torch.compile raise when they read this setting.
def allow_tf32_in_products() -> None:
    torch.set_float32_matmul_precision("high")


def allow_tf32_in_convolutions() -> None:
    torch.backends.cudnn.allow_tf32 = True


def enable_cudnn() -> None:
    torch.backends.cudnn.enabled = True


def search_cudnn_engines() -> None:
    torch.backends.cudnn.benchmark = True


def search_cublas_algorithms() -> None:
    torch.cuda.tunable.enable()


def use_autocast(dtype: Any) -> None:
    """Runs each outermost module under autocast. One that is in FP32 still returns FP32."""
    outermost: set[int] = set()

    def rewrite(call: Any, module: Any, /, *arguments: Any, **options: Any) -> Any:
        if torch.compiler.is_compiling():
            return NotImplemented
        torch.autocast_increment_nesting()
        is_decided = torch.autocast_decrement_nesting() > 0  # autocast is on here, or the job turned it off
        is_run_again = id(module) in outermost and torch._C._current_graph_task_id() != -1  # by a checkpoint
        if is_decided and not is_run_again:
            return NotImplemented
        weight = next((p for p in module.parameters() if p.dtype is torch.float32), None)
        if weight is None or not (weight.is_cuda or torch.cuda.device_count() == 0):
            return NotImplemented
        if dtype is torch.float16 and module.training and torch.is_grad_enabled() and weight.requires_grad:
            raise RuntimeError("training in FP16 needs loss scaling: add autocast and a GradScaler by hand")
        if torch.is_autocast_enabled(weight.device.type):
            return NotImplemented
        outermost.add(id(module))
        with torch.autocast(weight.device.type, dtype):
            result = call(module, *arguments, **options)
        if next(module.parameters()) is not weight:
            return result
        return torch.utils._pytree.tree_map_only(
            torch.Tensor, lambda t: t.float() if t.dtype is dtype else t, result
        )

    reroute(f"use_autocast({dtype})", MODULES, rewrite)
