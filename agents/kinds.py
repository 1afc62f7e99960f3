"""The kinds of message that a team handles. Handlers' parameters say what a message holds.

A message is the list [kind's number, value, value, ...], so names never travel.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..coordinator.errors import suggest
from ..coordinator.origins import is_built_in
from . import payloads
from .declarations import fault_in
from .payloads import ABSENT, MOST_BYTES
from .source_code import sent_names

PREFIX = "on_"
_HOOKS = ("__init__", "start", "step", "resume", "report", "is_over")
_BY_PLACE = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


class Signature(NamedTuple):
    """What one handler takes after the sender."""

    fields: tuple[str, ...]
    required: frozenset[str]
    takes_any: bool  # it has **fields
    by_place: bool  # it can be called without names


class Kind(NamedTuple):
    name: str
    code: int
    fields: tuple[str, ...]  # of all its handlers
    required: frozenset[str]  # by all its handlers
    takes_any: bool  # further fields follow the others, as a map
    signatures: tuple[Signature | None, ...]  # for each class; None where it has no handler

    def values(self, fields: dict[str, Any]) -> list[Any]:
        """The message that holds these fields."""
        further = {name: value for name, value in fields.items() if name not in self.fields}
        if further and not self.takes_any:
            takes = f"takes {', '.join(self.fields) or 'no field'} after the sender"
            raise TypeError(f"{PREFIX}{self.name} {takes}, and not {next(iter(further))}.")
        if missing := self.required - fields.keys():
            raise TypeError(f"{PREFIX}{self.name} needs the field {min(missing)}. Send it too.")
        values = [self.code, *(fields.get(name, ABSENT) for name in self.fields), further or ABSENT]
        while values[-1] is ABSENT:
            values.pop()
        return values

    def named(self, values: Sequence[Any]) -> dict[str, Any]:
        """The fields that a message holds after its kind's number."""
        fields = {n: v for n, v in zip(self.fields, values, strict=False) if v is not ABSENT}
        return fields | values[-1] if len(values) > len(self.fields) else fields

    def handler(self, member: Any, number: int) -> Callable[..., Any] | None:
        """What takes the sender and the values, for a member of the class with that number."""
        if (signature := self.signatures[number]) is None:
            return None
        method = getattr(member, PREFIX + self.name)
        leaves_no_gap = len(self.fields) - len(self.required) <= 1 and not self.takes_any
        alike = (signature.fields, signature.required) == (self.fields, self.required)
        if signature.by_place and alike and leaves_no_gap:
            return method
        return functools.partial(_call_by_name, member, method, self, signature)


class Kinds(dict[str, Kind]):
    """By name, in the order of their numbers."""

    @classmethod
    def of(cls, classes: Sequence[type], senders: Sequence[type]) -> "Kinds":
        handlers = [_signatures(each) for each in classes]
        kinds = cls()
        for code, name in enumerate(sorted(set().union(*handlers))):
            signatures = tuple(each.get(name) for each in handlers)
            known = [signature for signature in signatures if signature]
            takes_any = any(signature.takes_any for signature in known)
            fields = [field for signature in known for field in signature.fields]
            fields = tuple(dict.fromkeys(fields + (sent_names(senders, name) if takes_any else [])))
            required = frozenset.intersection(*(signature.required for signature in known))
            kinds[name] = Kind(name, code, fields, required, takes_any, signatures)
        return kinds

    def find(self, name: Any, whose: str) -> Kind:
        if isinstance(name, str) and name in self:
            return self[name]
        hint = f" {suggest(str(name), self)}".replace("`", "'") if self else ""
        raise LookupError(
            f"{whose} has no handler for {name!r}, which would be "
            f"{PREFIX}{name}(self, sender, ...).{hint}"
        )


def encoded(kind: Kind, fields: dict[str, Any], pack: Callable[[Any], bytes]) -> bytes:
    """The bytes of a message. A fault names the field."""
    values = kind.values(fields)
    try:
        body = pack(values)
    except (TypeError, ValueError, RecursionError):
        for name, value in fields.items():
            check_encoding(value, f"the field {name} of {kind.name!r}")
        raise
    if len(body) > MOST_BYTES:
        raise ValueError(
            f"this {kind.name!r} has {len(body):,} bytes, and the limit is {MOST_BYTES >> 20} MiB. "
            "Send it in parts."
        )
    return body


def check_encoding(value: Any, what: str) -> bytes:
    try:
        return payloads.pack(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise TypeError(
            f"{what} cannot be encoded: {error}. Use numbers, text, bytes, arrays, and lists, "
            "tuples, sets and dicts of those."
        ) from None


def _call_by_name(
    member: Any, method: Any, kind: Kind, signature: Signature, sender: Any, *values: Any
) -> None:
    """`member` is there for the message about a failure, which looks for it in the frames."""
    fields = kind.named(values)
    if not signature.takes_any:
        fields = {name: fields[name] for name in signature.fields if name in fields}
    method(sender, **fields)


def _signatures(cls: type) -> dict[str, Signature]:
    """A method `on_timeout(self)` takes no sender, so it is no handler."""
    signatures, ours = {}, [base for base in cls.__mro__ if is_built_in(base)]
    hooks = {name for name in _HOOKS if hasattr(ours[0], name)}
    for name in dir(cls):
        function = getattr(cls, name, None)
        if not ((name in hooks or name.startswith(PREFIX)) and inspect.isfunction(function)):
            continue
        if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
            raise fault_in(function, "it cannot yield or await. To wait, call self.after")
        takes = list(inspect.signature(getattr(object.__new__(cls), name)).parameters.values())
        if name in hooks and any(p.default is p.empty and p.kind in _BY_PLACE for p in takes):
            raise fault_in(
                function, "Teamwire calls it, so it takes only self. The step is self.now"
            )
        if name not in hooks and takes and takes[0].kind in _BY_PLACE:
            signatures[name.removeprefix(PREFIX)] = _signature(function, takes[1:])
    return signatures


def _signature(function: Any, parameters: list[inspect.Parameter]) -> Signature:
    if any(each.kind is each.VAR_POSITIONAL for each in parameters):
        raise fault_in(function, "fields have names. List them, or take **fields")
    named = [each for each in parameters if each.kind is not each.VAR_KEYWORD]
    return Signature(
        fields=tuple(each.name for each in named),
        required=frozenset(each.name for each in named if each.default is each.empty),
        takes_any=len(named) < len(parameters),
        by_place=all(each.kind in _BY_PLACE for each in named),
    )
