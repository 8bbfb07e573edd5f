"""Rams and Ram Boosts."""

from raskoll_env.burnt_earth.kernels.ability_state import Situation, build_attack_situation
from raskoll_env.burnt_earth.kernels.catalogue import MAX_MOUNTS, NO_ID, Delivery, Trait
from raskoll_env.burnt_earth.kernels.geometry import rotate_heading
from raskoll_env.burnt_earth.kernels.modified_rolls import find_used_modifiers, roll_best_face
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.burnt_earth.race.event_types import DamageCause, EventType
from raskoll_env.burnt_earth.race.kernels.abilities import spend_modifiers, sum_modifier, sum_roll_modifiers
from raskoll_env.burnt_earth.race.kernels.ability_effects import resolve_roll_triggers
from raskoll_env.burnt_earth.race.kernels.damage import damage_rig, resolve_burning_touch, resolve_spin_out
from raskoll_env.burnt_earth.race.kernels.rigs import are_enemies, emit_rig_event, is_ceasefire, is_on_table, is_running
from raskoll_env.burnt_earth.race.state import RaceState, Rig, Rules
from raskoll_env.core.abilities.terms import Modifier, Roll
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import has_bit
from raskoll_env.core.kernel.dice import D6
from raskoll_env.core.kernel.step_context import StepContext


@kernel
def can_ram(race: RaceState, rules: Rules) -> bool:
    """Return whether the active rig stopped against an enemy after moving `ram_distance`, outside the ceasefire.

    An Out of Control rig can also ram an ally.
    """
    turn = race.turn
    if turn.met < 0 or turn.travelled < rules.ram_distance or is_ceasefire(race, rules):
        return False
    is_valid_target = are_enemies(rules, turn.seat, turn.met) or not is_running(race.rigs[turn.seat])
    return is_valid_target and is_on_table(race.rigs[turn.met])


@kernel
def sum_ram_weapons(rules: Rules, rig: Rig) -> tuple[int, int, int]:
    """Return the total bonus damage, the combined trait bits and the ability set of the ram weapons on `rig`."""
    damage_bonus = traits = ability_set = 0
    for mount in range(MAX_MOUNTS):
        if rig.build.mounts[mount] != NO_ID:
            weapon = rules.catalogue.weapons[rig.build.mounts[mount]]
            if weapon.delivery == Delivery.RAM:
                damage_bonus, traits = damage_bonus + weapon.damage, traits | weapon.traits
                ability_set |= weapon.abilities
    return damage_bonus, traits, ability_set


@kernel
def build_ram_situation(race: RaceState, rules: Rules) -> Situation:
    """Return the situation of a ram by the active rig on the rig in contact."""
    return build_attack_situation(race.turn.seat, race.turn.met, sum_ram_weapons(rules, race.rigs[race.turn.seat])[2])


@kernel
def compute_ram_number(race: RaceState, rules: Rules) -> int:
    """Return the face that the active rig's ram needs. Abilities do not move it outside 2..6."""
    roll_bonus = sum_modifier(race, rules, build_ram_situation(race, rules), race.turn.seat, Modifier.TO_HIT)
    return min(max(rules.ram_target - roll_bonus, min(rules.ram_target, 2)), max(rules.ram_target, D6))


@kernel
def compute_ram_damage(race: RaceState, rules: Rules, is_boosted: bool) -> int:
    """Return the damage of a hit by the active rig's ram, with a Ram Boost if `is_boosted`."""
    seat = race.turn.seat
    damage_amount = rules.ram_damage + sum_ram_weapons(rules, race.rigs[seat])[0] + is_boosted * rules.ram_boost_damage
    return max(damage_amount + sum_modifier(race, rules, build_ram_situation(race, rules), seat, Modifier.DAMAGE), 0)


@kernel
def is_head_on(rig: Rig, target_rig: Rig) -> bool:
    """Return whether the two headings are within 45 degrees of opposite."""
    return 3 <= rotate_heading(rig.heading, -target_rig.heading) <= 5


@kernel
def resolve_ram(race: RaceState, rules: Rules, context: StepContext, is_boosted: bool) -> None:
    """Roll `ram_target` to deal `ram_damage` plus weapon bonuses to the rig in contact.

    If `is_boosted`, the attacker first takes `ram_boost_cost` and adds `ram_boost_damage`. A head-on hit also deals
    `head_on_damage` to the attacker, unless a ram weapon prevents it.
    """
    seat, target_seat = race.turn.seat, race.turn.met
    rig, target_rig = race.rigs[seat], race.rigs[target_seat]
    traits, situation = sum_ram_weapons(rules, rig)[1], build_ram_situation(race, rules)
    rammer = seat if is_running(rig) else NO_INDEX
    if is_boosted:
        damage_rig(race, rules, context, seat, rules.ram_boost_cost, DamageCause.RAM_BOOST, NO_INDEX)
    modifiers, target_number = sum_roll_modifiers(race, rules, situation, seat), compute_ram_number(race, rules)
    face, is_rerolled = roll_best_face(
        context, modifiers.extra_dice, modifiers.can_reroll, target_number, target_number - 1, target_number
    )
    is_hit, damage_amount = face == target_number, compute_ram_damage(race, rules, is_boosted)
    emit_rig_event(race, context, EventType.RAM, seat, target_seat, is_hit, is_boosted)
    spend_modifiers(race, rules, context, situation, seat, find_used_modifiers(Roll.TO_HIT, is_rerolled, is_hit))
    if is_hit:
        damage_rig(race, rules, context, target_seat, damage_amount, DamageCause.RAM, rammer)
        if is_head_on(rig, target_rig) and not has_bit(traits, Trait.TAKES_HEAD_ON):
            damage_rig(race, rules, context, seat, rules.head_on_damage, DamageCause.HEAD_ON, NO_INDEX)
        if is_on_table(target_rig) and has_bit(traits, Trait.SPINS_TARGET):
            resolve_spin_out(race, context, target_seat)
    resolve_roll_triggers(race, rules, context, situation, seat, is_hit)
    resolve_burning_touch(race, rules, context, seat, target_seat)
