"""Separate links between all pairs: the default medium, decided at each sender."""

from typing import Any

import numpy as np

from ..arrays import with_room
from ..channels import EVERYONE
from ..contract import Simulation
from ..errors import RunError
from ..inputs.config import RunConfig, agent_mask
from ..origins import source_of
from ..randomness import hundredths
from .flights import FLIGHT, Airborne, Conditions, fly, fly_unevenly, will_arrive
from .ledger import ACK_BYTES, Ledger
from .medium import OUTCOME, Medium
from .queues import Limits, Turn, empty_queues, enqueue, serve, successors
from .uneven_links import table_rows, unevenness_of

UNLIMITED = 2**62
MOST_COPIES = 20_000_000  # of broadcasts, in flight at once
_NO_NUMBERS = np.zeros(0, np.int64)


class Links(Medium):
    """Those of the addresses in `senders`. What each transmits in a step goes on `ledger`."""

    shared = False
    own_causes = {"no_link": "lost"}  # by the link table
    stored = {"queues": "queues", "flights": "flights", "flying": "flying"}

    def __init__(self, simulation: Simulation[Any], senders: range, ledger: Ledger) -> None:
        self._simulation, self._senders, self._ledger = simulation, senders, ledger
        self.queues = empty_queues(len(simulation.seeds) * len(senders))
        self.flights, self.flying = np.zeros(0, FLIGHT), 0
        self._leaving, self._table = np.zeros(0, OUTCOME), table_rows(simulation)
        self._outcomes, self._counts = np.zeros(0, OUTCOME), np.zeros(2, np.int64)
        self.config, self._rescan = simulation.config, False
        self.configure(simulation.config)

    def configure(self, config: RunConfig) -> None:
        simulation, addresses = self._simulation, self._simulation.agents + 1
        self._rescan |= config.retries != self.config.retries
        self.config, self._audiences = config, None
        self._reach = simulation.reach(config) if simulation.has_positions else None
        self._uneven = unevenness_of(config, self._table, addresses)
        self._limits = Limits(
            bandwidth=config.bandwidth or UNLIMITED,
            queue=config.queue,
            ack_bytes=ACK_BYTES if config.retries else 0,
            first_sender=self._senders.start,
            senders=len(self._senders),
        )
        self._conditions = Conditions(
            latency=config.latency,
            jitter=config.jitter,
            loss=hundredths(config.loss),
            retries=config.retries,
            has_cuts=bool(config.outage or config.partition),
            down=agent_mask(config.outage, addresses),
            side=agent_mask(config.partition, addresses),
            seeds=simulation.seeds,
            reach=float(self._reach or 0),
            positions=np.zeros((0, 0, 2)),
            starts=_NO_NUMBERS,
            neighbours=_NO_NUMBERS,
        )

    def is_perfect(self) -> bool:
        config = self.config
        flaws = (config.latency, config.jitter, config.loss, config.retries, config.bandwidth)
        flaws += (config.outage, config.partition, self._uneven)
        return not any(flaws) and self._reach is None

    def least_delay(self) -> int:
        return self.config.latency

    def arrivals(self, steps: range) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        flights = self.flights[: self.flying]
        due = flights[will_arrive(self.queues, flights, self._conditions, steps.start, steps.stop)]
        return due["ticket"], due["receiver"], due["arrives"]

    def needs_positions(self) -> bool:
        return self._reach is not None

    def make_room(self, tickets: int) -> None:
        queues = self.queues
        if tickets > len(queues.packets):
            grown = ("packets", "waiting", "replaceable")
            self.queues = queues._replace(
                **{n: with_room(getattr(queues, n), tickets) for n in grown}
            )
        if 2 * tickets > len(self._leaving):  # a resend, and then its transmission
            self._leaving = np.empty(2 * tickets, OUTCOME)

    def enqueue(self, tickets: np.ndarray) -> None:
        """Put packets that are in no queue at the ends of theirs."""
        enqueue(self.queues, tickets, self._limits)

    def carry(self, step: int, offered: np.ndarray, positions: np.ndarray | None) -> np.ndarray:
        queues, counts = self.queues, self._counts
        counts.fill(0)
        may_replace = len(offered) and queues.counts.item()[-1]
        successor = successors(queues, offered) if may_replace else _NO_NUMBERS
        turn = Turn(step, self._ledger, self._rescan, self._leaving, counts)
        serve(queues, offered, successor, self._limits, turn)
        self._rescan = False
        left, broadcasts = counts.tolist()
        leaving = self._leaving[:left]
        copies = self.flying + left + (self._copies_of(leaving, step) if broadcasts else 0)
        self.flights = with_room(self.flights, copies)
        conditions = self._conditions
        if positions is not None:
            conditions = conditions._replace(positions=positions)
        counts[0], counts[1] = self.flying, 0
        if 2 * copies > len(outcomes := self._outcomes):  # a copy, and its acknowledgement
            self._outcomes = outcomes = np.empty(3 * copies, OUTCOME)
        airborne = Airborne(step, self.flights, outcomes, counts)
        (fly_unevenly if self._uneven else fly)(queues, leaving, conditions, self._uneven, airborne)
        self.flying, decided = counts.tolist()
        return outcomes[:decided]

    def _copies_of(self, leaving: np.ndarray, step: int) -> int:
        if self._audiences is None:
            self._audiences = self._find_neighbours()
        offers = self.queues.packets[leaving["ticket"]]
        copies = int(self._audiences[offers["src"][offers["dst"] == EVERYONE]].sum())
        if self.flying + copies > MOST_COPIES:
            raise RunError(
                f"The run was stopped at step {step}, with more than {MOST_COPIES:,} copies of "
                "broadcasts in flight. Make the protocol send less, or to fewer neighbours."
            )
        return copies

    def _find_neighbours(self) -> np.ndarray:
        """Tell the kernels whom broadcasts reach, and return how many that is for each sender."""
        agents, listed = self._simulation.agents, self._simulation.neighbours(self.config)
        if listed is None:
            return np.full(agents + 1, agents)
        starts, ids = (np.array(part, np.int64) for part in listed)
        starts = np.append(starts, starts[-1:])[: agents + 2]  # the world's may be left out
        sizes = np.diff(starts)
        in_order = len(sizes) > agents and sizes.min() >= 0 and starts[0] >= 0
        if not (in_order and starts[-1] <= len(ids) and np.all((ids >= 0) & (ids < agents))):
            raise RunError(
                f"In {source_of(self._simulation.neighbours)}: it must give {agents + 1} ascending "
                f"places in a list of agents, and that list, of numbers below {agents}."
            )
        self._conditions = self._conditions._replace(starts=starts, neighbours=ids)
        return sizes
