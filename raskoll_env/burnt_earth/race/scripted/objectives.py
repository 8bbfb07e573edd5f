"""The assessment that precedes each scripted decision: target weights, risk aversion and the route."""

from raskoll_env.burnt_earth.kernels.geometry import UNREACHABLE_DISTANCE, compute_distance
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX, TokenKind, count_clear_steps, is_disc_clear
from raskoll_env.burnt_earth.race.kernels.ranking import find_winners
from raskoll_env.burnt_earth.race.kernels.rigs import (
    are_enemies,
    get_seat_range,
    is_damaged,
    is_running,
    is_within_range,
)
from raskoll_env.burnt_earth.race.kernels.support_actions import get_recruitable_roles
from raskoll_env.burnt_earth.race.scripted import weights
from raskoll_env.burnt_earth.race.scripted.obstacle_costs import classify_tokens
from raskoll_env.burnt_earth.race.scripted.pathfinding import build_direct_route, build_racing_line
from raskoll_env.burnt_earth.race.scripted.resource_values import (
    compute_die_probability,
    compute_mean_move,
    evaluate_healing,
    find_best_gun,
    is_running_enemy,
    predict_location,
)
from raskoll_env.burnt_earth.race.scripted.workspace import Workspace
from raskoll_env.burnt_earth.race.state import RaceState, Rig, Rules
from raskoll_env.core.jit.inlining import disable_gpu_inlining
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.simd import load_field, pack_lane_bits

RETREAT_GRID_SIZE = 4  # Candidate retreat points per side of the table.


@kernel
def estimate_turns_to_finish(race: RaceState, rules: Rules, rig: Rig) -> int:
    """Return the remaining race distance of `rig` divided by its mean move."""
    return max(rules.laps * race.terrain.lap_length - rig.progress, 0) // compute_mean_move(rig)


@kernel
def _compute_target_weight(race: RaceState, rules: Rules, seat: int, own_turns: int) -> int:
    """Return the value of damage to `seat` as a percentage, negative for an ally."""
    other_rig = race.rigs[seat]
    if not is_running(other_rig):
        return weights.OUT_OF_CONTROL_TARGET_PERCENT * rules.is_arena
    if rules.is_arena:
        return 100 if are_enemies(rules, race.player, seat) else -100
    if not are_enemies(rules, race.player, seat):
        return -weights.MAX_TARGET_PERCENT
    turns_behind = max(estimate_turns_to_finish(race, rules, other_rig) - own_turns, 0)
    return max(weights.MAX_TARGET_PERCENT - turns_behind * weights.TARGET_PERCENT_PER_TURN, weights.MIN_TARGET_PERCENT)


@kernel
def _estimate_lead_turns(race: RaceState, rules: Rules, own_turns: int) -> int:
    """Return the lead over the nearest enemy in turns, from 0 to `RISK_HORIZON_TURNS`."""
    lead_turn_count = weights.RISK_HORIZON_TURNS
    for seat in get_seat_range(rules):
        if is_running_enemy(race, rules, seat):
            lead_turn_count = min(lead_turn_count, estimate_turns_to_finish(race, rules, race.rigs[seat]) - own_turns)
    return max(lead_turn_count, 0)


@kernel
def _adjust_for_round_limit(race: RaceState, rules: Rules, workspace: Workspace) -> None:
    """In an arena, retreat if the round limit would win the game, and discount threats over time if it would not."""
    rounds_left, is_scenario = rules.max_rounds - race.round, rules.round_limit_winner != NO_INDEX
    if is_scenario:
        is_leading = rules.round_limit_winner == rules.sides[race.player]
    else:
        is_leading = find_winners(race, rules) == 1 << race.player
    workspace.is_retreating = is_leading and (is_scenario or rounds_left < weights.RETREAT_ROUNDS)
    if workspace.is_retreating:
        workspace.threat_weight = weights.RETREAT_THREAT_PERCENT
    elif not is_leading:
        workspace.threat_weight = (
            weights.THREAT_PERCENT * min(rounds_left, weights.THREAT_DECAY_ROUNDS) // weights.THREAT_DECAY_ROUNDS
        )


@kernel
def assess_position(race: RaceState, rules: Rules, workspace: Workspace) -> None:
    """Write the deciding seat's evaluation weights to `workspace`."""
    rig = race.rigs[race.player]
    workspace.mean_move = compute_mean_move(rig)
    workspace.distance_value = weights.TURN_VALUE // workspace.mean_move
    workspace.is_enemy_near = False
    is_threatened = False
    remaining_turns = estimate_turns_to_finish(race, rules, rig)
    for seat in get_seat_range(rules):
        workspace.target_weights[seat] = _compute_target_weight(race, rules, seat, remaining_turns)
        if is_running_enemy(race, rules, seat) and is_within_range(
            rules, rig, race.rigs[seat], weights.NEAR_ENEMY_RANGE
        ):
            workspace.is_enemy_near = True
            is_threatened = is_threatened or find_best_gun(race, rules, seat)[1] > 0
    workspace.is_retreating, workspace.threat_weight = False, weights.THREAT_PERCENT
    if rules.is_arena:
        _adjust_for_round_limit(race, rules, workspace)
        workspace.risk_aversion = weights.ARENA_RISK_AVERSION
        workspace.combat_weight = 100
        workspace.nonlethal_weight = 100
    else:
        risk_aversion = (
            weights.RISK_AVERSION
            + _estimate_lead_turns(race, rules, remaining_turns) * weights.RISK_AVERSION_PER_LEAD_TURN
        )
        risk_aversion += is_threatened * weights.THREATENED_RISK_AVERSION
        workspace.risk_aversion = (
            risk_aversion * min(remaining_turns + 1, weights.RISK_HORIZON_TURNS) // weights.RISK_HORIZON_TURNS
        )
        workspace.combat_weight = weights.MAX_TARGET_PERCENT if is_threatened else weights.UNTHREATENED_COMBAT_PERCENT
        is_armed = find_best_gun(race, rules, race.player)[1] > 0
        workspace.nonlethal_weight = weights.NONLETHAL_PERCENT if is_armed else weights.UNARMED_NONLETHAL_PERCENT
    workspace.repair_bay_value = evaluate_healing(race, rules, workspace, rules.bay_heal)
    repair_value = evaluate_healing(race, rules, workspace, rules.repair_heal)
    supply_value = max(
        weights.RELOAD_VALUE * (rig.spent != 0),
        weights.RECRUIT_VALUE * (get_recruitable_roles(rules, race.teams[race.player]) != 0),
    )
    workspace.pit_zone_value = max(
        repair_value * compute_die_probability(rules.repair_target) // weights.PROBABILITY_SCALE,
        supply_value * workspace.combat_weight // 100,
    )


@kernel
def _try_route_to_repairs(race: RaceState, rules: Rules, workspace: Workspace) -> bool:
    """Route to the Repair Bay or Pit Zone whose value most exceeds its travel cost. Return whether one exists."""
    rig, best_index, best_value = race.rigs[race.player], NO_INDEX, 0
    for index in range(race.terrain.token_count):
        token = race.terrain.tokens[index]
        repair_value = workspace.repair_bay_value * (token.kind == TokenKind.REPAIR_BAY)
        repair_value += workspace.pit_zone_value * (token.kind == TokenKind.PIT_ZONE)
        repair_value -= (
            compute_distance(token.x - rig.x, token.y - rig.y) * workspace.distance_value + weights.DAMAGE_VALUE
        )
        if repair_value > best_value:
            best_index, best_value = index, repair_value
    if best_index != NO_INDEX:
        token = race.terrain.tokens[best_index]
        build_direct_route(race, rules, workspace.route, token.x, token.y, token.radius)
    return best_index != NO_INDEX


@kernel
def _route_away_from_enemies(race: RaceState, rules: Rules, workspace: Workspace) -> None:
    """Route to the grid point that maximizes the distance to enemies minus half the distance to travel."""
    terrain, rig, best_value = race.terrain, race.rigs[race.player], -UNREACHABLE_DISTANCE
    best_x, best_y = rig.x + 0, rig.y + 0
    for grid_index in range(RETREAT_GRID_SIZE * RETREAT_GRID_SIZE):
        x = terrain.width * (2 * (grid_index % RETREAT_GRID_SIZE) + 1) // (2 * RETREAT_GRID_SIZE)
        y = terrain.depth * (2 * (grid_index // RETREAT_GRID_SIZE) + 1) // (2 * RETREAT_GRID_SIZE)
        safety_score = UNREACHABLE_DISTANCE
        for seat in get_seat_range(rules):
            if is_running_enemy(race, rules, seat):
                predicted_x, predicted_y = predict_location(race.rigs[seat])
                safety_score = min(safety_score, compute_distance(x - predicted_x, y - predicted_y))
        safety_score -= compute_distance(x - rig.x, y - rig.y) // 2
        if safety_score > best_value and is_disc_clear(terrain, x, y, rules.rig_radius):
            best_x, best_y, best_value = x, y, safety_score
    build_direct_route(race, rules, workspace.route, best_x, best_y, workspace.mean_move)


@kernel
def _route_to_enemy(race: RaceState, rules: Rules, workspace: Workspace) -> None:
    """Route to weapon range of the enemy with the lowest weighted sum of distance and Health."""
    rig, target_seat, min_cost = race.rigs[race.player], race.player + 0, UNREACHABLE_DISTANCE
    for seat in get_seat_range(rules):
        other_rig = race.rigs[seat]
        route_cost = (
            compute_distance(other_rig.x - rig.x, other_rig.y - rig.y)
            + other_rig.health * weights.DISTANCE_PER_TARGET_HEALTH
        )
        if is_running_enemy(race, rules, seat) and route_cost < min_cost:
            target_seat, min_cost = seat, route_cost
    x, y = predict_location(race.rigs[target_seat])
    if not is_disc_clear(race.terrain, x, y, rules.rig_radius):
        x, y = race.rigs[target_seat].x, race.rigs[target_seat].y
    build_direct_route(
        race,
        rules,
        workspace.route,
        x,
        y,
        find_best_gun(race, rules, race.player)[0] * weights.APPROACH_RANGE_PERCENT // 100,
    )


@kernel
def choose_route(race: RaceState, rules: Rules, workspace: Workspace) -> None:
    """Write the route to `workspace`: the racing line, or in an arena a path to repairs, to safety or to an enemy."""
    disable_gpu_inlining()
    classify_tokens(race, rules, workspace)
    x, y, headings = load_field(race.rigs, "x", 0), load_field(race.rigs, "y", 0), load_field(race.rigs, "heading", 0)
    is_stuck = count_clear_steps(race.terrain, x, y, headings, rules.rig_radius) < weights.STATIONARY_CLEARANCE
    workspace.stationary_rigs = pack_lane_bits(load_field(race.rigs, "harpooned", 0) | is_stuck)
    if not rules.is_arena:
        build_racing_line(race, rules, workspace)
    elif is_damaged(race.rigs[race.player]) and _try_route_to_repairs(race, rules, workspace):
        return
    elif workspace.is_retreating:
        _route_away_from_enemies(race, rules, workspace)
    else:
        _route_to_enemy(race, rules, workspace)
