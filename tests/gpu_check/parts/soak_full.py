"""The soak with records always on, under which other clients lost memory and times."""

from __future__ import annotations

from ..part import Part
from .soak import soak


def run(part: Part) -> None:
    figures, _ = soak(part, "full")
    part.answer(
        "records_always_on",
        f"With TCWATCH_TRACE=full, {figures['timed']:,} of {figures['counted']:,} launches were timed, and "
        f"GPU memory rose by at most {figures['gpu_mib_most'] - figures['gpu_mib_first']:.0f} MiB. "
        "Others lost times from 25 million on.",
    )
