"""Puts the ledger and the packets of a checkpoint of format 1 into today's outbox."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..compiling import Records, kernel
from ..contract import Simulation
from ..guards.plain_data import Keeper, Tree
from ..messaging import queues
from ..messaging.ledger import ACK_BYTES, DELIVERED, DROPPED, EXPIRED, LOST, Ledger
from ..messaging.medium import CAUSES, OFFER, QUEUE_FULL, REPLACED
from ..messaging.outbox import Outbox
from ..randomness import absorb, step_hash

_GONE, _QUEUED, _FLYING, _WAITING = range(4)  # a packet's states in that format
_UNRECORDED = list(CAUSES).index("unrecorded")


def only_cause(simulation: Simulation[Any], changes: Sequence[Mapping[str, Any]]) -> int:
    """The format kept no causes, but often the inputs leave only one."""
    config, possible = simulation.config, set()
    for inputs in ({}, *changes):
        config = config.changed(inputs)
        possible |= {name for name in ("loss", "outage", "partition") if getattr(config, name)}
        if simulation.has_positions and simulation.reach(config) is not None:
            possible.add("out_of_range")
    return list(CAUSES).index(*possible) if len(possible) == 1 else _UNRECORDED


def refilled(outbox: Outbox, post: dict[str, Any], simulation: Simulation[Any], cause: int) -> Tree:
    _copy_ledger(post["ledger"], outbox.ledger, simulation, cause)
    alive = post["held"]["packets"]["state"] != _GONE
    old, words = post["held"]["packets"][alive], post["held"]["words"][alive]
    offers = np.zeros(len(old), OFFER)
    for index, channel in enumerate(simulation.channels):
        if (own := old["channel"] == index).any():
            offers[own] = outbox.hold(channel, words[own, : channel.words.shape[0]].copy())
    held, tickets = outbox.held.tickets, offers["ticket"]
    held["attempt"][tickets], held["received"][tickets] = old["attempt"], old["received"]
    held["undecided"][tickets] = old["state"] != _WAITING
    _copy_packets(old, offers, outbox.medium, simulation.seeds)
    return Keeper(outbox).save()


def gaps(outboxes: Sequence[Outbox]) -> list[str]:
    """What the format cannot say of the steps before the checkpoint."""
    if any(outbox.ledger.kinds["fates"][:, -1, LOST].any() for outbox in outboxes):
        return ["Before that step, `receptions` also counts resent copies, which were discarded."]
    return []


def _copy_ledger(old: dict[str, Any], ledger: Ledger, simulation: Any, cause: int) -> None:
    sizes = [c.payload.itemsize for c in simulation.channels if c.billed for _ in c.kinds]
    sizes, kinds, fates = np.array([*sizes, ACK_BYTES]), old["kinds"], old["kinds"]["fates"]
    ledger.kinds["messages"], ledger.kinds["fates"] = kinds["messages"], fates
    ledger.kinds["bytes"] = kinds["messages"] * sizes
    ledger.kinds["repeated_bytes"] = kinds["repeats"] * sizes
    ledger.kinds["receptions"][:, :-1] = fates[:, :-1, DELIVERED]
    for fate, its_cause in ((LOST, cause), (DROPPED, QUEUE_FULL), (EXPIRED, REPLACED)):
        ledger.causes[:, its_cause] = fates[..., fate].sum(axis=1)
    ledger.senders[:] = old["senders"][list(ledger.senders.dtype.names)]
    ledger.pairs[:], ledger.digests[:] = old["pairs"], old["digests"]


def _copy_packets(old: np.ndarray, offers: np.ndarray, links: Any, seeds: np.ndarray) -> None:
    lists, tickets, states = links.queues, offers["ticket"], old["state"]
    packets = np.zeros(len(old), queues.PACKET)
    packets[list(OFFER.names or ())] = offers
    packets["age"], packets["flying"] = range(len(old)), states == _FLYING
    packets["state"] = np.where(states == _WAITING, queues.WAITING, queues.AWAY)
    for field in ("progress", "attempt", "times_out"):
        packets[field] = old[field]
    lists.packets[tickets] = packets
    _hash_keys(lists.packets, tickets, seeds)
    lists.counts["offered"] = len(old)
    for name, listed in (("waiting", states == _WAITING), ("replaceable", offers["replaces"] > 0)):
        getattr(lists, name)[: listed.sum()], lists.counts[name] = tickets[listed], listed.sum()
    links.enqueue(tickets[states == _QUEUED])
    flights = np.column_stack([tickets, offers["dst"], old["arrives"]])[states == _FLYING]
    links.flights, links.flying = flights.view(links.flights.dtype).ravel(), len(flights)


@kernel
def _hash_keys(packets: Records, tickets: np.ndarray, seeds: np.ndarray) -> None:
    for ticket in tickets:
        packet = packets[ticket]
        packet.draws = absorb(step_hash(seeds[packet.run], packet.sent), packet.src)
