"""The page's addresses."""

from fastapi import FastAPI
from fastapi.responses import RedirectResponse
from nicegui import app, binding, ui

from ...coordinator.errors import RunError
from . import words
from .live_view import LiveView
from .observation_view import ObservationView
from .replay_view import ReplayView
from .room import Room, simulation_of
from .shell import STATIC, alert, header
from .team_view import TeamView


def application(room: Room, reconnect_seconds: float) -> FastAPI:
    @app.get("/")
    def _() -> RedirectResponse:
        return RedirectResponse(_first_view(room))

    @ui.page("/team")
    async def _() -> None:
        await _live(room, "/team", "team", TeamView)

    @ui.page("/observation")
    async def _() -> None:
        await _live(room, "/observation", "observe", ObservationView)

    @ui.page("/replay")
    async def _() -> None:
        status = header("/replay")
        if tab := await _tab():
            ReplayView(room, tab, status)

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


def _first_view(room: Room) -> str:
    if room.recording:
        return "/replay"
    observing = simulation_of(room.scenario) == "observe" if room.scenario else room.planners
    return "/observation" if observing else "/team"


async def _tab() -> str | None:
    """A name for the browser's tab that survives a reload, and that a duplicate does not share."""
    await ui.context.client.connected()
    return ui.context.client.tab_id


async def _live(room: Room, path: str, simulation: str, view: type[LiveView]) -> None:
    status = header(path)
    if not (tab := await _tab()):
        return
    try:
        desk, replaced = await room.desk(tab, simulation)
    except RunError as error:
        alert().classes("banner alone").text = words.sentence(error)
        return
    view(desk, status)
    if replaced:
        ui.notify("This tab's earlier mission was closed, to make room for another tab's.")
