"""The observation field at one step, as both a mission's picture and its animation show it."""

from typing import Any

import numpy as np
from matplotlib.collections import EllipseCollection
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from .style import COLOURS

OBSERVER: Any = {"marker": "^"}
SEEN: Any = {"marker": "o", "linestyle": "none", "color": "black"}
MISSED: Any = SEEN | {"markerfacecolor": "white"}
_SUBSET_COLOURS = np.array(COLOURS[:6])


def draw_ground(axis: Any, config: Any, obstacles: np.ndarray) -> None:
    """The field's edge and its walls."""
    # As one path, the walls have no seams, and a large map draws quickly.
    walls = Path.make_compound_path_from_polys(obstacles[:, [[0, 1], [2, 1], [2, 3], [0, 3]]])
    axis.add_artist(PathPatch(walls, color="#777777", lw=0, snap=False, zorder=2))
    axis.set(xlim=(0, config.width), ylim=(0, config.height), aspect="equal")
    axis.grid(False)
    axis.spines[:].set_visible(True)


class Field:
    """Draws what stands still in `scene`; `show` places what moves."""

    def __init__(self, axis: Any, config: Any, scene: Any) -> None:
        self.colours = _SUBSET_COLOURS[scene.subsets % len(_SUBSET_COLOURS)].tolist()
        crowd = len(scene.observers) + np.isfinite(scene.targets[:, 0]).sum()
        self.scale = scale = float(np.clip((100 / crowd) ** 0.4, 0.2, 1))  # of marks and lines
        draw_ground(axis, config, scene.obstacles)
        # Where ranges lie many deep, as on a small field, they would hide all else.
        area = config.width * config.height
        depth = len(scene.observers) * min(1, np.pi * config.sensor_range**2 / area)
        discs = {
            "color": self.colours,
            "alpha": max(0.01, 0.15 / max(1, depth / 1.5)),
            "linewidth": 0,
        }
        self._ranges = EllipseCollection(
            1, 1, 0, units="xy", offset_transform=axis.transData, **discs
        )
        axis.add_collection(self._ranges, autolim=False)
        self._observers = axis.scatter(
            *scene.observers.T, c=self.colours, s=50 * scale**2, lw=0, zorder=4, **OBSERVER
        )
        dots = {"markersize": 4 * scale, "markeredgewidth": 0.8 * scale, "zorder": 3}
        dots |= {"clip_on": False, "in_layout": False}  # one on the edge shows whole
        (self._seen,) = axis.plot([], [], **SEEN, **dots)
        (self._missed,) = axis.plot([], [], **MISSED, **dots)

    def show(self, scene: Any, sensor_range: float) -> list[Any]:
        """Move the artists to `scene`, and return them from the back to the front."""
        self._ranges.set(widths=2 * sensor_range, heights=2 * sensor_range, offsets=scene.observers)
        self._observers.set_offsets(scene.observers)
        self._seen.set_data(*scene.targets[scene.observed].T)
        self._missed.set_data(*scene.targets[~scene.observed].T)
        return [self._ranges, self._seen, self._missed, self._observers]
