"""The values of Health and Scrap, and estimates of the threat from enemies."""

from raskoll_env.burnt_earth.kernels.catalogue import (
    MAX_MOUNTS,
    NO_ID,
    ROLE_COUNT,
    Delivery,
    Effect,
    Trait,
    Weapon,
    has_trait,
)
from raskoll_env.burnt_earth.kernels.combat import compute_target_number
from raskoll_env.burnt_earth.kernels.dice_odds import count_success_faces
from raskoll_env.burnt_earth.kernels.geometry import (
    INCH,
    compute_distance,
    distance_to_steps,
    get_step_x,
    get_step_y,
    project_forward,
)
from raskoll_env.burnt_earth.kernels.terrain import TokenKind, has_line_of_sight
from raskoll_env.burnt_earth.race.kernels.damage import get_aboard_mask
from raskoll_env.burnt_earth.race.kernels.rigs import are_enemies, get_effect, get_seat_range, is_running
from raskoll_env.burnt_earth.race.kernels.shooting import get_ready_weapon
from raskoll_env.burnt_earth.race.kernels.support_actions import get_recruitable_roles
from raskoll_env.burnt_earth.race.scripted import weights
from raskoll_env.burnt_earth.race.scripted.weights import PROBABILITY_SCALE
from raskoll_env.burnt_earth.race.scripted.workspace import Workspace
from raskoll_env.burnt_earth.race.state import RaceState, Rig, Rules
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.simd import pack_lane_bits, select_max, select_min, select_where
from raskoll_env.core.kernel.bits import has_bit
from raskoll_env.core.kernel.dice import D6

WEAPON_SLOT_COUNT = MAX_MOUNTS + ROLE_COUNT  # The mounts, followed by each member's gun.


@kernel
def compute_die_probability(target_number: int) -> int:
    """Return the probability that 1d6 is at least `target_number`, in units of 1 / `PROBABILITY_SCALE`."""
    return count_success_faces(target_number) * (PROBABILITY_SCALE // D6)


@kernel
def _compute_hit_probability(rules: Rules, weapon: Weapon, stat: int) -> int:
    return compute_die_probability(compute_target_number(rules.catalogue, weapon.hits_on, stat, 0))


@kernel
def compute_mean_move(rig: Rig) -> int:
    """Return the expected move distance of `rig`, at least one inch."""
    return max(rig.stats.move_dice * (D6 + 1) * INCH // 2 + rig.stats.move_bonus * INCH, INCH)


@kernel
def predict_location(rig: Rig) -> tuple[int, int]:
    """Return the approximate centre of the locations that `rig` can reach in its next move."""
    step_count = 0 if rig.harpooned | rig.stunned else distance_to_steps(compute_mean_move(rig) * 2 // 3, rig.heading)
    return rig.x + step_count * get_step_x(rig.heading), rig.y + step_count * get_step_y(rig.heading)


@kernel
def is_running_enemy(race: RaceState, rules: Rules, seat: int) -> bool:
    """Return whether `seat` is running and an enemy of the deciding seat."""
    return is_running(race.rigs[seat]) and are_enemies(rules, race.player, seat)


@kernel
def _evaluate_health(rules: Rules, workspace: Workspace, health: int) -> int:
    health_value = weights.SURVIVAL_VALUE - workspace.risk_aversion // select_max(health, 1)
    return select_where(health > 0, health_value + rules.is_arena * weights.ARENA_HEALTH_VALUE * health, 0)


@kernel
def compute_damage_cost(race: RaceState, rules: Rules, workspace: Workspace, damage_amount: int) -> int:
    """Return the value that the deciding rig loses by taking `damage_amount` damage."""
    if not pack_lane_bits(damage_amount):
        return 0 * damage_amount
    health = race.rigs[race.player].health
    return _evaluate_health(rules, workspace, health) - _evaluate_health(rules, workspace, health - damage_amount)


@kernel
def evaluate_healing(race: RaceState, rules: Rules, workspace: Workspace, heal_amount: int) -> int:
    """Return the value that the deciding rig gains by healing up to `heal_amount` Health."""
    rig = race.rigs[race.player]
    return -compute_damage_cost(race, rules, workspace, -min(heal_amount, rig.stats.health - rig.health))


@kernel
def evaluate_scrap(race: RaceState, rules: Rules, scrap_amount: int) -> int:
    """Return the value of `scrap_amount` Scrap, which is higher while the team cannot afford a replacement member."""
    team = race.teams[race.player]
    needs_recruit = team.fallen & ~get_aboard_mask(team) != 0 and not get_recruitable_roles(rules, team)
    return scrap_amount * (weights.RECRUIT_SCRAP_VALUE if needs_recruit else weights.SCRAP_VALUE)


@kernel
def evaluate_stop_tokens(workspace: Workspace, token_kinds: int) -> int:
    """Return the value of the option to stop in a token whose kind is in the bit set `token_kinds`."""
    repair_bay_value = select_where(token_kinds & 1 << TokenKind.REPAIR_BAY.value, workspace.repair_bay_value, 0)
    pit_zone_value = select_where(token_kinds & 1 << TokenKind.PIT_ZONE.value, workspace.pit_zone_value, 0)
    return select_max(select_max(repair_bay_value, pit_zone_value) - weights.STOP_COST, 0)


@kernel
def get_slot_weapon(race: RaceState, seat: int, weapon_slot: int) -> tuple[int, int]:
    """Return the ready weapon id in `weapon_slot`, or `NONE`, and the stat that its hit roll uses."""
    if weapon_slot < MAX_MOUNTS:
        return get_ready_weapon(race, seat, weapon_slot), race.rigs[seat].stats.to_hit
    member = race.teams[seat].crew.members[weapon_slot - MAX_MOUNTS]
    is_aboard = has_bit(get_aboard_mask(race.teams[seat]), weapon_slot - MAX_MOUNTS)
    return member.gun if is_aboard else NO_ID, member.stats.aim


@kernel
def is_gun(weapon: Weapon) -> bool:
    """Return whether `weapon` attacks at range, as opposed to dropping a token, ramming or striking in melee."""
    return weapon.delivery <= Delivery.CONE.value or weapon.delivery == Delivery.CREW_GUN


@kernel
def find_best_gun(race: RaceState, rules: Rules, seat: int) -> tuple[int, int]:
    """Return the range and the scaled expected damage of the most damaging gun of `seat`, or zeros if it has none."""
    best_range = best_damage = 0
    for weapon_slot in range(WEAPON_SLOT_COUNT):
        weapon_id, stat = get_slot_weapon(race, seat, weapon_slot)
        if weapon_id != NO_ID and is_gun(rules.catalogue.weapons[weapon_id]):
            weapon = rules.catalogue.weapons[weapon_id]
            expected_damage = _compute_hit_probability(rules, weapon, stat) * weapon.damage
            if expected_damage > best_damage:
                best_range, best_damage = weapon.range, expected_damage
    return best_range, best_damage


@kernel
def _scale_by_fraction(amount: int, numerator: int, denominator: int) -> int:
    """Return `amount * numerator // denominator` for a fraction up to 1, without overflowing a SIMD lane."""
    quotient = amount // denominator
    return quotient * numerator + (amount - quotient * denominator) * numerator // denominator


@kernel
def _estimate_enemy_threat(race: RaceState, rules: Rules, workspace: Workspace, seat: int, x: int, y: int) -> int:
    enemy, max_threat = race.rigs[seat], 0 * x
    mean_move, (predicted_x, predicted_y) = compute_mean_move(enemy), predict_location(enemy)
    gap_distance = compute_distance(x - predicted_x, y - predicted_y) - 2 * rules.rig_radius
    forward_offset = project_forward(x - enemy.x, y - enemy.y, enemy.heading)
    ram_margin = select_where(forward_offset > 0, select_max(mean_move - select_max(gap_distance, 0), 0), 0)
    if pack_lane_bits(ram_margin):
        damage_cost = compute_damage_cost(race, rules, workspace, rules.ram_damage) * weights.RAM_THREAT_PERCENT // 100
        max_threat = _scale_by_fraction(damage_cost, ram_margin, mean_move)
    for weapon_slot in range(WEAPON_SLOT_COUNT):
        weapon_id, stat = get_slot_weapon(race, seat, weapon_slot)
        if weapon_id == NO_ID or not is_gun(rules.catalogue.weapons[weapon_id]):
            continue
        weapon = rules.catalogue.weapons[weapon_id]
        range_margin = select_min(weapon.range + mean_move - gap_distance, mean_move)
        if weapon.delivery == Delivery.CONE or has_trait(weapon, Trait.FRONT_ARC):
            range_margin = select_min(range_margin, forward_offset + INCH)
        if pack_lane_bits(range_margin > 0):
            flame_bonus = get_effect(enemy, Effect.FLAME_BONUS) * has_trait(weapon, Trait.FLAME)
            damage_cost = compute_damage_cost(race, rules, workspace, weapon.damage + flame_bonus)
            hit_faces = _compute_hit_probability(rules, weapon, stat) * D6 // PROBABILITY_SCALE
            weapon_threat = _scale_by_fraction(damage_cost * hit_faces, select_max(range_margin, 0), mean_move * D6)
            max_threat = select_max(max_threat, weapon_threat)
    if not pack_lane_bits(max_threat):
        return max_threat
    is_visible = has_line_of_sight(race.terrain, x, y, predicted_x - x, predicted_y - y)
    return select_where(is_visible, max_threat, max_threat >> 1)


@kernel
def estimate_threat(race: RaceState, rules: Rules, workspace: Workspace, x: int, y: int) -> int:
    """Return the expected cost of damage at (`x`, `y`) if each enemy makes its best attack next turn.

    `x` and `y` may be SIMD vectors.
    """
    threat_value = 0 * x
    if workspace.is_enemy_near and race.round >= rules.ceasefire_rounds:
        for seat in get_seat_range(rules):
            if is_running_enemy(race, rules, seat):
                threat_value += _estimate_enemy_threat(race, rules, workspace, seat, x, y)
    return threat_value


@kernel
def compute_threat_penalty(rules: Rules, workspace: Workspace, threat_value: int) -> int:
    """Return the weighted `threat_value`. On a circuit its limit is `MAX_RACE_THREAT_PENALTY`, to allow overtaking."""
    threat_penalty = threat_value * workspace.threat_weight // 100
    return (
        threat_penalty
        if rules.is_arena
        else threat_penalty * weights.MAX_RACE_THREAT_PENALTY // (threat_penalty + weights.MAX_RACE_THREAT_PENALTY)
    )
