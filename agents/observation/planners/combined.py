"""K-means followed by hill-climbing (Luke et al., section 4.1)."""

import numpy as np

from ..config import ObservationConfig
from .hill import HillClimbing
from .kmeans import KMeans
from .planner import Views


class Combined(HillClimbing):
    def __init__(self, config: ObservationConfig, minds: int) -> None:
        super().__init__(config, minds)
        self._kmeans = KMeans(config, minds)

    def start(self, views: Views) -> np.ndarray:
        return self._kmeans.plan(views)
