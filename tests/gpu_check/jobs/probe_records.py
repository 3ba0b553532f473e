"""Kernel records at the awkward moments: in a capture, for a graph made without them, and at exit."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_void_p
from typing import Any

from . import Refused, tell
from .cuda import Gpu, Libraries
from .cupti import Client, Event, Record, c_function

REPLAYS = 10


def timed(records: list[Record]) -> int:
    return sum(record.is_timed for record in records)


def in_capture(libraries: Libraries) -> None:
    """Another thread acts, as the shim's does, while records are pending and a stream is capturing."""
    client = Client(libraries).subscribe()
    client.collect()
    client.enable()
    gpu = Gpu(libraries)
    actions: dict[str, Callable[[], None]] = {
        "nothing": lambda: None,
        "a plain flush": lambda: client.flush(forced=False),
        "a forced flush": client.flush,
        "disabling": client.disable,
        "enabling": client.enable,
    }
    found = []
    for name, action in actions.items():
        tell(stage=f"in {name} during a capture")
        gpu.work()
        try:
            with gpu.capture() as graph, ThreadPoolExecutor() as other_thread:
                gpu.gemm()
                other_thread.submit(action).result()
                gpu.gemm()
            gpu.replay(gpu.instantiate(graph), 1)
            found.append(f"{name}: the graph ran")
        except Refused as error:
            found.append(f"{name}: {error}")
        tell(flush_in_capture=f"After {'; '.join(found)}.")


def late_graphs(libraries: Libraries) -> None:
    def new_graph() -> Any:
        with gpu.capture() as graph:
            gpu.gemm()
        executable = gpu.instantiate(graph)
        gpu.replay(executable, 2)
        return executable

    def replayed(executable: Any) -> str:
        client.flush()
        records.clear()
        gpu.replay(executable, REPLAYS)
        client.flush()
        return f"{timed(records)} timed records, {sum(record.node != 0 for record in records)} with a node id"

    client = Client(libraries).subscribe()
    records = client.collect()
    gpu = Gpu(libraries)
    gpu.work()
    before = new_graph()
    client.enable()
    found = {"before records were ever on": replayed(before)}
    inside = new_graph()
    found["while they were on"] = replayed(inside)
    tell(stage="in switching records off and on")
    client.disable()
    between = new_graph()
    client.enable()
    found |= {"between two windows": replayed(between), "in the earlier window": replayed(inside)}
    cases = "; ".join(f"{when}, {what}" for when, what in found.items())
    tell(graph_made_without_records=f"{REPLAYS} replays of a GEMM that was instantiated: {cases}.")


def at_exit(libraries: Libraries) -> None:
    """Calls the C library's exit while Python can still run callbacks."""

    def flush(_: object) -> None:
        tell(stage="in a flush at exit")
        client.flush()
        if client.launches:
            tell(flush_at_exit=f"It gave {timed(records)} timed records for {len(client.launches)} launches.")

    def note(event: Event) -> None:
        client.events.append(event)
        loaded, unloaded = (
            sum(each.what == what for each in client.events) for what in ("loaded", "unloading")
        )
        if loaded:
            tell(unload_at_exit=f"By the end it had fired for {unloaded} of {loaded} modules.")

    client = Client(libraries).subscribe()
    records = client.collect()
    client.enable()
    client.status("__cxa_atexit", c_function(flush, None, c_void_p), None, None)
    Gpu(libraries).work()
    client.on_event = note
    note(Event("exiting"))
    client.status("exit", 0)
