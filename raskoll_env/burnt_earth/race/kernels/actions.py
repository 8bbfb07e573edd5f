"""Dispatch from an action id to its rule. Rivals are ranked by distance, as in observations."""

from raskoll_env.burnt_earth.kernels.catalogue import MAX_MOUNTS, ROLE_COUNT
from raskoll_env.burnt_earth.race.event_types import EventType
from raskoll_env.burnt_earth.race.kernels.boarding import apply_hijack_choice, apply_melee_choice, attempt_boarding
from raskoll_env.burnt_earth.race.kernels.cards import play_card
from raskoll_env.burnt_earth.race.kernels.hazards import apply_tinkering, attempt_stunt
from raskoll_env.burnt_earth.race.kernels.movement import (
    clear_movement_dice,
    end_move,
    reroll_movement_die,
    resolve_pivot,
    resolve_slingshot,
    start_manoeuvre,
)
from raskoll_env.burnt_earth.race.kernels.ramming import resolve_ram
from raskoll_env.burnt_earth.race.kernels.rigs import emit_rig_event, get_rival_seat, sort_rivals
from raskoll_env.burnt_earth.race.kernels.rounds import advance_to_decision, apply_roll_choice
from raskoll_env.burnt_earth.race.kernels.setup import apply_race_shop_action
from raskoll_env.burnt_earth.race.kernels.shooting import NO_AIMED_ROLE, fire_crew_gun, fire_mount, strike_with_blade
from raskoll_env.burnt_earth.race.kernels.support_actions import (
    attempt_repair,
    deploy_smoke,
    recruit_member,
    reload_mount,
    salvage_scrap_pile,
)
from raskoll_env.burnt_earth.race.state import ActionType, Phase, RaceState, Rules
from raskoll_env.core.jit.inlining import disable_gpu_inlining
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.step_context import StepContext


@kernel
def apply_action(race: RaceState, rules: Rules, context: StepContext, action: int) -> None:
    """Apply the legal `action`, then advance to the next decision."""
    disable_gpu_inlining()  # `start_game` calls this too.
    action_type, choice_index = rules.action_types[action], rules.action_choices[action]
    if action_type < ActionType.END.value:
        _apply_movement_action(race, rules, context, action_type, choice_index)
    elif action_type == ActionType.SHOP:
        apply_race_shop_action(race, rules, context, choice_index)
    elif race.phase == Phase.MELEE:
        apply_melee_choice(race, rules, context, action_type == ActionType.EJECT)
    elif race.phase == Phase.HIJACK:
        apply_hijack_choice(race, rules, context, action_type == ActionType.SWITCH)
    else:
        race.turn.acted = True
        if ActionType.FIRE.value <= action_type <= ActionType.BOARD.value:
            _apply_targeted_attack(race, rules, context, action_type, choice_index)
        else:
            _apply_untargeted_action(race, rules, context, action_type, choice_index)
    advance_to_decision(race, rules, context)


@kernel
def _apply_movement_action(
    race: RaceState, rules: Rules, context: StepContext, action_type: int, choice_index: int
) -> None:
    """Apply a decision of the Movement or Hazard Phase."""
    turn = race.turn
    if action_type == ActionType.MANOEUVRE:
        start_manoeuvre(race, context, choice_index)
    elif action_type == ActionType.PIVOT:
        resolve_pivot(race, rules, context, 1 - 2 * choice_index)
    elif action_type == ActionType.STAY or action_type == ActionType.STOP:
        emit_rig_event(race, context, EventType.STOP, turn.seat)
        turn.halted = True
        end_move(race, rules, context)
    elif action_type == ActionType.REROLL:
        reroll_movement_die(race, rules, context, choice_index)
    elif action_type == ActionType.EASE_OFF:
        turn.speed -= 1
        clear_movement_dice(turn)
        emit_rig_event(race, context, EventType.EASE_OFF, turn.seat, turn.speed)
    elif action_type == ActionType.ROLL or action_type == ActionType.BOOST:
        apply_roll_choice(race, rules, context, action_type == ActionType.BOOST)
    elif action_type == ActionType.SLINGSHOT:
        resolve_slingshot(race, rules, context, 1 - 2 * choice_index)
    elif race.phase == Phase.STOPPING:
        race.phase = Phase.DRIVING
    else:
        race.phase = Phase.HAZARDS
        if action_type == ActionType.STUNT:
            attempt_stunt(race, rules, context)


@kernel
def decode_attack(action_type: int, choice_index: int) -> tuple[int, int, int]:
    """Decode `choice_index` into the rival's rank, attacking mount or role, and aimed role (or `NO_AIMED_ROLE`)."""
    if action_type == ActionType.FIRE:
        return choice_index // MAX_MOUNTS, choice_index % MAX_MOUNTS, NO_AIMED_ROLE
    if action_type == ActionType.SNIPE:
        return (
            choice_index // (ROLE_COUNT * ROLE_COUNT),
            choice_index // ROLE_COUNT % ROLE_COUNT,
            choice_index % ROLE_COUNT,
        )
    if action_type == ActionType.BOARD:
        return choice_index, ROLE_COUNT - 1, NO_AIMED_ROLE
    return choice_index // ROLE_COUNT, choice_index % ROLE_COUNT, NO_AIMED_ROLE


@kernel
def _apply_targeted_attack(
    race: RaceState, rules: Rules, context: StepContext, action_type: int, choice_index: int
) -> None:
    rival_rank, attacker, aimed_role = decode_attack(action_type, choice_index)
    target_seat = get_rival_seat(sort_rivals(race, rules, race.turn.seat), rival_rank)
    if action_type == ActionType.FIRE:
        fire_mount(race, rules, context, attacker, target_seat)
    elif action_type == ActionType.STRIKE:
        strike_with_blade(race, rules, context, attacker, target_seat)
    elif action_type != ActionType.BOARD:
        fire_crew_gun(race, rules, context, attacker, target_seat, aimed_role)
    race.phase = Phase.NEXT_TURN  # Set after the attack, whose modifier depends on `Phase.DEAD_EYE`.
    if action_type == ActionType.BOARD:
        attempt_boarding(race, rules, context, target_seat)


@kernel
def _apply_untargeted_action(
    race: RaceState, rules: Rules, context: StepContext, action_type: int, choice_index: int
) -> None:
    race.phase = Phase.NEXT_TURN
    if action_type == ActionType.RAM:
        resolve_ram(race, rules, context, choice_index == 1)
    elif action_type == ActionType.USE_MOUNT:
        fire_mount(race, rules, context, choice_index, race.turn.seat)
    elif action_type == ActionType.REPAIR or action_type == ActionType.FIELD_REPAIR:
        attempt_repair(race, rules, context, action_type == ActionType.REPAIR)
    elif action_type == ActionType.RELOAD:
        reload_mount(race, context, choice_index)
    elif action_type == ActionType.RECRUIT:
        recruit_member(race, rules, context, choice_index)
    elif action_type == ActionType.SALVAGE:
        salvage_scrap_pile(race, rules, context)
    elif action_type == ActionType.TINKER:
        apply_tinkering(race, context)
    elif action_type == ActionType.SMOKE:
        deploy_smoke(race, context)
    elif action_type == ActionType.PLAY:
        play_card(race, rules, context, choice_index)
