#!/usr/bin/env python3
"""Proves that the matrix calls of installed frameworks reach tcwatch. Exits with 1 if one does not.

Every cuBLAS or cuDNN entry point that multiplies, and that a framework's libraries import or name for dlsym,
must resolve to the shim under the real loader, or be listed with its reason in docs/coverage.md.
"""

import argparse
import mmap
import os
import re
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# A framework's distribution, and the folders of its native libraries.
FRAMEWORKS = {
    "PyTorch": ("torch-*", ["torch"]),
    "JAX": ("jaxlib-*", ["jaxlib", "jax_plugins", "jax_cuda*_plugin"]),
    "CuPy": ("cupy*", ["cupy", "cupyx", "cupy_backends"]),
    "ONNX Runtime": ("onnxruntime*", ["onnxruntime"]),
}
MULTIPLIES = re.compile(
    r"(?i)gem[mv]|matmul|[sdcz](symm|hemm|syr2?k|her2?k|trmm|trsm)|conv|rnn|attn|execute|cudagraph"
)
ONLY_DESCRIBES = re.compile(
    r"^cudnn(Get|Set|Create|Destroy|Build)|Desc|Preference|Algo(?!rithm)|Clip|Utilization"
)
SYMBOL = re.compile(rb"cu(?:blas|dnn)[A-Z]\w+(?=\0)")
# Prints the names for which dlsym on a handle gives what the shim exports, as JAX's trampolines would get.
LOOK_UP = """
import ctypes, sys
class Place(ctypes.Structure):
    _fields_ = [("file", ctypes.c_char_p), ("rest", ctypes.c_void_p * 3)]
for name in sys.argv[3:]:
    function, place = getattr(ctypes.CDLL(sys.argv[2]), name), Place()
    ctypes.CDLL(None).dladdr(function, ctypes.byref(place))
    if place.file.decode() == sys.argv[1]:
        print(name)
"""


def output_of(*command: str | Path, **variables: str) -> str:
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=True)
    return result.stdout + result.stderr


def multiplying(names: list[str]) -> set[str]:
    return {name for name in names if MULTIPLIES.search(name) and not ONLY_DESCRIBES.search(name)}


def symbols(library: Path, which: str) -> set[str]:
    return multiplying(re.findall(r" (cu(?:blas|dnn)[A-Z]\w+)", output_of("nm", "-D", which, library)))


def mentioned(library: Path) -> set[str]:
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        return multiplying([name.decode() for name in SYMBOL.findall(data)])


def excused_patterns() -> list[str]:
    section = (ROOT / "docs" / "coverage.md").read_text().split("## Not wrapped")[1].split("\n## ")[0]
    cells = re.findall(r"^\|([^|]+)\|", section, re.MULTILINE)
    return [pattern for cell in cells for pattern in re.findall(r"`([^`]+)`", cell)]


class Loader:
    """The system's loader, with the shim preloaded and NVIDIA's libraries in reach."""

    def __init__(self, shim: Path, folders: list[Path]) -> None:
        self.shim = str(shim)
        self.variables = {"LD_PRELOAD": self.shim, "LD_LIBRARY_PATH": ":".join(map(str, folders))}
        self.providers: dict[Path, set[str]] = {}
        for pattern in ("libcublas.so.*", "libcublasLt.so.*", "libcudnn.so.*"):
            found = [library for folder in folders for library in folder.glob(pattern)]
            if not found:
                sys.exit(f"{pattern} is in none of {', '.join(map(str, folders))}; pass --cuda")
            self.providers[found[0]] = symbols(found[0], "--defined-only")

    def exists(self, names: set[str]) -> set[str]:
        return {name for exported in self.providers.values() for name in names & exported}

    def bound_to_shim(self, library: Path) -> set[str]:
        """`ldd -r` binds every import, and runs none of the library's code."""
        log = output_of("ldd", "-r", library, LD_DEBUG="bindings", **self.variables)
        binding = rf"binding file {re.escape(str(library))} \S+ to {re.escape(self.shim)} .* symbol `(\w+)'"
        return set(re.findall(binding, log))

    def found_in_shim(self, names: set[str]) -> set[str]:
        found: set[str] = set()
        for library, exported in self.providers.items():
            command = [sys.executable, "-c", LOOK_UP, self.shim, str(library), *(names & exported)]
            found |= set(output_of(*command, **self.variables).split())
        return found


def check(libraries: list[Path], loader: Loader) -> tuple[str, set[str]]:
    """A summary, and the entry points that escape the shim with no documented reason."""
    imported: set[str] = set()
    looked_up: set[str] = set()
    escaping: set[str] = set()
    for library in libraries:
        if names := mentioned(library):
            imports = symbols(library, "--undefined-only")
            imported |= imports
            looked_up |= loader.exists(names - imports)
            escaping |= imports - loader.bound_to_shim(library) if imports else set()
    escaping |= looked_up - loader.found_in_shim(looked_up)
    patterns = excused_patterns()
    missing = {name for name in escaping if not any(fnmatchcase(name, pattern) for pattern in patterns)}
    if not imported | looked_up:
        sys.exit(f"no matrix entry point in {libraries[0].parent}: is it the CUDA build?")
    summary = (
        f"{len(imported)} imported, {len(looked_up - imported)} looked up; "
        f"{len((imported | looked_up) - escaping)} reach tcwatch, "
        f"{len(escaping - missing)} listed, {len(missing)} missing"
    )
    return summary, missing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environments", nargs="+", type=Path, metavar="VENV")
    parser.add_argument(
        "--cuda", type=Path, default="/usr/local/cuda/lib64", help="for a VENV without NVIDIA's wheels"
    )
    parser.add_argument("--shim", type=Path, default=ROOT / "build" / "lib" / "libtcwatch.so")
    arguments = parser.parse_args()
    results = []
    for site in (
        site for venv in arguments.environments for site in venv.resolve().glob("lib/*/site-packages")
    ):
        loader = Loader(arguments.shim.resolve(), [*sorted(site.glob("nvidia/*/lib")), arguments.cuda])
        for framework, (distribution, folders) in FRAMEWORKS.items():
            for installed in site.glob(f"{distribution}.dist-info"):
                libraries = [file for folder in folders for file in sorted(site.glob(f"{folder}/**/*.so*"))]
                summary, missing = check(libraries, loader)
                print(f"{framework} ({installed.stem}): {summary}", *sorted(missing), sep="\n  ")
                results.append(missing)
    if not results:
        sys.exit(f"none of {', '.join(FRAMEWORKS)} is installed there")
    return int(any(results))


if __name__ == "__main__":
    sys.exit(main())
