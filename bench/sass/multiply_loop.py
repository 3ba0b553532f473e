#!/usr/bin/env python3
"""Counts the multiply loops found in kernels without matrix instructions, by kind of kernel."""

import argparse
import json
import re
import subprocess
from collections import Counter
from pathlib import Path

TCWATCH = Path(__file__).resolve().parents[2] / "build" / "bin" / "tcwatch"
SHORTEST = 200  # instructions; shorter ones are stubs, or too small to matter
# The first pattern that a name matches decides its kind.
KINDS = {
    "GEMM helpers": "split_k_kernel|splitKreduce|reorder|[tT]ranspose|nchwTo|nhwcTo|[pP]adding",
    "tiled CUDA-core GEMM and convolution": r"simt_[sdczi]gemm|_ffma|[sdcz]gemm_\d+x\d+|scudnn_\d",
    "elementwise": "elementwise|multi_tensor_apply",
    "reduction, scan and sort": "[rR]educe|[sS]can|[sS]ort|[tT]op[kK]",
    "normalisation and softmax": "[nN]orm|[sS]oft[mM]ax|bn_[fb]w",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="+", metavar="LIBRARY")
    parser.add_argument("--tcwatch", type=Path, default=TCWATCH)
    arguments = parser.parse_args()
    scan = subprocess.check_output([arguments.tcwatch, "scan", *arguments.libraries, "--format", "json"])
    kinds: dict[str, str] = {}
    counts: Counter[tuple[str, bool]] = Counter()
    for kernel in (kernel for file in json.loads(scan)["files"] for kernel in file["kernels"]):
        if kernel["tensor_core"] is False and kernel["instruction_count"] >= SHORTEST:
            name = kernel["name"]
            if name not in kinds:
                kinds[name] = next((kind for kind, pattern in KINDS.items() if re.search(pattern, name)), "")
            counts[kinds[name], kernel["multiply_loop"]] += 1
    for kind in KINDS:
        marked, total = counts[kind, True], counts[kind, True] + counts[kind, False]
        print(f"{kind}: {marked} of {total} ({marked / max(total, 1):.2%})")


if __name__ == "__main__":
    main()
