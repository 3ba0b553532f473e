"""The formats, in the programs that read them: DuckDB, Prometheus and Chromium."""

import json
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml
from fleet.runs import HALF, SINGLE, fleet_of, saved_run, saving
from shim.jobs import STANDIN
from support.harness import ROOT, run, tcwatch
from support.reports import AWKWARD, degraded, gemm, missed

EXAMPLES = ROOT / "examples" / "prometheus"
ODD_LABELS = {
    "team": AWKWARD,
    "Team": "x",
    AWKWARD: "y",
    "job": AWKWARD,
    "1st": "z",
    "verdict": "w",
    "__name__": "v",
}


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name}: run scripts/setup --references")


@pytest.fixture
def runs(tmp_path):
    folder = tmp_path / "runs"
    saved_run(folder, "a", missed(ms=7.2e6), degraded(ms=4e6), saves_ms=3.6e6, labels={"team": "vision"})
    saved_run(folder / "javascript:a #?%", AWKWARD, missed(ms=3.6e6), saves_ms=1.8e6, labels=ODD_LABELS)
    saved_run(folder, "old", gemm(ms=3.6e6), days_ago=30, labels={"team": "vision"})
    saved_run(folder, "dry", missed(ms=None), saves_ms=1e9, labels={"team": "vision"})
    return folder


def test_the_manuals_queries_agree_with_the_fleet(runs, tmp_path, monkeypatch):
    duckdb = pytest.importorskip("duckdb")
    tcwatch("fleet", runs, "--format", "jsonl", "-o", tmp_path / "fleet.jsonl")
    rows = [json.loads(line) for line in (tmp_path / "fleet.jsonl").read_text().split("\n")[:-1]]
    assert not any(isinstance(value, dict | list) for row in rows for value in row.values())
    monkeypatch.chdir(tmp_path)
    database = duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    )
    sql = re.search("```sql\n(.*?)```", (ROOT / "docs" / "fleet.md").read_text(), re.DOTALL)[1]
    _, teams, causes, weeks = (database.execute(query).fetchall() for query in sql.split(";")[:-1])
    fleet = fleet_of(runs)
    assert teams == [
        (g["key"], g["runs"], g["gpu_seconds"] / 3600, saving(g) / 3600) for g in fleet["groups"]
    ]
    assert causes == [(c["cause"], c["runs"], saving(c) / 3600) for c in fleet["causes"]]
    assert [share for _, share in weeks] == pytest.approx([0, 9 / 14.8])


def test_metrics_leave_out_zeros_dry_runs_and_old_runs(runs):
    text = tcwatch("fleet", runs, "--format", "prometheus").stdout
    series = [line for line in text.splitlines() if "run_id" in line]
    assert len(series) == 3 + 3 + 2
    assert (
        'tcwatch_kernel_seconds_total{workload="a",run_id="a",team="vision",verdict="missed"} 7200' in series
    )
    assert 'run_id="old"' in tcwatch("fleet", runs, "--format", "prometheus", "--since", "31d").stdout
    run(program("promtool"), "check", "metrics", input=text)


def test_text_holds_no_control_characters(runs):
    text = tcwatch("fleet", runs, "--all").stdout
    assert "</script>" in text
    assert not re.search(r"[\x00-\x09\x0b-\x1f]|^::", text, re.MULTILINE)


def test_a_jobs_name_is_not_read_as_markup(tmp_path):
    for name, saves_ms in ("a`b`", 5), ("c", 1):
        saved_run(tmp_path, name, missed(), saves_ms=saves_ms)
    assert "As in a`b`: Fix" in tcwatch("fleet", tmp_path, "--format", "html").stdout


@pytest.mark.parametrize("with_pages", [False, True])
def test_the_page_in_a_browser(runs, tmp_path, with_pages):
    api = pytest.importorskip("playwright.sync_api")
    path = tmp_path / "site" / "index.html"
    path.parent.mkdir()
    tcwatch("fleet", runs, "--format", "html", "-o", path, *["--reports", path.parent / "runs"] * with_pages)
    with api.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page(offline=True)
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert requests == [path.as_uri()]
        assert "2.50 GPU-hours" in page.inner_text("h1")
        assert re.match(r"vision\s+2 runs\s+2.00 GPU-hours", page.locator("#groups tr").nth(1).inner_text())
        assert 'a<b>&"c"</script><!--' in page.inner_text("#groups")
        page.locator("#causes summary").first.click()
        assert "Fix tf32_off." in page.inner_text("#causes")
        assert "dry run" in page.inner_text("#uncounted")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert page.locator("a").count() == 4
        page.locator("#runs a").nth(1).click()
        page.wait_for_url("**/*.html" if with_pages else "**/0.json")
        page.get_by_text("The trouble is tf32_off.").first.wait_for()


def stop(process):
    process.kill()
    process.wait()


def serve_metrics(folder, stack):
    """Stands in for the manual's loop and a textfile collector."""

    class Metrics(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            self.wfile.write(tcwatch("fleet", folder, "--format", "prometheus").stdout.encode())

    server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Metrics))
    threading.Thread(target=server.serve_forever).start()
    stack.callback(server.shutdown)
    return server.server_port


def in_seconds(text):
    return text.replace("for: 10m", "for: 2s").replace("[10m]", "[6s]")


def start_prometheus(folder, target, stack):
    """Returns a function that queries it."""
    (folder / "alerts.yml").write_text(in_seconds((EXAMPLES / "alerts.yml").read_text()))
    settings = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": ["alerts.yml"],
        "scrape_configs": [{"job_name": "node", "static_configs": [{"targets": [f"127.0.0.1:{target}"]}]}],
    }
    (folder / "prometheus.yml").write_text(yaml.safe_dump(settings))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    stack.callback(stop, subprocess.Popen([program("prometheus"), *options], cwd=folder))

    def query(expression):
        try:
            url = f"http://{address}/api/v1/query?{urlencode({'query': expression})}"
            with build_opener(ProxyHandler({})).open(url, timeout=30) as reply:
                return json.load(reply)["data"]["result"]
        except OSError:
            return []

    return query


def eventually(ask):
    deadline = time.monotonic() + 90
    while not (answer := ask()):
        assert time.monotonic() < deadline
        time.sleep(0.3)
    return answer


def test_the_alert_fires_for_the_job_that_loses_autocast_and_the_dashboard_has_data(jobs):
    script = f"""
import time
from gpu import *
while True:
    if os.path.exists(os.environ["SWITCH"]): {SINGLE}
    else: {HALF}
    time.sleep(0.05)
"""
    jobs.output.mkdir()
    with ExitStack() as stack:
        query = start_prometheus(jobs.folder, serve_metrics(jobs.output, stack), stack)
        for job in "loses", "keeps":
            settings = jobs.environment(STANDIN, SWITCH=job, TCWATCH_LABELS=f"job={job},team=t-{job}")
            stack.callback(
                stop, subprocess.Popen([sys.executable, "-c", script], env=settings, cwd=jobs.folder)
            )
        eventually(lambda: len(query("tcwatch:tensor_core_share:rate10m == 1")) == 2)
        assert query("ALERTS") == []
        (jobs.folder / "loses").touch()
        [alert] = eventually(lambda: query('ALERTS{alertstate="firing"}'))
        assert [alert["metric"][name] for name in ("workload", "team")] == ["loses", "t-loses"]
        for panel in json.loads((EXAMPLES / "dashboard.json").read_text())["panels"]:
            [target] = panel["targets"]
            result = query(in_seconds(target["expr"]).replace("$by", "team"))
            assert result, panel["title"]
            assert set(re.findall(r"{{(\w+)}}", target["legendFormat"].replace("$by", "team"))) <= set(
                result[0]["metric"]
            )
