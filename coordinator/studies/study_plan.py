"""What a study's rows will be, and whether they may join those that a folder already has."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any

from ..contract import Measure
from ..errors import InputError
from ..inputs.config import RunConfig
from ..origins import is_built_in
from ..version import VERSION
from . import batch
from .design import Design
from .results_folder import FORMAT, ORDER, Column, Manifest, Results, StoredStudy

_KINDS: dict[type, Any] = {int: "int", float: "float", bool: "bool"}
_OWN_SIMULATION_RULES = {
    "own-simulation": "your own simulation gets each run's seed, and its reports and payload "
    "fields arrive as they were sent"
}


class StudyPlan:
    """A design whose every point is valid, with the manifest of a new folder for it."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._rules = {} if is_built_in(design.simulation) else dict(_OWN_SIMULATION_RULES)
        self._measures: dict[str, Measure] = {}
        self._types: dict[str, type] = {}
        identity = self._identity(map(self._noted, design.configs()), list(design.inputs))
        records = dict.fromkeys(ORDER, int) | {"error": str}
        if clashes := records.keys() & self._types.keys():
            raise InputError(
                f"A sweep needs the column `{min(clashes)}`. Rename it in the simulation."
            )
        types = self._types | records
        self.manifest = Manifest(
            format=FORMAT,
            teamwire=VERSION,
            simulation_version=design.simulation.version,
            study=StoredStudy(**design.described()),
            points=design.points,
            design=identity,
            columns={name: self._column(name, kind) for name, kind in types.items()},
            revisions=sorted(self._rules),
        )

    def continuing(self, results: Results) -> Manifest:
        """The manifest under which runs are added to a folder, unless it must be refused.

        The folder keeps its columns, though Teamwire may have gained inputs and results since.
        """
        stored = results.manifest
        if difference := self._other_rules(stored) or self._other_study(stored):
            raise InputError(
                f"{results.folder} holds {difference}. Choose another `out`, or delete that folder."
            )
        return self.manifest.model_copy(update={"design": stored.design, "columns": stored.columns})

    def _noted(self, config: RunConfig) -> RunConfig:
        simulation = self._design.simulation(config)
        self._types |= batch.columns(self._design.simulation, config)
        self._measures |= simulation.measures
        self._rules |= simulation.revisions(config)
        return config

    def _identity(self, configs: Iterable[RunConfig], inputs: Sequence[str]) -> str:
        """A hash of these inputs at every point, and of the files that the study names."""
        source = self._design.source
        identity = hashlib.sha256(source.fingerprint.encode() if source else b"")
        for config in configs:
            values = config.values()
            listed = {name: values.get(name) for name in inputs}
            identity.update(repr((listed, config.fingerprint())).encode())
        return identity.hexdigest()

    def _other_rules(self, stored: Manifest) -> str:
        if stored.study.simulation != self.manifest.study.simulation:
            return ""
        if stored.simulation_version != self.manifest.simulation_version:
            return f"runs of another version of the simulation, by Teamwire {stored.teamwire}"
        if self._other_settings(stored):  # other inputs may bring other rules
            return ""
        if now := [rule for name, rule in self._rules.items() if name not in stored.revisions]:
            return f"runs under older rules, which new runs cannot join: now {'; '.join(now)}"
        if unknown := sorted(set(stored.revisions) - self._rules.keys()):
            return f"runs under rules that these would not follow: {', '.join(unknown)}"
        return ""

    def _other_settings(self, stored: Manifest) -> str:
        before, now = stored.study, self.manifest.study
        if (before.simulation, before.seed) != (now.simulation, now.seed):
            return f"its simulation is {before.simulation} and its seed is {before.seed}"
        for section in ("grid", "sample", "fixed"):
            if getattr(before, section) != getattr(now, section):
                return f"its [{section}] is not the same"
        return ""

    def _other_study(self, stored: Manifest) -> str:
        if self._has_the_points_of(stored) and all(
            name in self.manifest.columns and self.manifest.columns[name].kind == column.kind
            for name, column in stored.columns.items()
        ):
            return ""
        return "a different study: " + (
            self._other_settings(stored)
            or "a file that the study names has changed, or the simulation's inputs or results have"
        )

    def _has_the_points_of(self, stored: Manifest) -> bool:
        before, design = stored.study, self._design
        if (before.simulation, before.seed) != (self.manifest.study.simulation, design.seed):
            return False
        if stored.design == self.manifest.design:
            return True
        inputs = [name for name, c in stored.columns.items() if c.role == "input" or name == "seed"]
        added = design.inputs.keys() - inputs
        if not added or added & {*design.grid, *design.ranges}:
            return False
        if any(design.fixed[n] != design.inputs[n].default for n in added & design.fixed.keys()):
            return False
        return stored.design == self._identity(design.configs(), inputs)

    def _column(self, name: str, python_type: type) -> Column:
        kind, inputs = _KINDS.get(python_type, "str"), self._design.inputs
        if name in self._measures:
            return Column(role="measure", kind=kind, **self._measures[name]._asdict())
        if name in (*ORDER, "seed") or (name not in inputs and kind == "str"):
            return Column(role="record", kind=kind, label=name)
        if name not in inputs:
            return Column(role="traffic", kind=kind, label=name, low=0)
        declared = inputs[name]._asdict()
        facts = ("unit", "low", "high", "choices", "decimals", "changes")
        default = declared["default"] if declared["kind"] is not object else None
        return Column(
            role="input", kind=kind, label=name, default=default, **{f: declared[f] for f in facts}
        )
