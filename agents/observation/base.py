"""The base at the field's centre: what it tells each subset and supervisor, and when."""

import numpy as np

from ...coordinator.channels import EVERYONE
from ...coordinator.contract import Mail, Stateful
from ..field.grid import empty_grid
from .config import ObservationConfig
from .hierarchy import divide, is_review
from .messages import Channels, Encoding, share_capacity
from .sensing import NOBODY, nearest_observers


class Base(Stateful[ObservationConfig]):
    """Its arrays have leading axes of runs and subsets, and are empty unless they are needed."""

    stored = {"told": "told", "shares": "shares", "assigned_at": "assigned_at"}

    def __init__(self, config: ObservationConfig, runs: int, channels: Channels) -> None:
        self.config, self._channels, self._encoding = config, channels, Encoding(config)
        self._grid = empty_grid(config.observers, config.width, config.height)
        subsets = runs, len(config.leaders)
        self._everyone = np.nonzero(np.ones(subsets))
        # Where the targets were when the subset was last told.
        self.told = np.full((*subsets, config.targets * (config.min_change > 0), 2), np.nan)
        self.shares = np.zeros((*subsets, share_capacity(config) * (config.supervisors > 0)), int)
        self.assigned_at = np.zeros(subsets, np.int64)

    def send(self, step: int, positions: np.ndarray) -> Mail:
        """The messages of an update, from what the sensors show of each run."""
        config, numbers = self.config, self._encoding.encode(positions)
        review = is_review(step, config)
        runs, subsets = self._changed(positions, step == 0 or review)
        if not config.supervisors:
            return {"snapshot": self._snapshots(numbers, runs, subsets * config.subset_size)}
        if step == 0:
            self.shares[:] = divide(positions, self._grid, config)
        mail = {"share": self._shares(positions, runs, subsets)}
        if review:
            runs, supervisors = np.nonzero(np.ones((len(positions), config.supervisors)))
            mail["snapshot"] = self._snapshots(numbers, runs, config.observers + supervisors)
        return mail

    def hear(self, assignments: np.ndarray) -> None:
        """Take the supervisors' word, unless a newer one has overtaken it."""
        for assignment in assignments:
            subset = assignment["run"], assignment["subset"]
            if assignment["sent"] >= self.assigned_at[subset]:
                self.assigned_at[subset], self.shares[subset] = (
                    assignment["sent"],
                    assignment["ids"],
                )

    def _changed(self, positions: np.ndarray, all_due: bool) -> tuple[np.ndarray, ...]:
        """The runs and subsets for which a target nearest to a member has moved enough."""
        config = self.config
        if not config.min_change:
            return self._everyone
        owners, targets = (
            nearest_observers(positions, self._grid)[0],
            positions[:, config.observers :],
        )
        runs, known = np.nonzero(owners != NOBODY)
        subsets = owners[runs, known] // config.subset_size
        moves = np.square(targets[runs, known] - self.told[runs, subsets, known]).sum(axis=1)
        matters = ~(moves < config.min_change * config.min_change)  # NaN: it has come into view
        due = np.full(self.assigned_at.shape, all_due)
        due[runs[matters], subsets[matters]] = True
        if config.broadcast and not config.supervisors:
            due |= due.any(axis=1, keepdims=True)
        runs, subsets = np.nonzero(due)
        self.told[runs, subsets] = targets[runs]
        return runs, subsets

    def _snapshots(self, numbers: np.ndarray, runs: np.ndarray, to: np.ndarray) -> np.ndarray:
        if self.config.broadcast:
            runs = np.unique(runs)
            to = np.full(len(runs), EVERYONE)
        shown = numbers[runs] if len(numbers) > 1 else numbers  # one run needs no copy for each
        return self._channels.snapshot.messages(self.config.agents, to, run=runs, positions=shown)

    def _shares(self, positions: np.ndarray, runs: np.ndarray, subsets: np.ndarray) -> np.ndarray:
        config, ids = self.config, self.shares[runs, subsets]
        unknown = np.full((len(positions), 1, 2), np.nan)
        numbers = self._encoding.encode(np.concatenate([positions, unknown], axis=1))
        leaders = subsets * config.subset_size
        members = leaders[:, None] + np.arange(config.subset_size)
        return self._channels.share.messages(
            config.agents,
            leaders,
            run=runs,
            members=numbers[runs[:, None], np.where(members < config.observers, members, -1)],
            targets=numbers[runs[:, None], config.observers + ids],
            ids=ids,
        )
