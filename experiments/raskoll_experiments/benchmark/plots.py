"""The benchmark report's plots, as data URIs. An algorithm has the same color in all of them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from raskoll_experiments.reporting.plotting import AXIS_COLOR, SERIES_COLORS, create_axes, encode_svg_data_url

LINE_STYLES = ("-", "--")  # the second is used once the colors are exhausted
MAX_LABEL_LENGTH = 32

type Estimates = Sequence[Mapping[str, Any] | None]  # one for each algorithm, or None if it has no runs


def get_color(algorithm_index: int) -> str:
    """Return the algorithm's CSS color."""
    return SERIES_COLORS[algorithm_index % len(SERIES_COLORS)]


def is_dashed(algorithm_index: int) -> bool:
    """Return whether the algorithm's lines are dashed."""
    return algorithm_index >= len(SERIES_COLORS)


def plot_learning_curves(
    budget_fractions: Sequence[float],
    estimates: Estimates,
    figure_size: tuple[float, float],
    expert_score: float | None = None,
) -> str:
    """Plot each algorithm's score against `budget_fractions`, and any `expert_score`, in `figure_size` inches."""
    with create_axes(*figure_size) as axes:
        _draw_lines(axes, budget_fractions, estimates)
        axes.axhline(0, color=AXIS_COLOR, linewidth=0.8, linestyle=":")
        if expert_score is not None:
            axes.plot([0, 1], [expert_score] * 2, color=AXIS_COLOR, linewidth=1, linestyle="-.")
            axes.text(1.02, expert_score, "expert", color=AXIS_COLOR, fontsize=8, verticalalignment="center")
        if (y_max := axes.get_ylim()[1]) > 0.8:
            axes.axhline(1, color=AXIS_COLOR, linewidth=0.8, linestyle=":")
        axes.set(xlabel="Budget spent", xlim=(0, 1), xticks=[0, 0.5, 1], ylabel="Score")
        axes.set_ylim(top=max(axes.get_ylim()[1], y_max, 0.1))
        axes.xaxis.set_major_formatter(lambda fraction, _: f"{fraction:.0%}")
        return encode_svg_data_url(axes)


def plot_performance_profiles(thresholds: Sequence[float], estimates: Estimates) -> str:
    """Plot the fraction of each algorithm's runs above each of `thresholds`."""
    with create_axes(4.6, 3) as axes:
        _draw_lines(axes, thresholds, estimates)
        axes.set(xlabel="Score", ylabel="Runs over it", ylim=(0, 1.02))
        axes.yaxis.set_major_formatter(lambda fraction, _: f"{fraction:.0%}")
        return encode_svg_data_url(axes)


def plot_intervals(estimates: Sequence[Mapping[str, Any]], algorithm_names: Sequence[str]) -> str:
    """Plot each algorithm's interquartile mean and its interval, labeled with `algorithm_names`."""
    labels = [name if len(name) <= MAX_LABEL_LENGTH else f"{name[:18]}...{name[-12:]}" for name in algorithm_names]
    with create_axes(7, 0.3 + 0.35 * len(estimates)) as axes:
        for algorithm_index, estimate in enumerate(estimates):
            if estimate["low"] is not None:
                axes.hlines(
                    algorithm_index,
                    estimate["low"],
                    estimate["high"],
                    get_color(algorithm_index),
                    linewidth=6,
                    alpha=0.4,
                )
            axes.plot(estimate["score"], algorithm_index, "o", color=get_color(algorithm_index))
        axes.set_yticks(np.arange(len(labels)), labels)
        axes.set(xlabel="Interquartile mean of the score", ylim=(len(estimates) - 0.4, -0.6))
        return encode_svg_data_url(axes)


def _draw_lines(axes: Any, x_values: Sequence[float], estimates: Estimates) -> None:
    for algorithm_index, estimate in enumerate(estimates):
        if estimate is not None:
            color = get_color(algorithm_index)
            axes.plot(x_values, estimate["score"], color=color, linestyle=LINE_STYLES[is_dashed(algorithm_index)])
            if estimate["low"] is not None:
                axes.fill_between(x_values, estimate["low"], estimate["high"], color=color, alpha=0.15, lw=0)
