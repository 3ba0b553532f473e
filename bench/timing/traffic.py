"""Fits and scores the rates of kernels that multiply nothing, on traces with shapes."""

import argparse
import ctypes
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from model import LIBRARY, MOTIONS, ROOT, Array, library

TCWATCH = LIBRARY.parents[1] / "bin" / "tcwatch"
RECORDINGS = ROOT.parent / "shared" / "recordings"
# A launch, a byte and an element, in the units of report/timing/traffic.hpp, in the absence of measurements.
START = dict.fromkeys(MOTIONS, (2, 1.15, 0.02)) | {
    "strided": (2.5, 1.1, 0.15),
    "copy": (2.5, 1.1, 0.15),
    "cast": (2.5, 1.1, 0.1),
    "concat": (3, 1.2, 0.3),
    "reduction": (4, 1.5, 0.05),
    "norm": (3, 1.5, 0.05),
    "long_softmax": (3, 1.5, 0.1),
    "gather": (3, 1.4, 0.2),
    "scatter": (3, 1.4, 0.5),
    "sort": (6, 2, 0.5),
    "other": (3, 1.7, 0.1),
}
# How firmly each holds to its start, in traces that would have to disagree. Bytes are the best understood.
FIRMNESS = np.array([0.03, 0.15, 0.01])
OUTLIER = 0.2
SLOW_CLOCKS = 0.7  # a trace whose matrix work is predicted at less than this is scored, but not fitted


@dataclass
class Trace:
    name: str
    motions: Array  # a row for each operator and size
    parts: Array  # its time at a rate of 1, for each of the three
    measured: Array
    # Of all kernels but collectives: the time that has a prediction, and that of matrix work's predictions.
    total_ns: float
    covered_ns: float
    matrix_ns: float
    matrix_predicted_ns: float

    def predicted(self, rates: Array) -> Array:
        return np.asarray((self.parts * rates[self.motions]).sum(axis=1))


def row_of(device: dict[str, Any], kernel: str, traffic: dict[str, Any]) -> list[float]:
    motion = library.motion_of(kernel.encode())
    parts = (ctypes.c_double * 3)()
    library.traffic_parts(
        device["name"].encode(),
        motion,
        traffic["row"] or 0,
        *map(ctypes.c_double, (traffic["bytes"], traffic["elements"])),
        parts,
    )
    return [motion, *(part * traffic["launches"] for part in parts), traffic["gpu_time_ns"]]


def read(path: Path) -> Trace | None:
    told = subprocess.run([TCWATCH, "report", path, "--format", "json"], capture_output=True, check=True)
    report = json.loads(told.stdout)
    ops = [
        op for op in report["ops"] if op["category"] in ("matrix", "copies", "other") and op["gpu_time_ns"]
    ]
    covered = [op for op in ops if op["predicted_time_ns"]]
    matrix = [op for op in covered if op["category"] == "matrix"]
    rows = [
        row_of(report["devices"][op["device"]], op["kernels"][0]["name"], each)
        for op in covered
        if op["category"] != "matrix"
        for each in op["traffic"]
        if each["gpu_time_ns"]
    ]
    if not rows:
        return None
    table = np.array(rows)
    total, covered_ns, matrix_ns = (sum(op["gpu_time_ns"] for op in some) for some in (ops, covered, matrix))
    predicted = sum(op["predicted_time_ns"]["typical"] for op in matrix)
    return Trace(
        path.name.split(".")[0],
        table[:, 0].astype(int),
        table[:, 1:4],
        table[:, 4],
        total,
        covered_ns,
        matrix_ns,
        predicted,
    )


def fit(traces: list[Trace]) -> Array:
    """Gauss-Newton steps on the logarithms. Each trace weighs the same, and a row by the root of its time."""
    traces = [each for each in traces if each.matrix_predicted_ns >= SLOW_CLOCKS * each.matrix_ns]
    start = np.log(np.array(list(START.values())))
    logs = start.copy()
    motions, parts, measured = (
        np.concatenate([getattr(each, name) for each in traces]) for name in ("motions", "parts", "measured")
    )
    weights = np.concatenate([np.sqrt(each.measured) / np.sqrt(each.measured).sum() for each in traces])
    for motion in np.unique(motions):
        own = motions == motion
        for _ in range(100):
            terms = parts[own] * np.exp(logs[motion])
            errors, slopes = (
                np.log(terms.sum(axis=1) / measured[own]),
                terms / terms.sum(axis=1, keepdims=True),
            )
            robust = weights[own] / np.hypot(1, errors / OUTLIER)
            normal = slopes.T @ (slopes * robust[:, None]) + np.diag(FIRMNESS * OUTLIER)
            gradient = slopes.T @ (errors * robust) + FIRMNESS * OUTLIER * (logs[motion] - start[motion])
            logs[motion] -= np.clip(0.5 * np.linalg.solve(normal, gradient), -0.3, 0.3)
    return np.exp(logs)


def table(rates: Array) -> str:
    rows = (
        f"  {{{', '.join(f'{rate:.3g}' for rate in row)}}},  // {name}"
        for name, row in zip(MOTIONS, rates, strict=True)
    )
    head = (
        "// Written by bench/timing/traffic.py; do not edit. docs/internals/time-model.md credits the traces."
    )
    return "\n".join((head, "constexpr EnumArray<Motion, Rates> kFittedRates{{{", *rows, "}}};", ""))


def score(traces: list[Trace]) -> None:
    print("| Trace, left out | Time with a prediction | Error of the total | Of matrix work | Of the rest |")
    errors = []
    for trace in traces:
        rest = (
            trace.predicted(fit([each for each in traces if each is not trace])).sum() / trace.measured.sum()
        )
        total = trace.matrix_predicted_ns + rest * (trace.covered_ns - trace.matrix_ns)
        errors.append(total / trace.covered_ns - 1)
        matrix = f"{trace.matrix_predicted_ns / trace.matrix_ns - 1:+.0%}" if trace.matrix_ns else ""
        print(
            f"| {trace.name} | {trace.covered_ns / trace.total_ns:.0%} | {errors[-1]:+.0%} "
            f"| {matrix} | {rest - 1:+.0%} |"
        )
    print(f"Median {np.median(np.abs(errors)):.0%}, worst {np.max(np.abs(errors)):.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["fit", "score"])
    parser.add_argument("traces", nargs="*", type=Path, default=sorted(RECORDINGS.glob("*/*.json.gz")))
    arguments = parser.parse_args()
    traces = list(filter(None, map(read, arguments.traces)))
    if arguments.action == "score":
        score(traces)
    else:
        (ROOT / "report" / "timing" / "fitted_traffic.inc").write_text(table(fit(traces)))


if __name__ == "__main__":
    main()
