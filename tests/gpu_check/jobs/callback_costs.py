"""What each of CUPTI's callbacks costs a launch-bound loop, with a client that does nothing.

The settings take turns in one process, since two processes differ by more than most callbacks cost.
"""

from __future__ import annotations

import ctypes
import time
from collections import Counter, defaultdict
from ctypes import c_int, c_uint32, c_void_p
from statistics import median

from . import loops, tell
from .cuda import Libraries
from .cupti import (
    CUPTI_CB_DOMAIN_DRIVER_API,
    CUPTI_CB_DOMAIN_RESOURCE,
    LAUNCH_IDS,
    Client,
    CUpti_CallbackData,
    c_function,
)
from .timed_loops import seconds_a_turn

DRIVER, RUNTIME, RESOURCE = CUPTI_CB_DOMAIN_DRIVER_API, 2, CUPTI_CB_DOMAIN_RESOURCE
SETTINGS = {
    "none": [],
    "launches": [(DRIVER, number) for number in LAUNCH_IDS.values()],
    "cuKernelGetFunction": [(DRIVER, 683)],
    "cuLibraryGetKernel": [(DRIVER, 681)],
    "cuModuleGetFunction": [(DRIVER, 23)],
    "cuGraphLaunch": [(DRIVER, 514), (DRIVER, 515)],
    "cudaDeviceReset": [(RUNTIME, 164)],
    "modules": [(RESOURCE, 6), (RESOURCE, 7)],
    "graph nodes": [(RESOURCE, 13), (RESOURCE, 20)],
}
TURNS = 300


def driver_calls(client: Client, turn: loops.Turn) -> dict[str, int]:
    calls: Counter[str] = Counter()

    def count(_user: int, _domain: int, _number: int, data: int) -> None:
        call = CUpti_CallbackData.from_address(data)
        calls[call.functionName.decode()] += call.callbackSite

    subscriber = client.made(
        "cuptiSubscribe", c_function(count, None, c_void_p, c_int, c_uint32, c_void_p), None
    )
    client.status("cuptiEnableDomain", 1, subscriber, DRIVER)
    turn()
    client.cuptiUnsubscribe(subscriber)
    return dict(calls)


def main(libraries: Libraries, rounds: int) -> None:
    turn, client = loops.launch_bound(), Client(libraries)
    seconds_a_turn(turn, TURNS)
    tell(before_cupti=median(seconds_a_turn(turn, TURNS) for _ in range(rounds)))
    # A C function that only returns.
    subscriber = client.made("cuptiSubscribe", ctypes.CDLL(None).labs, None)
    switches: list[float] = []

    def switch(callbacks: list[tuple[int, int]], on: bool) -> None:
        for domain, number in callbacks:
            started = time.perf_counter()
            client.status("cuptiEnableCallback", int(on), subscriber, domain, number)
            switches.append(time.perf_counter() - started)

    times = defaultdict(list)
    for _ in range(rounds):
        for name, callbacks in SETTINGS.items():
            switch(callbacks, True)
            times[name].append(seconds_a_turn(turn, TURNS))
            switch(callbacks, False)
    tell(seconds={name: median(each) for name, each in times.items()}, switch_seconds=median(switches))
    client.collect()
    client.enable()
    seconds_a_turn(turn, TURNS)
    client.disable()
    client.flush()
    tell(after_records=median(seconds_a_turn(turn, TURNS) for _ in range(rounds)))
    client.cuptiUnsubscribe(subscriber)
    tell(driver_calls=driver_calls(client, turn))
