"""C programs that use their process in unusual ways run under the shim as they do without it."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from shim.jobs import SANITIZER, cc, codes, gemms, library
from support.harness import TCWATCH, report_of, run, tcwatch

pytestmark = pytest.mark.skipif(bool(SANITIZER), reason="these programs choose their own runtime")

PRELUDE = """
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>
int cublasSgemm_v2(void*, int, int, int, int, int, void*, void*, int, void*, int, void*, void*, int);
static int gemm(int m) { return cublasSgemm_v2(0, 0, 0, m, 64, 64, 0, 0, m, 0, 64, 0, 0, m); }
"""


@pytest.fixture
def program(jobs):
    def build(source, *flags):
        cublas = library(jobs.folder / "libcublas.so", "int cublasSgemm_v2() { return 0; }")
        path = jobs.folder / "job"
        cc("-g", "-pthread", "-o", path, cublas, "-Wl,-rpath,$ORIGIN", *flags, source=PRELUDE + source)
        return path

    return build


def calls(report):
    return {m: op["calls"] for m, op in gemms(report).items()}


def test_a_program_with_address_sanitizer_starts_and_keeps_its_checks(jobs, program):
    job = program(
        "int main(int n) { char* p = malloc(1); gemm(64); p[n - 1] = 0; free(p); }", "-fsanitize=address"
    )
    jobs.run(job)
    assert calls(jobs.report()) == {64: 1}
    assert "heap-buffer-overflow" in jobs.run(job, "overflow", expect=1).stderr


def test_run_also_starts_one_that_has_its_own_sanitizer_defaults(jobs, program):
    source = 'const char* __asan_default_options() { return "exitcode=9"; } int main() { gemm(64); }'
    tcwatch("run", "-o", jobs.output, "--", program(source, "-fsanitize=address"))
    assert calls(report_of(jobs.output)) == {64: 1}


def test_thread_sanitizer_reports_only_the_programs_own_races(jobs, program):
    source = """
        int shared, racy;
        void* work(void* p) { if (racy) ++shared; for (int m = 8; m < 1600; m += 8) gemm(m); return p; }
        int main(int n) {
          pthread_t threads[4];
          racy = n > 1;
          for (int i = 0; i < 4; ++i) pthread_create(threads + i, 0, work, 0);
          for (int i = 0; i < 4; ++i) pthread_join(threads[i], 0);
        }"""
    # Older runtimes cannot start under the address randomisation of newer kernels.
    job = "setarch", "-R", program(source, "-fsanitize=thread")
    if run(*job, expect=None).returncode != 0:
        pytest.skip("ThreadSanitizer does not start here")
    assert "ThreadSanitizer" not in jobs.run(*job).stderr
    assert jobs.report()["summary"]["calls"] == 4 * 199
    assert "global 'shared'" in jobs.run(*job, "racy", expect=66).stderr


def test_a_deep_bound_plugin_that_finds_a_hook_can_call_it_unharmed(jobs):
    plugin = """#define _GNU_SOURCE
        #include <dlfcn.h>
        int probe() { void* handle; return ((int (*)())dlsym(RTLD_DEFAULT, "cublasCreate_v2"))(&handle); }"""
    path = library(jobs.folder / "plugin.so", plugin)
    result = jobs.python(f"import ctypes, os; print(ctypes.CDLL('{path}', os.RTLD_DEEPBIND).probe())")
    assert (result.stdout, "no loaded library defines it" in result.stderr) == ("1\n", True)


def test_a_process_ends_with_its_last_thread(jobs, program):
    source = """
        void* work(void* p) { usleep(1200000); gemm(128); puts("worker"); return p; }
        int main() { pthread_t thread; gemm(64); pthread_create(&thread, 0, work, 0); pthread_exit(0); }"""
    assert run(program(source), env=jobs.environment(), timeout=30).stdout == "worker\n"
    report = jobs.report()
    assert (calls(report), report["sources"][0]["exit"]) == ({64: 1, 128: 1}, {"code": 0})
    assert gemms(report)[128]["call_sites"][0]["function"] == "gemm"


def test_a_pending_cancellation_waits_for_the_programs_own_cancellation_point(jobs, program):
    source = """
        void* work(void* p) {
          pthread_cancel(pthread_self());
          for (int m = 8; m <= 4000; m += 8) gemm(m);
          pthread_testcancel();
          return p;
        }
        int main() {
          pthread_t thread;
          void* result;
          pthread_create(&thread, 0, work, 0);
          pthread_join(thread, &result);
          return result != PTHREAD_CANCELED;
        }"""
    jobs.run(program(source))
    assert jobs.report()["summary"]["calls"] == 500


SMALL_STACKS = """
#include <sys/mman.h>
#include <ucontext.h>
void* work(void* p) { for (int m = 8; m <= 80; m += 8) gemm(m), gemm(m); return p; }
int main(int n, char** words) {
  if (*words[1] == 'l') gemm(8000);
  if (*words[1] == 't') {
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, sysconf(_SC_THREAD_STACK_MIN));
    return pthread_create(&thread, &small, work, 0) || pthread_join(thread, 0);
  }
  static ucontext_t home, fiber;
  char* memory = mmap(0, 2 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(memory + (1 << 20), 1 << 20, PROT_READ | PROT_WRITE);
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = memory + (1 << 20), .ss_size = 8 << 10};
  fiber.uc_link = &home;
  makecontext(&fiber, work, 0);
  return swapcontext(&home, &fiber);
}"""


@pytest.mark.parametrize("where", ["fiber", "later fiber", "thread"])
def test_calls_fit_a_small_stack_and_keep_their_call_site(jobs, program, where):
    jobs.run(program(SMALL_STACKS, "-Wl,-z,now"), where)
    op = gemms(jobs.report())[80]
    assert (op["calls"], op["call_sites"][0]["function"]) == (2, "gemm")


@pytest.mark.parametrize(
    "take", ["close(2); open(words[1], flags, 0644)", "dup2(open(words[1], flags, 0644), 2)"]
)
def test_a_file_that_takes_descriptor_2_gets_nothing(jobs, program, take):
    job = program(f"int main(int n, char** words) {{ int flags = O_WRONLY | O_CREAT; {take}; gemm(64); }}")
    jobs.run(job, "data", TCWATCH_TRACE="not understood")
    assert ((jobs.folder / "data").read_text(), calls(jobs.report())) == ("", {64: 1})


@pytest.mark.parametrize("ending", ["exit", "kill"])
@pytest.mark.parametrize("damage", [b"", b"\xff" * 100_000], ids=["emptied", "overwritten"])
def test_nothing_done_to_the_output_folder_reaches_the_job(jobs, program, damage, ending):
    source = """int main() {
        gemm(64); puts(""); fflush(0); getchar();
        for (int m = 64; m < 4064; m += 8) gemm(m);
        puts(""); fflush(0); getchar();
    }"""
    # The temporary folder may lie within the output folder.
    (jobs.output / "tmp").mkdir(parents=True)
    command = [TCWATCH, "run", "-o", jobs.output, "--"] * (ending == "kill") + [program(source)]
    environment = os.environ | jobs.environment(TMPDIR=str(jobs.output / "tmp"))
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        files = [path for path in jobs.output.rglob("*") if path.is_file()]
        assert files
        for path in files:
            path.write_bytes(damage)
        os.write(job.stdin.fileno(), b"\n")
        job.stdout.readline()
        if ending == "kill":
            job.terminate()
            job.wait()
    assert job.returncode == (-signal.SIGTERM if ending == "kill" else 0)
    assert report_of(jobs.output)["summary"]["calls"] == 501


@pytest.mark.parametrize("spare_kilobytes", [0, 40, 200, 2000])
def test_a_process_at_its_memory_limit_leaves_one_capture_that_does_not_pass(jobs, program, spare_kilobytes):
    source = """int main(int n, char** words) {
        long pages;
        free(malloc(100000));
        fscanf(fopen("/proc/self/statm", "r"), "%ld", &pages);
        struct rlimit limit = {pages * getpagesize() + atol(words[1]) * 1024, RLIM_INFINITY};
        setrlimit(RLIMIT_AS, &limit);
        for (int m = 8; m <= 80000; m += 8) if (gemm(m)) return 1;
    }"""
    result = jobs.run(program(source), spare_kilobytes, TCWATCH_QUIET="1")
    assert (len(jobs.captures()), result.stderr.count("was not recorded")) == (1, 1)
    assert "out of memory" in result.stderr
    if jobs.captures()[0].stat().st_size == 0:
        assert "could not write the capture" in tcwatch("check", jobs.output, expect=2).stderr
    else:
        assert "internal_error" in codes(report_of(jobs.output))
        assert "incomplete" in tcwatch("check", jobs.output, expect=3).stdout


HUNG_SERVER = """
#include <signal.h>
#include <unistd.h>
int server_is_gone;
static void wait_for_server() {
  sigset_t all; sigfillset(&all); sigprocmask(SIG_SETMASK, &all, 0);
  for (;;) pause();
}
int renameat(int, const char*, int, const char*);
int rename(const char* from, const char* to) {
  if (server_is_gone) wait_for_server();
  return renameat(-100, from, -100, to);
}
"""
ENDINGS = """
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
extern int server_is_gone;
void leave(int number) { _exit(7); }
int main(int count, char** words) {
  int is_parent = !strcmp(words[1], "parent"), worker = is_parent ? fork() : 0;
  if (worker == 0) gemm(64);
  if (is_parent && worker == 0) raise(SIGSTOP);
  if (worker > 0) { waitpid(worker, 0, WUNTRACED); kill(worker, SIGKILL); wait(0); }
  server_is_gone = 1;
  if (!strcmp(words[1], "_exit")) { signal(SIGTERM, leave); raise(SIGTERM); }
  return is_parent ? 0 : 7;
}"""


def test_a_file_server_that_hangs_does_not_keep_a_process_from_ending(jobs, program):
    job = program(ENDINGS, library(jobs.folder / "libserver.so", HUNG_SERVER))
    statuses = {"exit": 7, "_exit": 7, "parent": 0}
    # Side by side, since each waits out its deadline.
    with ThreadPoolExecutor(len(statuses)) as pool:
        list(pool.map(lambda how: jobs.run(job, how, expect=statuses[how]), statuses))
    assert calls(report_of(jobs.output, "--run", "all")) == {64: len(statuses)}
