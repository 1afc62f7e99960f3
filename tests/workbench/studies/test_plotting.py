import pandas as pd
import pytest
from scipy import stats

from teamwire.coordinator.errors import InputError
from teamwire.workbench import plot, sweep
from tests.dice import study


def swept(folder, **sections):
    sweep(study(**sections), folder, backend="inline")
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    grid = {"name": [r"$\bad{$", "_b"], "shift": [2, 0, 1], "sides": [3, 4]}
    return swept(tmp_path_factory.mktemp("runs"), runs=6, grid=grid)


def test_with_no_options_every_varied_input_is_shown(folder):
    drawn = plot(folder)
    assert (drawn.x, drawn.by, drawn.panels, drawn.pooled) == (["shift"], "name", "sides", [])
    ax = drawn.figure.axes[0]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Shift (m)", "Score (m)")
    assert len(drawn.figure.legends[0].texts) == 2
    scores = pd.read_parquet(folder).query("name == '_b' and sides == 3").groupby("shift").score
    assert ax.lines[1].get_ydata() == pytest.approx(scores.mean())
    band = ax.collections[1].get_paths()[0].vertices
    edges = sorted(set(band[band[:, 0] == 0, 1]))
    assert edges == pytest.approx(stats.ttest_1samp(scores.get_group(0), 0).confidence_interval())


@pytest.mark.parametrize(("suffix", "magic"), [("png", b"PNG"), ("svg", b"<svg"), ("PDF", b"%PDF")])
def test_each_format_is_saved(folder, tmp_path, suffix, magic):
    drawn = plot(folder, tmp_path / f"figure.{suffix}", x="name", by="shift", set={"sides": 3})
    assert magic in drawn.file.read_bytes()[:400]


def test_a_result_can_be_the_x_axis(folder):
    drawn = plot(folder, x="score", y="bytes", by="sides", set={"name": "_b", "shift": 1})
    rows = pd.read_parquet(folder).query("name == '_b' and shift == 1 and sides == 3")
    assert drawn.figure.axes[0].lines[0].get_xdata().tolist() == pytest.approx([rows.score.mean()])


def test_a_sample_is_drawn_against_its_strongest_input(tmp_path):
    drawn = plot(swept(tmp_path, sample={"points": 64, "method": "random"}))
    assert (drawn.x, drawn.pooled) == (["shift"], ["sides", "colour"])
    assert "Pooled over sides, colour" in drawn.figure.get_supxlabel()


def test_one_point_is_a_histogram(tmp_path):
    (ax,) = plot(swept(tmp_path, runs=25)).figure.axes
    assert sum(bar.get_height() for bar in ax.patches) == 25


def test_no_limit_is_a_value_like_any_other(tmp_path):
    (ax,) = plot(swept(tmp_path, runs=1, grid={"bandwidth": ["none", 100]})).figure.axes
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["100", "none"]


def test_a_bad_request_names_the_fix(folder, tmp_path):
    with pytest.raises(InputError, match="Did you mean `shift`"):
        plot(folder, x="shfit")
    with pytest.raises(InputError, match="must end in"):
        plot(folder, tmp_path / "figure.doc")
    with pytest.raises(InputError, match="no longer read"):
        plot(folder, folder / "figure.png")
    with pytest.raises(InputError, match="Name the folder that"):
        plot(tmp_path)
