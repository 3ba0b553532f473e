"""Regions that coroutines open. They take turns on one thread, so each keeps its regions in its context,
where the shim (stack/python/python_context.cpp) reads them at each call."""

from __future__ import annotations

import contextvars
import ctypes
import functools
import inspect
import sys
from types import FrameType

# Their names, outermost first, each ended by a null character.
regions = contextvars.ContextVar("tcwatch's regions", default=b"")
WORD = ctypes.sizeof(ctypes.c_void_p)
CAN_BE_READ = sys.implementation.name == "cpython" and object.__basicsize__ == 2 * WORD


def is_running() -> bool:
    """Not in an asynchronous generator, which another task may close, in another context."""
    frame: FrameType | None = sys._getframe() if CAN_BE_READ else None
    while frame is not None and not frame.f_code.co_flags & (
        inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
    ):
        frame = frame.f_back
    return frame is not None and bool(frame.f_code.co_flags & inspect.CO_COROUTINE)


@functools.lru_cache(None)
def context_offset() -> int:
    """Where a thread's state holds its context, which differs between versions of Python."""
    context = contextvars.Context()

    def find() -> int:
        state = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))()
        offsets = range(0, 64 * WORD, WORD)
        return next(at for at in offsets if ctypes.c_size_t.from_address(state + at).value == id(context))

    return context.run(find)


def set_regions(shim: ctypes.CDLL, names: list[bytes]) -> None:
    regions.set(b"".join(name + b"\0" for name in names))
    shim.tcwatch_follow_coroutines(ctypes.c_size_t(id(regions)), ctypes.c_size_t(context_offset()))


def open_regions() -> list[bytes]:
    return regions.get().split(b"\0")[:-1]
