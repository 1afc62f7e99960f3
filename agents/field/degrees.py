"""Turns longitudes and latitudes into metres."""

import math

import numpy as np

METRES_A_DEGREE = 6_371_008.8 * math.pi / 180  # on a sphere of the Earth's mean radius


def off_the_globe(points: np.ndarray) -> np.ndarray:
    """By row. Longitudes run from -180 to 180, or from 0 to 360; AIS writes 181, 91 for none."""
    return (np.abs(points[:, 1]) > 90) | (points[:, 0] < -180) | (points[:, 0] > 360)


def look_like_degrees(points: np.ndarray, by_the_clock: bool) -> bool:
    """A patch that is tiny beside its distance from 0,0. Clock times make a GPS the likelier."""
    extent, distance = np.ptp(points, axis=0).max(), np.abs(points).max()
    return not off_the_globe(points).any() and 0 < extent * (20 if by_the_clock else 200) < distance


def in_metres(points: np.ndarray) -> np.ndarray:
    """East and north of the south-west corner, on a flat map that is true at mid-latitude."""
    longitudes, latitudes = points.T
    # Tracks may cross the date line or, if counted from 0 to 360, Greenwich.
    if np.ptp(longitudes) > 180:
        longitudes = min(longitudes % 360, (longitudes + 180) % 360, key=np.ptp)
    middle = math.radians((latitudes.min() + latitudes.max()) / 2)
    narrowing = round(math.cos(middle), 9)  # its last digits differ by processor
    east, north = (longitudes - longitudes.min()) * narrowing, latitudes - latitudes.min()
    return (np.column_stack([east, north]) * METRES_A_DEGREE).round(4)
