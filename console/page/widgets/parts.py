"""The frame around every view, and the small parts that views share."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from nicegui import ui

from .feed import Feed

STATIC = Path(__file__).with_name("static")
SPEEDS = (5, 20, 100, 1000)
# A frame that comes before the first fed element has loaded waits in `teamwireEarly`.
_HEAD = """<link rel="stylesheet" href="/static/page.css">
<script>
  window.teamwireEarly = {};
  window.teamwireShow = (news) => void Object.assign(teamwireEarly, JSON.parse(news));
</script>"""

ui.toggle.default_props("dense unelevated no-caps toggle-color=chosen")


def header(path: str, links: Mapping[str, str]) -> ui.element:
    """Begin a view. Returns the place for its status."""
    client = ui.context.client
    client.storage["feed"] = Feed(client)
    ui.add_head_html(_HEAD)
    ui.page_title(f"{links[path]} · Teamwire")
    ui.colors(primary="#1668b3", negative="#c93434")
    with ui.element("header").classes("masthead"):
        ui.element("img").props('src="/static/logo.svg" alt=""')
        ui.label("Teamwire").classes("brand")
        with ui.element("nav"):
            for target, name in links.items():
                ui.link(name, target).props("aria-current=page" if target == path else "")
        return box("status")


def box(classes: str, tag: str = "div") -> ui.element:
    return ui.element(tag).classes(classes)


def text(content: str, tag: str, classes: str = "") -> ui.label:
    label = ui.label(content).classes(classes)
    label.tag = tag
    return label


def hint(content: str = "") -> ui.label:
    return text(content, "p", "hint")


def alert() -> ui.label:
    """A place for a message, which takes no room while it is empty."""
    return ui.label().classes("alert").props("role=alert")


def notice(content: str = "") -> ui.label:
    """The same, for what is no fault."""
    return ui.label(content).classes("notice").props("role=status")


def button(title: str, icon: str | None, on_click: Any, main: bool = False) -> ui.button:
    made = ui.button(title, icon=icon, on_click=on_click, color="primary" if main else None)
    return made.props("no-caps no-wrap " + ("unelevated" if main else "flat"))


def speed_chooser(owner: Any) -> None:
    """Sets `owner.speed`."""
    with box("choice"):
        ui.toggle({speed: f"{speed:,}" for speed in SPEEDS}).bind_value(owner, "speed")
        text("steps/s", "small")


def named(element: Any, name: str) -> Any:
    """A compact field, under the name that a screen reader gives it."""
    element.props("dense outlined hide-bottom-space options-dense")
    element.props["aria-label"] = name
    return element


@contextlib.contextmanager
def card(title: str, classes: str = "") -> Iterator[ui.element]:
    with box(f"card {classes}", "section") as section:
        text(title, "h2")
        yield section


def keep_fresh(refresh: Callable[[], None], seconds: float) -> Callable[[], None]:
    """Redraw this often while the browser is there. The function returned redraws at once."""
    client = ui.context.client

    def redraw() -> None:
        if client.has_socket_connection:
            refresh()
            client.storage["feed"].flush()

    ui.timer(seconds, redraw)
    return redraw
