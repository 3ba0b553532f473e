from pathlib import Path

import pytest
from support.reports import degraded, gemm, missed, report

VERSION_1 = (Path(__file__).parent / "data" / "config-v1.toml").read_text(encoding="utf-8")
JOB = report(gemm(), missed(at=["src/geometry/pose.py:12"]), degraded(), complete=False)


@pytest.mark.parametrize(
    "config",
    [
        VERSION_1,
        VERSION_1.replace("\n", "\r\n").encode("utf-8-sig"),
        VERSION_1.encode("utf-16"),
        VERSION_1.replace(" ", "\u00a0").replace("\n", "\r"),
    ],
    ids=["utf-8", "notepad", "powershell", "pasted"],
)
def test_version_1_as_any_system_saves_it(check, config):
    text = check(0, JOB, config=config)
    assert "missed, within the budget of 2.5%" in text
    assert "degraded, within the budget of 10%" in text
    assert "see the café scene" in text
    assert "Unused suppression at tcwatch.toml:21: finding=pedantic_mode-1" in text


def test_a_continued_line_keeps_its_first_letter(check):
    config = '[[suppress]]\ncause = "tf32_off"\nreason = """le \\\n  écart"""'
    assert "le écart" in check(0, report(gemm(), missed()), config=config)


def test_a_flag_overrides_the_file(check):
    check(1, report(gemm(), missed()), "--max-missed", "1", config="[budget]\nmissed_percent = 90")


@pytest.mark.parametrize(
    ("config", "line", "words"),
    [
        ("[budget]\n\nmised_percent = 5", 3, "did you mean 'missed_percent'?"),
        ("[budget]\nmax_missed = 5", 2, "did you mean 'missed_percent'?"),
        ("\n[budgets]\nmissed_percent = 5", 2, "did you mean 'budget'?"),
        ("missed_percent = 5", 1, "belongs under [budget]"),
        ("[budget]\nallow_incomplete = true", 2, "above the first heading"),
        ("[budget]\nmissed_percent = 101", 2, "from 0 to 100"),
        ("[budget]\nmissed_percent = nan", 2, "from 0 to 100"),
        ("[budget]\nmissed_percent = 5%", 2, "without the % sign"),
        ("[budget]\nmissed_percent = 2,5", 2, "decimal point"),
        ('[[suppress]]\ncause = "tf32_of"\nreason = "x"', 2, "did you mean 'tf32_off'?"),
        ('[[suppress]]\ncause = "tf32_off"\nraeson = "x"', 3, "did you mean 'reason'?"),
        ('\n[[suppress]]\ncause = "tf32_off"', 2, "needs a reason"),
        ('[[suppress]]\ncause = "tf32_off"\nreason = " "', 3, "reason is empty"),
        ('[[suppress]]\nreason = "everything"', 1, "needs a cause"),
        ('[[suppress]]\nshape = {}\nreason = "everything"', 1, "needs a cause"),
        ('[[suppress]]\nshape = { bach = 2 }\nreason = "x"', 2, "did you mean 'batch'?"),
        ('[[suppress]]\ncall_site = "src\\model.py"\nreason = "x"', 2, "write paths with /"),
        ("[[suppress]]\ncause = “tf32_off”", 2, "straight quotes"),
        ("version = 2\nbrand_new = 1", 1, "has version 2"),
        ("a = " + "[" * 5000, 1, "not valid TOML"),
        ("[/udget]", 1, "not valid TOML"),
        ("é = 1", 1, "saw 'é'"),
        ("a." * 100_000 + "a = 1", 1, "dots"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_mistake_gets_its_line_and_a_remedy(check, config, line, words):
    text = check(2, JOB, config=config)
    assert f"tcwatch.toml:{line}: " in text
    assert words in text


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--suppress", "cause=tf32_off"], "--suppress: a suppression needs a reason"),
        (["--suppress", "tf32_off"], "expected KEY=VALUE"),
        (["--max-missed", "lots"], "--max-missed: expected a percentage"),
        (["--config", "absent.toml"], "absent.toml"),
        (["--baseline", "absent.json"], "absent.json"),
    ],
)
def test_a_mistaken_flag(check, flags, words):
    assert words in check(2, JOB, *flags)
