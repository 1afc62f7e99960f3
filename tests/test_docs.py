"""Runs the manual's examples, a page at a time in an empty folder, on the inline backend.

A block with title="NAME" is written to that file, and one marked `skip` is not run.
"""

import re
import shlex
from pathlib import Path

import pytest

from docs import make_reference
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
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch, inline_by_default):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    text, names = page.read_text(), {"__name__": "__main__"}
    for language, marks, code in BLOCK.findall(text):
        if title := re.search(r'title="(.+)"', marks):
            Path(title[1]).write_text(code)
        elif language == "python" and "skip" not in marks:
            exec(compile(code, page.name, "exec"), names)
        elif language == "sh" and "skip" not in marks:
            for line in code.replace("\\\n", " ").splitlines():
                if line.startswith("teamwire "):
                    assert run(shlex.split(line, comments=True)[1:]) == 0, line
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", BLOCK.sub("", text)):
        assert (page.parent / target).exists(), target


def test_the_reference_is_current():
    assert make_reference.PAGE.read_text() == make_reference.reference(), "run `make reference`"


def test_the_manual_shows_the_gossip_example_whole():
    example = (ROOT / "examples" / "gossip.py").read_text()
    assert example in (ROOT / "docs" / "own-code.md").read_text()
    assert example.count("\n") < 80
