"""The inputs of every team of agents, and those that its classes add."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import pydantic

from ..coordinator.engine.run_options import RunOptions
from ..coordinator.inputs.config import agent_spans, steps_parameter
from ..coordinator.inputs.graphs import MOST_NODES
from ..coordinator.inputs.medium_inputs import MediumInputs
from ..coordinator.inputs.network_inputs import NetworkConfig, density_parameter, network_parameter
from ..coordinator.inputs.parameters import parameter
from ..coordinator.inputs.positions import positions_parameter
from .declarations import TEAM_INPUTS, declared_inputs, fault_in, with_default
from .field.geometry import MAX_LENGTH
from .field.inputs import map_parameter, range_parameter, shape_from_map, side_parameter

_TEAM, _FIELD = "Team of agents", "Field"


class AgentConfig(NetworkConfig):
    members: int = parameter(
        200, "Size of the team.", unit="agents", low=1, high=MOST_NODES, group=_TEAM
    )
    network: Any = network_parameter(_TEAM)
    density: float = density_parameter(group=_TEAM)
    failed: str = parameter(
        "", "Agents that have failed, such as 0-9,15.", changes="world", group=_TEAM
    )
    width: float = side_parameter("Width", group=_FIELD)
    height: float = side_parameter("Height", group=_FIELD)
    map: Any = map_parameter(_FIELD)
    positions: Any = positions_parameter(_FIELD)
    speed: float = parameter(
        1.0,
        "Speed of the agents.",
        unit="units/step",
        low=0,
        high=MAX_LENGTH,
        changes="world",
        group=_FIELD,
    )
    sensor_range: float = parameter(
        15.0,
        "How far an agent sees.",
        unit="units",
        low=0,
        high=10 * MAX_LENGTH,
        changes="world",
        group=_FIELD,
    )
    steps: int = steps_parameter(100)
    radio_range: float | None = range_parameter("How far a radio reaches.")

    @classmethod
    def parse(cls, values: Mapping[str, Any], *, load: bool = True) -> Self:
        """A class's own default may name a file, which must be loaded like any other."""
        loadable = [each for each in cls.parameters().values() if each.load]
        files = {p.name: p.default for p in loadable if p.default not in ("", None, *p.choices)}
        return super().parse(files | dict(values), load=load)

    def model_post_init(self, context: Any, /) -> None:
        super().model_post_init(context)
        self._derive(shape_from_map(self))
        if self.positions:
            self._fit_positions()
        try:
            last = max((span[-1] for span in agent_spans(self.failed)), default=0)
        except ValueError:
            last = self.members
        if last >= self.members:
            raise ValueError(
                f"`failed` must list agents from 0 to {self.members - 1}, as in 0-9,15, not "
                f"{self.failed!r}."
            )

    def _derive(self, values: dict[str, Any]) -> None:
        """Replace the defaults of inputs that were not given."""
        vars(self).update({k: v for k, v in values.items() if k not in self.model_fields_set})

    def _fit_positions(self) -> None:
        points = self.positions.content
        if len(points) != self.members:
            raise ValueError(
                f"`members` is {self.members:,}, but {self.positions} places {len(points):,} "
                "agents. Give one row for each agent."
            )
        if not self.map:
            x, y = points.max(axis=0).clip(max=MAX_LENGTH).tolist()
            self._derive({"width": max(x, self.width), "height": max(y, self.height)})
        outside = ((points < 0) | (points > (self.width, self.height))).any(axis=1)
        if outside.any():
            x, y = points[agent := outside.argmax()]
            raise ValueError(
                f"{self.positions} puts agent {agent} at {x:g},{y:g}, off the field, which runs "
                f"from 0,0 to {self.width:g},{self.height:g}. Move it, or set `width` and `height`."
            )


def config_of(classes: Sequence[type]) -> type[AgentConfig]:
    """The inputs of a team of these classes. Where they differ, the last one's word holds."""
    fields: dict[str, Any] = {}
    for cls in classes:
        for name, declared in declared_inputs(cls).items():
            if type(declared) is not tuple:
                known = AgentConfig.model_fields[name]
                kind, usual = fields.get(name, (known.annotation, known))
                declared = with_default(kind, usual, declared)
            _check_input(cls, name, *declared)
            fields[name] = declared
    return pydantic.create_model("Config", __base__=AgentConfig, **fields)


def _check_input(cls: type, name: str, kind: Any, declared: Any) -> None:
    taken = AgentConfig.model_fields.keys() | RunOptions.model_fields.keys() | {*dir(AgentConfig)}
    if (
        name.startswith(("_", "model_"))
        or name in taken - TEAM_INPUTS - MediumInputs.model_fields.keys()
    ):
        raise fault_in(cls, f"Teamwire uses the name {name}. Give your input another")
    annotated: Any = Annotated
    try:
        pydantic.TypeAdapter(annotated[kind, *declared.metadata, None]).validate_python(
            declared.default
        )
    except (pydantic.ValidationError, pydantic.PydanticUserError) as error:
        cause = error.errors()[0]["msg"] if isinstance(error, ValueError) else "Unknown type"
        problem = f"{name} is an input, and cannot be {declared.default!r}. {cause}"
        raise fault_in(cls, problem) from None
