"""The page on Ray, in a browser: python -m benchmarks.page [pace|answers|messages]."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from playwright.sync_api import Page

from .browser import (
    button,
    chromium,
    open_page,
    pause,
    serving,
    step,
    wait_for_step,
    wait_until_ready,
)
from .harness import run_parts

LONG_MISSION, FULL_CHARTS = 10_000, 500  # steps
WATCH_SECONDS, TOP_SPEED_STEPS, TURNS = 4, 500, 3
WHAT_IFS, PROPOSALS, CLICKS = 30, 10, 20
TEAM = "--set members=300"
# Long tasks keep the mission going while it is measured.
ROBOTS = "cbba --set members=50 --set work=1000 --set radio=wifi"

_WATCH = """(seconds) => new Promise((settle) => {
    const clock = document.querySelector(".clock"), seen = [];
    const watcher = new MutationObserver(() =>
        seen.push([performance.now() / 1000, +clock.textContent.replace(/\\D/g, "")]));
    watcher.observe(clock, { childList: true, characterData: true, subtree: true });
    setTimeout(() => (watcher.disconnect(), settle(seen)), 1000 * seconds);
})"""
# From the person's act until the frame after the one in which `shown` has new text.
_ANSWER = """([typed, value, clicked, shown]) => new Promise((settle) => {
    const text = () => document.querySelector(shown)?.textContent, before = text();
    const began = performance.now(), input = document.querySelector(typed);
    input.value = value;
    input.dispatchEvent(new Event("input"));
    if (clicked) document.querySelector(clicked).click();
    const look = () => requestAnimationFrame(
        text() && text() !== before ? () => settle(performance.now() - began) : look);
    look();
})"""

# The same, from a click on an agent in the picture or else on a message in the inspector.
_CLICK = """(agent) => new Promise((settle) => {
    const title = () => document.querySelector(".inspector .title").textContent, before = title();
    const canvas = document.querySelector("canvas.field"), box = canvas.getBoundingClientRect();
    const began = performance.now();
    if (agent === null) {
        const row = document.querySelector(".inspector tr.choice");
        row.dispatchEvent(new MouseEvent("mousedown", { bubbles: true }));
    } else {
        const [x, y] = canvas.drawn.agents[agent];
        canvas.dispatchEvent(new MouseEvent("click", { clientX: box.x + x, clientY: box.y + y }));
    }
    const look = () => requestAnimationFrame(title() !== before || performance.now() > began + 3000
        ? () => settle(performance.now() - began) : look);
    look();
})"""


@contextmanager
def paused_pages(*steps: int, of: str = TEAM) -> Iterator[tuple[list[Page], psutil.Process]]:
    """A tab for each number of steps, whose mission has run that many."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        serving("ui", *of.split(), folder=Path(scratch)) as server,
        chromium() as browser,
    ):
        pages = [open_page(browser, server.url) for _ in steps]
        for page, least in zip(pages, steps, strict=True):
            wait_until_ready(page)
            button(page, "1,000").click()
            button(page, "Start").click()
            while (reached := step(page)) < least:
                wait_for_step(page, min(least, reached + 1000))
            pause(page)
        yield pages, psutil.Process(server.process.pid)


def _rates_at_20(page: Page, server: psutil.Process) -> dict[str, float]:
    """It leaves the mission running."""
    button(page, "20").click()
    button(page, "Resume").click()
    time.sleep(0.5)
    used = sum(server.cpu_times()[:2])
    seen = page.evaluate(_WATCH, WATCH_SECONDS)
    used = sum(server.cpu_times()[:2]) - used
    seconds, steps = (last - first for first, last in zip(seen[0], seen[-1], strict=True))
    return {
        "steps a second, set to 20": steps / seconds,
        "frames a second, set to 20": (len(seen) - 1) / seconds,
        "server's CPU-ms a step, set to 20": 1000 * used / steps,
    }


def _rates(page: Page, server: psutil.Process) -> dict[str, float]:
    rates = _rates_at_20(page, server)
    button(page, "1,000").click()
    first, began = step(page), time.perf_counter()
    wait_for_step(page, first + TOP_SPEED_STEPS)
    top_speed = (step(page) - first) / (time.perf_counter() - began)
    pause(page)
    return rates | {"steps a second, at most": top_speed}


def _report(name: str, times: list[float], target: int) -> None:
    median = statistics.median(times)
    print(
        f"{name}: median {median:.0f} ms, slowest of {len(times)} {max(times):.0f} ms; "
        f"the median is {median / target:.2f} of the {target} ms allowed"
    )


def pace() -> None:
    """Steps a second on the screen: a young mission and one of 10,000 steps take turns."""
    with paused_pages(FULL_CHARTS, LONG_MISSION) as (pages, server):
        for page in pages:
            button(page, "All").click()  # the harder case: charts of the whole mission
        turns = [[_rates(page, server) for page in pages] for _ in range(TURNS)]
    print(f"{f'median of {TURNS} turns':36}{'young':>8}{'old':>8}{'ratio':>8}")
    for name in turns[0][0]:
        young, old = (statistics.median(turn[age][name] for turn in turns) for age in (0, 1))
        print(f"{name:36}{young:8.1f}{old:8.1f}{old / young:8.2f}")


def answers() -> None:
    """From an edit to its painted what-if, and from Find to its proposal, at 20 steps a second."""
    with paused_pages(FULL_CHARTS) as ([page], _):
        button(page, "20").click()
        button(page, "Resume").click()
        what_ifs, proposals = [], []
        for turn in range(WHAT_IFS):
            edit = "[data-name=detection_rate] input", 4 + 0.8 * turn, None, ".whatif-card table"
            what_ifs.append(page.evaluate(_ANSWER, edit))
            time.sleep(0.2)
        button(page, "Discard").click()
        for turn in range(PROPOSALS):
            goal = ".limit input[inputmode]", 90 + 15 * turn, ".finder .actions button"
            proposals.append(page.evaluate(_ANSWER, (*goal, ".proposal table")))
            time.sleep(0.2)
    _report("what-if", what_ifs, 100)
    _report("proposal", proposals, 1000)


def messages() -> None:
    """With messages drawn: the pace, and the time from a click to its painted answer."""
    for name, options in (("300 TeamSim agents", TEAM), ("50 robots on Wi-Fi", ROBOTS)):
        with paused_pages(20, of=options) as ([page], server):
            print(name)
            for measure, value in _rates_at_20(page, server).items():
                print(f"  {measure}: {value:.1f}")
            for state in ("running", "paused"):
                agents, rows = [], []
                for agent in range(CLICKS):
                    agents.append(page.evaluate(_CLICK, agent))
                    time.sleep(0.05)
                    rows.append(page.evaluate(_CLICK, None))
                    time.sleep(0.05)
                _report(f"  a click on an agent, {state}", agents, 100)
                _report(f"  a click on a message, {state}", rows, 100)
                if button(page, "Pause").is_visible():
                    pause(page)


PARTS = (pace, answers, messages)

if __name__ == "__main__":
    run_parts(PARTS)
