"""The rule keys of both editions. The defaults are the printed values and the rulings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from raskoll_env.core.abilities.schema import (
    RowNames,
    define_ability_list,
    define_ability_table,
    find_ineffective_abilities,
    validate_abilities,
)
from raskoll_env.core.kernel.probability import MAX_DICE
from raskoll_env.core.rules.schema import Rules, define_optional_rule, define_rule
from raskoll_env.core.validation.errors import prefix_errors
from raskoll_env.core.validation.models import Model, SnakeCase, StrictInteger, validate_row_names
from raskoll_env.core.validation.names import format_unknown_name, to_snake_case
from raskoll_env.skull_bash.ability_schema import LeagueAbility, PitBrawlAbility, is_pass_only
from raskoll_env.skull_bash.kernels.grid import MAX_LEG_LENGTH
from raskoll_env.skull_bash.state import (
    MAX_ARCHETYPES,
    MAX_BRAWL,
    MAX_BUDGET,
    MAX_COST,
    MAX_LENGTH,
    MAX_MOVE,
    MAX_PASS_RANGE,
    MAX_RESILIENCE,
    MAX_ROUNDS,
    MAX_RUBBLE,
    MAX_START_ROWS,
    MAX_TEAM_SIZE,
    MAX_TIE_BREAKS,
    MAX_WIDTH,
)

DEFAULT_RUBBLE = 6  # accepted on any Pit, and clamped to the size of the midfield
PASS_KEYS = ("pass_dice", "pass_target", "pass_rule", "scatter", "scatter_length", "mark_move")
SKILL_KEYS = {
    "evasive_dash": ("dash_move",),
    "brutal_slam": ("slam_tokens",),
    "immovable_object": ("immovable", "immovable_penalty"),
    "distracting_advance": ("distraction_penalty",),
}

Square = tuple[StrictInteger, StrictInteger]


def _define_team_size(default_value: int) -> Any:
    return define_rule(default_value, "Bashers a side", shape=True, ge=1, le=MAX_TEAM_SIZE)


def _define_brawl_dice(default_value: int) -> Any:
    return define_rule(default_value, "Dice that each side rolls in a Brawl", ge=1, le=MAX_DICE)


def _define_pass_range(default_value: int) -> Any:
    return define_rule(default_value, "The longest pass, in squares", ge=0, le=MAX_PASS_RANGE)


def _define_pass_dice(default_value: int) -> Any:
    return define_rule(default_value, "Dice rolled for a pass", ge=1, le=MAX_DICE)


class SkullBashRules(Rules):
    """The rule keys that both editions share."""

    width: StrictInteger = define_rule(11, "Squares across the Pit; odd", shape=True, ge=3, le=MAX_WIDTH)
    length: StrictInteger = define_rule(15, "Rows from goal to goal; odd", shape=True, ge=5, le=MAX_LENGTH)
    start_rows: StrictInteger = define_rule(
        3, "Rows in each start zone, which never reaches the centre row", shape=True, ge=1, le=MAX_START_ROWS
    )
    team_size: StrictInteger
    max_rounds: StrictInteger
    deploy: Annotated[Literal["choose", "fixed", "random"], SnakeCase] = define_rule(
        "choose", "Whether the players place their Bashers, or they start in a line or at random"
    )
    movement: Annotated[Literal["legs", "straight"], SnakeCase] = define_rule(
        "legs", "A move is any number of straight legs, or only one"
    )
    free_zones: Literal[4, 8] = define_rule(4, "The neighbours that must all be shut to Scrap a Basher")
    stunned_contest: bool = define_rule(False, "Stunned Bashers still contest moves")
    fumble: Annotated[Literal["in_place", "bounce"], SnakeCase] = define_rule(
        "in_place", "A lost Skull stays put, or bounces to a random empty neighbour"
    )
    guard_after_move: bool = define_rule(False, "A Basher that has moved may still Block or Guard")
    catch_scores: bool = define_rule(False, "Catching or picking up the Skull in the goal row scores")
    contest_dice: StrictInteger = define_rule(1, "Dice that each side rolls in a contest", ge=1, le=2)
    brawl_dice: StrictInteger
    pass_range: StrictInteger
    pass_dice: StrictInteger
    abilities: Mapping[str, Any]

    @property
    def seats(self) -> int:
        return 2

    @property
    def is_hex(self) -> bool:
        return False

    @property
    def zone_rows(self) -> int:
        """The rows in each start zone: `start_rows`, clamped to exclude the center row."""
        return min(self.start_rows, self.length // 2)

    @property
    def cards(self) -> dict[str, "ArchetypeRules"]:
        """The archetypes by name, in index order."""
        raise NotImplementedError

    @property
    def fielded_cards(self) -> dict[str, "ArchetypeRules"]:
        """The archetypes that can appear in a game, by name."""
        return self.cards

    def list_abilities(self, archetype_name: str | None) -> list[str]:
        """Return the enabled abilities that `archetype_name` has, with those of everyone, in table order."""
        listed_names = self.cards[archetype_name].abilities if archetype_name else ()
        return [
            name
            for name, ability in self.abilities.items()
            if ability.enabled and (ability.who == "everyone" or name in listed_names)
        ]

    def find_ineffective_keys(self) -> dict[str, str]:
        """Return the reason that each key has no effect under these rules, by dotted key."""
        reasons = {}
        if self.start_rows > self.zone_rows:
            reasons["start_rows"] = f"length = {self.length} limits each start zone to {self.zone_rows} rows"
        if self.pass_range == 0 and not any(ability.range > 0 for ability in self.abilities.values()):
            reasons |= dict.fromkeys(PASS_KEYS, "pass_range = 0 allows no passes")
        if self.team_size == 1:
            reasons |= dict.fromkeys((*PASS_KEYS, "pass_range"), "team_size = 1 allows no passes")
            reasons["free_zones"] = "with team_size = 1 no Basher can be surrounded"
            reasons["activation"] = "with team_size = 1 each side has one activation a round"
        reasons = {key: reason for key, reason in reasons.items() if key in type(self).model_fields}
        listed_names = {name for row in self.fielded_cards.values() for name in row.abilities}
        last_round = self.max_rounds + getattr(self, "tie_break_rounds", 0)
        for name, ability in self.abilities.items():
            if ability.opponent_names and self.fielded_cards.keys().isdisjoint(ability.opponent_names):
                reasons[f"abilities.{name}"] = "no archetype in against can be fielded"
            if "pass_dice" in reasons and is_pass_only(ability):
                reasons[f"abilities.{name}"] = reasons["pass_dice"]
        return reasons | find_ineffective_abilities(self.abilities, listed_names, last_round)

    def get_row_width(self, y: int) -> int:
        """Return the number of cells in row `y`."""
        return self.width - (self.is_hex and (y - self.length // 2) % 2)

    def validate_square(self, square: tuple[int, int], label: str) -> None:
        """Raise `ValueError` if `square` is outside the Pit. The message starts with `label`."""
        x, y = square
        if not (0 <= y < self.length and 0 <= x < self.get_row_width(y)):
            row_note = f", whose row {y} has {self.get_row_width(y)} hexagons" if self.is_hex else ""
            raise ValueError(f"{label} [{x}, {y}] is off the {self.width} x {self.length} Pit{row_note}")

    @field_validator("width", "length")
    @classmethod
    def _validate_odd_size(cls, pit_size: int) -> int:
        if pit_size % 2 == 0:
            raise ValueError(f"must be odd, so that the Skull has a centre square, not {pit_size}")
        return pit_size

    @model_validator(mode="after")
    def _validate_team_and_movement(self) -> Self:
        zone_capacity = sum(self.get_row_width(y) for y in range(self.zone_rows))
        if self.team_size > zone_capacity:
            raise ValueError(f"team_size {self.team_size} does not fit a start zone of {zone_capacity}")
        if self.movement == "straight" and self._get_longest_move() > MAX_LEG_LENGTH:
            raise ValueError(f'with movement = "straight" no move may be over {MAX_LEG_LENGTH} squares')
        return self

    @model_validator(mode="after")
    def _validate_abilities(self) -> Self:
        holders = {f"archetypes.{name}": archetype.abilities for name, archetype in self.cards.items()}
        validate_abilities(self.abilities, holders, self.cards)
        return self

    def _get_longest_move(self) -> int:
        return max((archetype.move for archetype in self.cards.values() if archetype.enabled), default=0)


SkillName = Literal[
    "none",
    "evasive_dash",
    "brutal_slam",
    "immovable_object",
    "unpredictable_sprint",
    "precise_pass",
    "pit_sight",
    "distracting_advance",
]


class ArchetypeRules(Model):
    """One row of the `archetypes` table."""

    move: StrictInteger = define_rule(..., "Mv: squares in a move", ge=0, le=MAX_MOVE)
    brawl: StrictInteger = define_rule(..., "Br: added to its attacks", ge=-MAX_BRAWL, le=MAX_BRAWL)
    resilience: StrictInteger = define_rule(..., "Rs: the Stunned Tokens that Scrap it", ge=1, le=MAX_RESILIENCE)
    skill: Annotated[SkillName, SnakeCase] = define_rule("none", "Its special skill")
    enabled: bool = define_rule(True, "Whether it may be fielded")
    abilities: RowNames = define_ability_list()
    cost: StrictInteger = define_optional_rule(0, "What each one takes from `budget`", ge=0, le=MAX_COST)
    cap: StrictInteger = define_optional_rule(MAX_TEAM_SIZE, "The most of it in a team", ge=0, le=MAX_TEAM_SIZE)


class PitBrawlRules(SkullBashRules):
    """The rule keys of `pit_brawl`."""

    team_size: StrictInteger = _define_team_size(5)
    max_rounds: StrictInteger = define_rule(20, "Rounds before the game is drawn", ge=1, le=MAX_ROUNDS)
    brawl_dice: StrictInteger = _define_brawl_dice(1)
    pass_range: StrictInteger = _define_pass_range(6)
    pass_dice: StrictInteger = _define_pass_dice(1)
    pass_target: StrictInteger = define_rule(4, "The total that a pass must reach", ge=1, le=6 * MAX_DICE + 1)
    move: StrictInteger = define_rule(6, "Squares in a move", ge=1, le=MAX_MOVE)
    block_bonus: StrictInteger = define_rule(1, "Added to the defence of a Basher on Block", ge=0, le=MAX_BRAWL)
    activation: Annotated[Literal["once_per_round", "free_choice"], SnakeCase] = define_rule(
        "once_per_round", "Each Basher activates once a round, or a side has `team_size` activations to share out"
    )
    abilities: dict[str, PitBrawlAbility] = define_ability_table()

    def __hash__(self) -> int:
        return hash(tuple(value for key, value in self if key != "abilities"))  # a dict has no hash

    @property
    def cards(self) -> dict[str, ArchetypeRules]:
        return {"basher": ArchetypeRules(move=self.move, brawl=0, resilience=1)}


PRINTED_ARCHETYPES = {
    name: {"move": move, "brawl": brawl, "resilience": resilience, "skill": skill}
    for name, move, brawl, resilience, skill in [
        ("skull_runner", 6, 0, 1, "evasive_dash"),
        ("brawler", 4, 1, 2, "brutal_slam"),
        ("blocker", 3, 0, 3, "immovable_object"),
        ("all_rounder", 5, 0, 2, "unpredictable_sprint"),
        ("slicer", 5, 0, 1, "precise_pass"),
        ("overwatcher", 4, -1, 2, "pit_sight"),
        ("harrier", 5, 0, 1, "distracting_advance"),
    ]
}

Roster = tuple[Annotated[str, SnakeCase], ...]


class LeagueRules(SkullBashRules):
    """The rule keys of `league`."""

    team_size: StrictInteger = _define_team_size(7)
    max_rounds: StrictInteger = define_rule(8, "Rounds before points are counted", ge=1, le=MAX_ROUNDS)
    brawl_dice: StrictInteger = _define_brawl_dice(2)
    pass_range: StrictInteger = _define_pass_range(8)
    pass_dice: StrictInteger = _define_pass_dice(2)
    grid: Annotated[Literal["square", "hex"], SnakeCase] = define_rule(
        "square", "The shape of the cells; hexagons ignore `free_zones` and `scatter`"
    )
    roster: Literal["draft", "random"] | tuple[Roster, Roster] = define_rule(
        "draft", '"draft", "random", or a list of archetype names for each side'
    )
    budget: StrictInteger = define_optional_rule(
        MAX_BUDGET, "The most that a team's archetypes may `cost`; the default affords any team", ge=0, le=MAX_BUDGET
    )
    rubble: Annotated[StrictInteger, Field(ge=0, le=MAX_RUBBLE)] | tuple[Square, ...] = define_rule(
        DEFAULT_RUBBLE, f"An even count to strew at random, or a list of [x, y] squares; {MAX_RUBBLE} at most"
    )
    rubble_cost: StrictInteger = define_rule(2, "Movement spent on entering rubble", ge=1, le=MAX_MOVE)
    guard_dice: StrictInteger = define_rule(1, "Dice that an attack on a Guard loses", ge=0, le=MAX_DICE)
    defender_adds_br: bool = define_rule(False, "The defender adds its Br too")
    immovable: Annotated[Literal["brawlers", "anyone"], SnakeCase] = define_rule(
        "brawlers", "Whose attacks Immovable Object weakens"
    )
    immovable_penalty: StrictInteger = define_rule(1, "What Immovable Object takes off", ge=0, le=MAX_BRAWL)
    distraction_penalty: StrictInteger = define_rule(1, "What Distracting Advance takes off", ge=0, le=MAX_BRAWL)
    slam_tokens: StrictInteger = define_rule(2, "Stunned Tokens from a Brutal Slam", ge=1, le=MAX_RESILIENCE)
    dash_move: StrictInteger = define_rule(2, "Squares in an Evasive Dash", ge=0, le=MAX_LEG_LENGTH)
    mark_move: StrictInteger = define_rule(2, "Squares in a Brutal Mark", ge=0, le=MAX_LEG_LENGTH)
    pass_rule: Annotated[Literal["at_most_range", "at_least_range"], SnakeCase] = define_rule(
        "at_most_range", "How the pass roll must compare with the range"
    )
    scatter: Annotated[Literal["d6", "d8"], SnakeCase] = define_rule(
        "d6", "The die for a scatter's direction, clockwise from N; a d6 never gives W or NW"
    )
    scatter_length: StrictInteger = define_rule(6, "Sides of the die for a scatter's distance", ge=2, le=12)
    dominion: Annotated[Literal["region", "single_square"], SnakeCase] = define_rule(
        "region", "Whole walled-off regions count, or only squares shut in on every side"
    )
    scrap_points: StrictInteger = define_rule(3, "Points for each enemy Scrapped", ge=0, le=20)
    dominion_points: StrictInteger = define_rule(1, "Points for each square of Dominion", ge=0, le=20)
    tie_break_rounds: StrictInteger = define_rule(
        1, "Extra rounds when points are level and nobody holds the Skull", ge=0, le=MAX_TIE_BREAKS
    )
    archetypes: dict[str, ArchetypeRules] = define_rule(
        PRINTED_ARCHETYPES, f"The Basher cards, a table each; add your own, up to {MAX_ARCHETYPES} in all"
    )
    abilities: dict[str, LeagueAbility] = define_ability_table()

    @property
    def is_hex(self) -> bool:
        return self.grid == "hex"

    @property
    def cards(self) -> dict[str, ArchetypeRules]:
        return self.archetypes

    @property
    def fielded_cards(self) -> dict[str, ArchetypeRules]:
        names = self.list_legal_picks() if isinstance(self.roster, str) else [*self.roster[0], *self.roster[1]]
        return {name: archetype for name, archetype in self.archetypes.items() if name in names}

    @property
    def midfield_size(self) -> int:
        """The number of squares that can receive random rubble."""
        midfield_rows = range(self.zone_rows, self.length - self.zone_rows)
        return sum(self.get_row_width(y) for y in midfield_rows) - 1

    @property
    def has_binding_budget(self) -> bool:
        """Whether `budget` excludes a team that the caps allow."""
        return sum(self._list_remaining_costs(())[-self.team_size :]) > self.budget

    @property
    def has_draft_limits(self) -> bool:
        """Whether `budget` or a cap excludes some team of enabled archetypes."""
        has_caps = any(archetype.enabled and archetype.cap < self.team_size for archetype in self.archetypes.values())
        return has_caps or self.has_binding_budget

    def find_roster_error(self, roster: Sequence[str]) -> str | None:
        """Return why the enabled archetypes `roster` cannot be completed within the caps and `budget`, or `None`."""
        for name, count in Counter(roster).items():
            if count > self.archetypes[name].cap:
                return f"it has {count} of {name}, over archetypes.{name}.cap = {self.archetypes[name].cap}"
        pick_count, remaining_costs = self.team_size - len(roster), self._list_remaining_costs(roster)
        if len(remaining_costs) < pick_count:
            return f"the caps allow only {len(roster) + len(remaining_costs)} Bashers, but team_size = {self.team_size}"
        min_cost = sum(self.archetypes[name].cost for name in roster) + sum(remaining_costs[:pick_count])
        if min_cost > self.budget:
            subject = f"the cheapest complete team of {self.team_size}" if pick_count else "it"
            return f"{subject} costs {min_cost}, over budget = {self.budget}"
        return None

    def list_legal_picks(self, roster: Sequence[str] = ()) -> list[str]:
        """Return the archetypes that a draft may add to the incomplete `roster`."""
        enabled_names = (name for name, archetype in self.archetypes.items() if archetype.enabled)
        return [name for name in enabled_names if not self.find_roster_error([*roster, name])]

    def _list_remaining_costs(self, roster: Sequence[str]) -> list[int]:
        """Return the cost of each Basher that the caps allow in addition to `roster`, in ascending order."""
        return sorted(
            archetype.cost
            for name, archetype in self.archetypes.items()
            for _ in range(archetype.cap * archetype.enabled - roster.count(name))
        )

    def find_ineffective_keys(self) -> dict[str, str]:
        reasons = self._find_ineffective_archetype_keys()
        if not self.has_binding_budget:
            reasons["budget"] = "it affords every team; give the archetypes a cost"
        if self.budget == MAX_BUDGET:
            reasons |= {f"archetypes.{name}.cost": "budget is not set" for name in self.archetypes}
        if self.is_hex:
            reasons |= dict.fromkeys(("free_zones", "scatter"), 'grid = "hex" always uses the 6 neighbours')
        if not self.rubble:
            reasons["rubble_cost"] = "the key rubble gives the Pit no rubble"
        elif isinstance(self.rubble, int) and self.rubble > self.midfield_size:
            reasons["rubble"] = f"the midfield has room for only {self.midfield_size} squares of rubble"
        if self.dominion_points == 0:
            reasons["dominion"] = "dominion_points = 0"
        return reasons | super().find_ineffective_keys()

    def _find_ineffective_archetype_keys(self) -> dict[str, str]:
        """Return the keys of archetypes that cannot be fielded, and the keys that no fielded archetype uses."""
        reasons: dict[str, str] = {}
        fielded_archetypes, legal_picks = self.fielded_cards, self.list_legal_picks()
        for name, archetype in self.archetypes.items():
            stat_keys = [f"archetypes.{name}.{key}" for key in ArchetypeRules.model_fields if key != "enabled"]
            if not archetype.enabled:
                reasons |= dict.fromkeys(stat_keys, f"archetypes.{name}.enabled = false")
            elif name not in legal_picks:
                stat_keys.remove(f"archetypes.{name}.cap")
                reasons |= dict.fromkeys(stat_keys, f"no team can have {name}: {self.find_roster_error([name])}")
            elif name not in fielded_archetypes:
                reasons |= dict.fromkeys(stat_keys, f"roster does not list {name}")
        if self.immovable_penalty == 0:
            reasons["immovable"] = "immovable_penalty = 0"
        if self.immovable == "brawlers" and "brawler" not in fielded_archetypes:
            reasons["immovable_penalty"] = 'immovable = "brawlers", and no brawler can be fielded'
        if not any(archetype.brawl for archetype in fielded_archetypes.values()):
            reasons["defender_adds_br"] = "every fielded archetype has brawl = 0"
        has_resilience_ability = any(ability.resilience > 0 for ability in self.abilities.values())
        if not has_resilience_ability and all(archetype.resilience == 1 for archetype in fielded_archetypes.values()):
            reasons |= dict.fromkeys(("stunned_contest", "slam_tokens"), "every fielded archetype has resilience = 1")
        for skill in SKILL_KEYS.keys() - {archetype.skill for archetype in fielded_archetypes.values()}:
            reasons |= dict.fromkeys(SKILL_KEYS[skill], f"no fielded archetype has the skill {skill}")
        return reasons

    def validate_archetype(self, name: str) -> None:
        """Raise `ValueError` unless `name` is an enabled archetype."""
        if name not in self.archetypes:
            raise ValueError(format_unknown_name("archetype", name, self.archetypes))
        if not self.archetypes[name].enabled:
            raise ValueError(f"archetype {name!r} is not enabled")

    def validate_roster(self, roster: Sequence[str]) -> None:
        """Raise `ValueError` unless the enabled archetypes `roster` can be completed within the caps and `budget`."""
        if error_message := self.find_roster_error(roster):
            raise ValueError(error_message)

    def validate_rubble(self, rubble_squares: tuple[tuple[int, int], ...]) -> None:
        """Raise `ValueError` unless `rubble_squares` has at most `MAX_RUBBLE` distinct squares, all inside the Pit."""
        if len(rubble_squares) > MAX_RUBBLE:
            raise ValueError(f"rubble lists {len(rubble_squares)} squares, over the limit of {MAX_RUBBLE}")
        for square in rubble_squares:
            self.validate_square(square, "rubble at")
            if rubble_squares.count(square) > 1:
                raise ValueError(f"rubble lists {list(square)} twice")

    @field_validator("roster", "rubble", mode="wrap")
    @classmethod
    def _validate_union_form(cls, raw_value: Any, validation_handler: Any, info: Any) -> Any:
        try:
            return validation_handler(to_snake_case(raw_value))
        except ValueError:
            # Replace pydantic's one error per union member with a single message.
            description = str(cls.model_fields[info.field_name].description)
            raise ValueError(f"{raw_value!r:.60} is not {description[0].lower()}{description[1:]}") from None

    @field_validator("archetypes")
    @classmethod
    def _validate_archetypes(cls, archetypes: dict[str, ArchetypeRules]) -> Any:
        validate_row_names(archetypes, MAX_ARCHETYPES)
        if not any(archetype.enabled for archetype in archetypes.values()):
            raise ValueError("at least one must be enabled")
        # A row's index is its draft action, so the rulebook's rows keep their order whatever the key order.
        return {name: archetypes[name] for name in PRINTED_ARCHETYPES if name in archetypes} | archetypes

    @model_validator(mode="after")
    def _validate_setup(self) -> Self:
        if self.guard_dice > self.brawl_dice:
            raise ValueError(f"guard_dice = {self.guard_dice} is more than the {self.brawl_dice} brawl_dice")
        self.validate_roster(())
        for side, archetype_names in enumerate(() if isinstance(self.roster, str) else self.roster):
            if len(archetype_names) != self.team_size:
                error_detail = f"{len(archetype_names)} Bashers, but team_size is {self.team_size}"
                raise ValueError(f"roster {side} names {error_detail}")
            with prefix_errors(f"roster {side}"):
                for name in archetype_names:
                    self.validate_archetype(name)
                self.validate_roster(archetype_names)
        if not isinstance(self.rubble, int):
            self.validate_rubble(self.rubble)
        elif self.rubble % 2:
            raise ValueError(f"rubble must be even, because it is placed in symmetric pairs, not {self.rubble}")
        elif self.rubble > max(self.midfield_size, DEFAULT_RUBBLE):
            raise ValueError(f"rubble is {self.rubble}, but midfield has room for {self.midfield_size}")
        return self
