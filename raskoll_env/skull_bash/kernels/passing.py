"""Passing the Skull: the roll, the scatter and the Brutal Mark."""

from raskoll_env.core.abilities.terms import Modifier, Roll, Trigger
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import has_bit
from raskoll_env.core.kernel.dice import D6, roll_at_least, roll_index
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext
from raskoll_env.skull_bash.kernels.abilities import (
    create_empty_roll_context,
    create_roll_context,
    get_move,
    get_pass_range,
    use_abilities,
    use_modifier,
)
from raskoll_env.skull_bash.kernels.adjacency import find_adjacent_enemies
from raskoll_env.skull_bash.kernels.allowance import begin_bonus_move
from raskoll_env.skull_bash.kernels.grid import (
    MAX_LEG_LENGTH,
    find_basher_at,
    get_distance,
    get_in_bounds_rays,
    orient_direction,
)
from raskoll_env.skull_bash.kernels.modified_rolls import RollModifiers, find_roll_modifiers, use_reroll
from raskoll_env.skull_bash.kernels.movement import resolve_pick_up
from raskoll_env.skull_bash.kernels.possession import fumble_skull, take_skull
from raskoll_env.skull_bash.kernels.triggers import TriggerSource, capture_source, resolve_triggers
from raskoll_env.skull_bash.kernels.victory import check_wipe_out
from raskoll_env.skull_bash.state import (
    NO_BASHER,
    EventType,
    PitState,
    Rules,
    Skill,
    get_side,
    get_team_indices,
    has_skill,
    is_standing,
)


@kernel
def find_receivers(state: PitState, rules: Rules, passer_index: int) -> int:
    """Return the bit set of the standing teammates within the pass range of `passer_index`."""
    square, receiver_mask = state.bashers[passer_index].square, 0
    pass_range = get_pass_range(state, rules, passer_index)
    for basher_index in get_team_indices(rules, get_side(rules, passer_index)):
        teammate = state.bashers[basher_index]
        in_range = get_distance(rules, square, teammate.square) <= pass_range
        receiver_mask |= (in_range & is_standing(teammate) & (basher_index != passer_index)) << basher_index
    return receiver_mask


@kernel
def get_pass_threshold(rules: Rules, distance: int, bonus: int) -> int:
    """Return the total that a pass over `distance` must reach or, if `pass_rolls_low`, stay below.

    A positive `bonus` makes either easier.
    """
    threshold = distance + rules.pass_rolls_low if rules.is_league else rules.pass_target
    return threshold + bonus if rules.pass_rolls_low else threshold - bonus


@kernel
def find_pass_modifiers(state: PitState, rules: Rules, passer_index: int) -> RollModifiers:
    """Return the bonus and the re-rolls that abilities give a pass by `passer_index`."""
    if not rules.has_roll_abilities:
        return RollModifiers(0, 0, 0, 0, 0)
    return find_roll_modifiers(state, rules, create_roll_context(Roll.PASS, passer_index, NO_BASHER), passer_index, 0)


@kernel
def _roll_pass(state: PitState, rules: Rules, context: StepContext, passer_index: int, catcher_index: int) -> bool:
    """Roll a pass and return whether it is caught. Precise Pass, or else an ability, re-rolls a failure's worst die."""
    distance = get_distance(rules, state.bashers[passer_index].square, state.bashers[catcher_index].square)
    roll, used_abilities = create_roll_context(Roll.PASS, passer_index, NO_BASHER), 0
    modifiers = find_pass_modifiers(state, rules, passer_index)
    if rules.abilities.enabled:
        use_modifier(state, rules, context, Modifier.RANGE, passer_index, create_empty_roll_context())
        used_abilities = use_abilities(state, rules, context, modifiers.dice_abilities, passer_index, roll)
    threshold, rolls_low = get_pass_threshold(rules, distance, modifiers.bonus), rules.pass_rolls_low
    is_precise = has_skill(state, rules, passer_index, Skill.PRECISE_PASS)
    if not (is_precise or modifiers.reroll_abilities):
        is_caught = roll_at_least(context, rules.pass_dice, threshold) != rolls_low
    else:
        face_sum, worst_face = 0, 1 if rolls_low else D6
        for _ in range(rules.pass_dice):
            face = 1 + roll_index(context, D6)
            face_sum += face
            worst_face = max(worst_face, face) if rolls_low else min(worst_face, face)
        is_caught = (face_sum >= threshold) != rolls_low
        if not is_caught:
            if is_precise:
                emit_event(context, EventType.SKILL, passer_index, Skill.PRECISE_PASS)
            else:
                use_reroll(state, rules, context, modifiers.reroll_abilities, used_abilities, passer_index, roll)
            is_caught = roll_at_least(context, 1, threshold - (face_sum - worst_face)) != rolls_low
    emit_event(context, EventType.PASS, passer_index, catcher_index, distance, is_caught)
    return is_caught


@kernel
def scatter_skull(
    state: PitState, rules: Rules, context: StepContext, side: int, square: int, direction: int, scatter_distance: int
) -> None:
    """Move the Skull `scatter_distance` steps from `square` in the absolute `direction`, over Bashers, up to the edge.

    A standing enemy of the passing `side` on the landing square takes the Skull.
    """
    state.carrier, state.skull = NO_BASHER, square
    for _ in range(scatter_distance):
        if has_bit(get_in_bounds_rays(rules, state.skull), MAX_LEG_LENGTH * direction):
            state.skull += rules.direction_offsets[direction]
    emit_event(context, EventType.SCATTER, square, state.skull)
    occupant_index = find_basher_at(state, rules, state.skull)
    is_enemy = occupant_index != NO_BASHER and get_side(rules, occupant_index) != side
    if is_enemy and is_standing(state.bashers[occupant_index]):
        emit_event(context, EventType.INTERCEPT, occupant_index)
        take_skull(state, rules, context, occupant_index)


@kernel
def compute_mark_allowance(state: PitState, rules: Rules, catcher_index: int) -> int:
    """Return the Brutal Mark's allowance: the lesser of `mark_move` and Mv, or 0 next to an unstunned enemy."""
    if find_adjacent_enemies(state, rules, get_side(rules, catcher_index), state.bashers[catcher_index].square):
        return 0
    return min(rules.mark_move, get_move(state, rules, catcher_index))


@kernel
def pass_skull(state: PitState, rules: Rules, context: StepContext, catcher_index: int) -> None:
    """Roll the carrier's pass to `catcher_index`.

    A catch offers a Brutal Mark. A miss is a fumble in Pit Brawl. In League it scatters from the catcher, and an
    interceptor picks it up. A catch wins the roll and a miss loses it, for the passer's triggered abilities.
    """
    passer_index = state.carrier
    roll, source = create_roll_context(Roll.PASS, passer_index, NO_BASHER), TriggerSource(0, 0, 0)
    if rules.triggered_abilities:
        source = capture_source(state, rules, passer_index, roll)
    is_caught = _roll_pass(state, rules, context, passer_index, catcher_index)
    if is_caught:
        take_skull(state, rules, context, catcher_index)
        move_allowance = compute_mark_allowance(state, rules, catcher_index)
        if move_allowance and not state.over:
            emit_event(context, EventType.MARK, catcher_index)
            begin_bonus_move(state, rules, catcher_index, move_allowance)
    elif rules.is_league:
        side, square = get_side(rules, passer_index), state.bashers[catcher_index].square
        direction = orient_direction(side, rules.scatter_directions[roll_index(context, rules.scatter_sides)])
        scatter_skull(state, rules, context, side, square, direction, 1 + roll_index(context, rules.scatter_length))
        resolve_pick_up(state, rules, context)
    else:
        fumble_skull(state, rules, context)
    if source.usable_abilities and not state.over:
        ability_set = rules.abilities.with_trigger[Trigger.WIN.value if is_caught else Trigger.LOSE.value]
        resolve_triggers(state, rules, context, source, ability_set, roll)
        check_wipe_out(state, rules, context)
