from .api import simulate as simulate
from .config import TeamConfig as TeamConfig
from .protocol import INFO as INFO
from .protocol import NOTICE as NOTICE
from .protocol import ROLE as ROLE
from .simulation import TeamSim as TeamSim
from .simulation import start as start
