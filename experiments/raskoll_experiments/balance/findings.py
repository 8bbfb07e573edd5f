"""Findings: a verdict, a description and a severity for each group of estimates."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from raskoll_env.core.presentation.text_format import join_with_and
from raskoll_experiments.balance.estimates import BALANCED, INCONCLUSIVE, TOO_HIGH, TOO_LOW, Estimate, ToleranceBand
from raskoll_experiments.balance.formatting import format_band, format_percent, format_points
from raskoll_experiments.balance.trials import ExampleGame

UNBALANCED, NOTE = "unbalanced", "note"
VERDICTS = (UNBALANCED, NOTE, INCONCLUSIVE, BALANCED)  # most severe first
RATE_CLIP = 0.02  # rates are clipped this far from 0 and 1, so that log-odds stay finite
LOGIT_SLOPE = 4  # the derivative of log-odds at a rate of 0.5
EDITED_ROW_WEIGHT = 3  # multiplies the severity, because the designer is asking about the edit
MAX_LISTED_NAMES = 4


@dataclass(frozen=True)
class Finding:
    """One conclusion of a report.

    Attributes:
        verdict: One of `VERDICTS`.
        title: The headline.
        text: The explanation.
        path: The dotted path of the main estimate.
        game_count: The sample size of that estimate.
        example: A game that illustrates the finding.
        subject: The name in the rules of what is unbalanced.
        severity: The weighted distance between the corrected interval and the band, in log-odds.
        group_path: The common prefix of all the estimates that the finding covers, if there are several.
        is_lead: Whether the finding comes first whatever its verdict.
    """

    verdict: str
    title: str
    text: str
    path: str
    game_count: int
    example: ExampleGame | None
    subject: str | None = None
    severity: float = 0
    group_path: str | None = None
    is_lead: bool = False

    @property
    def sort_key(self) -> tuple[bool, int, float]:
        """Sorts the lead, and then the most severe finding, first."""
        return not self.is_lead, VERDICTS.index(self.verdict), -self.severity


class SectionResult(NamedTuple):
    """The value of a top-level key of the report, and its findings. The key is omitted if `data` is empty."""

    data: Mapping[str, Any] | None = None
    findings: Sequence[Finding] = ()


class VerdictTitles(NamedTuple):
    """A finding's title for each verdict. In `too_high` and `too_low`, `{}` is replaced by the subject."""

    too_high: str
    too_low: str
    balanced: str
    cannot_tell: str


class EstimateGroup(NamedTuple):
    """Estimates that are tested against one band, and the text of their shared finding.

    Attributes:
        path_template: The dotted path of an estimate, with `{}` for its name.
        estimates: The estimates by name, each with a verdict.
        titles: The finding's possible titles.
        describe_estimate: Returns a sentence on the named estimate.
        method_text: A sentence on how the estimates were measured.
        select_example: Returns a game that the named subject won (`True`) or lost (`False`).
        format_title: Returns the display form of a name.
        severity_weight: Multiplies the finding's severity.
        edited_names: The subjects whose rules differ from the rulebook.
    """

    path_template: str
    estimates: Mapping[str, Estimate]
    titles: VerdictTitles
    describe_estimate: Callable[[str], str]
    method_text: str
    select_example: Callable[[str, bool], ExampleGame]
    format_title: Callable[[str], str] = str
    severity_weight: float = 1
    edited_names: Collection[str] = ()


def derive_findings(estimate_group: EstimateGroup) -> list[Finding]:
    """Return one finding for `estimate_group`, or none if it is empty.

    The subject is an edited row that is outside the band, or else the estimate furthest from the others.
    """
    if not (estimates := estimate_group.estimates):
        return []
    unbalanced_names = [name for name in estimates if estimates[name]["verdict"] in (TOO_HIGH, TOO_LOW)]
    uncertain_names = [name for name in estimates if estimates[name]["verdict"] == INCONCLUSIVE]
    edited_names = [name for name in unbalanced_names if name in estimate_group.edited_names]
    candidate_names = edited_names or unbalanced_names or uncertain_names or estimates
    subject_name = max(candidate_names, key=lambda name: _compute_outlier_score(name, estimates))
    estimate, path = estimates[subject_name], estimate_group.path_template.format(subject_name)
    game_count, group_path = estimate["games"], estimate_group.path_template.partition(".{")[0]
    is_high = estimate["verdict"] == TOO_HIGH if unbalanced_names else estimate["score"] >= estimate["fair"]
    example_game, band_text = (
        estimate_group.select_example(subject_name, is_high),
        f"The fair range is {format_band(estimate)}",
    )
    if unbalanced_names:
        title = (estimate_group.titles.too_high if is_high else estimate_group.titles.too_low).format(
            estimate_group.format_title(subject_name)
        )
        other_outliers_text = _describe_other_outliers(
            estimate_group, [name for name in unbalanced_names if name != subject_name]
        )
        text = (
            f"{estimate_group.describe_estimate(subject_name)} {band_text}. "
            f"{other_outliers_text}{estimate_group.method_text}"
        ).strip()
        severity = estimate_group.severity_weight * max(
            _compute_band_distance(estimates[name]) for name in unbalanced_names
        )
        severity *= EDITED_ROW_WEIGHT if edited_names else 1
        return [Finding(UNBALANCED, title, text, path, game_count, example_game, subject_name, severity, group_path)]
    low, high = estimate["corrected"]
    is_significant = not low <= estimate["fair"] <= high
    has_subject = len(estimates) == 1 or (is_significant and bool(uncertain_names))
    summary = estimate_group.describe_estimate(subject_name) if has_subject else _describe_range(estimates)
    if uncertain_names:
        verdict, title = INCONCLUSIVE, estimate_group.titles.cannot_tell
        text = f"{summary} {band_text}. {_explain_uncertainty(estimate, has_subject)}"
    else:
        verdict, title = BALANCED, estimate_group.titles.balanced
        text = f"{summary} {band_text}, and {'this is' if has_subject else 'all of them are'} safely inside it."
    if not has_subject:
        path, game_count = group_path, max(estimates[name]["games"] for name in estimates)
    return [
        Finding(
            verdict,
            title,
            f"{text} {estimate_group.method_text}".strip(),
            path,
            game_count,
            example_game,
            group_path=group_path,
        )
    ]


def _explain_uncertainty(estimate: Estimate, is_quoted: bool) -> str:
    """Return why there is no verdict, in words that agree with the uncorrected interval of a quoted `estimate`."""
    if not is_quoted:
        return "It would take more games to tell whether all of them are inside it."
    if (
        ToleranceBand(estimate["fair"], *estimate["band"]).classify_interval(estimate["low"], estimate["high"])[
            "verdict"
        ]
        == INCONCLUSIVE
    ):
        return "It would take more games to tell whether this is inside or outside it."
    return "That could be chance, as several figures were judged at once, so it would take more games to tell."


def _is_rate(estimate: Estimate) -> bool:
    return bool(estimate["fair"])  # the fair value of an effect is 0


def _format_score(estimate: Estimate) -> str:
    return (format_percent if _is_rate(estimate) else format_points)(estimate["score"])


def _describe_range(estimates: Mapping[str, Estimate]) -> str:
    lowest_estimate, *_, highest_estimate = sorted(estimates.values(), key=lambda estimate: estimate["score"])
    unit_suffix = "" if _is_rate(highest_estimate) else " percentage points"
    return f"The figures range from {_format_score(lowest_estimate)} to {_format_score(highest_estimate)}{unit_suffix}."


def _describe_other_outliers(estimate_group: EstimateGroup, outlier_names: Sequence[str]) -> str:
    if not outlier_names:
        return ""
    sorted_names = sorted(outlier_names, key=lambda name: -_compute_band_distance(estimate_group.estimates[name]))
    labels = [
        f"{estimate_group.format_title(name)} ({_format_score(estimate_group.estimates[name])})"
        for name in sorted_names
    ]
    if len(labels) > MAX_LISTED_NAMES:
        labels[MAX_LISTED_NAMES - 1 :] = [f"{len(labels) - MAX_LISTED_NAMES + 1} more"]
    return f"Also outside it: {join_with_and(labels)}. "


def _compute_outlier_score(name: str, estimates: Mapping[str, Estimate]) -> tuple[float, float]:
    """Return a sort key for how far the estimate `name` lies from the others.

    Win rates are compared with the others' median, because one dominant subject lowers all the other rates.
    """
    estimate = estimates[name]
    if not (_is_rate(estimate) and estimate["band"][1] < 1):
        return abs(estimate["score"] - estimate["fair"]), 0
    log_odds = {
        key: float(logit((rate["score"] * rate["games"] + 1) / (rate["games"] + 2))) for key, rate in estimates.items()
    }
    own_log_odds = log_odds.pop(name)
    return round(abs(own_log_odds - float(np.median([*log_odds.values()] or [0]))), 9), own_log_odds


def _compute_band_distance(estimate: Estimate) -> float:
    """Return the gap between the corrected interval and the band, in log-odds."""
    bounds = np.array([*estimate["corrected"], *estimate["band"]])
    log_odds = logit(bounds.clip(RATE_CLIP, 1 - RATE_CLIP)) if _is_rate(estimate) else LOGIT_SLOPE * bounds
    low, high, band_low, band_high = log_odds.tolist()
    return float(max(low - band_high, band_low - high, 0))
