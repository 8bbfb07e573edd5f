"""The results of Brawls, contests and Free Zone checks, with the abilities that they trigger."""

from raskoll_env.core.abilities.terms import Modifier, Trigger
from raskoll_env.core.jit.inlining import disable_gpu_inlining
from raskoll_env.core.jit.records import cold_kernel, kernel
from raskoll_env.core.kernel.bits import find_lowest_bit
from raskoll_env.core.kernel.step_context import StepContext
from raskoll_env.skull_bash.kernels.abilities import (
    RollContext,
    create_empty_roll_context,
    create_roll_context,
    get_opponent,
    use_modifier,
)
from raskoll_env.skull_bash.kernels.adjacency import find_outnumbered_bashers
from raskoll_env.skull_bash.kernels.damage import find_free_zones, push_basher, scrap_basher, stun_basher
from raskoll_env.skull_bash.kernels.grid import NO_SQUARE
from raskoll_env.skull_bash.kernels.triggers import capture_source, resolve_triggers
from raskoll_env.skull_bash.kernels.victory import check_wipe_out
from raskoll_env.skull_bash.state import BasherStatus, EventType, PitState, Rules, get_team_bits


@cold_kernel
def resolve_outcome(
    state: PitState,
    rules: Rules,
    context: StepContext,
    roll: RollContext,
    roll_margin: int,
    token_count: int,
    push_square: int,
) -> None:
    """Apply the result of the opposed `roll` under abilities, resolve its triggers, and check for a wipe-out.

    The loser, or both Bashers after a tie, takes `token_count` tokens. Unless `push_square` is `NO_SQUARE`, it is
    pushed there instead.
    """
    sources = (
        capture_source(state, rules, roll.attacker_index, roll),
        capture_source(state, rules, roll.defender_index, roll),
    )
    if roll_margin and push_square == NO_SQUARE:
        winner_index = roll.attacker_index if roll_margin > 0 else roll.defender_index
        token_count += use_modifier(state, rules, context, Modifier.DAMAGE, winner_index, roll)
    for role_index in range(2):
        basher_index, own_margin = sources[role_index].holder_index, (1 - 2 * role_index) * roll_margin
        if own_margin < 0 and push_square != NO_SQUARE:
            push_basher(state, rules, context, get_opponent(roll, basher_index), basher_index, push_square)
        elif own_margin <= 0 and token_count > 0:
            stun_basher(state, rules, context, basher_index, token_count)
    triggered, is_hit = rules.abilities.with_trigger, token_count > 0 or push_square != NO_SQUARE
    # Both sets are found first, so that a Basher that an effect Scraps triggers nothing.
    is_removed = (
        state.bashers[roll.attacker_index].status == BasherStatus.SCRAPPED,
        state.bashers[roll.defender_index].status == BasherStatus.SCRAPPED,
    )
    for role_index in range(2):
        own_margin = (1 - 2 * role_index) * roll_margin
        ability_set = (
            triggered[Trigger.WIN.value] * (own_margin > 0)
            | triggered[Trigger.LOSE.value] * (own_margin < 0)
            | triggered[Trigger.HIT.value] * (own_margin <= 0 and is_hit)
            | triggered[Trigger.REMOVED.value] * is_removed[role_index]
        )
        resolve_triggers(state, rules, context, sources[role_index], ability_set, roll)
    check_wipe_out(state, rules, context)


@kernel
def stun_by_margin(
    state: PitState,
    rules: Rules,
    context: StepContext,
    roll_type: int,
    attacker_index: int,
    defender_index: int,
    roll_margin: int,
) -> None:
    """Stun the attacker if `roll_margin` <= 0 and the defender if `roll_margin` >= 0, then check for a wipe-out."""
    if rules.has_outcome_abilities:
        roll = create_roll_context(roll_type, attacker_index, defender_index)
        resolve_outcome(state, rules, context, roll, roll_margin, 1, NO_SQUARE)
        return
    if roll_margin <= 0:
        stun_basher(state, rules, context, attacker_index, 1)
    if roll_margin >= 0:
        stun_basher(state, rules, context, defender_index, 1)
    if rules.is_league:
        check_wipe_out(state, rules, context)


@cold_kernel
def _scrap_with_triggers(state: PitState, rules: Rules, context: StepContext, basher_index: int) -> None:
    roll = create_empty_roll_context()
    source = capture_source(state, rules, basher_index, roll)
    scrap_basher(state, rules, context, basher_index, EventType.SURROUNDED)
    resolve_triggers(state, rules, context, source, rules.abilities.with_trigger[Trigger.REMOVED.value], roll)


@kernel
def scrap_surrounded(state: PitState, rules: Rules, context: StepContext, acting_side: int) -> None:
    """Scrap every Basher without a Free Zone. As in Go, the enemies of `acting_side` are removed first."""
    disable_gpu_inlining()
    outnumbered_bashers = find_outnumbered_bashers(state, rules)
    for pass_index in range(2 if outnumbered_bashers else 0):
        candidates = outnumbered_bashers & get_team_bits(rules, acting_side if pass_index else 1 - acting_side)
        has_scrapped = False
        while candidates:
            basher_index = find_lowest_bit(candidates)
            candidates &= candidates - 1
            # A triggered effect may have Scrapped a candidate.
            if state.bashers[basher_index].square != NO_SQUARE and not find_free_zones(state, rules, basher_index):
                _scrap_with_triggers(state, rules, context, basher_index)
                has_scrapped = True
        if has_scrapped:
            check_wipe_out(state, rules, context)
