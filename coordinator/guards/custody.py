"""Looks after a host or a world: runs its code, saves it, and holds it to the contract."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from ..contract import NEVER, Stateful
from ..inputs.config import RunConfig
from .conformance import CODE_FAILED, explained, failure
from .plain_data import Keeper, Tree
from .shared_state import ClassAttributes, drew_globally, global_generators

Part = TypeVar("Part", bound=Stateful[Any])
Answer = TypeVar("Answer")
# Users' state is looked over after its 1st call, its 8th, its 64th and so on, and in the last step.
AUDIT_GROWTH = 8


class Custody(Generic[Part]):
    def __init__(self, make: Callable[[], Part], what: str) -> None:
        before = global_generators()
        with explained(f"Setting up {what}"):
            self.part = make()
        self._keeper = Keeper(self.part)
        self._users = self._keeper.users_classes
        if self._users and global_generators() != before:
            raise drew_globally(self._users[0], f"Setting up {what}")
        self._class_attributes = ClassAttributes(self._users)
        self._calls, self._audit_at = 0, 1

    def call(self, method: Callable[..., Answer], step: int, *arguments: Any) -> Answer:
        """Call one of the part's methods, whose first argument is the step."""
        before = self._users and global_generators()
        try:
            answer = method(step, *arguments)
        except CODE_FAILED as error:
            raise failure(error, f"Step {step}") from error
        if before:
            if global_generators() != before:
                raise drew_globally(self._users[0], f"Step {step}")
            self._calls += 1
            is_last = step + 1 == getattr(getattr(self.part, "config", None), "steps", None)
            if self._calls == self._audit_at or is_last:
                self._audit_at *= AUDIT_GROWTH
                self.save(step + 1)  # so that it is refused whether or not a save is ever due
        return answer

    def next_event(self, step: int) -> int:
        """The hint of a host or a world, as a whole number after `step`."""
        try:
            event = self.part.next_event(step)  # pyright: ignore[reportAttributeAccessIssue]
            if event <= step + 1:
                return step + 1
            return int(event) if event < NEVER else NEVER
        except CODE_FAILED as error:
            raise failure(error, f"Step {step}") from error

    def configure(self, config: RunConfig) -> None:
        with explained("Changing the inputs"):
            self.part.configure(config)

    def audit(self, step: int) -> None:
        self._class_attributes.check(f"By step {step}")

    def save(self, step: int) -> Tree:
        self.audit(step)
        return self._keeper.save()

    def restore(self, tree: Tree) -> None:
        self._keeper.restore(tree)
