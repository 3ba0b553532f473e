"""docs/report.md lists exactly the warning codes that the sources give."""

import re

from support.harness import ROOT

FOLDERS = ["capture", "cli", "cupti", "interpose", "report"]
# {"code", message}, where a Warning is wanted.
LITERAL = re.compile(r'(?:[Ww]arning|notes_|problems)[^;"]*?\{\s*"([a-z_]+)",\s*(?!"[a-z_]+"|Json)')
# The shim's own codes are enumerators.
NOTICES = re.compile(r"TCWATCH_ENUM\(Notice,([^)]*)\)")
# The null device and the Python package pass theirs to the shim.
PASSED_ON = {
    "dryrun/device/process.cpp": re.compile(r'\(note\)\("(\w+)"'),
    "python/tcwatch/_made_up.py": re.compile(r'\bb"(\w+)"'),
}
# Writers of JSON, whose members look the same.
NOT_A_SOURCE_OF_WARNINGS = re.compile("render|gate|fields|self_test")


def test_every_warning_code_is_documented():
    in_sources = set()
    for file in (file for folder in FOLDERS for file in (ROOT / folder).rglob("*.[ch]pp")):
        if not NOT_A_SOURCE_OF_WARNINGS.search(str(file.relative_to(ROOT))):
            text = file.read_text()
            in_sources.update(LITERAL.findall(text), re.findall(r"\w+", " ".join(NOTICES.findall(text))))
    for path, code in PASSED_ON.items():
        in_sources.update(code.findall((ROOT / path).read_text()))
    section = (ROOT / "docs/report.md").read_text().split("## Warnings")[1].split("\n## ")[0]
    first_cells = " ".join(re.findall(r"^\|([^|]*)", section, re.MULTILINE))
    assert in_sources == set(re.findall(r"`(\w+)`", first_cells))
