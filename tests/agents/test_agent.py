import collections
import functools
import random
import statistics

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teamwire.agents import Agent, payloads
from teamwire.agents.generator import Generator
from teamwire.coordinator import InputError, Measure, parameter, run
from tests.agents.teams import ended, rebuilt_often


class Diarist(Agent):
    def start(self):
        self.diary = []

    def note(self, *what):
        self.diary.append((self.now, *what))


def test_in_a_step_mail_comes_first_then_timers_then_step():
    class Busy(Diarist):
        def start(self):
            super().start()
            self.send((self.id + 1) % 3, "hello", n=self.id)
            self.after(1, self.note, "timer")

        def on_hello(self, sender, n):
            self.note("mail", sender, n)
            self.after(0, self.note, "at once")

        def step(self):
            self.note("step")

    _, agents = ended(Busy, steps=2)
    assert agents[1].diary == [
        *[(0, "step"), (1, "mail", 0, 0)],
        *[(1, "timer"), (1, "at once"), (1, "step")],
    ]


def test_timers_repeat_round_up_and_can_be_cancelled():
    class Timed(Diarist):
        def start(self):
            super().start()
            beat = self.every(3, self.note, "beat")
            self.after(7, beat.cancel)
            self.after(1.2, self.note, "late")
            self.after(4, self.note, "never").cancel()

    assert ended(Timed, steps=20)[1][0].diary == [(2, "late"), (3, "beat"), (6, "beat")]


def test_every_kind_of_timer_and_state_survives_recovery():
    class Careless(Agent):
        def start(self):
            count, self.seen, self.dice = 0, [], self.random
            self.tally = collections.defaultdict(lambda: self.id)

            def tick():
                nonlocal count
                count += 1
                self.after(2, tick)
                self.after(3, lambda n=count: self.send(0, "n", n=n + count))

            self.after(1, tick)
            self.every(2, self.seen.append, 1)
            self.every(3, functools.partial(self.__shout, self.seen))
            self.alarm = self.every(1, self.__shout, what=[5])

        def __shout(self, what):
            self.broadcast("n", n=len(what) + self.dice.gauss())

        def on_n(self, sender, n):
            self.tally[sender] += n
            if self.now > 12:
                self.alarm.cancel()

        def report(self):
            return {"sum": sum(self.tally.values())}

    calm = ended(Careless, steps=20)[0]
    assert calm.results.sum > 100
    assert rebuilt_often(Careless, steps=20, actors=2).digest == calm.digest


def test_a_message_costs_its_values_and_each_receiver_has_its_own_copy():
    class Sharer(Agent):
        def start(self):
            self.mine, self.got = [1, [2.5, "x"]], None
            if self.id == 0:
                self.broadcast("data", a_very_long_name=self.mine)
                self.mine[1].append("later")

        def on_data(self, sender, a_very_long_name):
            self.got = a_very_long_name
            self.got[1].append(self.id)

    result, agents = ended(Sharer)
    assert [agent.got for agent in agents] == [None, [1, [2.5, "x", 1]], [1, [2.5, "x", 2]]]
    size = len(msgpack.packb([0, [1, [2.5, "x"]]]))
    assert result.traffic.by_kind == {"data": {"messages": 1, "bytes": size}}
    assert result.traffic.receptions == 2


def test_fields_may_be_reordered_optional_or_open_and_have_any_name():
    class Talker(Diarist):
        def start(self):
            super().start()
            self.send(0, "ack", kind=2, to=1)
            self.send(0, "ack", to=1, last=3)
            self.send(0, "ack", to=1)
            self.send(0, "any", listed=1)
            self.send(0, "any", **{"worked" + "_out": 2})

        def on_ack(self, sender, to, kind=None, *, last="z"):
            self.note(to, kind, last)

        def on_any(self, sender, **fields):
            self.note(fields)

    result, (agent,) = ended(Talker, members=1, loss=0, retries=1)
    assert [entry[1:] for entry in agent.diary] == [
        *[(1, 2, "z"), (1, None, 3), (1, None, "z")],
        *[({"listed": 1},), ({"worked_out": 2},)],
    ]
    assert {"ack", "any"} <= result.traffic.by_kind.keys()


HASHABLE = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text()
    | st.binary(),
    lambda inner: st.tuples(inner, inner) | st.frozensets(inner, max_size=3),
    max_leaves=5,
)
DATA = st.recursive(
    HASHABLE | st.sets(HASHABLE, max_size=3) | st.complex_numbers(allow_nan=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(HASHABLE, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(DATA)
def test_data_arrives_as_what_it_was(data):
    body = payloads.pack(data)
    assert payloads.unpack(body) == data and isinstance(payloads.unpack(body), type(data))
    assert list(payloads.unpack_each([body] * 3, 2**21)) == [data] * 3


def test_numpy_values_and_the_order_of_sets():
    array = np.arange(6, dtype=np.float32).reshape(2, 3).T
    sent = [array, np.int8(3), np.float64(0.5), np.bool_(True), collections.Counter("aa")]
    copy, *plain = payloads.unpack(payloads.pack(sent))
    assert copy.dtype == array.dtype and (copy == array).all() and copy.flags.writeable
    assert plain == [3, 0.5, True, {"a": 2}]
    assert list({0, 8}) != list(set([8, 0])) and payloads.pack({0, 8}) == payloads.pack(set([8, 0]))  # noqa: C405


def test_the_generator_is_a_random_with_a_small_state():
    mine = Generator("1 2")
    assert isinstance(mine, random.Random)
    numbers = [mine.random() for _ in range(5000)]
    assert statistics.mean(numbers) == pytest.approx(0.5, abs=0.02) and len(set(numbers)) == 5000
    assert {mine.randint(1, 3) for _ in range(99)} == {mine.choice([1, 2, 3]) for _ in range(99)}
    assert 2**90 < max(mine.randrange(2**100) for _ in range(9)) < 2**100
    assert statistics.stdev(mine.gauss(0, 2) for _ in range(2001)) == pytest.approx(2, abs=0.1)
    twin = Generator(0)
    twin.setstate(mine.getstate())
    assert (mine.gauss(), mine.sample(range(99), 70)) == (twin.gauss(), twin.sample(range(99), 70))
    assert Generator("1 3").random() != numbers[0] != Generator("2 2").random()


class Tuned(Agent):
    members, density = 6, 100
    rate: float = parameter(50.0, "Chance.", low=0, high=100, changes="team")
    measures = {"rate_seen": Measure("Rate", "%")}

    def report(self):
        return {"rate_seen": self.rate, "degree": len(self.neighbours), "late": None}


def test_inputs_come_from_the_class_and_can_change():
    class Slower(Tuned):
        rate = 10

    changes = {2: {"rate": 20, "density": 0}}
    result = run(Slower, changes, backend="inline", steps=4)
    assert result.series["rate_seen"].to_pylist() == [10, 10, 20, 20]
    assert result.series["degree"].to_pylist() == [5, 5, 2, 2]
    assert result.world.reports()["degree"].tolist() == [2] * 6
    assert result.results == {"rate_seen": 20, "degree": 2, "late": None}
    with pytest.raises(InputError, match="`rate` must be a number from 0 to 100"):
        run(Slower, backend="inline", rate=101)


def test_measures_that_are_worked_out_are_found_and_ignore_the_placement():
    class Counting(Agent):
        def report(self):
            return {f"x{n}": self.random.random() * 10.0**self.id for n in range(2)}

    results = [ended(Counting, members=40, actors=actors)[0] for actors in (1, 3, 7)]
    assert list(results[0].results) == ["x0", "x1"]
    assert len({result.digest for result in results}) == 1


def test_our_methods_can_be_shadowed_by_a_users_attributes():
    class Raftlike(Agent):
        on_duty = False

        def __init__(self):
            self.log, self.state = [], "follower"

        def start(self):
            self.step = 0
            self.after(2, self.on_timeout)

        def on_timeout(self):
            self.log.append(self.now)

    assert ended(Raftlike)[1][0].log == [2]


def test_a_failed_agent_does_nothing_and_returns_with_its_state():
    class Beating(Diarist):
        def start(self):
            super().start()
            self.after(3, self.note, "timer")
            self.move_to(1e9, 0)

        def step(self):
            self.broadcast("beat")

        def on_beat(self, sender):
            self.note(sender)

        def resume(self):
            self.note("back")

        def report(self):
            return {"id": self.id}

    inputs = {"changes": {2: {"failed": "1"}, 5: {"failed": ""}}, "steps": 6, "members": 2}
    result, (other, failed) = ended(Beating, positions=[(0, 0), (0, 0)], **inputs)
    assert failed.diary == [(1, 0), (5, "back"), (5, 0), (5, "timer")]
    assert [entry[0] for entry in other.diary if entry[1] == 1] == [1, 2]
    assert (other.position, failed.position) == ((6, 0), (3, 0))
    assert result.series["id"].to_pylist() == [0.5, 0.5, 0, 0, 0, 0.5]
    assert rebuilt_often(Beating, **inputs).digest == result.digest


def test_a_range_limits_who_hears_and_only_then_does_mail_pass_the_caller():
    class Caller(Diarist):
        def start(self):
            super().start()
            self.broadcast("call")

        def on_call(self, sender):
            self.note(sender)

    places = [(0, 0), (10, 0), (200, 0)]
    result, agents = ended(Caller, positions=places, radio_range=50)
    assert [agent.diary for agent in agents] == [[(1, 1)], [(1, 0)], []]
    assert result.config.width == 200 and result.simulation.has_positions
    assert not ended(Caller, positions=places)[0].simulation.has_positions
    with pytest.raises(InputError, match="starts with one"):
        ended(Caller, changes={2: {"radio_range": 5}})


def test_on_a_radio_a_broadcast_reaches_whoever_hears_it():
    class Caller(Diarist):
        def step(self):
            if self.now == self.id:
                self.broadcast("call")

        def on_call(self, sender):
            self.note(sender)

    places = [(0, 0), (10, 0), (900, 0)]
    result, agents = ended(Caller, positions=places, radio="wifi", network="nearby")
    assert [agent.diary for agent in agents] == [[(2, 1)], [(1, 0)], []]
    assert [agent.neighbours for agent in agents] == [(1,), (0,), ()]
    assert result.traffic.radio.airtime_s > 0


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"positions": [(0, 0)] * 2}, "`members` is 3, but .* places 2"),
        ({"positions": [(0, 0), (1, 1), (-1, 1)]}, "puts agent 2 at -1,1, off the field"),
        ({"positions": [1, 2, 3]}, "one pair"),
        ({"failed": "3"}, "`failed` must list agents from 0 to 2"),
    ],
)
def test_inputs_that_do_not_fit_are_refused(inputs, message):
    with pytest.raises(InputError, match=message):
        ended(Diarist, **inputs)
