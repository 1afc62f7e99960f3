"""The planner that learns how the targets move, and plans for where they will be."""

from .planning import Forecast

__all__ = ["Forecast"]
