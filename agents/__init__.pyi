from .agent import Agent as Agent
from .api import observe as observe
from .environment import Environment as Environment
from .observation.config import ObservationConfig as ObservationConfig
from .observation.environment import ObservationEnv as ObservationEnv
from .observation.planners.own import View as View
from .observation.simulation import Observation as Observation
from .observation.simulation import start as start
