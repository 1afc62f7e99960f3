"""Where targets that have no track are likely to be: where nobody has looked, and where they
have been before. Each patch of the field can stand in a plan for its share of them.
"""

from typing import Any

import numpy as np

from .....coordinator.compiling import Records, inlined
from ...patches import Patches, centre_of, patch_at

EVEN_SIGHTINGS = 1.0  # what a patch is credited with before any target was seen in it
MOST_IN_A_PATCH = 0.15  # targets, of those that are out of view

HAUNT = np.dtype(
    [
        ("sightings", "<f4"),
        ("offset_x", "<f4"),  # the sum of their offsets from the patch's centre
        ("offset_y", "<f4"),
        ("newcomers", "<f4"),  # tracks that began here, and then had a second sighting
        ("velocity_x", "<f4"),  # the sum of their first velocities
        ("velocity_y", "<f4"),
    ]
)


@inlined
def note_visit(haunts: Records, patches: Patches, x: float, y: float) -> None:
    patch = patch_at(patches, x, y)
    haunt, (centre_x, centre_y) = haunts[patch], centre_of(patches, patch)
    haunt.sightings += 1
    haunt.offset_x += x - centre_x
    haunt.offset_y += y - centre_y


@inlined
def note_first_move(haunt: Any, track: Any) -> None:
    haunt.newcomers += 1
    haunt.velocity_x += track.velocity_x
    haunt.velocity_y += track.velocity_y


@inlined
def first_move(haunt: Any) -> tuple[float, float]:
    """How a target that is first seen in this patch is likely to move, as from a door."""
    return haunt.velocity_x / (haunt.newcomers + 2.0), haunt.velocity_y / (haunt.newcomers + 2.0)


@inlined
def spot_of(haunts: Records, patches: Patches, patch: int, learned: bool) -> tuple[float, float]:
    haunt, (x, y) = haunts[patch], centre_of(patches, patch)
    share = learned / (haunt.sightings + EVEN_SIGHTINGS)
    return x + share * haunt.offset_x, y + share * haunt.offset_y


@inlined
def share_out(
    counts: np.ndarray,
    haunts: Records,
    neglect: np.ndarray,
    patches: Patches,
    missing: float,
    arriving: float,
) -> None:
    """Fill in, by patch: its share of the targets that are out of view, and that plus its share of
    those that will arrive. Only where targets come and go do their haunts count.
    """
    in_all, neglected = 1e-9, 1e-9
    for patch in range(len(haunts)):
        usual = (haunts[patch].sightings * (arriving > 0) + EVEN_SIGHTINGS) * patches.is_open[patch]
        counts[patch, 0], counts[patch, 1] = usual * neglect[patch], usual
        in_all, neglected = in_all + usual, neglected + usual * neglect[patch]
    hidden = min(missing / neglected, MOST_IN_A_PATCH * len(haunts) / in_all)
    if arriving > 0:
        hidden = min(hidden, arriving / in_all)
    coming = arriving / in_all
    for patch in range(len(haunts)):
        counts[patch, 0] *= hidden
        counts[patch, 1] = counts[patch, 0] + counts[patch, 1] * coming
