import pytest
from support.harness import tcwatch
from support.reports import save


@pytest.fixture
def check(tmp_path):
    """Runs `tcwatch check` on a report, expects an exit code, and gives what it printed."""

    def run(expect, report, *flags, baseline=None, config=None, env=None):
        if baseline is not None:
            flags += ("--baseline", save(tmp_path / "baseline.json", baseline))
        if config is not None:
            (tmp_path / "tcwatch.toml").write_bytes(config if isinstance(config, bytes) else config.encode())
            flags += ("--config", "tcwatch.toml")
        save(tmp_path / "report.json", report)
        outside_ci = {"GITHUB_WORKSPACE": "", "CI_PROJECT_DIR": ""}
        result = tcwatch(
            "check", "report.json", *flags, expect=expect, cwd=tmp_path, env=outside_ci | (env or {})
        )
        text = result.stdout + result.stderr
        return result.stdout if "--format" in flags else " ".join(text.split())

    return run
