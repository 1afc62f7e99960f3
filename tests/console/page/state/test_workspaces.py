"""What lies behind the page: its folder, its drafts, its missions and its charts' data."""

import asyncio
import contextlib
import random
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teamwire.console.page.readings import timeline
from teamwire.console.page.state import runner
from teamwire.console.page.state.launcher import Launcher
from teamwire.console.page.state.repeat import command
from teamwire.console.page.state.tabs import MOST_MISSIONS, Tabs
from teamwire.coordinator import InputError, RunError

FLIGHTS = ("Autopilot on", "Autopilot now", "Autopilot off")


@pytest.fixture
def tabs(tmp_path, monkeypatch):
    (tmp_path / "room").mkdir()
    monkeypatch.chdir(tmp_path / "room")
    tabs = Tabs(Launcher(backend="inline", set={"members": 20}))
    yield tabs
    tabs.close()


def workspace_of(tabs, simulation, tab="tab"):
    return asyncio.run(tabs.workspace(tab, simulation))[0]


def advance(workspace, steps):
    for _ in range(steps):
        done = workspace.runner.step()
    done.result(100)
    workspace.keep_up()
    return workspace.overviews[0]


@pytest.mark.posix
def test_no_file_outside_the_folder_is_read(tabs, tmp_path, monkeypatch):
    outside, inside = tmp_path / "outside.py", tabs.launcher.folder.path
    outside.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (inside / "link.py").symlink_to(outside)
    (inside / "link.rec").symlink_to(outside)
    monkeypatch.setenv("HOME", str(tmp_path))
    draft = workspace_of(tabs, "observe").draft
    planner = workspace_of(tabs, "observe").simulation.Config.parameters()["planner"]
    for path in (str(outside), "../outside.py", " ../outside.py", "link.py", "~/outside.py"):
        with pytest.raises(InputError, match="only files under the folder"):
            tabs.launcher.load(planner, f"{path}:name")
        draft.edit({"map": path})
        assert "only files under the folder" in draft.faults["map"]
    named = '"../outside.py:name"'
    for text in (
        f"[start]\nplanner = {named}",
        f"[[event]]\nstep = 1\nset = {{ planner = {named} }}",
        'model = "../outside.py"\n[start]\nseed = 1',
    ):
        (inside / "s.toml").write_text(f'simulation = "observe"\n{text}')
        with pytest.raises(InputError, match="only files under the folder"):
            asyncio.run(workspace_of(tabs, "observe").checked_scenario("s.toml"))
    assert tabs.launcher.folder.files(".rec") == []
    assert not (tmp_path / "ran").exists()


def test_a_fault_is_put_on_the_input_that_was_edited(tabs):
    draft = workspace_of(tabs, "team").draft
    draft.edit({"ttl": "4", "preconditions": "2", "outage": "0-99", "bandwidth": " "})
    assert draft.faults.keys() == {"preconditions", "outage"}
    assert draft.changes == {"ttl": 4}
    draft.edit({"preconditions_per_plan": "2", "members": "100"})
    assert draft.faults == {}


@pytest.mark.parametrize("simulation", ["team", "observe"])
def test_nothing_typed_into_a_form_raises(tabs, simulation):
    draft = workspace_of(tabs, simulation).draft
    typed = st.text(max_size=8) | st.floats().map(str) | st.integers(-5, 10**20).map(str)

    @given(st.dictionaries(st.sampled_from(list(draft.parameters)), typed, max_size=12))
    def check(edits):
        draft.discard()
        draft.edit(edits)
        assert all(draft.values[name] == draft.base[name] for name in draft.faults)
        assert draft.changes.keys() <= edits.keys() - draft.faults.keys()

    check()


def test_an_edit_must_suit_both_sides(tabs):
    workspace = workspace_of(tabs, "observe")
    assert asyncio.run(workspace.compare(1, "subset_size", "8"))
    workspace.draft.edit({"supervisors": "2", "observers": "8"})
    assert workspace.draft.faults.keys() == {"supervisors"}
    asyncio.run(workspace.restart())
    advance(workspace, 1)
    assert [each.config["subset_size"] for each in workspace.overviews] == [3, 8]
    assert workspace.draft.faults.keys() == {"supervisors"}


@pytest.mark.parametrize(
    "edits", [{"bandwidth": "900", "outage": "0-3, 7"}, {"instantiation_rule": "local"}]
)
def test_the_command_repeats_changes_and_their_undoing(tabs, repeated, edits):
    workspace = workspace_of(tabs, "team")
    undone = {name: workspace.draft.base[name] for name in edits}
    for values in (edits, undone, edits):
        advance(workspace, 9)
        workspace.draft.edit(values)
        asyncio.run(workspace.apply())
    overview = workspace.overviews[0]
    assert list(overview.changes) == [9, 18, 27]
    assert repeated(command(workspace, overview), ".")["digest"] == overview.digest


def test_a_file_of_tracks_sets_the_length(tabs, repeated):
    rows = [f"{step},{who},{10 + step},{20 + who}" for step in range(12) for who in range(2)]
    (tabs.launcher.folder.path / "my tracks.csv").write_text("\n".join(["step,target,x,y", *rows]))
    workspace = workspace_of(tabs, "observe")
    workspace.draft.edit({"tracks": "my tracks.csv"})
    asyncio.run(workspace.restart())
    overview = advance(workspace, 20)
    assert workspace.runner.finished
    assert repeated(command(workspace, overview), ".")["digest"] == overview.digest


def test_unseen_missions_make_room_and_seen_ones_do_not(tabs, monkeypatch):
    monkeypatch.setattr(runner, "UNWATCHED_SECONDS", 1000)
    workspaces = [workspace_of(tabs, "team", str(tab)) for tab in range(MOST_MISSIONS)]
    with pytest.raises(RunError, match="Close one of them"):
        workspace_of(tabs, "team", "late")
    advance(workspaces[2], 1)
    workspaces[2].controls.watched_at, workspaces[5].controls.watched_at = -3000, -2000
    workspace_of(tabs, "team", "late")
    assert [at for at, each in enumerate(workspaces) if each.closed] == [5]  # never started
    workspace_of(tabs, "team", "later")
    workspaces[0].controls.watched_at = -2000
    assert asyncio.run(tabs.workspace("2", "team"))[1]


def test_a_mission_waits_while_no_tab_shows_it(tabs):
    workspace = workspace_of(tabs, "team")
    workspace.controls.watched_at = -2000
    workspace.runner.run(True).result(100)
    time.sleep(0.3)
    assert workspace.steps == 0
    while workspace.steps == 0:
        workspace.controls.watch()
        time.sleep(0.01)


def test_code_that_never_returns_is_stopped_in_this_process_too(tabs):
    code = "def plan(view):\n while True:\n  try: sum(range(9))\n  except Exception: pass"
    (tabs.launcher.folder.path / "endless.py").write_text(code)
    workspace = workspace_of(tabs, "observe")
    assert asyncio.run(workspace.compare(0, "planner", "endless.py:plan"))
    stuck = workspace.runner
    stuck.look().result(100)
    step = stuck.step()
    while stuck.busy_seconds < 0.3:
        time.sleep(0.01)
    workspace.stop()
    assert step.done() and "You stopped it after 0 steps" in workspace.runner.failure
    stuck.close().result(30)


@given(st.integers(0, 200_000), st.sampled_from([None, 500]))
def test_a_line_stays_short_and_true_however_long_the_mission(length, recent):
    span = timeline.Span.following(length, 250, recent)
    steps, values = timeline.line(np.arange(1.0, length + 1), span)
    assert len(steps) <= timeline.MOST_POINTS + 1
    assert values == pytest.approx(steps, rel=1e-4)
    assert bool(steps) == bool(length)


@pytest.mark.parametrize("seed", range(2))
def test_after_any_actions_the_form_and_the_command_are_what_runs(tabs, repeated, seed):
    chance, workspace = random.Random(seed), workspace_of(tabs, "team")
    draft, form = workspace.draft, workspace.inquiry.form_for(workspace.model, [])

    async def edit():
        name = chance.choice(["ttl", "detection_rate", "members"])
        draft.edit({name: chance.choice(["50", "60"] if name == "members" else ["4", "6", "x"])})

    async def hold():
        form.limits[0]["value"] = chance.choice(["80", "150"])
        with contextlib.suppress(InputError):  # a team that the model does not know
            await workspace.hold(chance.choice([form.goal(), form.goal(), None]))

    async def run():
        await workspace.step()
        advance(workspace, chance.randint(1, 40))

    async def follow():
        await workspace.follow(*await workspace.checked_scenario(chance.choice(["fog", None])))

    async def act():
        for _ in range(25):
            usual = [edit, edit, workspace.apply, workspace.apply, run, run, workspace.restart]
            await chance.choice([*usual, follow, *[hold, hold] * (not workspace.scenario)])()
            workspace.runner.look().result(100)
            workspace.keep_up()
            [overview] = workspace.overviews
            assert draft.base == overview.config
            flights = [turn.label for turn in overview.turns if turn.label.startswith(FLIGHTS)]
            assert bool(workspace.goal) == (["off", *flights][-1][-3:] != "off")
            if overview.steps:
                printed = repeated(command(workspace, overview), ".")
                assert (printed["digest"], printed["results"]) == (
                    overview.digest,
                    overview.results,
                )

    asyncio.run(act())
