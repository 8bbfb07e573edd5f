"""Schemas of the builds, crews and tokens in a position, and their conversion from records to JSON."""

import operator
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from raskoll_env.burnt_earth.conversion import (
    Inches,
    Name,
    Point,
    get_row_name,
    list_enum_names,
    make_enum_name_type,
    read_fields_from_record,
    select_by_bits,
    to_inches,
)
from raskoll_env.burnt_earth.kernels.ability_state import AbilityState
from raskoll_env.burnt_earth.kernels.catalogue import MAX_DAMAGE, MAX_FOOT_MOVE, MAX_MOUNTS, MAX_UPGRADES, Chassis, Role
from raskoll_env.burnt_earth.kernels.crews import MAX_REROLLS, MAX_SCRAP, Crew, CrewStatus
from raskoll_env.burnt_earth.kernels.garage import Build
from raskoll_env.burnt_earth.kernels.terrain import TRACK_OWNER, Terrain, TokenKind
from raskoll_env.burnt_earth.schema import ROLE_NAMES, CharacterRules, ChassisName, RoadRules
from raskoll_env.core.abilities.terms import MAX_ABILITIES
from raskoll_env.core.abilities.use_counts import UseCounts, write_use_counts
from raskoll_env.core.kernel.step_context import MAX_PLAYERS
from raskoll_env.core.presentation.text_format import JsonObject, get_enum_name
from raskoll_env.core.validation.models import Model, StrictInteger
from raskoll_env.core.validation.names import to_snake_case

MAX_TOKEN_RADIUS = 6

SeatIndex = Annotated[StrictInteger, Field(ge=0, lt=MAX_PLAYERS)]
ScrapAmount = Annotated[StrictInteger, Field(ge=0, le=MAX_SCRAP)]
TargetNumber = Annotated[StrictInteger, Field(ge=2, le=6)]
StatusName: Any = make_enum_name_type(status for status in CrewStatus if status != CrewStatus.ABSENT)
TokenKindName: Any = make_enum_name_type(TokenKind)


def _normalize_role_name(role: Any) -> Any:
    return "passenger" if to_snake_case(role) == "mechanic" else role


RoleName: Any = Annotated[make_enum_name_type(Role), BeforeValidator(_normalize_role_name)]


def define_optional_key(default_value: Any, **bounds: int) -> Any:
    """Return the field of a key that only abilities set, and that a written position omits while it is zero."""
    return Field(default_value, exclude_if=operator.not_, **bounds)  # type: ignore[call-overload]


def validate_known_keys[Schema: Model](schema_class: type[Schema], document: JsonObject) -> Schema:
    """Return the model of those keys of `document` that `schema_class` has."""
    return schema_class.model_validate({key: document[key] for key in schema_class.model_fields if key in document})


class AbilityStateSchema(Model):
    """What abilities have stored for a rig or a character."""

    uses_this_game: UseCounts = define_optional_key({})
    uses_this_round: UseCounts = define_optional_key({})
    absorbed_damage: StrictInteger = define_optional_key(0, ge=0, le=MAX_ABILITIES * MAX_DAMAGE)


class StatsSchema(Model):
    """A crew member's stats. Each omitted stat is that of the member's role."""

    move: Annotated[StrictInteger, Field(ge=1, le=MAX_FOOT_MOVE)] | None = None
    health: Annotated[StrictInteger, Field(ge=1, le=MAX_DAMAGE)] | None = None
    aim: TargetNumber | None = None
    melee: TargetNumber | None = None
    salvage: TargetNumber | None = None


class MemberSchema(Model):
    """A crew member in a position."""

    role: RoleName
    status: StatusName = "fit"
    health: Annotated[StrictInteger, Field(ge=0, le=MAX_DAMAGE)] | None = None  # default: full, or 0 if Out of Action
    gun: Name | None = None  # default: the sidearm; an explicit `None` is no gun
    blade: Name | None = None
    rerolls: Annotated[StrictInteger, Field(ge=0, le=MAX_REROLLS)] = 0
    stats: StatsSchema = StatsSchema()


MemberSchemas = Annotated[tuple[MemberSchema, ...], Field(max_length=len(Role))]


class BuildSchema(Model):
    """A rig's build in a position. Purchase restrictions do not apply to it."""

    faction: Name | None  # `None` until it is chosen
    chassis: ChassisName | None = "light_racer"
    star: Name | None = None
    mounts: Annotated[tuple[Name | None, ...], Field(max_length=MAX_MOUNTS)] = ()
    upgrades: Annotated[tuple[Name, ...], Field(max_length=MAX_UPGRADES)] = ()


class TokenSchema(Model):
    """A token in a position."""

    kind: TokenKindName
    at: Point
    radius: Annotated[Inches, Field(ge=0.1, le=MAX_TOKEN_RADIUS)] = 1
    added: bool | None = None  # whether it was added in play, and so can be evicted; implied by `owner`
    owner: SeatIndex | None = None
    weapon: Name | None = None  # the weapon that placed it
    crossed: Annotated[StrictInteger, Field(ge=-1, le=30_000)] = 0


def dump_build(rules: RoadRules, build: Build) -> dict[str, Any]:
    """Return `build` as a JSON object of `BuildSchema`."""
    return {
        "faction": get_row_name(build.faction, rules.factions),
        "chassis": get_row_name(build.chassis, list_enum_names(Chassis)),
        "star": get_row_name(build.star, rules.stars),
        "mounts": [get_row_name(build.mounts[mount], rules.weapons) for mount in range(MAX_MOUNTS)],
        "upgrades": select_by_bits(build.upgrades, rules.upgrades),
    }


def dump_members(rules: RoadRules, crew: Crew) -> list[dict[str, Any]]:
    """Return the members of `crew` that are not absent, as JSON objects of `MemberSchema`."""
    named_members = ((name, crew.members[role]) for role, name in enumerate(ROLE_NAMES))
    return [
        {
            "role": name,
            "status": get_enum_name(CrewStatus, member.status),
            "health": member.health,
            "gun": get_row_name(member.gun, rules.weapons),
            "blade": get_row_name(member.blade, rules.weapons),
            "rerolls": member.rerolls,
            "stats": read_fields_from_record(CharacterRules, member.stats),
        }
        for name, member in named_members
        if member.status != CrewStatus.ABSENT
    ]


def dump_ability_state(
    rules: RoadRules, schema_class: type[AbilityStateSchema], ability_state: AbilityState
) -> dict[str, Any]:
    """Return the keys of `schema_class` that are not zero in `ability_state`."""
    use_counts = write_use_counts(rules.abilities, ability_state.use_counts)
    return use_counts | read_fields_from_record(schema_class, ability_state)


def dump_tokens(rules: RoadRules, terrain: Terrain) -> list[dict[str, Any]]:
    """Return the tokens of `terrain` as JSON objects of `TokenSchema`, omitting optional keys that are unset."""
    token_objects = []
    for token in (terrain.tokens[index] for index in range(terrain.token_count)):
        optional_keys = {
            "added": token.owner != TRACK_OWNER or None,
            "owner": token.owner if token.owner >= 0 else None,
            "weapon": get_row_name(token.weapon, rules.weapons),
            "crossed": token.crossed or None,
        }
        token_objects.append(
            {
                "kind": get_enum_name(TokenKind, token.kind),
                "at": [to_inches(token.x), to_inches(token.y)],
                "radius": to_inches(token.radius),
            }
            | {key: value for key, value in optional_keys.items() if value is not None}
        )
    return token_objects
