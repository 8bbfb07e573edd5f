"""The rule keys that the race, Skirmish and the campaign share: the catalogue tables and the combat values."""

import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Annotated, Any, Literal, Self

from pydantic import ValidationInfo, WithJsonSchema, field_validator, model_validator

from raskoll_env.burnt_earth.ability_schema import RoadAbility
from raskoll_env.burnt_earth.conversion import Inches, Name, list_enum_names, make_enum_name_type
from raskoll_env.burnt_earth.kernels.catalogue import (
    FIRST_RECRUIT,
    FIRST_STAR,
    FIRST_UPGRADE,
    MAX_DAMAGE,
    MAX_FACTIONS,
    MAX_FOOT_MOVE,
    MAX_HEALTH,
    MAX_MOUNTS,
    MAX_MOVE_BONUS,
    MAX_MOVE_DICE,
    MAX_RANGE,
    MAX_STARS,
    MAX_STOCK,
    MAX_UPGRADES,
    MAX_WEAPONS,
    Chassis,
    Delivery,
    Effect,
    Role,
    Trait,
)
from raskoll_env.core.abilities.schema import RowNames, define_ability_list, define_ability_table, validate_abilities
from raskoll_env.core.rules.schema import Rules, define_rule
from raskoll_env.core.validation.models import (
    Model,
    SnakeCase,
    StrictInteger,
    accept_aliases,
    limit_length,
    validate_row_names,
)
from raskoll_env.core.validation.names import format_unknown_name

MAX_COST = 30
MAX_BUDGET = 60
ANY_NAME = "any"
ROLE_NAMES = list_enum_names(Role)
CHARACTER_NAMES = ("driver", "gunner", "mechanic")

_CHASSIS_ALIASES = accept_aliases(light="light_racer", heavy="heavy_rig")
ChassisName: Any = Annotated[make_enum_name_type(Chassis), _CHASSIS_ALIASES]
ChassisOrAny: Any = Annotated[make_enum_name_type(Chassis, ANY_NAME), _CHASSIS_ALIASES]
DeliveryName: Any = make_enum_name_type(Delivery)
TraitName: Any = make_enum_name_type(Trait)

RULEBOOK_TABLES = tomllib.loads(files(__package__).joinpath("catalogue.toml").read_text("utf-8"))

# The traits and optional keys that are valid for each delivery.
_HIT_OPTIONS = {"flame", "immobilises", "pierces", "spins_target", "drag"}
_RANGED_OPTIONS = _HIT_OPTIONS | {"close_range", "close_damage"}
_AIMED_MOUNT_OPTIONS = _RANGED_OPTIONS | {"blast", "one_use", "front_arc"}
OPTIONS_BY_DELIVERY = {
    "shot": _AIMED_MOUNT_OPTIONS,
    "indirect": _AIMED_MOUNT_OPTIONS,
    "scatter": _AIMED_MOUNT_OPTIONS,
    "cone": _AIMED_MOUNT_OPTIONS - {"front_arc"},
    "oil": {"one_use"},
    "barrel": {"blast", "one_use"},
    "ram": {"spins_target", "takes_head_on"},
    "crew_gun": _RANGED_OPTIONS | {"backfires", "breaks"},
    "melee": _HIT_OPTIONS | {"backfires", "breaks", "charge_only"},
}


def define_roll_rule(default_value: Any, description: str) -> Any:
    """Declare a rule key that is a d6 target number. 7 never succeeds."""
    return define_rule(default_value, description, ge=1, le=7)


def define_amount_rule(default_value: Any, description: str) -> Any:
    """Declare a rule key that is an integer from 0 to `MAX_DAMAGE`, such as damage, Scrap or a modifier."""
    return define_rule(default_value, description, ge=0, le=MAX_DAMAGE)


def define_distance_rule(default_value: Any, description: str) -> Any:
    """Declare a rule key that is a distance from 0 to `MAX_RANGE` inches."""
    return define_rule(default_value, description, ge=0, le=MAX_RANGE)


def _define_cost_rule() -> Any:
    return define_rule(..., "Its price in Scrap", ge=0, le=MAX_COST)


_EFFECT_SCHEMAS = {
    effect.name.lower(): {
        "type": "integer",
        "minimum": 0,
        "maximum": effect.bounds[1],
        "description": effect.description,
    }
    for effect in Effect
}
EffectAmounts = Annotated[dict[str, StrictInteger], WithJsonSchema({"type": "object", "properties": _EFFECT_SCHEMAS})]


class PerkRules(Model):
    """The keys that faction, upgrade and Star Driver rows share."""

    effects: EffectAmounts = define_rule({}, "The amount of each effect that it gives; 0 takes one away")
    blast_radius: Inches = define_distance_rule(0, "Inches that its blast reaches when the rig is destroyed")
    blast_damage: StrictInteger = define_amount_rule(0, "The damage of that blast")
    blast_on: StrictInteger = define_rule(1, "The roll that sets it off; 1 needs none", ge=1, le=6)
    enabled: bool = define_rule(True, "Whether it may be used")
    abilities: RowNames = define_ability_list()

    @field_validator("effects")
    @classmethod
    def _validate_effects(cls, effects: dict[str, int]) -> dict[str, int]:
        for name, effect_amount in effects.items():
            if name not in _EFFECT_SCHEMAS:
                raise ValueError(format_unknown_name("effect", name, _EFFECT_SCHEMAS))
            max_amount = Effect[name.upper()].bounds[1]
            if effect_amount not in range(int(max_amount) + 1):
                raise ValueError(f"{name} must be from 0 to {max_amount}, not {effect_amount}")
        return dict(sorted(effects.items()))


class RigRules(PerkRules):
    """The rig stat line that faction and Star Driver rows share."""

    health: StrictInteger = define_rule(..., "The rig's Health", ge=1, le=MAX_HEALTH)
    move_dice: StrictInteger = define_rule(1, "Dice in its movement roll", ge=1, le=MAX_MOVE_DICE)
    move_bonus: StrictInteger = define_rule(0, "Added to that roll", ge=-MAX_MOVE_BONUS, le=MAX_MOVE_BONUS)
    to_hit: StrictInteger = define_rule(4, "Its To-Hit with mounted weapons", ge=2, le=6)


class FactionRules(RigRules):
    """A row of `factions`."""

    chassis: ChassisName = define_rule("light_racer", "The chassis of its stock build")
    stock: tuple[Name, ...] = define_rule(
        (), "What its stock build buys, in order, as far as it may", max_length=MAX_STOCK
    )


class StarRules(RigRules):
    """A row of `stars`."""

    faction: Name = define_rule(..., "The faction that may hire it")
    chassis: ChassisName = define_rule("light_racer", "The chassis of its own rig")
    cost: StrictInteger = _define_cost_rule()
    built_in: Annotated[tuple[Name, ...], limit_length(MAX_UPGRADES)] = define_rule(
        (), "Upgrades that come with its rig"
    )


class UpgradeRules(PerkRules):
    """A row of `upgrades`."""

    faction: Name = define_rule(ANY_NAME, 'Whose armoury holds it, or "any"')
    cost: StrictInteger = _define_cost_rule()
    campaign_only: bool = define_rule(False, "Only a campaign sells it")


class WeaponRules(Model):
    """A row of `weapons`."""

    delivery: DeliveryName = define_rule("shot", "How it is used; the last two are carried by crew")
    range: Inches = define_distance_rule(0, "Inches from edge to edge")
    hits_on: StrictInteger = define_rule(4, "Its number to hit; 1 needs no roll", ge=1, le=6)
    damage: StrictInteger = define_amount_rule(1, "The damage of a hit, or what it adds to a ram")
    crew_damage: StrictInteger = define_amount_rule(MAX_DAMAGE, "The most that it does to a person")
    close_range: Inches = define_distance_rule(0, "Inches within which it does `close_damage` instead")
    close_damage: StrictInteger = define_amount_rule(0, "The damage of a close hit; 0 is its normal `damage`")
    blast: Inches = define_distance_rule(0, "Inches around the target or barrel that take its damage too")
    drag: Inches = define_distance_rule(0, "Inches by which a hit pulls the target closer")
    traits: Annotated[tuple[TraitName, ...], limit_length(len(Trait))] = define_rule((), "Its special rules")
    chassis: ChassisOrAny = define_rule(ANY_NAME, "The chassis that it fits")
    faction: Name = define_rule(ANY_NAME, 'Whose armoury holds it, or "any"')
    cost: StrictInteger = _define_cost_rule()
    enabled: bool = define_rule(True, "Whether it may be used")
    abilities: RowNames = define_ability_list()

    @property
    def is_carried(self) -> bool:
        """Whether a crew member carries the weapon, as opposed to a mount."""
        return self.delivery in ("crew_gun", "melee")

    @property
    def has_close_damage(self) -> bool:
        """Whether both `close_range` and `close_damage` are set. Either one alone is ignored."""
        return bool(self.close_range and self.close_damage)

    @model_validator(mode="after")
    def _validate_delivery_options(self) -> Self:
        option_keys = {key for key in ("blast", "drag", "close_range", "close_damage") if getattr(self, key)}
        if unsupported_options := option_keys.union(self.traits) - OPTIONS_BY_DELIVERY[self.delivery]:
            raise ValueError(f"a weapon with delivery {self.delivery!r} cannot have {min(unsupported_options)!r}")
        if not self.range and self.delivery not in ("oil", "barrel", "ram"):
            raise ValueError(f"a weapon with delivery {self.delivery!r} needs a range")
        return self


class CharacterRules(Model):
    """A row of `crew`."""

    move: StrictInteger = define_rule(..., "Inches in a move on foot", ge=1, le=MAX_FOOT_MOVE)
    health: StrictInteger = define_rule(..., "Its Health", ge=1, le=MAX_DAMAGE)
    aim: StrictInteger = define_rule(..., "Its Aim", ge=2, le=6)
    melee: StrictInteger = define_rule(..., "Its Melee", ge=2, le=6)
    salvage: StrictInteger = define_rule(..., "Its Salvage", ge=2, le=6)


_MAX_ROWS_BY_TABLE = {"factions": MAX_FACTIONS, "weapons": MAX_WEAPONS, "upgrades": MAX_UPGRADES, "stars": MAX_STARS}


def _define_table_rule(key: str, noun: str) -> Any:
    return define_rule(
        RULEBOOK_TABLES[key], f"{noun}, a table each; add your own, up to {_MAX_ROWS_BY_TABLE[key]} in all"
    )


def _order_rows[RowT](key: str, table_rows: dict[str, RowT]) -> dict[str, RowT]:
    """Return `table_rows` with the shipped rows first, in shipped order, so that sorting keys keeps their ids."""
    return {name: table_rows[name] for name in RULEBOOK_TABLES[key] if name in table_rows} | table_rows


class RoadRules(Rules):
    """The base of the race's, Skirmish's and the campaign's rules."""

    ROW_KEYS = {  # noqa: RUF012  the base declares it a ClassVar
        "factions": ("health", "move_dice", "move_bonus", "to_hit"),
        "weapons": ("damage", "cost"),
        "upgrades": ("faction", "cost"),
        "stars": ("faction", "health", "cost"),
    }

    budget: StrictInteger = define_rule(6, "Scrap to build with; what is left is held", ge=0, le=MAX_BUDGET)
    mounts: StrictInteger = define_rule(2, "Weapons that a rig can mount", ge=0, le=MAX_MOUNTS)
    passenger_cost: StrictInteger = define_amount_rule(1, "The price of a Passenger")
    recruit_cost: StrictInteger = define_amount_rule(1, "The price of replacing a crew member")
    sidearm: Name = define_rule("pistol", "The crew gun that everyone is given")
    stars_inherit: bool = define_rule(True, "A Star Driver keeps its faction's special")
    to_hit: Annotated[Literal["combined", "weapon"], SnakeCase] = define_rule(
        "combined", "Whether the attacker's stat shifts the weapon's number to hit"
    )
    adjacent: Inches = define_rule(1, "Inches within which two models are adjacent", ge=0.1, le=6)
    charge_distance: Inches = define_distance_rule(3, "Inches that make a move a charge")
    melee_damage: StrictInteger = define_amount_rule(1, "The damage of a melee won without a weapon")
    backfire_damage: StrictInteger = define_amount_rule(1, "What a weapon that backfires does to its user")
    cover_penalty: StrictInteger = define_amount_rule(1, "Taken off a shot at a target in cover")
    dust_penalty: StrictInteger = define_amount_rule(1, "Taken off a shot through dust")
    factions: dict[str, FactionRules] = _define_table_rule("factions", "The factions")
    weapons: dict[str, WeaponRules] = _define_table_rule("weapons", "The weapons")
    upgrades: dict[str, UpgradeRules] = _define_table_rule("upgrades", "The upgrades")
    stars: dict[str, StarRules] = _define_table_rule("stars", "The Star Drivers")
    crew: dict[str, CharacterRules] = define_rule(
        RULEBOOK_TABLES["crew"], "The crew's stat lines; a Passenger uses the Mechanic's"
    )
    abilities: dict[str, RoadAbility] = define_ability_table()

    @property
    def ability_holders(self) -> dict[str, PerkRules | WeaponRules]:
        """The rows that can list abilities, by dotted key."""
        return {f"{key}.{name}": row for key in _MAX_ROWS_BY_TABLE for name, row in getattr(self, key).items()}

    @property
    def item_ids(self) -> dict[str, int]:
        """The item id of each weapon, upgrade, Star Driver and role, by name."""
        item_tables = (
            (0, self.weapons),
            (FIRST_UPGRADE, self.upgrades),
            (FIRST_STAR, self.stars),
            (FIRST_RECRUIT, ROLE_NAMES),
        )
        return {
            name: item_id for first_item_id, names in item_tables for item_id, name in enumerate(names, first_item_id)
        }

    @field_validator(*_MAX_ROWS_BY_TABLE)
    @classmethod
    def _validate_table(cls, table_rows: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        validate_row_names(table_rows, _MAX_ROWS_BY_TABLE[str(info.field_name)])
        return _order_rows(str(info.field_name), table_rows)

    @field_validator("crew")
    @classmethod
    def _validate_crew(cls, crew: dict[str, CharacterRules]) -> dict[str, CharacterRules]:
        for name in crew:
            require_row_index("character", name, CHARACTER_NAMES)
        if len(crew) != len(CHARACTER_NAMES):
            raise ValueError(f"needs a stat line for each of {', '.join(CHARACTER_NAMES)}")
        return _order_rows("crew", crew)

    @model_validator(mode="after")
    def _validate_row_references(self) -> Self:
        if not any(faction.enabled for faction in self.factions.values()):
            raise ValueError("factions: at least one must be enabled")
        item_names = [*self.weapons, *self.upgrades, *self.stars, *ROLE_NAMES]
        if duplicate_names := [name for name in self.item_ids if item_names.count(name) > 1]:
            raise ValueError(f"{duplicate_names[0]!r} names two things among weapons, upgrades, stars and crew roles")
        crew_guns = [name for name, weapon in self.weapons.items() if weapon.delivery == "crew_gun"]
        validate_references("sidearm", "crew gun", [self.sidearm], crew_guns)
        armouries = [*self.factions, ANY_NAME]
        for key, table_rows in (("weapons", self.weapons), ("upgrades", self.upgrades)):
            for name, row in table_rows.items():
                validate_references(f"{key}.{name}", "faction", [row.faction], armouries)
        for name, star_rules in self.stars.items():
            validate_references(f"stars.{name}", "faction", [star_rules.faction], self.factions)
            validate_references(f"stars.{name}", "upgrade", star_rules.built_in, self.upgrades)
        stock_names = [name for name in item_names if name not in self.stars]
        for name, faction in self.factions.items():
            validate_references(f"factions.{name}.stock", "weapon, upgrade or role", faction.stock, stock_names)
        validate_abilities(self.abilities, {key: row.abilities for key, row in self.ability_holders.items()})
        return self


def require_row_index(noun: str, name: str, known_names: Mapping[str, Any] | tuple[str, ...] | list[str]) -> int:
    """Return the index of `name` in `known_names`, or raise `ValueError` that suggests the closest `noun`."""
    if name not in known_names:
        raise ValueError(format_unknown_name(noun, name, known_names))
    return list(known_names).index(name)


def validate_references(key: str, noun: str, referenced_names: Any, known_names: Any) -> None:
    """Raise `ValueError` that names `key` if any of `referenced_names` is not in `known_names`."""
    for name in referenced_names:
        if name not in known_names:
            raise ValueError(f"{key}: {format_unknown_name(noun, name, known_names)}")
