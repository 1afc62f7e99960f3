"""Missions among walls: python -m benchmarks.maps [PART...]

Times are CPU time in one process. The maps are drawn here, in MovingAI's format.
"""

import functools
import os
import tempfile
from pathlib import Path

import numpy as np

from teamwire.agents import observe

from .harness import peak_mib, run_parts, timed


def city(side: int, seed: int = 0) -> np.ndarray:
    """Blocks between slanting streets, so their edges are stairs. Some have a closed courtyard."""
    from scipy.spatial import KDTree

    random = np.random.default_rng(seed)
    cells = np.indices((side, side)).reshape(2, -1).T * 256 / side
    distances, blocks = KDTree(random.uniform(0, 256, (90, 2))).query(cells, 2)
    depth, kind = distances[:, 1] - distances[:, 0], random.random(90)[blocks[:, 0]]
    courtyard = (kind > 0.8) & (depth > 16)
    return ((depth > 7) & (kind > 0.25) & ~courtyard).reshape(side, side)


def scattered(side: int, share: float, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).random((side, side)) < share


def maze(side: int, corridor: int, seed: int = 0) -> np.ndarray:
    """Walls one cell thick, and just one way between any two places."""
    random, pitch = np.random.default_rng(seed), corridor + 1
    rooms, walls = (side - 1) // pitch, np.ones((side, side), np.bool_)
    unseen, trail = set(np.ndindex(rooms, rooms)) - {(0, 0)}, [(0, 0)]
    while trail:
        row, column = trail[-1]
        beside = (row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)
        if choices := [room for room in beside if room in unseen]:
            trail.append(choices[random.integers(len(choices))])
            unseen.remove(trail[-1])
            (top, left), (bottom, right) = sorted(trail[-2:])
            passage = walls[top * pitch : (bottom + 1) * pitch, left * pitch : (right + 1) * pitch]
            passage[1:, 1:] = False
        else:
            trail.pop()
    return walls


def movingai_text(walls: np.ndarray) -> str:
    rows = "\n".join("".join(row) for row in np.where(walls, "@", "."))
    return "type octile\nheight {}\nwidth {}\nmap\n".format(*walls.shape) + rows + "\n"


def _report(name: str, walls: np.ndarray, repeats: int) -> None:
    mission = functools.partial(observe, backend="inline")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "drawn.map")
        file.write_text(movingai_text(scattered(4, 0.3)))
        for warming in ("", file):
            mission(map=warming)
        file.write_text(movingai_text(walls))
        set_up = timed(lambda: mission(map=file, steps=1), 1)
        walled, plain = timed(lambda: mission(map=file), repeats), timed(mission, 9)
    print(
        f"{name}: set-up {set_up:.2f} s, mission {walled * 1e3:,.0f} ms, open field "
        f"{plain * 1e3:.0f} ms, {walled / plain:,.1f}x, peak {peak_mib(os.getpid()):.0f} MiB",
        flush=True,
    )


def town() -> None:
    """A warm default mission in a city of 256 cells a side. The target is 10x, after 5 s."""
    _report("city of 256", city(256), 9)


def largest() -> None:
    """The same on the largest maps."""
    _report("city of 1,024", city(1024), 1)
    for percent in (1, 10, 35):
        _report(f"{percent}% random walls", scattered(1024, percent / 100), 1)
    for corridor in (16, 1):
        _report(f"maze with corridors of {corridor}", maze(1024, corridor), 1)


PARTS = (town, largest)

if __name__ == "__main__":
    run_parts(PARTS)
