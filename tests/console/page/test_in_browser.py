"""The control room, in a real browser."""

import re
import subprocess

import psutil
import pytest
from playwright.sync_api import expect

from benchmarks.browser import (
    button,
    choose,
    click_agent,
    field,
    pause,
    run_to,
    serving,
    step,
    wait_for_step,
    wait_until_ready,
)
from teamwire import teamsim, workbench
from teamwire.coordinator import Event, open_recording, save_recording
from tests.console.page.reading import click_field, commands, download, ready, results

pytestmark = pytest.mark.browser
MARKUP = "<img src=x onerror=alert(1)>"
PLANNERS = """
def corner(view):
    return view.positions * 0

def faulty(view):
    return view.positions / (view.step < 20 or None)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside") / "room"
    folder.mkdir()
    (folder / "mine.py").write_text(PLANNERS)
    (folder / "broken.toml").write_text("[[event]]\nstep = 5\nset = { tll = 2 }\n")
    (folder.parent / "elsewhere.py").write_text("raise SystemExit('it was loaded')")
    with teamsim.start(backend="inline", members=30, record=str(folder / "whole.rec")) as mission:
        mission.advance(200)
        save_recording(mission, folder / f"{MARKUP}.rec", [Event(40, MARKUP)])
    whole = (folder / "whole.rec").read_bytes()
    (folder / "cut.rec").write_bytes(whole[: len(whole) // 2])
    return folder


@pytest.fixture(scope="module")
def url(chromium, folder):
    before, options = sorted(folder.iterdir()), "--backend inline --planner mine.py:corner"
    with (folder.parent / "log").open("w+") as log:
        with serving("ui", *options.split(), folder=folder, stderr=log) as server:
            yield server.url
        log.seek(0)
        assert log.read() == ""
    assert sorted(folder.iterdir()) == before


@pytest.mark.own_ray
def test_asking_for_more_reward_on_ray_actors_brings_more(visit, repeated, tmp_path):
    poor = ["--set", "ttl=1", "--set", "role_threshold=90"]
    with serving("ui", *poor, folder=tmp_path, stderr=subprocess.PIPE) as server:
        page = ready(visit(server.url))
        changed_at = run_to(page, 60)
        expect(page.locator(".status")).to_have_text("2 Ray actors")
        expect(page.locator(".wire")).to_contain_text("actor 0 → actor 1")

        button(page, "Find").click()
        expect(page.locator(".tradeoff .option").nth(3)).to_be_attached()
        button(page, "Apply the proposal").click()
        expect(page.locator(".events")).to_contain_text("More reward")
        run_to(page, changed_at + 150)
        after, before = (float(row["Reward"][0]) for row in results(page)[1:])
        assert after > 1.5 * before

        [(command, digest)] = commands(page)
        assert f"--change {changed_at}:role_threshold=" in command
        assert repeated(command, tmp_path)["digest"] == digest
        file = download(page, "Save to a file", tmp_path / "team.rec")
        assert workbench.replay(file, verify=True, backend="inline").verification.matches

        page.close()
        started = psutil.Process(server.process.pid).children(recursive=True)
        server.process.terminate()
        assert server.process.communicate() == ("", "")
        assert server.process.returncode == 0
        assert psutil.wait_procs(started, timeout=20)[1] == []


def test_every_input_is_on_the_form_and_an_edit_shows_its_effect(visit, url):
    page = ready(visit(url + "team"))
    declared = teamsim.TeamConfig.parameters()
    rows = page.locator(".input").evaluate_all("rows => rows.map(row => row.dataset.name)")
    assert sorted(rows) == sorted(declared.keys())
    expect(page.locator(".input[data-name=ttl]")).to_contain_text("hops")
    page.get_by_text("Help").click()
    expect(page.get_by_text(declared["ttl"].help)).to_be_visible()

    field(page, "ttl").fill("8")
    messages = workbench.predict(set={"ttl": 8})["messages_per_agent"].mean
    row = page.locator(".whatif-card tr", has_text="Messages per agent")
    expect(row).to_contain_text(f"{messages:,.0f}")

    page.get_by_text("Links", exact=True).click()
    field(page, "jitter").fill("2")
    expect(page.locator(".whatif-card")).to_contain_text("cannot answer for jitter = 2")
    expect(button(page, "Find by simulation")).to_be_visible()
    expect(button(page, "Find")).to_be_hidden()
    field(page, "loss").fill("20")
    expect(page.locator(".pending")).to_contain_text("Loss")
    run_to(page, 10)
    expect(page.locator(".fates")).to_contain_text("Lost")


def test_a_bad_value_is_marked_and_the_mission_goes_on(visit, url):
    page = ready(visit(url + "team"), "20")
    button(page, "Start").click()
    wait_for_step(page, 1)
    field(page, "ttl").fill("many")
    expect(page.locator(".input[data-name=ttl] .alert")).to_contain_text("from 0 to 30")
    expect(button(page, "Apply")).to_be_disabled()
    page.get_by_label("Limit", exact=True).fill("lots")
    button(page, "Find").click()
    expect(page.locator(".finder .faulty")).to_have_count(1)
    choose(page.locator(".scenario .q-select"), "broken.toml")
    expect(page.locator(".scenario .alert")).to_contain_text("Did you mean ttl")
    wait_for_step(page, step(page) + 5)

    field(page, "ttl").fill("2")
    field(page, "members").fill("40")
    expect(page.locator(".pending")).to_contain_text("Members")
    pause(page)
    button(page, "Restart with these").click()
    expect(page.locator(".command code")).to_contain_text("--members 40 --ttl 2")
    expect(page.locator(".clock")).to_have_text("Step 0")


def test_a_reload_finds_the_mission_and_another_tab_has_its_own(visit, url):
    first = ready(visit(url + "team"))
    reached = run_to(first, 20)
    field(first, "ttl").fill("5")
    expect(first.locator(".pending")).to_be_visible()
    with first.expect_popup() as opened:  # it inherits the tab's storage, as a duplicate does
        first.evaluate("void window.open(location.href)")
    second = ready(opened.value)
    button(second, "Step").click()
    expect(second.locator(".clock")).to_have_text("Step 1")
    expect(field(second, "ttl")).to_have_value("3")

    first.reload()
    expect(first.locator(".clock")).to_have_text(f"Step {reached:,}")
    expect(field(first, "ttl")).to_have_value("5")


def test_a_person_steers_an_observer_and_replays_it(visit, url, folder, repeated, tmp_path):
    page = ready(visit(url + "observation"))
    taken_at = run_to(page, 20)
    click_agent(page, 4, side=1)
    expect(page.locator(".inspector .title")).to_have_text("B: Agent 4")
    button(page, "Steer it").click()
    expect(page.get_by_text("Click where it should go")).to_be_visible()
    click_field(page, 1, 146, 4)
    run_to(page, taken_at + 220)

    shown = commands(page)
    assert ["steer" in command for command, _ in shown] == [False, True]
    assert "--planner mine.py:corner" in shown[0][0]
    assert [repeated(command, folder)["digest"] for command, _ in shown] == [d for _, d in shown]
    file = download(page, "Save B to a file", tmp_path / "steered.rec")
    done = workbench.replay(file, verify=True, backend="inline")
    assert done.verification.matches
    scene = done.recording.scene(done.recording.steps)
    assert scene.observers[4] == pytest.approx((146, 4), abs=1)
    assert scene.steered.nonzero()[0].tolist() == [3, 4, 5]
    button(page, "Hand back").click()
    expect(button(page, "Hand back")).to_be_hidden()

    page.get_by_role("link", name="Replay").click()
    page.locator("input[type=file]").set_input_files(file)
    later = taken_at + 80  # a busy machine pauses late, so no fixed step is after the click
    page.get_by_role("slider", name="Step").fill(str(later))
    observed = done.recording.series["mean_observed"][later - 1]
    expect(page.locator(".score")).to_have_text(f"{observed:.0f} of 24 observed")
    expect(page.locator(".events")).to_contain_text("Steered by hand")
    picture = "document.querySelector('canvas.field').toDataURL()"
    still = page.evaluate(picture)
    button(page, "Play").click()
    wait_for_step(page, later + 5)
    assert page.evaluate(picture) != still


def test_planners_come_only_from_the_folder_and_a_failing_one_is_named(visit, url):
    page = ready(visit(url + "observation"))
    side = page.locator(".side").first

    def enter(planner):
        side.get_by_label("Planner", exact=True).fill(planner)
        side.get_by_label("Planner", exact=True).press("Enter")

    enter("../elsewhere.py:anything")
    expect(side.locator(".alert")).to_contain_text("only files under the folder")
    enter("mine.py:faulty")
    expect(page.locator(".command code").first).to_contain_text("mine.py:faulty")
    button(page, "Start").click()
    expect(page.locator(".alert.banner")).to_contain_text(re.compile("Step 20 .*mine.py, line 6"))
    enter("kmeans")
    expect(page.locator(".alert.banner")).to_be_hidden()
    run_to(page, 30)


def test_a_cut_recording_plays_and_says_so_and_names_stay_text(visit, url, folder):
    page = visit(url + "replay")
    choose(page.locator(".library .q-select"), "cut.rec")
    steps = open_recording(folder / "cut.rec").steps
    assert 0 < steps < 200
    expect(page.locator(".banner").first).to_contain_text(f"cut off or damaged after {steps} steps")
    expect(page.locator(".clock")).to_have_text(f"Step {steps} of {steps}")

    choose(page.locator(".library .q-select"), f"{MARKUP}.rec")
    for place in (".events", ".status", ".command"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator("img[src=x]")).to_have_count(0)
    page.locator("input[type=file]").set_input_files(folder / "mine.py")
    expect(page.locator(".library .alert")).to_contain_text("mine.py is not a Teamwire recording")


def test_the_replay_command_opens_its_recording(visit, folder):
    with serving("replay", "whole.rec", folder=folder) as server:
        page = visit(server.url)
        expect(page.locator(".clock")).to_have_text("Step 200 of 200")
        page.get_by_role("slider", name="Step").fill("120")
        reward = open_recording(folder / "whole.rec").series["reward"][119]
        shown = page.locator(".chart", has_text="Reward").locator(".values")
        expect(shown).to_contain_text(f"{reward:.2f}"[:3])
        page.close()


@pytest.mark.parametrize("view", ["team", "observation"])
def test_a_phone_shows_the_whole_width_and_reaches_the_inputs(visit, url, view):
    page = visit(url + view)
    page.set_viewport_size({"width": 360, "height": 740})
    wait_until_ready(page)
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360")
    expect(page.locator(".inputs")).to_be_hidden()
    button(page, "Inputs").click()
    expect(page.locator(".input").first).to_be_in_viewport()


def test_another_page_can_neither_read_nor_drive_it(chromium, url):
    """The same server under its other name is another site to the browser."""
    attempts = """async (url) => {
        const socket = new WebSocket(
            url.replace("http", "ws") + "_nicegui_ws/socket.io/?EIO=4&transport=websocket");
        const opened = new Promise((settle) => {
            socket.onopen = () => settle(true);
            socket.onerror = () => settle(false);
        });
        return [await opened, await fetch(url + "replay").then((got) => got.ok, () => false)];
    }"""
    with chromium.new_context(bypass_csp=True) as context:
        page = context.new_page()
        page.goto(url + "static/logo.svg")
        assert page.evaluate(attempts, url) == [True, True]
        page.goto(url.replace("127.0.0.1", "localhost") + "static/logo.svg")
        assert page.evaluate(attempts, url) == [False, False]
