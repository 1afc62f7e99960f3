"""The inputs that say where work runs."""

import os
from typing import Any, Literal

from .parameters import Options, parameter


class Where(Options):
    """Where work runs. It never changes a result."""

    backend: Literal["ray", "inline"] = parameter(
        "ray", "Ray's processes, or the calling process.", group="Where it runs"
    )
    address: str | None = parameter(
        None,
        "A Ray cluster to join, as HOST:PORT. By default RAY_ADDRESS, or a private local Ray.",
        group="Where it runs",
    )

    def model_post_init(self, context: Any, /) -> None:
        if self.backend == "inline" and self.address:
            raise ValueError("`address` names a cluster, but `backend` is inline. Drop one.")

    @property
    def cluster(self) -> str | None:
        """The address to join, if any."""
        address = self.address or os.environ.get("RAY_ADDRESS")
        return None if address in ("", "local") else address
