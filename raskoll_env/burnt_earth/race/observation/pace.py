"""Estimates of the turns that a rig needs to finish, for a value network's inputs.

They are the scripted policy's evaluation of the rig alone on the track, so they change only when that rig moves or a
token is added.
"""

from typing import Annotated

from raskoll_env.burnt_earth.kernels.circuit import get_next_gate
from raskoll_env.burnt_earth.kernels.geometry import (
    INCH,
    UNIT_VECTOR_LENGTH,
    compute_distance,
    project_forward,
    project_left,
    rotate_heading,
    steps_to_distance,
)
from raskoll_env.burnt_earth.kernels.terrain import count_clear_steps
from raskoll_env.burnt_earth.race.kernels.rigs import get_pose, get_seat_range
from raskoll_env.burnt_earth.race.scripted.move_evaluation import (
    LAST_ROLL,
    SAMPLED_ROLL_COUNT,
    evaluate_best_move,
    sample_roll_speeds,
    write_lookahead,
)
from raskoll_env.burnt_earth.race.scripted.move_table import evaluate_pose
from raskoll_env.burnt_earth.race.scripted.objectives import assess_position, choose_route
from raskoll_env.burnt_earth.race.scripted.pathfinding import compute_route_progress
from raskoll_env.burnt_earth.race.scripted.resource_values import compute_mean_move
from raskoll_env.burnt_earth.race.scripted.weights import MIN_VALUE, TURN_VALUE
from raskoll_env.burnt_earth.race.scripted.workspace import Workspace
from raskoll_env.burnt_earth.race.state import Fate, RaceState, Rig, Rules
from raskoll_env.core.jit.records import Int64, Record, Row, kernel
from raskoll_env.core.jit.simd import extract_lane, get_lane_indices
from raskoll_env.core.jit.stack_allocation import define_stack_allocator
from raskoll_env.core.kernel.dice import D6
from raskoll_env.core.kernel.step_context import MAX_PLAYERS
from raskoll_env.core.kernel.value_inputs import Float32

RAY_COUNT = 5  # ahead, and 45 and 90 degrees to each side
MAX_CLEARANCE = 8 * INCH
MAX_WASTE = 2.5
NOMINAL_HEALTH = 3  # so that the cost of a hazard does not depend on the damage taken


class PoseFeatures(Record):
    """A rig's pose on the track, mirrored so that its next waypoint is to the left."""

    wastes: Annotated[Row[Float32], SAMPLED_ROLL_COUNT]  # turns that the best move loses against a free straight
    cost_ahead: Float32  # of walls and tokens, in turns
    is_diagonal: Float32
    waypoint_nearness: Float32
    waypoint_ahead: Float32  # the cosine of its bearing
    waypoint_left: Float32
    road_ahead: Float32  # the cosine of the direction of the next sector
    road_left: Float32
    wall_nearness: Annotated[Row[Float32], RAY_COUNT]


class Pace(Record):
    """The estimates for one rig."""

    pose_key: Int64  # of the position that `turns` and `features` are for, or 0
    turns: Float32  # to the finish, after the next roll
    speed_key: Int64  # 1 + the speed that `turns_at_speed` is for, or 0
    turns_at_speed: Float32
    features: PoseFeatures


class PaceCache(Record):
    """The latest estimates for each seat."""

    seats: Annotated[Row[Pace], MAX_PLAYERS]


_create_workspace = define_stack_allocator(Workspace)


@kernel
def _plan_solo_route(race: RaceState, rules: Rules, seat: int, workspace: Workspace) -> int:
    """Route the rig of `seat` in `workspace.trial_state`, without rivals. Return the value of the finish line."""
    workspace.trial_state = race
    solo_race = workspace.trial_state
    for other_seat in get_seat_range(rules):
        solo_race.rigs[other_seat].fate = Fate.RUNNING if other_seat == seat else Fate.DESTROYED
    solo_race.player, rig = seat, solo_race.rigs[seat]
    rig.health = NOMINAL_HEALTH
    assess_position(solo_race, rules, workspace)
    workspace.repair_bay_value = workspace.pit_zone_value = 0
    choose_route(solo_race, rules, workspace)
    waypoints, gate_count = workspace.route.waypoints, race.terrain.gate_count  # they cover one lap
    lap_length = waypoints[0].remaining_distance - waypoints[gate_count].remaining_distance
    finish_distance = waypoints[gate_count - rig.sector].remaining_distance
    return ((rules.laps - rig.lap - 1) * lap_length - finish_distance) * workspace.distance_value


@kernel
def _estimate_turns_after_move(rules: Rules, workspace: Workspace, finish_value: int, roll_index: int) -> float:
    """Return the turns to the finish after the best move of one roll of `write_lookahead`."""
    move_value = evaluate_best_move(workspace.trial_state, rules, workspace, roll_index, MIN_VALUE)
    return max((finish_value - move_value) / TURN_VALUE, 0.0)


@kernel
def write_wall_nearness(race: RaceState, rules: Rules, rig: Rig, side: int, features: PoseFeatures) -> None:
    """Write how near the walls are to `rig`, from its right to its left. A `side` of -1 mirrors them."""
    headings = rotate_heading(rig.heading, side * (get_lane_indices() - RAY_COUNT // 2))
    clearances = steps_to_distance(count_clear_steps(race.terrain, rig.x, rig.y, headings, rules.rig_radius), headings)
    for ray in range(RAY_COUNT):
        features.wall_nearness[ray] = max(1 - extract_lane(clearances, ray) / MAX_CLEARANCE, 0) ** 2


@kernel
def _estimate_pace(rules: Rules, workspace: Workspace, finish_value: int, pace: Pace) -> None:
    race, features = workspace.trial_state, pace.features
    rig = race.rigs[race.player]
    route_progress = compute_route_progress(race, rules, workspace, rig.x, rig.y, rig.heading)
    static_value = evaluate_pose(race, rules, workspace, rig.x, rig.y, rig.heading)
    static_turns, die_count = max((finish_value - static_value) / TURN_VALUE, 0.0), rig.stats.move_dice
    pace.turns, middle_speed = 0, (die_count * (D6 + 1) + 1) // 2 + rig.stats.move_bonus
    speeds = sample_roll_speeds(die_count, rig.stats.move_bonus)
    write_lookahead(race, rules, workspace, get_pose(rig), speeds, 0, 0, MIN_VALUE)
    for roll_index in range(SAMPLED_ROLL_COUNT):
        turns = _estimate_turns_after_move(rules, workspace, finish_value, roll_index)
        ideal_turns = max(static_turns - speeds[roll_index] * INCH / compute_mean_move(rig), 0.0)
        features.wastes[roll_index] = min(max(turns - ideal_turns, -1.0), MAX_WASTE)
        pace.turns += turns / SAMPLED_ROLL_COUNT
    pace.turns += middle_speed * INCH / compute_mean_move(rig) - 1  # the middle speed is rounded up
    features.cost_ahead = min((route_progress.value - static_value) / TURN_VALUE, MAX_WASTE)

    dx, dy = route_progress.dx, route_progress.dy
    distance, left_offset = max(compute_distance(dx, dy), 1), project_left(dx, dy, rig.heading)
    side, gate = 1 if left_offset >= 0 else -1, race.terrain.gates[get_next_gate(race.terrain, rig.sector)]
    features.is_diagonal, features.waypoint_nearness = rig.heading & 1, max(1 - distance / MAX_CLEARANCE, 0)
    features.waypoint_ahead = project_forward(dx, dy, rig.heading) / distance
    features.waypoint_left = side * left_offset / distance
    features.road_ahead = project_forward(gate.direction_x, gate.direction_y, rig.heading) / UNIT_VECTOR_LENGTH
    features.road_left = side * project_left(gate.direction_x, gate.direction_y, rig.heading) / UNIT_VECTOR_LENGTH
    write_wall_nearness(race, rules, rig, side, features)


@kernel
def update_pace(race: RaceState, rules: Rules, seat: int, has_rolled: bool, pace: Pace) -> None:
    """Bring `pace` up to date for the rig of `seat`, including `turns_at_speed` if it `has_rolled` its move."""
    rig, speed_key = race.rigs[seat], race.turn.speed + 1
    pose_key = 1 | rig.heading << 1 | rig.x << 4 | rig.y << 18 | race.terrain.token_count << 32 | rig.maker << 38
    pose_key |= rig.hazards_ignored << 41 | rig.stats.move_dice << 45 | (rig.stats.move_bonus & 31) << 47
    pose_key |= (rig.lap & 31) << 52 | (rig.build.upgrades % 61) << 57
    if pose_key == pace.pose_key and (speed_key == pace.speed_key or not has_rolled):
        return
    workspace = _create_workspace()
    finish_value = _plan_solo_route(race, rules, seat, workspace)
    if pose_key != pace.pose_key:
        pace.pose_key, pace.speed_key = pose_key, 0
        _estimate_pace(rules, workspace, finish_value, pace)
    if has_rolled:
        pace.speed_key = speed_key
        speeds = 0, 0, race.turn.speed + 0
        write_lookahead(workspace.trial_state, rules, workspace, get_pose(rig), speeds, 0, 0, MIN_VALUE)
        pace.turns_at_speed = _estimate_turns_after_move(rules, workspace, finish_value, LAST_ROLL)
