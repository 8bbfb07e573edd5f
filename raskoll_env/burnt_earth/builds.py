"""The schema of the builds in a `loadout` list, validated by running the garage kernels in plain Python."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, field_validator

from raskoll_env.burnt_earth.conversion import Name, format_title
from raskoll_env.burnt_earth.kernels.catalogue import NO_ID, Catalogue, Chassis
from raskoll_env.burnt_earth.kernels.crews import Crew
from raskoll_env.burnt_earth.kernels.garage import (
    Build,
    PurchaseError,
    buy_item,
    check_purchase,
    find_default_carrier,
    find_eligible_carriers,
    reset_build,
)
from raskoll_env.burnt_earth.positions.schema import RoleName
from raskoll_env.burnt_earth.rule_packing import pack_catalogue
from raskoll_env.burnt_earth.schema import ROLE_NAMES, ChassisName, RoadRules, require_row_index
from raskoll_env.core.jit.ctypes_records import create_record
from raskoll_env.core.jit.records import memoize
from raskoll_env.core.presentation.text_format import get_enum_name
from raskoll_env.core.rules.schema import define_rule
from raskoll_env.core.validation.errors import prefix_errors
from raskoll_env.core.validation.models import Model, limit_length, validate_model
from raskoll_env.core.validation.names import to_snake_case

MAX_NAME_COUNT = 32


NameList = Annotated[tuple[Name, ...], Field(max_length=MAX_NAME_COUNT)]


class BuildMemberRules(Model):
    """A crew member of a listed build, and the weapons assigned to that member."""

    role: RoleName = define_rule(..., "Who it is")
    weapons: NameList = define_rule((), "What it carries")


class BuildRules(Model):
    """One seat's build in a `loadout` list."""

    faction: Name = define_rule(..., "A name from `factions`")
    chassis: ChassisName | None = define_rule(None, "By default its star's, or else its faction's")
    weapons: NameList = define_rule((), "Names from `weapons`, mounted or carried")
    upgrades: NameList = define_rule((), "Names from `upgrades`")
    crew: Annotated[tuple[BuildMemberRules, ...], limit_length(len(ROLE_NAMES))] = define_rule(
        (), '"passenger" to hire one, or a table for anyone with weapons'
    )
    star: Name | None = define_rule(None, 'A name from `stars`, or "none"')

    @field_validator("crew", mode="before")
    @classmethod
    def _expand_role_names(cls, crew: Any) -> Any:
        if not isinstance(crew, list | tuple):
            return crew
        return [{"role": member} if isinstance(member, str) else member for member in crew]

    @field_validator("star", mode="before")
    @classmethod
    def _parse_none(cls, star_name: Any) -> Any:
        return None if to_snake_case(star_name) in ("", "none") else star_name  # TOML has no null


@memoize
def _get_type_adapter(name_type: Any) -> TypeAdapter[Any]:
    return TypeAdapter(name_type)


def parse_loadout(loadout: Any, name_type: Any, max_seats: int) -> Any:
    """Validate `loadout` as a name of `name_type` or a list of at most `max_seats` builds, and return it.

    Choosing the form first avoids Pydantic's union error, which reports one failure for each form.
    """
    if not isinstance(loadout, list | tuple):
        return _get_type_adapter(name_type).validate_python(loadout)
    if len(loadout) > max_seats:
        raise ValueError(f"lists {len(loadout)} builds, over the limit of {max_seats}")
    return [validate_model(BuildRules, build, f"build {seat}") for seat, build in enumerate(loadout)]


def infer_player_count(rule_changes: dict[str, Any], max_seats: int) -> dict[str, int]:
    """Return `{"players": n}` if `rule_changes` sets `loadout` to a list of n builds, and otherwise `{}`."""
    builds = rule_changes.get("loadout")
    return {"players": min(max(len(builds), 2), max_seats)} if isinstance(builds, list | tuple) else {}


def validate_loadout(rules: RoadRules, loadout: str | Sequence[BuildRules], is_campaign: bool = False) -> None:
    """Raise `ValueError` unless `loadout` is a name or has one legal build for each seat."""
    if isinstance(loadout, str):
        return
    if len(loadout) != rules.seats:
        raise ValueError(f"loadout lists {len(loadout)} builds for {rules.seats} players")
    pack_catalogue(rules, catalogue := create_record(Catalogue), is_campaign)
    assemble_builds(rules, loadout, catalogue, [(create_record(Build), create_record(Crew)) for _ in loadout])


def assemble_builds(
    rules: RoadRules,
    loadout: str | Sequence[BuildRules],
    catalogue: Catalogue,
    seat_records: Sequence[tuple[Build, Crew]],
) -> None:
    """Write each build of `loadout` into its pair of `seat_records`. A named loadout writes nothing."""
    stars_taken = 0
    for seat, build_rules in enumerate(() if isinstance(loadout, str) else loadout):
        build, crew = seat_records[seat]
        with prefix_errors(f"loadout.{seat} is an illegal build"):
            assemble_build(rules, build_rules, catalogue, build, crew, stars_taken)
        stars_taken |= (build.star != NO_ID) << build.faction


def assemble_build(
    rules: RoadRules, build_rules: BuildRules, catalogue: Catalogue, build: Build, crew: Crew, stars_taken: int = 0
) -> None:
    """Buy the items of `build_rules` into `build` and `crew`.

    Args:
        rules: The rules that name the items.
        build_rules: The build as the user wrote it.
        catalogue: The packed `rules`.
        build: The record that receives the rig.
        crew: The record that receives the crew and the remaining Scrap.
        stars_taken: Bit set of the factions whose Star Driver is unavailable.

    Raises:
        ValueError: The build is illegal. The message gives the reason.
    """
    faction = require_row_index("faction", build_rules.faction, rules.factions)
    if not rules.factions[build_rules.faction].enabled:
        raise ValueError(f"faction {build_rules.faction!r} is not enabled")
    reset_build(catalogue, build, crew, faction)
    build.chassis = Chassis[_resolve_chassis(rules, build_rules).upper()]
    purchases, item_ids = list(_iterate_purchases(rules, build_rules)), rules.item_ids
    for name, role in purchases:
        item_id = item_ids[name]
        if name == rules.sidearm and role is not None:
            continue
        error = check_purchase(catalogue, build, crew, item_id, stars_taken)
        carrier = find_default_carrier(catalogue, crew, item_id) if role is None else ROLE_NAMES.index(role)
        if role and not error and not find_eligible_carriers(catalogue, crew, item_id) >> carrier & 1:
            error = PurchaseError.NO_CARRIER
        if error == PurchaseError.OVER_BUDGET:
            total_cost = sum(catalogue.shop_items[item_ids[item_name]].cost for item_name, _ in purchases)
            raise ValueError(f"it costs {total_cost} Scrap, over the budget of {catalogue.budget}")
        if error:
            raise ValueError(f"{name}: {_format_purchase_error(rules, error, name, catalogue, build)}")
        buy_item(catalogue, build, crew, item_id, carrier)


def _resolve_chassis(rules: RoadRules, build_rules: BuildRules) -> str:
    if build_rules.star is None:
        return str(build_rules.chassis or rules.factions[build_rules.faction].chassis)
    require_row_index("star", build_rules.star, rules.stars)
    star_chassis = rules.stars[build_rules.star].chassis
    if build_rules.chassis not in (None, star_chassis):
        raise ValueError(f"{build_rules.star} drives a {star_chassis} chassis, not a {build_rules.chassis}")
    return str(star_chassis)


def _iterate_purchases(rules: RoadRules, build_rules: BuildRules) -> Iterator[tuple[str, str | None]]:
    """Yield each item's name, with the role of its carrier if the build assigns one."""
    crew_roles = [member.role for member in build_rules.crew]
    if len(set(crew_roles)) < len(crew_roles):
        raise ValueError("crew names a role twice; a rig has one of each")
    if build_rules.star:
        yield build_rules.star, None
    if "passenger" in crew_roles:
        yield "passenger", None
    for name in build_rules.upgrades:
        require_row_index("upgrade", name, rules.upgrades)
        yield name, None
    for member in build_rules.crew:
        for name in member.weapons:
            require_row_index("weapon", name, rules.weapons)
            if not rules.weapons[name].is_carried:
                raise ValueError(f"{name} is mounted, so the {member.role} cannot carry it")
            yield name, member.role
    for name in build_rules.weapons:
        require_row_index("weapon", name, rules.weapons)
        yield name, ROLE_NAMES[0] if name == rules.sidearm else None


def _format_purchase_error(
    rules: RoadRules, error: PurchaseError, name: str, catalogue: Catalogue, build: Build
) -> str:
    shop_item, faction_names = catalogue.shop_items[rules.item_ids[name]], list(rules.factions)
    match error:
        case PurchaseError.NOT_FOR_SALE if name in rules.upgrades and rules.upgrades[name].enabled:
            return "only a campaign sells it"
        case PurchaseError.NOT_FOR_SALE:
            return "it is not enabled"
        case PurchaseError.OTHER_ARMOURY:
            item_faction, build_faction = (
                format_title(faction_names[shop_item.faction]),
                format_title(faction_names[build.faction]),
            )
            return f"it belongs to another faction's armoury: the {item_faction}, not the {build_faction}"
        case PurchaseError.WRONG_CHASSIS if shop_item.chassis != NO_ID:
            item_chassis, build_chassis = (
                get_enum_name(Chassis, shop_item.chassis),
                get_enum_name(Chassis, build.chassis),
            )
            return f"it fits a {item_chassis} chassis, not a {build_chassis}"
        case PurchaseError.NO_MOUNT:
            return f"a rig has only {catalogue.mounts} mounts"
        case PurchaseError.NO_CARRIER:
            return "a crew member carries only one gun and one melee weapon"
        case PurchaseError.STAR_TAKEN:
            return "a faction has only one Star Driver at a time"
    return "the rig has it already"
