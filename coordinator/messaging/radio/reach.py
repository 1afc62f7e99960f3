"""Who can hear whom on a silent channel."""

import numpy as np

from ...contract import Walls
from ...inputs.medium_inputs import MediumInputs
from .air import PATH
from .propagation import landscape_for
from .survey import Survey
from .tuning import tuning_of


def pairs_within_reach(
    inputs: MediumInputs, places: np.ndarray, walls: Walls | None, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's lower and higher number: at least half of their 100-byte frames would arrive."""
    tuning, survey = tuning_of(inputs), Survey(len(places))
    nearly = inputs.model_copy(update={"weakest_signal": tuning.reach_dbm - 0.1})
    landscape = landscape_for(tuning_of(nearly).landscape, walls, [seed])
    survey.find(landscape, np.array([places], float, order="C"), np.zeros(0, PATH))
    paths = survey.paths[: survey.starts[-1]]
    senders = np.repeat(np.arange(len(places)), np.diff(survey.starts))
    chosen = (paths["power"] >= tuning.rules["reach_level"][0]) & (senders < paths["listener"])
    return senders[chosen], paths["listener"][chosen].astype(np.int64)
