"""The analyzer of the race."""

from collections.abc import Mapping, Sequence

import numpy as np

from raskoll_env.burnt_earth.kernels.terrain import TokenKind
from raskoll_env.burnt_earth.race.driving_schema import DrivingRules
from raskoll_env.burnt_earth.race.event_types import DamageCause, EventCard, EventType, HealingSource
from raskoll_env.burnt_earth.race.rendering import commentary
from raskoll_env.burnt_earth.race.schema import AUTO_VALUE, MODE_DEFAULTS, NO_SCENARIO, RaceRules
from raskoll_env.burnt_earth.race.state import Card, Ending
from raskoll_env.core.kernel.step_context import MAX_PLAYERS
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
    RoadAnalyzer,
    extract_build_columns,
    get_coordinates,
    list_enabled_ability_mechanics,
)

ARENA_MODE = "last_rig"
HAZARD_TOKENS = (TokenKind.SPIKE_STRIP, TokenKind.OIL_SLICK, TokenKind.BOOM_BARREL)
DAMAGE_CAUSES = (
    DamageCause.CRASH,
    DamageCause.HEAD_ON,
    DamageCause.RAM_BOOST,
    DamageCause.BOOSTER,
    DamageCause.PIERCING_HIT,
)
UNCONDITIONAL_MECHANICS = (
    "reroll pivot spin_out drift slingshot stunt aim ram armour scorch immobilise drag explosion "
    "out_of_control reload recruit salvage smoke"
)


def list_driving_mechanics(rules: DrivingRules, has_circuit: bool) -> list[Mechanic]:
    """Return the mechanics that `rules` enable. Overtaking is included only if `has_circuit`."""
    # Field Patch is counted with the cards, and each ability has a mechanic of its own.
    heal_sources = [
        source for source in HealingSource if source not in (HealingSource.FIELD_PATCH, HealingSource.ABILITY)
    ]
    return [
        *list_event_mechanics(EventType, UNCONDITIONAL_MECHANICS + " overtake" * has_circuit),
        *list_event_mechanics(EventType, "board melee eject hijack" * rules.boarding),
        *list_event_mechanics(EventType, "ease_off" * (rules.throttle == "up_to")),
        Mechanic("taking_the_wheel", EventType.WHEEL),
        *list_detail_mechanics(EventType.HAZARD, "token", HAZARD_TOKENS),
        *list_detail_mechanics(EventType.DAMAGE, "cause", DAMAGE_CAUSES),
        *list_detail_mechanics(EventType.HEAL, "cure", heal_sources),
        *list_detail_mechanics(EventType.EVENT_CARD, "omen", EventCard if rules.events else ()),
        *list_detail_mechanics(EventType.CARD, "card", Card if rules.cards != "off" else ()),
        *list_enabled_ability_mechanics(rules, EventType.ABILITY),
    ]


def find_first_drivers(events: EventTable) -> Array:
    """Return the seat that drove first in each game, or -1 if the first event card ended the game."""
    return np.fmod(events.get_first_details(EventType.ROLL, "seat"), MAX_PLAYERS)


def find_wreck_events(events: EventTable) -> Columns:
    """Return the last `drive` event of each destroyed rig."""
    drive_events = events.select_events(EventType.DRIVE)
    drive_rows = events.find_preceding_rows(
        events.select_events(EventType.DESTROYED),
        drive_events | {"seat": drive_events["course"]},
        lambda columns: columns["game_index"] * MAX_PLAYERS + columns["seat"] % MAX_PLAYERS,
    )
    return {name: column[drive_rows] for name, column in drive_events.items()}


def build_track_area(title: str, rules: RaceRules) -> HeatMapArea | None:
    """Return the heat-map board of the rules' track, or `None` if each game generates its own."""
    track = rules.layout
    return None if track is None else HeatMapArea(title, track.width, track.depth, track.walls)


class RaceAnalyzer(RoadAnalyzer):
    """The analyzer of the race. Its column `start` holds each seat's grid slot."""

    TRIAL_SIZES = TrialSizes(
        10_000,
        games_per_job=500,
        check_game_count=400,
        random_teams_ratio=4,
        skill_ratio=0.2,
        candidate_ratio=0.03,
    )
    VALUE_AGENT_TRIAL_SIZES = TrialSizes(
        2400,
        games_per_job=250,
        check_game_count=1500,
        random_teams_ratio=0.35,
        skill_ratio=0.02,
        candidate_ratio=0.02,
        mirror_ratio=0.6,
        mode_ratio=0.15,
        equilibrium_ratio=1,
    )
    EVENT_FORMATS = commentary.EVENT_FORMATS
    FIRST_MOVE_EVENT_TYPES = (EventType.ROLL,)
    START_NOUN = "grid slot"
    RANDOM_FACTION_LOADOUTS = ("stock", "random")

    rules: RaceRules

    @property
    def has_asymmetric_seats(self) -> bool:
        return super().has_asymmetric_seats or self.rules.active_scenario is not None

    @property
    def free_for_all_changes(self) -> RuleChanges:
        return {"scenario": NO_SCENARIO}

    @property
    def mirror_changes(self) -> RuleChanges:
        # In an arena the rig with the least Health moves first, so the rigs must be identical.
        return self.free_for_all_changes | {"loadout": "mirror" if self.loadout == "mirror" else "mirror_armed"}

    @property
    def mode_changes(self) -> dict[str, RuleChanges]:
        """The changes that select each mode, with its default length. Circuit modes keep the rules' track."""
        default_length_changes = dict.fromkeys(("laps", "max_rounds", "ceasefire_rounds"), AUTO_VALUE)
        changes_by_mode = {
            mode: default_length_changes
            | {"mode": mode}
            | ({"track": AUTO_VALUE} if ARENA_MODE in (mode, self.rules.mode) else {})
            for mode in MODE_DEFAULTS
        }
        return changes_by_mode | {self.rules.mode: {}}

    @property
    def ending_names(self) -> Sequence[str]:
        return [ending.name.lower() for ending in Ending if ending]

    @property
    def start_titles(self) -> Mapping[str, str]:
        return {f"slot_{slot}": f"Grid slot {slot}" for slot in range(1, self.rules.players + 1)}

    @property
    def mechanics(self) -> Sequence[Mechanic]:
        return list_driving_mechanics(self.rules, self.rules.mode != ARENA_MODE)

    @property
    def heat_map_areas(self) -> Mapping[str, HeatMapArea]:
        titles = {"moves": "Where rigs turn and stop", "wrecks": "Where rigs are destroyed"}
        return {name: area for name, title in titles.items() if (area := build_track_area(title, self.rules))}

    def extract_columns(self, recorded_games: RecordedGames) -> Columns:
        positions, seat_count = recorded_games.initial_positions, self.rules.players
        rigs, grid = positions["rigs"][:, :seat_count], positions["terrain"]["grid"][:, :seat_count]
        columns = extract_build_columns(rigs["build"], positions["teams"]["crew"][:, :seat_count])
        rig_points, grid_points = (records["x"] + 1j * records["y"] for records in (rigs, grid))
        rig_points -= (rig_points - grid_points).mean(axis=1, keepdims=True)  # removes a shared head start
        grid_slots = np.abs(rig_points[:, :, None] - grid_points[:, None]).argmin(axis=2).astype(np.int8)
        return columns | {"first_mover": find_first_drivers(recorded_games.events), "start": grid_slots}

    def extract_coordinates(self, events: EventTable) -> Mapping[str, Coordinates]:
        drive_events, wreck_events = events.select_events(EventType.DRIVE), find_wreck_events(events)
        return {"moves": get_coordinates(drive_events), "wrecks": get_coordinates(wreck_events)}
