"""A form for a simulation's inputs, derived from their declarations."""

import asyncio
from collections.abc import Callable
from typing import Any

from nicegui import ui

from ....coordinator.inputs.parameters import Parameter
from ..readings import words
from ..state.draft import Draft
from ..widgets.parts import alert, box, hint, named, text
from .actions import Act

# The model's inputs are sorted by who may change them; other groups keep their own names.
_MODEL_SECTIONS = {"team": "Team", "world": "World", "fixed": "Fixed for a mission"}
_SHORT_SCALE = 20  # of a slider whose input has neither a usual range nor a default to go by


class Form:
    """Shows a draft, and edits it. Call `sync` when the draft has changed."""

    def __init__(self, draft: Draft, on_edit: Act) -> None:
        self._draft, self._on_edit = draft, on_edit
        self._revision, self._syncing = 0, False
        sections: dict[str, list[Parameter]] = {title: [] for title in _MODEL_SECTIONS.values()}
        for each in draft.parameters.values():
            title = _MODEL_SECTIONS[each.changes] if each.group == "Model" else each.group
            sections.setdefault(title, []).append(each)
        self._rows: list[Row] = []
        for title, members in sections.items():
            if members:
                opened = members[0].group == "Model"
                with ui.expansion(title, value=opened).props("dense").classes("section"):
                    self._rows += [Row(each, self._edit) for each in members]

    def sync(self) -> None:
        draft = self._draft
        if self._revision == draft.revision:
            return
        self._revision, self._syncing, changes = draft.revision, True, draft.changes
        try:
            for row in self._rows:
                name = row.declared.name
                typed, fault = draft.edits.get(name, draft.base[name]), draft.faults.get(name, "")
                row.show(typed, draft.values[name], name in changes, fault)
        finally:
            self._syncing = False

    def _edit(self, declared: Parameter, value: Any) -> Any:
        if self._syncing:
            return None
        if declared.load:
            return self._load(declared, value)
        self._draft.edit({declared.name: value})
        return self._on_edit()

    async def _load(self, declared: Parameter, value: Any) -> None:
        self._draft.edit(
            {declared.name: await asyncio.to_thread(self._draft.load, declared, value)}
        )
        await self._on_edit()


class Row:
    """One input: its name, unit and help, a field, and a slider where one makes sense."""

    def __init__(self, declared: Parameter, on_edit: Callable[[Parameter, Any], Any]) -> None:
        self.declared, self._shown = declared, None
        self._slider = None
        title = words.label(declared.name)
        wordy = declared.kind is str and (not declared.choices or bool(declared.load))
        with box("input wordy" if wordy else "input") as self._box:
            self._box.props["data-name"] = declared.name
            with box("name") as name:
                name.props["title"] = f"{declared.help}\n{declared.name}: {declared.allowed}."
                text(title, "span")
                text(declared.unit, "small")
            self._field = _field(declared, lambda value: on_edit(declared, value))
            named(self._field, title)
            if scale := _scale(declared):
                low, high, step = scale
                self._slider = ui.slider(min=low, max=high, step=step, value=low)
                self._slider.on_value_change(lambda event: on_edit(declared, event.value))
                self._slider.props("dense thumb-size=14px track-size=3px")
                self._slider.props["aria-label"] = f"{title} slider"
            hint(declared.help)
            self._fault = alert()

    def show(self, typed: Any, value: Any, changed: bool, fault: str) -> None:
        if self._shown == (typed, value, changed, fault):
            return
        self._shown = typed, value, changed, fault
        shown = typed if self.declared.kind is bool else words.setting(typed)
        if isinstance(self._field, ui.select) and shown not in self._field.options:
            self._field.set_options([*self._field.options, shown])
        self._field.value = shown
        if self._slider:
            self._slider.value = value
        self._fault.text = fault
        self._field.props["aria-invalid"] = str(bool(fault)).lower()
        state = "faulty" if fault else "edited" if changed else ""
        self._box.classes(state, remove="faulty edited")


def choice(declared: Parameter, offered: list[str] | None = None) -> ui.select:
    """A list of an input's choices, in which to type one's own if the input takes that."""
    options = list(dict.fromkeys([*declared.choices, *(offered or ())]))
    if declared.load is None:
        return ui.select(options)
    return ui.select(options, with_input=True, new_value_mode="add-unique")


def _field(declared: Parameter, edit: Callable[[Any], Any]) -> Any:
    if declared.kind is bool:
        return ui.switch(on_change=lambda event: edit(event.value))
    if declared.choices:
        return choice(declared).on_value_change(lambda event: edit(event.value or ""))
    field = ui.input(placeholder="none" if declared.optional or declared.kind is str else None)
    field.props("autocomplete=off spellcheck=false")
    if declared.kind is not str:
        return field.props("inputmode=decimal").on_value_change(lambda event: edit(event.value))
    # Half a file's name must not be loaded, so text counts once it is finished.
    for event in ("blur", "keydown.enter"):
        field.on(event, lambda: edit(field.value), args=[])
    return field


def _scale(declared: Parameter) -> tuple[float, float, float] | None:
    """A slider's ends and step: the range that studies sample, or one around the default."""
    if declared.kind not in (int, float) or declared.optional or declared.group == "Run":
        return None
    if declared.sample:
        low, high = declared.sample
    elif declared.low is None or declared.high is None:
        return None
    elif declared.high <= 100:
        low, high = declared.low, declared.high
    else:
        low, high = declared.low, min(declared.high, 4 * declared.default or _SHORT_SCALE)
    step = 1 if declared.kind is int or high - low >= 20 else 0.1 if high - low > 4 else 0.05
    return round(-(-low // step) * step, 2) if low % 1 else low, high, step
