"""All four allocators under one name, so that one study can compare them."""

from typing import Literal

from ...coordinator.inputs.parameters import parameter
from ..agent import Agent
from .auction import Auction
from .cbba import CBBA
from .greedy import Greedy
from .tasks import Tasks
from .tokens import Tokens


class Allocators(Tasks):
    """The field of tasks, with the input `allocator` to choose the robots' protocol."""

    team = (Greedy, Auction, CBBA, Tokens)
    allocator: Literal["greedy", "auction", "cbba", "tokens"] = parameter(
        "cbba", "The protocol that all robots follow."
    )

    def class_of(self, agent: int) -> type[Agent]:
        return next(each for each in self.team if each.__name__.lower() == self.allocator)
