"""Rebuilds the figures and tables of Luke et al., and sets our findings beside theirs."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from ....coordinator.formats.files import writable
from ....coordinator.inputs.where import Where
from ...figures.style import save_figure
from ..report import Cell, Report
from .claims import RULE, Claim, claims
from .evidence import FACTORS, FULL, QUICK, Evidence, Verdict, gather, verdicts
from .figures import NAMES, baseline_figure, cost_figure, subset_figure

CITATION = (
    "Sean Luke, Keith Sullivan, Gabriel Catalin Balan and Liviu Panait, “Tunably Decentralized "
    "Algorithms for Cooperative Target Observation”, George Mason University, Technical Report "
    "GMU-CS-TR-2004-1"
)
_SIGNS = {"first": "≫", "second": "≪", "same": "≈"}
_TONES: Any = {"confirmed": "good", "not confirmed": "unsure", "contradicted": "bad"}


class Reproduction(NamedTuple):
    report: Path
    summary: dict[str, Any]
    verdicts: list[Verdict]
    claims: list[Claim]


def reproduce_observation(
    folder: Path, quick: bool, progress: Callable[..., None], where: Where
) -> Reproduction:
    """Write report.html, its figures and its runs into `folder`. A second call resumes."""
    size = QUICK if quick else FULL
    file = writable(folder / "report.html", "out")
    evidence = gather(folder / ("quick-runs" if quick else "runs"), size, progress, where)
    cells = verdicts(evidence["mean_observed"])
    findings = claims(evidence["mean_observed"], cells)
    statuses = Counter(claim.status for claim in findings)
    summary = _tally(cells) | {
        f"claims_{status.replace(' ', '_')}": statuses[status] for status in _TONES
    }
    report = Report("Cooperative target observation: Luke et al., run again")
    _add_overview(report, cells, size)
    _add_claims(report, findings)
    _add_figures(report, evidence, folder)
    _add_tables(report, cells)
    return Reproduction(report.save(file), summary, cells, findings)


def _tally(cells: list[Verdict]) -> dict[str, int]:
    return {
        "verdicts": len(cells),
        "agree": sum(cell.ours == cell.paper for cell in cells),
        "opposite": sum(cell.opposite for cell in cells),
    }


def _add_overview(report: Report, cells: list[Verdict], size: dict[str, int]) -> None:
    tally = _tally(cells)
    guessed = sum(
        max(Counter(cell.paper for cell in cells if cell.table == table).values())
        for table in {cell.table for cell in cells}
    )
    report.paragraph(f"The paper: {CITATION}.")
    if size == QUICK:
        report.paragraph(
            "This is the quick version. Its runs are too few and too short to judge the paper by."
        )
    report.paragraph(
        f"Of the {tally['verdicts']} verdicts in the paper's Tables 1 to 3, ours agree with "
        f"{tally['agree']} and are opposite in {tally['opposite']}. In the rest, only one side "
        "finds a significant difference. For scale, giving every cell its table's commonest "
        f"verdict would agree with {guessed}."
    )
    report.paragraph(
        f"Each point is {size['runs']} runs of {size['steps']:,} steps, with 12 observers and 24 "
        "targets on a field of 150 by 150. Unless they vary, the sensor range is 15, the target "
        "speed 0.5 and the update interval 10. Every test is Welch's at 99.995%, as in the paper. "
        "All planners meet the same targets, which tends to make that test cautious. Bands are 95% "
        "confidence intervals of the mean. The paper leaves parts of its algorithms open, and "
        "our reading of them was not tuned to its tables."
    )


def _add_claims(report: Report, findings: list[Claim]) -> None:
    report.heading("The paper's claims")
    report.paragraph(RULE)
    report.table(
        ["Claim", "Finding", "Comparisons", "As claimed", "Against"],
        [(claim.text, Cell(claim.status, _TONES[claim.status]), *claim[1:]) for claim in findings],
    )


def _add_figures(report: Report, evidence: Evidence, folder: Path) -> None:
    def add(name: str, figure: Figure, caption: str) -> None:
        report.figure(figure, caption)
        save_figure(figure, folder / f"{name}.png", "out")

    observed = evidence["mean_observed"]
    report.heading("Figures 2 to 4: decentralization")
    add(
        "hill",
        subset_figure(observed, "hill"),
        "Figures 2, 3 and 4, from left to right. The paper stops at subset size 2; at size 1 "
        "each observer decides alone.",
    )
    add("kmeans", subset_figure(observed, "kmeans"), "The same for K-means.")
    report.heading("Random and stationary observers")
    add("baselines", baseline_figure(observed), "The three planners beside the two baselines.")
    report.heading("Coverage against bytes")
    add(
        "cost",
        cost_figure(evidence),
        "The paper counts no messages. Here a base sends a snapshot of all positions at each "
        "update, and each subset's leader sends the other members their destinations. Above, "
        "every subset is sent its own snapshot; below, one radio broadcast reaches them all.",
    )


def _add_tables(report: Report, cells: list[Verdict]) -> None:
    report.heading("Tables 1 to 3: planner against planner")
    report.paragraph(
        "Each cell gives our verdict at subset size 12, then the paper's in brackets. Blue cells "
        "agree, and bold orange cells are opposite."
    )
    speeds = [f"Speed {speed}" for speed in FACTORS["target_speed"]]
    for number in sorted({cell.table for cell in cells}):
        table = [cell for cell in cells if cell.table == number]
        rows: dict[tuple[int, int], list[Cell]] = {}
        for cell in table:
            place = int(cell.first.update_every), int(cell.first.sensor_range)
            tone = "good" if cell.ours == cell.paper else "bad" if cell.opposite else "unsure"
            text = f"{_SIGNS[cell.ours]} ({_SIGNS[cell.paper]})"
            rows.setdefault(place, []).append(Cell(text, tone))
        first, second = NAMES[table[0].first.planner], NAMES[table[0].second.planner]
        tally = _tally(table)
        report.table(
            ["Update interval", "Sensor range", *speeds],
            [(*place, *row) for place, row in rows.items()],
            f"Table {number}. ≫ {first} is better; ≪ {second} is better; ≈ no significant "
            f"difference. {tally['agree']} agree and {tally['opposite']} are opposite.",
        )
    report.table(
        ["Sensor range", "Verdicts", "Agree", "Opposite"],
        [
            (reach, *_tally([cell for cell in cells if cell.first.sensor_range == reach]).values())
            for reach in FACTORS["sensor_range"]
        ],
        "All three tables, by sensor range.",
    )
