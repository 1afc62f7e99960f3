"""On Ray, in a browser: the page shows what runs, and its numbers are the command line's."""

import contextlib
import functools
import os
import random
import re
import time

import psutil
import pytest
from playwright.sync_api import expect

from benchmarks.browser import (
    button,
    choose,
    field,
    pause_when,
    run_to,
    serving,
    step,
    wait_until_ready,
)
from teamwire import agents, teamsim
from teamwire.console.page.readings import words
from teamwire.console.page.views.replay import MOST_UPLOAD_BYTES
from teamwire.coordinator import open_recording
from teamwire.coordinator.records import recorder
from teamwire.teamsim.outputs import MEASURES
from tests.console.page.reading import (
    click_field,
    commands,
    download,
    events,
    printed_segments,
    ready,
    results,
    shown_segments,
    table,
)

pytestmark = [pytest.mark.browser, pytest.mark.own_ray]
ACTIONS = int(os.environ.get("TEAMWIRE_PAGE_ACTIONS", 30))  # more, for a longer hunt
PLANNERS = """
import os

def faulty(view):
    return view.positions / (view.step < 30 or None)

def endless(view):
    while view.step >= 10:
        open(os.path.join(os.path.dirname(__file__), f"{os.getpid()}.pid"), "w").close()
    return view.positions
"""
DRIFT = """
settle = 10
start = { members = 60, steps = 130, seed = 9 }
[[event]]
step = 20
until = 80
drift = { detection_rate = 25 }
[[event]]
step = 85
set = { ttl = 2, density = 4, role_threshold = 40, instantiate_rate = 50, template_policy = 90 }
[[event]]
step = 90
label = "Soon after"
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("room")
    (folder / "mine.py").write_text(PLANNERS)
    (folder / "drift.toml").write_text(DRIFT)
    (folder / "broken.toml").write_text("[[event]]\nstep = 5\nset = { tll = 2 }\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recorder, "DENSE_SCENES", 20)  # as thin as they are after many more steps
        agents.observe(backend="inline", steps=400, loss=10, record=str(folder / "long.rec"))
    whole = (folder / "long.rec").read_bytes()
    (folder / "cut.rec").write_bytes(whole[: len(whole) // 2])
    return folder


@pytest.fixture(scope="module")
def url(chromium, folder):
    """Each tab's mission has one actor, since each takes seconds to start."""
    with (folder / "log").open("w+") as log:
        with serving("ui", "--actors", "1", folder=folder, stderr=log) as server:
            yield server.url
        log.seek(0)
        assert log.read() == ""


def scenario(page):
    return page.locator(".scenario .q-select")


def run_to_the_end(page, steps):
    page.locator(".play").click()
    expect(page.locator(".notice.banner")).to_contain_text(f"scenario ended after {steps} steps")
    expect(page.locator(".play")).to_be_disabled()
    expect(page.locator(".segments")).to_contain_text(f"steps 0–{steps - 1}")
    [(command, digest)] = commands(page)
    return command, digest


def names_no_option(page):
    text = page.evaluate("""() => {
        const copy = document.querySelector("#app").cloneNode(true);
        copy.querySelectorAll(".command").forEach((command) => command.remove());
        return copy.textContent + [...copy.querySelectorAll("[title]")].map((e) => e.title);
    }""")
    return re.findall(r".{0,40}--[a-z].{0,40}", text) == []


def test_a_scenario_ends_with_the_commands_segments(visit, url, folder, repeated, tmp_path):
    page = ready(visit(url + "team"), "1,000")
    page.get_by_text("Run", exact=True).click()
    field(page, "seed").fill("5")
    choose(scenario(page), "figure-4")
    expect(field(page, "steps")).to_have_value("250")
    command, digest = run_to_the_end(page, 250)
    assert command.startswith("teamwire team --scenario figure-4 --seed 5 --steps 250")
    printed = repeated(command, folder)
    assert printed["digest"] == digest
    assert shown_segments(page, MEASURES) == printed_segments(printed, MEASURES)

    choose(scenario(page), "broken.toml")
    expect(page.locator(".scenario .alert")).to_contain_text("Did you mean ttl")
    expect(scenario(page)).to_contain_text("figure-4")
    choose(scenario(page), "drift.toml")
    button(page, "Keep this mission").click()
    expect(scenario(page)).to_contain_text("figure-4")
    assert step(page) == 250
    choose(scenario(page), "drift.toml")
    button(page, "Start over").click()
    expect(page.locator(".clock")).to_have_text("Step 0")
    command, _ = run_to_the_end(page, 130)
    assert "--seed 5" in command
    expected = printed_segments(repeated(command, folder), MEASURES)
    assert shown_segments(page, MEASURES) == expected
    assert [steps for steps, *_ in expected][1:4] == ["steps 30–79", "steps 82–84*", "steps 87–89*"]
    assert len(expected) == 5
    listed = events(page)
    assert listed[3][2].count("→") == 5

    file = download(page, "Save to a file", tmp_path / "drift.rec")
    page.get_by_role("link", name="Replay").click()
    page.locator("input[type=file]").set_input_files(file)
    expect(page.locator(".clock")).to_have_text("Step 130 of 130")
    expect(page.locator(".segments")).to_contain_text("Soon after")
    assert (shown_segments(page, MEASURES), events(page)) == (expected, listed)


def test_a_proposal_holds_only_for_its_inputs_and_keeps_its_warning(visit, url):
    page = ready(visit(url + "team"))
    run_to(page, 1)
    limit, problem = page.get_by_label("Limit", exact=True), page.locator(".finder .alert")
    limit.fill("100")
    button(page, "Find").click()
    expect(page.locator(".proposal")).to_contain_text("✓")
    field(page, "detection_rate").fill("28")
    expect(problem).to_contain_text("withdrawn")
    expect(page.locator(".proposal")).to_be_hidden()
    expect(page.locator(".summary")).to_have_text("Detection rate 11\u00a0→\u00a028")

    limit.fill("0.5")
    button(page, "Find").click()
    button(page, "Apply the proposal").click()
    expect(page.locator(".events")).to_contain_text("the limits cannot be met")
    page.reload()
    expect(problem).to_contain_text("No configuration keeps these limits")

    page.get_by_text("Links", exact=True).click()
    field(page, "jitter").fill("2")
    expect(page.locator(".whatif-card")).to_contain_text("cannot answer for jitter = 2")
    assert names_no_option(page)

    page.set_viewport_size({"width": 390, "height": 740})
    for _ in ("with the inputs closed", "and open"):
        page.evaluate("window.scrollTo(0, document.body.scrollHeight)")
        expect(button(page, "Apply")).to_be_in_viewport()
        last, cover = page.locator(".repeat").bounding_box(), page.locator(".inputs").bounding_box()
        assert last["y"] + last["height"] <= cover["y"]
        button(page, "Inputs").click()


def test_the_autopilot_survives_edits_and_follows_its_goal(visit, url, folder, repeated):
    page = ready(visit(url + "team"), "1,000")
    limit, holding = page.get_by_label("Limit", exact=True), page.locator(".holding")
    limit.fill("100")
    field(page, "members").fill("120")
    button(page, "Autopilot").click()
    expect(holding).to_contain_text("≤ 100")
    field(page, "members").fill("100")
    button(page, "Restart").click()
    expect(page.locator(".command")).to_contain_text("--members 100")
    field(page, "members").fill("90")
    expect(page.locator(".pending")).to_be_visible()
    changed_at = run_to(page, 5)
    assert "--members 90" in commands(page)[0][0]
    assert events(page)[0][:2] == (0, "Autopilot on: More reward, Messages per agent ≤ 100")

    limit.fill("40")
    expect(holding).to_contain_text("≤ 40")
    stopped_at = run_to(page, changed_at + 120)
    assert float(results(page)[1]["Messages per agent"][0]) < 50
    [(command, digest)] = commands(page)
    assert repeated(command, folder)["digest"] == digest

    button(page, "Stop autopilot").click()
    field(page, "detection_rate").fill("12")
    button(page, "Apply").click()
    expect(page.locator(".pending")).to_be_hidden()
    button(page, "Autopilot").click()
    expect(page.locator(".events tr").first).to_contain_text("Autopilot on")
    own = [(label, detail) for at, label, detail in events(page) if at == stopped_at][-3:]
    assert own[:2] == [
        ("Autopilot off", ""),
        ("Changed by hand", "Detection rate 11\u00a0→\u00a012"),
    ]
    assert "Detection" not in own[2][1]


def test_planners_that_are_refused_fail_or_never_return(visit, url, folder, tmp_path):
    page = ready(visit(url + "observation"))
    side, banner = page.locator(".side").first, page.locator(".alert.banner")
    planner, size = (side.get_by_label(name, exact=True) for name in ("Planner", "Subset size"))

    def enter(into, text):
        into.fill(text)
        into.press("Enter")

    button(side, "Steer all of subset 2").click()
    expect(page.get_by_text("Click where they should go")).to_be_visible()
    click_field(page, 0, 140, 10)
    field(page, "targets").fill("30")
    expect(page.locator(".pending")).to_be_visible()
    button(page, "Step").click()
    expect(page.locator(".command").first).to_contain_text(re.compile("targets 30.*0:steer=3:1"))
    assert page.locator(".repeat .letter").all_inner_texts() == ["A", "B"]

    enter(size, "99")
    expect(side.locator(".alert")).to_contain_text("only 12 observers")
    expect(size).to_have_value("3")
    (folder / "late.py").write_text("def plan(view:\n")
    enter(planner, "late.py:plan")
    expect(side.locator(".alert")).to_contain_text("does not import")
    expect(planner).to_have_value("combined")
    (folder / "late.py").write_text("def plan(view):\n    return view.positions\n")
    button(page, "Restart").click()
    expect(page.locator(".command").first).to_contain_text("--planner late.py:plan")
    expect(planner).to_have_value("late.py:plan")
    expect(side.locator(".alert")).to_be_hidden()

    enter(planner, "mine.py:faulty")
    expect(page.locator(".command").first).to_contain_text("mine.py:faulty")
    button(page, "Start").click()
    expect(banner).to_contain_text("Step 30 ")
    for letter in "AB":
        saved = open_recording(download(page, f"Save {letter} to a file", tmp_path / "failed.rec"))
        assert (saved.steps, saved.complete, saved.notes) == (30, True, [])

    enter(planner, "mine.py:endless")
    expect(banner).to_be_hidden()
    button(page, "Start").click()
    button(page, "Stop").click()
    expect(banner).to_contain_text("You stopped it after")
    [mark] = folder.glob("*.pid")
    with contextlib.suppress(psutil.NoSuchProcess):
        psutil.Process(int(mark.stem)).wait(30)
    enter(planner, "kmeans")
    expect(banner).to_be_hidden()
    run_to(page, 15)


def test_recordings_open_in_any_order_and_agree_with_themselves(visit, url, folder, tmp_path):
    page = visit(url + "replay")
    library, recording = page.locator(".library .q-select"), open_recording(folder / "long.rec")
    choose(library, "long.rec")
    series, scene = recording.series["mean_observed"], recording.scene
    between = next(at for at in range(300, 400) if scene(at).observed.sum() != series[at - 1])
    page.get_by_role("slider", name="Step").fill(str(between))
    heading = f"{scene(between).observed.sum()} of 24 observed, as at step {scene(between).step}"
    expect(page.locator(".score")).to_have_text(heading)
    page.get_by_role("slider", name="Step").fill("400")
    lost = recording.result["traffic"]["fates"]["lost"]
    expect(page.locator(".fates tr", has_text="Lost")).to_contain_text(str(lost))

    page.locator(".library").scroll_into_view_if_needed()
    page.locator("input[type=file]").set_input_files(folder / "cut.rec")
    expect(page.get_by_text("cut off or damaged")).to_be_in_viewport()
    choose(library, "long.rec")
    expect(page.locator(".status")).to_have_text("long.rec")
    expect(page.locator(".masthead")).to_be_in_viewport()

    page.locator("input[type=file]").set_input_files(folder / "mine.py")
    expect(page.locator(".library .alert")).to_contain_text("is not a Teamwire recording")
    assert names_no_option(page)
    with (huge := tmp_path / "huge.rec").open("wb") as stream:
        stream.truncate(MOST_UPLOAD_BYTES + 1)
    page.locator("input[type=file]").set_input_files(huge)
    expect(page.locator(".library .alert")).to_contain_text("up to 256 MiB")


class Person:
    """Does anything that the team view lets a person do."""

    EDITS = {"ttl": ["1", "4", "x"], "detection_rate": ["6", "20"], "members": ["50", "70"]}

    def __init__(self, page, seed):
        self.page, self.random = page, random.Random(seed)

    def act(self):
        actions = [self.edit, self.edit, self.run, self.run, self.step, self.limit, self.find]
        actions += [self.scenario, self.page.reload]
        names = ("Apply", "Apply", "Discard", "Restart", "Back", "Autopilot", "Autopilot")
        actions += [functools.partial(self.press, name) for name in names]
        self.random.choice(actions)()

    def press(self, name):
        others = {"Apply": "Restart with these", "Autopilot": "Stop autopilot"}
        target = button(self.page, name).or_(button(self.page, others.get(name, name)))
        if is_there := target.is_visible() and target.is_enabled():
            target.click()
        return is_there

    def edit(self):
        name = self.random.choice([*self.EDITS])
        field(self.page, name).fill(self.random.choice(self.EDITS[name]))

    def limit(self):
        self.page.get_by_label("Limit", exact=True).fill(self.random.choice(["60", "90", "150"]))
        self.page.get_by_label("Limit", exact=True).press("Enter")

    def step(self):
        self.press("Step")

    def run(self):
        if self.page.locator(".play").is_enabled():
            reached = int(re.findall(r"\d+", self.page.locator(".clock").inner_text())[-1])
            pause_when(self.page, "The step is", Value=str(reached + self.random.randint(2, 70)))
            self.page.locator(".play").click()
            self.page.get_by_text(re.compile("Paused at step|ended after")).wait_for()

    def find(self):
        if self.press("Find"):
            expect(self.page.locator(".finder .q-spinner")).to_have_count(0)

    def scenario(self):
        name = self.random.choice(["fog", "No scenario"])
        asks = name not in scenario(self.page).inner_text()
        asks &= self.page.locator(".clock").inner_text() != "Step 0"
        choose(scenario(self.page), name)
        if asks:
            button(self.page, "Start over").click()


def at_rest(page):
    """Wait until the page has stopped changing."""
    before = None
    while before != (text := page.locator("#app").text_content()) or "Starting" in text:
        before = text
        time.sleep(0.12)
        wait_until_ready(page)


def check_against_its_command(page, repeat, scratch):
    clock = [int(each) for each in re.findall(r"\d+", page.locator(".clock").inner_text())]
    shown, steps, listed = clock[0], clock[-1], events(page)
    command = page.locator(".command code").text_content()
    if "--scenario" not in command:  # it prints segments if it is told where they begin
        starts = {0, *(at for at, *_ in listed if at < steps)}
        text = "".join(f'[[event]]\nstep = {at}\nlabel = "-"\n' for at in sorted(starts))
        (scratch / "starts.toml").write_text(text)
        command += f" --scenario {scratch / 'starts.toml'}" + " --steps 1" * (not steps)
    printed = repeat(command)

    if shown == steps:
        running = dict(printed["config"])
        for at, changes in printed.get("changes", {}).items():
            running |= changes if int(at) < steps else {}
        just_changed = " ".join(detail for at, _, detail in listed if at == steps)
        for name in ("ttl", "detection_rate", "members", "role_threshold", "instantiate_rate"):
            row = page.locator(f".input[data-name={name}]")
            changes = re.findall(f"{words.label(name)} \\S+\u00a0→\u00a0([^, ]+)", just_changed)
            if not re.search("edited|faulty", row.get_attribute("class")):
                expected = [words.setting(running[name]), *changes][-1]
                assert field(page, name).input_value() == expected, name
        pilots = [label for _, label, _ in listed if re.match("Autopilot (on|now|off)", label)]
        held = page.locator(".holding").text_content().partition(": ")[2].removesuffix(".")
        assert held == ["", *pilots][-1].partition(": ")[2]
    if not steps:
        return
    assert commands(page)[0][1] == printed["digest"]
    whole = results(page)[0]
    assert {name: whole[each.label][0] for name, each in MEASURES.items()} == {
        name: words.number(value) for name, value in printed["results"].items()
    }
    if shown == steps:
        assert shown_segments(page, MEASURES) == printed_segments(printed, MEASURES)
        kinds = {row[0][0]: (row[1][0], row[2][0]) for row in table(page, ".by-kind")[1:-1]}
        assert kinds == {
            kind: (f"{each['messages']:,}", words.size(each["bytes"]))
            for kind, each in printed["traffic"]["by_kind"].items()
        }
    if shown:
        inputs = printed["config"] | {"changes": printed.get("changes"), "backend": "inline"}
        again = teamsim.simulate(**inputs)
        latest = [words.number(again.series[name][shown - 1].as_py()) for name in MEASURES]
        assert page.locator(".values b").all_inner_texts()[: len(MEASURES)] == latest


def test_after_any_actions_the_page_is_what_its_command_prints(
    visit, url, folder, repeated, tmp_path
):
    page = ready(visit(url + "team"), "1,000")
    field(page, "members").fill("60")
    person = Person(page, ACTIONS)
    for _ in range(ACTIONS):
        person.act()
        page.mouse.move(0, 0)  # a chart shows the values under the pointer
        for patience in reversed(range(10)):  # a busy machine may still be at the action
            at_rest(page)
            try:
                check_against_its_command(page, lambda each: repeated(each, folder), tmp_path)
                break
            except (AssertionError, ValueError):
                if not patience:
                    raise
