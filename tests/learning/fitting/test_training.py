import numpy as np
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import RidgeCV

from teamwire.coordinator.cluster.tasks import InlineTasks
from teamwire.coordinator.errors import InputError
from teamwire.coordinator.formats.tables import read_table
from teamwire.learning import Model, fit
from teamwire.learning.fitting import dataset
from teamwire.learning.fitting.evolution import breed
from teamwire.learning.fitting.methods import METHODS, Population
from teamwire.learning.fitting.scoring import mean_errors
from teamwire.learning.fitting.training import Interrupted
from tests.learning.factory import INPUTS, OUTPUTS, QUICK, as_csv, factory_runs, true_means

PAPER = {"backend": "inline", "method": "paper", "population": 50, "generations": 8}
SMALL = factory_runs(80)


def forecast_of(model, columns):
    return model.forecast(model.points(read_table(columns), model.point({}), extrapolate=True))


def test_it_learns_the_mean_and_a_spread_that_depends_on_the_inputs(model):
    fresh = factory_runs(3000, seed=1)
    forecast = forecast_of(model, fresh)
    for at, (name, truth) in enumerate(true_means(**fresh).items()):
        assert np.std(forecast.mean[:, at] - truth) < 0.04 * truth.std()
        inside = (forecast.low[:, at] <= fresh[name]) & (fresh[name] <= forecast.high[:, at])
        assert 0.86 < inside.mean() < 0.94
    widths = forecast.high[:, 0] - forecast.low[:, 0]
    assert widths[fresh["pace"] > 0.8].mean() > 3 * widths[fresh["pace"] < 0.2].mean()


def test_the_papers_method_learns_the_mean_and_loses_the_spread(runs):
    options = PAPER | {"population": 200, "generations": 600}
    scores = fit(runs, INPUTS, OUTPUTS, **options).model.card.scores
    assert scores.error < 0.25
    assert scores.outputs["made"].coverage < 60


def test_a_small_public_table_gets_neither_overfitting_nor_narrow_bands():
    """Efron, Hastie, Johnstone and Tibshirani's diabetes table, on which a line is hard to beat."""
    features, target = load_diabetes(return_X_y=True, scaled=False)
    seen, unseen = np.split(np.random.default_rng(0).permutation(len(target)), [300])
    columns = {f"x{at}": column for at, column in enumerate(features[seen].T)}
    model = fit(columns | {"y": target[seen]}, list(columns), ["y"], backend="inline").model
    mean, low, high = (part[:, 0] for part in model.forecast(features[unseen]))
    line = RidgeCV().fit(features[seen], target[seen]).predict(features[unseen])
    assert np.std(mean - target[unseen]) < 1.07 * np.std(line - target[unseen])
    assert np.mean((low <= target[unseen]) & (target[unseen] <= high)) > 0.85


def test_the_band_of_a_deterministic_function_nearly_vanishes():
    a, b = np.random.default_rng(0).random((2, 400))
    y = np.sin(4 * a) + b**2
    model = fit({"a": a, "b": b, "y": y}, ["a", "b"], ["y"], backend="inline").model
    forecast = model.forecast(np.random.default_rng(1).uniform(0.05, 0.95, (200, 2)))
    assert np.mean(forecast.high - forecast.low) < 0.04 * y.std()


def test_runs_that_pile_up_at_a_bound_are_predicted_there():
    random = np.random.default_rng(0)
    x = random.uniform(-1, 2, 1500)
    y = np.clip(100 * x + random.normal(0, 10, len(x)), 0, 100)
    model = fit({"x": x, "y": y}, ["x"], ["y"], **QUICK | {"generations": 10}).model
    assert model.predict({"x": -0.9})["y"] == pytest.approx((0, 0, 0), abs=0.2)
    assert model.predict({"x": 1.9})["y"] == pytest.approx((100, 100, 100), abs=0.2)
    assert all(0 <= part <= 100 for part in model.predict({"x": 1e9}, extrapolate=True)["y"])


@pytest.mark.parametrize("options", [QUICK | {"generations": 8}, PAPER | {"generations": 100}])
def test_heavier_rows_pull_the_model_their_way(options):
    random = np.random.default_rng(0)
    y = random.standard_normal(600)
    columns = {"x": random.random(600), "y": y, "w": np.where(y > 0, 20, 1)}
    plain, heavy = (fit(columns, ["x"], ["y"], weights=w, **options).model for w in (None, "w"))
    assert heavy.predict()["y"].mean > plain.predict()["y"].mean + 0.4


@pytest.mark.parametrize("options", [QUICK, PAPER])
def test_a_seed_gives_one_model_on_any_number_of_workers(options, monkeypatch):
    def weights(workers, seed=0):
        monkeypatch.setattr(InlineTasks, "workers", workers)
        return fit(SMALL, INPUTS, OUTPUTS, seed=seed, **options).model.weights.tobytes()

    assert weights(1) == weights(3) == weights(64) != weights(1, seed=1)


@pytest.mark.ray
@pytest.mark.parametrize("options", [QUICK | {"hidden": None}, PAPER])
def test_ray_writes_the_same_file_as_inline(options, tmp_path):
    for backend in ("inline", "ray"):
        fit(SMALL, INPUTS, OUTPUTS, out=tmp_path / backend, **options | {"backend": backend})
    assert (tmp_path / "ray").read_bytes() == (tmp_path / "inline").read_bytes()


@pytest.mark.parametrize("options", [QUICK, PAPER])
def test_ctrl_c_keeps_a_model_and_the_training_resumes(options, tmp_path):
    def press(done, total, detail):
        assert "held-out error" in detail
        if done == 2:
            raise KeyboardInterrupt

    out = tmp_path / "model"
    with pytest.raises(Interrupted):
        fit(SMALL, INPUTS, OUTPUTS, out=out, progress=press, **options)
    assert Model.load(out).card.training["finished"] is False
    checkpoint = (tmp_path / "model.checkpoint").read_bytes()
    resumed = fit(SMALL, INPUTS, OUTPUTS, out=out, **options)
    assert resumed.resumed_from == 2
    assert [file.name for file in tmp_path.iterdir()] == ["model"]
    fit(SMALL, INPUTS, OUTPUTS, out=tmp_path / "undisturbed", **options)
    assert out.read_bytes() == (tmp_path / "undisturbed").read_bytes()

    (tmp_path / "model.checkpoint").write_bytes(checkpoint)
    other = SMALL | {"made": SMALL["made"][::-1]}
    assert fit(other, INPUTS, OUTPUTS, out=out, **options).resumed_from == 0


def test_the_paper_keeps_the_better_half_and_breeds_from_it():
    weights = np.arange(100, dtype=np.float32).repeat(500).reshape(100, 500)
    population, ranking = Population(weights, np.zeros((100, 2))), np.arange(100)[::-1]
    bred = breed(METHODS["paper"], population, ranking, np.random.default_rng(0)).weights
    assert (bred[:50] == weights[:49:-1]).all()
    inherited = bred[50:] % 1 == 0
    assert inherited.mean() == pytest.approx(0.98, abs=0.002)
    for child, kept in zip(bred[50:], inherited, strict=True):
        assert len(set(child[kept])) == 2
        assert child[kept].min() >= 50


def test_held_out_configurations_are_held_out_whole(runs, model):
    table = read_table(runs)
    parts = dataset.split(
        table, dataset.read_runs(table, model), 0, [dataset.TUNING, dataset.TESTING]
    )
    tuning, testing, training = ({tuple(point) for point in part.points} for part in parts)
    assert sum(len(part.points) for part in parts) == len(table)
    assert tuning and testing
    assert not (tuning & testing or tuning & training or testing & training)


def test_error_leaves_out_the_noise_of_repeated_runs():
    random = np.random.default_rng(0)
    truth, groups = random.normal(size=(5000, 1)).repeat(5, axis=0), np.arange(5000).repeat(5)
    actual = truth + random.normal(0, 0.5, truth.shape)
    assert mean_errors(truth + 0.2, actual, groups) == pytest.approx(0.2, abs=0.01)


def test_a_spreadsheets_file_gives_the_clean_files_model(tmp_path):
    header, *rows = as_csv(SMALL).replace(",", ";").replace(".", ",").splitlines()
    saved = ["\ufeffFactory runs;;;;;", "", header.upper(), *reversed(rows), ";;;;;"]
    (tmp_path / "clean.csv").write_text(as_csv(SMALL))
    (tmp_path / "saved.csv").write_text("\r\n".join(saved), encoding="utf-8")
    for name in ("clean", "saved"):
        fit(tmp_path / f"{name}.csv", INPUTS, OUTPUTS, out=tmp_path / name, **QUICK)
    assert (tmp_path / "clean").read_bytes() == (tmp_path / "saved").read_bytes()


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (SMALL | {"pace": np.ones(80)}, {}, "'pace' is 1 in every row"),
        (SMALL | {"cost": np.zeros(80)}, {}, "'cost' is 0 in every row"),
        (SMALL | {"shift": ["Day", "day"] * 40}, {}, "'shift' is Day in every row"),
        (SMALL | {"paint": [f"lot {n}" for n in range(80)]}, {}, "80 different texts"),
        (SMALL | {"pace": ["0.5"] * 79 + ["fast"]}, {}, "row 80: pace is 'fast'"),
        (SMALL | {"shift": ["day", "night"] * 39 + ["day", "nite"]}, {}, "row 80: shift is 'nite'"),
        (factory_runs(12), {}, "too few rows: 12"),
        (factory_runs(12, repeats=9), {}, "too few rows: 12"),
        ({name: SMALL[name] for name in [*INPUTS, "made"]}, {}, "no column 'cost'"),
        (SMALL | {"w": np.arange(80)}, {"weights": "w"}, "row 1: its weight is 0"),
        (SMALL, {"test": SMALL}, "80 rows of `test`"),
        (SMALL, {"hidden": "8,x"}, "`hidden` must list"),
        (SMALL, {"hidden": "1024,1024", "population": 1000}, "Lower `population`"),
        (SMALL, {"out": "no/such/folder/model"}, "not a folder"),
    ],
)
def test_bad_training_input_is_named(columns, options, message):
    with pytest.raises(InputError, match=message):
        fit(columns, INPUTS, OUTPUTS, **QUICK | options)
