"""The studies behind two pages of the docs, with their figures and tables.

python -m benchmarks.observation_studies frontier|links FOLDER

It sweeps the study files of examples/ into FOLDER, or reads what an earlier call left there.
"""

import sys
from pathlib import Path
from typing import Any

import pandas as pd

from teamwire.coordinator import open_results
from teamwire.coordinator.studies import statistics
from teamwire.workbench import sweep
from teamwire.workbench.figures.style import line_style, panels, save_figure

ROOT = Path(__file__).parents[1]
FLAWS = {"latency": "Latency (steps)", "loss": "Loss (%)", "bandwidth": "Bandwidth (bytes/step)"}
DRAWN = ("combined", "forecast")


def runs_of(study: str, folder: Path) -> pd.DataFrame:
    out = folder / Path(study).name
    if sweep(ROOT / "examples" / f"{study}.toml", out, backend="inline").failed:
        raise SystemExit(f"Some runs of {study} failed.")
    return open_results(out).table().to_pandas()


def frontier(folder: Path) -> None:
    inputs = ["planner", "subset_size", "encoding", "supervisors", "min_change", "update_every"]
    means = runs_of("frontier", folder).groupby(inputs)[["bytes", "mean_observed"]].mean()
    print(means.round(2).to_string())
    points, default = means.reset_index(), means.loc["combined", 3, "float64", 0, 0, 10]
    points = points[(points.subset_size < 12) | (points.supervisors == 0)]  # nothing to divide
    with panels(1, 2, size=(5, 4), sharey=True) as (figure, axes):
        for ax, planner in zip(axes, DRAWN, strict=True):
            own = points[points.planner == planner].sort_values("bytes")
            best = own[own.mean_observed == own.mean_observed.cummax()]
            ax.step(best.bytes, best.mean_observed, where="post", color="#999999", label="Frontier")
            for (supervisors, size), group in own.groupby(["supervisors", "subset_size"]):
                style = line_style([1, 3, 12].index(size)) | {"linestyle": "none", "markersize": 5}
                face = "white" if supervisors else style["color"]
                label = f"Subsets of {size}" + ", supervised" * supervisors
                ax.plot(group.bytes, group.mean_observed, **style, mfc=face, label=label)
            ax.plot(*default, "k*", markersize=11, label="The default run")
            ax.axhline(default.mean_observed, color="black", linewidth=0.6, linestyle=":")
            quarter = {"linewidth": 0.6, "linestyle": "--", "label": "A quarter of its bytes"}
            ax.axvline(default.bytes / 4, color="black", **quarter)
            ax.set(xscale="log", xlabel="Bytes in a mission", title=planner)
            ax.xaxis.set_major_formatter("{x:,.0f}")
        axes[0].set_ylabel("Targets observed")
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right upper")
    save_figure(figure, ROOT / "docs" / "images" / "frontier.png")


def links(folder: Path) -> None:
    with panels(2, 3, size=(3.5, 2.9), sharey=True, sharex="col") as (figure, axes):
        for column, flaw in enumerate(FLAWS):
            runs = runs_of(f"link-costs/{flaw}", folder)
            keys = ["planner", "supervisors", "subset_size"]
            print(runs.pivot_table("mean_observed", keys, flaw).round(2).to_string())
            _print_gains(runs[runs.supervisors == 0], flaw)
            for ax, planner in zip(axes[column::3], DRAWN, strict=True):
                own = runs[runs.planner == planner]
                for (supervisors, size), group in own.groupby(keys[1:]):
                    style = line_style([1, 3, 12].index(size)) | {"label": f"Subsets of {size}"}
                    if supervisors:
                        style |= {"linestyle": ":", "mfc": "white", "label": f"{size}, supervised"}
                    if not supervisors or size == 1:
                        _band(ax, group, flaw, "mean_observed", style)
                ax.set_title(planner)
            _label(axes[3 + column], runs, flaw)
        for ax in axes[::3]:
            ax.set_ylabel("Targets observed")
        figure.legend(*axes[2].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    save_figure(figure, ROOT / "docs" / "images" / "link-costs.png")
    team_links(folder)


def team_links(folder: Path) -> None:
    with panels(2, 3, size=(3.5, 2.5), sharey="row", sharex="col") as (figure, axes):
        for column, flaw in enumerate(FLAWS):
            runs = runs_of(f"link-costs/team-{flaw}", folder)
            runs["megabytes"] = runs.bytes / 1e6
            shown = ["reward", "megabytes", "messages", "delivered", "dropped", "in_flight"]
            print(runs.groupby(["retries", flaw])[shown].mean().round(2).to_string())
            for index, (retries, group) in enumerate(runs.groupby("retries")):
                style = line_style(index) | {"label": f"Retries: {retries}"}
                _band(axes[column], group, flaw, "reward", style)
                _band(axes[3 + column], group, flaw, "megabytes", style)
            _label(axes[3 + column], runs, flaw)
        axes[0].set(ylabel="Reward", ylim=(0, None))
        axes[3].set(ylabel="Traffic (MB)", ylim=(0, None))
        figure.legend(*axes[1].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    save_figure(figure, ROOT / "docs" / "images" / "link-costs-team.png")


def _print_gains(runs: pd.DataFrame, flaw: str) -> None:
    """Subsets of 1 against one subset of 12, on paired seeds."""
    for planner, own in runs.groupby("planner"):
        gains = []
        for level, group in own.groupby(flaw):
            by_size = group.pivot(index="seed", columns="subset_size", values="mean_observed")
            gain = statistics.paired(by_size[1].to_numpy(), by_size[12].to_numpy())
            gains.append(f"{level:g}: {gain.value:+.2f} ± {gain.margin(0.05):.2f}")
        print(f"{planner}, 1 against 12, by {flaw}: {'; '.join(gains)}")


def _band(ax: Any, runs: pd.DataFrame, x: str, y: str, style: dict[str, Any]) -> None:
    estimates = runs.groupby(x)[y].agg(
        ["mean", lambda v: statistics.mean(v.to_numpy()).margin(0.05)]
    )
    middle, margin = estimates.to_numpy().T
    ax.plot(estimates.index, middle, **style)
    ax.fill_between(
        estimates.index, middle - margin, middle + margin, color=style["color"], alpha=0.2, lw=0
    )


def _label(ax: Any, runs: pd.DataFrame, flaw: str) -> None:
    ax.set_xlabel(FLAWS[flaw])
    if flaw == "bandwidth":
        levels = sorted(set(runs.bandwidth))
        ax.set_xscale("log")
        ax.set_xticks(levels, [f"{level:g}" for level in levels])
        ax.minorticks_off()


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in ("frontier", "links"):
        raise SystemExit(__doc__)
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    {"frontier": frontier, "links": links}[sys.argv[1]](Path(sys.argv[2]))
