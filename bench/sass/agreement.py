#!/usr/bin/env python3
"""Compares `tcwatch scan` with nvdisasm, kernel by kernel. Exits with 1 on any disagreement.

From libraries it takes a seeded sample, going round their architectures in turn. Cubins are compared whole.
NVIDIA's tools and readelf do all the reading on the reference side, fatbins included.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

TCWATCH = Path(__file__).resolve().parents[2] / "build" / "bin" / "tcwatch"
KERNELS_PER_CUBIN = 30
SECTION = re.compile(r"^\s+\.section\s+\.text\.([^,]+),", re.MULTILINE)
INSTRUCTION = re.compile(r"^\s+/\*(\w+)\*/\s+(?:@\S+ )?(\w+)", re.MULTILINE)
KERNEL_SYMBOL = re.compile(r"^ *(\d+): .* FUNC .*\[<other>: 10\]", re.MULTILINE)


class Kernel(NamedTuple):
    name: str
    sm: int
    instructions: int
    families: frozenset[str]


def output_of(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def sm_in(text: str) -> int:
    return int(re.findall(r"sm_(\d+)", text)[0])


def scanned(tcwatch: Path, file: Path) -> set[Kernel]:
    kernels = json.loads(output_of(tcwatch, "scan", file, "--format", "json"))["files"][0]["kernels"]
    return {
        Kernel(k["name"], sm_in(k["arch"]), k["instruction_count"], frozenset(k["instructions"]))
        for k in kernels
    }


def disassembled(nvdisasm: str, cubin: Path, symbols: list[str]) -> Iterator[Kernel]:
    head, *parts = SECTION.split(output_of(nvdisasm, "-c", "-ndf", "-fun", ",".join(symbols), cubin))
    for name, code in zip(parts[::2], parts[1::2], strict=True):
        addresses, mnemonics = zip(*INSTRUCTION.findall(code), strict=True)
        length = int(addresses[-1], 16) // 16 + 1  # nvdisasm leaves a few undocumented instructions out
        families = frozenset(mnemonic for mnemonic in set(mnemonics) if mnemonic.endswith("MMA"))
        yield Kernel(name, sm_in(head.lower().replace("ef_cuda_sm", "sm_")), length, families)


def kernel_symbols(cubin: Path) -> list[str]:
    return KERNEL_SYMBOL.findall(output_of("readelf", "-s", cubin))


def sampled_cubins(
    libraries: list[Path], each: int, chance: random.Random, scratch: Path
) -> list[tuple[Path, Path]]:
    """Extracts up to `each` cubins for every library and architecture, and deals them out in turn."""
    groups = []
    for number, library in enumerate(libraries):
        by_target = defaultdict(list)
        for name, target in re.findall(r"(\S+\.(sm_\w+)\.cubin)", output_of("cuobjdump", "-lelf", library)):
            if sm_in(target) >= 70:
                by_target[target].append(name)
        chosen = [chance.sample(names, min(len(names), each)) for names in by_target.values()]
        folder = scratch / str(number)
        folder.mkdir()
        output_of("cuobjdump", "-xelf", ",".join(chain(*chosen)), library, cwd=folder)
        groups += [[(library, folder / name) for name in names] for names in chosen]
    return [cubin for turn in zip_longest(*groups) for cubin in turn if cubin]


def references(arguments: argparse.Namespace) -> Iterator[tuple[Path, Kernel]]:
    def read(cubin: Path, symbols: list[str]) -> list[Kernel]:
        tool = arguments.old_nvdisasm if re.search(r"sm_(70|72|101)", cubin.name) else "nvdisasm"
        return list(disassembled(tool, cubin, symbols)) if symbols else []

    cubins = [file for file in arguments.files if file.suffix == ".cubin"]
    for cubin in cubins:
        yield from ((cubin, kernel) for kernel in read(cubin, kernel_symbols(cubin)))
    libraries = [file for file in arguments.files if file not in cubins]
    chance, wanted = random.Random(arguments.seed), arguments.kernels
    with tempfile.TemporaryDirectory() as scratch:
        for library, cubin in sampled_cubins(libraries, 5 + wanted // 150, chance, Path(scratch)):
            if wanted <= 0:
                break
            symbols = kernel_symbols(cubin)
            kernels = read(cubin, chance.sample(symbols, min(len(symbols), KERNELS_PER_CUBIN)))
            wanted -= len(kernels)
            yield from ((library, kernel) for kernel in kernels)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", metavar="FILE", type=lambda path: Path(path).absolute())
    parser.add_argument("--kernels", type=int, default=5000, help="the size of the sample")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--old-nvdisasm", default="nvdisasm", help="CUDA 12's, for sm_70, sm_72 and sm_101")
    parser.add_argument("--tcwatch", type=Path, default=TCWATCH)
    arguments = parser.parse_args()

    ours = {file: scanned(arguments.tcwatch, file) for file in arguments.files}
    by_sm: Counter[int] = Counter()
    by_family: Counter[str] = Counter()
    disagreements = 0
    for file, kernel in references(arguments):
        by_sm[kernel.sm] += 1
        by_family.update(kernel.families or ["none"])
        if kernel not in ours[file]:
            disagreements += 1
            print(
                f"{file}: nvdisasm reads {kernel}; tcwatch {[k for k in ours[file] if k[:2] == kernel[:2]]}"
            )
    print("By architecture:", ", ".join(f"sm_{sm} {count}" for sm, count in sorted(by_sm.items())))
    print("By instruction:", ", ".join(f"{family} {count}" for family, count in by_family.most_common()))
    print(f"{by_sm.total()} kernels compared, {disagreements} disagreements")
    return int(disagreements > 0 or not by_sm)


if __name__ == "__main__":
    sys.exit(main())
