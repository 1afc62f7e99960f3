"""How a sweep is run. A run that succeeds gives the same row under any of these."""

from ..inputs.parameters import parameter
from ..inputs.where import Where

STEP_SECONDS = 60  # without `run_seconds`, a run may go on as long as no step takes longer


class SweepOptions(Where):
    run_seconds: float | None = parameter(
        None,
        "Time limit for each run. By default a run of your own code fails only if it finishes no "
        f"step in {STEP_SECONDS} s.",
        unit="s",
        low=0.001,
        high=10**9,
        group="Where it runs",
    )
