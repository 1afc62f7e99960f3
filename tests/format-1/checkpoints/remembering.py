import numpy as np


class Remembering:
    """Heads for a running mean of the targets."""

    def __init__(self):
        self.calls, self.mean = 0, None

    def plan(self, view):
        self.calls += 1
        before = view.targets if self.mean is None else self.mean
        self.mean = before + (view.targets - before) / self.calls
        return np.clip(self.mean[view.members], 0, 150)
