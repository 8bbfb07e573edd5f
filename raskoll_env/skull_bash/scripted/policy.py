"""The scripted bot's entry point, which dispatches on the phase."""

from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.simd import are_records_equal
from raskoll_env.core.kernel.bits import count_bits, find_lowest_bit
from raskoll_env.core.kernel.legal_actions import encode_action, is_legal_action
from raskoll_env.core.kernel.step_context import StepContext
from raskoll_env.skull_bash.kernels.activation import activate_basher
from raskoll_env.skull_bash.kernels.grid import get_distance
from raskoll_env.skull_bash.kernels.rounds import find_ready_bashers
from raskoll_env.skull_bash.scripted.action_selection import choose_push_or_stun, get_bound_below, select_better
from raskoll_env.skull_bash.scripted.evaluation import MIN_VALUE, evaluate_for_side
from raskoll_env.skull_bash.scripted.planning import plan_activation
from raskoll_env.skull_bash.scripted.setup import choose_archetype, choose_start_square
from raskoll_env.skull_bash.scripted.workspace import PitWorkspace, can_skip_simulations
from raskoll_env.skull_bash.state import ActionType, Phase, PitState, Rules, get_first_index


@kernel
def _find_nearest_to_skull(state: PitState, rules: Rules, basher_bits: int) -> int:
    """Return the index of the Basher of the bit set `basher_bits` that is nearest to the Skull."""
    nearest_basher = (MIN_VALUE, 0)
    while basher_bits:
        basher_index, basher_bits = find_lowest_bit(basher_bits), basher_bits & basher_bits - 1
        distance = get_distance(rules, state.skull, state.bashers[basher_index].square)
        nearest_basher = select_better(nearest_basher, -distance, basher_index)
    return nearest_basher[1]


@kernel
def _choose_activation(state: PitState, rules: Rules, workspace: PitWorkspace) -> int:
    """Return the action that activates the Basher with the best plan, and cache that plan for the next decision.

    The lowest index wins a tie. Bashers near the Skull are planned first, as their values prune the other plans.
    """
    ready_bashers, cached_plan = find_ready_bashers(state, rules, state.player), workspace.cached_plan
    best_value, best_index, best_action = MIN_VALUE, find_lowest_bit(ready_bashers), 0
    candidates, can_prune = ready_bashers if count_bits(ready_bashers) > 1 else 0, can_skip_simulations(rules)
    while candidates:
        basher_index = _find_nearest_to_skull(state, rules, candidates) if can_prune else find_lowest_bit(candidates)
        candidates &= ~(1 << basher_index)
        workspace.initial_state = state
        activate_basher(workspace.initial_state, rules, workspace.context, basher_index)
        lower_bound = get_bound_below(best_value) if can_prune else MIN_VALUE
        plan_value, first_action = plan_activation(workspace, rules, lower_bound)
        if plan_value > best_value or (plan_value == best_value and basher_index < best_index):
            best_value, best_index, best_action = plan_value, basher_index, first_action
    if can_prune and best_value > MIN_VALUE:
        cached_plan.state, cached_plan.rules, cached_plan.action = state, rules, best_action
        activate_basher(cached_plan.state, rules, workspace.context, best_index)
    return encode_action(rules, ActionType.ACTIVATE, best_index - get_first_index(rules, state.player))


@kernel
def _choose_starting_side(state: PitState, rules: Rules, workspace: PitWorkspace) -> int:
    side, opponent = state.player, 1 - state.player
    first_value = evaluate_for_side(state, rules, side, True, MIN_VALUE) + rules.bot_weights.going_first
    second_value = -evaluate_for_side(state, rules, opponent, True, MIN_VALUE)
    return encode_action(rules, ActionType.START, second_value > first_value)


@kernel
def choose_scripted_action(state: PitState, rules: Rules, context: StepContext, workspace: PitWorkspace) -> int:
    """Return the bot's action id for the deciding player."""
    workspace.context.dice_rng = 0  # type: ignore[assignment]  # makes simulated bounces deterministic
    if state.phase == Phase.DRAFT:
        return choose_archetype(state, rules)
    if state.phase == Phase.DEPLOY:
        return choose_start_square(state, rules, context)
    if state.phase == Phase.INITIATIVE:
        return _choose_starting_side(state, rules, workspace)
    if state.phase == Phase.ACTIVATE:
        return _choose_activation(state, rules, workspace)
    if state.phase == Phase.PUSH_OR_STUN:
        workspace.brawl_state = state
        return choose_push_or_stun(workspace, rules, True, MIN_VALUE)[1]
    cached_plan = workspace.cached_plan
    if are_records_equal(cached_plan.state, state) and are_records_equal(cached_plan.rules, rules):
        action = 0 + cached_plan.action
    else:
        workspace.initial_state = state
        action = plan_activation(workspace, rules, MIN_VALUE)[1]
    # A plan chooses its Action after the Free Zone check, whose triggered effects can make other Actions possible.
    return action if is_legal_action(context, action) else encode_action(rules, ActionType.END, 0)
