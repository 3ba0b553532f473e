import os
import shutil
import sys
import textwrap
from collections import namedtuple
from pathlib import Path

import pytest
from support.harness import TEST_BIN, TEST_LIB, run

PROBE = TEST_LIB / "libcallsite_probe.so"
PROGRAM = Path(__file__).with_name("program.cpp")
Sample = namedtuple("Sample", "file line function scopes backward framework version")
# CDLL releases the GIL around a call, as PyTorch does, and PyDLL keeps it.
PRELUDE = f"import ctypes; probe = ctypes.CDLL({str(PROBE)!r}).probe\n"


def samples(*command, **options):
    lines = run(*command, timeout=120, **options).stdout.splitlines()
    return [Sample(*line.split("\t")) for line in lines]


def sites(*command, **options):
    return [(Path(s.file).name, int(s.line), s.function) for s in samples(*command, **options)]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path


def line_of(comment):
    return next(n for n, line in enumerate(PROGRAM.read_text().splitlines(), 1) if line.endswith(comment))


# TCWATCH_TEST_PYTHONS lists more interpreters, separated by colons.
@pytest.fixture(params=[sys.executable, *filter(None, os.environ.get("TCWATCH_TEST_PYTHONS", "").split(":"))])
def python(request):
    return request.param


def is_supported(python):
    check = "import sys; print((3, 10) <= sys.version_info < (3, 16) and 't' not in sys.abiflags)"
    return run(python, "-c", check).stdout == "True\n"


def test_python_lines_or_none_on_an_unsupported_version(python, tmp_path):
    body = f"""\
        import threading
        class Layer:
            def __init__(self):
                probe()
        def größe_模型():
            yield probe()
        def hot(turn):
            if turn == 499:
                probe()
        def 𠀀():
            ctypes.PyDLL({str(PROBE)!r}).probe()
        Layer()
        list(größe_模型())
        for turn in range(500):
            hot(turn)
        thread = threading.Thread(target=𠀀)
        thread.start()
        thread.join()
        sorted([1], key=lambda _: probe())
        probe()
        """
    script = write(tmp_path / "ü train.py", PRELUDE + textwrap.dedent(body))
    expected = [
        (5, "__init__"),
        (7, "größe_模型"),
        (10, "hot"),
        (12, "𠀀"),
        (20, "<lambda>"),
        (21, "<module>"),
    ]
    if is_supported(python):
        assert sites(python, script) == [(script.name, *site) for site in expected]
    else:
        assert sites(python, script) == [("", 0, "")] * len(expected)


def test_daemon_threads_sample_while_python_exits(python):
    script = f"""
import ctypes, threading, time
for _ in range(2):
    threading.Thread(target=ctypes.CDLL({str(PROBE)!r}).probe_quietly, args=[10**9], daemon=True).start()
time.sleep(0.02)
"""
    assert run(python, "-c", script).stderr == ""


def test_the_gil_is_never_awaited(tmp_path):
    """The sample is taken and printed while the main thread keeps the GIL to the end."""
    script = f"""
import ctypes, os, sys, threading
keeps, releases = ctypes.PyDLL(None), ctypes.CDLL(None)
gate, done = ctypes.create_string_buffer(64), ctypes.create_string_buffer(64)
keeps.sem_init(gate, 0, 0), keeps.sem_init(done, 0, 0)
probe = ctypes.CDLL({str(PROBE)!r}).probe_after
threading.Thread(target=lambda: probe(gate, done)).start()
releases.sem_wait(done)
keeps.sem_post(gate)
keeps.sem_wait(done)
os._exit(0)
"""
    assert sites(sys.executable, write(tmp_path / "gil.py", script)) == [("gil.py", 7, "<lambda>")]


@pytest.fixture
def site(tmp_path):
    """A framework, and a model library that calls it."""
    site = tmp_path / "env" / "lib" / "python3.11" / "site-packages"
    write(site / "torch" / "__init__.py", PRELUDE + "def linear():\n    probe()\n")
    write(site / "zoo" / "__init__.py", "import torch\ndef forward():\n    torch.linear()\n")
    write(site / "zoo" / "__main__.py", "import zoo\nzoo.forward()\n")
    return site


def test_the_users_line_beats_libraries_and_generated_code(site, tmp_path):
    write(tmp_path / f"c{'a2' * 25}b.py", "import zoo\ndef call():\n    zoo.forward()\n")
    script = f"""\
        import concurrent.futures, c{"a2" * 25}b as compiled, zoo
        zoo.forward()
        compiled.call()
        exec(compile("zoo.forward()", "<eval_with_key>.0", "exec"))
        exec("zoo.forward()")
        concurrent.futures.ThreadPoolExecutor().submit(zoo.forward).result()
        """
    found = sites(sys.executable, write(tmp_path / "train.py", script), env={"PYTHONPATH": site})
    assert found == [("train.py", n, "<module>") for n in (2, 3, 4, 5)] + [("__init__.py", 3, "forward")]


def test_a_librarys_model_stands_in_where_the_user_has_no_code(site, tmp_path):
    launcher = write(tmp_path / "env" / "bin" / "zoo", "import zoo\nzoo.forward()\n")
    for start in (["-m", "zoo"], [launcher], ["-c", "import zoo; zoo.forward()"]):
        assert sites(sys.executable, *start, env={"PYTHONPATH": site}) == [("__init__.py", 3, "forward")]
    alone = sites(sys.executable, "-c", "import torch; torch.linear()", env={"PYTHONPATH": site})
    assert alone == [("<string>", 1, "<module>")]


@pytest.mark.parametrize(("installer", "expected"), [("pip", "forward"), ("conda", "<module>")])
def test_a_package_installed_from_a_local_folder_is_the_users(site, tmp_path, installer, expected):
    notes = site / "my_models-1.0.dist-info"
    write(notes / "direct_url.json", '{"dir_info": {}, "url": "file:///home/me/models"}')
    write(notes / "RECORD", "zoo/__init__.py,sha256=x,1\n")
    write(notes / "INSTALLER", installer + "\n")
    script = write(tmp_path / "train.py", "import zoo\nzoo.forward()\n")
    assert samples(sys.executable, script, env={"PYTHONPATH": site})[0].function == expected


@pytest.mark.parametrize(
    ("library", "distribution", "framework"),
    [
        ("jax_plugins/xla_cuda12/xla_cuda_plugin.so", "jaxlib", "jax"),
        ("tensorflow/libtensorflow_framework.so.2", "tensorflow", "tensorflow"),
        ("cupy_backends/cuda/libs/cublas.cpython-311-x86_64-linux-gnu.so", "cupy_cuda12x", "cupy"),
        ("onnxruntime/capi/libonnxruntime_providers_cuda.so", "onnxruntime_gpu", "onnxruntime"),
    ],
)
def test_frameworks_are_known_by_their_libraries(tmp_path, library, distribution, framework):
    for name in (f"{distribution}-1.2.3", "tensorflow_datasets-9", "cupy_xarray-9"):
        (tmp_path / f"{name}.dist-info").mkdir()
    (tmp_path / library).parent.mkdir(parents=True)
    shutil.copy(TEST_LIB / "libcallsite_plugin.so", tmp_path / library)
    [sample] = samples(TEST_BIN / "callsite_dwarf5", tmp_path / library)
    assert (sample.framework, sample.version) == (framework, "1.2.3")


@pytest.mark.parametrize("build", ["dwarf5", "dwarf4"])
def test_a_native_caller_has_its_file_and_line(build):
    [sample] = samples(TEST_BIN / f"callsite_{build}")
    assert sample.file.endswith("tests/stack/program.cpp")
    assert sample[1:] == (str(line_of("// in step")), "model::step", "", "", "", "")


def test_without_debug_information_it_has_its_module():
    assert sites(TEST_BIN / "callsite_symbols") == [("callsite_symbols", 0, "model::step")]
    [(module, line, offset)] = sites(TEST_BIN / "callsite_stripped")
    assert (module, line) == ("callsite_stripped", 0)
    assert run("addr2line", "-Cfe", TEST_BIN / "callsite_symbols", offset[1:]).stdout.startswith(
        "int model::step"
    )


def test_a_sample_does_not_wait_for_dlopen():
    [site] = sites(TEST_BIN / "callsite_dwarf5", TEST_LIB / "libcallsite_plugin.so")
    assert site[:2] == ("program.cpp", line_of("// during dlopen"))


def test_threads_and_forked_children_all_get_samples():
    run(TEST_BIN / "callsite_dwarf5", "fork", timeout=60)


def test_pytorch_operators_and_passes(torch_python, tmp_path):
    """The probe samples whenever PyTorch allocates a result of 37 x 41 floats."""
    script = """\
        import torch, torch.nn.functional as F
        from torch.nn.attention import SDPBackend, sdpa_kernel
        torch.nn.Linear(5, 41)(torch.ones(1, 37, 5))
        weight = torch.ones(37 * 41 + 1)[1:].view(37, 41).requires_grad_()
        (torch.ones(3, 37) @ weight).sum().backward()
        with sdpa_kernel(SDPBackend.MATH):
            F.scaled_dot_product_attention(torch.ones(1, 1, 37, 8), *[torch.ones(1, 1, 41, 8)] * 2)
        torch.backends.mkldnn.enabled = False
        F.conv3d(torch.ones(1, 1, 3, 39, 43), torch.ones(1, 1, 2, 2, 2), dilation=2)
        print(*[""] * 6, torch.__version__, sep="\\t")
        """
    *found, last = samples(torch_python, write(tmp_path / "model.py", script), env={"LD_PRELOAD": PROBE})
    first = {int(sample.line): sample for sample in reversed(found)}
    assert {(Path(s.file).name, s.framework, s.version) for s in found} == {
        ("model.py", "pytorch", last.version)
    }
    assert (first[3].scopes, first[3].backward) == ("aten::addmm aten::linear", "false")
    assert (first[5].scopes, first[5].backward) == ("aten::mm MmBackward0", "true")
    assert first[7].scopes.startswith("aten::bmm aten::matmul aten::_scaled_dot_product_attention_math ")
    assert "aten::slow_conv_dilated3d" in first[9].scopes.split()
