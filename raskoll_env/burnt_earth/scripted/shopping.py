"""A greedy shopping policy that maximizes heuristic value per Scrap, using only stats and effects."""

from typing import NamedTuple

import numpy as np

from raskoll_env.burnt_earth.kernels.catalogue import (
    CHASSIS_COUNT,
    EFFECT_COUNT,
    FIRST_RECRUIT,
    FIRST_STAR,
    FIRST_UPGRADE,
    ITEM_COUNT,
    MAX_FACTIONS,
    MAX_MOUNTS,
    MAX_UPGRADES,
    NO_ID,
    ROLE_COUNT,
    Catalogue,
    Delivery,
    Effect,
    Perks,
    RigStats,
    Role,
    Trait,
    Weapon,
    has_trait,
    is_mounted,
)
from raskoll_env.burnt_earth.kernels.combat import NEUTRAL_STAT, compute_target_number
from raskoll_env.burnt_earth.kernels.crews import Crew, CrewMember, CrewStatus
from raskoll_env.burnt_earth.kernels.dice_odds import count_success_faces
from raskoll_env.burnt_earth.kernels.garage import (
    Build,
    PurchaseError,
    check_purchase,
    find_eligible_carriers,
    get_rig_stats,
)
from raskoll_env.burnt_earth.kernels.geometry import INCH
from raskoll_env.burnt_earth.kernels.shop import (
    BUY_OFFSET,
    CHASSIS_OFFSET,
    DONE_OFFSET,
    GIVE_OFFSET,
    JOIN_OFFSET,
    ShopState,
)
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import has_bit
from raskoll_env.core.kernel.dice import D6
from raskoll_env.core.kernel.legal_actions import is_legal_action
from raskoll_env.core.kernel.step_context import StepContext


class ScheduleOutlook(NamedTuple):
    """The number of remaining games of each type, and the Scrap income per game."""

    race_count: int
    arena_count: int  # games of Last Rig Standing
    skirmish_count: int
    income: int


# Each tuple is the value in a race, in an arena and in a Skirmish.
SPEED_VALUE = (60, 12, 0)  # per inch of mean movement
HEALTH_VALUE = (30, 70, 0)
FIREPOWER_VALUE = (60, 200, 0)  # per point of damage a turn at `REFERENCE_RANGE`
FOOT_FIREPOWER_VALUE = (0, 0, 200)  # counted for every member, not only for the best weapon
BLAST_VALUE = (2, 8, 0)  # per point of blast damage
ABILITY_VALUE = (1, 1, 1)  # per unit of `ability_value`
RECRUIT_VALUES = np.array([(150, 150, 150), (40, 80, 120), (12, 30, 150)])  # by role
_VALUES_BY_EFFECT = {
    Effect.MOVE_REROLL: (45, 8, 0),
    Effect.HEAL_BY_ENEMY: (8, 30, 0),
    Effect.HAZARDS_A_TURN: (15, 3, 0),
    Effect.HAZARDS_A_RACE: (3, 0, 0),
    Effect.SKID_REROLL: (25, 8, 0),
    Effect.SURE_SKIDS: (25, 8, 0),
    Effect.IGNORE_DUST: (3, 2, 8),
    Effect.LONG_RANGE_BONUS: (8, 25, 20),
    Effect.FOOT_MOVE: (0, 0, 25),
    Effect.ARMOUR: (20, 50, 0),
    Effect.BOOSTER_DICE: (10, 1, 0),
    Effect.IGNORE_ROUGH: (10, 0, 0),
    Effect.SMOKE: (3, 6, 0),
    Effect.HEAD_START: (6, 0, 0),
    Effect.FLAME_BONUS: (0, 0, 0),  # valued through the weapons, in `_evaluate_item`
    Effect.FIREPROOF_CREW: (1, 4, 3),
    Effect.ALWAYS_IN_COVER: (25, 70, 0),
    Effect.FIELD_REPAIR: (20, 60, 0),
    Effect.OVERTAKE_SPIN: (6, 3, 0),
    Effect.BURNING_TOUCH: (3, 20, 0),
}
EFFECT_VALUES = np.array([_VALUES_BY_EFFECT[effect] for effect in Effect])

# How often a weapon has a target, relative to `Delivery.SHOT`, by delivery.
USABILITY_PERCENT = np.array([100, 115, 120, 65, 10, 25, 25, 100, 50])
REFERENCE_RANGE = 6 * INCH
ONE_USE_PERCENT = 45  # of the value of a reusable weapon
SECONDARY_WEAPON_PERCENT = 10  # of a weapon's value that counts when the rig has a better weapon
SCRAP_VALUE = (8, 8, 8)  # of each unspent Scrap, in `evaluate_garage`
MAX_SAVING_GAMES = 3  # games of income that it saves for a Star Driver


@kernel
def _weight_by_schedule(schedule_outlook: ScheduleOutlook, values_by_mode: tuple[int, int, int]) -> int:
    return (
        schedule_outlook.race_count * values_by_mode[0]
        + schedule_outlook.arena_count * values_by_mode[1]
        + schedule_outlook.skirmish_count * values_by_mode[2]
    )


@kernel
def _estimate_firepower(catalogue: Catalogue, weapon: Weapon, stat: int, flame_bonus: int) -> int:
    """Return the expected damage per turn of `weapon`, in hundredths, for an attacker with `stat`."""
    hit_faces = count_success_faces(compute_target_number(catalogue, max(weapon.hits_on, 1), stat, 0))
    damage = 100 * (weapon.damage + flame_bonus * has_trait(weapon, Trait.FLAME))
    damage += 30 * max(weapon.close_damage - weapon.damage, 0) - 25 * has_trait(weapon, Trait.BACKFIRES)
    damage += 20 * (has_trait(weapon, Trait.IMMOBILISES) or has_trait(weapon, Trait.SPINS_TARGET))
    firepower = damage * hit_faces * int(USABILITY_PERCENT[weapon.delivery]) // (100 * D6)
    firepower = firepower * (REFERENCE_RANGE + min(weapon.range, 2 * REFERENCE_RANGE)) // (2 * REFERENCE_RANGE)
    if has_trait(weapon, Trait.FRONT_ARC):
        firepower = firepower * int(USABILITY_PERCENT[Delivery.CONE.value]) // 100
    if has_trait(weapon, Trait.ONE_USE) or has_trait(weapon, Trait.BREAKS):
        firepower = firepower * ONE_USE_PERCENT // 100
    return firepower


@kernel
def _estimate_member_firepower(catalogue: Catalogue, member: CrewMember, weapon_id: int) -> int:
    if weapon_id == NO_ID or member.status == CrewStatus.ABSENT:
        return 0
    weapon = catalogue.weapons[weapon_id]
    stat = member.stats.melee if weapon.delivery == Delivery.MELEE else member.stats.aim
    return _estimate_firepower(catalogue, weapon, stat, 0)


@kernel
def _sum_flame_bonus(catalogue: Catalogue, build: Build) -> int:
    flame_bonus = 0
    for upgrade in range(MAX_UPGRADES):
        upgrade_bonus = catalogue.upgrades[upgrade].effects[Effect.FLAME_BONUS.value]
        flame_bonus += upgrade_bonus * has_bit(build.upgrades, upgrade)
    return flame_bonus


@kernel
def _find_max_firepower(catalogue: Catalogue, build: Build, crew: Crew, extra_flame_bonus: int) -> int:
    """Return the firepower of the best owned weapon. A rig attacks once a turn, so the others add little."""
    max_firepower, flame_bonus = 0, _sum_flame_bonus(catalogue, build) + extra_flame_bonus
    for mount in range(MAX_MOUNTS):
        if build.mounts[mount] != NO_ID:
            weapon = catalogue.weapons[build.mounts[mount]]
            max_firepower = max(
                max_firepower,
                _estimate_firepower(catalogue, weapon, get_rig_stats(catalogue, build).to_hit, flame_bonus),
            )
    for role in range(ROLE_COUNT):
        max_firepower = max(
            max_firepower, _estimate_member_firepower(catalogue, crew.members[role], crew.members[role].gun)
        )
    return max_firepower


@kernel
def _find_best_carrier(catalogue: Catalogue, crew: Crew, weapon_id: int) -> tuple[int, int]:
    """Return the role that gains the most firepower from `weapon_id`, and that gain."""
    best_role, best_gain = NO_ID, 0
    for role in range(ROLE_COUNT):
        if has_bit(find_eligible_carriers(catalogue, crew, weapon_id), role):
            member = crew.members[role]
            firepower_gain = _estimate_member_firepower(catalogue, member, weapon_id)
            if catalogue.weapons[weapon_id].delivery == Delivery.MELEE:
                firepower_gain += role == Role.PASSENGER  # tie-break: only the Passenger can board
            else:
                firepower_gain -= _estimate_member_firepower(catalogue, member, member.gun)
            if best_role == NO_ID or firepower_gain > best_gain:
                best_role, best_gain = role, firepower_gain
    return best_role, best_gain


@kernel
def _evaluate_weapon(
    catalogue: Catalogue, build: Build, crew: Crew, weapon_id: int, schedule_outlook: ScheduleOutlook
) -> int:
    weapon, foot_gain = catalogue.weapons[weapon_id], 0
    if is_mounted(weapon):
        stat = get_rig_stats(catalogue, build).to_hit
        firepower = _estimate_firepower(catalogue, weapon, stat, _sum_flame_bonus(catalogue, build))
    else:
        role, foot_gain = _find_best_carrier(catalogue, crew, weapon_id)
        if foot_gain <= 0:
            return 0
        firepower = _estimate_member_firepower(catalogue, crew.members[role], weapon_id)
    firepower_gain = max(
        firepower - _find_max_firepower(catalogue, build, crew, 0), firepower * SECONDARY_WEAPON_PERCENT // 100
    )
    return (
        firepower_gain * _weight_by_schedule(schedule_outlook, FIREPOWER_VALUE)
        + foot_gain * _weight_by_schedule(schedule_outlook, FOOT_FIREPOWER_VALUE)
    ) // 100 + weapon.ability_value * _weight_by_schedule(schedule_outlook, ABILITY_VALUE)


@kernel
def _evaluate_perks(perks: Perks, schedule_outlook: ScheduleOutlook) -> int:
    perk_value = perks.blast_damage * _weight_by_schedule(schedule_outlook, BLAST_VALUE)
    perk_value += perks.ability_value * _weight_by_schedule(schedule_outlook, ABILITY_VALUE)
    for effect_type in range(EFFECT_COUNT):
        values_by_mode = EFFECT_VALUES[effect_type, 0], EFFECT_VALUES[effect_type, 1], EFFECT_VALUES[effect_type, 2]
        perk_value += perks.effects[effect_type] * _weight_by_schedule(schedule_outlook, values_by_mode)
    return perk_value


@kernel
def _evaluate_stats(rig_stats: RigStats, schedule_outlook: ScheduleOutlook) -> int:
    speed_value = (
        (rig_stats.move_dice * (D6 + 1) + 2 * rig_stats.move_bonus)
        * _weight_by_schedule(schedule_outlook, SPEED_VALUE)
        // 2
    )
    aim_value = (NEUTRAL_STAT - rig_stats.to_hit) * _weight_by_schedule(schedule_outlook, FIREPOWER_VALUE) // D6
    return speed_value + aim_value + rig_stats.health * _weight_by_schedule(schedule_outlook, HEALTH_VALUE)


@kernel
def _evaluate_star(catalogue: Catalogue, faction: int, star_id: int, schedule_outlook: ScheduleOutlook) -> int:
    star_record, faction_record = catalogue.stars[star_id], catalogue.factions[faction]
    star_value = _evaluate_stats(star_record.stats, schedule_outlook) - _evaluate_stats(
        faction_record.stats, schedule_outlook
    )
    star_value += _evaluate_perks(star_record.perks, schedule_outlook)
    for upgrade in range(MAX_UPGRADES):
        if has_bit(star_record.built_in, upgrade):
            star_value += _evaluate_perks(catalogue.upgrades[upgrade], schedule_outlook)
    return (
        star_value if catalogue.stars_inherit else star_value - _evaluate_perks(faction_record.perks, schedule_outlook)
    )


@kernel
def _evaluate_item(
    catalogue: Catalogue, build: Build, crew: Crew, item_id: int, schedule_outlook: ScheduleOutlook
) -> int:
    if item_id >= FIRST_RECRUIT:
        role = item_id - FIRST_RECRUIT
        return _weight_by_schedule(
            schedule_outlook, (RECRUIT_VALUES[role, 0], RECRUIT_VALUES[role, 1], RECRUIT_VALUES[role, 2])
        )
    if item_id >= FIRST_STAR:
        return _evaluate_star(catalogue, build.faction, item_id - FIRST_STAR, schedule_outlook)
    if item_id < FIRST_UPGRADE:
        return _evaluate_weapon(catalogue, build, crew, item_id, schedule_outlook)
    perks = catalogue.upgrades[item_id - FIRST_UPGRADE]
    firepower_gain = _find_max_firepower(catalogue, build, crew, perks.effects[Effect.FLAME_BONUS.value])
    firepower_gain -= _find_max_firepower(catalogue, build, crew, 0)
    return (
        _evaluate_perks(perks, schedule_outlook)
        + firepower_gain * _weight_by_schedule(schedule_outlook, FIREPOWER_VALUE) // 100
    )


@kernel
def evaluate_garage(
    catalogue: Catalogue, build: Build, crew: Crew, pending_weapon: int, schedule_outlook: ScheduleOutlook
) -> int:
    """Return the value of all that a seat with a faction owns, including a `pending_weapon` that has no carrier yet."""
    garage_value = _evaluate_stats(catalogue.factions[build.faction].stats, schedule_outlook)
    garage_value += _evaluate_perks(catalogue.factions[build.faction].perks, schedule_outlook)
    garage_value += crew.scrap * _weight_by_schedule(schedule_outlook, SCRAP_VALUE)
    if build.star != NO_ID:
        garage_value += _evaluate_star(catalogue, build.faction, build.star, schedule_outlook)
    if pending_weapon != NO_ID:
        garage_value += _evaluate_weapon(catalogue, build, crew, pending_weapon, schedule_outlook)
    for upgrade in range(MAX_UPGRADES):
        if has_bit(build.upgrades, upgrade):
            garage_value += _evaluate_perks(catalogue.upgrades[upgrade], schedule_outlook)
    mounted_firepower = foot_firepower = 0
    for mount in range(MAX_MOUNTS):
        if build.mounts[mount] != NO_ID:
            mounted_firepower += _estimate_firepower(catalogue, catalogue.weapons[build.mounts[mount]], NEUTRAL_STAT, 0)
    for role in range(ROLE_COUNT):
        member = crew.members[role]
        if member.status != CrewStatus.ABSENT:
            garage_value += _evaluate_item(catalogue, build, crew, FIRST_RECRUIT + role, schedule_outlook)
            foot_firepower += _estimate_member_firepower(catalogue, member, member.gun)
            foot_firepower += _estimate_member_firepower(catalogue, member, member.blade)
    firepower = _find_max_firepower(catalogue, build, crew, 0) + mounted_firepower * SECONDARY_WEAPON_PERCENT // 100
    weapon_value = firepower * _weight_by_schedule(schedule_outlook, FIREPOWER_VALUE)
    return (
        garage_value
        + (weapon_value + foot_firepower * _weight_by_schedule(schedule_outlook, FOOT_FIREPOWER_VALUE)) // 100
    )


@kernel
def _compute_value_per_cost(catalogue: Catalogue, item_id: int, item_value: int) -> int:
    """Return `item_value` per Scrap. Adding 2 to the cost keeps cheap, low-value items from ranking first."""
    scrap_cost = catalogue.shop_items[item_id].cost
    return 100 * item_value // (scrap_cost + 2) if scrap_cost else 1000 * item_value


@kernel
def _is_sold_to_faction(catalogue: Catalogue, item_id: int, faction: int) -> bool:
    shop_item = catalogue.shop_items[item_id]
    return shop_item.for_sale and (shop_item.faction == NO_ID or shop_item.faction == faction)


@kernel
def _find_best_star(
    catalogue: Catalogue, faction: int, scrap_amount: int, shop: ShopState, schedule_outlook: ScheduleOutlook
) -> tuple[int, int]:
    """Return the item id and value of the best Star Driver of `faction` within `scrap_amount`, or `NONE` and 0."""
    best_item_id, best_value = NO_ID, 0
    for item_id in range(FIRST_STAR, FIRST_RECRUIT):
        is_available = _is_sold_to_faction(catalogue, item_id, faction) and not has_bit(shop.stars_taken, faction)
        if is_available and catalogue.shop_items[item_id].cost <= scrap_amount:
            star_value = _evaluate_star(catalogue, faction, item_id - FIRST_STAR, schedule_outlook)
            if star_value > best_value:
                best_item_id, best_value = item_id, star_value
    return best_item_id, best_value


@kernel
def _evaluate_best_mounted_weapon(
    catalogue: Catalogue, faction: int, chassis: int, scrap_amount: int, schedule_outlook: ScheduleOutlook
) -> int:
    """Return the value of the best mounted weapon for `chassis` (`NONE` for any) that costs at most `scrap_amount`."""
    best_value, stat = 0, catalogue.factions[faction].stats.to_hit
    for item_id in range(FIRST_UPGRADE):
        shop_item, weapon = catalogue.shop_items[item_id], catalogue.weapons[item_id]
        fits_chassis = chassis == NO_ID or shop_item.chassis == chassis
        if (
            _is_sold_to_faction(catalogue, item_id, faction)
            and is_mounted(weapon)
            and fits_chassis
            and shop_item.cost <= scrap_amount
        ):
            best_value = max(best_value, _estimate_firepower(catalogue, weapon, stat, 0))
    return best_value * _weight_by_schedule(schedule_outlook, FIREPOWER_VALUE) // 100


@kernel
def _evaluate_faction(catalogue: Catalogue, faction: int, shop: ShopState, schedule_outlook: ScheduleOutlook) -> int:
    faction_record = catalogue.factions[faction]
    faction_value = _evaluate_stats(faction_record.stats, schedule_outlook) + _evaluate_perks(
        faction_record.perks, schedule_outlook
    )
    equipment_value = _evaluate_best_mounted_weapon(catalogue, faction, NO_ID, catalogue.budget, schedule_outlook)
    for item_id in range(FIRST_UPGRADE, FIRST_STAR):
        if _is_sold_to_faction(catalogue, item_id, faction) and catalogue.shop_items[item_id].cost <= catalogue.budget:
            equipment_value += _evaluate_perks(catalogue.upgrades[item_id - FIRST_UPGRADE], schedule_outlook)
    star_value = _find_best_star(
        catalogue, faction, catalogue.budget + _estimate_future_income(schedule_outlook), shop, schedule_outlook
    )[1]
    return faction_value + max(equipment_value, star_value + equipment_value // 2)


@kernel
def _estimate_future_income(schedule_outlook: ScheduleOutlook) -> int:
    """Return the Scrap income over the first half of the remaining games, up to `MAX_SAVING_GAMES` games."""
    game_count = schedule_outlook.race_count + schedule_outlook.arena_count + schedule_outlook.skirmish_count
    return schedule_outlook.income * min(game_count // 2, MAX_SAVING_GAMES)


@kernel
def _choose_purchase(
    context: StepContext,
    first_action: int,
    catalogue: Catalogue,
    build: Build,
    crew: Crew,
    shop: ShopState,
    schedule_outlook: ScheduleOutlook,
) -> int:
    """Return the offset of the purchase with the best value per cost, or `DONE_OFFSET`.

    While saving for a Star Driver, buy only items that have at least its ratio and fit its chassis.
    """
    best_action, best_ratio, min_ratio = DONE_OFFSET, 0, 0
    expected_scrap = crew.scrap + _estimate_future_income(schedule_outlook)
    star_item_id, star_value = _find_best_star(catalogue, build.faction, expected_scrap, shop, schedule_outlook)
    if star_item_id != NO_ID and schedule_outlook.income:
        error = check_purchase(catalogue, build, crew, star_item_id, shop.stars_taken)
        if error == PurchaseError.NONE or error == PurchaseError.OVER_BUDGET:
            min_ratio = _compute_value_per_cost(catalogue, star_item_id, star_value)
    for item_id in range(ITEM_COUNT):
        if is_legal_action(context, first_action + BUY_OFFSET + item_id):
            value_per_cost = _compute_value_per_cost(
                catalogue, item_id, _evaluate_item(catalogue, build, crew, item_id, schedule_outlook)
            )
            chassis = catalogue.shop_items[item_id].chassis
            excludes_star = min_ratio > 0 and chassis != NO_ID and chassis != catalogue.shop_items[star_item_id].chassis
            if value_per_cost > best_ratio and value_per_cost >= min_ratio and not excludes_star:
                best_action, best_ratio = BUY_OFFSET + item_id, value_per_cost
    return best_action


@kernel
def choose_shop_action(
    context: StepContext,
    first_action: int,
    catalogue: Catalogue,
    build: Build,
    crew: Crew,
    shop: ShopState,
    schedule_outlook: ScheduleOutlook,
) -> int:
    """Return the id of the best legal shop action. `first_action` is the game's id of the first shop action."""
    best_action, best_value = NO_ID, 0
    if build.faction == NO_ID:
        for faction in range(MAX_FACTIONS):
            if is_legal_action(context, first_action + JOIN_OFFSET + faction):
                faction_value = _evaluate_faction(catalogue, faction, shop, schedule_outlook)
                if best_action == NO_ID or faction_value > best_value:
                    best_action, best_value = JOIN_OFFSET + faction, faction_value
    elif build.chassis == NO_ID:
        for chassis in range(CHASSIS_COUNT):
            faction_value = _evaluate_best_mounted_weapon(
                catalogue, build.faction, chassis, crew.scrap, schedule_outlook
            )
            if best_action == NO_ID or faction_value > best_value:
                best_action, best_value = CHASSIS_OFFSET + chassis, faction_value
    elif shop.pending_weapon != NO_ID:
        best_action = GIVE_OFFSET + _find_best_carrier(catalogue, crew, shop.pending_weapon)[0]
    else:
        best_action = _choose_purchase(context, first_action, catalogue, build, crew, shop, schedule_outlook)
    return first_action + best_action
