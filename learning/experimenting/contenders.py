"""The configurations that are still in contention, and which of them to run next."""

from collections.abc import Callable

import numpy as np

from ..configuring.space import mutated
from .evidence import Belief, Places, Trials
from .outlook import BOLDEST_RISK, HOPE, TOLERATED_RISK, WARINESS, Outlook, Question
from .process import squared_gaps

FIRST_SAMPLE = 512
CHILDREN = 96
PARENTS = 12
KEPT = 320  # candidates, from one round to the next
SHORTLIST = 160  # candidates whose means are imagined together
WORLDS = 32  # that are imagined to compare finalists
SEED_SHARERS = 4  # configurations that run on one seed before the race
_STEP_SIZES = (0.01, 0.2)  # of mutations, in the unit cube
_APART = 0.15  # in coordinates, between finalists

Guide = Callable[[np.ndarray], np.ndarray]  # a model's mean of each output, at each point


class Contenders:
    """Candidates, which breed where the beliefs about the outputs promise most."""

    def __init__(
        self,
        question: Question,
        accepts: Callable[[np.ndarray], bool],
        guide: Guide | None,
        random: np.random.Generator,
    ) -> None:
        """`accepts` says whether the simulation can run a point."""
        self._question, self._space = question, question.space
        self._accepts, self._guide, self._random = accepts, guide, random
        self._unordered = np.array([bool(each.choices) for each in self._space.inputs])
        self._beliefs = {n: Belief(at, self._unordered) for at, n in enumerate(question.outputs)}
        self._typical: dict[str, float] = {}
        points = self._space.points(random.random((FIRST_SAMPLE, len(self._unordered))))
        points[0] = self._space.nearest_to_start()
        self._places = self._placed(points).distinct()
        self._room = np.full(len(self._places.points), np.inf)  # to the nearest surveyed one

    def has_valid(self) -> bool:
        return any(map(self._accepts, self._places.points))

    def survey(self, count: int) -> Places:
        """Configurations from all over the space. A model, if there is one, chooses half."""
        chosen: list[int] = []
        for number in range(count):
            if self._guide and number % 2:
                ranking = self._favoured()
                ranking = ranking[self._room[ranking] > (2 * _APART) ** 2]
            else:
                # The remotest of a few, since that of all would be a corner. At first, the start.
                few = np.append(0, self._random.integers(len(self._room), size=4))
                ranking = few[np.argsort(-self._room[few], kind="stable")]
                ranking = ranking[self._room[ranking] > 0]
            others = self._random.permutation(len(self._room))
            others = others[np.argsort(self._room[others] == 0, kind="stable")]
            chosen += self._first_valid(np.concatenate([ranking, others]))
            self._room = np.minimum(self._room, self._squares(chosen[-1:])[0])
        return self._places.take(np.array(chosen))

    def learn(self, trials: Trials, is_last: bool = False) -> None:
        self._trials = trials
        for at, (name, belief) in enumerate(self._beliefs.items()):
            usual = self._typical.get(name, float(np.nanmedian(trials.means[:, at])))
            belief.learn(trials, None if name in self._question.axes else usual, is_last)
        self._judge(trials.places.plus(self._places))
        for _ in range(4 if is_last else 2):
            self._breed()
        means = self.leader().natural(self.leader().means)
        self._typical = {name: float(mean[0]) for name, mean in means.items()}

    def leader(self) -> Outlook:
        """The best candidate whose limits hold with their margins, or else the nearest to that."""
        return self._outlook.take(np.array(self._leader()))

    def promising(self, count: int) -> Places:
        """Thompson sampling: each is the best in one world that the runs leave possible."""
        listed = self._shortlist()
        outlook, chosen = self._outlook.take(listed), []
        for number, means in enumerate(outlook.imagined(count, self._random)):
            if self._question.axes and number % 3:
                ranking = self._random.permutation(outlook.front(means, SHORTLIST))
            else:
                limited = [means[limit.name] for limit in self._question.goal.limits]
                ranking = outlook.ranking(means, limited, self._random.uniform(0, BOLDEST_RISK))
            sharers = chosen[number - number % SEED_SHARERS :]
            chosen += self._first_valid(listed[ranking], sharers) or self._leader()
        return self._places.take(np.array(chosen))

    def finalists(self, count: int) -> Places:
        """The leader, and those unlike it that are most often the best in possible worlds."""
        listed = self._shortlist()
        outlook = self._outlook.take(listed)
        worlds, assured = outlook.imagined(WORLDS, self._random), outlook.assured()
        wins = np.bincount([outlook.ranking(each, assured, TOLERATED_RISK)[0] for each in worlds])
        rivals = listed[np.argsort(-wins, kind="stable")[: np.count_nonzero(wins)]]
        chosen = self._leader()
        for _ in range(count - 1):
            chosen += self._first_valid(rivals, chosen, _APART)
        return self._places.take(np.array(chosen))

    def needs_seeds_most(self) -> bool:
        """Whether the limits' margins cost more than a wrong choice of winner is expected to."""
        costs = self._outlook.cost(self._outlook.means)
        margins = costs[self._leader()[0]] - costs[self._outlook.sound(margin=0)[0]]
        outlook = self._outlook.take(self._shortlist())
        violations = outlook.violations(outlook.assured())
        worlds = np.array([outlook.cost(each) for each in outlook.imagined(WORLDS, self._random)])
        regrets = worlds[:, 0] - worlds[:, violations <= violations[0]].min(axis=1)
        return bool(margins > regrets.mean())

    def curve(self, count: int) -> np.ndarray:
        """The points of the trade-off curve. Only those on it are asked whether they can run."""
        outlook = self._outlook
        while True:
            front = outlook.front(outlook.shifted(-WARINESS), count)
            refused = [at for at in front if not self._accepts(outlook.places.points[at])]
            if not refused:
                return outlook.places.points[front]
            outlook = outlook.take(np.delete(np.arange(len(outlook.risks)), refused))

    def _placed(self, points: np.ndarray) -> Places:
        guided = self._guide(points) if self._guide else np.empty((len(points), 0))
        return Places(points, self._space.coordinates(points), guided)

    def _favoured(self) -> np.ndarray:
        """The model's ranking, had it misjudged each output a little."""
        guided = self._places.guided * self._random.normal(1, 0.05, len(self._beliefs))
        means = dict(zip(self._beliefs, guided.T, strict=True))
        cost = self._question.cost(means, {n: float(means[n].std()) or 1.0 for n in means})
        broken = [~limit.holds(means[limit.name]) for limit in self._question.goal.limits]
        return np.lexsort((cost, *broken))

    def _judge(self, places: Places) -> None:
        self._places = places = places.distinct()
        estimates = {name: belief.expect(places) for name, belief in self._beliefs.items()}
        self._outlook = Outlook(
            self._question,
            self._beliefs,
            places,
            means={name: mean for name, (mean, _) in estimates.items()},
            deviations={name: deviation for name, (_, deviation) in estimates.items()},
            risks=self._trials.risk(places, self._unordered),
            changes=self._space.distances(places.points),
        )

    def _breed(self) -> None:
        outlook, random = self._outlook, self._random
        sound, hopeful = outlook.sound(), outlook.hopeful()
        front = outlook.front(outlook.means, KEPT // 4) if self._question.axes else sound[:0]
        parents = [*sound[: PARENTS // 3], *random.choice(hopeful[: KEPT // 4], PARENTS)]
        parents += list(random.permutation(front)[: 2 * PARENTS])
        cube = self._space.cube(self._places.points[np.resize(parents, CHILDREN)])
        sizes = random.permutation(np.geomspace(*_STEP_SIZES, CHILDREN))
        cube = mutated(cube, sizes[:, None], random)
        cube[-CHILDREN // 8 :] = random.random(cube[-CHILDREN // 8 :].shape)
        kept = np.unique([*self._leader(), *sound[: KEPT // 4], *hopeful[:KEPT], *front])
        self._judge(self._places.take(kept).plus(self._placed(self._space.points(cube))))

    def _leader(self) -> list[int]:
        return self._first_valid(self._outlook.sound())

    def _shortlist(self) -> np.ndarray:
        """The leader, and some of those that may yet beat it or lie on the curve."""
        outlook, (leader,), hopeful = self._outlook, self._leader(), self._outlook.hopeful()
        ahead = hopeful[: max(SHORTLIST, hopeful.tolist().index(leader))]
        listed = [leader, *self._random.permutation(ahead)[:SHORTLIST]]
        for shift in (0, HOPE) if self._question.axes else ():
            listed += list(outlook.front(outlook.shifted(shift), SHORTLIST // 2))
        return np.array(list(dict.fromkeys(listed)))

    def _first_valid(
        self, ranking: np.ndarray, others: list[int] | None = None, distance: float = 0
    ) -> list[int]:
        """The first that can run and is further than `distance` from the others, if any is."""
        apart = ranking[(self._squares(others or [])[:, ranking] > distance**2).all(axis=0)]
        return next(([at] for at in apart.tolist() if self._accepts(self._places.points[at])), [])

    def _squares(self, chosen: list[int]) -> np.ndarray:
        """From each of these to every candidate."""
        coordinates = self._places.coordinates
        return squared_gaps(coordinates[chosen], coordinates, self._unordered).sum(axis=0)
