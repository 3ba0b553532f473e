"""Each of these builds all of tcwatch, so they run only when named: pytest tests/install/check_packages.py"""

import re
import sys

import pytest
from install.installed import check_installation
from support.harness import ROOT, run

AN_HOUR = 3600


def install(source, folder):
    run(sys.executable, "-m", "venv", folder / "env")
    run(folder / "env" / "bin" / "pip", "install", source, timeout=AN_HOUR)
    shim = check_installation(folder / "env", folder)
    run(folder / "env" / "bin" / "pip", "uninstall", "--yes", "tcwatch")
    assert not shim.exists()


@pytest.mark.parametrize("source", [ROOT, f"git+file://{ROOT}"], ids=["path", "git"])
def test_pip_install(source, tmp_path):
    install(source, tmp_path)


def test_portable_wheel(tmp_path):
    run(ROOT / "scripts" / "portable", "wheel", timeout=AN_HOUR)
    wheel = max(
        (ROOT / "dist").glob("tcwatch-*-py3-none-manylinux_2_28_x86_64.whl"), key=lambda w: w.stat().st_mtime
    )
    install(wheel, tmp_path)


def test_the_shim_builds_for_aarch64():
    run(ROOT / "scripts" / "portable", "aarch64", timeout=AN_HOUR)
    described = run("readelf", "--wide", "--all", ROOT / "dist" / "aarch64" / "libtcwatch.so").stdout
    assert "AArch64" in described
    assert " cublasGemmEx" in described
    assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", described)) <= 28
