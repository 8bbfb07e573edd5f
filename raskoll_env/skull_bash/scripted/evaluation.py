"""The bot's evaluation function. Final values range from `-PROBABILITY_ONE` to `PROBABILITY_ONE`."""

from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.simd import SimdVector, pack_lane_bits, select_max, select_min, select_where, sum_lanes
from raskoll_env.core.kernel.bits import count_bits, find_lowest_bit, has_bit
from raskoll_env.core.kernel.probability import PROBABILITY_ONE, scale_by_probability
from raskoll_env.skull_bash.kernels.abilities import get_move
from raskoll_env.skull_bash.kernels.adjacency import find_adjacent_bashers, look_up_stats
from raskoll_env.skull_bash.kernels.damage import find_free_zones, get_zones
from raskoll_env.skull_bash.kernels.grid import MAX_LEG_LENGTH, count_rows_from_row, count_rows_to_goal
from raskoll_env.skull_bash.kernels.rounds import get_next_side
from raskoll_env.skull_bash.kernels.victory import compute_points
from raskoll_env.skull_bash.scripted.lineup import Lineup, build_lineup
from raskoll_env.skull_bash.scripted.possession import (
    compute_breakaway_probability,
    compute_goal_probability,
    compute_retention_probability,
    find_scoring_receivers,
)
from raskoll_env.skull_bash.scripted.probabilities import clamp_permille, scale_by_permille, scale_per_basher
from raskoll_env.skull_bash.scripted.weights import VALUE_SCALE, BotWeights, Possession
from raskoll_env.skull_bash.state import (
    NO_BASHER,
    BasherStatus,
    PitState,
    Rules,
    get_side,
    get_team_bits,
    get_team_lanes,
    is_standing,
)

MIN_VALUE = -2 * PROBABILITY_ONE  # below every value
SURROUND_CHECK_RADIUS = 3  # Free Zones are evaluated only within this distance of the Skull


@kernel
def _squash_value(state: PitState, rules: Rules, heuristic_value: int, points_value: int) -> int:
    """Map the sum of both values to the final range by softsign. The last round discounts `heuristic_value`."""
    if state.round_number >= rules.max_rounds:
        heuristic_value = clamp_permille(rules.bot_weights.last_round) * heuristic_value // VALUE_SCALE
    position_value = heuristic_value + points_value
    magnitude = PROBABILITY_ONE * abs(position_value) // (abs(position_value) + VALUE_SCALE)
    return magnitude if position_value > 0 else -magnitude


@kernel
def get_possession(state: PitState, rules: Rules, side: int, holder_index: int) -> int:
    """Return the `Possession` value for `side`, if `holder_index` is on the Skull's square."""
    if holder_index == NO_BASHER:
        return Possession.LOOSE.value
    base_value = Possession.FRIENDLY_STUNNED.value if state.bashers[holder_index].tokens else Possession.FRIENDLY.value
    return base_value + (get_side(rules, holder_index) != side)


@kernel
def _count_lanes(condition: SimdVector) -> int:
    return count_bits(pack_lane_bits(condition))


@kernel
def evaluate_locations(
    bot_weights: BotWeights, possession: int, is_counted: SimdVector, distance: int, rows_ahead: int, move: int
) -> int:
    """Return the positional value of one Basher, or the sum over the lanes of byte vectors where `is_counted`.

    `distance` and `rows_ahead` are relative to the Skull, and `move` is the Mv stat.
    """
    rows_ahead = select_where(is_counted, select_min(select_max(rows_ahead, -3), 3), 0)
    nearness = MAX_LEG_LENGTH * _count_lanes(is_counted) - sum_lanes(select_where(is_counted, distance, 0))
    return (
        bot_weights.skull_in_range[possession] * _count_lanes(is_counted & (distance <= move + 1))
        + bot_weights.adjacent_to_skull[possession] * _count_lanes(is_counted & (distance == 1))
        + bot_weights.rows_ahead[possession] * sum_lanes(select_max(rows_ahead, 0))
        + bot_weights.rows_behind[possession] * sum_lanes(select_max(-rows_ahead, 0))
        + bot_weights.near_skull[possession] * nearness
    )


@kernel
def _evaluate_team_location(state: PitState, rules: Rules, lineup: Lineup, side: int) -> int:
    bot_weights, bashers, distances = rules.bot_weights, lineup.bashers, lineup.skull_distances
    possession = get_possession(state, rules, side, lineup.holder_index)
    rows_ahead = count_rows_to_goal(rules, side, state.skull) - count_rows_from_row(rules, side, bashers.row)
    is_counted = get_team_lanes(rules, side) & is_standing(bashers)
    location_value = evaluate_locations(bot_weights, possession, is_counted, distances, rows_ahead, lineup.moves)
    has_receiver = find_scoring_receivers(rules, lineup, side) != 0
    return location_value + bot_weights.scoring_receiver[possession] * has_receiver


@kernel
def _count_lead(rules: Rules, basher_bits: int) -> int:
    """Return the number of Bashers of side 0 in `basher_bits`, minus that of side 1."""
    return 2 * count_bits(basher_bits & get_team_bits(rules, 0)) - count_bits(basher_bits)


@kernel
def _sum_lead(rules: Rules, is_counted: SimdVector, lane_values: SimdVector) -> int:
    """Return the sum of `lane_values` where `is_counted` for side 0, minus that for side 1."""
    lane_values = select_where(is_counted, lane_values, 0)
    return 2 * sum_lanes(select_where(get_team_lanes(rules, 0), lane_values, 0)) - sum_lanes(lane_values)


@kernel
def _evaluate_engagements(state: PitState, rules: Rules, lineup: Lineup) -> int:
    """Return the value for side 0 of the Bashers that are cornered by enemies or exposed to their attacks."""
    bot_weights = rules.bot_weights
    candidates, cornered = lineup.engaged & pack_lane_bits(lineup.skull_distances <= SURROUND_CHECK_RADIUS), 0
    while candidates:
        basher_index = find_lowest_bit(candidates)
        candidates &= candidates - 1
        square, enemies = state.bashers[basher_index].square, get_team_bits(rules, 1 - get_side(rules, basher_index))
        enemy_count = count_bits(find_adjacent_bashers(rules, lineup.bashers, square) & enemies)
        if enemy_count + 1 >= count_bits(get_zones(rules, square)):
            cornered |= (count_bits(find_free_zones(state, rules, basher_index)) == 1) << basher_index
    engagement_cost = bot_weights.cornered * _count_lead(rules, cornered)
    if rules.is_league:
        exposed = lineup.threatened & pack_lane_bits(lineup.bashers.guarding == 0)
        engagement_cost += bot_weights.exposed * _count_lead(rules, exposed & lineup.standing)
        engagement_cost += bot_weights.exposed_stunned * _count_lead(rules, exposed & ~lineup.standing)
    return -engagement_cost


@kernel
def _evaluate_teams(state: PitState, rules: Rules, lineup: Lineup) -> int:
    """Return the value for side 0 of the status and location of the Bashers of both sides."""
    bot_weights, bashers = rules.bot_weights, lineup.bashers
    is_in_play = bashers.status == BasherStatus.IN_PLAY
    in_play = pack_lane_bits(is_in_play)
    resiliences = look_up_stats(rules.archetype_columns.resilience, bashers.archetype)
    team_value = (
        bot_weights.basher * _count_lead(rules, in_play)
        + bot_weights.ready * _count_lead(rules, lineup.standing & pack_lane_bits(bashers.activated == 0))
        + bot_weights.guarding * _count_lead(rules, lineup.standing & pack_lane_bits(bashers.guarding))
    )
    if bot_weights.extra_resilience or bot_weights.unused_skill:  # both are 0 in Pit Brawl
        team_value += bot_weights.extra_resilience * _sum_lead(rules, is_in_play, resiliences - 1)
        team_value += bot_weights.unused_skill * _count_lead(rules, in_play & pack_lane_bits(bashers.skill_used == 0))
    stunned = in_play & ~lineup.standing
    if stunned:
        stunned_distance = _sum_lead(rules, is_in_play & (bashers.tokens != 0), lineup.skull_distances)
        team_value += (
            bot_weights.stunned_near_skull * (MAX_LEG_LENGTH * _count_lead(rules, stunned) - stunned_distance)
            - bot_weights.stunned * _count_lead(rules, stunned)
            - bot_weights.long_stun * _count_lead(rules, stunned & ~lineup.next_round)
            - bot_weights.last_token * _count_lead(rules, stunned & pack_lane_bits(bashers.tokens + 1 == resiliences))
        )
    for side in range(2):
        team_value += (1 - 2 * side) * _evaluate_team_location(state, rules, lineup, side)
    return team_value + _evaluate_engagements(state, rules, lineup)


@kernel
def _evaluate_points(state: PitState, rules: Rules, lineup: Lineup) -> int:
    """Return the value of the points lead of side 0. Dominion is computed only in the last round."""
    if state.round_number >= rules.max_rounds:
        return rules.bot_weights.last_point * (compute_points(state, rules, 0) - compute_points(state, rules, 1))
    scrap_lead = -_count_lead(rules, pack_lane_bits(lineup.bashers.status == BasherStatus.SCRAPPED))
    rounds_left = rules.max_rounds - state.round_number
    return rules.bot_weights.late_point // rounds_left * rules.scrap_points * scrap_lead


@kernel
def _evaluate_possession(state: PitState, rules: Rules, side: int) -> int:
    """Return the value to `side` of holding the Skull on its current square, without `goal_in_range`."""
    bot_weights, rows_gained = rules.bot_weights, (rules.length >> 1) - count_rows_to_goal(rules, side, state.skull)
    row_value = bot_weights.progress + bot_weights.progress_per_round * state.round_number
    return bot_weights.possession + row_value * rows_gained


@kernel
def _evaluate_loose_skull(
    state: PitState, rules: Rules, lineup: Lineup, side: int, next_side: int, is_covered: bool
) -> int:
    """Return the Skull's value to `side` if it were loose or, if `is_covered`, under its stunned holder.

    Each Basher adds the value of its possession, weighted by its claim.
    """
    bot_weights, distances, moves = rules.bot_weights, lineup.skull_distances, lineup.moves
    holder, in_range = pack_lane_bits(distances == 0), pack_lane_bits(distances <= moves)
    claim_now = in_range & lineup.pending & ~holder
    claim_later = pack_lane_bits(distances <= moves + moves) & lineup.next_round & ~(claim_now | holder)
    will_recover = holder & pack_lane_bits(lineup.bashers.activated) == 0
    holder_claim = bot_weights.claim_stunned + bot_weights.claim_recovering * will_recover
    contesting_bashers = pack_lane_bits(distances == 1) & lineup.contesting
    total_claim, skull_value = VALUE_SCALE, 0
    for team_side in range(2):
        team = get_team_bits(rules, team_side)
        contesting_enemies = contesting_bashers & ~team
        scorers = pack_lane_bits(moves >= count_rows_to_goal(rules, team_side, state.skull))
        claim_groups = (  # adding 0 widens a weight, so that all pairs have one type
            (holder * is_covered, holder_claim),
            (claim_now, bot_weights.claim_now + bot_weights.claim_next * (team_side == next_side)),
            (claim_later & in_range, 0 + bot_weights.claim_later),
            (claim_later & ~in_range, 0 + bot_weights.claim_far),
        )
        team_claim = scorer_claim = 0
        for group_index in range(len(claim_groups)):
            claimants, claim_value = claim_groups[group_index]
            if claimants & team and claim_value > 0:
                if is_covered and group_index:
                    claim_value = scale_by_permille(bot_weights.claim_covered, claim_value)
                claim_value = scale_per_basher(bot_weights.claim_contested, contesting_enemies, claim_value)
                team_claim += claim_value * count_bits(claimants & team)
                scorer_claim += claim_value * count_bits(claimants & team & scorers)
        team_value = team_claim * _evaluate_possession(state, rules, team_side)
        team_value += scorer_claim * bot_weights.goal_in_range
        total_claim += team_claim
        skull_value += team_value if team_side == side else -team_value
    return skull_value // total_claim


@kernel
def _bound_loose_skull(state: PitState, rules: Rules, side: int) -> int:
    """Return an upper bound on `_evaluate_loose_skull`, which is a weighted mean of possession values and 0."""
    own_value, enemy_value = _evaluate_possession(state, rules, side), _evaluate_possession(state, rules, 1 - side)
    return max(max(own_value, -enemy_value), 0) + abs(rules.bot_weights.goal_in_range)


@kernel
def _discount_value(position_value: int) -> int:
    """Return the value of a held Skull, discounted so that scoring beats a certain future goal."""
    return position_value - position_value // 64


@kernel
def _evaluate_holder(state: PitState, rules: Rules, lineup: Lineup) -> tuple[int, int]:
    """Return the heuristic value of the Skull to its holder, and the probability that the holder scores next."""
    bot_weights, holder_index = rules.bot_weights, lineup.holder_index
    side = get_side(rules, holder_index)
    breakaway_probability = compute_breakaway_probability(state, rules, lineup, holder_index)
    is_goal_in_range = count_rows_to_goal(rules, side, state.skull) <= get_move(state, rules, holder_index)
    possession_value = _evaluate_possession(state, rules, side) + bot_weights.goal_in_range * is_goal_in_range
    if not has_bit(lineup.standing, holder_index):
        possession_value += scale_by_probability(breakaway_probability, bot_weights.breakaway_stunned)
        possession_value -= bot_weights.holder_long_stun * (not has_bit(lineup.next_round, holder_index))
        return possession_value - bot_weights.holder_stunned, 0
    is_pending = has_bit(lineup.pending, holder_index)
    breakaway_weight = bot_weights.breakaway_now if is_pending else bot_weights.breakaway_later
    possession_value += scale_by_probability(breakaway_probability, breakaway_weight)
    possession_value -= bot_weights.not_carrying * (state.carrier == NO_BASHER)
    return possession_value, compute_goal_probability(state, rules, lineup, breakaway_probability)


@kernel
def evaluate_for_side(state: PitState, rules: Rules, side: int, activates_next: int, min_value: int) -> int:
    """Return the value of `state` for `side`, which either `activates_next` or has just finished an activation.

    If the value is below `min_value`, the result may be any upper bound on it that is also below `min_value`.
    """
    if state.over:
        return 0 if state.winner == NO_BASHER else PROBABILITY_ONE if state.winner == side else -PROBABILITY_ONE
    if min_value >= PROBABILITY_ONE:
        return PROBABILITY_ONE - 1
    lineup = build_lineup(state, rules, side)
    next_side = side if activates_next else get_next_side(state, rules, side, lineup.ready)
    team_value = (1 - 2 * side) * _evaluate_teams(state, rules, lineup)
    points_value = (1 - 2 * side) * _evaluate_points(state, rules, lineup) if rules.is_league else 0
    is_held, is_covered = lineup.holder_index != NO_BASHER, False
    retention_probability = expected_value = loose_value = 0
    if is_held:
        holder_side, is_covered = get_side(rules, lineup.holder_index), has_bit(lineup.standing, lineup.holder_index)
        sign = 1 if holder_side == side else -1
        possession_value, goal_probability = _evaluate_holder(state, rules, lineup)
        value_without_goal = _squash_value(state, rules, team_value + sign * possession_value, points_value)
        value_if_kept = sign * goal_probability
        value_if_kept += scale_by_probability(PROBABILITY_ONE - goal_probability, value_without_goal)
        loose_value = -sign * (rules.bot_weights.fumble if is_covered else rules.bot_weights.pushed_off)
        max_loose_value = team_value + loose_value + _bound_loose_skull(state, rules, side)
        max_value_if_loose = _squash_value(state, rules, max_loose_value, points_value)
        if _discount_value(max(value_if_kept, max_value_if_loose)) < min_value:
            return min_value - 1
        retention_probability = compute_retention_probability(state, rules, lineup, next_side)
        expected_value = scale_by_probability(retention_probability, value_if_kept)
        max_value = expected_value + scale_by_probability(PROBABILITY_ONE - retention_probability, max_value_if_loose)
        if _discount_value(max_value) < min_value:
            return min_value - 1
        next_side = next_side if is_covered else holder_side
    if retention_probability < PROBABILITY_ONE:
        loose_value += _evaluate_loose_skull(state, rules, lineup, side, next_side, is_covered)
        value_if_loose = _squash_value(state, rules, team_value + loose_value, points_value)
        expected_value += scale_by_probability(PROBABILITY_ONE - retention_probability, value_if_loose)
    return _discount_value(expected_value) if is_held else expected_value


@kernel
def evaluate_for_active_side(state: PitState, rules: Rules, min_value: int) -> int:
    """Return the value of `state` for the active Basher's side if its activation ended now."""
    return evaluate_for_side(state, rules, get_side(rules, state.active), False, min_value)
