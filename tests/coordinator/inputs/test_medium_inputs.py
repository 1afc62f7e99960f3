import subprocess
import sys

import pytest

from examples.gossip import Gossip, GossipConfig
from teamwire.coordinator import InputError, Measure, parameter, run
from teamwire.coordinator.studies.batch import columns
from teamwire.teamsim import simulate
from teamwire.workbench.missions import run as run_named


@pytest.mark.parametrize(
    ("inputs", "named"),
    [
        *(({"radio": "wifi", name: 2}, name) for name in ("loss", "latency", "jitter", "retries")),
        *(
            ({"radio": "lora", name: 6}, name)
            for name in ("bandwidth", "queue", "burst", "bitrate")
        ),
        ({"radio": "wifi", "bitrate": 11}, "bitrate"),
        ({"radio": "802.15.4", "duty_cycle": 5}, "duty_cycle"),
        ({"radio": "wifi", "changes": {3: {"loss": 5}}}, "loss"),
        ({"battery": 5}, "battery"),
        ({"network": "nearby"}, "network"),
        ({"radio": "wifi", "network": "nearby", "density": 9}, "density"),
        ({"radio": "wifi", "members": 9, "positions": [(0, 0)] * 4}, "positions"),
    ],
)
def test_an_input_that_would_have_no_effect_is_refused_by_name(inputs, named):
    with pytest.raises(InputError) as refusal:
        simulate(backend="inline", **inputs)
    assert refusal.value.about[0] == named


@pytest.mark.parametrize("inputs", [{"radio_range": 9}, {"positions": [(0, 0)] * 12}])
def test_observation_has_its_own_places_and_no_range_on_a_radio(inputs):
    with pytest.raises(InputError, match=f"`{min(inputs)}`"):
        run_named("observe", backend="inline", radio="wifi", **inputs)


class OwnNames(GossipConfig):
    battery: int = parameter(7, "Theirs.")
    radio: bool = parameter(True, "Theirs.")
    burst: str = parameter("long", "Theirs.")

    @property
    def width(self):
        return 2 * self.members

    def height(self):
        return 3


def test_a_simulation_keeps_the_names_that_it_had_first():
    class Theirs(Gossip):
        Config = OwnNames
        measures = Gossip.measures | {name: Measure(name) for name in ("joules", "receptions")}

    config = OwnNames.parse({"battery": 9, "loss": 5})
    assert (config.width, config.height(), config.radio) == (200, 3, True)
    assert list(config.values())[-5:] == ["members", "rate", "battery", "radio", "burst"]
    assert columns(Theirs, config)["receptions"] is float
    Theirs.measures = Gossip.measures
    theirs, plain = (run(kind, backend="inline", loss=5, steps=9) for kind in (Theirs, Gossip))
    assert theirs.digest == plain.digest and "radio" not in theirs.traffic


def test_a_mission_without_a_radio_lists_and_imports_none_of_it():
    assert not {"radio", "step_ms", "burst"} & GossipConfig.parse({}).values().keys()
    code = (
        "import sys; from teamwire.teamsim import simulate; simulate(backend='inline', steps=1);"
        "assert not [name for name in sys.modules if '.radio' in name]"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
