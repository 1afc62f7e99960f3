"""A control room and a Chromium to drive it, for the page's tests, benchmark and pictures."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Browser, Locator, Page, sync_playwright

from .harness import TEAMWIRE

PATIENCE_MS = 120_000  # a cold start compiles kernels, and starts Ray
_NAMES = ("chromium", "chromium-browser", "google-chrome")
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
_STEP = "+document.querySelector('.clock')?.textContent.replaceAll(',', '').match(/\\d+/)?.[0]"


class Server(NamedTuple):
    url: str
    process: subprocess.Popen[str]


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, _NAMES)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    if not (program := find_chromium()):
        raise SystemExit("This needs Chromium on the PATH: apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


@contextmanager
def serving(*arguments: str, folder: Path, **popen: object) -> Iterator[Server]:
    """Run `teamwire ui` or `teamwire replay` in `folder`, on a free port."""
    command = [TEAMWIRE, *arguments, "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True, **popen) as run:
        try:
            announced = re.search(r"http://[^\s\"]+", run.stdout.readline())
            if not announced:
                raise RuntimeError(f"The server did not start: {arguments}")
            yield Server(announced[0], run)
        finally:
            run.terminate()


def open_page(browser: Browser, url: str, width: int = 1366, height: int = 768) -> Page:
    page = browser.new_context(viewport={"width": width, "height": height}).new_page()
    page.set_default_timeout(PATIENCE_MS)
    page.goto(url)
    return page


def button(page: Page | Locator, name: str) -> Locator:
    return page.get_by_role("button", name=name, exact=True)


def field(page: Page, name: str) -> Locator:
    """The text field of the input with this name."""
    return page.locator(f".input[data-name={name}] input").first


def choose(select: Locator, option: str) -> None:
    select.click()
    select.page.get_by_role("option", name=option, exact=True).click()


def click_agent(page: Page, agent: int, side: int = 0) -> None:
    """In the picture, where the page last drew it."""
    canvas = page.locator("canvas.field").nth(side)
    canvas.scroll_into_view_if_needed()
    page.wait_for_function("canvas => canvas.drawn", arg=canvas.element_handle())
    x, y = canvas.evaluate(f"canvas => canvas.drawn.agents[{agent}]")
    canvas.click(position={"x": x, "y": y})


def pause_when(page: Page, condition: str, **fields: str) -> None:
    """Each of `fields` is typed or chosen under its label, such as Value="100"."""
    button(page, "Pause when").click()
    choose(page.locator(".pausing .q-select").first, condition)
    for label, value in fields.items():
        if label == "Of":
            choose(page.locator(".pausing .q-select").last, value)
        else:
            page.get_by_label(label, exact=True).fill(value)
    button(page, "Set").click()
    page.locator(".armed").wait_for()
    page.locator(".pausing").wait_for(state="hidden")


def step(page: Page) -> int:
    """The step that the page shows."""
    return int(page.evaluate(_STEP))


def wait_for_step(page: Page, least: int) -> None:
    page.wait_for_function(f"{_STEP} >= {least}", polling=50)


def wait_until_ready(page: Page) -> None:
    page.locator(".content:not(.starting) .values b").first.wait_for()


def pause(page: Page) -> int:
    """Pause a live mission, and return its step once it is at rest."""
    button(page, "Pause").click()
    page.get_by_text("It prints the digest").first.wait_for()
    return step(page)


def run_to(page: Page, least: int) -> int:
    """Run a paused mission for at least that many steps in all, and pause it again."""
    page.locator(".play").click()
    wait_for_step(page, least)
    return pause(page)
