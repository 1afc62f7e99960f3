import numpy as np
import pytest

from teamwire.agents import Observation, ObservationConfig, observe
from teamwire.coordinator import RunError
from teamwire.coordinator.studies.batch import run_batch


def run(planner, **options):
    return observe(planner=planner, **{"backend": "inline", "steps": 60} | options)


class Wanderer:
    def __init__(self):
        self.pull = np.float32(0.3)
        self.goal = None

    def plan(self, view):
        self.pull = self.pull * np.float32(1.01)
        guess = view.random.random((len(view.members), 2)) * view.config.width
        self.goal = guess if self.goal is None else self.goal + self.pull * (guess - self.goal)
        return self.goal


def test_a_function_that_does_what_a_built_in_does_has_its_digest():
    assert run(lambda view: view.positions).digest == run("stationary").digest


def test_a_class_has_an_instance_for_each_subset_and_run():
    config = ObservationConfig.parse({"planner": Wanderer, "subset_size": 5, "steps": 60})
    rows = run_batch(Observation, config, [1, 2, 3])
    for row in rows:
        single = run(Wanderer, subset_size=5, seed=row["seed"], actors=row["seed"])
        assert single.digest == row["digest"]


def test_a_planner_cannot_reach_past_its_view():
    def vandal(view):
        answer = view.positions
        view.observers[:], view.targets[:], view.members[:] = 0, 0, 0
        return answer

    assert run(vandal).digest == run("stationary").digest


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return view.targets", r"Step 0: .*mine.py, line 3, returned shape \(24, 2\).*\(3, 2\)"),
        ("return None", "returned None"),
        ("return [[1, 2], [3]]", r"returned \[\[1, 2\], \[3\]\]"),
        ("return view.positions * (np.nan if view.step else 1)", r"Step 10.*0 to \(nan, nan\)"),
        ("return view.positions + 150", "must be on the field"),
        ("return 1 / (view.step - 20) * 0 + view.positions", "Step 20.*line 4: ZeroDivisionError"),
        ("self.seen = iter([]); return view.positions", "keeps a list_iterator in self.seen"),
        ("return np.random.rand(3, 2)", "Step 0: .*mine.py, line 3, drew from the global"),
        ("Mine.last = view.step; return view.positions", "Mine.last, in .*mine.py.*has changed"),
    ],
)
def test_a_fault_names_its_file_line_and_step(body, words, tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(f"import numpy as np\nclass Mine:\n    def plan(self, view):\n        {body}\n")
    with pytest.raises(RunError, match=words):
        run(f"{file}:Mine")


@pytest.mark.parametrize(
    ("planner", "words"),
    [
        (lambda observers, targets: 0, r"must be a function f\(view\)"),
        (type("Empty", (), {}), r"a method plan\(self, view\)"),
        (type("Needy", (), {"__init__": lambda self, gain: None}), "needs no arguments"),
    ],
)
def test_the_wrong_form_is_explained(planner, words):
    with pytest.raises(RunError, match=words):
        run(planner)
