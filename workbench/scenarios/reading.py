"""Scenario files: the inputs that a mission starts with, and the events that befall it."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ...coordinator.errors import InputError, suggest
from ...coordinator.formats.files import PathLike
from ...coordinator.formats.spelling import column_key
from ...coordinator.formats.toml_files import keyed, read_toml
from ...coordinator.inputs.config import MAX_STEPS
from ...learning.configuring.goals import split_names
from ...learning.configuring.proposal import MAX_MARGIN

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parents[1] / "data" / "scenarios"
_KEYS = ("version", "title", "simulation", "model", "settle", "start", "event")


class Cue(NamedTuple):
    """One [[event]] of a scenario. Its inputs and goals are checked once a simulation is known."""

    step: int
    number: int = 1  # its place in the file
    label: str = ""
    until: int | None = None
    set: dict[str, Any] = {}
    drift: dict[str, Any] = {}
    maximize: str | None = None
    minimize: str | None = None
    target: tuple[str, ...] = ()
    require: tuple[str, ...] = ()
    lift: tuple[str, ...] = ()
    free: tuple[str, ...] | None = None
    margin: float | None = None
    autopilot: bool | None = None

    @property
    def states_goal(self) -> bool:
        return self.maximize is not None or self.minimize is not None or bool(self.target)

    @property
    def reconfigures(self) -> bool:
        """Whether it asks the model for a configuration."""
        asks = self.require or self.lift or self.free or self.autopilot or self.margin is not None
        return self.states_goal or bool(asks)


class Scenario(NamedTuple):
    source: str  # its name or its file, for messages
    title: str = ""
    simulation: str | None = None  # only compared with a name, never loaded
    model: Path | None = None
    settle: int | None = None  # steps after an event that "actual" leaves out
    start: dict[str, Any] = {}
    cues: tuple[Cue, ...] = ()


ScenarioLike = Scenario | PathLike | Mapping[str, Any]
_EVENT_KEYS = [name for name in Cue._fields if name != "number"]


def scenario_names() -> list[str]:
    """The scenarios that ship with Teamwire."""
    return sorted(file.stem for file in SHIPPED.glob("*.toml"))


def load_scenario(scenario: ScenarioLike) -> Scenario:
    """A shipped scenario by name, one in a TOML file, or one in a dictionary of the same form."""
    if isinstance(scenario, Scenario):
        return scenario
    if isinstance(scenario, Mapping):
        source, file, table = "the scenario", Path(), scenario
    else:
        source, file = str(scenario), _locate(scenario)
        table = read_toml(file, "scenario")
    try:
        return _parse(table, source, file.parent)
    except InputError as error:
        raise InputError(f"In {source}: {error}") from None


def parse_cue(table: Any, number: int = 1) -> Cue:
    given = keyed(table, _EVENT_KEYS, "an event, whose inputs go inside `set`")
    if "step" not in given:
        raise InputError("It needs a `step`.")
    readers = {"step": _step, "until": _step, "autopilot": _switch, "set": _table, "drift": _table}
    readers |= {"label": _text, "maximize": _text, "minimize": _text, "margin": _margin}
    readers |= {"target": _targets, "require": _texts, "lift": _names, "free": _names}
    cue = Cue(number=number, **{name: readers[name](name, v) for name, v in given.items()})
    if cue.until is None and cue.drift:
        raise InputError("`drift` needs `until`, the step at which the inputs arrive.")
    if cue.until is not None and cue.until <= cue.step:
        raise InputError(f"`until` must come after its `step`, {cue.step}, but is {cue.until}.")
    if cue.until is not None and not (cue.set or cue.drift or cue.require or cue.autopilot):
        raise InputError("`until` ends a `set`, `drift`, `require` or `autopilot`; it has none.")
    if not (cue.set or cue.drift or cue.label or cue.reconfigures or cue.autopilot is False):
        raise InputError("It does nothing. Give it `set`, `drift`, `require` or a goal.")
    return cue


def _locate(scenario: PathLike) -> Path:
    file, names = Path(scenario), scenario_names()
    name = column_key(str(scenario)).replace("_", "-")
    if file.is_file() or file.suffix or len(file.parts) > 1:
        return file
    if name not in names:
        raise InputError(f"There is no scenario or file {str(scenario)!r}. {suggest(name, names)}")
    return SHIPPED / f"{name}.toml"


def _parse(table: Mapping[str, Any], source: str, folder: Path) -> Scenario:
    given = keyed(table, _KEYS, "a scenario, whose inputs go under [start]")
    if (version := _step("version", given.get("version", 1))) > FORMAT_VERSION:
        raise InputError(f"It has the newer format {version}. Upgrade Teamwire.")
    events = given.get("event", [])
    if not isinstance(events, list | tuple):
        raise InputError("Begin each event with [[event]], in double brackets.")
    if not events and not given.get("start"):
        raise InputError("It is empty. Give it a [start] table, or an [[event]].")
    cues = []
    for number, event in enumerate(events, 1):
        try:
            cues.append(parse_cue(event, number))
        except InputError as error:
            raise InputError(f"Event {number}: {error}") from None
    texts = {name: _text(name, given.get(name, "")) for name in ("title", "simulation", "model")}
    return Scenario(
        source=source,
        title=texts["title"],
        simulation=texts["simulation"].strip() or None,
        model=folder / texts["model"] if texts["model"] else None,
        settle=_step("settle", given["settle"]) if "settle" in given else None,
        start=_table("start", given.get("start", {})),
        cues=tuple(sorted(cues, key=lambda cue: cue.step)),
    )


def _refusal(name: str, wanted: str, value: Any) -> InputError:
    return InputError(f"`{name}` must be {wanted}, not {str(value)[:60]!r}.")


def _step(name: str, value: Any) -> int:
    digits = str(value).strip().removesuffix(".0")
    if not (digits.isdecimal() and len(digits) < 20 and int(digits) <= MAX_STEPS):
        raise _refusal(name, f"a whole number from 0 to {MAX_STEPS:,}", value)
    return int(digits)


def _margin(name: str, value: Any) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= float(str(value)) <= MAX_MARGIN:
            return float(value) if isinstance(value, str) else value
    raise _refusal(name, f"a number from 0 to {MAX_MARGIN}", value)


def _switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise _refusal(name, "true or false, without quotes", value)
    return value


def _table(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise _refusal(name, "a table of inputs, such as { loss = 10 }", value)
    return dict(value)


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise _refusal(name, "text in quotes", value)
    return value


def _texts(name: str, value: Any) -> tuple[str, ...]:
    texts = value if isinstance(value, list | tuple) else [value]
    return tuple(_text(name, text) for text in texts)


def _targets(name: str, value: Any) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        value = [f"{output}={aim}" for output, aim in value.items()]
    return _texts(name, value)


def _names(name: str, value: Any) -> tuple[str, ...]:
    return tuple(split_names(",".join(_texts(name, value))))
