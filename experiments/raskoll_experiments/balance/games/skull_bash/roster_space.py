"""League's rosters, as candidates of the equilibrium and best-build searches."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from raskoll_experiments.balance.analyzer import RuleChanges
from raskoll_experiments.balance.games.skull_bash.analyzers import LeagueAnalyzer
from raskoll_experiments.balance.games.skull_bash.rosters import Roster, run_round_robin
from raskoll_experiments.balance.trials import Experiment, Trial

DRAFT_GAME_COUNT = 16  # to see what the agent drafts
PROMISING_ROSTER_COUNT = 3


def create_roster_space(experiment: Experiment[LeagueAnalyzer]) -> "RosterSpace | None":
    """Return the space, or `None` if only one roster is legal."""
    return RosterSpace(experiment) if experiment.analyzer.has_roster_choice else None


class RosterSpace:
    """A `CandidateSpace` of rosters, each sorted by archetype."""

    candidate_noun = "roster"

    def __init__(self, experiment: Experiment[LeagueAnalyzer]) -> None:
        self._experiment, self._archetypes = experiment, list(experiment.analyzer.archetype_ids)

    def list_usual_candidates(self) -> Sequence[Roster]:
        rules = self._experiment.analyzer.rules
        if not isinstance(rules.roster, str):
            return [*map(self._sort_roster, rules.roster)]
        trial_result = self._experiment.run_trial(Trial("draft", DRAFT_GAME_COUNT, [{"roster": "draft"}]))
        drafted_rosters = np.array(list(rules.archetypes), object)[trial_result["roster"]].reshape(-1, rules.team_size)
        return [Counter(map(self._sort_roster, drafted_rosters.tolist())).most_common(1)[0][0]]

    def list_promising_candidates(self) -> Sequence[Roster]:
        rosters, matchups = run_round_robin(self._experiment)

        def get_rank_key(name: str) -> tuple[float, float]:
            return matchups["nash"][name]["score"], sum(rate["score"] for rate in matchups["table"][name].values())

        best_names = sorted(rosters, key=get_rank_key, reverse=True)[:PROMISING_ROSTER_COUNT]
        return [self._sort_roster(rosters[name]) for name in best_names]

    def sample_candidate(self, rng: np.random.Generator) -> Roster:
        shares = rng.dirichlet(np.full(len(self._archetypes), 1 / len(self._archetypes)))  # favors few archetypes
        indices = rng.choice(len(shares), self._experiment.analyzer.rules.team_size, p=shares)
        return self._repair_roster([self._archetypes[index] for index in indices], rng)

    def mutate_candidate(self, candidate: Roster, rng: np.random.Generator) -> Roster:
        roster, archetype = list(candidate), self._archetypes[rng.integers(len(self._archetypes))]
        for index in rng.integers(len(roster), size=rng.integers(1, 3)):
            roster[index] = archetype
        return self._repair_roster(sorted(roster, key=archetype.__ne__), rng)

    def build_changes(self, lineup: Sequence[Roster]) -> RuleChanges:
        return {"roster": tuple(lineup)}

    def serialize_candidate(self, candidate: Roster) -> list[str]:
        return list(candidate)

    def describe_candidate(self, candidate: Roster) -> str:
        return self._experiment.analyzer.describe_roster(candidate)

    def _repair_roster(self, roster: Sequence[str], rng: np.random.Generator) -> Roster:
        """Return `roster`, sorted. If it breaks a cap or the budget, random Bashers replace some, but not its first."""
        analyzer = self._experiment.analyzer
        if analyzer.rules.find_roster_error(roster):
            names = [*rng.permutation(roster[1:]), *rng.choice(self._archetypes, len(roster))]
            roster = analyzer.complete_roster([roster[0], *map(str, names)])
        return self._sort_roster(roster)

    def _sort_roster(self, roster: Sequence[str]) -> Roster:
        return tuple(sorted(roster, key=self._archetypes.index))
