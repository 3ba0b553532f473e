"""Fills a folder with a corpus for each parser. The seeds are the small files that the tests write.

python -m fuzz.seeds FOLDER
"""

import hashlib
import json
import os
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from support.harness import ROOT, SHARED, run, tcwatch

LARGEST_SEED = 32 << 10
TESTS = ["dryrun", "fleet", "formats", "gate", "shim", "signals", "traces"]
PARSER_OF_SOURCE = {"live": "capture", "dry_run": "capture"} | dict.fromkeys(
    ["dcgm", "nvidia_smi", "nvml"], "counters"
)
NVCC_OPTIONS = {
    "cubin": ["-cubin -arch=sm_100f", "-cubin -rdc=true -arch=sm_80"],
    "ptx": ["-ptx -rdc=true -arch=compute_80"],
    "fatbin": [
        "-fatbin -arch=sm_90a -Xfatbin=-compress-all --compress-mode=speed",
        "-fatbin -arch=sm_80 -Xfatbin=-compress-all",
        "-c -arch=sm_75 --compress-mode=none",
        "-lib -arch=sm_75",
    ],
}


def compiled_seeds(output):
    for parser, variants in NVCC_OPTIONS.items():
        for options in variants:
            run("nvcc", *options.split(), ROOT / "tests" / "sass" / "kernels.cu", "-o", output)
            yield parser, output.read_bytes()


def seeds_in(path):
    content = path.read_bytes()
    if path.suffix == ".toml":
        yield "settings", content
    result = tcwatch("report", path, "--format", "json", expect=None)
    if result.returncode != 0:
        return
    report = json.loads(result.stdout)
    yield "report", result.stdout.encode()
    if report["sources"][0]["labels"]:
        earlier = report | {"sources": [report["sources"][0] | {"run_id": "earlier", "start_time_ns": 1}]}
        yield "fleet", json.dumps(earlier).encode() + b"\n---\n" + content
    yield from (("names", kernel["name"].encode()) for op in report["ops"] for kernel in op["kernels"])
    if b'"schema_version"' in content:
        yield "report", content
    elif b"DCGM_FI_" in content:
        yield "dcgm_exporter", content
    elif content.startswith(b"SQLite"):
        # In small pages, a mutation seldom falls on padding.
        with tempfile.NamedTemporaryFile() as copy, closing(sqlite3.connect(copy.name)) as database:
            Path(copy.name).write_bytes(content)
            database.executescript("PRAGMA page_size = 512; VACUUM")
            yield "nsys", Path(copy.name).read_bytes()
    else:
        kind = report["sources"][0]["kind"]
        yield PARSER_OF_SOURCE.get(kind, kind), content


def all_seeds(work):
    yield from compiled_seeds(work / "compiled")
    yield "labels", rb"team=vision, note=a\,b\\,slurm_user="
    yield "settings", b"--suppress cause=tf32_off,shape.m=768,layer=a.*.b,call_site=a.py:3,reason=why"
    tests = [ROOT / "tests" / folder for folder in TESTS]
    options = ["-m", "not torch", "-n", os.cpu_count(), "--dist=loadfile", f"--basetemp={work}/tests"]
    run("pytest", *tests, *options, timeout=None)
    for folder in (work / "tests", ROOT / "tests", SHARED / "recordings"):
        for path in folder.rglob("*"):
            if path.is_file() and path.stat().st_size <= 4 * LARGEST_SEED:
                yield from (seed for seed in seeds_in(path) if len(seed[1]) <= LARGEST_SEED)


def write_seeds(corpus):
    with tempfile.TemporaryDirectory() as work:
        for parser, content in all_seeds(Path(work)):
            (corpus / parser).mkdir(parents=True, exist_ok=True)
            (corpus / parser / hashlib.sha1(content).hexdigest()).write_bytes(content)


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
