"""Loads tcwatch's parts into a job, each just after the job itself imports the package that it serves.

Under `tcwatch run`, the shim (interpose/python_start.cpp) runs this where `site` imports `sitecustomize`. It
imports nothing new, and then hands over to the job's own module of that name.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = sys._getframe().f_code.co_filename.rpartition("/")[0]
# Each of tcwatch's modules here has a function `attach(package)`.
AFTER_IMPORT = {
    "_pytest.config": "tcwatch._pytest_start",
    "torch._inductor.graph": "tcwatch._inductor",
    "torch._inductor.utils": "tcwatch._inductor",
    "torch": "tcwatch._operators",
    "torch.nn.attention.bias": "tcwatch._causal_bias",
    "torch.optim.optimizer": "tcwatch._steps",
    "torch._inductor.runtime.triton_heuristics": "tcwatch._triton",
    "triton.runtime.jit": "tcwatch._triton",
}
# These follow once PyTorch is whole, where the variable is set.
ON_REQUEST = {"TCWATCH_FIXES": "tcwatch._given_fixes", "TCWATCH_TRIAL": "tcwatch._trial"}


def attach(name: str, package: "Any") -> None:
    """A fault of tcwatch must not fail the job's import."""
    modules = [AFTER_IMPORT.pop(name)] if name in AFTER_IMPORT else []
    if modules and name == "torch":
        modules += [
            module for variable, module in ON_REQUEST.items() if variable in sys.modules["os"].environ
        ]
    for module in modules:
        try:
            with __import__("tcwatch._stdlib", fromlist=["only_stdlib"]).only_stdlib():
                part = __import__(module, fromlist=["attach"])
            part.attach(package)
        except Exception as error:
            sys.stderr.write(f"tcwatch: warning: cannot attach to {name}: {error!r}\n")


class ImportWatcher:
    """Finds only tcwatch. Any other spec and loader stay those that the job would have had."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name == "tcwatch":
            return sys.modules["_frozen_importlib_external"].PathFinder.find_spec(name, [FOLDER])
        if name not in AFTER_IMPORT:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is not None:
            self.watch(name, spec.loader)
        return spec

    def watch(self, name: str, loader: "Any") -> None:
        def exec_module(module: "Any") -> None:
            del loader.exec_module
            loader.exec_module(module)
            attach(name, module)

        # A loader that serves many modules, such as an archive's, is left alone.
        if getattr(loader, "name", None) == name:
            loader.exec_module = exec_module


sys.meta_path.insert(0, ImportWatcher())
sys.builtin_module_names = tuple(name for name in sys.builtin_module_names if name != "sitecustomize")
__import__("sitecustomize")
raise ModuleNotFoundError(name="sitecustomize")  # which `site` expects, and ignores
