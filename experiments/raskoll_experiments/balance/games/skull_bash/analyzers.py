"""The analyzers of Pit Brawl and League."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, cycle
from typing import ClassVar

import numpy as np

import raskoll_env as rk
from raskoll_env.skull_bash.rendering import commentary
from raskoll_env.skull_bash.rule_packing import unpack_square
from raskoll_env.skull_bash.schema import LeagueRules, SkullBashRules
from raskoll_env.skull_bash.state import MAX_PASS_RANGE, EventType, Skill
from raskoll_experiments.balance.analyzer import (
    Coordinates,
    GameAnalyzer,
    HeatMapArea,
    Mechanic,
    RuleChanges,
    TrialSizes,
    list_ability_mechanics,
    list_detail_mechanics,
    list_event_mechanics,
)
from raskoll_experiments.balance.event_collection import Array, Columns, EventTable, RecordedGames
from raskoll_experiments.balance.trials import apply_changes

SHARED_MECHANICS = "contest brawl push stun surrounded recover pick_up drop fumble pass"
DISTRACTING_ADVANCE = Mechanic("distracting_advance", EventType.ACTIVATE, "distracted", True)


class PitAnalyzer(GameAnalyzer):
    """The analyzer of Pit Brawl. Its column `passes` counts missed and caught passes, shape (games, ranges, 2)."""

    TRIAL_SIZES = TrialSizes(10_000, games_per_job=250, check_game_count=800)
    VALUE_AGENT_TRIAL_SIZES = TrialSizes(10_000, games_per_job=250, check_game_count=2500, skill_ratio=0.04)
    EVENT_FORMATS = commentary.EVENT_FORMATS
    FIRST_MOVE_EVENT_TYPES = (EventType.START,)
    LOT_TITLES: ClassVar[Mapping[str, str]] = {"toss": "Sets up first"}

    format_title = staticmethod(commentary.format_title)
    rules: SkullBashRules

    @property
    def ending_names(self) -> Sequence[str]:
        return "goal", "wipe_out", "round_cap"

    @property
    def mechanics(self) -> Sequence[Mechanic]:
        return [
            *list_event_mechanics(EventType, SHARED_MECHANICS),
            Mechanic("block", EventType.GUARD),
            *self._list_ability_mechanics(),
        ]

    @property
    def heat_map_areas(self) -> Mapping[str, HeatMapArea]:
        heat_map_titles = {"moves": "Where runs end", "fumbles": "Where the Skull is lost"}
        return {
            name: HeatMapArea(title, self.rules.width, self.rules.length) for name, title in heat_map_titles.items()
        }

    def is_setup_complete(self, positions: Array) -> Array:
        return positions["round_number"] > 0

    def extract_columns(self, recorded_games: RecordedGames) -> Columns:
        pass_events = recorded_games.events.select_events(EventType.PASS)
        pass_counts = np.zeros((len(recorded_games), self._get_max_pass_range() + 1, 2), np.int16)
        np.add.at(pass_counts, (pass_events["game_index"], pass_events["range"], pass_events["caught"]), 1)
        return {
            "first_mover": recorded_games.events.get_first_details(EventType.START, "side"),
            "toss": recorded_games.events.get_first_details(EventType.TOSS, "side"),
            "passes": pass_counts,
        }

    def extract_coordinates(self, events: EventTable) -> Mapping[str, Coordinates]:
        return {
            name: self._unpack_squares(events.select_events(event_type)["square"])
            for name, event_type in (("moves", EventType.MOVE), ("fumbles", EventType.FUMBLE))
        }

    def compute_catch_probabilities(self) -> dict[int, float]:
        """Return the exact probability of a catch at each range that fits the Pit, without skills or abilities."""
        if self.rules.team_size < 2:
            return {}
        rule_changes, basher_keys = self._get_unskilled_basher()
        rule_changes = {**rule_changes, "abilities": {name: {"enabled": False} for name in self.rules.abilities}}
        rules, catch_probabilities = apply_changes(self.game, self.rules, rule_changes), {}
        opponent = {"square": [self.rules.width - 1, self.rules.length // 2], **basher_keys}
        for distance in range(1, min(self.rules.pass_range + 1, self.rules.length)):
            team = [{"square": [0, 0], "carrying": True, **basher_keys}, {"square": [0, distance], **basher_keys}]
            game = rk.Game(self.game, rules, 0, {"bashers": [team, [opponent]]})
            game.step("activate 0")
            catch_probabilities[distance] = sum(
                probability
                for probability, successor in game.outcomes("pass 1")
                for event in successor.events
                if event.kind == "pass" and event.details["caught"]
            )
        return catch_probabilities

    def _get_max_pass_range(self) -> int:
        return MAX_PASS_RANGE if any(row.range for row in self.rules.abilities.values()) else self.rules.pass_range

    def _list_ability_mechanics(self) -> list[Mechanic]:
        """Return a mechanic for each ability in play that emits events, which one with only `resilience` does not."""
        held_names = {name for card in self.rules.fielded_cards for name in self.rules.list_abilities(card)}
        logged_names = {name for name in held_names if self.rules.abilities[name].terms.keys() - {"resilience"}}
        return list_ability_mechanics(self.rules.abilities, logged_names, EventType.ABILITY)

    def _unpack_squares(self, squares: Array) -> Coordinates:
        unique_squares, inverse_indices = np.unique(squares, return_inverse=True)
        coordinates = np.array([unpack_square(self.rules, square) for square in unique_squares]).reshape(-1, 2)
        return coordinates[inverse_indices, 0], coordinates[inverse_indices, 1]

    def _get_unskilled_basher(self) -> tuple[RuleChanges, dict[str, str]]:
        """Return the rule changes and the position keys that give a Basher without a skill."""
        return {}, {}


class LeagueAnalyzer(PitAnalyzer):
    """The analyzer of League. Its column `roster` holds archetype ids, shape (games, 2, team_size)."""

    TRIAL_SIZES = TrialSizes(
        10_000,
        games_per_job=200,
        check_game_count=100,
        random_teams_ratio=0.7,
        skill_ratio=0.05,
        candidate_ratio=0.01,
    )
    VALUE_AGENT_TRIAL_SIZES = TrialSizes(
        9600,
        games_per_job=250,
        check_game_count=1000,
        random_teams_ratio=0.13,
        skill_ratio=0.01,
        candidate_ratio=0.005,
        round_robin_ratio=0.1,
        challenge_ratio=0.08,
        equilibrium_ratio=0.3,
    )
    LOT_TITLES: ClassVar[Mapping[str, str]] = {**PitAnalyzer.LOT_TITLES, "roll_off": "Chooses who starts"}
    TEAM_KEY = "roster"

    rules: LeagueRules

    @property
    def archetype_ids(self) -> dict[str, int]:
        """The row index of each archetype that a team can have, by name."""
        return {name: list(self.rules.archetypes).index(name) for name in self.rules.list_legal_picks()}

    @property
    def has_roster_choice(self) -> bool:
        """Whether the rules allow more than one roster, apart from its order."""
        # If one roster has the greatest legal count of every archetype, there is no other.
        team_size = self.rules.team_size
        return len({tuple(sorted(self.complete_roster([name] * team_size))) for name in self.archetype_ids}) > 1

    @property
    def ending_names(self) -> Sequence[str]:
        return *super().ending_names, "points", "skull_holder"

    @property
    def has_asymmetric_seats(self) -> bool:
        return not isinstance(roster := self.rules.roster, str) and roster[0] != roster[1]

    @property
    def has_chosen_teams(self) -> bool:
        return self.rules.roster == "draft"

    @property
    def random_team_changes(self) -> RuleChanges:
        return {"roster": "random"}

    @property
    def mechanics(self) -> Sequence[Mechanic]:
        skill_names = {self.rules.archetypes[name].skill for name in self.archetype_ids}
        skills = [skill for skill in Skill if skill and skill.name.lower() in skill_names]
        return [
            *list_event_mechanics(EventType, f"{SHARED_MECHANICS} scatter intercept guard scrap"),
            Mechanic("brutal_mark", EventType.MARK),
            *(
                DISTRACTING_ADVANCE if mechanic.name == DISTRACTING_ADVANCE.name else mechanic
                for mechanic in list_detail_mechanics(EventType.SKILL, "skill", skills)
            ),
            *self._list_ability_mechanics(),
        ]

    def describe_first_mover_choice(self, columns: Columns) -> str:
        # A choice that depends on the position biases the first mover's score.
        start_rate = np.mean(columns["roll_off"] == columns["first_mover"])
        return f"The winner of the roll-off chose to start in {start_rate:.0%} of games."

    def extract_columns(self, recorded_games: RecordedGames) -> Columns:
        team_size = self.rules.team_size
        return super().extract_columns(recorded_games) | {
            "roll_off": recorded_games.events.get_first_details(EventType.INITIATIVE, "side"),
            "roster": recorded_games.final_positions["bashers"]["archetype"][:, : 2 * team_size].reshape(
                -1, 2, team_size
            ),
        }

    def encode_teams(self, columns: Columns) -> Array:
        return np.sort(columns["roster"], axis=2)

    def describe_team(self, team_code: Sequence[int]) -> str:
        archetype_names = list(self.rules.archetypes)
        return self.describe_roster([archetype_names[index] for index in team_code])

    def complete_roster(self, preferred_names: Iterable[str]) -> tuple[str, ...]:
        """Return the team that drafts each of `preferred_names` that is legal, and then every archetype in turn."""
        roster, names = list[str](), chain(preferred_names, cycle(self.archetype_ids))
        while len(roster) < self.rules.team_size:
            if not self.rules.find_roster_error([*roster, name := next(names)]):
                roster.append(name)
        return tuple(roster)

    def describe_roster(self, roster: Sequence[str]) -> str:
        """Return the count and title of each archetype in `roster`, most frequent first."""
        archetype_counts = Counter(roster).most_common()
        return ", ".join(
            f"{count} \N{MULTIPLICATION SIGN} {self.format_title(name)}" for name, count in archetype_counts
        )

    def format_teams(self, columns: Columns) -> Mapping[str, Sequence[Sequence[str]]]:
        archetype_names = np.array(list(self.rules.archetypes), object)[columns["roster"]]
        return {"roster": [[" ".join(team) for team in teams] for teams in archetype_names.tolist()]}

    def _get_unskilled_basher(self) -> tuple[RuleChanges, dict[str, str]]:
        archetype_name = next(iter(self.archetype_ids))
        return {"archetypes": {archetype_name: {"skill": "none"}}}, {"archetype": archetype_name}
