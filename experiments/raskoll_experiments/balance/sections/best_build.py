"""The section `best_build`: a longer search for a best response to the equilibrium."""

from typing import Any

from raskoll_experiments.balance.findings import SectionResult
from raskoll_experiments.balance.sections.candidate_search import CandidateSearch, CandidateSpace, SearchEffort
from raskoll_experiments.balance.sections.equilibrium import EquilibriumSearch
from raskoll_experiments.balance.trials import Experiment

BEST_BUILD = "best_build"
GENERATION_COUNT, POPULATION_SIZE, SURVIVOR_COUNT, FINALIST_COUNT = 5, 24, 6, 3
FINALIST_GAME_RATIO = 6  # a finalist's games, as a multiple of a candidate's games in one generation


def measure_best_build(experiment: Experiment[Any], candidate_space: CandidateSpace[Any]) -> SectionResult:
    """Return the best candidates of `candidate_space`, by rank."""
    equilibrium, noun = EquilibriumSearch(experiment, candidate_space), candidate_space.candidate_noun
    search = CandidateSearch(experiment, candidate_space, equilibrium.sample_opponent_groups(), BEST_BUILD)
    game_count = experiment.scale_game_count(experiment.trial_sizes.candidate_ratio)
    survivors = search.evolve_candidates(SearchEffort(GENERATION_COUNT, POPULATION_SIZE, SURVIVOR_COUNT, game_count))
    estimates, findings = search.measure_finalists(
        survivors[:FINALIST_COUNT],
        FINALIST_GAME_RATIO * game_count,
        f"{BEST_BUILD}.number_1",
        f"It was the best of {len(search.score_history)} in a longer search against the best mix of {noun}s.",
    )
    return SectionResult({f"number_{rank}": estimate for rank, estimate in enumerate(estimates, 1)}, findings)
