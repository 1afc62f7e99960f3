"""The traffic of a radio case, from one array host: every node offers a message in each step."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from teamwire.coordinator import (
    EVERYONE,
    Channel,
    Host,
    Measure,
    Result,
    RunConfig,
    Simulation,
    World,
    run,
)

MEASURED_CASES = Path(__file__).parent / "baselines" / "ns3_cases.jsonl"


class Case(NamedTuple):
    radio: str
    mbit: float
    bytes: int
    step_ms: float
    steps: int
    positions: Any
    peers: Any  # each node's receiver; None for broadcasts
    velocities: Any = None  # in metres a second
    delivered_share: float | None = None  # as measured in ns-3: the mean of three seeds
    delay_ms: float | None = None

    def share_of(self, receptions: float) -> float:
        nodes = len(self.positions)
        return receptions / (self.steps * nodes * (nodes - 1 if self.peers is None else 1))

    def __str__(self) -> str:
        kind = ("broadcast" if self.peers is None else "unicast") + ", moving" * self.moves
        return f"{self.radio:8} {self.mbit:4g} Mbit/s {len(self.positions):3} nodes, {kind:17}"

    @property
    def moves(self) -> bool:
        return self.velocities is not None


def measured_cases() -> list[Case]:
    return [Case(**json.loads(line)) for line in MEASURED_CASES.read_text().splitlines()]


class Talkers(Host):
    def __init__(self, messages: np.ndarray) -> None:
        self._mail = {"data": messages}

    def step(self, step: int, inbox: dict) -> tuple[dict, None]:
        return self._mail, None


class Field(World):
    def __init__(self, case: Case) -> None:
        self.now = 0
        if case.moves:
            nowhere = [(np.nan, np.nan)]
            self._starts = np.array([[*case.positions, *nowhere]])
            self._strides = np.array([[*case.velocities, *nowhere]]) * case.step_ms / 1000

    def advance(self, step: int, stop: int, inbox: dict, reports: list) -> None:
        self.now = stop

    def locate(self) -> np.ndarray:
        return self._starts + (self.now + 0.5) * self._strides  # in the middle of the step

    def series(self, start: int, stop: int) -> dict:
        return {"step": np.arange(start, stop)[np.newaxis]}


def simulation_of(case: Case) -> type[Simulation]:
    data = Channel("data", [("filling", "u1", (case.bytes,))])

    class Traffic(Simulation):
        name = "traffic"
        Config = RunConfig
        measures = {"step": Measure("Mean step")}
        channels = (data,)
        agents = len(case.positions)
        has_positions = case.moves

        def world(self) -> World:
            return Field(case)

        def host(self, agents: range) -> Host:
            peers = EVERYONE if case.peers is None else case.peers[agents.start : agents.stop]
            return Talkers(data.messages(agents, peers))

    return Traffic


def options_of(case: Case) -> dict[str, Any]:
    options = {"radio": case.radio, "step_ms": case.step_ms, "steps": case.steps}
    options |= {"bitrate": case.mbit} if case.radio == "wifi" else {}
    return options | ({} if case.moves else {"positions": np.array(case.positions)})


def run_case(case: Case, **options: Any) -> Result:
    return run(simulation_of(case), **({"backend": "inline"} | options_of(case) | options))
