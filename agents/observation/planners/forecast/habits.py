"""What a subset has learned of how targets move: how fast, how long before they turn or vanish,
and from how near they flee. It starts with a weak guess, and old evidence fades.

A *leg* is a straight stretch at one speed. Smooth or noisy motion reads as many short legs whose
turns keep most of the velocity.
"""

from typing import Any

import numpy as np

from .....coordinator.compiling import inlined

F: Any = np.float32  # enough for a guess, and twice as many fit in a vector
LEG_BINS = 32  # bin k has the legs that have lasted from (k / 2)² steps on
DISTANCE_BINS, BINS_A_RANGE = 32, 6  # by the distance to the nearest observer, in sensor ranges
RECALL = 1500.0  # steps over which evidence on legs fades
FEAR_RECALL = 200.0
GUESSED_LEG = 30.0  # steps
GUESS_WEIGHT = 6.0  # steps of evidence that a bin's guess is worth
MOST_MOVES = 200  # that a running mean weighs
FLEEING = 0.52  # the mean cosine between a move and the way out, above which targets flee
LEAST_VANISHING = 0.001  # a step
FEAR_PROOF = 3.0  # how far the evidence must exceed that, in moves

HABITS = np.dtype(
    [
        ("walked", "<f4", (LEG_BINS,)),  # steps that legs were seen to last, by bin
        ("turns", "<f4", (LEG_BINS,)),  # legs that were seen to end
        ("fear", "<f4", (DISTANCE_BINS,)),  # the sum of the cosines, less FLEEING each
        ("before_turns", "<f8"),  # the sum of squared velocities before turns, ...
        ("after_turns", "<f8"),  # ... and of their products with those after
        ("moves", "<f8"),
        ("squared_speed", "<f8"),  # a running mean, as are the next three
        ("squared_miss", "<f8"),  # of a coordinate that was foreseen from the last sighting
        ("pace", "<f8"),  # the top speed
        ("at_pace", "<f8"),  # the share of the moves that were made at it
        ("followed", "<f8"),  # steps for which targets were followed, ...
        ("vanished", "<f8"),  # ... and how many then left the field
    ]
)


@inlined
def fade(habits: Any, steps: int) -> None:
    kept, fear_kept = F(1 / (1 + steps / RECALL)), F(1 / (1 + steps / FEAR_RECALL))
    for bin in range(LEG_BINS):
        habits.walked[bin] *= kept
        habits.turns[bin] *= kept
    for bin in range(DISTANCE_BINS):
        habits.fear[bin] *= fear_kept
    habits.before_turns *= kept
    habits.after_turns *= kept
    habits.followed *= kept
    habits.vanished *= kept


@inlined
def leg_bin(lasted: Any) -> Any:
    return np.uint32(min(F(2) * np.sqrt(F(lasted)), F(LEG_BINS - 1)))


@inlined
def note_walk(habits: Any, lasted: float, steps: float) -> None:
    """A leg that had lasted so long went on for `steps` more."""
    end, last = lasted + steps, np.int64(leg_bin(lasted + steps))
    for bin in range(np.int64(leg_bin(lasted)), last):
        edge = (bin + 1) * (bin + 1) / 4
        habits.walked[bin] += edge - lasted
        lasted = edge
    habits.walked[last] += end - lasted


@inlined
def note_speed(habits: Any, speed: float, slack: float, noise: float) -> None:
    """One move's mean speed. `slack` bounds its error, and `noise` is that error's mean square."""
    habits.moves = min(habits.moves + 1, MOST_MOVES)
    habits.squared_speed += (speed * speed - noise - habits.squared_speed) / habits.moves
    # A move with a turn in it is slower, so the pace is the top of the speeds, not their mean.
    at_pace = abs(speed - habits.pace) <= slack
    if speed > habits.pace + 2 * slack:
        habits.pace = speed
    elif speed >= habits.pace - slack or habits.at_pace < 0.02:
        habits.pace += (speed - habits.pace) / 16
    habits.at_pace += (at_pace - habits.at_pace) / min(habits.moves, MOST_MOVES / 4)


@inlined
def note_flight(habits: Any, distance_in_ranges: float, cosine: float) -> None:
    bin = distance_in_ranges * BINS_A_RANGE
    if bin < DISTANCE_BINS:
        habits.fear[int(bin)] += cosine - FLEEING


@inlined
def keeps_pace(habits: Any, slack: float) -> bool:
    """Whether targets share one speed, and sightings are sharp enough to show it."""
    return habits.at_pace > 0.1 and slack * slack < 0.02 * habits.squared_speed


@inlined
def lost_in_a_turn(habits: Any) -> float:
    """The share of its velocity."""
    weight = habits.before_turns + 2 * max(habits.squared_speed, 0.0)
    return min(max(1 - habits.after_turns / weight, 0.01), 1.0) if weight > 0 else 1.0


@inlined
def trust_in_sightings(habits: Any, blur: float) -> float:
    """Kalman's gain: the share of the usual miss that is not the sighting's own error."""
    return max(1 - blur * blur / habits.squared_miss, 0.2) if habits.squared_miss > 0 else 1.0


@inlined
def turn_rates(habits: Any, rates: np.ndarray) -> float:
    """Fill in, by bin, the share of its velocity that a target loses in a step.

    Return how many steps a velocity lasts on the whole. A bin with little evidence follows the
    one before.
    """
    lost = lost_in_a_turn(habits)
    walked, turns = GUESS_WEIGHT, GUESS_WEIGHT / GUESSED_LEG
    for bin in range(LEG_BINS):
        walked, turns = walked + habits.walked[bin], turns + habits.turns[bin]
    rate, guess = F(turns / walked), F(GUESS_WEIGHT)
    for bin in range(LEG_BINS):
        share = F(1) / (habits.walked[bin] + guess)  # apart, so that no division waits for the last
        rate = habits.turns[bin] * share + rate * (guess * share)
        rates[bin] = rate * F(lost)
    return walked / (turns * lost)


@inlined
def vanishing_rate(habits: Any) -> float:
    """The share of the targets that leave the field in a step; 0 if that is too rare to matter."""
    rate = habits.vanished / (habits.followed + GUESSED_LEG)
    return rate if habits.vanished > 1.5 and rate > LEAST_VANISHING else 0.0


@inlined
def flight_distance(habits: Any) -> float:
    """In sensor ranges: how near an observer makes targets flee, or 0 if they do not."""
    evidence, most, bins = 0.0, FEAR_PROOF, 0
    for bin in range(DISTANCE_BINS):
        evidence += habits.fear[bin]
        if evidence > most:
            most, bins = evidence, bin + 1
    return bins / BINS_A_RANGE
