"""What the launch and module callbacks carry. Each fact is an open point's answer."""

from __future__ import annotations

import struct
from bisect import bisect
from collections import Counter

from . import tell
from .cuda import CUDA_R_32F, Gpu, Libraries
from .cupti import Client, Event

EMPTY_KERNEL = b".version 6.3\n.target sm_70\n.address_size 64\n.visible .entry probe() { ret; }\n"


def home_of(name: str | None, modules: list[Event]) -> Event | None:
    section = f".text.{name}\0".encode()
    return next((module for module in modules if section in module.cubin), None)


def tell_of_cubins(modules: list[Event]) -> None:
    cubins = [module.cubin for module in modules if module.cubin.startswith(b"\x7fELF")]
    empty = sum(not module.cubin for module in modules)
    tell(
        modules_readable=f"{len(cubins)} of cuBLAS's {len(modules)} modules were ELF, and {empty} were empty."
    )
    layouts = {(cubin[8], struct.unpack_from("<I", cubin, 48)[0]) for cubin in cubins}
    found = [
        f"ABI {abi} has {flags & 255} in bits 0-7 and {flags >> 8 & 255} in bits 8-15"
        for abi, flags in layouts
    ]
    tell(sm_in_flags="; ".join(sorted(set(found))))


def tell_of_kernels(events: list[Event], modules: list[Event]) -> None:
    homes = {
        event.name: home_of(event.name, modules) for event in events if event.what == "exit" and event.name
    }
    order: Counter[str] = Counter()
    for name, home in homes.items():
        end = events.index(Event("exit", name))
        start = max(index for index in range(end) if events[index].what == "enter")
        if home is None:
            order["never"] += 1
        else:
            order[("before", "inside", "after")[bisect((start, end), events.index(home))]] += 1
    if homes:
        tell(load_before_entry=f"Kernels, by when in their first launch the module came: {dict(order)}.")
    if nvjet := [home for name, home in homes.items() if "nvjet" in name]:
        found = sum(home is not None for home in nvjet)
        mentions = sum(b"nvjet" in module.cubin for module in modules)
        tell(nvjet_cubins=f"{found} of {len(nvjet)} had code by that name; {mentions} modules mention nvjet.")


def tell_of_profiled(events: list[Event], modules: list[Event]) -> None:
    launches = right = 0
    profiled: set[int | None] = set()
    for event in events:
        if event.what == "profiled":
            profiled.add(event.module)
        elif event.what == "exit":
            home = home_of(event.name, modules)
            launches, right = launches + 1, right + (home is not None and profiled == {home.module})
            profiled = set()
    if launches:
        fired = sum(event.what == "profiled" for event in events)
        tell(module_profiled=f"It fired {fired} times in {launches} timed launches, rightly in {right}.")


def launches(libraries: Libraries) -> None:
    def multiply() -> None:
        for m, n in ((2048, 2048), (2049, 1024), (4096, 16), (1024, 1)):
            gpu.gemm(m, n)
            gpu.gemm(m, n, dtype=CUDA_R_32F)
        gpu.finish()

    client = Client(libraries).subscribe()
    gpu = Gpu(libraries)
    multiply()
    early, seen_early = len(client.events), len(client.launches)
    client.collect()
    client.enable()
    multiply()
    if client.launches:
        counts = (
            f"{seen_early} launches before, and {len(client.launches) - seen_early} for the same work after"
        )
        tell(callbacks_without_records=f"{'Yes' if seen_early else 'No'}, in {client.version}: {counts}.")
    modules = [event for event in client.events if event.what == "loaded"]
    if modules:
        tell_of_cubins(modules)
    tell_of_kernels(client.events, modules)
    tell_of_profiled(client.events[early:], modules)


def cukernel(libraries: Libraries) -> None:
    client = Client(libraries).subscribe()
    gpu = Gpu(libraries)
    library = gpu.made("cuLibraryLoadData", EMPTY_KERNEL, None, None, 0, None, None, 0)
    kernel = gpu.made("cuLibraryGetKernel", library, b"probe")
    client.events.clear()
    for _ in range(2):
        gpu.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, gpu.stream, None, None)
    gpu.finish()
    if names := [f"{event.what} {event.name}" for event in client.events if event.what in ("enter", "exit")]:
        tell(cukernel_name=f"Two launches of 'probe' gave: {', '.join(names)}.")
