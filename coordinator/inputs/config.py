"""The inputs that every simulation has: its length, its seed and its links."""

import re
from typing import Any

import numpy as np
import pydantic

from .parameters import Options, parameter

MAX_STEPS = 10_000_000
MAX_SEED = 2**63 - 1
_AGENT_SPAN = re.compile(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?", re.ASCII)


def link_parameter(default: Any, help: str, **facts: Any) -> Any:
    """Declare an input that describes the links; the world may change it in mid-mission."""
    return parameter(default, help, changes="world", group="Links", **facts)


def steps_parameter(default: int) -> Any:
    """Declare `steps` with a simulation's own default."""
    return parameter(
        default, "Length of the mission.", unit="steps", low=1, high=MAX_STEPS, group="Run"
    )


class RunConfig(Options):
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
