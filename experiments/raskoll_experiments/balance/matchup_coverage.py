"""Which match-ups of teams a report's figures cover."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from raskoll_env.core.presentation.text_format import format_count
from raskoll_experiments.balance.findings import NOTE, Finding, SectionResult
from raskoll_experiments.balance.formatting import format_percent
from raskoll_experiments.balance.sections.equilibrium import EQUILIBRIUM
from raskoll_experiments.balance.trials import BASELINE_TRIAL, Experiment, TrialResult

MATCHUPS_COVERED = "matchups_covered"
TRIAL_TITLES = {
    BASELINE_TRIAL: "The main games",
    "mirror": "Going first and starting places",
    "factions": "Factions",
    "random_teams": "Random teams",
    EQUILIBRIUM: "The best mix",
}
LISTED_MATCHUP_COUNT = 3
DOMINANT_SHARE = 0.5
COVERAGE_SEVERITY = 2.5  # sorts before the notes that it qualifies


def measure_coverage(experiment: Experiment[Any]) -> SectionResult:
    """Return the most common match-ups of each main trial that was played, with a finding if the agent chose them."""
    summaries = {
        name: {"title": title, **summary}
        for name, title in TRIAL_TITLES.items()
        if name in experiment.results and (summary := summarize_matchups(experiment.results[name]))
    }
    if BASELINE_TRIAL not in summaries or not experiment.analyzer.has_chosen_teams:
        return SectionResult(summaries)
    return SectionResult(summaries, [_build_finding(summaries[BASELINE_TRIAL], experiment.results[BASELINE_TRIAL])])


def summarize_matchups(trial_result: TrialResult) -> dict[str, Any] | None:
    """Return the number of distinct match-ups, in any seat order, and the most common. `None` if teams are equal."""
    analyzer = trial_result.experiment.analyzer
    if (team_codes := analyzer.encode_teams(trial_result.columns)) is None:
        return None
    teams, team_indices = np.unique(team_codes.reshape(-1, team_codes.shape[2]), axis=0, return_inverse=True)
    sorted_lineups = np.sort(team_indices.reshape(team_codes.shape[:2]), axis=1)
    matchups, game_counts = np.unique(sorted_lineups, axis=0, return_counts=True)
    most_common = [
        {
            "teams": [analyzer.describe_team(team_code) for team_code in teams[matchups[index]].tolist()],
            "share": float(game_counts[index] / len(trial_result)),
        }
        for index in np.argsort(-game_counts, kind="stable")[:LISTED_MATCHUP_COUNT]
    ]
    return {"games": len(trial_result), "matchups": len(matchups), "most_common": most_common}


def _build_finding(summary: Mapping[str, Any], trial_result: TrialResult) -> Finding:
    top_matchup = summary["most_common"][0]
    title = f"The main games cover {format_count(summary['matchups'], 'match-up')}"
    text = (
        f"The players chose their own teams, and {format_percent(top_matchup['share'])} of the games were "
        f"{' against '.join(top_matchup['teams'])}."
    )
    is_dominant = top_matchup["share"] >= DOMINANT_SHARE
    if is_dominant:
        quantifier = "All" if summary["matchups"] == 1 else "Most"
        title = f"{quantifier} of the main games were the same match-up"
        text += " What this report says about seats, tosses, endings and comebacks may not hold for other teams."
    example_game, severity = trial_result.select_example(), COVERAGE_SEVERITY * is_dominant
    return Finding(NOTE, title, text, MATCHUPS_COVERED, len(trial_result), example_game, severity=severity)
