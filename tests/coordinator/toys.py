"""Small simulations with one trait each, built on the gossip example."""

import os

import numpy as np

from examples.gossip import SHARES, Gossip, GossipHost
from tests.signals import KILL


def with_host(host_class):
    class Toy(Gossip):
        def host(self, agents):
            return host_class(self.config, agents)

    return Toy


def acting_at(step_of_act, act):
    """Agent 0's host calls `act` in that step."""

    class Acting(GossipHost):
        def step(self, step, inbox):
            if step == step_of_act and self.ids[0] == 0:
                act()
            return super().step(step, inbox)

    return with_host(Acting)


def once(flag_file, signal_number):
    def act():
        if not flag_file.exists():
            flag_file.touch()
            os.kill(os.getpid(), signal_number)

    return act


def die():
    os.kill(os.getpid(), KILL)


class Flooding(GossipHost):
    def step(self, step, inbox):
        senders = np.repeat(np.append(inbox["share"]["dst"], self.ids[0]), 4)
        return {"share": SHARES.messages(senders, (senders + 1) % 3)}, self.total


class Pausing(GossipHost):
    def step(self, step, inbox):
        mail, report = super().step(step, inbox)
        return mail if step % 7 < 4 else {}, report
