"""Builds the test bed, runs its checks and prints their figures: python -m testbed [PART...]"""

import argparse
import importlib.util
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

from . import checks, deployments, measurements, network
from .cluster import Cluster, Failed
from .workloads import WORKLOADS

PARTS: dict[str, Callable[..., Iterator[str]]] = {
    "results": checks.same_results,
    "own-files": checks.own_files,
    "wire": measurements.wire,
    "delay": measurements.delay,
    "job": checks.submitted_job,
    "refusals": checks.refusals,
    "late-node": checks.late_node,
    "crash": checks.crashes,
    "power-cut": checks.power_cuts,
    "slurm": deployments.slurm,
    "autoscaler": deployments.autoscaler,
}
START_THEIR_OWN_RAY = ("slurm", "autoscaler")
FOR_EACH_WORKLOAD = ("results", "crash", "power-cut")


def main() -> int:
    parts = "\n".join(f"  {name:10} {part.__doc__}" for name, part in PARTS.items())
    parser = argparse.ArgumentParser(
        "python -m testbed",
        description="Check Teamwire on a Ray cluster of three nodes in network namespaces.",
        epilog=f"parts:\n{parts}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default, all of them")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=list(WORKLOADS),
        default=list(WORKLOADS),
        help=f"the workloads for {', '.join(FOR_EACH_WORKLOAD)}",
    )
    arguments = parser.parse_args()
    chosen, workloads = arguments.parts or list(PARTS), [WORKLOADS[w] for w in arguments.only]
    if unknown := [name for name in chosen if name not in PARTS]:
        parser.error(f"There is no part {unknown[0]}. Choose from: {', '.join(PARTS)}.")
    if problem := network.missing():
        parser.exit(1, f"{problem}\n")
    if "job" in chosen and not importlib.util.find_spec("aiohttp_cors"):
        parser.exit(1, "The test bed needs Ray's job server: pip install -e '.[cluster]'\n")

    network.isolate()
    cluster, failed = Cluster(job_server="job" in chosen), 0
    for name in chosen:
        print(f"\n{name}: {PARTS[name].__doc__}", flush=True)
        began = time.monotonic()
        try:
            if name not in START_THEIR_OWN_RAY:
                cluster.assemble()
            given = (cluster, workloads) if name in FOR_EACH_WORKLOAD else (cluster,)
            for line in PARTS[name](*given):
                print(f"  {line}", flush=True)
            print(f"  passed in {time.monotonic() - began:.0f} s", flush=True)
        except (Failed, OSError, subprocess.TimeoutExpired) as error:
            failed += 1
            print(f"  FAILED: {error}", flush=True)
    print(f"\n{len(chosen) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
