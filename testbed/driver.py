"""Runs missions on the head, and pauses so that the counters see their steps and nothing else.

It reads one mission's options a line, prints a line when its actors are warm, waits for a line,
runs the mission, and prints what that took.
"""

import json
import sys
import time

from teamwire.coordinator import running
from teamwire.coordinator.engine.mission import Mission
from teamwire.workbench.simulations import find_simulation

WARM_STEPS = 20


def _totals(mission: Mission) -> dict[str, float]:
    wire = mission.placement.wire.summary()
    links = wire["links"]
    return {
        "steps": mission.step,
        "seconds": time.perf_counter(),
        "rounds": max(link["frames"] for link in links),
        "calls": sum(link["frames"] for link in links if link["receiver"] != "coordinator"),
        "frames": wire["frames"],
        "cross_node_frames": sum(link["frames"] for link in links if link["cross_node"]),
        "cross_node_bytes": wire["cross_node_bytes"],
    }


def main() -> None:
    while line := sys.stdin.readline():
        options = json.loads(line)
        with running.start(find_simulation(options.pop("simulation")), **options) as mission:
            mission.advance(WARM_STEPS)
            print("null", flush=True)
            sys.stdin.readline()
            before = _totals(mission)
            mission.advance()
            taken = {name: total - before[name] for name, total in _totals(mission).items()}
            result = mission.result()
            print(json.dumps(taken | {"wire": result.wire, "digest": result.digest}), flush=True)


if __name__ == "__main__":
    main()
