"""The field of tasks that the allocators share, and a robot that works through its route.

Every robot is told at the start where all tasks are. That one has been served it learns only from
others, or by seeing that it is gone. The mission is over once all have been served.
"""

import math
from typing import Any

from ...coordinator.contract import Measure
from ...coordinator.inputs.parameters import parameter
from ..agent import Agent
from ..environment import Environment


class Tasks(Environment):
    """The environment that the allocators share: tasks on a field, each to be served once."""

    members, density, steps = 10, 100, 2000
    tasks: int = parameter(40, "Tasks on the field.", low=1, high=10_000)
    work: int = parameter(10, "How long a task takes.", unit="steps", low=1, high=10_000)
    measures = {
        "distance": Measure("Distance walked by all", "units", 0),
        "served_twice": Measure("Tasks served twice", "tasks", 0, high_input="tasks"),
        "served": Measure("Tasks served", "tasks", 0, high_input="tasks"),
    }

    def start(self) -> None:
        self.things = {task: self.random_place() for task in range(self.tasks)}
        self.services = [0] * self.tasks
        for robot in range(self.config.members):
            self.tell(robot, "tasks", places=[list(place) for place in self.things.values()])

    def sense(self, agent: int) -> list[int]:
        return list(self.things_in_sight(agent))

    def on_begin(self, agent: int, task: int) -> None:
        self.services[task] += 1
        if self.services[task] > 1:
            self.log("served_twice", task=task, robot=agent)

    def on_finish(self, agent: int, task: int) -> None:
        self.things.pop(task, None)

    def is_over(self) -> bool:
        return not self.things

    def report(self) -> dict[str, Any]:
        return {
            "distance": self.walked.sum(),
            "served_twice": sum(count > 1 for count in self.services),
            "served": self.tasks - len(self.things),
        }


class Robot(Agent):
    """A subclass fills `route`. Times are the steps at which it could begin a task."""

    environment = Tasks

    def start(self) -> None:
        self.places: list[list[float]] = []  # of all tasks
        self.open: dict[int, None] = {}  # the tasks that are still to be done, as far as it knows
        self.route: list[int] = []
        self.busy_with: int | None = None
        self.free: tuple[Any, int] = self.position, 0  # where and when its last task left it

    def on_tasks(self, sender: None, places: list[list[float]]) -> None:
        self.places, self.open = places, dict.fromkeys(range(len(places)))
        self.begin()

    def begin(self) -> None:
        """Called once it knows the tasks."""

    def step(self) -> None:
        while self.busy_with is None and self.route and self.is_gone(self.route[0]):
            self.close(self.route[0])
        if self.busy_with is not None:
            return
        if not self.route:
            self.move_to(*self.position)
            self.free = self.position, self.now + 1
        elif self.move_to(*self.places[task := self.route[0]]):
            self.busy_with, self.free = task, (self.position, self.now + self.config.work)
            self.act("begin", task=task)
            self.log("begin", task=task)
            self.after(self.config.work, self.finish)
            self.close(task)

    def picture(self) -> list[list[float]]:
        return [self.places[task] for task in self.open]

    def finish(self) -> None:
        self.act("finish", task=self.busy_with)
        self.busy_with = None

    def close(self, task: int) -> None:
        """Strike off a task that it, or another robot, has taken care of."""
        self.open.pop(task, None)
        self.route = [other for other in self.route if other != task]

    def is_gone(self, task: int) -> bool:
        """A wall could hide a task that is near, so on a map it must stand there to be sure."""
        reach = 0 if self.config.map else 0.999 * self.config.sensor_range
        return math.dist(self.position, self.places[task]) <= reach and task not in self.sensed

    def times(self, route: list[int], tasks: Any) -> dict[int, int]:
        """When it could begin each of `tasks`, if that came straight after `route`."""
        place, time = self.free
        for task in route:
            time += self.steps_between(place, self.places[task]) + self.config.work
            place = self.places[task]
        return {task: time + self.steps_between(place, self.places[task]) for task in tasks}

    def steps_between(self, place: Any, other: Any) -> int:
        return math.ceil(math.dist(place, other) / max(self.config.speed, 1e-6))
