"""Usage: python -m gpu_check.jobs MODULE.FUNCTION JSON_ARGUMENTS"""

import faulthandler
import importlib
import json
import os
import signal
import sys
import traceback

from . import Refused, tell

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("error: the kit needs Python 3.9")

if __name__ == "__main__":
    # The log then says where a job crashed, or where it stood when its time ran out.
    faulthandler.enable()
    faulthandler.register(signal.SIGTERM, chain=True)
    module, function = sys.argv[1].split(".")
    try:
        getattr(importlib.import_module(f".{module}", __package__), function)(*json.loads(sys.argv[2]))
    except Refused as error:
        tell(refused=str(error))
    except Exception:
        traceback.print_exc()
        os._exit(1)
    if module.startswith("probe_"):
        os._exit(0)  # at exit, CUPTI would call back into a Python that has ended
