"""What a tab is replaying, and where it is. It outlives the page."""

import contextlib
from dataclasses import dataclass, field

from ....coordinator.records.recording import Recording
from ..readings.mail import MISSHAPEN
from ..readings.selection import Selection


@dataclass
class Playback:
    name: str
    recording: Recording
    contents: bytes = b""  # of a recording that is in no file yet
    playing: bool = False
    speed: int = 20
    position: float | None = None  # in steps; None until it is first shown
    selection: Selection = field(default_factory=Selection)

    @property
    def step(self) -> int:
        return int(self.position or 0)

    def play(self, seconds: float) -> None:
        """Let that much time pass."""
        if self.playing:
            start, last = self.step, self.recording.steps
            self.position = min(last, (self.position or 0) + seconds * self.speed)
            met = None
            with contextlib.suppress(*MISSHAPEN):
                met = self.selection.pauses_at(0, self.recording, start, self.step)
            self.position = met or self.position
            self.playing = not met and self.step < last

    def toggle(self) -> None:
        self.seek(0 if self.step == self.recording.steps else self.step)
        self.playing = not self.playing

    def seek(self, step: int) -> None:
        self.position = min(max(0, step), self.recording.steps)
        self.selection.go_to(None)

    def step_by(self, steps: int) -> None:
        self.playing = False
        self.seek(self.step + steps)
