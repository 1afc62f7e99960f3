"""All that the channel's kernels work on.

A *node* is one address of one run. Runs of a batch never hear one another. Times are microseconds
since the warm-up began. Powers are whole numbers, so that sums of signals are exact in any order.
"""

from typing import Any, NamedTuple

import numpy as np

from ...compiling import Records, inlined, natural
from ...randomness import absorb, below
from ..medium import CAUSES
from .decibels import ROWS_PER_OCTAVE

NOISE = 2**16  # the power of a receiver's own noise
STRONGEST = 2**46  # 90 dB above that, a receiver saturates
NEVER = 2**62
NONE = -1  # no node, or no message
ALL = -2  # a broadcast frame's receiver

# A radio that listens is QUIET, or SENSING a busy channel without being locked on a frame.
QUIET, SENSING, RECEIVING, SENDING, OFF = range(STATES := 5)

OWN_CAUSES = {
    "collision": "lost",  # with other signals, or the receiver was locked on another frame
    "receiver_sending": "lost",
    "weak_signal": "lost",  # within reach, but noise or fading was enough
    "no_ack": "dropped",  # the sender gave up after a fragment that had arrived
    "channel_busy": "dropped",
    "too_old": "dropped",
    "battery": "lost",
}
COLLISION, RECEIVER_SENDING, WEAK_SIGNAL, NO_ACK, CHANNEL_BUSY, TOO_OLD, BATTERY = range(
    len(CAUSES), len(CAUSES) + len(OWN_CAUSES)
)

# Each node has four timers. Those that are due in the same microsecond fire in this order, but
# that a frame starts last: nobody can have sensed it yet.
AIR_TIMER, SWITCH_TIMER, OFFER_TIMER, ACCESS_TIMER = range(4)
TIMERS = 4

# What an access method is told.
PAUSE = 0  # the step is over, or the outcomes must be collected
QUEUED = 1  # its empty queue has a frame
TIMER = 2
SENT = 3  # its frame, though not an acknowledgement, has ended
RECEIVED = 4  # a frame to it alone has arrived, from `radio.last_sender`
ACKNOWLEDGED = 5
BUSY, IDLE = 6, 7  # only while `radio.watching`

LOWEST_ROW, HAZARD_ROWS = -4 * ROWS_PER_OCTAVE, 12 * ROWS_PER_OCTAVE  # SINR from -12 to 24 dB
DELAY_ROWS = 40 * ROWS_PER_OCTAVE  # the last takes all delays of over 12 days


def _record(whole: str, real: str = "", *others: Any) -> np.dtype:
    fields = [(name, "<i8") for name in whole.split()] + [(name, "<f8") for name in real.split()]
    return np.dtype([*fields, *others], align=True)


RULES = _record(
    """
    agents addresses lock_level sense_level reach_level sense_lag capture_window preamble recovery
    frame_bytes queue_frames overhears fading
    """,
    "lock_ratio",
    ("harmless_share", "<f8", (2,)),  # noise over signal that harms no data, and no ACK
    ("watts", "<f8", (STATES,)),
)

CLOCK = _record("now start stop free_message used_messages held frames posted read outcomes")

RADIO = _record(
    """
    state since watching deaf_until source signal judged_at curve reserved_until garbled_at
    address side
    """,
    "damage",  # to the frame that it is locked on, which survives with the chance exp(-damage)
    ("spent", "<i8", (STATES,)),  # the time in each state, up to `since`
    ("due", "<i8", (TIMERS,)),
    ("key", "<u8"),  # of its draws
    ("frame_key", "<u8"),
    ("frame_harmless_share", "<f8"),
    ("microjoules", "<f8"),  # in its full battery
    *_record(
        """
        node run draws barred off_cause last_sender
        on_air frame_to frame_is_ack frame_matters_to_all frame_reserves
        frame_starts frame_exposed_from frame_ends
        footprint_first footprint_last mid_broadcast carried_mark
        first_offer last_offer offers head tail queued_frames
        """
    ).descr,
)

# The sum of all signals at a node. Nothing happens there while it stays from `low` to `high`.
LEVEL = _record("power low high")

MESSAGE = _record("ticket to size replaces billed offered_at frames sent received cause next")

# One listener in a sender's row. `mark` is why it has missed a part of the current broadcast.
PATH = np.dtype([("listener", "<u4"), ("power", "<f4"), ("mark", "u1")])
AFFECTED = np.dtype([("path", "<u4"), ("listener", "<u4"), ("signal", "<i8")])


class Air(NamedTuple):
    rules: Any  # one RULES record
    clock: Any  # one CLOCK record
    radios: Records  # by node
    levels: Records  # by node
    paths: Records
    row_starts: np.ndarray  # node n reaches paths[row_starts[n] : row_starts[n + 1]]
    affected: Records  # by the frame that is starting or ending
    messages: Records
    agenda: np.ndarray  # the timers, as a tournament
    notices: np.ndarray  # what access methods have yet to be told
    outcomes: Records
    hazards: np.ndarray  # (2, HAZARD_ROWS): damage a microsecond, to data and acknowledgements
    delays: np.ndarray  # (runs, 2, DELAY_ROWS): the count of receptions, and their delays' sum


@inlined
def post(air: Air, notice: int, node: int) -> None:
    air.notices[air.clock.posted] = node << 3 | notice
    air.clock.posted += 1


@inlined
def row_of(air: Air, radio: Any) -> tuple[Any, Any]:
    return air.row_starts[natural(radio.node)], air.row_starts[natural(radio.node + 1)]


@inlined
def next_draw(radio: Any) -> Any:
    radio.draws += 1
    return absorb(radio.key, radio.draws)


@inlined
def draw_below(radio: Any, bound: int) -> int:
    return below(next_draw(radio), bound)
