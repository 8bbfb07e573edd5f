"""Lookup of a game's analyzer and sections. This is the only generic module that imports `balance.games`."""

from pathlib import Path

import raskoll_env as rk
from raskoll_agents.evaluation.luck import has_expert
from raskoll_experiments.balance import games
from raskoll_experiments.balance.analyzer import GameAnalyzer
from raskoll_experiments.balance.sections import game_flow, seat_advantage
from raskoll_experiments.balance.sections.spec import SectionSpec, SectionTier
from raskoll_experiments.luck_adjustment import EXPERT_AGENT

DEFAULT_SEARCH_AGENT = "search@32"
GAME_TEMPLATE_DIRECTORY = Path(games.__file__).with_name("templates")
GAME_TEMPLATE_FILTERS = games.TEMPLATE_FILTERS

GENERIC_SECTIONS = (
    SectionSpec("first_mover", seat_advantage.measure_first_mover, SectionTier.HEADLINE),
    SectionSpec("seats", seat_advantage.measure_seats, SectionTier.HEADLINE),
    SectionSpec("starts", seat_advantage.measure_starts, SectionTier.COMPARED),
    SectionSpec("lots", seat_advantage.measure_lots, SectionTier.COMPARED),
    SectionSpec("draw_rate", game_flow.measure_draw_rate, SectionTier.HEADLINE),
    SectionSpec("endings", game_flow.measure_endings, SectionTier.HEADLINE),
    SectionSpec("length", game_flow.measure_length, SectionTier.HEADLINE),
    SectionSpec("mechanics", game_flow.measure_mechanics),
    SectionSpec("heat_maps", game_flow.measure_heat_maps),
    SectionSpec("comebacks", game_flow.measure_comebacks, SectionTier.COMPARED),
    SectionSpec("skill", game_flow.measure_skill),
)


def get_analyzer_type(game: str) -> type[GameAnalyzer]:
    """Return the analyzer class of `game`, which is `GameAnalyzer` unless the game has its own."""
    return games.ANALYZER_TYPES.get(game, GameAnalyzer)


def create_analyzer(game: str, rules: rk.Rules) -> GameAnalyzer:
    """Return the analyzer of `game` for `rules`."""
    return get_analyzer_type(game)(game, rules)


def get_sections(game: str) -> dict[str, SectionSpec]:
    """Return the sections that apply to `game` by name, in report order."""
    game_sections = [spec for spec in games.GAME_SECTIONS if issubclass(get_analyzer_type(game), spec.analyzer_type)]
    sections_by_name = {}
    for generic_spec in GENERIC_SECTIONS:
        sections_by_name[generic_spec.name] = generic_spec
        sections_by_name |= {spec.name: spec for spec in game_sections if spec.preceding_section == generic_spec.name}
    return sections_by_name


def get_default_agents(game: str) -> tuple[str, str]:
    """Return the names of the agent that a command measures `game` with, and of the agent that checks it."""
    return (EXPERT_AGENT, "scripted") if has_expert(game) else ("scripted", DEFAULT_SEARCH_AGENT)
