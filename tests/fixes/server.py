"""Runs inside a dry run, and calls the function that each line of its input names.

PyTorch takes seconds to import, so that is done once. Each request runs in a fork, and has its own capture.
"""

import ctypes
import gc
import importlib
import json
import os
import sys
import traceback

import torch  # noqa: F401


def serve(request):
    os.environ["TCWATCH_OUTPUT"] = request["output"]
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    try:
        request["function"](**request["arguments"])
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


for line in sys.stdin:
    request = json.loads(line)
    module, name = request["function"].split(".")
    request["function"] = getattr(importlib.import_module(module), name)
    gc.freeze()
    child = os.fork()
    if child == 0:
        code = serve(request)
        sys.stdout.flush()
        # Ends the capture, without the second that Python takes to free PyTorch.
        ctypes.PyDLL(None).exit(code)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
