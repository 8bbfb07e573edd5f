"""The sections `passes` and `archetypes`."""

from collections.abc import Sequence

import numpy as np

from raskoll_experiments.balance.estimates import ToleranceBand, estimate_rate
from raskoll_experiments.balance.event_collection import Array
from raskoll_experiments.balance.findings import (
    NOTE,
    EstimateGroup,
    Finding,
    SectionResult,
    VerdictTitles,
    derive_findings,
)
from raskoll_experiments.balance.formatting import format_effect, format_percent
from raskoll_experiments.balance.games.skull_bash.analyzers import LeagueAnalyzer, PitAnalyzer
from raskoll_experiments.balance.regression import EffectRegression
from raskoll_experiments.balance.trials import BASELINE_TRIAL, ExampleGame, Experiment, TrialResult

ARCHETYPE_MARGIN = 0.03


def measure_passes(experiment: Experiment[PitAnalyzer]) -> SectionResult:
    """Return the exact catch probability and the observed passes at each range."""
    if not (catch_probabilities := experiment.analyzer.compute_catch_probabilities()):
        return SectionResult()
    trial_result, section_data = (
        experiment.run_random_teams() or experiment.run_baseline(),
        {},
    )  # a drafted team may never pass
    for distance, probability in catch_probabilities.items():
        miss_count, catch_count = trial_result["passes"][:, distance].sum(axis=0).tolist()
        catch_outcomes = [0] * miss_count + [1] * catch_count
        observed_rates = {"caught": estimate_rate(catch_outcomes)} if catch_outcomes else {}
        section_data[f"range_{distance}"] = {"odds": probability, "thrown": len(catch_outcomes), **observed_rates}
    min_range, max_range = min(catch_probabilities), max(catch_probabilities)
    if catch_probabilities[max_range] <= catch_probabilities[min_range] + 1e-9:
        return SectionResult(section_data)
    text = (
        f"The exact chance of a catch rises from {format_percent(catch_probabilities[min_range])} at range {min_range} "
        f"to "
        f"{format_percent(catch_probabilities[max_range])} at range {max_range}."
    )
    if (pass_counts := trial_result["passes"].sum(axis=(0, 2))).any():
        text += (
            f" Of {pass_counts.sum():,} passes in play, {pass_counts[max_range]:,} were thrown at range {max_range}."
        )
    example_game = trial_result.select_example(trial_result["passes"][:, max_range, 1] > 0)
    title = "Long passes are easier than short ones"
    return SectionResult(
        section_data, [Finding(NOTE, title, text, "passes", len(trial_result), example_game, severity=2)]
    )


def measure_archetypes(experiment: Experiment[LeagueAnalyzer]) -> SectionResult:
    """Return the effect of each archetype on its team's score, relative to the mean archetype of its cost."""
    analyzer = experiment.analyzer
    if not analyzer.has_roster_choice:
        return SectionResult()
    archetype_names, has_budget = list(analyzer.archetype_ids), analyzer.rules.has_binding_budget
    trial_result, archetype_counts = run_random_rosters(experiment)
    regression = EffectRegression(archetype_counts, trial_result.scores.values)
    tolerance_band = ToleranceBand.from_margin(0, ARCHETYPE_MARGIN, len(archetype_names))
    baseline_weights = _compute_baseline_weights(
        [analyzer.rules.archetypes[name].cost * has_budget for name in archetype_names]
    )
    archetype_effects = {
        name: effect
        for index, name in enumerate(archetype_names)
        if (effect := regression.estimate_effect(index, baseline_weights[index], tolerance_band))
    }

    def select_example(name: str, is_win: bool) -> ExampleGame:
        team_counts = archetype_counts[..., archetype_names.index(name)]
        count_differences = np.ptp(team_counts, axis=1) * (
            trial_result.get_seat_scores(team_counts.argmax(axis=1)).raw == is_win
        )
        return trial_result.select_example(count_differences == count_differences.max())

    estimate_group = EstimateGroup(
        "archetypes.{}.worth",
        archetype_effects,
        VerdictTitles(
            "{}: too strong an archetype",
            "{}: too weak an archetype",
            "The archetypes are worth about the same",
            "Are the archetypes worth about the same?",
        ),
        lambda name: (
            f"Each {analyzer.format_title(name)} in place of an average Basher{' of its cost' * has_budget} "
            f"changes its team's score by {format_effect(archetype_effects[name])}."
        ),
        "Every Basher's archetype was drawn at random.",
        select_example,
        analyzer.format_title,
        severity_weight=2 * analyzer.rules.team_size,  # a team may field any number of one archetype
        edited_names=analyzer.find_edited_rows("archetypes"),
    )
    baseline_result, section_data = experiment.results.get(BASELINE_TRIAL), {}
    for name, effect in archetype_effects.items():
        section_data[name] = analyzer.rules.archetypes[name].model_dump(mode="json", exclude={"enabled"}) | {
            "worth": effect
        }
        if baseline_result is not None and analyzer.rules.roster == "draft":
            draft_shares = (baseline_result["roster"] == analyzer.archetype_ids[name]).mean(axis=(1, 2))
            section_data[name]["drafted"] = estimate_rate(draft_shares)
    return SectionResult(section_data, derive_findings(estimate_group))


def _compute_baseline_weights(costs: Sequence[int]) -> Array:
    """Return a matrix whose row `i` maps the archetypes' effects to their least-squares line at `costs[i]`.

    If only one archetype determines that line at its cost, its row gives the mean effect instead.
    """
    design_matrix = np.column_stack([np.ones(len(costs)), costs])
    weights = design_matrix @ np.linalg.pinv(design_matrix) if len(set(costs)) > 1 else np.eye(len(costs))
    return np.where(np.isclose(weights.diagonal(), 1)[:, None], 1 / len(costs), weights)


def run_random_rosters(experiment: Experiment[LeagueAnalyzer]) -> tuple[TrialResult, Array]:
    """Return the trial with random rosters, and its Basher counts with shape (games, 2, enabled archetypes)."""
    trial_result = experiment.run_random_teams()
    assert trial_result is not None
    return trial_result, (trial_result["roster"][..., None] == list(experiment.analyzer.archetype_ids.values())).sum(
        axis=2
    )
