"""What a mission gives back: results, digest, traffic and wire."""

import functools
import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ..contract import Simulation, World
from ..errors import InputError, RunError
from ..messaging.ledger import FATES, LOSSES, Ledger, kinds_of
from ..messaging.media import medium_of

if TYPE_CHECKING:
    import pyarrow

TOP_SENDERS = 5


class Fields(dict[str, Any]):
    """A dictionary whose keys can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return Fields(self[name]) if type(self[name]) is dict else self[name]


@dataclass(frozen=True)
class Result:
    """What a mission gives back. Its dictionaries' keys can also be read as attributes."""

    config: Fields  # the inputs at the start
    results: Fields  # None stands for "did not finish"
    digest: str  # a hash of every message and every step's measures
    traffic: Fields = field(repr=False)  # what agents said
    wire: Fields = field(repr=False)  # what crossed between processes
    seconds: Fields = field(repr=False)  # of the start-up and the run
    changes: dict[int, dict[str, Any]] = field(repr=False)  # of inputs, by step
    real_time: Fields | None = field(repr=False)  # decisions and misses, if paced by the clock
    notes: list[str] = field(repr=False)  # what was assumed or fitted
    steps: int = field(repr=False)  # that were run
    simulation: Simulation[Any] = field(repr=False)
    world: World[Any] = field(repr=False)  # as the mission left it
    ledger: Ledger = field(repr=False)
    sender_columns: dict[str, np.ndarray] = field(repr=False, default_factory=dict)
    # The workbench, which draws, gives its results this.
    as_html: Callable[["Result"], str] | None = field(repr=False, default=None, compare=False)

    def _repr_html_(self) -> str | None:
        """How a notebook shows it."""
        return self.as_html(self) if self.as_html else None

    @functools.cached_property
    def series(self) -> "pyarrow.Table":
        """One row a step, with every measure."""
        import pyarrow

        measures = {name: values[0] for name, values in self.world.series(0, self.steps).items()}
        return pyarrow.table({"step": np.arange(self.steps)} | measures)

    @functools.cached_property
    def senders(self) -> "pyarrow.Table":
        """One row a sender, the world last: its messages, bytes, and peak bytes in one step.

        On a radio, also its joules and its seconds in each state.
        """
        import pyarrow

        accounts = self.ledger.senders[0]
        totals = {name: accounts[name] for name in ("messages", "bytes", "peak")}
        totals |= self.sender_columns
        names = self.simulation.names()
        named = {"name": [*names, None]} if names else {}
        return pyarrow.table({"sender": np.arange(len(accounts))} | named | totals)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        names = ["config", "results", "digest", "traffic", "wire", "seconds"]
        names += [name for name in ("changes", "real_time", "notes") if getattr(self, name)]
        return {name: getattr(self, name) for name in names}


class OutputError(RunError):
    """The work was finished, but a file that goes with it was not. `result` is what it gave."""

    result: Any


@contextmanager
def keeping(result: Any, file: object) -> Iterator[None]:
    """Whatever goes wrong while `file` is made, the caller still gets `result`."""
    try:
        yield
    except Exception as cause:
        explained = isinstance(cause, InputError | RunError)
        error = OutputError(str(cause) if explained else f"Cannot make {file}: {cause!r}.")
        error.result = result
        error.add_note("The finished result is this error's `result`.")
        raise error from cause


def digest_of(
    simulation: Simulation[Any], ledger: Ledger, series: dict[str, np.ndarray], run: int
) -> str:
    digest = hashlib.sha256(int(ledger.digests[run]).to_bytes(8, "little"))
    for name, values in series.items():
        if name not in simulation.given_measures:
            digest.update(values[run].astype("<f8").tobytes())
    return digest.hexdigest()[:32]


def sender_entry(sender: int, names: Sequence[str] | None) -> dict[str, Any]:
    """A sender's number and, if the agents have names, its name. The world has none."""
    if not names:
        return {"sender": sender}
    return {"sender": sender, "name": names[sender] if sender < len(names) else None}


def result_values(results: dict[str, np.ndarray], run: int) -> Fields:
    """One run's results as plain numbers, with None for "did not finish"."""
    return Fields(
        {name: None if math.isnan(v[run]) else float(v[run]) for name, v in results.items()}
    )


def traffic_of(simulation: Simulation[Any], ledger: Ledger, run: int) -> dict[str, Any]:
    """One run's traffic during its mission, in plain numbers."""
    kinds, senders = ledger.kinds[run], ledger.senders[run]
    counts, sizes = kinds["messages"].tolist(), kinds["bytes"].tolist()
    always_listed = [kind for c in simulation.channels if not c.optional for kind in c.kinds]
    by_kind = {
        kind: {"messages": count, "bytes": size}
        for kind, count, size in zip(kinds_of(simulation), counts, sizes, strict=True)
        if count or kind in always_listed
    }
    causes = zip(medium_of(simulation).causes().items(), ledger.causes[run].tolist(), strict=True)
    busiest = np.argsort(-senders["bytes"], kind="stable")[:TOP_SENDERS].tolist()
    names = simulation.names()
    return {
        "messages": sum(counts),
        "bytes": sum(sizes),
        "by_kind": by_kind,
        "broadcast_bytes": sum(sizes) - sum(kinds["repeated_bytes"].tolist()),
        "receptions": sum(kinds["receptions"].tolist()),
        "fates": dict(zip(FATES, kinds["fates"].sum(axis=0).tolist(), strict=True)),
        "causes": {cause: count for (cause, fate), count in causes if count and fate in LOSSES},
        "peak_sender_bytes": int(senders["peak"].max()),
        "top_senders": [
            sender_entry(sender, names)
            | {name: int(account[name]) for name in ("messages", "bytes")}
            for sender, account in zip(busiest, senders[busiest], strict=True)
            if account["messages"]
        ],
    }
