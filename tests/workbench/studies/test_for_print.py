"""Figures and tables as a paper needs them."""

import math
import subprocess
import sys

import pandas as pd
import pytest
from PIL import Image
from scipy import stats

from teamwire.console.main import run as command
from teamwire.coordinator import InputError
from teamwire.workbench import compare, plot, sweep
from teamwire.workbench.studies.latex_tables import MOST_ROWS, PlusMinus, PValue, latex
from teamwire.workbench.studies.text_tables import TextTable

BOTH = {"x": "latency", "y": "mean_observed,bytes", "by": "planner"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    grid = {"planner": ["random", "stationary"], "latency": [0, 1, 8], "subset_size": [1, 12]}
    study = {"simulation": "observe", "runs": 4, "fixed": {"steps": 100}, "grid": grid}
    sweep(study, folder := tmp_path_factory.mktemp("runs"), backend="inline")
    return folder


def test_the_command_takes_a_size_words_and_units(folder, tmp_path):
    file = tmp_path / "figure.png"
    options = "--size 10.16x7.62cm --unit bytes=KiB --label random=Chance --log y --limits x=0:9"
    assert command(["plot", str(folder), f"--out={file}", "--y=bytes", *options.split()]) == 0
    assert Image.open(file).size == (600, 450)


def test_the_words_of_small_panels_do_not_collide(folder):
    figure = plot(folder, x="subset_size", by="planner", size=(5.2, 1.8), bare=True).figure
    figure.draw_without_rendering()
    for texts in zip(*((ax.title, ax.xaxis.label) for ax in figure.axes), strict=True):
        left, middle, right = (text.get_window_extent() for text in texts)
        assert left.x1 < middle.x0 and middle.x1 < right.x0


def test_units_convert_the_data_and_name_the_axis(folder):
    sent = pd.read_parquet(folder).query("planner == 'random' and subset_size == 1")
    sent = sent.groupby("latency").bytes.mean()
    for unit, size in ((None, 1e3), ("MiB", 2**20), ("kbit", 125)):
        ax = plot(folder, unit=unit and {"bytes": unit}, **BOTH).figure.axes[2]
        assert ax.get_ylabel() == f"Traffic ({unit or 'kB'})"
        assert ax.lines[0].get_ydata() == pytest.approx(sent / size)


def test_labels_rename_inputs_results_and_values(folder):
    words = {"Latency": "Delay", "mean-observed": "$Seen", "random": "Chance", "planner": "Rule"}
    figure = plot(folder, label=words, bare=True, **BOTH).figure
    ax, (legend,) = figure.axes[0], figure.legends
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Delay (steps)", "$Seen (targets)")
    texts = [text.get_text().strip() for text in (legend.get_title(), *legend.texts)]
    assert texts == ["Rule", "Chance", "stationary"]
    assert not figure.get_supxlabel()


@pytest.mark.parametrize(("share", "scales"), [("result", 2), ("all", 1), ("none", 4)])
def test_shared_scales_hold_all_their_data(folder, share, scales):
    axes = plot(folder, share=share, **BOTH).figure.axes
    assert len({ax.get_ylim() for ax in axes}) == scales
    for ax in axes:
        low, high = ax.get_ylim()
        assert all(low < y < high for line in ax.lines for y in line.get_ydata())


def test_log_axes_keep_zero_and_limits_hold(folder):
    axes = plot(folder, log="x,bytes", limits={"mean_observed": "0:24"}, **BOTH).figure.axes
    assert [ax.get_yscale() for ax in axes] == ["linear", "linear", "log", "log"]
    assert axes[0].get_xscale() == "symlog" and -1 < axes[0].get_xlim()[0] < 0
    assert axes[1].get_ylim() == (0, 24)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": "big"}, "such as 3.3x2.4in"),
        ({"size": "3x2cm"}, "each of 4 panels"),
        ({"size": (800, 600)}, "at most 50"),
        ({"label": {"randon": "R"}}, "Did you mean `random`"),
        ({"unit": {"bytes": "km"}}, "Choose its `unit` from: B, kB"),
        ({"unit": {"planner": "kB"}}, "not a number"),
        ({"log": "messages"}, "what is on an axis"),
        ({"log": "x", "x": "planner", "by": "latency"}, "Not all values of planner"),
        ({"log": "bytes", "limits": {"bytes": "0:9"}}, "above 0"),
        ({"log": "bytes", "share": "all"}, "all be in `log`"),
        ({"limits": {"y": "9:0"}}, "LOW:HIGH"),
        ({"share": "rows"}, "one of result, all, none"),
    ],
)
def test_a_bad_request_names_the_fix(folder, options, message):
    with pytest.raises(InputError, match=message):
        plot(folder, **BOTH | options)


def test_a_latex_table_has_words_units_and_intervals(folder):
    only = {"latency": 0, "subset_size": 1}
    result = compare(folder, measure=BOTH["y"], set=only, label={"random": "R&D"})
    runs = pd.read_parquet(folder).query(
        "planner == 'random' and latency == 0 and subset_size == 1"
    )
    seen = runs.mean_observed
    margin = stats.sem(seen) * stats.t.ppf(0.975, 3)
    lines = result.to_latex().splitlines()
    assert r"Planner & n & Targets observed & Traffic (kB) \\" in lines
    assert rf"R\&D & $4$ & ${seen.mean():.1f} \pm {margin:.1f}$ & $69.1$ \\" in lines
    assert r"\label{tab:mean-observed-differences-by-planner}" in lines
    assert "69,120.00" in result.to_text()
    converted = compare(folder, measure="bytes", set=only, unit={"bytes": "kB"})
    assert "bytes (kB)" in converted.to_markdown() and "69.12" in converted.to_markdown()
    assert converted.to_json()["groups"][0]["mean"] == 69_120


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        ([PlusMinus(18.6123, 0.2345)], r"18.61 \pm 0.23"),
        ([PlusMinus(12345.6, 789.1)], r"12{,}346 \pm 789"),
        ([PlusMinus(1.23456, 0.004), PlusMinus(5, 2), PlusMinus(6, 3)], r"1.235 \pm 0.004"),
        ([PlusMinus(-0.001, 0.5)], r"0.00 \pm 0.50"),
        ([PlusMinus(3.21e-7, 2.5e-8)], r"(3.21 \pm 0.25) \times 10^{-7}"),
        ([PlusMinus(360.0, 0.0)], "360"),
        ([PlusMinus(0.123456, math.nan)], "0.123"),
        ([PValue(0.00004)], "<0.001"),
        ([PValue(0.01234)], "0.012"),
    ],
)
def test_digits_follow_from_the_interval(cells, first):
    assert rf"${first}$ \\" in latex([TextTable("", ["A"], [[cell] for cell in cells])], [])


def test_a_long_table_is_continued_and_loses_no_row():
    text = latex([TextTable("", ["A"], [[row] for row in range(2 * MOST_ROWS + 1)])], [])
    assert (text.count(r"\begin{table}"), text.count(r"$ \\")) == (3, 2 * MOST_ROWS + 1)


def test_comparing_loads_neither_pandas_nor_matplotlib(folder):
    code = f"""
import sys, teamwire.workbench
teamwire.workbench.compare({str(folder)!r}, "planner", set={{"latency": 0}}).to_latex()
assert not {{"pandas", "matplotlib"}} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", code], check=True)
