"""Inputs, each declared once; flags, files, forms and the reference page derive from that."""

import functools
import hashlib
import os
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, Self, get_args, get_origin

import numpy as np
import pydantic

from ..errors import InputError, suggest

# Who may change an input during a mission: nobody, the team's operator, or the world.
Changes = Literal["fixed", "team", "world"]
_EMPTY_CELLS = ("nan", "<NA>")  # how pandas gives back the None in a sweep's row
_NO_VALUE = ("none", "unlimited")  # TOML and the command line cannot spell None


class Loaded(str):
    """Text that names a user's file or code, with what it names: workers need no files."""

    content: Any
    fingerprint: str  # changes when the content does

    @classmethod
    def of(cls, text: str, content: Any, source: bytes) -> "Loaded":
        loaded = cls(text)
        loaded.content, loaded.fingerprint = content, hashlib.sha256(source).hexdigest()
        return loaded

    def __deepcopy__(self, _: Any) -> "Loaded":
        return self


class Parameter(NamedTuple):
    """What is known about one input."""

    name: str
    kind: type  # int, float, bool or str; `object` for what only Python can pass
    default: Any
    help: str
    unit: str
    low: float | None
    high: float | None
    choices: tuple[str, ...]
    optional: bool  # None is allowed, and means "no limit" or "off"
    decimals: int | None  # values are rounded to this many
    sample: tuple[Any, ...] | None  # the range, or the choices, that studies sample by default
    changes: Changes
    group: str
    load: Callable[[Any], Loaded] | None  # takes any value but "" and the choices

    @property
    def allowed(self) -> str:
        """The rule for this input, in words."""
        if self.choices:
            return "one of " + ", ".join(self.choices) + (", or your own" if self.load else "")
        if self.kind not in (int, float):
            return {bool: "true or false", str: "text"}.get(self.kind, "as its help describes")
        rule = "a whole number" if self.kind is int else "a number"
        if self.low is not None and self.high is not None:
            rule += f" from {self.low:,} to {self.high:,}"
        elif self.low is not None:
            rule += f" of at least {self.low:,}"
        return rule + (f" ({self.unit})" if self.unit else "")


def parameter(
    default: Any,
    help: str,
    *,
    unit: str = "",
    low: float | None = None,
    high: float | None = None,
    decimals: int | None = None,
    sample: tuple[Any, ...] | None = None,
    changes: Changes = "fixed",
    group: str = "Model",
    choices: tuple[str, ...] = (),
    load: Callable[[Any], Loaded] | None = None,
) -> Any:
    """Declare an input of an `Options` class. One with `load` is annotated `Any`."""
    facts: dict[str, Any] = {
        "unit": unit,
        "low": low,
        "high": high,
        "decimals": decimals,
        "sample": sample,
        "changes": changes,
        "group": group,
        "choices": choices,
        "load": load,
    }
    return pydantic.Field(default, description=help, ge=low, le=high, json_schema_extra=facts)


class Options(pydantic.BaseModel):
    """An immutable, validated set of inputs. Build one with `parse`."""

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True
    )

    @classmethod
    @functools.cache
    def parameters(cls) -> dict[str, Parameter]:
        """Every input by name."""
        return {name: _describe(name, field) for name, field in cls.model_fields.items()}

    @classmethod
    def parse(cls, values: Mapping[str, Any], *, load: bool = True) -> Self:
        """Validate `values`, which may be text; raise an InputError that names the first fault.

        Pass `load=False` for values from a stored file: those that name files or code are refused.
        """
        known = cls.parameters()
        for name in values:
            if name not in known:
                hint = suggest(str(name), known)
                raise InputError(f"There is no input `{name}`. {hint}", about=[name])
        tidied = {}
        for name, value in values.items():
            try:
                tidied[name] = _tidy(known[name], value, load)
            except InputError as error:
                error.about = (name,)
                raise
        try:
            return cls(**tidied)
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            if fault["type"] == "value_error":  # one of our own checks, already in words
                cause = fault.get("ctx", {})["error"]
                about = getattr(cause, "about", ()) or map(str, fault["loc"][:1])
                raise InputError(str(cause), about=about) from None
            name = str(fault["loc"][0])
            raise _refusal(known[name], values.get(name)) from None

    @pydantic.field_validator("*")
    @classmethod
    def _round(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        decimals = cls.parameters()[str(info.field_name)].decimals
        if decimals is None or value is None:
            return value
        return round(value * 10**decimals) / 10**decimals

    def values(self) -> dict[str, Any]:
        """Every input's value by name, as it is stored and shown."""
        return {name: str(v) if isinstance(v, Loaded) else v for name, v in vars(self).items()}

    def fingerprint(self) -> str:
        """Stands for the contents of the files and code that the inputs name; "" if none."""
        return "".join(v.fingerprint[:16] for v in vars(self).values() if isinstance(v, Loaded))

    def changed(self, changes: Mapping[str, Any], *, load: bool = True) -> Self:
        """These options after a change in mid-mission; a fixed input is refused."""
        after = self.parse(vars(self) | dict(changes), load=load)
        known = self.parameters()
        for name in changes:
            if known[name].changes == "fixed" and getattr(after, name) != getattr(self, name):
                free = ", ".join(p.name for p in known.values() if p.changes != "fixed")
                raise InputError(
                    f"`{name}` is fixed for a whole mission, because the team and its world are "
                    f"built from it. Start a new mission, or change one of: {free}.",
                    about=[name],
                )
        return after


def _refusal(declared: Parameter, value: Any) -> InputError:
    problem = f"`{declared.name}` must be {declared.allowed}, not {str(value)[:60]!r}."
    return InputError(problem, about=[declared.name])


def _tidy(declared: Parameter, value: Any, load: bool) -> Any:
    """Accept a value as people and NumPy spell it, and load what it names."""
    if isinstance(value, Loaded):
        return value
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, np.generic):
        value = value.item()
    if declared.optional and not isinstance(value, str) and str(value) in _EMPTY_CELLS:
        return None
    if isinstance(value, bool) and declared.kind is not bool:
        raise _refusal(declared, value)  # pydantic would read it as 0 or 1
    if isinstance(value, str):
        word = value.strip().lower()
        if declared.optional and word in _NO_VALUE:
            return None
        if word in declared.choices or (word == "" == declared.default):
            return word
    if declared.load is None:
        return value
    if not load:
        raise InputError(
            f"`{declared.name}` names {value!r}, which is not loaded on a file's word. "
            f"If you trust it, give `{declared.name}` yourself."
        )
    if isinstance(value, str) and "\0" in value:
        raise _refusal(declared, value)  # no file has such a name
    try:
        return declared.load(value)
    except OSError as error:
        raise InputError(f"Cannot read what `{declared.name}` names: {error.strerror}.") from None


def _describe(name: str, field: pydantic.fields.FieldInfo) -> Parameter:
    annotation = field.annotation
    facts: Any = field.json_schema_extra or parameter(None, "").json_schema_extra
    if get_origin(annotation) is Literal:
        facts = facts | {"choices": get_args(annotation)}
    members = (str,) if facts["choices"] or facts["load"] else get_args(annotation) or (annotation,)
    return Parameter(
        name=name,
        kind=next((kind for kind in members if kind in (bool, int, float, str)), object),
        default=field.default,
        help=field.description or "",
        optional=type(None) in members,
        **facts,
    )
