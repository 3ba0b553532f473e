"""The same product, in a form that has a faster kernel."""

import math
from typing import Any

import torch

from tcwatch._fixes.routing import CONVOLUTIONS, LINEAR, is_plain, reroute


def use_channels_last() -> None:
    """Gives convolutions their operands in NHWC. Their results stay so, and the parameters as they are."""

    def rewrite(convolve: Any, input: Any, weight: Any, *rest: Any, **options: Any) -> Any:
        if not is_plain(input, weight) or not 3 < input.dim() == weight.dim():
            return NotImplemented
        layout = torch.channels_last if input.dim() == 4 else torch.channels_last_3d
        if input.is_contiguous(memory_format=layout) and weight.is_contiguous(memory_format=layout):
            return NotImplemented
        return convolve(*(t.contiguous(memory_format=layout) for t in (input, weight)), *rest, **options)

    reroute("use_channels_last()", CONVOLUTIONS, rewrite)


def fold_batches(*inner: int) -> None:
    """Makes one product of a batch that shares a matrix. `inner` are the sizes that are summed over."""

    def shared(t: Any) -> Any:
        is_shared = all(n == 1 or stride == 0 for n, stride in zip(t.shape[:-2], t.stride()))
        if not is_shared or t.shape[:-2].numel() == 1 or not (t.requires_grad and torch.is_grad_enabled()):
            return t[(0,) * (t.dim() - 2)] if is_shared else None
        if (
            t.is_leaf
            or t.retains_grad
            or t._backward_hooks
            or t._base is None
            or torch.compiler.is_compiling()
        ):
            return None
        # Past the copies, so that asking for the gradient of each raises an error, and gets no wrong one.
        return (
            t._base.as_strided(t.shape[-2:], t.stride()[-2:], t.storage_offset())
            if t._base.requires_grad
            else None
        )

    def linear(function: Any, input: Any, weight: Any, bias: Any = None) -> Any:
        if (
            not is_plain(input, weight)
            or input.dim() < 3
            or input.shape[-1] not in inner
            or input.is_contiguous()
        ):
            return NotImplemented
        return function(input.contiguous(), weight, bias)

    def product(_: Any, a: Any = None, b: Any = None, *rest: Any, **options: Any) -> Any:
        if rest or options or not is_plain(a, b) or min(a.dim(), b.dim()) < 2 or a.shape[-1] not in inner:
            return NotImplemented
        batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        if batch and a.shape[:-2] == batch and (matrix := shared(b)) is not None:
            return torch.mm(a.flatten(0, -2), matrix).view(*a.shape[:-1], b.shape[-1])
        if batch and b.shape[:-2] == batch and (matrix := shared(a)) is not None:
            columns = torch.mm(b.mT.flatten(0, -2), matrix.mT)
            return columns.view(*batch, b.shape[-1], a.shape[-2]).mT.contiguous()
        return NotImplemented

    def either(function: Any, *arguments: Any, **options: Any) -> Any:
        return (linear if function.__name__ == "linear" else product)(function, *arguments, **options)

    reroute(f"fold_batches{inner}", (*LINEAR, "matmul", "__matmul__", "bmm"), either, math.gcd(*inner))


def convolve_as_linear(*inner: int) -> None:
    """For convolutions whose patches do not overlap, and have one of these counts of elements."""

    def rewrite(_: Any, input: Any, weight: Any, bias: Any = None, *rest: Any, **options: Any) -> Any:
        if (
            not is_plain(input, weight)
            or input.dim() != weight.dim()
            or weight.shape[1:].numel() not in inner
        ):
            return NotImplemented
        given = {"stride": 1, "padding": 0, "dilation": 1, "groups": 1}
        given.update(zip(given, rest), **options)
        rank, filters = weight.dim() - 2, weight.shape[2:]
        stride, padding, dilation, groups = (
            (list(each) * rank)[:rank] if isinstance(each, (list, tuple)) else [each] * rank
            for each in given.values()
        )
        if set(padding) - {0, "valid"} or set(dilation + groups) != {1}:
            return NotImplemented
        if any(step < size < extent for step, size, extent in zip(stride, filters, input.shape[2:])):
            return NotImplemented
        patches = input
        for dimension, (size, step) in enumerate(zip(filters, stride), 2):
            patches = patches.unfold(dimension, size, step)
        patches = patches.movedim(1, 1 + rank).flatten(1 + rank).contiguous()
        result = torch.nn.functional.linear(patches, weight.flatten(1), bias).movedim(-1, 1)
        return result.contiguous() if input.is_contiguous() else result

    reroute(f"convolve_as_linear{inner}", CONVOLUTIONS[:3], rewrite, math.gcd(*inner))


class ProductInFp32(torch.autograd.Function):
    """Of two half-precision matrices, or batches. PyTorch has no gradient for `out_dtype`."""

    @staticmethod
    def forward(context: Any, a: Any, b: Any) -> Any:
        context.save_for_backward(a, b)
        return (torch.mm if a.dim() == 2 else torch.bmm)(a, b, out_dtype=torch.float32)

    @staticmethod
    def backward(context: Any, gradient: Any) -> Any:
        (a, b), (of_a, of_b) = context.saved_tensors, context.needs_input_grad
        gradient = gradient.to(a.dtype)
        return gradient @ b.mT if of_a else None, a.mT @ gradient if of_b else None
