"""The team view: TeamSim's measures beside the model's predictions, what-if, and reverse search."""

from collections.abc import Mapping, Sequence
from typing import Any

from nicegui import ui

from ....coordinator.records.recording import Event
from ..state import words
from ..state.forecasts import Forecast, forecast, output_label
from ..state.overview import Overview
from ..state.timeline import SETTLING_STEPS, Bands, Span, segments
from ..widgets.feed import Cell, Readout, Table
from ..widgets.parts import box, card, text
from .finder import Finder
from .live import LiveView
from .panels import Measures, Segments, TrafficPanel

HEADLINES = {"reward": "Reward", "messages_per_agent": "Messages"}


class TeamView(LiveView):
    def build(self) -> None:
        self._model = self.workspace.launcher.model
        self._measures = Measures(self.workspace.simulation.measures)
        with box("advice"):
            self._finder = Finder(self)
            with card("What if", "whatif-card"):
                self._problem, self._whatif = Readout().classes("notice"), Table()
                self._remedies = ui.expansion("Make a model that knows").props("dense")
                with self._remedies.set_visibility(False):
                    self._remedy = text("", "pre")
                self._advice = Readout().classes("hint")
        self._segments = Segments(SETTLING_STEPS)
        self._traffic = TrafficPanel(live=True)

    def draw(self, overviews: Sequence[Overview], span: Span) -> None:
        overview, (now, edited) = overviews[0], self._forecasts()
        shown = segments(overview, self._predict, SETTLING_STEPS)
        self._measures.show(overview, shown, span, edited.bands, now.bands)
        self._segments.show(overview, shown)
        self._traffic.show(overview.traffic)
        self._show_whatif(now, edited)
        self._finder.show(now.bands)

    def effect(self) -> str:
        now, edited = self._forecasts()
        return " · ".join(
            f"{title} {words.shift(now.bands[name].mean, edited.bands[name].mean)}"
            for name, title in HEADLINES.items()
            if name in now.bands and name in edited.bands
        )

    def events(self, overview: Overview) -> list[Event]:
        """With the predictions that were on the screen, which a later model may not repeat."""
        return [
            Event(
                each.start,
                each.title,
                {n: (m, lo, hi) for n, (m, lo, hi) in each.predicted.items()},
            )
            for each in segments(overview, self._predict, most=None)
        ]

    def _predict(self, config: Mapping[str, Any]) -> Bands:
        return forecast(self._model, config).bands

    def _forecasts(self) -> tuple[Forecast, Forecast]:
        """For the mission, and for its edits if there are any."""
        draft = self.draft
        edited = forecast(self._model, draft.values) if draft.changes else Forecast()
        return forecast(self._model, draft.base), edited

    def _show_whatif(self, now: Forecast, edited: Forecast) -> None:
        asked = edited if self.draft.changes else now
        self._problem.show(asked.problem and f"No prediction. {asked.problem}")
        self._remedy.text, self._remedies.visible = asked.remedy, bool(asked.remedy)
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
            rows.append([output_label(name), *cells])
        headers = ["Mean", "90% of runs"] if asked is now else ["Now", "Edited", ""]
        self._whatif.fill(["Predicted", *headers], rows)
        idle = "Move an input to see its effect before you apply it."
        self._advice.show(idle if asked is now and now.bands else "")
