"""Runs the manual's examples, a page at a time in an empty folder, on the inline backend.

A block with title="NAME" is written to that file, and one marked `skip` is not run.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from docs import make_api, make_reference
from teamwire.console.main import run
from teamwire.coordinator.inputs.where import Where
from tests.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def inline_by_default(monkeypatch):
    parse = Where.parse.__func__
    inline = classmethod(
        lambda cls, values, **more: parse(cls, {**values, "backend": "inline"}, **more)
    )
    monkeypatch.setattr(Where, "parse", inline, raising=False)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, inline_by_default):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples", copy_function=shutil.copyfile)
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for language, marks, code in BLOCK.findall(text):
        if title := re.search(r'title="(.+)"', marks):
            Path(title[1]).write_text(code, "utf-8")
        elif language == "python" and "skip" not in marks:
            exec(compile(code, page.name, "exec"), names)
        elif language == "sh" and "skip" not in marks:
            for line in code.replace("\\\n", " ").splitlines():
                if line.startswith("teamwire "):
                    assert run(shlex.split(line, comments=True)[1:]) == 0, line


def anchors(page):
    """Of its headings, as GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.+)", BLOCK.sub("", page.read_text("utf-8")))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text("utf-8")))


def test_links_and_anchors_lead_somewhere():
    broken = []
    for page in {*PAGES, *ROOT.glob("*.md")}:
        for file, anchor in links(page):
            target = page.parent / (file or page.name)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    table = (ROOT / "README.md").read_text("utf-8").partition("## Manual")[2]
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in table] == []


def test_the_api_is_current():
    assert make_reference.API_PAGE.read_text("utf-8") == make_api.api(), "run `make reference`"


def test_the_reference_is_current():
    written = make_reference.PAGE.read_text("utf-8")
    assert written == make_reference.reference(), "run `make reference`"


def test_the_manual_shows_the_gossip_example_whole():
    example = (ROOT / "examples" / "gossip.py").read_text("utf-8")
    assert example in (ROOT / "docs" / "own-code.md").read_text("utf-8")
    assert example.count("\n") < 80
