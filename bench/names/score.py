#!/usr/bin/env python3
"""Scores kernel names against machine code: python3 bench/names/score.py LIBRARY_OR_FOLDER...

A folder stands for the cuBLAS, cuDNN and PyTorch libraries under it. Each kernel counts once for each
architecture that it is built for. Exits with 1 if a target is missed.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

BUILD = Path(os.environ.get("TCWATCH_BUILD", Path(__file__).resolve().parents[2] / "build"))
LIBRARY = re.compile(r"lib(cublas|cublasLt|cudnn_\w+|torch_cuda)\.so[.\d]*")
LONGEST_STUB = 64  # instructions
OLDEST_ARCHITECTURE = 70  # older GPUs have no Tensor Cores, whatever a name says
MOST_WRONG = 0.005
LEAST_FOUND = 0.97


@dataclass
class Score:
    """Kernels by what their code holds and what their name says."""

    counts: Counter[tuple[bool, str]] = field(default_factory=Counter)

    def shares(self) -> tuple[int, int, float, float, float]:
        total = self.counts.total()
        tensor = sum(count for (holds, _), count in self.counts.items() if holds)
        wrong = self.counts[True, "no"] + self.counts[False, "yes"]
        unknown = self.counts[True, "unknown"] + self.counts[False, "unknown"]
        return (
            total,
            tensor,
            wrong / total,
            self.counts[True, "yes"] / tensor if tensor else 1,
            unknown / total,
        )

    def row(self, label: str) -> str:
        total, tensor, wrong, found, unknown = self.shares()
        return f"{label:<42}{total:>9,}{tensor:>13,}{wrong:>9.3%}{found:>9.2%}{unknown:>9.2%}"


def libraries(paths: list[Path]) -> list[Path]:
    found = [file for path in paths for file in sorted(path.rglob("lib*")) if LIBRARY.fullmatch(file.name)]
    return list(dict.fromkeys(file.resolve() for file in [*found, *filter(Path.is_file, paths)]))


def scanned(library: Path, cache: Path) -> list[tuple[str, bool, int]]:
    """Each name, whether its code holds matrix instructions, and on how many architectures."""
    key = hashlib.sha256(f"{library} {library.stat().st_mtime_ns}".encode()).hexdigest()[:16]
    saved = cache / f"{library.name}-{key}.json"
    if not saved.exists():
        scan = subprocess.run(
            [BUILD / "bin/tcwatch", "scan", library, "--format", "json"], capture_output=True, check=False
        )
        if not scan.stdout:
            print(scan.stderr.decode().strip(), file=sys.stderr)
            return []
        counts = Counter(
            (kernel["name"], kernel["tensor_core"])
            for file in json.loads(scan.stdout)["files"]
            for kernel in file["kernels"]
            if kernel["tensor_core"] is not None
            and kernel["instruction_count"] > LONGEST_STUB
            and int(re.sub(r"\D", "", kernel["arch"])) >= OLDEST_ARCHITECTURE
        )
        cache.mkdir(parents=True, exist_ok=True)
        saved.write_text(json.dumps([[*kernel, count] for kernel, count in counts.items()]))
    return [(name, holds, count) for name, holds, count in json.loads(saved.read_text())]


def parsed(names: list[str]) -> list[list[str]]:
    lines = "".join(f"{name}\n" for name in names)
    result = subprocess.run(
        [BUILD / "tests/bin/parse_names"], input=lines, capture_output=True, text=True, check=True
    )
    return [line.split("\t") for line in result.stdout.splitlines()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--cache", type=Path, default=BUILD / "scans", help="where scans are kept")
    parser.add_argument(
        "--misses", type=int, default=0, metavar="N", help="list the N largest families missed"
    )
    arguments = parser.parse_args()

    overall = Score()
    misses: Counter[str] = Counter()
    undecidable = 0
    print(f"{'library':<42}{'kernels':>9}{'Tensor Core':>13}{'wrong':>9}{'found':>9}{'unknown':>9}")
    for library in libraries(arguments.paths):
        kernels = scanned(library, arguments.cache)
        score = Score()
        builds = {(name, holds) for name, holds, _ in kernels}
        for (name, holds, count), (says, *_, short) in zip(
            kernels, parsed([kernel[0] for kernel in kernels]), strict=True
        ):
            score.counts[holds, says] += count
            if says == ("no" if holds else "yes") and (name, not holds) in builds:
                undecidable += count
            if says != ("yes" if holds else "no"):
                family = re.sub(r"\d+(x\d+)+", "#", short.partition("<")[0])
                misses[f"code {'yes' if holds else 'no'}, name {says}: {family}"] += count
        if kernels:
            print(score.row(library.name), flush=True)
            overall.counts += score.counts
    if not overall.counts:
        sys.exit("no kernels were found")
    print(overall.row("all"))
    wrong_count = overall.counts[True, "no"] + overall.counts[False, "yes"]
    print(f"{undecidable:,} of the {wrong_count:,} wrong have a name that is right for another architecture.")
    for family, count in misses.most_common(arguments.misses):
        print(f"{count:>7} {family}")
    _, _, wrong, found, _ = overall.shares()
    return 0 if wrong < MOST_WRONG and found >= LEAST_FOUND else 1


if __name__ == "__main__":
    sys.exit(main())
