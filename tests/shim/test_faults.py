"""Whatever goes wrong, the job runs on as it would have."""

import os
import re
import subprocess
import sys
import time

import pytest
from shim.jobs import LINKED_JOB, STANDIN, codes, gemms, kernels, library, printed_warnings
from shim.kills import kill_many
from support.harness import SHIM, report_of, run

WORK = 'plan(("alpha", 100)); [gemm(512 + 8 * i) for i in range(200)]; print("done"); raise SystemExit(5)'


def test_a_process_without_gpu_work_gets_no_file_thread_or_output(jobs):
    script = "load(); made(cuda.cublasCreate_v2); print(len(os.listdir('/proc/self/task')))"
    result = jobs.scripted(script, TCWATCH_NVTX="maybe")
    assert (result.stdout, result.stderr, [*jobs.folder.rglob("*")]) == ("1\n", "", [jobs.temporary])


def test_a_child_that_drops_the_preload_is_left_alone(jobs):
    jobs.run("env", f"LD_PRELOAD={STANDIN}", sys.executable, "-c", "from gpu import *; launch('alpha', 1)")
    assert not jobs.output.exists()


@pytest.mark.parametrize("output", ["out", "/proc/nowhere"])
def test_errno_descriptors_and_signals_are_left_alone(jobs, output):
    result = jobs.run(LINKED_JOB, "traces", TCWATCH_OUTPUT=output)
    assert result.stdout == "errno kept\ndescriptors kept\nsignals kept\n"


def test_quiet_prints_nothing(jobs):
    assert jobs.scripted("gemm()", TCWATCH_QUIET="1", STANDIN_FAULT="no_subscribe").stderr == ""
    assert codes(jobs.report()) == ["no_cupti"]


def test_the_output_stays_where_the_job_started(jobs):
    jobs.scripted("os.chdir('/'); gemm()", TCWATCH_OUTPUT="a b/ü/")
    assert len(list((jobs.folder / "a b" / "ü").glob("*.json"))) == 1


@pytest.mark.parametrize("output", ["/proc/nowhere", "/dev/null", "/dev/null/below"])
def test_an_unwritable_folder_gives_one_warning_and_still_the_summary(jobs, output):
    result = jobs.scripted(WORK, expect=5, TCWATCH_OUTPUT=output)
    [warning] = printed_warnings(result)
    assert (output in warning, "TCWATCH_OUTPUT" in warning, result.stdout) == (True, True, "done\n")
    assert (len(result.stderr.splitlines()) > 1, "report in" in result.stderr) == (True, False)


@pytest.mark.parametrize("limit", [0, 70_000])
def test_a_disk_that_fills_gives_one_warning_and_a_readable_capture(jobs, limit):
    script = f"""
        import resource, signal
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))
        {WORK}
    """
    result = jobs.scripted(script, expect=5)
    assert (len(printed_warnings(result)), result.stdout) == (1, "done\n")
    assert [(path.suffix, path.stat().st_size > 0) for path in jobs.output.iterdir()] == [(".tcw", limit > 0)]
    if limit:
        report = report_of(jobs.output)
        assert (0 < report["summary"]["calls"] < 200, codes(report)) == (True, ["incomplete"])


def test_a_folder_that_is_removed_under_the_job_is_written_again(jobs):
    jobs.scripted(f"gemm(); import shutil; shutil.rmtree('out'); {WORK}", expect=5)
    assert report_of(*jobs.captures())["summary"]["calls"] == jobs.report()["summary"]["calls"] == 201


def test_a_standard_error_that_nobody_reads_does_not_end_the_job(jobs):
    reader, writer = os.pipe()
    os.close(reader)
    environment = os.environ | jobs.environment(TCWATCH_TRACE="?")
    assert subprocess.call([LINKED_JOB, "shapes", "1", "1"], env=environment, stderr=writer) == 0
    os.close(writer)


NFS = r"""
#include <string.h>
#include <sys/vfs.h>
int statfs(const char* path, struct statfs* status) {
  status->f_type = strstr(path, "/remote") ? 0x6969 : 0xef53;
  return 0;
}
"""


def test_a_network_filesystem_is_never_mapped(jobs):
    nfs = library(jobs.folder / "libnfs.so", NFS)
    script = "gemm(); print([line.split()[-1] for line in open('/proc/self/maps') if '.tcw' in line][0])"
    for name, used in ("local", True), ("remote", False):
        (jobs.folder / name).mkdir()
        mapped = jobs.scripted(script, preload=[nfs], TMPDIR=str(jobs.folder / name)).stdout.strip()
        assert (mapped.startswith(f"{jobs.folder}/{name}/"), os.path.exists(mapped)) == (used, False)


def test_a_running_job_has_a_readable_capture_and_soon_a_report(jobs):
    command = [
        sys.executable,
        "-c",
        'from gpu import *; plan(("alpha", 9)); gemm(); print(flush=True); input()',
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | jobs.environment(STANDIN), **pipes) as job:
        job.stdout.readline()
        assert report_of(jobs.output)["summary"]["calls"] == 1
        deadline = time.monotonic() + 60
        while not jobs.reports() and time.monotonic() < deadline:
            time.sleep(0.1)
        job.kill()
    assert (kernels(gemms(jobs.report())[1024]), codes(jobs.report())) == ({"alpha": (1, 9)}, ["incomplete"])


def test_random_kills_leave_readable_captures():
    assert max(kill_many(25)) > 0


def test_the_shim_needs_only_the_c_library_and_exports_only_its_hooks():
    needed = re.findall(r"NEEDED.*\[(lib\w+)", run("readelf", "-d", SHIM).stdout)
    assert {"libc"} <= set(needed) <= {"libc", "libm", "libdl", "libpthread"}
    exported = [line.split()[-1] for line in run("nm", "-D", "--defined-only", SHIM).stdout.splitlines()]
    others = {name for name in exported if not name.startswith(("cublas", "cudnn", "cupti"))}
    hooks = (
        "dlsym dlclose InitializeInjection InitializeInjectionNvtx2 _exit _Exit kill __asan_default_options"
    )
    for_python = "shim_path open_region close_region name_line copy_capture begin_test end_test warn "
    for_python += "begin_operator end_operator"
    for_python += " follow_coroutines enter_operator leave_operator note_step"
    assert others == {*hooks.split(), *(f"tcwatch_{name}" for name in for_python.split())}
