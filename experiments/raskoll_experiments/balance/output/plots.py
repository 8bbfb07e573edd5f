"""The plots of a balance report. Each function returns an SVG data URL."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from raskoll_experiments.balance.estimates import Estimate
from raskoll_experiments.reporting.plotting import (
    ACCENT_COLOR,
    BAND_COLOR,
    SERIES_COLORS,
    create_axes,
    encode_svg_data_url,
)

EFFECT_UNIT = "percentage points"
HEAT_COLORMAP = LinearSegmentedColormap.from_list("heat", ["#fbf6ea", "#f6cf6e", "#d9622b", "#5e1a0c"])


def plot_length_histogram(game_counts: Sequence[int]) -> str:
    """Plot the distribution of game lengths, where `game_counts[n]` games lasted `n` rounds."""
    with create_axes(8, 2.2) as axes:
        round_numbers = np.flatnonzero(game_counts)
        axes.bar(round_numbers, np.take(game_counts, round_numbers) / sum(game_counts), color=ACCENT_COLOR, width=0.85)
        axes.set(xlabel="Rounds", ylabel="Share of games")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(lambda fraction, _: f"{100 * fraction:g}%")
        return encode_svg_data_url(axes)


def plot_heat_map(heat_map: Mapping[str, Any]) -> str:
    """Plot one entry of the section `heat_maps`."""
    event_counts, width, depth = np.array(heat_map["counts"]), heat_map["width"], heat_map["depth"]
    inches_per_unit = 3.6 / max(width / 1.4, depth)
    with create_axes(width * inches_per_unit, depth * inches_per_unit) as axes:
        extent = 0, event_counts.shape[1], 0, event_counts.shape[0]
        axes.imshow(event_counts, HEAT_COLORMAP, PowerNorm(0.5), origin="lower", extent=extent, interpolation="none")
        for west, south, east, north in heat_map["walls"]:
            axes.add_patch(Rectangle((west, south), east - west, north - south, color="#5b5048"))
        axes.set(xlim=(0, width), ylim=(0, depth), xticks=[], yticks=[])
        axes.spines[:].set_visible(True)
        return encode_svg_data_url(axes)


def plot_sweep(tick_labels: Sequence[str], series: Mapping[str, Sequence[Estimate | None]], unit: str) -> str:
    """Plot each series' estimate at each swept value. With a `unit` of "%" or `EFFECT_UNIT`, fractions are scaled."""
    with create_axes(3.9, 2.5) as axes:
        legend_handles, unit_factor = [], 100 if unit in ("%", EFFECT_UNIT) else 1
        for series_index, series_estimates in enumerate(series.values()):
            estimates = {index: estimate for index, estimate in enumerate(series_estimates) if estimate}
            x = np.array(list(estimates)) + 0.02 * (series_index - len(series) / 2 + 0.5)
            score, low, high = (
                unit_factor * np.array([estimate[key] for estimate in estimates.values()])
                for key in ("score", "low", "high")
            )
            error_bar_lengths, color = (
                np.abs([score - low, high - score]),
                SERIES_COLORS[series_index % len(SERIES_COLORS)],
            )
            legend_handles.append(axes.errorbar(x, score, error_bar_lengths, color=color, marker="o", ms=4))
        bands = {
            tuple(estimate["band"])
            for series_estimates in series.values()
            for estimate in series_estimates
            if estimate and "band" in estimate
        }
        if len(bands) == 1:
            axes.axhspan(*np.multiply(bands.pop(), unit_factor), color=BAND_COLOR, zorder=0)
        axes.set_xticks(range(len(tick_labels)), tick_labels, rotation=30 * (len("".join(tick_labels)) > 40))
        axes.set(ylabel=unit, xlim=(-0.3, len(tick_labels) - 0.7))
        if len(series) > 1:
            axes.legend(legend_handles, list(series), loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=2)
        return encode_svg_data_url(axes)
