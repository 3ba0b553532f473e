"""Small profiler traces and Nsight Systems exports, written the way the real tools write them."""

import json
import sqlite3
from contextlib import closing, contextmanager

A100 = {"id": 0, "name": "NVIDIA A100-SXM4-80GB", "computeMajor": 8, "computeMinor": 0, "numSms": 108}
V100 = {"id": 0, "name": "Tesla V100-SXM2-16GB", "computeMajor": 7, "computeMinor": 0, "numSms": 80}
SGEMM = "ampere_sgemm_128x64_tn"
HGEMM = "ampere_fp16_s16816gemm_fp16_128x128_ldg8_f2f_stages_32x5_tn"
FILL = "void at::native::vectorized_elementwise_kernel<4, at::native::FillFunctor<float>>(int)"
HALF = "c10::Half"
PID = 4242


def tensor(sizes, strides=None, dtype="float"):
    """Contiguous, unless `strides` says otherwise."""
    if strides is None:
        strides = [1] * len(sizes)
        for i in reversed(range(len(sizes) - 1)):
            strides[i] = strides[i + 1] * sizes[i + 1]
    return {"Input Dims": sizes, "Input Strides": strides, "Input type": dtype, "Concrete Inputs": ""}


def recorded(arguments):
    def scalar(value):
        text = "" if value is None else str(value)
        return {"Input Dims": [], "Input Strides": [], "Input type": "Scalar", "Concrete Inputs": text}

    rows = [argument if isinstance(argument, dict) else scalar(argument) for argument in arguments]
    return {key: [row[key] for row in rows] for key in rows[0]} if rows else {}


class Trace:
    def __init__(self, *devices, **settings):
        self.settings = {"schemaVersion": 1, **settings}
        if devices:
            self.settings["deviceProperties"] = devices
        self.events = []
        self.now = 1000
        self.thread = PID

    @contextmanager
    def span(self, category, name, args=None):
        event = {"ph": "X", "cat": category, "name": name, "pid": PID, "tid": self.thread, "ts": self.now}
        self.events.append(event)
        self.now += 2
        yield
        self.now += 2
        event.update(dur=self.now - event["ts"], args=args or {})
        self.now += 1

    def operator(self, name, *arguments, sequence=None, without=()):
        args = {key: value for key, value in recorded(arguments).items() if key not in without}
        return self.span("cpu_op", name, args | ({} if sequence is None else {"Sequence number": sequence}))

    def launch(self, *kernels, duration=100, device=0, start=None):
        correlation = len(self.events) + 1
        with self.span("cuda_runtime", "cudaLaunchKernel", {"correlation": correlation}):
            for name in kernels:
                args = {
                    "device": device,
                    "correlation": correlation,
                    "grid": [64, 2, 1],
                    "block": [128, 1, 1],
                }
                times = {"ts": self.now if start is None else start, "dur": duration}
                event = {"ph": "X", "cat": "kernel", "name": name, "pid": device, "tid": 7}
                self.events.append(event | times | {"args": args})
        return self

    def call(self, name, *arguments, kernels=(SGEMM,), without=()):
        with self.operator(name, *arguments, without=without):
            for kernel in kernels:
                self.launch(kernel)
        return self

    def mm(self, size=1024):
        return self.call("aten::mm", tensor([size, 512]), tensor([512, 256]))

    def text(self, **options):
        return json.dumps(self.settings | {"traceEvents": self.events}, **options)

    def write(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.text())
        return path


def global_id(pid, tid=0):
    return 1 << 48 | pid << 24 | tid


def write_export(path, **tables):
    """Each table is a list of rows, given as dictionaries."""
    with closing(sqlite3.connect(path)) as database, database:
        for table, rows in tables.items():
            columns = ["id INTEGER PRIMARY KEY" if name == "id" else f'"{name}"' for name in rows[0]]
            database.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
            marks = ", ".join("?" * len(columns))
            database.executemany(f"INSERT INTO {table} VALUES ({marks})", [[*row.values()] for row in rows])
    return path


def export_tables(range_name="decoder", launches=1):
    """One process that runs an FP32 GEMM inside an NVTX range on an A100."""
    thread = global_id(PID, PID)
    calls = [
        {"start": 100_000 * i, "end": 100_000 * i + 50_000, "correlationId": i}
        for i in range(1, launches + 1)
    ]
    kernel = {"deviceId": 0, "globalPid": global_id(PID), "demangledName": 1}
    return {
        "StringIds": [{"id": 1, "value": SGEMM}, {"id": 2, "value": range_name}],
        "TARGET_INFO_GPU": [{key: A100[key] for key in ("id", "name", "computeMajor", "computeMinor")}],
        "NVTX_EVENTS": [{"start": 0, "end": None, "eventType": 59, "textId": 2, "globalTid": thread}],
        "CUPTI_ACTIVITY_KIND_RUNTIME": [call | {"globalTid": thread} for call in calls],
        "CUPTI_ACTIVITY_KIND_KERNEL": [call | kernel for call in calls],
    }
