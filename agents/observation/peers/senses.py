"""What each observer sees for itself, step by step."""

from typing import Any, NamedTuple

import numpy as np

from ....coordinator.compiling import Records, in_place_kernel, inlined, one_signature
from ....coordinator.randomness import absorb, stream
from ...field.geometry import SENSING, Field
from ...field.grid import Grid, around, fill, slots
from ...field.sight import sees
from ..motion import Bodies, History, Setting, run_steps
from ..sensing import misplaced


class Sensors(NamedTuple):
    field: Field
    reach: float
    noise: float
    seeds: np.ndarray
    grid: Grid  # room for all the bodies


@in_place_kernel
def run_and_watch(
    glimpses: Records,
    sensors: Sensors,
    bodies: Bodies,
    history: History,
    steps: tuple[int, int],
    setting: Setting,
    terrain: Any,
    search: Any,
    ways: Any,
    script: Any,
    evade_range: Any,
) -> None:
    """`run_steps`, with a glimpse after each."""
    for step in range(steps[0], steps[1]):
        span = step, step + 1
        run_steps(bodies, history, span, setting, terrain, search, ways, script, evade_range)
        glimpse(glimpses, bodies.positions, step + 1, sensors, terrain)


@in_place_kernel
def glimpse(
    glimpses: Records, positions: np.ndarray, step: int, sensors: Sensors, terrain: Any
) -> None:
    """Note by run, observer and body what is in view. Two steps in a row give a velocity."""
    grid = sensors.grid
    for run in range(len(positions)):
        fill(grid, positions[run])
        for observer in range(sensors.field.observers):
            x, y = positions[run, observer, 0], positions[run, observer, 1]
            window = around(grid, x, y, sensors.reach)
            for row in range(window.bottom, window.top + 1):
                for slot in slots(grid, window, row):
                    body, place = np.int64(grid.ids[slot]), (grid.x[slot], grid.y[slot])
                    if sees(x, y, place, sensors.reach, terrain) or body == observer:
                        last = glimpses[run, observer, body]
                        unbroken = 1.0 if last.step == step - 1 else np.nan
                        last.velocity_x = unbroken * (place[0] - last.x)
                        last.velocity_y = unbroken * (place[1] - last.y)
                        last.x, last.y, last.step = place[0], place[1], step


@one_signature
@in_place_kernel
def hand_over(
    sensed: Records, glimpses: Records, commanded: np.ndarray, looked: int, sensors: Sensors
) -> int:
    """Write, while there is room, a message for each glimpse since `looked`. Count them all."""
    count, (runs, observers, bodies) = 0, glimpses.shape
    for run in range(runs):
        for observer in range(observers):
            for body in range(bodies):
                if glimpses[run, observer, body].step <= looked:
                    continue
                count += 1
                if count <= len(sensed):
                    message = sensed[count - 1]
                    message.run, message.src, message.dst = run, observers, observer
                    message.body, message.commanded = body, commanded[run, observer]
                    _measure(message, glimpses[run, observer, body], sensors)
    return count


@inlined
def _measure(message: Any, last: Any, sensors: Sensors) -> None:
    """One step's move says little of an observer's way, and nothing under noise."""
    field, target = sensors.field, message.body - sensors.field.observers
    message.x, message.y, message.step = last.x, last.y, last.step
    message.velocity_x, message.velocity_y = last.velocity_x, last.velocity_y
    if target < 0 or sensors.noise:
        message.velocity_x = message.velocity_y = np.nan
    if target >= 0 and sensors.noise:
        draws = absorb(stream(sensors.seeds[message.run], last.step, target, SENSING), message.dst)
        message.x = misplaced(last.x, sensors.noise, field.width, absorb(draws, 0))
        message.y = misplaced(last.y, sensors.noise, field.height, absorb(draws, 1))
