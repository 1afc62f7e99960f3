"""The silent baseline: each robot heads for the nearest task that it has not seen served."""

import math

from .tasks import Robot


class Greedy(Robot):
    """Says nothing, and heads for the nearest task that it has not seen served."""

    def step(self) -> None:
        here = self.position
        for task in [task for task in self.open if self.is_gone(task)]:
            self.close(task)
        if self.open:
            self.route = [min(self.open, key=lambda task: math.dist(here, self.places[task]))]
        super().step()
