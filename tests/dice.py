"""A simulation for testing studies: its result is a known mean plus normal noise."""

import os
import time
from pathlib import Path
from typing import Literal

import numpy as np

from teamwire.coordinator.contract import Channel, Host, Measure, Simulation, World
from teamwire.coordinator.errors import InputError
from teamwire.coordinator.inputs.config import RunConfig, steps_parameter
from teamwire.coordinator.inputs.parameters import parameter
from tests.signals import KILL

DICE = f"{__file__}:Dice"


class DiceConfig(RunConfig):
    steps: int = steps_parameter(1)
    shift: float = parameter(0.0, "The mean.", unit="m", low=-100, high=100, sample=(0, 10))
    sides: int = parameter(6, "Has no effect.", low=2, high=10**6, sample=(2, 5))
    colour: Literal["red", "blue"] = parameter("red", "Has no effect.", sample=("red", "blue"))
    name: str = parameter("", "Has no effect.")
    own: float = parameter(1.0, "Noise that a point does not share with others.", low=0, high=100)
    pause: float = parameter(0.0, "How long a run takes.", unit="s", low=0, high=10)
    fail_while: str = parameter("", "While this file exists, every fifth seed fails.")
    kill_once: str = parameter("", "The process that manages to delete this file dies.")
    deadly_seed: int = parameter(-1, "The run with this seed kills its process.")


class Table(World):
    def __init__(self, config, seeds):
        self.config, self._seeds = config, seeds.tolist()

    def advance(self, step, stop, inbox, reports):
        config = self.config
        time.sleep(config.pause * len(self._seeds))
        if os.path.isfile(config.fail_while) and any(seed % 5 == 0 for seed in self._seeds):
            raise ZeroDivisionError("a bad throw")
        if os.path.isfile(config.kill_once):
            Path(config.kill_once).unlink()
            os.kill(os.getpid(), KILL)
        if config.deadly_seed in self._seeds:
            os.kill(os.getpid(), KILL)

    def series(self, start, stop):
        config = self.config
        point = list(repr((config.shift, config.sides, config.colour, config.name)).encode())
        shared = np.array([np.random.default_rng(seed).normal() for seed in self._seeds])
        own = np.array([np.random.default_rng([seed, *point]).normal() for seed in self._seeds])
        return {"score": (config.shift + shared + config.own * own)[:, None]}


class Idle(Host):
    def step(self, step, inbox):
        return {}, None


class Dice(Simulation):
    name = "dice"
    Config = DiceConfig
    measures = {"score": Measure("Score", "m")}
    agents = 1
    channels = (Channel("word", [("letter", "<i4")]),)

    def world(self):
        return Table(self.config, self.seeds)

    def host(self, agents):
        return Idle()

    def largest_batch(self):
        return 8 if self.config.pause else 256

    def check(self, config):
        if config.shift > config.sides * 10:
            raise InputError("`shift` must be at most ten times `sides`.")


def study(**sections):
    return {"simulation": DICE} | sections
