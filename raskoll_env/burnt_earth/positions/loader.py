"""Loading the builds, crews and tokens of a JSON position into records."""

from collections.abc import Mapping, Sequence
from typing import Any

from raskoll_env.burnt_earth.conversion import copy_fields_to_record, list_enum_names, to_bit_set, to_hundredths
from raskoll_env.burnt_earth.kernels.ability_state import AbilityState
from raskoll_env.burnt_earth.kernels.catalogue import MAX_MOUNTS, NO_ID, Catalogue, Chassis
from raskoll_env.burnt_earth.kernels.crews import Crew, CrewStatus, dismiss_member, hire_member
from raskoll_env.burnt_earth.kernels.garage import Build
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX, TRACK_OWNER, Terrain, TokenKind, add_token
from raskoll_env.burnt_earth.positions.schema import AbilityStateSchema, BuildSchema, MemberSchema, TokenSchema
from raskoll_env.burnt_earth.schema import ROLE_NAMES, RoadRules, require_row_index
from raskoll_env.core.abilities.use_counts import read_use_counts
from raskoll_env.core.validation.models import Model, validate_model


def parse_position[Schema: Model](schema_class: type[Schema], position: Any) -> Schema:
    """Validate `position` against `schema_class`, and return the model or raise `ValueError`."""
    return validate_model(schema_class, dict(position) if isinstance(position, Mapping) else position, "position")


def _require_optional_index(noun: str, name: str | None, table_rows: Any) -> int:
    return NO_ID if name is None else require_row_index(noun, name, table_rows)


def _require_weapon_id(rules: RoadRules, name: str | None, noun: str, *allowed_deliveries: str) -> int:
    weapon_id = _require_optional_index("weapon", name, rules.weapons)
    if name is not None and rules.weapons[name].delivery not in allowed_deliveries:
        raise ValueError(f"{name} is not a {noun}")
    return weapon_id


def load_build(rules: RoadRules, schema: BuildSchema, build: Build) -> None:
    """Write `schema` into the record `build`, or raise `ValueError` for an unknown or unmountable item."""
    build.faction = _require_optional_index("faction", schema.faction, rules.factions)
    build.chassis = _require_optional_index("chassis", schema.faction and schema.chassis, list_enum_names(Chassis))
    build.star = _require_optional_index("star", schema.star, rules.stars)
    build.upgrades = to_bit_set(_require_optional_index("upgrade", name, rules.upgrades) for name in schema.upgrades)
    for mount in range(MAX_MOUNTS):
        name = schema.mounts[mount] if mount < len(schema.mounts) else None
        build.mounts[mount] = _require_optional_index("weapon", name, rules.weapons)
        if name is not None and rules.weapons[name].is_carried:
            raise ValueError(f"{name} is carried by crew, and cannot be mounted")


def load_members(rules: RoadRules, catalogue: Catalogue, member_schemas: Sequence[MemberSchema], crew: Crew) -> None:
    """Write `member_schemas` into `crew`, leaving unlisted roles vacant. An invalid member raises `ValueError`."""
    schema_by_role = {schema.role: schema for schema in member_schemas}
    if len(schema_by_role) < len(member_schemas):
        raise ValueError("a crew has only one member in each role")
    for role, name in enumerate(ROLE_NAMES):
        member = crew.members[role]
        if (schema := schema_by_role.get(name)) is None:
            dismiss_member(member)
            continue
        hire_member(catalogue, member, role)
        for stat, stat_value in schema.stats.model_dump(exclude_none=True).items():
            setattr(member.stats, stat, stat_value)
        member.status, member.rerolls = CrewStatus[schema.status.upper()], schema.rerolls
        is_out_of_action = member.status == CrewStatus.OUT_OF_ACTION
        member.health = member.stats.health * (not is_out_of_action) if schema.health is None else schema.health
        if member.health > member.stats.health or is_out_of_action != (member.health == 0):
            status = f"is {schema.status}, with a Health of at most {member.stats.health}"
            raise ValueError(f"the {name} {status}, so it cannot have {member.health}")
        if "gun" in schema.model_fields_set:
            member.gun = _require_weapon_id(rules, schema.gun, "crew gun", "crew_gun")
        member.blade = _require_weapon_id(rules, schema.blade, "melee weapon", "melee")


def load_ability_state(rules: RoadRules, schema: AbilityStateSchema, label: str, ability_state: AbilityState) -> None:
    """Write `schema` into `ability_state`, or raise `ValueError` that starts with `label` for an invalid use count."""
    ability_state.use_counts = read_use_counts(rules.abilities, schema, label)
    copy_fields_to_record(schema, ability_state)


def load_tokens(rules: RoadRules, token_schemas: Sequence[TokenSchema], terrain: Terrain) -> None:
    """Add `token_schemas` to a `terrain` that has none, or raise `ValueError` for an invalid token."""
    for schema in token_schemas:
        x, y, radius = map(to_hundredths, (*schema.at, schema.radius))
        if not (0 <= x <= terrain.width and 0 <= y <= terrain.depth):
            raise ValueError(f"the {schema.kind} at {list(schema.at)} is off the table")
        if schema.owner is not None and schema.owner >= rules.seats:
            raise ValueError(f"a token's owner is {schema.owner}, but there is no such seat")
        default_owner = NO_INDEX if schema.added else TRACK_OWNER
        owner_seat = default_owner if schema.owner is None else schema.owner
        token = add_token(terrain, TokenKind[schema.kind.upper()], x, y, radius, owner_seat)
        token.crossed = schema.crossed
        token.weapon = _require_weapon_id(rules, schema.weapon, "dropped weapon", "oil", "barrel")
