"""Initiative, turn order and recovery from stuns."""

from raskoll_env.core.abilities.records import clear_round_uses
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.simd import pack_lane_bits
from raskoll_env.core.kernel.dice import win_roll_off
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext
from raskoll_env.skull_bash.kernels.adjacency import load_bashers
from raskoll_env.skull_bash.kernels.damage import recover_basher
from raskoll_env.skull_bash.kernels.victory import resolve_last_round
from raskoll_env.skull_bash.state import (
    NO_BASHER,
    BasherFields,
    BasherVectors,
    EventType,
    Phase,
    PitState,
    Rules,
    get_all_indices,
    get_team_bits,
    get_team_indices,
    is_standing,
)


@kernel
def is_ready(rules: Rules, basher: BasherFields) -> bool:
    """Return whether `basher` is standing and, unless `free_choice` is set, has not activated in this round."""
    return is_standing(basher) & (rules.free_choice | (basher.activated == 0))


@kernel
def find_all_ready_bashers(state: PitState, rules: Rules, bashers: BasherVectors) -> int:
    """Return the bit set of the Bashers of both sides that can still activate in this round."""
    ready_bashers = pack_lane_bits(is_ready(rules, bashers))
    for side in range(2 if rules.free_choice else 0):
        if state.activations[side] >= rules.team_size:
            ready_bashers &= ~get_team_bits(rules, side)
    return ready_bashers


@kernel
def find_ready_bashers(state: PitState, rules: Rules, side: int) -> int:
    """Return the bit set of the Bashers of `side` that can still activate in this round."""
    return find_all_ready_bashers(state, rules, load_bashers(state)) & get_team_bits(rules, side)


@kernel
def get_next_side(state: PitState, rules: Rules, last_side: int, ready_bashers: int) -> int:
    """Return the side that activates after `last_side`, or `NO_BASHER` if the round is over.

    Pit Brawl alternates while both sides have one of `ready_bashers`. In League a side finishes its whole turn first.
    """
    if not rules.is_league and ready_bashers & get_team_bits(rules, 1 - last_side):
        return 1 - last_side
    if ready_bashers & get_team_bits(rules, last_side):
        return last_side
    return 1 - last_side if rules.is_league and not state.second_turn else NO_BASHER


@kernel
def _begin_team_turn(state: PitState, rules: Rules, context: StepContext, side: int) -> None:
    """Remove the tokens of the Bashers of `side` that have missed a turn. Other stunned Bashers miss this turn."""
    for basher_index in get_team_indices(rules, side):
        basher = state.bashers[basher_index]
        if basher.recovering:
            recover_basher(state, context, basher_index)
        basher.recovering = basher.tokens > 0


@kernel
def roll_initiative(state: PitState, context: StepContext) -> None:
    """Start the next round with a roll-off whose winner decides next. The side that decided last rolls first."""
    state.round_number += 1
    state.phase = Phase.INITIATIVE
    state.player = state.player if win_roll_off(context) else 1 - state.player
    emit_event(context, EventType.INITIATIVE, state.player, state.round_number)


@kernel
def _end_round(state: PitState, rules: Rules, context: StepContext) -> None:
    """Reset the activations, and end the game or start a round. Pit Brawl stuns end after one missed activation."""
    for basher_index in get_all_indices(rules):
        basher = state.bashers[basher_index]
        if not rules.is_league and basher.tokens and not basher.activated:
            recover_basher(state, context, basher_index)
        basher.activated = False
    for basher_index in range(2 * rules.team_size if rules.abilities.enabled else 0):
        state.ability_uses[basher_index] = clear_round_uses(rules.abilities, state.ability_uses[basher_index])
    state.activations[0] = state.activations[1] = 0
    state.second_turn = False
    if state.round_number >= rules.max_rounds:
        resolve_last_round(state, rules, context)
    if not state.over:
        roll_initiative(state, context)


@kernel
def advance_turn(state: PitState, rules: Rules, context: StepContext, last_side: int) -> None:
    """Advance to the activation that follows one by `last_side`, or end the round."""
    side = get_next_side(state, rules, last_side, find_all_ready_bashers(state, rules, load_bashers(state)))
    if rules.is_league and side == 1 - last_side:
        state.second_turn = True
        _begin_team_turn(state, rules, context, side)
        side = get_next_side(state, rules, side, find_ready_bashers(state, rules, side))
    if side == NO_BASHER:
        _end_round(state, rules, context)
    else:
        state.phase, state.player = Phase.ACTIVATE, side


@kernel
def begin_round(state: PitState, rules: Rules, context: StepContext, starting_side: int) -> None:
    """Start the round's activations with `starting_side`."""
    emit_event(context, EventType.START, starting_side, state.round_number)
    if rules.is_league:
        _begin_team_turn(state, rules, context, starting_side)
    # League keeps the same side and Pit Brawl alternates, so both calls select `starting_side`.
    advance_turn(state, rules, context, starting_side if rules.is_league else 1 - starting_side)
