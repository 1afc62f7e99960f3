"""The planners, one a file. Each is imported when a run asks for it."""

import importlib
from typing import Any

# A planner's name, which is also its file's, and its class.
BUILT_IN = {
    "kmeans": "KMeans",
    "hill": "HillClimbing",
    "combined": "Combined",
    "random": "Random",
    "stationary": "Stationary",
    "forecast": "Forecast",
    "acmommt": "ForceVectors",
}


def planner_class(planner: str) -> Any:
    """The `Planner` that the input `planner` names."""
    module, name = (planner, BUILT_IN[planner]) if planner in BUILT_IN else ("own", "OwnPlanner")
    return getattr(importlib.import_module(f".{module}", __name__), name)
