"""All that is drawn of a mission, or of two side by side, whether live or from a recording."""

import copy
import time
from collections.abc import Callable, Sequence
from typing import Any

from ..readings import timeline
from ..readings.overview import Overview
from ..readings.selection import Selection
from ..readings.timeline import Bands, Span
from ..widgets.parts import box, button, text
from .field import FieldPanel
from .inspector import Inspector
from .panels import Charts, SegmentTable, TrafficPanel

FRAME_SECONDS = 0.05
SLOW_FRAME_SECONDS = 0.2  # of all but the fields, while those move
_NO_BANDS: Bands = {}


def shape_of(overview: Overview) -> Any:
    """Overviews of one shape fit the same board."""
    return overview.recording.measures


class Board:
    """`rail` is the place beside the charts."""

    def __init__(
        self,
        overview: Overview,
        letters: Sequence[str],
        selection: Selection,
        on_choice: Callable[[], None],
    ) -> None:
        self._selection, self._on_choice = selection, on_choice
        self._drawn: dict[str, Any] = {}
        self._slow_frame_due = 0.0
        is_live = overview.simulation is not None
        with box("line fold"):
            text("Messages", "h2")
            self._fold = button("Hide", None, self._toggle_fold)
        with box(f"stage of-{len(letters)}") as self._stage:
            self.fields = [
                FieldPanel(side, letter, selection, on_choice)
                for side, letter in enumerate(letters)
            ]
            self._inspector = Inspector(letters, selection, on_choice)
        with box("measures"):
            self._charts = Charts(overview.recording.measures, letters)
            self.rail = box("advice")
        with box("results"):
            self._segments = [SegmentTable(letter) for letter in letters]
        self._traffic = [TrafficPanel(letter, is_live) for letter in letters]

    def show(
        self,
        overviews: Sequence[Overview],
        step: int,
        span: Span,
        is_moving: bool,
        now: Bands = _NO_BANDS,
        edited: Bands = _NO_BANDS,
    ) -> None:
        """`now` is predicted from the latest step on, and `edited` if the edits are applied."""
        selection = self._selection
        self._stage.visible = not selection.folded
        self._fold.text = "Show" if selection.folded else "Hide"
        has_moved = self._is_new("steps", [*map(id, overviews), step], overviews)
        was_chosen = self._is_new("selection", selection, None)
        has_new_settings = self._is_new("settings", (now, edited, is_moving), None)
        is_due = not is_moving or time.monotonic() >= self._slow_frame_due
        has_slow_news = is_due and self._is_new(
            "slow", [*map(id, overviews), step, span], overviews
        )
        if not (has_moved or was_chosen or has_new_settings or has_slow_news):
            return
        shown = [each.at(step) for each in overviews]
        if not selection.folded:
            for field, overview in zip(self.fields, shown, strict=True):
                field.show(overview)
            if was_chosen or has_slow_news:
                self._inspector.show(shown[min(selection.side, len(shown) - 1)])
        if has_slow_news or has_new_settings:
            self._slow_frame_due = time.monotonic() + SLOW_FRAME_SECONDS
            listed = [timeline.entries(each) for each in shown]
            self._charts.show(shown, listed, span, now, edited)
            for side, overview in enumerate(shown):
                self._segments[side].show(overview, listed[side])
                self._traffic[side].show(overview)

    def _is_new(self, what: str, key: Any, kept: Any) -> bool:
        """`kept` stays alive, so that no other object takes its id."""
        if what in self._drawn and self._drawn[what][0] == key:
            return False
        self._drawn[what] = copy.deepcopy(key) if key is self._selection else key, kept
        return True

    def _toggle_fold(self) -> None:
        self._selection.folded = not self._selection.folded
        self._on_choice()
