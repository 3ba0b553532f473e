"""In a dry run, tells the shim the tensors of every operator, so that its kernels can be timed.

A dispatch mode sees them all. It is put on the stack of each thread directly, since `with` would set flags by
which PyTorch takes other paths.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
import threading
from collections.abc import Iterator
from typing import Any

from tcwatch import _loops, _made_up, _memory
from tcwatch._memory import Truth
from tcwatch._operators import COMPOSITE, MOST_REMEMBERED, description, hide_from_dynamo, process
from tcwatch._values import Values, tensors_in

torch: Any = sys.modules["torch"]
TRACING_MODES = (torch._C._TorchDispatchModeKey.FAKE, torch._C._TorchDispatchModeKey.PROXY)
ALLOCATES = re.compile(
    r"::(new_)?empty|::(resize_|set_|record_stream|is_pinned|_unsafe_view|_efficientzerotensor)$|^profiler::|^prim::"
)
SPARSIFIES = re.compile(r"::_to_sparse|::_coalesce$")
SHAPED_BY_VALUES = re.compile(r"unique|nms")
# Each takes masks among its indices, which are its second argument.
INDEXES = ("aten::index", "aten::index_put", "aten::index_put_", "aten::_index_put_impl_")
PRODUCTS = ("aten::mm", "aten::addmm", "aten::bmm", "aten::baddbmm", "aten::mv", "aten::addmv")
MOST_RESULTS = 8


@contextlib.contextmanager
def announced(text: bytes, tensor: Any) -> Iterator[None]:
    """The library calls inside carry this description."""
    begun = process.tcwatch_begin_operator(text, tensor.get_device(), False)
    try:
        yield
    finally:
        if begun:
            process.tcwatch_end_operator(True)


@functools.lru_cache(MOST_REMEMBERED)
def text_of(name: str, arguments: tuple[Any, ...]) -> bytes:
    return description(name, arguments)


def sketch(value: Any, tensors: list[Any], with_numbers: bool = False) -> Any:
    """What `description` takes for it. A list of tensors stands as one. All are added to `tensors`."""
    if isinstance(value, torch.Tensor):
        tensors.append(value)
        return value.shape, value.dtype, value.stride()
    if isinstance(value, (list, tuple)):
        listed = [each for each in value if isinstance(each, torch.Tensor)]
        tensors += listed
        if listed:
            return (sum(map(torch.numel, listed)),), listed[0].dtype
        return (tuple(value), None) if with_numbers and all(type(each) is int for each in value) else None
    return value if type(value) is torch.dtype or (with_numbers and type(value) is int) else None


class Operator:
    def __init__(self, function: Any) -> None:
        self.function, self.name = function, function._schema.name
        self.is_composite = has_kernel(function, "CompositeImplicitAutograd") and not has_kernel(
            function, "CUDA"
        )
        # The null device moves these values itself.
        self.is_transfer = "c10d" in function.namespace or self.name == "aten::lift_fresh"
        self.launches_nothing = not (self.is_composite or self.is_transfer) and bool(
            function.is_view or torch.Tag.inplace_view in function.tags or ALLOCATES.search(self.name)
        )
        # A number that is only added, or filled in, would make each step's description a new one.
        self.numbers_set_sizes = torch.Tag.pointwise not in function.tags and "fill" not in self.name
        self.numbers_set_sizes |= self.name == "aten::pow"  # a square may be part of a product
        self.is_shaped_by_values = self.name not in INDEXES and bool(
            torch.Tag.dynamic_output_shape in function.tags or SHAPED_BY_VALUES.search(self.name)
        )
        self.values = Values(function)

    def __call__(self, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        if self.name == "aten::_nested_tensor_from_mask_left_aligned" and arguments[0].is_cuda:
            return False  # the next operator would sum the mask beneath the mode, and find it empty
        if SPARSIFIES.search(self.name) and arguments[0].is_cuda:
            return self.sparsify(arguments, options)
        _made_up.latest.append(self.name)
        if self.name in INDEXES and (self.name == "aten::index" or not fills_a_mask(*arguments[1:3])):
            arguments = (
                arguments[0],
                [each for index in arguments[1] for each in positions_of(index)],
                *arguments[2:],
            )
        tensors: list[Any] = []
        try:
            given = (*arguments, *options.values())
            text = text_of(
                self.name, tuple([sketch(each, tensors, self.numbers_set_sizes) for each in given])
            )
        except RuntimeError:  # a sparse or nested tensor has no strides
            return self.function(*arguments, **options)
        inputs = [each for each in tensors if each.is_cuda]
        is_dense = all(each.layout is torch.strided and not each._is_zerotensor() for each in inputs)
        if not is_dense or not (inputs or getattr(options.get("device"), "type", "") == "cuda"):
            return self.function(*arguments, **options)
        if self.is_transfer:
            return self.transfer(arguments, options, inputs)
        if self.is_shaped_by_values and options.get("output_size") is None:
            return self.shape(text, arguments, options, inputs)
        kind, is_independent = (
            _loops.note_product(inputs) if self.name in PRODUCTS and len(inputs) > 1 else (0, False)
        )
        with announced(_loops.DESCRIPTION, inputs[0]) if is_independent else contextlib.nullcontext():
            result = self.launch(text, arguments, options)
        _loops.pass_on(inputs, list(tensors_in(result)), kind)
        if self.values.multiplies:
            _made_up.note_product(inputs)
        elif inputs and not getattr(result, "is_cuda", isinstance(result, (list, tuple)) or result is None):
            _loops.note_read(inputs[-1])
            _made_up.note_read(inputs[-1], result)
        if isinstance(result, bool) and self.values.runs_on_host:  # torch.equal
            host = (
                self.values.on_host(arguments, options, _memory.read)
                if all(map(self.values.is_small, tensors))
                else None
            )
            return host[0] if host else result
        with contextlib.suppress(RuntimeError):  # a type or a layout that the CPU lacks
            self.values.give(result, arguments, options, inputs)
        return result

    def launch(self, text: bytes, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        is_new, results = process.tcwatch_enter_operator(text), None
        process.tcwatchNullDeviceInOperator(True)
        try:
            result = self.function(*arguments, **options)
            if is_new:
                made = self.values.outputs(result, arguments, options)
                results = description(
                    "", (sketch(each, []) for each in made[:MOST_RESULTS] if not each.is_nested)
                )
                results += b"\n"
            return result
        finally:
            process.tcwatchNullDeviceInOperator(False)
            process.tcwatch_leave_operator(results)

    def shape(
        self, text: bytes, arguments: tuple[Any, ...], options: dict[str, Any], inputs: list[Any]
    ) -> Any:
        """On the device it reads a count that no kernel computed, and may fail for that."""
        result = self.values.shaping_result(arguments, options, inputs)
        with contextlib.suppress(*([] if result is None else [RuntimeError])):
            on_device = self.launch(text, arguments, options)
            result = on_device if result is None else result
        _made_up.note_shaped(inputs, next(tensors_in(result)))
        return result

    def sparsify(self, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        """On the device it would count no entries."""
        given = arguments[0]
        held = given._indices() if given.is_sparse else given
        is_known = held.layout is torch.strided and _memory.truth_of(held) is Truth.REAL
        if not is_known or not self.values.is_small(held):
            _made_up.warn(_made_up.jobs_line(), may_lose_work=True)
            return self.function(*arguments, **options)
        host = self.function(
            given.cpu() if given.is_sparse else _memory.read(given), *arguments[1:], **options
        )
        result = host.to(given.device)
        if result.is_sparse:
            _memory.note(result._indices(), Truth.REAL)
        return result

    def transfer(self, arguments: tuple[Any, ...], options: dict[str, Any], inputs: list[Any]) -> Any:
        truths = [truth for truth in map(_memory.truth_of, inputs) if truth is not Truth.BLANK]
        truth = Truth.REAL if self.function.is_view else max(truths, default=Truth.MADE_UP)
        result = self.function(*arguments, **options)
        for tensor in (*inputs, *tensors_in(result)):
            if tensor.is_cuda and 0 < tensor.numel() * tensor.element_size() <= _memory.LARGEST_REWRITTEN:
                _memory.note(tensor, truth if self.values.is_small(tensor) else Truth.BLANK)
        return result

    def take_apart(self, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        """Under inference_mode, autograd has not. Its parts are autocast unless it was as a whole."""
        keys = torch._C.DispatchKey
        is_autocast = has_kernel(self.function, "AutocastCUDA")
        with (
            torch._C._RestorePythonTLSSnapshot(),
            torch._C._DisableAutocast() if is_autocast else contextlib.nullcontext(),
        ):
            if self.name == COMPOSITE and arguments[0].is_cuda:
                announcing = torch._C.DispatchKeySet(keys.BackendSelect).add(keys.CUDA)
                return self.function.redispatch(announcing, *arguments, **options)
            return self.function._op_dk(keys.CompositeImplicitAutograd, *arguments, **options)


operator_of = functools.cache(Operator)


def has_kernel(function: Any, key: str) -> bool:
    return bool(torch._C._dispatch_has_kernel(function.name())) and bool(
        torch._C._dispatch_has_kernel_for_dispatch_key(function.name(), key)
    )


def fills_a_mask(indices: Any, values: Any) -> bool:
    """PyTorch then needs no count of it."""
    return bool(values.numel() == 1) and sum(each is not None for each in indices) == 1


def positions_of(index: Any) -> Any:
    """What PyTorch would turn a mask into, beneath the mode."""
    if index is None or index.dtype not in (torch.bool, torch.uint8) or not index.is_cuda or index.dim() == 0:
        return [index]
    return operator_of(torch.ops.aten.nonzero.default)((index,), {}).unbind(1)


class Watcher(torch.utils._python_dispatch.TorchDispatchMode):
    supports_higher_order_operators = True

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # PyTorch's way imports all of Dynamo, which takes a second

    def __torch_dispatch__(self, function: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        options = options or {}
        if not hasattr(function, "_schema") or any(map(torch._C._get_dispatch_mode, TRACING_MODES)):
            return function(*arguments, **options)
        if types and any(each.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ for each in types):
            return NotImplemented  # the subclass goes first, and its own operators come back here
        operator = operator_of(function)
        if operator.launches_nothing:
            return function(*arguments, **options)
        if not operator.is_composite:
            return operator(arguments, options)
        torch._C._push_on_torch_dispatch_stack(self)
        try:
            return operator.take_apart(arguments, options)
        finally:
            torch._C._pop_torch_dispatch_stack(None)


def watch_this_thread() -> None:
    torch._C._push_on_torch_dispatch_stack(Watcher())


def stop_watching() -> None:
    if isinstance(torch.utils._python_dispatch._get_current_dispatch_mode(), Watcher):
        torch._C._pop_torch_dispatch_stack(None)


def stop_if_forked_too_late() -> None:
    """Such a child, as a data loader's, cannot use CUDA."""
    if torch._C._cuda_isInBadFork():
        stop_watching()


def start() -> None:
    run_thread = threading.Thread._bootstrap_inner  # type: ignore[attr-defined]

    def run_watched(thread: threading.Thread) -> None:
        watch_this_thread()
        try:
            run_thread(thread)
        finally:
            stop_watching()

    hide_from_dynamo(Watcher.__torch_dispatch__)
    threading.Thread._bootstrap_inner = run_watched  # type: ignore[attr-defined]
    os.register_at_fork(after_in_child=stop_if_forked_too_late)
    watch_this_thread()
