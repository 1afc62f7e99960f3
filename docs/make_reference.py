"""Writes reference.md from the commands and the declarations of their inputs, and api.md."""

import inspect
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from teamwire.agents import Observation
from teamwire.agents.config import AgentConfig
from teamwire.console.main import COMMANDS, build_app
from teamwire.coordinator import RunConfig
from teamwire.coordinator.engine.run_options import RunOptions
from teamwire.coordinator.inputs.parameters import Parameter
from teamwire.teamsim import TeamSim

PAGE, API_PAGE = Path(__file__).with_name("reference.md"), Path(__file__).with_name("api.md")
INTRODUCTION = """# Reference

Look up an input, a result or a command's option. An input has one name everywhere:
`--sensor-range` is `sensor_range` in Python, TOML, JSON and result columns. *Changed by* says who
may change it in mid-mission. A command exits 2 on bad input and 1 on any other failure. With
`--json`, standard output holds one JSON object and nothing else.

`make reference` writes this page from the code, and [the Python API](api.md) too."""


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headers, ["---"] * len(headers), *rows]
    cells = [[" ".join(str(cell).split()).replace("|", "\\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def inputs(declared: Iterable[Parameter]) -> str:
    def row(p: Parameter) -> list[object]:
        default = "" if p.default in (None, "") else p.default
        return [
            f"`{p.name}`",
            p.help,
            p.allowed,
            default,
            "" if p.changes == "fixed" else p.changes,
        ]

    return table(["Input", "Meaning", "Allowed", "Default", "Changed by"], map(row, declared))


def command(name: str, listed: set[str]) -> str:
    app = build_app(name)[name]
    rows = [
        (f"`{argument.names[0]}`", argument.parameter.help or "")
        for argument in app.assemble_argument_collection(parse_docstring=True)
        if argument.show and argument.field_info.name not in listed
    ]
    description = inspect.getdoc(app.default_command) or ""
    summary, _, examples = description.partition("Example")
    example = "\n".join(re.findall(r"teamwire .*", re.sub(r"\\\n\s*", "", examples)))
    return f"### {name}\n\n{summary.strip()}\n\n```sh skip\n{example}\n```\n\n" + table(
        ["Option", "Meaning"], rows
    )


def reference() -> str:
    shared, running = RunConfig.parameters(), RunOptions.parameters()
    parts, listed = [INTRODUCTION], {"json", *shared, *running}
    for title, simulation in (("Target observation", Observation), ("TeamSim", TeamSim)):
        own = [p for p in simulation.Config.parameters().values() if p != shared.get(p.name)]
        results = [(f"`{name}`", m.label, m.unit) for name, m in simulation.measures.items()]
        parts += [f"## {title}", inputs(own), table(["Result", "Meaning", "Unit"], results)]
        listed |= {p.name for p in own}
    team = AgentConfig.parameters()
    parts += [
        "## Every team of agents",
        inputs(p for p in team.values() if p != shared.get(p.name)),
    ]
    listed |= team.keys()
    parts += ["## Every simulation", inputs(p for p in shared.values() if p.name != "steps")]
    parts += ["## Running one mission", inputs(running.values())]
    parts += ["## Commands", "`observe`, `team` and `run` also take the inputs above."]
    missions = ("observe", "team", "run")
    parts += [command(name, listed if name in missions else {"json"}) for name in COMMANDS]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    from make_api import api

    PAGE.write_text(reference(), encoding="utf-8")
    API_PAGE.write_text(api(), encoding="utf-8")
