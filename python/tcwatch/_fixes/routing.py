"""Puts a fix between a job and PyTorch's functions. Models and their parameters are never changed."""

import atexit
import contextlib
import functools
import sys
from collections.abc import Callable
from typing import Any

import torch

LINEAR = ("linear",)
PRODUCTS = ("linear", "matmul", "__matmul__", "mm", "bmm", "addmm", "baddbmm", "einsum", "tensordot")
CONVOLUTIONS = ("conv1d", "conv2d", "conv3d", "conv_transpose1d", "conv_transpose2d", "conv_transpose3d")
ATTENTION = ("scaled_dot_product_attention",)
MODULES = ("__call__",)


def is_plain(*tensors: Any) -> bool:
    """Not quantised, sharded, sparse or nested. torch.compile traces plain ones as the last two types."""
    kinds = ("Tensor", "Parameter", "FakeTensor", "FunctionalTensor")
    return all(type(t).__name__ in kinds and t.layout is torch.strided and not t.is_nested for t in tensors)


class Routes:
    """The fixes that calls of one function are offered to, each with a size that its weight must have."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.fixes: list[tuple[int, Any]] = []
        self.idle: set[int] = set()  # counts of elements that none of those sizes divides
        self.weights = slice(1, 2) if name in LINEAR + CONVOLUTIONS else slice(0 if name in MODULES else 3)

    def replace(self, fixes: list[tuple[int, Any]]) -> None:
        self.fixes = fixes
        self.idle.clear()

    def intercept(self, original: Any) -> Any:
        idle, weights, plain = self.idle, self.weights, (torch.nn.Parameter, torch.Tensor)
        is_tracing = getattr(torch.jit, "is_tracing", bool)
        # PyTorch would name the original to a `__torch_function__`, which later modules have never seen.
        names_itself = original is getattr(torch._C._VariableFunctions, self.name, None)
        earlier = set(sys.modules) - {"__main__"}

        def unfixed(arguments: Any, options: Any) -> Any:
            is_overridden = names_itself and torch.overrides.has_torch_function(arguments)
            if is_overridden and any(type(each).__module__ not in earlier for each in arguments):
                return torch.overrides.handle_torch_function(call, arguments, *arguments, **options)
            return original(*arguments, **options)

        def offer(*arguments: Any, **options: Any) -> Any:
            if is_tracing():  # a trace would keep what suits only its example
                return original(*arguments, **options)
            count = 1  # or 0 for other kinds of tensor, whose sizes may be symbols
            for weight in arguments[weights]:
                count *= (
                    weight.numel() if type(weight) in plain else int(not isinstance(weight, torch.Tensor))
                )
            if count not in idle or options:
                fixes = [rewrite for size, rewrite in self.fixes if options or count % size == 0]
                if not fixes and len(idle) < 4096:
                    idle.add(count)
                for rewrite in fixes:
                    result = rewrite(call, *arguments, **options)
                    if result is not NotImplemented:
                        return result
            return unfixed(arguments, options)

        # Most calls are of these, and a fixed list of arguments passes them on far sooner.
        def linear(input: Any, weight: Any, bias: Any = None, out: Any = None) -> Any:
            if type(weight) in plain and weight.numel() in idle and out is None:
                return original(input, weight, bias)
            return offer(input, weight, bias) if out is None else original(input, weight, bias, out=out)

        def operator(a: Any, b: Any) -> Any:
            if type(a) in plain and type(b) in plain and a.numel() * b.numel() in idle:
                return original(a, b)
            return offer(a, b)

        call: Any = {"linear": linear, "__matmul__": operator}.get(self.name, offer)
        functools.update_wrapper(call, original)
        call.routes, call.__qualname__ = self, self.name  # pickle finds a function by that name
        # Dynamo takes it for PyTorch's own, unless it has listed those already. Tracing it would recompile.
        if "torch._dynamo" in sys.modules and self.name not in MODULES:
            torch.compiler.allow_in_graph(call)
        with contextlib.suppress(AttributeError):  # TorchScript is on its way out
            torch.jit._builtins._register_builtin(call, f"aten::{self.name}")
        return call


def routes_of(name: str) -> Any:
    """It replaces the function wherever PyTorch exposes it, since libraries compare one with another."""
    places = [torch, torch.functional, torch.nn.functional, torch._C._nn, torch.Tensor]
    # TorchScript compiles the Python around tensordot's operator.
    only = {"__call__": [torch.nn.Module], "tensordot": [torch._VF]}
    found = {place: getattr(place, name) for place in only.get(name, places) if hasattr(place, name)}
    routes = next((each.routes for each in found.values() if hasattr(each, "routes")), None)
    if routes is None:
        routes = Routes(name)
        intercepted = functools.cache(routes.intercept)
        for place, original in found.items():
            setattr(place, name, intercepted(original))
    return routes


def say_if_idle(fix: str, matched: list[bool]) -> None:
    # A launcher or a data loader has no use for it.
    if not matched[0] and (torch.cuda.is_initialized() or torch.cuda.device_count() == 0):
        print(f"tcwatch: the fix {fix} matched no call in this job", file=sys.stderr)


def reroute(fix: str, names: tuple[str, ...], rewrite: Callable[..., Any], size: int = 1) -> None:
    """Offers `rewrite` the function and arguments of each call whose weight may have this size.

    It returns the result, or NotImplemented. It may call the function again, so that fixes add up.
    """
    matched = [False]

    def route(*arguments: Any, **options: Any) -> Any:
        result = rewrite(*arguments, **options)
        if result is not NotImplemented:
            matched[0] = True
        return result

    for routes in map(routes_of, names):
        routes.replace([*routes.fixes, (size, route)])
    atexit.register(say_if_idle, fix, matched)
    # torch.compile's caches cannot see the fix.
    config = getattr(getattr(torch, "compiler", None), "config", None)
    if config is not None and fix not in getattr(config, "cache_key_tag", fix):
        config.cache_key_tag += fix


def hold(switch: Callable[[], None]) -> None:
    """Sets a switch now, and again at the first product, since the job may set it too as it starts."""

    def again(*_: Any, **__: Any) -> Any:
        if not torch.compiler.is_compiling():
            for routes in everywhere:
                routes.replace([fix for fix in routes.fixes if fix[1] is not again])
            switch()
        return NotImplemented

    everywhere = [routes_of(name) for name in PRODUCTS + CONVOLUTIONS]
    for routes in everywhere:
        routes.replace([*routes.fixes, (1, again)])
    switch()
