"""Breadth-first search for routes to every reachable square, by movement cost and arrival probability."""

from raskoll_env.core.abilities.terms import Roll
from raskoll_env.core.jit.records import cold_kernel, kernel
from raskoll_env.core.kernel.bits import find_lowest_bit, has_bit
from raskoll_env.core.kernel.probability import PROBABILITY_ONE, scale_by_probability
from raskoll_env.skull_bash.kernels.abilities import get_move
from raskoll_env.skull_bash.kernels.adjacency import load_bashers
from raskoll_env.skull_bash.kernels.grid import (
    MAX_LEG_LENGTH,
    NO_SQUARE,
    count_rows_to_goal,
    get_in_bounds_rays,
    orient_direction,
    to_neighbor_directions,
)
from raskoll_env.skull_bash.kernels.movement import find_contesting_bashers, set_basher_square
from raskoll_env.skull_bash.kernels.outcomes import stun_by_margin
from raskoll_env.skull_bash.scripted.evaluation import MIN_VALUE, evaluate_for_active_side
from raskoll_env.skull_bash.scripted.probabilities import compute_contest_odds
from raskoll_env.skull_bash.scripted.workspace import MAX_ROUTES, SQUARE_MASK, PitWorkspace, Route, SquareEntry
from raskoll_env.skull_bash.state import (
    NO_BASHER,
    Rules,
    get_all_indices,
    get_side,
    get_team_indices,
    is_out_of_turn,
    is_standing,
)

ROUTE_MASK = MAX_ROUTES - 1  # masking removes Numba's negative-index handling


@kernel
def _evaluate_contest(workspace: PitWorkspace, rules: Rules, enemy_index: int, square: int, roll_margin: int) -> int:
    mover_index = workspace.initial_state.mover
    workspace.trial_state = workspace.initial_state
    set_basher_square(workspace.trial_state, mover_index, square)
    stun_by_margin(workspace.trial_state, rules, workspace.context, Roll.CONTEST, mover_index, enemy_index, roll_margin)
    position_value = evaluate_for_active_side(workspace.trial_state, rules, MIN_VALUE)
    return -position_value if is_out_of_turn(workspace.initial_state, rules) else position_value


@cold_kernel
def _apply_contests(workspace: PitWorkspace, rules: Rules, route: Route, contesting_enemies: int) -> None:
    """Update `route` for the bit set `contesting_enemies`, which first contest it on its last square."""
    state = workspace.initial_state
    while contesting_enemies:
        enemy_index = find_lowest_bit(contesting_enemies)
        contesting_enemies &= contesting_enemies - 1
        if not has_bit(workspace.evaluated_enemies, enemy_index):  # evaluate each enemy once, at its first square
            workspace.evaluated_enemies |= 1 << enemy_index
            workspace.value_if_lost[enemy_index] = _evaluate_contest(workspace, rules, enemy_index, route.square, -1)
            workspace.value_if_tied[enemy_index] = _evaluate_contest(workspace, rules, enemy_index, route.square, 0)
        win_probability, tie_probability = compute_contest_odds(state, rules, state.mover, enemy_index)
        value_if_lost, value_if_tied = workspace.value_if_lost[enemy_index], workspace.value_if_tied[enemy_index]
        loss_probability = PROBABILITY_ONE - win_probability - tie_probability
        loss_value = scale_by_probability(loss_probability, min(value_if_lost + route.stun_value, PROBABILITY_ONE))
        tie_value = scale_by_probability(tie_probability, min(value_if_tied + route.stun_value, PROBABILITY_ONE))
        route.failure_value += scale_by_probability(route.arrival_probability, loss_value + tie_value)
        route.arrival_probability = scale_by_probability(route.arrival_probability, win_probability)
        route.stun_value += value_if_tied - value_if_lost
        route.contested_enemies |= 1 << enemy_index


@kernel
def _get_entry(workspace: PitWorkspace, square: int) -> SquareEntry:
    return workspace.squares[square & SQUARE_MASK]


@kernel
def _enter_square(workspace: PitWorkspace, rules: Rules, contesting_bashers: int, route: Route) -> None:
    """Update `route` for the enemies next to its last square. Those in `contesting_bashers` contest it once."""
    route.adjacent_enemies = adjacent_enemies = _get_entry(workspace, route.square).adjacent_enemies
    contesting_enemies = adjacent_enemies & contesting_bashers & ~route.contested_enemies
    if contesting_enemies:
        _apply_contests(workspace, rules, route, contesting_enemies)


@kernel
def _is_dominated(entry: SquareEntry, probability: int, route_cost: int) -> bool:
    return (entry.probability - max(probability, 1)) | (route_cost - entry.cost) >= 0  # tests both signs at once


@kernel
def _find_open_directions(workspace: PitWorkspace, rules: Rules, route: Route) -> int:
    """Return the bit set of the directions in which a step from `route` stays in the Pit and may not be dominated."""
    dominated_directions = 0
    for direction in range(8):
        entry = _get_entry(workspace, route.square + rules.direction_offsets[direction])
        dominated_directions |= _is_dominated(entry, route.arrival_probability, route.cost + 1) << direction
    return to_neighbor_directions(get_in_bounds_rays(rules, route.square)) & ~dominated_directions


@kernel
def _expand_route(
    workspace: PitWorkspace, rules: Rules, contesting_bashers: int, parent_route: Route, move_allowance: int
) -> None:
    """Append each one-step extension of `parent_route` that is within `move_allowance` and not dominated.

    The directions are tried clockwise from that of the first leg, or from straight ahead.
    """
    state, open_directions = workspace.initial_state, _find_open_directions(workspace, rules, parent_route)
    first_direction = parent_route.direction if parent_route.length else orient_direction(state.player, 0)
    rotations = (open_directions | open_directions << 8) >> first_direction & 0xFF
    while rotations:
        rotation = find_lowest_bit(rotations)
        rotations &= rotations - 1
        direction = (first_direction + rotation) & 7
        square = parent_route.square + rules.direction_offsets[direction]
        on_first_leg = (parent_route.length == 0) | (parent_route.on_first_leg & (rotation == 0))
        entry = _get_entry(workspace, square)
        route_cost, is_alternative = parent_route.cost + 1 + entry.extra_cost, entry.probability != 0
        is_full = is_alternative & (workspace.spare_routes == 0)
        if (route_cost > move_allowance) | is_full | (rules.single_leg & (not on_first_leg)):
            continue
        workspace.routes[workspace.route_count & ROUTE_MASK] = parent_route
        route = workspace.routes[workspace.route_count & ROUTE_MASK]
        route.square, route.cost = square, route_cost
        route.on_first_leg = on_first_leg and parent_route.length < MAX_LEG_LENGTH and route_cost <= state.moves_left
        if route.on_first_leg:
            route.direction, route.length = direction, parent_route.length + 1
        _enter_square(workspace, rules, contesting_bashers, route)
        if route.length and not _is_dominated(entry, route.arrival_probability, route_cost):
            entry.probability, entry.cost = max(route.arrival_probability, 1), route_cost
            workspace.route_count += 1
            workspace.spare_routes -= is_alternative


@kernel
def _mark_obstacles(workspace: PitWorkspace, rules: Rules, side: int, is_present: int) -> None:
    """Enter the obstacles of `side` in `workspace.squares`, or remove them. A Basher dominates every route."""
    state = workspace.initial_state
    for basher_index in get_all_indices(rules):
        entry = _get_entry(workspace, state.bashers[basher_index].square)
        entry.probability, entry.cost = PROBABILITY_ONE * is_present, 0
    for enemy_index in get_team_indices(rules, 1 - side):
        square = state.bashers[enemy_index].square
        enemy_bit = (square != NO_SQUARE) << enemy_index
        for direction in range(8):
            entry = _get_entry(workspace, square + rules.direction_offsets[direction])
            entry.adjacent_enemies = (entry.adjacent_enemies | enemy_bit) * is_present
    for rubble_index in range(state.rubble_count):
        _get_entry(workspace, state.rubble[rubble_index]).extra_cost = (rules.rubble_cost - 1) * is_present


@kernel
def find_routes(workspace: PitWorkspace, rules: Rules) -> None:
    """Fill `workspace.routes` for the mover in `initial_state`. Route 0 is not moving."""
    state = workspace.initial_state
    mover_index = state.active if state.mover == NO_BASHER else state.mover
    root_route = workspace.routes[0]
    root_route.square, root_route.arrival_probability = state.bashers[mover_index].square, PROBABILITY_ONE
    root_route.cost = root_route.direction = root_route.length = 0
    root_route.contested_enemies = root_route.adjacent_enemies = root_route.stun_value = root_route.failure_value = 0
    workspace.route_count, workspace.evaluated_enemies = 1, 0
    if state.mover == NO_BASHER:
        return

    move_allowance = state.moves_left
    if state.move_saved and is_standing(state.bashers[mover_index]) and not rules.single_leg:
        move_allowance += get_move(state, rules, mover_index)
    # Reserve one entry for every square in range, and two for staying put and for the candidate in progress.
    workspace.spare_routes = (
        MAX_ROUTES - 2 - min(rules.width * rules.length, (2 * move_allowance + 1) * (2 * move_allowance + 1))
    )
    side = get_side(rules, mover_index)
    _mark_obstacles(workspace, rules, side, True)
    contesting_bashers = find_contesting_bashers(rules, load_bashers(state)) & ~state.contested
    _enter_square(workspace, rules, contesting_bashers, root_route)  # inherited by the extensions, and reset below
    queue_head = 0
    while queue_head < workspace.route_count:
        parent_route = workspace.routes[queue_head]
        reaches_goal = state.carrier == mover_index and count_rows_to_goal(rules, side, parent_route.square) == 0
        if parent_route.cost < move_allowance and not (reaches_goal and parent_route.length):
            _expand_route(workspace, rules, contesting_bashers, parent_route, move_allowance)
        queue_head += 1
    root_route.arrival_probability, root_route.contested_enemies, root_route.failure_value = PROBABILITY_ONE, 0, 0
    for route_index in range(workspace.route_count):
        _get_entry(workspace, workspace.routes[route_index].square).probability = 0
    _mark_obstacles(workspace, rules, side, False)
