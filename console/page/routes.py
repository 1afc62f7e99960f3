"""The page's addresses: one for each simulation on offer, and one for recordings."""

import re

from fastapi import FastAPI
from fastapi.responses import RedirectResponse
from nicegui import app, binding, ui

from ...coordinator.errors import RunError
from .readings import words
from .state.tabs import Tabs
from .views.live import LiveView
from .views.replay import ReplayView
from .widgets.parts import STATIC, alert, header

REPLAY = "/replay"


def application(tabs: Tabs, reconnect_seconds: float) -> FastAPI:
    simulations = tabs.launcher.simulations
    titles = {name: kind.presentation.title or name for name, kind in simulations.items()}
    paths = {name: _path_of(title) for name, title in titles.items()}
    links = {paths[name]: title for name, title in titles.items()} | {REPLAY: "Replay"}
    app.get("/")(lambda: RedirectResponse(REPLAY if tabs.recording else paths[tabs.launcher.first]))
    for name, path in paths.items():
        _add_live_page(tabs, name, path, links)

    @ui.page(REPLAY)
    async def _() -> None:
        status = header(REPLAY, links)
        if tab := await _tab():
            ReplayView(tabs, tab, status)

    app.add_static_files("/static", STATIC, max_cache_age=0)
    binding.MAX_PROPAGATION_TIME = 10  # or a busy mission's thread sets off its warning
    outer = FastAPI(openapi_url=None)
    ui.run_with(
        outer,
        favicon=(STATIC / "logo.svg").read_text(),
        dark=None,
        language="en-US",
        tailwind=False,
        gzip_middleware_factory=None,
        reconnect_timeout=reconnect_seconds,
        show_welcome_message=False,
    )
    return outer


def _path_of(title: str) -> str:
    path = "/" + re.sub("[^a-z0-9]+", "-", title.lower()).strip("-")
    return "/live" if path in ("/", REPLAY, "/static") else path


async def _tab() -> str | None:
    """A name for the browser's tab that survives a reload, and that a duplicate does not share."""
    await ui.context.client.connected()
    return ui.context.client.tab_id


def _add_live_page(tabs: Tabs, simulation: str, path: str, links: dict[str, str]) -> None:
    @ui.page(path)
    async def _() -> None:
        status = header(path, links)
        if not (tab := await _tab()):
            return
        try:
            workspace, replaced = await tabs.workspace(tab, simulation)
        except RunError as error:
            alert().classes("banner alone").text = words.sentence(error)
            return
        LiveView(tabs, workspace, status)
        if replaced:
            ui.notify("This tab's earlier mission was closed, to make room for another tab's.")
