"""Token-passing allocation with a threshold, as in TeamSim (Scerri et al., 2005).

Each task is a token, and only its holder may take it: if it could begin within the token's
threshold. Otherwise it passes the token to a random neighbour, with a laxer threshold. It passes
the token again until someone confirms it, so a lost confirmation leaves two of them.
"""

from ...coordinator.inputs.parameters import parameter
from .tasks import Robot


class Tokens(Robot):
    """Takes a task whose token's threshold it meets, and otherwise passes the token on."""

    threshold: int = parameter(
        10, "How soon a robot must be able to begin a new token's task.", unit="steps", low=0
    )
    easing: int = parameter(2, "How much each hop adds to that.", unit="steps", low=1)
    patience: int = parameter(
        2, "How long a robot waits for an answer.", unit="steps", low=2, changes="team"
    )

    def start(self) -> None:
        super().start()
        self.unconfirmed: dict[int, int] = {}  # by task: the step in which it was last passed

    def begin(self) -> None:
        for task in range(self.id, len(self.places), self.config.members):
            self.hold(task, self.threshold)

    def on_token(self, sender: int, task: int, threshold: int, passed: int) -> None:
        self.send(sender, "confirm", task=task, passed=passed)
        self.hold(task, threshold)

    def on_confirm(self, sender: int, task: int, passed: int) -> None:
        if self.unconfirmed.get(task) == passed:  # a late one says nothing of a later pass
            del self.unconfirmed[task]

    def pass_again(self, task: int, threshold: int, passed: int) -> None:
        if self.unconfirmed.get(task) == passed:
            self.hold(task, threshold)

    def hold(self, task: int, threshold: int) -> None:
        self.unconfirmed.pop(task, None)
        if task not in self.open or task in self.route:
            return
        if self.times(self.route, [task])[task] - self.now <= threshold or not self.neighbours:
            self.route.append(task)
            self.log("take", task=task)
        else:
            token = {"task": task, "threshold": threshold + self.easing, "passed": self.now}
            self.send(self.random.choice(self.neighbours), "token", **token)
            self.unconfirmed[task] = self.now
            self.after(self.patience, self.pass_again, **token)
