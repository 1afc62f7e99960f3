"""How a single mission is run, and how its agents are shared among actors."""

from collections.abc import Mapping
from typing import Any

from ..contract import Simulation
from ..errors import InputError, suggest
from ..guards.conformance import refuse_inputs_named
from ..inputs.parameters import parameter
from ..inputs.where import Where


class RunOptions(Where):
    """None of these changes a result, except `step_seconds`."""

    actors: int | None = parameter(
        None,
        "How many actors share the agents. By default one a subset in observation, and by the "
        "cores at hand otherwise. Inline, the blocks of agents stay in one process.",
        low=1,
        high=100_000,
        group="Where it runs",
    )
    step_seconds: float | None = parameter(
        None,
        "Pace the world by the clock; a decision that misses its step arrives late.",
        unit="seconds",
        low=0.0001,
        high=3600,
        group="Where it runs",
    )
    trace: str | None = parameter(
        None, "Write one row a message to this Parquet file.", group="Files"
    )
    record: str | None = parameter(
        None, "Record the mission in this file, for `teamwire replay`.", group="Files"
    )
    record_messages: bool = parameter(
        True,
        "Whether the recording holds messages and agents' states. It is much quicker without.",
        group="Files",
    )
    checkpoint: str | None = parameter(
        None, "Save progress in this folder; the same command then resumes.", group="Files"
    )

    def model_post_init(self, context: Any, /) -> None:
        super().model_post_init(context)
        if self.trace and self.checkpoint:
            raise InputError(
                "`trace` must cover a whole mission, which one resumed from `checkpoint` cannot "
                "give. Drop one of them.",
                about=["trace", "checkpoint"],
            )


def parse_options(
    simulation: type[Simulation[Any]], options: Mapping[str, Any]
) -> tuple[Simulation[Any], RunOptions]:
    """Sort one call's options into the simulation's inputs and how to run it, and check both."""
    inputs, running = simulation.Config.parameters(), RunOptions.parameters()
    refuse_inputs_named(running, simulation)
    for name in options:
        if name not in inputs and name not in running:
            hint = suggest(name, inputs | running)
            raise InputError(f"There is no option `{name}`. {hint}", about=[name])
    config = simulation.Config.parse({k: v for k, v in options.items() if k in inputs})
    return simulation(config), RunOptions.parse({k: v for k, v in options.items() if k in running})
