"""The HTML report, in a real browser."""

import re
import shutil

import pytest
from support.harness import tcwatch
from support.reports import AWKWARD, awkward_report, degraded, gemm, lone_kernel, missed, report, save

JOB = report(
    gemm(ms=50), missed(ms=30, at=["pose.py:12"]), degraded(ms=15), lone_kernel("add", "non_matrix", ms=5)
)
ROWS = "#operations button[aria-expanded]"


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs Chromium")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page for some reports or files. A script error or any other request fails the test."""
    faults, pages = [], []

    def open_page(*inputs, **options):
        files = [
            save(tmp_path / f"{i}.json", each) if isinstance(each, dict) else each
            for i, each in enumerate(inputs)
        ]
        path = tmp_path / "report.html"
        tcwatch("report", *files, "--format", "html", "-o", path)
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        page.set_default_timeout(15_000)
        page.on("pageerror", faults.append)
        page.on("console", faults.append)
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri())
        if options.get("java_script_enabled", True):
            built = page.inner_html("main").replace("become NaN", "")  # a finding's risk may name it
            assert not re.search(r"\b(NaN|undefined|null|Infinity|\[object)\b", built)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults


def sizes(page):
    return [re.search(r"m=(\d+)|$", text)[1] for text in page.locator(ROWS).all_inner_texts()]


def test_the_diagnosis_time_findings_and_ceilings(show):
    page = show(JOB)
    assert page.locator(".legend li").all_inner_texts() == [
        "Tensor Cores 50% 50.0 ms",
        "Degraded 15% 15.0 ms",
        "Missed 30% 30.0 ms",
        "Other kernels 5.0% 5.00 ms",
    ]
    assert "Fix tf32_off." in page.inner_text("#findings")
    ceilings = [text.split(",")[0] for text in page.locator("#roofline text.name").all_text_contents()]
    assert ceilings == ["16-bit Tensor Cores", "TF32 Tensor Cores", "FP32 CUDA cores"]
    assert len({mark.get_attribute("d") for mark in page.locator(".point").all()}) == 3


def test_a_mark_at_the_peak_lies_on_its_ceiling(show):
    at_peak = missed(8192, 8192, 8192, calls=1, ms=2 * 8192**3 / 67e12 * 1e3)
    page = show(report(at_peak))
    mark = re.match(r"translate\(\S+ (\S+)\)", page.get_attribute(".point", "transform"))[1]
    ceiling = page.get_attribute(".ceiling.cuda", "points").split(",")[-1]
    assert float(mark) == pytest.approx(float(ceiling), abs=1)


def test_a_dry_run_shows_flops_and_no_time(show):
    text = show(report(gemm(ms=None), missed(ms=None))).inner_text("main")
    assert "Prediction." in text
    assert "Missed 20% 64.4 GFLOP" in text
    assert not re.search(r"\d (ns|µs|ms|s)\b", text)


def test_the_table_works_by_keyboard(show):
    page = show(JOB)
    assert sizes(page) == ["4096", "1024", "50257"]
    page.get_by_role("button", name="FLOPs").press("Enter")
    assert sizes(page) == ["50257", "4096", "1024"]
    page.keyboard.press("Space")
    assert sizes(page) == ["1024", "4096", "50257"]
    page.get_by_role("searchbox").focus()
    page.keyboard.type("POSE.py gemm_fp32")
    assert sizes(page) == ["1024"]
    while page.evaluate("document.activeElement.ariaExpanded") is None:
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    details = page.inner_text(".details")
    assert all(part in details for part in ("gemm_fp32_missed", "machine code", "pose.py:12"))


def test_what_was_not_measured_is_a_dash_and_sorts_last(show):
    page = show(JOB)
    page.get_by_label("Verdict", exact=True).select_option("")
    for _ in ("descending", "ascending"):
        page.get_by_role("button", name="FLOPs").click()
        assert sizes(page)[-1] is None
    assert page.locator("#operations tbody tr").last.locator("td").nth(5).inner_text() == "\N{EN DASH}"


def test_a_finding_leads_to_its_operations(show):
    page = show(JOB)
    page.locator(".finding.degraded button").click()
    assert sizes(page) == ["50257"]
    page.get_by_role("button", name="Show all operations").click()
    assert len(sizes(page)) == 4


def test_ranks_stand_side_by_side(show):
    page = show(report(gemm(ms=10), rank=0), report(gemm(ms=10), missed(ms=30), rank=1))
    rows = [row.split() for row in page.locator("#ranks tbody tr").all_inner_texts()]
    assert rows == [["rank", "0", "10.0", "ms", "0%", "100%"], ["rank", "1", "40.0", "ms", "75%", "25%"]]


def test_a_long_series_is_plotted_with_its_peak(show):
    samples = [[1_700_000_000 * 10**9 + i * 10**8, 0.93 if i == 7777 else 0.01] for i in range(20_000)]
    signal = {
        "name": "tensor_activity",
        "value": 0.01,
        "unit": "fraction",
        "source": "dcgm",
        "samples": samples,
    }
    step = {"question": "Is it on?", "answer": None, "detail": "Nothing says."}
    page = show(report() | {"signals": [signal], "signal_notes": ["Busy, but idle."], "triage": [step]})
    assert page.get_attribute("#signals svg", "aria-label") == "Tensor activity, from 1.0% to 93%"
    assert len(page.get_attribute(".series", "points").split()) <= 600
    assert "Busy, but idle." in page.inner_text("#signals")
    assert "Not known" in page.inner_text("#triage")


def test_text_stays_text(show):
    page = show(awkward_report())
    page.locator(ROWS).first.click()
    assert page.text_content(".finding h3") == AWKWARD
    assert 'a<b>&"c"</script><!--' in page.inner_text(".details table")
    assert page.locator(".finding code.inline").all_inner_texts() == ["x"]
    assert page.locator("script").count() == 2


def test_without_scripts_the_findings_still_show(show):
    page = show(awkward_report(), java_script_enabled=False)
    assert 'Fix: a<b>&"c"</script>' in page.text_content("noscript pre")


def luminance(colour):
    channels = [int(value) / 255 for value in re.findall(r"\d+", colour)[:3]]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_each_theme_is_legible_on_a_phone(show, scheme):
    page = show(JOB, color_scheme=scheme, viewport={"width": 380, "height": 700})

    def background():
        return luminance(page.eval_on_selector(".card", "card => getComputedStyle(card).backgroundColor"))

    assert (background() < 0.5) == (scheme == "dark")
    for colour in set(page.eval_on_selector_all(".card *", "all => all.map(e => getComputedStyle(e).color)")):
        dark, light = sorted([luminance(colour), background()])
        assert (light + 0.05) / (dark + 0.05) >= 4.5, colour
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    page.get_by_role("button", name="Dark theme").press("Enter")
    assert (background() < 0.5) != (scheme == "dark")


def test_the_document_does_not_grow_with_the_job(show):
    page = show(report(*(gemm(m=m, ms=m / 100) for m in range(1, 3001))))
    assert page.locator("*").count() < 3500
    page.get_by_role("button", name="Next").click()
    assert page.inner_text("[role=status]") == "51 to 100 of 3,000"
    assert sizes(page)[0] == "2950"


@pytest.mark.parametrize(
    ("name", "section"),
    [
        ("kineto/rtx2080ti-resnet-fp32-noshapes.json.gz", "#findings .finding"),
        ("kineto/a100-particle-transformer-fp16-align1-align2.json.gz", "#roofline .point"),
        ("monitor/dcgm-h100-fp32-training-excerpt.txt", "#signals .series"),
        ("ncu/h100-cublas-fp16-raw.csv", "#signals details"),
    ],
)
def test_real_recordings(show, recordings, name, section):
    assert show(recordings / name).locator(section).count() > 0


def in_layers(op, **shares):
    by_layer = [{"layer": name, "type": "Linear", "share": share} for name, share in shares.items()]
    return op | {"layers": list(shares), "by_layer": by_layer}


def test_the_model_is_a_tree_whose_time_adds_up_and_a_click_shows_the_fix(show):
    shared = in_layers(gemm(ms=60), **{"net.blocks.*.up": 0.75, "net.blocks.*.gate": 0.25})
    page = show(report(shared, in_layers(degraded(ms=30), **{AWKWARD.replace(".", ""): 1}), missed(ms=10)))
    rows = [text.split("\n") for text in page.locator("#model .layer").all_inner_texts()]
    assert [(row[0][:12], row[-1]) for row in rows] == [
        ("net.blocks.*", "60%"),
        ("up Linear", "45%"),
        ("gate Linear", "15%"),
        (AWKWARD[:12], "30%"),
        ("(outside any", "10%"),
    ]
    assert "Apportioned" in page.inner_text("#model")

    page.locator("#model .layer").nth(3).click()
    assert "Fix unaligned_dimension." in page.inner_text("#model .layer-panel")
    page.locator("#model .layer").nth(1).click()
    assert "No finding" in page.inner_text("#model .layer-panel")
    page.get_by_label("Layers in net.blocks.*").click()
    assert page.locator("#model .layer").count() == 3


def test_sizes_that_come_from_the_data_share_a_row(show, tmp_path):
    ops = [in_layers(gemm(m=m, n=n, ms=1), **{f"fc{m}": 1}) for m in (512, 1024) for n in range(100, 700, 10)]
    page = show(report(*ops))
    assert sorted(page.locator(ROWS).all_inner_texts()) == [
        f"gemm m={m} n=100..690 k=768" for m in (1024, 512)
    ]
    assert "60.0 ms" in page.inner_text("#operations tbody tr")
    page.locator(ROWS).first.click()
    assert page.locator(ROWS).count() == 2 + 50
    page.fill("#operations input", "n=690 fc512")
    assert page.locator(ROWS).all_inner_texts() == ["gemm m=512 n=690 k=768"]

    text = tcwatch("report", save(tmp_path / "sizes.json", report(*ops)), "--all").stdout
    assert re.search(r"60.0 ms +600  gemm bf16 m=512 n=100..690 k=768 \(60 sizes\) in fc512\n", text)
    assert text.count("gemm bf16") == 2
