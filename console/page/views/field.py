"""One mission's agents on their field or network, with the messages between them."""

from collections.abc import Callable
from typing import Any

from ..readings import field_picture, mail, words
from ..readings.overview import Overview
from ..readings.selection import Selection
from ..widgets.feed import Chips, Field, Legend, Readout
from ..widgets.parts import box, text

_ONLY_LOST = "\0lost"
_KEYS = {
    "destinations": {"destination": "Destination"},
    "targets": {"observed": "Observed target", "missed": "Missed target"},
    "things": {"thing": "Thing"},
    "gone": {"gone": "Gone"},
    "range": {"range": "Sight"},
    "reach": {"reach": "Radio's reach"},
    "load": {"load": "Busy channel"},
    "belief": {"belief": "Its own picture"},
}


class FieldPanel:
    """`heading`, `remarks` and `footer` are places for a live view's controls."""

    def __init__(
        self, side: int, letter: str, selection: Selection, on_choice: Callable[[], None]
    ) -> None:
        self._side, self._selection, self._on_choice = side, selection, on_choice
        with box(f"card side side-{side}", "section"):
            with box("line"):
                text(letter, "h2", "letter").set_visibility(bool(letter))
                self.heading = box("own")
                self._score = Readout().classes("score")
            self.remarks, self.field = box("remarks"), Field()
            self.footer = box("footer")
            self._chips = Chips().on("toggle", lambda event: self._toggle(str(event.args)))
            self._note, self._legend = Readout().classes("hint sampled"), Legend()
        self.field.on("agent", lambda event: self._choose(agent=int(event.args)))
        self.field.on("message", lambda event: self._choose(row=mail.parse_key(event.args)))
        self.field.on("ground", self._let_go)

    def show(self, overview: Overview) -> None:
        try:
            self._show(overview)
        except mail.MISSHAPEN:
            if overview.simulation and overview.recording.header.built_in:
                raise
            self._note.show("This step cannot be drawn: its scene or its messages make no sense.")

    def _show(self, overview: Overview) -> None:
        selection, recording, step = self._selection, overview.recording, overview.step
        is_chosen = selection.side == self._side
        agent = selection.agent if is_chosen else None
        row = mail.row_at(recording, selection.row) if is_chosen and selection.row else None
        drawn = mail.drawn(recording, step, selection.hidden, selection.only_lost, agent)
        picture = field_picture.moving(overview)
        picture |= {"messages": drawn.arrows, "chosen": agent}
        picture["marked"] = row and mail.arrow(recording, row, step)
        picture["steering"] = selection.held(self._side, overview.scene)
        if agent is not None and "agents" in picture and (state := recording.state(agent, step)):
            picture["belief"] = field_picture.points(state.picture, picture["box"])
        self.field.draw(field_picture.standing(overview), picture)
        self._score.show(field_picture.heading(overview))
        self._chips.show(self._filters(drawn))
        self._note.show(drawn.note)
        shown = [keys for name, keys in _KEYS.items() if picture.get(name)]
        self._legend.fill({key: meaning for keys in shown for key, meaning in keys.items()})

    def _filters(self, drawn: mail.Drawn) -> list[list[Any]]:
        """A key, a label, a count, a class for its colour, and whether it is pressed."""
        selection = self._selection
        chips: list[list[Any]] = [
            [kind, kind, f"{count:,}", f"kind-{colour}", kind not in selection.hidden]
            for kind, (colour, count) in drawn.kinds.items()
        ]
        causes = drawn.causes or ({"lost": (0, 0)} if selection.only_lost else {})
        return chips + [
            [_ONLY_LOST, words.label(cause), f"{count:,}", f"cause-{colour}", selection.only_lost]
            for cause, (colour, count) in causes.items()
        ]

    def _toggle(self, key: str) -> None:
        if key == _ONLY_LOST:
            self._selection.only_lost = not self._selection.only_lost
        else:
            self._selection.hidden ^= {key}
        self._on_choice()

    def _choose(self, **what: Any) -> None:
        self._selection.choose(self._side, **what)
        self._on_choice()

    def _let_go(self) -> None:
        if not self._selection.steered.get(self._side):
            self._choose()
