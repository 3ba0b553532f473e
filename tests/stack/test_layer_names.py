"""Modules' names on each interpreter. The class here keeps its children as torch.nn.Module does."""

import os
import sys
import textwrap

import pytest
from support.harness import TEST_LIB, forbidding, run

PRELUDE = f"""
import ctypes
probes = ctypes.CDLL({str(TEST_LIB / "libcallsite_probe.so")!r})

class Module:
    def __init__(self, work=None, **children):
        self.work = work
        self._modules = children
        self.__dict__

    def __getitem__(self, name):
        return self._modules[name]

    def __call__(self):
        self.work(self) if self.work else probes.probe_layer(1)

class Mixin: pass
class Linear(Mixin, Module): pass
class DistributedDataParallel(Module): pass

def each(module):
    for child in module._modules.values():
        child()
"""


@pytest.fixture(params=[sys.executable, *filter(None, os.environ.get("TCWATCH_TEST_PYTHONS", "").split(":"))])
def probed(request, tmp_path):
    check = "import sys; print((3, 10) <= sys.version_info < (3, 16) and 't' not in sys.abiflags)"
    if run(request.param, "-c", check).stdout != "True\n":
        pytest.skip("this Python's frames are not read")

    def lines(script, under=(), **options):
        (tmp_path / "job.py").write_text(PRELUDE + textwrap.dedent(script))
        output = run(*under, request.param, tmp_path / "job.py", **options).stdout
        return [line.split("\t") for line in output.splitlines()]

    return lines


def test_names_are_those_of_named_modules(probed):
    found = probed("""
        blocks = Module(**{str(i): Module(each, fc=Linear()) for i in range(300)})
        def forward(self):
            self["blocks"]["0"]()
            self["blocks"]["299"]()
            self["t\u00eate \u2192"]()
            probes.probe_layer(1)
        model = Module(forward, blocks=blocks, **{"t\u00eate \u2192": Module()})
        model()
        DistributedDataParallel(each, module=Module(each, _orig_mod=Module(each, module=Linear())))()
        blocks["0"]()
        del model
        blocks["0"]()
        Module(each, block=Module(lambda self: Linear()()))()
        """)
    assert [tuple(line[:2]) for line in found] == [
        ("blocks.0.fc", "Linear"),
        ("blocks.299.fc", "Linear"),
        ("tête →", "Module"),
        ("", ""),  # the root has no name
        ("module", "Linear"),  # wrappers leave no trace
        ("blocks.0.fc", "Linear"),  # its parents are remembered
        ("0.fc", "Linear"),  # while they live
        ("block", "Module"),  # a module made on the spot works for its caller
    ]


def test_a_model_that_another_thread_keeps_changing(probed):
    found = probed("""
        import threading
        block = Module(lambda self: print(probes.probe_layers_quietly(20000, 1)))
        model = Module(lambda self: block(), block=block)
        worker = threading.Thread(target=model)
        worker.start()
        while worker.is_alive():
            for count in (1000, 0):
                model._modules = {"block": model["block"], **{str(i): Module() for i in range(count)}}
        """)
    assert found == [["20000"]]


def test_the_librarys_line_and_the_packages(probed, tmp_path):
    site = tmp_path / "site-packages"
    (site / "zoo" / "models").mkdir(parents=True)
    (site / "zoo" / "trainer.py").write_text("def train(step):\n    step()\n")
    (site / "zoo" / "models" / "mlp.py").write_text("class MLP:\n    def forward(self, f):\n        f(1)\n")
    found = probed(
        """
        import sys, zoo.trainer, zoo.models.mlp
        zoo.trainer.train(lambda: zoo.models.mlp.MLP().forward(probes.probe_layer))
        zoo.trainer.train(lambda: probes.probe_layer(1))
        print("3:MLP.forward" if sys.version_info >= (3, 11) else "3:forward")
        """,
        env={"PYTHONPATH": site},
    )
    assert found[0][2:] == [found[2][0], "zoo.models zoo.trainer"]
    assert found[1][2:] == ["0:", "zoo.trainer"]  # the library is above the user's line


def test_a_sandbox_that_kills_for_process_vm_readv_costs_nothing(probed):
    [found] = probed("Module(each, head=Linear())()", forbidding("process_vm_readv", "kill"))
    assert found[:2] == ["head", "Linear"]


def test_modules_in_a_plain_list_cost_few_reads_and_later_ones_are_still_found(probed):
    *found, [reads] = probed("""
        def reads(): return int(open("/proc/self/io").read().split("syscr:")[1].split()[0])
        def forward(self):
            for layer in self.plain: layer()
        model = Module(forward, blocks=Module(**{str(i): Module(up=Linear()) for i in range(300)}))
        model.plain = [Linear() for _ in range(100)]
        before = reads()
        model()
        spent = reads() - before
        model["blocks"]["7"]._modules["late"] = late = Linear()
        model.plain = [late] * 600
        model()
        ctypes.CDLL(None).fflush(None)
        print(spent)
    """)
    assert (found[0][:2], found[-1][:2]) == (["", ""], ["blocks.7.late", "Linear"])
    assert int(reads) < 100 * 600  # a search reads each of the 600 modules about 15 times
