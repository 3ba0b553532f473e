"""What diverting costs in CPU time: the same file work in a dry run and outside one.

Usage: python3 bench/guard/overhead.py [PYTHON_WITH_TORCH]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(os.environ.get("TCWATCH_BUILD", Path(__file__).resolve().parents[2] / "build")).resolve()
ROUNDS = 5
TIMED = "import os, time; start = time.process_time()\n{}\nprint(time.process_time() - start)"
READ = "for _ in range(20000): open(os.__file__, 'rb').close()"
SAVE = "for _ in range(2000): open('new', 'wb').close(); os.replace('new', 'saved')"


def seconds(python: str, code: str, folder: str, guarded: bool) -> float:
    command = [python, "-c", TIMED.format(code)]
    if guarded:
        command = [str(BUILD / "bin" / "tcwatch"), "run", "--dry-run", "h100", "--", *command]
    return float(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)


def main() -> None:
    cases = [("open a file 20,000 times", sys.executable, READ), ("save 2,000 files", sys.executable, SAVE)]
    cases += [("import torch", python, "import torch") for python in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as folder:
        for name, python, code in cases:
            rounds = [
                [seconds(python, code, folder, guarded) for guarded in (False, True)] for _ in range(ROUNDS)
            ]
            plain, guarded = (min(side) for side in zip(*rounds, strict=True))
            print(f"{name:<26} plain {plain:.3f} s  in a dry run {guarded:.3f} s  {guarded / plain:.2f}x")


if __name__ == "__main__":
    main()
