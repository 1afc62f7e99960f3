"""The one way to follow a mission as it runs: traces, recordings and progress all use it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from ..contract import NEVER, LogEvent
from ..messaging.outbox import TraceChunk

if TYPE_CHECKING:
    from .mission import Mission


class Watcher:
    """Sees each step once, even if recovery runs it again. Override what you need."""

    reads_messages = False  # for `take`; such a watcher must be there when the mission opens

    def watching(self, mission: "Mission") -> AbstractContextManager[Any]:
        """Entered once the mission stands ready, and left as it closes."""
        return nullcontext()

    def next_stop(self) -> int:
        """The step before which the mission must pause for `at_stop`."""
        return NEVER

    def at_stop(self, mission: "Mission") -> None:
        """Look at the mission, in time that a paced one would wait."""

    def now_and_then(self, mission: "Mission") -> None:
        """Called some ten times a second, and whenever the mission comes to rest."""

    def take(self, messages: list[TraceChunk]) -> None:
        """Transmissions that have ended and, as the mission closes, those that have not."""

    def take_log(self, events: list[LogEvent]) -> None:
        """With `reads_messages`: what the agents have logged."""

    def note(self, event: Any) -> None:
        """An event that someone has named."""


class NowAndThen(Watcher):
    """Calls a function now and then."""

    def __init__(self, call: Callable[["Mission"], object]) -> None:
        self._call = call

    def now_and_then(self, mission: "Mission") -> None:
        self._call(mission)
