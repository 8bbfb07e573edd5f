"""The scripted decisions of the Movement and Hazard Phases."""

from raskoll_env.burnt_earth.kernels.geometry import INCH, rotate_heading, steps_to_distance
from raskoll_env.burnt_earth.kernels.terrain import TokenKind, find_marked_tokens
from raskoll_env.burnt_earth.race.kernels.movement import compute_slingshot_end
from raskoll_env.burnt_earth.race.kernels.rigs import get_pose, get_token_kinds_under, is_ceasefire
from raskoll_env.burnt_earth.race.kernels.trajectories import (
    FIRST_DRIFT,
    STAY_MANOEUVRE,
    STRAIGHT_MANOEUVRE,
    Trajectory,
    count_legal_manoeuvres,
    exclude_rig,
    find_nearby_objects,
    get_bend_angle,
    get_bend_count,
    get_end_pose,
    trace_all_manoeuvres,
    trace_manoeuvre,
)
from raskoll_env.burnt_earth.race.scripted import weights
from raskoll_env.burnt_earth.race.scripted.attack_evaluation import evaluate_rig_damage, evaluate_trial_attacks
from raskoll_env.burnt_earth.race.scripted.move_evaluation import (
    SAMPLED_ROLL_COUNT,
    SPIN_PROBABILITY_SCALE,
    RollSpeeds,
    clamp_speed,
    compute_spin_probability,
    evaluate_best_move,
    evaluate_destination,
    evaluate_next_roll,
    evaluate_path,
    write_lookahead,
)
from raskoll_env.burnt_earth.race.scripted.move_table import find_best_row, write_moves
from raskoll_env.burnt_earth.race.scripted.objectives import choose_route
from raskoll_env.burnt_earth.race.scripted.resource_values import (
    compute_damage_cost,
    compute_die_probability,
    compute_threat_penalty,
    estimate_threat,
    evaluate_scrap,
    evaluate_stop_tokens,
)
from raskoll_env.burnt_earth.race.scripted.weights import MIN_VALUE
from raskoll_env.burnt_earth.race.scripted.workspace import MoveTable, Workspace
from raskoll_env.burnt_earth.race.state import ActionType, Phase, RaceState, Rules
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.simd import (
    LANE_COUNT,
    SimdVector,
    extract_lane,
    get_lane_indices,
    pack_lane_bits,
    write_lanes,
)
from raskoll_env.core.kernel.bits import count_bits, find_lowest_bit, has_bit
from raskoll_env.core.kernel.dice import D6
from raskoll_env.core.kernel.legal_actions import encode_action, is_legal_action
from raskoll_env.core.kernel.step_context import MAX_PLAYERS, StepContext

# The candidate table has a row for each manoeuvre, and from `LANE_COUNT` on the left Pivot, the right Pivot and `stay`.
FIRST_STATIONARY_ROW = LANE_COUNT
PIVOT_COUNT = 2
ALL_RIGS = (1 << MAX_PLAYERS) - 1


@kernel
def _get_booster_damage(race: RaceState, rules: Rules) -> int:
    return rules.booster_damage if race.turn.boost else 0


@kernel
def _compute_pending_damage(race: RaceState, rules: Rules) -> int:
    """Return the damage already incurred from the booster and from crossed Spike Strips."""
    pending_damage, token_mask = _get_booster_damage(race, rules), find_marked_tokens(race.terrain)
    while token_mask:
        token, token_mask = race.terrain.tokens[find_lowest_bit(token_mask)], token_mask & (token_mask - 1)
        pending_damage += rules.spike_damage * (token.crossed > 0 and token.kind == TokenKind.SPIKE_STRIP)
    return pending_damage


@kernel
def _evaluate_combat(
    race: RaceState,
    rules: Rules,
    workspace: Workspace,
    pose: tuple[int, int, int],
    obstacle: int,
    travelled_distance: int,
    threat_value: int,
) -> int:
    """Return the value of the best attack after a move that ends at `pose`, minus the penalty for `threat_value`."""
    combat_value = -compute_threat_penalty(rules, workspace, threat_value)
    if workspace.is_enemy_near and not is_ceasefire(race, rules) and not race.turn.acted:
        trial_state = workspace.trial_state
        rig = trial_state.rigs[race.player]
        rig.x, rig.y, rig.heading = pose
        trial_state.phase, trial_state.turn.met, trial_state.turn.travelled = Phase.ACT, obstacle, travelled_distance
        combat_value += evaluate_trial_attacks(rules, workspace)
    return combat_value


@kernel
def _evaluate_move_end(
    race: RaceState,
    rules: Rules,
    workspace: Workspace,
    pose: tuple[int, int, int],
    obstacle: int,
    travelled_distance: int,
) -> int:
    """Return the value of the lookahead and of combat after a move that ends at `pose`."""
    x, y, heading = pose
    threat_value = estimate_threat(race, rules, workspace, x, y)
    combat_value = _evaluate_combat(race, rules, workspace, pose, obstacle, travelled_distance, threat_value)
    return combat_value + evaluate_destination(race, rules, workspace, x, y, heading, MIN_VALUE)


@kernel
def _evaluate_stationary_path(race: RaceState, rules: Rules, workspace: Workspace) -> int:
    """Return the value of ending the move at the rig's location, excluding its pose."""
    token_kinds = get_token_kinds_under(race, rules, race.rigs[race.player])
    token_value = max(
        workspace.repair_bay_value * has_bit(token_kinds, TokenKind.REPAIR_BAY),
        workspace.pit_zone_value * has_bit(token_kinds, TokenKind.PIT_ZONE),
        evaluate_scrap(race, rules, rules.pile_scrap) if has_bit(token_kinds, TokenKind.SCRAP_PILE) else 0,
    )
    return token_value - compute_damage_cost(race, rules, workspace, _compute_pending_damage(race, rules))


@kernel
def _evaluate_stopping(race: RaceState, rules: Rules, workspace: Workspace) -> int:
    """Return the total value of ending the move at the rig's pose."""
    rig, turn = race.rigs[race.player], race.turn
    end_value = _evaluate_move_end(race, rules, workspace, get_pose(rig), turn.met, turn.travelled)
    return _evaluate_stationary_path(race, rules, workspace) + end_value


@kernel
def _evaluate_manoeuvre_paths(
    race: RaceState, rules: Rules, workspace: Workspace, trajectories: Trajectory
) -> SimdVector:
    """Return the path value of each lane of the result of `trace_all_manoeuvres`, including a drift's bonus."""
    manoeuvres = get_lane_indices()
    path_values = evaluate_path(race, rules, workspace, trajectories, manoeuvres, _get_booster_damage(race, rules))
    has_drifted = (manoeuvres >= FIRST_DRIFT) & (trajectories.bend_count == get_bend_count(manoeuvres))
    drift_value = weights.DRIFT_VALUE * rules.drift_bonus * workspace.combat_weight // weights.MAX_TARGET_PERCENT
    return path_values + has_drifted * (drift_value * workspace.is_enemy_near)


@kernel
def _write_candidates(
    race: RaceState,
    rules: Rules,
    workspace: Workspace,
    first_row: int,
    end_poses: tuple[SimdVector, SimdVector, SimdVector],
    path_values: SimdVector,
    obstacles: SimdVector,
    travelled_distances: SimdVector,
    threat_values: SimdVector,
) -> None:
    candidates = workspace.candidates
    write_moves(race, rules, workspace, candidates.table, first_row, end_poses, path_values)
    write_lanes(candidates.path_values, first_row, path_values, LANE_COUNT)
    write_lanes(candidates.obstacles, first_row, obstacles, LANE_COUNT)
    write_lanes(candidates.travelled, first_row, travelled_distances, LANE_COUNT)
    write_lanes(candidates.threats, first_row, threat_values, LANE_COUNT)


@kernel
def _list_candidates(race: RaceState, rules: Rules, context: StepContext, workspace: Workspace) -> None:
    """Fill `workspace.candidates`. The legal moves that are not blocked at their start are eligible."""
    rig, turn, lane_indices = race.rigs[race.player], race.turn, get_lane_indices()
    moves = trace_all_manoeuvres(race, rules, rig.x, rig.y, rig.heading, turn.speed)
    path_values = _evaluate_manoeuvre_paths(race, rules, workspace, moves)
    threat_values = estimate_threat(race, rules, workspace, moves.x, moves.y)
    end_poses = moves.x, moves.y, moves.heading
    _write_candidates(race, rules, workspace, 0, end_poses, path_values, moves.obstacle, moves.travelled, threat_values)
    is_legal = lane_indices < count_legal_manoeuvres(rules, turn.speed)
    eligible_rows = pack_lane_bits(is_legal & (moves.travelled | moves.bend_count != 0))

    zero_lanes, is_pivot = 0 * lane_indices, lane_indices < PIVOT_COUNT
    spin_probability = compute_spin_probability(race, rules, rules.pivot_spin, 1)
    pivot_cost = weights.SPIN_OUT_COST * spin_probability // (2 * SPIN_PROBABILITY_SCALE)
    _write_candidates(
        race,
        rules,
        workspace,
        FIRST_STATIONARY_ROW,
        (zero_lanes + rig.x, zero_lanes + rig.y, rotate_heading(rig.heading, is_pivot * (1 - 2 * lane_indices))),
        _evaluate_stationary_path(race, rules, workspace) - is_pivot * pivot_cost,
        zero_lanes + turn.met,
        zero_lanes + turn.travelled,
        zero_lanes + extract_lane(threat_values, STAY_MANOEUVRE),
    )
    for row in range(FIRST_STATIONARY_ROW, FIRST_STATIONARY_ROW + PIVOT_COUNT + 1):
        eligible_rows |= is_legal_action(context, _get_candidate_action(rules, row)) << row
    workspace.candidates.table.eligible_rows = eligible_rows


@kernel
def _get_candidate_action(rules: Rules, row: int) -> int:
    if row < FIRST_STATIONARY_ROW:
        return encode_action(rules, ActionType.MANOEUVRE, row)
    if row < FIRST_STATIONARY_ROW + PIVOT_COUNT:
        return encode_action(rules, ActionType.PIVOT, row - FIRST_STATIONARY_ROW)
    return encode_action(rules, ActionType.STAY, 0)


@kernel
def _get_row_pose(table: MoveTable, row: int) -> tuple[int, int, int]:
    return table.x[row] + 0, table.y[row] + 0, table.headings[row] + 0


@kernel
def _evaluate_candidate_combat(race: RaceState, rules: Rules, workspace: Workspace, row: int) -> int:
    candidates, pose = workspace.candidates, _get_row_pose(workspace.candidates.table, row)
    return _evaluate_combat(
        race, rules, workspace, pose, candidates.obstacles[row], candidates.travelled[row], candidates.threats[row]
    )


@kernel
def _find_best_move(race: RaceState, rules: Rules, context: StepContext, workspace: Workspace) -> int:
    """Rank the candidates by static value, and evaluate the best `BEAM_WIDTH` with one roll of lookahead.

    In an arena the static value includes combat.
    """
    _list_candidates(race, rules, context, workspace)
    candidates, table = workspace.candidates, workspace.candidates.table
    row_mask = table.eligible_rows if rules.is_arena else 0
    while row_mask:
        row, row_mask = find_lowest_bit(row_mask), row_mask & (row_mask - 1)
        candidates.combat_values[row] = _evaluate_candidate_combat(race, rules, workspace, row)
        table.values[row] += candidates.combat_values[row]
    best_row, best_value, best_destination_value = 0, MIN_VALUE, MIN_VALUE
    for _ in range(min(count_bits(table.eligible_rows), weights.BEAM_WIDTH)):
        row = find_best_row(race, rules, workspace, table, table.eligible_rows, MIN_VALUE)
        table.eligible_rows &= ~(1 << row)
        if not rules.is_arena:
            candidates.combat_values[row] = _evaluate_candidate_combat(race, rules, workspace, row)
        move_value = candidates.path_values[row] + candidates.combat_values[row]
        x, y, heading = _get_row_pose(table, row)
        destination_value = best_destination_value  # Blocked moves often end at the same pose.
        if best_value == MIN_VALUE or (x, y, heading) != _get_row_pose(table, best_row):
            min_value = MIN_VALUE if best_value == MIN_VALUE else best_value - move_value
            destination_value = evaluate_destination(race, rules, workspace, x, y, heading, min_value)
        if move_value + destination_value > best_value:
            best_row, best_value, best_destination_value = row, move_value + destination_value, destination_value
    return _get_candidate_action(rules, best_row)


@kernel
def _write_current_lookahead(race: RaceState, rules: Rules, workspace: Workspace, speeds: RollSpeeds) -> None:
    """Fill `workspace.lookahead` with this turn's moves at `speeds`, which any rig blocks."""
    pose, pending_damage = get_pose(race.rigs[race.player]), _get_booster_damage(race, rules)
    legal_speeds = clamp_speed(speeds[0]), clamp_speed(speeds[1]), clamp_speed(speeds[2])
    write_lookahead(race, rules, workspace, pose, legal_speeds, ALL_RIGS, pending_damage, MIN_VALUE)


@kernel
def _should_reroll(race: RaceState, rules: Rules, workspace: Workspace) -> bool:
    """Return whether re-rolling the lowest die raises the expected value. On oil, the dropped die caps the face."""
    turn, value_sum, current_value = race.turn, 0, 0
    dropped_face = turn.dice[race.rigs[race.player].stats.move_dice]
    base_speed = turn.speed - turn.dice[0]
    max_speed = base_speed + (dropped_face if dropped_face else D6)
    for first_face in range(1, D6 + 1, SAMPLED_ROLL_COUNT):
        speed = base_speed + first_face
        speeds = min(speed, max_speed), min(speed + 1, max_speed), min(speed + 2, max_speed)
        _write_current_lookahead(race, rules, workspace, speeds)
        for roll_index in range(SAMPLED_ROLL_COUNT):
            move_value = evaluate_best_move(race, rules, workspace, roll_index, MIN_VALUE)
            value_sum += move_value
            current_value = move_value if first_face + roll_index == turn.dice[0] else current_value
    return value_sum > D6 * current_value


@kernel
def _should_ease_off(race: RaceState, rules: Rules, workspace: Workspace) -> bool:
    """Return whether a speed that is up to 6 inches lower, and not 0, has a better move."""
    full_speed_value = MIN_VALUE
    for speed_reduction in range(min(D6 + 1, race.turn.speed)):
        speed, roll_index = race.turn.speed - speed_reduction, speed_reduction % SAMPLED_ROLL_COUNT
        if roll_index == 0:
            _write_current_lookahead(race, rules, workspace, (speed, speed - 1, speed - 2))
        move_value = evaluate_best_move(race, rules, workspace, roll_index, full_speed_value)
        if speed_reduction == 0:
            full_speed_value = move_value
        elif move_value > full_speed_value:
            return True
    return False


@kernel
def choose_move(race: RaceState, rules: Rules, context: StepContext, workspace: Workspace) -> int:
    """Return a re-roll or `ease off` if either improves the move, otherwise the best manoeuvre, Pivot or `stay`."""
    reroll_action, ease_off = encode_action(rules, ActionType.REROLL, 0), encode_action(rules, ActionType.EASE_OFF, 0)
    if is_legal_action(context, reroll_action) and _should_reroll(race, rules, workspace):
        return reroll_action
    if is_legal_action(context, ease_off) and _should_ease_off(race, rules, workspace):
        return ease_off
    return _find_best_move(race, rules, context, workspace)


@kernel
def choose_roll(race: RaceState, rules: Rules, context: StepContext, workspace: Workspace) -> int:
    """Return `boost` if the rig survives it and its expected gain exceeds `BOOSTER_COST`, otherwise `roll`."""
    rig, boost_action = race.rigs[race.player], encode_action(rules, ActionType.BOOST, 0)
    if is_legal_action(context, boost_action) and rig.health > rules.booster_damage:
        choose_route(race, rules, workspace)
        min_value = evaluate_next_roll(race, rules, workspace, get_pose(rig), 0, MIN_VALUE) + weights.BOOSTER_COST
        if evaluate_next_roll(race, rules, workspace, get_pose(rig), 1, min_value) > min_value:
            return boost_action
    return encode_action(rules, ActionType.ROLL, 0)


@kernel
def choose_stop(race: RaceState, rules: Rules, workspace: Workspace) -> int:
    """Return `stop` or `drive on`, comparing this location with the end of the manoeuvre retraced from its start."""
    turn, lane = race.turn, race.turn.manoeuvre
    start_heading = rotate_heading(race.rigs[race.player].heading, -turn.leg * get_bend_angle(turn.manoeuvre))
    moves = trace_all_manoeuvres(race, rules, turn.start_x, turn.start_y, start_heading, turn.speed)
    path_values = _evaluate_manoeuvre_paths(race, rules, workspace, moves)
    drive_value = extract_lane(path_values - evaluate_stop_tokens(workspace, moves.token_kinds), lane)
    obstacle, travelled_distance = extract_lane(moves.obstacle, lane), extract_lane(moves.travelled, lane)
    drive_value += _evaluate_move_end(race, rules, workspace, get_end_pose(moves, lane), obstacle, travelled_distance)
    should_stop = _evaluate_stopping(race, rules, workspace) > drive_value
    return encode_action(rules, ActionType.STOP, 0) if should_stop else encode_action(rules, ActionType.DRIVE_ON, 0)


@kernel
def _evaluate_slingshot(race: RaceState, rules: Rules, workspace: Workspace, heading_change: int) -> int:
    """Return the total value of the Slingshot Slide that turns by `heading_change`."""
    seat, rig, turn, zero_lanes = race.player, race.rigs[race.player], race.turn, 0 * get_lane_indices()
    heading, manoeuvres = rotate_heading(rig.heading, heading_change), zero_lanes + STRAIGHT_MANOEUVRE
    slide_inches = steps_to_distance(compute_slingshot_end(race, rules, heading_change)[2], heading) // INCH + 1
    nearby_objects = exclude_rig(find_nearby_objects(race, rules, seat, rig.x, rig.y, slide_inches * INCH), turn.met)
    slide = trace_manoeuvre(
        race, rules, seat, nearby_objects, rig.x, rig.y, heading, zero_lanes + slide_inches, manoeuvres
    )
    whole_move = Trajectory(
        slide.x,
        slide.y,
        slide.heading,
        slide.bend_count,
        zero_lanes + turn.speed + rules.slingshot_bonus,
        turn.travelled + slide.travelled,
        slide.obstacle,
        slide.token_kinds,
        slide.hazard_count,
    )
    pending_damage, (x, y, _) = _compute_pending_damage(race, rules) + rules.slingshot_damage, get_end_pose(slide, 0)
    move_value = extract_lane(evaluate_path(race, rules, workspace, whole_move, manoeuvres, pending_damage), 0)
    move_value += evaluate_rig_damage(race, rules, workspace, turn.met, rules.slingshot_damage, pending_damage)
    move_value += evaluate_destination(race, rules, workspace, x, y, heading, MIN_VALUE)
    return move_value - compute_threat_penalty(rules, workspace, estimate_threat(race, rules, workspace, x, y))


@kernel
def choose_slingshot(race: RaceState, rules: Rules, context: StepContext, workspace: Workspace) -> int:
    """Return the best of `stop` and the legal Slingshot Slides."""
    best_action, best_value = encode_action(rules, ActionType.STOP, 0), _evaluate_stopping(race, rules, workspace)
    for side_index in range(2):
        action = encode_action(rules, ActionType.SLINGSHOT, side_index)
        if is_legal_action(context, action):
            move_value = _evaluate_slingshot(race, rules, workspace, 1 - 2 * side_index)
            if move_value > best_value:
                best_action, best_value = action, move_value
    return best_action


@kernel
def choose_stunt(race: RaceState, rules: Rules, workspace: Workspace) -> int:
    """Return `stunt` if its expected Scrap outweighs the expected cost of failure, otherwise `drive on`."""
    success_value = evaluate_scrap(race, rules, rules.stunt_scrap) * compute_die_probability(rules.stunt_target)
    failure_cost = (
        weights.SPIN_OUT_COST + compute_damage_cost(race, rules, workspace, rules.stunt_damage)
    ) * compute_die_probability(D6)
    return (
        encode_action(rules, ActionType.STUNT, 0)
        if success_value > failure_cost
        else encode_action(rules, ActionType.DRIVE_ON, 0)
    )
