"""The interface between the balance lab and a game, with defaults that suit any registered game."""

from collections.abc import Container, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple

import numpy as np

import raskoll_env as rk
from raskoll_experiments.balance.event_collection import Array, Columns, EventFormats, EventTable, RecordedGames

type RuleChanges = dict[str, Any]
type Coordinates = tuple[Array, Array]  # x and y


class TrialSizes(NamedTuple):
    """Default sample sizes. A built-in game's fit its report into three minutes on two cores."""

    game_count: int  # under the unchanged rules
    games_per_job: int
    check_game_count: int  # for a checking search; in `VALUE_AGENT_TRIAL_SIZES`, for any other check of or by one
    random_teams_ratio: float = 0  # this and the following are multiples of `game_count`
    skill_ratio: float = 0.1
    candidate_ratio: float = 0.02  # for each candidate in each generation of the best-build search
    mirror_ratio: float = 1  # if the mirrored rules differ from the unchanged ones
    mode_ratio: float = 1  # for each other mode
    round_robin_ratio: float = 0.4
    challenge_ratio: float = 0.5
    equilibrium_ratio: float = 0.5


class Mechanic(NamedTuple):
    """A rule that is triggered by an event of `event_type` whose detail `detail_name`, if any, is `detail_value`."""

    name: str
    event_type: int
    detail_name: str | None = None
    detail_value: int = 0


class HeatMapArea(NamedTuple):
    """The board of a heat map, in squares or inches. The fields are keys of `report.json`."""

    title: str
    width: float
    depth: float
    walls: Sequence[Sequence[float]] = ()  # each is (west, south, east, north)

    def compute_histogram(self, x: Array, y: Array) -> Array:
        """Return the number of points in each unit cell, shape (depth, width)."""
        grid_shape = int(np.ceil(self.depth)), int(np.ceil(self.width))
        return np.histogram2d(y, x, grid_shape, [(0, grid_shape[0]), (0, grid_shape[1])])[0].astype(np.int64)


def list_event_mechanics(event_types: type[IntEnum], event_names: str) -> list[Mechanic]:
    """Return a mechanic for each member of `event_types` in `event_names`, which is lower case and space-separated."""
    return [Mechanic(name, event_types[name.upper()]) for name in event_names.split()]


def list_detail_mechanics(event_type: int, detail_name: str, detail_values: Iterable[IntEnum]) -> list[Mechanic]:
    """Return a mechanic for each of the `detail_values` of one event detail."""
    return [
        Mechanic(detail_value.name.lower(), event_type, detail_name, detail_value) for detail_value in detail_values
    ]


def list_ability_mechanics(ability_names: Iterable[str], used_names: Container[str], event_type: int) -> list[Mechanic]:
    """Return a mechanic for each of the table's `ability_names` in `used_names`. A use is an event of `event_type`."""
    return [
        Mechanic(f"ability_{name}", event_type, "ability", index)
        for index, name in enumerate(ability_names)
        if name in used_names
    ]


class GameAnalyzer:
    """Extracts measurements from one game's positions and events, and names the rule changes for fair trials.

    This class needs only the game's `GameSpec`. A subclass adds teams, starting positions, mechanics and heat maps.

    Args:
        game: The name of a registered game.
        rules: The rules to analyze.
    """

    TRIAL_SIZES: ClassVar[TrialSizes] = TrialSizes(4000, games_per_job=500, check_game_count=100)
    VALUE_AGENT_TRIAL_SIZES: ClassVar[TrialSizes] = TrialSizes(4000, games_per_job=250, check_game_count=4000)
    EVENT_FORMATS: ClassVar[EventFormats] = {}
    FIRST_MOVE_EVENT_TYPES: ClassVar[tuple[int, ...]] = ()  # those from which `extract_columns` reads the first mover
    LOT_TITLES: ClassVar[Mapping[str, str]] = {}  # by the name of a column that holds a seat chosen at random
    START_NOUN: ClassVar[str] = ""  # the term for a starting position
    TEAM_KEY: ClassVar[str] = ""  # the rule key that assigns teams or builds

    def __init__(self, game: str, rules: rk.Rules) -> None:
        self.game, self.rules = game, rules

    @staticmethod
    def format_title(name: str) -> str:
        """Return the display form of a snake-case `name`."""
        return name.replace("_", " ").title()

    @property
    def has_asymmetric_seats(self) -> bool:
        """Whether the rules give each seat its own team or role."""
        return False

    @property
    def has_chosen_teams(self) -> bool:
        """Whether the players draft or build their own teams."""
        return False

    @property
    def free_for_all_changes(self) -> RuleChanges:
        """The changes that remove alliances and seat-specific roles."""
        return {}

    @property
    def mirror_changes(self) -> RuleChanges:
        """The changes that make the first move and the starting positions independent of the teams."""
        return {}

    @property
    def random_team_changes(self) -> RuleChanges | None:
        """The changes that assign every seat a random team or build, or `None` if teams cannot differ."""
        return None

    @property
    def ending_names(self) -> Sequence[str]:
        """The ways in which a game can end. If empty, a report lists those that occurred."""
        return ()

    @property
    def start_titles(self) -> Mapping[str, str]:
        """The title of each starting position by name, in the order that the column `start` indexes."""
        return {}

    @property
    def mechanics(self) -> Sequence[Mechanic]:
        """The rules whose frequency is reported."""
        return ()

    @property
    def heat_map_areas(self) -> Mapping[str, HeatMapArea]:
        """The board of each heat map, by name."""
        return {}

    def describe_mirror_trial(self) -> str:
        """Return a sentence that explains `mirror_changes` to a report's reader, or an empty string."""
        return ""

    def describe_first_mover_choice(self, columns: Columns) -> str:
        """Return a sentence on how the players chose the first mover, or an empty string if they do not."""
        return ""

    def find_edited_rows(self, *table_names: str) -> set[str]:
        """Return the names of the rows that differ from the rulebook in the rule tables `table_names`."""
        rule_tables, default_tables = dict(self.rules), dict(rk.load_rules(self.game))
        return {
            name
            for key in table_names
            for name, row in rule_tables[key].items()
            if row != default_tables[key].get(name)
        }

    def is_setup_complete(self, positions: Array) -> Array:
        """Return whether the teams are final in each of the position records."""
        return np.ones(len(positions), np.bool_)

    def extract_columns(self, recorded_games: RecordedGames) -> Columns:
        """Return `first_mover`, each column of `LOT_TITLES`, and the columns of the game's own sections."""
        return {"first_mover": recorded_games.initial_positions["player"].astype(np.int64)}

    def extract_coordinates(self, events: EventTable) -> Mapping[str, Coordinates]:
        """Return the event locations for each of `heat_map_areas`."""
        return {}

    def encode_teams(self, columns: Columns) -> Array | None:
        """Return integers of shape (games, seats, width) that are equal for equal teams, or `None` if all are equal."""
        return None

    def describe_team(self, team_code: Sequence[int]) -> str:
        """Return the display name of one team of `encode_teams`."""
        raise NotImplementedError

    def format_teams(self, columns: Columns) -> Mapping[str, Sequence[Sequence[str]]]:
        """Return the text columns of `games.csv` by name, each indexed by game and seat."""
        return {}
