"""Tells the shim (interpose/framework_operators.cpp) the sizes of the matrix operators that bypass cuBLAS.

Each such operator gets a kernel in PyTorch's dispatcher that announces the call and passes it on. In a live
run other operators are not touched, PyTorch's profiler stays free, and no CUDA function is called.
"""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any

from tcwatch import _shim
from tcwatch._stdlib import only_stdlib

# Their own kernels do the work. The names are those in report/import/operators/matrix_operators.cpp.
FUSED = (
    "aten::_flash_attention_forward",
    "aten::_flash_attention_backward",
    "aten::_efficient_attention_forward",
    "aten::_efficient_attention_backward",
    "aten::_grouped_mm",
    "aten::_scaled_grouped_mm",
    "aten::_scaled_grouped_mm_v2",
)
# The shim sees the library calls inside these, and learns only what they are for.
ENCLOSING = (
    "aten::_scaled_dot_product_cudnn_attention",
    "aten::_scaled_dot_product_cudnn_attention_backward",
    "aten::_scaled_dot_product_attention_math",
)
# Autograd decomposes this one, so in training it never reaches the lower dispatch keys.
COMPOSITE = "aten::_scaled_dot_product_attention_math"

# The arguments that decide a shape, by their names in the schemas.
TENSORS = ("query", "key", "value", "attn_mask", "bias", "self", "mat2", "offs", "cu_seqlens_q")
SCALARS = ("is_causal", "custom_mask_type", "out_dtype")

# As PyTorch's profiler spells each type, and its number in c10::ScalarType.
TYPES = {
    "torch.uint8": ("unsigned char", 0),
    "torch.int8": ("signed char", 1),
    "torch.int16": ("short int", 2),
    "torch.int32": ("int", 3),
    "torch.int64": ("long int", 4),
    "torch.float16": ("c10::Half", 5),
    "torch.float32": ("float", 6),
    "torch.float64": ("double", 7),
    "torch.complex64": ("c10::complex<float>", 9),
    "torch.complex128": ("c10::complex<double>", 10),
    "torch.bool": ("bool", 11),
    "torch.bfloat16": ("c10::BFloat16", 15),
    "torch.float8_e5m2": ("c10::Float8_e5m2", 23),
    "torch.float8_e4m3fn": ("c10::Float8_e4m3fn", 24),
    "torch.float4_e2m1fn_x2": ("c10::Float4_e2m1fn_x2", 45),
}
MOST_REMEMBERED = 4096

# PyDLL keeps the GIL, which makes these short calls cheaper.
process = ctypes.PyDLL(None)
IS_DRY_RUN = hasattr(process, "tcwatchNullDeviceGpu")
registrations: list[Any] = []  # PyTorch removes a library's kernels when it is freed
not_yet_hidden: list[Callable[..., Any]] = []


def is_wanted() -> bool:
    default = "1" if IS_DRY_RUN else "0"
    switch = os.environ.get("TCWATCH_OPERATORS", "").strip().lower() or default
    return _shim.library is not None and switch in ("1", "true", "yes", "on")


def description(name: str, arguments: Iterable[Any]) -> bytes:
    """The name, and then a line `SIZES;TYPE;VALUE;STRIDES` for each argument.

    An argument is a tensor's (sizes, dtype) or (sizes, dtype, strides), (integers, None), an integer,
    a dtype or None.
    """

    def line(argument: Any) -> str:
        if isinstance(argument, tuple):
            sizes, dtype, *strides = argument
            if dtype is None:
                return f";;{list(sizes)}"
            return f"{list(sizes)};{TYPES.get(str(dtype), ('',))[0]};;{list(*strides)}"
        return f";;{argument if isinstance(argument, int) else TYPES.get(str(argument), ('', ''))[1]}"

    return "\n".join((name, *map(line, arguments))).encode()


def hides_nothing(bias: Any) -> bool:
    """In a dry run. A bias for each head is a learned one, which may only start at zero."""
    memory = sys.modules["tcwatch._memory"]
    if memory.truth_of(bias) is not memory.Truth.REAL or (bias.size(1) > 1 and bias.stride(1) != 0):
        return False
    return not (memory.read_one(bias) if memory.is_uniform(bias) else memory.read(bias)).any()


def announcing_kernel(torch: Any, name: str, operator: Any) -> Callable[..., Any]:
    """A repeated call costs two dictionary look-ups, beyond the dispatcher's way into Python and back."""
    keys = torch._C.DispatchKey
    lower_keys = torch._C._dispatch_keyset_full_after(keys.BackendSelect)
    begin, end = process.tcwatch_begin_operator, process.tcwatch_end_operator
    plain = (torch.Tensor, torch.nn.Parameter)
    redispatch, is_fused = operator.redispatch, name in FUSED
    names = [argument.name for argument in operator._schema.arguments]
    tensors = [position for position, each in enumerate(names) if each in TENSORS]
    scalars = [position for position, each in enumerate(names) if each in SCALARS]
    bias = names.index("bias") if IS_DRY_RUN and "bias" in names else None
    tensors_in = itemgetter(*tensors)
    # The dispatcher leaves out trailing arguments that have their default values.
    defaults = (None,) * len(names)
    routes: dict[int, tuple[Any, bool]] = {}
    descriptions: dict[tuple[Any, ...], bytes] = {}

    def route_of(keyset: Any) -> tuple[Any, bool]:
        below = keyset & lower_keys
        is_watched = below.highestPriorityTypeId() == keys.CUDA  # not CPU, meta or nested tensors
        return routes.setdefault(keyset.raw_repr(), (below, is_watched))

    def describe(arguments: tuple[Any, ...]) -> bytes:
        key: tuple[Any, ...]
        key = tuple([None if each is None else (each.shape, each.dtype) for each in tensors_in(arguments)])
        if bias is not None and arguments[bias] is not None and hides_nothing(arguments[bias]):
            key = tuple([0 if position == bias else each for position, each in zip(tensors, key)])  # noqa: B905
        key += tuple([arguments[i] for i in scalars])
        text = descriptions.get(key)
        if text is None:
            if len(descriptions) >= MOST_REMEMBERED:
                descriptions.clear()
            by_position = dict(zip(tensors + scalars, key))  # noqa: B905 (Python 3.9 has no `strict`)
            text = descriptions[key] = description(name, map(by_position.get, range(len(names))))
        return text

    def kernel(keyset: Any, *arguments: Any, **options: Any) -> Any:
        below, is_watched = routes.get(keyset.raw_repr()) or route_of(keyset)
        is_watched = is_watched and type(arguments[0]) in plain  # torch.compile traces with fake ones
        if not (is_watched and begin(describe(arguments + defaults), arguments[0].get_device(), is_fused)):
            return redispatch(below, *arguments, **options)
        succeeded = False
        try:
            result = redispatch(below, *arguments, **options)
            succeeded = True
            return result
        finally:
            end(succeeded)

    return kernel


def hide_from_dynamo(function: Callable[..., Any]) -> None:
    """torch.compile would otherwise trace the function whenever it is called after a graph break.

    Triton may be imported first, so a function waits here until PyTorch is attached.
    """
    not_yet_hidden.append(function)
    while registrations and not_yet_hidden:
        frames = sys.modules["torch"]._C._dynamo.eval_frame
        skip = frames._FrameAction.SKIP
        frames.set_code_exec_strategy(not_yet_hidden.pop().__code__, frames._FrameExecStrategy(skip, skip))


def attach(torch: Any) -> None:
    if not is_wanted() or torch.version.cuda is None or torch.__version__ < (2, 7):
        return
    library = torch.library.Library("aten", "IMPL")
    registrations.append(library)
    for name in FUSED + ENCLOSING:
        overloads = getattr(torch.ops.aten, name.removeprefix("aten::"), None)
        if overloads is None:
            continue
        kernel = announcing_kernel(torch, name, overloads.default)
        hide_from_dynamo(kernel)
        # Every call passes BackendSelect, where only operators that create tensors have a kernel.
        for key in ["BackendSelect"] + ["AutogradCUDA"] * (name == COMPOSITE):
            if not torch._C._dispatch_has_kernel_for_dispatch_key(name, key):
                library.impl(overloads.default, kernel, key, with_keyset=True)
    if IS_DRY_RUN:
        with only_stdlib():
            from tcwatch import _dispatch
        _dispatch.start()
