"""However a program reaches a library, it gets that library, and its own lookups work as before."""

import pytest
from shim.jobs import cc, gemms, library, printed_warnings
from support.harness import run

SGEMM = (
    "int cublasSgemm_v2(void*, int, int, int, int, int, void*, void*, int, void*, int, void*, void*, int);"
)
ARGUMENTS = "0, 0, 0, m, 64, 64, 0, 0, 64, 0, 64, 0, 0, 64"
PLUGIN = f"{SGEMM} int work(int m) {{ return cublasSgemm_v2({ARGUMENTS}); }}"


def cublas(folder, major):
    """Its GEMM returns its major version."""
    name = f"libcublas.so.{major}"
    (folder / "versions").write_text(f"{name} {{ global: *; }};")
    source = f"""int cublasSgemm_v2() {{ return {major}; }}
                 int cublasGetProperty(int which, int* value) {{ *value = which ? 0 : {major}; return 0; }}"""
    return library(folder / name, source, f"-Wl,--version-script={folder / 'versions'}")


@pytest.fixture(scope="module")
def majors(tmp_path_factory):
    folder = tmp_path_factory.mktemp("majors")
    for major in 11, 12, 13:
        library(folder / f"plugin{major}.so", PLUGIN, cublas(folder, major), "-Wl,-rpath,$ORIGIN")
    return folder


@pytest.mark.parametrize("first_scope", ["RTLD_LOCAL", "RTLD_GLOBAL"])
def test_each_caller_reaches_its_own_major(jobs, majors, first_scope):
    script = f"""
        import ctypes
        plugins = {{11: ctypes.CDLL("{majors}/plugin11.so", ctypes.{first_scope})}}
        plugins |= {{major: ctypes.CDLL(f"{majors}/plugin{{major}}.so") for major in (12, 13)}}
        for major, plugin in 2 * [*plugins.items()]:
            looked_up = ctypes.CDLL(f"libcublas.so.{{major}}").cublasSgemm_v2
            m = 100 + major
            print(plugin.work(major), looked_up({ARGUMENTS}))
    """
    assert jobs.python(script, TCWATCH_TRACE="calls").stdout == 2 * "11 11\n12 12\n13 13\n"
    report = jobs.report()
    assert {m: op["calls"] for m, op in gemms(report).items()} == dict.fromkeys(
        [11, 12, 13, 111, 112, 113], 2
    )
    assert report["sources"][0]["libraries"]["cublas"] == "11.0.0, 12.0.0, 13.0.0"


def test_a_plugin_that_takes_an_unloaded_ones_address_reaches_its_own_major(jobs, majors):
    script = f"""
        import ctypes, _ctypes
        for major in 12, 13: ctypes.CDLL(f"{majors}/libcublas.so.{{major}}")
        for major in 12, 13, 12:
            plugin = ctypes.CDLL(f"{majors}/plugin{{major}}.so")
            print(plugin.work(64))
            _ctypes.dlclose(plugin._handle)
    """
    assert jobs.python(script, TCWATCH_TRACE="calls").stdout == "12\n13\n12\n"


PROBE = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
static void show(const char* how, void* handle, const char* name, int m) {
  dlerror();
  int (*function)() = dlsym(handle, name);
  const int error = dlerror() != 0;
  printf("%s %s %s error=%d result=%d\n", WHO, how, name, error, function ? function(ARGUMENTS) : -1);
}
void PROBE(void) {
  show("default", RTLD_DEFAULT, "cublasSgemm_v2", 1);
  show("next", RTLD_NEXT, "cublasSgemm_v2", 2);
  show("program", dlopen(0, RTLD_LAZY), "cublasSgemm_v2", 3);
  show("libc", dlopen("libc.so.6", RTLD_LAZY), "cublasSgemm_v2", 4);
  show("default", RTLD_DEFAULT, "cublasGemmEx", 0);
  show("default", RTLD_DEFAULT, "cuptiSubscribe", 0);
  show("next", RTLD_NEXT, "cudnnCreate", 0);
  show("default", RTLD_DEFAULT, "custom", 0);
  show("next", RTLD_NEXT, "custom", 0);
}
""".replace("ARGUMENTS", ARGUMENTS)

HOST = r"""
int main(int count, char** words) {
  probe();
  void* plugin = dlopen("libprobe.so", RTLD_NOW);
  ((void (*)(void))dlsym(plugin, "plugin_probe"))();
  dlopen(words[1], RTLD_NOW | RTLD_GLOBAL);
  probe();
}
"""


@pytest.mark.parametrize("trace", ["calls", "off"])
def test_lookups_give_what_they_gave_without_the_shim(jobs, majors, trace):
    private = jobs.folder / "private"
    below = library(private / "libbelow.so", "int custom() { return 2; }")
    linked = [below, majors / "libcublas.so.13", f"-Wl,-rpath,$ORIGIN:{majors}", "-ldl"]
    source = PROBE + "int custom() { return 1; }"
    library(private / "libprobe.so", source, '-DWHO="plugin"', "-DPROBE=plugin_probe", *linked)
    program = jobs.folder / "host"
    runpath = "-Wl,--enable-new-dtags,-rpath,$ORIGIN/private"
    cc("-o", program, '-DWHO="host"', "-DPROBE=probe", runpath, "-ldl", source=PROBE + HOST)

    plain = run(program, majors / "libcublas.so.13").stdout
    assert "plugin next custom error=0 result=2" in plain
    assert "host default cublasSgemm_v2 error=1" in plain
    assert jobs.run(program, majors / "libcublas.so.13", TCWATCH_TRACE=trace).stdout == plain
    if trace == "off":
        assert not jobs.output.exists()
    else:
        assert {m: op["calls"] for m, op in gemms(jobs.report()).items()} == {1: 2, 2: 1, 3: 1}


@pytest.mark.parametrize("dispatcher", ["libcudnn.so.9", "libframework_stub.so"])
def test_a_library_that_dispatches_by_name_does_not_loop(jobs, dispatcher):
    inner = library(jobs.folder / "libcudnn_graph.so.9", "int cudnnBackendExecute() { return 0; }")
    source = f"""#include <dlfcn.h>
        int cudnnBackendExecute(void* a, void* b, void* c) {{
          return ((int (*)())dlsym(dlopen("{inner}", RTLD_NOW), "cudnnBackendExecute"))(a, b, c);
        }}"""
    outer = library(jobs.folder / dispatcher, source, "-ldl")
    script = f"import ctypes; print(ctypes.CDLL('{outer}').cudnnBackendExecute(None, None, None))"
    assert jobs.python(script, TCWATCH_TRACE="calls").stdout == "0\n"
    assert jobs.report()["summary"]["calls"] == 1


def test_a_call_from_a_librarys_constructor_is_recorded(jobs, majors):
    source = PLUGIN + "__attribute__((constructor)) static void early(void) { work(64); }"
    early = library(jobs.folder / "libearly.so", source, majors / "libcublas.so.12", f"-Wl,-rpath,{majors}")
    jobs.run("true", preload=[early], TCWATCH_TRACE="calls")
    assert gemms(jobs.report())[64]["calls"] == 1


def test_a_call_that_no_library_defines_fails_with_a_warning(jobs):
    plugin = library(jobs.folder / "plugin.so", PLUGIN)
    result = jobs.python(f"import ctypes; print([ctypes.CDLL('{plugin}').work(64) for _ in 'ab'])")
    [warning] = printed_warnings(result)
    assert (result.stdout, "cublasSgemm_v2 was called, but no loaded library" in warning) == (
        "[1, 1]\n",
        True,
    )
