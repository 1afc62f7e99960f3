"""The field of a team of agents, as both a mission's picture and its animation show it."""

import json
import math
from collections.abc import Iterator, Sequence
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
_TALK = COLOURS[7]  # no class has it, so messages are not taken for ways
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

    def show(self, scene: Any) -> list[Any]:
        """Move the artists to `scene`, and return them from the back to the front."""
        ends, kinds = scene.messages[:, :2], scene.messages[:, 2]
        self._messages.set_segments(list(scene.agents[ends]))
        self._messages.set_color(_KIND_COLOURS[np.minimum(kinds, MOST_KINDS - 1)])
        self._gone.set_data(*scene.gone.T)
        self._things.set_data(*scene.things.T)
        self._failed.set_data(*scene.agents[scene.failed].T)
        for number, marks in enumerate(self._classes):
            marks.set_data(*scene.agents[scene.classes == number].T)
        for text, place in zip(self._numbers, scene.agents, strict=False):
            text.set_position(place)
        lower = [self._messages, self._gone, self._things, *self._classes]
        return [*lower, *self._numbers, self._failed]

    def add_legend(self, scenes: list[Any], further: Sequence[Any] = ()) -> None:
        """Name what any of `scenes` shows, and add `further` keys."""
        keys = [
            Line2D([], [], **_class_style(number), ms=6, label=name)
            for number, name in enumerate(self._names["classes"])
            if number in scenes[0].classes
        ]
        for style, label, is_shown in (
            (_FAILED, "Failed", any(scene.failed.any() for scene in scenes)),
            (_THING, "Thing", any(len(scene.things) for scene in scenes)),
            (_GONE, "Removed thing", any(len(scene.gone) for scene in scenes)),
        ):
            keys += [Line2D([], [], **style, ms=8, label=label)] * bool(is_shown)
        heard = np.unique(np.concatenate([scene.messages[:, 2] for scene in scenes])).tolist()
        names = {min(kind, MOST_KINDS - 1): self._names["kinds"][kind] for kind in heard}
        if sum(kind >= MOST_KINDS - 1 for kind in heard) > 1:
            names[MOST_KINDS - 1] = "other messages"
        keys += [Line2D([], [], color=_KIND_COLOURS[k], label=name) for k, name in names.items()]
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.04), "ncols": 3}
        self._axis.legend(handles=[*keys, *further], columnspacing=1, handletextpad=0.4, **place)


@contextmanager
def panels_beside_a_field(count: int, size: tuple[float, float]) -> Iterator[tuple[Any, list[Any]]]:
    """A large panel for the field, and then so many in two rows or more."""
    rows = max(2, math.ceil(count / (2 if count <= 6 else 3)))
    columns = math.ceil(count / rows)
    size = (size[0] * columns + min(rows, 3) * size[1]) / (columns + 1), size[1]
    widths = [0.8 * min(rows, 3), *[1] * columns]
    with panels(rows, columns + 1, size, width_ratios=widths) as (figure, axes):
        small = [axis for at, axis in enumerate(axes) if at % (columns + 1)]
        field = figure.add_subplot(axes[0].get_gridspec()[:3, 0])
        for spare in (*axes[:: columns + 1], *small[count:]):
            spare.remove()
        yield figure, [field, *small[:count]]


def draw_agents(axis: Any, result: Any) -> None:
    """The field at the mission's end, with the ways walked and who has talked to whom."""
    world, scene, keys = result.world, result.world.scene(), []
    field = AgentField(axis, world.config, scene)
    if len(world.tracks) > 1:
        ways = np.stack([*world.tracks, scene.agents[: len(world.tracks[0])]], axis=1)
        colours = [_class_style(number)["color"] for number in scene.classes[: len(ways)]]
        # Long ways would hide all else.
        crossings = world.walked[: len(ways)].sum() / max(world.config.width, world.config.height)
        faded = to_rgba_array(colours, float(np.clip(20 / max(crossings, 1), 0.2, 1)))
        axis.add_collection(LineCollection(list(ways), colors=faded, lw=field.width, zorder=2.6))
        farthest = int(world.walked[: len(ways)].argmax())
        keys.append(Line2D([], [], color=colours[farthest], lw=1, label="Way walked"))
    ends, sizes = _busiest_pairs(result.ledger, len(scene.agents))
    label = "Messages, by bytes"
    if not len(ends):  # the ledger does not say who heard a broadcast, nor who is who in a crowd
        ends = np.frombuffer(world.last_heard, np.int32).reshape(-1, 3)[:, :2]
        sizes, label = np.ones(len(ends)), "The latest messages"
    if len(ends):
        strength = min(0.8, 4 / len(ends) ** 0.5) * sizes / sizes.max()
        colours = to_rgba_array([_TALK] * len(ends), np.maximum(strength, 0.05))
        lines = LineCollection(list(scene.agents[ends]), colors=colours, lw=field.width)
        axis.add_collection(lines)
        keys.append(Line2D([], [], color=_TALK, lw=1, label=label))
    field.show(scene._replace(messages=scene.messages[:0]))
    field.add_legend([scene._replace(messages=scene.messages[:0])], keys)
    axis.set_title(f"The field after {scene.step:,} steps")


def _busiest_pairs(ledger: Any, agents: int) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of agents, and the bytes that they sent each other."""
    sent = ledger.pairs[:agents, :agents] * (ledger.pair_shift == 0)
    both = np.triu(sent + sent.T, 1)
    busiest = np.argsort(-both, axis=None, kind="stable")[: min(MOST_LINKS, (both > 0).sum())]
    return np.column_stack(np.unravel_index(busiest, both.shape)), both.ravel()[busiest]


def _class_style(number: int) -> dict[str, Any]:
    colour, marker = COLOURS[(0, 1, 2, 3, 6)[number % 5]], MARKERS[(0, 1, 3, 7)[number % 4]]
    return {"color": colour, "marker": marker, "linestyle": "none", "markeredgewidth": 0}
