"""Target observation as a PettingZoo parallel environment. One step of it is one update."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..coordinator.compiling import kernel
from ..coordinator.errors import InputError
from .config import ObservationConfig
from .planners import planner_class
from .planners.planner import Planner, Roster, Views
from .simulation import Observation
from .world import ObservationWorld

try:
    from gymnasium.spaces import Box
    from pettingzoo import ParallelEnv
except ImportError:
    raise ImportError(
        "The environment needs PettingZoo: pip install 'teamwire[pettingzoo]'"
    ) from None

UNSEEN = -1.0  # both coordinates of a target that is out of view
MOST_OBSERVED_POINTS = 50_000_000  # in one step, by all the agents together
_WITHOUT_MEANING = ("Links", "Fewer bytes")  # no message is sent here
Arrays = dict[str, np.ndarray]


class ObservationEnv(ParallelEnv[str, np.ndarray, np.ndarray]):
    """`options` are the inputs of `observe` that describe the world.

    An observation is x and y of the agent, of the other observers from the next one round, and of
    the targets. An action is a destination. Every agent's reward is the mean number of targets
    that the team observed until the next update.
    """

    metadata = {"name": f"teamwire_observation_v{Observation.version}", "render_modes": []}
    render_mode = None
    world: ObservationWorld

    def __init__(self, **options: Any) -> None:
        self.config = config = ObservationConfig.parse(options)
        for name in options:
            if (
                name in ("planner", "subset_size")
                or config.parameters()[name].group in _WITHOUT_MEANING
            ):
                raise InputError(
                    f"The environment has no `{name}`: its agents act directly, and send no "
                    "messages. For a planner, call its `policy`."
                )
        bodies = config.observers + config.targets
        if config.observers * bodies > MOST_OBSERVED_POINTS:
            raise InputError(
                f"Each step would show {config.observers * bodies:,} points, and the limit is "
                f"{MOST_OBSERVED_POINTS:,}. Lower `observers` or `targets`."
            )
        self.possible_agents = [f"observer_{number}" for number in range(config.observers)]
        self.agents = []
        self._numbers = {agent: number for number, agent in enumerate(self.possible_agents)}
        self._corner, self._next_seed = np.array([config.width, config.height]), config.seed
        self.state_space = Box(UNSEEN, np.tile(self._corner, bodies), dtype=np.float64)
        self.observation_spaces = dict.fromkeys(self.possible_agents, self.state_space)
        self.action_spaces = {
            agent: Box(0.0, self._corner, dtype=np.float64) for agent in self.possible_agents
        }

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Arrays, dict[str, Any]]:
        """Start the mission with this seed, or with the one after the last."""
        self._next_seed = self._next_seed if seed is None else seed
        self.config = ObservationConfig.parse(vars(self.config) | {"seed": self._next_seed})
        self.world, self._next_seed = Observation(self.config).world(), self.config.seed + 1
        self.agents = self.possible_agents.copy()
        return self._observations(), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, Any]) -> Any:
        """An agent with no action keeps its destination. One off the field goes to its edge."""
        agents = self.agents
        if not agents:
            raise InputError("No mission is under way. Call `reset` first.")
        if actions:
            self._command(actions)
        start = self.world.step
        stop = min(start + self.config.update_every, self.config.steps)
        self.world.move_until(stop)
        reward = sum(self.world.history.observed[start:stop, 0].tolist()) / (stop - start)
        over = stop == self.config.steps
        self.agents = [] if over else agents
        return (
            self._observations(),
            dict.fromkeys(agents, reward),
            dict.fromkeys(agents, False),
            dict.fromkeys(agents, over),
            {agent: {} for agent in agents},
        )

    def state(self) -> np.ndarray:
        """Everyone's true position."""
        return self.world.bodies.positions[0].flatten()

    def policy(self, planner: Any = "combined", subset_size: int | None = None) -> "PlannerPolicy":
        """A planner as a function from all the observations to all the actions."""
        size = self.config.subset_size if subset_size is None else subset_size
        chosen = {"planner": planner, "subset_size": size}
        return PlannerPolicy(self, ObservationConfig.parse(vars(self.config) | chosen))

    def _command(self, actions: Mapping[str, Any]) -> None:
        try:
            numbers = np.array([self._numbers[agent] for agent in actions], np.int64)
            points = np.array(list(actions.values()), np.float64)
        except (KeyError, ValueError, TypeError):
            numbers = points = np.zeros(0)
        destinations = self.world.bodies.destinations
        if points.shape != (len(numbers), 2) or not _aim(
            numbers, points, self._corner, destinations
        ):
            raise InputError("Actions map agents, such as observer_0, to an x and a y each.")

    def _observations(self) -> Arrays:
        seen = _from_each_observer(self.world.sensed(), self.config.observers)
        return {agent: seen[number] for agent, number in self._numbers.items()}


@kernel
def _aim(
    numbers: np.ndarray, points: np.ndarray, corner: np.ndarray, destinations: np.ndarray
) -> bool:
    """Set these observers' destinations, or none of them if there is a NaN."""
    for value in points.flat:
        if np.isnan(value):
            return False
    for row, observer in enumerate(numbers):
        for axis in range(2):
            destinations[0, observer, axis] = min(max(points[row, axis], 0.0), corner[axis])
    return True


@kernel
def _from_each_observer(sensed: np.ndarray, observers: int) -> np.ndarray:
    seen = np.empty((observers, sensed.size))
    for observer in range(observers):
        for place in range(sensed.shape[1]):
            body = (observer + place) % observers if place < observers else place
            for axis in range(2):
                value = sensed[0, body, axis]
                seen[observer, 2 * place + axis] = UNSEEN if np.isnan(value) else value
    return seen


class PlannerPolicy:
    """Does what `observe` does with the same seed. Each new mission gets a new planner."""

    _planner: Planner

    def __init__(self, env: ObservationEnv, config: ObservationConfig) -> None:
        self._env, self._config, self._world = env, config, None

    def __call__(self, observations: Arrays) -> Arrays:
        env, config = self._env, self._config
        if self._world is not env.world:
            self._world = env.world
            self._planner = planner_class(config.planner)(config, len(config.leaders))
        snapshot = np.array(observations[env.possible_agents[0]], np.float64).reshape(1, -1, 2)
        snapshot[snapshot == UNSEEN] = np.nan
        steered, actions = config.steering(), np.empty((config.observers, 2))
        actions[list(steered)] = np.reshape(list(steered.values()), (-1, 2))
        members = np.delete(np.arange(config.observers), list(steered))
        minds, starts = np.unique(members // config.subset_size, return_index=True)
        roster = Roster(
            runs=np.zeros_like(minds),
            seeds=np.full(len(minds), env.config.seed, np.uint64),
            leaders=minds * config.subset_size,
            minds=minds,
            taken=np.full_like(minds, env.world.step),
            shown=np.zeros_like(minds),
            starts=np.append(starts, len(members)),
            members=members,
        )
        actions[members] = self._planner.plan(Views(snapshot, roster, env.world.step))
        return dict(zip(env.possible_agents, actions, strict=True))
