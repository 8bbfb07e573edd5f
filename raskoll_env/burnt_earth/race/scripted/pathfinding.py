"""Routes for the scripted policy: a racing line through the apexes of a circuit, or a path to one point."""

from typing import NamedTuple

from raskoll_env.burnt_earth.kernels.circuit import get_previous_gate, locate_on_circuit
from raskoll_env.burnt_earth.kernels.geometry import (
    UNIT_BITS,
    UNIT_VECTOR_LENGTH,
    UNREACHABLE_DISTANCE,
    compute_distance,
    is_within_distance,
    project_forward,
)
from raskoll_env.burnt_earth.kernels.terrain import Terrain, has_line_of_sight, is_disc_clear
from raskoll_env.burnt_earth.race.scripted import weights
from raskoll_env.burnt_earth.race.scripted.obstacle_costs import compute_obstacle_cost
from raskoll_env.burnt_earth.race.scripted.workspace import Route, Waypoint, Workspace
from raskoll_env.burnt_earth.race.state import RaceState, Rules
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.simd import pack_lane_bits, reduce_max, select_max, select_min, select_where

GATES_BEHIND = 1  # Passed gates that the route includes, for evaluating backward moves.
MIN_BEND_SINE = (
    UNIT_VECTOR_LENGTH * UNIT_VECTOR_LENGTH // 16
)  # A gate with a smaller fixed-point sine counts as straight.


class RouteProgress(NamedTuple):
    """The evaluation of a pose against the route."""

    value: int  # Decreases with remaining distance and heading error.
    dx: int  # With `dy`, the offset to the next waypoint.
    dy: int
    distance: int  # The length of that offset.
    finished: int  # 1 past the finish line of the last lap, otherwise 0.


class Goal(NamedTuple):
    """The fields of the `Waypoint` that a rig drives towards. They may be SIMD vectors, unlike those of a record."""

    x: int
    y: int
    remaining_distance: int
    exit_x: int
    exit_y: int


@kernel
def _find_apex(terrain: Terrain, gate_index: int, clearance: int, apex: Waypoint) -> None:
    """Write to `apex` the point `clearance` away from the nearest wall on the inside of the gate's bend."""
    previous_gate, gate = terrain.gates[get_previous_gate(terrain, gate_index)], terrain.gates[gate_index]
    turn_cross_product = previous_gate.direction_x * gate.direction_y - previous_gate.direction_y * gate.direction_x
    apex.x, apex.y, apex.side = (
        gate.x,
        gate.y,
        (turn_cross_product > MIN_BEND_SINE) - (turn_cross_product < -MIN_BEND_SINE),
    )
    min_distance = UNREACHABLE_DISTANCE
    for wall_index in range(terrain.wall_count if apex.side else 0):
        wall = terrain.walls[wall_index]
        dx = min(max(gate.x, wall.west), wall.east) - gate.x
        dy = min(max(gate.y, wall.south), wall.north) - gate.y
        inside_before = apex.side * (previous_gate.direction_x * dy - previous_gate.direction_y * dx) > 0
        inside_after = apex.side * (gate.direction_x * dy - gate.direction_y * dx) > 0
        if inside_before and inside_after and is_within_distance(dx, dy, min_distance):
            min_distance = compute_distance(dx, dy)
            apex_offset = max(min_distance - clearance, 0)
            apex.x, apex.y = gate.x + dx * apex_offset // min_distance, gate.y + dy * apex_offset // min_distance


@kernel
def project_inside_exit(apex: Waypoint, x: int, y: int) -> int:
    """Return the fixed-point distance of (`x`, `y`) from the line that leaves `apex`, positive inside the bend."""
    return apex.side * (apex.exit_x * (y - apex.y) - apex.exit_y * (x - apex.x))


@kernel
def _select_goal(condition: int, waypoint: Waypoint, other_goal: Goal) -> Goal:
    return Goal(
        select_where(condition, waypoint.x, other_goal.x),
        select_where(condition, waypoint.y, other_goal.y),
        select_where(condition, waypoint.remaining_distance, other_goal.remaining_distance),
        select_where(condition, waypoint.exit_x, other_goal.exit_x),
        select_where(condition, waypoint.exit_y, other_goal.exit_y),
    )


@kernel
def _find_goal(route: Route, first_index: int, x: int, y: int) -> Goal:
    """Return the first waypoint from `first_index` that (`x`, `y`) has not yet rounded, or else the last waypoint."""
    zero_lanes = 0 * x
    goal, is_searching = Goal(zero_lanes, zero_lanes, zero_lanes, zero_lanes, zero_lanes), zero_lanes == 0
    for index in range(-reduce_max(-first_index), route.last_index + 1):
        apex = route.waypoints[index]
        goal = _select_goal(is_searching, apex, goal)
        has_rounded = project_inside_exit(apex, x, y) <= 0
        is_searching = is_searching & (has_rounded | (index < first_index))
        if not pack_lane_bits(is_searching):
            break
    return goal


@kernel
def _link_waypoints(waypoint: Waypoint, goal: Goal) -> None:
    dx, dy = goal.x - waypoint.x, goal.y - waypoint.y
    segment_length = max(compute_distance(dx, dy), 1)
    waypoint.remaining_distance = goal.remaining_distance + segment_length
    waypoint.exit_x, waypoint.exit_y = (
        dx * UNIT_VECTOR_LENGTH // segment_length,
        dy * UNIT_VECTOR_LENGTH // segment_length,
    )


@kernel
def _find_detour(race: RaceState, rules: Rules, route: Route, goal: Goal) -> None:
    """If a wall blocks the line to `goal`, set `route.detour` to the visible corner on the shortest path."""
    terrain, rig, min_length = race.terrain, race.rigs[race.player], UNREACHABLE_DISTANCE
    route.is_blocked = False
    if has_line_of_sight(terrain, rig.x, rig.y, goal.x - rig.x, goal.y - rig.y):
        return
    clearance = rules.rig_radius + weights.CORNER_CLEARANCE
    for corner_index in range(4 * terrain.wall_count):
        wall = terrain.walls[corner_index >> 2]
        x = wall.east + clearance if corner_index & 1 else wall.west - clearance
        y = wall.north + clearance if corner_index & 2 else wall.south - clearance
        detour_length = compute_distance(x - rig.x, y - rig.y) + compute_distance(goal.x - x, goal.y - y)
        if detour_length >= min_length or not is_disc_clear(terrain, x, y, rules.rig_radius):
            continue
        if not has_line_of_sight(terrain, x, y, goal.x - x, goal.y - y):
            detour_length += (
                UNREACHABLE_DISTANCE
                if is_within_distance(x - rig.x, y - rig.y, 2 * clearance)
                else weights.NEAR_ENEMY_RANGE
            )
        if detour_length < min_length and has_line_of_sight(terrain, rig.x, rig.y, x - rig.x, y - rig.y):
            min_length, route.is_blocked, route.detour.x, route.detour.y = detour_length, True, x, y
    if route.is_blocked:
        _link_waypoints(route.detour, goal)


@kernel
def build_racing_line(race: RaceState, rules: Rules, workspace: Workspace) -> None:
    """Write one lap of apex waypoints to `workspace.route`, starting just behind the deciding rig."""
    terrain, rig, route = race.terrain, race.rigs[race.player], workspace.route
    route.first_gate = rig.lap * terrain.gate_count + rig.sector + 1 - GATES_BEHIND
    route.last_index, route.stop_distance = terrain.gate_count + GATES_BEHIND, 0
    for index in range(route.last_index, -1, -1):
        apex, next_lap_index = route.waypoints[index], index + terrain.gate_count
        if next_lap_index <= route.last_index:
            same_apex = route.waypoints[next_lap_index]
            apex.x, apex.y, apex.side = same_apex.x, same_apex.y, same_apex.side
        else:
            gate_index = (route.first_gate + index) % terrain.gate_count
            _find_apex(terrain, gate_index, rules.rig_radius + 2 * weights.CORNER_CLEARANCE, apex)
        apex.remaining_distance = apex.exit_x = apex.exit_y = 0
        if index < route.last_index:
            goal = _find_goal(route, index + 1, apex.x, apex.y)
            _link_waypoints(apex, goal)
            dx, dy, distance = goal.x - apex.x, goal.y - apex.y, apex.remaining_distance - goal.remaining_distance
            apex.remaining_distance += compute_obstacle_cost(race, rules, workspace, apex.x, apex.y, dx, dy, distance)
    _find_detour(race, rules, route, _find_goal(route, GATES_BEHIND, rig.x, rig.y))


@kernel
def build_direct_route(race: RaceState, rules: Rules, route: Route, x: int, y: int, stop_distance: int) -> None:
    """Make (`x`, `y`) the only waypoint of `route`, reached at `stop_distance`."""
    waypoint = route.waypoints[0]
    waypoint.x, waypoint.y, route.last_index, route.stop_distance = x, y, 0, stop_distance
    waypoint.side = waypoint.remaining_distance = waypoint.exit_x = waypoint.exit_y = 0
    _find_detour(race, rules, route, Goal(x, y, 0, 0, 0))


@kernel
def find_next_goal(race: RaceState, rules: Rules, route: Route, x: int, y: int) -> tuple[Goal, int]:
    """Return the goal of the deciding rig at (`x`, `y`), and 1 if that is past the finish line or else 0."""
    rig = race.rigs[race.player]
    first_index = has_finished = 0 * x
    if not rules.is_arena:
        lap, sector, _ = locate_on_circuit(race.terrain, rig.lap, rig.sector, x, y)
        next_gate = lap * race.terrain.gate_count + sector + 1
        first_index = select_min(select_max(next_gate - route.first_gate, 0), route.last_index)
        has_finished = select_where(lap >= rules.laps, 1, 0)
    goal = _find_goal(route, first_index, x, y)
    if route.is_blocked:
        goal = _select_goal(has_line_of_sight(race.terrain, x, y, goal.x - x, goal.y - y) == 0, route.detour, goal)
    return goal, has_finished


@kernel
def compute_route_progress(
    race: RaceState, rules: Rules, workspace: Workspace, x: int, y: int, heading: int
) -> RouteProgress:
    """Evaluate the pose (`x`, `y`, `heading`), which may be SIMD vectors, against `workspace.route`."""
    route, mean_move = workspace.route, workspace.mean_move
    goal, has_finished = find_next_goal(race, rules, route, x, y)
    dx, dy = goal.x - x, goal.y - y
    segment_length = compute_distance(dx, dy)
    remaining_distance = select_max(segment_length + goal.remaining_distance - route.stop_distance, 0)
    # The progress of a mean straight move, including any part beyond the waypoint.
    progress_gain = project_forward(dx, dy, heading) * mean_move // select_max(segment_length, mean_move)
    exit_alignment = project_forward(goal.exit_x, goal.exit_y, heading)
    progress_gain += exit_alignment * select_max(mean_move - segment_length, 0) >> UNIT_BITS
    heading_penalty = (mean_move - progress_gain) * weights.HEADING_PENALTY_PERCENT
    heading_penalty += select_max(-progress_gain, 0) * weights.REVERSE_PENALTY_PERCENT
    pose_value = select_where(has_finished, weights.FINISH_VALUE, -(heading_penalty // 100) * workspace.distance_value)
    return RouteProgress(
        pose_value - remaining_distance * workspace.distance_value, dx, dy, segment_length, has_finished
    )
