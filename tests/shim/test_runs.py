"""The processes of one job share a run id, and the next job gets another."""

import sys
from collections import Counter

import pytest
from shim.jobs import LINKED_JOB, STANDIN
from support.harness import report_of, run

WORKER = f"{LINKED_JOB} shapes 1 1"


def run_sizes(jobs):
    return sorted(Counter(report["sources"][0]["run_id"] for report in jobs.reports()).values())


def test_a_launchers_workers_are_one_run(jobs):
    launcher = f"export WORLD_SIZE=2 LOCAL_WORLD_SIZE=2; RANK=0 setsid -w {WORKER} & RANK=1 {WORKER}; wait"
    for _ in range(2):
        jobs.run("sh", "-c", launcher)
    assert run_sizes(jobs) == [2, 2]
    assert sorted(report["sources"][0]["rank"] for report in jobs.reports()) == [0, 0, 1, 1]
    assert report_of(jobs.output)["summary"]["calls"] == 2


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing_workers_are_one_run_with_their_own_kernels(jobs, method):
    (jobs.folder / "job.py").write_text(f"""
import multiprocessing
from gpu import *
def work():
    load(); plan(("alpha", 9)); gemm()
if __name__ == "__main__":
    for _ in range(2):
        multiprocessing.get_context("{method}").Process(target=work).start()
""")
    jobs.run(sys.executable, "job.py", preload=[STANDIN])
    [op] = report_of(jobs.output)["ops"]
    assert (op["calls"], op["evidence"]) == (2, "machine_code")


def test_an_interactive_shell_starts_a_run_with_each_command(jobs):
    run("bash", "--norc", env=jobs.environment(), input=f"{WORKER}\n{WORKER}\n")
    assert run_sizes(jobs) == [1, 1]


@pytest.mark.parametrize("variable", ["RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID"])
def test_ranks_that_share_only_a_folder_agree(jobs, variable):
    for rank in 2, 0, 1, 1, 2, 0:
        jobs.run(*WORKER.split(), WORLD_SIZE="3", MASTER_ADDR="node0", **{variable: str(rank)})
    assert run_sizes(jobs) == [3, 3]


def test_a_slurm_step_is_a_run_and_a_given_id_beats_it(jobs):
    for step, rank in "00", "01", "10":
        jobs.run(*WORKER.split(), SLURM_JOB_ID="77", SLURM_STEP_ID=step, SLURM_PROCID=rank)
    jobs.run(*WORKER.split(), SLURM_JOB_ID="77", SLURM_STEP_ID="0", TCWATCH_RUN_ID="mine")
    found = sorted(report["sources"][0]["run_id"] for report in jobs.reports())
    assert found == ["mine", "slurm-77.0", "slurm-77.0", "slurm-77.1"]
