"""tcwatch.report() and the pytest plugin, on the null device and without the shim."""

import json
import shutil
import sys
import textwrap

import pytest
from support.harness import ROOT, checked_report, run, tcwatch

UNWATCHED = {"PYTHONPATH": ROOT / "python"}
GEMMS = """
import ctypes, tcwatch
cuda = ctypes.CDLL(None)

def multiply(tf32):
    handle, matrix, one = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.pointer(ctypes.c_float(1))
    cuda.cublasCreate_v2(ctypes.byref(handle))
    cuda.cublasSetMathMode(handle, 3 if tf32 else 0)
    cuda.cudaMalloc(ctypes.byref(matrix), ctypes.c_size_t(1 << 26))
    n = 2048
    assert cuda.cublasSgemm_v2(handle, 0, 0, n, n, n, one, matrix, n, matrix, n, one, matrix, n) == 0
"""


def write(path, code):
    path.write_text(GEMMS + textwrap.dedent(code))
    return path


def dry_run(folder, *words, **options):
    return tcwatch("run", "--dry-run", "a100", "--", *words, cwd=folder, **options)


def test_a_report_of_the_process_so_far(tmp_path):
    job = """
        import json
        before = tcwatch.report()
        with tcwatch.region("step"):
            multiply(tf32=False)
        first = tcwatch.report()
        multiply(tf32=True)
        try:
            tcwatch.report("stpe")
        except tcwatch.Error as error:
            unknown = str(error)
        reports = [before, first, tcwatch.report(), tcwatch.report(region="step")]
        finding = first.findings[0]
        dicts = [each.to_dict() for each in reports]
        print(json.dumps([dicts, finding.cause, finding["fix"], str(first), unknown]))
        """
    reports, cause, fix, text, unknown = json.loads(
        dry_run(tmp_path, sys.executable, write(tmp_path / "job.py", job)).stdout
    )
    assert [checked_report(json.dumps(each))["summary"]["calls"] for each in reports] == [0, 1, 2, 1]
    assert [each["warnings"] for each in reports[1:]] == [[]] * 3
    assert cause == "tf32_off"
    assert fix.split()[0] in text
    assert unknown == "no GPU work was seen in the region 'stpe'. The regions are: 'step'"


def test_without_the_shim_a_region_does_nothing_and_a_report_gives_the_command(tmp_path):
    job = """
        @tcwatch.region("step")
        def step(x):
            with tcwatch.region("inner"):
                return x + 1
        print(step(1), step.__name__)
        tcwatch.report()
        """
    result = run(sys.executable, write(tmp_path / "job.py", job).name, cwd=tmp_path, env=UNWATCHED, expect=1)
    assert result.stdout == "2 step\n"
    assert "`tcwatch run -- python job.py`" in result.stderr


SUITE = """
    import pytest

    @pytest.mark.tensor_cores
    def test_slow(): multiply(tf32=False)

    @pytest.mark.tensor_cores
    def test_fast(): multiply(tf32=True)

    @pytest.mark.tensor_cores(suppress=["cause=tf32_off,reason=needs every bit"])
    def test_meant(): multiply(tf32=False)

    @pytest.mark.tensor_cores
    def test_idle(): pass

    @pytest.mark.tensor_cores
    def test_own_failure(): raise KeyError("mine")

    def test_unmarked(): multiply(tf32=False)
    """
PYTEST = [sys.executable, "-m", "pytest", "-rA", "--strict-markers", "-W", "error", "-p", "no:cacheprovider"]


def outcomes(output):
    lines = [line.split() for line in output.splitlines() if line.startswith(("PASSED", "FAILED"))]
    return {words[1].removeprefix("test_suite.py::test_"): words[0] for words in lines}


def test_a_marked_test_fails_as_check_would(tmp_path):
    output = dry_run(tmp_path, *PYTEST, write(tmp_path / "test_suite.py", SUITE).name, expect=1).stdout
    failed, passed = ["slow", "idle", "own_failure"], ["fast", "meant", "unmarked"]
    assert outcomes(output) == dict.fromkeys(failed, "FAILED") | dict.fromkeys(passed, "PASSED")
    assert all(words in output for words in ["tf32_off", "Fix", "no GPU work was seen", "KeyError: 'mine'"])
    tcwatch("check", tmp_path / "tcwatch-out", "--region", "test_suite.py::test_unmarked", expect=1)


ELSEWHERE = """
    import multiprocessing, subprocess, pytest, tcwatch
    from concurrent.futures import ThreadPoolExecutor
    from unittest import mock

    pytestmark = pytest.mark.tensor_cores

    @pytest.fixture(scope="module")
    def pool():
        with multiprocessing.get_context("spawn").Pool(1) as workers:
            workers.apply(multiply, (False,))
            yield workers

    @pytest.fixture
    def disturbed(monkeypatch):
        monkeypatch.chdir("/")
        monkeypatch.setenv("PATH", "")
        monkeypatch.setattr(subprocess.Popen, "communicate", mock.Mock())
        for name in "run", "Popen":
            monkeypatch.setattr(subprocess, name, mock.Mock())
        import signal
        before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        yield
        signal.signal(signal.SIGCHLD, before)

    @pytest.mark.parametrize("tf32", [True, False])
    def test_child(tf32):
        child = multiprocessing.get_context("spawn").Process(target=multiply, args=(tf32,))
        child.start(); child.join()

    @pytest.mark.parametrize("tf32", [True, False])
    def test_old_worker(pool, tf32):
        multiply(True)
        pool.apply(multiply, (tf32,))

    @pytest.mark.parametrize("tf32", [False, True])
    def test_thread(tf32):
        multiply(True)
        with ThreadPoolExecutor(1) as threads:
            threads.submit(tcwatch.region("own")(multiply), tf32).result()

    @pytest.mark.tensor_cores(config="tcwatch.toml")
    @pytest.mark.parametrize("tf32", [True, False])
    def test_fixtures(disturbed, tf32):
        multiply(tf32)
    """


def test_a_marked_test_is_judged_by_all_of_its_work_and_no_other(tmp_path):
    (tmp_path / "tcwatch.toml").write_text("version = 1")
    output = dry_run(tmp_path, *PYTEST, write(tmp_path / "test_suite.py", ELSEWHERE).name, expect=1).stdout
    assert outcomes(output) == {
        f"{name}[{tf32}]": "PASSED" if tf32 else "FAILED"
        for name in ("child", "old_worker", "thread", "fixtures")
        for tf32 in (True, False)
    }
    assert output.count("Check failed: 1 finding") >= 4


def test_without_the_shim_a_marked_test_is_skipped(tmp_path):
    write(tmp_path / "test_suite.py", SUITE)
    output = run(
        *PYTEST, "-p", "tcwatch.pytest_plugin", "-k", "not unmarked", cwd=tmp_path, env=UNWATCHED
    ).stdout
    assert "5 skipped" in output
    assert "tcwatch run --dry-run h100 -- pytest" in output


@pytest.mark.full
def test_a_notebook_shows_the_report(tmp_path):
    pytest.importorskip("nbclient", reason="needs nbclient and ipykernel")
    api = pytest.importorskip("playwright.sync_api")
    cell = GEMMS + "multiply(tf32=False)\ntcwatch.report()"
    runner = f"""
        import nbclient, nbformat
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell({cell!r})])
        nbclient.execute(notebook, km=None)
        print(notebook.cells[0].outputs[0].data["text/html"])
        """
    shown = dry_run(tmp_path, sys.executable, "-c", textwrap.dedent(runner)).stdout
    with api.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_content(shown)
        assert "tf32_off" in page.frame_locator("iframe").locator("#findings").inner_text()
