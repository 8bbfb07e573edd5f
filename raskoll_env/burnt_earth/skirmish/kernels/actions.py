"""Legal actions and action dispatch. Directions in actions are relative to the deciding crew's edge."""

from raskoll_env.burnt_earth.kernels.catalogue import ROLE_COUNT
from raskoll_env.burnt_earth.kernels.geometry import rotate_heading
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.burnt_earth.skirmish.kernels.activation import (
    activate_fighter,
    advance_activation,
    resolve_removals,
    resolve_salvage,
    update_options,
)
from raskoll_env.burnt_earth.skirmish.kernels.combat import resolve_melee, resolve_shot
from raskoll_env.burnt_earth.skirmish.kernels.movement import count_half_move_steps, move_fighter
from raskoll_env.burnt_earth.skirmish.kernels.setup import apply_deployment, find_free_points
from raskoll_env.burnt_earth.skirmish.state import (
    END_CHOICE,
    FIRST_ACTIVATE_CHOICE,
    FIRST_ATTACK_CHOICE,
    FIRST_FULL_MOVE_CHOICE,
    FIRST_HALF_MOVE_CHOICE,
    FIRST_PLACE_CHOICE,
    HEADING_COUNT,
    SALVAGE_CHOICE,
    AttackType,
    Phase,
    Rules,
    SkirmishState,
    get_crew_bits,
    get_seat_after,
    has_bonus_move,
)
from raskoll_env.core.jit.records import inlined_kernel, kernel
from raskoll_env.core.jit.simd import get_lane_indices, load_lanes, pack_lane_bits
from raskoll_env.core.kernel.legal_actions import allow_actions
from raskoll_env.core.kernel.step_context import StepContext

HEADING_MASK = (1 << HEADING_COUNT) - 1


@kernel
def to_absolute_heading(state: SkirmishState, seat: int, direction: int) -> int:
    """Return the absolute heading of `direction`, where N points away from the edge of `seat`."""
    return rotate_heading(direction, 2 * state.sides[seat].edge)


@kernel
def count_targets(rules: Rules) -> int:
    """Return the number of enemy fighter indices, which is the number of actions per attack type."""
    return (rules.players - 1) * ROLE_COUNT


@kernel
def get_target_index(state: SkirmishState, rules: Rules, target_offset: int) -> int:
    """Return the fighter index of `target_offset`, which counts from the Driver of the seat after the player's."""
    seat = get_seat_after(rules, state.player, 1 + target_offset // ROLE_COUNT)
    return seat * ROLE_COUNT + target_offset % ROLE_COUNT


@kernel
def encode_attack(rules: Rules, attack_type: int, target_offset: int) -> int:
    """Return the action offset of `attack_type` against `target_offset`."""
    return FIRST_ATTACK_CHOICE + attack_type * count_targets(rules) + target_offset


@kernel
def _rotate_bits(bit_set: int, first_bit: int, bit_count: int) -> int:
    """Rotate the lowest `bit_count` bits of `bit_set` right by `first_bit`."""
    return (bit_set | bit_set << bit_count) >> first_bit & (1 << bit_count) - 1


@inlined_kernel
def find_legal_moves(state: SkirmishState) -> int:
    """Return the bit set of the legal move offsets. A full move is legal only if it goes farther than a half move."""
    step_counts = load_lanes(state.activation.options.clear_steps, 0)
    half_steps = count_half_move_steps(state.activation.options.move_distance, get_lane_indices())
    half_moves, full_moves = pack_lane_bits(step_counts > 0), pack_lane_bits(step_counts > half_steps) & HEADING_MASK
    first_bit = to_absolute_heading(state, state.player, 0)
    return (
        _rotate_bits(half_moves, first_bit, HEADING_COUNT) << FIRST_HALF_MOVE_CHOICE
        | _rotate_bits(full_moves, first_bit, HEADING_COUNT) << FIRST_FULL_MOVE_CHOICE
    )


@kernel
def _encode_attacks(state: SkirmishState, rules: Rules, attack_type: int, enemy_mask: int) -> int:
    relative_targets = _rotate_bits(enemy_mask, get_target_index(state, rules, 0), rules.players * ROLE_COUNT)
    return relative_targets << encode_attack(rules, attack_type, 0)


@kernel
def list_legal_actions(state: SkirmishState, rules: Rules, context: StepContext) -> None:
    """Add the legal actions of the current phase to the legal set of `context`."""
    if state.phase == Phase.ACT:
        options = state.activation.options
        choice_mask = find_legal_moves(state) | (options.pile_index != NO_INDEX) << SALVAGE_CHOICE | 1 << END_CHOICE
        choice_mask |= _encode_attacks(state, rules, AttackType.SHOOT, options.gun_targets)
        choice_mask |= _encode_attacks(state, rules, AttackType.MELEE, options.melee_targets)
        choice_mask |= _encode_attacks(state, rules, AttackType.FIRE, options.wreck_targets)
    elif state.phase == Phase.ACTIVATE:
        choice_mask = get_crew_bits(state.ready, state.player) << FIRST_ACTIVATE_CHOICE
    else:
        choice_mask = find_free_points(state, rules) << FIRST_PLACE_CHOICE
    allow_actions(context, rules.first_action, choice_mask)


@kernel
def _apply_attack(state: SkirmishState, rules: Rules, context: StepContext, choice_index: int) -> bool:
    """Resolve the attack `choice_index`, and return whether it ends the activation."""
    attack_type, previously_standing = choice_index // count_targets(rules), state.standing
    target_index = get_target_index(state, rules, choice_index % count_targets(rules))
    if attack_type == AttackType.MELEE:
        resolve_melee(state, rules, context, target_index)
    else:
        resolve_shot(state, rules, context, target_index, attack_type == AttackType.FIRE)
    return resolve_removals(state, rules, context, previously_standing, target_index)


@kernel
def _apply_activation_action(state: SkirmishState, rules: Rules, context: StepContext, choice_index: int) -> bool:
    """Apply `choice_index`, and return whether the activation continues. `end` only declines a pending bonus move."""
    is_bonus_move, must_end = has_bonus_move(state, rules), False
    if is_bonus_move:
        state.ability_states[state.activation.fighter_index].bonus_move = 0
    else:
        state.activation.actions_left -= 1
    if choice_index < SALVAGE_CHOICE:
        heading = to_absolute_heading(state, state.player, choice_index - FIRST_HALF_MOVE_CHOICE)
        move_fighter(state, rules, context, heading, choice_index >= FIRST_FULL_MOVE_CHOICE, is_bonus_move)
    elif choice_index == SALVAGE_CHOICE:
        resolve_salvage(state, rules, context)
    elif choice_index == END_CHOICE:
        must_end = not is_bonus_move
    else:
        must_end = _apply_attack(state, rules, context, choice_index - FIRST_ATTACK_CHOICE)
    return not must_end and (state.activation.actions_left > 0 or has_bonus_move(state, rules))


@kernel
def apply_action(state: SkirmishState, rules: Rules, context: StepContext, action: int) -> None:
    """Apply the legal `action`, and advance to the next decision or the end of the game."""
    choice_index = action - rules.first_action
    if state.phase == Phase.ACT:
        is_at_decision = _apply_activation_action(state, rules, context, choice_index)
    elif state.phase == Phase.ACTIVATE:
        is_at_decision = activate_fighter(state, rules, context, choice_index - FIRST_ACTIVATE_CHOICE)
    else:
        apply_deployment(state, rules, context, choice_index - FIRST_PLACE_CHOICE)
        is_at_decision = True
    if not is_at_decision:
        advance_activation(state, rules, context)
    if state.phase == Phase.ACT:
        update_options(state, rules)


@kernel
def determinize(state: SkirmishState, rules: Rules, context: StepContext, seat: int) -> None:
    """Do nothing, since Skirmish has no hidden information."""
