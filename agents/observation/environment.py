"""Target observation as a PettingZoo parallel environment. One step of it is one update."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from ...coordinator.compiling import kernel
from ...coordinator.errors import InputError
from ...coordinator.inputs.config import MAX_SEED
from .config import ObservationConfig
from .planners import planner_class
from .planners.planner import Planner, Roster, Views
from .rendering import Window, frame_of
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
# The groups of inputs that mean nothing here, where no message is sent.
_WITHOUT_MEANING = ("Links", "Radio", "Places and time", "Fewer bytes", "Without a base")
Arrays = dict[str, np.ndarray]


class ObservationEnv(ParallelEnv[str, np.ndarray, np.ndarray]):
    """`options` are the inputs of `observe` that describe the world.

    An observation is x and y of the agent, of the other observers from the next one round, and of
    the targets. An action is a destination: from -1 to 1 across the field, or in the field's own
    units with `actions="units"`. Every agent's reward is the mean number of targets that the team
    observed until the next update.
    """

    metadata = {
        "name": f"teamwire_observation_v{Observation.version}",
        "render_modes": ["rgb_array", "human"],
        "render_fps": 10,
    }
    world: ObservationWorld

    def __init__(
        self,
        *,
        actions: Literal["scaled", "units"] = "scaled",
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        if actions not in ("scaled", "units"):
            raise InputError(f'`actions` must be "scaled" or "units", not {actions!r}.')
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(f'`render_mode` must be "rgb_array" or "human", not {render_mode!r}.')
        self.render_mode, self._window = render_mode, None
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
        self._corner = np.array([config.width, config.height])
        self._first_seed, self._seeds = config.seed if "seed" in options else None, None
        self.state_space = Box(UNSEEN, np.tile(self._corner, bodies), dtype=np.float64)
        self.observation_spaces = dict.fromkeys(self.possible_agents, self.state_space)
        origin = scale = self._corner / 2  # a destination is origin + scale * action
        space: Any = (-1.0, 1.0, (2,), np.float32)
        if actions == "units":
            origin, scale = np.zeros(2), np.ones(2)
            space = (0.0, self._corner, (2,), np.float64)
        self._axes = np.array([origin, scale, self._corner], np.float64)
        self.action_spaces = {agent: Box(*space) for agent in self.possible_agents}

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Arrays, dict[str, Any]]:
        """Start the mission that `observe` runs with this seed, which also decides later ones.

        Until it is given a seed, every mission is new, in each copy of the environment too.
        """
        given = self._first_seed if seed is None else seed
        seed = (
            int(np.random.default_rng(self._seeds).integers(MAX_SEED)) if given is None else given
        )
        self.config = ObservationConfig.parse(vars(self.config) | {"seed": seed})
        if given is not None:
            self._first_seed, self._seeds = None, np.random.default_rng(self.config.seed)
        self.world = Observation(self.config).world()
        self.agents = self.possible_agents.copy()
        if self.render_mode == "human":
            self.render()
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
        if self.render_mode == "human":
            self.render()
        return (
            self._observations(),
            dict.fromkeys(agents, reward),
            dict.fromkeys(agents, False),
            dict.fromkeys(agents, over),
            {agent: {} for agent in agents},
        )

    def render(self) -> np.ndarray | None:
        """The field as an image for "rgb_array". For "human", every step shows it in a window."""
        if self.render_mode is None:
            raise InputError('To render, make the environment with `render_mode`="rgb_array".')
        if not hasattr(self, "world"):
            raise InputError("There is nothing to render yet. Call `reset` first.")
        frame = frame_of(self.world.scene(), self.config)
        if self.render_mode == "rgb_array":
            return frame
        self._window = self._window or Window(frame)
        self._window.show(frame, 1 / self.metadata["render_fps"])
        return None

    def close(self) -> None:
        if self._window:
            self._window.close()
        self._window = None

    def action_for(self, destinations: Any) -> np.ndarray:
        """The actions that send observers to these points, given in the field's units."""
        origin, scale, corner = self._axes
        return (np.clip(destinations, 0, corner) - origin) / scale

    def state(self) -> np.ndarray:
        """Everyone's true position; -1 for a target that is not on the field."""
        return np.nan_to_num(self.world.bodies.positions[0].flatten(), nan=-1.0)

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
        if points.shape != (len(numbers), 2) or not _aim(numbers, points, self._axes, destinations):
            raise InputError("Actions map agents, such as observer_0, to an x and a y each.")

    def _observations(self) -> Arrays:
        seen = _from_each_observer(self.world.sensed(), self.config.observers)
        return {agent: seen[number] for agent, number in self._numbers.items()}


@kernel
def _aim(
    numbers: np.ndarray, points: np.ndarray, axes: np.ndarray, destinations: np.ndarray
) -> bool:
    """Set these observers' destinations, or none of them if there is a NaN."""
    for value in points.flat:
        if np.isnan(value):
            return False
    for row, observer in enumerate(numbers):
        for axis in range(2):
            origin, scale, edge = axes[0, axis], axes[1, axis], axes[2, axis]
            destinations[0, observer, axis] = min(max(origin + scale * points[row, axis], 0), edge)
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
        return dict(zip(env.possible_agents, env.action_for(actions), strict=True))
