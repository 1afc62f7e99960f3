"""Holds a simulation to the contract, and turns its failures into one message."""

import copy
import difflib
import re
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..channels import Channel
from ..contract import Simulation, World
from ..errors import InputError, RunError
from ..messaging.ledger import kinds_of
from ..origins import is_built_in, is_users_file, source_of

CODE_FAILED = (Exception, SystemExit)  # what a simulation's code may raise
_FIELD_WITHOUT_NAME = re.compile(
    r"^(Agent|Environment)\.(send|broadcast|act|log|tell)\(\) takes \d+ positional"
)


def failure(error: BaseException, doing: str) -> BaseException:
    """An exception from a simulation's code, as one message that points at the user's line."""
    if isinstance(error, InputError | RunError | MemoryError):
        return error
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if is_users_file(frame.filename)]
    place = (theirs or frames)[-1]
    cause = f"{type(error).__name__}: {error}{_advice(error)}"
    return RunError(f"{doing} failed in {place.filename}, line {place.lineno}: {cause}")


def _advice(error: BaseException) -> str:
    """The fix, for slips on which Python's own words leave it out."""
    if isinstance(error, AttributeError) and error.name and str(error).endswith(f"{error.name}'"):
        public = [name for name in dir(error.obj) if not name.startswith("_")]
        nearest = difflib.get_close_matches(error.name, public, n=1, cutoff=0.8)
        return f". Did you mean `{nearest[0]}`?" if nearest and nearest != [error.name] else ""
    if isinstance(error, TypeError) and _FIELD_WITHOUT_NAME.search(str(error)):
        return ". Give each field by its name, as in rank=3."
    return ""


@contextmanager
def explained(doing: str) -> Iterator[None]:
    """Raise what `failure` makes of an exception. Each step spells this out, which is faster."""
    try:
        yield
    except CODE_FAILED as error:
        explanation = failure(error, doing)
        raise explanation from (error.__cause__ if explanation is error else error)


def check_declarations(simulation: Simulation[Any]) -> None:
    """The ledger's kernels trust these."""
    with explained("Declaring the simulation"):
        agents, channels = getattr(simulation, "agents", None), getattr(simulation, "channels", ())
    if not isinstance(agents, int | np.integer) or agents < 1:
        raise _breach(simulation, f"`agents` must be a whole number of at least 1, not {agents!r}")
    if not isinstance(channels, list | tuple) or {type(c) for c in channels} != {Channel}:
        raise _breach(simulation, "`channels` must be a tuple of at least one Channel")
    kinds = [simulation.ack_name, *kinds_of(simulation)[:-1]]
    for names in ([channel.name for channel in channels], kinds):
        name, uses = Counter(map(str.lower, names)).most_common(1)[0]
        if uses > 1:
            raise _breach(
                simulation,
                f"{name!r} is used twice. Give each channel and each kind its own name, and "
                f"leave {simulation.ack_name} to the links",
            )
    if getattr(simulation, "relayed", False):
        raise _breach(
            simulation,
            "`relayed` is gone. Give its hosts a `next_event` that returns NEVER, and replace the "
            "world's `radio` by its `locate`, with the simulation's `has_positions` and `reach`",
        )


def refuse_inputs_named(options: Iterable[str], simulation: type[Simulation[Any]]) -> None:
    """An input cannot have the name of another option of the same call."""
    if taken := simulation.Config.parameters().keys() & {*options}:
        raise _breach(simulation, f"the input {min(taken)!r} has the name of an option. Rename it")


def checked_positions(
    simulation: Simulation[Any], world: World[Any], step: int
) -> np.ndarray | None:
    if not simulation.has_positions:
        return None
    try:
        positions = np.ascontiguousarray(world.locate(), np.float64)
    except CODE_FAILED as error:
        raise failure(error, f"Step {step}") from error
    if positions.shape != (len(simulation.seeds), simulation.agents + 1, 2):
        raise _breach(world.locate, "it must give an array of shape (runs, agents + 1, 2)")
    return positions


def checked_series(
    simulation: Simulation[Any], world: World[Any], start: int, stop: int
) -> dict[str, np.ndarray]:
    with explained("Reading the measures"):
        series = world.series(start, stop)
    if not isinstance(series, dict) or series.keys() != simulation.measures.keys():
        raise _breach(world.series, f"it must give a dict of {', '.join(simulation.measures)}")
    for name, values in series.items():
        if getattr(values, "shape", None) != (len(simulation.seeds), stop - start):
            raise _breach(world.series, f"{name} must be an array of shape (runs, stop - start)")
        if not np.isfinite(values).all():
            run, step = np.argwhere(~np.isfinite(values))[0]
            raise _breach(world.series, f"{name} is {values[run, step]} at step {start + step}")
    return series


def checked_results(
    simulation: Simulation[Any], world: World[Any], start: int, stop: int
) -> dict[str, np.ndarray]:
    with explained("Reading the results"):
        results = {name: np.asarray(v, float) for name, v in world.results(start, stop).items()}
    for name, measure in simulation.measures.items():
        values = results.get(name)
        if values is None or values.shape != simulation.seeds.shape:
            raise _breach(world.results, f"{name} must be one finite number a run, not {values}")
        if not (np.isfinite(values) | (np.isnan(values) & measure.may_not_finish)).all():
            raise _breach(
                world.results,
                f"{name} must be one finite number a run, not {values}. For a result that may be "
                "DID_NOT_FINISH, give its Measure `may_not_finish`",
            )
    return {name: results[name] for name in simulation.measures}


def _breach(code: Any, problem: str) -> RunError:
    return RunError(f"In {source_of(code)}: {problem}.")


def own_copy(simulation: Simulation[Any]) -> Simulation[Any]:
    """As an actor would get it, so that a world and its hosts share no array through it."""
    if is_built_in(type(simulation)):
        return simulation
    try:
        return copy.deepcopy(simulation)
    except (TypeError, copy.Error) as error:
        problem = f"it cannot be copied for each host ({error}). Make that in `host` or `world`"
        raise _breach(type(simulation), problem) from None
