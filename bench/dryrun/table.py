"""Dry-runs the models and features, and prints a table of what passed. Exits with 1 if any failed.

A scenario passes if it runs to its end, meets no unsupported call, and its report shows the right work.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent


def subjects_of(op: dict[str, Any]) -> list[str]:
    sizes = [f"{op['kind']}={size}" for size in (op.get("shape") or {}).values()]
    return [op["kind"], *sizes]


def is_shown(claim: str, ops: list[dict[str, Any]]) -> bool:
    subject, _, verdict = claim.partition(":")
    candidates = [op for op in ops if verdict in ("", op["verdict"])]
    if subject.startswith("~"):
        return any(subject[1:] in kernel["name"] for op in candidates for kernel in op["kernels"])
    return any(subject in subjects_of(op) for op in candidates)


def judged(row: dict[str, Any], log: str, folder: Path) -> str:
    if row["outcome"] != "ran":
        return str(row["outcome"])
    if "not supported by the null device" in log or "statically linked" in log:
        return "FAILED: an unsupported call"
    ops = [op for path in (folder / row["name"]).glob("*.json") for op in json.loads(path.read_text())["ops"]]
    missing = [claim for claim in row["shows"] if not is_shown(claim, ops)]
    return f"FAILED: no {', '.join(missing)}" if missing else "passed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="functions in models.py and features.py (default: all)")
    parser.add_argument("--gpu", default="h100")
    parser.add_argument("--python", default=os.environ.get("TCWATCH_TORCH_PYTHON", sys.executable))
    parser.add_argument("--tcwatch", default=HERE.parents[1] / "build" / "bin" / "tcwatch")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the reports")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        dry_run = [options.tcwatch, "run", "--dry-run", options.gpu, "-o", folder, "--"]
        job = [options.python, HERE / "scenarios.py", *options.names]
        environment = os.environ | {"HF_HUB_OFFLINE": "1"}
        result = subprocess.run(
            [*dry_run, *job], env=environment, capture_output=True, text=True, check=False
        )
        logs = {part.partition("\n")[0]: part for part in result.stderr.split("\n--- ")}
        rows = [json.loads(line) for line in result.stdout.splitlines()]
        outcomes = [judged(row, logs.get(row["name"], ""), folder) for row in rows]

    print(f"| Scenario | {options.gpu} | Seconds |\n|---|---|---|")
    for row, outcome in zip(rows, outcomes, strict=True):
        print(f"| {row['title']} | {outcome} | {row['seconds']:.1f} |")
    failed = [
        row["name"] for row, outcome in zip(rows, outcomes, strict=True) if outcome.startswith("FAILED")
    ]
    for name in failed:
        print(logs.get(name, ""), file=sys.stderr)
    if result.returncode != 0:
        print(result.stderr, file=sys.stderr)
    return 1 if failed or result.returncode != 0 else 0


if __name__ == "__main__":
    sys.exit(main())
