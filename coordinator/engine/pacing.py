"""Real time: a world that follows the clock, whether or not its agents keep up."""

import time
from collections.abc import Mapping, Sequence

from .station import Lateness


class Deadlines:
    """Which hosts missed which steps. Once noted, that is replayed, never measured again."""

    def __init__(self, step_seconds: float | None, lateness: Mapping[int, Lateness]) -> None:
        self._step_seconds = step_seconds or 0.0
        self._origin: float | None = None  # when step 0 began, or would have
        self.lateness = dict(lateness)
        self.decisions = 0

    @property
    def is_paced(self) -> bool:
        return self._origin is not None

    def start_clock(self, step: int) -> None:
        """Let `step` begin now, if the mission runs in real time."""
        if self._step_seconds:
            self._origin = time.perf_counter() - step * self._step_seconds

    def wait_for(self, step: int) -> None:
        if self._origin is not None:
            time.sleep(max(0.0, self._origin + step * self._step_seconds - time.perf_counter()))

    def note(self, step: int, answered_at: dict[int, float], bounds: Sequence[int]) -> None:
        """Note the answers that came after the end of their step."""
        if self._origin is None:
            return
        self.decisions += len(answered_at)
        late = [
            [bounds[station], bounds[station + 1], delay]
            for station, when in answered_at.items()
            if (delay := int((when - self._origin) / self._step_seconds) - step) > 0
        ]
        if late:
            self.lateness[step] = late

    def summary(self) -> dict[str, int]:
        return {"decisions": self.decisions, "misses": sum(map(len, self.lateness.values()))}
