"""Push-sum (Kempe, Dobra and Gehrke, 2003): every agent learns the mean of all their values.

The totals always add up to the sum of the values, and the weights to the number of agents. A lost
message takes its share of both with it, and the team then agrees on a wrong mean.
"""

from ..agent import Agent


class PushSum(Agent):
    """Learns the mean of all agents' values, by giving half of what it holds to a neighbour."""

    def start(self) -> None:
        self.total, self.weight = (self.id + 0.5) / self.config.members, 1.0  # the mean is 0.5

    def step(self) -> None:
        if self.weight > 1e-100 and (peers := self.neighbours):  # unheard, it would halve down to 0
            self.total, self.weight = self.total / 2, self.weight / 2
            self.send(self.random.choice(peers), "share", total=self.total, weight=self.weight)

    def on_share(self, sender: int, total: float, weight: float) -> None:
        self.total += total
        self.weight += weight

    def report(self) -> dict[str, float]:
        return {"error": abs(self.total / self.weight - 0.5)}
