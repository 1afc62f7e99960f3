"""Whether a stored checkpoint is this mission's, and can be continued under today's rules."""

from typing import Any

from ..contract import Simulation
from ..guards.conformance import own_copy
from ..inputs.plugins import code_fingerprint
from .changes import Changes
from .checkpoints import CannotResume, CheckpointFolder
from .revisions import missed, revisions_of


def folder_for(path: str, simulation: Simulation[Any], changes: Changes) -> CheckpointFolder:
    config = simulation.config
    identity = {"simulation": [simulation.name, simulation.version]} | config.values()
    identity |= {"changes": changes, "files": config.fingerprint()}
    identity["code"] = code_fingerprint(type(simulation))
    defaults = {name: declared.default for name, declared in config.parameters().items()}
    return CheckpointFolder(path, identity, defaults | {"code": ""})


def resumable(
    saved: dict[str, Any], simulation: Simulation[Any], changes: Changes
) -> dict[str, Any]:
    """The checkpoint in today's format. Raises CannotResume."""
    if saved["version"] != simulation.version:
        raise CannotResume(
            f"it was saved under version {saved['version']} of the simulation's rules, which are "
            f"now at version {simulation.version}"
        )
    revised = revisions_of(simulation, changes, saved["step"])
    if reason := missed(revised, saved.get("revisions", ())):
        raise CannotResume(reason)
    if saved["format"] == 1:
        from .format_1 import upgraded

        return upgraded(saved, own_copy(simulation), changes)
    return saved
