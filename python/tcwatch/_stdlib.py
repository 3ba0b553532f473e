"""Keeps tcwatch's imports and the job's apart. A job may have an `html.py` or a `json.py` of its own."""

# Python has loaded these before it looks at any of the job's folders.
import _thread
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_machinery = sys.modules["_frozen_importlib"]
PathFinder = sys.modules["_frozen_importlib_external"].PathFinder


class only_stdlib:
    """Inside it, this thread imports from the standard library alone. Afterwards each name means to the job
    what it did before."""

    def __init__(self) -> None:
        library = os.path.dirname(os.__file__)
        self.folders = [library, *(entry for entry in sys.path if str(entry).endswith("/lib-dynload"))]
        self.thread, self.finders = _thread.get_ident(), sys.meta_path
        self.shadowed: set[str] = set()
        self.jobs_modules: dict[str, Any] = {}

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if path is not None or _thread.get_ident() != self.thread:
            return None
        spec = PathFinder.find_spec(name, self.folders)
        if spec is None:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        if not self.is_standard(PathFinder.find_spec(name)):
            self.shadowed.add(name)
        return spec

    def is_standard(self, spec: "Any") -> bool:
        if spec is None or not spec.has_location:
            return True
        folder = os.path.dirname(spec.origin)
        return (os.path.dirname(folder) if spec.submodule_search_locations else folder) in self.folders

    def take_shadowed(self) -> "dict[str, Any]":
        names = [name for name in list(sys.modules) if name.partition(".")[0] in self.shadowed]
        return {name: sys.modules.pop(name) for name in names}

    def __enter__(self) -> None:
        for name, module in list(sys.modules.items()):
            has_standard_name = "." not in name and PathFinder.find_spec(name, self.folders)
            if has_standard_name and not self.is_standard(getattr(module, "__spec__", None)):
                self.shadowed.add(name)
        self.jobs_modules = self.take_shadowed()
        # A new list, since another thread may be going through this one.
        sys.meta_path = [_machinery.BuiltinImporter, _machinery.FrozenImporter, self, *self.finders]

    def __exit__(self, *exception: object) -> None:
        sys.meta_path, self.thread = self.finders, 0
        self.take_shadowed()
        sys.modules.update(self.jobs_modules)
