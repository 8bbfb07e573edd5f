"""The analyzer of Skirmish."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from raskoll_env.burnt_earth.skirmish.rendering import commentary
from raskoll_env.burnt_earth.skirmish.schema import FootRules, SkirmishRules
from raskoll_env.burnt_earth.skirmish.state import EDGE_NAMES, DamageCause, Ending, EventType
from raskoll_experiments.balance.analyzer import (
    Coordinates,
    HeatMapArea,
    Mechanic,
    RuleChanges,
    TrialSizes,
    list_detail_mechanics,
    list_event_mechanics,
)
from raskoll_experiments.balance.event_collection import Array, Columns, EventTable, RecordedGames
from raskoll_experiments.balance.games.burnt_earth.analyzer import (
    PASSENGER,
    RoadAnalyzer,
    extract_build_columns,
    get_coordinates,
    list_enabled_ability_mechanics,
)


def list_skirmish_mechanics(rules: FootRules, name_suffix: str = "") -> list[Mechanic]:
    """Return the mechanics of Skirmish, with `name_suffix` appended to each name."""
    mechanics = [
        *list_event_mechanics(EventType, "vehicle_action melee drag salvage fireproof"),
        Mechanic("weapon_breaks", EventType.BREAK),
        *list_detail_mechanics(EventType.WOUND, "cause", (DamageCause.BACKFIRE, DamageCause.BURNING_TOUCH)),
        *list_enabled_ability_mechanics(rules, EventType.ABILITY),
    ]
    return [mechanic._replace(name=mechanic.name + name_suffix) for mechanic in mechanics]


def build_field_area(title: str, rules: FootRules) -> HeatMapArea:
    """Return the heat-map board of the rules' battlefield."""
    return HeatMapArea(title, rules.field_width, rules.field_depth, rules.field_walls)


def find_initiative_winners(events: EventTable) -> Array:
    """Return the seat that won the first initiative roll of each game."""
    return events.get_first_details(EventType.INITIATIVE, "seat")


class SkirmishAnalyzer(RoadAnalyzer):
    """The analyzer of Skirmish. Its column `start` holds each seat's table edge."""

    TRIAL_SIZES = TrialSizes(
        20_000,
        games_per_job=2000,
        check_game_count=500,
        random_teams_ratio=3,
        candidate_ratio=0.05,
    )
    VALUE_AGENT_TRIAL_SIZES = TrialSizes(
        10_000,
        games_per_job=1000,
        check_game_count=10_000,
        random_teams_ratio=2,
        candidate_ratio=0.03,
        equilibrium_ratio=1,
    )
    EVENT_FORMATS = commentary.EVENT_FORMATS
    FIRST_MOVE_EVENT_TYPES = (EventType.INITIATIVE,)
    LOT_TITLES: ClassVar[Mapping[str, str]] = {"toss": "Deploys first"}
    START_NOUN = "table edge"

    rules: SkirmishRules

    @property
    def random_faction_changes(self) -> RuleChanges | None:
        # The standard crew has no faction, so factions meet only with random builds.
        return self.random_team_changes if len(self.faction_ids) > 1 else None

    @property
    def fixed_cost(self) -> int:
        return self.rules.passenger_cost

    @property
    def ending_names(self) -> Sequence[str]:
        return [ending.name.lower() for ending in Ending if ending]

    @property
    def start_titles(self) -> Mapping[str, str]:
        return {edge: f"The {edge} edge" for edge in EDGE_NAMES}

    @property
    def mechanics(self) -> Sequence[Mechanic]:
        return list_skirmish_mechanics(self.rules)

    @property
    def heat_map_areas(self) -> Mapping[str, HeatMapArea]:
        titles = {"moves": "Where moves end", "falls": "Where characters fall"}
        return {name: build_field_area(title, self.rules) for name, title in titles.items()}

    def get_default_purchases(self, faction: str) -> Sequence[str]:
        return [PASSENGER, *self.rules.standard_guns]

    def extract_columns(self, recorded_games: RecordedGames) -> Columns:
        sides = recorded_games.initial_positions["sides"][:, : self.rules.players]
        return extract_build_columns(sides["build"], sides["crew"]) | {
            "first_mover": find_initiative_winners(recorded_games.events),
            "toss": recorded_games.events.get_first_details(EventType.TOSS, "seat"),
            "start": np.array(sides["edge"]),
        }

    def extract_coordinates(self, events: EventTable) -> Mapping[str, Coordinates]:
        event_types = {"moves": EventType.MOVE, "falls": EventType.OUT_OF_ACTION}
        return {name: get_coordinates(events.select_events(event_type)) for name, event_type in event_types.items()}
