"""The speed-up, the savings and the snippets, in each output. The inputs are traces, so they are judged."""

import json
import re

import pytest
from support.harness import report_of, tcwatch
from support.reports import AWKWARD, missed, report, save
from traces.builder import A100, HALF, HGEMM, SGEMM, Trace, tensor

SNIPPET = 'torch.set_float32_matmul_precision("high")'
TF32_GEMM = "cutlass_80_tensorop_s1688gemm_256x128_16x3_nn_align4"


def product(path, kernel, microseconds, dtype="float", beside=None):
    trace = Trace(A100)
    with trace.operator("aten::mm", *[tensor([4096, 4096], dtype=dtype)] * 2):
        trace.launch(kernel, duration=microseconds, start=5000)
    if beside is not None:
        trace.launch("ncclDevKernel_AllReduce", duration=microseconds, start=5000 + beside)
    return trace.write(path)


@pytest.fixture
def slow(tmp_path):
    return product(tmp_path / "slow.json", SGEMM, 7400)


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_reports_show_the_speed_up_and_the_snippet(slow, form):
    typical = report_of(slow)["summary"]["speedup"]["typical"]
    shown = tcwatch("report", slow, "--format", form).stdout.replace("\\", "")
    assert f"would cut GPU time by {typical:.1f}x" in shown
    assert SNIPPET in shown


def test_check_shows_them(slow):
    text = tcwatch("check", slow, expect=1).stdout
    assert "Allowing TF32 would cut GPU time by" in text
    assert SNIPPET in text.splitlines()
    (result,) = json.loads(tcwatch("check", slow, "--format", "sarif", expect=1).stdout)["runs"][0]["results"]
    assert SNIPPET in result["message"]["text"].splitlines()


def test_prometheus_has_the_same_figures(slow):
    result = report_of(slow)
    metrics = tcwatch("report", slow, "--format", "prometheus").stdout
    values = dict(re.findall(r'^tcwatch_(\w+)\{.*estimate="typical"\} (\S+)', metrics, re.MULTILINE))
    assert float(values["speedup_ratio"]) == pytest.approx(result["summary"]["speedup"]["typical"])
    saving = result["findings"][0]["estimated_saving_ns"]["typical"]
    assert float(values["estimated_saving_seconds"]) == pytest.approx(saving / 1e9)


def test_headroom_is_one_line_and_no_finding(tmp_path):
    healthy = product(tmp_path / "healthy.json", TF32_GEMM, 1100)
    result = report_of(healthy)
    assert (result["findings"], result["summary"]["speedup"]["typical"]) == ([], 1)
    assert "BF16 would cut GPU time" in " ".join(tcwatch("report", healthy).stdout.split())


def test_a_slow_kernel_fails_only_when_asked(tmp_path):
    lagging = product(tmp_path / "lagging.json", HGEMM, 6000, HALF)
    assert [f["cause"] for f in report_of(lagging)["findings"] if f["actionable"]] == ["slow_for_shape"]
    tcwatch("check", lagging)
    tcwatch("check", lagging, "--fail-on-slow", expect=1)
    (tmp_path / "strict.toml").write_text("fail_on_slow = true\n")
    tcwatch("check", lagging, "--config", tmp_path / "strict.toml", expect=1)


@pytest.mark.parametrize(("beside", "alarms"), [(10, 0), (-10, 0), (5990, 1)])
def test_a_kernel_that_another_overlaps_is_no_alarm(tmp_path, beside, alarms):
    assert len(report_of(product(tmp_path / "t.json", HGEMM, 6000, HALF, beside))["findings"]) == alarms


def test_a_snippet_cannot_leave_its_markdown_fence(tmp_path):
    cmarkgfm = pytest.importorskip("cmarkgfm")
    content = report(missed())
    content["findings"][0]["snippet"] = {
        "language": "python",
        "where": "start",
        "code": f"```\n# {AWKWARD}\n",
    }
    markdown = tcwatch("report", save(tmp_path / "r.json", content), "--format", "markdown").stdout
    assert "\x1b" not in markdown
    (code,) = re.findall(r"<pre.*?</pre>", cmarkgfm.github_flavored_markdown_to_html(markdown), re.DOTALL)
    assert "::error::" in code
