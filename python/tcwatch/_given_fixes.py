"""Applies the file of `tcwatch run --fixes`, as if the job had imported it at its top."""

import os
import sys
import types
from typing import Any


def attach(_: Any) -> None:
    if "tcwatch_fixes" in sys.modules:  # the job's own import of it is what brought PyTorch in
        return
    module = sys.modules["tcwatch_fixes"] = types.ModuleType("tcwatch_fixes")
    module.__file__ = os.environ["TCWATCH_FIXES"]
    try:
        with open(module.__file__, "rb") as file:
            exec(compile(file.read(), module.__file__, "exec"), vars(module))
    except Exception as error:
        sys.stderr.write(f"tcwatch: warning: cannot apply {module.__file__}: {error!r}\n")
