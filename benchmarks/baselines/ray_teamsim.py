"""The plain TeamSim on two Ray actors, with one pipelined actor call a token."""

import time
from pathlib import Path
from typing import Any

from teamwire.coordinator.cluster.ray_session import connect
from teamwire.coordinator.inputs.where import Where

from .mesa_teamsim import Changes, Ledger, Message, Report, Team
from .teamsim_setup import WARMUP, Inputs

ACTORS = 2


class _CallingTeam(Team):
    """A block of the team whose agents send by calling the receiver's actor."""

    peers: list[Any]
    last_calls: dict[int, Any]

    def post(self, due: int, message: Message) -> None:
        peer = message.dst % ACTORS
        self.last_calls[peer] = self.peers[peer].deliver.remote(due, message)


class Block:
    def __init__(self, position: int, changes: Changes | None, inputs: dict[str, Any]) -> None:
        agents = range(position, Inputs(**inputs).members, ACTORS)
        self.team = _CallingTeam(changes, agents, **inputs)

    def meet(self, peers: list[Any]) -> None:
        self.team.peers = peers

    def deliver(self, due: int, message: Message) -> None:
        Team.post(self.team, due, message)

    def step(self) -> tuple[Report, list[tuple[int, int]], list[Any]]:
        """The report, the opportunities that settle, and the last call to each actor."""
        team = self.team
        team.last_calls = {}
        team.step()
        return team.report, team.setup.settling(team.now), list(team.last_calls.values())


def run(changes: Changes | None = None, **inputs: Any) -> dict[str, float]:
    """What `mesa_teamsim.run` gives, and the wall-clock `seconds` of the run without start-up."""
    ray = connect(Where())
    # Workers import this package from the checkout, wherever the caller was started.
    checkout = {"env_vars": {"PYTHONPATH": str(Path(__file__).parents[2])}}
    actor = ray.remote(num_cpus=0, runtime_env=checkout)(Block)
    blocks = [actor.remote(position, changes, inputs) for position in range(ACTORS)]
    try:
        ray.get([block.meet.remote(blocks) for block in blocks])
        ledger = Ledger(Inputs(**inputs))
        began = time.perf_counter()
        for now in range(WARMUP + ledger.inputs.steps):
            reports, settling, calls = zip(
                *ray.get([block.step.remote() for block in blocks]), strict=True
            )
            # One caller's calls run in order, so its last stands for them all.
            ray.get([call for last_calls in calls for call in last_calls])
            ledger.record(now, list(reports), settling[0])
        return ledger.results() | {"seconds": time.perf_counter() - began}
    finally:
        for block in blocks:
            ray.kill(block)
