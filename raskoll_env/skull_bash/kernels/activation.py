"""A Basher's activation: a move, then one Action."""

from raskoll_env.core.abilities.terms import Trigger
from raskoll_env.core.jit.records import cold_kernel, kernel
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext
from raskoll_env.skull_bash.kernels.abilities import create_empty_roll_context, get_move, use_abilities
from raskoll_env.skull_bash.kernels.allowance import begin_move
from raskoll_env.skull_bash.kernels.brawl import is_distracted, resolve_brawl
from raskoll_env.skull_bash.kernels.grid import NEIGHBOR_RAYS, compute_team_rays, find_basher_at
from raskoll_env.skull_bash.kernels.movement import end_bonus_move, end_move, find_legal_legs, resolve_pick_up
from raskoll_env.skull_bash.kernels.passing import pass_skull
from raskoll_env.skull_bash.kernels.possession import take_skull
from raskoll_env.skull_bash.kernels.rounds import advance_turn
from raskoll_env.skull_bash.kernels.triggers import fire_trigger
from raskoll_env.skull_bash.state import (
    NO_BASHER,
    ActionsSpent,
    ActionType,
    EventType,
    Phase,
    PitState,
    Rules,
    Skill,
    get_archetype,
    get_side,
    has_skill,
    is_standing,
)


@kernel
def _update_allowance(state: PitState, rules: Rules) -> None:
    """Compute the active Basher's move again if it has yet to start, since its abilities may apply differently."""
    if state.phase == Phase.ACT and state.mover != NO_BASHER and not state.moved:
        state.moves_left = get_move(state, rules, state.mover) * is_standing(state.bashers[state.mover])


@cold_kernel
def _resolve_activation_abilities(state: PitState, rules: Rules, context: StepContext) -> None:
    state.fixed_abilities = use_abilities(
        state, rules, context, rules.fixed_abilities, state.active, create_empty_roll_context()
    )
    if rules.abilities.with_trigger[Trigger.ACTIVATION.value]:
        fire_trigger(state, rules, context, Trigger.ACTIVATION, state.active)
    _update_allowance(state, rules)


@kernel
def activate_basher(state: PitState, rules: Rules, context: StepContext, basher_index: int) -> None:
    """Activate `basher_index`: end its Guard, fix its Distracting Advance penalty, and give it a full move."""
    basher = state.bashers[basher_index]
    basher.activated, basher.guarding = True, False
    state.activations[state.player] += rules.free_choice
    state.phase, state.active, state.distracted = Phase.ACT, basher_index, is_distracted(state, rules, basher_index)
    begin_move(state, basher_index, get_archetype(state, rules, basher_index).move)
    emit_event(context, EventType.ACTIVATE, basher_index, state.distracted)
    if rules.abilities.enabled:
        _resolve_activation_abilities(state, rules, context)


@kernel
def can_sprint(state: PitState, rules: Rules) -> bool:
    """Return whether the active Basher has moved and has an unused Unpredictable Sprint."""
    return has_skill(state, rules, state.active, Skill.UNPREDICTABLE_SPRINT) and state.moved


@kernel
def has_action(state: PitState, rules: Rules) -> bool:
    """Return whether the active Basher can take an Action: it has taken none, or its Brawl can count as the Sprint."""
    return state.spent == ActionsSpent.NOTHING or (state.spent == ActionsSpent.BRAWL and can_sprint(state, rules))


@kernel
def find_brawl_targets(state: PitState, rules: Rules) -> int:
    """Return the rays to the adjacent enemies that the active Basher can attack, as its Action or its Sprint."""
    if state.spent != ActionsSpent.NOTHING and not can_sprint(state, rules):
        return 0
    square = state.bashers[state.active].square
    return compute_team_rays(state, rules, square, 1 - state.player) & NEIGHBOR_RAYS


@kernel
def can_pick_up(state: PitState, rules: Rules) -> bool:
    """Return whether the active Basher is on the loose Skull and has its Action."""
    on_skull = state.bashers[state.active].square == state.skull
    return on_skull and state.carrier == NO_BASHER and has_action(state, rules)


@kernel
def can_release(state: PitState, rules: Rules) -> bool:
    """Return whether the active Basher can drop or pass the Skull: it is the carrier and has its Action."""
    return state.carrier == state.active and has_action(state, rules)


@kernel
def can_guard(state: PitState, rules: Rules) -> bool:
    """Return whether the active Basher can Block or Guard: it has its Action, and is unmoved or `guard_after_move`."""
    return has_action(state, rules) & (rules.guard_after_move | (not state.moved))


@kernel
def _spend_action(state: PitState, context: StepContext, action_type: int) -> None:
    if state.spent == ActionsSpent.NOTHING:
        state.spent = ActionsSpent.BRAWL if action_type == ActionType.BRAWL else ActionsSpent.ACTION
    else:
        state.spent, state.bashers[state.active].skill_used = ActionsSpent.ACTION_AND_SPRINT, True
        emit_event(context, EventType.SKILL, state.active, Skill.UNPREDICTABLE_SPRINT)


@kernel
def pick_up_skull(state: PitState, rules: Rules, context: StepContext) -> None:
    """Give the Skull to the active Basher, and resolve its Evasive Dash and its abilities."""
    emit_event(context, EventType.PICK_UP, state.active)
    take_skull(state, rules, context, state.active)
    resolve_pick_up(state, rules, context)
    if rules.abilities.enabled:
        _update_allowance(state, rules)


@kernel
def take_action(state: PitState, rules: Rules, context: StepContext, action_type: int, action_argument: int) -> None:
    """Resolve the active Basher's Action. `action_argument` is a Brawl's absolute direction or a pass's receiver index.

    Any Action ends the move, except a Pick Up or Drop before moving. The Action is canceled if the Free Zone check at
    the end of the move Scraps the Basher, its target or its receiver, or triggers an effect that prevents the Action.
    """
    basher_index = state.active
    basher, target_index = state.bashers[basher_index], basher_index
    if action_type == ActionType.BRAWL:
        target_index = find_basher_at(state, rules, basher.square + rules.direction_offsets[action_argument])
    elif action_type == ActionType.PASS:
        target_index = action_argument
    target, carrier_index = state.bashers[target_index], state.carrier
    square, target_square = basher.square, target.square
    if state.moved or not (action_type == ActionType.PICK_UP or action_type == ActionType.DROP):
        end_move(state, rules, context)
    if state.over or not is_standing(basher) or basher.square != square or target.square != target_square:
        return
    if (
        rules.triggered_abilities
        and action_type != ActionType.BRAWL
        and (target.tokens or state.carrier != carrier_index)
    ):
        return
    _spend_action(state, context, action_type)
    if action_type == ActionType.BRAWL:
        resolve_brawl(state, rules, context, target_index)
    elif action_type == ActionType.PASS:
        pass_skull(state, rules, context, target_index)
    elif action_type == ActionType.PICK_UP:
        pick_up_skull(state, rules, context)
    elif action_type == ActionType.DROP:
        state.carrier = NO_BASHER
        emit_event(context, EventType.DROP, basher_index)
        if rules.abilities.enabled:
            _update_allowance(state, rules)
    else:
        basher.guarding = True
        emit_event(context, EventType.GUARD, basher_index)


@kernel
def _can_continue_move(state: PitState, rules: Rules) -> bool:
    if state.moves_left == 0:
        return False
    # A Basher that has moved and can afford any square can always step back, so skip the ray computation.
    can_go_back = state.moved and state.mover == state.active and state.moves_left >= rules.rubble_cost
    return can_go_back or find_legal_legs(state, rules) != 0


@kernel
def _has_legal_action(state: PitState, rules: Rules) -> bool:
    has_skull_action = can_pick_up(state, rules) or can_release(state, rules)
    return has_skull_action or can_guard(state, rules) or find_brawl_targets(state, rules) != 0


@kernel
def clear_activation(state: PitState) -> None:
    """Reset every field that describes the current activation."""
    state.active = state.target = NO_BASHER
    state.spent, state.moved, state.move_saved, state.distracted = ActionsSpent.NOTHING, False, False, False
    state.bonus_ability, state.bonus_started, state.fixed_abilities = 0, False, 0
    begin_move(state, NO_BASHER, 0)


@kernel
def advance_activation(state: PitState, rules: Rules, context: StepContext, is_declined: bool) -> None:
    """End the bonus move, the move and the activation in turn, while each has no legal continuation.

    `is_declined` means that the player chose `end`, which ends the bonus move if there is one, or else the activation.
    """
    if state.phase == Phase.BONUS_MOVE and (
        is_declined or not is_standing(state.bashers[state.mover]) or not _can_continue_move(state, rules)
    ):
        end_bonus_move(state, rules, context)
        is_declined = False
    if state.phase != Phase.ACT or state.over:
        return
    basher = state.bashers[state.active]
    if is_standing(basher) and not is_declined and _can_continue_move(state, rules):
        return
    end_move(state, rules, context)
    if state.over or (is_standing(basher) and not is_declined and _has_legal_action(state, rules)):
        return
    side = get_side(rules, state.active)
    clear_activation(state)
    advance_turn(state, rules, context, side)
