"""What each of the browser's tabs has open, within a limit on missions."""

import asyncio
import contextlib

from ....coordinator.errors import RunError
from ....coordinator.records.recording import Recording
from .launcher import Launcher
from .playback import Playback
from .sides import letters_of
from .workspace import Workspace

MOST_MISSIONS = MOST_PLAYBACKS = 8
CLOSING_SECONDS = 5


class Tabs:
    def __init__(self, launcher: Launcher, recording: Recording | None = None) -> None:
        self.launcher = launcher
        self.recording = recording  # what `teamwire replay` was given
        self._playbacks: dict[str, Playback] = {}  # by tab
        self._workspaces: dict[tuple[str, str], Workspace] = {}
        self._lost_a_mission: dict[tuple[str, str], bool] = {}

    async def workspace(self, tab: str, simulation: str) -> tuple[Workspace, bool]:
        """A tab's own workspace, and whether its earlier one had to make room for another tab's."""
        key = tab, simulation
        if key in self._workspaces:
            return self._workspaces[key], False
        missions = len(letters_of(self.launcher.simulations[simulation]))
        cleared = self._make_room(missions)
        workspace = self._workspaces[key] = Workspace(self.launcher, simulation)
        # Their actors come back before this workspace asks for any.
        if closing := [asyncio.wrap_future(each.close()) for each in cleared]:
            await asyncio.wait(closing, timeout=CLOSING_SECONDS)
        scenario = self.launcher.scenario if simulation == self.launcher.first else None
        if scenario:
            await workspace.follow(*await workspace.checked_scenario(scenario.source))
        else:
            await workspace.restart()
        return workspace, self._lost_a_mission.pop(key, False)

    def playback(self, tab: str) -> Playback | None:
        """A tab's own, or else a new one in the recording that the command line named."""
        if tab in self._playbacks:
            return self.keep_playback(tab, self._playbacks[tab])
        given = self.recording
        return self.keep_playback(tab, Playback(str(given.path), given)) if given else None

    def keep_playback(self, tab: str, playback: Playback) -> Playback:
        """Only those of the latest few tabs are kept."""
        self._playbacks.pop(tab, None)
        self._playbacks[tab] = playback
        if len(self._playbacks) > MOST_PLAYBACKS:
            del self._playbacks[next(iter(self._playbacks))]
        return playback

    def close(self) -> None:
        for closed in [workspace.close() for workspace in self._workspaces.values()]:
            with contextlib.suppress(TimeoutError):
                closed.result(CLOSING_SECONDS / len(self._workspaces))

    def _make_room(self, missions: int) -> list[Workspace]:
        """Clear those that no tab shows: first those never started, then the longest unseen."""
        held = sum(len(each.sides.letters) for each in self._workspaces.values())
        excess = missions + held - MOST_MISSIONS
        unseen = [item for item in self._workspaces.items() if not item[1].controls.watched]
        unseen.sort(key=lambda item: (item[1].steps > 0, item[1].controls.watched_at))
        chosen = []
        while excess > 0:
            if not unseen:
                raise RunError(
                    f"Other tabs are showing all the {MOST_MISSIONS} missions that the control "
                    "room runs at once. Close one of them, and reload this page."
                )
            chosen.append(unseen.pop(0))
            excess -= len(chosen[-1][1].sides.letters)
        self._lost_a_mission |= {key: True for key, workspace in chosen if workspace.steps}
        return [self._workspaces.pop(key) for key, _ in chosen]
