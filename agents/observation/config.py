"""The inputs of target observation. The defaults are those of Luke et al."""

import hashlib
import re
from typing import Any, Literal, Self

from ...coordinator.errors import InputError
from ...coordinator.inputs import plugins
from ...coordinator.inputs.config import MAX_STEPS, RunConfig, steps_parameter
from ...coordinator.inputs.parameters import Loaded, parameter
from ..field.geometry import MAX_LENGTH
from ..field.inputs import map_parameter, range_parameter, shape_from_map, side_parameter
from .planners import BUILT_IN
from .track_fit import Fit

MAX_OBSERVERS, MAX_TARGETS = 10_000, 100_000
_WORLD, _MESSAGES, _PEERS = "Harder worlds", "Fewer bytes", "Without a base"
SHARE_RULES = ("periodic", "surprise")
TOLERANCE_IN_RANGES = 0.35
PICTURE_BYTES = 128  # that an observer needs for each body
MAX_SNAPSHOT_BYTES = 2**30  # all the snapshots that are under way at one time
_NUMBER = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*"
_STEERING = re.compile(rf"\s*(\d{{1,9}})\s*:{_NUMBER},{_NUMBER}", re.ASCII)


def _speed(default: float, help: str) -> Any:
    return parameter(default, help, unit="units/step", low=0, high=MAX_LENGTH, changes="world")


def _distance(default: float | None, help: str, **facts: Any) -> Any:
    return parameter(default, help, unit="units", low=0, high=MAX_LENGTH, **facts)


def _peers(default: int | None, help: str, unit: str, low: int, high: int) -> Any:
    return parameter(default, help, unit=unit, low=low, high=high, changes="team", group=_PEERS)


def _load_tracks(data: Any) -> Loaded:
    from ..field.track_file import load_tracks  # most missions need no reader of tables

    return load_tracks(data)


class ObservationConfig(RunConfig):
    """The inputs of target observation."""

    planner: Any = parameter(
        "combined",
        "How a subset chooses its destinations: a built-in planner, or your own as FILE.py:NAME.",
        choices=tuple(BUILT_IN),
        load=plugins.loader("teamwire.planners", tuple(BUILT_IN)),
    )
    subset_size: int = parameter(
        3,
        "Observers that plan together; the last subset may be smaller.",
        unit="observers",
        low=1,
        high=MAX_OBSERVERS,
    )
    observers: int = parameter(12, "Size of the team.", low=1, high=MAX_OBSERVERS)
    targets: int = parameter(24, "Targets on the field.", low=1, high=MAX_TARGETS)
    width: float = side_parameter("Width")
    height: float = side_parameter("Height")
    sensor_range: float = parameter(
        15.0, "How far an observer sees.", unit="units", low=0.01, high=MAX_LENGTH, changes="world"
    )
    target_speed: float = _speed(0.5, "Speed of the targets.")
    observer_speed: float = _speed(1.0, "Speed of the observers.")
    update_every: int = parameter(
        10, "Time between snapshots.", unit="steps", low=1, high=1_000_000, changes="team"
    )
    steer: str = parameter(
        "",
        "Observers that a person steers, and where to, such as 3:40,75; 4:10,20.",
        changes="team",
    )
    map: Any = map_parameter(_WORLD)
    tracks: Any = parameter(
        "",
        "Targets follow this table of times, ids and places, in x and y or in degrees. It also "
        "sets targets and steps, and the field if need be.",
        load=_load_tracks,
        group=_WORLD,
    )
    track_columns: str = parameter(
        "",
        "What the tracks' columns are, in order, where the header is missing or unclear, such as "
        "step,target,x,-,y or target,time,lon,lat.",
        group=_WORLD,
    )
    track_step: float | None = parameter(
        None,
        "How much of the tracks' step or time column is one step; for clock times, in seconds. By "
        "default, fitted to the file.",
        low=1e-9,
        high=10**18,
        group=_WORLD,
    )
    evade_range: float = _distance(
        0.0, "Targets flee from observers that are this close.", changes="world", group=_WORLD
    )
    sensor_noise: float = _distance(
        0.0,
        "Standard deviation of each coordinate of a target in a snapshot.",
        changes="world",
        group=_WORLD,
    )
    view_range: float | None = _distance(
        None,
        "Only the targets that are in sight this close to an observer are sensed. By default a "
        "base senses all, and peers those within the sensor range.",
        changes="world",
        group=_WORLD,
    )
    encoding: Literal["float64", "uint16", "uint8"] = parameter(
        "float64", "How a coordinate is sent: in 8 bytes, 2 or 1.", group=_MESSAGES
    )
    broadcast: bool = parameter(
        False,
        "The base sends each snapshot once, to all, instead of a copy to each.",
        group=_MESSAGES,
    )
    min_change: float = _distance(
        0.0,
        "A subset is sent a snapshot only once a target nearest to it has moved this far.",
        group=_MESSAGES,
    )
    supervisors: int = parameter(
        0,
        "Leaders above the subsets, which divide the targets among them. A subset then hears "
        "only of its own targets.",
        low=0,
        high=MAX_OBSERVERS,
        group=_MESSAGES,
    )
    supervise_every: int = parameter(
        3,
        "How often supervisors divide the targets.",
        unit="updates",
        low=1,
        high=1_000_000,
        changes="team",
        group=_MESSAGES,
    )
    sharing: Literal["base", "peers"] = parameter(
        "base",
        "Who tells the observers of the targets: a base that senses for all, or one another.",
        group=_PEERS,
    )
    share_rule: Any = parameter(
        "surprise",
        "What peers tell one another: all that they see, only what the others would get wrong, or "
        "what your own rule chooses, as FILE.py:NAME.",
        choices=SHARE_RULES,
        load=plugins.loader("teamwire.share_rules", SHARE_RULES),
        group=_PEERS,
    )
    share_every: int | None = _peers(
        None, "Time between a peer's turns to talk. By default, one update.", "steps", 1, 1_000_000
    )
    ttl: int | None = _peers(
        None, "Hops that a sighting may make. By default 1, and 2 for surprise.", "hops", 0, 100
    )
    tolerance: float | None = _distance(
        None,
        "How far off the others may be before surprise tells them. By default, 0.35 sensor ranges.",
        changes="team",
        group=_PEERS,
    )
    coast: int = _peers(
        35, "How many steps' way a peer expects of a body after a sighting.", "steps", 0, 1_000_000
    )
    forget_after: int = _peers(
        100, "Age at which a sighting leaves a peer's picture.", "steps", 1, MAX_STEPS
    )
    idle: Literal["search", "wait"] = parameter(
        "search",
        "Whether peers with nothing to watch go where nobody has looked lately.",
        changes="team",
        group=_PEERS,
    )
    steps: int = steps_parameter(1500)
    radio_range: float | None = range_parameter(
        "How far a radio reaches; the base is at the field's centre."
    )

    def model_post_init(self, context: Any, /) -> None:
        super().model_post_init(context)
        if self.subset_size > self.observers:
            if "subset_size" in self.model_fields_set:
                raise InputError(
                    f"`subset_size` is {self.subset_size:,}, but there are only "
                    f"{self.observers:,} `observers`. Choose a size from 1 to {self.observers:,}.",
                    about=["subset_size", "observers"],
                )
            self._derive(subset_size=self.observers)
        if self.supervisors > len(self.leaders):
            raise InputError(
                f"`supervisors` is {self.supervisors:,}, but each needs a subset, and there are "
                f"{len(self.leaders):,}. Lower `supervisors` or `subset_size`.",
                about=["supervisors", "subset_size", "observers"],
            )
        if self.view_range is not None and self.view_range < self.sensor_range:
            raise InputError(
                f"`view_range` is {self.view_range:g}, but observers observe as far as "
                f"`sensor_range`, which is {self.sensor_range:g}. Make it at least that.",
                about=["view_range", "sensor_range"],
            )
        self._derive(**shape_from_map(self))
        if self.tracks:
            self._fit_tracks()
        elif self.track_columns or self.track_step:
            raise InputError(
                "`track_columns` and `track_step` describe `tracks`. Give that too.",
                about=["track_columns", "track_step"],
            )
        self.steering()
        if self.sharing == "peers":
            self._check_peers()
        else:
            self._check_base()

    @property
    def agents(self) -> int:
        """The observers, and then the supervisors. This is also the base's address."""
        return self.observers + self.supervisors

    @property
    def leaders(self) -> range:
        """The first observer of each subset."""
        return range(0, self.observers, self.subset_size)

    @property
    def view(self) -> float | None:
        """How far from an observer targets are sensed; None if everywhere."""
        return self.view_range or (self.sensor_range if self.sharing == "peers" else None)

    @property
    def hops(self) -> int:
        """`ttl`, or the rule's default."""
        return 1 + (self.share_rule == "surprise") if self.ttl is None else self.ttl

    @property
    def talk_every(self) -> int:
        """`share_every`, or its default."""
        return self.share_every or self.update_every

    @property
    def tolerated_miss(self) -> float:
        """`tolerance`, or its default."""
        return TOLERANCE_IN_RANGES * self.sensor_range if self.tolerance is None else self.tolerance

    @property
    def update_bytes(self) -> int:
        """The memory that one snapshot for every subset takes, or all the peers' pictures."""
        if self.sharing == "peers":
            return self.observers * PICTURE_BYTES * (self.observers + self.targets)
        return len(self.leaders) * 16 * (self.observers + self.targets)

    def values(self) -> dict[str, Any]:
        """Inputs that describe a tracks file or peers are listed only where they are in use."""
        unused = [name for name in ("track_columns", "track_step") if not getattr(self, name)]
        if self.sharing == "base":
            unused += ["sharing", *self._peer_inputs()]
        return {name: value for name, value in super().values().items() if name not in unused}

    def fingerprint(self) -> str:
        if not self.track_columns:
            return super().fingerprint()
        # The file's own fingerprint may cover only the columns that its header points to.
        read = b"".join(array.tobytes() for array in Fit(self).paths[:3])
        return super().fingerprint() + hashlib.sha256(read).hexdigest()[:16]

    def for_planner(self, seed: int) -> Self:
        """What a planner may see in the run with this seed: not where the targets will go."""
        return self.model_copy(update={"seed": seed, "tracks": "", "track_columns": ""})

    def steering(self) -> dict[int, tuple[float, float]]:
        """Where each observer that `steer` names is to go."""
        steered: dict[int, tuple[float, float]] = {}
        for order in filter(str.strip, self.steer.split(";")):
            if not (match := _STEERING.fullmatch(order)):
                raise InputError(
                    "`steer` must list OBSERVER:X,Y with semicolons between, such as "
                    f"3:40,75; 4:10,20, not {order.strip()[:60]!r}.",
                    about=["steer"],
                )
            observer, x, y = int(match[1]), float(match[2]), float(match[3])
            if observer >= self.observers or observer in steered:
                raise InputError(
                    f"`steer` names observer {observer}, but may name only those from 0 to "
                    f"{self.observers - 1}, once each.",
                    about=["steer"],
                )
            if not (0 <= x <= self.width and 0 <= y <= self.height):
                raise InputError(
                    f"`steer` sends observer {observer} to {x:g},{y:g}, which is off the field: "
                    f"that runs from 0,0 to {self.width:g},{self.height:g}.",
                    about=["steer"],
                )
            steered[observer] = x, y
        return steered

    @classmethod
    def _peer_inputs(cls) -> list[str]:
        return [p.name for p in cls.parameters().values() if p.group == _PEERS][1:]

    def _given(self, *names: str) -> list[str]:
        """Those of these inputs that are not at their defaults."""
        return [name for name in names if getattr(self, name) != self.parameters()[name].default]

    def _check_base(self) -> None:
        if given := self._given(*self._peer_inputs()):
            raise InputError(
                f"`{given[0]}` is for observers without a base. Set `sharing` to peers, or leave "
                "it out.",
                about=[given[0], "sharing"],
            )
        updates_under_way = 1 + (self.latency + self.jitter) // self.update_every
        under_way = updates_under_way * self.update_bytes
        if under_way > MAX_SNAPSHOT_BYTES:
            raise InputError(
                f"The snapshots under way would take {under_way / 2**30:,.1f} GiB, and the limit "
                "is 1 GiB. Raise `subset_size`, or lower `observers`, `targets` or `latency`.",
                about=["subset_size", "observers", "targets", "latency", "jitter"],
            )

    def _check_peers(self) -> None:
        if given := self._given("supervisors", "supervise_every", "min_change", "broadcast"):
            raise InputError(
                f"`{given[0]}` is for a team with a base, and `sharing` is peers. Leave it out.",
                about=[given[0], "sharing"],
            )
        if self.update_bytes > MAX_SNAPSHOT_BYTES:
            raise InputError(
                f"The peers' pictures would take {self.update_bytes / 2**30:,.1f} GiB, and the "
                "limit is 1 GiB. Lower `observers` or `targets`.",
                about=["observers", "targets"],
            )

    def _derive(self, **values: Any) -> None:
        """Replace the defaults of inputs that were not given."""
        vars(self).update({k: v for k, v in values.items() if k not in self.model_fields_set})

    def _fit_tracks(self) -> None:
        fitted = Fit(self).inputs()
        self._derive(**fitted)
        found = f"{self.tracks} has {fitted['targets']:,} targets"
        if self.targets != fitted["targets"]:
            raise InputError(
                f"{found}, but `targets` is {self.targets:,}. Leave it out.",
                about=["targets", "tracks"],
            )
        if self.targets > MAX_TARGETS:
            raise InputError(
                f"{found}, and `tracks` takes {MAX_TARGETS:,}. Use a part of it.", about=["tracks"]
            )
        if self.evade_range:
            raise InputError(
                "Targets cannot both follow `tracks` and flee. Drop `evade_range`.",
                about=["evade_range", "tracks"],
            )
