"""What `check` asks only of agents: that they read no clock, and rely on no set's order."""

import gc
import os
import pickle
import subprocess
import sys
import time
import types
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import Any

from ..agents.hosting.culprits import line_of
from ..agents.hosting.faults import who
from ..agents.hosting.host import AgentHost
from ..coordinator import running
from ..coordinator.engine.run_options import RunOptions
from ..coordinator.errors import RunError
from ..coordinator.inputs import plugins
from ..coordinator.inputs.packing import packed
from ..coordinator.origins import is_users_module

HASH_SEEDS = ("1", "2", "3")
_CLOCKS = ("time", "monotonic", "perf_counter", "process_time", "thread_time", "clock_gettime")
_READINGS = {
    getattr(time, name)
    for clock in _CLOCKS
    for name in (clock, f"{clock}_ns")
    if hasattr(time, name)
}
_CALENDARS = {"datetime.now", "datetime.utcnow", "datetime.today", "date.today"}
_SORT_IT = "Go through sorted(the_set), or keep the items in a list or a dict."


def reads_a_clock(simulation: Any) -> str | None:
    """Two quick runs may well agree although they read one, so every call is looked at."""
    found: list[str] = []

    def on_event(frame: types.FrameType, event: str, called: Any) -> None:
        is_clock = event == "c_call" and (called in _READINGS or called.__qualname__ in _CALENDARS)
        # A library may time itself, but it is the agent's own line that counts.
        if is_clock and not found and (line := line_of(frame)) and line[1:] == _place(frame):
            member, file, number = line
            found.append(
                f"Step {member.now}: {who(member)} reads a clock in {file}, line {number}, so the "
                "result may depend on the machine. Use self.now, which is the step."
            )

    earlier = sys.getprofile()
    _digest(simulation, steps=1)  # kernels load slowly under a profiler
    sys.setprofile(on_event)
    try:
        _digest(simulation)
    finally:
        sys.setprofile(earlier)
    return found[0] if found else None


def relies_on_a_sets_order(simulation: Any, expected: str) -> str | None:
    with running.open_mission(simulation, RunOptions(backend="inline")) as mission:
        hosts = [station.host for station in mission.placement.stations]  # pyright: ignore
        while not mission.finished:
            for each in _sets_within([*_members(hosts), *getattr(mission.world, "parts", ())]):
                _reorder(each, mission.step)
            mission.advance(1 + mission.step // 8)
        if mission.result().digest != expected:
            return (
                "The result depends on the order of a set that is kept in an attribute, and that "
                f"order changes when a run recovers from a crash. {_SORT_IT}"
            )
    if set(_digests_elsewhere(simulation)) != {expected}:
        return (
            "The result differs in a new process, with another PYTHONHASHSEED. So it depends on "
            f"the order of a set, or on hash() or id(). {_SORT_IT}"
        )
    return None


def _place(frame: types.FrameType) -> tuple[str, int]:
    return frame.f_code.co_filename, frame.f_lineno


def _digest(simulation: Any, steps: int | None = None) -> str:
    with running.open_mission(simulation, RunOptions(backend="inline")) as mission:
        mission.advance(steps)
        return mission.result().digest


def _members(hosts: list[AgentHost]) -> list[Any]:
    return [agent for host in hosts for agent in host.agents]


def _sets_within(members: list[Any]) -> Iterator[set[Any]]:
    waiting, seen = [vars(member) for member in members], set()
    while waiting:
        value = waiting.pop()
        is_code = isinstance(value, type | types.ModuleType | types.FunctionType)
        is_data = hasattr(value, "__len__") or is_users_module(type(value).__module__)
        if is_data and not is_code and gc.is_tracked(value) and id(value) not in seen:
            seen.add(id(value))
            waiting += gc.get_referents(value)
            if isinstance(value, set):
                yield value


def _reorder(items: set[Any], turn: int) -> None:
    """Give it an order that an equal set could have: another history, and another table."""
    backwards, filler = list(items)[::-1], [object() for _ in range(5 ** (turn % 4))]
    items.clear()
    items.update(filler)
    items.difference_update(filler)
    items.update(backwards)


def _digests_elsewhere(simulation: Any) -> list[str]:
    plugins.send_whole(type(simulation))
    job, command = packed(simulation), [sys.executable, "-m", __name__]
    digests = []
    for seed in HASH_SEEDS:
        variables = os.environ | {"PYTHONHASHSEED": seed, "PYTHONPATH": os.pathsep.join(sys.path)}
        ended = subprocess.run(command, input=job, capture_output=True, env=variables, check=False)
        if ended.returncode:
            last_words = ended.stderr.decode(errors="replace").strip().splitlines()[-1:]
            raise RunError(f"With PYTHONHASHSEED={seed}, the run failed: {''.join(last_words)}")
        digests.append(ended.stdout.decode().split()[-1])
        if len(set(digests)) > 1:
            break
    return digests


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        digest = _digest(pickle.load(sys.stdin.buffer))
    print(f"\n{digest}")
