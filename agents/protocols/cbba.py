"""The consensus-based bundle algorithm, CBBA (Choi, Brunet and How, 2009).

A bid is the step at which a robot could begin a task, and the lowest wins. A bundle grows only at
its end, so a longer one never bids lower: the diminishing gain on which CBBA's guarantees rest.
"""

import operator

from ...coordinator.inputs.parameters import parameter
from .tasks import Robot

NOBODY, SERVED = -1, -1  # in the place of a winner, and of a bid


class CBBA(Robot):
    """Claims a bundle of tasks, and settles conflicts by consensus with its neighbours."""

    bundle: int = parameter(5, "Most tasks that a robot claims at once.", low=1, high=1000)
    heartbeat: int = parameter(
        10, "Longest silence of a robot.", unit="steps", low=1, high=10_000, changes="team"
    )

    def start(self) -> None:
        super().start()
        self.bids, self.winners = [0] * self.config.tasks, [NOBODY] * self.config.tasks
        self.heard = [-1] * self.config.members  # the step of the latest news from each robot
        self.announced, self.is_due = ([], []), False

    def begin(self) -> None:
        self.reconsider()

    def step(self) -> None:
        super().step()
        if self.now - self.heard[self.id] >= self.heartbeat - 1:
            self.reconsider()

    def close(self, task: int) -> None:
        super().close(task)
        self.bids[task], self.winners[task] = SERVED, NOBODY
        self.reconsider()

    def reconsider(self) -> None:
        """Bid once all of this step's mail has been read."""
        if not self.is_due:
            self.is_due = True
            self.after(0, self.bid)

    def bid(self) -> None:
        """Build the bundle afresh, since a bid that kept it from a task may have been withdrawn."""
        for task in self.route:
            if self.winners[task] == self.id:
                self.bids[task], self.winners[task] = 0, NOBODY
        self.route, self.is_due = [], False
        while len(self.route) < self.bundle:
            times = self.times(self.route, self.open)
            wins = [(time, task) for task, time in times.items() if self.beats(time, self.id, task)]
            if not (wins := [win for win in wins if win[1] not in self.route]):
                break
            time, task = min(wins)
            self.bids[task], self.winners[task] = time, self.id
            self.route.append(task)
        is_news = (self.bids, self.winners) != self.announced
        if is_news or self.now - self.heard[self.id] >= self.heartbeat:
            self.heard[self.id], self.announced = self.now, (self.bids.copy(), self.winners.copy())
            self.broadcast("claims", bids=self.bids, winners=self.winners, heard=self.heard)

    def beats(self, bid: int, robot: int, task: int) -> bool:
        return self.winners[task] == NOBODY or (bid, robot) < (self.bids[task], self.winners[task])

    def on_claims(self, sender: int, bids: list[int], winners: list[int], heard: list[int]) -> None:
        """The paper's table of rules: believe whoever has the later news of a claim's robot."""
        before, self.heard = self.heard, list(map(max, heard, self.heard))
        if (bids, winners) == (self.bids, self.winners):
            return
        later = [*map(operator.gt, heard, before), False]  # the last is for NOBODY
        for task in list(self.open):
            bid, winner, believed = bids[task], winners[task], self.winners[task]
            if bid == SERVED:
                self.close(task)
            elif (bid, winner) == (self.bids[task], believed):
                continue
            elif later[winner] and (later[believed] or self.beats(bid, winner, task)):
                self.bids[task], self.winners[task] = bid, winner
                self.reconsider()
            elif later[believed]:
                self.bids[task], self.winners[task] = 0, NOBODY
                self.reconsider()
