"""Reads tables of measured calls, and finds the pairs in them that show what a fix gains."""

import argparse
import csv
import gzip
import math
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from model import CALL, CONV_SIZES, GEMM_SIZES, ROOT, TYPES, Array, family_of

PUBLIC = ROOT.parent / "shared" / "measured"
SWEEPS = ROOT / "bench" / "timing" / "sweeps"  # from scripts/gpu-check
HELD_OUT = "held-out"  # the source of a sweep's random layers, which are scored and never fitted
SHORTEST_NS = 20_000  # shorter calls are fitted, but not scored

# Input type, output type and the input's size in bytes.
DTYPES = {
    "fp64": ("fp64", "fp64", 8),
    "fp32": ("fp32", "fp32", 4),
    "fp16": ("fp16", "fp16", 2),
    "bf16": ("bf16", "bf16", 2),
    "fp8": ("fp8_e4m3", "bf16", 1),
    "int8": ("int8", "int32", 1),
}
PASSES = {"": 0, "fwd": 0, "dgrad": 1, "wgrad": 2}

# Traces that do not name their GPU. They inform the family, and get no row of their own in the product.
ASSUMED_GPUS = {"ampere-unknown": "a100-40gb"}

# Their harnesses wait after every call, which adds 20 to 60 us to each time.
WAITING_SOURCES = {"neusight", "cookbook"}

ROW = np.dtype(
    [
        ("call", CALL),
        ("total_ns", float),  # as measured
        ("host_ns", float),  # the harness's part of it
        *((name, object) for name in ("source", "gpu", "op", "dtype", "layout", "kind", "sweep")),
    ]
)


def catalogue_id(gpu: str) -> str:
    return ASSUMED_GPUS.get(gpu, gpu)


def kernel_ns(rows: Array) -> Array:
    return np.asarray(rows["total_ns"] - rows["host_ns"])


def groups(rows: Array, *fields: str) -> dict[tuple[str, ...], Array]:
    """The indices of the rows, by their values of the fields."""
    found = defaultdict(list)
    for index, key in enumerate(zip(*(rows[field] for field in fields), strict=True)):
        found[key].append(index)
    return {key: np.array(indices) for key, indices in sorted(found.items())}


def _row(record: dict[str, str], source: str) -> tuple[object, ...]:
    size = {name: int(record[name] or 0) for name in GEMM_SIZES + CONV_SIZES}
    input_type, output_type, element = DTYPES[record["dtype"]]
    layout, tf32 = record["layout"], record["tf32"] == "yes"
    cuda_cores = input_type == "fp32" and not tf32
    if record["op"] == "conv":
        contiguous = [size["conv_c"], size["conv_k"]] if layout == "NHWC" else []
    else:
        a, b = list(layout or "NN")
        contiguous = [size["m"], size["m" if a == "N" else "k"], size["k" if b == "N" else "n"]]
    alignment = math.gcd(16, *(element * length for length in contiguous))
    converts = layout == "NCHW" and not cuda_cores
    types = TYPES.index(input_type), TYPES.index(output_type)
    route = cuda_cores, tf32, alignment, converts, layout.startswith("T"), layout.endswith("T")
    call = (*size.values(), PASSES[record["conv_pass"]], *types, *route)
    slow = record["op"] == "gemm" and alignment < 16 and not cuda_cores and element < 8
    dtype, kind = "tf32" if tf32 else record["dtype"], "misaligned" if slow else record["op"]
    sweep = "" if record["timing"] == "kernel time" else record["origin"]
    source = HELD_OUT if record["origin"].endswith(HELD_OUT) else source
    labels = source, record["gpu_id"], record["op"], dtype, layout, kind, sweep
    return call, float(record["time_us"]) * 1e3, 0, *labels


def _estimate_host_time(rows: Array) -> None:
    """The fastest call of each sort is nearly all the harness's time, unless that sort has no small calls."""
    least_kernel_ns = 5000
    for on_gpu in groups(rows, "gpu", "op").values():
        most_ns = 2 * rows["total_ns"][on_gpu].min()
        for alike in groups(rows[on_gpu], "layout").values():
            own = on_gpu[alike]
            rows["host_ns"][own] = min(rows["total_ns"][own].min(), most_ns) - least_kernel_ns


def _read(path: Path) -> Array:
    source = path.name.split(".")[0]
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="") as file:
            rows = np.array([_row(record, source) for record in csv.DictReader(file)], ROW)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise SystemExit(f"{path} is not a table of measurements: {error!r}") from error
    unlisted = [gpu for gpu in set(rows["gpu"]) if family_of(catalogue_id(gpu)) is None]
    for gpu in unlisted:
        print(f"{path.name}: left out '{gpu}', which the catalogue lacks", file=sys.stderr)
    rows = rows[~np.isin(rows["gpu"], unlisted) & (rows["total_ns"] > 0)]
    if source in WAITING_SOURCES:
        _estimate_host_time(rows)
    return rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sweeps", nargs="*", type=Path, help="further tables, as scripts/gpu-check keeps")
    parser.add_argument("--public", type=Path, default=PUBLIC, help="the folder of public tables (*.csv.gz)")


def load(sweeps: list[Path], public: Path) -> Array:
    if not public.is_dir():
        raise SystemExit(f"{public} is not a folder; name the public tables' folder with --public")
    kept = [path for folder in (public, SWEEPS) for path in sorted(folder.glob("*.csv.gz"))]
    tables = [_read(path) for path in kept + sweeps]
    if not any(map(len, tables)):
        raise SystemExit("there are no measurements of a listed GPU")
    return np.concatenate(tables)


def balanced(rows: Array, most: int = 600) -> Array:
    """A sample in which no large sweep outweighs the small ones."""
    random = np.random.default_rng(0)
    sweeps = groups(rows, "source", "gpu", "dtype", "kind", "sweep").values()
    return rows[np.concatenate([random.permutation(indices)[:most] for indices in sweeps])]


def _fix_between(before: np.void, after: np.void) -> str | None:
    old, new = ({"fp16": "half", "bf16": "half"}.get(row["dtype"], row["dtype"]) for row in (before, after))
    if after["kind"] == "misaligned":
        return None
    if old == new:
        return f"padding, {old}" if before["kind"] == "misaligned" else None
    widest_first = ["fp64", "fp32", "tf32", "half", "fp8", "int8"]
    if widest_first.index(old) > widest_first.index(new):
        return None
    few = 0 < before["call"]["conv_c"] <= 4
    return f"{old} to {new}, {'few-channel ' if few else ''}{'conv' if after['kind'] == 'conv' else 'GEMM'}"


def pairs(rows: Array) -> dict[str, tuple[Array, Array]]:
    """For each kind of fix, rows before and after: on one GPU, with sizes within 10% once padded to 8."""
    rows = rows[kernel_ns(rows) >= SHORTEST_NS]
    calls = rows["call"]
    sizes = np.column_stack([calls[name] for name in GEMM_SIZES + CONV_SIZES])
    padded = np.isin(GEMM_SIZES + CONV_SIZES, ["m", "n", "k", "conv_c", "conv_k"])
    places = np.log1p(np.where(padded, -(-sizes // 8) * 8, sizes))
    cells: dict[object, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, (row, cell) in enumerate(zip(rows, (places // 0.095).tolist(), strict=True)):
        layout = row["call"]["conv_pass"] if row["kind"] == "conv" else row["layout"]
        cells[(catalogue_id(row["gpu"]), layout, *cell)][row["dtype"] + row["kind"]].append(index)

    found: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for cell in cells.values():
        for befores in cell.values():
            for afters in cell.values():
                if fix := _fix_between(rows[befores[0]], rows[afters[0]]):
                    distances = np.abs(places[befores, None] - places[afters]).sum(axis=2)
                    found[fix] += zip(befores, np.array(afters)[distances.argmin(axis=1)], strict=True)
    return {
        fix: (rows[[a for a, _ in both]], rows[[b for _, b in both]]) for fix, both in sorted(found.items())
    }
