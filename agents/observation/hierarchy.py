"""Supervisors, which now and then divide the targets among the subsets that report to them."""

from typing import Any

import numpy as np

from ...coordinator.contract import NEVER, Host, Mail
from ..field.grid import Grid, empty_grid
from .config import ObservationConfig
from .messages import Channels, Encoding, share_capacity
from .planners.kmeans import KMeans
from .planners.planner import Roster, Views
from .sensing import NOBODY, nearest_observers


def is_review(step: Any, config: ObservationConfig) -> Any:
    """Whether the update at this step is one after which the targets are divided again."""
    return (step // config.update_every % config.supervise_every == 0) & (config.supervisors > 0)


def supervisor_of(leaders: np.ndarray, config: ObservationConfig) -> np.ndarray:
    """The address that each of these leaders reports to. Neighbours in number share one."""
    subsets = leaders.astype(np.int64) // config.subset_size
    return config.observers + subsets * config.supervisors // len(config.leaders)


def divide(positions: np.ndarray, grid: Grid, config: ObservationConfig) -> np.ndarray:
    """By view and subset: the targets that are nearest to its members, as many as it can take."""
    owners, distances = nearest_observers(positions, grid)
    subsets, capacity = len(config.leaders), share_capacity(config)
    views, targets = np.nonzero(owners != NOBODY)
    takers = views * subsets + owners[views, targets] // config.subset_size
    order = np.lexsort((distances[views, targets], takers))
    takers, targets = takers[order], targets[order]
    ranks = np.arange(len(takers)) - np.searchsorted(takers, takers)
    shares = np.full((len(positions) * subsets, capacity), config.targets)
    fits = ranks < capacity
    shares[takers[fits], ranks[fits]] = targets[fits]
    return shares.reshape(len(positions), subsets, capacity)


class Supervisors(Host[ObservationConfig]):
    """Each keeps its newest snapshot, and answers every report with an assignment."""

    stored = {"taken": "taken", "snapshots": "snapshots"}

    def __init__(
        self, config: ObservationConfig, seeds: np.ndarray, channels: Channels, agents: range
    ) -> None:
        self.config, self._seeds, self._channels, self._first = (
            config,
            seeds,
            channels,
            agents.start,
        )
        self._encoding, self._planner = Encoding(config), KMeans(config, 0)
        self._grid = empty_grid(config.observers, config.width, config.height)
        self.taken = np.full((len(seeds), len(agents)), -1, np.int64)
        self.snapshots = np.zeros((*self.taken.shape, config.observers + config.targets, 2))

    def configure(self, config: ObservationConfig) -> None:
        self.config = config
        self._planner.configure(config)

    def next_event(self, step: int) -> int:
        return NEVER

    def step(self, step: int, inbox: Mail) -> tuple[Mail, None]:
        for snapshot in inbox["snapshot"][inbox["snapshot"]["dst"] >= self._first]:
            mind = snapshot["run"], snapshot["dst"] - self._first
            if snapshot["sent"] > self.taken[mind]:
                self.taken[mind] = snapshot["sent"]
                self.snapshots[mind] = self._encoding.decode(snapshot["positions"])
        reports = inbox["report"]
        reports = reports[self.taken[reports["run"], reports["dst"] - self._first] >= 0]
        if not len(reports):
            return {}, None
        views, view_of = self._views(reports, step)
        roster, subsets = views.roster, reports["src"] // self.config.subset_size
        posts = self._planner.plan(views)
        views.positions[roster.views(), roster.members] = posts
        ids = divide(views.positions, self._grid, self.config)[view_of, subsets]
        base = np.full(len(reports), self.config.agents)
        assignments = self._channels.assignment.messages(
            reports["dst"], base, run=reports["run"], subset=subsets, ids=ids
        )
        return {"assignment": assignments}, None

    def _views(self, reports: np.ndarray, step: int) -> tuple[Views, np.ndarray]:
        """A view for each supervisor with mail, and the view of each report.

        The observers that reported are its members, and stand at their destinations.
        """
        config, local = self.config, self.taken.shape[1]
        minds = reports["run"].astype(np.int64) * local + reports["dst"] - self._first
        minds, view_of = np.unique(minds, return_inverse=True)
        runs, own = np.divmod(minds, local)
        positions, reported = (
            self.snapshots[runs, own],
            np.zeros((len(minds), config.observers), bool),
        )
        for view, report in zip(view_of, reports, strict=True):  # oldest first
            destinations = self._encoding.decode(report["destinations"])
            places = np.flatnonzero(~np.isnan(destinations[:, 0]))
            positions[view, report["src"] + places] = destinations[places]
            reported[view, report["src"] + places] = True
        roster = Roster(
            runs=runs,
            seeds=self._seeds[runs],
            leaders=self._first + own,
            minds=minds,
            taken=self.taken[runs, own],
            shown=np.arange(len(minds)),
            starts=np.append(0, reported.sum(axis=1).cumsum()),
            members=np.flatnonzero(reported) % config.observers,
        )
        return Views(positions, roster, step), view_of


class Mixed(Host[ObservationConfig]):
    """A host whose block of agents has the last subsets and the first supervisors."""

    stored = {"subsets": "subsets", "supervisors": "supervisors"}

    def __init__(self, subsets: Host[ObservationConfig], supervisors: Supervisors) -> None:
        self.subsets, self.supervisors = subsets, supervisors

    def configure(self, config: ObservationConfig) -> None:
        self.subsets.configure(config)
        self.supervisors.configure(config)

    def next_event(self, step: int) -> int:
        return NEVER

    def state_of(self, step: int, agent: int) -> dict[str, Any] | None:
        return (
            self.subsets.state_of(step, agent) if agent < self.supervisors.config.observers else {}
        )

    def picture_of(self, step: int, agent: int) -> Any:
        is_observer = agent < self.supervisors.config.observers
        return self.subsets.picture_of(step, agent) if is_observer else ()

    def step(self, step: int, inbox: Mail) -> tuple[Mail, None]:
        return self.subsets.step(step, inbox)[0] | self.supervisors.step(step, inbox)[0], None
