"""What is known of the chosen agent, message or event. With no choice, the latest messages."""

from collections.abc import Callable, Sequence
from typing import Any

from nicegui import ui

from ....coordinator.records.recording import Recording
from ..readings import causes, mail, words
from ..readings.mail import Row
from ..readings.overview import Overview
from ..readings.selection import Selection
from ..widgets.feed import Cell, Chips, Readout, SequenceDiagram, Table
from ..widgets.parts import box, button, named


class Inspector:
    def __init__(
        self, letters: Sequence[str], selection: Selection, on_choice: Callable[[], None]
    ) -> None:
        self._letters, self._selection, self._on_choice = letters, selection, on_choice
        self._agents, self._shown = 0, None
        with box("card inspector", "section"):
            with box("line"):
                self._back = button("Previous", "arrow_back", self._go_back).classes("terse always")
                self._title = Readout().classes("title")
                self._number = named(ui.input(placeholder="agent"), "Agent to show")
                self._number.on("keydown.enter", self._choose_typed, args=[])
                self._number.props("inputmode=numeric autocomplete=off")
            with box("sections"):
                self._remark = Readout().classes("hint")
                self._events = Chips().on("toggle", lambda e: self._choose(event=str(e.args)))
                self._parts = [Part(self._choose_row), Part(self._choose_row, "second")]
                self._story = Readout().classes("caption")
                self._diagram = SequenceDiagram().on("choose", self._choose_row)
                self._parts.append(Part(self._choose_row, "third"))

    def show(self, overview: Overview) -> None:
        selection, recording = self._selection, overview.recording
        self._agents = recording.agents
        self._back.visible = bool(selection.back)
        if selection.row and self._shown == (recording, selection.row):
            return  # a message does not change
        self._shown = recording, selection.row
        self._page = {"remark": "", "events": [], "story": "", "diagram": None}
        self._tables: list[tuple[Any, ...]] = []
        try:
            if selection.row:
                title = self._describe_row(recording, selection.row)
            elif selection.agent is not None:
                title = self._describe_agent(overview, selection.agent)
            elif selection.event is not None:
                title = self._list_events(overview, selection.event)
            else:
                title = self._list_messages(overview)
        except mail.MISSHAPEN:
            if overview.simulation and recording.header.built_in:
                raise
            title = "These messages make no sense"
        letter = self._letters[selection.side]
        self._title.show(f"{letter}: {title}" if letter else title)
        self._remark.show(self._page["remark"])
        self._events.show(self._page["events"])
        self._story.show(self._page["story"])
        self._diagram.show(self._page["diagram"])
        for place, part in enumerate(self._parts):
            part.show(*self._tables[place] if place < len(self._tables) else ())

    def _list_messages(self, overview: Overview) -> str:
        recording, selection = overview.recording, self._selection
        self._page["remark"] = "Click an agent or a message, here or in the picture."
        counts = mail.event_counts(recording, overview.step).items()
        self._page["events"] = [[name, name, f"{n:,}", "logged", False] for name, n in counts]
        rows = mail.latest(recording, overview.step, selection.hidden, selection.only_lost)
        self._add_mail("", recording, rows, "None yet." if recording.messages.sections else "")
        return "The latest lost messages" if selection.only_lost else "The latest messages"

    def _list_events(self, overview: Overview, event: str) -> str:
        rows = mail.events(overview.recording, overview.step, event)
        self._page["remark"] = "Click one for what led to it."
        self._add_mail("", overview.recording, rows, "None is kept.")
        return f"Logged: {event}"

    def _describe_agent(self, overview: Overview, agent: int) -> str:
        recording, step = overview.recording, overview.step
        state = recording.state(agent, step)
        if agent < recording.agents:
            caption = f"Its state at step {state.step:,}" if state else "Its state"
            if state and state.step != step:
                caption += ", the latest that was kept"
            values = (
                [[Cell(name), Cell(words.value(text), tone="wide")] for name, text in state.values]
                if state
                else []
            )
            self._tables.append((caption, values, "It has none." if state else "It was not kept."))
        self._add_mail(
            "Its mail", recording, mail.of_agent(recording, step, agent), "None is kept."
        )
        return mail.name_of(recording, agent, "Agent ")

    def _describe_row(self, recording: Recording, key: mail.Key) -> str:
        if not (row := mail.row_at(recording, key)):
            self._page["remark"] = "Only the latest messages are kept."
            return "This message is gone"
        story = causes.story_of(recording, row)
        self._page["remark"] = story.summary
        fields = [[Cell(name), Cell(text, tone="wide")] for name, text in story.fields]
        self._tables.append(("Fields" if mail.is_event(row) else "Payload", fields, "It is empty."))
        self._add_mail(story.missed_caption, recording, story.missed, "")
        self._page["story"] = story.caption
        self._page["diagram"] = _diagram(recording, story.chain, row)
        self._add_mail(
            "Its other copies and attempts" * bool(story.copies), recording, story.copies, ""
        )
        return f"{row['kind']}, {mail.ends_of(recording, row)}"

    def _add_mail(self, caption: str, recording: Recording, rows: list[Row], empty: str) -> None:
        cells = [
            [
                Cell(f"{row['step']:,}", tone="quiet"),
                Cell(row["kind"], tone=f"left dot {mail.colour_of(recording, row)}"),
                Cell(mail.ends_of(recording, row), tone="left"),
                Cell(mail.gist_of(row), tone="gist"),
                Cell(mail.fate_of(row), tone="bad" if mail.is_lost(row) else "quiet"),
            ]
            for row in rows
        ]
        self._tables.append((caption, cells, empty, [mail.spelled_key(row) for row in rows]))

    def _choose(self, **what: Any) -> None:
        self._selection.choose(self._selection.side, **what)
        self._on_choice()

    def _choose_row(self, event: Any) -> None:
        self._choose(row=mail.parse_key(event.args))

    def _choose_typed(self) -> None:
        typed, self._number.value = self._number.value.strip(), ""
        if typed.isdecimal() and len(typed) < 10 and int(typed) <= self._agents:
            self._choose(agent=int(typed))
        else:
            ui.notify(f"Agents are numbered from 0 to {self._agents - 1}.")

    def _go_back(self) -> None:
        self._selection.choose_previous()
        self._on_choice()


class Part:
    """A table under its caption."""

    def __init__(self, on_choice: Callable[[Any], None], name: str = "first") -> None:
        self._caption = Readout().classes("caption")
        self._table = Table().classes(f"plain {name}").on("choose", on_choice)

    def show(self, caption: str = "", rows: Any = (), empty: str = "", keys: Any = ()) -> None:
        self._caption.show(caption)
        self._table.fill([], rows, empty, keys=keys)


def _diagram(recording: Recording, chain: list[Row], chosen: Row) -> dict[str, Any]:
    ends = [end for row in chain for end in (row["sender"], mail.receiver_of(row))]
    agents = list(dict.fromkeys(ends))
    return {
        "agents": [mail.name_of(recording, agent) for agent in agents],
        "rows": [
            {
                "key": mail.spelled_key(row),
                "from": agents.index(row["sender"]),
                "to": agents.index(mail.receiver_of(row)),
                "step": f"{row['step']:,}",
                "label": row["kind"],
                "fate": mail.fate_of(row) if mail.is_lost(row) else "",
                "colour": mail.colour_of(recording, row),
                "chosen": mail.key_of(row) == mail.key_of(chosen),
            }
            for row in chain
        ],
    }
