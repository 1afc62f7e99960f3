"""What happens to a packet that has left its queue: loss, cuts, delay and acknowledgement."""

from typing import Any, NamedTuple

import numpy as np

from ..channels import EVERYONE
from ..compiling import Records, in_place_kernel, inlined, kernel, natural, one_signature, whole
from ..randomness import absorb, below, fraction, step_hash, succeeds
from .medium import (
    ACK,
    ARRIVED,
    CAUSES,
    COPY,
    LOSS,
    NO_LISTENER,
    OUT_OF_RANGE,
    OUTAGE,
    PARTITION,
    RESEND,
)
from .queues import Queues, await_resend, forget_the_gone
from .uneven_links import Unevenness, is_in_burst, measured

LOSS_DRAW, JITTER_DRAW, ACK_DRAW = range(2**32, 2**32 + 3)  # purposes that no simulation uses
TABLE_DRAWS = 16  # added to those, for the chances that a link table gives
NO_LINK = len(CAUSES)
FLIGHT = np.dtype([(name, "<i4") for name in ("ticket", "receiver", "arrives")])


class Conditions(NamedTuple):
    """The state of the links in one step."""

    latency: int
    jitter: int
    loss: int
    retries: int
    has_cuts: bool
    down: np.ndarray  # by address
    side: np.ndarray  # by address: which side of the partition
    seeds: np.ndarray
    reach: float
    positions: np.ndarray  # (runs, addresses, 2), if the reach is limited
    # Whom broadcasts reach, as `Simulation.neighbours` says; if `starts` is empty, all agents.
    starts: np.ndarray
    neighbours: np.ndarray


class Airborne(NamedTuple):
    """The copies in flight, and the step's outcomes."""

    step: int
    flights: Records
    outcomes: Records
    counts: np.ndarray  # of both


Uneven = Unevenness | None  # None leaves its code out of the kernel


@in_place_kernel
def _fly(
    queues: Queues, leaving: Records, links: Conditions, uneven: Uneven, air: Airborne
) -> None:
    """Launch what has left the queues, and land what is due."""
    keys, of_step = (np.int32(-1), np.int32(0)), np.uint64(0)
    for row in range(len(leaving)):
        left = leaving[row]
        packet = queues.packets[natural(left.ticket)]
        if (packet.run, packet.sent) != keys:
            keys = packet.run, packet.sent
            of_step = step_hash(links.seeds[packet.run], packet.sent)
        packet.draws = absorb(of_step, packet.src)
        if left.event != COPY:
            _report(packet, packet.dst, left.event, ARRIVED, left.event == RESEND, air)
        elif packet.dst == EVERYONE:
            _broadcast(packet, left.cause, links, uneven, air)
        elif left.cause != ARRIVED:
            _report(packet, packet.dst, COPY, left.cause, False, air)
        elif packet.dst == packet.src:  # it lands at once, but in its turn, which spares a sort
            _add_flight(packet, packet.dst, air.step, air)
        else:
            packet.times_out = air.step + 2 * (links.latency + links.jitter) + 1
            if uneven is not None:
                packet.times_out += 2 * measured(uneven, packet.src, packet.dst, air.step)[1]
            cause = _launch(packet, packet.dst, links, uneven, air)
            if cause:
                _report(packet, packet.dst, COPY, cause, _retry(queues, packet, links), air)
    kept = 0
    for row in range(air.counts[0]):
        if air.flights[row].arrives > air.step:
            air.flights[kept] = air.flights[row]
            kept += 1
        else:
            _land(queues, air.flights[row], links, uneven, air)
    air.counts[0] = kept
    forget_the_gone(queues)


fly, fly_unevenly = one_signature(_fly), one_signature(_fly)


@one_signature
@kernel
def will_arrive(
    queues: Queues, flights: Records, links: Conditions, start: int, stop: int
) -> np.ndarray:
    """Whether each flight lands unharmed in the steps from `start` up to `stop`."""
    arrives = np.empty(len(flights), np.bool_)
    for row, flight in enumerate(flights):
        src = queues.packets[natural(flight.ticket)].src
        arrives[row] = start <= flight.arrives < stop and not _cut(src, flight.receiver, links)
    return arrives


@inlined
def _broadcast(packet: Any, unsent: int, links: Conditions, uneven: Uneven, air: Airborne) -> None:
    """Each copy takes its own chances. None is acknowledged or resent."""
    src, listed, copies = packet.src, len(links.starts) > 0, 0
    first, stop = (links.starts[src], links.starts[src + 1]) if listed else (0, len(links.down) - 1)
    for place in range(first, stop):
        receiver = links.neighbours[place] if listed else place
        if receiver != src:
            copies += 1
            cause = unsent or _launch(packet, receiver, links, uneven, air)
            if cause:
                _report(packet, receiver, COPY, cause, True, air)
    if not copies:
        _report(packet, EVERYONE, COPY, unsent or NO_LISTENER, False, air)
    elif not packet.flying:
        air.outcomes[air.counts[1] - 1].more, packet.is_gone = False, True


@inlined
def _launch(packet: Any, receiver: int, links: Conditions, uneven: Uneven, air: Airborne) -> int:
    """Put a copy in flight, or return why it is lost."""
    cause = _cut(packet.src, receiver, links)
    if cause:
        return cause
    if len(links.positions) and _is_out_of_range(packet, receiver, links):
        return OUT_OF_RANGE
    cause = _loss(packet, receiver, links, uneven, LOSS_DRAW, air.step)
    if cause:
        return cause
    arrives = air.step + links.latency
    if uneven is not None:
        arrives += measured(uneven, packet.src, receiver, air.step)[1]
    if links.jitter:
        arrives += below(_draw(packet, receiver, JITTER_DRAW), links.jitter + 1)
    _add_flight(packet, receiver, arrives, air)
    return ARRIVED


@inlined
def _add_flight(packet: Any, receiver: int, arrives: int, air: Airborne) -> None:
    flight = air.flights[natural(air.counts[0])]
    flight.ticket, flight.receiver, flight.arrives = packet.ticket, receiver, arrives
    packet.flying += 1
    air.counts[0] += 1


@inlined
def _land(queues: Queues, flight: Any, links: Conditions, uneven: Uneven, air: Airborne) -> None:
    packet, receiver = queues.packets[natural(flight.ticket)], flight.receiver
    cause = _cut(packet.src, receiver, links)  # since it left
    packet.flying -= 1
    if packet.dst == EVERYONE:
        _report(packet, receiver, COPY, cause, packet.flying > 0, air)
    elif cause:
        _report(packet, receiver, COPY, cause, _retry(queues, packet, links), air)
    else:
        is_acknowledged = links.retries > 0 and receiver != packet.src
        _report(packet, receiver, COPY, ARRIVED, is_acknowledged, air)
        if is_acknowledged:
            cause = _loss(packet, receiver, links, uneven, ACK_DRAW, air.step)
            again = cause != ARRIVED and _retry(queues, packet, links)
            _report(packet, receiver, ACK, cause, again, air)


@inlined
def _loss(
    packet: Any, receiver: int, links: Conditions, uneven: Uneven, purpose: int, step: int
) -> int:
    """Why chance loses a copy, or on the way back its acknowledgement; or else ARRIVED."""
    if uneven is not None:
        src, dst = whole(packet.src), whole(receiver)
        if purpose == ACK_DRAW:
            src, dst = dst, src
        delivery = measured(uneven, src, dst, step)[0]
        if delivery == 0:
            return NO_LINK
        if fraction(_draw(packet, receiver, purpose + TABLE_DRAWS)) >= delivery:
            return LOSS
        if uneven.bad_share:
            return LOSS if is_in_burst(uneven, links.seeds[packet.run], src, dst, step) else ARRIVED
    lost = links.loss > 0 and succeeds(_draw(packet, receiver, purpose), links.loss)
    return LOSS if lost else ARRIVED


@inlined
def _retry(queues: Queues, packet: Any, links: Conditions) -> bool:
    again = packet.attempt < links.retries
    if again:
        await_resend(queues, packet)
    return again


@inlined
def _cut(src: int, dst: int, links: Conditions) -> int:
    if not links.has_cuts or src == dst:
        return ARRIVED
    if links.down[natural(src)] or links.down[natural(dst)]:
        return OUTAGE
    return PARTITION if links.side[natural(src)] != links.side[natural(dst)] else ARRIVED


@inlined
def _is_out_of_range(packet: Any, receiver: int, links: Conditions) -> bool:
    here, there = links.positions[packet.run, packet.src], links.positions[packet.run, receiver]
    across, along = here[0] - there[0], here[1] - there[1]
    return across * across + along * along > links.reach * links.reach


@inlined
def _draw(packet: Any, receiver: int, purpose: int) -> Any:
    draws = absorb(absorb(packet.draws, purpose), packet.seq)
    return absorb(draws, receiver if packet.dst == EVERYONE else packet.attempt)


@inlined
def _report(packet: Any, receiver: int, event: int, cause: int, more: bool, air: Airborne) -> None:
    outcome = air.outcomes[natural(air.counts[1])]
    outcome.ticket, outcome.receiver, outcome.event = packet.ticket, receiver, event
    outcome.cause, outcome.more, packet.is_gone = cause, more, not more
    air.counts[1] += 1
