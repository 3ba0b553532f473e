"""Tells the shim where each of the optimiser's steps ends."""

from __future__ import annotations

from typing import Any

from tcwatch import _shim
from tcwatch._operators import process


def attach(module: Any) -> None:
    torch = module.torch
    stepped: set[int] = set()  # a job may have several optimisers, and a step lasts until one goes again

    def note_step(optimiser: Any, *_: Any) -> None:
        if torch.compiler.is_compiling():
            return
        if not stepped or id(optimiser) in stepped:
            stepped.clear()
            process.tcwatch_note_step(
                torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()
            )
        stepped.add(id(optimiser))

    # PyTorch is still being imported, and has no torch.compiler yet.
    if _shim.library is not None and torch.__version__ >= (2, 3):
        module.register_optimizer_step_post_hook(note_step)
