"""Users' code as people really write it gives one result everywhere, or is refused by name."""

import os
import subprocess
import sys
import textwrap

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teamwire.agents import Observation
from teamwire.coordinator import InputError, RunError, run, start
from teamwire.coordinator.studies.batch import run_batch
from teamwire.teamsim import simulate
from teamwire.workbench import sweep
from teamwire.workbench.simulations import find_simulation

# Ways to keep a running number for each of `n` agents: set-up, adding `x` for agent `i`, reading.
KEEPING = {
    "list": ("self.a = [0.0] * n", "self.a[i] += x", "self.a[i]"),
    "dict": ("self.b = {}", "self.b[i, 'k'] = self.b.get((i, 'k'), 0) + x", "self.b[i, 'k']"),
    "set": ("self.c = [set() for _ in range(n)]", "self.c[i].add(int(x * 9))", "len(self.c[i])"),
    "text": ("self.d = [''] * n", "self.d[i] += str(x)[-1]", "self.d[i].count('3')"),
    "float32": (
        "self.e = np.float32(0.1)",
        "self.e = self.e * np.float32(1.1) if i == 0 else self.e",
        "self.e * 1.1",
    ),
    "deque": (
        "self.f = defaultdict(lambda: deque(maxlen=3))",
        "self.f[i].append(x)",
        "sum(self.f[i])",
    ),
    "dataclass": (
        "self.g = [Note() for _ in range(n)]",
        "self.g[i].past.append(Pair(x, Mood.UP)); self.g[i].total += x",
        "self.g[i].total + self.g[i].past[0].mood.value",
    ),
    "underscore": ("self._h = np.zeros(n); self._lock = Lock()", "self._h[i] += x", "self._h[i]"),
    "view": (
        "self.i = np.zeros((n, 2), order='F'); self.j = self.i[:, 1]",
        "self.j[i] += x",
        "self.i[i].sum()",
    ),
    "alias": ("self.k = self.l = Counter()", "self.k[i] += 2**70", "self.l[i] // 2**70"),
    "generator": (
        "self.m = [np.random.default_rng([config.seed, a]) for a in agents]",
        "pass",
        "self.m[i].random()",
    ),
    "mode": (
        "self.o = [self.rest] * n",
        "self.o[i] = self.rest if x < 0.2 else halve if x < 0.4 else self.o[i]",
        "self.o[i](x)",
    ),
    "late": ("pass", "self.p = getattr(self, 'p', ()) + (step,) * (i == 0)", "len(self.p)"),
    "shared": ("self.q = sim.table", "self.q[0] += i == 0", "self.q[0]"),
}
REFUSED = {
    "global": (("pass", "pass", "np.random.rand()"), "drew from the global generator"),
    "class": (("pass", "self.log.append(x)", "len(self.log)"), r"Mine\.log, .* has changed"),
    "lock": (("self.r = [Note(Lock())]", "pass", "0"), r"keeps a lock in self\.r\.total"),
}
PROGRAM = """
import enum
from collections import Counter, defaultdict, deque, namedtuple
from dataclasses import dataclass, field
from threading import Lock
import numpy as np
from teamwire.coordinator import Channel, Host, Measure, RunConfig, Simulation, World, draw

NEWS = Channel("news", [("{field}", "f8"), ("padding", "u1")])
Pair = namedtuple("Pair", "x mood")
Mood = enum.Enum("Mood", "UP DOWN")
def halve(x): return x / 2

@dataclass(slots=True)
class Note:
    total: float = 0.0
    past: list = field(default_factory=list)

class Mine(Host):
    log = []
    def __init__(self, sim, agents):
        config, n = sim.config, len(agents)
        self.config, self.sim, self.agents, self.values = config, sim, agents, np.zeros(n)
        self.out = NEWS.messages(np.array(agents), (np.array(agents) + 1) % 6)
        {set_up}
    def rest(self, x): return 0
    def step(self, step, inbox):
        heard = dict(zip(inbox["news"]["dst"].tolist(), inbox["news"]["{field}"].tolist()))
        for i, x in enumerate(draw(self.config.seed, step, self.agents).tolist()):
            {add}
            self.values[i] = heard.get(self.agents[i], 0) / 2 + x + {read}
        self.out["{field}"] = self.values
        return {{"news": self.out}}, self.values

class Ours(World):
    def __init__(self, table): self.kept, self.means, self.table = [], [], table
    def advance(self, step, stop, inbox, reports):
        self.kept.append(reports)
        self.table[0] += 1
        self.means.append(np.mean([np.concatenate(each) for each in self.kept]) + self.table[0])
    def series(self, start, stop): return {{"mean": np.array([self.means[start:stop]])}}

class Sim(Simulation):
    name, Config, measures, channels = "mine", RunConfig, {{"mean": Measure("Mean")}}, (NEWS,)
    agents = 6
    def __init__(self, config):
        super().__init__(config)
        self.table = np.zeros(1)
    def world(self): return Ours(self.table)
    def host(self, agents): return Mine(self, agents)
"""
FIELDS = st.sampled_from(["value", "seq", "sent", "kind", "run", "self"])


def program(folder, habits, field="value"):
    set_up, add, read = zip(*habits, strict=True)
    text = PROGRAM.format(
        set_up="; ".join(set_up), add="; ".join(add), read=" + ".join(read), field=field
    )
    (folder / "mine.py").write_text(text)
    return find_simulation(f"{folder}/mine.py:Sim")


def restored_at(simulation, step, folder, **inputs):
    with start(simulation, checkpoint=folder, **inputs) as mission:
        mission.advance(step)
        mission.rebuild()
    resumed = run(simulation, checkpoint=folder, **inputs)
    assert resumed.notes[0].startswith(f"Resumed from step {step} ")
    return resumed


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(sorted(KEEPING)), min_size=1, unique=True),
    st.none() | st.none() | st.sampled_from(sorted(REFUSED)),
    FIELDS,
    st.tuples(st.integers(0, 99), st.integers(2, 6), st.integers(1, 11)),
)
def test_one_result_or_a_refusal(tmp_path_factory, habits, flaw, field, numbers):
    folder, (seed, hosts, step) = tmp_path_factory.mktemp("careless"), numbers
    habits = [KEEPING[name] for name in habits] + ([REFUSED[flaw][0]] if flaw else [])
    simulation, inputs = program(folder, habits, field), {"backend": "inline", "steps": 12}
    if flaw:
        with pytest.raises(RunError, match=REFUSED[flaw][1]):
            run(simulation, actors=hosts, **inputs)
        return
    single = run(simulation, seed=seed, **inputs)
    assert single.results == run(program(folder, habits), seed=seed, **inputs).results
    row = run_batch(simulation, simulation.Config.parse({"steps": 12}), [seed + 1, seed])[1]
    spread = restored_at(simulation, step, folder / "saved", seed=seed, actors=hosts, **inputs)
    assert row["digest"] == spread.digest == single.digest


@pytest.mark.ray
def test_every_habit_at_once_survives_ray_and_a_restore(tmp_path):
    simulation = program(tmp_path, KEEPING.values(), "seq")
    on_ray = restored_at(simulation, 7, tmp_path / "saved", actors=2, steps=12)
    assert on_ray.digest == run(simulation, backend="inline", steps=12).digest


class Slotted:
    __slots__ = ("_calls", "past")

    def __init__(self):
        self._calls, self.past = 0, []

    def plan(self, view):
        self._calls += 1
        self.past.append(view)
        return (self.past[len(self.past) // 2].targets[:3] + self._calls) % 150


def test_a_planner_with_slots_is_restored(tmp_path):
    inputs = {"backend": "inline", "planner": Slotted, "steps": 80}
    resumed = restored_at(Observation, 45, tmp_path, actors=2, **inputs)
    assert resumed.digest == run(Observation, **inputs).digest


def with_helpers(folder, gain, lazily):
    """A simulation that reads its gain from a package, through another module."""
    (folder / "kit").mkdir(exist_ok=True)
    (folder / "kit" / "values.py").write_text(f"GAIN = {gain}\n")
    (folder / "gains.py").write_text("from kit.values import GAIN\n")
    habit = ("pass", "import gains", "gains.GAIN") if lazily else ("pass", "pass", "gains.GAIN")
    program(folder, [habit])
    file = folder / "mine.py"
    file.write_text(("" if lazily else "import gains") + file.read_text())
    return f"{file}:Sim"


@pytest.mark.parametrize("backend", ["inline", pytest.param("ray", marks=pytest.mark.ray)])
@pytest.mark.parametrize("lazily", [False, True])
def test_an_edited_helper_is_another_program(tmp_path, backend, lazily):
    def mean(gain):
        simulation = find_simulation(with_helpers(tmp_path, gain, lazily))
        return run(simulation, backend=backend, steps=1).results.mean

    assert mean(7) - mean(1) == pytest.approx(6)
    study = {"simulation": with_helpers(tmp_path, 1, lazily), "runs": 1, "fixed": {"steps": 1}}
    saved = {"backend": backend, "checkpoint": tmp_path / "saved"}
    sweep(study, tmp_path / "first", backend=backend)
    with start(find_simulation(study["simulation"]), **saved) as mission:
        mission.rebuild()
    with_helpers(tmp_path, 3, lazily)
    with pytest.raises(InputError, match="differs in `code`"):
        start(find_simulation(study["simulation"]), **saved)
    with pytest.raises(InputError, match="has changed"):
        sweep(study | {"runs": 2}, tmp_path / "first", backend=backend)
    sweep(study, tmp_path / "second", backend=backend)
    first, second = (pd.read_parquet(tmp_path / name)["mean"][0] for name in ("first", "second"))
    assert second - first == pytest.approx(2)


@pytest.mark.ray
def test_a_planners_helper_travels_with_it(tmp_path):
    def corner(x):
        (tmp_path / "places.py").write_text(f"X = {x}")
        (tmp_path / "go.py").write_text("import places\ngo = lambda v: v.positions * 0 + places.X")
        with start(Observation, planner=f"{tmp_path}/go.py:go", actors=2) as mission:
            (tmp_path / "places.py").unlink()
            mission.rebuild()
            mission.advance(1)
            return set(mission.world.scene().destinations.flat)

    assert (corner(1), corner(2)) == ({1}, {2})


def test_a_next_event_that_is_not_later_means_the_next_step():
    class Stuck(Observation):
        def world(self):
            world = super().world()
            world.next_event = lambda step: step
            return world

    inputs = {"backend": "inline", "steps": 35}
    assert run(Stuck, **inputs).digest == run(Observation, **inputs).digest


def test_a_long_quiet_spell_can_be_interrupted():
    def interrupt(step, steps):
        if step:
            raise KeyboardInterrupt

    inputs = {"planner": "stationary", "targets": 10_000, "update_every": 10**6, "steps": 10**6}
    with pytest.raises(KeyboardInterrupt):
        run(Observation, None, interrupt, backend="inline", **inputs)


def test_a_routing_policy_can_be_debugged_in_python(tmp_path):
    policy = """
        def first(token, agent, receivers):
            receivers[0] = agent.associates[token.ttl % 2 + len(agent.leads)]
            {}
            return 1
        """
    for name, line in (("plain", "pass"), ("loud", "print(f'{token!r:.0}', end='')")):
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(policy).format(line))
    inputs = {"backend": "inline", "members": 9, "steps": 5, "routing": f"{tmp_path}/loud.py:first"}
    script = f"from teamwire.teamsim import simulate; print(simulate(**{inputs}).digest)"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.strip() == simulate(**inputs | {"routing": f"{tmp_path}/plain.py:first"}).digest
