"""The functions of libtcwatch.so (interpose/python_interface.cpp), and the tcwatch program."""

from __future__ import annotations

import ctypes
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from subprocess import PIPE

# A copy, since a test may patch the class.
Popen = type("Popen", (), dict(vars(subprocess.Popen)))


class Error(RuntimeError):
    """tcwatch cannot do what was asked. The message says why."""


def _find_library() -> ctypes.CDLL | None:
    process = ctypes.CDLL(None)
    if not hasattr(process, "tcwatch_shim_path"):
        return None
    process.tcwatch_shim_path.restype = ctypes.c_char_p
    process.tcwatch_copy_capture.restype = process.tcwatch_end_test.restype = ctypes.c_void_p
    return process if process.tcwatch_shim_path() else None


# None in a process that is not being watched.
library = _find_library() if sys.platform == "linux" else None


def how_to_watch(command: str) -> str:
    return (
        f"tcwatch is not watching this process. Start it with `tcwatch run -- {command}`, "
        f"or without a GPU with `tcwatch run --dry-run h100 -- {command}`"
    )


def encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace").replace(b"\0", b"\\0")


def _watching_library() -> ctypes.CDLL:
    if library is None:
        script = sys.argv[0] if sys.argv and sys.argv[0].endswith(".py") else "train.py"
        raise Error(how_to_watch("jupyter lab" if "ipykernel" in sys.modules else f"python {script}"))
    return library


def wait_for_gpu() -> None:
    """A kernel has no duration until it has finished."""
    cuda = sys.modules.get("torch.cuda")
    if cuda and cuda.is_initialized() and not cuda.is_current_stream_capturing():
        cuda.synchronize()


def _taken(function: Callable[..., int], *arguments: bytes) -> bytes:
    wait_for_gpu()
    size = ctypes.c_size_t()
    address = function(ctypes.byref(size), *arguments)
    if not address:
        raise Error("there is not enough memory to copy the capture")
    try:
        return ctypes.string_at(address, size.value)
    finally:
        _watching_library().free(ctypes.c_void_p(address))


def capture() -> bytes:
    """What this process has recorded so far."""
    return _taken(_watching_library().tcwatch_copy_capture)


def begin_test(listing: str) -> None:
    wait_for_gpu()
    _watching_library().tcwatch_begin_test(os.fsencode(listing))


def end_test(name: str) -> bytes:
    """The report on all that was done since begin_test, as one region."""
    return _taken(_watching_library().tcwatch_end_test, encoded(name))


def _program() -> str:
    """The one that was installed with the shim, whose captures it is sure to read."""
    shim = Path(os.fsdecode(_watching_library().tcwatch_shim_path())).resolve()
    beside = (str(folder / "bin" / "tcwatch") for folder in list(shim.parents)[1:3])
    program = next(filter(shutil.which, beside), None) or shutil.which("tcwatch")
    if program is None:
        raise Error(f"the tcwatch program is neither beside {shim} nor on PATH")
    return program


class Program:
    """Runs tcwatch's commands in the folder and the environment that there were when it was made."""

    def __init__(self) -> None:
        self.path, self.folder, self.environment = _program(), os.getcwd(), dict(os.environ)

    def run(self, command: str, given: bytes, region: str | None, *options: str) -> str:
        """Returns the output. The exit code is lost in a process that ignores SIGCHLD."""
        narrowed = [] if region is None else [b"--region=" + encoded(region)]
        words: list[str | bytes] = [self.path, command, "-", *narrowed, *options]
        with Popen(
            words, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd=self.folder, env=self.environment
        ) as child:
            output, errors = (each.decode(errors="replace") for each in child.communicate(given))
        if not output:
            said = errors.strip().removeprefix("tcwatch: ").removeprefix("error: ")
            raise Error(said or f"`tcwatch {command}` ended with {child.returncode}")
        return str(output)
