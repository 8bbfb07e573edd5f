"""Building a rig: which purchases are legal, and the stats and effects of a build."""

from enum import IntEnum
from typing import Annotated

from raskoll_env.burnt_earth.kernels.catalogue import (
    CHASSIS_COUNT,
    EFFECT_COUNT,
    FIRST_RECRUIT,
    FIRST_STAR,
    FIRST_UPGRADE,
    ITEM_COUNT,
    MAX_MOUNTS,
    MAX_UPGRADES,
    NO_ID,
    ROLE_COUNT,
    Catalogue,
    Delivery,
    Perks,
    RigStats,
    Role,
    ShoppingList,
    is_mounted,
)
from raskoll_env.burnt_earth.kernels.crews import Crew, CrewStatus, dismiss_member, hire_member
from raskoll_env.core.jit.records import Int8, Int16, Int32, Record, Row, kernel
from raskoll_env.core.jit.simd import LANE_COUNT, load_field, pack_lane_bits
from raskoll_env.core.jit.stack_allocation import define_stack_allocator
from raskoll_env.core.kernel.bits import find_lowest_bit, has_bit
from raskoll_env.core.kernel.dice import roll_index, roll_set_bit
from raskoll_env.core.kernel.step_context import StepContext

PERK_SOURCE_COUNT = 2 + MAX_UPGRADES  # the faction, the star, then each upgrade


class Build(Record):
    """A rig's equipment. `faction`, `chassis` and `star` are indices, or `NONE`."""

    upgrades: Int32  # bit set of the purchased upgrades
    faction: Int8
    chassis: Int8
    star: Int8
    mounts: Annotated[Row[Int8], MAX_MOUNTS]  # weapon ids, or `NONE`


class EffectTotals(Record):
    """Scratch space for summing effects before they are clamped."""

    amounts: Annotated[Row[Int16], EFFECT_COUNT]


allocate_effect_totals = define_stack_allocator(EffectTotals)


class PurchaseError(IntEnum):
    """The reason that an item cannot be bought, or `NONE` if it can."""

    NONE = 0
    NOT_FOR_SALE = 1
    OTHER_ARMOURY = 2
    WRONG_CHASSIS = 3
    ALREADY_OWNED = 4
    NO_MOUNT = 5
    NO_CARRIER = 6
    STAR_TAKEN = 7
    OVER_BUDGET = 8


@kernel
def reset_build(catalogue: Catalogue, build: Build, crew: Crew, faction: int) -> None:
    """Reset `build` and `crew` to `faction` with no chassis, a Driver, a Gunner and the full budget."""
    build.faction, build.chassis, build.star, build.upgrades = faction, NO_ID, NO_ID, 0
    for mount in range(MAX_MOUNTS):
        build.mounts[mount] = NO_ID
    crew.scrap = catalogue.budget
    hire_member(catalogue, crew.members[Role.DRIVER.value], Role.DRIVER)
    hire_member(catalogue, crew.members[Role.GUNNER.value], Role.GUNNER)
    dismiss_member(crew.members[Role.PASSENGER.value])


@kernel
def find_free_mount(catalogue: Catalogue, build: Build) -> int:
    """Return the index of the first empty mount of `build`, or `NONE`."""
    for mount in range(catalogue.mounts):
        if build.mounts[mount] == NO_ID:
            return mount
    return NO_ID


@kernel
def find_eligible_carriers(catalogue: Catalogue, crew: Crew, weapon_id: int) -> int:
    """Return the bit set of the roles that can take the crew weapon `weapon_id`.

    A member carries one melee weapon and one gun. A gun replaces the sidearm, but no other gun.
    """
    carrier_mask = 0
    for role in range(ROLE_COUNT):
        member = crew.members[role]
        if catalogue.weapons[weapon_id].delivery == Delivery.MELEE:
            is_free = member.blade == NO_ID
        else:
            is_free = member.gun != weapon_id and (member.gun == NO_ID or member.gun == catalogue.sidearm)
        carrier_mask |= (is_free and member.status != CrewStatus.ABSENT) << role
    return carrier_mask


@kernel
def _fits_chassis(catalogue: Catalogue, weapon_id: int, chassis: int) -> bool:
    if weapon_id == NO_ID:
        return True
    return catalogue.shop_items[weapon_id].chassis == NO_ID or catalogue.shop_items[weapon_id].chassis == chassis


@kernel
def _is_in_armoury(item_faction: int, build: Build) -> bool:
    return (item_faction == NO_ID) | (item_faction == build.faction)


@kernel
def get_upgrades(catalogue: Catalogue, build: Build) -> int:
    """Return the bit set of the upgrades of `build`, including those built into its Star Driver's rig."""
    return build.upgrades | (0 if build.star == NO_ID else catalogue.stars[build.star].built_in)


@kernel
def check_purchase(catalogue: Catalogue, build: Build, crew: Crew, item_id: int, stars_taken: int) -> PurchaseError:
    """Return the reason that `build` and `crew` cannot buy `item_id`, or `PurchaseError.NONE`.

    `stars_taken` is the bit set of the factions whose Star Driver is unavailable.
    """
    shop_item = catalogue.shop_items[item_id]
    if not shop_item.for_sale:
        return PurchaseError.NOT_FOR_SALE
    if not _is_in_armoury(shop_item.faction, build):
        return PurchaseError.OTHER_ARMOURY
    if item_id >= FIRST_RECRUIT:
        if crew.members[item_id - FIRST_RECRUIT].status != CrewStatus.ABSENT:
            return PurchaseError.ALREADY_OWNED
    elif item_id >= FIRST_STAR:
        if build.star != NO_ID or has_bit(stars_taken, build.faction):
            return PurchaseError.STAR_TAKEN
        for mount in range(MAX_MOUNTS):
            if not _fits_chassis(catalogue, build.mounts[mount], shop_item.chassis):
                return PurchaseError.WRONG_CHASSIS
    elif item_id >= FIRST_UPGRADE:
        if has_bit(get_upgrades(catalogue, build), item_id - FIRST_UPGRADE):
            return PurchaseError.ALREADY_OWNED
    elif not _fits_chassis(catalogue, item_id, build.chassis):
        return PurchaseError.WRONG_CHASSIS
    elif is_mounted(catalogue.weapons[item_id]):
        if find_free_mount(catalogue, build) == NO_ID:
            return PurchaseError.NO_MOUNT
    elif not find_eligible_carriers(catalogue, crew, item_id):
        return PurchaseError.NO_CARRIER
    return PurchaseError.OVER_BUDGET if shop_item.cost > crew.scrap else PurchaseError.NONE


@kernel
def find_purchasable_items(catalogue: Catalogue, build: Build, crew: Crew, stars_taken: int) -> int:
    """Return the bit set of the item ids that `check_purchase` accepts."""
    purchasable_mask = candidate_mask = 0
    for first_item_id in range(0, ITEM_COUNT, LANE_COUNT):  # a SIMD filter by price and faction rejects most items
        is_affordable = load_field(catalogue.shop_items, "cost", first_item_id) <= crew.scrap
        for_sale = load_field(catalogue.shop_items, "for_sale", first_item_id)
        is_in_armoury = _is_in_armoury(load_field(catalogue.shop_items, "faction", first_item_id), build)
        candidate_mask |= pack_lane_bits(for_sale & is_affordable & is_in_armoury) << first_item_id
    while candidate_mask:
        item_id, candidate_mask = find_lowest_bit(candidate_mask), candidate_mask & (candidate_mask - 1)
        purchasable_mask |= (
            check_purchase(catalogue, build, crew, item_id, stars_taken) == PurchaseError.NONE
        ) << item_id
    return purchasable_mask


@kernel
def is_crew_weapon(catalogue: Catalogue, item_id: int) -> bool:
    """Return whether `item_id` is a weapon that a crew member carries."""
    return item_id < FIRST_UPGRADE and not is_mounted(catalogue.weapons[item_id])


@kernel
def find_default_carrier(catalogue: Catalogue, crew: Crew, item_id: int) -> int:
    """Return the role that receives `item_id` by default, or `NONE` if no member can carry it.

    A gun goes to the Gunner and a melee weapon to the Passenger, or else to the next eligible role.
    """
    if not is_crew_weapon(catalogue, item_id):
        return NO_ID
    is_melee = catalogue.weapons[item_id].delivery == Delivery.MELEE
    preferred_role = Role.PASSENGER.value if is_melee else Role.GUNNER.value
    for offset in range(ROLE_COUNT):
        if has_bit(find_eligible_carriers(catalogue, crew, item_id), (preferred_role + offset) % ROLE_COUNT):
            return (preferred_role + offset) % ROLE_COUNT
    return NO_ID


@kernel
def buy_item(catalogue: Catalogue, build: Build, crew: Crew, item_id: int, carrier: int) -> None:
    """Pay for `item_id`, which `check_purchase` must accept, and equip it. A crew weapon goes to the role `carrier`."""
    crew.scrap -= catalogue.shop_items[item_id].cost
    if item_id >= FIRST_RECRUIT:
        hire_member(catalogue, crew.members[item_id - FIRST_RECRUIT], item_id - FIRST_RECRUIT)
    elif item_id >= FIRST_STAR:
        build.star, build.chassis = item_id - FIRST_STAR, catalogue.shop_items[item_id].chassis
    elif item_id >= FIRST_UPGRADE:
        build.upgrades |= 1 << (item_id - FIRST_UPGRADE)
    elif is_mounted(catalogue.weapons[item_id]):
        build.mounts[find_free_mount(catalogue, build)] = item_id
    elif catalogue.weapons[item_id].delivery == Delivery.MELEE:
        crew.members[carrier].blade = item_id
    else:
        crew.members[carrier].gun = item_id


@kernel
def buy_shopping_list(catalogue: Catalogue, build: Build, crew: Crew, shopping_list: ShoppingList) -> None:
    """Take the chassis of `shopping_list` and buy its items in order, skipping any illegal purchase."""
    build.chassis = shopping_list.chassis
    for index in range(shopping_list.length):
        item_id = shopping_list.item_ids[index]
        if check_purchase(catalogue, build, crew, item_id, 0) == PurchaseError.NONE:
            buy_item(catalogue, build, crew, item_id, find_default_carrier(catalogue, crew, item_id))


@kernel
def buy_random_items(context: StepContext, catalogue: Catalogue, build: Build, crew: Crew, stars_taken: int) -> None:
    """Choose a random chassis, then buy random items. Stopping is as likely as each legal purchase."""
    build.chassis = roll_index(context, CHASSIS_COUNT)
    for _ in range(ITEM_COUNT):
        item_id = roll_set_bit(context, find_purchasable_items(catalogue, build, crew, stars_taken) | 1 << ITEM_COUNT)
        if item_id == ITEM_COUNT:
            break
        carrier = NO_ID
        if is_crew_weapon(catalogue, item_id):
            carrier = roll_set_bit(context, find_eligible_carriers(catalogue, crew, item_id))
        buy_item(catalogue, build, crew, item_id, carrier)


@kernel
def get_rig_stats(catalogue: Catalogue, build: Build) -> RigStats:
    """Return the stat line of the Star Driver of `build`, or of its faction if it has none."""
    if build.star == NO_ID:
        return catalogue.factions[build.faction].stats
    return catalogue.stars[build.star].stats


@kernel
def get_perk_sources(catalogue: Catalogue, build: Build, star_present: bool) -> int:
    """Return the bit set of the active perk sources: bit 0 is the faction, 1 the Star Driver and 2 + n upgrade n.

    A Star Driver's perks are inactive unless `star_present`. They replace the faction's unless `stars_inherit`.
    """
    has_star = build.star != NO_ID and star_present
    has_faction_perks = catalogue.stars_inherit or not has_star
    return has_faction_perks | has_star << 1 | get_upgrades(catalogue, build) << 2


@kernel
def get_perks(catalogue: Catalogue, build: Build, source_index: int) -> Perks:
    """Return the perks of `source_index`, which is a bit index of `get_perk_sources`."""
    if source_index == 0:
        return catalogue.factions[build.faction].perks
    if source_index == 1:
        return catalogue.stars[build.star].perks
    return catalogue.upgrades[source_index - 2]


@kernel
def get_build_abilities(catalogue: Catalogue, build: Build, star_present: bool, includes_star: bool) -> int:
    """Return the ability set of everyone and of the active perk sources, the Star Driver only if `includes_star`."""
    ability_set = catalogue.abilities.everyone + 0
    source_mask = 0 if build.faction == NO_ID else get_perk_sources(catalogue, build, star_present)
    source_mask &= ~((not includes_star) << 1)
    while source_mask:
        ability_set |= get_perks(catalogue, build, find_lowest_bit(source_mask)).abilities
        source_mask &= source_mask - 1
    return ability_set


@kernel
def get_blast_sources(catalogue: Catalogue, build: Build, star_present: bool) -> int:
    """Return the subset of `get_perk_sources` that has a blast. A Star Driver's blast replaces its faction's."""
    source_mask, blast_source_mask = get_perk_sources(catalogue, build, star_present), 0
    while source_mask:
        source_index, source_mask = find_lowest_bit(source_mask), source_mask & (source_mask - 1)
        blast_source_mask |= (get_perks(catalogue, build, source_index).blast_damage > 0) << source_index
    return blast_source_mask & ~1 if has_bit(blast_source_mask, 1) else blast_source_mask


@kernel
def sum_effects(catalogue: Catalogue, build: Build, star_present: bool, effect_amounts: Row[int]) -> None:
    """Write each effect's sum over the active perk sources, clamped to its cap, into `effect_amounts`."""
    source_mask, effect_totals = get_perk_sources(catalogue, build, star_present), allocate_effect_totals().amounts
    while source_mask:
        amounts = get_perks(catalogue, build, find_lowest_bit(source_mask)).effects
        for effect_type in range(EFFECT_COUNT):
            effect_totals[effect_type] += amounts[effect_type]
        source_mask &= source_mask - 1
    for effect_type in range(EFFECT_COUNT):
        effect_totals[effect_type] = min(effect_totals[effect_type], catalogue.effect_caps[effect_type])
    for effect_type in range(EFFECT_COUNT):
        effect_amounts[effect_type] = effect_totals[effect_type]
