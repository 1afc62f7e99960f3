from .auction import Auction as Auction
from .cbba import CBBA as CBBA
from .greedy import Greedy as Greedy
from .push_sum import PushSum as PushSum
from .rumour import Rumour as Rumour
from .tasks import Robot as Robot
from .tasks import Tasks as Tasks
from .tokens import Tokens as Tokens
