"""Fits the time model's constants, and writes them to report/timing/fitted.inc."""

import argparse
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from measurements import (
    ASSUMED_GPUS,
    HELD_OUT,
    SHORTEST_NS,
    add_arguments,
    balanced,
    catalogue_id,
    groups,
    load,
)
from model import FACTORS, FAMILIES, ROOT, Array, evaluate, family_of

# In the order of report/timing/machine.hpp, each with its value in the absence of measurements.
UNITS = {  # CUDA cores, Tensor Cores
    "efficiency": (0.95, 0.95),
    "knee": (5.5e8, 6e11),
    "power_exponent": (1, 0.5),
    "small_tile": (8, 25),
    "prologue": (8, 128),
    "last_wave": (0.7, 0.7),
    "split_k": (4000, 4000),
    "memory_cost": (1.2, 1.05),
    "conv_launches": (2, 1.5),
    "strided_dgrad": (0.5, 0.5),
    "wgrad": (1.2, 1.2),
}
CONSTANTS = {
    **{
        f"{unit}.{name}": both[i] for i, unit in enumerate(["cuda", "tensor"]) for name, both in UNITS.items()
    },
    "wide_sm_efficiency": 0.8,
    "launch_ns": 3500,
    "throttling_ns": 1e6,
    "align2_bytes": 8,
    "align4_bytes": 16,
    "align2_tn": 1.3,
    "fused_winograd": 1.5,
    "winograd_transforms": 1.5,
}

# How firmly each level holds to its starting value, in rows that would have to disagree.
FIRMNESS = {"constants": 2.0, "all": 40.0, "family": 15.0, "gpu": 60.0}
LEAST_ROWS = 5  # that depend on a factor, for it to count as measured
OUTLIER = 0.1  # errors beyond this count in proportion, not squared


class Fit(dict[str, Array]):
    """The "constants", and the factors of "all", of each family and of each GPU: 0 where not measured."""

    def row(self, owner: str) -> Array:
        return self.get(owner, np.zeros(len(FACTORS)))

    def trial(self, gpu: str) -> Array:
        return np.concatenate([self.row(owner) for owner in ["constants", *levels(gpu)]])


def levels(gpu: str) -> list[str]:
    return ["all", str(family_of(catalogue_id(gpu))), gpu]


def ranges(
    fit: Fit | None, rows: Array, fixed: Array | None = None, thresholds: Array | None = None
) -> Array:
    """Evaluates rows of any GPUs; without a fit, by the constants built into the product."""
    result = np.empty((len(rows), 3))
    for (gpu,), indices in groups(rows, "gpu").items():
        limits = None if thresholds is None else np.empty(len(indices))
        after = None if fixed is None else fixed["call"][indices]
        result[indices] = evaluate(
            catalogue_id(gpu), None if fit is None else fit.trial(gpu), rows["call"][indices], after, limits
        )
        if thresholds is not None:
            thresholds[indices] = limits
    return result


@dataclass(frozen=True)
class Unknown:
    owner: str  # "constants", "all", a family or a GPU
    index: int
    firmness: float

    def column(self, gpu: str) -> int | None:
        """Its place among the slopes of a GPU's rows, if it bears on them."""
        if self.owner == "constants":
            return self.index
        return len(CONSTANTS) + self.index if self.owner in levels(gpu) else None


def _errors_and_slopes(fit: Fit, gpu: str, rows: Array) -> tuple[Array, Array]:
    """Logarithmic errors, and their slopes in the logarithm of each constant and then of each factor."""
    calls, step = rows["call"].copy(), 1e-3

    def errors(trial: Array) -> Array:
        predicted = evaluate(catalogue_id(gpu), trial, calls)[:, 1]
        return np.asarray(np.log((predicted + rows["host_ns"]) / rows["total_ns"]))

    base, slopes = errors(fit.trial(gpu)), []
    for index in [*range(len(CONSTANTS)), *range(-len(FACTORS), 0)]:
        trial = fit.trial(gpu)
        trial[index] = (trial[index] or 1) * np.exp(step)
        slopes.append((errors(trial) - base) / step)
    return base, np.column_stack(slopes)


def _unknowns(fit: Fit, by_gpu: dict[str, Array], settled: set[int]) -> Iterator[Unknown]:
    """The constants and factors that enough of these rows depend on."""
    dependence = {
        gpu: (_errors_and_slopes(fit, gpu, rows)[1] ** 2).sum(axis=0) for gpu, rows in by_gpu.items()
    }
    owners = (
        {"constants": "constants", "all": "all"}
        | dict.fromkeys(FAMILIES, "family")
        | dict.fromkeys(by_gpu, "gpu")
    )
    for owner, level in owners.items():
        for index in range(len(CONSTANTS if owner == "constants" else FACTORS)):
            unknown = Unknown(owner, index, FIRMNESS[level])
            columns = {gpu: column for gpu in by_gpu if (column := unknown.column(gpu)) is not None}
            support = sum(dependence[gpu][column] for gpu, column in columns.items() if column not in settled)
            if support >= (LEAST_ROWS if level != "constants" else 1e-3):
                yield unknown


def _improve(fit: Fit, rows: Array, settled: set[int]) -> None:
    """Gauss-Newton steps on the logarithms, reweighted so that outliers pull no harder than other rows."""
    by_gpu = {gpu: rows[indices] for (gpu,), indices in groups(rows, "gpu").items()}
    unknowns = list(_unknowns(fit, by_gpu, settled))
    firmness = OUTLIER * np.array([unknown.firmness for unknown in unknowns])
    logs = np.zeros(len(unknowns))
    for _ in range(20):
        normal, gradient = np.diag(firmness), firmness * logs
        for gpu, own in by_gpu.items():
            errors, slopes = _errors_and_slopes(fit, gpu, own)
            columns = {i: column for i, u in enumerate(unknowns) if (column := u.column(gpu)) is not None}
            slopes, places = slopes[:, list(columns.values())], list(columns)
            weights = np.where(own["total_ns"] < SHORTEST_NS, 0.4, 1) / np.hypot(1, errors / OUTLIER)
            normal[np.ix_(places, places)] += slopes.T @ (slopes * weights[:, None])
            gradient[places] += slopes.T @ (errors * weights)
        steps = np.clip(-0.8 * np.linalg.solve(normal, gradient), -0.3, 0.3)
        logs += steps
        for unknown, step in zip(unknowns, steps, strict=True):
            values = fit.setdefault(unknown.owner, np.zeros(len(FACTORS)))
            values[unknown.index] = (values[unknown.index] or 1) * np.exp(step)


def fit_to(rows: Array) -> Fit:
    """Convolutions come last and move only their own constants, so their larger errors do not spread."""
    fit = Fit(constants=np.array(list(CONSTANTS.values())))
    rows = balanced(rows[rows["source"] != HELD_OUT])
    names = [*CONSTANTS, *FACTORS]
    _improve(fit, rows[rows["op"] == "gemm"], set())
    settled = {i for i, name in enumerate(names) if not re.search("conv|grad", name)}
    _improve(fit, rows[rows["op"] == "conv"], settled)
    return fit


def table(fit: Fit, sweeps: list[Path]) -> str:
    def row(name: str) -> str:
        cells = (
            f"{round(value, 2):>{max(len(f), 4)}g}" for f, value in zip(FACTORS, fit.row(name), strict=True)
        )
        return "{" + f'"{name}",'.ljust(21) + "{{" + ", ".join(cells) + "}}}"

    def rows(variable: str, names: list[str]) -> list[str]:
        return [f"constexpr FittedRow {variable}[] = {{", *(f"  {row(name)}," for name in names), "};"]

    constants = []
    for group, members in groupby(
        zip(CONSTANTS, fit["constants"], strict=True), lambda m: m[0].rpartition(".")[0]
    ):
        text = [f".{name.rpartition('.')[2]} = {value:.3g}," for name, value in members]
        constants += [f".{group} = {{", *(f"  {line}" for line in text), "},"] if group else text
    gpus = sorted(set(fit) - {"constants", "all", *FAMILIES, *ASSUMED_GPUS})
    lines = [
        "// Written by bench/timing/fit.py; do not edit. Fitted to public measurements by NVIDIA",
        "// (AIConfigurator), Georgia Tech and Microsoft (NeuSight), EleutherAI (cookbook) and Baidu",
        "// Research (DeepBench), to public PyTorch traces, and to the sweeps in bench/timing/sweeps.",
        "// docs/internals/time-model.md has more.",
        *(f"// Also fitted to {sweep.name}." for sweep in sweeps),
        "constexpr Constants kFittedConstants = {",
        *(f"  {line}" for line in constants),
        "};",
        "//" + " " * 24 + "  ".join(f"{name:>4}" for name in FACTORS),
        *rows("kFittedForAll", ["all"]),
        *rows("kFittedFamilies", FAMILIES),
        *rows("kFittedGpus", gpus),
    ]
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description="Fits the time model's constants.")
    add_arguments(parser)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "report" / "timing" / "fitted.inc")
    arguments = parser.parse_args()
    arguments.output.write_text(table(fit_to(load(arguments.sweeps, arguments.public)), arguments.sweeps))


if __name__ == "__main__":
    main()
