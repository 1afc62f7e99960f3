"""TeamSim's inputs. The defaults are the first configuration of Polvichai et al.'s Figure 4."""

from typing import Any, Literal

import pydantic

from ..coordinator.errors import InputError
from ..coordinator.inputs import plugins
from ..coordinator.inputs.config import steps_parameter
from ..coordinator.inputs.graphs import MOST_NODES
from ..coordinator.inputs.network_inputs import NetworkConfig, density_parameter, network_parameter
from ..coordinator.inputs.parameters import Loaded, parameter
from .protocol import MOST_HELD

ROUTINGS = ("random", "informed")
FEWEST_MEMBERS = 3


def _count(default: int, help: str, low: int, high: int, sample: Any, **facts: Any) -> Any:
    return parameter(default, help, low=low, high=high, sample=sample, **facts)


def _percent(default: float, help: str, sample: Any, **facts: Any) -> Any:
    return parameter(default, help, unit="%", low=0, high=100, sample=sample, decimals=2, **facts)


class TeamConfig(NetworkConfig):
    """The inputs of TeamSim."""

    members: int = _count(
        200, "Size of the team.", FEWEST_MEMBERS, MOST_NODES, (10, 500), unit="agents"
    )
    templates: int = _count(10, "Plan templates.", 1, 100, (2, 20))
    roles_per_member: int = _count(
        1, "Roles that an agent can hold at once.", 1, MOST_HELD, (1, 4), changes="team"
    )
    preconditions: int = _count(100, "Preconditions in the world.", 1, 1000, (20, 200))
    preconditions_per_plan: int = _count(5, "Preconditions that a plan needs.", 1, 10, (1, 7))
    roles_per_plan: int = _count(5, "Roles in a plan.", 1, 20, (1, 10))
    template_policy: float = _percent(
        100.0, "Share of the templates that an agent knows.", (10, 100), changes="team"
    )
    capability_types: int = _count(10, "Types of capability that roles need.", 1, 100, (1, 20))
    percent_capable: float = _percent(10.0, "Share of the agents that have each type.", (5, 50))
    precondition_rate: float = _percent(
        30.0, "Chance a step that a false precondition comes true.", (5, 50), changes="world"
    )
    detection_rate: float = _percent(
        11.0, "Chance a step that an agent senses a new precondition.", (3, 30), changes="world"
    )
    density: float = density_parameter(sample=(1, 10))
    role_threshold: int = _count(
        50, "Least capability at which a role is accepted.", 0, 100, (0, 90), changes="team"
    )
    instantiation_rule: Literal["always", "local"] = parameter(
        "always",
        "Whether any agent may start a plan, or only one that sensed its trigger.",
        sample=("always", "local"),
        changes="team",
    )
    instantiate_rate: float = _percent(
        30.0, "Chance a step that an eligible agent starts a plan.", (5, 100), changes="team"
    )
    ttl: int = _count(
        3, "Time to live of an information token.", 0, 30, (1, 10), unit="hops", changes="team"
    )
    steps: int = steps_parameter(250)
    routing: Any = parameter(
        "random",
        "Where agents pass tokens; your own policy is FILE.py:NAME.",
        choices=ROUTINGS,
        load=plugins.loader("teamwire.routings", ROUTINGS),
        group="Beyond the paper",
    )
    network: Any = network_parameter("Beyond the paper")

    @pydantic.model_validator(mode="before")
    @classmethod
    def _network_is_a_team(cls, values: dict[str, Any]) -> dict[str, Any]:
        network = values.get("network")
        if isinstance(network, Loaded) and network.content.nodes < FEWEST_MEMBERS:
            raise ValueError(
                f"{network} joins two agents, and a team has at least three. Add edges."
            )
        return values

    def model_post_init(self, context: Any, /) -> None:
        if self.preconditions < self.preconditions_per_plan:
            raise InputError(
                f"`preconditions` ({self.preconditions}) must be at least "
                f"`preconditions_per_plan` ({self.preconditions_per_plan}).",
                about=["preconditions", "preconditions_per_plan"],
            )
        super().model_post_init(context)
