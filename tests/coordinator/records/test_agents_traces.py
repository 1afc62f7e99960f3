import pyarrow.parquet as pq
import pytest

from teamwire.agents import Agent
from teamwire.agents.protocols import Auction
from teamwire.console.main import run as command
from teamwire.coordinator import InputError, run, trace
from teamwire.coordinator.records import tracing


class Relay(Agent):
    """0 asks 1, whose question to 2 is lost. When it tires of waiting, it asks 3."""

    members = 4

    def start(self):
        if self.id == 0:
            self.send(1, "ask", topic="rain", tags={7, 8})

    def on_ask(self, sender, topic, tags):
        if self.id == 1:
            self.log("asked", topic=topic)
            self.send(2, "ask", topic=topic, tags=[])
            self.log("waiting")
            self.after(3, self.give_up)
        else:
            self.log("answered", score=2.5)

    def give_up(self):
        self.send(3, "ask", topic="sun", tags=[9])


@pytest.fixture(params=[1, 2**30], ids=["many groups", "one group"])
def file(request, tmp_path, monkeypatch):
    monkeypatch.setattr(tracing, "FLUSH_BYTES", request.param)
    inputs = {"backend": "inline", "steps": 8, "outage": "2", "actors": 2}
    traced = run(Relay, trace=str(path := tmp_path / "t.parquet"), **inputs)
    plain = run(Relay, **inputs)
    assert (traced.digest, traced.traffic) == (plain.digest, plain.traffic)
    assert sum(filter(None, pq.read_table(path)["bytes"].to_pylist())) == plain.traffic.bytes
    return path


def ids(file, **query):
    return [row["id"] for row in trace(file, **query).rows]


def test_events_stand_between_the_messages_and_count_as_none(file):
    answer = trace(file)
    assert ids(file) == ["0:0:0", "1:1:log0", "1:1:0", "1:1:log1", "4:1:0", "5:3:log0"]
    assert answer.rows[0]["fields"] == {"topic": "rain", "tags": [7, 8]}
    assert answer.messages == 3 and list(answer.by_fate) == ["delivered", "lost"]


def test_rows_are_filtered_by_field(file):
    assert ids(file, where="topic=rain") == ["0:0:0", "1:1:log0", "1:1:0"]
    assert ids(file, where="topic!=rain,tags=9") == ["4:1:0"]
    assert ids(file, where="score>2") == ids(file, event="answered") == ["5:3:log0"]
    assert ids(file, where="score>3") == [] and len(ids(file, event="*", agent=1)) == 2
    with pytest.raises(InputError, match="Did you mean `topic`"):
        trace(file, where="topik=rain")
    with pytest.raises(InputError, match="takes conditions"):
        trace(file, where="topic")


def test_why_goes_back_through_timers_and_shows_what_was_lost(file, capsys):
    rows = trace(file, why="5:3:log0").rows
    assert [(row["id"], row["role"], row["trigger"]) for row in rows] == [
        ("0:0:0", "chain", "start"),
        ("4:1:0", "chain", "give_up"),
        ("5:3:log0", "chain", "on_ask"),
        ("1:1:0", "lost", "on_ask"),
    ]
    assert command(["trace", str(file), "--why", "4:1:0"]) == 0
    shown = capsys.readouterr().out
    assert "timer give_up, set in step 1, after 0:0:0" in shown and "lost: outage" in shown
    with pytest.raises(InputError, match="has no 9:9:9"):
        trace(file, why="9:9:9")


def test_why_follows_the_copy_that_was_read(tmp_path):
    path = tmp_path / "t.parquet"
    run(Auction, backend="inline", loss=30, retries=1, steps=30, patience=4, trace=str(path))
    last = trace(path, event="sold", limit=99).rows[-1]
    rows = trace(path, why=last["id"]).rows
    offer, accept, _ = [row for row in rows if row["role"] == "chain"][-3:]
    assert offer["receiver"] == accept["sender"] == last["fields"]["robot"]
    assert offer["fate"] == accept["fate"] == "delivered"
    assert {row["fate"] for row in rows if row["role"] == "lost"} == {"lost"}
