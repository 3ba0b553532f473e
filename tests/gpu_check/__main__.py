"""Checks tcwatch on this machine's first GPU.

Exits with 0 if it passed, 1 if a part failed or timed out, and 3 if there is no GPU or the run was cut short.
"""

from __future__ import annotations

import argparse
import os
import resource
import shutil
import sys
from pathlib import Path

from .harness import Harness
from .part import Setting
from .parts import PARTS
from .results import Results

KIT = Path(__file__).resolve().parents[1]
# Of each ten minutes, the rest is for starting, for ending a part that hangs, and for writing.
USABLE_SECONDS = 570
# A rehearsal runs two parts at once, and often on a small, busy machine.
REHEARSAL_PATIENCE = 4


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="run", description=__doc__, allow_abbrev=False)
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help="folder (default: gpu-check-out)")
    parser.add_argument(
        "--dry-run",
        metavar="GPU",
        default=os.environ.get("TCWATCH_DRY_RUN") or None,
        help="rehearse on the null device (into gpu-check-rehearsal)",
    )
    parser.add_argument("--python", help="use this interpreter alone; 'none' runs just the self-test")
    parser.add_argument("--only", nargs="+", choices=list(PARTS), metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--minutes", type=float, default=10, help="scales every time limit (default: 10)")
    options = parser.parse_args()
    if not 0 < options.minutes <= 600:
        parser.error("--minutes takes a number above 0, and up to 600")
    return options


def main() -> int:
    options = parse_arguments()
    output = options.output or Path("gpu-check-rehearsal" if options.dry_run else "gpu-check-out")
    scale = options.minutes / 10
    patience = REHEARSAL_PATIENCE if options.dry_run else 1
    limits = {name: seconds * scale * patience for name, seconds in PARTS.items()}
    if options.only:
        limits = {name: limits[name] for name in PARTS if name == "machine" or name in options.only}
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a CUDA process's core takes minutes to write
    pythons = [os.path.abspath(path) for path in (KIT / "pythons").read_text().splitlines()]
    setting = Setting(str(KIT), str(output.absolute()), options.dry_run, pythons, only=options.only)
    try:
        results = Results(setting, list(limits))
    except OSError as error:
        print(
            f"gpu-check: cannot write to {output}: {error.strerror}; choose another with -o", file=sys.stderr
        )
        return 2
    Harness(setting, results).run(limits, USABLE_SECONDS * scale)
    return results.finish()


if __name__ == "__main__":
    # Only the copy that `run` made has this file.
    if not (KIT / "pythons").exists():
        sys.exit("Start the kit with scripts/gpu-check, or with its `run`.")
    try:
        sys.exit(main())
    finally:
        shutil.rmtree(KIT, ignore_errors=True)
