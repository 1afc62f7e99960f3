"""What the network really carries, how a delay shows, and what that implies for 100 nodes."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from teamwire.coordinator.formats import frames
from teamwire.teamsim.protocol import TOKENS

from .checks import expect
from .cluster import ADDRESS, Cluster
from .network import SHARED
from .projection import Costs, frames_a_step, project

DELAY_MS = 20  # in each direction
IDLE_SECONDS = 3
TEAM = {"simulation": "team", "members": 500}
MISSIONS = {
    "TeamSim, 500 agents, 3 actors": TEAM,
    "TeamSim, 500 agents, 9 actors": TEAM | {"actors": 9},
    "Observation, 4 actors": {"simulation": "observe", "steps": 10_000},
}


def wire(cluster: Cluster) -> Iterator[str]:
    """The wire ledger's cross-node bytes, beside the interfaces' own counters."""
    with _driver(cluster) as measure:
        runs = {name: measure(options) for name, options in MISSIONS.items()}
        before = cluster.received_bytes()
        time.sleep(IDLE_SECONDS)
        idle = (cluster.received_bytes() - before) / IDLE_SECONDS
    yield (
        "| Mission | Rounds | Cross-node frames | Ledger (MB) | Interfaces (MB) | Ratio "
        "| Added to a frame (bytes) | Calls a round | CPU a call (ms) | Round (ms) |"
    )
    yield "|---" * 10 + "|"
    for name, run in runs.items():
        ledger, counted = run["cross_node_bytes"], run["interface_bytes"]
        expect(0 < ledger < counted, f"{name}: {ledger} bytes in the ledger, {counted} carried")
        run["added_bytes"] = (counted - ledger) / run["cross_node_frames"]
        yield (
            f"| {name} | {run['rounds']:,} | {run['cross_node_frames']:,} | {ledger / 1e6:.2f} "
            f"| {counted / 1e6:.2f} | {counted / ledger:.1f} | {run['added_bytes']:,.0f} "
            f"| {run['calls'] / run['rounds']:.1f} "
            f"| {1000 * run['cpu_seconds'] / run['calls']:.2f} "
            f"| {1000 * run['seconds'] / run['rounds']:.1f} |"
        )
    yield f"Between missions the interfaces carry {idle / 1000:.0f} kB a second."
    few, many, _ = runs.values()
    seen = many["frames"] / many["steps"] / frames_a_step(many["wire"]["processes"])
    expect(0.9 < seen < 1.1, f"the ledger saw {seen:.2f} times the projection's frames")
    pair_ms, pair_bytes = _relaying_costs()
    yield from project(
        Costs(
            call_ms=1000 * many["cpu_seconds"] / many["calls"],
            pair_ms=pair_ms,
            pair_bytes=pair_bytes,
            added_bytes=many["added_bytes"],
            agents_a_node=round(TEAM["members"] / 3),
            agent_bytes=few["cross_node_bytes"] / few["steps"] / TEAM["members"] * 3 / 2,
        )
    )


def _relaying_costs() -> tuple[float, int]:
    """The time to take a frame of two tokens from a reply and put it in a tick; and its head."""
    tokens = np.zeros(2, TOKENS.words)
    frame = frames.encode((1, 500, 50, False, {500: {TOKENS.name: tokens}}))
    reply, began = (
        frames.encode([(peer, frame, 0, 0) for peer in range(10**5)]),
        time.process_time(),
    )
    relayed: dict[int, list[bytes]] = {}
    for peer, inner, _, _ in frames.decode(reply):
        relayed.setdefault(peer % 100, []).append(inner)
    frames.encode(relayed)
    return (time.process_time() - began) / 100, len(frame) - tokens.nbytes


def delay(cluster: Cluster) -> Iterator[str]:
    """A real delay on one worker's link shows in that actor's round trips, and in no result."""
    options = TEAM | {"steps": 120}
    with _driver(cluster) as measure:
        direct = measure(options)
        with cluster.worker2.delayed(DELAY_MS):
            slowed, ahead = measure(options), measure(TEAM | {"latency": 4})
    runs = {"No delay": direct, f"{DELAY_MS} ms each way to one worker": slowed}
    for name, run in (runs | {"The same, with latency 4": ahead}).items():
        medians = ", ".join(f"{median:.1f}" for median in _medians(run))
        step = 1000 * run["seconds"] / run["steps"]
        yield f"{name}: median round trips of the actors {medians} ms; {step:.1f} ms a step"
    expect(direct["digest"] == slowed["digest"], "the delay changed the result")
    *others, slowest = _medians(slowed)
    added = slowest - max(*others, *_medians(direct))
    expect(slowest >= 2 * DELAY_MS and added > DELAY_MS, "the delay does not show")


def _medians(run: dict[str, Any]) -> list[float]:
    trips = [link["round_trip_ms"] for link in run["wire"]["links"]]
    return sorted(trip["p50"] for trip in trips if trip)


@contextmanager
def _driver(cluster: Cluster) -> Iterator[Callable[[dict[str, Any]], dict[str, Any]]]:
    log = SHARED / "driver.log"
    with log.open("w") as errors:
        command = ("python", "-m", "testbed.driver")
        driver = cluster.head.start(*command, stdin=subprocess.PIPE, stderr=errors)

    def ask(request: Any) -> Any:
        print(json.dumps(request), file=driver.stdin, flush=True)
        answer = driver.stdout.readline()
        expect(answer, f"the mission failed: {log.read_text()[-1500:]}")
        return json.loads(answer)

    def measure(options: dict[str, Any]) -> dict[str, Any]:
        ask(options | {"address": ADDRESS})
        cpu, carried = cluster.cpu_seconds(), cluster.received_bytes()
        run = ask("go")
        run["interface_bytes"] = cluster.received_bytes() - carried
        return run | {"cpu_seconds": cluster.cpu_seconds() - cpu}

    try:
        yield measure
    finally:
        driver.communicate()
