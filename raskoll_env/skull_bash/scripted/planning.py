"""Selection of the best route and Action for the moving Basher."""

from raskoll_env.core.abilities.terms import Roll
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import find_lowest_bit
from raskoll_env.core.kernel.legal_actions import encode_action
from raskoll_env.core.kernel.probability import PROBABILITY_ONE, scale_by_probability
from raskoll_env.skull_bash.kernels.abilities import get_move
from raskoll_env.skull_bash.kernels.activation import can_pick_up, pick_up_skull
from raskoll_env.skull_bash.kernels.grid import (
    MAX_LEG_LENGTH,
    NO_SQUARE,
    count_rows_to_goal,
    find_basher_at,
    get_distance,
    orient_direction,
)
from raskoll_env.skull_bash.kernels.movement import end_move, set_basher_square
from raskoll_env.skull_bash.kernels.outcomes import stun_by_margin
from raskoll_env.skull_bash.kernels.victory import score_if_in_goal
from raskoll_env.skull_bash.scripted.action_selection import (
    ScoredAction,
    choose_action,
    compute_min_value,
    get_bound_below,
    select_better,
)
from raskoll_env.skull_bash.scripted.evaluation import (
    MIN_VALUE,
    evaluate_for_active_side,
    evaluate_locations,
    get_possession,
)
from raskoll_env.skull_bash.scripted.pathfinding import find_routes
from raskoll_env.skull_bash.scripted.possession import is_scoring_receiver
from raskoll_env.skull_bash.scripted.workspace import PitWorkspace, Route, can_skip_simulations
from raskoll_env.skull_bash.state import (
    MAX_LENGTH,
    NO_BASHER,
    ActionsSpent,
    ActionType,
    Phase,
    Rules,
    is_out_of_turn,
)

SKULL_SEARCH_RADIUS = 2  # every square within this distance of the Skull is evaluated


@kernel
def _simulate_route(workspace: PitWorkspace, rules: Rules, route: Route) -> None:
    """Set `moved_state` to the result of following `route` and winning all its contests."""
    workspace.moved_state = workspace.initial_state
    state, mover_index = workspace.moved_state, workspace.initial_state.mover
    if route.length:
        state.moved |= mover_index == state.active
        set_basher_square(state, mover_index, route.square)
    enemy_mask, adjacent_enemies = route.contested_enemies, route.adjacent_enemies
    while enemy_mask:
        enemy_index = find_lowest_bit(enemy_mask)
        enemy_mask &= enemy_mask - 1
        stun_by_margin(state, rules, workspace.context, Roll.CONTEST, mover_index, enemy_index, 1)
        adjacent_enemies &= ~((state.bashers[enemy_index].square == NO_SQUARE) << enemy_index)
    if route.length and state.carrier == mover_index:
        score_if_in_goal(state, rules, workspace.context)
    if not state.over and adjacent_enemies:
        end_move(state, rules, workspace.context)


@kernel
def _evaluate_route(workspace: PitWorkspace, rules: Rules, route_index: int, best_action: ScoredAction) -> ScoredAction:
    route = workspace.routes[route_index]
    if route.failure_value + route.arrival_probability <= best_action[0]:
        return best_action
    _simulate_route(workspace, rules, route)
    min_value = compute_min_value(best_action[0] + 1 - route.failure_value, route.arrival_probability)
    is_opposed = is_out_of_turn(workspace.initial_state, rules)
    position_value, action = choose_action(workspace, rules, MIN_VALUE if is_opposed else min_value)
    position_value = -position_value if is_opposed else position_value
    if route.length:
        direction = orient_direction(workspace.initial_state.player, route.direction)
        action = encode_action(rules, ActionType.MOVE, MAX_LEG_LENGTH * direction + route.length - 1)
    return select_better(
        best_action, route.failure_value + scale_by_probability(route.arrival_probability, position_value), action
    )


@kernel
def _find_deepest_safe_route(workspace: PitWorkspace, rules: Rules) -> int:
    """Return the index of the route without contests that ends nearest to the goal."""
    best_route = (-MAX_LENGTH, 0)
    for route_index in range(workspace.route_count):
        route = workspace.routes[route_index]
        if route.arrival_probability == PROBABILITY_ONE:
            goal_distance = count_rows_to_goal(rules, workspace.initial_state.player, route.square)
            best_route = select_better(best_route, -goal_distance, route_index)
    return best_route[1]


@kernel
def _plan_move(workspace: PitWorkspace, rules: Rules, lower_bound: int) -> ScoredAction:
    """Evaluate every route that ends near the Skull or an enemy, and the two heuristically best other routes."""
    find_routes(workspace, rules)
    state = workspace.initial_state
    mover_index, side = state.mover, state.player
    if state.carrier == mover_index and can_skip_simulations(rules):  # a good route's value prunes many others
        run_value = _evaluate_route(workspace, rules, _find_deepest_safe_route(workspace, rules), (lower_bound, 0))[0]
        lower_bound = max(lower_bound, get_bound_below(run_value))
    best_action = _evaluate_route(workspace, rules, 0, (lower_bound, 0))
    possession = get_possession(state, rules, side, find_basher_at(state, rules, state.skull))
    move = 0 if mover_index == NO_BASHER else get_move(state, rules, mover_index)
    skull_rows = count_rows_to_goal(rules, side, state.skull)
    last_round = rules.is_league and state.round_number >= rules.max_rounds  # any square can add Dominion
    best_square = best_receiver_square = (-(1 << 30), 0)
    for route_index in range(1, workspace.route_count):
        route = workspace.routes[route_index]
        distance = get_distance(rules, route.square, state.skull)
        goal_distance = count_rows_to_goal(rules, side, route.square)
        if state.carrier == mover_index:
            if goal_distance <= skull_rows + 2:
                best_action = _evaluate_route(workspace, rules, route_index, best_action)
        elif (
            distance <= SKULL_SEARCH_RADIUS
            or route.adjacent_enemies
            or (last_round and route.arrival_probability == PROBABILITY_ONE)
        ):
            best_action = _evaluate_route(workspace, rules, route_index, best_action)
        else:
            rows_ahead = skull_rows - goal_distance
            position_value = evaluate_locations(rules.bot_weights, possession, 1, distance, rows_ahead, move)
            position_value += route.arrival_probability
            best_square = select_better(best_square, position_value, route_index)
            if is_scoring_receiver(rules, goal_distance, distance, move):
                best_receiver_square = select_better(best_receiver_square, position_value, route_index)
    for candidate_index in range(2):
        route_index = best_receiver_square[1] if candidate_index else best_square[1]
        best_action = _evaluate_route(workspace, rules, route_index, best_action) if route_index else best_action
    return best_action


@kernel
def plan_activation(workspace: PitWorkspace, rules: Rules, lower_bound: int) -> ScoredAction:
    """Return the expected value of the activation in `initial_state` for the deciding side, and its next action.

    If that value does not exceed `lower_bound`, the result is any value up to `lower_bound`, with an arbitrary action.
    """
    state = workspace.initial_state
    is_unmoved = state.phase == Phase.ACT and state.mover == state.active and not state.moved
    picks_up = is_unmoved and not state.over and can_pick_up(state, rules)
    if picks_up:  # a Pick Up before moving keeps the whole move
        state.spent = ActionsSpent.ACTION
        pick_up_skull(state, rules, workspace.context)
    if state.over:
        position_value, action = evaluate_for_active_side(state, rules, MIN_VALUE), NO_BASHER
    else:
        position_value, action = _plan_move(workspace, rules, lower_bound)
    return position_value, encode_action(rules, ActionType.PICK_UP, 0) if picks_up else action
