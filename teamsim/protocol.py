"""TeamSim's constants, its messages, and the reports that its agents make."""

import numpy as np

from ..coordinator.contract import Channel

# In steps.
LIFE = 50  # a precondition stays true
VISIBLE = 2  # and can be sensed
HORIZON = 40  # an opportunity's roles can be accepted
WORK = 10  # a role takes
WINDOW = 50  # a per-step measure looks back
WARMUP = 100

FAN = 6  # associates for each INFO token that news starts
MOST_INFO_TOKENS = 16
OWN = 8  # live plans that an agent may own
MOST_HELD = 10  # the largest `roles_per_member`
NEVER = -1_000_000  # the step of what has not happened

# What a random number is for; 0 is for the network's edges.
PRE, TYPE, CAPABLE, LEVEL, KNOWS, PHASE, APPEAR, SENSE, START, ROUTE = range(1, 11)

KINDS = ("INFO", "NOTICE", "ROLE", "ACCEPT", "CONFLICT", "RELEASE")
# A value of a token's `kind`.
INFO, NOTICE, ROLE, ACCEPT, CONFLICT, RELEASE = range(len(KINDS))
_FIELDS = ("dst", "src", "seq", "kind", "ttl", "key", "start", "born", "owner", "role", "threshold")
TOKENS = Channel("tokens", [(field, "<i4") for field in _FIELDS], KINDS, hops="ttl", claims=["seq"])

# Under informed routing: "these levels of these types are `distance` hops from you, through me".
# An advert is as large as any other message.
ADVERT = len(KINDS)
ADVERT_ENTRIES = 13
_LISTS = [(field, "i1", (ADVERT_ENTRIES,)) for field in ("types", "levels")]
ADVERTS = Channel(
    "adverts",
    [*((field, "<i4") for field in _FIELDS[:4]), ("distance", "<i2"), *_LISTS],
    ["ADVERT"],
    optional=True,
    claims=["seq"],
)

# A report is DONE(key, born, owner, role, amount = points), STARTED(key, born, owner), CANCELLED,
# or SENT(key = a kind of message, amount = how many).
DONE, STARTED, CANCELLED, SENT = range(4)
REPORT = np.dtype([(field, "<i4") for field in ("event", "key", "born", "owner", "role", "amount")])
