"""Follows each target from sighting to sighting, and learns the targets' habits on the way."""

import math
from typing import Any

import numpy as np

from .....coordinator.compiling import inlined
from ....field.geometry import squared
from .habits import keeps_pace, leg_bin, note_speed, note_walk, trust_in_sightings

NO_LEG = -1.0  # in place of how long a leg has lasted: the velocity is only a guess
GUESSED_LASTED = 8.0  # steps, for a leg whose start was not seen
BLUR_BOUND = 2.5  # deviations within which a move is as it was foreseen
KEPT = 0.4  # of its velocity, by a target whose turns are too blurred to be seen
VELOCITY_ERROR = 0.01  # as a share: the most that rounding does to a velocity that is reported

TRACK = np.dtype(
    [
        *((name, "<f4") for name in ("x", "y", "velocity_x", "velocity_y")),
        ("lasted", "<f4"),  # steps since it last turned
        ("belief", "<f4"),  # that it is where the track says; 0 for a target that has no track
        ("observer_distance", "<f4"),  # to the nearest, at its last sighting
        ("seen", "<i4"),  # the step of that sighting, plus 1
        ("watched", "<i4"),  # whether a peer had it in view then, and so would tell of a turn
    ]
)


@inlined
def begin(track: Any, x: float, y: float, guess_x: float, guess_y: float) -> None:
    track.x, track.y, track.velocity_x, track.velocity_y = x, y, guess_x, guess_y
    track.lasted, track.observer_distance = NO_LEG, np.inf


@inlined
def follow_place(track: Any, habits: Any, x: float, y: float, steps: int, blur: float) -> None:
    """Take a sighting that is only a place, `steps` after the last, and off by about `blur`."""
    across, along = x - track.x, y - track.y
    old_x, old_y = float(track.velocity_x), float(track.velocity_y)
    moved, off = math.sqrt(squared(across, along)), BLUR_BOUND * blur
    # The error of the last place is what is left of the blur after smoothing.
    trust = trust_in_sightings(habits, blur)
    noise = 2 * (1 + trust) * blur * blur / (steps * steps)
    note_speed(habits, moved / steps, (moved / 1000 + off) / steps, noise)
    miss = squared(across - old_x * steps, along - old_y * steps)
    habits.squared_miss += (miss / 2 - habits.squared_miss) / habits.moves
    stride, had_leg = habits.pace * steps, track.lasted != NO_LEG
    slack, sharp = stride / 1000 + off, keeps_pace(habits, off / steps)
    new_x, new_y, before = across / steps, along / steps, steps / 2
    if had_leg and miss <= 2 * slack * slack and (sharp or blur == 0):
        _go_on(track, habits, steps)
    elif had_leg:
        old_speed = math.sqrt(squared(old_x, old_y))
        if sharp and moved >= stride - slack:
            before = 0.0
        elif sharp and old_speed > 0:
            # It fell short, so it turned: find the point on its old heading that explains that.
            ahead = (across * old_x + along * old_y) / old_speed
            length = max(moved, stride - habits.pace / 2)  # a turn wastes half a step
            walked = min(max((length**2 - moved**2) / (2 * (length - ahead) + 1e-9), 0.0), length)
            new_x, new_y = across - walked * old_x / old_speed, along - walked * old_y / old_speed
            scale = habits.pace / (math.sqrt(squared(new_x, new_y)) + 1e-9)
            new_x, new_y, before = new_x * scale, new_y * scale, walked / habits.pace
        _turn(track, habits, new_x, new_y, before, steps)
    else:
        track.lasted = steps
    if not sharp:  # so meet the sighting part of the way from where it was foreseen
        new_x = KEPT * old_x + trust * (new_x - KEPT * old_x)
        new_y = KEPT * old_y + trust * (new_y - KEPT * old_y)
        x, y = track.x + new_x * steps, track.y + new_y * steps
    track.x, track.y, track.velocity_x, track.velocity_y = x, y, new_x, new_y


@inlined
def follow_motion(track: Any, habits: Any, sighting: Any, steps: int, unbroken: bool) -> None:
    """Take a sighting with a velocity. Only an `unbroken` watch shows the turns that were made."""
    new_x, new_y = float(sighting.velocity_x), float(sighting.velocity_y)
    speed = math.sqrt(squared(new_x, new_y))
    note_speed(habits, speed, VELOCITY_ERROR * speed, 0.0)
    change_x, change_y = track.velocity_x - new_x, track.velocity_y - new_y
    change = squared(change_x, change_y)
    if not unbroken or track.lasted == NO_LEG:
        track.lasted, track.observer_distance = GUESSED_LASTED, np.inf
    elif change <= (2 * VELOCITY_ERROR * speed) ** 2:
        _go_on(track, habits, steps)
    else:
        # The moment of one turn from the old velocity to the new that ends nearest to here.
        short_x, short_y = (
            sighting.x - track.x - new_x * steps,
            sighting.y - track.y - new_y * steps,
        )
        before = min(max((short_x * change_x + short_y * change_y) / change, 0.0), float(steps))
        _turn(track, habits, new_x, new_y, before, steps)
    track.x, track.y, track.velocity_x, track.velocity_y = sighting.x, sighting.y, new_x, new_y


@inlined
def _go_on(track: Any, habits: Any, steps: int) -> None:
    note_walk(habits, float(track.lasted), float(steps))
    track.lasted += steps


@inlined
def _turn(track: Any, habits: Any, new_x: float, new_y: float, before: float, steps: int) -> None:
    """It turned `before` steps into the `steps` since its last sighting."""
    after = max(steps - before, 0.0)
    note_walk(habits, float(track.lasted), before)
    note_walk(habits, 0.0, after)
    habits.turns[leg_bin(track.lasted + before)] += 1
    habits.before_turns += squared(track.velocity_x, track.velocity_y)
    habits.after_turns += track.velocity_x * new_x + track.velocity_y * new_y
    track.lasted = after
