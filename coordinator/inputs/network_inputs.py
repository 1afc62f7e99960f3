"""The inputs that say who is whose associate: `members`, `network` and `density`."""

import os
from typing import TYPE_CHECKING, Any

import pydantic

from ..errors import InputError
from .config import RunConfig
from .graphs import MOST_EDGES, load_graph
from .parameters import Loaded, parameter
from .table_nodes import team_size

NETWORKS = ("random", "small_world", "scale_free", "nearby")


def _load_network(network: Any) -> Loaded:
    if isinstance(network, str | int | float | list | None) and not os.path.isfile(str(network)):
        raise InputError(
            f"`network` must be one of {', '.join(NETWORKS)}, or a file of edges, not {network!r}."
        )
    return load_graph(network)


def network_parameter(group: str) -> Any:
    return parameter(
        "random",
        "Shape of the associate network; nearby is all within the radio's reach. Your own is a "
        "list of edges, GraphML or GML.",
        choices=NETWORKS,
        load=_load_network,
        group=group,
    )


def density_parameter(**facts: Any) -> Any:
    help = "Share of the pairs of agents that are associates."
    return parameter(3.0, help, unit="%", low=0, high=100, decimals=4, changes="team", **facts)


class NetworkConfig(RunConfig):
    """The rules of those inputs. A subclass declares them, each where it lists it."""

    if TYPE_CHECKING:
        members: int = 0
        density: float = 0.0
        network: Any = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _members_from_files(cls, values: dict[str, Any]) -> dict[str, Any]:
        network, positions = values.get("network"), values.get("positions")
        table = values.get("link_table")
        listed = {"members": team_size(table)} if isinstance(table, Loaded) else {}
        listed |= {"members": len(positions.content)} if isinstance(positions, Loaded) else {}
        listed |= {"members": network.content.nodes} if isinstance(network, Loaded) else {}
        return listed | values

    @property
    def edges(self) -> int:
        """The density's share of all pairs, rounded half up, and never fewer than the ring's."""
        pairs = self.members * (self.members - 1) // 2
        share = (round(self.density * 10_000) * pairs + 500_000) // 1_000_000
        return max(min(self.members, pairs), share)

    def model_post_init(self, context: Any, /) -> None:
        super().model_post_init(context)
        if isinstance(self.network, Loaded):
            self._check_own_network()
        elif self.network == "nearby":
            if not {"radio", "link_table"} & {*self.medium_inputs_given()}:
                raise InputError(
                    "`network` nearby joins those within a radio's reach. Choose one with `radio`, "
                    "or give a `link_table`.",
                    about=["network", "radio"],
                )
            self._refuse_density()
        elif self.edges > MOST_EDGES:
            highest = MOST_EDGES * 2_000_000 // (self.members * (self.members - 1)) / 10_000
            raise InputError(
                f"`density` {self.density:g} gives {self.members:,} members {self.edges:,} edges, "
                f"past the limit of {MOST_EDGES:,}. With these `members`, the most is {highest}.",
                about=["density", "members"],
            )

    def member_names(self) -> tuple[str, ...] | None:
        """What the user's network calls each agent, if that is not its number."""
        return self.network.content.names if isinstance(self.network, Loaded) else None

    def network_notes(self) -> list[str]:
        return list(self.network.content.notes) if isinstance(self.network, Loaded) else []

    def _check_own_network(self) -> None:
        if (listed := self.network.content.nodes) != self.members:
            raise InputError(
                f"`members` is {self.members:,}, but {self.network} joins {listed:,} agents. "
                f"Set `members` to {listed}.",
                about=["members", "network"],
            )
        self._refuse_density()

    def _refuse_density(self) -> None:
        if self.density != (usual := self.parameters()["density"].default):
            raise InputError(
                f"`density` has no effect on {self.network}. Leave it at {usual:g}.",
                about=["density", "network"],
            )
