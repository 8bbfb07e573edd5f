"""The linear value function that search uses at the start of each activation."""

import math
from typing import NamedTuple

from raskoll_env.burnt_earth.kernels.catalogue import ROLE_COUNT
from raskoll_env.burnt_earth.kernels.geometry import INCH
from raskoll_env.burnt_earth.skirmish.kernels.line_of_sight import compute_fighter_distance, compute_pile_distance
from raskoll_env.burnt_earth.skirmish.kernels.ranking import find_winners
from raskoll_env.burnt_earth.skirmish.scripted.evaluation import (
    POINT_VALUE,
    compute_pile_cost,
    estimate_threat,
    get_gun_range,
)
from raskoll_env.burnt_earth.skirmish.scripted.policy import SkirmishWorkspace
from raskoll_env.burnt_earth.skirmish.state import (
    MAX_CHARACTERS,
    Phase,
    Rules,
    SkirmishState,
    compute_points,
    get_crew_bits,
    get_enemies,
    get_member,
)
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import count_bits, has_bit
from raskoll_env.core.kernel.value_function import MID_TURN, MIN_LOGIT, WinProbabilities, apply_softmax, compute_logit

STRENGTH_HORIZON = 3  # rounds; with fewer left, the strength features decay linearly


class ValueFeatures(NamedTuple):
    """The features of one crew, or their weights. Threats are the scripted bot's damage estimates."""

    points: float = 0.0
    late_points: float = 0.0
    log_fighter_count: float = 0.0
    health: float = 0.0
    log_health: float = 0.0
    gun_range: float = 0.0
    health_weighted_range: float = 0.0
    ready_count: float = 0.0
    pile_cost: float = 0.0
    threat_first: float = 0.0
    threat_now: float = 0.0
    threat_later: float = 0.0


# As `python -m benchmarks.fit_judges ON_FOOT` prints them.
ON_FOOT = ValueFeatures(
    points=0.092,
    late_points=0.817,
    log_fighter_count=-0.771,
    health=0.263,
    log_health=1.045,
    gun_range=1.25,
    health_weighted_range=-0.22,
    ready_count=0.187,
    pile_cost=-0.193,
    threat_first=0.078,
    threat_now=0.107,
    threat_later=0.034,
)


@kernel
def get_turn_index(state: SkirmishState, rules: Rules) -> int:
    """Return an index that increases with each activation, or a sentinel outside the phase ACTIVATE."""
    if state.phase != Phase.ACTIVATE:
        return MID_TURN
    return (state.round + 1) * MAX_CHARACTERS - count_bits(state.ready)


@kernel
def _compute_threat(state: SkirmishState, rules: Rules, fighter_index: int) -> float:
    """Return the threat of `fighter_index` to its best target, in points."""
    enemy_mask, max_threat = get_enemies(state, fighter_index), 0
    for enemy_index in range(rules.players * ROLE_COUNT):
        if has_bit(enemy_mask, enemy_index):
            distance = compute_fighter_distance(state, rules, fighter_index, enemy_index)
            is_visible = has_bit(state.fighters[fighter_index].visible_enemies, enemy_index)
            is_engaged = state.fighters[fighter_index].adjacent_enemies
            threat_value = estimate_threat(state, rules, enemy_index, fighter_index, distance, is_visible, is_engaged)
            max_threat = max(max_threat, threat_value)
    return max_threat / POINT_VALUE


@kernel
def is_contender(state: SkirmishState, rules: Rules, seat: int) -> bool:
    """Return whether `seat` has a standing or undeployed fighter."""
    return get_crew_bits(state.standing | state.ready, seat) != 0


@kernel
def compute_features(state: SkirmishState, rules: Rules, workspace: SkirmishWorkspace, seat: int) -> ValueFeatures:
    """Return the value function's features for `seat`."""
    later_rounds = rules.max_rounds - state.round
    rounds_left = later_rounds + count_bits(state.ready) / max(count_bits(state.standing), 1)
    time_weight, endgame_weight = min(rounds_left / STRENGTH_HORIZON, 1.0), 1 / (0.5 + rounds_left)
    fighter_count = health = total_range = weighted_range = ready_count = pile_cost = 0.0
    max_threat = threat_now = threat_later = 0.0
    for fighter_index in range(seat * ROLE_COUNT, (seat + 1) * ROLE_COUNT):
        if has_bit(state.standing, fighter_index):
            fighter_health = get_member(state, fighter_index).health
            range_feet = get_gun_range(state, rules, fighter_index) / (12 * INCH)
            fighter_count, health = fighter_count + 1, health + fighter_health
            total_range, weighted_range = total_range + range_feet, weighted_range + range_feet * fighter_health
            pile_distance = compute_pile_distance(state, rules, fighter_index)
            pile_cost += compute_pile_cost(state, rules, fighter_index, pile_distance) / POINT_VALUE
            threat_value = _compute_threat(state, rules, fighter_index)
            if has_bit(state.ready, fighter_index):
                ready_count, max_threat, threat_now = (
                    ready_count + 1,
                    max(max_threat, threat_value),
                    threat_now + threat_value,
                )
            elif later_rounds:
                threat_later += threat_value
    point_total = float(compute_points(state, rules, seat))
    return ValueFeatures(
        points=point_total,
        late_points=endgame_weight * point_total,
        log_fighter_count=time_weight * math.log(max(fighter_count, 1.0)),
        health=time_weight * health,
        log_health=time_weight * math.log(max(health, 1.0)),
        gun_range=time_weight * total_range,
        health_weighted_range=time_weight * weighted_range,
        ready_count=ready_count,
        pile_cost=time_weight * pile_cost,
        threat_first=max_threat * (state.player == seat),
        threat_now=threat_now,
        threat_later=threat_later,
    )


@kernel
def evaluate_position(
    state: SkirmishState, rules: Rules, workspace: SkirmishWorkspace, probabilities: WinProbabilities
) -> None:
    """Write each seat's win probability to `probabilities`, as a softmax over its weighted features."""
    for seat in range(rules.players):
        if state.over:
            probabilities.seats[seat] = 0.0 if has_bit(find_winners(state, rules), seat) else MIN_LOGIT
        elif is_contender(state, rules, seat):
            probabilities.seats[seat] = compute_logit(compute_features(state, rules, workspace, seat), ON_FOOT)
        else:
            probabilities.seats[seat] = MIN_LOGIT
    apply_softmax(probabilities, rules.players)
