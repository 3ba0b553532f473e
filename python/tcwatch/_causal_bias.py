"""Lets a dry run make a CausalBias: a tensor that a dispatch mode has seen cannot become a subclass."""

from __future__ import annotations

from typing import Any

from tcwatch._operators import IS_DRY_RUN


def attach(module: Any) -> None:
    def new(kind: type, *arguments: Any, **options: Any) -> Any:
        with module.torch._C._DisableTorchDispatch():
            return module.torch.Tensor.__new__(kind, *arguments, **options)

    if IS_DRY_RUN:
        module.CausalBias.__new__ = staticmethod(new)
