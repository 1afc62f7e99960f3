"""Writes recordings: as a stream while a mission runs, or whole from a live one."""

import copy
import io
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from ..contract import NEVER, Measure, Simulation
from ..engine.changes import Changes
from ..engine.mission import Mission
from ..engine.placement import InlinePlacement
from ..engine.revisions import revisions_of
from ..engine.run_options import RunOptions
from ..engine.watchers import Watcher
from ..errors import InputError
from ..formats.files import PathLike, claiming, naming_errors, replacing, writable
from ..inputs.parameters import Loaded
from ..messaging.ledger import Ledger, kinds_of
from ..messaging.outbox import TraceChunk
from ..origins import is_built_in
from ..version import VERSION
from .message_sampling import WHOLE_BYTES, WHOLE_ROWS, MessageCollector, can_log, kept_bytes
from .recording import (
    FORMAT_VERSION,
    SIGNATURE,
    Event,
    Header,
    Mark,
    Outcome,
    Part,
    Recording,
    Story,
    Value,
    open_recording,
)
from .scenes import SceneReader

# Every step has a scene until either is reached. Then scenes thin out as the mission goes on,
# so that their size grows with the logarithm of its length.
DENSE_SCENES, DENSE_SCENE_BYTES = 3000, 2**23
FEWEST_DENSE_SCENES = 20
# Likewise agents' states, which a team of 100 has at every second step to begin with.
DENSE_STATES, DENSE_STATE_BYTES, STATES_A_STEP, MOST_INSPECTED = 300, 2**24, 50, 500
# And a sample of each step's messages, once as many have been stored whole as a log keeps.
DENSE_SAMPLES, SAMPLE_ROWS = 1000, 100
MARK_GAPS = 10, 1000  # between them, the gap is a hundredth of the steps so far
_PART_STEPS = 1_000_000  # keeps a part's length within its four bytes


class Recorder(Watcher):
    """Follows a mission, and writes what is new each time it is asked.

    `focus` is the step from which messages are stored whole, and states most often.
    """

    def __init__(self, stream: BinaryIO, reads_messages: bool, focus: int = 0) -> None:
        self.stream, self.reads_messages, self._focus = stream, reads_messages, focus
        self._written = 0  # steps
        self._pending: dict[str, Any] = {}
        self._scene: dict[str, np.ndarray] = {}
        self._read_only: dict[str, np.ndarray] = {}
        self._room = np.array([WHOLE_ROWS, WHOLE_BYTES])  # for whole messages
        self._collector: MessageCollector | None = None

    def begin(self, mission: Mission) -> None:
        self.header, self._mission, self._scenes = header_of(mission), mission, SceneReader(mission)
        self._scene_due = self._mark_due = self._sample_due = mission.step
        inspects = self.reads_messages and mission.simulation.agents <= MOST_INSPECTED
        self._states_due = mission.step if inspects else NEVER
        self.stream.write(SIGNATURE + b"%d\n" % FORMAT_VERSION + self.header.encoded())
        if self.reads_messages:
            self._collector = MessageCollector(mission.simulation, mission.step)
            self._pending["vocabulary"] = self._collector.vocabulary

    @contextmanager
    def watching(self, mission: Mission) -> Iterator[None]:
        self.begin(mission)
        self.look()
        yield

    def next_stop(self) -> int:
        scene_due = self._scene_due if self._scenes.moves else NEVER
        return min(self._mark_due, scene_due, self._states_due)

    def at_stop(self, mission: Mission) -> None:
        self.look()

    def now_and_then(self, mission: Mission) -> None:
        self.write()

    def take(self, messages: list[TraceChunk]) -> None:
        if not self._collector:
            return
        step = self._mission.step
        if step > self._focus and (self._room > 0).all():
            self._collector.take(messages)
            for chunk in messages:
                self._room -= len(chunk[1]), kept_bytes(chunk)
        elif messages and step >= self._sample_due:
            self._collector.take(messages, SAMPLE_ROWS)
            self._sample_due = step + 1 + step // DENSE_SAMPLES
        else:
            self._collector.take(messages, 0)

    def take_log(self, events: list[Any]) -> None:
        if self._collector and (self._room > 0).all():
            self._collector.take_log(events)
            self._room -= len(events), 0

    def note(self, event: Event | Story) -> None:
        if isinstance(event, Story):
            self._pending |= _plain(event._asdict())
        else:
            self.add("events", [event])
        self.write()

    def look(self) -> None:
        """Take the scene, the agents' states and the traffic, if they are due."""
        mission, step = self._mission, self._mission.step
        if step >= self._scene_due and (scene := self._scenes.read()):
            self.add_scene(step, scene)
        if step >= self._states_due:
            self._add_states(step)
        if step >= self._mark_due:
            ledger = mission.ledger()
            self.add("traffic", [mark_of(mission, ledger)])
            self._pending.setdefault("outcomes", {})[step] = outcome_of(mission.traffic(ledger))
            self._mark_due = step + min(max(MARK_GAPS[0], step // 100), MARK_GAPS[1])
            self.write()

    def _add_states(self, step: int) -> None:
        agents = self._mission.simulation.agents
        states = self._mission.agent_states(range(agents))
        lines = "\n".join(states[agent] for agent in range(agents)).encode()
        self._pending.setdefault("states", {})[step] = zlib.compress(lines, 1)
        gap, dense = -(-agents // STATES_A_STEP), min(DENSE_STATES, DENSE_STATE_BYTES // len(lines))
        age = step - self._focus if step >= self._focus else step
        self._states_due = step + gap + age // max(1, dense)
        if step < self._focus:
            self._states_due = min(self._states_due, self._focus)

    def add(self, field: str, entries: Iterable[Any]) -> None:
        """Put entries in a list of the next part."""
        self._pending.setdefault(field, []).extend(entries)

    def add_earlier(self, earlier: Recording, step: int) -> None:
        """Take over the messages, states and outcomes that another recording has before `step`."""
        sections = [section for section in earlier.messages.sections if section.stop <= step]
        self.add("messages", (section.packed() for section in sections))
        self._pending["states"] = {at: lines for at, lines in earlier.states if at < step}
        self._pending["outcomes"] = {at: each for at, each in earlier.outcomes.items() if at < step}

    def add_scene(self, step: int, fields: Mapping[str, Any]) -> None:
        # A read-only array that comes again, such as a large map's walls, costs nothing more.
        known = {name for name, array in self._read_only.items() if fields.get(name) is array}
        self._read_only = {
            name: value
            for name, value in fields.items()
            if isinstance(value, np.ndarray) and not value.flags.writeable and value.flags.owndata
        }
        scene = {n: _compact(value) for n, value in fields.items() if n not in {"step", *known}}
        news = {
            name: array
            for name, array in scene.items()
            if name not in self._scene or not np.array_equal(array, self._scene[name])
        }
        if news or self._scenes.moves:
            self._pending.setdefault("scenes", {})[step] = news
        affordable = DENSE_SCENE_BYTES // max(1, sum(array.nbytes for array in scene.values()))
        dense = max(FEWEST_DENSE_SCENES, min(DENSE_SCENES, affordable))
        self._scene, self._scene_due = scene, step + 1 + step // dense

    def write(self) -> None:
        """Write all up to the mission's step, where a crash of this process cannot take it."""
        step = self._mission.step
        if section := self._collector and self._collector.section(step):
            self.add(
                "messages", [section.packed()] * (len(section.table) > 0 or not section.is_whole)
            )
        with naming_errors(Path(self.stream.name)):
            while self._written + _PART_STEPS < step:
                self._write_part(self._written + _PART_STEPS, {})
            if self._pending or self._written < step:
                self._write_part(step, self._pending)
            self._pending = {}
            self.stream.flush()

    def finish(self, result: dict[str, Any]) -> None:
        step = self._mark_due = self._mission.step
        if self._states_due < NEVER:
            self._states_due = step
        self.look()
        self.add("revisions", _revisions(self._mission))
        self._pending["result"] = _plain(result)
        self.write()

    def _write_part(self, stop: int, fields: dict[str, Any]) -> None:
        mission, start = self._mission, self._written
        if changes := mission.history.between(start, stop):
            fields["changes"] = _plain(changes)
        if late := mission.lateness:
            fields["lateness"] = {step: late[step] for step in range(start, stop) if step in late}
        part = Part(stop=stop, series=mission.series(start, stop), **fields)
        self.stream.write(part.encoded())
        self._written = stop


class RecordingFile(Recorder):
    """Streams a mission's recording into `options.record`."""

    def __init__(self, options: RunOptions, simulation: Simulation[Any]) -> None:
        self._file = recording_path(options.record or "")
        if options.trace and Path(options.trace).resolve() == self._file.resolve():
            raise InputError("`record` and `trace` name the same file. Give each its own.")
        super().__init__(io.BytesIO(), options.record_messages and can_log(simulation))

    @contextmanager
    def watching(self, mission: Mission) -> Iterator[None]:
        """If the mission fails, the recording gets no result, and so says that it was cut off."""
        with claiming(self._file, "record"), ExitStack() as closing:
            # An earlier recording gives way only to one that can already be played.
            with replacing(self._file) as partial, partial.open("wb") as self.stream:
                self.begin(mission)
                if mission.step:
                    _carry_over(self._file, self, mission.step)
                self.look()
            self.stream = self._file.open("ab")
            closing.callback(_close, self.stream)
            yield
            if not mission.interrupted:
                self.finish(mission.result().to_dict())


def save_recording(mission: Mission, path: PathLike, events: Iterable[Event] = ()) -> Path:
    """Store a live mission as far as it has come. The mission can go on."""
    file, result, events = recording_path(path), mission.result(), list(events)
    if mission.options.record and Path(mission.options.record).resolve() == file.resolve():
        raise InputError(f"This mission is being recorded in {file} already. Name another file.")
    past = Past(mission.simulation, mission.changes, mission.step, mission.lateness)
    has_a_past = can_log(mission.simulation) or SceneReader(mission).moves
    with claiming(file, "record"), replacing(file) as partial, partial.open("wb") as stream:
        if not (has_a_past and record_again(past, stream, events, result.to_dict())):
            stream.seek(0)
            stream.truncate()
            recorder = Recorder(stream, reads_messages=False)
            recorder.begin(mission)
            recorder.add("events", events)
            note = "Only the last scene is stored, because the mission did not repeat itself."
            recorder.add("notes", [note] * has_a_past)
            recorder.finish(result.to_dict())
    return file


class Past(NamedTuple):
    """All that it takes to run a mission's steps again."""

    simulation: Simulation[Any]
    changes: Changes
    steps: int
    lateness: Mapping[int, Any] = {}
    focus: int = 0  # see `Recorder`


def record_again(
    past: Past, stream: BinaryIO, notes: Iterable[Event | Story], result: dict[str, Any] | None
) -> bool:
    """A live mission keeps little of its past, so a twin goes through it in this process.

    Say whether that had the digest of `result`, if one is known. If not, the recording says so.
    """
    options = RunOptions.parse({"backend": "inline"})
    recorder = Recorder(stream, can_log(past.simulation), past.focus)
    simulation, changes = copy.copy(past.simulation), past.changes
    simulation.is_traced = recorder.reads_messages
    with Mission(simulation, options, InlinePlacement, changes, past.lateness, [recorder]) as twin:
        twin.advance(past.steps)
        own = twin.result().to_dict()
        matches = result is None or result["digest"] == own["digest"]
        for note in notes:
            recorder.note(note)
        recorder.add(
            "notes", ["This is a second run, which differed from the first."] * (not matches)
        )
        recorder.finish(own | (result or {}) if matches else own)
        return matches


def recording_path(path: PathLike) -> Path:
    """Check that a recording can be written here, and would replace nothing but another."""
    return writable(path, "record", replaces=lambda file: SIGNATURE.startswith(_start_of(file)))


def mark_of(mission: Mission, ledger: Ledger | None = None) -> Mark:
    ledger = ledger or mission.ledger()
    accounts = zip(kinds_of(mission.simulation), ledger.kinds[0], strict=True)
    used = {kind: account for kind, account in accounts if account["messages"]}
    messages, sent = ({k: int(v[unit]) for k, v in used.items()} for unit in ("messages", "bytes"))
    return Mark(mission.step, int(ledger.digests[0]), messages, sent)


def outcome_of(traffic: Mapping[str, Any]) -> Outcome:
    radio: Any = {n: v for n, v in traffic.get("radio", {}).items() if isinstance(v, int | float)}
    return Outcome(traffic["fates"], traffic["causes"], radio)


def _close(stream: BinaryIO) -> None:
    with naming_errors(Path(stream.name)), stream:
        stream.flush()
        os.fsync(stream.fileno())


def _carry_over(file: Path, recorder: Recorder, step: int) -> None:
    """A mission resumed from a checkpoint keeps what its first attempt recorded before `step`."""
    with suppress(ValueError):
        earlier = open_recording(file)
        if _same_mission(earlier.header, recorder.header):
            recorder.add("traffic", (mark for mark in earlier.traffic if mark.step < step))
            recorder.add("events", (event for event in earlier.events if event.step < step))
            recorder.add_earlier(earlier, step)
            for scene in earlier.scenes:
                if scene["step"] < step:
                    recorder.add_scene(scene["step"], scene)


def _same_mission(one: Header, other: Header) -> bool:
    """Live changes that a checkpoint kept may have added to the revisions."""
    return dict(one, revisions=None) == dict(other, revisions=None)


def _revisions(mission: Mission) -> list[str]:
    simulation = mission.simulation
    return list(revisions_of(simulation, mission.changes, simulation.config.steps))


def header_of(mission: Mission) -> Header:
    simulation, config = mission.simulation, mission.simulation.config
    values, declared = _plain(config.values()), config.parameters()
    return Header(
        teamwire=VERSION,
        simulation=simulation.name,
        version=simulation.version,
        built_in=is_built_in(type(simulation)),
        agents=simulation.agents,
        measures={
            name: simulation.measures.get(name) or Measure(name) for name in mission.series(0, 0)
        },
        config=values,
        given=[name for name, value in values.items() if value != _plain(declared[name].default)],
        fingerprints={n: v.fingerprint for n, v in vars(config).items() if isinstance(v, Loaded)},
        revisions=_revisions(mission),
    )


def _compact(value: Any) -> np.ndarray:
    array = np.array(value)
    return array.astype(np.float32) if array.dtype.kind == "f" else array


def _plain(value: Any) -> Any:
    """An input that only Python can pass is stored as its description."""
    if isinstance(value, dict):
        return {key: _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    return value if isinstance(value, Value) else str(value)[:200]


def _start_of(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(len(SIGNATURE))
