"""An evolutionary search for the roster or build that scores highest against given opponents."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from raskoll_experiments.balance.analyzer import RuleChanges
from raskoll_experiments.balance.estimates import Estimate, ScoreSample, ToleranceBand, estimate_score
from raskoll_experiments.balance.findings import EstimateGroup, Finding, VerdictTitles, derive_findings
from raskoll_experiments.balance.formatting import format_percent, format_rate
from raskoll_experiments.balance.trials import Experiment, Trial, TrialResult
from raskoll_experiments.jobs import seed_for

BUILD_SCORE_MARGIN = 0.1


class CandidateSpace[Candidate: Hashable](Protocol):
    """The teams that a player can choose from."""

    candidate_noun: str  # also the report key that holds a serialized candidate

    def list_usual_candidates(self) -> Sequence[Candidate]:
        """Return the teams that the rules or the agent choose without any search."""

    def list_promising_candidates(self) -> Sequence[Candidate]:
        """Return other teams that are known to be strong."""

    def sample_candidate(self, rng: np.random.Generator) -> Candidate:
        """Return a random candidate."""

    def mutate_candidate(self, candidate: Candidate, rng: np.random.Generator) -> Candidate:
        """Return a random neighbor of `candidate`."""

    def build_changes(self, lineup: Sequence[Candidate]) -> RuleChanges:
        """Return the rule changes that give each seat its entry of `lineup`."""

    def serialize_candidate(self, candidate: Candidate) -> Any:
        """Return `candidate` as a value of a rules file."""

    def describe_candidate(self, candidate: Candidate) -> str:
        """Return the display name of `candidate`."""


class SearchEffort(NamedTuple):
    """The size of one search."""

    generation_count: int
    population_size: int
    survivor_count: int
    game_count: int  # for each candidate in each generation


def play_lineups(
    experiment: Experiment[Any],
    candidate_space: CandidateSpace[Any],
    trial_name: str,
    lineups: Sequence[Sequence[Any]],
    min_game_count: int,
) -> TrialResult:
    """Play each of `lineups` equally often, for at least `min_game_count` games in all."""
    game_count = -(-min_game_count // len(lineups)) * len(lineups)
    return experiment.run_trial(Trial(trial_name, game_count, [*map(candidate_space.build_changes, lineups)]))


def serialize_team(candidate_space: CandidateSpace[Any], candidate: Any) -> dict[str, Any]:
    """Return the `title` of `candidate`, and its value for a rules file."""
    return {
        "title": candidate_space.describe_candidate(candidate),
        candidate_space.candidate_noun: candidate_space.serialize_candidate(candidate),
    }


class CandidateSearch[Candidate: Hashable]:
    """Searches for a best response to fixed opponents.

    Args:
        experiment: Plays the games.
        candidate_space: The teams.
        opponent_groups: Equally likely teams for the other seats.
        name: Prefixes the names of the trials, and determines the seed.

    Attributes:
        score_history: The score of each candidate that was tried, in each of its games.
    """

    def __init__(
        self,
        experiment: Experiment[Any],
        candidate_space: CandidateSpace[Candidate],
        opponent_groups: Sequence[Sequence[Candidate]],
        name: str,
    ) -> None:
        self._experiment, self._space, self._name = experiment, candidate_space, name
        self._opponent_groups, self._seat_count = opponent_groups, experiment.analyzer.rules.seats
        self.score_history: dict[Candidate, list[float]] = {}

    def evolve_candidates(self, effort: SearchEffort) -> list[Candidate]:
        """Return the last generation's survivors, best first. Half of the first generation mutates the opponents."""
        rng = np.random.default_rng(seed_for(self._experiment.seed, self._name))
        opponents = [opponent for group in self._opponent_groups for opponent in group]
        survivors: list[Candidate] = []
        for generation in range(1, effort.generation_count + 1):
            parents = survivors or [opponents[index] for index in rng.permutation(len(opponents))]
            offspring = (
                self._space.mutate_candidate(parents[index % len(parents)], rng)
                if survivors or index < effort.population_size // 2
                else self._space.sample_candidate(rng)
                for index in range(effort.population_size - len(survivors))
            )
            population = list(dict.fromkeys([*survivors, *offspring]))
            _, scores = self._play_candidates(str(generation), population, effort.game_count)
            for candidate, candidate_scores in zip(population, np.split(scores.values, len(population)), strict=True):
                self.score_history.setdefault(candidate, []).extend(candidate_scores.tolist())
            population.sort(key=lambda candidate: -np.mean(self.score_history[candidate]))
            survivors = population[: effort.survivor_count]
        return survivors

    def measure_finalists(
        self, finalists: Sequence[Candidate], game_count: int, path: str, method_text: str
    ) -> tuple[list[Estimate], list[Finding]]:
        """Measure `finalists` again on new seeds, which removes the search's selection bias.

        Args:
            finalists: The best candidates.
            game_count: The games for each.
            path: The dotted path of the best one's estimate in the report.
            method_text: The end of the finding's text.

        Returns:
            Their estimates, best first, and the finding on the best.
        """
        trial_result, scores = self._play_candidates("finalists", finalists, game_count)
        fair_score, noun = 1 / self._seat_count, self._space.candidate_noun
        tolerance_band = ToleranceBand(fair_score, 0, fair_score + BUILD_SCORE_MARGIN, len(finalists))
        estimates = [
            serialize_team(self._space, finalist) | estimate_score(sample, tolerance_band)
            for finalist, sample in zip(finalists, scores.split(len(finalists)), strict=True)
        ]
        ranking = sorted(range(len(finalists)), key=lambda index: -estimates[index]["score"])
        best_estimate = estimates[ranking[0]]
        is_best_candidate = np.arange(len(trial_result)) * len(finalists) // len(trial_result) == ranking[0]
        estimate_group = EstimateGroup(
            path,
            {path.rpartition(".")[2]: best_estimate},
            VerdictTitles(
                f"One {noun} beats the field",
                "",
                f"No {noun} was found that beats the field by much",
                f"Does any {noun} beat the field?",
            ),
            lambda _: (
                f"The strongest challenger is {best_estimate['title']}. It scores {format_rate(best_estimate)}, "
                f"where {format_percent(fair_score)} is an even share."
            ),
            method_text,
            lambda *_: trial_result.select_example(is_best_candidate & (scores.raw == 1)),
            severity_weight=0.5,
        )
        return [estimates[index] for index in ranking], derive_findings(estimate_group)

    def _play_candidates(
        self, stage_name: str, candidates: Sequence[Candidate], min_game_count: int
    ) -> tuple[TrialResult, ScoreSample]:
        """Play each candidate from every seat. Return the trial, and the candidates' scores in equal ranges."""
        lineups = [
            (*opponents[:seat], candidate, *opponents[seat:])
            for candidate in candidates
            for opponents in self._opponent_groups
            for seat in range(self._seat_count)
        ]
        trial_name, game_count = f"{self._name}_{stage_name}", min_game_count * len(candidates)
        trial_result = play_lineups(self._experiment, self._space, trial_name, lineups, game_count)
        return trial_result, trial_result.get_seat_scores(trial_result.variant_indices % self._seat_count)
