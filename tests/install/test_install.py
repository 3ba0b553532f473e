"""`cmake --install`, and what configuring says of a missing part. check_packages.py has the slow checks."""

import shutil

import pytest
from install.installed import JOB, check_installation
from support.harness import BUILD, ROOT, SHIM, checked_report, run


def test_an_installation_can_be_moved_anywhere(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    moved = (tmp_path / "first").rename(tmp_path / "with space:and $LIB")
    shim = check_installation(moved, tmp_path)

    (tmp_path / "link").symlink_to(moved / "bin" / "tcwatch")
    assert run(tmp_path / "link", "--print-preload").stdout == f"{shim}\n"
    (shim.parent / "tcwatch" / "libtcwatch-guard.so").unlink()
    refused = run(tmp_path / "link", "run", "--dry-run", "t4", "--", "touch", "saved", cwd=tmp_path, expect=2)
    assert "libtcwatch-guard.so is missing" in refused.stderr


def test_the_shim_works_alone(tmp_path):
    copy = shutil.copy(SHIM, tmp_path)
    null_device = SHIM.parent / "tcwatch" / "libcuda.so.1"
    run(*JOB, cwd=tmp_path, env={"LD_PRELOAD": f"{copy}:{null_device}", "TCWATCH_DRY_RUN": "t4"})
    (report,) = (tmp_path / "tcwatch-out").glob("*.json")
    assert checked_report(report.read_text())["summary"]["calls"] == 3


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        ("tcwatch_dependency(absent absent.h libabsent-dev)", "libabsent-dev"),
        ("tcwatch_cuda_header(cudnn absent.h)", "TCWATCH_CUDA_ROOT"),
    ],
)
def test_a_missing_part_is_named_with_its_remedy(call, remedy, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(probe CXX)
        include("{ROOT}/cmake/Dependencies.cmake")
        include("{ROOT}/cmake/Cuda.cmake")
        {call}""")
    said = run("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-DTCWATCH_FETCH=OFF", expect=1).stderr
    assert all(words in said for words in ["absent", "scripts/setup", remedy])
