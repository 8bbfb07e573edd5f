"""A rig's stats, weapons and crew as inputs for a value network, in a race or between a campaign's games."""

from typing import Annotated

from raskoll_env.burnt_earth.kernels.catalogue import (
    CHASSIS_COUNT,
    EFFECT_COUNT,
    MAX_MOUNTS,
    NO_ID,
    ROLE_COUNT,
    Catalogue,
    Delivery,
    RigStats,
    Trait,
    has_trait,
)
from raskoll_env.burnt_earth.kernels.combat import compute_target_number
from raskoll_env.burnt_earth.kernels.crews import Crew, CrewStatus
from raskoll_env.burnt_earth.kernels.dice_odds import compute_success_probability
from raskoll_env.burnt_earth.kernels.garage import Build
from raskoll_env.burnt_earth.kernels.geometry import INCH
from raskoll_env.core.jit.records import Record, Row, kernel
from raskoll_env.core.kernel.bits import has_bit
from raskoll_env.core.kernel.value_inputs import Float32

DELIVERY_COUNT = len(Delivery)
RANGE_SCALE = 8 * INCH
MAX_SCRAP = 12


class EquipmentFeatures(Record):
    """What a seat has bought. Weapons appear by their stats, so an edited or added one needs no new input."""

    has_faction: Float32
    has_star: Float32
    full_health: Float32
    move_dice: Float32
    move_bonus: Float32
    scrap: Float32
    flame_weapons: Float32
    one_use_weapons: Float32
    mount_range: Float32  # the longest
    chassis: Annotated[Row[Float32], CHASSIS_COUNT]
    effects: Annotated[Row[Float32], EFFECT_COUNT]
    weapon_counts: Annotated[Row[Float32], DELIVERY_COUNT]
    weapon_damage: Annotated[Row[Float32], DELIVERY_COUNT]  # the greatest expected from one attack
    is_fit: Annotated[Row[Float32], ROLE_COUNT]
    crew_health: Annotated[Row[Float32], ROLE_COUNT]
    gun_ranges: Annotated[Row[Float32], ROLE_COUNT]


@kernel
def _add_weapon(catalogue: Catalogue, weapon_id: int, stat: int, features: EquipmentFeatures) -> float:
    """Add the weapon `weapon_id`, if any, used with `stat`. Return its scaled range."""
    if weapon_id == NO_ID:
        return 0.0
    weapon = catalogue.weapons[weapon_id]
    damage = weapon.damage * compute_success_probability(compute_target_number(catalogue, weapon.hits_on, stat, 0))
    features.weapon_counts[weapon.delivery] += 0.5
    features.weapon_damage[weapon.delivery] = max(features.weapon_damage[weapon.delivery], damage)
    features.flame_weapons += has_trait(weapon, Trait.FLAME)
    features.one_use_weapons += has_trait(weapon, Trait.ONE_USE)
    return weapon.range / RANGE_SCALE


@kernel
def write_equipment_features(
    catalogue: Catalogue, build: Build, stats: RigStats, crew: Crew, spent_mask: int, features: EquipmentFeatures
) -> None:
    """Fill in the zeroed `features`, except `effects`. `spent_mask` is the bit set of the mounts to leave out."""
    features.scrap = min(crew.scrap, MAX_SCRAP) / 4
    if build.faction == NO_ID:
        return
    features.has_faction, features.has_star, features.full_health = 1, build.star != NO_ID, stats.health / 4
    features.move_dice, features.move_bonus = stats.move_dice - 1, stats.move_bonus
    if build.chassis != NO_ID:
        features.chassis[build.chassis] = 1
    for mount in range(MAX_MOUNTS):
        weapon_id = NO_ID if has_bit(spent_mask, mount) else build.mounts[mount]
        features.mount_range = max(features.mount_range, _add_weapon(catalogue, weapon_id, stats.to_hit, features))
    for role in range(ROLE_COUNT):
        member = crew.members[role]
        if member.status == CrewStatus.FIT or member.status == CrewStatus.BOARDING:
            features.is_fit[role], features.crew_health[role] = 1, member.health / 2
            features.gun_ranges[role] = _add_weapon(catalogue, member.gun, member.stats.aim, features)
            _add_weapon(catalogue, member.blade, member.stats.melee, features)
