"""Rumour spreading by push: whoever knows it tells one neighbour a step.

On a full graph it reaches n agents in about log2(n) + ln(n) steps (Frieze and Grimmett, 1985).
"""

from ..agent import Agent
from ..environment import Environment


class Audience(Environment):
    def is_over(self) -> bool:
        return bool((self.reports["informed"] != 0).all())  # a failed agent has NaN


class Rumour(Agent):
    """Once it knows the rumour, tells one neighbour a step."""

    environment = Audience
    density = 100

    def start(self) -> None:
        self.informed = False
        if self.id == 0:
            self.on_rumour(self.id)

    def on_rumour(self, sender: int) -> None:
        if not self.informed:
            self.informed = True
            self.after(0, self.push)
            self.every(1, self.push)

    def push(self) -> None:
        if self.neighbours:
            self.send(self.random.choice(self.neighbours), "rumour")

    def report(self) -> dict[str, bool]:
        return {"informed": self.informed}
