"""The value of a move: the costs along its path, and one roll of lookahead from its end."""

from raskoll_env.burnt_earth.kernels.ability_state import build_unopposed_situation
from raskoll_env.burnt_earth.kernels.catalogue import Effect
from raskoll_env.burnt_earth.kernels.circuit import locate_on_circuit
from raskoll_env.burnt_earth.kernels.geometry import INCH, project_left
from raskoll_env.burnt_earth.kernels.terrain import TokenKind
from raskoll_env.burnt_earth.race.kernels.abilities import sum_roll_modifiers
from raskoll_env.burnt_earth.race.kernels.movement import is_crash
from raskoll_env.burnt_earth.race.kernels.rigs import get_effect
from raskoll_env.burnt_earth.race.kernels.trajectories import (
    MANOEUVRE_TEMPLATES,
    STAY_MANOEUVRE,
    STRAIGHT_MANOEUVRE,
    NearbyObjects,
    Trajectory,
    compute_leg_start,
    find_nearby_objects,
    get_spin_threshold,
    modify_spin_threshold,
    trace_manoeuvre,
)
from raskoll_env.burnt_earth.race.scripted import weights
from raskoll_env.burnt_earth.race.scripted.move_bounds import bound_move_values
from raskoll_env.burnt_earth.race.scripted.move_table import (
    apply_obstacle_cost,
    bound_best_value,
    evaluate_pose,
    find_best_row,
    write_moves,
)
from raskoll_env.burnt_earth.race.scripted.pathfinding import find_next_goal
from raskoll_env.burnt_earth.race.scripted.resource_values import compute_damage_cost, evaluate_stop_tokens
from raskoll_env.burnt_earth.race.scripted.workspace import MoveTable, Workspace
from raskoll_env.burnt_earth.race.state import MAX_SPEED, WALL_OBSTACLE, RaceState, Rules
from raskoll_env.core.abilities.terms import Roll
from raskoll_env.core.jit.inlining import disable_gpu_inlining
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.simd import (
    LANE_COUNT,
    SimdVector,
    extract_lane,
    get_lane_indices,
    select_max,
    select_min,
    select_where,
)
from raskoll_env.core.kernel.dice import D6

SPIN_PROBABILITY_SCALE = D6 * D6  # A probability of 1, exact for a roll and its re-roll.
SAMPLED_ROLL_COUNT = 3  # A low, a mean and a high roll approximate the distribution.

type RollSpeeds = tuple[int, int, int]

# The rows of the lookahead table are `STAY_MANOEUVRE`, each roll's straight move, and then each roll's skids from the
# last roll to the first. The first SIMD vector thus decides the last roll, whose upper bound is the least tight.
SKID_COUNT = 9  # The 6 Short Skids, and the 3 Hard Skids towards the next waypoint.
STAY_ROW, FIRST_STRAIGHT_ROW = 0, 1
FIRST_SKID_ROW = FIRST_STRAIGHT_ROW + SAMPLED_ROLL_COUNT
LAST_ROLL = SAMPLED_ROLL_COUNT - 1
FIRST_HARD_LEFT = list(MANOEUVRE_TEMPLATES).index("hard left 1/4")
FIRST_HARD_RIGHT = list(MANOEUVRE_TEMPLATES).index("hard right 1/4")


@kernel
def compute_spin_probability(race: RaceState, rules: Rules, spin_threshold: int, roll_count: int) -> int:
    """Return the approximate probability that the deciding rig spins out in `roll_count` rolls.

    Each roll is against `spin_threshold`. The unit is 1 / `SPIN_PROBABILITY_SCALE`.
    """
    rig = race.rigs[race.player]
    modifiers = sum_roll_modifiers(race, rules, build_unopposed_situation(Roll.SKID), race.player)
    failing_faces = modify_spin_threshold(spin_threshold, modifiers.bonus)
    has_second_die = get_effect(rig, Effect.SKID_REROLL) + modifiers.can_reroll + modifiers.extra_dice
    probability = failing_faces * select_where(has_second_die, failing_faces, D6)
    unsaved_roll_count = select_max(roll_count - get_effect(rig, Effect.SURE_SKIDS), 0)
    return select_min(probability * unsaved_roll_count, SPIN_PROBABILITY_SCALE)


@kernel
def _estimate_path_damage(race: RaceState, rules: Rules, trajectory: Trajectory) -> tuple[int, int]:
    """Return the damage that the deciding rig would take along `trajectory`, and 1 if it would be oiled."""
    rig = race.rigs[race.player]
    has_crashed = (trajectory.obstacle == WALL_OBSTACLE) & is_crash(rules, trajectory.speed, trajectory.travelled)
    ignorable_hazards = get_effect(rig, Effect.HAZARDS_A_TURN) + get_effect(rig, Effect.HAZARDS_A_RACE)
    effective_hazards = select_max(trajectory.hazard_count - max(ignorable_hazards - rig.hazards_ignored, 0), 0)
    is_oiled = (effective_hazards > 0) & trajectory.token_kinds >> TokenKind.OIL_SLICK.value
    damaging_hazards = select_min(effective_hazards, trajectory.hazard_count - is_oiled)
    return has_crashed * rules.crash_damage + damaging_hazards * max(rules.spike_damage, 1), is_oiled


@kernel
def evaluate_path(
    race: RaceState, rules: Rules, workspace: Workspace, trajectory: Trajectory, manoeuvre: int, pending_damage: int
) -> int:
    """Return the value of `trajectory`, excluding its end pose. `pending_damage` applies regardless of the path."""
    disable_gpu_inlining()
    damage, is_oiled = _estimate_path_damage(race, rules, trajectory)
    path_cost = compute_damage_cost(race, rules, workspace, damage + pending_damage) + is_oiled * weights.OIL_COST
    spin_threshold = get_spin_threshold(rules, manoeuvre, trajectory.speed)
    probability = compute_spin_probability(race, rules, spin_threshold, trajectory.bend_count)
    lost_distance = select_max(trajectory.travelled - compute_leg_start(manoeuvre, trajectory.speed, 1), 0)
    spin_out_cost = weights.SPIN_OUT_COST + lost_distance * workspace.distance_value
    path_cost += spin_out_cost * probability // SPIN_PROBABILITY_SCALE
    return evaluate_stop_tokens(workspace, trajectory.token_kinds) - path_cost


@kernel
def _select_speeds(speeds: RollSpeeds, roll_indices: SimdVector) -> SimdVector:
    return select_where(roll_indices == 0, speeds[0], select_where(roll_indices == 1, speeds[1], speeds[2]))


@kernel
def _list_row_moves(first_row: int, speeds: RollSpeeds, is_goal_left: bool) -> tuple[SimdVector, SimdVector]:
    """Return the speeds and manoeuvres of the lookahead table's rows from `first_row`."""
    rows = first_row + get_lane_indices()
    skid_indices = select_min(rows - FIRST_SKID_ROW, SAMPLED_ROLL_COUNT * SKID_COUNT - 1)
    later_roll_counts = select_where(skid_indices < 2 * SKID_COUNT, skid_indices >= SKID_COUNT, 2)
    skids = 1 + skid_indices - later_roll_counts * SKID_COUNT
    skids += (skids >= FIRST_HARD_LEFT) * (0 if is_goal_left else FIRST_HARD_RIGHT - FIRST_HARD_LEFT)
    roll_indices = select_where(skid_indices < 0, rows - FIRST_STRAIGHT_ROW, LAST_ROLL - later_roll_counts)
    manoeuvres = select_where(skid_indices < 0, STRAIGHT_MANOEUVRE, skids)
    return _select_speeds(speeds, roll_indices), select_where(rows == STAY_ROW, STAY_MANOEUVRE, manoeuvres)


@kernel
def _get_skid_rows(roll_index: int) -> int:
    return (1 << SKID_COUNT) - 1 << FIRST_SKID_ROW + (LAST_ROLL - roll_index) * SKID_COUNT


@kernel
def _get_roll_rows(table: MoveTable, roll_index: int) -> int:
    return table.eligible_rows & (1 << STAY_ROW | 1 << FIRST_STRAIGHT_ROW + roll_index | _get_skid_rows(roll_index))


@kernel
def _list_eligible_rows(
    race: RaceState, rules: Rules, workspace: Workspace, start_value: int, speeds: RollSpeeds
) -> int:
    """Return the eligible rows of the lookahead table. A roll's skids are pruned if its straight move gains enough."""
    table, eligible_rows = workspace.lookahead, 1 << STAY_ROW
    for roll_index in range(SAMPLED_ROLL_COUNT):
        speed, straight_row = speeds[roll_index], FIRST_STRAIGHT_ROW + roll_index
        cutoff_value = start_value + speed * INCH * workspace.distance_value * weights.SKID_CUTOFF_PERCENT // 100
        if table.values[straight_row] >= cutoff_value:
            apply_obstacle_cost(race, rules, workspace, table, straight_row)
        skid_rows = 0 if table.values[straight_row] >= cutoff_value else _get_skid_rows(roll_index)
        eligible_rows |= 1 << straight_row | skid_rows if speed else 0
    return eligible_rows


@kernel
def write_lookahead(
    race: RaceState,
    rules: Rules,
    workspace: Workspace,
    pose: tuple[int, int, int],
    speeds: RollSpeeds,
    rig_mask: int,
    pending_damage: int,
    min_last_value: int,
) -> bool:
    """Fill `workspace.lookahead` with the moves of `SAMPLED_ROLL_COUNT` rolls, for `evaluate_best_move`.

    Args:
        race: The position.
        rules: The rules.
        workspace: The deciding seat's weights and route.
        pose: The x, y and heading at which the moves start.
        speeds: The speed of each roll, from 0 to `MAX_SPEED`.
        rig_mask: The bit set of the rigs that block moves.
        pending_damage: The damage that the rig takes regardless of its move.
        min_last_value: The table is needed only if a move of `LAST_ROLL` has a higher value.

    Returns:
        Whether the table is complete.
    """
    disable_gpu_inlining()
    table, (x, y, heading), max_speed = workspace.lookahead, pose, max(max(speeds[0], speeds[1]), speeds[2])
    walls, rigs, rough, tokens = find_nearby_objects(race, rules, race.player, x, y, max_speed * INCH)
    nearby_objects = NearbyObjects(
        walls, rigs & rig_mask, rough, tokens & (workspace.hazard_tokens | workspace.bonus_tokens)
    )
    goal = find_next_goal(race, rules, workspace.route, x, y)[0]
    is_goal_left = project_left(goal.x - x, goal.y - y, heading) > 0
    for first_row in range(0, 2 * LANE_COUNT, LANE_COUNT):
        row_speeds, manoeuvres = _list_row_moves(first_row, speeds, is_goal_left)
        trajectories = trace_manoeuvre(race, rules, race.player, nearby_objects, x, y, heading, row_speeds, manoeuvres)
        path_values = evaluate_path(race, rules, workspace, trajectories, manoeuvres, pending_damage)
        end_poses = trajectories.x, trajectories.y, trajectories.heading
        progress_values = write_moves(race, rules, workspace, table, first_row, end_poses, path_values)
        if first_row:
            break
        start_value = extract_lane(progress_values, STAY_ROW)
        table.eligible_rows = _list_eligible_rows(race, rules, workspace, start_value, speeds)
        if not table.eligible_rows >> LANE_COUNT:
            break
        has_limit = min_last_value > weights.MIN_VALUE
        if has_limit and evaluate_best_move(race, rules, workspace, LAST_ROLL, min_last_value) <= min_last_value:
            return False
    return True


@kernel
def evaluate_best_move(race: RaceState, rules: Rules, workspace: Workspace, roll_index: int, min_value: int) -> int:
    """Return the static value of the best move of one roll of `write_lookahead`, at least that of not moving.

    If that value is at most `min_value`, the result may be any value from it up to `min_value`.
    """
    table = workspace.lookahead
    return table.values[find_best_row(race, rules, workspace, table, _get_roll_rows(table, roll_index), min_value)]


@kernel
def clamp_speed(speed: int) -> int:
    """Return `speed` clamped to the range from 0 to `MAX_SPEED`."""
    return min(max(speed, 0), MAX_SPEED)


@kernel
def sample_roll_speeds(die_count: int, speed_bonus: int) -> RollSpeeds:
    """Return the speeds of a low, a mean and a high roll of `die_count` dice plus `speed_bonus`."""
    mean_speed, roll_spread = (die_count * (D6 + 1) + 1) // 2 + speed_bonus, die_count + 1
    return clamp_speed(mean_speed - roll_spread), clamp_speed(mean_speed), clamp_speed(mean_speed + roll_spread)


@kernel
def evaluate_next_roll(
    race: RaceState, rules: Rules, workspace: Workspace, pose: tuple[int, int, int], is_boosted: int, min_value: int
) -> int:
    """Return the mean of `evaluate_best_move` over sampled rolls from `pose`, with booster dice if `is_boosted`.

    If that mean is at most `min_value`, the result may be any value up to `min_value`.
    """
    disable_gpu_inlining()
    rig, table = race.rigs[race.player], workspace.lookahead
    modifiers = sum_roll_modifiers(race, rules, build_unopposed_situation(Roll.MOVE), race.player)
    die_count = rig.stats.move_dice + modifiers.extra_dice + is_boosted * get_effect(rig, Effect.BOOSTER_DICE)
    speeds = sample_roll_speeds(die_count, rig.stats.move_bonus + modifiers.bonus)
    pending_damage, min_last_value = is_boosted * rules.booster_damage, weights.MIN_VALUE
    min_sum = SAMPLED_ROLL_COUNT * (min_value + 1) - 1  # The highest sum whose mean is at most `min_value`.
    if min_value > weights.MIN_VALUE:
        lane_speeds = _select_speeds(speeds, get_lane_indices())
        move_bounds = bound_move_values(race, rules, workspace, pose, lane_speeds, pending_damage)
        min_last_value = min_sum - extract_lane(move_bounds, 0) - extract_lane(move_bounds, 1)
        if extract_lane(move_bounds, LAST_ROLL) <= min_last_value:
            return min_value
    rig_mask = workspace.stationary_rigs
    if not write_lookahead(race, rules, workspace, pose, speeds, rig_mask, pending_damage, min_last_value):
        return min_value
    roll_bounds = (
        bound_best_value(table, _get_roll_rows(table, 0)),
        bound_best_value(table, _get_roll_rows(table, 1)),
        bound_best_value(table, _get_roll_rows(table, 2)),
    )
    value_sum = roll_bounds[0] + roll_bounds[1] + roll_bounds[2]
    for roll_index in range(SAMPLED_ROLL_COUNT):  # Replace each bound with the exact value, while that matters.
        if value_sum > min_sum:
            value_sum -= roll_bounds[roll_index]
            value_sum += evaluate_best_move(race, rules, workspace, roll_index, min_sum - value_sum)
    return value_sum // SAMPLED_ROLL_COUNT


@kernel
def evaluate_destination(
    race: RaceState, rules: Rules, workspace: Workspace, x: int, y: int, heading: int, min_value: int
) -> int:
    """Return the value of ending a move at a pose: the finish bonus, or the value of the next roll.

    If that value is at most `min_value`, the result may be any value up to `min_value`.
    """
    rig = race.rigs[race.player]
    if not rules.is_arena and locate_on_circuit(race.terrain, rig.lap, rig.sector, x, y)[0] >= rules.laps:
        return evaluate_pose(race, rules, workspace, x, y, heading) + weights.FINISH_VALUE
    return evaluate_next_roll(race, rules, workspace, (x, y, heading), 0, min_value)
