"""Rebuilds the results of Polvichai et al. as one HTML report, a section at a time."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ....coordinator.formats.files import writable
from ....coordinator.inputs.where import Where
from ..report import Report
from . import figures, methods, missions
from .lab import FULL, QUICK, Lab, Summary

# Each adds its part to the report, and returns its headline figures.
SECTIONS: list[Callable[[Report, Lab], Summary]] = [
    figures.figure_2,
    figures.figure_3,
    missions.figure_4,
    missions.figure_5,
    missions.ten_scenarios,
    missions.autopilot,
    figures.reward_against_ttl,
    methods.methods_compared,
    methods.shipped_accuracy,
]


class TeamworkReproduction(NamedTuple):
    report: Path
    summary: Summary


def reproduce_teamwork(
    folder: Path, quick: bool, progress: Callable[[int, int, str], None], where: Where
) -> TeamworkReproduction:
    """Write teamwork.html in `folder`. `quick` uses far fewer runs, to show its form."""
    file = writable(folder / "teamwork.html", "out")
    report = Report("Polvichai et al.: a model of team performance")
    report.paragraph(
        "The paper names TeamSim's inputs and outputs but does not define the simulator, so these "
        "are the paper's experiments on Teamwire's own TeamSim. Shapes can be compared with the "
        "paper's; values cannot."
        + " This is a quick report, on too few runs to support its comparisons."
        * quick
    )
    summary: Summary = {}
    for done, section in enumerate(SECTIONS):
        say = functools.partial(progress, done, len(SECTIONS))
        summary |= section(report, Lab(folder, QUICK if quick else FULL, where, say))
    return TeamworkReproduction(report.save(file), summary)
