"""The analyzer of the campaign."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from raskoll_env.burnt_earth.campaign.rendering import commentary
from raskoll_env.burnt_earth.campaign.schema import SKIRMISH_MODE, CampaignRules
from raskoll_env.burnt_earth.campaign.state import Ending, EventType, Injury, Stage
from raskoll_env.burnt_earth.race.schema import RaceRules
from raskoll_env.burnt_earth.skirmish.state import EventType as SkirmishEventType
from raskoll_experiments.balance.analyzer import (
    Coordinates,
    HeatMapArea,
    Mechanic,
    RuleChanges,
    TrialSizes,
    list_detail_mechanics,
    list_event_mechanics,
)
from raskoll_experiments.balance.event_collection import Array, Columns, EventFormats, EventTable, RecordedGames
from raskoll_experiments.balance.games.burnt_earth import race, skirmish
from raskoll_experiments.balance.games.burnt_earth.analyzer import RoadAnalyzer, extract_build_columns, get_coordinates

NO_AUTOPLAY_CHANGES = {
    "autoplay": False
}  # an autoplayed game emits no events, and can change a build before it is read
SKIRMISH_HEAT_MAP = "falls"


class CampaignAnalyzer(RoadAnalyzer):
    """The analyzer of the campaign. Its column `winners` holds the winning seat of each scheduled game."""

    TRIAL_SIZES = TrialSizes(
        3000,
        games_per_job=125,
        check_game_count=30,
        random_teams_ratio=1.5,
        candidate_ratio=0.025,
    )
    VALUE_AGENT_TRIAL_SIZES = TrialSizes(
        350,
        games_per_job=125,
        check_game_count=350,
        random_teams_ratio=0.15,
        skill_ratio=0.02,
        candidate_ratio=0.05,
        mirror_ratio=0.4,
        equilibrium_ratio=2,
    )
    FIRST_MOVE_EVENT_TYPES = (
        *race.RaceAnalyzer.FIRST_MOVE_EVENT_TYPES,
        *skirmish.SkirmishAnalyzer.FIRST_MOVE_EVENT_TYPES,
    )
    EVENT_FORMATS: ClassVar[EventFormats] = {
        **race.RaceAnalyzer.EVENT_FORMATS,
        **skirmish.SkirmishAnalyzer.EVENT_FORMATS,
        **commentary.EVENT_FORMATS,
    }
    LOT_TITLES: ClassVar[Mapping[str, str]] = {"first_shopper": "Shops first"}
    RANDOM_FACTION_LOADOUTS = ("dealt", "stock", "random")

    rules: CampaignRules

    @property
    def spendable_scrap(self) -> None:
        return None  # Scrap is earned between games

    @property
    def mirror_changes(self) -> RuleChanges:
        return NO_AUTOPLAY_CHANGES | {"loadout": "mirror" if self.loadout == "mirror" else "mirror_armed"}

    @property
    def random_team_changes(self) -> RuleChanges | None:
        rule_changes = super().random_team_changes
        return rule_changes and rule_changes | NO_AUTOPLAY_CHANGES

    @property
    def ending_names(self) -> Sequence[str]:
        return [ending.name.lower() for ending in Ending if ending]

    @property
    def mechanics(self) -> Sequence[Mechanic]:
        modes = set() if self.rules.autoplay else {scheduled_game.mode for scheduled_game in self.rules.schedule}
        race_modes = modes - {SKIRMISH_MODE}
        return [
            *list_event_mechanics(EventType, "stand_in star_lost advancement discard death new_driver"),
            *list_detail_mechanics(EventType.INJURY, "injury", Injury),
            *(race.list_driving_mechanics(self.rules, race_modes != {race.ARENA_MODE}) if race_modes else ()),
            *(skirmish.list_skirmish_mechanics(self.rules, "_on_foot") if SKIRMISH_MODE in modes else ()),
        ]

    @property
    def heat_map_areas(self) -> Mapping[str, HeatMapArea]:
        return {name: area for name, area in self._scheduled_areas if area}

    @cached_property
    def _scheduled_areas(self) -> list[tuple[str, HeatMapArea | None]]:
        """The name and board of the heat map of each scheduled game."""
        heat_map_areas: list[tuple[str, HeatMapArea | None]] = []
        for rules in map(self.rules.build_game_rules, range(len(self.rules.schedule))):
            if isinstance(rules, RaceRules):
                track_name = rules.resolve_auto("track")
                title = f"Where rigs are destroyed: {self.format_title(track_name)}"
                heat_map_areas.append((f"wrecks_{track_name}", race.build_track_area(title, rules)))
            else:
                heat_map_areas.append((SKIRMISH_HEAT_MAP, skirmish.build_field_area("Where characters fall", rules)))
        return heat_map_areas

    def is_setup_complete(self, positions: Array) -> Array:
        return (positions["stage"] >= Stage.RACE) | (positions["game_index"] > 0)

    def extract_columns(self, recorded_games: RecordedGames) -> Columns:
        seat_count, final_positions = self.rules.players, recorded_games.final_positions
        garages = recorded_games.initial_positions["garages"][:, :seat_count]
        starts_on_foot = self.rules.schedule[0].mode == SKIRMISH_MODE
        first_movers = (skirmish.find_initiative_winners if starts_on_foot else race.find_first_drivers)(
            recorded_games.events
        )
        return extract_build_columns(garages["build"], garages["crew"]) | {
            "first_mover": np.full(len(recorded_games), -1) if self.rules.autoplay else first_movers,
            "first_shopper": (final_positions["first_shopper"] - final_positions["game_index"]) % seat_count,
            "winners": final_positions["results"][:, : len(self.rules.schedule)],
        }

    def extract_coordinates(self, events: EventTable) -> Mapping[str, Coordinates]:
        game_starts, coordinates = events.select_events(EventType.GAME), {}
        scheduled_names = np.array([name for name, _ in self._scheduled_areas])
        fall_events, wreck_events = (
            events.select_events(SkirmishEventType.OUT_OF_ACTION),
            race.find_wreck_events(events),
        )
        for name in self.heat_map_areas:
            loss_events = fall_events if name == SKIRMISH_HEAT_MAP else wreck_events
            start_rows = events.find_preceding_rows(loss_events, game_starts, lambda columns: columns["game_index"])
            is_on_board = scheduled_names[game_starts["game"][start_rows]] == name
            x, y = get_coordinates(loss_events)
            coordinates[name] = x[is_on_board], y[is_on_board]
        return coordinates
