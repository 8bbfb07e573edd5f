"""Estimates of the probabilities that the Skull's holder keeps it and scores."""

from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.simd import SimdVector, extract_lane, pack_lane_bits, select_min, select_where
from raskoll_env.core.kernel.bits import count_bits, find_lowest_bit, has_bit
from raskoll_env.core.kernel.probability import PROBABILITY_ONE, scale_by_probability
from raskoll_env.skull_bash.kernels.abilities import get_move
from raskoll_env.skull_bash.kernels.adjacency import compute_distances, find_adjacent_bashers
from raskoll_env.skull_bash.kernels.grid import (
    MAX_LEG_LENGTH,
    count_rows_from_row,
    count_rows_to_goal,
    get_distance,
    get_in_bounds_rays,
)
from raskoll_env.skull_bash.scripted.lineup import Lineup
from raskoll_env.skull_bash.scripted.probabilities import (
    compute_brawl_odds,
    compute_contest_odds,
    compute_pass_probability,
    get_survival_probability,
    scale_by_permille,
    scale_per_basher,
)
from raskoll_env.skull_bash.state import PitState, Rules, get_side, get_team_bits


@kernel
def is_scoring_receiver(rules: Rules, goal_distance: int, skull_distance: int, move_allowance: int) -> bool:
    """Return whether a Basher at these distances could catch a pass from near the Skull and then score."""
    in_range = goal_distance <= move_allowance + rules.mark_move
    return in_range & (skull_distance <= rules.pass_range + (move_allowance >> 1))


@kernel
def find_scoring_receivers(rules: Rules, lineup: Lineup, side: int) -> int:
    """Return the bit set of the standing scoring receivers of `side`, other than the holder."""
    goal_distances = count_rows_from_row(rules, side, lineup.bashers.row)
    is_receiver = is_scoring_receiver(rules, goal_distances, lineup.skull_distances, lineup.moves)
    return pack_lane_bits(is_receiver & (lineup.skull_distances != 0)) & lineup.standing & get_team_bits(rules, side)


@kernel
def _count_approach_defenders(state: PitState, rules: Rules, lineup: Lineup, attackers: int) -> SimdVector:
    """Return the fewest teammates of the holder that each of `attackers` must pass to reach a square next to it.

    The count is `team_size` if no such square is empty and within the attacker's move. Other lanes are arbitrary.
    """
    teammates = get_team_bits(rules, get_side(rules, lineup.holder_index)) & ~(1 << lineup.holder_index)
    in_bounds_rays, defender_counts = get_in_bounds_rays(rules, state.skull), 0 * lineup.moves + rules.team_size
    for direction in range(8):
        if not attackers & pack_lane_bits(defender_counts):
            break
        distances = compute_distances(rules, lineup.bashers, state.skull + rules.direction_offsets[direction])
        if has_bit(in_bounds_rays, MAX_LEG_LENGTH * direction) and not pack_lane_bits(distances == 0):
            defender_count = count_bits(pack_lane_bits(distances == 1) & lineup.standing & teammates)
            is_reached = distances <= lineup.moves
            defender_counts = select_where(is_reached, select_min(defender_counts, defender_count), defender_counts)
    return defender_counts


@kernel
def _compute_steal_probability(
    state: PitState, rules: Rules, lineup: Lineup, enemy_index: int, defender_count: int
) -> int:
    """Return the probability that `enemy_index` takes the Skull, if `defender_count` enemies contest its approach."""
    holder_index, square = lineup.holder_index, state.bashers[enemy_index].square
    is_adjacent, is_stunned = get_distance(rules, square, state.skull) == 1, not has_bit(lineup.standing, holder_index)
    brawl_probability = 0
    if is_adjacent or is_stunned:
        win_probability, tie_probability = compute_brawl_odds(state, rules, enemy_index, holder_index)
        attempt_permille = rules.bot_weights.push_threat if is_stunned else rules.bot_weights.threat
        brawl_probability = scale_by_permille(attempt_permille, win_probability + tie_probability * (not is_stunned))
    contest_win, contest_tie = compute_contest_odds(state, rules, enemy_index, holder_index)
    contest_probability = scale_by_permille(rules.bot_weights.threat, contest_win + contest_tie)
    contest_probability = brawl_probability if is_stunned else contest_probability
    contest_count = defender_count * (not is_adjacent)
    if has_bit(lineup.threatened, enemy_index):
        teammates = get_team_bits(rules, get_side(rules, holder_index)) & ~(1 << holder_index)
        contest_count += count_bits(
            find_adjacent_bashers(rules, lineup.bashers, square) & lineup.contesting & teammates
        )
    survival_probability = get_survival_probability(rules, contest_count)
    return max(brawl_probability * is_adjacent, scale_by_probability(survival_probability, contest_probability))


@kernel
def compute_retention_probability(state: PitState, rules: Rules, lineup: Lineup, next_side: int) -> int:
    """Return the probability that the holder still holds the Skull when it next activates or recovers."""
    side, is_pending = get_side(rules, lineup.holder_index), has_bit(lineup.pending, lineup.holder_index)
    attackers = lineup.pending if is_pending else lineup.pending | lineup.next_round
    attackers &= pack_lane_bits(lineup.skull_distances <= lineup.moves + 1) & get_team_bits(rules, 1 - side)
    if not attackers or (is_pending and next_side == side):
        return PROBABILITY_ONE
    defender_counts = _count_approach_defenders(
        state, rules, lineup, attackers & pack_lane_bits(lineup.skull_distances > 1)
    )
    attackers &= pack_lane_bits((lineup.skull_distances == 1) | (defender_counts < rules.team_size))
    survive_all_now = survive_all_later = survive_worst_now = survive_worst_later = PROBABILITY_ONE
    while attackers:
        enemy_index = find_lowest_bit(attackers)
        attackers &= attackers - 1
        defender_count = extract_lane(defender_counts, enemy_index)
        failure_probability = PROBABILITY_ONE - _compute_steal_probability(
            state, rules, lineup, enemy_index, defender_count
        )
        if has_bit(lineup.pending, enemy_index):
            survive_all_now = scale_by_probability(survive_all_now, failure_probability)
            survive_worst_now = min(survive_worst_now, failure_probability)
        if has_bit(lineup.next_round, enemy_index):
            survive_all_later = scale_by_probability(survive_all_later, failure_probability)
            survive_worst_later = min(survive_worst_later, failure_probability)
    # Before a ready holder activates, one enemy attacks in Pit Brawl, and every enemy attacks in League.
    if is_pending:
        return survive_all_now if rules.is_league else survive_worst_now
    if state.round_number >= rules.max_rounds:
        return survive_all_now
    if not has_bit(lineup.next_round, lineup.holder_index):
        return scale_by_probability(survive_all_now, survive_all_later)
    survive_later = survive_all_later if rules.is_league else survive_worst_later
    return scale_by_probability(survive_all_now, (PROBABILITY_ONE + survive_later) // 2)


@kernel
def compute_breakaway_probability(state: PitState, rules: Rules, lineup: Lineup, basher_index: int) -> int:
    """Return the probability that `basher_index` wins its contests and evades the defenders ahead of it."""
    side, square = get_side(rules, basher_index), state.bashers[basher_index].square
    enemies, distances = get_team_bits(rules, 1 - side), compute_distances(rules, lineup.bashers, square)
    contest_count = count_bits(pack_lane_bits(distances == 1) & lineup.contesting & enemies)
    probability = get_survival_probability(rules, contest_count)
    rows_ahead = count_rows_to_goal(rules, side, square) - count_rows_from_row(rules, side, lineup.bashers.row)
    defenders = pack_lane_bits((distances > 1) & (distances <= rows_ahead + 1)) & lineup.standing & enemies
    return scale_per_basher(rules.bot_weights.evade_defender, defenders, probability)


@kernel
def compute_goal_probability(state: PitState, rules: Rules, lineup: Lineup, breakaway_probability: int) -> int:
    """Return the probability of a goal in the holder's next activation, by a run or by a pass and a run."""
    holder_index = lineup.holder_index
    side, move_allowance = get_side(rules, holder_index), get_move(state, rules, holder_index)
    acts_now = has_bit(lineup.pending, holder_index)
    if not acts_now and state.round_number >= rules.max_rounds:
        return 0
    if count_rows_to_goal(rules, side, state.skull) <= move_allowance:
        return scale_by_permille(rules.bot_weights.run_success, breakaway_probability)
    if state.carrier != holder_index:
        return 0
    receivers = find_scoring_receivers(rules, lineup, side) & (lineup.pending if acts_now else lineup.next_round)
    best_probability = 0
    while receivers:
        receiver_index = find_lowest_bit(receivers)
        receivers &= receivers - 1
        distance = get_distance(rules, state.skull, state.bashers[receiver_index].square)
        pass_distance = (
            min(distance + 1, rules.pass_range) if rules.pass_rolls_low else max(distance - move_allowance, 1)
        )
        catch_probability = compute_pass_probability(state, rules, holder_index, pass_distance)
        run_probability = compute_breakaway_probability(state, rules, lineup, receiver_index)
        best_probability = max(best_probability, scale_by_probability(catch_probability, run_probability))
    return scale_by_permille(rules.bot_weights.pass_success, best_probability)
