"""The recording's format, and reading it. A recording holds data only, and plays without code.

After a line that gives the version come records: a length, a CRC-32 and a msgpack frame. The
first is the `Header`; each later one is a `Part`, which is of use without those that follow it.
"""

import bisect
import functools
import json
import re
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pydantic

from ..contract import Measure
from ..engine.changes import ChangeHistory
from ..engine.result import Fields
from ..errors import InputError
from ..formats import frames
from ..formats.files import PathLike
from .message_log import MOST_UNPACKED_BYTES, MessageLog, Section, Vocabulary

FORMAT_VERSION = 1
SIGNATURE = b"TEAMWIRE RECORDING "
_FIRST_LINE = re.compile(SIGNATURE + rb"(\d{1,9})\n")
_PREFIX = struct.Struct("<II")
_NESTED = {"vocabulary", "segments"}  # the fields that hold models

Value = bool | int | float | str | None


class Event(NamedTuple):
    """A moment that people named, and the (mean, low, high) expected of each measure after it."""

    step: int
    label: str
    predicted: dict[str, tuple[float, float, float]] = {}


class Mark(NamedTuple):
    """The traffic before `step`, by kind, and a hash of all those messages."""

    step: int
    digest: int
    messages: dict[str, int]
    bytes: dict[str, int]


class Outcome(NamedTuple):
    """What had become of the messages at a mark."""

    fates: dict[str, int]
    causes: dict[str, int]
    radio: dict[str, float]


class StoredSegment(pydantic.BaseModel):
    """A scenario's `Segment`."""

    model_config = pydantic.ConfigDict(defer_build=True)

    step: int
    stop: int
    label: str
    changes: dict[str, Value]
    goal: str | None
    measured: tuple[int, int]
    settled: bool
    predicted: dict[str, tuple[float, float, float]]
    actual: dict[str, float | None]


class Story(NamedTuple):
    """Each event's step, label and own changes, and the results between the events."""

    turns: list[tuple[int, str, dict[str, Value]]]
    segments: list[Any]


class AgentState(NamedTuple):
    step: int
    values: list[tuple[str, str]]  # names, and values as text
    picture: list[tuple[float, float]]  # where it believes things to be


class _Record(pydantic.BaseModel):
    """Unknown fields are skipped, so that a release can add some within one version."""

    model_config = pydantic.ConfigDict(arbitrary_types_allowed=True, defer_build=True)

    def encoded(self) -> bytes:
        fields = {name: getattr(self, name) for name in self.model_fields_set}
        frame = frames.encode(fields | self.model_dump(include=fields.keys() & _NESTED))
        return _PREFIX.pack(len(frame), zlib.crc32(frame)) + frame


class Header(_Record):
    teamwire: str  # the release that wrote it
    simulation: str
    version: int  # of the simulation
    built_in: bool
    agents: int
    measures: dict[str, Measure]
    config: dict[str, Value]
    given: list[str]  # the inputs that differ from their defaults
    fingerprints: dict[str, str]  # of the inputs that name files or code
    revisions: list[str] = []  # the changed rules that it runs under; see `Simulation.revisions`


class Part(_Record):
    """What happened from the previous part up to step `stop`."""

    stop: int
    series: dict[str, np.ndarray] = {}
    changes: dict[int, dict[str, Value]] = {}
    lateness: dict[int, list[tuple[int, int, int]]] = {}
    events: list[Event] = []
    scenes: dict[int, dict[str, np.ndarray]] = {}  # each holds the fields that changed
    traffic: list[Mark] = []
    outcomes: dict[int, Outcome] = {}  # by the step of a mark
    vocabulary: Vocabulary | None = None
    messages: list[tuple[int, int, bool, bytes]] = []  # as `Section.packed` gives them
    states: dict[int, bytes] = {}  # by step: a line for each agent, compressed
    turns: list[tuple[int, str, dict[str, Value]]] | None = None  # these two replace earlier ones
    segments: list[StoredSegment] | None = None
    notes: list[str] = []
    revisions: list[str] = []  # those that live changes brought in
    result: dict[str, Any] | None = None  # only the last part has one


class Recording:
    """A recorded mission, as far as its file goes."""

    def __init__(self, path: Path, header: Header) -> None:
        self.path, self.header = path, header
        self.simulation, self.agents = header.simulation, header.agents
        self.measures, self.config = header.measures, Fields(header.config)
        self.given = {name: value for name, value in self.config.items() if name in header.given}
        self.steps = 0
        self.series: dict[str, np.ndarray] = {}
        self.history, self.revisions = ChangeHistory(), set(header.revisions)
        self.lateness: dict[int, list[tuple[int, int, int]]] = {}
        self.events: list[Event] = []
        self.traffic: list[Mark] = []
        self.outcomes: dict[int, Outcome] = {}
        self.scenes: list[Fields] = []
        self.messages = MessageLog()
        self.states: list[tuple[int, Any]] = []  # a step, and texts by agent or as stored
        self.turns: list[tuple[int, str, dict[str, Value]]] = []
        self.segments: list[StoredSegment] = []
        self.notes: list[str] = []
        self.result: Fields | None = None

    @property
    def complete(self) -> bool:
        """Whether the mission was closed, rather than cut off."""
        return self.result is not None

    @property
    def changes(self) -> dict[int, dict[str, Any]]:
        """The inputs that changed before each step."""
        return self.history.by_step

    def config_at(self, step: int) -> Fields:
        """The inputs under which `step` ran."""
        return Fields(self.config | self.history.before(step + 1))

    def results(self, start: int = 0, stop: int | None = None) -> Fields:
        """The mean of each series over the steps from `start` up to `stop`; empty if none."""
        spans = {name: values[start:stop] for name, values in self.series.items()}
        return Fields({name: float(span.mean()) for name, span in spans.items() if len(span)})

    def scene(self, step: int) -> Fields | None:
        """The latest scene at or before `step`, if the simulation shows any."""
        scenes = self.scenes
        after = bisect.bisect_right(scenes, step, key=lambda scene: scene["step"])
        return scenes[max(0, after - 1)] if scenes else None

    def state(self, agent: int, step: int) -> AgentState | None:
        """The latest that was kept at or before `step`. One that makes no sense: a ValueError."""
        states = self.states
        for place in reversed(range(bisect.bisect_right(states, step, key=lambda each: each[0]))):
            at, texts = states[place]
            if text := (_lines(texts) if isinstance(texts, bytes) else texts).get(agent):
                values, picture = json.loads(text)
                return AgentState(at, [(str(name), str(value)) for name, value in values], picture)
            if isinstance(texts, bytes):  # a file has all agents at each step, or none
                break
        return None


@functools.lru_cache(8)
def _lines(packed: bytes) -> dict[int, bytes]:
    try:
        return dict(
            enumerate(zlib.decompressobj().decompress(packed, MOST_UNPACKED_BYTES).split(b"\n"))
        )
    except zlib.error as error:
        raise ValueError(error) from None


def open_recording(path: PathLike) -> Recording:
    """Read a recording. One that is cut off or damaged ends there, and its `notes` say so."""
    file = Path(path)
    try:
        with file.open("rb") as stream:
            _check_version(file, stream.readline(40))
            return _assemble(file, _records(stream, file.stat().st_size))
    except OSError as error:
        raise InputError(f"Cannot read the recording {file}: {error.strerror}.") from None


def _check_version(file: Path, line: bytes) -> None:
    if not (match := _FIRST_LINE.fullmatch(line)):
        raise InputError(
            f"{file} is not a Teamwire recording.", remedy="Make one with --record FILE."
        )
    if int(match[1]) > FORMAT_VERSION:
        raise InputError(f"{file} has the newer format {int(match[1])}. Upgrade Teamwire.")


def _records(stream: BinaryIO, size: int) -> Iterator[Any]:
    while len(prefix := stream.read(_PREFIX.size)) == _PREFIX.size:
        length, checksum = _PREFIX.unpack(prefix)
        frame = stream.read(min(length, size))
        if len(frame) != length or zlib.crc32(frame) != checksum:
            return
        yield frames.decode(frame)


def _assemble(file: Path, records: Iterator[Any]) -> Recording:
    try:
        recording = Recording(file, Header.model_validate(next(records, None)))
    except ValueError:
        raise InputError(f"{file} is damaged at its start, so none of it can be played.") from None
    pieces = {name: [np.zeros(0)] for name in recording.measures}
    try:
        for record in records:
            part = Part.model_validate(record)
            _check_part(recording, part)
            _add(recording, part)
            for name, values in part.series.items():
                pieces[name].append(values)
    except ValueError:
        pass  # a part that makes no sense ends the recording, as a cut does
    recording.series = {name: np.concatenate(values) for name, values in pieces.items()}
    if not recording.complete:
        recording.notes.append(
            f"This recording is cut off or damaged after {recording.steps:,} steps, "
            "and plays as far as that."
        )
    return recording


def _check_part(recording: Recording, part: Part) -> None:
    start, series = recording.steps, part.series.values()
    latest = recording.scenes[-1] if recording.scenes else {"step": -1}
    scene_steps = [latest["step"], *part.scenes, part.stop + 1]
    mark_steps = [0, *(mark.step for mark in (*recording.traffic[-1:], *part.traffic)), part.stop]
    sections = [(each.start, each.stop) for each in recording.messages.sections[-1:]]
    sections += [section[:2] for section in part.messages]
    section_steps = [0, *(step for section in sections for step in section), part.stop]
    state_steps = [*(step for step, _ in recording.states[-1:]), *part.states, part.stop]
    arrays = [*series, *(array for scene in part.scenes.values() for array in scene.values())]
    if not (
        not recording.complete
        and part.series.keys() == recording.measures.keys()
        and all(values.shape == (part.stop - start,) for values in series)
        and all(array.dtype.kind in "biuf" for array in arrays)
        and all(start <= step < part.stop for step in (*part.changes, *part.lateness))
        and scene_steps == sorted(set(scene_steps))
        and all(steps == sorted(steps) for steps in (mark_steps, section_steps, state_steps))
        and (part.result is None or isinstance(part.result.get("digest"), str))
    ):
        raise ValueError


def _add(recording: Recording, part: Part) -> None:
    recording.steps = part.stop
    recording.history.add(part.changes)
    recording.revisions.update(part.revisions)
    recording.lateness |= part.lateness
    recording.events += part.events
    recording.traffic += part.traffic
    recording.outcomes |= part.outcomes
    recording.messages.vocabulary = part.vocabulary or recording.messages.vocabulary
    recording.messages.sections += [Section(*section) for section in part.messages]
    recording.states += part.states.items()
    recording.turns, recording.segments = (
        part.turns or recording.turns,
        part.segments or recording.segments,
    )
    recording.notes += part.notes
    recording.result = None if part.result is None else Fields(part.result)
    for step, changed in part.scenes.items():
        before = recording.scenes[-1] if recording.scenes else {}
        recording.scenes.append(Fields({**before, **changed, "step": step}))
