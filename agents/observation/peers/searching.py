"""Sends observers that have nothing to watch to where nobody has looked lately."""

import math

import numpy as np

from ....coordinator.compiling import in_place_kernel, inlined, one_signature
from ...field.geometry import squared
from ..patches import Patches, centre_of, look, regrow
from ..planners.planner import Views
from .pictures import Manners

WATCHED_WITHIN = 1.5  # sensor ranges of its destination: a target there gives an observer work
DRIFT_SHARE = 0.1  # of the observers' speed: how fast targets are taken to drift into a patch
WORTH_HALF_AT = 4.0  # sensor ranges to go


@one_signature
@in_place_kernel
def redirect_idle(
    destinations: np.ndarray,
    views: Views,
    neglect: np.ndarray,
    unclaimed: np.ndarray,
    patches: Patches,
    manners: Manners,
) -> None:
    """`neglect` is by mind and patch, and `unclaimed` is room for one mind's."""
    roster, field = views.roster, manners.field
    for view in range(len(roster.leaders)):
        picture, own = views.positions[roster.shown[view]], neglect[roster.minds[view]]
        regrow(own, patches, DRIFT_SHARE * field.observer_speed * field.update_every)
        for observer in range(field.observers):
            if not math.isnan(picture[observer, 0]):
                look(own, patches, picture[observer, 0], picture[observer, 1], manners.reach)
        for patch in range(len(own)):
            unclaimed[patch] = own[patch] * patches.is_open[patch]
        for place in range(roster.starts[view], roster.starts[view + 1]):
            destination, reach = destinations[place], WATCHED_WITHIN * field.sensor_range
            if _any_within(picture[field.observers :], destination, reach):
                continue
            start = picture[roster.members[place]]
            patch = _most_promising(unclaimed, patches, start, WORTH_HALF_AT * field.sensor_range)
            if patch >= 0:
                destination[0], destination[1] = centre_of(patches, patch)
                look(unclaimed, patches, destination[0], destination[1], 2 * manners.reach)


@inlined
def _any_within(targets: np.ndarray, point: np.ndarray, reach: float) -> bool:
    for target in range(len(targets)):
        if squared(targets[target, 0] - point[0], targets[target, 1] - point[1]) <= reach * reach:
            return True
    return False


@inlined
def _most_promising(neglect: np.ndarray, patches: Patches, start: np.ndarray, far: float) -> int:
    best, top = -1, 0.0
    for patch in range(len(neglect)):
        x, y = centre_of(patches, patch)
        worth = neglect[patch] / (far * far + squared(x - start[0], y - start[1]))
        if worth > top:
            best, top = patch, worth
    return best
