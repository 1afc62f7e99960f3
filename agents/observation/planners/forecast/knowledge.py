"""Turns a snapshot or a picture into what a plan starts from: tracks, habits, and the legs of the
targets that are near the members.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .....coordinator.compiling import Records, inlined
from ....field.geometry import Field, squared
from ....field.grid import Grid, around, cell_of, fill, nearest, squared_to
from ...patches import Patches, look, patch_at, regrow
from ...sensing import NOBODY
from .habits import (
    F,
    fade,
    flight_distance,
    keeps_pace,
    lost_in_a_turn,
    note_flight,
    trust_in_sightings,
    turn_rates,
    vanishing_rate,
)
from .haunts import first_move, note_first_move, note_visit, share_out, spot_of
from .outlook import EDGE, LEAST_DOUBT, Motion, Outlook, chance, foreseen, play, set_out
from .tracking import BLUR_BOUND, NO_LEG, begin, follow_motion, follow_place
from .walls import Walls, in_sight

MOST_TARGETS_A_MEMBER = 256  # in a denser crowd, a sample of the targets stands for them all
LEAST_BELIEF = 0.1  # below which a track is dropped
VAGUENESS = 0.5  # how fast a track's worth falls with its variance, in squared sensor ranges
REFUTATION = 0.6  # of the belief in a track, if its target should have been seen and was not
LAG_LOSS = 0.5  # turns by which a velocity lags, if it is only the mean between two sightings
REGROWTH = 0.3  # of a target's way: how much of it leads into other patches
PATCHES_A_MEMBER = 3  # that stand in a plan for the targets out of view, ...
NEARNESS = 1.5  # ... and how much the near ones are preferred
PATCH_DOUBT = 0.4  # of its side: the deviation of a target that is somewhere in a patch
LEAST_ARRIVALS = 0.01  # the share of all arrivals below which a patch is left out


class Mind(NamedTuple):
    """One subset's memory."""

    tracks: Records  # by target
    habits: Any
    haunts: Records  # by patch
    neglect: np.ndarray  # by patch


class Senses(NamedTuple):
    """How far what a subset is shown can be trusted."""

    blur: float  # the usual error of a coordinate
    reach: float  # within this of an observer every target is shown; 0 if others' are left out
    noisy: bool  # if so, a velocity is better worked out from the places than taken as it is told
    limited: bool  # whether targets can be out of view, ...
    searches: bool  # ... and are then looked for


class Focus(NamedTuple):
    """Room to choose what a plan looks at. Patches follow the targets in its rows."""

    points: np.ndarray  # where each is, or NaN if it is left out
    counts: np.ndarray  # by patch: how many targets it stands for, now and later
    ranks: np.ndarray  # by patch
    near_members: np.ndarray  # by cell of the outlook's grid


@inlined
def take_in(
    mind: Mind,
    targets: np.ndarray,
    sightings: Records,
    times: tuple[int, int],
    senses: Senses,
    patches: Patches,
) -> None:
    """Follow the targets to a picture's `sightings`, or, if it has none, to a snapshot.

    `times` are its step, and the steps since the last.
    """
    (taken, elapsed), habits = times, mind.habits
    fade(habits, elapsed)
    for target in range(len(mind.tracks)):
        track, x, y, seen = mind.tracks[target], targets[target, 0], targets[target, 1], taken + 1
        if len(sightings):
            x, y, seen = sightings[target].x, sightings[target].y, sightings[target].step + 1
        if math.isnan(x) or seen <= track.seen:
            if track.belief > 0 and not senses.limited:  # so it is not just out of view
                track.belief = 0
                habits.vanished += senses.reach > 0
            continue
        steps = seen - track.seen
        unbroken = track.belief > 0 and steps <= elapsed + elapsed // 2
        moving = len(sightings) > 0 and not math.isnan(sightings[target].velocity_x)
        if moving and not (unbroken and senses.noisy):
            watched = track.belief > 0.5 and track.watched > 0 and not senses.noisy
            follow_motion(track, habits, sightings[target], steps, unbroken or watched)
        elif unbroken:
            first, patch = track.lasted == NO_LEG, patch_at(patches, track.x, track.y)
            follow_place(track, habits, x, y, steps, senses.blur)
            if first:
                note_first_move(mind.haunts[patch], track)
        else:
            guess_x, guess_y = first_move(mind.haunts[patch_at(patches, x, y)])
            comes_and_goes = vanishing_rate(habits) > 0
            begin(track, x, y, guess_x * comes_and_goes, guess_y * comes_and_goes)
        habits.followed += steps * unbroken
        track.seen, track.belief = seen, 1
        track.watched = len(sightings) > 0 and sightings[target].watcher != NOBODY
        if vanishing_rate(habits) > 0:
            note_visit(mind.haunts, patches, x, y)


@inlined
def read_habits(mind: Mind, outlook: Outlook, senses: Senses, field: Field) -> Motion:
    habits = mind.habits
    speed, current = habits.pace, 1.0
    if habits.moves == 0:
        speed = field.observer_speed / 2
    elif not keeps_pace(habits, BLUR_BOUND * senses.blur / field.update_every):
        speed = math.sqrt(max(habits.squared_speed, 0.0))
        current = 1 - LAG_LOSS * lost_in_a_turn(habits)
    flight = flight_distance(habits) * field.sensor_range
    leg = turn_rates(habits, outlook.turn_rates)
    blur = senses.blur * math.sqrt(trust_in_sightings(habits, senses.blur))
    blur = math.sqrt(squared(LEAST_DOUBT * field.sensor_range, blur))
    if flight and senses.blur < speed:  # those that are cornered lower the mean
        speed = max(speed, habits.pace)
    return Motion(speed, leg, current, vanishing_rate(habits), flight, blur)


@inlined
def note_looks(
    mind: Mind, observers: np.ndarray, walked: float, senses: Senses, patches: Patches
) -> None:
    regrow(mind.neglect, patches, REGROWTH * walked)
    for observer in range(len(observers)):
        if not math.isnan(observers[observer, 0]):
            look(
                mind.neglect, patches, observers[observer, 0], observers[observer, 1], senses.reach
            )


@inlined
def head_count(mind: Mind) -> float:
    """How many targets have a track, each counted by the belief in it."""
    count = 0.0
    for target in range(len(mind.tracks)):
        count += mind.tracks[target].belief
    return count


@inlined
def choose_targets(
    focus: Focus, grid: Grid, mind: Mind, observers: np.ndarray, members: np.ndarray, reach: float
) -> None:
    """Put in focus the targets in the cells around the members."""
    for cell in range(len(focus.near_members)):
        focus.near_members[cell] = False
    for member in members:
        window = around(grid, observers[member, 0], observers[member, 1], reach)
        for row in range(window.bottom, window.top + 1):
            for column in range(window.left, window.right + 1):
                focus.near_members[row * grid.columns + column] = True
    count = 0
    for target in range(len(mind.tracks)):
        track = mind.tracks[target]
        near = track.belief > 0 and focus.near_members[cell_of(grid, track.x, track.y)]
        focus.points[target, 0], focus.points[target, 1] = track.x if near else np.nan, track.y
        count += near
    thinning = 1 + count // (MOST_TARGETS_A_MEMBER * len(members))
    for target in range(len(mind.tracks) if thinning > 1 else 0):
        if target % thinning:
            focus.points[target, 0] = np.nan
    for row in range(len(mind.tracks), len(focus.points)):
        focus.points[row, 0] = np.nan


@inlined
def choose_patches(
    focus: Focus,
    mind: Mind,
    patches: Patches,
    observers: np.ndarray,
    members: np.ndarray,
    unknown: tuple[float, float],
    reach: float,
) -> None:
    """Put in focus the patches that are worth most, for so many missing and arriving targets."""
    (missing, arriving), first = unknown, len(mind.tracks)
    share_out(focus.counts, mind.haunts, mind.neglect, patches, missing, arriving)
    if arriving > 0:  # teammates take the best, so all that count must be weighed
        for patch in range(len(mind.haunts)):
            if focus.counts[patch, 1] > LEAST_ARRIVALS * arriving:
                spot = spot_of(mind.haunts, patches, patch, True)
                focus.points[first + patch, 0], focus.points[first + patch, 1] = spot
        return
    for member in members:
        for row in range(patches.rows):
            along = ((row + 0.5) * patches.height - observers[member, 1]) / reach
            for column in range(patches.columns):
                across = ((column + 0.5) * patches.width - observers[member, 0]) / reach
                patch = row * patches.columns + column
                focus.ranks[patch] = focus.counts[patch, 0] / (
                    1 + NEARNESS * squared(across, along)
                )
        for _ in range(PATCHES_A_MEMBER):
            best, top = -1, 0.0
            for patch in range(len(focus.ranks)):
                if focus.ranks[patch] > top and math.isnan(focus.points[first + patch, 0]):
                    best, top = patch, focus.ranks[patch]
            if best >= 0:
                spot = spot_of(mind.haunts, patches, best, False)
                focus.points[first + best, 0], focus.points[first + best, 1] = spot


@inlined
def read_legs(
    outlook: Outlook,
    focus: Focus,
    mind: Mind,
    patches: Patches,
    taken: int,
    field: Field,
    motion: Motion,
) -> int:
    """Sort what is in focus into the outlook, with its legs played up to `taken`, and count it."""
    legs, count = outlook.legs, fill(outlook.targets, focus.points)
    for slot in range(count):
        row = np.int64(outlook.targets.ids[slot])
        if row >= len(mind.tracks):
            patch, place = (
                row - len(mind.tracks),
                (F(focus.points[row, 0]), F(focus.points[row, 1])),
            )
            set_out(legs, slot, place, (F(0), F(0)), F(0), field)
            legs.speed[slot] = 0
            legs.doubt[slot] = PATCH_DOUBT**2 * patches.width * patches.height
            legs.weight[slot], legs.later_weight[slot] = (
                focus.counts[patch, 0],
                focus.counts[patch, 1],
            )
            continue
        track = mind.tracks[row]
        velocity = track.velocity_x, track.velocity_y
        set_out(legs, slot, (track.x, track.y), velocity, max(track.lasted, F(0)), field)
        legs.speed[slot], legs.doubt[slot] = motion.speed, motion.blur * motion.blur
        legs.weight[slot], legs.later_weight[slot] = track.belief, 0
        legs.straight[slot] = motion.current
        if track.lasted == NO_LEG:  # a guess at half the speed is the full speed, half of the time
            share = min(math.sqrt(squared(velocity[0], velocity[1])) / (motion.speed + 1e-12), 1.0)
            legs.velocity_x[slot] /= share + 1e-6
            legs.velocity_y[slot] /= share + 1e-6
            legs.straight[slot] = share
        age = taken + 1 - track.seen
        parts = min(1 + age // 8, 4) if age > 0 else 0
        for _ in range(parts):
            play(outlook, slot, F(age / parts))
    return count


@inlined
def weigh_tracks(
    outlook: Outlook,
    count: int,
    mind: Mind,
    observers: Grid,
    looked: tuple[int, int],
    senses: Senses,
    field: Field,
    motion: Motion,
    walls: Walls,
) -> None:
    """Learn from those just seen whether they flee, and doubt those that were not seen.

    `looked` is the step of the latest look, and the observer who took it, or -1 if all did.
    """
    legs, (step, looker) = outlook.legs, looked
    for slot in range(count):
        if outlook.targets.ids[slot] >= len(mind.tracks):
            continue
        track = mind.tracks[outlook.targets.ids[slot]]
        x, y, variance = foreseen(legs, slot, F(motion.leg))
        closest = nearest(observers, x, y, 0.0)[0]
        distance = math.sqrt(squared_to(observers, closest, x, y)) + 1e-9
        away = (x - observers.x[closest]) / distance, (y - observers.y[closest]) / distance
        visible = not walls.exist or in_sight(
            walls, x, y, observers.x[closest], observers.y[closest]
        )
        if track.seen > step:
            _note_flight(mind.habits, track, distance if visible else np.inf, away, field)
            continue
        if visible and looker in (-1, np.int64(observers.ids[closest])):
            deviation = math.sqrt(variance) + motion.blur
            outer, steepness = senses.reach + EDGE * deviation, 0.5 / EDGE / deviation
            surprise = chance(F(distance * distance), F(outer), F(steepness))
            stride = (step + 1 - track.seen) * max(motion.speed, mind.habits.pace)
            start = math.sqrt(squared_to(observers, closest, track.x, track.y))
            if (
                not walls.exist
                and mind.habits.moves > 8
                and start
                + 1.5 * stride
                + 4 * senses.blur
                + 2 * field.observer_speed * (looker >= 0)
                < senses.reach
            ):
                mind.habits.vanished += 1  # it cannot have got out of view
                track.belief = 0
            track.belief *= 1 - REFUTATION * surprise * surprise
            shove = surprise * max(senses.reach + deviation - distance, 0.0)
            track.x = legs.x[slot] = min(max(track.x + shove * away[0], 0.0), field.width)
            track.y = legs.y[slot] = min(max(track.y + shove * away[1], 0.0), field.height)
        gone = 1 + motion.vanishing * (step + 1 - track.seen)
        legs.weight[slot] = track.belief / (
            gone * gone + VAGUENESS * variance / field.sensor_range**2
        )
        if legs.weight[slot] < LEAST_BELIEF:
            track.belief = legs.weight[slot] = 0


@inlined
def _note_flight(habits: Any, track: Any, distance: float, away: Any, field: Field) -> None:
    speed = math.sqrt(squared(track.velocity_x, track.velocity_y))
    free = 0 < track.x < field.width and 0 < track.y < field.height  # else the edge turns it aside
    if free and speed > 0 and track.lasted != NO_LEG:
        cosine = (track.velocity_x * away[0] + track.velocity_y * away[1]) / speed
        # It fled all the way only if it was near at both ends.
        note_flight(habits, max(distance, track.observer_distance) / field.sensor_range, cosine)
    track.observer_distance = distance
