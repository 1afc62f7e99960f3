"""The learning environment's frames: quick enough to draw at every step of an episode."""

import numpy as np
from PIL import Image, ImageDraw

from .config import ObservationConfig
from .world import Scene

PIXELS = 512  # along the field's longer side
_OBSERVER, _RANGE, _WALL = "#0072B2", "#0072B226", "#555555"


def frame_of(scene: Scene, config: ObservationConfig) -> np.ndarray:
    """The field as (rows, columns, RGB), with y upwards. An observed target is filled."""
    scale = PIXELS / max(config.width, config.height)
    # Video codecs need even sides.
    columns, rows = (2 * max(1, round(side * scale / 2)) for side in (config.width, config.height))
    image = Image.new("RGB", (columns, rows), "white")
    pen, observers = ImageDraw.Draw(image, "RGBA"), scene.observers * scale
    for centre in observers:
        pen.ellipse(_around(centre, min(config.sensor_range * scale, 2 * PIXELS)), _RANGE)
    for wall in (scene.obstacles * scale).tolist():
        pen.rectangle(wall, _WALL)
    present = ~np.isnan(scene.targets[:, 0])
    for centre, seen in zip(scene.targets[present] * scale, scene.observed[present], strict=True):
        pen.ellipse(_around(centre, 3), "black" if seen else "white", "black")
    for x, y in observers:
        pen.regular_polygon((x, y, 7), 3, rotation=180, fill=_OBSERVER)
    return np.asarray(image)[::-1].copy()


def _around(centre: np.ndarray, radius: float) -> list[float]:
    return [*(centre - radius), *(centre + radius)]


class Window:
    """Shows frames with Matplotlib."""

    def __init__(self, first: np.ndarray) -> None:
        from matplotlib import pyplot

        self._pyplot, self._figure = pyplot, pyplot.figure("Teamwire")
        self._picture = self._figure.figimage(first, resize=True)

    def show(self, frame: np.ndarray, seconds: float) -> None:
        self._picture.set_data(frame)
        self._pyplot.pause(seconds)

    def close(self) -> None:
        self._pyplot.close(self._figure)
