"""Attention, as the fused kernels take it."""

import contextlib
import weakref
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from tcwatch._fixes.padding import zero_padded
from tcwatch._fixes.routing import ATTENTION, is_plain, reroute


def fuse_attention(head: int = 0, first: str = "", dtype: Any = None, repeat_heads: bool = False) -> None:
    """Gives attention with this head size, or any, the form that fused kernels take, and allows them all.

    The back end named `first` is tried first. The math one stays, for a call that no other can take.
    """
    names = [first, "FLASH_ATTENTION", "EFFICIENT_ATTENTION", "CUDNN_ATTENTION", "MATH"]
    backends = [getattr(SDPBackend, name) for name in dict.fromkeys(names) if name]

    def rewrite(
        _: Any, query: Any, key: Any, value: Any, attn_mask: Any = None, *rest: Any, **options: Any
    ) -> Any:
        masks = [] if attn_mask is None else [attn_mask]  # a CausalBias holds no values
        if not is_plain(query, key, value, *masks) or head not in (0, query.shape[-1]):
            return NotImplemented
        if options.get("scale") is None:
            options["scale"] = query.shape[-1] ** -0.5
        q, k, v = (t[(None,) * (4 - t.dim())] for t in (query, key, value))
        if repeat_heads and options.pop("enable_gqa", False):
            k, v = (t.repeat_interleave(q.shape[-3] // t.shape[-3], -3) for t in (k, v))
        batch = torch.broadcast_shapes(q.shape[:-3], k.shape[:-3], v.shape[:-3])

        def fitted(t: Any) -> Any:
            size = max(q.shape[-1], v.shape[-1]) if first == "FLASH_ATTENTION" else t.shape[-1]
            t = zero_padded(t if t.stride(-1) == 1 else t.contiguous(), [0, size + -size % 8 - t.shape[-1]])
            return t.to(dtype or t.dtype).expand(*batch, -1, -1, -1).flatten(0, -4)

        if attn_mask is not None and attn_mask.dim() > 3 and len(batch) > 1:
            attn_mask = attn_mask.expand(*batch, -1, -1, -1).flatten(0, -4)
        if attn_mask is not None and attn_mask.is_floating_point():
            attn_mask = attn_mask.to(dtype or attn_mask.dtype)
        in_type = torch.autocast("cuda", enabled=False) if dtype else contextlib.nullcontext()
        with sdpa_kernel(backends, set_priority=bool(first)), in_type:
            y = torch.ops.aten.scaled_dot_product_attention(
                *map(fitted, (q, k, v)), attn_mask, *rest, **options
            )
        y = y[..., : value.shape[-1]].unflatten(0, batch)[(0,) * (4 - max(query.dim(), key.dim()))]
        return y.to(query.dtype) if dtype else y

    reroute(f"fuse_attention({head}, {first!r})", ATTENTION, rewrite)


def drop_idle_masks() -> None:
    """Leaves out a mask that hides nothing. Each new mask is read, which waits for the GPU."""
    last: list[Any] = [lambda: None, 0, False]  # the mask, its version, and whether it is idle

    def rewrite(
        attend: Any, query: Any, key: Any, value: Any, attn_mask: Any = None, *rest: Any, **options: Any
    ) -> Any:
        if type(attn_mask) is not torch.Tensor or attn_mask.requires_grad:
            return NotImplemented
        if attn_mask.is_cuda and torch.cuda.is_current_stream_capturing():
            return NotImplemented
        version = None if attn_mask.is_inference() else attn_mask._version
        if last[0]() is not attn_mask or version is None or last[1] != version:
            is_idle = attn_mask.all() if attn_mask.dtype is torch.bool else ~attn_mask.any()
            last[:] = weakref.ref(attn_mask), version, bool(is_idle)
        return attend(query, key, value, None, *rest, **options) if last[2] else NotImplemented

    reroute("drop_idle_masks()", ATTENTION, rewrite)


def use_sdpa_in_transformers(model: Any) -> None:
    for name, part in model.named_modules():
        if getattr(part, "_supports_sdpa", False) and hasattr(part, "set_attn_implementation"):
            part.set_attn_implementation("sdpa")
        elif hasattr(part, "_supports_sdpa"):
            print(name or "The model", "cannot switch to SDPA in this version of transformers")


def use_sdpa_in_diffusers(model: Any) -> None:
    from diffusers.models.attention_processor import AttnProcessor, AttnProcessor2_0

    for layer in model.modules():
        if type(getattr(layer, "processor", None)) is AttnProcessor:  # any other does more than attention
            layer.set_processor(AttnProcessor2_0())
