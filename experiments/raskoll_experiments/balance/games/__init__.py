"""The analyzers, sections and templates of the built-in games. `balance.registry` looks them up."""

from collections.abc import Callable
from typing import Any

from raskoll_env.burnt_earth.campaign.rendering.commentary import MODE_TITLES
from raskoll_experiments.balance.analyzer import GameAnalyzer
from raskoll_experiments.balance.findings import SectionResult
from raskoll_experiments.balance.games.burnt_earth import sections as road_sections
from raskoll_experiments.balance.games.burnt_earth.analyzer import RoadAnalyzer
from raskoll_experiments.balance.games.burnt_earth.build_space import create_build_space
from raskoll_experiments.balance.games.burnt_earth.campaign import CampaignAnalyzer
from raskoll_experiments.balance.games.burnt_earth.race import RaceAnalyzer
from raskoll_experiments.balance.games.burnt_earth.skirmish import SkirmishAnalyzer
from raskoll_experiments.balance.games.skull_bash import rosters
from raskoll_experiments.balance.games.skull_bash import sections as pit_sections
from raskoll_experiments.balance.games.skull_bash.analyzers import LeagueAnalyzer, PitAnalyzer
from raskoll_experiments.balance.games.skull_bash.roster_space import create_roster_space
from raskoll_experiments.balance.sections.best_build import BEST_BUILD, measure_best_build
from raskoll_experiments.balance.sections.candidate_search import CandidateSpace
from raskoll_experiments.balance.sections.equilibrium import EQUILIBRIUM, MIN_DEFAULT_GAME_COUNT, measure_equilibrium
from raskoll_experiments.balance.sections.spec import SectionSpec, SectionTier
from raskoll_experiments.balance.trials import Experiment

ANALYZER_TYPES: dict[str, type[GameAnalyzer]] = {
    "pit_brawl": PitAnalyzer,
    "league": LeagueAnalyzer,
    "race": RaceAnalyzer,
    "skirmish": SkirmishAnalyzer,
    "campaign": CampaignAnalyzer,
}

PRICE_KEYS = ("weapons", "upgrades", "stars", "budget", "passenger_cost")


def _define_search_sections(
    analyzer_type: type[GameAnalyzer],
    create_space: Callable[[Experiment[Any]], CandidateSpace[Any] | None],
    equilibrium_tier: SectionTier,
) -> tuple[SectionSpec, SectionSpec]:
    """Return the sections `equilibrium` and `best_build`, which are empty if `create_space` returns `None`."""

    def bind_space(measure_section: Callable[..., SectionResult]) -> Callable[[Experiment[Any]], SectionResult]:
        return lambda experiment: (
            measure_section(experiment, space) if (space := create_space(experiment)) else SectionResult()
        )

    return (
        SectionSpec(
            EQUILIBRIUM,
            bind_space(measure_equilibrium),
            equilibrium_tier,
            analyzer_type,
            "skill",
            min_default_game_count=MIN_DEFAULT_GAME_COUNT,
        ),
        SectionSpec(BEST_BUILD, bind_space(measure_best_build), SectionTier.ON_REQUEST, analyzer_type, "skill"),
    )


GAME_SECTIONS = (
    SectionSpec("factions", road_sections.measure_factions, SectionTier.HEADLINE, RoadAnalyzer),
    SectionSpec("modes", road_sections.measure_modes, SectionTier.COMPARED, RaceAnalyzer),
    SectionSpec("matchups", road_sections.measure_matchups, SectionTier.DEFAULT, RoadAnalyzer),
    SectionSpec("wares", road_sections.measure_item_values, SectionTier.COMPARED, RoadAnalyzer, sweep_keys=PRICE_KEYS),
    SectionSpec("snowballing", road_sections.measure_snowballing, SectionTier.COMPARED, CampaignAnalyzer, "comebacks"),
    *_define_search_sections(SkirmishAnalyzer, create_build_space, SectionTier.DEFAULT),
    *_define_search_sections(RaceAnalyzer, create_build_space, SectionTier.ON_REQUEST),
    *_define_search_sections(CampaignAnalyzer, create_build_space, SectionTier.ON_REQUEST),
    SectionSpec("archetypes", pit_sections.measure_archetypes, SectionTier.HEADLINE, LeagueAnalyzer),
    SectionSpec("rosters", rosters.measure_rosters, SectionTier.DEFAULT, LeagueAnalyzer),
    SectionSpec("passes", pit_sections.measure_passes, SectionTier.COMPARED, PitAnalyzer),
    *_define_search_sections(LeagueAnalyzer, create_roster_space, SectionTier.DEFAULT),
)

TEMPLATE_FILTERS = {"format_mode": MODE_TITLES.get}
