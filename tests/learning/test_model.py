import os
import random
import zipfile

import numpy as np
import pytest

from teamwire.coordinator.errors import InputError
from teamwire.coordinator.formats.tables import read_table
from teamwire.learning import Model, archive, explain_model


def test_a_saved_model_predicts_the_same(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = Model.load(tmp_path / "model")
    assert loaded.card == model.card
    assert loaded.predict({"Workers": "3", "shift": "NIGHT"}) == model.predict(
        {"workers": 3, "shift": "night"}
    )


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"workers": 13}, "trained on 1 to 12.*`extrapolate`"),
        ({"workers": "many"}, "must be a number"),
        ({"workers": float("nan")}, "must be a number"),
        ({"shift": "dusk"}, r"\(day, night\)"),
        ({"wokers": 3}, "Did you mean `workers`"),
        ({"cost": 3}, "is an output"),
    ],
)
def test_what_the_model_does_not_know_is_refused(model, values, message):
    with pytest.raises(InputError, match=message):
        model.predict(values)


@pytest.mark.parametrize("workers", [-5, 0, 13, 1e300])
def test_extrapolation_stays_finite_and_possible(model, workers):
    bands = np.array(list(model.predict({"workers": workers}, extrapolate=True).values()))
    assert np.isfinite(bands).all()
    assert (bands >= 0).all()


def test_a_table_names_the_first_row_out_of_range(model):
    with pytest.raises(InputError, match="row 2: `workers` is 99"):
        model.points(read_table({"workers": [1, 99, 50]}), model.point({}))


def test_a_newer_file_says_so(model, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT_VERSION", archive.FORMAT_VERSION + 1)
        model.save(tmp_path / "model")
    with pytest.raises(InputError, match="newer Teamwire"):
        Model.load(tmp_path / "model")


def test_weights_that_have_slipped_are_refused(model, tmp_path):
    model.save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as sound, zipfile.ZipFile(tmp_path / "m", "w") as copy:
        copy.writestr("header.npy", sound.read("header.npy"))
        weights = model.weights.tobytes()
        copy.writestr("weights.npy", sound.read("weights.npy").replace(weights, bytes(4) + weights))
    with pytest.raises(InputError, match="damaged"):
        Model.load(tmp_path / "m")


@pytest.mark.posix
def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "model")
    with pytest.raises(InputError, match="no such file"):
        Model.load(tmp_path / "model")


def test_a_pickle_in_the_file_is_not_run(model, tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    header = model.card.model_dump(mode="json")
    archive.write_archive(tmp_path / "model", "model", header, weights=np.array([Touch()]))
    with pytest.raises(InputError, match="damaged"):
        Model.load(tmp_path / "model")
    assert not (tmp_path / "touched").exists()


def test_damage_is_noticed_or_harmless(model, tmp_path):
    file, generator, refused = tmp_path / "model", random.Random(0), 0
    model.save(file)
    whole = file.read_bytes()
    for attempt in range(300):
        content = bytearray(whole)
        at = generator.randrange(len(whole)) if attempt % 2 else -generator.randrange(1, 200)
        content[at] ^= generator.randrange(1, 256)
        file.write_bytes(content[:at] if attempt % 10 == 1 else content)
        try:
            assert Model.load(file).predict() == model.predict()
        except InputError as error:
            assert "damaged" in str(error)
            refused += 1
    assert refused > 150


def test_a_card_that_does_not_fit_its_weights_is_refused(model, tmp_path):
    whole = model.card.model_dump(mode="json")
    workers, *others = whole["inputs"]
    changes = [{"inputs": others}, {"outputs": []}, {"shape": [1]}, {"version": float("inf")}]
    changes += [
        {"inputs": [workers | change, *others]}
        for change in ({"name": "pace"}, {"default": 99}, {"low": 0}, {"high": 1})
    ]
    changes.append({"outputs": [each | {"stretch": -1} for each in whole["outputs"]]})
    for change in changes:
        archive.write_archive(tmp_path / "model", "model", whole | change, weights=model.weights)
        with pytest.raises(InputError, match="damaged"):
            Model.load(tmp_path / "model")


def test_sobol_indices_match_the_known_variances(model):
    explanation = explain_model(model)
    variances = {"workers": 9 * (12**2 - 1) / 12, "pace": 100 / 12, "shift": 1, "paint": 0}
    assert list(explanation.influence["cost"]) == list(variances)
    for name, variance in variances.items():
        share = variance / sum(variances.values())
        assert explanation.influence["cost"][name] == pytest.approx((share, share), abs=0.015)
    response = explanation.responses["cost"]["workers"]
    assert response.values == list(range(1, 13))
    assert np.diff(response.mean) == pytest.approx(3, abs=0.6)


def test_pinned_inputs_are_left_out_of_an_explanation(model):
    pinned = {"workers": 4, "shift": "day", "paint": "red"}
    assert explain_model(model, pinned).influence["made"] == {
        "pace": pytest.approx((1, 1), abs=0.01)
    }
