"""Turns fixes on and off in a running job, and compares their results with the original's."""

from __future__ import annotations

import contextlib
import functools
import math
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tcwatch._fixes.routing import ATTENTION, CONVOLUTIONS, MODULES, PRODUCTS, routes_of
from tcwatch._trial_steps import is_capturing

torch: Any = sys.modules["torch"]
MOST_CHECKED = 256  # distinct calls
TF32_ROUNDING = 2.0**-10


def attribute(path: str) -> tuple[Callable[[], Any], Callable[[Any], None]]:
    *owners, name = path.split(".")
    owner = functools.partial(functools.reduce, getattr, owners, torch.backends)
    return lambda: getattr(owner(), name), lambda value: setattr(owner(), name, value)


# How to read and set what _fixes/switches.py changes. An older setting also sets the newer ones after it.
SWITCHES = [
    (torch.get_float32_matmul_precision, torch.set_float32_matmul_precision),
    *map(attribute, ("cudnn.allow_tf32", "cudnn.enabled", "cudnn.benchmark", "cuda.matmul.fp32_precision")),
    *map(attribute, ("cudnn.conv.fp32_precision", "cudnn.rnn.fp32_precision")),
    (lambda: torch.cuda.tunable.is_enabled(), lambda value: torch.cuda.tunable.enable(value)),
]


def is_switch(fix: str) -> bool:
    return fix.startswith("hold(")


def is_autocast(fix: str) -> bool:
    return fix.startswith("use_autocast(")


def read(getter: Callable[[], Any]) -> Any:
    with contextlib.suppress(
        AttributeError, RuntimeError
    ):  # this PyTorch lacks it, or the job mixed old and new
        return getter()


def results_of(function: Any, arguments: Any, options: Any, widen: bool = False) -> list[Any]:
    """The output, and the gradients of half its squared norm. The job's tensors and graph are left alone."""
    leaves = []

    def apart(each: Any) -> Any:
        if not isinstance(each, torch.Tensor):
            return each
        twin = each.detach().float() if widen and each.is_floating_point() else each.detach()
        if each.requires_grad and torch.is_grad_enabled():
            leaves.append((twin.requires_grad_(), [i for i, step in enumerate(each.stride()) if step == 0]))
        return twin

    # These hooks hide the call from those of a checkpoint, which count what is saved.
    with torch.autograd.graph.saved_tensors_hooks(torch.Tensor.detach, lambda saved: saved):
        output = function(*map(apart, arguments), **{key: apart(each) for key, each in options.items()})
    if not output.requires_grad:
        return [output]
    gradients = torch.autograd.grad(
        output, [leaf for leaf, _ in leaves], output.detach(), materialize_grads=True
    )
    # Only its sum reaches a tensor that was expanded.
    return [output.detach(), *(g.sum(shared) if shared else g for g, (_, shared) in zip(gradients, leaves))]  # noqa: B905


def relative_error(result: Any, expected: Any) -> float | None:
    """None where the original gives nothing to compare with."""
    wide = torch.promote_types(expected.dtype, torch.float32)
    size = float(torch.linalg.vector_norm(expected, dtype=wide)) if expected.dtype.itemsize > 1 else 0
    if not 0 < size < math.inf:
        return None
    error = float(torch.linalg.vector_norm(result - expected, dtype=torch.promote_types(wide, result.dtype)))
    return error / size if math.isfinite(error) else sys.float_info.max


class TriedFixes:
    def __init__(self, definitions: Path, switches: list[Any] | None) -> None:
        self.names: dict[str, Any] = {"__name__": "tcwatch_fixes"}
        exec(compile(definitions.read_text(), "tcwatch_fixes.py", "exec"), self.names)
        self.reroute = self.names.get("reroute")
        self.names.update(say_if_idle=lambda *_: None)
        self.own_switches, self.holds_switches = switches, False
        self.in_use: list[tuple[Any, Any]] = []
        self.seen: dict[str, dict[str, Any]] = {}
        self.to_check: list[str] = []
        self.checked: set[Any] = set()
        self.is_checking = self.is_eager = False
        self.matches = 0
        # All are replaced from the start, since the job may keep a reference to one.
        self.functions = [routes_of(name) for name in PRODUCTS + CONVOLUTIONS + ATTENTION]

    def switches_now(self) -> list[Any]:
        return [read(getter) for getter, _ in SWITCHES]

    def begin(self, fixes: list[str], checks: bool, compiled: bool) -> None:
        self.fixes = fixes
        self.made: dict[str, list[tuple[Any, Any]]] = {}
        self.seen = {fix: {"call": fix, "matched": is_switch(fix)} for fix in fixes}
        self.use(fixes)
        self.to_check, self.checked = fixes if checks else [], set()
        for routes in self.functions if self.to_check else []:
            routes.replace([(1, self.check), *routes.fixes])
        if self.to_check and compiled:  # compiled code shows no tensors
            torch.compiler.set_stance("force_eager")
            self.is_eager = True

    def stop_checking(self) -> None:
        for routes in self.functions:
            routes.replace([fix for fix in routes.fixes if fix[1] != self.check])
        if self.is_eager:
            torch.compiler.set_stance("default")
            self.is_eager = False

    def use(self, fixes: list[str]) -> None:
        for routes, route in self.in_use:
            routes.replace([each for each in routes.fixes if each != route])
        if self.holds_switches:
            for (getter, setter), own in zip(SWITCHES, self.own_switches or []):  # noqa: B905
                if own is not None and read(getter) != own:
                    setter(own)
        self.holds_switches = any(map(is_switch, fixes))
        self.in_use = []
        for fix in fixes:
            if is_switch(fix) or fix not in self.made:
                self.made[fix] = self.make(fix)
            else:  # it may have learned something of the job
                for routes, route in self.made[fix]:
                    routes.replace([*routes.fixes, route])
            self.in_use += self.made[fix]

    def make(self, fix: str) -> list[tuple[Any, Any]]:
        """Applies it, and returns what it added."""
        functions = [*self.functions, routes_of(MODULES[0])] if is_autocast(fix) else self.functions
        counts = {routes: len(routes.fixes) for routes in functions}
        self.names["reroute"] = functools.partial(self.reroute_watched, self.seen[fix])
        with self.noting_failure(self.seen[fix]):
            eval(fix, self.names)
        return [(routes, route) for routes, count in counts.items() for route in routes.fixes[count:]]

    @contextlib.contextmanager
    def noting_failure(self, seen: dict[str, Any]) -> Iterator[None]:
        """A bare Exception passes: a checkpoint stops its recomputation with one."""
        try:
            yield
        except (RuntimeError, TypeError, ValueError, LookupError, AttributeError) as error:
            if self.is_checking and isinstance(error, torch.cuda.OutOfMemoryError):
                raise
            seen.setdefault("failure", f"{type(error).__name__}: {error}".partition("\n")[0])

    def reroute_watched(
        self, seen: dict[str, Any], fix: str, names: Any, rewrite: Any, size: int = 1
    ) -> None:
        def watched(*arguments: Any, **options: Any) -> Any:
            if torch.compiler.is_dynamo_compiling():
                return rewrite(*arguments, **options)
            if "failure" not in seen:
                with self.noting_failure(seen):
                    result = rewrite(*arguments, **options)
                    if result is not NotImplemented:
                        seen["matched"], self.matches = True, self.matches + 1
                    return result
            return NotImplemented

        assert self.reroute is not None
        self.reroute(fix, names, watched, size)

    def check(self, function: Any, *arguments: Any, **options: Any) -> Any:
        tensors = [each for each in (*arguments, *options.values()) if isinstance(each, torch.Tensor)]
        if self.is_checking or not tensors or "out" in options or len(self.checked) >= MOST_CHECKED:
            return NotImplemented
        if not all(
            type(t) in (torch.Tensor, torch.nn.Parameter) and t.layout is torch.strided and not t.is_nested
            for t in tensors
        ):
            return NotImplemented
        call = (function, torch.is_grad_enabled(), *((t.shape, t.stride(), t.dtype) for t in tensors))
        if call in self.checked or is_capturing():
            return NotImplemented
        self.checked.add(call)
        if function.__name__ in ATTENTION:  # kernels draw their dropout differently
            arguments = (*arguments[:4], 0.0, *arguments[5:]) if len(arguments) > 4 else arguments
            options = {key: each for key, each in options.items() if key != "dropout_p"}
        self.is_checking = True
        try:
            for fix in self.to_check:
                with contextlib.suppress(
                    RuntimeError
                ):  # for want of memory; a call that is wrong fails below
                    self.compare(fix, function, arguments, options, tensors[0].device.type)
        finally:
            self.use(self.fixes)
            self.is_checking = False
        return NotImplemented

    def compare(self, fix: str, function: Any, arguments: Any, options: Any, device: str) -> None:
        self.use([fix])
        matches = self.matches
        results = results_of(function, arguments, options)
        undoes_autocast = is_autocast(fix) and torch.is_autocast_enabled(device)
        if self.matches == matches and not self.holds_switches and not undoes_autocast:
            return
        self.use([])
        with torch.autocast(device, enabled=False) if undoes_autocast else contextlib.nullcontext():
            expected = results_of(function, arguments, options, widen=undoes_autocast)
        if not (expected[0].is_floating_point() or expected[0].is_complex()):
            return
        errors = [error for error in map(relative_error, results, expected) if error is not None]
        if errors:
            seen, rounding = self.seen[fix], torch.finfo(expected[0].dtype).eps
            is_convolution = function.__name__ in CONVOLUTIONS
            allows_tf32 = (
                read(SWITCHES[1][0]) is not False if is_convolution else read(SWITCHES[0][0]) != "highest"
            )
            if expected[0].dtype in (torch.float32, torch.complex64) and device == "cuda" and allows_tf32:
                rounding = TF32_ROUNDING
            seen["error"] = max(seen.get("error", 0), *errors)
            seen["rounding"] = max(seen.get("rounding", 0), rounding)
