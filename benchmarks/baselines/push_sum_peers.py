"""Push-sum on a full graph in SimPy, in mango and in a bare loop. Each returns its messages.

In each a share is read a step after it was sent. SimPy and the loop encode it with msgpack and
count its bytes; mango's simulated world hands it over as it is.
"""

import asyncio
import random
from collections.abc import Iterator
from typing import Any

import msgpack


class Node:
    def __init__(self, number: int, members: int) -> None:
        self.number, self.random = number, random.Random(number)
        self.peers = [peer for peer in range(members) if peer != number]
        self.total, self.weight = (number + 0.5) / members, 1.0
        self.messages = self.bytes = 0

    def halve(self) -> tuple[int, list[float]]:
        self.total, self.weight, self.messages = self.total / 2, self.weight / 2, self.messages + 1
        return self.random.choice(self.peers), [self.total, self.weight]

    def add(self, total: float, weight: float) -> None:
        self.total += total
        self.weight += weight


def converged(nodes: list[Node]) -> int:
    assert all(abs(node.total / node.weight - 0.5) < 1e-6 for node in nodes)
    return sum(node.messages for node in nodes)


def in_a_bare_loop(members: int, steps: int) -> int:
    nodes, pack, mail = [Node(n, members) for n in range(members)], msgpack.Packer().pack, []
    for _ in range(steps):
        for peer, body in mail:
            nodes[peer].add(*msgpack.unpackb(body))
        mail = []
        for node in nodes:
            peer, share = node.halve()
            mail.append((peer, body := pack(share)))
            node.bytes += len(body)
    return converged(nodes)


def in_simpy(members: int, steps: int) -> int:
    """As SimPy's manual passes messages: a Store for each inbox, and a process that reads it."""
    import simpy

    world, pack = simpy.Environment(), msgpack.Packer().pack
    nodes = [Node(n, members) for n in range(members)]
    inboxes = [simpy.Store(world) for _ in nodes]

    def talk(node: Node) -> Iterator[Any]:
        while True:
            peer, share = node.halve()
            node.bytes += len(body := pack(share))
            yield world.timeout(1)
            inboxes[peer].put(body)

    def listen(node: Node) -> Iterator[Any]:
        while True:
            node.add(*msgpack.unpackb((yield inboxes[node.number].get())))

    for node in nodes:
        world.process(talk(node))
        world.process(listen(node))
    world.run(until=steps)
    return converged(nodes)


def in_mango(members: int, steps: int) -> int:
    import mango

    nodes = [Node(n, members) for n in range(members)]

    class Gossiper(mango.Agent):
        def __init__(self, node: Node) -> None:
            super().__init__()
            self.node = node

        def on_step(self, *_: Any) -> None:
            peer, share = self.node.halve()
            self.schedule_instant_message(share, addresses[peer])

        def handle_message(self, content: Any, meta: Any) -> None:
            self.node.add(*content)

    async def run() -> None:
        links = mango.SimpleCommunicationSimulation(default_delay_s=1.0)
        world = mango.create_world(start_time=0.0, communication_sim=links)
        addresses.extend(world.register(Gossiper(node)).addr for node in nodes)
        async with world:
            for _ in range(steps):
                await world.step(step_size_s=1.0)

    addresses: list[Any] = []
    asyncio.run(run())
    return converged(nodes)
