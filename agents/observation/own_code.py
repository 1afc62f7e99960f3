"""A user's planner or rule for talking: a function, or a class with an instance for each mind."""

import copy
import inspect
from typing import Any, NamedTuple

from ...coordinator.errors import RunError
from ...coordinator.origins import source_of


class OwnCode(NamedTuple):
    code: Any
    noun: str  # what it is to the user
    method: str  # that a class must have
    argument: str  # what that is given

    def new_mind(self) -> Any:
        if not inspect.isclass(self.code):
            mind = copy.deepcopy(self.code)  # an object with state; a function stays itself
        elif _accepts(self.code):
            mind = self.code()
        else:
            raise self.fault("Setting up", "must be a class whose __init__ needs no arguments.")
        method = getattr(mind, self.method, mind)
        if not callable(method) or not _accepts(method, self.argument):
            raise self.fault(
                "Setting up",
                f"must be a function f({self.argument}), or have a method "
                f"{self.method}(self, {self.argument}).",
            )
        return mind

    def ask(self, mind: Any, question: Any) -> Any:
        return getattr(mind, self.method, mind)(question)

    def fault(self, when: str, problem: str) -> RunError:
        place = source_of(getattr(self.code, self.method, self.code))
        return RunError(f"{when}: the {self.noun} in {place}, {problem}")


def _accepts(code: Any, *arguments: Any) -> bool:
    try:
        inspect.signature(code).bind(*arguments)
    except TypeError:
        return False
    return True
