"""Many seeds of one configuration, run inline through the engine, as flat rows."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NoReturn

from ..contract import Simulation
from ..engine.mission import Mission
from ..engine.placement import InlinePlacement
from ..engine.result import digest_of, result_values
from ..engine.run_options import RunOptions
from ..engine.watchers import Watcher
from ..errors import InputError, RunError
from ..guards.conformance import check_declarations, checked_results, checked_series
from ..inputs.config import RunConfig
from ..messaging.ledger import FATES, LOSSES, kinds_of
from ..messaging.media import medium_of
from ..origins import is_built_in

_RECORDS = ("digest", "point", "replication", "error")  # the last three are the store's
TOTALS = ("messages", "bytes", "broadcast_bytes", "peak_sender_bytes")


class _NoSingleSeed:
    """`config.seed` in a batch of several runs. Any use of it fails, where a number would lie."""

    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError("a batch has no single seed")

    __repr__ = __bool__ = __eq__ = __hash__ = _refuse


def run_batch(
    simulation: type[Simulation[Any]], config: RunConfig, seeds: Sequence[int]
) -> list[dict[str, Any]]:
    """One row for each seed, with the names of `columns`. The seed in `config` is not used."""
    configured, rows = simulation(config), []
    # A user's medium need not keep runs apart.
    size = configured.largest_batch() if is_built_in(medium_of(configured)) else 1
    for batch in (seeds[at : at + size] for at in range(0, len(seeds), size)):
        try:
            rows += run_together(simulation, config, batch)
        except Exception:
            if len(batch) == 1:
                raise
            rows += [run_together(simulation, config, [seed])[0] for seed in batch]
    return rows


def run_together(
    simulation: type[Simulation[Any]],
    config: RunConfig,
    seeds: Sequence[int],
    watchers: Sequence[Watcher] = (),
) -> list[dict[str, Any]]:
    """The rows of one batch. If several seeds fail together, run each alone.

    That is also how a user's simulation that reads `config.seed` gets the seed of its run.
    """
    if is_built_in(simulation):
        config = config.model_copy(update={"seed": int(seeds[0])})
    elif len(seeds) == 1:  # validated again, since a user's inputs may derive values from the seed
        config = config.parse(vars(config) | {"seed": seeds[0]})
    else:
        config = config.model_copy(update={"seed": _NoSingleSeed()})
    if len(seeds) == 1:
        return _rows(simulation(config), watchers)
    batch = simulation(config, seeds)
    if batch.seeds.tolist() != list(seeds):
        raise RunError(f"{simulation.__name__}.__init__ does not pass `seeds` on.")
    return _rows(batch, watchers)


def columns(simulation: type[Simulation[Any]], config: RunConfig) -> dict[str, type]:
    """The name and type of each column of a row: inputs, results, traffic, digest."""
    check_declarations(configured := simulation(config))
    inputs = {name: config.parameters()[name].kind for name in config.values()}
    kinds = [_kind_column(kind, unit) for kind in kinds_of(configured) for unit in TOTALS[:2]]
    traffic: dict[str, type] = dict.fromkeys([*TOTALS, *kinds, *FATES], int)
    traffic |= dict.fromkeys(_copy_columns(configured, {"receptions": 0, "causes": {}}), int)
    traffic |= dict.fromkeys(medium_of(configured).columns(None), float)
    names = Counter([*inputs, *configured.measures, *traffic, *_RECORDS])
    if twice := [name for name, uses in names.items() if uses > 1]:
        raise InputError(
            f"A sweep would have two columns {twice[0]!r}. Rename that input or measure."
        )
    return inputs | dict.fromkeys(configured.measures, float) | traffic | {"digest": str}


def _kind_column(kind: str, unit: str) -> str:
    """Such as `messages_info`: with the kind first, it could clash with a result's name."""
    return f"{unit}_{kind.lower()}"


def _rows(batch: Simulation[Any], watchers: Sequence[Watcher]) -> list[dict[str, Any]]:
    with Mission(
        batch, RunOptions(backend="inline"), InlinePlacement, watchers=watchers
    ) as mission:
        mission.advance()
        ledger, steps = mission.ledger(), mission.step
        series = checked_series(batch, mission.world, 0, steps)
        results = checked_results(batch, mission.world, 0, steps)
    inputs, rows = batch.config.values(), []
    for run, seed in enumerate(batch.seeds.tolist()):
        row = inputs | {"seed": seed} | result_values(results, run)
        row |= traffic_columns(mission.traffic(ledger, run), batch)
        rows.append(row | {"digest": digest_of(batch, ledger, series, run)})
    return rows


def traffic_columns(traffic: dict[str, Any], simulation: Simulation[Any]) -> dict[str, Any]:
    """A run's traffic as a row has it."""
    by_kind = {
        _kind_column(kind, unit): traffic["by_kind"].get(kind, {}).get(unit, 0)
        for kind in kinds_of(simulation)
        for unit in TOTALS[:2]
    }
    row = {name: traffic[name] for name in TOTALS} | by_kind | traffic["fates"]
    return row | _copy_columns(simulation, traffic) | medium_of(simulation).columns(traffic)


def _copy_columns(simulation: Simulation[Any], traffic: dict[str, Any]) -> dict[str, int]:
    """The copies received, and those missed by each cause. A simulation's own names come first."""
    causes = [name for name, fate in medium_of(simulation).causes().items() if fate in LOSSES]
    found = {f"cause_{n}": traffic["causes"].get(n, 0) for n in causes if n != "unrecorded"}
    found = {"receptions": traffic["receptions"]} | found
    taken = simulation.measures.keys() | simulation.config.parameters().keys()
    return {name: count for name, count in found.items() if name not in taken}
