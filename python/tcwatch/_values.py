"""Gives small tensors their values in a dry run, by running each operator on PyTorch's CPU kernels too.

docs/dry-runs.md says what is computed, and what a job that depends on the rest is told.
"""

from __future__ import annotations

import contextlib
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from tcwatch import _memory
from tcwatch._memory import Truth

torch: Any = sys.modules["torch"]

# In bytes. Labels, masks and indices steer a job far more often than activations do.
LARGEST_FLOATS, LARGEST_INTEGERS, LARGEST_FACTOR = 1 << 20, 16 << 20, 16 << 10
MOST_UNIFORM_SUMMED = 1 << 26  # elements

# Any other operator may have effects, and must not run twice.
NAMESPACES = ("aten", "prims", "torchvision")
MULTIPLIES = re.compile(r"mm$|mm_|addmv|convolution|attention|rnn|lstm|gru|linalg|dist|roi_")
# Zeros in one operand, or in all, give zeros: most of a model's work, which so needs no computing.
ZERO_FROM_ANY = re.compile(r"::mul_?$|backward|_foreach_|_fused_|norm|dropout|embedding")
ZERO_FROM_ALL = re.compile(
    r"::(add|sub|div|neg|pow|sum|mean|cat|stack|clone|_to_copy|copy|relu|gelu|silu|tanh)_?$"
)
IGNORES_FIRST = re.compile(r"_like$|::new_|::(fill|zero|normal|uniform|random|exponential|bernoulli|copy)_$")
# Equal elements in each operand give equal elements, whatever the sizes.
KEEPS_UNIFORM = re.compile(r"::(_to_copy|clone|copy|fill|zero|a?min|a?max|mean|any|all|masked_fill)_?$")
FILLS = re.compile(r"::(new_)?(zeros|ones|full)(_like)?$")


def tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (list, tuple)):
        for each in value:
            yield from tensors_in(each)


def replaced(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, (list, tuple)):
        return type(value)([replaced(each, change) for each in value])
    return change(value) if isinstance(value, torch.Tensor) else value


def is_float(tensor: Any) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


@contextlib.contextmanager
def seeded_like(generator: Any) -> Iterator[None]:
    """The job's own random numbers on the CPU stay as they would be."""
    generator = generator or torch.cuda.default_generators[torch.cuda.current_device()]
    before = torch.default_generator.get_state()
    torch.default_generator.manual_seed(hash((generator.initial_seed(), generator.get_offset())))
    try:
        yield
    finally:
        torch.default_generator.set_state(before)


class Values:
    """Computes one operator's."""

    def __init__(self, function: Any) -> None:
        self.function, name = function, function._schema.name
        self.written = [
            (position, each.name)
            for position, each in enumerate(function._schema.arguments)
            if each.alias_info and each.alias_info.is_write
        ]
        self.runs_on_host = function.namespace in NAMESPACES
        self.multiplies = bool(MULTIPLIES.search(name))
        self.zero_from_any = self.multiplies or bool(ZERO_FROM_ANY.search(name))
        self.zero_from_all = bool(ZERO_FROM_ALL.search(name))
        self.adds = name.startswith(("aten::add", "aten::sub"))
        self.ignores_first, self.fills = bool(IGNORES_FIRST.search(name)), bool(FILLS.search(name))
        self.is_random = torch.Tag.nondeterministic_seeded in function.tags
        is_pointwise = torch.Tag.pointwise in function.tags and not self.is_random
        self.keeps_uniform = is_pointwise or self.fills or bool(KEEPS_UNIFORM.search(name))
        self.chooses = name == "aten::topk"

    def outputs(self, result: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> list[Any]:
        written = [arguments[i] if i < len(arguments) else options.get(name) for i, name in self.written]
        return [each for each in tensors_in(written or result) if each.layout is torch.strided]

    def is_small(self, tensor: Any) -> bool:
        limit = (
            LARGEST_FACTOR if self.multiplies else LARGEST_FLOATS if is_float(tensor) else LARGEST_INTEGERS
        )
        return bool(max(tensor.numel(), _memory.span_of(tensor)) * tensor.element_size() <= limit)

    def on_host(
        self, arguments: tuple[Any, ...], options: dict[str, Any], fetch: Callable[[Any], Any]
    ) -> Any:
        """The result, and the tensors that it wrote. None where the CPU cannot run it."""
        arguments = replaced(arguments, fetch)
        moved = {name: replaced(value, fetch) for name, value in options.items()}
        moved.update({name: to for name, to in (("device", "cpu"), ("generator", None)) if name in moved})
        try:
            with seeded_like(options.get("generator")) if self.is_random else contextlib.nullcontext():
                result = self.function(*arguments, **moved)
        except Exception as error:  # such as for a made-up index that is out of range
            self.runs_on_host &= "'CPU' backend" not in str(error)
            return None
        return result, self.outputs(result, arguments, moved)

    def shaping_result(self, arguments: tuple[Any, ...], options: dict[str, Any], inputs: list[Any]) -> Any:
        """For an operator whose values set its result's shape: that result, in the device's memory."""
        can_run = self.runs_on_host and not self.written and all(map(self.is_small, inputs))
        host = self.on_host(arguments, options, _memory.read) if can_run else None
        if host is None:
            return None
        result = replaced(host[0], lambda each: torch.empty_like(each, device=inputs[0].device))
        _memory.store(list(tensors_in(result)), host[1], max(map(_memory.truth_of, inputs)))
        return result

    def give(
        self, result: Any, arguments: tuple[Any, ...], options: dict[str, Any], inputs: list[Any]
    ) -> None:
        """After the operator's launches, which changed no value."""
        outputs = self.outputs(result, arguments, options)
        read = inputs[1:] if self.ignores_first and inputs and inputs[0] is arguments[0] else inputs
        truths = [_memory.truth_of(each) for each in read if each.numel()]
        truth = max(truths, default=Truth.REAL)
        if self.chooses and truth is not Truth.REAL:
            return self.choose_at_random(outputs, arguments, options)
        is_zero = truth is Truth.BLANK and self.gives_zeros(arguments, truths) and all(map(is_float, outputs))
        host = (
            self.compute(arguments, options, read, outputs, truth)
            if self.runs_on_host and not is_zero
            else None
        )
        return _memory.store(outputs, host[1] if host else [], truth)

    def gives_zeros(self, arguments: tuple[Any, ...], truths: list[Truth]) -> bool:
        if self.zero_from_all:
            return min(truths) is Truth.BLANK and not (self.adds and len(truths) < len(arguments))
        return self.zero_from_any

    def compute(
        self,
        arguments: tuple[Any, ...],
        options: dict[str, Any],
        read: list[Any],
        outputs: list[Any],
        truth: Truth,
    ) -> Any:
        given = list(tensors_in((*arguments, *options.values())))
        from_host = any(not each.is_cuda and each.numel() > 1 for each in given)
        is_uniform = not from_host and all(map(_memory.is_uniform, read))
        if is_uniform and self.keeps_uniform:
            sizes = (lambda each: [1] if type(each) is list else each) if self.fills else lambda each: each
            return self.on_host(tuple(map(sizes, arguments)), options, _memory.read_one)
        if not all(map(self.is_small, outputs)):
            return None
        if self.fills or self.ignores_first or all(map(self.is_small, given)):
            return self.on_host(arguments, options, self.read_if_small)
        can_sum = is_uniform and truth is Truth.REAL and not self.multiplies
        if can_sum and sum(map(torch.numel, read)) <= MOST_UNIFORM_SUMMED:
            return self.on_host(arguments, options, lambda each: _memory.read_one(each).expand(each.shape))
        return None

    def read_if_small(self, tensor: Any) -> Any:
        return (
            _memory.read(tensor) if self.is_small(tensor) else _memory.read_one(tensor).expand(tensor.shape)
        )

    def choose_at_random(
        self, outputs: list[Any], arguments: tuple[Any, ...], options: dict[str, Any]
    ) -> None:
        """Equal scores would send all of a mixture's tokens to the same experts, unlike a trained router."""
        host = None
        if arguments[0].numel() * 4 <= LARGEST_INTEGERS and not torch.cuda.is_current_stream_capturing():
            with seeded_like(None):
                host = self.on_host(
                    arguments, options, lambda each: torch.rand(each.shape, device="cpu").to(each.dtype)
                )
        _memory.store(outputs[:1], host[1][:1] if host else [], Truth.MADE_UP)
        _memory.store(outputs[1:], host[1][1:] if host else [], Truth.REAL)
