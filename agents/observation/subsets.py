"""The subsets' minds: each leader reads its snapshot, plans, and commands the other members."""

from typing import Any

import numpy as np

from ...coordinator.compiling import inlined, kernel, one_signature
from ...coordinator.contract import NEVER, Host, Mail
from ...coordinator.messaging.mail import DST, RUN, SENT
from .config import ObservationConfig
from .hierarchy import is_review, supervisor_of
from .messages import Channels, Encoding
from .planners import planner_class
from .planners.planner import Roster, Views

POINTS_AT_ONCE, MOST_PICTURED = 50_000, 500


class Subsets(Host[ObservationConfig]):
    """Whole subsets. Each plans from its own mail, so it does not matter which share a host."""

    stored = {"newest": "newest", "planner": "planner"}

    def __init__(
        self,
        config: ObservationConfig,
        seeds: np.ndarray,
        channels: Channels,
        agents: range,
        is_traced: bool,
    ) -> None:
        self._seeds, self._channels, self._encoding = seeds, channels, Encoding(config)
        self._block = (agents.start, config.subset_size)
        self._at_once = max(1, POINTS_AT_ONCE // (config.observers + config.targets))
        subsets = len(agents[:: config.subset_size])
        self.newest = np.full((len(seeds), subsets), -1, np.int64)  # the snapshot last used
        self._pictures: dict[int, np.ndarray] | None = {} if is_traced else None  # by leader
        self.planner = planner_class(config.planner)(config, self.newest.size)
        self.configure(config)

    def configure(self, config: ObservationConfig) -> None:
        self.config = config
        self.planner.configure(config)
        self._free = np.ones(config.observers, np.bool_)
        self._free[list(config.steering())] = False

    def next_event(self, step: int) -> int:
        return NEVER

    def step(self, step: int, inbox: Mail) -> tuple[Mail, None]:
        supervised = self.config.supervisors > 0
        channel = self._channels.share if supervised else self._channels.snapshot
        messages = inbox[channel.name]
        if self.config.broadcast:  # on a radio, members overhear it
            messages = messages[messages["dst"] % self.config.subset_size == 0]
        words = np.frombuffer(messages, channel.words)
        rows, *lists = _choose_snapshots(
            words, channel.broadcast, self.newest, self._block, self._free, self._seeds
        )
        if not len(rows):
            return {}, None
        roster = Roster(*lists)
        destinations = self._plan(messages, rows, roster, step)
        mail = orders(roster, self._encoding.encode(destinations), self._channels)
        if supervised and (due := is_review(roster.taken, self.config)).any():
            mail["report"] = self._reports(roster, destinations)[due]
        return mail, None

    def _plan(
        self, messages: np.ndarray, rows: np.ndarray, roster: Roster, step: int
    ) -> np.ndarray:
        """Large snapshots are unpacked a few at a time, so that they stay in the cache."""
        if len(rows) > self._at_once:
            spans = [(at, at + self._at_once) for at in range(0, len(rows), self._at_once)]
            return np.concatenate(
                [self._plan(messages, rows[a:b], roster.part(a, b), step) for a, b in spans]
            )
        if self.config.supervisors:
            positions = self._spread(messages[rows])
        else:
            positions = self._encoding.decode(messages["positions"][rows])
        if self._pictures is not None:
            targets = positions[:, self.config.observers :][:, :MOST_PICTURED]
            self._pictures.update(zip(roster.leaders.tolist(), targets[roster.shown], strict=True))
        return self.planner.plan(Views(positions, roster, step))

    def state_of(self, step: int, agent: int) -> dict[str, Any]:
        first, size = self._block
        newest = int(self.newest[0, (agent - first) // size])
        return {
            "Its leader": agent - agent % size,
            "Its subset plans from step": newest if newest >= 0 else "none yet",
            "Steered by hand": not self._free[agent],
        }

    def picture_of(self, step: int, agent: int) -> Any:
        """The targets in the snapshot that its leader last planned from."""
        return (self._pictures or {}).get(agent - agent % self.config.subset_size, ())

    def _spread(self, shares: np.ndarray) -> np.ndarray:
        """Each share as a snapshot, with NaN for all that it leaves out."""
        config, decode = self.config, self._encoding.decode
        positions = np.full((len(shares), config.observers + config.targets, 2), np.nan)
        members = shares["dst"][:, None] + np.arange(config.subset_size)
        views, places = np.nonzero(members < config.observers)
        positions[views, members[views, places]] = decode(shares["members"][views, places])
        views, places = np.nonzero(shares["ids"] < config.targets)
        bodies = config.observers + shares["ids"][views, places].astype(np.int64)
        positions[views, bodies] = decode(shares["targets"][views, places])
        return positions

    def _reports(self, roster: Roster, destinations: np.ndarray) -> np.ndarray:
        views = roster.views()
        points = np.full((len(roster.leaders), self.config.subset_size, 2), np.nan)
        points[views, roster.members - roster.leaders[views]] = destinations
        return self._channels.report.messages(
            roster.leaders,
            supervisor_of(roster.leaders, self.config),
            run=roster.runs,
            destinations=self._encoding.encode(points),
        )


@one_signature
@kernel
def _choose_snapshots(
    words: np.ndarray,
    broadcast: bool,
    newest: np.ndarray,
    block: tuple[int, int],
    free: np.ndarray,
    seeds: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """Find the subsets that decide now: those with a new snapshot and a member that is `free`.

    Returns the rows of the inbox to unpack, and then the fields of their `Roster`; numba hands a
    plain tuple back faster than a named one.
    """
    first_agent, subset_size = block
    most = len(words)
    rows, runs, leaders, minds, taken, shown = np.empty((6, most), np.int64)
    run_seeds, starts = np.empty(most, np.uint64), np.zeros(most + 1, np.int64)
    members = np.empty(most * subset_size, np.int64)
    view = snapshots = 0
    for row in range(len(words)):
        run, leader, sent = words[row, RUN], words[row, DST], words[row, SENT]
        subset = (leader - first_agent) // subset_size
        if _is_overtaken(words, row) or sent <= newest[run, subset]:
            continue
        newest[run, subset] = sent

        listed = starts[view]
        for member in range(leader, min(leader + subset_size, len(free))):
            if free[member]:
                members[listed] = member
                listed += 1
        if listed == starts[view]:
            continue  # a person steers them all
        starts[view + 1] = listed

        # The copies of a broadcast are alike, so the first one serves the views that follow.
        same_as_last = view > 0 and runs[view - 1] == run and taken[view - 1] == sent
        if not (broadcast and same_as_last):
            rows[snapshots] = row
            snapshots += 1
        shown[view], taken[view] = snapshots - 1, sent
        runs[view], run_seeds[view] = run, seeds[run]
        leaders[view], minds[view] = leader, run * newest.shape[1] + subset
        view += 1
    return (
        rows[:snapshots],
        runs[:view],
        run_seeds[:view],
        leaders[:view],
        minds[:view],
        taken[:view],
        shown[:view],
        starts[: view + 1],
        members[: starts[view]],
    )


@inlined
def _is_overtaken(words: np.ndarray, row: int) -> bool:
    """The inbox is sorted, so a newer snapshot for the same leader would be the next row."""
    if row + 1 == len(words):
        return False
    return words[row + 1, RUN] == words[row, RUN] and words[row + 1, DST] == words[row, DST]


def orders(roster: Roster, destinations: np.ndarray, channels: Any) -> Mail:
    """The members' encoded destinations, as commands and as leaders' own decisions."""
    commands = np.zeros(len(destinations), channels.command.record)
    decisions = np.zeros(len(roster.leaders), channels.decision.record)
    commanded, decided = _address(roster, destinations, commands, decisions)
    return {"command": commands[:commanded], "decision": decisions[:decided]}


@kernel
def _address(
    roster: Roster, destinations: np.ndarray, commands: np.ndarray, decisions: np.ndarray
) -> tuple[int, int]:
    """Write each destination as a command or a leader's own decision, and count both."""
    commanded = decided = 0
    for view in range(len(roster.leaders)):
        leader = roster.leaders[view]
        for place in range(roster.starts[view], roster.starts[view + 1]):
            own = roster.members[place] == leader
            message = decisions[decided] if own else commands[commanded]
            message.run, message.src, message.dst = roster.runs[view], leader, roster.members[place]
            message.x, message.y = destinations[place, 0], destinations[place, 1]
            decided, commanded = decided + own, commanded + (not own)
    return commanded, decided
