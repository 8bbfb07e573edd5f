"""`report.html`: a self-contained page, rendered from the content of `report.json`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.ticker import MaxNLocator

from raskoll_env.core.rules.game_spec import get_spec
from raskoll_experiments.balance import formatting, registry
from raskoll_experiments.balance.comparisons import UNCOMPARED_SUFFIXES
from raskoll_experiments.balance.estimates import Estimate, estimates_in
from raskoll_experiments.balance.output import FORMAT, plots
from raskoll_experiments.reporting.templates import create_template_environment

TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")
MAX_SERIES, MAX_LABEL_LENGTH = 8, 24  # in the plot of a sweep
VERDICT_LABELS = {
    "unbalanced": "Unbalanced",
    "note": "Worth knowing",
    "cannot_tell": "Cannot tell",
    "balanced": "Balanced",
    "too_high": "Too high",
    "too_low": "Too low",
}


class AxisScale(NamedTuple):
    """The horizontal axis of an interval chart, which maps values to CSS positions."""

    ticks: Sequence[float]

    @classmethod
    def from_estimates(cls, estimates: Sequence[Estimate], include_zero: bool = False) -> Self:
        """Return an axis that covers the intervals and bands of `estimates`."""
        axis_values = [estimate[key] for estimate in estimates for key in ("low", "high")] + [0] * include_zero
        axis_values += [bound for estimate in estimates for bound in estimate.get("corrected", ())]
        axis_values += [bound for estimate in estimates for bound in estimate.get("band", ()) if bound not in (0, 1)]
        low, high = min(axis_values), max(*axis_values, min(axis_values) + 0.01)
        return cls(np.round(MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high), 9).tolist())

    def format_position(self, value: float) -> str:
        """Return the position of `value` as a CSS percentage."""
        return f"{np.interp(value, (self.ticks[0], self.ticks[-1]), (0, 100)):.2f}%"

    def format_span(self, low: float, high: float) -> str:
        """Return the CSS `left` and `right` declarations of an element that spans `low` to `high`."""
        return f"left:{self.format_position(low)};right:calc(100% - {self.format_position(high)})"


def render_report(report: Mapping[str, Any]) -> str:
    """Return the HTML page for `report`, the content of `report.json`."""
    template_environment = create_template_environment(TEMPLATE_DIRECTORY, registry.GAME_TEMPLATE_DIRECTORY)
    format_title = registry.get_analyzer_type(report["game"]).format_title
    template_environment.filters |= {
        **registry.GAME_TEMPLATE_FILTERS,
        "format_title": format_title,
        "format_path": partial(formatting.format_path, format_title=format_title),
        "format_verdict": VERDICT_LABELS.get,
        "format_count": "{:,}".format,
        "format_percent": formatting.format_percent,
        "format_points": formatting.format_points,
        "format_rule_value": formatting.format_rule_value,
    }
    template_environment.globals |= {
        "build_scale": AxisScale.from_estimates,
        "plot_length_histogram": plots.plot_length_histogram,
        "plot_heat_map": plots.plot_heat_map,
        "plot_sweep_sections": partial(_plot_sweep_sections, format_title=format_title),
        "format_estimate": formatting.format_estimate,
        "is_count_path": formatting.is_count_path,
        "STAGE_TITLES": formatting.STAGE_TITLES,
        "collect_estimates": lambda section_data: dict(estimates_in(section_data)),
        "tabulate_sweep": _tabulate_sweep,
    }
    heading = get_spec(report["game"]).title
    return template_environment.get_template("report.html").render(report=report, heading=heading, format=FORMAT)


def _tabulate_sweep(sweep_points: Sequence[Mapping[str, Any]]) -> dict[str, list[Estimate | None]]:
    """Return the estimate at each swept value, by path."""
    estimates_by_point = [dict(estimates_in({**point, "value": None})) for point in sweep_points]
    paths = dict.fromkeys(path for column in estimates_by_point for path in column)
    excluded_suffixes = *UNCOMPARED_SUFFIXES, ".surplus", ".decisions"
    return {
        path: [column.get(path) for column in estimates_by_point]
        for path in paths
        if not path.endswith(excluded_suffixes)
    }


def _compute_sensitivity(path_estimates: Sequence[Estimate | None]) -> float:
    """Return the range of the scores in `path_estimates`, divided by the width of the widest interval."""
    estimates = [estimate for estimate in path_estimates if estimate]
    max_width = max(estimate["high"] - estimate["low"] for estimate in estimates)
    return float(np.ptp([estimate["score"] for estimate in estimates]) / max_width) if max_width else 0


def _format_tick_labels(rule_values: Sequence[Any]) -> list[str]:
    """Return a short label for each swept value. Labels that truncation would make equal are numbered."""
    labels = [formatting.format_rule_value(value)[:MAX_LABEL_LENGTH] for value in rule_values]
    return [label if labels.count(label) == 1 else f"{label} #{number}" for number, label in enumerate(labels, 1)]


def _plot_sweep_sections(
    sweep_points: Sequence[Mapping[str, Any]], format_title: Callable[[str], str]
) -> Iterator[tuple[str, str]]:
    """Yield the heading and plot of each section, most sensitive first, with at most `MAX_SERIES` estimates each."""
    estimates_by_path, paths_by_section = _tabulate_sweep(sweep_points), dict[str, list[str]]()
    for path in sorted(estimates_by_path, key=lambda path: -_compute_sensitivity(estimates_by_path[path])):
        paths_by_section.setdefault(path.partition(".")[0], []).append(path)
    tick_labels = _format_tick_labels([point["value"] for point in sweep_points])
    for section, paths in paths_by_section.items():
        plotted_paths = (path for path in estimates_by_path if path in paths[:MAX_SERIES])
        series = {formatting.format_path(path, format_title, False): estimates_by_path[path] for path in plotted_paths}
        unit = plots.EFFECT_UNIT if formatting.is_effect_path(paths[0]) else "%"
        yield (
            formatting.format_path(section, format_title),
            plots.plot_sweep(tick_labels, series, "rounds" if section == "length" else unit),
        )
