"""Keeps a Ray quiet that Teamwire does not start itself, and that so has its API server."""

import os
import site
from pathlib import Path

from teamwire.coordinator.cluster.private_ray import quiet_settings


def quiet_environment(folder: Path) -> dict[str, str]:
    """The variables for it, with its home made in `folder`."""
    home = folder / "home"
    home.mkdir(exist_ok=True)
    # Without this file Ray asks three clouds' metadata servers where it is running.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return quiet_settings() | {
        "HOME": str(home),
        "USERPROFILE": str(home),
        # That home must not hide the user's packages or compiled kernels.
        "PYTHONUSERBASE": site.getuserbase(),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"),
    }
