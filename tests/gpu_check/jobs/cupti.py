"""A CUPTI client in ctypes. Its callbacks hold the GIL, so the job's CUDA calls must release that."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint8, c_uint32, c_uint64, c_void_p
from typing import Any, NamedTuple

from .cuda import Api, Libraries

CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RESOURCE = 1, 3
CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL = 10
CUPTI_ACTIVITY_FLAG_FLUSH_FORCED = 1
LAUNCH_IDS = {
    "cuLaunchKernel": 307,
    "cuLaunchKernel_ptsz": 442,
    "cuLaunchKernelEx": 652,
    "cuLaunchKernelEx_ptsz": 653,
}
MODULE_EVENTS = {6: "loaded", 7: "unloading", 8: "profiled"}
BUFFER_BYTES = 1 << 20


class CUpti_CallbackData(ctypes.Structure):
    _fields_ = (
        ("callbackSite", c_int),
        ("functionName", c_char_p),
        ("functionParams", c_void_p),
        ("functionReturnValue", c_void_p),
        ("symbolName", c_char_p),
    )


class CUpti_ResourceData(ctypes.Structure):
    _fields_ = (("context", c_void_p), ("resourceHandle", c_void_p), ("resourceDescriptor", c_void_p))


class CUpti_ModuleResourceData(ctypes.Structure):
    _fields_ = (("moduleId", c_uint32), ("cubinSize", c_size_t), ("pCubin", c_void_p))


class CUpti_ActivityKernel10(ctypes.Structure):
    """The fields that every version has in these places."""

    _fields_ = (
        ("kind", c_uint32),
        ("_before_start", c_uint8 * 12),
        ("start", c_uint64),
        ("end", c_uint64),
        ("_before_node", c_uint8 * 112),
        ("graphNodeId", c_uint64),
    )


class Event(NamedTuple):
    what: str  # "enter", "exit", or one of MODULE_EVENTS
    name: str | None = None
    module: int | None = None
    cubin: bytes = b""


class Record(NamedTuple):
    start: int
    end: int
    node: int

    @property
    def is_timed(self) -> bool:
        return 0 < self.start < self.end


# CUPTI may use a callback or a buffer until the process ends.
_kept: list[object] = []


def c_function(function: Callable[..., object], result: Any, *parameters: Any) -> Any:
    _kept.append(ctypes.CFUNCTYPE(result, *parameters)(function))
    return _kept[-1]


def event_of(domain: int, number: int, data: int) -> Event:
    if domain == CUPTI_CB_DOMAIN_DRIVER_API:
        call = CUpti_CallbackData.from_address(data)
        return Event("exit" if call.callbackSite else "enter", (call.symbolName or b"").decode() or None)
    module = CUpti_ModuleResourceData.from_address(CUpti_ResourceData.from_address(data).resourceDescriptor)
    what = MODULE_EVENTS[number]
    cubin = ctypes.string_at(module.pCubin, module.cubinSize) if module.pCubin and what == "loaded" else b""
    return Event(what, module=module.moduleId, cubin=cubin)


class Client(Api):
    def __init__(self, libraries: Libraries) -> None:
        super().__init__("libcuda.so.1", libraries["cupti"])
        self.events: list[Event] = []
        self.on_event: Callable[[Event], None] = self.events.append
        self.callback = c_function(
            lambda _, *event: self.on_event(event_of(*event)), None, c_void_p, c_int, c_uint32, c_void_p
        )

    @property
    def version(self) -> int:
        return int(self.made("cuptiGetVersion", kind=c_uint32).value)

    @property
    def launches(self) -> list[Event]:
        return [event for event in self.events if event.what == "exit"]

    def subscribe(self) -> Client:
        subscriber = self.made("cuptiSubscribe", self.callback, None)
        for domain, numbers in (
            (CUPTI_CB_DOMAIN_DRIVER_API, list(LAUNCH_IDS.values())),
            (CUPTI_CB_DOMAIN_RESOURCE, list(MODULE_EVENTS)),
        ):
            for number in numbers:
                self.status("cuptiEnableCallback", 1, subscriber, domain, number)
        return self

    def collect(self) -> list[Record]:
        """Registers a new pair of buffer callbacks, and returns the list that they fill."""
        records = []

        def request(buffer: Any, size: Any, most_records: Any) -> None:
            memory = (c_uint64 * (BUFFER_BYTES // 8))()
            _kept.append(memory)
            buffer[0], size[0], most_records[0] = ctypes.addressof(memory), BUFFER_BYTES, 0

        def complete(_context: int, _stream: int, buffer: int, _size: int, valid: int) -> None:
            cursor = POINTER(CUpti_ActivityKernel10)()
            while valid and not self.status(
                "cuptiActivityGetNextRecord", c_void_p(buffer), c_size_t(valid), byref(cursor)
            ):
                if cursor[0].kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
                    records.append(Record(cursor[0].start, cursor[0].end, cursor[0].graphNodeId))

        self.cuptiActivityRegisterCallbacks(
            c_function(request, None, POINTER(c_void_p), POINTER(c_size_t), POINTER(c_size_t)),
            c_function(complete, None, c_void_p, c_uint32, c_void_p, c_size_t, c_size_t),
        )
        return records

    def enable(self) -> None:
        self.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)

    def disable(self) -> None:
        self.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)

    def flush(self, forced: bool = True) -> None:
        self.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED if forced else 0)
