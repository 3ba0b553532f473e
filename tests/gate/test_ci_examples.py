"""The jobs in examples/ci: valid for their CI systems, and right about the example model."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support.harness import ROOT, TCWATCH, run, tcwatch

EXAMPLES = ROOT / "examples" / "ci"


@pytest.mark.parametrize(
    ("linter", "arguments"),
    [
        ("actionlint", ["github-actions.yml"]),
        ("check-jsonschema", ["--builtin-schema", "vendor.gitlab-ci", "gitlab-ci.yml"]),
        ("shellcheck", ["smoke.sh"]),
    ],
)
def test_lint(linter, arguments):
    if not shutil.which(linter):
        pytest.skip(f"needs {linter}")
    run(linter, *arguments, cwd=EXAMPLES)


def smoke_command(job):
    """The job's own line, which must be the same on GitHub and on GitLab."""
    yaml = pytest.importorskip("yaml")
    steps = yaml.safe_load((EXAMPLES / "github-actions.yml").read_text())["jobs"][job]["steps"]
    (command,) = [step["run"] for step in steps if "smoke.sh" in step.get("run", "")]
    assert yaml.safe_load((EXAMPLES / "gitlab-ci.yml").read_text())[job]["script"] == [command]
    return command


def test_the_two_forms_differ_only_in_the_dry_run():
    assert smoke_command("gpu") == smoke_command("dry-run").replace(" --dry-run h100", "")


def test_the_job_passes_with_autocast_and_fails_without(torch_python, tmp_path):
    def job(name, command, expect):
        env = {
            "PATH": os.pathsep.join(
                [str(TCWATCH.parent), str(Path(torch_python).parent), os.environ["PATH"]]
            ),
            "SMOKE_OUTPUT": tmp_path / name,
            "GITHUB_WORKSPACE": ROOT,
            "GITHUB_STEP_SUMMARY": tmp_path / f"{name}.md",
        }
        return run("bash", "-ec", command, env=env, cwd=ROOT, expect=expect).stdout

    command = smoke_command("dry-run")
    assert "Check passed" in job("good", command, expect=0)
    assert "::error file=examples/train.py,line=" in job(
        "bad", command.replace(" --precision bf16", ""), expect=1
    )
    assert "tf32_off" in (tmp_path / "bad.md").read_text()
    assert "<failure" in (tmp_path / "bad" / "junit.xml").read_text()

    fix = json.loads(tcwatch("diff", tmp_path / "bad", tmp_path / "good", "--format", "json").stdout)
    assert (fix["same_work"], fix["precision_changed"], fix["regressions"]) == (True, True, [])
    assert fix["improvements"]
    tcwatch("check", tmp_path / "bad", "--baseline", tmp_path / "bad" / "report.json")
    tcwatch("check", tmp_path / "bad", "--baseline", tmp_path / "good" / "report.json", expect=1)
