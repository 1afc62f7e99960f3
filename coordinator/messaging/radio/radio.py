"""The shared channel as a medium of the engine."""

from typing import Any

import numpy as np

from ...compiling import Records, in_place_kernel, one_signature
from ...contract import Simulation, Walls
from ...errors import InputError
from ...inputs.config import RunConfig, agent_mask
from ...inputs.positions import places_of
from ...randomness import stream
from ..medium import OFFER, OUTAGE, OUTCOME, Medium
from .agenda import LONGEST_SPAN, MOST_NODES
from .air import (
    AFFECTED,
    CLOCK,
    DELAY_ROWS,
    LEVEL,
    MESSAGE,
    NEVER,
    NONE,
    OFF,
    OWN_CAUSES,
    PATH,
    RADIO,
    RECEIVING,
    SENDING,
    SENSING,
    SWITCH_TIMER,
    Air,
)
from .bill import as_columns, bill_of, sender_columns_of, times_in_states
from .propagation import landscape_for
from .survey import Survey
from .tuning import tuning_of

ACCESS = 2**32 + 5  # a purpose of draws that no simulation uses
_NO_OFFERS, _NO_PATHS = np.zeros(0, OFFER), np.zeros(0, PATH)
_STATE = ("reached", "is_changed", "clock", "radios", "levels", "stations", "messages", "delays")


class Radio(Medium):
    own_causes = OWN_CAUSES
    stored = dict(zip(_STATE, _STATE, strict=True))

    def __init__(self, simulation: Simulation[Any]) -> None:
        self._simulation, self._addresses = simulation, simulation.agents + 1
        # A simulation may have a `walls` of its own that means something else.
        walls, seeds = callable(simulation.walls) and simulation.walls(), simulation.seeds
        self._walls = walls if isinstance(walls, Walls) else None
        if (nodes := len(seeds) * self._addresses) > MOST_NODES:
            raise InputError(f"A radio channel has room for {MOST_NODES - 1:,} agents. Use fewer.")
        self._tune(simulation.config)
        self._step_length = round(1000 * self._inputs.step_ms)
        self._mission_start = simulation.warmup * self._step_length
        self._places = None  # unless the world locates them
        if not simulation.has_positions:
            self._places = np.array([places_of(self._inputs, simulation.agents, s) for s in seeds])
        self._survey, self._agenda = Survey(nodes), np.empty(2 * nodes, int)
        self._affected = np.empty(self._addresses, AFFECTED)
        self._notices = np.empty(2 * self._addresses + 8, int)
        self._outcomes = np.empty(4 * self._addresses + 2048, OUTCOME)
        self._remaining = 0  # messages and frames

        self.reached, self.is_changed = 0, bool(self.config.outage or self.config.partition)
        self.clock = np.zeros(1, CLOCK)
        self.clock["free_message"] = NONE
        self.radios, self.levels = np.zeros(nodes, RADIO), np.zeros(nodes, LEVEL)
        _build_radios(self.radios, seeds.copy())
        self.stations = np.zeros(nodes, self._tuning.method.station)
        self.messages = np.zeros(4 * nodes, MESSAGE)
        self.delays = np.zeros((len(seeds), 2, DELAY_ROWS), np.int64)
        self._gather()

    def configure(self, config: RunConfig) -> None:
        self._tune(config)
        self.is_changed = True
        self._gather()

    def state(self) -> dict[str, Any]:
        """Of the paths, only those of frames under way are saved: the others follow from places."""
        radios = self.radios.copy() if self._remaining else self.radios
        return super().state() | {"footprints": self._footprints(radios), "radios": radios}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore({key: state[key] for key in self.stored})
        self._survey.paths, self._surveyed = state["footprints"].copy(), None
        self._remaining = int(self.clock["held"][0] + self.clock["frames"][0])
        self._gather()

    def is_busy(self) -> bool:
        return self._remaining > 0 or self.is_changed

    def needs_positions(self) -> bool:
        return self._places is None

    def carry(self, step: int, offered: np.ndarray, positions: Any) -> np.ndarray:
        start, wanted = self._mission_start + step * self._step_length, len(offered)
        if start != self.reached or step == 0:
            self._idle_until(start)
        if self.is_changed:
            self._switch(start)
        if wanted := wanted + self._remaining:
            seen = b"" if self._places is not None else positions.tobytes()
            if seen != self._surveyed:
                self._locate(positions if seen else self._places)
                self._surveyed = seen
        if wanted > len(self.messages):
            self.messages = np.concatenate([self.messages, np.zeros(wanted, MESSAGE)])
            self._gather()
        return self._run(offered, start + self._step_length)

    @classmethod
    def columns(cls, traffic: dict[str, Any] | None) -> dict[str, float | None]:
        return as_columns(traffic and traffic["radio"])

    def summary(self, run: int, steps: int) -> dict[str, Any]:
        spent, has_base = self._times(run, steps)
        radios = spent if has_base else spent[:-1]
        return {"radio": bill_of(radios, self.delays[run], self._air.rules["watts"])}

    def picture(self, steps: int) -> dict[str, Any]:
        """The reach is that on open ground, without shadowing."""
        spent = times_in_states(self.radios[: self._addresses], int(self.clock["stop"][0]))
        busy = spent[:, [SENSING, RECEIVING, SENDING]].sum(axis=1) * (steps > 0)
        to_spare = self._landscape.by_distance[0] / self._air.rules["reach_level"]  # at 1 m
        reach = float(to_spare ** (1 / self._inputs.path_loss))
        picture = {"reach": reach, "busy_steps": busy / self._step_length}
        return picture if self._places is None else picture | {"places": self._places[0]}

    def sender_columns(self, run: int, steps: int) -> dict[str, np.ndarray]:
        return sender_columns_of(self._times(run, steps)[0], self._air.rules["watts"])

    def _times(self, run: int, steps: int) -> tuple[np.ndarray, bool]:
        """And whether the world has taken part. If not, it has no radio, and counts as off."""
        self._idle_until(now := self._mission_start + steps * self._step_length)
        radios = self.radios[run * self._addresses :][: self._addresses]
        spent = times_in_states(radios, now)
        if not (has_base := spent[-1, SENDING] > 0 or radios[-1]["last_sender"] != NONE):
            spent[-1], spent[-1, OFF] = 0, spent[-1].sum()
        return spent, has_base

    def _tune(self, config: RunConfig) -> None:
        self.config, self._inputs = config, config.medium_inputs()
        self._tuning = tuning_of(self._inputs)
        self._landscape = landscape_for(self._tuning.landscape, self._walls, self._simulation.seeds)
        self._surveyed = None  # the positions that the paths were found for
        self._rules = self._tuning.rules.copy()
        self._rules["agents"], self._rules["addresses"] = self._addresses - 1, self._addresses

    def _run(self, offered: np.ndarray, stop: int) -> np.ndarray:
        _, _, settings, run = self._tuning.method
        start, self.reached, earlier = self.reached, stop, []
        while True:
            count, is_over, self._remaining = run(
                self._air, self.stations, settings, offered, start, stop
            )
            outcomes = self._outcomes[:count]
            if is_over:
                return np.concatenate([*earlier, outcomes], dtype=OUTCOME) if earlier else outcomes
            earlier.append(outcomes)
            self._outcomes, offered = np.empty(2 * len(self._outcomes), OUTCOME), _NO_OFFERS
            self._gather()

    def _idle_until(self, time: int) -> None:
        """Pass the steps that the engine left out, in which only timers and batteries run."""
        while True:
            if self.reached == self._mission_start:
                self._open_bill()
            if self.reached >= time:
                return
            warm = self._mission_start if self.reached < self._mission_start else time
            self._run(_NO_OFFERS, min(time, warm, self.reached + LONGEST_SPAN))

    def _open_bill(self) -> None:
        """The warm-up is free, and batteries are full after it."""
        radios, now = self.radios, self._mission_start
        if now:
            radios["spent"] -= times_in_states(radios, now)
        if (battery := self._inputs.battery) is not None:
            agents = radios["address"] < self._simulation.agents
            radios["microjoules"][agents], radios["due"][agents, SWITCH_TIMER] = 1e6 * battery, now

    def _switch(self, now: int) -> None:
        """Take up outages and partitions."""
        radios, addresses = self.radios, self.radios["address"]
        barred = OUTAGE * agent_mask(self.config.outage, self._addresses)[addresses]
        switched = barred != radios["barred"]
        radios["barred"], radios["due"][switched, SWITCH_TIMER] = barred, now
        radios["side"] = agent_mask(self.config.partition, self._addresses)[addresses]
        self.stations[switched], self.is_changed = 0, False

    def _locate(self, places: Any) -> None:
        kept = self._footprints(self.radios)
        self._survey.find(self._landscape, np.array(places, float, order="C"), kept)

    def _footprints(self, radios: Records) -> Records:
        """The paths that frames and split broadcasts are using. `radios` then point into those."""
        if not self._remaining:
            return _NO_PATHS
        kept = np.empty(_keep_footprints(radios, self._survey.paths, _NO_PATHS), PATH)
        _keep_footprints(radios, self._survey.paths, kept)
        return kept

    def _gather(self) -> None:
        """After any of the kernels' arrays was replaced."""
        self._air = Air(
            rules=self._rules[0],
            clock=self.clock[0],
            radios=self.radios,
            levels=self.levels,
            paths=self._survey.paths,
            row_starts=self._survey.starts,
            affected=self._affected,
            messages=self.messages,
            agenda=self._agenda,
            notices=self._notices,
            outcomes=self._outcomes,
            hazards=self._tuning.hazards,
            delays=self.delays,
        )


@one_signature
@in_place_kernel
def _build_radios(radios: Records, seeds: np.ndarray) -> None:
    for node, radio in enumerate(radios):
        radio.node = node
        radio.run, radio.address = divmod(node, len(radios) // len(seeds))
        radio.key = stream(seeds[radio.run], 0, radio.address, ACCESS)
        radio.source = radio.head = radio.last_sender = NONE
        radio.garbled_at, radio.microjoules = -NEVER, np.inf
        for timer in range(len(radio.due)):
            radio.due[timer] = NEVER


@one_signature
@in_place_kernel
def _keep_footprints(radios: Records, paths: Records, kept: Records) -> int:
    """Return how many paths are in use, and move them to `kept` unless that is empty."""
    count = 0
    for radio in radios:
        first, last = radio.footprint_first, radio.footprint_last
        if not (radio.on_air or radio.mid_broadcast):
            continue
        if len(kept):
            radio.footprint_first, radio.footprint_last = count, count + last - first
            for index in range(first, last):
                kept[count + index - first] = paths[index]
        count += last - first
    return count
