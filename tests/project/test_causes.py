"""The schema and the manual list exactly the causes that the code has, and only report/causes names one."""

import json
import re

from support.harness import ROOT


def ranked_causes():
    header = (ROOT / "report/model/vocabulary.hpp").read_text()
    return re.findall(r"\w+", re.search(r"#define TCWATCH_CAUSES(.*?[^\\])\n", header, re.DOTALL)[1])


def test_each_cause_has_a_file_a_place_in_the_schema_and_a_row_in_the_manual():
    causes = ranked_causes()
    files = {path.stem for path in (ROOT / "report/causes").glob("*.cpp")}
    assert files - {"rule", "route"} == set(causes) - {"unfolded_batch"}  # which is in gemm_as_gemv.cpp
    assert json.loads((ROOT / "docs/report.schema.json").read_text())["$defs"]["cause"]["enum"] == causes
    section = (ROOT / "docs/causes.md").read_text().split("\n## Causes\n")[1].split("\n## ")[0]
    assert sorted(re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE)) == sorted(causes)


def test_the_analysis_names_no_single_cause():
    named = re.compile(r"\b(?:Cause|causes)::\w+")
    assert not [
        str(path) for path in (ROOT / "report/analysis").rglob("*.?pp") if named.search(path.read_text())
    ]
