"""Whose code something is: the product's, an installed library's, or the user's own."""

import functools
import sys
from pathlib import Path
from typing import Any

_STANDARD_LIBRARY = Path(functools.__file__).parent
_PRODUCT = [
    Path(__file__).parents[1] / package
    for package in ("coordinator", "agents", "teamsim", "learning", "workbench", "console")
]


def is_built_in(code: Any) -> bool:
    """Whether a class or a function is Teamwire's."""
    return (getattr(code, "__module__", None) or "").startswith("teamwire.")


@functools.cache
def is_users_file(name: str) -> bool:
    file = Path(name)
    return not (
        name.startswith("<frozen")
        or {"site-packages", "dist-packages"} & set(file.parts)
        or any(map(file.is_relative_to, [_STANDARD_LIBRARY, *_PRODUCT]))
    )


def is_users_module(name: str | None) -> bool:
    """Code that was sent to a worker whole has no module there, and one in a notebook no file."""
    if not name or name.partition(".")[0] in (*sys.stdlib_module_names, "teamwire"):
        return False
    module = sys.modules.get(name)
    if module is None or name == "__main__":
        return True
    file = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), None)
    return isinstance(file, str) and is_users_file(file)


def file_of(code: Any) -> str:
    """The file that defines a class or a function."""
    module = sys.modules.get(code.__module__)
    return getattr(module, "__file__", None) or source_of(code).rpartition(", line")[0]


def source_of(code: Any) -> str:
    """Where a class or function is defined, as "FILE, line N"."""
    code = getattr(code, "py_func", code)
    members = [code, *vars(code if isinstance(code, type) else type(code)).values()]
    for member in members:
        if compiled := getattr(member, "__code__", None):
            return f"{compiled.co_filename}, line {compiled.co_firstlineno}"
    return repr(code)
