"""Which folder may include which. docs/internals/how-it-works.md says what each is for."""

import re
from graphlib import TopologicalSorter
from pathlib import PurePosixPath

from support.harness import ROOT

# A folder may include itself, base/ and those in its row. A subfolder with no row counts as its parent.
MAY_INCLUDE = {
    "base": "",
    "gpus": "",
    "sass": "",
    # The recording side knows nothing of report/.
    "stack": "capture sass",
    "capture": "",
    "capture/host": "capture",
    "capture/live": "stack capture capture/host",
    "cupti": "capture capture/host capture/live sass",
    # The null device and the guard are libraries of their own, and know nothing of the shim.
    "dryrun": "",
    "dryrun/device": "dryrun gpus sass",
    "dryrun/guard": "dryrun",
    # Of the recording side, report/ sees only the capture's format.
    "report/names": "capture",
    "report/model": "capture gpus sass report/names",
    "report/timing": "gpus report/model",
    "report/signals": "gpus report/model",
    "report/signals/logs": "gpus report/model report/signals report/import/rows report/import/stream",
    "report/signals/explain": "gpus report/model report/names report/signals report/causes",
    "report/import": "capture gpus report/model report/names report/import/capture report/import/operators "
    "report/import/rows report/import/stream report/signals/logs",
    "report/import/rows": "report/model",
    "report/import/stream": "",
    "report/import/capture": "capture gpus report/model report/names report/import/operators",
    "report/import/operators": "capture report/model",
    "report/facts": "gpus report/model report/names report/timing",
    "report/causes": "gpus report/model report/names report/timing report/facts",
    "report/analysis": "gpus report/model report/names report/timing report/facts report/causes "
    "report/signals report/signals/explain",
    # It asks the causes what an operation becomes once fixed.
    "report/repro": "capture report/model report/timing report/causes report/analysis",
    "report/tune": "report/model report/causes",
    "report/render": "gpus report/model report/names report/signals",
    "report/render/html": "gpus report/model report/names report/signals report/render",
    "report/gate": "report/model report/analysis report/causes report/diff report/render",
    "report/diff": "gpus report/model report/names report/timing report/facts report/signals report/render",
    "report/fleet": "capture report/model report/import report/import/capture report/import/stream "
    "report/analysis report/gate report/diff report/render",
    "report/scan": "gpus sass report/names",
    # The shim holds no importer of traces, no HTML and nothing of the null device.
    "interpose": "stack capture capture/host capture/live cupti "
    "report/model report/import/capture report/analysis report/render",
    "cli": "capture capture/host capture/live dryrun dryrun/guard gpus sass report/model report/import "
    "report/import/capture report/analysis report/render report/render/html report/gate report/diff "
    "report/repro report/tune report/scan report/fleet report/import/stream report/signals/logs",
}
NOT_THE_PRODUCT = ("tests", "bench", "examples", "scripts", "build", "dist", ".")


def folder_of(path):
    return next((str(folder) for folder in PurePosixPath(path).parents if str(folder) in MAY_INCLUDE), None)


def violations(path, text):
    folder = folder_of(path)
    if folder is None:
        return [f"{path} is in a folder that MAY_INCLUDE lacks"]
    allowed = {folder, "base", *MAY_INCLUDE[folder].split()}
    # A name without a folder is a file that CMake generates.
    included = re.findall(r'^\s*#\s*include\s*"([^"]*/[^"]*)"', text, re.MULTILINE)
    return [f"{path} includes {name}" for name in included if ".." in name or folder_of(name) not in allowed]


def test_each_folder_includes_only_what_it_may():
    tops = [top for top in ROOT.iterdir() if top.is_dir() and not top.name.startswith(NOT_THE_PRODUCT)]
    files = [file for top in tops for file in top.rglob("*.[ch]pp")]
    assert len(files) > 200
    assert [fault for file in files for fault in violations(file.relative_to(ROOT), file.read_text())] == []


def test_the_table_has_no_cycle():
    order = TopologicalSorter({folder: row.split() for folder, row in MAY_INCLUDE.items()}).static_order()
    assert set(order) == MAY_INCLUDE.keys()


def test_a_wrong_include_is_caught():
    assert violations("cupti/tracer.cpp", '#include "report/model/op.hpp"')
    assert violations("interpose/own_report.cpp", '#include "report/render/html/html_report.hpp"')
    assert violations("sass/elf.cpp", '#include "base/../cli/parser.hpp"')
    assert violations("report/unlisted/file.cpp", "")
    assert not violations("report/gate/config/settings.cpp", '#include "report/gate/policy.hpp"')
