"""The race's rule schema: the mode, track, player count, loadout and scenario, on top of `DrivingRules`."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, WrapValidator, field_validator, model_validator

from raskoll_env.burnt_earth.ability_schema import ROAD_VOCABULARY
from raskoll_env.burnt_earth.builds import BuildRules, infer_player_count, parse_loadout, validate_loadout
from raskoll_env.burnt_earth.conversion import Inches, Name
from raskoll_env.burnt_earth.ineffective_abilities import AbilityScope, find_ineffective_ability_keys
from raskoll_env.burnt_earth.ineffective_keys import find_ineffective_row_keys
from raskoll_env.burnt_earth.kernels.catalogue import MAX_STOCK
from raskoll_env.burnt_earth.race.driving_schema import DrivingRules
from raskoll_env.burnt_earth.race.ineffective_keys import iterate_ineffective_keys
from raskoll_env.burnt_earth.race.state import MAX_LAPS, MAX_ROUNDS, STAR_SEAT
from raskoll_env.burnt_earth.schema import MAX_BUDGET, define_distance_rule, validate_references
from raskoll_env.burnt_earth.tracks.schema import TrackRules, inline_track_file
from raskoll_env.core.abilities.terms import Roll
from raskoll_env.core.kernel.step_context import MAX_PLAYERS
from raskoll_env.core.rules.schema import define_rule
from raskoll_env.core.validation.models import (
    Model,
    SnakeCase,
    StrictInteger,
    accept_aliases,
    reject_bool,
    validate_row_names,
)
from raskoll_env.core.validation.names import to_snake_case

MAX_SCENARIOS = 16
ROUNDS_PER_EXTRA_LAP = 35
AUTO_VALUE = "auto"
RANDOM_TRACK = "random"
NO_SCENARIO = "none"

SCENARIOS = tomllib.loads(files(__package__).joinpath("scenarios.toml").read_text("utf-8"))

# The value of "auto" for each mode and key.
MODE_DEFAULTS: dict[str, dict[str, Any]] = {
    "race": {"laps": 1, "max_rounds": 40, "ceasefire_rounds": 3, "track": "oval"},
    "last_rig": {"laps": 1, "max_rounds": 40, "ceasefire_rounds": 0, "track": "arena"},
    "laps": {"laps": 3, "max_rounds": 110, "ceasefire_rounds": 3, "track": "oval"},
}

MODE_ALIASES = accept_aliases(last_rig_standing="last_rig")
Mode = Annotated[Literal["race", "last_rig", "laps"], SnakeCase, MODE_ALIASES]
NamedLoadout = Annotated[Literal["stock", "mirror", "mirror_armed", "random", "shop"], SnakeCase]


def get_mode_default(mode: str, key: str, lap_count: int | str) -> Any:
    """Return the value of "auto" for `key` in `mode`. On a circuit, `max_rounds` grows with an integer `lap_count`."""
    rule_value = MODE_DEFAULTS.get(mode, MODE_DEFAULTS["race"])[key]
    if key == "max_rounds" and mode != "last_rig" and isinstance(lap_count, int):
        return max(rule_value, MODE_DEFAULTS["race"][key] + ROUNDS_PER_EXTRA_LAP * (lap_count - 1))
    return rule_value


def _build_integer_or_auto_type(min_value: int, max_value: int) -> Any:
    def parse_value(rule_value: Any, validation_handler: Any) -> Any:
        try:
            return validation_handler(to_snake_case(rule_value))
        except ValueError:
            # Pydantic would report one error per union member, which obscures the cause.
            raise ValueError(f'{rule_value!r:.60} is not "auto" or from {min_value} to {max_value}') from None

    integer_type = Annotated[int, Field(ge=min_value, le=max_value), BeforeValidator(reject_bool)]
    return Annotated[Literal["auto"] | integer_type, WrapValidator(parse_value)]


Laps: Any = _build_integer_or_auto_type(1, MAX_LAPS)
Rounds: Any = _build_integer_or_auto_type(1, MAX_ROUNDS)
RoundsOrZero: Any = _build_integer_or_auto_type(0, MAX_ROUNDS)


def _define_player_count(default_value: Any, description: str, **field_options: bool) -> Any:
    return define_rule(default_value, description, ge=2, le=MAX_PLAYERS, **field_options)


class ScenarioRules(Model):
    """One row of `scenarios`: a Star Driver in seat 0 against all other seats."""

    star: Name = define_rule(..., "The Star Driver in seat 0; all other seats are allies against it")
    goal: Annotated[Literal["destroy", "outrun", "survive"], SnakeCase] = define_rule(
        ..., "What the allies must do: destroy it in time, beat it to the line, or last out"
    )
    players: StrictInteger = _define_player_count(2, "Seats, the star's included, unless `players` is set beside it")
    rounds: StrictInteger = define_rule(12, "What `max_rounds` is, unless it is set", ge=1, le=MAX_ROUNDS)
    starts_back: Inches = define_distance_rule(0, "Inches behind the line at which the star starts a race")
    budget: StrictInteger = define_rule(0, "Scrap for the star's rig, beyond the star", ge=0, le=MAX_BUDGET)
    stock: tuple[Name, ...] = define_rule((), "What it buys, in order", max_length=MAX_STOCK)

    @property
    def modes(self) -> tuple[str, ...]:
        """The modes that support `goal`, with the default first."""
        return ("race", "laps") if self.goal == "outrun" else ("last_rig",)


class RaceRules(DrivingRules):
    """The complete rules of `race`. Each field's description documents its rule key."""

    players: StrictInteger = _define_player_count(4, "Seats, with a rig each", shape=True)
    mode: Mode = define_rule("race", "A race, Last Rig Standing, or laps on a surface that degrades")
    track: Name = define_rule(
        AUTO_VALUE, 'A name from `tracks`, a .toml file, "random", or "auto": the oval or the arena'
    )
    laps: Laps = define_rule(AUTO_VALUE, f'Laps to win, from 1 to {MAX_LAPS}, or "auto": 1 in a race and 3 in laps')
    max_rounds: Rounds = define_rule(
        AUTO_VALUE,
        f'Rounds until time is up, from 1 to {MAX_ROUNDS}, or "auto": 40, but 110 in laps, and '
        f"{ROUNDS_PER_EXTRA_LAP} more for each added lap",
    )
    ceasefire_rounds: RoundsOrZero = define_rule(
        AUTO_VALUE, f'Opening rounds with no attacks, up to {MAX_ROUNDS}, or "auto": 3, but 0 in last_rig'
    )
    loadout: NamedLoadout | tuple[BuildRules, ...] = define_rule(
        "stock", '"stock", "mirror", "mirror_armed", "random", "shop", or a build for each seat'
    )
    scenario: Name = define_rule(
        NO_SCENARIO, 'A name from `scenarios`, or "none"; it sets `players` and `mode`, if they are unset'
    )
    scenarios: dict[str, ScenarioRules] = define_rule(
        SCENARIOS, f"The scenarios, a table each; add your own, up to {MAX_SCENARIOS} in all"
    )

    @property
    def seats(self) -> int:
        return self.players

    @property
    def sides(self) -> tuple[int, ...]:
        if self.active_scenario is None:
            return super().sides
        return tuple(int(seat != STAR_SEAT) for seat in range(self.players))

    @property
    def active_scenario(self) -> ScenarioRules | None:
        """The row that `scenario` names, or None."""
        return self.scenarios.get(self.scenario)

    @property
    def layout(self) -> TrackRules | None:
        """The track that `track` names, or None if `track` is "random"."""
        return self.tracks.get(self.resolve_auto("track"))

    def resolve_auto(self, key: str) -> Any:
        """Return the value of `key`, replacing "auto" with the scenario's or the mode's default."""
        if (rule_value := getattr(self, key)) != AUTO_VALUE:
            return rule_value
        if self.active_scenario and key == "max_rounds":
            return self.active_scenario.rounds
        return get_mode_default(self.mode, key, self.laps)

    @classmethod
    def add_implied_changes(cls, changes: dict[str, Any], base: dict[str, Any], directory: Path) -> dict[str, Any]:
        """Add the `players` and `mode` that a scenario or a list of builds implies, and read a track file."""
        implied_changes: dict[str, Any] = {}
        name, scenario_tables = changes.get("scenario", base["scenario"]), changes.get("scenarios", {})
        if isinstance(name := to_snake_case(name), str) and isinstance(scenario_tables, dict):
            scenario_changes = scenario_tables.get(name, {})
            with suppress(TypeError, ValueError):  # Validation of the merged rules reports these errors.
                scenario = ScenarioRules.model_validate(base["scenarios"].get(name, {}) | scenario_changes)
                implied_changes["mode"] = base["mode"] if base["mode"] in scenario.modes else scenario.modes[0]
                if "scenario" in changes or "players" in scenario_changes:
                    implied_changes["players"] = scenario.players
        return (
            implied_changes
            | infer_player_count(changes, MAX_PLAYERS)
            | inline_track_file(changes, base["tracks"], directory)
        )

    def find_implied_keys(self) -> tuple[str, ...]:
        """Return those of `mode` and `players` that the rulebook, the scenario or the builds already determine."""
        defaults = type(self)().model_dump()
        changes = self.model_dump(mode="json", include={"scenario", "scenarios", "loadout"})
        implied_values = defaults | self.add_implied_changes(changes, defaults, Path())
        return tuple(key for key in ("mode", "players") if implied_values[key] == getattr(self, key))

    def find_overridden_keys(self) -> Mapping[str, str]:
        """Return the scenario's `players` key and the reason, if the top-level `players` differs from it."""
        if (scenario := self.active_scenario) is None or scenario.players == self.players:
            return {}
        reason = f"players = {self.players} overrides its value of {scenario.players}"
        return {f"scenarios.{self.scenario}.players": reason}

    def find_ineffective_keys(self) -> Mapping[str, str]:
        """Return the reason for each dotted key that the mode, the switches, the track or the scenario disables."""
        driving_keys = iterate_ineffective_keys(
            self,
            is_arena=self.mode == "last_rig",
            surface_degrades=self.mode == "laps" and self.resolve_auto("laps") > 1,
            allows_attacks=self.resolve_auto("ceasefire_rounds") < self.resolve_auto("max_rounds"),
        )
        row_keys = find_ineffective_row_keys(self, self.loadout, has_races=True, has_circuits=self.mode != "last_rig")
        ability_keys = find_ineffective_ability_keys(self, self.ability_scope)
        return dict([*driving_keys, *self._iterate_unused_setup_keys()]) | ability_keys | row_keys

    @property
    def ability_scope(self) -> AbilityScope:
        """The rolls, rounds, allies and rows that abilities can meet in this game."""
        rolls = [roll for roll in ROAD_VOCABULARY.rolls if roll != Roll.CONTEST or self.boarding]
        has_allies = len(set(self.sides)) < self.players
        return AbilityScope(
            rolls, self.resolve_auto("max_rounds"), has_allies, self.players - 1, list(self.ability_holders)
        )

    def _iterate_unused_setup_keys(self) -> Iterator[tuple[str, str]]:
        track_name = self.resolve_auto("track")
        yield from ((f"tracks.{name}", f'the track is "{track_name}"') for name in self.tracks if name != track_name)
        if self.loadout == "mirror":
            yield from ((key, 'loadout = "mirror" buys nothing') for key in ("sidearm", "mounts", "passenger_cost"))
        for name, scenario in self.scenarios.items():
            if name != self.scenario:
                yield f"scenarios.{name}", f'scenario = "{self.scenario}"'
                continue
            if self.max_rounds != AUTO_VALUE:
                yield f"scenarios.{name}.rounds", f"max_rounds = {self.max_rounds} overrides it"
            if scenario.goal != "outrun":
                yield f"scenarios.{name}.starts_back", 'only goal = "outrun" has a starting line'
            if self.loadout == "mirror":
                yield f"scenarios.{name}.stock", 'loadout = "mirror" buys nothing'
            if not isinstance(self.loadout, str):
                yield from ((f"scenarios.{name}.{key}", "loadout lists the builds") for key in ("budget", "stock"))

    @field_validator("loadout", mode="before")
    @classmethod
    def _parse_loadout(cls, rule_value: Any) -> Any:
        return parse_loadout(rule_value, NamedLoadout, MAX_PLAYERS)

    @model_validator(mode="after")
    def _validate_track(self) -> Self:
        return self.check_track()

    def check_track(self) -> Self:
        """Return self, or raise `ValueError` if the track is unknown or does not support `mode` and `players`."""
        name = self.resolve_auto("track")
        validate_references("track", "track", [name], [*self.tracks, RANDOM_TRACK])
        if (track := self.layout) is None:
            return self
        if self.mode != "last_rig" and not track.gates:
            raise ValueError(f"track {name!r} has no gates, so it requires mode = last_rig")
        if len(track.grid) < self.players:
            raise ValueError(f"track {name!r} has {len(track.grid)} grid slots, but players is {self.players}")
        return self

    @model_validator(mode="after")
    def _validate_scenarios(self) -> Self:
        validate_row_names(self.scenarios, MAX_SCENARIOS)
        if NO_SCENARIO in self.scenarios:
            raise ValueError(f"scenarios: the name {NO_SCENARIO!r} is reserved")
        validate_references("scenario", "scenario", [self.scenario], [*self.scenarios, NO_SCENARIO])
        item_names = [name for name in self.item_ids if name not in self.stars]
        for name, scenario_row in self.scenarios.items():
            validate_references(f"scenarios.{name}", "star", [scenario_row.star], self.stars)
            validate_references(f"scenarios.{name}.stock", "weapon, upgrade or role", scenario_row.stock, item_names)
        if (scenario := self.active_scenario) is None:
            return self
        if self.mode not in scenario.modes:
            raise ValueError(
                f"mode: {self.scenario} is played in {scenario.modes[0]}, not {self.mode}; "
                f'set mode = "{scenario.modes[0]}" and players = {scenario.players}, or leave both out'
            )
        if not self.stars[scenario.star].enabled:
            raise ValueError(f"scenario {self.scenario} requires stars.{scenario.star}.enabled = true")
        builds = () if isinstance(self.loadout, str) else self.loadout
        if builds and builds[0].star != scenario.star:
            raise ValueError(f"loadout.0 must have star = {scenario.star}, for {self.scenario}")
        return self

    @model_validator(mode="after")
    def _validate_loadout(self) -> Self:
        validate_loadout(self, self.loadout)
        return self
