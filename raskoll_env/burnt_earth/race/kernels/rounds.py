"""Rounds, turn order and the state machine that runs between decisions."""

from raskoll_env.burnt_earth.kernels.ability_state import build_unopposed_situation
from raskoll_env.burnt_earth.kernels.geometry import UNREACHABLE_DISTANCE
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.burnt_earth.race.event_types import EventType
from raskoll_env.burnt_earth.race.kernels.ability_effects import resolve_trigger
from raskoll_env.burnt_earth.race.kernels.boarding import resolve_boarder_turn
from raskoll_env.burnt_earth.race.kernels.cards import count_cards
from raskoll_env.burnt_earth.race.kernels.hazards import apply_arrival_effects, resolve_hazard
from raskoll_env.burnt_earth.race.kernels.legal_actions import list_action_phase_actions
from raskoll_env.burnt_earth.race.kernels.movement import follow_manoeuvre, roll_movement, start_movement_phase
from raskoll_env.burnt_earth.race.kernels.ramming import can_ram, resolve_ram
from raskoll_env.burnt_earth.race.kernels.random_events import resolve_event_phase
from raskoll_env.burnt_earth.race.kernels.rigs import get_seat_range, is_on_table, is_running
from raskoll_env.burnt_earth.race.kernels.victory import (
    clear_order,
    clear_turn,
    end_game,
    has_any_finished,
    resolve_eliminations,
    update_laps,
)
from raskoll_env.burnt_earth.race.state import Ending, Phase, RaceState, Rules
from raskoll_env.core.abilities.records import clear_round_uses
from raskoll_env.core.abilities.terms import NO_ROLL, Trigger
from raskoll_env.core.jit.records import cold_kernel, kernel
from raskoll_env.core.kernel.dice import roll_index
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.legal_actions import clear_legal_actions, count_legal_actions
from raskoll_env.core.kernel.step_context import StepContext


@kernel
def get_turn_order_key(race: RaceState, rules: Rules, seat: int) -> int:
    """Return the sort key of `seat`, lowest first: progress, or Health in an arena. Out of Control rigs sort last."""
    rig = race.rigs[seat]
    if not is_running(rig):
        return UNREACHABLE_DISTANCE * UNREACHABLE_DISTANCE + seat
    return rig.health if rules.is_arena else rig.progress


@kernel
def _set_turn_order(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Insertion-sort the rigs on the table by `get_turn_order_key`, breaking ties uniformly at random."""
    clear_order(race)
    for seat in get_seat_range(rules):
        if is_on_table(race.rigs[seat]):
            insert_index = tie_count = 0
            for index in range(race.order_length):
                order_key_difference = get_turn_order_key(race, rules, seat) - get_turn_order_key(
                    race, rules, race.order[index]
                )
                insert_index, tie_count = (
                    insert_index + (order_key_difference > 0),
                    tie_count + (order_key_difference == 0),
                )
            insert_index += roll_index(context, tie_count + 1)
            for index in range(race.order_length, insert_index, -1):
                race.order[index] = race.order[index - 1]
            race.order[insert_index] = seat
            race.order_length += 1


@kernel
def _start_round(race: RaceState, rules: Rules, context: StepContext) -> None:
    """End the game if the last round is complete. Otherwise age kill credits, set the order and run the Event Phase."""
    if race.round == rules.max_rounds or has_any_finished(race, rules):
        end_game(race, rules, context, Ending.ROUND_CAP)
        return
    race.round += 1
    race.dust_storm = race.overheat = False
    for seat in get_seat_range(rules):
        rig = race.rigs[seat]
        rig.hurt_rounds = max(rig.hurt_rounds - 1, 0)
        rig.hurt_by = rig.hurt_by if rig.hurt_rounds else NO_INDEX
    for seat in range(rules.players if rules.catalogue.abilities.enabled else 0):
        ability_state = race.ability_states[seat]
        ability_state.use_counts = clear_round_uses(rules.catalogue.abilities, ability_state.use_counts)
    _set_turn_order(race, rules, context)
    emit_event(context, EventType.ROUND, race.round)
    if rules.events:
        resolve_event_phase(race, rules, context)


@kernel
def start_turn(race: RaceState, seat: int) -> None:
    """Make `seat` the active and deciding seat, and record where its move begins."""
    turn, rig = race.turn, race.rigs[seat]
    race.player = turn.seat = seat
    turn.start_x, turn.start_y, turn.start_progress = rig.x, rig.y, rig.progress


@cold_kernel
def _resolve_activation_triggers(race: RaceState, rules: Rules, context: StepContext) -> bool:
    """Resolve the active rig's `Trigger.ACTIVATION` unless it is stunned, and return whether its turn continues."""
    seat = race.turn.seat
    if not race.rigs[seat].stunned:
        resolve_trigger(race, rules, context, build_unopposed_situation(NO_ROLL), seat, Trigger.ACTIVATION)
    if race.has_pending_eliminations:
        resolve_eliminations(race, rules, context)
    return not race.over and is_on_table(race.rigs[seat])


@kernel
def _defers_activation_triggers(race: RaceState, rules: Rules) -> bool:
    """Return whether `Trigger.ACTIVATION` waits for `Phase.ROLL`, so that it cannot end a game before any decision."""
    has_triggers = rules.catalogue.abilities.with_trigger[Trigger.ACTIVATION.value] != 0
    return has_triggers and race.round == 1 and race.next_order_index == 1


@kernel
def apply_roll_choice(race: RaceState, rules: Rules, context: StepContext, is_boosted: bool) -> None:
    """Resolve any deferred `Trigger.ACTIVATION`, and then roll to move unless the rig has lost its turn."""
    if _defers_activation_triggers(race, rules):
        race.phase = Phase.NEXT_TURN
        if not _resolve_activation_triggers(race, rules, context):
            return
        if race.rigs[race.turn.seat].stunned:
            race.phase = Phase.TAKE_WHEEL
            return
    roll_movement(race, rules, context, is_boosted)


@kernel
def _advance_turn(race: RaceState, rules: Rules, context: StepContext) -> None:
    """End the current turn and start the next rig's, beginning with its boarder's fight, or start a new round."""
    if race.turn.seat != NO_INDEX:
        rig = race.rigs[race.turn.seat]
        rig.drift_turns = max(rig.drift_turns - 1, 0)
        if rules.catalogue.abilities.enabled and is_running(rig) and not rules.is_arena:
            update_laps(race, rules, context)  # A bonus move after the Action can cross the line.
            if race.over:
                return
        clear_turn(race, rules)
    if race.next_order_index == race.order_length:
        _start_round(race, rules, context)
        return
    seat = race.order[race.next_order_index]
    race.next_order_index += 1
    rig = race.rigs[seat]
    if is_on_table(rig):
        start_turn(race, seat)
        rig.smoking = rig.evading = False
        if rules.catalogue.abilities.with_trigger[Trigger.ACTIVATION.value]:
            if _defers_activation_triggers(race, rules):
                race.phase = Phase.ROLL
                return
            if not _resolve_activation_triggers(race, rules, context):
                return
        race.phase = Phase.TAKE_WHEEL
        if race.teams[seat].boarded != NO_INDEX:
            resolve_boarder_turn(race, rules, context)


@kernel
def _needs_action_decision(race: RaceState, rules: Rules, context: StepContext) -> bool:
    """Return whether the seat has an Action besides `end`, or a hidden card that skipping would reveal."""
    clear_legal_actions(context)
    list_action_phase_actions(race, rules, context)
    has_hidden_cards = count_cards(race.teams[race.turn.seat]) > 0 and not rules.has_open_hands
    context.legal_actions_listed = has_hidden_cards or count_legal_actions(context) > 1
    return context.legal_actions_listed


@kernel
def _resolve_arrival(race: RaceState, rules: Rules, context: StepContext) -> None:
    """After the Hazard Phase, apply arrival effects and count laps. An Out of Control rig rams instead, if it can."""
    turn, race.phase = race.turn, Phase.NEXT_TURN
    if not is_running(race.rigs[turn.seat]):
        if can_ram(race, rules):
            resolve_ram(race, rules, context, False)
        return
    apply_arrival_effects(race, rules, context)
    if not rules.is_arena:
        update_laps(race, rules, context)
    if not race.over and not turn.acted and _needs_action_decision(race, rules, context):
        race.phase = Phase.ACT


@kernel
def advance_to_decision(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Resolve internal phases until a player must decide or the game ends."""
    while True:
        if race.has_pending_eliminations:
            resolve_eliminations(race, rules, context)
            if race.turn.seat != NO_INDEX and not is_on_table(race.rigs[race.turn.seat]):
                race.phase = Phase.NEXT_TURN
        if race.phase == Phase.DRIVING:
            follow_manoeuvre(race, rules, context)
        elif race.phase == Phase.HAZARDS:
            resolve_hazard(race, rules, context)
        elif race.phase == Phase.ARRIVAL:
            _resolve_arrival(race, rules, context)
        elif race.phase == Phase.NEXT_TURN:
            _advance_turn(race, rules, context)
        elif race.phase == Phase.TAKE_WHEEL:
            start_movement_phase(race, rules, context)
        else:
            return
