"""The field of a team of agents, as both a mission's picture and its animation show it."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from .field import draw_ground
from .style import COLOURS, MARKERS, panels

MOST_NUMBERED = 30  # agents
MOST_LINKS, MOST_KINDS = 2000, 6
_THING: Any = {"marker": "*", "linestyle": "none", "color": "black"}
_GONE: Any = _THING | {"color": "0.6", "markerfacecolor": "white", "markeredgewidth": 0.7}
_FAILED: Any = {"marker": "x", "linestyle": "none", "color": "black"}
_KIND_COLOURS: Any = to_rgba_array([COLOURS[at] for at in (4, 2, 3, 5, 1, 7)], 0.55)


def is_agents_scene(scene: Any) -> bool:
    return scene is not None and "legend" in scene and "agents" in scene


class AgentField:
    """Draws what stands still in `scene`; `show` places what moves."""

    def __init__(self, axis: Any, config: Any, scene: Any) -> None:
        self._axis, self._names = axis, json.loads(bytes(scene.legend))
        scale = float(np.clip((60 / (len(scene.agents) + len(scene.things))) ** 0.4, 0.2, 1))
        draw_ground(axis, config, scene.obstacles)
        self.width = 1.2 * scale  # of lines
        self._messages = LineCollection([], linewidths=self.width, zorder=2.5)
        axis.add_collection(self._messages, autolim=False)
        whole = {"clip_on": False, "in_layout": False}  # a mark on the edge
        (self._gone,) = axis.plot([], [], **_GONE, ms=9 * scale, zorder=3, **whole)
        (self._things,) = axis.plot([], [], **_THING, ms=8 * scale, zorder=3, **whole)
        is_numbered = len(scene.agents) <= MOST_NUMBERED
        size = 12 if is_numbered else 7 * scale
        self._classes = [
            axis.plot([], [], **_class_style(number), ms=size, zorder=4, **whole)[0]
            for number in range(len(self._names["classes"]))
        ]
        (self._failed,) = axis.plot([], [], **_FAILED, ms=1.2 * size, zorder=6, **whole)
        style = {"ha": "center", "va": "center_baseline", "color": "white", "size": 7, "zorder": 5}
        numbered = range(len(scene.agents) * is_numbered)
        self._numbers = [axis.text(0, 0, agent, **style, **whole) for agent in numbered]

    def show(self, scene: Any, messages: bool = True) -> list[Any]:
        """Move the artists to `scene`, and return them from the back to the front."""
        if messages:
            ends, kinds = scene.messages[:, :2], scene.messages[:, 2]
            self._messages.set_segments(list(scene.agents[ends]))
            self._messages.set_color(_KIND_COLOURS[np.minimum(kinds, MOST_KINDS - 1)])  # pyright: ignore
        self._gone.set_data(*scene.gone.T)
        self._things.set_data(*scene.things.T)
        self._failed.set_data(*scene.agents[scene.failed].T)
        for number, marks in enumerate(self._classes):
            marks.set_data(*scene.agents[scene.classes == number].T)
        for text, place in zip(self._numbers, scene.agents, strict=False):
            text.set_position(place)
        lower = [self._messages, self._gone, self._things, *self._classes]
        return [*lower, *self._numbers, self._failed]

    def add_legend(self, scenes: list[Any], further: list[Any] | None = None) -> None:
        """Name what any of `scenes` shows, with `further` keys in the place of the kinds."""
        keys = [
            Line2D([], [], **_class_style(number), ms=6, label=name)
            for number, name in enumerate(self._names["classes"])
        ]
        for style, label, is_shown in (
            (_FAILED, "Failed", any(scene.failed.any() for scene in scenes)),
            (_THING, "Thing", any(len(scene.things) for scene in scenes)),
            (_GONE, "Removed thing", any(len(scene.gone) for scene in scenes)),
        ):
            keys += [Line2D([], [], **style, ms=8, label=label)] * bool(is_shown)
        if further is None:
            heard = np.unique(np.concatenate([scene.messages[:, 2] for scene in scenes])).tolist()
            names = {min(k, MOST_KINDS - 1): self._names["kinds"][k] for k in heard}
            if sum(kind >= MOST_KINDS - 1 for kind in heard) > 1:
                names[MOST_KINDS - 1] = "other messages"
            further = [Line2D([], [], color=_KIND_COLOURS[k], label=n) for k, n in names.items()]
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.04), "ncols": 3}
        self._axis.legend(handles=keys + further, columnspacing=1, handletextpad=0.4, **place)


@contextmanager
def panels_beside_a_field(count: int, size: tuple[float, float]) -> Iterator[tuple[Any, list[Any]]]:
    """A large panel for the field, and then so many in two rows or more."""
    rows = max(2, math.ceil(count / 3))
    columns = math.ceil(count / rows)
    size = (size[0] * columns + 2 * size[1]) / (columns + 1), size[1]
    with panels(rows, columns + 1, size, width_ratios=[1.6, *[1] * columns]) as (figure, axes):
        small = [axis for at, axis in enumerate(axes) if at % (columns + 1)]
        field = figure.add_subplot(axes[0].get_gridspec()[:2, 0])
        for spare in (*axes[:: columns + 1], *small[count:]):
            spare.remove()
        yield figure, [field, *small[:count]]


def draw_agents(axis: Any, result: Any) -> None:
    """The field at the mission's end, with the ways walked and who has heard from whom."""
    world, ledger = result.world, result.ledger
    scene, further = world.scene(), []
    field = AgentField(axis, world.config, scene)
    field.show(scene, messages=False)
    if len(world.tracks) > 1:
        ways = np.stack([*world.tracks, scene.agents[: len(world.tracks[0])]], axis=1)
        colours = [_class_style(number)["color"] for number in scene.classes[: len(ways)]]
        axis.add_collection(LineCollection(list(ways), colors=colours, lw=field.width, zorder=2.6))
        further.append(Line2D([], [], color=colours[0], lw=1, label="Way walked"))
    if ledger.pair_shift == 0 and (sent := ledger.pairs[: len(scene.agents)]).any():
        sent = sent[:, : len(scene.agents)]
        both = np.triu(sent + sent.T, 1)
        busiest = np.argsort(-both, axis=None, kind="stable")[: min(MOST_LINKS, (both > 0).sum())]
        ends = np.column_stack(np.unravel_index(busiest, both.shape))
        strength = (
            min(0.8, 6 / max(1, len(ends)) ** 0.5) * both.ravel()[busiest] / max(1, both.max())
        )
        colours = to_rgba_array([COLOURS[4]] * len(ends), np.maximum(strength, 0.05))
        axis.add_collection(
            LineCollection(list(scene.agents[ends]), colors=colours, lw=field.width)
        )
        further.append(Line2D([], [], color=COLOURS[4], lw=1, label="Messages, by bytes"))
    field.add_legend([scene], further)
    axis.set_title(f"The field after {scene.step:,} steps")


def _class_style(number: int) -> dict[str, Any]:
    colour, marker = COLOURS[(0, 1, 2, 3, 6)[number % 5]], MARKERS[(0, 1, 3, 7)[number % 4]]
    return {"color": colour, "marker": marker, "linestyle": "none", "markeredgewidth": 0}
