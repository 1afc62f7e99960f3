"""The menu in which a person says when to pause."""

from nicegui import ui

from ....coordinator.records.recording import Recording
from ..readings import mail
from ..readings.selection import Condition, Selection
from ..state.goal_form import is_number
from ..widgets.parts import alert, box, button, hint, named

WHAT = {
    "lost": "A message is lost",
    "sent": "A message is sent",
    "logged": "An event is logged",
    "above": "A measure rises to",
    "below": "A measure falls to",
    "step": "The step is",
}
_OF_MEASURES, _OF_MESSAGES = ("above", "below"), ("lost", "sent")


class PauseMenu:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._recording: Recording | None = None
        self._opener = button("Pause when", "flag", None).classes("terse")
        with self._opener, ui.menu() as self._menu, box("card pausing"):
            self._what = named(ui.select(WHAT, value="lost", on_change=self._fit), "Condition")
            self._name = named(ui.select({}), "Of")
            self._event = named(ui.input(placeholder="any event"), "Event")
            self._agent = named(ui.input(placeholder="of any agent"), "Of agent")
            self._value = named(ui.input(placeholder="value"), "Value")
            self._fault, self._standing = alert(), hint()
            with box("actions"):
                button("Set", None, self._set, main=True)
                self._clear = button("Clear", None, lambda: self._take(None))
        self._shown: Condition | str | None = ""

    def offer(self, recording: Recording) -> None:
        self._recording, self._shown = recording, ""
        self._fit()

    def show(self) -> None:
        if self._recording and (condition := self._selection.condition) != self._shown:
            self._shown, self._clear.visible = condition, condition is not None
            said = f"It pauses when {condition.in_words(self._recording)}." if condition else ""
            self._standing.text = self._opener.props["title"] = said
            self._opener.classes("armed" if condition else "", remove="armed")

    def _fit(self) -> None:
        what, recording, names = self._what.value, self._recording, {}
        if recording and what in _OF_MEASURES:
            names = {name: each.label for name, each in recording.measures.items()}
        elif recording and what in _OF_MESSAGES:
            names = {"": "of any kind"} | {kind: kind for kind in mail.kinds(recording)}
        self._name.set_options(names, value=next(iter(names), None))
        self._name.visible, self._event.visible = bool(names), what == "logged"
        self._value.visible = what in (*_OF_MEASURES, "step")
        self._agent.visible = not self._value.visible

    def _set(self) -> None:
        what, agent, value = self._what.value, self._agent.value.strip(), self._value.value
        name = self._event.value.strip() if what == "logged" else self._name.value or ""
        if self._value.visible and not is_number(value):
            self._fault.text = "Give a plain number, such as 100."
        elif self._value.visible:
            self._take(
                Condition(what, name, round(float(value)) if what == "step" else float(value))
            )
        elif agent and not (agent.isdecimal() and len(agent) < 10):
            self._fault.text = "Give an agent's number, or leave it empty."
        else:
            self._take(Condition(what, name, agent=int(agent) if agent else None))

    def _take(self, condition: Condition | None) -> None:
        self._selection.condition, self._fault.text = condition, ""
        self._menu.close()
