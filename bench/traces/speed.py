"""Times `tcwatch report` on big traces, beside Python's json.load and Holistic Trace Analysis.

The big traces are a real one, repeated with later times and new correlations.
"""

import argparse
import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RECORDING = ROOT.parent / "shared/recordings/kineto/a100-recsys-tf32-triton-cudagraph.json.gz"
TCWATCH = Path(os.environ.get("TCWATCH_BUILD", ROOT / "build")) / "bin/tcwatch"
MB = 1_000_000

# Each prints the seconds that loading took, without the start of Python and the imports.
JSON_LOAD = "import json\ndef load(path): return json.load(open(path))"
HTA_LOAD = (
    "from hta.trace_analysis import TraceAnalysis\n"
    "def load(path): return TraceAnalysis(trace_files={0: path}, trace_dir='/')"
)
TIMED = """
import os, sys, time
def cpu(): return sum(os.times()[:4])
wall, used = time.perf_counter(), cpu()
kept = load(sys.argv[1])
print(time.perf_counter() - wall, cpu() - used, flush=True)
os._exit(0)
"""


@dataclass(order=True)
class Cost:
    cpu: float
    wall: float


def write_trace(path: Path, megabytes: int) -> int:
    """Returns the number of kernels written."""
    text = gzip.decompress(RECORDING.read_bytes())
    start = text.index(b"[", text.index(b'"traceEvents"')) + 1
    end = text.rindex(b"]")
    events = text[start:end]
    leading_digits = int(re.findall(rb'"ts": (\d{7})', events[:1000])[0])
    copies = -(-megabytes * MB // len(events))
    with path.open("wb") as file:
        file.write(text[:start])
        for copy in range(copies):
            later = events.replace(b'"ts": %d' % leading_digits, b'"ts": %d' % (leading_digits + copy))
            file.write(b"," if copy else b"")
            file.write(later.replace(b'"correlation": ', b'"correlation": %d' % (100 + copy)))
        file.write(text[end:])
    return copies * events.count(b'"cat": "kernel"')


def report(trace: Path, kernels: int) -> tuple[Cost, int]:
    """Also returns the peak memory in bytes."""
    output = trace.with_name("report.out")
    start = time.perf_counter()
    command = ["/usr/bin/time", "-f", "%U %S %M", TCWATCH, "report", trace, "--format", "json", "-o", output]
    usage = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stderr
    wall = time.perf_counter() - start
    if json.loads(output.read_text())["summary"]["kernel_launches"] != kernels:
        sys.exit(f"the report of {trace} lacks kernels")
    user, system, kibibytes = usage.split()[-3:]
    return Cost(float(user) + float(system), wall), int(kibibytes) * 1024


def python_load(python: str, loader: str, trace: Path) -> Cost:
    output = subprocess.run([python, "-c", loader + TIMED, trace], check=True, capture_output=True, text=True)
    wall, cpu = map(float, output.stdout.split()[-2:])
    return Cost(cpu, wall)


def compare(name: str, theirs: Cost, ours: Cost) -> None:
    print(
        f"    {name}: {theirs.wall:.2f} s, {theirs.cpu:.2f} s of CPU; tcwatch is "
        f"{theirs.wall / ours.wall:.1f} times as fast, {theirs.cpu / ours.cpu:.1f} times by CPU"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 300, 1000, 4400], help="in MB")
    parser.add_argument("--hta-python", help="a Python with HolisticTraceAnalysis, to time on 100 MB")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "trace.json"
        for megabytes in options.sizes:
            kernels = write_trace(trace, megabytes)
            size = trace.stat().st_size
            ours, memory = min(report(trace, kernels) for _ in range(3 if megabytes <= 1000 else 1))
            print(
                f"{size / MB:.0f} MB: {ours.wall:.2f} s, {ours.cpu:.2f} s of CPU, "
                f"{memory / MB:.0f} MB of memory ({memory / size:.1%} of the file)"
            )
            if megabytes == 1000:
                compare("json.load", python_load(sys.executable, JSON_LOAD, trace), ours)
            if megabytes == 100 and options.hta_python:
                compare("Holistic Trace Analysis", python_load(options.hta_python, HTA_LOAD, trace), ours)


if __name__ == "__main__":
    main()
