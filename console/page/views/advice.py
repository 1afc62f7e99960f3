"""Beside the charts: the search for a configuration, and what the model expects of the edits."""

from ..readings import words
from ..readings.timeline import Bands
from ..state.forecasts import Forecast, forecast
from ..state.goal_form import USUAL_AXES
from ..state.workspace import Workspace
from ..widgets.feed import Cell, Readout, Table
from ..widgets.parts import card
from .actions import Act
from .finder import Finder


class Advice:
    def __init__(self, workspace: Workspace, measures: list[str], act: Act) -> None:
        self._draft, self._model = workspace.draft, workspace.model
        self._revision, self._now, self._edited = -1, Forecast(), Forecast()
        self.finder = Finder(workspace, measures, act)
        if self._model:
            with card("What if", "whatif-card"):
                self._problem, self._table = Readout().classes("notice"), Table()
                self._hint = Readout().classes("hint")

    def show(self) -> tuple[Bands, Bands]:
        """Returns what is predicted for the mission, and for its edits if there are any."""
        draft = self._draft
        if self._model and self._revision != draft.revision:
            self._revision, self._now = draft.revision, forecast(self._model, draft.base)
            self._edited = forecast(self._model, draft.values) if draft.changes else Forecast()
            self._show_whatif(self._now, self._edited)
        self.finder.show(self._now.bands, (self._edited if draft.changes else self._now).bands)
        return self._now.bands, self._edited.bands

    def effect(self) -> str:
        now, edited = self._now.bands, self._edited.bands
        both = [name for name in edited if name in now]
        return " · ".join(
            f"{words.output(name)} {words.shift(now[name].mean, edited[name].mean)}"
            for name in [name for name in USUAL_AXES if name in both] or both[:2]
        )

    def _show_whatif(self, now: Forecast, edited: Forecast) -> None:
        asked = edited if self._draft.changes else now
        self._problem.show(asked.problem and f"No prediction. {asked.problem}")
        rows = []
        for name, (mean, low, high) in asked.bands.items():
            before, after = now.bands.get(name), words.measure(name, mean)
            if asked is now:
                cells = [after, Cell(words.band(name, low, high), tone="quiet")]
            else:
                cells = [
                    Cell(words.measure(name, before.mean) if before else "–", tone="quiet"),
                    after,
                    Cell(words.shift(before.mean, mean) if before else "", tone="shift"),
                ]
            rows.append([words.output(name), *cells])
        headers = ["Mean", "90% of runs"] if asked is now else ["Now", "Edited", ""]
        self._table.fill(["Predicted", *headers], rows)
        idle = "Move an input to see its effect before you apply it."
        self._hint.show(idle if asked is now and now.bands else "")
