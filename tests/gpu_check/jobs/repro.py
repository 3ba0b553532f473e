"""A job with several common faults, and a runner for the scripts that `tcwatch repro` writes of them."""

from __future__ import annotations

import io
import runpy
import sys
from contextlib import redirect_stdout

import torch
from torch.nn import functional

from . import tell
from .loops import half


def faulty() -> None:
    tokens, vocabulary = half(8192, 768), half(50257, 768)
    single = torch.randn(4096, 4096, device="cuda")
    images, filters = half(64, 128, 56, 56), half(128, 128, 3, 3)
    q, k, v = (half(8, 16, 1024, 64) for _ in range(3))
    for _ in range(10):
        functional.linear(tokens, vocabulary)
        single @ single
        functional.conv2d(images, filters, padding=1)
        torch.softmax(q @ k.mT / 8, -1) @ v
    torch.cuda.synchronize()


def run_scripts(paths: list[str]) -> None:
    for path in paths:
        sys.argv = [path]
        with redirect_stdout(io.StringIO()) as printed:
            runpy.run_path(path, run_name="__main__")
        tell(path=path, printed=printed.getvalue())
