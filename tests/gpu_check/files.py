"""Files that must make sense whenever a process is killed."""

from __future__ import annotations

import os
from pathlib import Path


def replace_file(path: Path, content: str | bytes) -> None:
    temporary = path.with_name(f".{path.name}")
    temporary.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
    temporary.replace(path)


def tail(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - size))
        return file.read(size)


def ending(code: int, log: Path) -> str:
    """How a process ended, with the line of its log that most likely says why."""
    text = tail(log, 1 << 14).decode(errors="replace")
    lines = ["".join(filter(str.isprintable, line)).strip() for line in text.splitlines() if line.strip()]
    errors = [line for line in lines if "error" in line.split(":")[0].lower() and ": " in line] or lines
    how = f"was killed by signal {-code}" if code < 0 else f"exited with {code}"
    return f"{how}: {errors[-1][:300]}" if errors else how
