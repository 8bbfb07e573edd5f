"""The campaign's rule keys, which include the shared keys of the race and of Skirmish."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import field_validator, model_validator

from raskoll_env.burnt_earth.builds import BuildRules, infer_player_count, parse_loadout, validate_loadout
from raskoll_env.burnt_earth.campaign.observation.features import MAX_GAMES, MAX_XP
from raskoll_env.burnt_earth.conversion import Name
from raskoll_env.burnt_earth.ineffective_abilities import find_ineffective_ability_keys, merge_ability_scopes
from raskoll_env.burnt_earth.ineffective_keys import find_ineffective_row_keys
from raskoll_env.burnt_earth.race.driving_schema import DrivingRules
from raskoll_env.burnt_earth.race.schema import (
    AUTO_VALUE,
    MODE_ALIASES,
    Laps,
    RaceRules,
    Rounds,
    RoundsOrZero,
    get_mode_default,
)
from raskoll_env.burnt_earth.race.state import MAX_ROUNDS
from raskoll_env.burnt_earth.schema import define_amount_rule
from raskoll_env.burnt_earth.skirmish.schema import FootRules, SkirmishRules
from raskoll_env.burnt_earth.skirmish.state import MAX_CREWS
from raskoll_env.burnt_earth.skirmish.state import MAX_ROUNDS as MAX_FOOT_ROUNDS
from raskoll_env.burnt_earth.tracks.schema import inline_track_file
from raskoll_env.core.kernel.dice import D6
from raskoll_env.core.rules.schema import define_rule
from raskoll_env.core.validation.errors import prefix_errors
from raskoll_env.core.validation.models import Model, SnakeCase, StrictInteger

SKIRMISH_MODE = "skirmish"
GAME_MODES = ("race", "last_rig", "laps", SKIRMISH_MODE)
DEFAULT_MODE_CYCLE = ("race", "last_rig", SKIRMISH_MODE, "laps")

_SHOP_KEYS = ("budget", "mounts", "passenger_cost", "recruit_cost", "sidearm", "stars_inherit")
_POST_GAME_KEYS = (
    *("income", "win_income", "survivor_xp", "winner_xp", "advance_xp", "hero_xp"),
    *("permanent_up_to", "crippled_up_to", "knocked_out_up_to"),
)

ModeName: Any = Annotated[Literal[GAME_MODES], SnakeCase, MODE_ALIASES]
NamedLoadout = Annotated[Literal["dealt", "stock", "mirror", "mirror_armed", "random", "shop"], SnakeCase]


def resolve_max_rounds(mode: str, lap_count: int | str, entry_limit: int | str, campaign_limit: int | str) -> int:
    """Return `entry_limit` if it is a number, or else the round limit of `mode`, up to `campaign_limit`."""
    if isinstance(entry_limit, int):
        return entry_limit
    skirmish_default = SkirmishRules.model_fields["max_rounds"].default
    round_count = int(skirmish_default if mode == SKIRMISH_MODE else get_mode_default(mode, "max_rounds", lap_count))
    return min(round_count, campaign_limit) if isinstance(campaign_limit, int) else round_count


def _define_injury_rule(default_value: int, injury: str) -> Any:
    return define_rule(default_value, f"The highest injury roll that means {injury}", ge=0, le=D6)


class ScheduleEntry(Model):
    """One game of `schedule`. Its keys have the same meaning as in a single game."""

    mode: ModeName
    track: Name = AUTO_VALUE
    laps: Laps = AUTO_VALUE
    max_rounds: Rounds = AUTO_VALUE
    ceasefire_rounds: RoundsOrZero = AUTO_VALUE

    @model_validator(mode="after")
    def _validate_mode_keys(self) -> Self:
        if self.mode != SKIRMISH_MODE:
            return self
        for key in ("track", "laps", "ceasefire_rounds"):
            if getattr(self, key) != AUTO_VALUE:
                raise ValueError(f"a skirmish has no {key}")
        if isinstance(self.max_rounds, int) and self.max_rounds > MAX_FOOT_ROUNDS:
            raise ValueError(f"max_rounds of a skirmish is at most {MAX_FOOT_ROUNDS}, not {self.max_rounds}")
        return self


class CampaignRules(FootRules, DrivingRules):
    """The rules of a campaign."""

    players: StrictInteger = define_rule(4, "Seats, with a garage each", shape=True, ge=2, le=MAX_CREWS)
    schedule: tuple[ScheduleEntry, ...] = define_rule(
        DEFAULT_MODE_CYCLE * 2,
        f'Up to {MAX_GAMES} games, each "race", "last_rig", "laps" or "skirmish", or a table with '
        "that as its `mode` and any of `track`, `laps`, `max_rounds` and `ceasefire_rounds`",
    )
    max_rounds: Rounds = define_rule(
        AUTO_VALUE, f'A limit from 1 to {MAX_ROUNDS} on games that give none of their own, or "auto"'
    )
    autoplay: bool = define_rule(False, "The scripted bot plays the games, and the seats only shop")
    loadout: NamedLoadout | tuple[BuildRules, ...] = define_rule(
        "dealt", '"dealt": factions by lot, and the players build; or any loadout of the race'
    )
    win_points: StrictInteger = define_amount_rule(3, "Points for winning a game")
    kill_points: StrictInteger = define_amount_rule(1, "Points for destroying an enemy rig")
    income: StrictInteger = define_amount_rule(2, "Scrap for every seat after a game")
    win_income: StrictInteger = define_amount_rule(1, "Further Scrap for its winner")
    survivor_xp: StrictInteger = define_amount_rule(1, "XP for each member who comes through a game")
    winner_xp: StrictInteger = define_amount_rule(1, "Further XP for those of the winner")
    advance_xp: StrictInteger = define_rule(5, "The XP that an advancement costs", ge=1, le=MAX_XP)
    hero_xp: StrictInteger = define_amount_rule(1, "XP for a Hero's Return")
    permanent_up_to: StrictInteger = _define_injury_rule(2, "a permanent injury")
    crippled_up_to: StrictInteger = _define_injury_rule(4, "Crippled")
    knocked_out_up_to: StrictInteger = _define_injury_rule(5, "Knocked out; any higher is a Hero's Return")

    @property
    def seats(self) -> int:
        """The number of players."""
        return self.players

    @property
    def opens_with_shop(self) -> bool:
        """Whether seats shop before the first game."""
        return self.loadout in ("dealt", "shop")

    def build_race_rules(self, **rule_overrides: Any) -> RaceRules:
        """Return unvalidated race rules from `rule_overrides` and the campaign's values for the shared keys."""
        shared_values = {key: getattr(self, key) for key in DrivingRules.model_fields}
        return RaceRules.model_construct(**shared_values, players=self.players, scenarios={}, **rule_overrides)

    def build_game_rules(self, game_index: int) -> RaceRules | SkirmishRules:
        """Return the rules of the schedule entry at `game_index` as a single game."""
        schedule_entry = self.schedule[game_index]
        round_count = resolve_max_rounds(
            schedule_entry.mode, schedule_entry.laps, schedule_entry.max_rounds, self.max_rounds
        )
        if schedule_entry.mode != SKIRMISH_MODE:
            return self.build_race_rules(**dict(schedule_entry) | {"max_rounds": round_count})
        shared_values = {key: getattr(self, key) for key in FootRules.model_fields}
        return SkirmishRules.model_construct(**shared_values, players=self.players, max_rounds=round_count)

    def find_ineffective_keys(self) -> dict[str, str]:
        """Return the reason that each key is unused by the schedule or disabled by another key, by dotted key."""
        scheduled_rules = [self.build_game_rules(game_index) for game_index in range(len(self.schedule))]
        has_races = any(isinstance(game, RaceRules) for game in scheduled_rules)
        has_circuits = any(entry.mode in ("race", "laps") for entry in self.schedule)
        skirmish = next((game for game in scheduled_rules if isinstance(game, SkirmishRules)), None)
        reasons = find_ineffective_row_keys(
            self, self.loadout, has_races=has_races, has_circuits=has_circuits, skirmish=skirmish, is_campaign=True
        )
        # Any weapon can be bought between games, which the loadout "random" represents in a single game.
        scheduled_rules = [game.model_copy(update={"loadout": "random"}) for game in scheduled_rules]
        reasons |= self._find_keys_unused_by_games(scheduled_rules)
        ability_scope = merge_ability_scopes([game.ability_scope for game in scheduled_rules])
        reasons = find_ineffective_ability_keys(self, ability_scope) | reasons
        if self.loadout == "mirror":
            reasons |= dict.fromkeys(("sidearm", "mounts"), 'loadout "mirror" has no weapons')
        if not has_races:
            reasons["kill_points"] = "schedule has no game with rigs"
        if self.knocked_out_up_to == D6:
            reasons["hero_xp"] = f"knocked_out_up_to is {D6}, so no roll is a Hero's Return"
        if not (self.survivor_xp or self.winner_xp or self.hero_xp):
            reasons["advance_xp"] = "survivor_xp, winner_xp and hero_xp are 0"
        if len(scheduled_rules) == 1:
            reasons |= dict.fromkeys(_POST_GAME_KEYS, "schedule has only one game")
        unlimited_rounds = [
            resolve_max_rounds(entry.mode, entry.laps, entry.max_rounds, AUTO_VALUE) for entry in self.schedule
        ]
        if unlimited_rounds == [game.max_rounds for game in scheduled_rules]:
            reasons["max_rounds"] = "it shortens no game; give max_rounds in a schedule entry to lengthen one"
        return reasons

    def _find_keys_unused_by_games(self, scheduled_rules: list[RaceRules | SkirmishRules]) -> dict[str, str]:
        """Return the race and Skirmish keys unused in `scheduled_rules`, and each schedule entry's unused keys."""
        game_reasons = [game.find_ineffective_keys() for game in scheduled_rules]
        reasons = {}
        for key in (DrivingRules.model_fields | FootRules.model_fields).keys() - _SHOP_KEYS:
            key_reasons = [
                unused_keys.get(key)
                for game, unused_keys in zip(scheduled_rules, game_reasons, strict=True)
                if key in type(game).model_fields
            ]
            if not key_reasons:
                reasons[key] = f"schedule has no {'skirmish' if key in FootRules.model_fields else 'game with rigs'}"
            elif all(key_reasons):
                reasons[key] = f"no scheduled game uses it ({key_reasons[0]})"
        played_tracks = {game.resolve_auto("track") for game in scheduled_rules if isinstance(game, RaceRules)}
        if "tracks" not in reasons:
            reasons |= {f"tracks.{name}": "no schedule entry uses it" for name in self.tracks.keys() - played_tracks}
        for game_index, unused_keys in enumerate(game_reasons):
            for key in unused_keys.keys() & {"track", "laps", "ceasefire_rounds"}:
                if getattr(self.schedule[game_index], key) != AUTO_VALUE:
                    reasons[f"schedule.{game_index}.{key}"] = unused_keys[key]
        return dict(sorted(reasons.items()))

    @classmethod
    def add_implied_changes(cls, changes: dict[str, Any], base: dict[str, Any], directory: Path) -> dict[str, Any]:
        """A list of builds brings its seats, and the schedule's track files are read in."""
        changes = infer_player_count(changes, MAX_CREWS) | changes
        schedule = changes.get("schedule")
        if not isinstance(schedule, list | tuple) or len(schedule) > MAX_GAMES:
            return changes
        schedule_entries, tracks = [], changes.get("tracks", {})
        for schedule_entry in schedule:
            resolved_entry = schedule_entry
            if isinstance(schedule_entry, dict) and "tracks" not in schedule_entry:
                resolved_entry = inline_track_file(schedule_entry | {"tracks": tracks}, base["tracks"], directory)
                tracks = resolved_entry.pop("tracks")
            schedule_entries.append(resolved_entry)
        return changes | {"schedule": schedule_entries, "tracks": tracks}

    @model_validator(mode="before")
    @classmethod
    def _reject_entry_keys(cls, raw_value: Any) -> Any:
        for key in raw_value if isinstance(raw_value, dict) else ():
            if key in ScheduleEntry.model_fields and key not in cls.model_fields:
                raise ValueError(
                    f'{key} is set for each game, as in schedule = [{{mode = "laps", track = "dogleg", laps = 2}}]'
                )
        return raw_value

    @field_validator("schedule", mode="before")
    @classmethod
    def _parse_schedule(cls, raw_value: Any) -> Any:
        if not isinstance(raw_value, list | tuple):
            raise ValueError(f'expected a list such as ["race", "skirmish"], not {raw_value!r:.60}')
        if not 0 < len(raw_value) <= MAX_GAMES:
            raise ValueError(f"lists {len(raw_value)} games, but a campaign has from 1 to {MAX_GAMES}")
        return [{"mode": entry} if isinstance(entry, str) else entry for entry in raw_value]

    @field_validator("loadout", mode="before")
    @classmethod
    def _parse_loadout(cls, raw_value: Any) -> Any:
        return parse_loadout(raw_value, NamedLoadout, MAX_CREWS)

    @model_validator(mode="after")
    def _validate_games(self) -> Self:
        if not self.permanent_up_to <= self.crippled_up_to <= self.knocked_out_up_to:
            raise ValueError(
                "permanent_up_to, crippled_up_to and knocked_out_up_to must not fall, but they are "
                f"{self.permanent_up_to}, {self.crippled_up_to} and {self.knocked_out_up_to}"
            )
        for game_index in range(len(self.schedule)):
            if isinstance(rules := self.build_game_rules(game_index), RaceRules):
                with prefix_errors(f"schedule.{game_index}"):
                    rules.check_track()
        validate_loadout(self, self.loadout, is_campaign=True)
        return self
