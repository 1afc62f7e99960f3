"""Reads a list of agents in which the user's own names may stand for numbers."""

import csv
from collections.abc import Sequence

from ..errors import InputError, suggest
from .config import agent_spans

_MOST_NAMES_LISTED = 20


def named_spans(text: str, names: Sequence[str] | None, option: str) -> list[range]:
    """The agents in a list such as `0-9,Ada,"Lovelace, A."`.

    Where any name is a numeral, every numeral is a name, and `#3` is the agent with number 3.
    """
    if not names:
        return _numbered(text, option)
    numbers = {name: number for number, name in enumerate(names)}
    numerals = {int(n): at for n, at in numbers.items() if n.isdecimal() and len(n) < 10}
    listed = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    spans = []
    for word in [text] if text in numbers else map(str.strip, listed):
        if word in numbers:
            spans.append(range(numbers[word], numbers[word] + 1))
        elif not word.removeprefix("#").replace("-", "").replace(" ", "").isdecimal():
            known = list(names)
            hint = suggest(word, known) if len(known) <= _MOST_NAMES_LISTED else "Check its name."
            raise InputError(f"`{option}` lists {word!r}, but no agent is called that. {hint}")
        elif word.startswith("#") or not numerals:
            spans += _numbered(word.removeprefix("#"), option)
        else:
            (span,) = _numbered(word, option)
            if not (found := [range(at, at + 1) for n, at in numerals.items() if n in span]):
                raise InputError(
                    f"`{option}` lists {word}, but no agent is called that. To give an agent's "
                    f"number instead of its name, write #{word}."
                )
            spans += found
    return spans


def _numbered(text: str, option: str) -> list[range]:
    try:
        return agent_spans(text)
    except ValueError:
        raise InputError(f"`{option}` must list numbers, such as 0-9,15, not {text!r}.") from None
