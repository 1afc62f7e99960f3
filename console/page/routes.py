"""The page's addresses."""

from fastapi import FastAPI
from fastapi.responses import RedirectResponse
from nicegui import app, binding, ui

from ...coordinator.errors import RunError
from .state import words
from .state.launcher import simulation_of
from .state.tabs import Tabs
from .views.live import LiveView
from .views.observation import ObservationView
from .views.replay import ReplayView
from .views.team import TeamView
from .widgets.parts import STATIC, alert, header


def application(tabs: Tabs, reconnect_seconds: float) -> FastAPI:
    app.get("/")(lambda: RedirectResponse(_first_view(tabs)))
    _add_live_page(tabs, "/team", "team", TeamView)
    _add_live_page(tabs, "/observation", "observe", ObservationView)

    @ui.page("/replay")
    async def _() -> None:
        status = header("/replay")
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


def _first_view(tabs: Tabs) -> str:
    if tabs.recording:
        return "/replay"
    scenario, planners = tabs.launcher.scenario, tabs.launcher.planners
    observing = simulation_of(scenario) == "observe" if scenario else planners
    return "/observation" if observing else "/team"


async def _tab() -> str | None:
    """A name for the browser's tab that survives a reload, and that a duplicate does not share."""
    await ui.context.client.connected()
    return ui.context.client.tab_id


def _add_live_page(tabs: Tabs, path: str, simulation: str, view: type[LiveView]) -> None:
    @ui.page(path)
    async def _() -> None:
        status = header(path)
        if not (tab := await _tab()):
            return
        try:
            workspace, replaced = await tabs.workspace(tab, simulation)
        except RunError as error:
            alert().classes("banner alone").text = words.sentence(error)
            return
        view(tabs, workspace, status)
        if replaced:
            ui.notify("This tab's earlier mission was closed, to make room for another tab's.")
