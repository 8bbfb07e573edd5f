"""The expected value of each attack, including kills, blasts, and damage to allies and the attacker."""

from raskoll_env.burnt_earth.kernels.catalogue import ROLE_COUNT, Delivery, Effect, Role, Trait, Weapon, has_trait
from raskoll_env.burnt_earth.kernels.garage import get_blast_sources, get_perks
from raskoll_env.burnt_earth.kernels.geometry import INCH, project_forward, project_left
from raskoll_env.burnt_earth.race.kernels.actions import decode_attack
from raskoll_env.burnt_earth.race.kernels.damage import get_aboard_mask
from raskoll_env.burnt_earth.race.kernels.legal_actions import list_attacks
from raskoll_env.burnt_earth.race.kernels.ramming import (
    compute_ram_damage,
    compute_ram_number,
    is_head_on,
    sum_ram_weapons,
)
from raskoll_env.burnt_earth.race.kernels.rigs import (
    get_effect,
    get_rival_seat,
    get_seat_range,
    is_on_table,
    is_running,
    is_within_range,
)
from raskoll_env.burnt_earth.race.kernels.shooting import (
    NO_AIMED_ROLE,
    compute_gun_range,
    compute_hit_damage,
    compute_obstructed_attack_number,
    find_cone_targets,
    find_front_cone_targets,
    find_shot_obstructions,
    get_mount_operator,
    is_range_dependent,
)
from raskoll_env.burnt_earth.race.scripted import weights
from raskoll_env.burnt_earth.race.scripted.resource_values import (
    compute_damage_cost,
    compute_die_probability,
    compute_mean_move,
    is_running_enemy,
)
from raskoll_env.burnt_earth.race.scripted.weights import PROBABILITY_SCALE
from raskoll_env.burnt_earth.race.scripted.workspace import ShotCache, Workspace
from raskoll_env.burnt_earth.race.state import ActionType, Phase, RaceState, Rules
from raskoll_env.core.jit.inlining import disable_gpu_inlining
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.simd import select_where
from raskoll_env.core.kernel.bits import find_lowest_bit, has_bit
from raskoll_env.core.kernel.dice import D6
from raskoll_env.core.kernel.legal_actions import clear_legal_actions, encode_action
from raskoll_env.core.kernel.step_context import MAX_ACTIONS, StepContext


@kernel
def _evaluate_direct_damage(race: RaceState, rules: Rules, workspace: Workspace, seat: int, damage_amount: int) -> int:
    """Return the value of `damage_amount` damage to `seat`. Non-lethal damage earns a fraction of the kill value."""
    if seat == race.player:
        return -compute_damage_cost(race, rules, workspace, damage_amount)
    health = max(race.rigs[seat].health, 1)
    damage_value = health * weights.DAMAGE_VALUE + weights.KILL_VALUE
    if damage_amount < health:
        damage_value = (
            damage_amount
            * (weights.DAMAGE_VALUE + weights.KILL_VALUE // (2 * health))
            * workspace.nonlethal_weight
            // 100
        )
    return damage_value * workspace.target_weights[seat] // 100


@kernel
def _evaluate_explosion(race: RaceState, rules: Rules, workspace: Workspace, seat: int, self_damage: int) -> int:
    """Return the expected value of the damage that destroying `seat` would do to the surrounding rigs."""
    wreck, damage_value = race.rigs[seat], 0
    perk_sources = get_blast_sources(rules.catalogue, wreck.build, wreck.starred)
    for other_seat in get_seat_range(rules):
        if other_seat != seat and is_on_table(race.rigs[other_seat]):
            blast_mask, certain_damage = perk_sources, self_damage * (other_seat == race.player)
            while blast_mask:
                perks = get_perks(rules.catalogue, wreck.build, find_lowest_bit(blast_mask))
                if is_within_range(rules, wreck, race.rigs[other_seat], perks.blast_radius):
                    marginal_value = _evaluate_direct_damage(
                        race, rules, workspace, other_seat, certain_damage + perks.blast_damage
                    )
                    marginal_value -= _evaluate_direct_damage(race, rules, workspace, other_seat, certain_damage)
                    damage_value += marginal_value * compute_die_probability(perks.blast_on) // PROBABILITY_SCALE
                    certain_damage += perks.blast_damage * (perks.blast_on == 1)
                blast_mask &= blast_mask - 1
    return damage_value


@kernel
def evaluate_rig_damage(
    race: RaceState, rules: Rules, workspace: Workspace, seat: int, damage_amount: int, self_damage: int
) -> int:
    """Return the expected value of `damage_amount` damage to `seat`, including its armour and explosion.

    `self_damage` is the damage that the attacker takes in the same attack, which raises the cost of the explosion.
    """
    rig, damage_value = race.rigs[seat], _evaluate_direct_damage(race, rules, workspace, seat, damage_amount)
    if damage_amount >= rig.health and rig.blast_damage:
        damage_value += _evaluate_explosion(race, rules, workspace, seat, self_damage)
    if get_effect(rig, Effect.ARMOUR):
        armoured_value = _evaluate_direct_damage(
            race, rules, workspace, seat, max(damage_amount - get_effect(rig, Effect.ARMOUR), 0)
        )
        damage_value += (
            (armoured_value - damage_value) * compute_die_probability(rules.armour_target) // PROBABILITY_SCALE
        )
    return damage_value


@kernel
def _evaluate_crew_damage(race: RaceState, workspace: Workspace, seat: int, role: int, damage_amount: int) -> int:
    """Return the value of `damage_amount` damage to `role`. Eliminating the last member counts as a kill."""
    team, crew_health = race.teams[seat], 0
    for other_role in range(ROLE_COUNT):
        crew_health += team.crew.members[other_role].health * has_bit(get_aboard_mask(team), other_role)
    health = max(team.crew.members[role].health, 1)
    damage_amount = min(damage_amount, health)
    elimination_value = weights.DRIVER_KILL_VALUE * (role == team.at_wheel)
    elimination_value += weights.GUNNER_KILL_VALUE * (role == Role.GUNNER)
    elimination_value += weights.STAR_KILL_VALUE * (role == Role.DRIVER and race.rigs[seat].starred)
    damage_value = damage_amount * weights.WOUND_VALUE + (
        elimination_value if damage_amount == health else elimination_value * damage_amount // (2 * health)
    )
    if damage_amount < crew_health:
        damage_value = (
            (damage_value + weights.KILL_VALUE * damage_amount // (2 * crew_health)) * workspace.nonlethal_weight // 100
        )
    else:
        damage_value += weights.KILL_VALUE
    return damage_value * workspace.target_weights[seat] // 100


@kernel
def clear_shot_values(cache: ShotCache) -> None:
    """Discard the stored values. Call this whenever anything but the attacker's move may have changed."""
    for action in range(MAX_ACTIONS):
        cache.target_codes[action] = 0


@kernel
def _get_obstructions(race: RaceState, rules: Rules, cache: ShotCache, target_seat: int) -> int:
    if not has_bit(cache.assessed_targets, target_seat):
        cache.assessed_targets |= 1 << target_seat
        cache.obstructions[target_seat] = find_shot_obstructions(race, rules, target_seat)
    return cache.obstructions[target_seat]


@kernel
def _is_value_reusable(race: RaceState, rules: Rules, weapon: Weapon, target_seat: int) -> bool:
    """Return whether the value of a legal attack depends on the attacker's pose only through its obstructions."""
    rig, target_rig = race.rigs[race.player], race.rigs[target_seat]
    if weapon.blast or weapon.delivery == Delivery.SCATTER or is_range_dependent(rules, rig, weapon):
        return False
    if not target_rig.blast_damage:
        return True
    return compute_hit_damage(race, rules, weapon, target_seat, NO_AIMED_ROLE) < target_rig.health


@kernel
def _evaluate_attack_roll(
    race: RaceState, rules: Rules, workspace: Workspace, weapon_id: int, role: int, target_seat: int, aimed_role: int
) -> int:
    """Return the expected value of one hit roll against `target_seat`."""
    weapon = rules.catalogue.weapons[weapon_id]
    obstructions = _get_obstructions(race, rules, workspace.shot_cache, target_seat)
    probability = compute_die_probability(
        compute_obstructed_attack_number(race, rules, weapon_id, role, target_seat, aimed_role, obstructions)
    )
    damage_amount = compute_hit_damage(race, rules, weapon, target_seat, aimed_role)
    if aimed_role != NO_AIMED_ROLE:
        attack_value = probability * _evaluate_crew_damage(race, workspace, target_seat, aimed_role, damage_amount)
    else:
        attack_value = probability * evaluate_rig_damage(race, rules, workspace, target_seat, damage_amount, 0)
        disable_probability = probability * has_trait(weapon, Trait.SPINS_TARGET)
        disable_probability += compute_die_probability(D6) * has_trait(weapon, Trait.IMMOBILISES)
        attack_value += disable_probability * weights.DISABLE_VALUE * workspace.target_weights[target_seat] // 100
        for seat in range(rules.players if weapon.blast else 0):
            is_in_blast = is_within_range(rules, race.rigs[target_seat], race.rigs[seat], weapon.blast)
            if is_in_blast and seat != target_seat and is_on_table(race.rigs[seat]):
                attack_value += probability * _evaluate_direct_damage(race, rules, workspace, seat, damage_amount)
    if has_trait(weapon, Trait.BACKFIRES):
        attack_value -= compute_die_probability(D6) * weights.OWN_MEMBER_VALUE * workspace.combat_weight // 100
    return attack_value // PROBABILITY_SCALE


@kernel
def evaluate_dropped_token(race: RaceState, rules: Rules, workspace: Workspace) -> int:
    """Return the value of dropping a hazard, which grows with its alignment to the paths of following enemies."""
    rig, token_value = race.rigs[race.player], 0
    for seat in get_seat_range(rules):
        other_rig = race.rigs[seat]
        dx, dy = rig.x - other_rig.x, rig.y - other_rig.y
        is_following = 0 < project_forward(dx, dy, other_rig.heading) < 2 * compute_mean_move(other_rig) + 2 * INCH
        if is_running_enemy(race, rules, seat) and is_following and project_forward(dx, dy, rig.heading) > 2 * INCH:
            lateral_offset = abs(project_left(dx, dy, other_rig.heading))
            token_value += (
                weights.DROPPED_TOKEN_VALUE * INCH // (INCH + lateral_offset) * workspace.target_weights[seat] // 100
            )
    return token_value


@kernel
def _evaluate_weapon(
    race: RaceState, rules: Rules, workspace: Workspace, weapon_id: int, role: int, target_seat: int, aimed_role: int
) -> int:
    seat, weapon, caught_mask, weapon_value = race.player, rules.catalogue.weapons[weapon_id], 1 << target_seat, 0
    if weapon.delivery == Delivery.OIL or weapon.delivery == Delivery.BARREL:
        caught_mask, weapon_value = 0, evaluate_dropped_token(race, rules, workspace) // (1 if weapon.damage else 4)
    elif weapon.delivery == Delivery.CONE:
        caught_mask = find_front_cone_targets(race, rules, seat, compute_gun_range(race, rules, weapon))
    elif weapon.delivery == Delivery.SCATTER:
        rig, other_rig, cone_length = race.rigs[seat], race.rigs[target_seat], compute_gun_range(race, rules, weapon)
        caught_mask |= find_cone_targets(race, rules, seat, cone_length, other_rig.x - rig.x, other_rig.y - rig.y)
    while caught_mask:
        weapon_value += _evaluate_attack_roll(
            race, rules, workspace, weapon_id, role, find_lowest_bit(caught_mask), aimed_role
        )
        caught_mask &= caught_mask - 1
    if has_trait(weapon, Trait.ONE_USE) or has_trait(weapon, Trait.BREAKS):
        weapon_value -= weights.ONE_USE_COST * weapon.damage * workspace.combat_weight // 100
    return weapon_value


@kernel
def _evaluate_ram(race: RaceState, rules: Rules, workspace: Workspace, is_boosted: bool) -> int:
    rig, target_seat = race.rigs[race.player], race.turn.met
    traits, damage_amount = sum_ram_weapons(rules, rig)[1], compute_ram_damage(race, rules, is_boosted)
    certain_self_damage = is_boosted * rules.ram_boost_cost + get_effect(race.rigs[target_seat], Effect.BURNING_TOUCH)
    takes_head_on_damage = is_head_on(rig, race.rigs[target_seat]) and not has_bit(traits, Trait.TAKES_HEAD_ON)
    flame_damage = get_effect(rig, Effect.BURNING_TOUCH)
    self_damage = certain_self_damage + takes_head_on_damage * rules.head_on_damage
    hit_value = evaluate_rig_damage(race, rules, workspace, target_seat, damage_amount + flame_damage, self_damage)
    hit_value += (
        has_bit(traits, Trait.SPINS_TARGET) * weights.DISABLE_VALUE * workspace.target_weights[target_seat] // 100
    )
    hit_value -= compute_damage_cost(race, rules, workspace, self_damage)
    miss_value = evaluate_rig_damage(race, rules, workspace, target_seat, flame_damage, certain_self_damage)
    miss_value -= compute_damage_cost(race, rules, workspace, certain_self_damage)
    hit_probability = compute_die_probability(compute_ram_number(race, rules))
    return miss_value + (hit_value - miss_value) * hit_probability // PROBABILITY_SCALE


@kernel
def _evaluate_boarding(race: RaceState, rules: Rules, workspace: Workspace, target_seat: int) -> int:
    target_rig = race.rigs[target_seat]
    has_burning_touch = is_running(target_rig) and get_effect(target_rig, Effect.BURNING_TOUCH) > 0
    success_value = (
        weights.BOARDING_VALUE
        * max(workspace.target_weights[target_seat], weights.MIN_TARGET_PERCENT)
        // (1 + has_burning_touch)
    )
    fall_cost = weights.OWN_MEMBER_VALUE * workspace.combat_weight * compute_die_probability(D6)
    return (success_value * compute_die_probability(rules.board_target) - fall_cost) // (100 * PROBABILITY_SCALE)


@kernel
def _evaluate_attack(race: RaceState, rules: Rules, workspace: Workspace, action: int) -> int:
    action_type, choice_index = rules.action_types[action], rules.action_choices[action]
    rig, team = race.rigs[race.player], race.teams[race.player]
    if action_type == ActionType.RAM:
        return _evaluate_ram(race, rules, workspace, choice_index == 1)
    if action_type == ActionType.USE_MOUNT:
        weapon_id = rig.build.mounts[choice_index]
        return _evaluate_weapon(race, rules, workspace, weapon_id, get_mount_operator(team), race.player, NO_AIMED_ROLE)
    rival_rank, attacker, aimed_role = decode_attack(action_type, choice_index)
    target_seat, attack_cost = get_rival_seat(workspace.rival_order, rival_rank), 0
    if action_type == ActionType.BOARD:
        return _evaluate_boarding(race, rules, workspace, target_seat)
    if action_type == ActionType.FIRE:
        weapon_id, attacker = rig.build.mounts[attacker], get_mount_operator(team)
    elif action_type == ActionType.STRIKE:
        weapon_id = team.crew.members[attacker].blade
        attack_cost = compute_damage_cost(
            race, rules, workspace, get_effect(race.rigs[target_seat], Effect.BURNING_TOUCH)
        )
    else:
        weapon_id = team.crew.members[attacker].gun
    attack_value = _evaluate_weapon(race, rules, workspace, weapon_id, attacker, target_seat, aimed_role) - attack_cost
    if _is_value_reusable(race, rules, rules.catalogue.weapons[weapon_id], target_seat):
        cache = workspace.shot_cache
        cache.target_codes[action], cache.values[action] = target_seat + 1, attack_value
        cache.value_obstructions[action] = cache.obstructions[target_seat]
    return attack_value


@kernel
def find_best_attack(race: RaceState, rules: Rules, context: StepContext, workspace: Workspace) -> tuple[int, int]:
    """Return the best legal attack in `context` and its value, or `end` and 0 if no value is positive."""
    disable_gpu_inlining()
    cache, best_action, best_value = workspace.shot_cache, encode_action(rules, ActionType.END, 0), 0
    cache.assessed_targets = 0
    first_attack, attacks_end = encode_action(rules, ActionType.RAM, 0), encode_action(rules, ActionType.WOUND, 0)
    for first_action in range(first_attack & -32, attacks_end, 32):
        legal_mask = context.legal_bits[first_action >> 6] >> (first_action & 32) & 0xFFFF_FFFF
        while legal_mask:
            action, legal_mask = first_action + find_lowest_bit(legal_mask), legal_mask & (legal_mask - 1)
            if not first_attack <= action < attacks_end:
                continue
            target_seat, attack_value = cache.target_codes[action] - 1, cache.values[action] + 0
            if (
                target_seat < 0
                or _get_obstructions(race, rules, cache, target_seat) != cache.value_obstructions[action]
            ):
                attack_value = _evaluate_attack(race, rules, workspace, action)
            best_action = select_where(attack_value > best_value, action, best_action)
            best_value = max(best_value, attack_value)
    return best_action, best_value


@kernel
def evaluate_trial_attacks(rules: Rules, workspace: Workspace) -> int:
    """Return the value of the best legal attack in `workspace.trial_state`, which must have no ceasefire."""
    trial_state = workspace.trial_state
    clear_legal_actions(workspace.context)
    list_attacks(trial_state, rules, workspace.context, workspace.rival_order, trial_state.phase == Phase.DEAD_EYE)
    return find_best_attack(trial_state, rules, workspace.context, workspace)[1]
