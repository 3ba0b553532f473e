"""A run says whose it is, and nothing else of its environment."""

import pytest
from shim.jobs import LINKED_JOB, printed_warnings
from support.harness import report_of, tcwatch
from support.reports import AWKWARD

JOB = [LINKED_JOB, "shapes", 1, 1]


def labels_of(jobs, **variables):
    result = jobs.run(*JOB, **variables)
    return jobs.report()["sources"][0]["labels"], printed_warnings(result)


def test_the_option_adds_to_the_variable_and_keeps_any_text(tmp_path):
    given = {"team": "vision", "note": AWKWARD + "\\,a=b\\", "é key": "1"}
    options = [word for label in given.items() for word in ("--label", "=".join(label))]
    tcwatch("run", "-o", tmp_path, *options, "--", *JOB, env={"TCWATCH_LABELS": "team=other,dir=c:\\"})
    assert report_of(tmp_path)["sources"][0]["labels"] == given | {"dir": "c:\\"}


def test_a_command_without_gpu_work_has_its_labels(tmp_path):
    tcwatch("run", "-o", tmp_path, "--label", "team=vision", "--", "false", expect=1)
    assert report_of(tmp_path)["sources"][0]["labels"] == {"team": "vision"}


@pytest.mark.parametrize("label", ["team", "=vision", "a=" + "x" * 2000])
def test_a_bad_label_is_refused_before_the_job_starts(tmp_path, label):
    result = tcwatch("run", "-o", tmp_path, "--label", label, "--", "echo", "ran", expect=2)
    assert (result.stdout, "--label" in result.stderr) == ("", True)


def test_a_bad_label_in_the_variable_costs_only_itself(jobs):
    labels, [warning] = labels_of(jobs, TCWATCH_LABELS="a=1, b=x\\,y,oops,,c=")
    assert labels == {"a": "1", "b": "x,y"}
    assert "'oops'" in warning


def test_slurm_names_the_run_and_other_variables_stay_out(jobs):
    slurm = {
        "SLURM_JOB_ID": "77",
        "SLURM_JOB_NAME": "a,b",
        "SLURM_JOB_USER": "u",
        "SLURM_JOB_ACCOUNT": "acct",
    }
    private = dict.fromkeys(["SLURM_SUBMIT_DIR", "POD_NAME", "API_TOKEN"], "not-for-the-capture")
    labels, _ = labels_of(jobs, TCWATCH_LABELS="slurm_user=", **slurm, **private)
    assert labels == {"slurm_job": "77", "slurm_name": "a,b", "slurm_account": "acct"}
    assert not any(b"not-for-the-capture" in path.read_bytes() for path in jobs.output.iterdir())


def test_a_pod_is_named_by_its_host(jobs):
    labels, _ = labels_of(jobs, KUBERNETES_SERVICE_HOST="set", HOSTNAME="train-x7k2p", POD_NAMESPACE="ml")
    assert labels == {"k8s_pod": "train-x7k2p", "k8s_namespace": "ml"}
