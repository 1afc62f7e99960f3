"""The two ways a call fails. Messages put inputs' names in backticks, and name the fix."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The caller asked for something invalid. The command exits 2.

    Code that handles it reads the fields, never the text. `about` names the inputs at fault, if
    they are known. `remedy` is the end of the message, for a caller that offers another fix.
    """

    def __init__(self, problem: str, *, about: Iterable[str] = (), remedy: str = "") -> None:
        gap = "\n" if "\n" in remedy else " "
        super().__init__(f"{problem}{gap}{remedy}" if remedy else problem)
        self.problem, self.about, self.remedy = problem, tuple(about), remedy


class RunError(RuntimeError):
    """Valid work could not be finished. The command exits 1."""


def suggest(name: str, known: Iterable[str]) -> str:
    """The sentence that follows an unknown name: the nearest known one, or all of them."""
    names = list(known)
    nearest = difflib.get_close_matches(name.lower(), names, n=1)
    return f"Did you mean `{nearest[0]}`?" if nearest else f"Choose from: {', '.join(names)}."
