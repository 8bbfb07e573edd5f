"""Packing `RoadRules` into the `Catalogue` record, and empty builds into an opening position."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from raskoll_env.burnt_earth.conversion import copy_fields_to_record, get_row_index, list_enum_names, to_bit_set
from raskoll_env.burnt_earth.kernels.catalogue import (
    MAX_MOUNTS,
    NO_ID,
    ROLE_COUNT,
    Catalogue,
    Chassis,
    Delivery,
    Effect,
    Perks,
    ShoppingList,
    Trait,
    Weapon,
)
from raskoll_env.burnt_earth.kernels.crews import Crew, dismiss_member
from raskoll_env.burnt_earth.kernels.garage import Build
from raskoll_env.burnt_earth.schema import CHARACTER_NAMES, ROLE_NAMES, PerkRules, RoadRules, WeaponRules
from raskoll_env.burnt_earth.scripted.ability_values import estimate_ability_value
from raskoll_env.core.abilities.packing import pack_abilities, pack_ability_set


def clear_build_and_crew(build: Build, crew: Crew) -> None:
    """Set zero-filled `build` and `crew` records to no faction, no weapons and no members."""
    build.faction = build.chassis = build.star = NO_ID
    for mount in range(MAX_MOUNTS):
        build.mounts[mount] = NO_ID
    for role in range(ROLE_COUNT):
        dismiss_member(crew.members[role])


def pack_catalogue(rules: RoadRules, catalogue: Catalogue, is_campaign: bool = False) -> None:
    """Write `rules` into a zero-filled `catalogue`. `is_campaign` puts `campaign_only` upgrades on sale."""
    copy_fields_to_record(rules, catalogue)
    has_sidearm = rules.weapons[rules.sidearm].enabled
    catalogue.sidearm = get_row_index(rules.sidearm, rules.weapons) if has_sidearm else NO_ID
    catalogue.uses_attacker_stat = rules.to_hit == "combined"
    for effect_type in Effect:
        catalogue.effect_caps[effect_type] = int(effect_type.bounds[1])
    for index, name in enumerate(CHARACTER_NAMES):
        copy_fields_to_record(rules.crew[name], catalogue.characters[index])
    for index, weapon in enumerate(rules.weapons.values()):
        record = catalogue.weapons[index]
        copy_fields_to_record(weapon, record)
        if not weapon.has_close_damage:
            record.close_range = record.close_damage = 0
        record.delivery = Delivery[weapon.delivery.upper()]
        record.traits = to_bit_set(Trait[trait.upper()] for trait in weapon.traits)
        _pack_row_abilities(rules, weapon, record)
    for index, upgrade in enumerate(rules.upgrades.values()):
        _pack_perks(rules, upgrade, catalogue.upgrades[index])
    for index, faction in enumerate(rules.factions.values()):
        catalogue.enabled_factions |= faction.enabled << index
        copy_fields_to_record(faction, catalogue.factions[index].stats)
        _pack_perks(rules, faction, catalogue.factions[index].perks)
        pack_shopping_list(rules, faction.chassis, faction.stock, catalogue.factions[index].stock)
    for index, star_rules in enumerate(rules.stars.values()):
        copy_fields_to_record(star_rules, catalogue.stars[index].stats)
        _pack_perks(rules, star_rules, catalogue.stars[index].perks)
        built_in_upgrades = {name for name in star_rules.built_in if rules.upgrades[name].enabled}
        catalogue.stars[index].built_in = to_bit_set(get_row_index(name, rules.upgrades) for name in built_in_upgrades)
    _pack_shop_items(rules, catalogue, is_campaign)
    pack_abilities(rules.abilities, catalogue.abilities)


def _pack_row_abilities(rules: RoadRules, row: PerkRules | WeaponRules, record: Perks | Weapon) -> None:
    record.abilities = pack_ability_set(rules.abilities, row.abilities)
    record.ability_value = estimate_ability_value([rules.abilities[name] for name in row.abilities])


def _pack_perks(rules: RoadRules, row: PerkRules, perks: Perks) -> None:
    copy_fields_to_record(row, perks)
    _pack_row_abilities(rules, row, perks)
    for name, effect_amount in row.effects.items():
        perks.effects[Effect[name.upper()]] = effect_amount


def pack_shopping_list(rules: RoadRules, chassis: str, item_names: Sequence[str], shopping_list: ShoppingList) -> None:
    """Write `chassis` and the item ids of `item_names` into `shopping_list`."""
    shopping_list.chassis, shopping_list.length = Chassis[chassis.upper()], len(item_names)
    item_ids = rules.item_ids
    for index, name in enumerate(item_names):
        shopping_list.item_ids[index] = item_ids[name]


def _pack_shop_items(rules: RoadRules, catalogue: Catalogue, is_campaign: bool) -> None:
    item_rows: dict[str, Any] = {**rules.weapons, **rules.upgrades, **rules.stars}
    for name, item_id in rules.item_ids.items():
        shop_item = catalogue.shop_items[item_id]
        if name in ROLE_NAMES:
            shop_item.for_sale, shop_item.faction, shop_item.chassis = True, NO_ID, NO_ID
            shop_item.cost = rules.passenger_cost if name == "passenger" else rules.recruit_cost
            continue
        row = item_rows[name]
        shop_item.for_sale = row.enabled and (is_campaign or not getattr(row, "campaign_only", False))
        shop_item.cost, shop_item.faction = row.cost, get_row_index(row.faction, rules.factions)
        shop_item.chassis = get_row_index(getattr(row, "chassis", None), list_enum_names(Chassis))


@dataclass(frozen=True)
class _RulesKey:
    """Makes `rules` hashable, by their JSON."""

    rules_json: str
    rules: Any = field(compare=False)


def cache_rule_records[RulesT: RoadRules, RecordT](
    build_record: Callable[[RulesT], RecordT],
) -> Callable[[RulesT], RecordT]:
    """Return `build_record` with a cache of its latest results. Callers must not modify a returned record."""
    build_cached_record = lru_cache(maxsize=16)(lambda key: build_record(key.rules))
    return lambda rules: build_cached_record(_RulesKey(rules.model_dump_json(), rules))
