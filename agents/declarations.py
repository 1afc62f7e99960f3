"""What the body of an agent's or an environment's class declares, and what is supplied to it."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NoReturn, Self, TypeVar

from pydantic.fields import FieldInfo

from ..coordinator.contract import Measure
from ..coordinator.errors import InputError
from ..coordinator.inputs.parameters import parameter
from ..coordinator.origins import source_of

if TYPE_CHECKING:
    from .generator import Generator

Value = TypeVar("Value")
# A plain value under one of these names is that input's default.
TEAM_INPUTS = frozenset(
    {"members", "network", "density", "width", "height", "speed", "sensor_range", "map"}
    | {"positions", "radio_range", "steps"}
)


class Supplied:
    """An attribute that cannot be set. Without `__get__`, reading it is as fast as any other."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, member: Any, value: Any) -> NoReturn:
        fix = "Walk with self.move_to(x, y), or give" if self._name == "position" else "Give"
        raise AttributeError(f"self.{self._name} is Teamwire's. {fix} yours another name.")


class Reading(Supplied, Generic[Value]):
    """One that is worked out when it is read."""

    def __init__(self, read: Callable[[Any], Value]) -> None:
        self._read, self.__doc__ = read, read.__doc__

    def __get__(self, member: Any, owner: Any = None) -> Value:
        return self if member is None else self._read(member)  # pyright: ignore[reportReturnType]


class Input:
    """Takes the place of an input's declaration, so that `self.rate` is `self.config.rate`."""

    def __init__(self, name: str, declared: Any) -> None:
        self.name, self.declared = name, declared  # a `parameter`, or only another default

    def __get__(self, member: Any, owner: Any = None) -> Any:
        return self if member is None else getattr(member.config, self.name)


class Member:
    """What agents and environments have in common."""

    measures: ClassVar[dict[str, Measure]] = {}  # labels and units for what `report` gives
    __supplied__: ClassVar[frozenset[str]]  # set-up makes these again, so they are not saved

    if TYPE_CHECKING:
        config: Any
        random: Generator
    else:
        config, random = Supplied(), Supplied()

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        for name, value in list(vars(cls).items()):
            inherited = (vars(base).get(name) for base in cls.__mro__[1:])
            before = next((found for found in inherited if found is not None), None)
            if isinstance(before, Supplied):
                raise fault_in(cls, f"`{name}` is Teamwire's. Give yours another name")
            is_default = name in TEAM_INPUTS or isinstance(before, Input)
            if isinstance(value, FieldInfo) or (is_default and _is_setting(value)):
                setattr(cls, name, Input(name, value))

    @classmethod
    def __simulation__(cls) -> Any:
        """The engine takes this in the place of the class."""
        from .hosting.simulation import simulation_of

        return simulation_of(cls)

    @classmethod
    def __supply__(cls, **supplied: Any) -> Self:
        """An instance that has these attributes, even in its `__init__`, which is not called."""
        member = object.__new__(cls)
        member.__dict__ = supplied  # Python 3.11 reads a dict of its own faster than a shared one
        return member


def declared_inputs(cls: type) -> dict[str, Any]:
    """By name: a type and a `parameter`, or only the default of an input declared elsewhere."""
    inputs: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        for name, value in vars(base).items():
            declared = value.declared if isinstance(value, Input) else value
            if isinstance(declared, FieldInfo):
                inputs[name] = _type_of(base, name, declared), declared
            elif isinstance(value, Input):
                known: Any = inputs.get(name)
                inputs[name] = (
                    with_default(known[0], known[1], declared) if type(known) is tuple else declared
                )
    return inputs


def with_default(kind: Any, declared: FieldInfo, default: Any) -> tuple[Any, FieldInfo]:
    facts: Any = declared.json_schema_extra or {}
    return kind, parameter(default, declared.description or "", **facts)


def fault_in(code: Any, problem: str) -> InputError:
    return InputError(f"{code.__qualname__}, in {source_of(code)}: {problem}.")


def _is_setting(value: Any) -> bool:
    return value is None or isinstance(value, int | float | str)


def _type_of(cls: type, name: str, declared: FieldInfo) -> Any:
    written = inspect.get_annotations(cls).get(name)
    if isinstance(written, str):
        written = inspect.get_annotations(cls, eval_str=True)[name]
    return written or type(declared.default)
