"""The section `equilibrium`: a mixture of rosters or builds, found by iterated best response (double oracle).

Each iteration solves the match-up table of a population of teams, searches for a best response to that mixture, and
adds it to the population. The last best response is not added: its score measures how far the mixture is from stable.
"""

from collections.abc import Hashable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from raskoll_experiments.balance.estimates import (
    MIN_ADJUSTED_GAMES,
    Float64Array,
    ScoreSample,
    estimate_rate,
    estimate_score,
)
from raskoll_experiments.balance.findings import NOTE, Finding, SectionResult
from raskoll_experiments.balance.formatting import format_rate
from raskoll_experiments.balance.nash import build_matchup_table, solve_nash_mixture
from raskoll_experiments.balance.sections.candidate_search import (
    CandidateSearch,
    CandidateSpace,
    SearchEffort,
    play_lineups,
    serialize_team,
)
from raskoll_experiments.balance.trials import Experiment, TrialResult
from raskoll_experiments.jobs import seed_for

EQUILIBRIUM = "equilibrium"
ITERATION_COUNT = 3
GENERATION_COUNT, POPULATION_SIZE, SURVIVOR_COUNT, FINALIST_COUNT = 2, 8, 3, 2
CANDIDATE_RATIO, PAIRING_RATIO, FINALIST_RATIO, PLAY_RATIO = 0.008, 0.01, 0.06, 0.12  # of the section's games
MIN_DEFAULT_GAME_COUNT = 4000  # of a report that has the section by default; with fewer, noise decides the search
OPPONENT_SAMPLE_COUNT, PLAYED_LINEUP_COUNT = 6, 12
MIN_LISTED_WEIGHT = 0.05


class EquilibriumSearch[Candidate: Hashable]:
    """Runs the iterations. An experiment plays each trial once, so a second instance repeats no game.

    Args:
        experiment: Plays the games.
        candidate_space: The teams.

    Attributes:
        population: The teams of the match-up table. The usual teams come first.
        weights: The probability of each.
        pair_scores: The first team's share of the win in each game of each pair of indices into `population`.
        tried_candidates: Every team that has played.
    """

    def __init__(self, experiment: Experiment[Any], candidate_space: CandidateSpace[Candidate]) -> None:
        self._experiment, self._space, self._seat_count = experiment, candidate_space, experiment.analyzer.rules.seats
        initial_candidates = *candidate_space.list_usual_candidates(), *candidate_space.list_promising_candidates()
        self.population = list(dict.fromkeys(initial_candidates))
        self.pair_scores: dict[tuple[int, int], ScoreSample] = {}
        self.tried_candidates = set(self.population)
        self.weights = self._solve_table(0)
        for iteration in range(1, ITERATION_COUNT + 1):
            _, responses = self.search_responses(f"response_{iteration}")
            self.population += [response for response in responses if response not in self.population][:1]
            self.weights = self._solve_table(iteration)

    def scale_game_count(self, game_count_ratio: float) -> int:
        """Return `game_count_ratio` times the section's number of games."""
        return self._experiment.scale_game_count(game_count_ratio * self._experiment.trial_sizes.equilibrium_ratio)

    def sample_opponent_groups(self) -> list[tuple[Candidate, ...]]:
        """Return a stratified sample of the mixture, in equally likely groups that fill all seats but one."""
        group_count = max(OPPONENT_SAMPLE_COUNT // (self._seat_count - 1), 1)
        opponents = self._sample_mixture(group_count * (self._seat_count - 1))
        groups = [tuple(opponents[index::group_count]) for index in range(group_count)]
        return groups if len(set(groups)) > 1 else groups[:1]

    def search_responses(self, search_name: str) -> tuple[CandidateSearch[Candidate], list[Candidate]]:
        """Return a search against the current mixture, and its best candidates."""
        search = CandidateSearch(self._experiment, self._space, self.sample_opponent_groups(), search_name)
        game_count = self.scale_game_count(CANDIDATE_RATIO)
        responses = search.evolve_candidates(
            SearchEffort(GENERATION_COUNT, POPULATION_SIZE, SURVIVOR_COUNT, game_count)
        )
        self.tried_candidates.update(search.score_history)
        return search, responses

    def play_mixture(self) -> TrialResult:
        """Return a trial in which every seat takes its team from the mixture."""
        rng, teams = (
            np.random.default_rng(seed_for(self._experiment.seed, EQUILIBRIUM)),
            self._sample_mixture(PLAYED_LINEUP_COUNT),
        )
        team_indices = np.array([rng.permutation(len(teams)) for _ in range(self._seat_count)]).T
        lineups = [[teams[index] for index in row] for row in team_indices]
        return play_lineups(self._experiment, self._space, EQUILIBRIUM, lineups, self.scale_game_count(PLAY_RATIO))

    def _sample_mixture(self, sample_count: int) -> list[Candidate]:
        quantiles = (np.arange(sample_count) + 0.5) / sample_count
        return [self.population[index] for index in np.searchsorted(self.weights.cumsum(), quantiles)]

    def _solve_table(self, iteration: int) -> Float64Array:
        """Play the new pairs, and return the mixture. With more than two seats, a pair's teams take alternate seats."""
        team_count, seats = len(self.population), np.arange(self._seat_count)
        if pairs := [pair for pair in combinations(range(team_count), 2) if pair not in self.pair_scores]:
            lineups = [
                [self.population[pair[(seat + shift) % 2]] for seat in seats] for pair in pairs for shift in (0, 1)
            ]
            game_count = max(self.scale_game_count(PAIRING_RATIO), MIN_ADJUSTED_GAMES) * len(pairs)
            trial_result = play_lineups(self._experiment, self._space, f"pairings_{iteration}", lineups, game_count)
            scores = trial_result.scores.sum_seats((seats + trial_result.variant_indices[:, None]) % 2 == 0)
            self.pair_scores.update(zip(pairs, scores.split(len(pairs)), strict=True))
        payoffs = np.zeros((team_count, team_count))
        for pair, scores in self.pair_scores.items():
            payoffs[pair] = estimate_score(scores)["score"] - 0.5
        return solve_nash_mixture(payoffs - payoffs.T)


def measure_equilibrium(experiment: Experiment[Any], candidate_space: CandidateSpace[Any]) -> SectionResult:
    """Return the mixture, the best response to it and its games' figures."""
    equilibrium, noun = EquilibriumSearch(experiment, candidate_space), candidate_space.candidate_noun
    search, responses = equilibrium.search_responses("last_response")
    method_text = (
        f"The field is the best mix of {noun}s after {ITERATION_COUNT} rounds of answering it with a better one. "
        f"{len(equilibrium.tried_candidates)} {noun}s were tried in all, so a longer search may find a stronger one."
    )
    finalist_game_count = equilibrium.scale_game_count(FINALIST_RATIO)
    estimates, findings = search.measure_finalists(
        responses[:FINALIST_COUNT], finalist_game_count, f"{EQUILIBRIUM}.best_response", method_text
    )
    usual_candidates = candidate_space.list_usual_candidates()
    teams = {
        f"team_{number}": serialize_team(candidate_space, candidate) | {"usual": candidate in usual_candidates}
        for number, candidate in enumerate(equilibrium.population, 1)
    }
    trial_result = equilibrium.play_mixture()
    section_data = {
        "teams": teams,
        **build_matchup_table(list(teams), equilibrium.pair_scores),
        "best_response": estimates[0],
        "play": _measure_play(trial_result),
    }
    text = _describe_mixture(equilibrium, [str(team["title"]) for team in teams.values()], len(set(usual_candidates)))
    text += _describe_play(section_data["play"], experiment)
    mixture_finding = Finding(
        NOTE,
        _build_mixture_title(equilibrium.weights, noun),
        text,
        f"{EQUILIBRIUM}.nash",
        len(trial_result),
        trial_result.select_example(),
        severity=2,
    )
    return SectionResult(section_data, [*findings, mixture_finding])


def _measure_play(trial_result: TrialResult) -> dict[str, Any]:
    estimates: dict[str, Any] = {
        "draw_rate": estimate_rate(trial_result["scores"].max(axis=1) < 1),
        "endings": {
            name: estimate_rate(trial_result["ending"] == name) for name in np.unique(trial_result["ending"]).tolist()
        },
    }
    if trial_result.experiment.analyzer.mirror_changes:  # the teams may decide who moves first
        return estimates
    return {"first_mover": estimate_score(trial_result.get_seat_scores(trial_result["first_mover"])), **estimates}


def _build_mixture_title(weights: Float64Array, noun: str) -> str:
    team_count = int((weights >= MIN_LISTED_WEIGHT).sum())
    return f"The best mix found has {f'only one {noun}' if team_count == 1 else f'{team_count} {noun}s'}"


def _describe_mixture(equilibrium: EquilibriumSearch[Any], team_titles: Sequence[str], usual_count: int) -> str:
    weights, pair_scores = equilibrium.weights, equilibrium.pair_scores
    ranking = [index for index in np.argsort(-weights, kind="stable").tolist() if weights[index] >= MIN_LISTED_WEIGHT]
    shares = [f"{team_titles[index]} in {weights[index]:.0%} of games" for index in ranking]
    text = f"Pick {'; '.join(shares) if len(ranking) > 1 else team_titles[ranking[0]]}. "
    if ranking[0] >= usual_count:
        scores = ScoreSample.concatenate([pair_scores[index, ranking[0]].invert() for index in range(usual_count)])
        subject = "It" if len(ranking) == 1 else "The first"
        text += f"{subject} takes {format_rate(estimate_score(scores))} of the wins against the usual teams. "
    return text


def _describe_play(estimates: dict[str, Any], experiment: Experiment[Any]) -> str:
    ending = max(estimates["endings"], key=lambda name: estimates["endings"][name]["score"])
    text = (
        f"When everyone picks from this mix, the most common ending is {experiment.analyzer.format_title(ending)}, "
        f"in {format_rate(estimates['endings'][ending])} of games"
    )
    if "first_mover" in estimates:
        text += f", and the first mover scores {format_rate(estimates['first_mover'])}"
    return f"{text}."
