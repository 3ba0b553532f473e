"""docs/cluster.md: its examples, and several real users in one folder."""

import json
import os
import re
import shutil
import tempfile
import time
from pathlib import Path

import pytest
import yaml
from fleet.runs import DAY, HALF, by_id, fleet_of
from shim.jobs import LINKED_JOB
from support.harness import ROOT, SHIM, TCWATCH, run, tcwatch

EXAMPLES = ROOT / "examples" / "cluster"
JOB = [LINKED_JOB, "shapes", 1, 10]
FIRST, SECOND, ADMIN = 61001, 61002, 61003


def test_the_task_prolog_watches_a_job_once_and_keeps_its_settings(tmp_path):
    prolog = (EXAMPLES / "task-prolog.sh").read_text()
    prolog = prolog.replace("/opt/tcwatch/libtcwatch.so", str(SHIM)).replace("/shared/tcwatch", str(tmp_path))

    def after_prolog(env):
        return env | dict(
            re.findall(r"^export (\w+)=(.*)", run("sh", "-c", prolog, env=env).stdout, re.MULTILINE)
        )

    batch = after_prolog({"LD_PRELOAD": "libm.so.6", "SLURM_JOB_ID": "77", "SLURM_JOB_ACCOUNT": "vision"})
    assert batch["LD_PRELOAD"] == f"libm.so.6:{SHIM}"
    assert after_prolog(batch) == batch
    assert after_prolog({"TCWATCH_OUTPUT": "mine"})["TCWATCH_OUTPUT"] == "mine"
    assert run(*JOB, env=batch).stderr == ""
    run(*JOB, env=batch | {"TCWATCH_TRACE": "off"})
    assert [(group["key"], group["runs"]) for group in fleet_of(tmp_path)["groups"]] == [("vision", 1)]


def test_the_pods_settings_label_its_run(tmp_path):
    pod = yaml.safe_load((EXAMPLES / "pod.yaml").read_text())
    [container] = pod["spec"]["containers"]
    folders = {"shim": SHIM.parent, "captures": tmp_path}
    assert {volume["name"] for volume in pod["spec"]["volumes"]} == folders.keys()
    fields = {"metadata.name": pod["metadata"]["name"], "metadata.namespace": "ml"}
    fields |= {f"metadata.labels['{key}']": value for key, value in pod["metadata"]["labels"].items()}
    env = {"KUBERNETES_SERVICE_HOST": "set"}
    for variable in container["env"]:
        value = variable.get("value") or fields[variable["valueFrom"]["fieldRef"]["fieldPath"]]
        for mount in container["volumeMounts"]:
            value = re.sub(f"^{mount['mountPath']}", str(folders[mount["name"]]), value)
        env[variable["name"]] = re.sub(r"\$\((\w+)\)", lambda name: env[name[1]], value)
    run(*JOB, env=env)
    [found] = fleet_of(tmp_path)["runs"]
    assert found["labels"] == {"team": "vision", "k8s_pod": "train", "k8s_namespace": "ml"}


def test_clearing_removes_old_runs_and_nothing_else(tmp_path):
    tmp_path.chmod(0o1777)
    tcwatch("run", "-o", tmp_path, "--", *JOB, env={"RANK": 0})
    (tmp_path / "notes.json").write_text("{}")
    for path in tmp_path.rglob("*"):
        os.utime(path, (time.time() - 30.1 * DAY,) * 2, follow_symlinks=False)
    old = {path for path in tmp_path.rglob("*") if not path.is_dir()}
    run(*JOB, env={"LD_PRELOAD": SHIM, "TCWATCH_OUTPUT": tmp_path, "TCWATCH_RUN_ID": "new"})
    run(EXAMPLES / "clear-old.sh", tmp_path, 30)
    assert old & set(tmp_path.rglob("*")) == {tmp_path / "notes.json"}
    assert list(by_id(fleet_of(tmp_path))) == ["new"]


def as_user(uid, *command, umask=0o022, **options):
    identity = {"user": uid, "group": uid, "extra_groups": [], "umask": umask}
    return run(*command, cwd="/", **identity, **options)


def fleet_as(uid, folder):
    return json.loads(as_user(uid, TCWATCH, "fleet", folder, "--format", "json").stdout)


@pytest.fixture
def shared_folder():
    if os.geteuid() != 0 or not shutil.which("setpriv"):
        pytest.skip("needs root, to be several users")
    if run("setpriv", "--reuid", FIRST, "test", "-x", LINKED_JOB, expect=None).returncode != 0:
        pytest.skip("another user cannot read the build")
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o1777)
        yield Path(name)


def record(uid, folder, launcher, **options):
    env = {"TCWATCH_OUTPUT": folder, "TCWATCH_RUN_ID": "same", "TCWATCH_LABELS": "file_owner=nobody"}
    if launcher == "run":
        return as_user(uid, TCWATCH, "run", "--", *JOB, env=env, **options)
    return as_user(uid, *JOB, env=env | {"LD_PRELOAD": SHIM}, **options)


@pytest.mark.parametrize("launcher", ["run", "preload"])
def test_users_cannot_read_replace_or_spoil_each_others_runs(shared_folder, launcher):
    # The second user comes first, and takes the names that the first would use.
    litter = f"mkdir -m 777 user-{FIRST} .ranks; ln -s user-{FIRST} user-{FIRST}.1; touch x.tcw"
    litter += "; ln -s / report.json"
    as_user(SECOND, "sh", "-c", f"cd {shared_folder}; {litter}")
    for uid in SECOND, FIRST:
        assert "warning" not in record(uid, shared_folder, launcher, umask=0).stderr
    files = [path for path in shared_folder.rglob("*.*") if path.lstat().st_uid == FIRST and path.is_file()]
    assert {path.suffix for path in files} == {".tcw", ".json"}
    for path in files:
        assert as_user(
            SECOND, "sh", "-c", f"cat {path} || rm -f {path} || mv {path.parent} {path.parent}x", expect=1
        )

    own = json.loads(as_user(FIRST, TCWATCH, "report", shared_folder, "--format", "json").stdout)
    assert (own["summary"]["calls"], own["sources"][0]["complete"]) == (10, True)
    fleet = fleet_of(shared_folder)
    assert sorted((group["key"], group["runs"]) for group in fleet["groups"]) == [
        (str(FIRST), 1),
        (str(SECOND), 1),
    ]
    partial = fleet_as(SECOND, shared_folder)
    assert len(partial["runs"]) == 1
    assert str(files[0].parent) in [file["path"] for file in partial["unreadable"]]


def test_the_owner_can_let_a_group_read(shared_folder):
    os.chown(shared_folder, 0, ADMIN)
    shared_folder.chmod(0o3777)
    record(FIRST, shared_folder, "preload")
    assert [len(fleet_as(uid, shared_folder)["runs"]) for uid in (ADMIN, SECOND)] == [1, 0]


def test_a_user_whom_the_file_system_knows_by_another_id_has_one_folder(shared_folder, jobs):
    """As NFS knows root."""
    script = f"import ctypes; ctypes.CDLL(None).setfsuid({FIRST}); {HALF}"
    for _ in range(2):
        assert "warning" not in jobs.scripted(script, TCWATCH_OUTPUT=shared_folder, TMPDIR="").stderr
    assert [path.name for path in shared_folder.iterdir()] == [f"user-{FIRST}"]
    assert fleet_of(shared_folder)["total"]["runs"] == 2


def test_the_manuals_default_permissions_admit_only_the_group(shared_folder):
    if not shutil.which("setfacl"):
        pytest.skip("needs setfacl: run scripts/setup --references")
    os.chown(shared_folder, 0, ADMIN)
    shared_folder.chmod(0o3777)
    command = re.search("sudo (setfacl .*) /shared", (ROOT / "docs" / "cluster.md").read_text())[1]
    run(*command.split(), shared_folder)
    for folder in shared_folder, shared_folder / "named":
        record(FIRST, folder, "preload", umask=0o077)
    assert fleet_as(ADMIN, shared_folder)["unreadable"] == []
    assert fleet_as(SECOND, shared_folder)["runs"] == []
