"""A browser, and control rooms for it to visit."""

import contextlib
import json
import os
import shlex

import pytest
from playwright.sync_api import expect

from benchmarks import browser as driver
from teamwire.console.main import run


@pytest.fixture(scope="module")
def chromium():
    if not driver.find_chromium():
        missing = "Chromium is not on the PATH, so the page was not tested in a browser"
        if os.environ.get("CI") == "true":
            pytest.fail(missing)
        pytest.skip(missing)
    with driver.chromium() as browser:
        expect.set_options(timeout=driver.PATIENCE_MS)
        yield browser


@pytest.fixture
def visit(chromium):
    """Opens an address in a new tab. A script's error, or a request elsewhere, fails the test."""
    context = chromium.new_context(viewport={"width": 1366, "height": 768})
    context.set_default_timeout(driver.PATIENCE_MS)
    problems = []
    context.on("weberror", lambda error: problems.append(error.error))
    context.on("console", lambda line: line.type == "error" and problems.append(line.text))
    local = ("http://127.0.0.1:", "blob:http://127.0.0.1:", "data:")
    context.on("request", lambda asked: asked.url.startswith(local) or problems.append(asked.url))

    def open_tab(url):
        page = context.new_page()
        page.goto(url)
        return page

    yield open_tab
    seen = list(problems)
    context.close()
    assert seen == []


@pytest.fixture
def repeated(capsys):
    """Runs a command that the page shows, in the page's folder, and returns its JSON."""

    def repeat(command, folder):
        arguments = shlex.split(command)[1:]
        if "--backend" not in arguments:
            arguments += ["--backend", "inline"]
        with contextlib.chdir(folder):
            assert run([*arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return repeat
