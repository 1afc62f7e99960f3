"""Each observer's own picture: the latest sighting of every body, and where that puts it now.

A *mind* is one observer in one run, and a *body* is an observer or a target.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ....coordinator.compiling import Records, in_place_kernel, inlined, one_signature
from ...field.geometry import Field, squared
from ..planners.planner import NO_SIGHTING
from ..sensing import NOBODY
from .tokens import OLDEST, Format, read, write

NO_NEWS, SEEN = -1, -2
SURELY_IN_VIEW = 0.8  # of the view: a target that is foreseen this near, and not seen, is lost
WARD_AGE = 0.35  # of `coast`: the silence after which an observer is put halfway to its wards
OBSERVER_COASTING = 0.5  # of `coast`: observers change course sooner than targets do


class Pictures(NamedTuple):
    """Every array has a leading axis of minds."""

    known: Records  # by body
    told: Records  # by body: the latest that was said aloud, which teammates in earshot know too
    news: np.ndarray  # by body: SEEN since its last turn, the teammate who just told, or NO_NEWS
    refuted: np.ndarray  # by body: whether it was not where its sighting put it
    earshot: np.ndarray  # the farthest that a teammate was heard from
    commanded: np.ndarray  # when the latest command that reached it was sent
    talked: np.ndarray  # the step of its last turn to talk


class Manners(NamedTuple):
    """What the inputs mean for a block of observers."""

    field: Field
    first: int  # of the block
    size: int
    subset_size: int
    reach: float  # of its senses
    noise: float
    ttl: int
    talk_every: int
    tolerance: float
    coast: float
    forget_after: int
    command_lasts: int  # steps after which a member that has had no command plans for itself


def blank_pictures(minds: int, bodies: int) -> Pictures:
    known, told = np.full((2, minds, bodies), NO_SIGHTING)
    news, refuted = np.full(known.shape, NO_NEWS, np.int16), np.zeros(known.shape, np.bool_)
    commanded, talked = np.zeros(minds, np.int64), np.full(minds, -1, np.int64)
    return Pictures(known, told, news, refuted, np.zeros(minds), commanded, talked)


@inlined
def predicted(sighting: Any, body: int, step: int, manners: Manners) -> tuple[float, float]:
    """It goes on as it went, ever more slowly. NaN for a sighting that is too old."""
    age, field = step - sighting.step, manners.field
    if age > manners.forget_after or math.isnan(sighting.x):
        return np.nan, np.nan
    if math.isnan(sighting.velocity_x):
        return sighting.x, sighting.y
    coast = manners.coast * (OBSERVER_COASTING if body < field.observers else 1.0)
    steps = age * coast / math.sqrt(squared(age, coast) + 1e-18)
    x, y = sighting.x + steps * sighting.velocity_x, sighting.y + steps * sighting.velocity_y
    return min(max(x, 0.0), field.width), min(max(y, 0.0), field.height)


@inlined
def mind_of(message: Any, manners: Manners) -> int:
    return np.int64(message.run) * manners.size + message.dst - manners.first


@in_place_kernel
def hear(
    pictures: Pictures,
    messages: Records,
    tokens: Records,
    manners: Manners,
    format: Format,
) -> bool:
    """Keep what is newer than the picture, and say whether any of that may be passed on."""
    first, onward = 0, False
    for row in range(len(messages)):
        message = messages[row]
        mind, stop = mind_of(message, manners), first + message.body_size // tokens.itemsize
        for at in range(first, stop):
            token = tokens[at]
            body, seen = np.int64(token.body), message.sent - token.age
            known, own = pictures.known[mind, body], pictures.known[mind, message.dst]
            if seen > known.step and body != message.dst:
                read(known, token, message, format)
                pictures.news[mind, body], pictures.refuted[mind, body] = message.src, False
                onward |= known.hops > 0
                if body == message.src and own.step >= 0:
                    apart = math.sqrt(squared(known.x - own.x, known.y - own.y))
                    pictures.earshot[mind] = max(pictures.earshot[mind], apart)
            elif seen > pictures.told[mind, body].step and pictures.news[mind, body] < 0:
                read(pictures.told[mind, body], token, message, format)
        first = stop
    return onward


@one_signature
@in_place_kernel
def look_around(pictures: Pictures, sensed: Records, step: int, manners: Manners) -> None:
    """Take in what each observer senses."""
    for row in range(len(sensed)):
        message = sensed[row]
        mind, body = mind_of(message, manners), np.int64(message.body)
        known = pictures.known[mind, body]
        pictures.commanded[mind] = message.commanded
        if message.step < known.step:  # a teammate has seen it since
            continue
        if pictures.news[mind, body] >= 0:
            pictures.told[mind, body] = known
        velocity, since = (
            (float(message.velocity_x), float(message.velocity_y)),
            message.step - known.step,
        )
        if math.isnan(velocity[0]) and 0 < since <= 2 * manners.field.update_every:
            noise = manners.noise * (body >= manners.field.observers)
            velocity = _velocity_since(known, message, noise)
        known.x, known.y, known.step, known.hops = message.x, message.y, message.step, manners.ttl
        known.velocity_x, known.velocity_y = velocity
        known.watcher = message.dst if message.step == step else NOBODY
        pictures.news[mind, body], pictures.refuted[mind, body] = SEEN, False


@inlined
def _velocity_since(known: Any, sensed: Any, noise: float) -> tuple[float, float]:
    """The mean since the last sighting, less the share that noise explains."""
    across, along = sensed.x - known.x, sensed.y - known.y
    share = max(1 - 4 * noise * noise / (squared(across, along) + 1e-18), 0.0)
    return across * share / (sensed.step - known.step), along * share / (sensed.step - known.step)


@in_place_kernel
def speak(
    pictures: Pictures,
    turns: np.ndarray,
    chosen: np.ndarray,
    step: int,
    manners: Manners,
    format: Format,
    messages: Records,
    tokens: Records,
) -> int:
    """Write the chosen sightings as tokens, in messages that say how many bytes are theirs.

    Count the messages. This ends the turns, and what could have been said is news no more.
    """
    count = written = 0
    for mind in range(len(chosen)):
        room = 0
        for body in range(chosen.shape[1]):
            known = pictures.known[mind, body]
            said = chosen[mind, body] and known.step >= max(step - OLDEST, 0) and known.hops > 0
            if said or pictures.news[mind, body] >= 0:
                pictures.told[mind, body] = known
            if turns[mind] or pictures.news[mind, body] >= 0:
                pictures.news[mind, body] = NO_NEWS
            chosen[mind, body] = False
            if not said:
                continue
            if room == 0:
                message, room, count = messages[count], format.most, count + 1
                message.run, message.src = (
                    mind // manners.size,
                    manners.first + mind % manners.size,
                )
            write(tokens[written], body, known, step, format)
            messages[count - 1].body_size += tokens.itemsize
            written, room = written + 1, room - 1
        turns[mind] = False
    return count


@one_signature
@in_place_kernel
def foresee(
    pictures: Pictures,
    positions: np.ndarray,
    wards: np.ndarray,
    step: int,
    looked: int,
    manners: Manners,
) -> None:
    """Fill in where each mind puts each body, as (minds, bodies, 2), given its latest look."""
    for mind in range(len(positions)):
        own = pictures.known[mind, manners.first + mind % manners.size]
        for body in range(positions.shape[1]):
            known = pictures.known[mind, body]
            x, y = predicted(known, body, step, manners)
            near = squared(x - own.x, y - own.y) < (SURELY_IN_VIEW * manners.reach) ** 2
            if near and known.step < looked and body >= manners.field.observers:
                pictures.refuted[mind, body] = True
            if pictures.refuted[mind, body]:
                x = y = np.nan
            positions[mind, body, 0], positions[mind, body, 1] = x, y
        _follow_wards(positions[mind], pictures.known[mind], wards, step, manners)


@inlined
def _follow_wards(
    positions: np.ndarray, known: Records, wards: np.ndarray, step: int, manners: Manners
) -> None:
    for observer in range(len(wards)):
        wards[observer, 0] = wards[observer, 1] = wards[observer, 2] = 0
    for body in range(len(wards), len(positions)):
        watcher = known[body].watcher
        if watcher != NOBODY and not math.isnan(positions[body, 0]):
            wards[watcher, 0] += positions[body, 0]
            wards[watcher, 1] += positions[body, 1]
            wards[watcher, 2] += 1
    for observer in range(len(wards)):
        place, sums = (
            positions[observer],
            (wards[observer, 0], wards[observer, 1], wards[observer, 2]),
        )
        age = step - known[observer].step
        place[0], place[1] = near_wards((place[0], place[1]), age, sums, manners)


@inlined
def near_wards(place: Any, age: int, wards: Any, manners: Manners) -> tuple[float, float]:
    """The longer an observer has been silent, the more it is taken to be amid its *wards*: the
    targets that it says it watches. They are given as the sums of x, of y and of 1.
    """
    sum_x, sum_y, count = wards
    if count == 0:
        return place
    age = max(age - 1, 0)
    share = age / (age + WARD_AGE * manners.coast + 1e-9)
    return place[0] + share * (sum_x / count - place[0]), place[1] + share * (
        sum_y / count - place[1]
    )
