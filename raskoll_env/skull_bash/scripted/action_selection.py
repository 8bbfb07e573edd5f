"""Selection of the best Action from a Basher's square. Values are for the active Basher's side.

A function with a parameter `min_value` returns the exact value if that is at least `min_value`. Otherwise it may stop
early, and returns any value below `min_value`.
"""

from raskoll_env.core.abilities.terms import Roll
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import count_bits, find_lowest_bit, has_bit
from raskoll_env.core.kernel.legal_actions import encode_action
from raskoll_env.core.kernel.probability import PROBABILITY_ONE, scale_by_probability
from raskoll_env.skull_bash.kernels.activation import can_guard, can_pick_up, can_release, find_brawl_targets
from raskoll_env.skull_bash.kernels.brawl import (
    begin_push_or_stun,
    can_slam,
    find_push_directions,
    get_winner_and_loser,
    push_loser,
    stun_loser,
)
from raskoll_env.skull_bash.kernels.grid import (
    MAX_LEG_LENGTH,
    NO_SQUARE,
    count_rows_to_goal,
    find_basher_at,
    get_distance,
    orient_direction,
    to_neighbor_directions,
)
from raskoll_env.skull_bash.kernels.movement import compute_legs, set_basher_square
from raskoll_env.skull_bash.kernels.outcomes import stun_by_margin
from raskoll_env.skull_bash.kernels.passing import compute_mark_allowance, find_receivers, scatter_skull
from raskoll_env.skull_bash.kernels.possession import take_skull
from raskoll_env.skull_bash.kernels.rounds import is_ready
from raskoll_env.skull_bash.kernels.victory import score_if_in_goal
from raskoll_env.skull_bash.scripted.evaluation import MIN_VALUE, evaluate_for_active_side
from raskoll_env.skull_bash.scripted.probabilities import compute_brawl_odds, compute_pass_probability
from raskoll_env.skull_bash.scripted.workspace import PitWorkspace, can_skip_simulations
from raskoll_env.skull_bash.state import NO_BASHER, ActionType, Phase, Rules, get_side, is_out_of_turn, is_standing

ScoredAction = tuple[int, int]  # (value, action id)

SCATTER_DISTANCE = 3  # one representative scatter replaces the expectation over all of them


@kernel
def select_better(best_action: ScoredAction, action_value: int, action: int) -> ScoredAction:
    """Return `(action_value, action)` if `action_value` exceeds the value of `best_action`, else `best_action`."""
    return (action_value, action) if action_value > best_action[0] else best_action


@kernel
def get_bound_below(action_value: int) -> int:
    """Return a `lower_bound` for planning under which a route worth `action_value` is still evaluated exactly."""
    return min(action_value, PROBABILITY_ONE) - 1  # a Pick Up that scores is worth 1 more than a won game


@kernel
def compute_min_value(min_contribution: int, probability: int) -> int:
    """Return a value below which an outcome of `probability` adds less than `min_contribution` to an expectation."""
    return min_contribution * PROBABILITY_ONE // max(probability, 1)


@kernel
def _evaluate_trial(workspace: PitWorkspace, rules: Rules, min_value: int) -> int:
    return evaluate_for_active_side(workspace.trial_state, rules, min_value)


@kernel
def choose_push_or_stun(workspace: PitWorkspace, rules: Rules, is_exhaustive: int, min_value: int) -> ScoredAction:
    """Return the winner's best choice in `brawl_state`.

    Unless `is_exhaustive`, only one Push is tried, and only if the loser is on the Skull.
    """
    state = workspace.brawl_state
    sign = -1 if is_out_of_turn(state, rules) else 1
    best_action, loser_index = (MIN_VALUE, 0), get_winner_and_loser(state, rules)[1]
    for is_slam in range(1 + can_slam(state, rules)):
        workspace.trial_state = state
        stun_loser(workspace.trial_state, rules, workspace.context, is_slam == 1)
        action = encode_action(rules, ActionType.SLAM if is_slam else ActionType.STUN, 0)
        best_action = select_better(best_action, sign * _evaluate_trial(workspace, rules, min_value), action)
        if can_skip_simulations(rules):
            if sign < 0 and -best_action[0] < min_value:
                return -best_action[0], best_action[1]
            if workspace.trial_state.bashers[loser_index].square == NO_SQUARE:  # a Slam would do no more
                break
    if is_exhaustive or state.bashers[loser_index].square == state.skull:
        push_directions = find_push_directions(state, rules)
        for relative_direction in range(8):
            direction = orient_direction(state.player, relative_direction)
            if has_bit(push_directions, direction):
                workspace.trial_state = state
                push_loser(workspace.trial_state, rules, workspace.context, direction)
                action = encode_action(rules, ActionType.PUSH, relative_direction)
                best_action = select_better(best_action, sign * _evaluate_trial(workspace, rules, min_value), action)
                if not is_exhaustive:
                    break
    return sign * best_action[0], best_action[1]


@kernel
def _evaluate_brawl(workspace: PitWorkspace, rules: Rules, enemy_index: int, min_value: int) -> int:
    state = workspace.moved_state
    win_probability, tie_probability = compute_brawl_odds(state, rules, state.active, enemy_index)
    workspace.tie_state = state  # simulated first, for the order of bounces, but evaluated last as the least likely
    stun_by_margin(workspace.tie_state, rules, workspace.context, Roll.BRAWL, state.active, enemy_index, 0)
    upper_bound = PROBABILITY_ONE  # counts each outcome as a won game until it is evaluated
    for is_loss in range(2):
        workspace.brawl_state = state
        begin_push_or_stun(workspace.brawl_state, rules, enemy_index, -1 if is_loss else 1)
        probability = PROBABILITY_ONE - win_probability - tie_probability if is_loss else win_probability
        upper_bound -= probability
        min_outcome_value = compute_min_value(min_value - upper_bound, probability)
        outcome_value = choose_push_or_stun(workspace, rules, False, min_outcome_value)[0]
        upper_bound += scale_by_probability(probability, outcome_value)
        if upper_bound < min_value and can_skip_simulations(rules):
            return upper_bound
    upper_bound -= tie_probability
    min_outcome_value = compute_min_value(min_value - upper_bound, tie_probability)
    tie_value = evaluate_for_active_side(workspace.tie_state, rules, min_outcome_value)
    return upper_bound + scale_by_probability(tie_probability, tie_value)


@kernel
def _simulate_mark(workspace: PitWorkspace, rules: Rules, catcher_index: int) -> None:
    """Move the catcher in `trial_state` along the longest forward leg of its Brutal Mark."""
    state = workspace.trial_state
    square, side = state.bashers[catcher_index].square, get_side(rules, catcher_index)
    leg_bits, max_length = compute_legs(state, rules, square, compute_mark_allowance(state, rules, catcher_index)), 0
    for relative_direction in range(-1, 2):
        direction = orient_direction(side, relative_direction)
        leg_length = count_bits((leg_bits >> (MAX_LEG_LENGTH * direction)) & 0xFF)
        if leg_length > max_length:
            max_length = leg_length
            set_basher_square(state, catcher_index, square + leg_length * rules.direction_offsets[direction])
    if max_length or (leg_bits and count_rows_to_goal(rules, side, square) == 0):
        score_if_in_goal(state, rules, workspace.context)


@kernel
def _evaluate_missed_pass(workspace: PitWorkspace, rules: Rules, catcher_index: int, min_value: int) -> int:
    """Return the value of a miss, or an upper bound if only a won game reaches `min_value`."""
    workspace.trial_state = workspace.moved_state
    state = workspace.trial_state
    state.carrier = NO_BASHER
    if rules.is_league:
        target_square, side = state.bashers[catcher_index].square, get_side(rules, catcher_index)
        direction = orient_direction(side, rules.scatter_directions[2])
        scatter_skull(state, rules, workspace.context, side, target_square, direction, SCATTER_DISTANCE)
    return _evaluate_trial(workspace, rules, min_value if min_value >= PROBABILITY_ONE else MIN_VALUE)


@kernel
def _evaluate_pass(workspace: PitWorkspace, rules: Rules, catcher_index: int, miss_value: int, min_value: int) -> int:
    state = workspace.moved_state
    distance = get_distance(rules, state.skull, state.bashers[catcher_index].square)
    catch_probability = compute_pass_probability(state, rules, state.active, distance)
    action_value = scale_by_probability(PROBABILITY_ONE - catch_probability, miss_value)
    if action_value + catch_probability < min_value:
        return action_value
    workspace.trial_state = state
    take_skull(workspace.trial_state, rules, workspace.context, catcher_index)
    if rules.mark_move:
        _simulate_mark(workspace, rules, catcher_index)
    catch_value = _evaluate_trial(workspace, rules, compute_min_value(min_value - action_value, catch_probability))
    return action_value + scale_by_probability(catch_probability, catch_value)


@kernel
def choose_action(workspace: PitWorkspace, rules: Rules, min_value: int) -> ScoredAction:
    """Return the best way to finish the activation in `moved_state`: an Action, or `end`."""
    state = workspace.moved_state
    best_action = (evaluate_for_active_side(state, rules, min_value), encode_action(rules, ActionType.END, 0))
    if state.over or state.phase != Phase.ACT or not is_standing(state.bashers[state.active]):
        return best_action
    basher_index, side = state.active, state.player
    square = state.bashers[basher_index].square
    if can_guard(state, rules):
        workspace.trial_state = state
        workspace.trial_state.bashers[basher_index].guarding = True
        action_value = _evaluate_trial(workspace, rules, min_value)
        best_action = select_better(best_action, action_value, encode_action(rules, ActionType.GUARD, 0))
    if can_pick_up(state, rules):
        workspace.trial_state = state
        take_skull(workspace.trial_state, rules, workspace.context, basher_index)
        action_value = _evaluate_trial(workspace, rules, min_value - 1) + 1
        best_action = select_better(best_action, action_value, encode_action(rules, ActionType.PICK_UP, 0))

    target_directions = to_neighbor_directions(find_brawl_targets(state, rules))
    for relative_direction in range(8 if target_directions else 0):
        direction = orient_direction(side, relative_direction)
        if has_bit(target_directions, direction):
            enemy_index = find_basher_at(state, rules, square + rules.direction_offsets[direction])
            enemy = state.bashers[enemy_index]
            if rules.is_league or not enemy.tokens or enemy.square == state.skull:  # stuns do not stack
                action = encode_action(rules, ActionType.BRAWL, relative_direction)
                action_value = _evaluate_brawl(workspace, rules, enemy_index, max(min_value, best_action[0]))
                best_action = select_better(best_action, action_value, action)

    receiver_mask = find_receivers(state, rules, basher_index) if can_release(state, rules) else 0
    miss_value = MIN_VALUE
    while receiver_mask:
        receiver_index = find_lowest_bit(receiver_mask)
        receiver_mask &= receiver_mask - 1
        receiver = state.bashers[receiver_index]
        rows_gained = count_rows_to_goal(rules, side, square) - count_rows_to_goal(rules, side, receiver.square)
        if rows_gained > 0 or is_ready(rules, receiver):
            action = encode_action(rules, ActionType.PASS, receiver_index - side * rules.team_size)
            if rules.is_league or miss_value == MIN_VALUE:  # only a scatter depends on the receiver
                miss_value = _evaluate_missed_pass(workspace, rules, receiver_index, min_value)
            action_value = _evaluate_pass(workspace, rules, receiver_index, miss_value, max(min_value, best_action[0]))
            best_action = select_better(best_action, action_value, action)
    return best_action
