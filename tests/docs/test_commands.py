"""The ```sh blocks of the README and the docs work as written."""

import os
import re
from pathlib import Path

import pytest
from support.harness import BUILD, ROOT, SHARED, TCWATCH, run

PAGES = [page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))] if page.exists()]

# These install, build, test or measure the project: too slow, or a change to the machine, or this very test.
HEAVY = re.compile(
    r"(\w+=\S+ +)*(sudo |pip |cmake |pytest |ctest |scripts/|\.ci/|git clone |(\S+ )?(build/\S*)?bench/)"
)
IN_THE_CHECKOUT = re.compile(r"(?<![\w/.-])(?:scripts|bench|tests|examples|\.ci)/[\w./-]*\w")


def blocks_of(page, language="sh"):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def script_of(page):
    lines = "".join(blocks_of(page)).replace("\\\n", " ").splitlines()
    return "\n".join(line for line in lines if not HEAVY.match(line)).strip()


def stand_in_for_the_checkout(folder):
    """The commands' outputs must not land in the real one."""
    folder.mkdir()
    for entry in ROOT.iterdir():
        if entry.is_dir() and entry.name not in ("build", "tcwatch-out") and not entry.name.startswith("."):
            (folder / entry.name).symlink_to(entry)
    (folder / "build").symlink_to(BUILD)
    (folder.parent / SHARED.name).symlink_to(SHARED)
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)], ids=lambda page: page.name)
def test_the_commands_run(page, tmp_path, request):
    script = script_of(page)
    path = [TCWATCH.parent, os.environ["PATH"]]
    if re.search(r"\b(python|torchrun) ", script):
        path.insert(1, Path(request.getfixturevalue("torch_python")).parent)
    if "../shared" in script:
        request.getfixturevalue("shared")
    folder = stand_in_for_the_checkout(tmp_path / "checkout")
    run("bash", "-exo", "pipefail", "-c", script, cwd=folder, env={"PATH": ":".join(map(str, path))})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_what_a_page_names_exists(page):
    commands = "".join(blocks_of(page, "(?:sh|console)"))
    links = re.findall(r"\]\((?!\w+:|#)([^)#]+)", page.read_text())
    named = [ROOT / path for path in IN_THE_CHECKOUT.findall(commands)] + [
        page.parent / link for link in links
    ]
    assert [path for path in named if not path.exists()] == []
