"""The inputs that say where work runs."""

import functools
import importlib.util
import logging
import os
from typing import Any, Literal

from .parameters import Options, parameter

HAS_RAY = importlib.util.find_spec("ray") is not None
_NO_RAY = "Ray is not installed; it has no build for some Pythons and processors"


class Where(Options):
    """Where work runs. It never changes a result."""

    backend: Literal["ray", "inline"] = parameter(
        "ray" if HAS_RAY else "inline",
        "Ray's processes, or the calling process.",
        group="Where it runs",
    )
    address: str | None = parameter(
        None,
        "A Ray cluster to join, as HOST:PORT. By default RAY_ADDRESS, or a private local Ray.",
        group="Where it runs",
    )

    def model_post_init(self, context: Any, /) -> None:
        if not HAS_RAY:
            is_default = "backend" not in self.model_fields_set
            if self.backend == "ray" or self.address or (is_default and self.cluster):
                raise ValueError(
                    f"{_NO_RAY}. Leave out `backend`, `address` and RAY_ADDRESS to run inline, or "
                    "install Teamwire where `pip install ray` works."
                )
            if is_default:
                _say_once(f"{_NO_RAY}. Running inline, with the same results.")
        if self.backend == "inline" and self.address:
            raise ValueError("`address` names a cluster, but `backend` is inline. Drop one.")

    @property
    def cluster(self) -> str | None:
        """The address to join, if any."""
        address = self.address or os.environ.get("RAY_ADDRESS")
        return None if address in ("", "local") else address


@functools.cache
def _say_once(text: str) -> None:
    logging.getLogger("teamwire").warning(text)
