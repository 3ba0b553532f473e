"""Tells the shim the sizes of the matrix products that Triton kernels compute.

Triton has no operators, so a product is recognised by convention: the kernel has one `dot`, it names its
sizes M, N and K, and its tensors are large enough. Inductor's templates and most hand-written GEMMs do.
"""

from __future__ import annotations

import ast
import functools
import operator
from typing import Any

from tcwatch._operators import IS_DRY_RUN, MOST_REMEMBERED, description, hide_from_dynamo, is_wanted, process

ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}


class Product:
    """A kernel's parameters, and the expression for each of M, N and K."""

    def __init__(self, parameters: list[str], sizes: list[ast.expr]) -> None:
        self.parameters, self.sizes = parameters, sizes

    def describe(self, arguments: tuple[Any, ...], options: dict[str, Any]) -> tuple[bytes, int] | None:
        """With the device, or None if the arguments do not bear the sizes out."""
        values = dict(zip(self.parameters, arguments), **options)  # noqa: B905
        m, n, k = (evaluate(size, values) for size in self.sizes)
        # Inductor passes a bias before the operands. A tensor descriptor keeps its tensor in `base`.
        names = self.parameters[self.parameters.index("arg_A") :] if "arg_A" in values else self.parameters
        given: list[Any] = [getattr(values.get(name), "base", values.get(name)) for name in names]
        a, b, *others = (each for each in given if hasattr(each, "numel"))
        most = max(a.numel() // (m * k), b.numel() // (k * n)) if a.numel() >= m * k else 0
        outputs = [
            each for each in others if each.numel() % (m * n) == 0 and 0 < each.numel() <= most * m * n
        ]
        if not outputs or min(m, n, k) < 1:
            return None
        output = max(outputs, key=lambda each: each.numel())
        # A narrower operand, such as quantised weights, is widened before the dot.
        dtype = max(a.dtype, b.dtype, key=lambda each: each.itemsize)
        return product_text(output.numel() // (m * n), m, n, k, dtype, output.dtype), a.get_device()


@functools.lru_cache(MOST_REMEMBERED)
def product_text(batch: int, m: int, n: int, k: int, dtype: Any, output: Any) -> bytes:
    return description("triton::mm", (((batch, m, k), dtype), ((batch, k, n), dtype), output))


def evaluate(node: ast.expr, values: dict[str, Any]) -> int:
    if isinstance(node, ast.BinOp):
        return int(ARITHMETIC[type(node.op)](evaluate(node.left, values), evaluate(node.right, values)))
    value = values[node.id] if isinstance(node, ast.Name) else ast.literal_eval(node)
    if type(value) is not int:
        raise TypeError("not a size")
    return value


@functools.cache
def product_in(source: str) -> Product | None:
    if "dot" not in source:
        return None
    function = ast.parse(source).body[0]
    assert isinstance(function, ast.FunctionDef)
    called = [ast.unparse(node.func) for node in ast.walk(function) if isinstance(node, ast.Call)]
    parameters = [parameter.arg for parameter in function.args.args]
    sizes: dict[str, ast.expr] = {name.upper(): ast.Name(name) for name in parameters}
    for statement in function.body:
        if isinstance(statement, ast.Assign):
            sizes.setdefault(ast.unparse(statement.targets[0]), statement.value)
    dots = sum(name.rpartition(".")[2] in ("dot", "dot_scaled") for name in called)
    if dots != 1 or not sizes.keys() >= set("MNK"):
        return None
    return Product(parameters, [sizes[name] for name in "MNK"])


def announce(function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> bool:
    try:
        product = product_in(function.src)
        found = product and not options.get("warmup") and product.describe(arguments, options)
    except Exception:  # a kernel that follows no convention has no sizes
        return False
    return bool(found and process.tcwatch_begin_operator(*found, True))


def tensors_text(function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> bytes:
    """Any other kernel is timed by its tensors, among which are its results."""
    return description(
        getattr(function, "__name__", ""),
        (
            (each.shape, each.dtype, each.stride())
            if hasattr(each, "stride")
            else each
            if type(each) is int
            else None
            for each in (*arguments, *(each for each in options.values() if hasattr(each, "stride")))
        ),
    )


def attach(module: Any) -> None:
    """`module` holds Triton's JITFunction, or the CachingAutotuner through which Inductor launches."""
    if not is_wanted():
        return
    is_inductor = hasattr(module, "CachingAutotuner")
    launcher = module.CachingAutotuner if is_inductor else module.JITFunction
    original = launcher.run

    @functools.wraps(original)
    def run(self: Any, /, *arguments: Any, **options: Any) -> Any:
        function = self.fn if is_inductor else self
        if not announce(function, arguments, options):
            is_new = IS_DRY_RUN and process.tcwatch_enter_operator(tensors_text(function, arguments, options))
            try:
                return original(self, *arguments, **options)
            finally:
                if IS_DRY_RUN:
                    process.tcwatch_leave_operator(b"\n" if is_new else None)
        succeeded = False
        try:
            result = original(self, *arguments, **options)
            succeeded = True
            return result
        finally:
            process.tcwatch_end_operator(succeeded)

    hide_from_dynamo(run)
    launcher.run = run
