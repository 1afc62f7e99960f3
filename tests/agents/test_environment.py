import math

import pytest

from teamwire.agents import Agent, Environment
from teamwire.coordinator import InputError, RunError, parameter
from tests.agents.teams import ended, rebuilt_often


class Scout(Agent):
    def step(self):
        for name, place in self.sensed.items():
            self.broadcast("found", name=name, place=place)


class Carrier(Agent):
    def start(self):
        self.thanked = None

    def on_found(self, sender, name, place):
        if self.move_to(*place):
            self.act("take", name=name)

    def on_thanks(self, sender, name):
        self.thanked = self.now, sender, name


class Store(Environment):
    team = (Scout, Carrier)
    scouts: int = parameter(1, "Agents that only look.")

    def class_of(self, agent):
        return Scout if agent < self.scouts else Carrier

    def start(self):
        self.things = {"near": (3, 4), "far": (100, 100)}

    def on_take(self, agent, name):
        if self.things.pop(name, None):
            self.tell(agent, "thanks", name=name)

    def report(self):
        return {"left": len(self.things), "walked": self.walked.sum()}


INPUTS = {"members": 2, "positions": [(0, 0), (3, 0)], "steps": 9}


def test_a_team_of_two_classes_senses_acts_and_is_told():
    result, (scout, carrier) = ended(Store, **INPUTS)
    assert (type(scout), carrier.position, carrier.thanked) == (Scout, (3, 4), (6, None, "near"))
    assert result.results == {"left": 1, "walked": 4}
    assert list(result.traffic.by_kind) == ["found"]
    assert result.world.scene().gone.tolist() == [[3, 4]]
    assert rebuilt_often(Store, actors=2, **INPUTS).digest == result.digest


def test_a_mission_ends_when_it_is_over_and_otherwise_has_no_time():
    class Timed(Store):
        def is_over(self):
            return "near" not in self.things

    assert ended(Timed, **INPUTS)[0].results.mission_time == 6
    assert ended(Timed, **INPUTS, sensor_range=4.9)[0].results.mission_time is None


def test_walls_block_sight_and_are_walked_around(tmp_path):
    class Yard(Environment):
        def sense(self, agent):
            return self.agents_in_sight(agent)

    class Walker(Agent):
        environment = Yard

        def start(self):
            self.met = self.arrived = None

        def step(self):
            self.met = self.met or (self.sensed and self.now)
            if self.id == 0 and self.move_to(25, 25, speed=2):
                self.arrived = self.arrived or self.now

    (tmp_path / "yard.txt").write_text(".#.\n.#.\n...\n")
    field = {"map": tmp_path / "yard.txt", "width": 30, "height": 30, "sensor_range": 99}
    inputs = field | {"members": 2, "positions": [(5, 25), (25, 25)], "steps": 30}
    result, (walker, _) = ended(Walker, **inputs)
    assert walker.arrived == math.ceil((2 * math.hypot(4.5, 15.5) + 11) / 2)
    assert 10 < walker.met < walker.arrived
    assert rebuilt_often(Walker, every=4, **inputs).world.walked[0] == result.world.walked[0]
    with pytest.raises(InputError, match=r"puts agent 1 where .* has no open ground"):
        ended(Walker, **inputs | {"positions": [(5, 25), (15, 25)]})


def test_the_environment_fails_and_revives_agents():
    class Storm(Environment):
        def step(self):
            (self.fail if 1 <= self.now < 3 else self.revive)(0)

    class Counter(Agent):
        environment = Storm

        def start(self):
            self.turns = []

        def step(self):
            self.turns.append(self.now)

    assert [agent.turns for agent in ended(Counter, members=2)[1]] == [[0, 1, 4], [0, 1, 2, 3, 4]]


def test_a_unicast_needs_a_handler_in_its_receivers_class():
    class Rude(Carrier):
        def step(self):
            self.send(0, "found", name=1, place=2)

    class Mixed(Environment):
        team = (Scout, Rude)

    with pytest.raises(RunError, match=r"agent 1 failed .* agent 0, a Scout, has no handler"):
        ended(Mixed)
