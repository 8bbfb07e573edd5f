"""An upper bound on the value of any move from a pose. The lookahead skips a pose whose bound is too low to matter.

The bound ignores every cost but pending damage, and lets the rig drive straight at each waypoint that could become its
goal. It must hold for `compute_route_progress` and `evaluate_path`, so a new positive term in either needs one here.
"""

from raskoll_env.burnt_earth.kernels.circuit import compute_distance_to_gate
from raskoll_env.burnt_earth.kernels.geometry import (
    INCH,
    UNIT_BITS,
    UNREACHABLE_DISTANCE,
    compute_distance,
    discs_overlap,
    project_forward,
)
from raskoll_env.burnt_earth.kernels.terrain import TokenKind
from raskoll_env.burnt_earth.race.kernels.trajectories import ROUNDING_MARGIN
from raskoll_env.burnt_earth.race.scripted import weights
from raskoll_env.burnt_earth.race.scripted.pathfinding import GATES_BEHIND, project_inside_exit
from raskoll_env.burnt_earth.race.scripted.resource_values import compute_damage_cost, evaluate_stop_tokens
from raskoll_env.burnt_earth.race.scripted.workspace import Waypoint, Workspace
from raskoll_env.burnt_earth.race.state import RaceState, Rules
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.simd import SimdVector, pack_lane_bits, select_max, select_min, select_where
from raskoll_env.core.kernel.bits import find_lowest_bit

BOUND_MARGIN = 4 * ROUNDING_MARGIN  # Exceeds the rounding errors of a move, of its value and of its bound together.
MAX_VALUE = (1 << 31) - 1  # The bound where none is known.


@kernel
def _bound_token_gains(
    race: RaceState, rules: Rules, workspace: Workspace, pose: tuple[int, int, int], reaches: SimdVector
) -> tuple[SimdVector, SimdVector]:
    """Return upper bounds on the jumped distance and the stop tokens' value of moves of the lengths `reaches`."""
    (x, y, heading), token_mask = pose, workspace.bonus_tokens
    jump_distances, token_kinds = 0 * reaches, 0 * reaches
    while token_mask:
        token, token_mask = race.terrain.tokens[find_lowest_bit(token_mask)], token_mask & (token_mask - 1)
        dx, dy, radius = token.x - x, token.y - y, token.radius + rules.rig_radius
        is_in_front = project_forward(dx, dy, heading) > -radius - ROUNDING_MARGIN
        is_reached = discs_overlap(dx, dy, is_in_front * (reaches + radius))
        jump_distances += is_reached * (token.kind == TokenKind.JUMP_RAMP) * (rules.ramp_jump * INCH + ROUNDING_MARGIN)
        token_kinds |= is_reached << token.kind
    return jump_distances, evaluate_stop_tokens(workspace, token_kinds)


@kernel
def _bound_remaining_distance(waypoint: Waypoint, x: int, y: int, heading: int, reaches: SimdVector) -> SimdVector:
    """Return a lower bound on the distance left by way of `waypoint`, after moves of the lengths `reaches`."""
    dx, dy = waypoint.x - x, waypoint.y - y
    distance = max(compute_distance(dx, dy), 1)
    # At least the first quarter of a manoeuvre follows `heading`, and the rest at best points at `waypoint`.
    forward_offset = min(max(project_forward(dx, dy, heading) + ROUNDING_MARGIN, 0), distance)
    efficiency = (3 * distance + forward_offset << UNIT_BITS) // (4 * distance)
    return select_max(distance - (reaches * efficiency >> UNIT_BITS), 0) + waypoint.remaining_distance


@kernel
def bound_move_values(
    race: RaceState,
    rules: Rules,
    workspace: Workspace,
    pose: tuple[int, int, int],
    speeds: SimdVector,
    pending_damage: int,
) -> SimdVector:
    """Return for each lane an upper bound on the static value of any move from `pose` at its entry of `speeds`.

    The rig takes `pending_damage` regardless of its move. All bounds are `MAX_VALUE` if one could pass the whole route.
    """
    terrain, route, (x, y, heading) = race.terrain, workspace.route, pose
    reaches = speeds * INCH + BOUND_MARGIN
    jump_distances, stop_values = _bound_token_gains(race, rules, workspace, pose, reaches)
    min_distances, full_reaches = 0 * speeds + UNREACHABLE_DISTANCE, reaches + jump_distances
    is_possible_goal = can_pass_gates = speeds >= 0
    can_finish = is_possible_goal & (race.rigs[race.player].lap >= rules.laps) & (not rules.is_arena)
    if route.is_blocked:
        min_distances = _bound_remaining_distance(route.detour, x, y, heading, reaches)
    for index in range(route.last_index + 1):
        waypoint, gate = route.waypoints[index], route.first_gate + index
        if waypoint.side or index == route.last_index:  # No other waypoint can be a goal.
            distances = _bound_remaining_distance(waypoint, x, y, heading, reaches)
            min_distances = select_where(is_possible_goal, select_min(min_distances, distances), min_distances)
        if rules.is_arena or index < GATES_BEHIND:
            continue
        if pack_lane_bits(can_pass_gates):
            gate_distance = compute_distance_to_gate(terrain, gate % terrain.gate_count, x, y)
            can_pass_gates = can_pass_gates & (full_reaches >= gate_distance)
            can_finish = can_finish | can_pass_gates & (gate >= rules.laps * terrain.gate_count)
        # A later waypoint is the goal only of a move that passes every gate so far, or that rounds this apex.
        can_round_apex = full_reaches >= project_inside_exit(waypoint, x, y) >> UNIT_BITS
        is_possible_goal = can_pass_gates | is_possible_goal & can_round_apex
        if not pack_lane_bits(is_possible_goal):
            break
        if index == route.last_index:
            return 0 * speeds + MAX_VALUE
    pose_values = (1 - select_max(min_distances - jump_distances - route.stop_distance, 0)) * workspace.distance_value
    path_values = stop_values - compute_damage_cost(race, rules, workspace, pending_damage)
    return path_values + pose_values + can_finish * weights.FINISH_VALUE
