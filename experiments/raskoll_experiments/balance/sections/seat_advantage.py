"""The advantage of moving first, of a seat, of a starting position and of winning a toss."""

from collections.abc import Mapping

import numpy as np

from raskoll_env.core.rules.game_spec import get_spec
from raskoll_experiments.balance.analyzer import GameAnalyzer
from raskoll_experiments.balance.estimates import ToleranceBand, estimate_score
from raskoll_experiments.balance.event_collection import Array
from raskoll_experiments.balance.findings import EstimateGroup, SectionResult, VerdictTitles, derive_findings
from raskoll_experiments.balance.formatting import format_percent, format_rate
from raskoll_experiments.balance.trials import Experiment, TrialResult

ADVANTAGE_MARGIN = 0.03
UNBALANCED_TITLES = "{} wins too often", "{} wins too seldom"


def measure_first_mover(experiment: Experiment[GameAnalyzer]) -> SectionResult:
    """Return the score of the side that acts first, in mirrored games."""
    analyzer = experiment.analyzer
    trial_result = experiment.run_mirror()
    method_notes = analyzer.describe_mirror_trial() + analyzer.describe_first_mover_choice(trial_result.columns)
    section_result = _measure_advantages(
        trial_result,
        "first_mover",
        {"first_mover": trial_result["first_mover"]},
        {"first_mover": "The first mover"},
        VerdictTitles(
            "Going first is too strong", "Going first is a handicap", "Going first is fair", "Is going first fair?"
        ),
        f"That is the side that acts first in round 1. {method_notes}".strip(),
    )
    return section_result._replace(data=section_result.data and section_result.data["first_mover"])


def measure_seats(experiment: Experiment[GameAnalyzer]) -> SectionResult:
    """Return the score of each seat under the unchanged rules."""
    trial_result, analyzer = experiment.run_baseline(), experiment.analyzer
    seat_names = get_spec(analyzer.game).controls.get_seat_names(analyzer.rules)
    asymmetry_text = "These rules give each seat its own team or part, and this measures both together."
    return _measure_advantages(
        trial_result,
        "seats.{}",
        {f"player_{seat}": np.full(len(trial_result), seat) for seat in range(analyzer.rules.seats)},
        {f"player_{seat}": f"The {name} seat" for seat, name in enumerate(seat_names)},
        VerdictTitles(*UNBALANCED_TITLES, "No seat is favoured", "Is a seat favoured?"),
        asymmetry_text if analyzer.has_asymmetric_seats else "",
    )


def measure_starts(experiment: Experiment[GameAnalyzer]) -> SectionResult:
    """Return the score from each starting position, in mirrored games."""
    analyzer = experiment.analyzer
    if not (start_names := list(analyzer.start_titles)):
        return SectionResult()
    trial_result, start_noun = experiment.run_mirror(), analyzer.START_NOUN
    seat_masks = {start_names[index]: trial_result["start"] == index for index in np.unique(trial_result["start"])}
    return _measure_advantages(
        trial_result,
        "starts.{}",
        {name: np.where(mask.any(axis=1), mask.argmax(axis=1), -1) for name, mask in seat_masks.items()},
        analyzer.start_titles,
        VerdictTitles(*UNBALANCED_TITLES, f"No {start_noun} is favoured", f"Is a {start_noun} favoured?"),
        f"The {start_noun}s were dealt at random. {analyzer.describe_mirror_trial()}".strip(),
    )


def measure_lots(experiment: Experiment[GameAnalyzer]) -> SectionResult:
    """Return the score of the winner of each toss before the game."""
    if not (lot_titles := experiment.analyzer.LOT_TITLES):
        return SectionResult()
    trial_result = experiment.run_baseline()
    return _measure_advantages(
        trial_result,
        "lots.{}",
        {name: trial_result[name] for name in lot_titles},
        {name: f"The side that {title.lower()}" for name, title in lot_titles.items()},
        VerdictTitles(
            *UNBALANCED_TITLES, "The tosses before the game decide little", "Do the tosses before the game matter?"
        ),
        "The dice chose who that was.",
    )


def _measure_advantages(
    trial_result: TrialResult,
    path_template: str,
    seats_by_advantage: Mapping[str, Array],
    advantage_labels: Mapping[str, str],
    verdict_titles: VerdictTitles,
    method_text: str,
) -> SectionResult:
    """Estimate the score of each advantage, from the seat that had it in each game (-1 if none did)."""
    scores_by_advantage = {
        name: np.where(seats >= 0, trial_result.get_seat_scores(seats).raw, np.nan)
        for name, seats in seats_by_advantage.items()
        if (seats >= 0).any()
    }
    fair_score = 1 / len(set(trial_result.get_rules().sides))
    # Two scores that always sum to 1 are a single comparison.
    is_complementary = len(scores_by_advantage) == 2 and np.allclose(sum(scores_by_advantage.values()), 1)
    tolerance_band = ToleranceBand.from_margin(
        fair_score, ADVANTAGE_MARGIN, 1 if is_complementary else max(len(scores_by_advantage), 1)
    )
    rate_estimates = {
        name: estimate_score(trial_result.get_seat_scores(seats)[seats >= 0], tolerance_band)
        for name, seats in seats_by_advantage.items()
        if name in scores_by_advantage
    }
    estimate_group = EstimateGroup(
        path_template,
        rate_estimates,
        verdict_titles,
        lambda name: (
            f"{advantage_labels[name]} scores {format_rate(rate_estimates[name])}, "
            f"where {format_percent(fair_score)} is fair."
        ),
        method_text,
        lambda name, is_win: trial_result.select_example(scores_by_advantage[name] == is_win),
        advantage_labels.__getitem__,
    )
    return SectionResult(
        {name: {"title": advantage_labels[name], **rate_estimates[name]} for name in rate_estimates},
        derive_findings(estimate_group),
    )
