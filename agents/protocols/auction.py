"""A sequential single-item auction (Koenig et al., 2006), with robot 0 as the auctioneer.

In each round every robot bids for the one task that it could begin soonest, and the soonest bid
wins. The next offer names the winner. A task stays on offer until its winner has accepted it.
"""

from ...coordinator.inputs.parameters import parameter
from .tasks import Robot

AUCTIONEER = 0


class Auction(Robot):
    """Robot 0 sells one task a round, to whoever could begin it soonest."""

    patience: int = parameter(
        2, "How long a robot waits for an answer.", unit="steps", low=2, changes="team"
    )

    def start(self) -> None:
        super().start()
        self.unsold: list[int] = []  # the auctioneer's
        self.bids: list[tuple[int, int, int]] = []  # in this round: time, robot and task
        self.round = 0

    def begin(self) -> None:
        if self.id == AUCTIONEER:
            self.unsold = list(self.open)
            self.hold_round()

    def hold_round(self) -> None:
        _, winner, won = min(self.bids, default=(None, None, None))
        self.bids, self.round = [], self.round + 1
        if self.unsold:
            tasks = [task for task in self.unsold if task != won]
            self.broadcast("offer", round=self.round, tasks=tasks, winner=winner, won=won)
            self.on_offer(self.id, self.round, tasks, winner, won)
            self.after(self.patience, self.hold_round)

    def on_offer(
        self, sender: int, round: int, tasks: list[int], winner: int | None, won: int | None
    ) -> None:
        if winner == self.id and won is not None:
            if won in self.open and won not in self.route:
                self.route.append(won)
            self.answer("accept", task=won)
        if times := self.times(self.route, tasks):
            task = min(times, key=times.__getitem__)
            self.answer("bid", round=round, task=task, time=times[task])

    def answer(self, kind: str, **fields: int) -> None:
        if self.id == AUCTIONEER:
            getattr(self, f"on_{kind}")(self.id, **fields)
        else:
            self.send(AUCTIONEER, kind, **fields)

    def on_bid(self, sender: int, round: int, task: int, time: int) -> None:
        if round == self.round and task in self.unsold:
            self.bids.append((time, sender, task))

    def on_accept(self, sender: int, task: int) -> None:
        if task in self.unsold:
            self.unsold.remove(task)
            self.log("sold", task=task, robot=sender)
