"""Where everything stands: on the simulation's field, or else in a layout of its network."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .overview import Overview

MOST_AGENTS = 5000  # that are drawn
MOST_EDGES, MOST_ON_A_RING, MOST_LAID_OUT = 2000, 40, 499  # networkx is quick up to the last
_PLACES = ("agents", "observers", "places")  # a scene may give the agents' under any of these
_POINTS = ("destinations", "things", "gone", "targets")
_FLAGS = ("steered", "observed", "failed")
_NO_EDGES = np.zeros((0, 2), np.int32)


def standing(overview: Overview) -> dict[str, Any]:
    """What seldom changes, as arrays. A map's walls may be megabytes."""
    scene, agents = overview.scene, min(overview.recording.agents, MOST_AGENTS)
    if _places(scene) is not None:
        return {"obstacles": np.reshape(scene.get("obstacles", ()), (-1, 4))}
    edges = np.asarray(scene.get("edges", _NO_EDGES), np.int32).reshape(-1, 2)
    edges = edges[((edges >= 0) & (edges < agents)).all(axis=1)]
    drawn = edges if len(edges) <= MOST_EDGES else _NO_EDGES
    return {"layout": _layout(agents, edges.tobytes()), "edges": drawn}


def moving(overview: Overview) -> dict[str, Any]:
    """The rest, ready to be sent. `agents` is left out where `standing` has a layout."""
    scene, config, places = overview.scene, overview.config, _places(overview.scene)
    picture: dict[str, Any] = {"count": overview.recording.agents, "box": [0, 0, 1, 1]}
    if places is None:
        return picture | {"step": overview.step}
    places = places[:MOST_AGENTS]
    picture |= {"step": scene["step"], "box": _box(config, places)}
    picture["agents"] = points(places, picture["box"])
    picture |= {name: points(scene[name], picture["box"]) for name in _POINTS if name in scene}
    picture |= {
        name: np.ravel(scene[name]).astype(int).tolist() for name in _FLAGS if name in scene
    }
    groups = scene.get("subsets", scene.get("classes", ()))
    picture["groups"] = np.ravel(groups).astype(int).tolist()
    senses = "targets" in scene or len(scene.get("things", ())) + len(scene.get("gone", ()))
    picture["range"] = float(config.get("sensor_range") or 0) if senses else 0
    picture["reach"] = float(scene.get("reach", config.get("radio_range")) or 0)
    picture["load"] = _load(overview)
    return picture


def points(rows: Any, box: list[float]) -> list[Any]:
    """Finer than a pixel. One that is not on the field is None."""
    decimals = 4 - round(math.log10(max(box[2:])))
    found = np.asarray(rows, float).reshape(-1, 2).round(decimals)
    there: Any = np.isfinite(found).all(axis=1).tolist()
    return [point if known else None for point, known in zip(found.tolist(), there, strict=True)]


def heading(overview: Overview) -> str:
    """It is read from the picture, and says so if that is of an earlier step."""
    scene, parts = overview.scene, []
    if "targets" in scene and "observed" in scene:
        present = np.isfinite(scene["targets"].reshape(-1, 2)[:, 0]).sum()
        seen = f"{scene['observed'].sum():,} of {present:,} observed"
        parts.append(seen if scene["step"] else f"{present:,} targets")
    else:
        agents = overview.recording.agents
        parts.append(f"{f'{MOST_AGENTS:,} of ' * (agents > MOST_AGENTS)}{agents:,} agents")
    if _places(scene) is not None and scene["step"] != overview.step:
        parts.append(f"as at step {scene['step']:,}")
    return ", ".join(parts)


def has_field(overview: Overview) -> bool:
    return any(name in overview.scene for name in _PLACES)


def _places(scene: Mapping[str, Any]) -> np.ndarray | None:
    return next((np.reshape(scene[name], (-1, 2)) for name in _PLACES if name in scene), None)


def _box(config: Mapping[str, Any], places: np.ndarray) -> list[float]:
    """Left, bottom, width and height: the field's, or round numbers around the agents."""
    if config.get("width") and config.get("height"):
        return [0, 0, float(config["width"]), float(config["height"])]
    known = places[np.isfinite(places).all(axis=1)]
    if not len(known):
        return [0, 0, 1, 1]
    low, high = known.min(axis=0), known.max(axis=0)
    unit = 2.0 ** math.ceil(math.log2((high - low).max() or 1)) / 8
    side = unit * (math.ceil((high - low).max() / unit) + 2)
    return [*(unit * np.round((low + high - side) / 2 / unit)).tolist(), side, side]


def _load(overview: Overview) -> list[float]:
    """The share of the latest steps for which each radio found the channel busy."""
    scene = overview.scene
    earlier = overview.recording.scene(scene["step"] - 10)
    if "busy_steps" not in scene or not earlier or earlier["step"] >= scene["step"]:
        return []
    busy = scene["busy_steps"].astype(float) - earlier["busy_steps"]
    return (busy / (scene["step"] - earlier["step"])).clip(0, 1).round(2)[:MOST_AGENTS].tolist()


@functools.lru_cache(8)
def _layout(agents: int, edges: bytes) -> np.ndarray:
    """In the unit square. Associates are near one another where that is quick to work out."""
    pairs, numbers = np.frombuffer(edges, np.int32).reshape(-1, 2), np.arange(agents)
    if agents <= MOST_ON_A_RING:
        return 0.5 + 0.44 * _on_circle(2 * np.pi * numbers / agents)
    # The seeds of a sunflower fill a disc evenly, so that each agent can be clicked.
    seeds = np.sqrt((numbers + 0.5) / agents)[:, None] * _on_circle(numbers * np.pi * (3 - 5**0.5))
    if len(pairs) and agents <= MOST_LAID_OUT:
        import networkx
        from scipy.optimize import linear_sum_assignment
        from scipy.spatial.distance import cdist

        graph = networkx.empty_graph(agents)
        graph.add_edges_from(pairs.tolist())
        sprung = np.array([*networkx.spring_layout(graph, seed=0, iterations=30).values()])
        seeds = seeds[linear_sum_assignment(cdist(sprung, seeds, "sqeuclidean"))[1]]
    return 0.5 + 0.48 * seeds


def _on_circle(angles: np.ndarray) -> np.ndarray:
    return np.column_stack([np.sin(angles), np.cos(angles)])
