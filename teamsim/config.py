"""TeamSim's inputs. The defaults are the first configuration of Polvichai et al.'s Figure 4."""

import os
from typing import Any, Literal

import pydantic

from ..coordinator.errors import InputError
from ..coordinator.inputs import plugins
from ..coordinator.inputs.config import RunConfig, steps_parameter
from ..coordinator.inputs.graphs import MOST_EDGES, MOST_NODES, load_graph
from ..coordinator.inputs.parameters import Loaded, parameter
from .protocol import MOST_HELD

ROUTINGS = ("random", "informed")
NETWORKS = ("random", "small_world", "scale_free")
FEWEST_MEMBERS = 3


def _load_network(network: Any) -> Loaded:
    if isinstance(network, str | int | float | list | None) and not os.path.isfile(str(network)):
        raise InputError(
            f"`network` must be one of {', '.join(NETWORKS)}, or a file of edges, not {network!r}."
        )
    loaded = load_graph(network)
    if loaded.content.nodes < FEWEST_MEMBERS:
        raise InputError(f"{loaded} joins two agents, and a team has at least three. Add edges.")
    return loaded


def _count(default: int, help: str, low: int, high: int, sample: Any, **facts: Any) -> Any:
    return parameter(default, help, low=low, high=high, sample=sample, **facts)


def _percent(default: float, help: str, sample: Any, decimals: int = 2, **facts: Any) -> Any:
    return parameter(
        default, help, unit="%", low=0, high=100, sample=sample, decimals=decimals, **facts
    )


class TeamConfig(RunConfig):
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
    density: float = _percent(
        3.0, "Share of the pairs of agents that are associates.", (1, 10), 4, changes="team"
    )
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
    network: Any = parameter(
        "random",
        "Shape of the associate network; your own is a list of edges, GraphML or GML.",
        choices=NETWORKS,
        load=_load_network,
        group="Beyond the paper",
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _members_from_edge_list(cls, values: dict[str, Any]) -> dict[str, Any]:
        network = values.get("network")
        listed = {"members": network.content.nodes} if isinstance(network, Loaded) else {}
        return listed | values

    @property
    def edges(self) -> int:
        """The density's share of all pairs, rounded half up, and never fewer than the ring's."""
        pairs = self.members * (self.members - 1) // 2
        return max(self.members, (round(self.density * 10_000) * pairs + 500_000) // 1_000_000)

    def model_post_init(self, context: Any, /) -> None:
        if self.preconditions < self.preconditions_per_plan:
            raise ValueError(
                f"`preconditions` ({self.preconditions}) must be at least "
                f"`preconditions_per_plan` ({self.preconditions_per_plan})."
            )
        if isinstance(self.network, Loaded):
            self._check_own_network()
        elif self.edges > MOST_EDGES:
            highest = MOST_EDGES * 2_000_000 // (self.members * (self.members - 1)) / 10_000
            raise ValueError(
                f"`density` {self.density:g} gives {self.members:,} members {self.edges:,} edges, "
                f"past the limit of {MOST_EDGES:,}. With these `members`, the most is {highest}."
            )

    def _check_own_network(self) -> None:
        if (listed := self.network.content.nodes) != self.members:
            raise ValueError(
                f"`members` is {self.members:,}, but {self.network} joins {listed:,} agents. "
                f"Set `members` to {listed}."
            )
        if self.density != self.parameters()["density"].default:
            raise ValueError(f"`density` has no effect on {self.network}. Leave it at 3.")
