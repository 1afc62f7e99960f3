"""Writes recordings: as a stream while a mission runs, or whole from a live one."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..contract import Measure
from ..engine.mission import Mission
from ..engine.placement import InlinePlacement
from ..engine.revisions import revisions_of
from ..engine.run_options import RunOptions
from ..engine.watchers import Watcher
from ..errors import InputError
from ..formats.files import PathLike, claiming, naming_errors, replacing, writable
from ..inputs.parameters import Loaded
from ..messaging.ledger import kinds_of
from ..origins import is_built_in
from ..version import VERSION
from .recording import FORMAT_VERSION, SIGNATURE, Event, Header, Mark, Part, Value, open_recording

# Every step has a scene until either is reached. Then scenes thin out as the mission goes on,
# so that their size grows with the logarithm of its length.
DENSE_SCENES, DENSE_SCENE_BYTES = 3000, 2**23
FEWEST_DENSE_SCENES = 20
MARK_GAPS = 10, 1000  # between them, the gap is a hundredth of the steps so far
_PART_STEPS = 1_000_000  # keeps a part's length within its four bytes


class Recorder(Watcher):
    """Follows a mission, and writes what is new each time it is asked."""

    def __init__(self, mission: Mission, stream: BinaryIO) -> None:
        self.header = _header(mission)
        self._mission, self.stream = mission, stream
        self._written = 0  # steps
        self._pending: dict[str, Any] = {}
        self._scene: dict[str, np.ndarray] = {}
        self._read_only: dict[str, np.ndarray] = {}
        self._scene_due = self._mark_due = mission.step
        stream.write(SIGNATURE + b"%d\n" % FORMAT_VERSION + self.header.encoded())

    def next_stop(self) -> int:
        return min(self._mark_due, self._scene_due) if self._scene else self._mark_due

    def at_stop(self, mission: Mission) -> None:
        self.look()

    def now_and_then(self, mission: Mission) -> None:
        self.write()

    def note(self, event: Event) -> None:
        self.add("events", [event])
        self.write()

    def look(self) -> None:
        """Take the scene and the traffic, if they are due."""
        step, show = self._mission.step, _scene_of(self._mission)
        if show and step >= self._scene_due:
            self.add_scene(step, show()._asdict())
        if step >= self._mark_due:
            self.add("traffic", [mark_of(self._mission)])
            self._mark_due = step + min(max(MARK_GAPS[0], step // 100), MARK_GAPS[1])
            self.write()

    def add(self, field: str, entries: Iterable[Any]) -> None:
        """Put entries in a list of the next part."""
        self._pending.setdefault(field, []).extend(entries)

    def add_scene(self, step: int, fields: Mapping[str, Any]) -> None:
        # A read-only array that comes again, such as a large map's walls, costs nothing more.
        known = {name for name, array in self._read_only.items() if fields.get(name) is array}
        self._read_only = {
            name: value
            for name, value in fields.items()
            if isinstance(value, np.ndarray) and not value.flags.writeable and value.flags.owndata
        }
        scene = {n: _compact(value) for n, value in fields.items() if n not in {"step", *known}}
        self._pending.setdefault("scenes", {})[step] = {
            name: array
            for name, array in scene.items()
            if name not in self._scene or not np.array_equal(array, self._scene[name])
        }
        affordable = DENSE_SCENE_BYTES // max(1, sum(array.nbytes for array in scene.values()))
        dense = max(FEWEST_DENSE_SCENES, min(DENSE_SCENES, affordable))
        self._scene, self._scene_due = scene, step + 1 + step // dense

    def write(self) -> None:
        """Write all up to the mission's step, where a crash of this process cannot take it."""
        step = self._mission.step
        with naming_errors(Path(self.stream.name)):
            while self._written + _PART_STEPS < step:
                self._write_part(self._written + _PART_STEPS, {})
            if self._pending or self._written < step:
                self._write_part(step, self._pending)
            self._pending = {}
            self.stream.flush()

    def finish(self, result: dict[str, Any]) -> None:
        self._mark_due = self._mission.step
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


class RecordingFile(Watcher):
    """Streams a mission's recording into `options.record`."""

    def __init__(self, options: RunOptions) -> None:
        self._file = recording_path(options.record or "")
        if options.trace and Path(options.trace).resolve() == self._file.resolve():
            raise InputError("`record` and `trace` name the same file. Give each its own.")

    @contextmanager
    def watching(self, mission: Mission) -> Iterator[None]:
        """If the mission fails, the recording gets no result, and so says that it was cut off."""
        with claiming(self._file, "record"), ExitStack() as closing:
            # An earlier recording gives way only to one that can already be played.
            with replacing(self._file) as partial, partial.open("wb") as stream:
                recorder = Recorder(mission, stream)
                if mission.step:
                    _carry_over(self._file, recorder, mission.step)
                recorder.look()
            recorder.stream = self._file.open("ab")
            closing.callback(_close, recorder.stream)
            mission.watch(recorder)
            yield
            if not mission.interrupted:
                recorder.finish(mission.result().to_dict())


def save_recording(mission: Mission, path: PathLike, events: Iterable[Event] = ()) -> Path:
    """Store a live mission as far as it has come. The mission can go on."""
    file, result = recording_path(path), mission.result()
    if mission.options.record and Path(mission.options.record).resolve() == file.resolve():
        raise InputError(f"This mission is being recorded in {file} already. Name another file.")
    with claiming(file, "record"), replacing(file) as partial, partial.open("wb") as stream:
        if not (_scene_of(mission) and _record_again(mission, stream, events, result)):
            stream.seek(0)
            stream.truncate()
            recorder = Recorder(mission, stream)
            recorder.add("events", events)
            if _scene_of(mission):
                note = "Only the last scene is stored, because the mission did not repeat itself."
                recorder.add("notes", [note])
            recorder.finish(result.to_dict())
    return file


def recording_path(path: PathLike) -> Path:
    """Check that a recording can be written here, and would replace nothing but another."""
    return writable(path, "record", replaces=lambda file: SIGNATURE.startswith(_start_of(file)))


def mark_of(mission: Mission) -> Mark:
    ledger = mission.ledger()
    accounts = zip(kinds_of(mission.simulation), ledger.kinds[0], strict=True)
    used = {kind: account for kind, account in accounts if account["messages"]}
    messages, sent = ({k: int(v[unit]) for k, v in used.items()} for unit in ("messages", "bytes"))
    return Mark(mission.step, int(ledger.digests[0]), messages, sent)


def _close(stream: BinaryIO) -> None:
    with naming_errors(Path(stream.name)), stream:
        stream.flush()
        os.fsync(stream.fileno())


def _record_again(mission: Mission, stream: BinaryIO, events: Iterable[Event], result: Any) -> bool:
    """A live mission keeps no past scenes, so a twin goes through them. Say whether it matched."""
    options = RunOptions.parse({"backend": "inline"})
    with Mission(
        mission.simulation, options, InlinePlacement, mission.changes, mission.lateness
    ) as twin:
        recorder = Recorder(twin, stream)
        recorder.look()
        twin.watch(recorder)
        twin.advance(mission.step)
        if twin.result().digest != result.digest:
            return False
        recorder.add("events", events)
        recorder.finish(result.to_dict())
        return True


def _carry_over(file: Path, recorder: Recorder, step: int) -> None:
    """A mission resumed from a checkpoint keeps what its first attempt recorded before `step`."""
    with suppress(InputError):
        earlier = open_recording(file)
        if _same_mission(earlier.header, recorder.header):
            recorder.add("traffic", (mark for mark in earlier.traffic if mark.step < step))
            recorder.add("events", (event for event in earlier.events if event.step < step))
            for scene in earlier.scenes:
                if scene["step"] < step:
                    recorder.add_scene(scene["step"], scene)


def _same_mission(one: Header, other: Header) -> bool:
    """Live changes that a checkpoint kept may have added to the revisions."""
    return dict(one, revisions=None) == dict(other, revisions=None)


def _revisions(mission: Mission) -> list[str]:
    simulation = mission.simulation
    return list(revisions_of(simulation, mission.changes, simulation.config.steps))


def _header(mission: Mission) -> Header:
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


def _scene_of(mission: Mission) -> Callable[[], Any] | None:
    """A world shows itself through a method `scene`, which returns a named tuple of arrays."""
    show = getattr(mission.world, "scene", None)
    return show if callable(show) else None


def _compact(value: Any) -> np.ndarray:
    array = np.array(value)
    return array.astype(np.float32) if array.dtype.kind == "f" else array


def _plain(value: Any) -> Any:
    """An input that only Python can pass is stored as its description."""
    if isinstance(value, dict):
        return {key: _plain(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_plain(entry) for entry in value]
    return value if isinstance(value, Value) else str(value)[:200]


def _start_of(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(len(SIGNATURE))
