"""Names, numbers and changes as the page spells them."""

import math
import re
from collections.abc import Mapping
from typing import Any

from ....coordinator.errors import InputError, RunError

FAILURES = (InputError, RunError, MemoryError, OSError)  # those that `sentence` spells
_LONG_FRACTION = re.compile(r"(?<![\w.])\d+\.\d{6,}(e-?\d+)?")
_ARROW = "\u00a0→\u00a0"  # a line does not break beside it


def label(name: str) -> str:
    """An input's name as a heading. One without vowels, such as ttl, is an abbreviation."""
    return name.replace("_", " ").capitalize() if re.search("[aeiouy]", name) else name.upper()


def output(name: str) -> str:
    """The name of what a model predicts."""
    return "Bytes a run" if name == "bytes" else label(name)


def number(value: float | None) -> str:
    """A measure, to about three figures."""
    if value is None:
        return "did not finish"
    if not math.isfinite(value):
        return "–"
    if 0 < (size := abs(value)) < 0.1:
        return f"{value:.3g}"
    decimals = sum(size < bound for bound in (1, 10, 100)) if size else 0
    return f"{value:,.{decimals}f}"


def size(count: float) -> str:
    """A count of bytes."""
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale:
            return f"{number(count / scale)} {unit}"
    return f"{count:.0f} B"


def measure(name: str, value: float | None) -> str:
    return size(value) if name == "bytes" and value is not None else number(value)


def band(name: str, low: float, high: float) -> str:
    """Such as "9.3–12.1 MB"."""
    first, last = measure(name, low), measure(name, high)
    return f"{first.removesuffix(last[-3:]) if name == 'bytes' else first}–{last}"


def shift(before: float, after: float) -> str:
    """The change from one value to another, in percent."""
    if not before:
        return ""
    percent = round(100 * (after - before) / abs(before))
    return f"{'+' if percent > 0 else '−'}{abs(percent):,}%" if percent else "±0%"


def setting(value: Any) -> str:
    """An input's value as a person would type it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "" if value is None else str(value)


def value(data: Any, most: int = 1000) -> str:
    """A part of a payload or of an agent's state, with long fractions cut short."""
    text = data.hex(" ") if isinstance(data, bytes) else str(data)
    return _LONG_FRACTION.sub(lambda match: f"{float(match[0]):.5g}", text[:most]) + "…" * (
        len(text) > most
    )


def changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> str:
    """Such as "TTL 3 → 2, Loss 0 → 10"."""
    parts = [
        f"{label(name)} {setting(before.get(name)) or 'none'}{_ARROW}{setting(value) or 'none'}"
        for name, value in after.items()
        if value != before.get(name)
    ]
    return ", ".join(parts)


def cause(error: BaseException) -> str:
    """A failure's message without its remedy, which is for the command line."""
    return sentence(getattr(error, "problem", error))


def sentence(error: BaseException | str) -> str:
    """A failure's message, without the backticks around inputs' names."""
    if isinstance(error, MemoryError):
        return "This needs more memory than the machine has. Ask for a smaller mission."
    return str(error).replace("`", "") or type(error).__name__
