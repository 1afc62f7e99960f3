import numpy as np
import pytest

from teamwire.agents import observe
from teamwire.coordinator import RunError
from teamwire.workbench import check


def run(rule, **options):
    return observe(sharing="peers", share_rule=rule, backend="inline", steps=60, **options)


class Forgetful:
    def __init__(self):
        self.turns = 0

    def share(self, news):
        self.turns += 1
        wrong = ~(np.linalg.norm(news.positions - news.expected, axis=1) < self.turns % 5)
        return np.flatnonzero((news.seen | news.heard) & wrong & (news.random.random() < 0.8))


def flood(news):
    itself = np.arange(len(news.seen)) == news.observer
    return news.heard | (news.seen & (news.is_target | itself))


def test_a_function_that_does_what_periodic_does_has_its_digest():
    options = {"ttl": 3, "radio_range": 60, "share_every": 15}
    assert run(flood, **options).digest == run("periodic", **options).digest


def test_a_rule_can_send_only_what_its_observer_knows_and_change_nothing():
    def vandal(news):
        assert np.array_equal(np.isnan(news.ages), np.isnan(news.positions[:, 0]))
        for array in (news.seen, news.heard, news.positions, news.expected, news.ages):
            array[:] = 0
        return []

    assert run(vandal).digest == run("periodic", ttl=0).digest
    everything = run(lambda news: range(36), observers=1, targets=35, view_range=30)
    assert 0 < everything.traffic.bytes < 6 * 23 * 18


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return None", "Step 0: the rule in .*mine.py, line 3, returned None"),
        ("return news.positions", r"returned shape \(36, 2\) of float64.*from 0 to 35"),
        ("return [36]", r"returned \[36\]"),
        ("return [1 // (news.step - 20) * 0]", "Step 20.*line 4: ZeroDivisionError"),
        ("return np.random.rand(36) < 0.5", "drew from the global"),
        ("self.seen = iter([]); return []", "keeps a list_iterator in self.seen"),
    ],
)
def test_a_fault_names_its_file_line_and_step(body, words, tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(
        f"import numpy as np\nclass Mine:\n    def share(self, news):\n        {body}\n"
    )
    with pytest.raises(RunError, match=words):
        run(f"{file}:Mine")


def test_check_knows_a_rule_by_its_form_and_finds_hidden_state():
    said = []

    def leaky(news):
        said.append(news.step)
        return news.seen & (len(said) % 7 < 3)

    assert all(finding.passed for finding in check(Forgetful, backend="inline", set={"steps": 40}))
    assert not check(leaky, backend="inline", set={"steps": 40})[-1].passed
