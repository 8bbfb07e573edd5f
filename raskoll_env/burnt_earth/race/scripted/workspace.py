"""The scripted policy's temporary storage. No decision depends on what an earlier one left in it."""

from typing import Annotated

from raskoll_env.burnt_earth.kernels.terrain import MAX_GATES
from raskoll_env.burnt_earth.race.state import RaceState
from raskoll_env.core.jit.records import Flag, Int8, Int32, Int64, Record, Row
from raskoll_env.core.jit.simd import LANE_COUNT
from raskoll_env.core.kernel.step_context import MAX_ACTIONS, MAX_PLAYERS, StepContext

MAX_WAYPOINTS = MAX_GATES + 3  # One lap, plus overlap at both ends.

MoveColumn = Annotated[Row[Int32], 2 * LANE_COUNT]


class Waypoint(Record):
    """A point of a route."""

    x: Int64
    y: Int64
    side: Int64  # 1 if the track bends left here, -1 if right, 0 if it is straight.
    remaining_distance: Int64  # To the last waypoint.
    exit_x: Int64  # With `exit_y`, the fixed-point unit vector to the next waypoint.
    exit_y: Int64


class Route(Record):
    """The racing line, or a single destination in an arena."""

    first_gate: Int64  # The gate of waypoint 0, counted over all laps.
    last_index: Int64
    stop_distance: Int64  # The distance from the last waypoint that counts as arrival.
    is_blocked: Flag  # A wall blocks the line to the next waypoint, and `detour` leads around the wall.
    detour: Waypoint
    waypoints: Annotated[Row[Waypoint], MAX_WAYPOINTS]


class MoveTable(Record):
    """Moves and their static values, one per row. `move_table.py` writes 16 rows at a time."""

    eligible_rows: Int64  # Bit set of the moves that may be chosen.
    estimated_rows: Int64  # Bit set of the rows whose `values` entry is an upper bound: it lacks the obstacle cost.
    values: MoveColumn
    x: MoveColumn  # With `y` and `headings`, the end pose.
    y: MoveColumn
    headings: MoveColumn
    goal_dx: MoveColumn  # With `goal_dy`, the offset from there to the next waypoint.
    goal_dy: MoveColumn
    goal_distances: MoveColumn


class MoveCandidates(Record):
    """The legal moves of a decision. The other fields are further columns of `table`."""

    table: MoveTable
    path_values: MoveColumn  # The value of the move, excluding its end pose.
    obstacles: MoveColumn
    travelled: MoveColumn
    threats: MoveColumn
    combat_values: MoveColumn


class ShotCache(Record):
    """Results that are reused between the attacks, and between the trial poses, of one decision."""

    assessed_targets: Int64  # Bit set of the seats whose entry of `obstructions` is for the current pose.
    obstructions: Annotated[Row[Int8], MAX_PLAYERS]
    # By action: the target plus 1, or 0 if no value is stored; the obstructions that the value is for; and the value.
    target_codes: Annotated[Row[Int8], MAX_ACTIONS]
    value_obstructions: Annotated[Row[Int8], MAX_ACTIONS]
    values: Annotated[Row[Int32], MAX_ACTIONS]


class Workspace(Record):
    """The weights, route and candidates of one decision. Values are in the units of `weights`."""

    mean_move: Int64  # The rig's expected move distance.
    distance_value: Int64  # The value of one hundredth of an inch.
    risk_aversion: Int64
    combat_weight: Int64  # Percentage applied to the value of weapons and crew.
    nonlethal_weight: Int64  # Percentage applied to damage that does not destroy.
    threat_weight: Int64  # Percentage applied to expected enemy damage.
    is_retreating: Flag
    is_enemy_near: Flag
    repair_bay_value: Int64  # The value of ending a move in a Repair Bay.
    pit_zone_value: Int64
    obstacle_tokens: Int64  # Bit set of nearby tokens to avoid.
    hazard_tokens: Int64  # Bit set of the tokens that can lower the value of a path.
    bonus_tokens: Int64  # Bit set of those that can raise it.
    stationary_rigs: Int64  # Bit set of rigs that are unlikely to move.
    target_weights: Annotated[Row[Int64], MAX_PLAYERS]  # Percentage applied to damage to each seat.
    route: Route
    rival_order: Int64  # From `sort_rivals`.
    pose_value: Int64  # In the Action Phase, the static value of the rig's pose.
    destination_value: Int64  # Its value with lookahead, or `MIN_VALUE` until that is needed.
    shot_cache: ShotCache
    candidates: MoveCandidates
    lookahead: MoveTable  # The moves of up to three rolls from one pose.
    trial_state: RaceState  # A copy of the state for evaluating attacks, made only if they are needed.
    context: StepContext  # Holds the legal actions of `trial_state`.
