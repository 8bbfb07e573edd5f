"""Formatting of estimates, paths and rule values for a report's reader."""

import json
from collections.abc import Callable
from typing import Any

from raskoll_experiments.balance.estimates import Estimate

COUNT_SUFFIXES = (".fair_price", ".price", ".thrown", ".move", ".brawl", ".resilience")
SECTION_TITLES = {
    "first_mover": "Going first",
    "lots": "Tosses",
    "starts": "Starting places",
    "draw_rate": "Draws",
    "wares": "Prices",
    "matchups": "Match-ups",
    "equilibrium": "Best picks",
}
STAGE_TITLES = {"quarter": "after a quarter", "half": "at half-way", "three_quarters": "after three quarters"}
SEGMENT_TITLES = {
    "as_written": "Usual Teams",
    "nash": "Best Mix",
    "surplus": "Value for Money",
    "first_shopper": "Shopping First",
    "toss": "Setting Up First",
    "roll_off": "Choosing Who Starts",
}


def is_count_path(path: str) -> bool:
    """Return whether the estimate at `path` is a count or a stat, such as rounds or Scrap, and not a fraction."""
    return path.startswith("length.") or path.endswith(COUNT_SUFFIXES)


def is_effect_path(path: str) -> bool:
    """Return whether the estimate at `path` is a change of score."""
    return path.endswith((".worth", ".surplus")) or path.startswith("snowballing.")


def format_percent(fraction: float) -> str:
    """Return `fraction` as a percentage with one decimal."""
    return "under 0.1%" if 0 < fraction < 0.0005 else f"{fraction:.1%}"


def format_points(fraction: float) -> str:
    """Return `fraction` as signed percentage points."""
    return f"{100 * fraction:+z.1f}".replace("-", "\N{MINUS SIGN}")


def format_rate(estimate: Estimate) -> str:
    """Return a rate and its interval, as percentages."""
    return f"{format_percent(estimate['score'])} ({100 * estimate['low']:.1f} to {estimate['high']:.1%})"


def format_effect(estimate: Estimate) -> str:
    """Return a change of score and its interval, in percentage points."""
    score, lower_bound, upper_bound = (format_points(estimate[key]) for key in ("score", "low", "high"))
    return f"{score} percentage points ({lower_bound} to {upper_bound})"


def format_estimate(path: str, estimate: Estimate) -> str:
    """Return `estimate` and its interval, in the unit that `path` implies."""
    if is_count_path(path):
        return f"{estimate['score']:.2f} ({estimate['low']:.2f} to {estimate['high']:.2f})"
    return (format_effect if is_effect_path(path) else format_rate)(estimate)


def format_score(path: str, score: float) -> str:
    """Return `score` in the unit that `path` implies."""
    if is_count_path(path):
        return f"{score:.2f}"
    return f"{format_points(score)} percentage points" if is_effect_path(path) else format_percent(score)


def format_band(estimate: Estimate) -> str:
    """Return the tolerance band of an estimate that has a verdict."""
    lower_bound, upper_bound = (round(100 * bound, 1) for bound in estimate["band"])
    if estimate["fair"] == 0:
        return f"\N{PLUS-MINUS SIGN}{upper_bound:g} percentage points"
    if lower_bound == 0:
        return f"up to {upper_bound:g}%"
    return f"{lower_bound:g}% or more" if upper_bound == 100 else f"{lower_bound:g} to {upper_bound:g}%"


def format_path(path: str, format_title: Callable[[str], str], include_section: bool = True) -> str:
    """Return the display name of the estimate at the dotted `path`."""
    section_name, *segments = path.removesuffix(".worth").split(".")
    section_title = SECTION_TITLES.get(section_name) or format_title(section_name)
    segment_titles = [SEGMENT_TITLES.get(segment) or format_title(segment) for segment in segments]
    if section_name == "length" and segments:
        return f"{segment_titles[0]} in a game"
    if section_name == "endings" and segments and include_section:
        return f"Games that end by {segment_titles[0]}"
    if section_name == "comebacks" and len(segments) == 2:
        return f"Wins when {'last' if segments[1] == 'last' else 'leading'} {STAGE_TITLES[segments[0]]}"
    if not segment_titles:
        return section_title
    return ", ".join(segment_titles) + f" ({section_title.lower()})" * include_section


def format_rule_value(value: Any) -> str:
    """Return a rule's value in the syntax of `--set`."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
