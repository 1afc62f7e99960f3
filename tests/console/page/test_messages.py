"""The messages, and users' own agents, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from benchmarks.browser import (
    button,
    choose,
    click_agent,
    field,
    pause_when,
    serving,
    step,
    wait_until_ready,
)
from teamwire.coordinator import trace
from tests.console.page.reading import commands, download, ready, table

pytestmark = pytest.mark.browser
RING = """
from teamwire.agents import Agent
from teamwire.coordinator import parameter


class Ring(Agent):
    members, steps = 4, 30
    gain: int = parameter(1, "What each hop adds.", low=1, high=9, changes="team")

    def start(self):
        self.count, self.note = 0, "<img src=x>"
        if self.id == 0:
            self.send(1, "ball", count=0)

    def on_ball(self, sender, count):
        self.count = count + self.gain
        self.send((self.id + 1) % self.config.members, "ball", count=self.count)

    def report(self):
        return {"count": self.count}
"""


def inspected(page):
    return page.locator(".inspector .sections").inner_text()


def test_three_clicks_lead_from_a_task_served_twice_to_the_lost_message(visit, tmp_path, repeated):
    with serving(
        "ui", "tokens", "--set", "loss=20", "--backend", "inline", folder=tmp_path
    ) as room:
        page = ready(visit(room.url), "1,000")
        inspector, title = page.locator(".inspector"), page.locator(".inspector .title")
        pause_when(page, "A measure rises to", Of="Tasks served twice", Value="1")
        button(page, "Start").click()
        expect(page.locator(".notice.banner")).to_contain_text("Tasks served twice rises to 1")
        paused_at = step(page)

        def follow_the_loss():
            button(inspector, "served_twice").click()
            expect(title).to_have_text("Logged: served_twice")
            inspector.locator("tr.choice").first.click()
            expect(inspector).to_contain_text("likeliest cause first", ignore_case=True)
            task = {name[0]: value[0] for name, value in table(page, ".first")}["task"]
            assert inspector.locator(".arrow", has_text="take").count() >= 2
            inspector.locator(".second tr.choice").first.click()
            expect(inspector).to_contain_text("Lost (loss)")
            return task, title.inner_text(), inspected(page)

        task, name, story = found = follow_the_loss()
        # Only a lost confirmation makes two tokens of one, and the trace has this one.
        sender, receiver = re.fullmatch(r"confirm, (\d+) → (\d+)", name).groups()
        [(command, _)] = commands(page)
        repeated(f"{command} --trace t.parquet", tmp_path)
        sent = re.search(r"Sent in step (\d+)", story)[1]
        lost = trace(tmp_path / "t.parquet", step=sent, fate="lost", where=f"task={task}").rows
        assert ("confirm", int(sender), int(receiver)) in [
            (row["kind"], row["sender"], row["receiver"]) for row in lost
        ]

        def look_at_an_agent():
            click_agent(page, 3)
            expect(inspector).to_contain_text(f"state at step {paused_at}", ignore_case=True)
            expect(page.locator(".side .legend")).to_contain_text("Its own picture")
            button(page, "Back").click()
            expect(inspector).to_contain_text(f"at step {paused_at - 1}", ignore_case=True)
            expect(page.locator(".clock")).to_have_text(f"Step {paused_at - 1} of {paused_at}")
            return table(page, ".second"), page.locator(".sampled").inner_text()

        click_agent(page, 3)
        button(page, "Step").click()
        paused_at += 1
        live = look_at_an_agent()
        button(page, "Recording").click()
        page.get_by_text("Replay now").click()
        expect(page).to_have_title("tokens, replayed · Teamwire")
        page.get_by_role("slider", name="Step").fill(str(paused_at))
        expect(page.locator(".clock")).to_have_text(f"Step {paused_at} of {paused_at}")
        assert follow_the_loss()[:2] == found[:2]
        assert look_at_an_agent() == live


@pytest.mark.own_ray
def test_a_users_agents_get_the_whole_page_and_their_edited_code(visit, tmp_path, repeated):
    (file := tmp_path / "ring.py").write_text(RING)
    with serving("ui", "ring.py:Ring", folder=tmp_path) as room:
        page = ready(visit(room.url))
        inspector = page.locator(".inspector")
        expect(page).to_have_title("ring · Teamwire")
        pause_when(page, "A message is sent", **{"Of agent": "3"})
        button(page, "Start").click()
        expect(inspector.locator(".title")).to_have_text("ball, 2 → 3")
        expect(page.locator(".clock")).to_have_text("Step 3")
        expect(inspector.locator(".arrow")).to_have_count(3)
        click_agent(page, 2)
        expect(inspector).to_contain_text("<img src=x>")
        assert ["count", "2"] in [[name[0], value[0]] for name, value in table(page, ".first")]

        field(page, "gain").fill("5")
        button(page, "Apply").click()
        button(page, "Pause when").click()
        button(page, "Clear").click()
        button(page, "Resume").click()
        expect(page.locator(".notice.banner")).to_contain_text("mission ended after 30 steps")
        [(command, digest)] = commands(page)
        assert command == "teamwire run ring.py:Ring --steps 30 --change 3:gain=5"
        assert repeated(command, tmp_path)["digest"] == digest
        assert download(page, "Save to a file", tmp_path / "ring.rec").stat().st_size

        file.write_text(RING.replace("def report", "def report("))
        button(page, "Restart").click()
        expect(page.locator(".alert.banner")).to_contain_text("does not import")
        renamed = RING.replace('{"count"', '{"tally"').replace(
            "members, steps", "wait: int = parameter(0, 'Unused.')\n    members, steps"
        )
        file.write_text(renamed)
        button(page, "Restart").click()
        expect(page.locator(".chart h3").first).to_have_text("tally", ignore_case=True)
        expect(field(page, "wait")).to_have_value("0")
        expect(field(page, "gain")).to_have_value("5")
        wait_until_ready(page)

        page.get_by_text("What may change").click()
        page.get_by_label("Runs", exact=True).fill("100000")
        button(page, "Find by simulation").click()
        expect(page.locator(".progress")).to_contain_text("of 100,000 runs")
        button(page, "Cancel").click()
        page.get_by_label("Runs", exact=True).fill("16")
        choose(page.locator(".goal .q-select").first, "Less")
        button(page, "Find by simulation").click()
        expect(page.locator(".proposal")).to_contain_text("5 → 1")
        button(page, "Apply the proposal").click()
        expect(page.locator(".command")).to_contain_text("gain=1")
