"""What `teamwire replay` does with a recording: read it, verify it, and animate it."""

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..coordinator.contract import Simulation
from ..coordinator.engine.changes import applied
from ..coordinator.engine.result import keeping
from ..coordinator.engine.revisions import missed, revisions_of
from ..coordinator.errors import InputError
from ..coordinator.formats.files import PathLike, writable
from ..coordinator.records.recording import Recording, open_recording
from .simulations import BUILT_IN, find_simulation

FRAMES, MOST_FRAMES = 150, 1000


class Verification(NamedTuple):
    """A recording beside the same mission run again."""

    matches: bool
    steps: int
    recorded: str | None  # the digest; a recording that was cut off has none
    repeated: str | None  # None if the run was stopped at its first difference
    differs_by: int | None  # a difference had appeared before this step
    explanation: str


class Replay(NamedTuple):
    recording: Recording
    verification: Verification | None
    animation: Path | None

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        recording, result = self.recording, self.recording.result or {}
        return {
            "simulation": recording.simulation,
            "config": recording.config,
            "steps": recording.steps,
            "complete": recording.complete,
            "changes": recording.changes,
            "events": [{"step": event.step, "label": event.label} for event in recording.events],
            "digest": result.get("digest"),
            "notes": recording.notes,
            "verification": self.verification and self.verification._asdict(),
            "animation": self.animation and str(self.animation),
        }


def replay(
    file: PathLike,
    *,
    verify: bool = False,
    out: PathLike | None = None,
    frames: int = FRAMES,
    simulation: Any = None,
    set: Mapping[str, Any] | None = None,
    progress: Any = None,
    **where: Any,
) -> Replay:
    """Read a recording. `verify` runs it again, and `out` is a GIF of at most `frames` frames.

    No code or file that a recording names is loaded. To verify one that needs any, give it again:
    `simulation` for your own simulation, `set` for inputs such as {"planner": "my.py:Mine"}.
    `where` is `backend`, `address` and `actors`.
    """
    picture = None if out is None else writable(out, "out", (".gif",))
    if not (isinstance(frames, int) and 2 <= frames <= MOST_FRAMES):
        raise InputError(f"`frames` must be a whole number from 2 to {MOST_FRAMES:,}.")
    if not verify and (simulation or set):
        raise InputError("`simulation` and `set` serve only `verify`; playing needs no code.")
    if unknown := where.keys() - {"backend", "address", "actors"}:
        raise InputError(f"A replay has no option `{min(unknown)}`.")
    recording = open_recording(file)
    if picture and picture.exists() and picture.samefile(recording.path):
        raise InputError("`out` would overwrite the recording. Name another file.")
    if (verify or picture) and not recording.steps:
        raise InputError(f"{recording.path} holds no steps, so there is nothing to repeat or show.")
    verification = None
    if verify:
        verification = _verify(
            recording, _rebuild(recording, simulation, set or {}), where, progress
        )
    if picture:
        from .figures.animation import animate

        with keeping(Replay(recording, verification, None), picture) if verify else nullcontext():
            animate(recording, picture, frames, progress)
    return Replay(recording, verification, picture)


def _rebuild(recording: Recording, simulation: Any, given: Mapping[str, Any]) -> Simulation[Any]:
    """The recorded simulation, with only such files and code as the caller named."""
    header = recording.header
    if simulation is None and not (header.built_in and header.simulation in BUILT_IN):
        raise InputError(
            f"{recording.path} is a mission of {header.simulation!r}, whose code a recording "
            "does not hold. If you have it, give it as `simulation`, such as my.py:MySimulation."
        )
    kind = find_simulation(header.simulation if simulation is None else simulation)
    if kind.name != header.simulation:
        raise InputError(f"`simulation` is {kind.name!r}, but {header.simulation!r} was recorded.")
    declared = kind.Config.parameters()
    for name in given:
        if name not in declared or not (declared[name].load or declared[name].kind is object):
            raise InputError(f"`set` takes inputs that name files or code, and {name!r} is none.")
    if unloaded := header.fingerprints.keys() - given.keys():
        name = min(unloaded)
        raise InputError(
            f"The mission's {name} was {header.config.get(name)!r}, which is not loaded on a "
            f"recording's word. If you trust it, give it yourself with `set`, as {name}=..."
        )
    loaded = {name: value for name, value in given.items() if declared[name].kind is object}
    for name in given.keys() - loaded.keys():
        loaded[name] = declared[name].load(given[name])
        if loaded[name].fingerprint != header.fingerprints.get(name):
            raise InputError(
                f"The {name} in `set` differs from the recorded one, {header.config.get(name)!r}. "
                "Give it exactly as it was then."
            )
    # An input that a later release dropped does no harm if it was at its default.
    stored = {n: v for n, v in header.config.items() if n in declared or n in header.given}
    config = kind.Config.parse(stored | loaded, load=False)
    list(applied(config, recording.changes, load=False))  # refuses a change that names code
    return kind(config)


def _verify(
    recording: Recording, simulation: Simulation[Any], where: dict[str, Any], progress: Any
) -> Verification:
    from ..coordinator.engine.run_options import RunOptions
    from ..coordinator.records.recorder import mark_of
    from ..coordinator.running import open_mission

    marks = {mark.step: mark for mark in recording.traffic}
    recorded = recording.result["digest"] if recording.result else None
    repeated = differs_by = None
    options = RunOptions.parse(where)
    with open_mission(simulation, options, recording.changes, recording.lateness) as mission:
        for stop in sorted({*marks, recording.steps}):
            start = mission.step
            mission.advance(stop - start)
            series = mission.series(start, stop)
            if (stop in marks and marks[stop] != mark_of(mission)) or not all(
                name in series and np.array_equal(values[start:stop], series[name], equal_nan=True)
                for name, values in recording.series.items()
            ):
                differs_by = stop
                break
            if progress:
                progress(stop, recording.steps, "verifying")
        else:
            repeated = mission.result().digest
            differs_by = None if recorded in (None, repeated) else recording.steps
    explanation = _explain(recording, simulation, differs_by)
    return Verification(
        differs_by is None, recording.steps, recorded, repeated, differs_by, explanation
    )


def _explain(recording: Recording, simulation: Simulation[Any], differs_by: int | None) -> str:
    header, ran_under = recording.header, recording.revisions
    if differs_by is None and recording.result:
        return f"Verified: {recording.steps:,} steps, digest {recording.result['digest']}."
    if differs_by is None:
        return (
            f"Verified as far as it goes: the messages and measures of {recording.steps:,} steps."
        )
    cause = "Its code has changed or keeps hidden state, or the file was edited."
    if header.version != simulation.version:
        cause = (
            f"It was made with version {header.version} of the simulation, in Teamwire "
            f"{header.teamwire}, and this is version {simulation.version}. It still plays."
        )
    elif rules := missed(revisions_of(simulation, recording.changes, differs_by), ran_under):
        cause = f"A rule has changed since Teamwire {header.teamwire}: {rules}. It still plays."
    return f"The mission differs from its recording within its first {differs_by:,} steps. {cause}"
