"""Films the real page for the README and the manual: python -m benchmarks.page_pictures."""

import io
import tempfile
import time
from pathlib import Path

from PIL import Image
from playwright.sync_api import Locator, Page

from .browser import (
    button,
    chromium,
    open_page,
    pause_when,
    serving,
    step,
    wait_for_step,
    wait_until_ready,
)

IMAGES = Path(__file__).parents[1] / "docs" / "images"
WIDTH, HEIGHT, COLOURS = 1280, 760, 127
MOST_BYTES = 2_000_000
_POINT = """([x, y]) => {
    window.pointer ??= document.body.appendChild(document.createElement("div"));
    pointer.style.cssText = `position: fixed; z-index: 9999; left: ${x - 13}px; top: ${y - 13}px;
        width: 26px; height: 26px; border: 2px solid #18222f; border-radius: 50%;
        background: #ffb45499; pointer-events: none`;
}"""


class Film:
    page: Page

    def __init__(self) -> None:
        self.frames: list[tuple[Image.Image, int]] = []

    def shoot(self, milliseconds: int) -> None:
        self.frames.append((Image.open(io.BytesIO(self.page.screenshot())), milliseconds))

    def roll(self, steps: int, steps_a_frame: int) -> None:
        """Film a mission step by step, so that the film is the same however slow the machine."""
        forward = button(self.page, "Step")
        for _ in range(steps // steps_a_frame):
            due = step(self.page) + steps_a_frame
            forward.evaluate(f"it => {{ for (let n = {steps_a_frame}; n--; ) it.click() }}")
            wait_for_step(self.page, due)
            self.shoot(200)

    def click(self, target: Locator, x: float = 0.5, y: float = 0.5, hold: int = 500) -> None:
        target.wait_for()
        box = target.bounding_box()
        place = box["x"] + x * box["width"], box["y"] + y * box["height"]
        self.page.evaluate(_POINT, place)
        self.shoot(hold)
        self.page.evaluate(_POINT, (-50, -50))
        self.page.mouse.click(*place)

    def save(self, file: Path) -> None:
        """One palette for all frames lets each store only the pixels that changed."""
        samples = [frame for frame, _ in self.frames[:: len(self.frames) // 8]]
        sheet = Image.new("RGB", (WIDTH, HEIGHT * len(samples)))
        for position, frame in enumerate(samples):
            sheet.paste(frame, (0, HEIGHT * position))
        palette = sheet.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=2)
        first, *rest = (
            frame.convert("RGB").quantize(palette=palette, dither=Image.Dither.NONE)
            for frame, _ in self.frames
        )
        durations = [milliseconds for _, milliseconds in self.frames]
        first.save(file, save_all=True, append_images=rest, duration=durations, loop=0)


def film_messages(film: Film) -> None:
    page, inspector = film.page, film.page.locator(".inspector")
    wait_until_ready(page)
    pause_when(page, "An event is logged", Event="served_twice")
    page.mouse.move(0, 0)
    film.roll(30, 2)
    button(page, "1,000").click()
    button(page, "Resume").click()
    page.get_by_text("Paused at step").wait_for()
    time.sleep(1)
    film.shoot(2200)
    page.screenshot(path=IMAGES / "control-room-messages.png")
    film.click(inspector.locator(".second tr.choice").first, hold=600)
    time.sleep(1)
    film.shoot(2200)


def film_team(film: Film) -> None:
    page = film.page
    wait_until_ready(page)
    film.roll(6, 2)
    film.click(button(page, "Hide"), hold=500)
    film.roll(84, 12)
    page.get_by_label("Limit", exact=True).fill("120")
    film.click(button(page, "Find"), hold=700)
    page.locator(".option.chosen").wait_for()
    time.sleep(1)
    film.shoot(1800)
    page.screenshot(path=IMAGES / "control-room-team.png")
    film.click(button(page, "Apply the proposal"), hold=700)
    film.roll(132, 12)
    film.click(page.get_by_role("link", name="Observation"), hold=1200)


def film_observation(film: Film) -> None:
    page, field = film.page, film.page.locator("canvas.field").first
    page.locator(".side-1 canvas").wait_for()
    wait_until_ready(page)
    film.roll(30, 6)
    film.click(button(page, "Steer all of subset 2").first, hold=400)
    page.get_by_text("Click where").wait_for()
    film.click(field, 0.75, 0.2, hold=400)
    film.roll(21, 7)
    page.screenshot(path=IMAGES / "control-room-observation.png")
    film.roll(15, 5)


if __name__ == "__main__":
    film = Film()
    for options, parts in (
        ("tokens --set loss=20", [film_messages]),
        ("--set members=300 --set seed=1", [film_team, film_observation]),
    ):
        with (
            tempfile.TemporaryDirectory() as scratch,
            serving("ui", *options.split(), folder=Path(scratch)) as server,
            chromium() as browser,
        ):
            film.page = open_page(browser, server.url, WIDTH, HEIGHT)
            for part in parts:
                part(film)
    film.save(animation := IMAGES / "teamwire.gif")
    print(f"{animation.name}: {len(film.frames)} frames, {animation.stat().st_size:,} bytes")
    if animation.stat().st_size >= MOST_BYTES:
        raise SystemExit("That is too large for the README.")
