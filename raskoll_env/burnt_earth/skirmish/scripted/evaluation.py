"""The bot's evaluation of actions and locations, in hundredths of a point."""

from raskoll_env.burnt_earth.kernels.ability_state import build_attack_situation, build_melee_situation
from raskoll_env.burnt_earth.kernels.catalogue import NO_ID, Effect
from raskoll_env.burnt_earth.kernels.combat import compute_melee_target_number, compute_target_number, get_usable_blade
from raskoll_env.burnt_earth.kernels.dice_odds import count_success_faces
from raskoll_env.burnt_earth.kernels.geometry import INCH, UNREACHABLE_DISTANCE, compute_distance
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX, has_line_of_sight
from raskoll_env.burnt_earth.skirmish.kernels.abilities import sum_modifier
from raskoll_env.burnt_earth.skirmish.kernels.actions import count_targets, encode_attack, get_target_index
from raskoll_env.burnt_earth.skirmish.kernels.combat import (
    compute_blow_damage,
    compute_damage_at_distance,
    compute_shot_damage,
    get_attack_blade,
    get_melee_reach,
    is_fireproof,
)
from raskoll_env.burnt_earth.skirmish.kernels.line_of_sight import (
    compute_gun_range,
    compute_pile_distance_from,
    is_next_to_wreck_gun,
)
from raskoll_env.burnt_earth.skirmish.kernels.movement import compute_move_distance
from raskoll_env.burnt_earth.skirmish.kernels.ranking import find_winners
from raskoll_env.burnt_earth.skirmish.state import (
    END_CHOICE,
    NO_SHOT,
    SALVAGE_CHOICE,
    AttackType,
    Rules,
    SkirmishState,
    get_driver_effect,
    get_enemies,
    get_member,
)
from raskoll_env.core.abilities.terms import Modifier
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.simd import SimdVector, pack_lane_bits, select_max, select_min, select_where
from raskoll_env.core.kernel.bits import find_lowest_bit, has_bit
from raskoll_env.core.kernel.dice import D6

POINT_VALUE = 100
UNBOUNDED_VALUE = 1 << 20  # above the magnitude of every value
DOWN_BONUS = 150  # the value of downing a fighter, in addition to `down_points`
WOUND_PERCENT = 80  # discounts damage that does not down the fighter
RISK_PERCENT_LEADING = 60  # the weight of incoming damage while the crew leads
RISK_PERCENT_TRAILING = 35  # the same weight otherwise, which decays to 0 by the last round
PILE_DISTANCE_COST = 30  # per inch to the nearest pile, times the Salvage probability
ENEMY_DISTANCE_COST = 12  # per inch beyond half of the gun's range, while the crew does not lead


@kernel
def _scale_by_success(target_number: int, action_value: int) -> int:
    return action_value * count_success_faces(target_number) // D6


@kernel
def _evaluate_damage(state: SkirmishState, rules: Rules, fighter_index: int, damage: int) -> int:
    health, down_value = get_member(state, fighter_index).health, rules.down_points * POINT_VALUE + DOWN_BONUS
    return down_value if damage >= health else down_value * damage * WOUND_PERCENT // (100 * health)


@kernel
def _count_melee_wins(attacker_number: int, defender_number: int) -> int:
    """Return the number of the 36 rolls in which the attacker wins, given both target numbers."""
    win_count = 0
    for face in range(attacker_number, D6 + 1):
        win_count += max(face, defender_number) - 1
    return win_count


@kernel
def _evaluate_burning_touch(state: SkirmishState, rules: Rules, fighter_index: int, enemy_index: int) -> int:
    is_immune = is_fireproof(state, fighter_index)
    flame_damage = 0 if is_immune else get_driver_effect(state, enemy_index, Effect.BURNING_TOUCH)
    return _evaluate_damage(state, rules, fighter_index, flame_damage)


@kernel
def _evaluate_melee(state: SkirmishState, rules: Rules, fighter_index: int, enemy_index: int, blade_id: int) -> int:
    catalogue, defender = rules.catalogue, get_member(state, enemy_index)
    defender_blade = get_usable_blade(catalogue, defender, False)
    situation = build_melee_situation(catalogue, fighter_index, enemy_index, blade_id, defender_blade)
    attacker_bonus = sum_modifier(state, rules, situation, fighter_index, Modifier.CONTEST)
    defender_bonus = sum_modifier(state, rules, situation, enemy_index, Modifier.CONTEST)
    attacker_number = compute_melee_target_number(catalogue, get_member(state, fighter_index), blade_id, attacker_bonus)
    defender_number = compute_melee_target_number(catalogue, defender, defender_blade, defender_bonus)
    damage_dealt = compute_blow_damage(state, rules, situation, fighter_index, enemy_index, blade_id)
    damage_taken = compute_blow_damage(state, rules, situation, enemy_index, fighter_index, defender_blade)
    win_value = _evaluate_damage(state, rules, enemy_index, damage_dealt)
    loss_value = _evaluate_damage(state, rules, fighter_index, damage_taken)
    expected_value = (
        win_value * _count_melee_wins(attacker_number, defender_number)
        - loss_value * _count_melee_wins(defender_number, attacker_number)
    ) // 36
    return (
        expected_value
        + _evaluate_burning_touch(state, rules, enemy_index, fighter_index)
        - _evaluate_burning_touch(state, rules, fighter_index, enemy_index)
    )


@kernel
def _evaluate_attack(state: SkirmishState, rules: Rules, attack_type: int, target_index: int) -> int:
    fighter_index, options = state.activation.fighter_index, state.activation.options
    if attack_type == AttackType.MELEE:
        if not has_bit(options.melee_targets, target_index):
            return 0
        return _evaluate_melee(state, rules, fighter_index, target_index, get_attack_blade(state, rules, target_index))
    shot_target_numbers = options.shots[target_index]
    target_number = shot_target_numbers.from_wreck if attack_type == AttackType.FIRE else shot_target_numbers.outgoing
    if target_number == NO_SHOT:
        return 0
    damage = compute_shot_damage(state, rules, fighter_index, target_index, attack_type == AttackType.FIRE)
    return _scale_by_success(target_number, _evaluate_damage(state, rules, target_index, damage))


@kernel
def choose_stationary_action(state: SkirmishState, rules: Rules) -> tuple[int, int]:
    """Return the expected value and the offset of the active fighter's best action other than a move."""
    best_value, best_choice = 0, END_CHOICE
    if state.activation.options.pile_index != NO_INDEX:
        pile_value = rules.foot_salvage * rules.scrap_points * POINT_VALUE
        salvage_value = _scale_by_success(get_member(state, state.activation.fighter_index).stats.salvage, pile_value)
        best_value, best_choice = salvage_value, SALVAGE_CHOICE if salvage_value else END_CHOICE
    for target_offset in range(count_targets(rules)):
        for attack_type in range(AttackType.FIRE.value + 1):
            action_value = _evaluate_attack(state, rules, attack_type, get_target_index(state, rules, target_offset))
            if action_value > best_value:
                best_value, best_choice = action_value, encode_attack(rules, attack_type, target_offset)
    return best_value, best_choice


@kernel
def is_sole_leader(state: SkirmishState, rules: Rules, seat: int) -> bool:
    """Return whether `seat` would be the only winner if the game ended now."""
    return find_winners(state, rules) == 1 << seat


@kernel
def get_gun_range(state: SkirmishState, rules: Rules, fighter_index: int) -> int:
    """Return the range of the gun of `fighter_index`, or 0 if it has none."""
    gun_id = get_member(state, fighter_index).gun
    return 0 if gun_id == NO_ID else compute_gun_range(state, rules, fighter_index, gun_id)


@kernel
def _evaluate_open_shot(
    state: SkirmishState, rules: Rules, fighter_index: int, target_index: int, distance: int
) -> int:
    """Return the value of a shot by the fighter, which must have a gun, at a target in range and without cover."""
    catalogue, member = rules.catalogue, get_member(state, fighter_index)
    weapon = catalogue.weapons[member.gun]
    situation, shot_value = build_attack_situation(fighter_index, target_index, weapon.abilities), 0 * distance
    roll_bonus = sum_modifier(state, rules, situation, fighter_index, Modifier.TO_HIT)
    target_number = compute_target_number(catalogue, weapon.hits_on, member.stats.aim, roll_bonus)
    for is_close in range(2 if weapon.close_range else 1):
        max_distance = weapon.close_range if is_close else UNREACHABLE_DISTANCE
        damage = compute_damage_at_distance(state, rules, fighter_index, target_index, weapon, max_distance)
        range_value = _scale_by_success(target_number, _evaluate_damage(state, rules, target_index, damage))
        shot_value = select_where(distance <= max_distance, range_value, shot_value)
    return shot_value


@kernel
def estimate_threat(
    state: SkirmishState,
    rules: Rules,
    fighter_index: int,
    enemy_index: int,
    distance: int,
    is_visible: int,
    is_engaged: int,
) -> int:
    """Estimate the loss that the next activation of `enemy_index`, at `distance`, could inflict on the fighter.

    The enemy `is_engaged` if it is adjacent to any of its enemies. The last three arguments may be SIMD vectors.
    """
    enemy, move_distance = get_member(state, enemy_index), compute_move_distance(state, rules, enemy_index)
    excess_distance, threat_value = distance - get_gun_range(state, rules, enemy_index), 0 * distance
    if enemy.gun != NO_ID:
        shot_value = _evaluate_open_shot(state, rules, enemy_index, fighter_index, distance)
        shoots_twice = (excess_distance <= 0) & (is_engaged == 0)
        visible_value = select_where(shoots_twice, shot_value * 7 >> 2, shot_value)
        threat_value = select_where(is_visible, visible_value, shot_value * 2 // 3)
        threat_value = select_where(excess_distance <= move_distance, threat_value, 0)
    can_charge = distance <= move_distance + get_melee_reach(rules, enemy.blade)
    if enemy.blade != NO_ID and pack_lane_bits(can_charge):
        melee_value = _evaluate_melee(state, rules, enemy_index, fighter_index, enemy.blade)
        threat_value = select_where(can_charge, select_max(threat_value, melee_value), threat_value)
    return threat_value


@kernel
def compute_pile_cost(state: SkirmishState, rules: Rules, fighter_index: int, pile_distance: int) -> int:
    """Return the cost to the fighter of being `pile_distance` from the nearest Scrap Pile."""
    has_reward = state.piles != 0 and rules.foot_salvage * rules.scrap_points != 0
    pile_cost = PILE_DISTANCE_COST * has_reward * pile_distance
    return _scale_by_success(get_member(state, fighter_index).stats.salvage, pile_cost) // INCH


@kernel
def evaluate_locations(
    state: SkirmishState, rules: Rules, fighter_index: int, x: SimdVector, y: SimdVector, is_leading: int
) -> tuple[SimdVector, SimdVector]:
    """Evaluate one location of the fighter in each lane of `x` and `y`.

    Returns:
        The value of ending the activation there, from threats and distances to targets, and an upper bound on the value
        that `choose_stationary_action` would return there.
    """
    rounds_left, enemy_mask = rules.max_rounds - state.round, get_enemies(state, fighter_index)
    member, gun_range = get_member(state, fighter_index), get_gun_range(state, rules, fighter_index)
    pile_distance = compute_pile_distance_from(state, rules, x, y)
    has_other_action = (pile_distance <= rules.body_radius) | is_next_to_wreck_gun(rules, x, y)
    threat_value, best_shot_value, nearest_distance = 0 * x, 0 * x, 0 * x + UNREACHABLE_DISTANCE
    remaining_enemies = enemy_mask
    while remaining_enemies:
        enemy_index = find_lowest_bit(remaining_enemies)
        remaining_enemies &= remaining_enemies - 1
        enemy = state.fighters[enemy_index]
        distance = compute_distance(enemy.x - x, enemy.y - y) - 2 * rules.body_radius
        is_visible = has_line_of_sight(rules.terrain, enemy.x, enemy.y, x - enemy.x, y - enemy.y)
        nearest_distance = select_min(nearest_distance, distance)
        if rounds_left or has_bit(state.ready, enemy_index):
            is_adjacent = is_visible & (distance <= rules.catalogue.adjacent)
            is_engaged = is_adjacent | (enemy.adjacent_enemies & ~(1 << fighter_index) != 0)
            threat_value += estimate_threat(state, rules, fighter_index, enemy_index, distance, is_visible, is_engaged)
        has_other_action |= is_visible & (distance <= get_melee_reach(rules, member.blade))
        if member.gun != NO_ID:
            shot_value = _evaluate_open_shot(state, rules, fighter_index, enemy_index, distance)
            shot_value = select_where(is_visible & (distance <= gun_range), shot_value, 0)
            best_shot_value = select_max(best_shot_value, shot_value)
    risk_percent = RISK_PERCENT_LEADING if is_leading else RISK_PERCENT_TRAILING * rounds_left // rules.max_rounds
    location_value = -threat_value * risk_percent // 100
    if rounds_left:
        location_value -= compute_pile_cost(state, rules, fighter_index, pile_distance)
        if enemy_mask and not is_leading:
            location_value -= ENEMY_DISTANCE_COST * select_max(nearest_distance - gun_range // 2, 0) // INCH
    return location_value, select_where(has_other_action, UNBOUNDED_VALUE, best_shot_value)
