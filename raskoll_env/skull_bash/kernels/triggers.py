"""Triggered abilities and their effects. An effect triggers no further ability."""

from typing import NamedTuple

from raskoll_env.core.abilities.records import Ability
from raskoll_env.core.abilities.terms import Effect
from raskoll_env.core.jit.records import cold_kernel, kernel
from raskoll_env.core.kernel.bits import find_lowest_bit
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext
from raskoll_env.skull_bash.kernels.abilities import (
    RollContext,
    can_use_ability,
    count_use,
    create_empty_roll_context,
    find_related_bashers,
    get_opponent,
    meets_conditions,
)
from raskoll_env.skull_bash.kernels.allowance import begin_bonus_move
from raskoll_env.skull_bash.kernels.damage import push_basher, recover_basher, scrap_basher, stun_basher
from raskoll_env.skull_bash.kernels.grid import (
    ROW_STRIDE,
    count_clear_steps,
    get_column,
    get_row,
)
from raskoll_env.skull_bash.kernels.victory import check_wipe_out
from raskoll_env.skull_bash.state import BasherStatus, EventType, Phase, PitState, Rules, get_side, is_standing


class TriggerSource(NamedTuple):
    """A Basher just before an event, which may stun, move or Scrap it."""

    holder_index: int
    square: int
    usable_abilities: int  # the set of its triggered abilities whose tests it passes


@cold_kernel
def capture_source(state: PitState, rules: Rules, holder_index: int, roll: RollContext) -> TriggerSource:
    """Return the present square and usable triggered abilities of `holder_index`, during `roll`."""
    candidates, usable_abilities = 0 + rules.triggered_abilities, 0
    while candidates:
        ability_index, candidates = find_lowest_bit(candidates), candidates & candidates - 1
        is_usable = can_use_ability(state, rules, ability_index, holder_index, get_opponent(roll, holder_index), roll)
        usable_abilities |= is_usable << ability_index
    return TriggerSource(holder_index, 0 + state.bashers[holder_index].square, usable_abilities)


@kernel
def _find_push_destination(state: PitState, rules: Rules, side: int, origin: int, square: int, distance: int) -> int:
    """Return the end of a push from `square`, up to `distance` steps away from `origin`, by a Basher of `side`.

    Hexagons have no direction along a column, so such a push veers to the right of `side`.
    """
    column_step = min(max(get_column(square) - get_column(origin), -1), 1)
    row_step = min(max(get_row(square) - get_row(origin), -1), 1)
    if rules.is_hex:
        column_step = (column_step if column_step else 1 - 2 * side) * (1 if row_step else 2)
    step_offset, step_count = ROW_STRIDE * row_step + column_step, 0
    for direction in range(8 if distance else 0):
        if rules.direction_offsets[direction] == step_offset:
            step_count = min(distance, count_clear_steps(state, rules, square, direction))
    return square + step_count * step_offset


@cold_kernel
def _apply_effects(
    state: PitState, rules: Rules, context: StepContext, ability_index: int, source: TriggerSource, target_index: int
) -> bool:
    """Apply the ability's effects to `target_index`, which is in play, and return whether any changed it."""
    effects, target = rules.abilities.rows[ability_index].effects, state.bashers[target_index]
    holder_side, push_distance = get_side(rules, source.holder_index), effects[Effect.PUSH.value]
    destination = _find_push_destination(state, rules, holder_side, source.square, target.square, push_distance)
    healed_count = min(effects[Effect.HEAL.value], target.tokens)
    token_count = effects[Effect.DAMAGE.value] + effects[Effect.STUN.value] * (target.tokens == healed_count)
    if not (healed_count or token_count or destination != target.square or effects[Effect.SCRAP.value]):
        return False
    emit_event(context, EventType.ABILITY, source.holder_index, ability_index, target_index)
    target.tokens -= healed_count
    if healed_count and not target.tokens:
        recover_basher(state, context, target_index)
    if destination != target.square or token_count or effects[Effect.SCRAP.value]:
        state.moves_left *= target_index != state.mover
    if destination != target.square:
        push_basher(state, rules, context, source.holder_index, target_index, destination)
    if effects[Effect.SCRAP.value]:
        scrap_basher(state, rules, context, target_index, EventType.DESTROY)
    elif token_count:
        stun_basher(state, rules, context, target_index, token_count)
    return True


@kernel
def _is_valid_target(state: PitState, rules: Rules, ability: Ability, target_index: int, roll: RollContext) -> bool:
    if state.bashers[target_index].status != BasherStatus.IN_PLAY:
        return False
    return meets_conditions(state, rules, ability.target_when, ability.near, target_index, roll)


@cold_kernel
def resolve_triggers(
    state: PitState, rules: Rules, context: StepContext, source: TriggerSource, ability_set: int, roll: RollContext
) -> None:
    """Resolve the usable abilities of `source` in `ability_set`, in table order. The caller checks for a wipe-out.

    An ability counts a use if it changes a target. A bonus move counts one at its first step.
    """
    holder_index, holder = source.holder_index, state.bashers[source.holder_index]
    ability_set &= source.usable_abilities
    if holder.status == BasherStatus.IN_PLAY:
        source = TriggerSource(holder_index, 0 + holder.square, source.usable_abilities)
    while ability_set:
        ability_index, ability_set = find_lowest_bit(ability_set), ability_set & ability_set - 1
        ability, is_used = rules.abilities.rows[ability_index], False
        if ability.effects[Effect.BONUS_MOVE.value] and is_standing(holder) and state.phase != Phase.BONUS_MOVE:
            begin_bonus_move(state, rules, holder_index, ability.effects[Effect.BONUS_MOVE.value])
            state.bonus_ability = ability_index + 1
        targets = find_related_bashers(state, rules, ability, holder_index, source.square, roll)
        while targets:
            target_index, targets = find_lowest_bit(targets), targets & targets - 1
            if _is_valid_target(state, rules, ability, target_index, roll):
                is_used |= _apply_effects(state, rules, context, ability_index, source, target_index)
        if is_used:
            count_use(state, rules, ability_index, holder_index)


@cold_kernel
def fire_trigger(state: PitState, rules: Rules, context: StepContext, trigger: int, holder_index: int) -> None:
    """Resolve the abilities of `holder_index` for `trigger`, an event outside any roll, and check for a wipe-out."""
    if not state.over:
        roll = create_empty_roll_context()
        source = capture_source(state, rules, holder_index, roll)
        resolve_triggers(state, rules, context, source, rules.abilities.with_trigger[trigger], roll)
        check_wipe_out(state, rules, context)
