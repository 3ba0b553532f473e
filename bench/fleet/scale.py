"""How `tcwatch fleet` grows with the runs, beside the time that it takes only to parse their reports.

    python3 bench/fleet/scale.py [--runs 5000]

Each run is a folder with a report from the shim and the tests' stand-in GPU, and each job has run ten times.
It exits with 1 if ten times the runs take over fifteen times as long.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scale"))
from cluster import BUILD, cost_of, record

JOB = """
plan(("nvjet_hsh_128x128_64x6_2x1_v_bz_NNT", 400_000)); gemm(4096, n=4096, k=4096)
plan(("cutlass_80_tensorop_f16_s16816gemm_f16_128x64_nn_align1", 2_000_000)); gemm(4097, n=4096, k=4096)
plan(("ampere_sgemm_128x128_nn", 3_000_000)); gemm(4096, n=4096, k=4096, dtype=FP32)
"""


def write_runs(folder: Path, template: str, numbers: range) -> None:
    report = json.loads(template)
    for number in numbers:
        labels = {"team": f"team-{number // 10 % 20}", "job": f"job-{number // 10}", "slurm_job": str(number)}
        report["sources"][0] |= {"run_id": f"run-{number}", "labels": labels}
        (folder / str(number)).mkdir(parents=True)
        (folder / str(number) / "report.json").write_text(json.dumps(report))


def seconds_to_parse(folder: Path) -> float:
    start = time.process_time()
    for path in folder.glob("*/report.json"):
        json.loads(path.read_bytes())
    return time.process_time() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5000)
    few = parser.parse_args().runs
    seconds = {}
    with tempfile.TemporaryDirectory() as name:
        template = record(JOB, Path(name) / "job").with_suffix(".json").read_text()
        folder = Path(name) / "runs"
        for numbers in range(few), range(few, 10 * few):
            write_runs(folder, template, numbers)
            parsing = seconds_to_parse(folder)
            for form in "text", "jsonl":
                cost = cost_of(BUILD / "bin" / "tcwatch", folder, f"fleet --format {form}")
                seconds[numbers.stop, form] = cost.seconds
                print(
                    f"{numbers.stop:>7} runs, {form:<5} {cost.seconds:6.2f} s, {cost.megabytes:5.0f} MB, "
                    f"{cost.seconds / parsing:.1f}x Python's json.loads"
                )
    growth = seconds[10 * few, "text"] / seconds[few, "text"]
    print(f"Ten times the runs take {growth:.1f}x as long.")
    return int(growth > 15)


if __name__ == "__main__":
    sys.exit(main())
