"""The builds of the Burnt Earth games, as candidates of the equilibrium and best-build searches."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from raskoll_env.burnt_earth.builds import BuildRules, assemble_build
from raskoll_env.burnt_earth.conversion import list_enum_names
from raskoll_env.burnt_earth.kernels.catalogue import Chassis
from raskoll_env.burnt_earth.kernels.crews import Crew
from raskoll_env.burnt_earth.kernels.garage import Build
from raskoll_env.core.jit.ctypes_records import create_record
from raskoll_experiments.balance.analyzer import RuleChanges
from raskoll_experiments.balance.games.burnt_earth.analyzer import RoadAnalyzer
from raskoll_experiments.balance.trials import Experiment


class BuildCandidate(NamedTuple):
    """A faction, a chassis and the sorted names of the purchased items."""

    faction: str
    chassis: str
    items: tuple[str, ...] = ()


def create_build_space(experiment: Experiment[RoadAnalyzer]) -> "BuildSpace | None":
    """Return the space, or `None` if builds cannot differ."""
    return None if experiment.analyzer.random_team_changes is None else BuildSpace(experiment.analyzer)


class BuildSpace:
    """A `CandidateSpace` of legal builds. Several seats may take the same faction."""

    candidate_noun = "build"

    def __init__(self, analyzer: RoadAnalyzer) -> None:
        self._analyzer, self._factions = analyzer, list(analyzer.faction_ids)

    def list_usual_candidates(self) -> Sequence[BuildCandidate]:
        analyzer = self._analyzer
        empty_builds = (BuildCandidate(name, analyzer.rules.factions[name].chassis) for name in self._factions)
        return [self._buy_items(build, analyzer.get_default_purchases(build.faction)) for build in empty_builds]

    def list_promising_candidates(self) -> Sequence[BuildCandidate]:
        return ()

    def sample_candidate(self, rng: np.random.Generator) -> BuildCandidate:
        faction = self._factions[rng.integers(len(self._factions))]
        return self._buy_random_items(BuildCandidate(faction, str(rng.choice(list_enum_names(Chassis)))), (), rng)

    def mutate_candidate(self, candidate: BuildCandidate, rng: np.random.Generator) -> BuildCandidate:
        kept_items = rng.permutation(candidate.items).tolist()[1:]
        return self._buy_random_items(candidate._replace(items=()), kept_items, rng)

    def build_changes(self, lineup: Sequence[BuildCandidate]) -> RuleChanges:
        """A faction has one Star Driver, so only the earliest seat gets it. Later seats buy the usual items instead."""
        analyzer, builds, factions_with_star = self._analyzer, [], set[str]()
        for build in lineup:
            other_items = tuple(name for name in build.items if name not in analyzer.rules.stars)
            if other_items != build.items and build.faction in factions_with_star:
                default_purchases = [
                    name for name in analyzer.get_default_purchases(build.faction) if name not in other_items
                ]
                build = self._buy_items(build._replace(items=()), [*other_items, *default_purchases])
            elif other_items != build.items:
                factions_with_star.add(build.faction)
            builds.append(self.serialize_candidate(build))
        return analyzer.free_for_all_changes | {"loadout": builds}

    def serialize_candidate(self, candidate: BuildCandidate) -> dict[str, Any]:
        def select_items(category: str) -> list[str]:
            return [name for name in candidate.items if self._analyzer.items[name].category == category]

        build = {"faction": candidate.faction, "chassis": candidate.chassis, "weapons": select_items("weapon")}
        build |= {"upgrades": select_items("upgrade"), "crew": select_items("crew")}
        return build | dict(zip(["star"], select_items("star"), strict=False))

    def describe_candidate(self, candidate: BuildCandidate) -> str:
        faction, *part_titles = map(
            self._analyzer.format_title, (candidate.faction, candidate.chassis, *candidate.items)
        )
        return f"{faction} ({', '.join(part_titles)})"

    def _buy_items(self, build: BuildCandidate, item_names: Sequence[str]) -> BuildCandidate:
        """Return `build` with each of `item_names` added in order, except those that would make it illegal."""
        analyzer = self._analyzer
        for name in filter(analyzer.items.__contains__, item_names):
            star = analyzer.rules.stars.get(name)
            if star and any(item in analyzer.rules.stars for item in build.items):
                continue  # a build names at most one Star Driver
            chassis = star.chassis if star else build.chassis
            extended_build = BuildCandidate(build.faction, chassis, tuple(sorted((*build.items, name))))
            try:
                build_rules = BuildRules.model_validate(self.serialize_candidate(extended_build))
                assemble_build(
                    analyzer.rules, build_rules, analyzer.catalogue, create_record(Build), create_record(Crew)
                )
            except ValueError:
                continue
            build = extended_build
        return build

    def _buy_random_items(
        self, build: BuildCandidate, kept_items: Sequence[str], rng: np.random.Generator
    ) -> BuildCandidate:
        item_names = rng.permutation(list(self._analyzer.items)).tolist()
        # Only half of the items are tried, because otherwise every build would have every free item.
        return self._buy_items(build, [*item_names[:1], *kept_items, *item_names[1 : len(item_names) // 2]])
