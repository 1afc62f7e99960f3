"""Makes a GIF of a recording: its measures as they unfold, and the field if it has one."""

import bisect
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from PIL import Image

from ...agents.hosting.world import MISSION_TIME
from ...coordinator.engine.result import Fields
from ...coordinator.errors import InputError
from ...coordinator.formats.files import replacing
from ...coordinator.records.recording import Recording
from .agents import MOST_LINKS, AgentField, is_agents_scene, panels_beside_a_field
from .field import Field
from .style import COLOURS, panel_grid, thinned

DOTS_AN_INCH, COLOUR_COUNT = 90, 127
FRAME_MS, LAST_FRAME_MS = 80, 2000
MOST_POINTS, MOST_MARKS, MOST_PANELS = 1000, 40, 12
LONGEST_LABEL = 50
PRESENT = "mean_present"  # drawn behind the targets observed
_NEARLY_WHITE = 244

# Moves its artists to where they were after so many steps, and returns them.
Mover = Callable[[int], list[Any]]


def animate(recording: Recording, path: Path, frames: int, progress: Any = None) -> None:
    steps = np.unique(np.linspace(0, recording.steps, frames).round().astype(int)).tolist()
    observes = recording.header.built_in and recording.simulation == "observe"
    has_agents = is_agents_scene(recording.scene(0))
    has_field = observes or has_agents
    beneath = PRESENT if observes and PRESENT in recording.series else None
    names = [
        name for name in recording.series if name not in (beneath, has_agents and MISSION_TIME)
    ][:MOST_PANELS]
    count = max(1, len(names) + has_field)
    size = (4.6, 4.6) if count <= 2 else (2.7, 2.3)
    grid = panel_grid(count, 4, size)
    if has_agents and count > 2:
        grid = panels_beside_a_field(count - 1, (3.2, 2.5))
    with grid as (figure, axes), np.errstate(over="raise"):
        try:
            movers = [_field(axes[0], recording)] if observes else []
            movers += [_agents(axes[0], recording, steps)] if has_agents else []
            movers += [_present(axes[1], recording)] if beneath else []
            movers += [_chart(axes[has_field + at], recording, n) for at, n in enumerate(names)]
            movers.append(_caption(figure, recording))
            pictures = _pictures(figure, movers, steps, progress)
            with replacing(path) as partial:
                durations = [FRAME_MS] * (len(steps) - 1) + [LAST_FRAME_MS]
                next(pictures).save(
                    partial,
                    "GIF",
                    save_all=True,
                    append_images=pictures,
                    duration=durations,
                    loop=0,
                )
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{recording.path} holds what cannot be drawn: {error}") from None


def _pictures(figure: Any, movers: list[Mover], steps: list[int], progress: Any) -> Iterator[Any]:
    """Axes and labels are drawn once; each frame draws only what moves, over a copy of them."""
    figure.set_dpi(DOTS_AN_INCH)
    canvas = FigureCanvasAgg(figure)
    for move in movers:
        for artist in move(steps[-1]):
            artist.set_animated(True)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)

    def picture(step: int) -> Image.Image:
        canvas.restore_region(background)
        for move in movers:
            for artist in move(step):
                figure.draw_artist(artist)
        return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")

    # With one palette, what stands still keeps its pixels, and the file stores only differences.
    palette = picture(steps[-1]).quantize(COLOUR_COUNT, Image.Quantize.MAXCOVERAGE)
    entries = np.array(palette.getpalette(), np.uint8).reshape(-1, 3)
    entries[entries.min(axis=1) > _NEARLY_WHITE] = 255  # Pillow would tint the background with them
    palette.putpalette(entries.tobytes())
    for done, step in enumerate(steps, 1):
        yield picture(step).quantize(palette=palette, dither=Image.Dither.NONE)
        if progress:
            progress(done, len(steps), "drawing")


def _moments(recording: Recording) -> list[tuple[int, str]]:
    """The events; where none were named, the changes."""
    if recording.events:
        return sorted((event.step, event.label) for event in recording.events)
    return [
        (step, ", ".join(f"{name}={value}" for name, value in changes.items()))
        for step, changes in sorted(recording.changes.items())
    ]


def _caption(figure: Any, recording: Recording) -> Mover:
    moments, width = _moments(recording), int(figure.get_figwidth() * 11)
    figure.get_layout_engine().set(rect=(0, 0, 1, 1 - 0.35 / figure.get_figheight()))
    text = figure.text(0.01, 1 - 0.1 / figure.get_figheight(), "", va="top", fontsize=11)

    def move(step: int) -> list[Any]:
        words = f"Step {step:,} of {recording.steps:,}" + " (cut off)" * (not recording.complete)
        for _, label in [moment for moment in moments if moment[0] <= step][-1:]:
            words += f": {label}"
        text.set_text(textwrap.shorten(words, width, placeholder=" ..."))
        return [text]

    return move


def _chart(axis: Any, recording: Recording, name: str) -> Mover:
    values, (label, unit, low, *_) = recording.series[name], recording.measures[name]
    starts, means = thinned(values, MOST_POINTS)
    (line,) = axis.plot(starts, means, color=COLOURS[0], linewidth=1.2)
    events = sorted(recording.events, key=lambda event: event.step)
    stops = [*(event.step for event in events[1:]), recording.steps]
    forecasts = [
        (event.step, stop, event.predicted[name][0])
        for event, stop in zip(events, stops, strict=False)
        if name in event.predicted
    ]
    axis.update_datalim([(0, mean) for _, _, mean in forecasts] or [(0, means[0])])
    axis.autoscale_view()
    axis.set(
        title=label[:LONGEST_LABEL],
        xlabel="Step",
        ylabel=unit[:LONGEST_LABEL],
        xlim=(0, recording.steps),
    )
    axis.set_ylim(low, axis.get_ylim()[1] + 0.05 * abs(axis.get_ylim()[1]))
    axis.grid(False, axis="x")
    marked = [step for step, _ in _moments(recording)][:MOST_MARKS]
    marks = LineCollection([], colors="0.6", linewidths=0.7, transform=axis.get_xaxis_transform())
    predicted = LineCollection([], colors=COLOURS[1], linestyles=":", linewidths=1.6)
    for collection in (marks, predicted):
        axis.add_collection(collection, autolim=False)
    if forecasts and axis is axis.figure.axes[0]:
        axis.legend([line, predicted], ["Measured", "Predicted"], loc="lower right")

    def move(step: int) -> list[Any]:
        shown = np.searchsorted(starts, step)
        line.set_data(starts[:shown], means[:shown])
        marks.set_segments([np.array([(at, 0), (at, 1)]) for at in marked if at <= step])
        predicted.set_segments([np.array([(a, y), (b, y)]) for a, b, y in forecasts if a <= step])
        return [marks, predicted, line]

    return move


def _present(axis: Any, recording: Recording) -> Mover:
    starts, means = thinned(recording.series[PRESENT], MOST_POINTS)
    (line,) = axis.plot(starts, means, color=COLOURS[7], linewidth=1, label="On the field")
    axis.legend(loc="upper left")

    def move(step: int) -> list[Any]:
        line.set_data(starts[starts < step], means[starts < step])
        return [line]

    return move


def _agents(axis: Any, recording: Recording, steps: list[int]) -> Mover:
    field = AgentField(axis, recording.config, recording.scene(0))
    field.add_legend(recording.scenes)
    axis.set(xticks=[], yticks=[])
    heard = defaultdict(list)  # a frame shows the messages since the one before it
    for scene in recording.scenes:
        heard[bisect.bisect_left(steps, scene["step"])].append(scene["messages"])

    def move(step: int) -> list[Any]:
        scene: Any = recording.scene(step)
        messages = np.concatenate([scene["messages"], *heard[steps.index(step)]])
        return field.show(Fields(scene, messages=np.unique(messages[-MOST_LINKS:], axis=0)))

    return move


def _field(axis: Any, recording: Recording) -> Mover:
    config = recording.config
    field = Field(axis, config, recording.scene(0))
    ways = LineCollection([], colors=field.colours, linewidths=0.8 * field.scale)
    axis.add_collection(ways, autolim=False)
    (steered,) = axis.plot([], [], "o", color="black", fillstyle="none", ms=14 * field.scale)
    axis.set(xticks=[], yticks=[])
    axis.set_title(f"Planner {config.planner}, in subsets of {config.subset_size}")
    axis.set_xlabel("▲ observer, by subset    ● observed target    ○ missed target")

    def move(step: int) -> list[Any]:
        scene: Any = recording.scene(step)
        ways.set_segments(list(np.stack([scene.observers, scene.destinations], axis=1)))
        steered.set_data(*scene.observers[scene.steered].T)
        return [ways, *field.show(scene, recording.config_at(step).sensor_range), steered]

    return move
