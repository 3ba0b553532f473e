"""Times the costliest operations of one tcwatch finding, before and after its fix, on random data.

    python repro.py           times both, and gives the error of each against FP64
    python repro.py before    runs only that side, as for a profiler; so does `after`

An `after` that calls `fixed` times the fix itself. Any other leaves out the casts and copies that it adds.
"""

import os
import statistics
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

# The libraries read this once. Where it was set, tf32=False has the same effect below.
os.environ.pop("NVIDIA_TF32_OVERRIDE", None)
# if overridden
if sys.argv[1:] == ["before"]:
    os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
# end

import torch

DEVICE = "cuda"
ROUNDS, CALLS = 5, 10

# The call to time, and the leading corner of its result as the CPU computes it in FP64.
Work = tuple[Callable[[], Any], Any]


class Case(NamedTuple):
    name: str
    runs: int  # in the job
    predicted: str
    before: Callable[[], Work]
    after: "Callable[[], Work] | None"


# insert cases
FINDING = ""
CASES: list[Case] = []
# end


def tensor(shape: tuple[int, ...], dtype: Any, strides: tuple[int, ...] = (), offset: int = 0) -> Any:
    strides = strides or torch.empty(shape, device="meta").stride()
    size = offset + 1 + sum((length - 1) * stride for length, stride in zip(shape, strides))
    memory = torch.randn(size, device=DEVICE)  # zeros would run faster than real data does
    return memory.to(dtype).as_strided(shape, strides, offset)


def exact(part: Any) -> Any:
    """Refills a part of an operand, and returns its values from before they were rounded to its type."""
    values = torch.randn(part.shape, dtype=torch.complex128 if part.is_complex() else torch.float64)
    if part.dtype == torch.int8:
        values = (16 * values).round()
    part.copy_(values)
    return values


# if product
def product(
    left: Any, right: Any, out: Any, tf32: bool = False, bias: bool = False, fp16_sums: bool = False
) -> Work:
    torch.backends.cuda.matmul.allow_tf32 = tf32
    if fp16_sums or hasattr(torch.backends.cuda.matmul, "allow_fp16_accumulation"):
        torch.backends.cuda.matmul.allow_fp16_accumulation = fp16_sums
    a, b = (left[:1], right[:1]) if left.dim() == 3 else (left, right)
    expected = exact(a[..., :64, :]) @ exact(b[..., :64])
    if left.dtype == torch.int8:
        return lambda: torch._int_mm(left, right, out=out), expected
    if left.element_size() == 1:
        one = torch.ones((), device=DEVICE)
        return lambda: torch._scaled_mm(left, right, one, one, out_dtype=out.dtype, out=out), expected
    if bias:
        zeros = out.new_zeros(out.shape[-1])
        return lambda: torch.addmm(zeros, left, right, out=out), expected
    multiply = torch.bmm if left.dim() == 3 else torch.mm
    options = {} if out.dtype == left.dtype else {"out_dtype": out.dtype}
    return lambda: multiply(left, right, out=out, **options), expected


# end
# if convolution
def convolution(
    direction: str, x: Any, weight: Any, dy: Any = None, groups: int = 1, tf32: bool = False, **geometry: Any
) -> Work:
    torch.backends.cudnn.allow_tf32 = tf32
    of_weight = direction == "backward_filter"

    def run(x: Any, weight: Any, dy: Any, groups: int) -> Any:
        if direction == "forward":
            return getattr(torch, f"conv{x.dim() - 2}d")(x, weight, groups=groups, **geometry)
        options = dict(geometry, transposed=False, output_padding=[0] * (x.dim() - 2), groups=groups)
        wanted = [not of_weight, direction != "backward_data", False]
        return torch.ops.aten.convolution_backward(dy, x, weight, None, output_mask=wanted, **options)[
            of_weight
        ]

    # Of the first group: all that is summed over, and a little of the rest.
    n = len(x) if of_weight else 1
    c = min(weight.shape[1], sys.maxsize if direction == "forward" else 4)
    k = min(len(weight) // groups, 4 if of_weight or direction == "forward" else sys.maxsize)
    expected = run(exact(x[:n, :c]), exact(weight[:k, :c]), None if dy is None else exact(dy[:n, :k]), 1)
    return lambda: run(x, weight, dy, groups), expected


# end
# if attention
def attention(
    form: str,
    q: Any,
    k: Any,
    v: Any,
    dy: Any = None,
    causal: bool = False,
    masked: bool = False,
    tf32: bool = False,
) -> Work:
    """With `dy`, it is the backward pass alone."""
    import contextlib

    from torch.nn.attention import SDPBackend, sdpa_kernel

    torch.backends.cuda.matmul.allow_tf32 = tf32

    def forward(q: Any, k: Any, v: Any, mask: Any) -> Any:
        if form == "unfused":
            return torch.softmax(q @ k.mT * q.shape[-1] ** -0.5, -1) @ v
        with contextlib.nullcontext() if form == "fused" else sdpa_kernel(getattr(SDPBackend, form.upper())):
            return torch.nn.functional.scaled_dot_product_attention(q, k, v, mask, is_causal=causal)

    def prepared(q: Any, k: Any, v: Any, dy: Any) -> Callable[[], Any]:
        inputs = [each.requires_grad_(dy is not None) for each in (q, k, v)]
        mask = q.new_zeros(q.shape[-2], k.shape[-2]) if masked else None
        if dy is None:
            return lambda: forward(q, k, v, mask)
        y = forward(q, k, v, mask)
        return lambda: torch.autograd.grad(y, inputs, dy, retain_graph=True)[0]

    corners = exact(q[:1, :1, :64]), exact(k[:1, :1]), exact(v[:1, :1])
    expected = prepared(*corners, None if dy is None else exact(dy[:1, :1, :64]))()
    return prepared(q, k, v, dy), expected


# end
# insert source
routes_of: Any = None
REPLACED: tuple[str, ...] = ()


def apply_fix() -> None: ...


# end
# if fixed
def fixed(build: Callable[[], Work]) -> Work:
    apply_fix()
    return build()


# end
# insert rest
REST_OF_JOB = (torch.bfloat16, 0)


# end
# if rest
def rest_of_the_job() -> None:
    """Not timed. The finding is that most of the job's matrix work is narrower, so this stands in for it."""
    dtype, products = REST_OF_JOB
    left, right, out = (tensor((2048, 2048), dtype) for _ in range(3))
    call, _ = product(left, right, out, tf32=True)
    for _ in range(products * (ROUNDS + 1) * CALLS):
        call()


# end
def measure(build: Callable[[], Work]) -> tuple[float, float]:
    """The milliseconds of one call, and the error relative to the result's norm."""
    call, expected = build()
    events = [torch.cuda.Event(enable_timing=True) for _ in range(ROUNDS + 1)]
    for event in events:  # the calls before the first event warm up
        for _ in range(CALLS):
            result = call()
        event.record()
    events[-1].synchronize()
    time = statistics.median(start.elapsed_time(end) for start, end in zip(events, events[1:])) / CALLS
    corner = result[tuple(map(slice, expected.shape))].cpu().to(expected.dtype)
    return time, float((corner - expected).norm() / expected.norm())


def main(sides: list[str]) -> None:
    timed = "TCWATCH_DRY_RUN" not in os.environ
    print(f"{FINDING}\nNow on {torch.cuda.get_device_name()}, with PyTorch {torch.__version__}.")
    in_the_job = []
    for case in CASES:
        print(f"\n{case.name}")
        times = []
        for side in sides:
            if build := getattr(case, side):
                time, error = measure(build)
                # if fixed
                for name in REPLACED:
                    routes_of(name).replace([])
                # end
                times.append(time)
                figures = f"{time:.4f} ms, error {error:.1e}" if timed else "not measured in a dry run"
                print(f"  {side:<9}{figures}")
        if len(times) == 2 and timed:
            print(f"  speed-up {times[0] / times[1]:.2f}x (predicted: {case.predicted})")
            in_the_job.append([case.runs * time for time in times])
    if len(in_the_job) > 1:
        before, after = map(sum, zip(*in_the_job))
        print(f"\nTogether, as often as the job ran each: {before / after:.2f}x")
    # if rest
    if "before" in sides:
        rest_of_the_job()
    # end


if __name__ == "__main__":
    if sys.argv[1:] not in ([], ["before"], ["after"]):
        sys.exit(__doc__)
    if not torch.cuda.is_available():
        sys.exit("This needs a GPU, and a PyTorch built for CUDA.")
    torch.manual_seed(0)
    main(sys.argv[1:] or ["before", "after"])
