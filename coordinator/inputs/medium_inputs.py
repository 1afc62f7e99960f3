"""The inputs that choose and describe the medium, which every simulation has.

Their names are not reserved: a simulation that has its own `width` or `battery` keeps it, and the
medium then takes the default. They are listed among a run's values only where they are in use.
"""

import functools
import inspect
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from ..errors import InputError
from . import plugins
from .parameters import Loaded, Options, parameter
from .positions import positions_parameter
from .table_nodes import addresses_of

WIFI_RATES = (6, 9, 12, 18, 24, 36, 48, 54)
# The inputs that only some radios have.
_RADIOS_OF = {
    "bitrate": ("wifi", "802.15.4"),
    "attempts": ("wifi", "802.15.4"),
    "queue_ms": ("wifi",),
    "spreading_factor": ("lora",),
    "duty_cycle": ("lora",),
}
LINKS, _RADIO, _SETTING = "Links", "Radio", "Places and time"


def _radio(default: Any, help: str, low: float, high: float, unit: str = "", **facts: Any) -> Any:
    help += " By default, the radio's own." * (default is None)
    return parameter(default, help, unit=unit, low=low, high=high, group=_RADIO, **facts)


def _metres(help: str) -> Any:
    return parameter(30.0, help, unit="m", low=1, high=1_000_000, group=_SETTING)


def _load_link_table(data: Any) -> Loaded:
    from .link_tables import load_link_table  # most missions need no reader of tables

    return load_link_table(data)


class MediumInputs(Options):
    burst: float | None = parameter(
        None,
        "Losses on a link come in bursts of this mean length; loss stays their share.",
        unit="steps",
        low=1,
        high=1_000_000,
        changes="world",
        group=LINKS,
    )
    link_table: Any = parameter(
        "",
        "Measured links: a table of each pair's loss or delivery ratio, and optionally latency and "
        "time; or a list of contacts.",
        load=_load_link_table,
        group=LINKS,
    )
    medium: Any = parameter(
        "",
        "Your own medium instead of separate links, as FILE.py:CLASS.",
        load=plugins.loader("teamwire.mediums"),
        group=LINKS,
    )
    radio: Literal["none", "wifi", "802.15.4", "lora"] = parameter(
        "none", "One shared channel instead of separate links.", group=_RADIO
    )
    step_ms: float = parameter(
        100.0,
        "How long a step lasts on the radio, or in a link table's clock times.",
        unit="ms",
        low=0.01,
        high=3_600_000,
        decimals=3,
        group=_SETTING,
    )
    width: float = _metres("Width of the field on which radios stand.")
    height: float = _metres("Height of that field.")
    positions: Any = positions_parameter(_SETTING)
    bitrate: float | None = _radio(None, "Speed of Wi-Fi.", 0.25, 54, "Mbit/s", changes="world")
    tx_power: float | None = _radio(None, "Transmit power.", -60, 60, "dBm", changes="world")
    path_loss: float = _radio(3.0, "Exponent of the loss with distance.", 1, 10, changes="world")
    reference_loss: float = _radio(46.6777, "Path loss at 1 m.", 0, 200, "dB")
    shadowing: float = _radio(
        0.0, "Standard deviation of a pair's lasting further loss.", 0, 30, "dB", changes="world"
    )
    fading: Literal["none", "rayleigh"] = parameter(
        "none", "How a signal varies from frame to frame.", changes="world", group=_RADIO
    )
    wall_loss: float = _radio(5.0, "Loss at each wall of the map.", 0, 200, "dB", changes="world")
    weakest_signal: float | None = _radio(None, "Fainter signals are left out.", -200, -60, "dBm")
    attempts: int | None = _radio(None, "Most transmissions of a frame to one receiver.", 1, 1000)
    queue_frames: int | None = _radio(None, "Length of the queue.", 1, 1_000_000, "frames")
    queue_ms: float | None = _radio(None, "Longest wait in Wi-Fi's queue.", 0.01, 10**9, "ms")
    spreading_factor: int | None = _radio(None, "LoRa's spreading factor.", 7, 12)
    duty_cycle: float | None = _radio(
        None, "Share of the time in which LoRa may send.", 0.01, 100, "%", changes="world"
    )
    listen_mw: float | None = _radio(None, "Power drawn while listening.", 0, 100_000, "mW")
    receive_mw: float | None = _radio(None, "Power drawn while receiving.", 0, 100_000, "mW")
    send_mw: float | None = _radio(None, "Power drawn while sending.", 0, 100_000, "mW")
    battery: float | None = parameter(
        None,
        "What each agent's radio can spend before it falls silent.",
        unit="J",
        low=0,
        high=10**9,
        group=_RADIO,
    )

    def __init_subclass__(cls, **keywords: Any) -> None:
        """A property or method with one of these names stays what it is."""
        super().__init_subclass__(**keywords)
        for name in MediumInputs.model_fields:
            if hasattr(cls, name) and name not in _declared_by_subclasses(cls):
                cls.__annotations__[name] = ClassVar[Any]

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        """These inputs come last, and one that is declared again is listed where it is declared."""
        super().__pydantic_init_subclass__(**keywords)
        fields = cls.model_fields
        for name in [*_declared_by_subclasses(cls), *_inherited_by(cls)]:
            if name in fields:
                fields[name] = fields.pop(name)

    def medium_inputs(self) -> "MediumInputs":
        """These inputs alone, without any that the simulation has taken for itself."""
        given = {name: getattr(self, name) for name in self.medium_inputs_given()}
        return _defaults().model_copy(update=given)

    def medium_inputs_given(self) -> list[str]:
        """Those of them that are not at their defaults."""
        own, usual = vars(self), vars(_defaults())
        return [name for name in _inherited_by(type(self)) if own[name] != usual[name]]

    def all_values(self) -> dict[str, Any]:
        """`values`, and those that it leaves out since they are not in use."""
        return super().values() | self.values()

    def values(self) -> dict[str, Any]:
        given = self.medium_inputs_given()
        if "radio" in given:
            unused = {name for name, radios in _RADIOS_OF.items() if self.radio not in radios}
            unused |= {"burst", "link_table", "medium"}
        else:
            unused = MediumInputs.model_fields.keys() - given
        unused &= {*_inherited_by(type(self))}
        return {name: value for name, value in super().values().items() if name not in unused}

    def check_places(self, agents: int, are_simulated: bool) -> None:
        """Refuse places that do not fit the team, or that it has no use for."""
        for name in self.medium_inputs_given():
            if are_simulated and name in ("width", "height", "positions"):
                raise InputError(
                    f"This simulation places its agents itself. Leave out `{name}`.", about=[name]
                )
            if name == "positions" and len(self.positions.content) - agents not in (0, 1):
                raise InputError(
                    f"{self.positions} has {len(self.positions.content):,} positions, but there "
                    f"are {agents:,} agents. Give one row for each.",
                    about=[name],
                )

    def link_notes(self, agents: int, names: Sequence[str] | None) -> list[str]:
        """What was assumed about a link table. One that does not fit the team is refused."""
        if "link_table" not in self.medium_inputs_given():
            return []
        return addresses_of(self.link_table, agents, names)[1]

    def _check_radio(self) -> None:
        inputs = self.medium_inputs()
        for name in self.medium_inputs_given():
            if inputs.radio == "none" and inputs.parameters()[name].group == _RADIO:
                raise InputError(
                    f"`{name}` describes a radio. Choose one with `radio`, or leave it out.",
                    about=[name, "radio"],
                )
            if name in _RADIOS_OF and inputs.radio not in _RADIOS_OF[name]:
                raise InputError(
                    f"`{name}` is for {' and '.join(_RADIOS_OF[name])}, and `radio` is "
                    f"{inputs.radio}. Leave it out.",
                    about=[name, "radio"],
                )
        rates = WIFI_RATES if inputs.radio == "wifi" else (0.25,)
        if inputs.bitrate not in (None, *rates):
            raise InputError(
                f"`bitrate` is {inputs.bitrate:g}, but {inputs.radio} sends at "
                f"{', '.join(map(str, rates))} Mbit/s. Choose from that.",
                about=["bitrate", "radio"],
            )


@functools.cache
def _defaults() -> MediumInputs:
    return MediumInputs.model_construct()


def _declared_by_subclasses(cls: type) -> list[str]:
    subclasses = [each for each in reversed(cls.__mro__) if each not in MediumInputs.__mro__]
    return list(dict.fromkeys(n for each in subclasses for n in inspect.get_annotations(each)))


@functools.cache
def _inherited_by(cls: type) -> list[str]:
    declared = _declared_by_subclasses(cls)
    return [name for name in MediumInputs.model_fields if name not in declared]
