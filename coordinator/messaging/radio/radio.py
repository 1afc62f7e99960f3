"""The shared channel as a medium of the engine."""

from typing import Any

import numpy as np

from ...compiling import Records, in_place_kernel, natural, one_signature
from ...contract import Simulation
from ...errors import InputError
from ...inputs.config import RunConfig, agent_mask
from ...inputs.positions import places_of
from ...randomness import stream
from ..medium import OFFER, OUTAGE, OUTCOME, Medium
from .agenda import LONGEST_SPAN, MOST_NODES, new_agenda
from .air import (
    CLOCK,
    DELAY_ROWS,
    LEVEL,
    MESSAGE,
    NEVER,
    NONE,
    OWN_CAUSES,
    PATH,
    RADIO,
    SENDING,
    STATES,
    SWITCH_TIMER,
    Air,
)
from .bill import as_columns, bill_of, joules_of, times_in_states
from .propagation import Survey, landscape_of
from .tuning import tuning_of

ACCESS = 2**32 + 5  # a purpose of draws that no simulation uses
_NO_OFFERS, _NO_PATHS = np.zeros(0, OFFER), np.zeros(0, PATH)


class Radio(Medium):
    own_causes = OWN_CAUSES
    stored = {
        name: name
        for name in ("clock", "radios", "levels", "stations", "messages", "delays", "is_changed")
    }

    def __init__(self, simulation: Simulation[Any]) -> None:
        self._simulation, self._addresses = simulation, simulation.agents + 1
        inputs, seeds = simulation.config.medium_inputs(), simulation.seeds
        if (nodes := len(seeds) * self._addresses) > MOST_NODES:
            raise InputError(f"A radio channel has room for {MOST_NODES - 1:,} agents. Use fewer.")
        self._step_length = round(1000 * inputs.step_ms)
        self._mission_start = simulation.warmup * self._step_length
        self._places = None  # unless the world locates them
        if not simulation.has_positions:
            self._places = np.array([places_of(inputs, simulation.agents, s) for s in seeds])
        self._survey, self._walls = Survey(nodes), simulation.walls()
        self._agenda, self._notices = new_agenda(nodes), np.empty(2 * self._addresses + 8, int)
        self._outcomes = np.empty(4 * self._addresses + 2048, OUTCOME)
        self._remaining = 0  # messages and frames

        self.clock = np.zeros(1, CLOCK)
        self.clock["free_message"] = NONE
        self.radios, self.levels = np.zeros(nodes, RADIO), np.zeros(nodes, LEVEL)
        _build_radios(self.radios, seeds.copy())
        self.stations = np.zeros(nodes, tuning_of(inputs).method.station)
        self.messages = np.zeros(0, MESSAGE)
        self.delays = np.zeros((len(seeds), DELAY_ROWS, 2), np.int64)
        self.configure(simulation.config)

    def configure(self, config: RunConfig) -> None:
        self.config, self.is_changed = config, True
        inputs = config.medium_inputs()
        self._tuning = tuning_of(inputs)
        transceiver = self._tuning.method.transceiver
        self._landscape = landscape_of(inputs, transceiver, self._walls, self._simulation.seeds)
        self._surveyed = None  # the places that the paths were found for
        self._rules = self._tuning.rules.copy()
        self._rules["agents"], self._rules["addresses"] = self._addresses - 1, self._addresses
        self._gather()

    def state(self) -> dict[str, Any]:
        """Of the paths, only those of frames under way are saved: the others follow from places."""
        radios = self.radios.copy()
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

    def carry(self, step: int, offered: np.ndarray, positions: np.ndarray | None) -> np.ndarray:
        start = self._mission_start + step * self._step_length
        if start != self._air.clock["stop"] or step == 0:
            self._idle_until(start)
        if self.is_changed:
            self._switch(start)
        if self._remaining or len(offered):
            self._locate(positions if self._places is None else self._places)
        if self._remaining + len(offered) > len(self.messages):
            more = np.zeros(max(len(self.messages), self._remaining + len(offered)), MESSAGE)
            self.messages = np.concatenate([self.messages, more])
            self._gather()
        return self._run(offered, start, start + self._step_length)

    @classmethod
    def columns(cls, traffic: dict[str, Any] | None) -> dict[str, float | None]:
        return as_columns(traffic and traffic["radio"])

    def summary(self, run: int, steps: int) -> dict[str, Any]:
        radios, now = self._radios_after(run, steps)
        # A world that has never sent anything, nor been sent anything, is taken to have no radio.
        if not (
            radios["spent"][-1, SENDING] or radios["on_air"][-1] or radios["last_sender"][-1] >= 0
        ):
            radios = radios[:-1]
        return {"radio": bill_of(radios, self.delays[run], self._rules["watts"][0], now)}

    def sender_columns(self, run: int, steps: int) -> dict[str, np.ndarray]:
        spent = times_in_states(*self._radios_after(run, steps))
        seconds = {f"{state}_s": spent[:, at] / 1e6 for at, state in enumerate(STATES)}
        return {"joules": joules_of(spent, self._rules["watts"][0])} | seconds

    def _radios_after(self, run: int, steps: int) -> tuple[Records, int]:
        self._idle_until(now := self._mission_start + steps * self._step_length)
        return self.radios[run * self._addresses :][: self._addresses], now

    def _run(self, offered: np.ndarray, start: int, stop: int) -> np.ndarray:
        method, parts = self._tuning.method, []
        while True:
            count, is_over, self._remaining = method.run(
                self._air, self.stations, method.settings, offered, start, stop
            )
            if is_over:
                last = self._outcomes[:count]
                return np.concatenate([*parts, last], dtype=OUTCOME) if parts else last
            parts.append(self._outcomes[:count])
            self._outcomes, offered = np.empty(2 * len(self._outcomes), OUTCOME), _NO_OFFERS
            self._gather()

    def _idle_until(self, time: int) -> None:
        """Pass the steps that the engine left out, in which only timers and batteries run."""
        while (reached := int(self.clock["stop"][0])) < time:
            if reached == self._mission_start:
                self._open_bill()
            warm = self._mission_start if reached < self._mission_start else time
            self._run(_NO_OFFERS, reached, min(time, warm, reached + LONGEST_SPAN))
        if time == self._mission_start:
            self._open_bill()

    def _open_bill(self) -> None:
        """The warm-up is free, and batteries are full after it."""
        radios, now = self.radios, self._mission_start
        radios["spent"], radios["busy_time"] = 0, 0
        radios["since"] = radios["busy_changed_at"] = now
        if (battery := self.config.medium_inputs().battery) is not None:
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
        """Find the paths anew if a node has moved."""
        seen = places if places is self._places else places.tobytes()
        if seen is self._surveyed or (type(seen) is bytes and seen == self._surveyed):
            return
        survey, self._surveyed = self._survey, seen
        survey.find(
            self._landscape, np.array(places, float, order="C"), self._footprints(self.radios)
        )
        self.radios["row_first"], self.radios["row_last"] = survey.starts[:-1], survey.starts[1:]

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
        radio.run, radio.address = divmod(node, len(radios) // len(seeds))
        radio.key = stream(seeds[radio.run], 0, radio.address, ACCESS)
        radio.source = radio.head = radio.last_sender = NONE
        radio.garbled_at, radio.microjoules = -NEVER, np.inf
        for timer in range(len(radio.due)):
            radio.due[timer] = NEVER


@one_signature
@in_place_kernel
def _keep_footprints(radios: Records, paths: Records, kept: Records) -> int:
    """Return how many paths are in use, and move them to `kept` if that has their number."""
    count = 0
    for radio in radios:
        first, last = radio.footprint_first, radio.footprint_last
        if not (radio.on_air or radio.mid_broadcast):
            continue
        if len(kept):
            radio.footprint_first, radio.footprint_last = count, count + last - first
            for index in range(first, last):
                kept[natural(count + index - first)] = paths[natural(index)]
        count += last - first
    return count
