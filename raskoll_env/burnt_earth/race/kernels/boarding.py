"""Boarding, melee between crew members, and hijacking."""

from raskoll_env.burnt_earth.kernels.ability_state import AbilityState, build_melee_situation
from raskoll_env.burnt_earth.kernels.catalogue import NO_ID, ROLE_COUNT, Effect, Role, Trait, has_trait
from raskoll_env.burnt_earth.kernels.combat import (
    beats_melee_roll,
    find_used_melee_modifiers,
    get_melee_damage,
    get_usable_blade,
    roll_melee,
)
from raskoll_env.burnt_earth.kernels.crews import CrewStatus, roll_success, roll_with_reroll
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.burnt_earth.race.event_types import EventType
from raskoll_env.burnt_earth.race.kernels.abilities import spend_modifiers, sum_modifier, sum_roll_modifiers
from raskoll_env.burnt_earth.race.kernels.ability_effects import resolve_roll_triggers
from raskoll_env.burnt_earth.race.kernels.damage import (
    apply_fireproofing,
    damage_member,
    eliminate_member,
    get_aboard_mask,
    get_priority_role,
)
from raskoll_env.burnt_earth.race.kernels.rigs import (
    emit_rig_event,
    get_effect,
    get_seat_range,
    is_running,
    update_rig_stats,
)
from raskoll_env.burnt_earth.race.kernels.shooting import get_blade_for_target
from raskoll_env.burnt_earth.race.state import Fate, Phase, RaceState, Rig, Rules, Team
from raskoll_env.core.abilities.terms import Modifier
from raskoll_env.core.jit.records import Record, kernel
from raskoll_env.core.jit.stack_allocation import define_stack_allocator
from raskoll_env.core.kernel.step_context import StepContext

PASSENGER_ROLE = Role.PASSENGER.value


class RigBuffer(Record):
    """Temporary storage for swapping two rigs."""

    rig: Rig
    ability_state: AbilityState


allocate_rig_buffer = define_stack_allocator(RigBuffer)


@kernel
def has_boarder(rules: Rules, team: Team) -> bool:
    """Return whether boarding is enabled and the Passenger is aboard, not driving and not the only member aboard."""
    role_mask = get_aboard_mask(team)
    return rules.boarding and role_mask > 1 << PASSENGER_ROLE and team.at_wheel != PASSENGER_ROLE


@kernel
def resume_turn(race: RaceState) -> None:
    """After a boarder's fight, end the turn if the fight was the Action, and otherwise start the Movement Phase."""
    race.player, race.turn.defender, race.turn.blow = race.turn.seat, 0, 0
    race.phase = Phase.NEXT_TURN if race.turn.acted else Phase.TAKE_WHEEL


@kernel
def attempt_boarding(race: RaceState, rules: Rules, context: StepContext, target_seat: int) -> None:
    """Roll 1d6. A 1 eliminates the Passenger; on `board_target` or more it boards `target_seat` and fights at once."""
    seat, team = race.turn.seat, race.teams[race.turn.seat]
    target_number = max(rules.board_target, 2)
    face = roll_with_reroll(context, team.crew.members[PASSENGER_ROLE], target_number, 1, target_number)
    emit_rig_event(race, context, EventType.BOARD, seat, target_seat, -1 if face == 1 else int(face >= target_number))
    if face == 1:
        eliminate_member(race, rules, context, seat, PASSENGER_ROLE)
    elif face >= target_number:
        team.crew.members[PASSENGER_ROLE].status, team.boarded = CrewStatus.BOARDING, target_seat
        resolve_boarder_turn(race, rules, context)


@kernel
def resolve_boarder_turn(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Make the active seat's boarder fight the next defender or, on an empty rig, roll `hijack_target` to hijack it."""
    seat, team = race.turn.seat, race.teams[race.turn.seat]
    resume_turn(race)
    if is_running(race.rigs[team.boarded]):
        _roll_melee(race, rules, context, seat, team.boarded)
        return
    is_hijacked = roll_success(context, team.crew.members[PASSENGER_ROLE], rules.hijack_target)
    emit_rig_event(race, context, EventType.HIJACK, seat, team.boarded, is_hijacked)
    if is_hijacked:
        race.phase = Phase.HIJACK


@kernel
def _roll_melee(race: RaceState, rules: Rules, context: StepContext, seat: int, host_seat: int) -> None:
    """Roll for boarder and defender, apply burns, backfires and abilities, then wound or offer to eject the loser."""
    catalogue, role = rules.catalogue, get_priority_role(get_aboard_mask(race.teams[host_seat]))
    boarder = race.teams[seat].crew.members[PASSENGER_ROLE]
    defender = race.teams[host_seat].crew.members[role]
    boarder_blade = get_blade_for_target(race, rules, PASSENGER_ROLE, host_seat)
    defender_blade = get_usable_blade(catalogue, defender, False)
    situation = build_melee_situation(catalogue, seat, host_seat, boarder_blade, defender_blade)
    boarder_modifiers = sum_roll_modifiers(race, rules, situation, seat)
    defender_modifiers = sum_roll_modifiers(race, rules, situation, host_seat)
    boarder_roll = roll_melee(context, catalogue, boarder, boarder_blade, boarder_modifiers)
    defender_roll = roll_melee(context, catalogue, defender, defender_blade, defender_modifiers)
    margin = beats_melee_roll(boarder_roll, defender_roll) - beats_melee_roll(defender_roll, boarder_roll)
    emit_rig_event(race, context, EventType.MELEE, seat, host_seat, role, margin)
    winner, loser, blade = (seat, host_seat, boarder_blade) if margin > 0 else (host_seat, seat, defender_blade)
    damage = max(get_melee_damage(catalogue, blade) + sum_modifier(race, rules, situation, winner, Modifier.DAMAGE), 0)
    spend_modifiers(race, rules, context, situation, seat, find_used_melee_modifiers(boarder_roll, defender_roll))
    spend_modifiers(race, rules, context, situation, host_seat, find_used_melee_modifiers(defender_roll, boarder_roll))
    flame_damage = apply_fireproofing(race, seat, get_effect(race.rigs[host_seat], Effect.BURNING_TOUCH))
    backfire_damage = boarder_roll.has_backfired * catalogue.backfire_damage
    damage_member(race, rules, context, seat, PASSENGER_ROLE, flame_damage + backfire_damage)
    damage_member(race, rules, context, host_seat, role, defender_roll.has_backfired * catalogue.backfire_damage)
    if margin == 0:
        return
    resolve_roll_triggers(race, rules, context, situation, winner, True)
    loser_health = defender.health if margin > 0 else boarder.health
    if loser_health == 0:
        return
    if blade != NO_ID and has_trait(catalogue.weapons[blade], Trait.FLAME):
        damage = apply_fireproofing(race, loser, damage + get_effect(race.rigs[winner], Effect.FLAME_BONUS))
    # There is no choice if the damage eliminates the loser, if the winner is eliminated, or if a pending explosion
    # could eliminate either.
    if boarder.health and defender.health and damage < loser_health and not race.has_pending_eliminations:
        race.phase, race.player = Phase.MELEE, winner
        race.turn.defender, race.turn.blow = role, damage
    else:
        damage_member(race, rules, context, loser, role if margin > 0 else PASSENGER_ROLE, damage)


@kernel
def apply_melee_choice(race: RaceState, rules: Rules, context: StepContext, should_eject: bool) -> None:
    """Eliminate the melee's loser if `should_eject`, otherwise deal `race.turn.blow` damage to the loser."""
    seat = race.turn.seat
    loser, role = seat, PASSENGER_ROLE
    if race.player == seat:
        loser, role = race.teams[seat].boarded, race.turn.defender
    if should_eject:
        emit_rig_event(race, context, EventType.EJECT, loser, role)
        eliminate_member(race, rules, context, loser, role)
    else:
        damage_member(race, rules, context, loser, role, race.turn.blow)
    resume_turn(race)


@kernel
def apply_hijack_choice(race: RaceState, rules: Rules, context: StepContext, should_switch: bool) -> None:
    """Take over the hijacked rig if `should_switch`. The other rig is Out of Control, and its members are adrift."""
    seat, team = race.turn.seat, race.teams[race.turn.seat]
    hijacked_seat, team.boarded = team.boarded, NO_INDEX
    emit_rig_event(race, context, EventType.SWITCH, seat, hijacked_seat, should_switch)
    resume_turn(race)
    if not should_switch:
        team.crew.members[PASSENGER_ROLE].status = CrewStatus.ADRIFT
        return
    for role in range(ROLE_COUNT):
        if team.crew.members[role].status == CrewStatus.FIT:
            team.crew.members[role].status = CrewStatus.ADRIFT
    team.crew.members[PASSENGER_ROLE].status, team.at_wheel = CrewStatus.FIT, PASSENGER_ROLE
    rigs, swap_buffer = race.rigs, allocate_rig_buffer()
    swap_buffer.rig = rigs[seat]
    rigs[seat] = rigs[hijacked_seat]
    rigs[hijacked_seat] = swap_buffer.rig
    swap_buffer.ability_state = race.ability_states[seat]
    race.ability_states[seat] = race.ability_states[hijacked_seat]
    race.ability_states[hijacked_seat] = swap_buffer.ability_state
    rigs[seat].fate, rigs[hijacked_seat].fate = Fate.RUNNING, Fate.OUT_OF_CONTROL
    rigs[hijacked_seat].starred = False
    update_rig_stats(rules, rigs[hijacked_seat])
    if rigs[seat].hurt_by == seat:
        rigs[seat].hurt_by, rigs[seat].hurt_rounds = NO_INDEX, 0
    for other_seat in get_seat_range(rules):
        boarded_seat = race.teams[other_seat].boarded
        if boarded_seat == seat:
            race.teams[other_seat].boarded = hijacked_seat
        elif boarded_seat == hijacked_seat:
            race.teams[other_seat].boarded = seat
    turn, rig = race.turn, rigs[seat]
    turn.start_x, turn.start_y, turn.start_progress = rig.x, rig.y, rig.progress
