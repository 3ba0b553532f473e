"""What `tcwatch run` does to a Python as it starts."""

import os
import sys

import pytest
from support.harness import run, tcwatch


def python_under_tcwatch(code, folder, **options):
    return tcwatch("run", "--", sys.executable, "-c", code, cwd=folder, **options)


def test_the_package_can_be_imported(tmp_path):
    result = python_under_tcwatch("import tcwatch; print(tcwatch.__file__)", tmp_path)
    assert result.stdout.endswith("/tcwatch/__init__.py\n")


def test_nothing_is_imported_that_the_job_did_not_ask_for(tmp_path):
    code = "import sys; print(sorted(sys.modules), sys.path, sys.builtin_module_names)"
    result = python_under_tcwatch(code, tmp_path)
    assert result.stdout == run(sys.executable, "-c", code).stdout
    assert "sitecustomize" not in result.stderr


def test_the_users_sitecustomize_runs_once_under_its_own_name(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text("print('mine', __name__); answer = 42")
    code = "import sitecustomize, tcwatch; print(sitecustomize.answer)"
    result = python_under_tcwatch(code, tmp_path, env={"PYTHONPATH": tmp_path / "site"})
    assert result.stdout == "mine sitecustomize\n42\n"


def test_an_error_in_the_users_sitecustomize_is_still_shown(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import absent_module")
    result = python_under_tcwatch("import tcwatch", tmp_path, env={"PYTHONPATH": tmp_path})
    assert "No module named 'absent_module'" in result.stderr


def test_pythonpath_stays_as_the_job_had_it(tmp_path):
    show = ["sh", "-c", 'echo "${PYTHONPATH-unset}"']
    assert tcwatch("run", "--", "env", "-u", "PYTHONPATH", *show, cwd=tmp_path).stdout == "unset\n"
    assert tcwatch("run", "--", *show, cwd=tmp_path, env={"PYTHONPATH": "src"}).stdout == "src\n"


@pytest.mark.parametrize(
    "python", [sys.executable, *filter(None, os.environ.get("TCWATCH_TEST_PYTHONS", "").split(":"))]
)
@pytest.mark.parametrize("flags", [[], ["-I"], ["-X", "dev"]])
def test_the_package_reaches_a_child_with_a_path_of_its_own(python, flags, tmp_path):
    code = "import sys; print(sys.version_info < (3, 9) or bool(__import__('tcwatch')._shim.library))"
    result = tcwatch("run", "--", "env", "PYTHONPATH=src", python, *flags, "-c", code, cwd=tmp_path)
    assert (result.stdout, "Warning" in result.stderr) == ("True\n", False)


@pytest.mark.parametrize("first", ["tcwatch", "html, json"])
def test_the_jobs_files_are_neither_run_nor_displaced(first, tmp_path):
    for name in "html", "json", "subprocess", "token", "selectors", "msvcrt":
        (tmp_path / f"{name}.py").write_text(f"print('ran {name}'); mine = True")
    code = f"import {first}; import tcwatch; print(tcwatch.report().findings); "
    code += "import html, json; print(html.mine, json.mine)"
    lines = python_under_tcwatch(code, tmp_path).stdout.splitlines()
    assert sorted(lines) == ["True True", "[]", "ran html", "ran json"]


def test_attaching_to_a_package_runs_none_of_the_jobs_files(tmp_path):
    (tmp_path / "torch.py").write_text("class version: cuda = None")
    for name in "html", "operator", "ast":
        (tmp_path / f"{name}.py").write_text(f"print('ran {name}')")
    result = python_under_tcwatch("import torch, sys; print('tcwatch._operators' in sys.modules)", tmp_path)
    assert (result.stdout, "cannot attach" in result.stderr) == ("True\n", False)


def test_the_plugin_asks_for_nothing_that_pluggy_0_13_lacks(tmp_path):
    (tmp_path / "test_it.py").write_text("def test_nothing(): pass")
    code = """
import pytest, sys
newer = pytest.hookimpl
def older(hookwrapper=False, optionalhook=False, tryfirst=False, trylast=False):
    return newer(hookwrapper=hookwrapper, optionalhook=optionalhook, tryfirst=tryfirst, trylast=trylast)
pytest.hookimpl = lambda *a, **k: (
    older if "tcwatch" in sys._getframe(1).f_globals["__name__"] else newer
)(*a, **k)
sys.exit(pytest.main(["-p", "no:cacheprovider"]))
"""
    assert (
        "1 passed" in python_under_tcwatch(code, tmp_path, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}).stdout
    )
