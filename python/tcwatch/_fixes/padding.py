"""Zeros added to the operands of a product change nothing in the rest of its result."""

from typing import Any

import torch

from tcwatch._fixes.routing import CONVOLUTIONS, PRODUCTS, is_plain, reroute


def zero_padded(tensor: Any, extra: list[int]) -> Any:
    if not any(extra):
        return tensor
    if tensor.dim() > 1 and tensor.stride(-2) == 1 < tensor.stride(-1):  # a copy that transposes is slower
        return zero_padded(tensor.mT, [*extra[:-2], extra[-1], extra[-2]]).mT
    return torch.nn.functional.pad(tensor, [n for more in reversed(extra) for n in (0, more)])


def pad_products(size: int, multiple: int = 8, functions: tuple[str, ...] = PRODUCTS) -> None:
    """Pads this size at each product that has it, and slices the result."""

    def value_of(n: Any) -> Any:
        return n if type(n) is int else n.node.hint  # under torch.compile, a size may be a symbol

    def rewrite(product: Any, *arguments: Any, **options: Any) -> Any:
        tensors = [each for each in (*arguments, *options.values()) if isinstance(each, torch.Tensor)]
        if "out" in options or not is_plain(*tensors):
            return NotImplemented
        sizes = [n for tensor in tensors for n in tensor.shape]
        if not any(type(n) is int and n == size for n in sizes):
            return NotImplemented
        wider = size + -size % multiple
        while wider in map(value_of, sizes):  # in the result, it must stand for `size` alone
            wider += multiple

        def widened(each: Any) -> Any:
            if not isinstance(each, torch.Tensor):
                return each
            # The second comparison ties compiled code to a symbol's value.
            return zero_padded(each, [wider - size if value_of(n) == size == n else 0 for n in each.shape])

        result = product(*map(widened, arguments), **{key: widened(each) for key, each in options.items()})
        kept = [slice(size if value_of(n) == wider else None) for n in result.shape]
        return result[tuple(kept)].contiguous()

    reroute(f"pad_products({size})", functions, rewrite, size)


def pad_channels(size: int, multiple: int = 8) -> None:
    """Pads the channels of each convolution that has this many, and slices the result."""

    def rewrite(convolve: Any, input: Any, weight: Any, bias: Any = None, *rest: Any, **options: Any) -> Any:
        transposed = "transpose" in convolve.__name__
        groups = options.get("groups", rest[3] if len(rest) > 3 else 1)
        if (
            not is_plain(input, weight)
            or size not in weight.shape[:2]
            or groups != 1
            or input.dim() != weight.dim()
        ):
            return NotImplemented
        extra, spatial = [-n % multiple for n in weight.shape[:2]], [0] * (weight.dim() - 2)
        input = zero_padded(input, [0, extra[not transposed], *spatial])
        bias = None if bias is None else zero_padded(bias, [extra[transposed]])
        result = convolve(input, zero_padded(weight, extra + spatial), bias, *rest, **options)
        if not extra[transposed]:
            return result
        return result[:, : weight.shape[transposed]].clone()  # dense again, in the layout that it has

    reroute(f"pad_channels({size})", CONVOLUTIONS, rewrite, size)


def pad_weight_once(layer: Any, x: Any) -> Any:
    rows, columns = layer.weight.shape
    if not hasattr(layer, "padded"):
        bias = None if layer.bias is None else torch.nn.functional.pad(layer.bias.detach(), (0, -rows % 16))
        layer.padded = torch.nn.functional.pad(layer.weight.detach(), (0, -columns % 16, 0, -rows % 16)), bias
    wider = torch.nn.functional.pad(x, (0, -columns % 16))
    return torch.nn.functional.linear(wider, *layer.padded)[..., :rows].contiguous()
