"""What the kit copies from elsewhere, and only a GPU would otherwise show to be wrong."""

import ctypes
import importlib
import re
import sys

import pytest
from shim.jobs import cc
from support.harness import BUILD, ROOT, run


@pytest.fixture
def module():
    return lambda name: importlib.import_module(f"gpu_check.{name}")


def test_its_constants_and_structures_are_those_of_nvidias_headers(module):
    cupti = module("jobs.cupti")
    claims = []
    for name, value in (vars(module("jobs.cuda")) | vars(cupti)).items():
        if name.startswith(("CU_", "CUDA_", "CUBLAS_", "CUPTI_")):
            claims.append(f"{name} == {value}")
        elif name.startswith("CUpti_"):
            for field, kind in value._fields_:
                if not field.startswith("_"):
                    member = "resourceHandle.stream" if field == "resourceHandle" else field
                    claims.append(f"offsetof({name}, {member}) == {getattr(value, field).offset}")
                    claims.append(f"sizeof((({name}*)0)->{member}) == {ctypes.sizeof(kind)}")
    claims += [f"CUPTI_DRIVER_TRACE_CBID_{name} == {number}" for name, number in cupti.LAUNCH_IDS.items()]
    assert len(claims) > 40
    source = "#include <cublas_v2.h>\n#include <cupti.h>\n#include <stddef.h>\n"
    cc("-fsyntax-only", source=source + "".join(f'_Static_assert({claim}, "{claim}");' for claim in claims))


@pytest.mark.parametrize(
    ("file", "constant"), [("jobs/loops.py", "kFirstWindow"), ("parts/soak.py", "kBudget")]
)
def test_it_knows_the_shims_schedule(file, constant):
    [copied] = re.findall(
        rf"= ([\d_]+) .*Schedule::{constant}", (ROOT / "tests/gpu_check" / file).read_text()
    )
    assert f"{constant} = {copied};".replace("_", "'") in (ROOT / "cupti/schedule.hpp").read_text()


def test_the_time_models_bench_reads_the_sweep(module, tmp_path):
    sweep = module("sweep_table")
    rows = [sweep.Row(case, 25.0, case.dtype == "tf32") for case in module("sweep_cases").all_cases()]
    table = tmp_path / "sweep.csv"
    table.write_text(sweep.table(rows, False, {"gpu": "NVIDIA H100 80GB HBM3", "gpu_id": "h100"}))
    script = f"""
import pathlib, measurements
rows = measurements._read(pathlib.Path({str(table)!r}))
assert (measurements.kernel_ns(rows) == 25_000).all()
print(len(rows), *sorted(set(rows["dtype"]) | set(rows["kind"])), *measurements.pairs(rows), sep="\\n")
"""
    read = run(sys.executable, "-Bc", script, cwd=ROOT / "bench" / "timing", env={"TCWATCH_BUILD": BUILD})
    count, *found = read.stdout.splitlines()
    assert int(count) == sum(not row.is_extra for row in rows)
    assert {"tf32", "fp8", "int8", "fp64", "misaligned", "conv"} <= set(found)
    assert {"fp32 to tf32, GEMM", "half to fp8, GEMM", "padding, half", "padding, tf32"} <= set(found)


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("nvjet_hsh_256x128_64x4_1x2_h_bz_coopA_TNT", "nvjet_hsh_256x128_64x4_1x2_h_bz_coopA_TNT"),
        (
            "_ZN7cutlass7Kernel2I38cutlass_80_simt_sgemm_128x64_8x5_nn_a1EEvNT_6ParamsE",
            "cutlass_80_simt_sgemm_128x64_8x5_nn_a1",
        ),
        ("_ZN5cudnn3cnn17wgrad_alg1_engineIffLi128EEEviiiPKT_", "wgrad_alg1_engine"),
    ],
)
def test_the_sweep_names_kernels_without_their_templates(module, name, plain):
    assert module("sweep_table").plain_name(name) == plain
