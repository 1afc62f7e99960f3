"""The inputs that every simulation has: its length, its seed and its links."""

import math
import re
from typing import Any, Self

import numpy as np
import pydantic

from ..errors import InputError
from .medium_inputs import LINKS, MediumInputs
from .parameters import parameter

MAX_STEPS = 10_000_000
MAX_SEED = 2**63 - 1
_AGENT_SPAN = re.compile(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?", re.ASCII)
# What decides these matters on a radio.
_NOT_FOR_RADIOS = {
    "latency": "the channel decides the delay",
    "jitter": "the channel decides the delay",
    "loss": "distance, `shadowing`, `fading` and collisions decide what is lost",
    "retries": "`attempts` says how often a frame is sent",
    "bandwidth": "all share the channel's `bitrate`",
    "queue": "`queue_frames` is the length of the queue",
    "burst": "`shadowing`, `fading` and collisions decide what is lost",
    "link_table": "positions decide who hears whom",
    "medium": "the channel is the medium",
    "radio_range": "`tx_power` and `path_loss` decide the reach",
}


def link_parameter(default: Any, help: str, **facts: Any) -> Any:
    """Declare an input that describes the links; the world may change it in mid-mission."""
    return parameter(default, help, changes="world", group=LINKS, **facts)


def steps_parameter(default: int) -> Any:
    """Declare `steps` with a simulation's own default."""
    return parameter(
        default, "Length of the mission.", unit="steps", low=1, high=MAX_STEPS, group="Run"
    )


class RunConfig(MediumInputs):
    """Everything that decides the course of a run. A simulation adds its own inputs."""

    steps: int = steps_parameter(100)
    seed: int = parameter(0, "Decides every random choice.", low=0, high=MAX_SEED, group="Run")
    latency: int = link_parameter(0, "Delay added to each leg.", unit="steps", low=0, high=10_000)
    jitter: int = link_parameter(
        0, "Most further delay of a message, drawn uniformly.", unit="steps", low=0, high=10_000
    )
    loss: float = link_parameter(
        0.0, "Chance that a transmission is lost.", unit="%", low=0, high=100, decimals=2
    )
    retries: int = link_parameter(
        0, "Most resends of a message that is not acknowledged.", low=0, high=100
    )
    bandwidth: int | None = link_parameter(
        None, "Most that each sender can transmit.", unit="bytes/step", low=1, high=10**12
    )
    queue: int = link_parameter(
        100,
        "Most that a sender holds while it waits for bandwidth; it drops the rest.",
        unit="messages",
        low=1,
        high=1_000_000,
    )
    outage: str = link_parameter("", "Agents whose links are down, such as 0-9,15.")
    partition: str = link_parameter("", "Agents that can reach only one another, such as 0-99.")

    @pydantic.field_validator("outage", "partition")
    @classmethod
    def _names_agents(cls, text: str, info: pydantic.ValidationInfo) -> str:
        try:
            agent_spans(text)
        except ValueError:
            raise ValueError(
                f"`{info.field_name}` must list agents by number, such as 0-9,15, not {text!r}."
            ) from None
        return text

    @pydantic.model_validator(mode="after")
    def _medium_fits(self) -> Self:
        if not (given := self.medium_inputs_given()):
            return self
        self._check_radio()
        for name in self.link_inputs_given() if "radio" in given else ():
            if name in _NOT_FOR_RADIOS:
                raise InputError(
                    f"`{name}` does not apply to a radio, where {_NOT_FOR_RADIOS[name]}. Leave out "
                    f"`{name}` or `radio`.",
                    about=[name, "radio"],
                )
        if "medium" in given:
            self._check_own_medium()
        shortest = math.ceil(100 * self.loss / (100 - self.loss)) / 100 if self.loss < 100 else 1
        if "burst" in given and self.burst and self.burst < shortest:
            raise InputError(
                f"At a `loss` of {self.loss:g}%, bursts last {shortest:g} steps on average even if "
                "only one step lies between them. Raise `burst` to that.",
                about=["burst", "loss"],
            )
        return self

    def link_inputs_given(self) -> list[str]:
        """The inputs of the group Links that are not at their defaults."""
        declared = self.parameters().values()
        return [p.name for p in declared if p.group == LINKS and getattr(self, p.name) != p.default]

    def _check_own_medium(self) -> None:
        kind = self.medium.content.load()
        if not (isinstance(kind, type) and hasattr(kind, "link_inputs") and kind.shared):
            raise InputError(
                f"{self.medium} must be a subclass of teamwire.coordinator.Medium.",
                about=["medium"],
            )
        for name in self.link_inputs_given():
            if name != "medium" and name not in kind.link_inputs:
                raise InputError(
                    f"{self.medium} would ignore `{name}`. Leave it out, or have the medium read "
                    "it from `config` and list it in its `link_inputs`.",
                    about=[name, "medium"],
                )


def agent_spans(text: str) -> list[range]:
    """The agents that a list such as "0-9,15" names."""
    spans = []
    for part in text.split(",") if text.strip() else ():
        match = _AGENT_SPAN.fullmatch(part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
        if not span:
            raise ValueError(part)
        spans.append(span)
    return spans


def agent_mask(text: str, addresses: int) -> np.ndarray:
    """Whether each address is in the list `text`."""
    mask = np.zeros(addresses, np.bool_)
    for span in agent_spans(text):
        mask[span.start : span.stop] = True
    return mask
