"""This builds the shim anew, so it runs only when named: pytest tests/fleet/check_portable.py"""

import json
import os
from pathlib import Path

from fleet.runs import fleet_of
from shim.jobs import STANDIN, toolchain
from support.harness import ROOT, SHIM, run


def test_the_portable_shim_records_a_job_on_glibc_2_28(tmp_path):
    run(ROOT / "scripts" / "portable", "shim", timeout=3600)
    user_cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    prefix = Path(os.environ.get("TCWATCH_CACHE", user_cache / "tcwatch")) / "x86_64" / "toolchain-x86_64"
    glibc = prefix / "x86_64-conda-linux-gnu" / "sysroot" / "lib64"
    loader = [glibc / "ld-linux-x86-64.so.2", "--inhibit-cache", "--library-path", f"{glibc}:{tmp_path}"]
    assert "version 2.28" in run(*loader, glibc / "libc.so.6").stdout

    compiler = [prefix / "bin" / "x86_64-conda-linux-gnu-g++", "-std=c++20", "-w", "-pthread", f"-I{ROOT}"]
    compiler += [f"-I{ROOT}/tests", f'-DSTANDIN_FOLDER="{STANDIN.parent}"']
    compiler += [f"-isystem{folder}" for folder in toolchain()["include"].split(";")]
    gpu, job = tmp_path / STANDIN.name, tmp_path / "job"
    run(*compiler, "-shared", "-fPIC", *(ROOT / "tests" / "standin").glob("*.cpp"), "-ldl", "-o", gpu)
    run(*compiler, ROOT / "tests" / "shim" / "linked_job.cpp", gpu, "-ldl", "-o", job)

    def run_under(shim, **options):
        env = {"LD_PRELOAD": shim, "TCWATCH_OUTPUT": tmp_path / "out", "TCWATCH_LABELS": "team=vision"}
        return run(*loader, job, "shapes", 1, 10, env=env, **options)

    assert "GLIBC_2." in run_under(SHIM, expect=1).stderr
    run_under(ROOT / "dist" / "x86_64" / "libtcwatch.so")
    [report] = (json.loads(path.read_text()) for path in (tmp_path / "out").glob("*.json"))
    assert (report["summary"]["calls"], report["ops"][0]["evidence"]) == (10, "machine_code")
    assert fleet_of(tmp_path / "out")["groups"][0]["key"] == "vision"
