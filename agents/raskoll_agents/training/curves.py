"""The learning curve of a run, as CSV and SVG files."""

import csv
import io
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from raskoll_env.core.serialization.files import write_atomically

CSV_FILE, SVG_FILE = "curve.csv", "curve.svg"
TIME_AXIS_LABEL = "Minutes of training"


@dataclass(frozen=True)
class CurvePoint:
    """The policy's `score` against one opponent, with its 95% interval from `low` to `high`."""

    steps: int
    seconds: float
    against: str
    score: float
    low: float
    high: float


def save_curve(directory: Path, curve_points: Sequence[CurvePoint], game: str, side_count: int) -> None:
    """Write `curve_points` to `directory` as a table and as a plot, which marks a score of `1 / side_count`."""
    csv_buffer = io.StringIO()
    csv.writer(csv_buffer).writerows([[field.name for field in fields(CurvePoint)], *map(astuple, curve_points)])
    write_atomically(directory / CSV_FILE, csv_buffer.getvalue())
    write_atomically(directory / SVG_FILE, _plot_curve(curve_points, game, side_count))


def _plot_curve(curve_points: Sequence[CurvePoint], game: str, side_count: int) -> str:
    from matplotlib.figure import Figure

    figure = Figure((6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.set(title=game, xlabel=TIME_AXIS_LABEL, ylabel="Score", ylim=(0, 1.02))
    axes.axhline(1 / side_count, color="grey", linestyle=":", label="an even share")
    for opponent_name in dict.fromkeys(point.against for point in curve_points):
        plot_rows = [
            (point.seconds / 60, point.score, point.low, point.high)
            for point in curve_points
            if point.against == opponent_name
        ]
        minutes, scores, lower_bounds, upper_bounds = zip(*plot_rows, strict=True)
        axes.plot(minutes, scores, marker=".", label=f"against {opponent_name}".replace("$", r"\$"))
        axes.fill_between(minutes, lower_bounds, upper_bounds, alpha=0.2)
    axes.set_xlim(left=0)
    axes.legend(loc="lower right", frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    svg_buffer = io.StringIO()
    figure.savefig(svg_buffer, format="svg", metadata={"Date": None, "Creator": None})
    return svg_buffer.getvalue()
