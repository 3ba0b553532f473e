"""Each format, read back as its consumer reads it."""

import html
import json
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from support.harness import tcwatch
from support.reports import AWKWARD, awkward_report, degraded, gemm, missed, report, save

MIXED = report(gemm(), missed(), degraded(), gemm(m=64, verdict="degraded", causes=["misaligned_pointer"]))
MIXED_FLAGS = ("--suppress", "cause=unaligned_dimension,reason=fixed size", "--max-degraded", "90")
SHOWN = AWKWARD.replace("\n", "\\x0a").replace("\x1b", "\\x1b").replace("\x07", "\\x07")


def test_text_holds_no_control_character(check):
    assert SHOWN in check(1, awkward_report())


def junit_outcomes(text):
    suites = pytest.importorskip("junitparser").JUnitXml.fromstring(text.encode())
    stated = (suites.tests, suites.failures, suites.errors)
    suites.update_statistics()
    assert stated == (suites.tests, suites.failures, suites.errors)
    cases = [case for suite in suites for case in suite]
    assert len({(case.classname, case.name) for case in cases}) == len(cases)
    return {case.name: [type(result).__name__ for result in case.result] for case in cases}


def test_junit(check):
    assert junit_outcomes(check(1, MIXED, *MIXED_FLAGS, "--format", "junit")) == {
        "tf32_off-1": ["Failure"],
        "unaligned_dimension-1": ["Skipped"],
        "misaligned_pointer-1": [],
        "degraded": [],
        "enough was observed": [],
    }
    assert junit_outcomes(check(0, report(gemm()), "--format", "junit")) == {"enough was observed": []}
    assert junit_outcomes(check(3, report(), "--format", "junit")) == {"enough was observed": ["Error"]}


def test_junit_keeps_text(check):
    failure = ElementTree.fromstring(check(1, awkward_report(), "--format", "junit").encode()).find(
        ".//failure"
    )
    assert SHOWN.replace("\uffff", "\ufffd") in failure.text


SARIF_CLASSES = {
    "runs": "Run",
    "tool": "Tool",
    "driver": "ToolComponent",
    "rules": "ReportingDescriptor",
    "shortDescription": "MultiformatMessageString",
    "fullDescription": "MultiformatMessageString",
    "help": "MultiformatMessageString",
    "invocations": "Invocation",
    "toolExecutionNotifications": "Notification",
    "results": "Result",
    "message": "Message",
    "locations": "Location",
    "physicalLocation": "PhysicalLocation",
    "artifactLocation": "ArtifactLocation",
    "region": "Region",
}


def build_sarif(class_name, value):
    """Builds the classes generated from SARIF's schema, which refuse unknown and missing properties."""
    if isinstance(value, list):
        return [build_sarif(class_name, item) for item in value]
    kind = getattr(pytest.importorskip("sarif_om"), class_name)
    names = {field.metadata["schema_property_name"]: field.name for field in kind.__attrs_attrs__}
    return kind(
        **{names[k]: build_sarif(SARIF_CLASSES[k], v) if k in SARIF_CLASSES else v for k, v in value.items()}
    )


def sarif_run(text):
    """Also holds the log to what GitHub's code scanning requires."""
    log = build_sarif("SarifLog", json.loads(text))
    assert log.version == "2.1.0"
    (run,) = log.runs
    for result in run.results:
        rule = run.tool.driver.rules[result.rule_index]
        assert rule.id == result.rule_id
        assert all(
            part.text for part in (rule.short_description, rule.full_description, rule.help, result.message)
        )
        assert result.partial_fingerprints
        assert place_of(result)[1] >= 1
    return run


def place_of(result):
    place = result.locations[0].physical_location
    assert re.fullmatch(r"(file://)?[\w/.~%-]+", place.artifact_location.uri, re.ASCII)
    return unquote(place.artifact_location.uri), place.region.start_line


def test_sarif(check):
    run = sarif_run(check(1, MIXED, *MIXED_FLAGS, "--format", "sarif"))
    assert [(r.rule_id, r.level, place_of(r)) for r in run.results] == [
        ("tf32_off", "error", ("model.py", 88)),
        ("misaligned_pointer", "note", ("model.py", 88)),
    ]


def test_sarif_puts_a_finding_without_a_line_at_the_input(check):
    (result,) = sarif_run(check(1, report(missed(at=[])), "--format", "sarif")).results
    assert place_of(result) == ("report.json", 1)


def test_sarif_of_an_inconclusive_run_is_no_success(check):
    (invocation,) = sarif_run(check(3, report(), "--format", "sarif")).invocations
    assert not invocation.execution_successful
    assert invocation.tool_execution_notifications[0].level == "error"


def test_sarif_keeps_text(check):
    (result,) = sarif_run(check(1, awkward_report(), "--format", "sarif")).results
    assert place_of(result) == (AWKWARD, 3)
    assert "\\[l\\](u)" in result.message.text


def annotations(text):
    found = []
    for line in text.splitlines()[:-1]:
        level, properties, message = re.fullmatch(r"::(\w+) ([^:]*)::(.*)", line).groups()
        pairs = (pair.split("=", 1) for pair in properties.split(","))
        found.append(
            {"level": level, "message": unquote(message)} | {key: unquote(value) for key, value in pairs}
        )
    return found


def test_github_keeps_text(check):
    error, warning = annotations(check(1, awkward_report(), "--format", "github"))
    assert (error["level"], error["file"], error["line"]) == ("error", SHOWN, "3")
    assert f"Fix: {SHOWN}\n" in error["message"]
    assert warning["message"] == SHOWN


@pytest.mark.parametrize(
    ("sites", "shown"),
    [
        (["{root}/src/model.py:7"], "src/model.py"),
        (["/container/app/src/model.py:7"], "src/model.py"),
        (["/venv/site-packages/other/utils.py:1", "./src/model.py:7"], "src/model.py"),
        (["/venv/site-packages/other/utils.py:7"], "/venv/site-packages/other/utils.py"),
    ],
)
def test_github_annotates_the_line_in_the_checkout(check, tmp_path, sites, shown):
    root = tmp_path / "checkout"
    (root / "src").mkdir(parents=True)
    (root / "src" / "model.py").touch()
    (root / "utils.py").touch()
    job = report(missed(at=[site.format(root=root) for site in sites]))
    (error,) = annotations(check(1, job, "--format", "github", env={"GITHUB_WORKSPACE": root}))
    assert (error["file"], error["line"]) == (shown, "7")


def rendered(markdown):
    cmarkgfm = pytest.importorskip("cmarkgfm")
    return cmarkgfm.github_flavored_markdown_to_html(
        markdown, options=cmarkgfm.cmark.Options.CMARK_OPT_UNSAFE
    )


def tags_and_text(markdown):
    page = rendered(markdown).replace("<!---->", "")
    return set(re.findall(r"<(\w+)", page)), html.unescape(re.sub(r"<[^>]*>", "", page))


OWN_TAGS = {
    "h2",
    "h3",
    "h4",
    "p",
    "strong",
    "blockquote",
    "code",
    "ul",
    "li",
    "table",
    "thead",
    "tbody",
    "tr",
    "th",
    "td",
}


@pytest.mark.parametrize(
    "message", [AWKWARD, "- item", "1. item", "# title", "    code", "www.a.org a@b.org $x$"]
)
def test_markdown_keeps_text(tmp_path, message):
    job = awkward_report()
    job["findings"][0]["message"] = message
    tags, text = tags_and_text(
        tcwatch("report", save(tmp_path / "r.json", job), "--format", "markdown").stdout
    )
    assert tags <= OWN_TAGS
    assert f"\n{message.replace(AWKWARD, SHOWN).strip()}\n" in text
    assert f"Fix: {SHOWN.replace('`', '')}" in text


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_diff_keeps_text(tmp_path, form):
    before, after = (
        save(tmp_path / "a.json", report(gemm(m=1024))),
        save(tmp_path / "b.json", awkward_report()),
    )
    text = tcwatch("diff", before, after, "--format", form).stdout
    if form == "markdown":
        tags, text = tags_and_text(text)
        assert tags <= OWN_TAGS
    assert SHOWN in " ".join(text.split())


def test_markdown_of_a_dry_run_shows_flops_and_no_time(tmp_path):
    job = save(tmp_path / "r.json", report(gemm(m=3072, ms=None), missed(ms=None)))
    text = tcwatch("report", job, "--format", "markdown").stdout
    assert "prediction" in text
    assert "| missed | 64.4 GFLOP | 25% |" in text
    assert not re.search(r"\d (ns|us|ms|s)\b", text)


def test_markdown_does_not_grow_with_the_job(tmp_path):
    job = save(tmp_path / "r.json", report(*(missed(m=m) for m in range(8, 8008, 8))))
    text = tcwatch("report", job, "--format", "markdown").stdout
    assert len(text) < 4000
    assert "990 more operations" in text
