"""How views wait for what a person has asked of the state."""

from collections.abc import Awaitable
from typing import Any, Protocol

from nicegui import ui

from ..readings import words


class Act(Protocol):
    """Waits for an action, if one is given, and redraws. Says whether it was carried out."""

    def __call__(self, action: Awaitable[Any] | None = None) -> Awaitable[bool]: ...


async def attempt(action: Awaitable[Any]) -> bool:
    """Wait for an action, and say so if it was refused."""
    client = ui.context.client  # the element that was clicked may be gone afterwards
    try:
        await action
    except words.FAILURES as error:
        with client:
            ui.notify(words.sentence(error), type="negative", multi_line=True)
        return False
    return True
