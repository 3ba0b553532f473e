"""What an interpreter has, found without importing it, and what the GPU is."""

from __future__ import annotations

import ctypes
import os
import platform
import re
import shutil
import subprocess
import sys
from importlib.machinery import PathFinder
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

from . import tell
from .cuda import Api


def packages() -> dict[str, str]:
    versions = {each.metadata["Name"] or "": each.version for each in distributions()}
    wanted = {"jax": "jax", "cupy": r"cupy(-cuda\w+)?"}
    found = {
        package: version
        for package, pattern in wanted.items()
        for name, version in versions.items()
        if re.fullmatch(pattern, name)
    }
    torch = find_spec("torch")
    built = torch and PathFinder.find_spec("version", torch.submodule_search_locations or [])
    text = Path(built.origin).read_text() if built and built.origin else ""
    if re.search(r"^cuda\b.*= *['\"]\d", text, re.MULTILINE):
        found["torch"] = versions.get("torch", "unknown")
    return found


def own_folders() -> list[Path]:
    wheels = [
        folder
        for entry in filter(None, sys.path)
        for pattern in ("nvidia/*/lib", "torch/lib")
        for folder in sorted(Path(entry).glob(pattern))
    ]
    return [*wheels, Path(sys.prefix, "lib")]


def system_folders() -> list[Path]:
    ldconfig = shutil.which("ldconfig") or shutil.which("/sbin/ldconfig")
    cache = subprocess.run([ldconfig, "-p"], capture_output=True, text=True).stdout if ldconfig else ""
    toolkit = os.environ.get("CUDA_HOME") or "/usr/local/cuda"
    folders = [
        *os.environ.get("LD_LIBRARY_PATH", "").split(":"),
        *re.findall(r"=> (.*)/libcu(?:blas|pti)\.", cache),
    ]
    return [
        *map(Path, filter(None, folders)),
        *(Path(toolkit, each) for each in ("lib64", "lib", "extras/CUPTI/lib64")),
    ]


def first(folders: list[Path], pattern: str) -> str | None:
    """The shortest name is the soname."""
    return next((str(path) for folder in folders for path in sorted(folder.glob(pattern))), None)


def interpreter() -> None:
    folders = own_folders() + system_folders()
    cublas = first(folders, "libcublas.so.*")
    major = cublas.split(".so.")[-1].split(".")[0] if cublas else ""
    libraries = {"cublas": cublas, "cupti": first(folders, f"libcupti.so.{major}*")}
    tell(
        executable=sys.executable,
        prefix=sys.prefix,
        version=platform.python_version(),
        packages=packages(),
        brings_cublas=first(own_folders(), "libcublas.so.*") is not None,
        libraries={name: path for name, path in libraries.items() if path},
    )


def gpu() -> None:
    api = Api("libcuda.so.1")
    api.cuInit(0)
    device = api.made("cuDeviceGet", 0, kind=ctypes.c_int)
    name = ctypes.create_string_buffer(256)
    api.cuDeviceGetName(name, len(name), device)

    def attribute(number: int) -> int:
        value = ctypes.c_int()
        api.status("cuDeviceGetAttribute", ctypes.byref(value), number, device)
        return value.value

    sm_count, compute_mode, major, minor = map(attribute, (16, 20, 75, 76))
    tell(
        gpu={
            "name": name.value.decode(),
            "capability": 10 * major + minor,
            "sm_count": sm_count,
            "exclusive": compute_mode != 0,
            "driver_cuda_version": api.made("cuDriverGetVersion", kind=ctypes.c_int).value,
        }
    )
