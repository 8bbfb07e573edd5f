"""Shooting and melee."""

from raskoll_env.burnt_earth.kernels.ability_state import Situation, build_attack_situation, build_melee_situation
from raskoll_env.burnt_earth.kernels.catalogue import NO_ID, Effect, Trait, Weapon, has_trait
from raskoll_env.burnt_earth.kernels.combat import (
    MeleeRoll,
    beats_melee_roll,
    find_used_melee_modifiers,
    get_damage_at_range,
    get_melee_damage,
    get_usable_blade,
    is_backfire,
    remove_if_breakable,
    roll_melee,
    roll_to_hit,
)
from raskoll_env.burnt_earth.kernels.geometry import find_nearest_heading
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.burnt_earth.skirmish.kernels.abilities import spend_modifiers, sum_modifier, sum_roll_modifiers
from raskoll_env.burnt_earth.skirmish.kernels.ability_effects import resolve_roll_triggers
from raskoll_env.burnt_earth.skirmish.kernels.damage import apply_damage
from raskoll_env.burnt_earth.skirmish.kernels.line_of_sight import compute_fighter_distance, compute_wreck_distance
from raskoll_env.burnt_earth.skirmish.kernels.movement import slide_fighter
from raskoll_env.burnt_earth.skirmish.state import (
    DamageCause,
    EventType,
    Rules,
    SkirmishState,
    get_driver_effect,
    get_member,
    get_side,
)
from raskoll_env.core.abilities.terms import Modifier
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import has_bit
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext


@kernel
def is_fireproof(state: SkirmishState, fighter_index: int) -> bool:
    """Return whether the crew of `fighter_index` ignores flame damage."""
    return get_side(state, fighter_index).effects[Effect.FIREPROOF_CREW.value] != 0


@kernel
def _apply_flame_modifiers(
    state: SkirmishState, fighter_index: int, target_index: int, weapon: Weapon, damage: int
) -> int:
    if not has_trait(weapon, Trait.FLAME):
        return damage
    flame_bonus = get_side(state, fighter_index).effects[Effect.FLAME_BONUS.value]
    return 0 if is_fireproof(state, target_index) else damage + flame_bonus


@kernel
def compute_damage_at_distance(
    state: SkirmishState, rules: Rules, fighter_index: int, target_index: int, weapon: Weapon, distance: int
) -> int:
    """Return the damage of a hit by `weapon` at `distance`: capped at `crew_damage`, then with all modifiers."""
    damage = min(get_damage_at_range(weapon, distance), weapon.crew_damage)
    situation = build_attack_situation(fighter_index, target_index, weapon.abilities)
    damage = max(damage + sum_modifier(state, rules, situation, fighter_index, Modifier.DAMAGE), 0)
    return _apply_flame_modifiers(state, fighter_index, target_index, weapon, damage)


@kernel
def compute_shot_damage(
    state: SkirmishState, rules: Rules, fighter_index: int, target_index: int, from_wreck: bool
) -> int:
    """Return the damage of a hit on `target_index` by the fighter's gun or, if `from_wreck`, the wreck's gun."""
    weapon = rules.catalogue.weapons[rules.wreck_gun if from_wreck else get_member(state, fighter_index).gun]
    if from_wreck:
        distance = compute_wreck_distance(state, rules, target_index)
    else:
        distance = compute_fighter_distance(state, rules, fighter_index, target_index)
    return compute_damage_at_distance(state, rules, fighter_index, target_index, weapon, distance)


@kernel
def compute_blow_damage(
    state: SkirmishState, rules: Rules, situation: Situation, fighter_index: int, target_index: int, blade_id: int
) -> int:
    """Return the damage of a melee won with `blade_id`, which is `NONE` for bare hands, after all modifiers."""
    damage_bonus = sum_modifier(state, rules, situation, fighter_index, Modifier.DAMAGE)
    damage = max(get_melee_damage(rules.catalogue, blade_id) + damage_bonus, 0)
    if blade_id == NO_ID:
        return damage
    return _apply_flame_modifiers(state, fighter_index, target_index, rules.catalogue.weapons[blade_id], damage)


@kernel
def _apply_hit(
    state: SkirmishState,
    rules: Rules,
    context: StepContext,
    fighter_index: int,
    target_index: int,
    weapon_id: int,
    damage: int,
) -> None:
    apply_damage(state, rules, context, target_index, fighter_index, damage, DamageCause.HIT)
    if weapon_id == NO_ID or not has_bit(state.standing, target_index):
        return
    weapon, fighter = rules.catalogue.weapons[weapon_id], state.fighters[fighter_index]
    if has_trait(weapon, Trait.FLAME) and is_fireproof(state, target_index):
        emit_event(context, EventType.FIREPROOF, target_index)
    if weapon.drag:
        target = state.fighters[target_index]
        heading = find_nearest_heading(fighter.x - target.x, fighter.y - target.y)
        slide_fighter(state, rules, context, EventType.DRAG, target_index, heading, weapon.drag)


@kernel
def resolve_shot(state: SkirmishState, rules: Rules, context: StepContext, target_index: int, from_wreck: bool) -> None:
    """Roll the active fighter's shot at `target_index`, with the wreck's gun if `from_wreck`.

    A hit deals damage and can drag the target. The weapon can then break or backfire, and abilities trigger last.
    """
    fighter_index, options, catalogue = state.activation.fighter_index, state.activation.options, rules.catalogue
    member = get_member(state, fighter_index)
    gun_id, target_number = member.gun, options.shots[target_index].outgoing
    if from_wreck:
        gun_id, target_number = rules.wreck_gun, options.shots[target_index].from_wreck
        state.activation.wreck_fired = True
        emit_event(context, EventType.VEHICLE_ACTION, fighter_index)
    weapon = catalogue.weapons[gun_id]
    situation = build_attack_situation(fighter_index, target_index, weapon.abilities)
    modifiers = sum_roll_modifiers(state, rules, situation, fighter_index)
    face, used_modifiers = roll_to_hit(context, member, weapon, modifiers, target_number)
    is_hit = face >= target_number
    emit_event(context, EventType.HIT if is_hit else EventType.MISS, fighter_index, target_index, gun_id, target_number)
    damage = compute_shot_damage(state, rules, fighter_index, target_index, from_wreck) if is_hit else 0
    spend_modifiers(state, rules, context, situation, fighter_index, used_modifiers)
    if is_hit:
        _apply_hit(state, rules, context, fighter_index, target_index, gun_id, damage)
    if not from_wreck:
        remove_if_breakable(catalogue, member, gun_id)
        if member.gun != gun_id:
            emit_event(context, EventType.BREAK, fighter_index, gun_id)
    if is_backfire(weapon, face, target_number):
        apply_damage(
            state, rules, context, fighter_index, target_index, catalogue.backfire_damage, DamageCause.BACKFIRE
        )
    resolve_roll_triggers(state, rules, context, situation, fighter_index, is_hit)


@kernel
def get_melee_reach(rules: Rules, blade_id: int) -> int:
    """Return the melee range with `blade_id`: the greater of `adjacent` and the weapon's range."""
    catalogue = rules.catalogue
    return max(catalogue.adjacent, 0 if blade_id == NO_ID else catalogue.weapons[blade_id].range)


@kernel
def get_attack_blade(state: SkirmishState, rules: Rules, target_index: int) -> int:
    """Return the weapon that the active fighter would use against `target_index`, or `NONE`.

    A `charge_only` weapon requires a move of `charge_distance` in this activation that began out of reach.
    """
    activation = state.activation
    far_enough = activation.travelled >= rules.catalogue.charge_distance
    is_charging = far_enough and not has_bit(activation.began_near, target_index)
    return get_usable_blade(rules.catalogue, get_member(state, activation.fighter_index), is_charging)


@kernel
def _roll_melee_die(
    state: SkirmishState, rules: Rules, context: StepContext, situation: Situation, fighter_index: int, blade_id: int
) -> MeleeRoll:
    member, modifiers = get_member(state, fighter_index), sum_roll_modifiers(state, rules, situation, fighter_index)
    melee_roll = roll_melee(context, rules.catalogue, member, blade_id, modifiers)
    emit_event(context, EventType.SWING, fighter_index, blade_id, melee_roll.target_number)
    if blade_id != NO_ID and member.blade == NO_ID:
        emit_event(context, EventType.BREAK, fighter_index, blade_id)
    return melee_roll


@kernel
def _apply_melee_side_effects(
    state: SkirmishState, rules: Rules, context: StepContext, fighter_index: int, enemy_index: int, has_backfired: bool
) -> None:
    """Apply backfire and burning-touch damage to `fighter_index`, regardless of the melee's winner."""
    backfire_damage = rules.catalogue.backfire_damage * has_backfired
    apply_damage(state, rules, context, fighter_index, enemy_index, backfire_damage, DamageCause.BACKFIRE)
    flame_damage = get_driver_effect(state, enemy_index, Effect.BURNING_TOUCH)
    if not is_fireproof(state, fighter_index):
        apply_damage(state, rules, context, fighter_index, enemy_index, flame_damage, DamageCause.BURNING_TOUCH)
    elif flame_damage and has_bit(state.standing, fighter_index):
        emit_event(context, EventType.FIREPROOF, fighter_index)


@kernel
def resolve_melee(state: SkirmishState, rules: Rules, context: StepContext, target_index: int) -> None:
    """Roll a die for each fighter. The only success, or the higher of two, deals damage; a tie deals none."""
    fighter_index = state.activation.fighter_index
    attacker_blade = get_attack_blade(state, rules, target_index)
    defender_blade = get_usable_blade(rules.catalogue, get_member(state, target_index), False)
    situation = build_melee_situation(rules.catalogue, fighter_index, target_index, attacker_blade, defender_blade)
    attacker_roll = _roll_melee_die(state, rules, context, situation, fighter_index, attacker_blade)
    defender_roll = _roll_melee_die(state, rules, context, situation, target_index, defender_blade)
    if beats_melee_roll(attacker_roll, defender_roll):
        winner_index, loser_index, blade_id, has_winner = fighter_index, target_index, attacker_blade, True
    else:
        winner_index, loser_index, blade_id = target_index, fighter_index, defender_blade
        has_winner = beats_melee_roll(defender_roll, attacker_roll)
    emit_event(context, EventType.MELEE, fighter_index, target_index, winner_index if has_winner else NO_INDEX)
    damage = compute_blow_damage(state, rules, situation, winner_index, loser_index, blade_id)
    attacker_modifiers = find_used_melee_modifiers(attacker_roll, defender_roll)
    defender_modifiers = find_used_melee_modifiers(defender_roll, attacker_roll)
    spend_modifiers(state, rules, context, situation, fighter_index, attacker_modifiers)
    spend_modifiers(state, rules, context, situation, target_index, defender_modifiers)
    if has_winner:
        _apply_hit(state, rules, context, winner_index, loser_index, blade_id, damage)
    _apply_melee_side_effects(state, rules, context, fighter_index, target_index, attacker_roll.has_backfired)
    _apply_melee_side_effects(state, rules, context, target_index, fighter_index, defender_roll.has_backfired)
    if has_winner:
        resolve_roll_triggers(state, rules, context, situation, winner_index, True)
