import json
import shutil
from pathlib import Path

import pytest
from support.harness import ROOT, run, tcwatch

HERE = Path(__file__).parent


@pytest.fixture
def promtool():
    return shutil.which("promtool") or pytest.skip("needs promtool: run scripts/setup --references")


def write_trace(path, kernels):
    events = [
        {
            "ph": "X",
            "cat": "kernel",
            "name": name,
            "pid": 0,
            "tid": 7,
            "ts": 10_000_000 * i,
            "dur": seconds * 1e6,
            "args": {"device": 0, "correlation": i},
        }
        for i, (name, seconds) in enumerate(kernels)
    ]
    device = {"id": 0, "name": "NVIDIA H100 80GB HBM3", "computeMajor": 9, "computeMinor": 0}
    path.write_text(json.dumps({"deviceProperties": [device], "traceEvents": events}))
    return path


def series_of(text):
    return {
        line.rpartition(" ")[0]: float(line.rpartition(" ")[2])
        for line in text.splitlines()
        if not line.startswith("#")
    }


@pytest.fixture
def trace(tmp_path):
    return write_trace(
        tmp_path / "trace.json",
        [("nvjet_tst_192x8_64x8_4x1_v_bz_TNT", 3), ("ampere_sgemm_128x128_nn", 1), ("fill", 2)],
    )


def test_the_file_holds_the_totals_under_its_own_name(trace, tmp_path):
    tcwatch("report", trace, "--format", "prometheus", "-o", tmp_path / "train.prom")
    series = series_of((tmp_path / "train.prom").read_text())
    assert series['tcwatch_kernel_seconds_total{workload="train",verdict="missed"}'] == 1
    assert sum(value for name, value in series.items() if "kernel_seconds" in name) == 6
    assert series['tcwatch_tensor_core_share_ratio{workload="train",basis="time"}'] == 0.75
    assert series['tcwatch_diagnosis{workload="train",diagnosis="missed"}'] == 1
    assert series['tcwatch_gpu_activity_ratio{workload="train",device="0",source="kineto"}'] == pytest.approx(
        6 / 22
    )


def test_series_do_not_grow_with_the_job(trace, tmp_path):
    many = write_trace(tmp_path / "many.json", [(f"ampere_sgemm_{size}x128_nn", 1) for size in range(300)])
    small, large = (
        series_of(tcwatch("report", path, "--format", "prometheus").stdout) for path in (trace, many)
    )
    assert small.keys() == large.keys()


def test_what_was_not_measured_has_no_series():
    text = tcwatch("report", HERE / "nvml-v1.log", "--format", "prometheus").stdout
    assert series_of(text)['tcwatch_tensor_activity_ratio{device="0",source="nvml"}'] == pytest.approx(0.3)
    assert not any(
        word in name for name in series_of(text) for word in ("_total", "share", "dram", "findings")
    )


def test_promtool_accepts_the_metrics(promtool, trace, tmp_path):
    output = tmp_path / 'a "job"\\\n.prom'
    tcwatch("report", trace, HERE / "nvml-v1.log", "--format", "prometheus", "-o", output)
    run(promtool, "check", "metrics", input=output.read_text())


def test_the_example_alert_fires_when_the_share_drops(promtool):
    run(promtool, "check", "rules", ROOT / "examples/prometheus/alerts.yml")
    run(promtool, "test", "rules", HERE / "alerts_test.yml")
