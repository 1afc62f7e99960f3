"""The tables of a configuration that was found by simulation."""

from typing import Any

from ..workbench.experiments.finding import Finding, Measured
from ..workbench.mission_tables import cell
from .display import note, print_table
from .model_display import print_inputs, rounded


def print_finding(finding: Finding, title: str) -> None:
    config, free, measured = finding.config, finding.free, finding.measured
    print_inputs("For", {name: config[name] for name in finding.given if name not in free})
    if free:
        rows = [(name, str(config[name]), _searched(finding, name)) for name in free]
        print_table(f"{title}, after {finding.runs:,} runs", ["Input", "Value", "Searched"], rows)
    rows = [(name, *_cells(each), finding.outputs[name].unit) for name, each in measured.items()]
    print_table(
        f"Measured on {finding.measured_runs:,} fresh seeds",
        ["Output", "Mean", "95% interval from", "to", "Unit"],
        rows,
    )
    if finding.targets:
        rows = [(name, aim, _cells(measured[name])[0]) for name, aim in finding.targets.items()]
        print_table("Targets", ["Output", "Target", "Measured mean"], rows)
    if finding.limits:
        rows = [
            (str(limit), _cells(measured[limit.name])[0], "yes" if met else "NO")
            for limit, _, _, met in finding.limits
        ]
        print_table("Limits", ["Limit", "Measured mean", "Met"], rows)
    if finding.axes:
        rows = [
            [*(_with_margin(own[name]) for name in finding.axes), *(values[name] for name in free)]
            for values, own in finding.tradeoff
        ]
        print_table("Trade-off, in measured means ± 95%", [*finding.axes, *free], rows)
    for line in finding.notes:
        note(line)


def _searched(finding: Finding, name: str) -> str:
    values = finding.searched[name]
    return ", ".join(values) if isinstance(values[0], str) else f"{values[0]:g} to {values[1]:g}"


def _cells(measured: Measured) -> list[Any]:
    if measured.mean is None:
        return [f"{measured.unfinished:,} did not finish", None, None]
    return rounded(*measured[:3])


def _with_margin(measured: Measured) -> str:
    mean = cell(_cells(measured)[0])
    if measured.mean is None or measured.high is None:
        return mean
    return f"{mean} ± {cell(*rounded(measured.high - measured.mean))}"
