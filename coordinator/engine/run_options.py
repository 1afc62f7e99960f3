"""How a single mission is run, and how its agents are shared among actors."""

from collections.abc import Mapping
from typing import Any

from ..cluster import actor_pool
from ..cluster.ray_session import Where
from ..contract import Simulation
from ..errors import InputError, RunError, suggest
from ..inputs.parameters import parameter
from ..origins import source_of

MOST_INLINE_HOSTS = 1000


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
    for name in options:
        if name not in inputs and name not in running:
            hint = suggest(name, inputs | running)
            raise InputError(f"There is no option `{name}`. {hint}", about=[name])
    config = simulation.Config.parse({k: v for k, v in options.items() if k in inputs})
    return simulation(config), RunOptions.parse({k: v for k, v in options.items() if k in running})


def share_agents(simulation: Simulation[Any], options: RunOptions) -> tuple[list[int], list[str]]:
    """The bounds of each actor's block of agents, and what the user should know about them."""
    groups, notes = simulation.groups(), []
    actors = options.actors or 1
    if actors > len(groups):
        raise InputError(
            f"`actors` is {actors:,}, but this mission has work for at most {len(groups):,}: "
            "one for each subset or agent."
        )
    if options.backend == "inline" and actors > MOST_INLINE_HOSTS:
        raise InputError(f"Inline, `actors` can be at most {MOST_INLINE_HOSTS:,}, not {actors:,}.")
    if options.backend == "ray":
        capacity = actor_pool.capacity(options)
        capacity.require(actors)
        wanted = min(len(groups), simulation.wanted_actors(capacity.cores))
        actors = options.actors or min(wanted, capacity.comfortable)
        if not options.actors and actors < wanted:
            notes.append(f"This machine carries {actors} actors, not {wanted}: each holds several.")
    firsts = [groups[index * len(groups) // actors] for index in range(actors)]
    bounds = [*firsts, simulation.agents]
    if bounds[0] != 0 or bounds != sorted(set(bounds)):
        raise RunError(
            f"In {source_of(simulation.groups)}: it must list agents in ascending order, from 0."
        )
    return bounds, notes
