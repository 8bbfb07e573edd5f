"""The section `rosters`: League's roster match-ups, and whether each archetype is viable in a strong roster."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations
from math import comb
from typing import Any

import numpy as np

from raskoll_experiments.balance.estimates import BALANCED, INCONCLUSIVE, ScoreSample, ToleranceBand, estimate_score
from raskoll_experiments.balance.findings import EstimateGroup, Finding, SectionResult, VerdictTitles, derive_findings
from raskoll_experiments.balance.formatting import format_rate
from raskoll_experiments.balance.games.skull_bash.analyzers import LeagueAnalyzer
from raskoll_experiments.balance.games.skull_bash.sections import run_random_rosters
from raskoll_experiments.balance.nash import build_matchup_table
from raskoll_experiments.balance.regression import EffectRegression
from raskoll_experiments.balance.trials import Experiment, Trial, TrialResult

type Roster = tuple[str, ...]  # archetype names

VIABILITY_TITLES = VerdictTitles(
    too_high="",
    too_low="{}: no place in a good roster",
    balanced="Every archetype has a place in a good roster",
    cannot_tell="Does every archetype have a place in a good roster?",
)
ROUND_ROBIN_TRIAL = "round_robin"
MIN_GAMES_PER_PAIR = 30  # with fewer, noise decides which roster is best
MAX_ROUND_ROBIN_RATIO = 0.4  # a smaller `TrialSizes.round_robin_ratio` may grow to this, to reach `MIN_GAMES_PER_PAIR`
VIABLE_SCORE, CHALLENGER_SCORE = 0.45, 0.4  # minimum scores against the winner of the round robin


def measure_rosters(experiment: Experiment[LeagueAnalyzer]) -> SectionResult:
    """Return the round robin's table, its winner, each archetype's best score against it, and the best roster."""
    if not experiment.analyzer.has_roster_choice:
        return SectionResult()
    rosters, matchups = run_round_robin(experiment)
    section_data = {"teams": rosters, **matchups}
    if len(experiment.results[ROUND_ROBIN_TRIAL]) < MIN_GAMES_PER_PAIR * comb(len(rosters), 2):
        text = "Too few games to find the best."
        return SectionResult(
            section_data, [_build_finding(experiment, INCONCLUSIVE, VIABILITY_TITLES.cannot_tell, text)]
        )
    best_name = max(rosters, key=lambda name: matchups["nash"][name]["score"])
    best_rates = matchups["table"][best_name]
    runner_up_rosters = [rosters[name] for name in best_rates if best_rates[name]["score"] <= 1 - CHALLENGER_SCORE]
    viability_estimates, findings = _measure_viability(experiment, rosters[best_name], runner_up_rosters)
    best_roster = _find_best_challenge(viability_estimates, rosters[best_name])["roster"]
    section_data |= {"challenged": rosters[best_name], "best": best_roster, "places": viability_estimates}
    return SectionResult(section_data, findings)


def run_round_robin(experiment: Experiment[LeagueAnalyzer]) -> tuple[dict[str, Roster], dict[str, Any]]:
    """Return the single-archetype, mixed and fitted rosters by name, and their `build_matchup_table` result.

    Where a cap or the budget forbids a whole team of an archetype, its roster has as many of it as they allow.
    """
    analyzer, rosters = experiment.analyzer, dict[str, Roster]()
    named_rosters = []
    for name in analyzer.archetype_ids:
        roster = analyzer.complete_roster([name] * analyzer.rules.team_size)
        named_rosters.append((f"only_{name}" if set(roster) == {name} else f"most_{name}", roster))
    for name, roster in (*named_rosters, ("mixed", analyzer.complete_roster(())), ("fitted", _fit_roster(experiment))):
        if Counter(roster) not in map(Counter, rosters.values()):
            rosters[name] = roster
    pairings = [*combinations(rosters.values(), 2)]
    useful_ratio = min(MIN_GAMES_PER_PAIR * len(pairings) / experiment.game_count, MAX_ROUND_ROBIN_RATIO)
    game_count_ratio = max(experiment.trial_sizes.round_robin_ratio, useful_ratio)
    pairing_scores, _ = _play_pairings(experiment, ROUND_ROBIN_TRIAL, pairings, game_count_ratio)
    pair_scores = dict(zip(combinations(range(len(rosters)), 2), pairing_scores, strict=True))
    return rosters, build_matchup_table(list(rosters), pair_scores)


def _build_finding(experiment: Experiment[LeagueAnalyzer], verdict: str, title: str, text: str) -> Finding:
    trial_result = experiment.results[ROUND_ROBIN_TRIAL]
    return Finding(verdict, title, text, "rosters", len(trial_result), trial_result.select_example())


def _fit_roster(experiment: Experiment[LeagueAnalyzer]) -> Roster:
    """Greedily build the best roster for a model with one effect per Basher and one per archetype present."""
    (trial_result, archetype_counts), archetype_names = (
        run_random_rosters(experiment),
        list(experiment.analyzer.archetype_ids),
    )
    regression = EffectRegression(
        np.concatenate([archetype_counts, archetype_counts > 0], -1), trial_result.scores.values
    )
    basher_effects, presence_effects = regression.effects.reshape(2, -1)
    roster: list[str] = []
    for _ in range(experiment.analyzer.rules.team_size):
        effects = basher_effects + presence_effects * ~np.isin(archetype_names, roster)
        effects_by_name = dict(zip(archetype_names, effects, strict=True))
        roster.append(max(experiment.analyzer.rules.list_legal_picks(roster), key=effects_by_name.__getitem__))
    return tuple(sorted(roster, key=archetype_names.index))


def _play_pairings(
    experiment: Experiment[LeagueAnalyzer],
    trial_name: str,
    pairings: Sequence[tuple[Roster, Roster]],
    game_count_ratio: float,
) -> tuple[list[ScoreSample], TrialResult]:
    """Play each pairing from both seats. Return the first roster's scores for each pairing, and the trial."""
    rule_variants = [{"roster": pairing[::direction]} for pairing in pairings for direction in (1, -1)]
    games_per_variant = max(experiment.scale_game_count(game_count_ratio) // len(rule_variants), 1)
    trial_result = experiment.run_trial(Trial(trial_name, games_per_variant * len(rule_variants), rule_variants))
    return trial_result.get_seat_scores(trial_result.variant_indices % 2).split(len(pairings)), trial_result


def _find_best_challenge(viability_estimates: Mapping[str, Any], challenged_roster: Roster) -> dict[str, Any]:
    """Return the estimate with the highest score, where `challenged_roster` scores 0.5 against itself."""
    mirror_estimate: dict[str, Any] = {"roster": challenged_roster, "score": 0.5}
    return max([mirror_estimate, *viability_estimates.values()], key=lambda estimate: estimate["score"])


def _insert_archetype(analyzer: LeagueAnalyzer, roster: Roster, name: str) -> Roster:
    """Return `roster` with `name` replacing one of its commonest archetype, and other changes if the budget demands."""
    replaced_index = roster.index(max(roster, key=roster.count))
    new_roster = (*roster[:replaced_index], name, *roster[replaced_index + 1 :])
    if analyzer.rules.find_roster_error(new_roster):
        return analyzer.complete_roster(sorted(new_roster, key=name.__ne__))
    return new_roster


def _measure_viability(
    experiment: Experiment[LeagueAnalyzer], best_roster: Roster, runner_up_rosters: Sequence[Roster]
) -> tuple[Mapping[str, Any], list[Finding]]:
    """Return, for each archetype, the best score against `best_roster` of a roster that contains the archetype.

    The challengers play on new seeds. They are `runner_up_rosters`, and `best_roster` with one Basher replaced.
    """
    analyzer = experiment.analyzer
    absent_names = [name for name in analyzer.archetype_ids if name not in best_roster]
    challenger_rosters = [_insert_archetype(analyzer, best_roster, name) for name in absent_names]
    challenger_rosters += [roster for roster in runner_up_rosters if set(roster) - set(best_roster)]
    tolerance_band = ToleranceBand(0.5, VIABLE_SCORE, 1, max(len(challenger_rosters), 1))
    mirror_estimate = {"score": 0.5, "low": 0.5, "high": 0.5, "games": 0} | tolerance_band.classify_interval(0.5, 0.5)
    estimates = {name: {"roster": best_roster, **mirror_estimate} for name in analyzer.archetype_ids}
    method_text = f"The rosters were measured against {analyzer.describe_roster(best_roster)}, which won a round robin."
    if not absent_names:
        text = f"The winner of a round robin of simple rosters is {analyzer.describe_roster(best_roster)}."
        return estimates, [_build_finding(experiment, BALANCED, VIABILITY_TITLES.balanced, text)]
    pairings = [(roster, best_roster) for roster in challenger_rosters]
    pairing_scores, trial_result = _play_pairings(
        experiment, "challenges", pairings, experiment.trial_sizes.challenge_ratio
    )
    ranking = sorted(range(len(challenger_rosters)), key=lambda index: -pairing_scores[index].values.mean())
    best_indices = {
        name: next(index for index in ranking if name in challenger_rosters[index]) for name in absent_names
    }
    for name, index in best_indices.items():
        estimates[name] = {"roster": challenger_rosters[index], **estimate_score(pairing_scores[index], tolerance_band)}
    if (challenge := _find_best_challenge(estimates, best_roster))["score"] > 0.5:
        verb = "beats it" if challenge["low"] > 0.5 else "may be better still"
        method_text += f" {analyzer.describe_roster(challenge['roster'])} {verb}, with {format_rate(challenge)}."
    estimate_group = EstimateGroup(
        "rosters.places.{}",
        {name: estimates[name] for name in absent_names},
        VIABILITY_TITLES,
        lambda name: (
            f"Of the rosters tried, the best with any {analyzer.format_title(name)} is "
            f"{analyzer.describe_roster(challenger_rosters[best_indices[name]])}, "
            f"which scores {format_rate(estimates[name])}."
        ),
        method_text,
        lambda name, is_win: trial_result.select_example(
            (trial_result.variant_indices // 2 == best_indices[name])
            & (ScoreSample.concatenate(pairing_scores).raw == is_win)
        ),
        analyzer.format_title,
        severity_weight=0.5,
    )
    return estimates, derive_findings(estimate_group)
