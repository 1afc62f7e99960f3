"""Every feature as a command and as a call: python -m benchmarks.features [PART...]"""

import os
import shlex
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

from teamwire.console.main import run

from .harness import TEAMWIRE, command_cost, median_cost, run_parts

STUDY = """simulation = "team"
runs = 2
[fixed]
members = 40
[grid]
instantiation_rule = ["always", "local"]
[sample]
points = {}
ranges = {{ ttl = [1, 6], detection_rate = [3, 30], role_threshold = [0, 90] }}
"""
# In order, as later ones read what earlier ones wrote. {n} is a size that grows tenfold.
FEATURES = (
    ("team --steps {n} --seed 77", 2000),
    ("team --members {n} --density 0 --seed 77", 5000),
    ("team --steps {n} --loss 10 --latency 2 --retries 1 --routing informed", 1000),
    ("team --steps {n} --trace {size}.parquet", 250),
    ("team --steps {n} --record {size}.rec", 500),
    ("observe --steps {n} --seed 77", 5000),
    ("observe --steps {n} --planner forecast", 1500),
    ("sweep {size}.toml --out {size}-runs", 100),
    ("train {size}-runs --out {size}.model", 0),
)
READERS = (
    "trace {size}.parquet --kind ROLE",
    "replay {size}.rec --verify --backend inline",
    "compare {size}-runs --by instantiation_rule",
    "plot {size}-runs --out plot.png",
    "export {size}-runs --out runs.csv",
    "predict --model {size}.model --set ttl=3",
    "configure --model {size}.model --maximize reward --free ttl,role_threshold",
    "explain --model {size}.model",
)
BARE_RAY = """
import os, pathlib, sys
from testbed.plain_ray import quiet_environment
os.environ.update(quiet_environment(pathlib.Path(sys.argv[1])))
import ray
ray.init(address="local", include_dashboard=False, _temp_dir=sys.argv[1])
@ray.remote(num_cpus=0)
class Empty:
    def ready(self): pass
ray.get([actor.ready.remote() for actor in [Empty.remote(), Empty.remote()]])
"""


@contextmanager
def _scratch() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for size, points in (("small", 100), ("large", 1000)):
            Path(f"{size}.toml").write_text(STUDY.format(points))
        yield


def _arguments(template: str, n: int, size: str, *more: str) -> list[str]:
    """Also removes what the command would otherwise resume."""
    if template.startswith("sweep"):
        shutil.rmtree(f"{size}-runs", ignore_errors=True)
    return [*shlex.split(template.format(n=n * (10 if size == "large" else 1), size=size)), *more]


def _call_seconds(arguments: list[str]) -> float:
    """In this process, with imports, kernels and actors warm: what a call from Python costs."""
    with open(os.devnull, "w") as quiet, redirect_stdout(quiet), redirect_stderr(quiet):
        began = time.perf_counter()
        assert run(arguments) == 0, arguments
        return time.perf_counter() - began


def inline() -> None:
    """Seconds as a command and as a warm call, and peak MiB; then each at ten times the size."""
    cases = [(t, n, ["--backend=inline"]) for t, n in FEATURES] + [(t, 0, []) for t in READERS]
    with _scratch():
        for template, n, more in cases:
            small, large = (partial(_arguments, template, n, s, *more) for s in ("small", "large"))
            label = " ".join(small())[:62]
            _call_seconds(small())
            call = _call_seconds(small())
            one, ten = command_cost([TEAMWIRE, *small()]), command_cost([TEAMWIRE, *large()])
            print(
                f"{label:62} {one.seconds:6.2f} {call:6.2f} {one.peak_mib:5.0f} | "
                f"{ten.seconds / one.seconds:4.1f}x, memory {ten.peak_mib / one.peak_mib:.2f}x",
                flush=True,
            )


def on_ray() -> None:
    """Seconds as a command, which starts Ray, and as a warm call; then at ten times the size."""
    cases = [("team --steps {n}", 250), ("observe --steps {n}", 1500), *FEATURES[-2:]]
    with _scratch():
        commands = [command_cost([TEAMWIRE, *_arguments(t, n, "small")]) for t, n in cases]
        for (template, n), command in zip(cases, commands, strict=True):
            _, small, large = (
                _call_seconds(_arguments(template, n, size)) for size in ("small", "small", "large")
            )
            name = template.format(n=n, size="small")
            print(
                f"{name:40} {command.seconds:6.2f} {small:6.2f} | {large / small:4.1f}x", flush=True
            )


def start_up() -> None:
    """Whole commands, in seconds: the median of three, or one run with an empty kernel cache."""
    for arguments in ("--help", "team --backend inline", "observe --backend inline", "predict"):
        command = [TEAMWIRE, *arguments.split()]
        with tempfile.TemporaryDirectory() as cache:
            cold = command_cost(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}).seconds
        print(f"{arguments:26} cold {cold:5.2f}, warm {median_cost(command).seconds:.2f}")


def start_up_on_ray() -> None:
    """`team` against a bare script that starts Ray and two empty actors: medians of three turns."""
    turns = []
    for _ in range(3):
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            cold = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/kernels"}
            bare = command_cost([sys.executable, "-c", BARE_RAY, folder])
            turns.append([bare, *(command_cost([TEAMWIRE, "team"], env=cold) for _ in range(2))])
    bare, cold, warm = (
        statistics.median(c.seconds for c in costs) for costs in zip(*turns, strict=True)
    )
    print(f"bare {bare:.1f} s, team {warm:.1f} s, {warm / bare:.2f}x")
    print(f"with nothing compiled {cold:.1f} s, {cold / bare:.2f}x")


def second_run() -> None:
    """Start-up of the first and the second mission on Ray in one process, in seconds."""
    from teamwire.teamsim import simulate

    print(", ".join(f"{simulate().seconds.startup:.3f}" for _ in range(2)))


PARTS = (start_up, start_up_on_ray, inline, on_ray, second_run)

if __name__ == "__main__":
    run_parts(PARTS)
