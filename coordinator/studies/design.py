"""A study's design: which configurations to run, and with which seeds.

Points are numbered sample by sample and, within a sample, through the grid with its inputs in
alphabetical order. So neither a point nor its seeds depend on how the study was written down.
"""

import hashlib
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np

from ..contract import Simulation
from ..errors import InputError
from ..formats.toml_files import keyed
from ..inputs.config import MAX_SEED, RunConfig
from ..inputs.parameters import Loaded, Options, Parameter, parameter

MAX_RUNS = 10_000_000
MAX_POINTS = 1_000_000
SECTIONS = ("fixed", "grid", "sample")
KEYS = ("simulation", "runs", "seed", *SECTIONS)
_GRID_RUNS = 30
_SAMPLE_BLOCK = 1024  # Sobol sequences are drawn in powers of two
_FIRST_SEEDS = 9 * 10**14  # every seed has at most 15 digits, which a spreadsheet keeps


class _Replication(Options):
    runs: int = parameter(1, "Runs at each point.", low=1, high=MAX_RUNS)
    seed: int = parameter(0, "Decides the sample and every run's seed.", low=0, high=MAX_SEED)


class _Sample(Options):
    points: int = parameter(1, "Points to draw.", low=1, high=MAX_POINTS)
    method: Literal["sobol", "random"] = parameter("sobol", "How they are drawn.")


class Design:
    """The fixed inputs, grid and sample of a study, over the inputs of one simulation."""

    def __init__(
        self,
        simulation: type[Simulation[Any]],
        study: Mapping[str, Any],
        source: Loaded | None = None,
    ) -> None:
        """Check the study's form and size; `config` checks each of its points.

        `source` is where a user's own simulation came from.
        """
        self.simulation, self.source = simulation, source
        self.inputs: dict[str, Parameter] = simulation.Config.parameters()
        study = keyed(study, [*KEYS, *self.inputs], "the study")
        if stray := study.keys() - KEYS:
            raise InputError(f"`{min(stray)}` is an input. Put it under [fixed] or [grid].")
        default_runs = 1 if "sample" in study else _GRID_RUNS
        replication = _Replication.parse(
            {"runs": study.get("runs", default_runs), "seed": study.get("seed", 0)}
        )
        self.runs, self.seed = replication.runs, replication.seed
        self.fixed = self._section(study.get("fixed", {}), "[fixed]")
        for name, value in self.fixed.items():
            if isinstance(value, list):
                raise InputError(f"`{name}` in [fixed] takes one value. Move its list to [grid].")
        grid = self._section(study.get("grid", {}), "[grid]")
        self.grid = {name: _listed(name, values, "[grid]") for name, values in grid.items()}
        self.sample, self.ranges = _Sample.parse({}), {}
        if "sample" in study:
            self._read_sample(study["sample"])
        self._refuse_overlap()
        self.grid_points = math.prod(len(values) for values in self.grid.values())
        self.points = self.sample.points * self.grid_points
        self._refuse_excess()
        self._parse_values()
        digest = hashlib.sha256(str(self.seed).encode()).digest()
        self._first_seed = int.from_bytes(digest, "little") % _FIRST_SEEDS

    def seeds(self, point: int, replications: np.ndarray) -> list[int]:
        """Distinct for each sample and replication, and shared across the grid."""
        return (self._first_seed + point // self.grid_points * MAX_RUNS + replications).tolist()

    def settings(self) -> Iterator[dict[str, Any]]:
        """What each point sets besides the fixed inputs, in order."""
        names = sorted(self.grid)
        for sampled in self._samples():
            for values in itertools.product(*(self.grid[name] for name in names)):
                yield sampled | dict(zip(names, values, strict=True))

    def config(self, setting: Mapping[str, Any]) -> RunConfig:
        """The configuration at one point, which the simulation has accepted."""
        try:
            config = self.simulation.Config.parse(self.fixed | dict(setting))
            self.simulation(config).check(config)
        except InputError as error:
            involved = [name for name in setting if name in (error.about or setting)]
            if not involved or len(error.about) == 1:  # one input, whose value it quotes
                raise
            point = ", ".join(f"{name} = {str(setting[name])[:60]}" for name in involved)
            raise InputError(f"Where {point}: {error}", about=error.about) from None
        return config

    def configs(self) -> Iterator[RunConfig]:
        """The configuration at each point, in order."""
        return map(self.config, self.settings())

    def described(self) -> dict[str, Any]:
        """The study as it is stored: values as the rows hold them, and nothing left implied."""
        study = {
            "simulation": str(self.source or self.simulation.name),
            "runs": self.runs,
            "seed": self.seed,
            "fixed": self.fixed,
            "grid": self.grid,
        }
        if self.ranges:
            study["sample"] = self.sample.values() | {"ranges": self.ranges}
        return study

    def _parse_values(self) -> None:
        """Read each file that the study names once, so that an edit cannot reach half a sweep."""
        first = next(self.settings())
        config = self.config(first)
        self.fixed = {name: getattr(config, name) for name in self.fixed}
        first = {name: getattr(config, name) for name in first}
        choices = [name for name in self.ranges if not _is_number(self.inputs[name])]
        for lists, names in ((self.grid, list(self.grid)), (self.ranges, choices)):
            for name in names:
                lists[name] = [getattr(self.config(first | {name: v}), name) for v in lists[name]]
                value, times = Counter(lists[name]).most_common(1)[0]
                if times > 1:
                    raise InputError(f"`{name}` lists {value} more than once. Keep one.")

    def _section(self, table: Any, place: str) -> dict[str, Any]:
        values = keyed(table, dict.fromkeys([*self.inputs, "runs"]), place)
        if misplaced := values.keys() & {"seed", "runs"}:
            raise InputError(
                f"`{min(misplaced)}` cannot be in {place}. Put it at the top of the study, before "
                "any [section]: each run gets a seed of its own from `seed` and `runs`."
            )
        return values

    def _read_sample(self, table: Any) -> None:
        sample = keyed(table, ("points", "method", "ranges"), "[sample]")
        if "points" not in sample:
            raise InputError("[sample] needs `points`, such as points = 1000.")
        if "ranges" in sample:
            ranges = self._section(sample.pop("ranges"), "`ranges`")
        else:
            ranges = {
                name: declared.sample
                for name, declared in self.inputs.items()
                if declared.sample and name not in self.fixed and name not in self.grid
            }
        if not ranges:
            raise InputError(
                "[sample] needs `ranges` with at least one input to vary, such as "
                "ranges = { loss = [0, 30] }."
            )
        self.sample = _Sample.parse(sample)
        self.ranges = {name: _range(self.inputs[name], span) for name, span in ranges.items()}

    def _refuse_overlap(self) -> None:
        sections = {"[fixed]": self.fixed, "[grid]": self.grid, "[sample]": self.ranges}
        for name in self.inputs:
            places = [place for place, section in sections.items() if name in section]
            if len(places) > 1:
                raise InputError(f"`{name}` is in {' and '.join(places)}. Keep it in one.")

    def _refuse_excess(self) -> None:
        if self.points > MAX_POINTS or self.points * self.runs > MAX_RUNS:
            raise InputError(
                f"The study has {self.points * self.runs:,} runs at {self.points:,} points; the "
                f"limits are {MAX_RUNS:,} runs and {MAX_POINTS:,} points. Lower `runs`, shorten "
                "the lists in [grid], or use [sample] in its place."
            )

    def _samples(self) -> Iterator[dict[str, Any]]:
        if not self.ranges:
            yield {}
            return
        names = sorted(self.ranges)
        for fractions in itertools.islice(self._fractions(len(names)), self.sample.points):
            yield {
                name: _pick(self.inputs[name], self.ranges[name], fraction)
                for name, fraction in zip(names, fractions, strict=True)
            }

    def _fractions(self, dimensions: int) -> Iterator[list[float]]:
        """Points in the unit cube, without end."""
        generator = np.random.default_rng(self.seed)
        if self.sample.method == "sobol":
            from scipy.stats import qmc

            sobol = qmc.Sobol(dimensions, rng=generator)
            while True:
                yield from sobol.random(_SAMPLE_BLOCK).tolist()
        while True:
            yield from generator.random((_SAMPLE_BLOCK, dimensions)).tolist()


def _is_number(declared: Parameter) -> bool:
    return declared.kind in (int, float)


def _listed(name: str, values: Any, place: str) -> list[Any]:
    if isinstance(values, np.ndarray):
        values = values.tolist()
    if not isinstance(values, list | tuple | range) or not values:
        raise InputError(
            f"`{name}` in {place} must be a list of at least one value in square brackets, not "
            f"{str(values)[:60]!r}. A single value belongs in [fixed]."
        )
    if len(values) > MAX_POINTS:
        raise InputError(f"`{name}` in {place} has more than {MAX_POINTS:,} values. Use fewer.")
    return list(values)


def _range(declared: Parameter, span: Any) -> list[Any]:
    """The two ends of a number's range, or the choices for any other input."""
    ends = [
        end.item() if isinstance(end, np.generic) else end
        for end in _listed(declared.name, span, "`ranges`")
    ]
    if not _is_number(declared):
        return ends
    low = -1e300 if declared.low is None else declared.low
    high = 1e300 if declared.high is None else declared.high
    valid = all(
        type(end) in (int, float) and low <= end <= high and end == declared.kind(end)
        for end in ends
    )
    if not (valid and len(ends) == 2 and ends[0] < ends[1]):
        raise InputError(
            f"`{declared.name}` in `ranges` must be [low, high], with low below high and each "
            f"{declared.allowed}, not {str(ends)[:60]}."
        )
    return [declared.kind(end) for end in ends]


def _pick(declared: Parameter, span: list[Any], fraction: float) -> Any:
    if declared.kind is float:
        return span[0] + fraction * (span[1] - span[0])
    if declared.kind is int:
        return span[0] + int(fraction * (span[1] - span[0] + 1))
    return span[int(fraction * len(span))]
