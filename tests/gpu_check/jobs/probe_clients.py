"""Two clients of CUPTI in one process, and a client that forks."""

from __future__ import annotations

import ctypes
import os
import shutil
import statistics
import time
from ctypes import byref, c_char_p, c_size_t, c_uint8, c_uint64

from . import Refused, tell
from .cuda import Gpu, Libraries
from .cupti import Client, c_function

FIRST_WITH_SEVERAL_SUBSCRIBERS = 130200


class CUpti_SubscriberParams(ctypes.Structure):
    _fields_ = (
        ("structSize", c_size_t),
        ("subscriberName", c_char_p),
        ("oldSubscriberName", c_char_p),
        ("oldSubscriberSize", c_size_t),
        ("allowMultipleSubscribers", c_uint8),
    )


def second_callbacks(libraries: Libraries) -> None:
    client = Client(libraries).subscribe()
    first = client.collect()
    client.enable()
    gpu = Gpu(libraries)
    gpu.work(10)
    pending = len(client.launches)
    second = client.collect()
    gpu.work(100)
    client.flush()
    if first or second:
        launched = f"Of {pending} launches before the second pair and {len(client.launches) - pending} after"
        tell(second_buffer_callbacks=f"{launched}, the first got {len(first)} and the second {len(second)}.")


def timestamps(libraries: Libraries) -> None:
    """The new clock ticks 16 times a nanosecond, and is installed in mid-run, as Kineto's is."""

    def duration() -> float:
        records.clear()
        client.enable()
        gpu.work(50)
        client.flush()
        client.disable()
        return statistics.median([record.end - record.start for record in records if record.is_timed] or [0])

    client = Client(libraries).subscribe()
    records = client.collect()
    gpu = Gpu(libraries)
    before = duration()
    client.cuptiActivityRegisterTimestampCallback(c_function(lambda: 16 * time.monotonic_ns(), c_uint64))
    after = duration()
    if before:
        tell(timestamp_callback=f"With 16 ticks a nanosecond, a time went from {before:.0f} to {after:.0f}.")


def several_subscribers(libraries: Libraries) -> None:
    modern, old = Client(libraries), Client(libraries)
    if modern.version < FIRST_WITH_SEVERAL_SUBSCRIBERS:
        return
    parameters = CUpti_SubscriberParams(ctypes.sizeof(CUpti_SubscriberParams), b"probe", None, 0, 1)
    modern.made("cuptiSubscribe_v2", modern.callback, None, byref(parameters))
    tell(stage="after the second subscribed")
    try:
        old.subscribe()
    except Refused as error:
        return tell(multiple_subscribers=f"No: {error}.")
    Gpu(libraries).work()
    tell(multiple_subscribers=f"It subscribed, and saw {len(old.launches)} launches in 10 GEMMs.")


def forked(libraries: Libraries) -> None:
    client = Client(libraries).subscribe()
    tell(stage="after the fork")
    if os.fork() == 0:
        try:
            Gpu(libraries).work()
            tell(fork_after_subscribing=f"The child ran 10 GEMMs, and saw {len(client.launches)} launches.")
        except Refused as error:
            tell(fork_after_subscribing=f"No: in the child, {error}.")
        os._exit(0)
    if code := os.waitstatus_to_exitcode(os.wait()[1]):
        tell(fork_after_subscribing=f"No: the child ended with {code}.")


def two_copies(libraries: Libraries) -> None:
    first, second = Client(libraries).subscribe(), Client(libraries)
    gpu = Gpu(libraries)
    gpu.work()
    alone = len(first.launches)
    second.scope = ctypes.CDLL(
        shutil.copy(libraries["cupti"], os.path.abspath("second-cupti.so")), os.RTLD_DEEPBIND
    )
    tell(stage="once the second copy was loaded")
    try:
        second.subscribe()
        outcome = "The second subscribed"
    except Refused as error:
        outcome = f"For the second, {error}"
    gpu.work()
    seen = f"the first saw {len(first.launches) - alone} ({alone} when alone)"
    seen += f" and the second {len(second.launches)}"
    tell(two_cupti_copies=f"{outcome}. Of the launches of 10 GEMMs, {seen}.")
