"""Each claim of Luke et al., as a set of comparisons that our runs can pass or fail."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ....coordinator.studies.grouping import Observations
from .evidence import BASELINES, FACTORS, SUBSET_SIZES, Setting, Verdict, better

Observed = dict[Setting, Observations]
RULE = (
    "A claim is confirmed if every one of its comparisons comes out as it says, and contradicted "
    "if any shows a significant difference that it rules out. Otherwise it is not confirmed. "
    "Where the claim is that nothing differs, confirmed only means that the test found nothing."
)
# The 11 settings of Figures 2 to 4: one input at a time leaves its usual value.
FIGURE_SETTINGS = list(
    dict.fromkeys(Setting()._replace(**{n: v}) for n, values in FACTORS.items() for v in values)
)
_HARDER = {  # the easiest value, the hardest, and what happens between them
    "sensor_range": (25, 5, "the sensor range shrinks"),
    "target_speed": (0.1, 0.9, "targets get faster"),
    "update_every": (5, 20, "updates get rarer"),
}


class Claim(NamedTuple):
    text: str
    comparisons: int
    holding: int
    against: int

    @property
    def status(self) -> str:
        if self.against:
            return "contradicted"
        return "confirmed" if self.holding == self.comparisons else "not confirmed"


def judged(text: str, outcomes: Iterable[str], *expected: str) -> Claim:
    """A claim that each of `outcomes` is one of the verdicts `expected`."""
    outcomes = list(outcomes)
    holding = sum(outcome in expected for outcome in outcomes)
    against = sum(outcome not in (*expected, "same") for outcome in outcomes)
    return Claim(text, len(outcomes), holding, against)


def claims(observed: Observed, verdicts: list[Verdict]) -> list[Claim]:
    return [*_figure_claims(observed), *_table_claims(verdicts)]


def _figure_claims(observed: Observed) -> Iterable[Claim]:
    def versus(setting: Setting, **changes: object) -> str:
        return better(observed[setting].values, observed[setting._replace(**changes)].values)

    def gap(setting: Setting) -> object:
        return observed[setting].values - observed[setting._replace(subset_size=2)].values

    planned = [
        setting
        for setting in observed
        if setting.planner in ("kmeans", "hill") and setting.update_every in FACTORS["update_every"]
    ]
    yield judged(
        "K-means and hill-climbing always beat random and stationary observers.",
        (versus(s, planner=baseline, subset_size=12) for s in planned for baseline in BASELINES),
        "first",
    )
    for planner, name in (("hill", "Hill-climbing"), ("kmeans", "K-means")):
        for factor, (easy, hard, words) in _HARDER.items():
            easiest = (Setting(planner, size)._replace(**{factor: easy}) for size in SUBSET_SIZES)
            yield judged(
                f"{name} does worse as {words} ({easy} against {hard}, at each subset size).",
                (versus(setting, **{factor: hard}) for setting in easiest),
                "first",
            )
    yield judged(
        "Hill-climbing is worse at subset size 2 than at 12, in every setting of Figures 2 to 4.",
        (versus(setting, subset_size=2) for setting in FIGURE_SETTINGS),
        "first",
    )
    yield judged(
        "That loss hardly depends on the setting (each setting's loss against the usual one's).",
        (better(gap(s), gap(Setting())) for s in FIGURE_SETTINGS if s != Setting()),
        "same",
    )
    yield judged(
        "K-means does as well at subset size 2 as at 12, in every setting of Figures 2 to 4.",
        (versus(s._replace(planner="kmeans"), subset_size=2) for s in FIGURE_SETTINGS),
        "same",
    )


def _table_claims(verdicts: list[Verdict]) -> Iterable[Claim]:
    def cells(text: str, table: int, paper: str, within: Callable[[Setting], bool]) -> Claim:
        """A claim that rests on the cells in a part of a table which have the verdict `paper`."""
        ours = (
            v.ours for v in verdicts if (v.table, v.paper) == (table, paper) and within(v.first)
        )
        return judged(f"{text} (where Table {table} says so).", ours, paper)

    wins = {verdict.ours for verdict in verdicts if verdict.table == 1} - {"same"}
    yield Claim("Each of K-means and hill-climbing beats the other somewhere.", 2, len(wins), 0)
    yield cells(
        "Hill-climbing beats K-means on slow targets", 1, "second", lambda s: s.target_speed < 0.5
    )
    yield cells(
        "K-means beats hill-climbing on fast targets", 1, "first", lambda s: s.target_speed > 0.5
    )
    yield cells(
        "Hill-climbing beats K-means at the largest range",
        1,
        "second",
        lambda s: s.sensor_range == 25,
    )
    yield judged(
        "The combination is no worse than hill-climbing, past the smallest range and speed.",
        (
            v.ours
            for v in verdicts
            if v.table == 2 and v.first.sensor_range > 5 and v.first.target_speed > 0.1
        ),
        "second",
        "same",
    )
    yield cells("The combination often beats K-means", 3, "second", lambda s: True)
    yield cells(
        "K-means beats the combination on the fastest targets",
        3,
        "first",
        lambda s: s.target_speed == 0.9,
    )
