"""Times the HTML page, `check` and `diff` on a report of 50,000 operations.

    python bench/gate/large_report.py [--operations 50000]

Needs a build, Chromium and the playwright package. Each figure is the best of five.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
TCWATCH = Path(os.environ.get("TCWATCH_BUILD", ROOT / "build")) / "bin" / "tcwatch"
ROUNDS = 5

ACTIONS = {
    "filter": "const box = document.querySelector('input'); box.value = 'tensorop 768'; "
    "box.dispatchEvent(new Event('input'))",
    "sort": "document.querySelector('#operations th button').click()",
    "open a row": "document.querySelector('button[aria-expanded]').click()",
}


def trace_events(operations: int) -> list[dict[str, Any]]:
    """A PyTorch trace in which every matrix product has its own shape, and most are misaligned."""
    events: list[dict[str, Any]] = []
    for i in range(operations):
        rows, inner = 64 + i % 5000, 768 + 64 * (i // 5000)
        kernel = f"cutlass_80_tensorop_bf16_s16816gemm_bf16_128x128_32x4_nn_align{8 if rows % 8 == 0 else 1}"
        shapes = {"Input Dims": [[inner, rows], [rows, 1024]], "Input type": ["c10::BFloat16"] * 2}
        for category, name, start, length, arguments in [
            ("cpu_op", "aten::mm", 0, 50, shapes),
            ("cuda_runtime", "cudaLaunchKernel", 10, 10, {"correlation": i + 1}),
            ("kernel", kernel, 30, 10 + rows // 20, {"correlation": i + 1, "device": 0}),
        ]:
            place = {"pid": 1, "tid": 1, "ts": 1000 * i + start, "dur": length}
            events.append({"ph": "X", "cat": category, "name": name, "args": arguments} | place)
    return events


def cpu_seconds(*arguments: str | Path) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    if subprocess.run([TCWATCH, *arguments], stdout=subprocess.DEVNULL, check=False).returncode > 1:
        sys.exit(f"tcwatch {arguments[0]} failed")
    return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def time_page(path: Path) -> dict[str, float]:
    """Milliseconds of CPU on the page's main thread, each action with the layout that follows it."""
    best: dict[str, float] = {}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(ROUNDS):
            page = browser.new_page()
            page.goto(path.parent.as_uri())  # the report then loads into the process being timed
            devtools = page.context.new_cdp_session(page)
            devtools.send("Performance.enable")
            page.goto(path.as_uri())
            spent = 0.0
            for name, script in ({"open": "0"} | ACTIONS).items():
                page.evaluate(f"() => {{ {script}; return document.body.offsetHeight }}")
                metrics = devtools.send("Performance.getMetrics")["metrics"]
                now = 1000 * next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")
                best[name], spent = min(now - spent, best.get(name, now)), now
            page.close()
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operations", type=int, default=50_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        trace, page = Path(name) / "trace.json", Path(name) / "report.html"
        gpu = {"id": 0, "name": "NVIDIA A100-SXM4-80GB", "computeMajor": 8, "computeMinor": 0}
        events = trace_events(arguments.operations)
        trace.write_text(json.dumps({"deviceProperties": [gpu], "traceEvents": events}))
        report = Path(name) / "report.json"
        commands: dict[str, list[str | Path]] = {
            "report on the trace": ["report", trace, "--format", "json", "-o", report],
            "report --format html": ["report", report, "--format", "html", "-o", page],
            "check --baseline": ["check", report, "--baseline", report],
            "diff": ["diff", report, report],
        }
        for title, command in commands.items():
            print(f"{title:<22}{min(cpu_seconds(*command) for _ in range(ROUNDS)):6.2f} s of CPU")
        print(f"{'page size':<22}{page.stat().st_size / 1e6:6.1f} MB")
        for action, milliseconds in time_page(page).items():
            print(f"{'page: ' + action:<22}{milliseconds:6.0f} ms of CPU")


if __name__ == "__main__":
    main()
