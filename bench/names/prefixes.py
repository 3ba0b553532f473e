#!/usr/bin/env python3
"""Scores names that a table has cut short: python3 bench/names/prefixes.py LIBRARY_OR_FOLDER...

A prefix implies an answer if all the libraries' kernels that begin with it agree, by their whole names.
Lists the families where the cut name says something else, and where it says less. Exits with 1 if any says
something else.
"""

import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

from score import BUILD, libraries, parsed, scanned

WIDTHS = {"PyTorch": 52, "nsys": 99}


def main() -> int:
    found = libraries([Path(path) for path in sys.argv[1:]])
    mangled = sorted({kernel[0] for library in found for kernel in scanned(library, BUILD / "scans")})
    demangled = subprocess.run(
        ["c++filt"], input="\n".join(mangled), capture_output=True, text=True, check=True
    )
    names = demangled.stdout.splitlines()
    whole = parsed(names)
    all_wrong = 0
    for tool, width in WIDTHS.items():
        answers = defaultdict(list)
        for name, (says, role, *_) in zip(names, whole, strict=True):
            # A split-K helper has its parent's name, and counts with its parent either way.
            if len(name) > width and role != "helper":
                answers[name[:width] + "..."].append(says)
        wrong: Counter[str] = Counter()
        silent: Counter[str] = Counter()
        for (prefix, implied), (says, *_) in zip(answers.items(), parsed(list(answers)), strict=True):
            family = f"{'/'.join(sorted(set(implied)))}, cut {says}: " + re.sub(
                r"\d+(x\d*)+", "#", prefix[:56]
            )
            if says != "unknown":
                wrong[family] += sum(each not in (says, "unknown") for each in implied)
            elif len(set(implied)) == 1 and implied[0] != "unknown":
                silent[family] += len(implied)
        print(f"{tool}: of {len(names):,} names, {wrong.total():,} are wrong and {silent.total():,} say less")
        for family, count in (+wrong).most_common(20) + silent.most_common(20):
            print(f"{count:>7} {family}")
        all_wrong += wrong.total()
    return int(all_wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
