"""What must hold on a cluster. Each check yields the lines that it wants printed."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from teamwire.coordinator.version import VERSION

from .cluster import (
    ADDRESS,
    DASHBOARD,
    START_NODE,
    Cluster,
    Command,
    Ended,
    Failed,
    installed,
    is_running,
)
from .network import LOCAL, SHARED, Host, wait_until
from .workloads import OBSERVE, STUDY, SWEEP, TEAM, Workload, on_laptop

REFUSAL_SECONDS = 20  # on a busy machine; Ray's own time-outs are 30 s and more
OTHER_VERSION = "0.0.1"
OWN_FILES = {
    "tuning.py": "GAIN = 3",
    "rules/growth.py": "from tuning import GAIN\ndef grown(value):\n    return value * GAIN % 101",
    "flock.py": """
from teamwire.agents import Agent

class Flock(Agent):
    def start(self):
        self.value = self.id
        self.broadcast("say", value=self.value)

    def on_say(self, sender, value):
        from rules.growth import grown
        self.value = grown(self.value + value)

    def report(self):
        return {"value": self.value}
""",
    "study.toml": f'simulation = "{LOCAL}/flock.py:Flock"\nruns = 12\nfixed = {{ members = 9 }}',
}


def expect(holds: Any, otherwise: str) -> None:
    if not holds:
        raise Failed(otherwise)


def same_results(cluster: Cluster, workloads: Sequence[Workload]) -> Iterator[str]:
    """Each workload gives the laptop's result, and uses all three nodes by default."""
    for host in (*cluster.nodes, cluster.laptop):
        routes = json.loads(host.check("ip", "-json", "route"))
        expect([route["dst"] for route in routes] == ["10.77.0.0/24"], f"a route out: {routes}")
    for workload in workloads:
        by_variable = workload in (OBSERVE, SWEEP)
        words, out = workload.prepare(cluster.laptop)
        command = cluster.teamwire(*words, env={"RAY_ADDRESS": ADDRESS} if by_variable else None)
        for host in cluster.nodes:
            _wait_for_work(command, workload, host)
        ended = command.end()
        wire = _expect_laptops(cluster, workload, ended, out).get("wire")
        expect(not wire or (wire["nodes"], wire["restarts"]) == (3, 0), f"its wire was {wire}")
        placed = f"{wire['processes']} actors" if wire else "tasks"
        yield (
            f"{workload.name}: the laptop's result, from {placed} on 3 nodes, in "
            f"{ended.seconds:.1f} s (joined by {'RAY_ADDRESS' if by_variable else '--address'})"
        )


def own_files(cluster: Cluster) -> Iterator[str]:
    """A user's agent and the modules that it imports run on nodes that lack those files."""
    for name, text in OWN_FILES.items():
        for host in (cluster.head, cluster.laptop):
            host.check("sh", "-c", 'mkdir -p "${0%/*}" && printf %s "$1" >"$0"', LOCAL / name, text)
    mission = ("run", f"{LOCAL}/flock.py:Flock", "--members", 9, "--steps", 20, "--actors", 3)
    there = cluster.teamwire(*mission).end().json()
    here = Command(cluster.laptop, "teamwire", *mission, "--backend=inline", "--json").end().json()
    expect(there["wire"]["nodes"] == 3, f"its wire was {there['wire']}")
    expect(there["digest"] == here["digest"], "the mission differs from the laptop's")
    yield "A mission on 3 nodes gives the laptop's digest"
    swept = cluster.teamwire("sweep", LOCAL / "study.toml", "--out", SHARED / "own").end().json()
    expect((swept["ran"], swept["failed"]) == (12, 0), f"the sweep said {swept}")
    yield "A sweep finishes its 12 runs"


def crashes(cluster: Cluster, workloads: Sequence[Workload]) -> Iterator[str]:
    """Each workload ends with the same result when every process of a worker node is killed."""
    return _losses(cluster, workloads, Host.crash)


def power_cuts(cluster: Cluster, workloads: Sequence[Workload]) -> Iterator[str]:
    """Each workload ends with the same result when a worker node falls silent."""
    return _losses(cluster, workloads, Host.unplug)


def refusals(cluster: Cluster) -> Iterator[str]:
    """A wrong installation, token or address gets one message, soon."""
    worker, team = cluster.worker2, ("team", "--steps", 10)
    for found in (OTHER_VERSION, None):
        with installed(worker, found):
            has = f"Teamwire {found}" if found else "no Teamwire"
            cause = f"{worker.address} has {has}, but this process has {VERSION}"
            yield _refused(f"A node with {has}", cluster.teamwire(*team), 1, cause)
    for case, token, cause in (("No", "", "has no token"), ("A wrong", "0" * 64, "refused")):
        command = cluster.teamwire(*team, env={"RAY_AUTH_TOKEN": token})
        yield _refused(f"{case} token", command, 2, cause)
    command = cluster.teamwire(*team, env={"RAY_AUTH_MODE": "disabled"})
    yield _refused("Authentication turned off", command, 2, "needs a token")
    command = Command(cluster.laptop, "teamwire", *team, "--address", ADDRESS)
    yield _refused("A machine that is no node", command, 2, "is not a node")
    command = cluster.teamwire(*team, env={"RAY_ADDRESS": f"{cluster.worker1.address}:6379"})
    yield _refused("A worker's address", command, 2, "No Ray cluster answers")


def late_node(cluster: Cluster) -> Iterator[str]:
    """A node with another version that joins during a sweep stops it, and is named."""
    late, study = cluster.worker2, SHARED / "long-study.toml"
    late.crash()
    cluster.discard(late)
    study.write_text(STUDY.replace("runs = 1", "runs = 100"))
    with installed(late, OTHER_VERSION):
        command = cluster.teamwire("sweep", study, "--out", SHARED / "long-sweep")
        _wait_for_work(command, SWEEP, cluster.worker1)
        cluster.start_node(late)
        cause = f"{late.address} has Teamwire {OTHER_VERSION}"
        yield _refused("It stops the sweep", command, 1, cause, seconds=3 * REFUSAL_SECONDS)


def submitted_job(cluster: Cluster) -> Iterator[str]:
    """`ray job submit` from a machine outside the cluster runs a mission, given the token."""
    words, out = TEAM.prepare(cluster.laptop)
    options = ("--address", DASHBOARD, "--working-dir", START_NODE.parents[1] / "examples")
    submit = ("ray", "job", "submit", *options, "--", "teamwire", *words, "--json")
    refused = Command(cluster.laptop, *submit, env={"RAY_AUTH_TOKEN": "0" * 64}).end()
    expect(refused.status and "token" in refused.errors, f"with a wrong token: {refused}")
    ended = Command(cluster.laptop, *submit).end()
    expect(ended.status == 0, f"the job failed: {ended.output[-1500:]}{ended.errors[-1500:]}")
    printed = json.JSONDecoder().raw_decode(ended.output, ended.output.index("\n{") + 1)[0]
    wire = _expect_laptops(cluster, TEAM, ended._replace(output=json.dumps(printed)), out)["wire"]
    expect(wire["nodes"] == 3, f"it ran on {wire['nodes']} nodes")
    yield f"{TEAM.name}: the laptop's result in {ended.seconds:.1f} s; a wrong token is refused"


def _losses(
    cluster: Cluster, workloads: Sequence[Workload], lose: Callable[[Host], None]
) -> Iterator[str]:
    victim = cluster.worker2
    for workload in workloads:
        cluster.assemble()
        words, out = workload.prepare(cluster.laptop)
        command = cluster.teamwire(*words)
        _wait_for_work(command, workload, victim)
        _wait_for_work(command, workload, victim, victim.received()[1] + workload.underway)
        lose(victim)
        lost_at = time.monotonic()
        try:
            ended = command.end()
        finally:
            after = time.monotonic() - lost_at
            cluster.discard(victim)
        wire = _expect_laptops(cluster, workload, ended, out).get("wire")
        expect(not wire or wire["restarts"], "the mission ended before the node was lost")
        restarts = f", restarts: {wire['restarts']}" if wire else ""
        yield f"{workload.name}: the laptop's result, {after:.1f} s after the loss{restarts}"


def _wait_for_work(command: Command, workload: Workload, host: Host, packets: int = 0) -> None:
    """Return at a moment when the host is at work, and has received this many packets."""

    def at_work() -> bool:
        if not command.running:
            wire = command.end().json().get("wire", "")
            raise Failed(f"{workload.name} ended before {host.name} had done enough of it. {wire}")
        return host.received()[1] >= packets and is_running(host, workload.task)

    wait_until(at_work, f"work on {host.name}")


def _expect_laptops(cluster: Cluster, workload: Workload, ended: Ended, out: Any) -> dict[str, Any]:
    printed = ended.json()
    same = workload.essence(printed, out) == on_laptop(workload, cluster.laptop)[0]
    expect(same, f"{workload.name} differs from the laptop's result")
    return printed


def _refused(
    case: str, command: Command, status: int, cause: str, seconds: float = REFUSAL_SECONDS
) -> str:
    ended = command.end()
    message = " ".join(ended.errors.split())
    clear = cause in message and "Traceback" not in message and ended.errors.count("\n") == 1
    expect(ended.status == status and clear, f"{case}: exit {ended.status}, {message[-1500:]}")
    expect(ended.seconds < seconds, f"{case}: the message took {ended.seconds:.0f} s")
    return f"{case}, exit {status} after {ended.seconds:.1f} s: {message}"
