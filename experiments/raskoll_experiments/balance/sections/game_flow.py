"""Draws, endings, game length, mechanic frequencies, heat maps, comebacks and the effect of skill."""

import numpy as np

from raskoll_env.core.presentation.text_format import format_count, join_with_and
from raskoll_experiments.balance.analyzer import GameAnalyzer
from raskoll_experiments.balance.estimates import (
    INCONCLUSIVE,
    ToleranceBand,
    estimate_mean,
    estimate_rate,
    estimate_score,
)
from raskoll_experiments.balance.event_collection import STAGE_FRACTIONS
from raskoll_experiments.balance.findings import (
    NOTE,
    EstimateGroup,
    Finding,
    SectionResult,
    VerdictTitles,
    derive_findings,
)
from raskoll_experiments.balance.formatting import format_percent, format_rate
from raskoll_experiments.balance.trials import BASELINE_TRIAL, Experiment, Trial, get_noisy_seats

DRAW_BAND = ToleranceBand(fair_value=0.05, low=0, high=0.1)  # no draw rate is ideal, so the fair value is the midpoint
MAX_HEADLINE_WIDTH = 0.25  # of an interval whose estimate a headline may quote
MISTAKE_PROBABILITIES = {"one_in_twenty": 0.05, "one_in_five": 0.2, "always": 1.0}


def measure_draw_rate(experiment: Experiment[GameAnalyzer]) -> SectionResult:
    """Return the fraction of games with a shared first place."""
    trial_result = experiment.run_baseline()
    is_draw = trial_result["scores"].max(axis=1) < 1
    draw_rate = estimate_rate(is_draw, DRAW_BAND)
    estimate_group = EstimateGroup(
        "draw_rate",
        {"draw_rate": draw_rate},
        VerdictTitles("Too many games are drawn", "", "Draws are rare enough", "Are too many games drawn?"),
        lambda _: f"The share of games that are drawn is {format_rate(draw_rate)}.",
        "A shared first place counts as a draw.",
        lambda *_: trial_result.select_example(is_draw),
        severity_weight=0.5,
    )
    return SectionResult(draw_rate, derive_findings(estimate_group))


def measure_endings(experiment: Experiment[GameAnalyzer]) -> SectionResult:
    """Return the frequency of each ending."""
    trial_result, analyzer = experiment.run_baseline(), experiment.analyzer
    ending_names = analyzer.ending_names or np.unique(trial_result["ending"]).tolist()
    rate_estimates = {name: estimate_rate(trial_result["ending"] == name) for name in ending_names}
    most_common_ending = max(rate_estimates, key=lambda name: rate_estimates[name]["score"])
    min_round_count, max_round_count = np.quantile(trial_result["rounds"], [0.05, 0.95], method="nearest").tolist()
    text = (
        f"{format_rate(rate_estimates[most_common_ending])} of games end that way. A game lasts "
        f"{trial_result['rounds'].mean():.1f} rounds on average, "
        f"and 9 in 10 last {min_round_count} to {max_round_count}."
    )
    title = f"The most common ending: {analyzer.format_title(most_common_ending)}"
    example_game = trial_result.select_example(trial_result["ending"] == most_common_ending)
    return SectionResult(
        rate_estimates, [Finding(NOTE, title, text, f"endings.{most_common_ending}", len(trial_result), example_game)]
    )


def measure_length(experiment: Experiment[GameAnalyzer]) -> SectionResult:
    """Return the mean numbers of rounds and decisions, and a histogram of rounds."""
    trial_result = experiment.run_baseline()
    mean_estimates = {name: estimate_mean(trial_result[name]) for name in ("rounds", "decisions")}
    return SectionResult({**mean_estimates, "counts": np.bincount(trial_result["rounds"]).tolist()})


def measure_mechanics(experiment: Experiment[GameAnalyzer]) -> SectionResult:
    """Return the fraction of games that trigger each mechanic, with the agent's own teams and with random teams."""
    baseline_result, random_teams_result = experiment.run_baseline(), experiment.run_random_teams()
    trial_results = {BASELINE_TRIAL: baseline_result} | (
        {} if random_teams_result is None else {"random_teams": random_teams_result}
    )
    rate_estimates = {
        mechanic.name: {
            name: estimate_rate(trial_result["triggered"][:, index]) for name, trial_result in trial_results.items()
        }
        for index, mechanic in enumerate(experiment.analyzer.mechanics)
    }
    if not (unused_mechanics := [name for name in rate_estimates if not rate_estimates[name][BASELINE_TRIAL]["score"]]):
        return SectionResult(rate_estimates)
    never_triggered_mechanics = [
        name for name in unused_mechanics if not any(rate["score"] for rate in rate_estimates[name].values())
    ]
    random_only_mechanics = [name for name in unused_mechanics if name not in never_triggered_mechanics]

    def format_names(mechanic_names: list[str]) -> str:
        return join_with_and(map(experiment.analyzer.format_title, mechanic_names))

    sentences = []
    if never_triggered_mechanics:
        sentences.append(
            f"Not once in {sum(map(len, {*trial_results.values()})):,} games: "
            f"{format_names(never_triggered_mechanics)}. "
            "Either the rule cannot come up, or these players never find it worth using."
        )
    if random_only_mechanics:
        sentences.append(
            f"Unused by the usual teams, but used by teams dealt at random: {format_names(random_only_mechanics)}."
        )
    rule_count = len(never_triggered_mechanics or random_only_mechanics)
    title = f"{format_count(rule_count, 'rule')} came up only with teams dealt at random"
    if never_triggered_mechanics:
        title = f"{format_count(rule_count, 'rule')} never came up"
    trial_result = random_teams_result if random_only_mechanics and random_teams_result is not None else baseline_result
    mechanic_index = list(rate_estimates).index((random_only_mechanics or never_triggered_mechanics)[0])
    example_game = trial_result.select_example(
        trial_result["triggered"][:, mechanic_index] == bool(random_only_mechanics)
    )
    text = " ".join(sentences)
    return SectionResult(
        rate_estimates, [Finding(NOTE, title, text, "mechanics", len(baseline_result), example_game, severity=1)]
    )


def measure_heat_maps(experiment: Experiment[GameAnalyzer]) -> SectionResult:
    """Return the board and the cell counts of each heat map that has any events."""
    event_counts = experiment.run_baseline().heat_maps
    heat_map_areas = {
        name: area for name, area in experiment.analyzer.heat_map_areas.items() if event_counts[name].any()
    }
    return SectionResult(
        {name: {**area._asdict(), "counts": event_counts[name].tolist()} for name, area in heat_map_areas.items()}
    )


def measure_comebacks(experiment: Experiment[GameAnalyzer]) -> SectionResult:
    """Return the final scores of the seats with the highest and lowest potential at each stage of a game.

    They are raw, because the ranks depend on the luck so far.
    """
    trial_result, estimates_by_stage = experiment.run_baseline(), {}
    potentials_by_stage = dict(zip(STAGE_FRACTIONS, trial_result["potentials"].swapaxes(0, 1), strict=True))
    for name, potentials in potentials_by_stage.items():
        if (has_leader := potentials.max(axis=1) > potentials.min(axis=1)).any():
            seats_by_rank = {"leader": potentials.argmax(axis=1), "last": potentials.argmin(axis=1)}
            estimates_by_stage[name] = {
                rank: estimate_rate(trial_result.get_seat_scores(seats_by_rank[rank]).raw[has_leader])
                for rank in seats_by_rank
            }
    if "half" not in estimates_by_stage:
        return SectionResult(estimates_by_stage)
    leader_estimate, last_rank_estimate, potentials = (
        estimates_by_stage["half"]["leader"],
        estimates_by_stage["half"]["last"],
        potentials_by_stage["half"],
    )
    title = f"Whoever is last at half-way scores {last_rank_estimate['score']:.0%}"
    text = (
        f"Whoever is last scores {format_rate(last_rank_estimate)}, and the leader {format_rate(leader_estimate)}. "
        "The standings are a rough estimate of who is ahead."
    )
    if leader_estimate["low"] <= last_rank_estimate["high"]:
        title = "These games do not show that the lead at half-way foretells the winner"
    recovered_deficits = np.ptp(potentials, axis=1) * (trial_result.get_seat_scores(potentials.argmin(axis=1)).raw == 1)
    example_game = trial_result.select_example(recovered_deficits == recovered_deficits.max())
    return SectionResult(
        estimates_by_stage,
        [Finding(NOTE, title, text, "comebacks.half.last", last_rank_estimate["games"], example_game)],
    )


def measure_skill(experiment: Experiment[GameAnalyzer]) -> SectionResult:
    """Return the score of a seat that acts at random with each of `MISTAKE_PROBABILITIES`."""
    analyzer, rate_estimates, example_games = experiment.analyzer, {}, {}
    game_count = experiment.scale_game_count(experiment.trial_sizes.skill_ratio)
    noisy_seats = get_noisy_seats(np.arange(game_count), analyzer.rules.seats)
    for name, probability in MISTAKE_PROBABILITIES.items():
        trial = Trial(f"mistakes_{name}", game_count, [analyzer.free_for_all_changes], probability)
        trial_result = experiment.run_trial(trial)
        scores = trial_result.get_seat_scores(noisy_seats)
        rate_estimates[name] = {"mistakes": probability, **estimate_score(scores)}
        example_games[name] = trial_result.select_example(scores.raw == 1)
    title = f"A player who slips once in 20 decisions scores {rate_estimates['one_in_twenty']['score']:.0%}"
    text = (
        f"If the dice decided everything, it would score {format_percent(1 / analyzer.rules.seats)}; it scores "
        f"{format_rate(rate_estimates['one_in_twenty'])}. One who always decides at random scores "
        f"{format_rate(rate_estimates['always'])}."
    )
    verdict = NOTE
    if rate_estimates["one_in_twenty"]["high"] - rate_estimates["one_in_twenty"]["low"] > MAX_HEADLINE_WIDTH:
        verdict, title = INCONCLUSIVE, "How much does it cost to slip once in 20 decisions?"
    finding = Finding(verdict, title, text, "skill.one_in_twenty", game_count, example_games["one_in_twenty"])
    return SectionResult(rate_estimates, [finding])
