"""The radios beside ns-3, and on large fields. ns-3 needs g++ and Debian's libns3-dev."""

import functools
import resource
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import run_parts, timed
from benchmarks.radio_traffic import Case, measured_cases, options_of, run_case, simulation_of
from teamwire.coordinator import run

SCENARIO = Path(__file__).parent / "baselines" / "ns3_radio.cc"
LIBRARIES = ("core", "network", "wifi", "lr-wpan", "mobility", "propagation", "spectrum")
SEEDS = 3
# Radio, Mbit/s, nodes, side of the field, bytes, step in ms, top speed in m/s.
FRESH = (
    ("wifi", 9, 25, 70, 400, 20, 0),
    ("wifi", 12, 16, 110, 900, 15, 0),
    ("wifi", 18, 40, 200, 120, 5, 0),
    ("wifi", 36, 24, 45, 1400, 10, 0),
    ("wifi", 48, 35, 30, 60, 4, 0),
    ("802.15.4", 0.25, 8, 150, 110, 30, 0),
    ("802.15.4", 0.25, 25, 90, 20, 40, 0),
    ("802.15.4", 0.25, 70, 500, 80, 100, 0),
    ("wifi", 6, 30, 120, 300, 20, 20),
    ("wifi", 24, 20, 70, 700, 10, 20),
    ("802.15.4", 0.25, 30, 250, 60, 100, 10),
)
# Those of the measured cases' widest fields: radio, Mbit/s, square metres a node, bytes, ms.
DENSITIES = (("wifi", 6, 450, 270, 20), ("802.15.4", 0.25, 1800, 60, 200))


@functools.cache
def ns3_program() -> Path:
    program = Path(tempfile.gettempdir(), f"teamwire-ns3-{SCENARIO.stat().st_mtime_ns}")
    if not program.exists():
        libraries = [f"-lns3-{name}" for name in LIBRARIES]
        subprocess.run(
            ["g++", "-O2", "-std=c++17", SCENARIO, "-o", program, *libraries], check=True
        )
    return program


def in_ns3(case: Case, seed: int) -> tuple[float, float, float]:
    """The delivered share, the mean delay, and CPU-seconds without loading the program."""
    nodes = len(case.positions)
    velocities = case.velocities if case.moves else np.zeros((nodes, 2))
    peers = np.full(nodes, -1) if case.peers is None else case.peers
    lines = [f"{case.radio} {case.mbit} {case.bytes} {case.step_ms} {case.steps} {seed} {nodes}"]
    for (x, y), (vx, vy), peer in zip(case.positions, velocities, peers, strict=True):
        lines.append(f"{x} {y} {vx} {vy} {peer}")
    done = subprocess.run(
        ns3_program(), input="\n".join(lines), text=True, capture_output=True, check=True
    )
    receptions, delay, seconds = map(float, done.stdout.split())
    return case.share_of(receptions), delay, seconds


def drawn_case(
    kind: tuple, is_broadcast: bool, generator: np.random.Generator, steps: int = 100
) -> Case:
    """Nodes stand uniformly, and a unicast goes to one of the three nearest."""
    from scipy.spatial import KDTree

    radio, mbit, nodes, side, size, step_ms, speed = kind
    places = side * generator.random((nodes, 2))
    nearest = KDTree(places).query(places, 4)[1]
    peers = None if is_broadcast else nearest[range(nodes), generator.integers(1, 4, nodes)]
    velocities = generator.uniform(-speed, speed, (nodes, 2)) if speed else None
    return Case(radio, mbit, size, step_ms, steps, places, peers, velocities)


def fresh_cases() -> Iterator[Case]:
    generator = np.random.default_rng(0)
    return (drawn_case(kind, broadcast, generator) for kind in FRESH for broadcast in (True, False))


def compare(cases: list[Case], seeds: int) -> None:
    """Against a case's own figures if it has any. Both sides are timed in turn."""
    ratios, gaps, delays = [], [], []
    for case in cases:
        simulation, options = simulation_of(case), options_of(case)
        mission = functools.partial(run, simulation, backend="inline", **options)
        ours = [mission(seed=seed).traffic for seed in range(SEEDS)]
        share, delay, seconds = np.mean([in_ns3(case, seed) for seed in range(seeds)], axis=0)
        share, delay = case.delivered_share or share, case.delay_ms or delay
        ratios.append(seconds / timed(mission, 9))
        gaps.append(np.mean([case.share_of(traffic.receptions) for traffic in ours]) - share)
        delays.append(np.mean([traffic.radio.delay_ms.mean for traffic in ours]) / delay - 1)
        print(
            f"{case} share {share:.3f} {gaps[-1]:+.3f}, delay {delay:6.2f} ms {delays[-1]:+4.0%}, "
            f"{seconds:.2f} s in ns-3, {ratios[-1]:3.0f}x",
            flush=True,
        )
    print(
        f"Shares within {np.abs(gaps).max():.3f}; {(np.abs(delays) <= 0.15).sum()} of {len(cases)} "
        f"delays within 15%. {statistics.geometric_mean(ratios):.0f}x as fast as a geometric "
        f"mean, from {min(ratios):.0f}x to {max(ratios):.0f}x."
    )


def measured() -> None:
    """The 20 cases whose figures the tests hold: our error, and a whole warm mission's speed."""
    compare(measured_cases(), 1)


def fresh() -> None:
    """Other rates, sizes and fields, which played no part in building the model."""
    compare([case for case in fresh_cases() if not case.moves], SEEDS)


def moving() -> None:
    """Nodes on straight lines. Ours move once a step, and ns-3's all the time."""
    compare([case for case in fresh_cases() if case.moves], SEEDS)


def wide_case(density: tuple, nodes: int, is_broadcast: bool, steps: int, speed: float = 0) -> Case:
    radio, mbit, area, size, step_ms = density
    kind = radio, mbit, nodes, (area * nodes) ** 0.5, size, step_ms, speed
    return drawn_case(kind, is_broadcast, np.random.default_rng(nodes), steps)


def scale() -> None:
    """100, 1,000 and 10,000 nodes at one density, for 50 steps."""
    for density in DENSITIES:
        for is_broadcast, speed in ((True, 0), (False, 0), (False, 1)):
            cases = [wide_case(density, 10**n, is_broadcast, 50, speed) for n in (2, 3, 4)]
            run_case(cases[0])
            seconds = np.array([timed(functools.partial(run_case, case), 3) for case in cases])
            growth = seconds[1:] / seconds[:-1]
            print(f"{cases[-1]} {seconds.round(3)} s, which grow {growth.round(1)} times")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB")


def cut_off() -> None:
    """What leaving out the weakest signals changes, with 2,000 nodes: by default, and with all."""
    for density in DENSITIES:
        for is_broadcast in (True, False):
            case = wide_case(density, 2000, is_broadcast, 30)
            usual, whole = (run_case(case, weakest_signal=dbm).traffic for dbm in (None, -200))
            delays = [traffic.radio.delay_ms.mean for traffic in (usual, whole)]
            print(
                f"{case} receptions {usual.receptions / whole.receptions - 1:+.2%}, "
                f"delay {delays[0] / delays[1] - 1:+.2%}"
            )


PARTS = (measured, fresh, moving, scale, cut_off)

if __name__ == "__main__":
    run_parts(PARTS)
