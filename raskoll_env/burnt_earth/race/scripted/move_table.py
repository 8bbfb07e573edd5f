"""The static value of a pose, and tables of moves that are ranked by it.

SIMD vectors evaluate every term except the obstacle cost. That cost is never negative, so it is computed only for a
move that would be the best without it.
"""

from raskoll_env.burnt_earth.kernels.geometry import steps_to_distance
from raskoll_env.burnt_earth.kernels.terrain import find_overlapping_walls
from raskoll_env.burnt_earth.race.kernels.trajectories import ROUNDING_MARGIN, NearbyObjects, find_first_obstacle
from raskoll_env.burnt_earth.race.scripted import weights
from raskoll_env.burnt_earth.race.scripted.obstacle_costs import compute_obstacle_cost
from raskoll_env.burnt_earth.race.scripted.pathfinding import RouteProgress, compute_route_progress
from raskoll_env.burnt_earth.race.scripted.workspace import MoveTable, Workspace
from raskoll_env.burnt_earth.race.state import RaceState, Rules
from raskoll_env.core.jit.inlining import disable_gpu_inlining
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.simd import (
    LANE_COUNT,
    SimdVector,
    get_lane_indices,
    load_lanes,
    pack_lane_bits,
    reduce_max,
    select_max,
    select_where,
    write_lanes,
)
from raskoll_env.core.kernel.bits import find_lowest_bit, has_bit


@kernel
def _bound_pose_value(
    race: RaceState, rules: Rules, workspace: Workspace, x: int, y: int, heading: int
) -> tuple[int, RouteProgress]:
    """Return the route progress minus the cost of a wall close enough to block the next bend, and the progress."""
    progress = compute_route_progress(race, rules, workspace, x, y, heading)
    wall_mask = find_overlapping_walls(
        race.terrain, x, y, rules.rig_radius + workspace.mean_move // 2 + ROUNDING_MARGIN
    )
    clear_steps = find_first_obstacle(race, rules, NearbyObjects(wall_mask, 0, 0, 0), x, y, heading)[0]
    clear_distance = steps_to_distance(clear_steps, heading)
    wall_cost = select_max(workspace.mean_move - 2 * clear_distance, 0) * weights.WALL_AHEAD_COST // weights.TURN_VALUE
    return progress.value - select_where(progress.finished, 0, wall_cost * workspace.distance_value), progress


@kernel
def evaluate_pose(race: RaceState, rules: Rules, workspace: Workspace, x: int, y: int, heading: int) -> int:
    """Return the static value of the pose (`x`, `y`, `heading`), without lookahead."""
    pose_value, progress = _bound_pose_value(race, rules, workspace, x, y, heading)
    if progress.finished:
        return pose_value
    obstacle_cost = compute_obstacle_cost(race, rules, workspace, x, y, progress.dx, progress.dy, progress.distance)
    return pose_value - obstacle_cost * workspace.distance_value


@kernel
def write_moves(
    race: RaceState,
    rules: Rules,
    workspace: Workspace,
    table: MoveTable,
    first_row: int,
    end_poses: tuple[SimdVector, SimdVector, SimdVector],
    path_values: SimdVector,
) -> SimdVector:
    """Write one move per lane to `table` from `first_row`, and return the values of their route progress.

    This invalidates the later rows. `end_poses` is x, y and heading.
    """
    disable_gpu_inlining()
    x, y, headings = end_poses
    pose_values, progress = _bound_pose_value(race, rules, workspace, x, y, headings)
    write_lanes(table.values, first_row, path_values + pose_values, LANE_COUNT)
    write_lanes(table.x, first_row, x, LANE_COUNT)
    write_lanes(table.y, first_row, y, LANE_COUNT)
    write_lanes(table.headings, first_row, headings, LANE_COUNT)
    write_lanes(table.goal_dx, first_row, progress.dx, LANE_COUNT)
    write_lanes(table.goal_dy, first_row, progress.dy, LANE_COUNT)
    write_lanes(table.goal_distances, first_row, progress.distance, LANE_COUNT)
    table.estimated_rows &= (1 << first_row) - 1
    if workspace.obstacle_tokens:
        table.estimated_rows |= pack_lane_bits(progress.finished == 0) << first_row
    return progress.value


@kernel
def apply_obstacle_cost(race: RaceState, rules: Rules, workspace: Workspace, table: MoveTable, row: int) -> bool:
    """Make `table.values[row]` exact, and return whether that lowered it."""
    if not has_bit(table.estimated_rows, row):
        return False
    table.estimated_rows &= ~(1 << row)
    obstacle_cost = compute_obstacle_cost(
        race,
        rules,
        workspace,
        table.x[row],
        table.y[row],
        table.goal_dx[row],
        table.goal_dy[row],
        table.goal_distances[row],
    )
    table.values[row] -= obstacle_cost * workspace.distance_value
    return obstacle_cost > 0


@kernel
def _load_values(table: MoveTable, row_mask: int, first_row: int) -> SimdVector:
    is_selected = (row_mask >> first_row) & 1 << get_lane_indices()
    return select_where(is_selected, load_lanes(table.values, first_row), weights.MIN_VALUE)


@kernel
def bound_best_value(table: MoveTable, row_mask: int) -> int:
    """Return the highest `values` entry of the rows in the bit set `row_mask`, which may lack its obstacle cost."""
    return reduce_max(select_max(_load_values(table, row_mask, 0), _load_values(table, row_mask, LANE_COUNT)))


@kernel
def find_best_row(
    race: RaceState, rules: Rules, workspace: Workspace, table: MoveTable, row_mask: int, min_value: int
) -> int:
    """Return the first row of the bit set `row_mask` with the highest exact value, and store that value.

    If that value is at most `min_value`, the row may instead hold an upper bound on it that is at most `min_value`.
    """
    while True:
        value_bound = bound_best_value(table, row_mask)
        tied_rows = pack_lane_bits(load_lanes(table.values, 0) == value_bound)
        tied_rows |= pack_lane_bits(load_lanes(table.values, LANE_COUNT) == value_bound) << LANE_COUNT
        row = find_lowest_bit(tied_rows & row_mask)
        if value_bound <= min_value or not apply_obstacle_cost(race, rules, workspace, table, row):
            return row
