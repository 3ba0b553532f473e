"""The open points that the sweep bears on. Each answer is empty if the sweep has nothing on it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable

from .part import Json
from .reports import kernels_named, kernels_of, names, ops_of, total
from .sweep_table import Row

UNITS = {True: "Tensor Cores", False: "CUDA cores", None: "units unknown"}


def select(rows: list[Row], origin: str, **fields: object) -> list[Row]:
    wanted = fields | {"origin": origin}
    return [row for row in rows if wanted.items() <= vars(row.case).items()]


def listing(rows: list[Row], label: Callable[[Row], object]) -> str:
    return "; ".join(
        f"{label(row)}: {row.time_us:.0f} us, {UNITS[row.on_tensor_cores]}, {row.kernel or 'kernel unknown'}"
        for row in rows
    )


def best_rates(rows: list[Row]) -> dict[str, float]:
    """TFLOP/s by type."""
    rates: dict[str, float] = defaultdict(float)
    for row in select(rows, "types"):
        rates[row.case.dtype] = max(rates[row.case.dtype], round(row.case.flops / row.time_us / 1e6, 2))
    return dict(rates)


def answers(rows: list[Row], report: Json, gpu: Json) -> dict[str, str]:
    def channels(row: Row) -> str:
        return f"{row.case.conv_c} channels, {row.case.layout}"

    def depthwise(row: Row) -> str:
        return f"{row.case.dtype} {row.case.layout}" + (" in cuDNN" if row.op else "")

    found = {
        "misaligned_kernel": listing(
            select(rows, "misaligned", dtype="fp16", layout="TN", m=4096, n=4096),
            lambda row: f"k {row.case.k}",
        ),
        "fp64_tensor_cores": listing(
            select(rows, "types", dtype="fp64", layout="TN", m=2048),
            lambda _: f"2048 cubed, on {gpu['capability']}",
        ),
        "tf32_channels": listing(select(rows, "channels", dtype="tf32"), channels),
        "channel_padding": listing(select(rows, "channels", dtype="fp16"), channels),
        "channels_per_group": listing(
            select(rows, "groups"), lambda row: f"128 channels in {row.case.groups} groups"
        ),
    }
    if rates := best_rates(rows):
        found["peaks"] = (
            f"It has {gpu['sm_count']} SMs. A peak is at least the best rate seen, in TFLOP/s: {rates}."
        )
        if re.search(r"\b(MX550|T400|T600|T1000)\b", gpu["name"]):
            found["turing_without_tensor_cores"] = (
                f"The {gpu['name']}'s best rates, in TFLOP/s, were {rates}."
            )
    if not kernels_of(report["ops"]):
        return found

    if convolutions := ops_of(report, "conv"):
        tied = sum(bool(op["kernels"]) for op in convolutions)
        found["cudnn_callbacks"] = f"{tied} of {len(convolutions)} convolutions had launches charged to them."
    if layers := listing(select(rows, "depthwise"), depthwise):
        own = [kernel for kernel in kernels_of(ops_of(report, "kernel")) if "depthwise" in kernel["name"]]
        found["depthwise"] = f"{layers}. Outside cuDNN: {names(own)}."
    if select(rows, "attention"):
        in_cudnn = total(ops_of(report, "attention"), "calls")
        own = kernels_named({"ops": ops_of(report, "kernel")}, "flash", "fmha")
        found["attention_bypasses_cudnn"] = f"{in_cudnn} calls went through cuDNN. Outside it: {names(own)}."
    return found
