"""The sweep's rows: a case, its time, and the operation that the shim saw for it."""

from __future__ import annotations

import csv
import io
import re
from dataclasses import asdict, dataclass

from .part import Json
from .reports import kernels_of, ops_of
from .sweep_cases import Case

# Those of the public timings, which bench/timing reads.
COLUMNS = (
    "gpu,gpu_id,op,dtype,tf32,batch,m,n,k,layout,conv_pass,conv_c,conv_h,conv_w,conv_k,conv_r,conv_s,"
    "pad_h,pad_w,stride_h,stride_w,time_us,timing,kernel,origin"
)
EXTRA_COLUMNS = "offset_a,offset_b,offset_c,groups,heads,sequence,head_size,attention,attention_pass"
REPORT_TYPES = {"tf32": "fp32", "fp8": "fp8_e4m3"}
REPORT_PASSES = {"fwd": "forward", "dgrad": "backward_data", "wgrad": "backward_filter"}
REPORT_TRANSPOSES = {"N": "none", "T": "transpose"}


def plain_name(name: str) -> str:
    """A mangled name without its template arguments. CUTLASS has the kernel's name among those."""
    words: list[tuple[str, str]] = []
    while length := re.match(r"(?:\D*?)(\d+)" if words else r"_Z\D*(\d+)", name):
        end = length.end() + int(length[1])
        words.append((length[0], name[length.end() : end]))
        name = name[end:]
    if not words:
        return name
    inner = [word for _, word in words if word.startswith(("cutlass_", "cutlass3x_"))]
    qualified = next(
        (index for index, (lead, _) in enumerate(words[1:], 1) if not lead.isdigit()), len(words)
    )
    return inner[0] if inner else words[qualified - 1][1]


@dataclass
class Row:
    case: Case
    time_us: float
    tf32: bool  # told by the result's rounding
    op: Json | None = None

    @property
    def main_kernel(self) -> Json | None:
        kernels = kernels_of([self.op] if self.op else [])
        return max(
            kernels, key=lambda each: (each["role"] != "helper", each["gpu_time_ns"] or 0), default=None
        )

    @property
    def kernel(self) -> str:
        return plain_name(self.main_kernel["name"]) if self.main_kernel else ""

    @property
    def on_tensor_cores(self) -> bool | None:
        return self.main_kernel["tensor_core"] if self.main_kernel else None

    @property
    def is_extra(self) -> bool:
        return any(getattr(self.case, name) for name in EXTRA_COLUMNS.split(","))

    def find_op(self, report: Json) -> None:
        case = self.case
        if case.op == "gemm":
            trans_a, trans_b = (REPORT_TRANSPOSES[letter] for letter in case.layout)
            ops = ops_of(
                report,
                "gemm",
                m=case.m,
                n=case.n,
                k=case.k,
                batch=case.batch,
                trans_a=trans_a,
                trans_b=trans_b,
            )
            wanted = [offset or 16 for offset in (case.offset_a, case.offset_b, case.offset_c)]
            ops = [op for op in ops if [op["pointer_alignment"][name] or 16 for name in "abd"] == wanted]
        elif case.conv_pass:
            shape = {"c": case.conv_c, "k": case.conv_k, "input": [case.side] * 2, "groups": case.groups or 1}
            ops = ops_of(
                report, "conv", layout=case.layout.lower(), **shape, **{"pass": REPORT_PASSES[case.conv_pass]}
            )
        else:
            return
        ops = [op for op in ops if op["dtype"]["a"] == REPORT_TYPES.get(case.dtype, case.dtype)]
        # FP32 with and without TF32 differ only in their route.
        alike = [op for op in ops if (op["verdict"] in ("tensor_core", "degraded")) == self.tf32]
        self.op = next(iter(alike or ops), None)

    def cells(self) -> Json:
        case = self.case
        cells = asdict(case) | {
            "dtype": "fp32" if case.dtype == "tf32" else case.dtype,
            "kernel": self.kernel,
        }
        # Attention has several kernels, so its column says what was allowed.
        tf32 = case.dtype == "tf32" if case.attention else self.tf32
        cells |= {"tf32": "yes" if tf32 else "no", "time_us": f"{self.time_us:.3f}", "timing": "graph replay"}
        if case.op == "conv":
            for names, value in (("conv_h conv_w", case.side), ("conv_r conv_s", case.window)):
                cells |= dict.fromkeys(names.split(), value)
            cells |= {
                "pad_h": case.window // 2,
                "pad_w": case.window // 2,
                "stride_h": case.stride,
                "stride_w": case.stride,
            }
        return cells | {"origin": f"gpu-check/{case.origin}"}


def table(rows: list[Row], extra: bool, in_every_row: Json) -> str:
    text = io.StringIO()
    columns = f"{COLUMNS},{EXTRA_COLUMNS}" if extra else COLUMNS
    writer = csv.DictWriter(text, columns.split(","), extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(row.cells() | in_every_row for row in rows if row.is_extra == extra)
    return text.getvalue()
