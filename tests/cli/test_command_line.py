"""Help, mistakes, completion and the manual page."""

import json
import re
import shutil
from functools import cache

import pytest
from support.harness import SHIM, TCWATCH, run, tcwatch
from support.reports import gemm, report, save


@cache
def options_by_command():
    listed = tcwatch("--help").stdout.split("Commands:")[1].split("Options:")[0]
    helps = {name: tcwatch(name, "--help").stdout for name in re.findall(r"^  (\S+)", listed, re.MULTILINE)}
    assert all("Examples:" in text for text in helps.values())
    return {
        name: set(re.findall(r"^  (?:-\w, *| *)(--[\w-]+)", text, re.MULTILINE))
        for name, text in helps.items()
    }


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}: scripts/test --references")


def test_the_public_commands_and_options():
    assert {"run", "report", "check", "diff", "scan", "doctor"} <= options_by_command().keys()
    assert re.fullmatch(r"tcwatch \d+\.\d+\.\d+\n", tcwatch("--version").stdout)
    assert tcwatch("--print-preload").stdout == f"{SHIM}\n"
    assert tcwatch("help", "run").stdout == tcwatch("run", "-h").stdout


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("", "Commands:"),
        ("reprot x", "did you mean report?"),
        ("--verison", "did you mean --version?"),
        ("report --fromat json", "did you mean --format?"),
        ("report x --fromat=json", "did you mean --format?"),
        ("report x -format json", "did you mean --format?"),
        ("report x --format jsno", "did you mean json?"),
        ("report x --form json", "did you mean --format?"),
        ("report x -o a --output=b", "--output can be given only once"),
        ("diff x y z", "'z' is one argument too many"),
        ("report x -o", "--output needs a value"),
        ("report x --format", "--format needs a value"),
        ("report", "Usage: tcwatch report [OPTIONS] INPUT..."),
        ("doctor --selftest", "did you mean --self-test?"),
        ("run --dryrun h100 -- true", "did you mean --dry-run?"),
        ("run --dry-run -- true", "--dry-run needs a value"),
        ("run --dry-run h101 -- true", "h100-pcie"),
        ("run --allow-write x -- true", "add --dry-run"),
        ("run --dry-run t4 --devices 0 -- true", "--devices takes a whole number"),
        ("run --dry-run t4 --allow-write /dev/null -- true", "--allow-write takes a folder"),
        ("run --stop-after-calls many -- true", "takes a number"),
        ("run --", "COMMAND is required"),
    ],
)
def test_a_mistake_is_named(arguments, said, tmp_path):
    result = tcwatch(*arguments.split(), expect=2, cwd=tmp_path)
    assert said in result.stderr
    assert result.stdout == ""
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "arguments",
    [
        "[a,b] --format json -o out",
        "--format=json -oout --all --all [a,b]",
        "--output=out --format json -- -a",
        "-o out - --format json",
    ],
)
def test_the_ways_to_write_options(arguments, tmp_path):
    text = save(tmp_path / "[a,b]", report(gemm())).read_text()
    (tmp_path / "-a").write_text(text)
    tcwatch("report", *arguments.split(), cwd=tmp_path, input=text)
    assert json.loads((tmp_path / "out").read_text())["summary"]["calls"] == 10


def complete_in_bash(line, folder):
    script = """source <("$0" completion bash); COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _tcwatch; printf '%s\n' "${COMPREPLY[@]}" """
    return run("bash", "-c", script, TCWATCH, *line.split(" "), cwd=folder).stdout.splitlines()


def complete_in_fish(line, folder):
    script = "$argv[1] completion fish | source; complete -C $argv[2]"
    output = run("fish", "--no-config", "-c", script, TCWATCH, line, cwd=folder, env={"HOME": folder}).stdout
    return [candidate.split("\t")[0] for candidate in output.splitlines()]


def complete_in_zsh(line, folder):
    """Types the line and a tab into a real zsh, and returns what that made of its last word."""
    (folder / ".zshrc").write_text(f"""
        autoload -U compinit; compinit -u -D; source <('{TCWATCH}' completion zsh)
        finish() {{ print -r -- ${{(Q)${{(z)BUFFER}}[-1]}} > answer; exit }}
        zle -N finish; bindkey '^E' finish
        PS1=ready""")
    script = """zmodload zsh/zpty; zpty z zsh -d -i; zpty -r z seen '*ready*'
                zpty -n -w z "$1"$'\\t\\x05'; zpty -r z > /dev/null"""
    run(
        "zsh",
        "-fc",
        script,
        "-",
        line,
        cwd=folder,
        env={"ZDOTDIR": folder, "TERM": "xterm"},
        expect=None,
        timeout=60,
    )
    return (folder / "answer").read_text().splitlines()


@pytest.mark.parametrize(
    "complete",
    [
        complete_in_bash,
        pytest.param(complete_in_fish, marks=needs("fish")),
        pytest.param(complete_in_zsh, marks=needs("zsh")),
    ],
)
@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("tcwatch repo", "report"),
        ("tcwatch doctor --se", "--self-test"),
        ("tcwatch report --format js", "json"),
        ("tcwatch run --dry-run h100-p", "h100-pcie"),
        ("tcwatch report tra", "trace.json"),
    ],
)
def test_completion(complete, line, word, tmp_path):
    (tmp_path / "trace.json").touch()
    assert complete(line, tmp_path) == [word]


@needs("man")
def test_the_manual_has_every_command_and_option():
    page = run(
        "man", "--warnings", "-l", "-", input=tcwatch("manual").stdout, env={"MANWIDTH": 200, "LC_ALL": "C"}
    )
    assert page.stderr == ""
    for command, options in options_by_command().items():
        assert f"tcwatch {command}" in page.stdout
        assert options
        assert all(option in page.stdout for option in options)


@pytest.mark.parametrize("flag", ["--allow-incomplete=false", "--fail-on-slow=0", "--fail-on-slow="])
def test_a_flag_refuses_a_value(flag):
    assert "takes no value" in tcwatch("check", flag, "anything", expect=2).stderr
