from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from tcwatch import _coroutines, _shim

Function = TypeVar("Function", bound="Callable[..., Any]")


def _is_compiling() -> bool:
    """A call into the shim would split the graph that torch.compile is tracing."""
    torch = sys.modules.get("torch")
    return torch is not None and hasattr(torch, "compiler") and bool(torch.compiler.is_compiling())


class region:
    """Marks the GPU work of a `with` block or of a function, for `--region NAME`. Regions may nest.

    It does nothing in a process that tcwatch is not watching, or inside code that torch.compile traces.
    """

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError('a region needs a name, as in tcwatch.region("step")')
        if not name:
            raise ValueError("a region's name cannot be empty")
        self.name = name

    def __enter__(self) -> None:
        if _is_compiling() or _shim.library is None:
            return
        name = _shim.encoded(self.name)
        if _coroutines.is_running():
            _coroutines.set_regions(_shim.library, [*_coroutines.open_regions(), name])
        else:
            _shim.library.tcwatch_open_region(name)

    def __exit__(self, *exception: object) -> None:
        if _is_compiling() or _shim.library is None:
            return
        name, innermost_first = _shim.encoded(self.name), _coroutines.open_regions()[::-1]
        if name in innermost_first:
            innermost_first.remove(name)
            _coroutines.set_regions(_shim.library, innermost_first[::-1])
        else:
            _shim.library.tcwatch_close_region(name)

    def __call__(self, function: Function) -> Function:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(
                "a generator runs after its call has returned: use `with tcwatch.region(...)` in it"
            )

        def call(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        async def await_call(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return await function(*arguments, **keywords)

        wrapper = await_call if inspect.iscoroutinefunction(function) else call
        return cast(Function, functools.wraps(function)(wrapper))
