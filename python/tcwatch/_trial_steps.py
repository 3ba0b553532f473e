"""Finds where a job's steps end, during a trial."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from typing import Any

from tcwatch._fixes.routing import ATTENTION, CONVOLUTIONS, MODULES, PRODUCTS, routes_of

torch: Any = sys.modules["torch"]


def is_capturing() -> bool:
    return bool(torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


class Steps:
    """With an optimiser, a step ends with its step. Otherwise one ends when the job's first repeated model,
    or product outside any model, is about to run again."""

    def __init__(
        self, end_step: Callable[[], None], start_again: Callable[[], None], by_optimiser: bool
    ) -> None:
        self.end_step, self.by_optimiser = end_step, by_optimiser
        self.seen: set[Any] = set()
        self.anchor: Any = None
        self.thread = threading.local()
        make_optimiser = torch.optim.Optimizer.__init__

        def noting_optimiser(*arguments: Any, **options: Any) -> None:
            if not self.by_optimiser:
                self.by_optimiser, self.seen, self.anchor = True, set(), None
                start_again()
            make_optimiser(*arguments, **options)

        torch.optim.Optimizer.__init__ = noting_optimiser
        sys.modules["torch.optim.optimizer"].register_optimizer_step_post_hook(self.after_optimiser)
        if not by_optimiser:
            self.watch_modules()
            for routes in map(routes_of, PRODUCTS + CONVOLUTIONS + ATTENTION):
                routes.replace([(1, self.before_product), *routes.fixes])

    def after_optimiser(self, optimiser: Any, *_: Any) -> None:
        if not torch.compiler.is_compiling() and not is_capturing():
            if not self.seen or id(optimiser) in self.seen:  # a job may have several
                self.seen.clear()
                self.end_step()
            self.seen.add(id(optimiser))

    def is_outermost(self) -> bool:
        return not (
            torch.compiler.is_compiling()
            or self.by_optimiser
            or vars(self.thread).get("inside")
            or torch._C._current_graph_task_id() != -1  # a checkpoint runs its layers again
        )

    def note(self, marker: Any, tensor: Any) -> None:
        if not tensor.is_cuda or is_capturing():
            return
        if self.anchor is None and marker in self.seen:
            self.anchor = marker
            if isinstance(marker, int):  # a model: watching products would only slow the steps that are timed
                for routes in map(routes_of, PRODUCTS + CONVOLUTIONS + ATTENTION):
                    routes.replace([fix for fix in routes.fixes if fix[1] != self.before_product])
        if self.anchor is None:
            self.seen.add(marker)
        elif marker == self.anchor:
            self.end_step()

    def watch_modules(self) -> None:
        routes = routes_of(MODULES[0])
        call = torch.nn.Module.__call__

        def watched(module: Any, /, *arguments: Any, **options: Any) -> Any:
            if torch.compiler.is_compiling() or not self.is_outermost():
                return call(module, *arguments, **options)
            if (weight := next(module.parameters(), None)) is not None:
                self.note(id(module), weight)
            self.thread.inside = weight is not None
            try:
                return call(module, *arguments, **options)
            finally:
                self.thread.inside = False

        vars(watched)["routes"] = routes
        torch.nn.Module.__call__ = watched

    def before_product(self, _: Any, *arguments: Any, **__: Any) -> Any:
        tensors = [each for each in arguments if type(each) in (torch.Tensor, torch.nn.Parameter)]
        if tensors and self.is_outermost():
            caller, offers = sys._getframe(), 0
            while caller.f_back and caller.f_globals.get("__name__", "").startswith("tcwatch"):
                caller, offers = caller.f_back, offers + (caller.f_code.co_name == "offer")
            if offers == 1:  # not a fix's own call
                weights = tuple(id(each) for each in tensors if isinstance(each, torch.nn.Parameter))
                self.note((caller.f_code, caller.f_lasti, weights), tensors[0])
        return NotImplemented
