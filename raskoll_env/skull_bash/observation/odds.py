"""Estimates of the odds of what each side can do next, for a value network's inputs."""

from typing import Annotated

from raskoll_env.core.jit.records import Flag, Float64, Int8, Int64, Record, Row, kernel
from raskoll_env.core.jit.simd import SimdVector
from raskoll_env.core.kernel.bits import count_bits, find_lowest_bit, has_bit
from raskoll_env.core.kernel.probability import PROBABILITY_ONE
from raskoll_env.skull_bash.kernels.abilities import count_tokens_to_scrap, get_move
from raskoll_env.skull_bash.kernels.grid import count_rows_to_goal, get_distance
from raskoll_env.skull_bash.kernels.rounds import find_ready_bashers, get_next_side
from raskoll_env.skull_bash.observation.reach import count_free_rows, mark_empty_cells, write_path_lengths
from raskoll_env.skull_bash.scripted.probabilities import (
    compute_brawl_odds,
    compute_opposed_odds,
    compute_pass_probability,
)
from raskoll_env.skull_bash.state import (
    MAX_TEAM_SIZE,
    NO_BASHER,
    ActionsSpent,
    BasherStatus,
    Phase,
    PitState,
    Rules,
    Skill,
    get_all_indices,
    get_side,
    get_team_bits,
    get_team_indices,
    has_skill,
)

MAX_BASHERS = 2 * MAX_TEAM_SIZE
UNREACHED = 99
MIN_SCRAP_THREAT = 0.15  # the chance from which an enemy counts as scrappable


class Attempts(Record):
    """The chances of several Bashers to achieve one thing."""

    best: Float64
    combined: Float64  # that at least one succeeds


class Attacks(Record):
    """The Brawls that some Bashers can start, each against its best target."""

    scraps: Float64  # expected in total, as are the stuns
    stuns: Float64
    scrappable_mask: Int64  # the enemies that they have a fair chance to Scrap


class SideOdds(Record):
    """What one side can do. A claim is the chance of reaching a loose Skull, or of making an enemy lose it."""

    active_claim: Float64  # of its moving Basher
    claims_now: Attempts  # of its pending Bashers
    claims_later: Attempts  # of those that act in the next round
    active_attack: Attacks
    attacks_now: Attacks
    attacks_later: Attacks  # of those that are not pending


class HolderOdds(Record):
    """What the Basher on the Skull's square can do, if there is one."""

    is_pending: Flag  # it has yet to finish an activation in this round
    free_rows: Int64  # that it can gain with no contest but those of its own square
    escape: Float64  # the chance of winning those contests
    goal: Float64  # the chance of scoring by a run, when it next moves
    pass_goal: Float64  # the same by a pass and a team-mate's run
    retention: Float64  # the chance that it keeps the Skull until then


class PitOdds(Record):
    """The odds of a position, and what they are computed from. A mask is a bit set of Bashers."""

    in_play_mask: Int64
    standing_mask: Int64
    marker_mask: Int64  # those that contest moves
    pending_mask: Int64  # those that have yet to start an activation in this round
    next_round_mask: Int64
    holder: Int64
    mover: Int64  # the Basher that is deciding on a move or an Action
    next_side: Int64  # to start an activation, or `NO_BASHER` if the round ends first
    contest_win: Float64
    contest_tie: Float64
    markers: Annotated[Row[Int64], MAX_BASHERS]  # by Basher: the enemies that contest its square
    path_lengths: Annotated[Row[Int8], MAX_BASHERS]  # to the Skull without a contest, or `UNREACHED`
    sides: Annotated[Row[SideOdds], 2]
    holder_odds: HolderOdds


@kernel
def _find_markers(pit: PitState, rules: Rules, candidate_mask: int, square: int) -> int:
    marker_mask = 0
    while candidate_mask:
        basher_index, candidate_mask = find_lowest_bit(candidate_mask), candidate_mask & candidate_mask - 1
        marker_mask |= (get_distance(rules, square, pit.bashers[basher_index].square) == 1) << basher_index
    return marker_mask


@kernel
def _write_masks_and_markers(pit: PitState, rules: Rules, odds: PitOdds) -> None:
    odds.holder = odds.mover = NO_BASHER
    for index in get_all_indices(rules):
        basher, odds.path_lengths[index] = pit.bashers[index], UNREACHED
        if basher.status == BasherStatus.IN_PLAY:
            will_recover = basher.recovering if rules.is_league else not basher.activated
            odds.in_play_mask |= 1 << index
            odds.standing_mask |= (basher.tokens == 0) << index
            odds.next_round_mask |= (basher.tokens == 0 or will_recover) << index
            odds.holder = index if basher.square == pit.skull else odds.holder
    odds.marker_mask = odds.in_play_mask if rules.stunned_contest else odds.standing_mask
    odds.pending_mask = find_ready_bashers(pit, rules, 0) | find_ready_bashers(pit, rules, 1)
    odds.next_side = pit.player
    if pit.active != NO_BASHER:
        odds.next_side = get_next_side(pit, rules, get_side(rules, pit.active), odds.pending_mask)
        odds.pending_mask &= ~(1 << pit.active)
        if pit.phase == Phase.ACT or pit.phase == Phase.BONUS_MOVE:
            odds.mover = pit.mover if pit.phase == Phase.BONUS_MOVE else pit.active
    if rules.is_league and pit.round_number:
        turn_side = pit.player if pit.active == NO_BASHER else get_side(rules, pit.active)
        waiting_mask = get_team_bits(rules, 1 - turn_side)
        odds.pending_mask &= ~waiting_mask
        odds.pending_mask |= 0 if pit.second_turn else waiting_mask & odds.next_round_mask
    win_probability, tie_probability = compute_opposed_odds(rules.contest_dice, rules.contest_dice, 0)
    odds.contest_win, odds.contest_tie = win_probability / PROBABILITY_ONE, tie_probability / PROBABILITY_ONE
    for index in get_team_indices(rules, 0):
        if has_bit(odds.in_play_mask, index):
            enemy_mask = odds.in_play_mask & get_team_bits(rules, 1)
            adjacent_mask = _find_markers(pit, rules, enemy_mask, pit.bashers[index].square)
            odds.markers[index] = adjacent_mask & odds.marker_mask
            while adjacent_mask:
                odds.markers[find_lowest_bit(adjacent_mask)] |= odds.marker_mask & 1 << index
                adjacent_mask &= adjacent_mask - 1


@kernel
def _compute_survival(odds: PitOdds, enemy_mask: int, extra_count: int) -> float:
    """Return the chance of winning a contest with each of `enemy_mask`, and `extra_count` more."""
    probability = 1.0
    for _ in range(count_bits(enemy_mask) + extra_count):
        probability *= odds.contest_win
    return probability


@kernel
def _add_attempt(attempts: Attempts, probability: float) -> None:
    attempts.best = max(attempts.best, probability)
    attempts.combined += (1 - attempts.combined) * probability


@kernel
def _estimate_claim(
    pit: PitState, rules: Rules, odds: PitOdds, index: int, move_allowance: int, beaten_mask: int
) -> float:
    """Return the Basher's claim with `move_allowance`, if `beaten_mask` can no longer contest it."""
    holder, side = odds.holder, get_side(rules, index)
    distance, is_held = get_distance(rules, pit.bashers[index].square, pit.skull), holder != NO_BASHER
    if distance > move_allowance + is_held or (is_held and get_side(rules, holder) == side):
        return 0.0
    detour_count, marker_mask = odds.path_lengths[index] > move_allowance + is_held, odds.markers[index]
    if not is_held:
        marker_mask |= _find_markers(pit, rules, odds.marker_mask & ~get_team_bits(rules, side), pit.skull)
        return _compute_survival(odds, marker_mask & ~beaten_mask, detour_count)
    win_probability, tie_probability = compute_brawl_odds(pit, rules, index, holder)
    is_standing = has_bit(odds.standing_mask, holder)
    brawl_probability = (win_probability + tie_probability * is_standing) / PROBABILITY_ONE
    if distance == 1:
        return brawl_probability
    survival = _compute_survival(odds, marker_mask & ~beaten_mask, detour_count)
    return survival * (odds.contest_win + odds.contest_tie if is_standing else brawl_probability)


@kernel
def _add_attack(pit: PitState, rules: Rules, odds: PitOdds, index: int, move_allowance: int, attacks: Attacks) -> None:
    """Add the Basher's best attack within `move_allowance` to `attacks`."""
    enemy_mask = odds.in_play_mask & ~get_team_bits(rules, get_side(rules, index))
    dealt_tokens = rules.slam_tokens if has_skill(pit, rules, index, Skill.BRUTAL_SLAM) else 1
    survival, best_scrap, best_stun = _compute_survival(odds, odds.markers[index], 0), 0.0, 0.0
    while enemy_mask:
        enemy_index, enemy_mask = find_lowest_bit(enemy_mask), enemy_mask & enemy_mask - 1
        distance = get_distance(rules, pit.bashers[index].square, pit.bashers[enemy_index].square)
        if distance > move_allowance + 1:
            continue
        scaled_win, scaled_tie = compute_brawl_odds(pit, rules, index, enemy_index)
        win, tie = scaled_win / PROBABILITY_ONE, scaled_tie / PROBABILITY_ONE
        tokens_left = count_tokens_to_scrap(pit, rules, enemy_index)
        stun, scrap = win + tie, win * (dealt_tokens >= tokens_left) + tie * (tokens_left == 1)
        if distance > 1 and has_bit(odds.marker_mask, enemy_index):  # arriving starts a contest
            stun = survival * (odds.contest_win + odds.contest_tie)
            scrap = stun if tokens_left == 1 else survival * odds.contest_win * win * (dealt_tokens + 1 >= tokens_left)
        elif distance > 1:
            stun, scrap = survival * stun, survival * scrap
        best_scrap, best_stun = max(best_scrap, scrap), max(best_stun, stun * has_bit(odds.standing_mask, enemy_index))
        attacks.scrappable_mask |= (scrap > MIN_SCRAP_THREAT) << enemy_index
    attacks.scraps, attacks.stuns = attacks.scraps + best_scrap, attacks.stuns + best_stun


@kernel
def _estimate_side(pit: PitState, rules: Rules, odds: PitOdds, side: int) -> None:
    side_odds = odds.sides[side]
    for index in get_team_indices(rules, side):
        is_pending, acts_later = has_bit(odds.pending_mask, index), has_bit(odds.next_round_mask, index)
        if index == odds.mover:
            side_odds.active_claim = _estimate_claim(pit, rules, odds, index, pit.moves_left, pit.contested)
            if rules.is_league and index == pit.active and pit.spent == ActionsSpent.NOTHING:
                _add_attack(pit, rules, odds, index, pit.moves_left, side_odds.active_attack)
        if is_pending or acts_later:
            move = get_move(pit, rules, index)
            claim = _estimate_claim(pit, rules, odds, index, move, 0)
            _add_attempt(side_odds.claims_now, claim * is_pending)
            _add_attempt(side_odds.claims_later, claim * acts_later)
            if rules.is_league:
                _add_attack(
                    pit, rules, odds, index, move, side_odds.attacks_now if is_pending else side_odds.attacks_later
                )


@kernel
def _estimate_run(
    pit: PitState, rules: Rules, odds: PitOdds, empty_cells: SimdVector, move_allowance: int, beaten_mask: int
) -> None:
    """Write the holder's `escape`, `free_rows` and `goal`, if `beaten_mask` can no longer contest it."""
    holder_odds, side, marker_mask = (
        odds.holder_odds,
        get_side(rules, odds.holder),
        odds.markers[odds.holder] & ~beaten_mask,
    )
    enemy_mask = odds.marker_mask & ~get_team_bits(rules, side) & ~marker_mask & ~beaten_mask
    goal_rows = count_rows_to_goal(rules, side, pit.skull)
    holder_odds.escape = _compute_survival(odds, marker_mask, 0)
    holder_odds.free_rows = count_free_rows(pit, rules, empty_cells, enemy_mask, side, move_allowance)
    if max(goal_rows, 1) <= move_allowance:
        candidate_mask, contest_count = enemy_mask, 0 if holder_odds.free_rows >= goal_rows else 2
        while candidate_mask and contest_count == 2:  # is one won contest enough?
            other_mask = enemy_mask & ~(1 << find_lowest_bit(candidate_mask))
            contest_count -= count_free_rows(pit, rules, empty_cells, other_mask, side, move_allowance) >= goal_rows
            candidate_mask &= candidate_mask - 1
        holder_odds.goal = _compute_survival(odds, marker_mask, contest_count)


@kernel
def _estimate_pass_goal(pit: PitState, rules: Rules, odds: PitOdds) -> float:
    side, run_rows, best_probability = get_side(rules, odds.holder), odds.holder_odds.free_rows, 0.0
    receiver_mask = odds.standing_mask & (odds.pending_mask if odds.holder_odds.is_pending else odds.next_round_mask)
    for index in get_team_indices(rules, side):
        square, move = pit.bashers[index].square, get_move(pit, rules, index) + rules.mark_move
        distance = get_distance(rules, pit.skull, square)
        is_in_range = 0 < distance <= rules.pass_range + run_rows and count_rows_to_goal(rules, side, square) <= move
        if is_in_range and has_bit(receiver_mask, index):
            distance = (
                min(distance + run_rows, rules.pass_range) if rules.pass_rolls_low else max(distance - run_rows, 1)
            )
            probability = compute_pass_probability(pit, rules, odds.holder, distance) / PROBABILITY_ONE
            best_probability = max(best_probability, probability * _compute_survival(odds, odds.markers[index], 0))
    return best_probability


@kernel
def _estimate_retention(rules: Rules, odds: PitOdds) -> float:
    """One enemy acts before a pending holder in Pit Brawl, and the whole team does in League."""
    side, is_pending = get_side(rules, odds.holder), odds.holder_odds.is_pending
    if odds.holder == odds.mover:
        return 1.0
    enemy_odds = odds.sides[1 - side]
    retention = 1 - enemy_odds.active_claim
    if odds.next_side != side or not is_pending:
        retention *= 1 - (
            enemy_odds.claims_now.best if is_pending and not rules.is_league else enemy_odds.claims_now.combined
        )
    if not is_pending:  # it has an even chance to start the next round
        later_claim = enemy_odds.claims_later.combined if rules.is_league else enemy_odds.claims_later.best
        retention *= 1 - (
            later_claim / 2 if has_bit(odds.next_round_mask, odds.holder) else enemy_odds.claims_later.combined
        )
    return retention


@kernel
def estimate_odds(pit: PitState, rules: Rules, odds: PitOdds) -> None:
    """Fill in the zeroed `odds`."""
    _write_masks_and_markers(pit, rules, odds)
    holder, empty_cells = odds.holder, mark_empty_cells(pit, rules, odds.in_play_mask)
    for side in range(2):
        team_mask = get_team_bits(rules, side) & odds.in_play_mask
        enemy_mask = odds.marker_mask & ~team_mask & ~(0 if holder == NO_BASHER else 1 << holder)
        write_path_lengths(pit, rules, empty_cells, enemy_mask, team_mask, odds.path_lengths)
        _estimate_side(pit, rules, odds, side)
    if holder != NO_BASHER:
        is_moving, holder_odds = holder == odds.mover, odds.holder_odds
        odds.path_lengths[holder], holder_odds.is_pending = 0, is_moving or has_bit(odds.pending_mask, holder)
        move_allowance = pit.moves_left if is_moving else get_move(pit, rules, holder)
        _estimate_run(pit, rules, odds, empty_cells, move_allowance, pit.contested * is_moving)
        holder_odds.retention = _estimate_retention(rules, odds)
        if pit.carrier == holder:
            holder_odds.pass_goal = _estimate_pass_goal(pit, rules, odds)
