"""The README and docs/ as a reader would use them: each page's code runs, and its links lead somewhere."""

import inspect
import itertools
import operator
import re
import shlex
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import jaxbounds as jb
from jaxbounds.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
# Blocks that need other hosts, or that run the whole shipped study.
NOT_HERE = ("--coordinator", "examples/hoeffding_against_bernstein.toml")
# What the pages suppose that the reader has.
READERS_FILES = {
    "losses.csv": "small,large,weight\n0,0,6\n1,0,3\n0,1,1\n",
    "my_paper.py": (
        "import jaxbounds as jb\n"
        "problem = jb.NoisyThreshold(p=0.8, thresholds=21)\n"
        "theorem_1 = jb.bounds.hoeffding_erm\n"
    ),
}


def blocks(page, language):
    """Each fenced block, after as many empty lines as make a traceback name its line on the page."""
    text = page.read_text(encoding="utf-8")
    found = (block for block in FENCE.finditer(text) if block[1] == language)
    return ["\n" * text.count("\n", 0, block.start(2)) + block[2] for block in found]


def commands(page):
    runnable = (block for block in blocks(page, "sh") if not any(word in block for word in NOT_HERE))
    lines = (line for block in runnable for line in block.replace("\\\n", " ").splitlines())
    return [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith(("jaxbounds ", "./run "))
    ]


def shown_outputs(page):
    """The text blocks that come straight after a Python block."""
    pairs = itertools.pairwise(FENCE.finditer(page.read_text(encoding="utf-8")))
    return [
        shown[2]
        for code, shown in pairs
        if (code[1], shown[1]) == ("python", "text") and shown.start() - code.end() <= 2
    ]


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    broken = []
    for link in re.findall(r"\]\(([^)\s:]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
            broken.append(link)
    return broken


def parameters(function):
    """Each one's kind and default and, unless it must be named, its place."""
    return {
        each.name: (each.kind, each.default, each.kind != each.KEYWORD_ONLY and place)
        for place, each in enumerate(inspect.signature(function).parameters.values())
    }


def for_pages(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield tmp_path
    sys.modules.pop("my_paper", None)


@for_pages([page for page in PAGES if blocks(page, "python")])
def test_python_blocks_run(page, folder, capsys):
    namespace = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), namespace)
    printed = capsys.readouterr().out
    assert [output for output in shown_outputs(page) if output not in printed] == [], printed


@for_pages([page for page in PAGES if commands(page)])
def test_commands_run(page, folder):
    for name, text in (READERS_FILES | {"study.toml": next(iter(blocks(page, "toml")), "")}).items():
        (folder / name).write_text(text, encoding="utf-8")
    for arguments in commands(page):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0 and result.output, f"{shlex.join(arguments)}\n{result.output}"


def test_the_shipped_study_is_valid(folder):
    study = ROOT / "examples" / "hoeffding_against_bernstein.toml"
    result = CliRunner().invoke(main, ["run", str(study), "--dry-run"], catch_exceptions=False)
    assert result.exit_code == 0 and "75 cells" in result.stdout


def test_the_readme_shows_what_its_first_command_prints():
    readme = PAGES[0]
    assert CliRunner().invoke(main, commands(readme)[0]).stdout == blocks(readme, "text")[0].lstrip("\n")


def test_the_api_page_has_every_public_name_and_true_signatures():
    text = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    public = [*dir(jb), *(f"bounds.{name}" for name in jb.bounds.__all__)]
    assert [name for name in public if not re.search(rf"`@?{name}[`(.]", text)] == []
    calls = re.findall(r"`@?([\w.]+)\(([^`]+)\)`", "\n".join(re.findall(r"^\| `.*?` \|", text, re.MULTILINE)))
    assert len(calls) > 25
    for name, arguments in calls:
        arguments = arguments.replace("**effort", 'method="auto", datasets=None, rel_error=None, key=0')
        assert parameters(eval(f"lambda {arguments}: 0")) == parameters(operator.attrgetter(name)(jb)), name


@for_pages(PAGES)
def test_links_resolve(page):
    assert broken_links(page) == []


def test_the_readers_of_pages_see_what_they_should(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `title`\n[a](#a-title) [b](page.md#gone) ![c](gone.png) [d](https://example.org)\n"
        "```sh\n# gone\njaxbounds bounds \\\n  'a b'  # why\nls\n```\n```python\nx[0](y)\n```\n"
        "\n```text\nout\n```\n"
    )
    assert broken_links(page) == ["page.md#gone", "gone.png"]
    assert shown_outputs(page) == ["out\n"]
    assert commands(page) == [["bounds", "a b"]]
    assert blocks(page, "python") == ["\n" * 9 + "x[0](y)\n"]
