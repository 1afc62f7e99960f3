import pandas as pd
import pytest

from examples.gossip import Gossip
from teamwire.console.main import run as command
from teamwire.console.mission_display import _show_result
from teamwire.coordinator import InputError, run, trace
from teamwire.coordinator.inputs.naming import named_spans

NAMES = ["Ada", "[bold]Bo[/]", "Cy, Jr.", "Zoë-2", ":smile:"]
OPTIONS = {"backend": "inline", "members": 5, "steps": 10, "loss": 20, "retries": 1}


class Named(Gossip):
    def names(self):
        return NAMES


def test_names_stand_beside_numbers(tmp_path, capsys):
    result = run(Named, trace=(file := tmp_path / "t.parquet"), **OPTIONS)
    assert result.digest == run(Gossip, **OPTIONS).digest
    assert result.senders["name"].to_pylist() == [*NAMES, None]
    assert all(each["name"] == NAMES[each["sender"]] for each in result.traffic.top_senders)
    rows = pd.read_parquet(file)
    for end in ("sender", "receiver"):
        assert rows[f"{end}_name"].tolist() == [NAMES[number] for number in rows[end]]
    assert trace(file).top_senders == result.traffic.top_senders
    assert trace(file, agent="Zoë-2") == trace(file, agent="3") != trace(file)
    for show in (lambda: _show_result(result, False), lambda: command(["trace", str(file)])):
        show()
        printed = capsys.readouterr().out
        assert all(name in printed for name in NAMES)


@pytest.mark.parametrize(
    ("text", "names", "agents"),
    [
        ("Ada, 3-4", NAMES, [0, 3, 4]),
        ("Cy, Jr.", NAMES, [2]),
        ('Zoë-2, "Cy, Jr."', NAMES, [3, 2]),
        ("1", ["7", "3", "1"], [2]),
        ("2-9,#2", ["7", "3", "1"], [0, 1, 2]),
        ("", NAMES, []),
    ],
)
def test_lists_of_agents(text, names, agents):
    assert [agent for span in named_spans(text, names, "agent") for agent in span] == agents


@pytest.mark.parametrize(
    ("text", "names", "message"),
    [("Adda", NAMES, "no agent is called"), ("0", ["7", "3"], "#0"), ("Ada", None, "numbers")],
)
def test_an_unknown_name_is_refused(text, names, message):
    with pytest.raises(InputError, match=message):
        named_spans(text, names, "agent")
