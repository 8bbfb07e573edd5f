"""The linear value function that search uses at the start of each activation."""

import math
from typing import NamedTuple

from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import count_bits, has_bit
from raskoll_env.core.kernel.probability import PROBABILITY_ONE
from raskoll_env.core.kernel.value_function import (
    MID_TURN,
    MIN_LOGIT,
    SETUP_TURN,
    WinProbabilities,
    apply_softmax,
    compute_logit,
)
from raskoll_env.skull_bash.kernels.abilities import count_tokens_to_scrap, get_move
from raskoll_env.skull_bash.kernels.damage import find_free_zones
from raskoll_env.skull_bash.kernels.grid import MAX_LEG_LENGTH, count_rows_to_goal, get_distance
from raskoll_env.skull_bash.kernels.movement import find_contesting_enemies
from raskoll_env.skull_bash.scripted.evaluation import MIN_VALUE, evaluate_for_side
from raskoll_env.skull_bash.scripted.lineup import Lineup, acts_next_round, build_lineup
from raskoll_env.skull_bash.scripted.possession import (
    compute_breakaway_probability,
    compute_goal_probability,
    compute_retention_probability,
)
from raskoll_env.skull_bash.scripted.probabilities import compute_brawl_odds
from raskoll_env.skull_bash.scripted.workspace import PitWorkspace
from raskoll_env.skull_bash.state import (
    MAX_TEAM_SIZE,
    NO_BASHER,
    BasherStatus,
    Phase,
    PitState,
    Rules,
    Skill,
    get_all_indices,
    get_side,
    get_team_indices,
    has_skill,
    is_standing,
)


class ValueFeatures(NamedTuple):
    """The features of one side, or their weights. Several come from the scripted bot's evaluation."""

    evaluation: float = 0.0
    evaluation_cubed: float = 0.0
    basher_count: float = 0.0
    inverse_basher_count: float = 0.0
    total_resilience: float = 0.0
    last_token_count: float = 0.0
    standing_count: float = 0.0
    ready_count: float = 0.0
    next_round_count: float = 0.0
    proximity_now: float = 0.0
    proximity_later: float = 0.0
    adjacent_count: float = 0.0
    cornered_count: float = 0.0
    stuns_now: float = 0.0
    stuns_next: float = 0.0
    scraps_now: float = 0.0
    scraps_next: float = 0.0
    scrappable_count: float = 0.0
    progress: float = 0.0
    holder_standing: float = 0.0
    holder_ready: float = 0.0
    retention: float = 0.0
    breakaway: float = 0.0
    retained_breakaway: float = 0.0
    retained_breakaway_now: float = 0.0
    retained_goal: float = 0.0
    retained_progress: float = 0.0
    stunned_retention: float = 0.0
    holder_recovering: float = 0.0
    recovering_breakaway: float = 0.0
    claim_first: float = 0.0
    claim_next: float = 0.0
    attackers_in_range: float = 0.0
    carrying: float = 0.0
    holder_first: float = 0.0
    goal_now: float = 0.0
    in_range: float = 0.0
    within_two_moves: float = 0.0
    teammates_in_range: float = 0.0


# As `python -m benchmarks.fit_judges PIT_BRAWL` prints them. `LEAGUE_WEIGHTS` is fitted in the same way.
PIT_BRAWL = ValueFeatures(
    evaluation=-0.276,
    evaluation_cubed=1.204,
    basher_count=0.761,
    inverse_basher_count=0.46,
    total_resilience=-0.004,
    last_token_count=-0.004,
    standing_count=-0.004,
    ready_count=0.293,
    next_round_count=-0.12,
    proximity_now=-0.194,
    proximity_later=0.308,
    adjacent_count=0.088,
    cornered_count=-0.04,
    progress=0.6,
    holder_standing=0.414,
    holder_ready=0.11,
    retention=-0.089,
    breakaway=-0.156,
    retained_breakaway=0.233,
    retained_breakaway_now=0.481,
    retained_goal=0.902,
    retained_progress=-0.046,
    stunned_retention=0.075,
    holder_recovering=0.196,
    recovering_breakaway=-0.03,
    claim_first=0.288,
    claim_next=0.129,
    attackers_in_range=0.007,
    carrying=-0.023,
    holder_first=-0.191,
    goal_now=0.596,
    in_range=-0.063,
    within_two_moves=0.35,
    teammates_in_range=-0.167,
)
LEAGUE_WEIGHTS = ValueFeatures(
    evaluation=-0.104,
    evaluation_cubed=0.503,
    basher_count=0.432,
    inverse_basher_count=-1.503,
    total_resilience=0.159,
    last_token_count=-0.152,
    standing_count=-0.13,
    ready_count=0.128,
    next_round_count=-0.075,
    proximity_now=-0.037,
    proximity_later=0.199,
    adjacent_count=0.01,
    cornered_count=-0.04,
    stuns_now=-0.108,
    stuns_next=-0.057,
    scraps_now=0.039,
    scraps_next=0.06,
    scrappable_count=0.03,
    progress=0.518,
    holder_standing=0.051,
    holder_ready=0.287,
    retention=-0.104,
    breakaway=-0.262,
    retained_breakaway=0.791,
    retained_breakaway_now=0.186,
    retained_goal=0.554,
    retained_progress=0.12,
    stunned_retention=0.256,
    holder_recovering=-0.233,
    recovering_breakaway=0.281,
    claim_first=0.07,
    claim_next=0.28,
    attackers_in_range=0.111,
    carrying=0.118,
    holder_first=-0.007,
    goal_now=1.821,
    in_range=0.113,
    within_two_moves=0.176,
    teammates_in_range=-0.116,
)


@kernel
def get_turn_index(state: PitState, rules: Rules) -> int:
    """Return an index that increases with each activation, or a sentinel during set-up and within an activation."""
    if state.phase == Phase.DRAFT or state.phase == Phase.DEPLOY:
        return SETUP_TURN
    if state.phase != Phase.ACTIVATE:
        return MID_TURN
    activation_count = state.activations[0] + state.activations[1]
    for basher_index in get_all_indices(rules):
        activation_count += state.bashers[basher_index].activated
    return 4 * MAX_TEAM_SIZE * state.round_number + activation_count


@kernel
def is_contender(state: PitState, rules: Rules, side: int) -> bool:
    """Return whether `side` has not lost."""
    return not state.over or state.winner != 1 - side


@kernel
def _estimate_brawl_outcomes(
    state: PitState, rules: Rules, side: int, attacker_mask: int
) -> tuple[float, float, float]:
    """Return the expected stuns and Scraps, and the Scrappable enemies, for `attacker_mask`. League only."""
    expected_stuns = expected_scraps = scrappable_mask = 0
    for basher_index in get_team_indices(rules, side):
        if not rules.is_league or not has_bit(attacker_mask, basher_index):
            continue
        square, stun_probability, scrap_probability = state.bashers[basher_index].square, 0, 0
        token_count = rules.slam_tokens if has_skill(state, rules, basher_index, Skill.BRUTAL_SLAM) else 1
        is_contested = find_contesting_enemies(state, rules, side, square) != 0
        max_distance = 1 if is_contested else get_move(state, rules, basher_index) + 1
        for enemy_index in get_team_indices(rules, 1 - side):
            target_basher = state.bashers[enemy_index]
            if (
                target_basher.status == BasherStatus.IN_PLAY
                and get_distance(rules, square, target_basher.square) <= max_distance
            ):
                win_probability = compute_brawl_odds(state, rules, basher_index, enemy_index)[0]
                stun_probability = max(stun_probability, win_probability * (target_basher.tokens == 0))
                if token_count >= count_tokens_to_scrap(state, rules, enemy_index):
                    scrap_probability = max(scrap_probability, win_probability)
                    scrappable_mask |= 1 << enemy_index
        expected_stuns, expected_scraps = expected_stuns + stun_probability, expected_scraps + scrap_probability
    return expected_stuns / PROBABILITY_ONE, expected_scraps / PROBABILITY_ONE, float(count_bits(scrappable_mask))


class TeamStatistics(NamedTuple):
    """Sums over a side's Bashers. `now` means ready in this round, and `later` able to activate in the next."""

    basher_count: float
    total_resilience: float
    last_token_count: float
    standing_count: float
    cornered_count: float
    ready_count: float
    next_round_count: float
    proximity_now: float  # to the Skull: each Basher adds from 1 on the Skull to 0 at distance 8
    proximity_later: float
    adjacent_count: float
    in_range_now: float  # within one move of the Skull or its holder
    in_range_later: float
    next_round_bashers: int  # bit set of the Bashers in `next_round_count`


class PossessionStatistics(NamedTuple):
    """The status and probabilities of a side's holder of the Skull. All are 0 if the side has no holder."""

    standing: float  # the holder is not stunned
    stunned: float
    recovering: float  # the holder is stunned, and can activate in the next round
    ready: float  # the holder can still activate in this round
    retention: float
    breakaway: float
    goal_probability: float
    moves_to_goal: float  # rows to the goal divided by the holder's Mv


@kernel
def _compute_team_statistics(
    state: PitState, rules: Rules, side: int, pending_bashers: int, is_held: bool
) -> TeamStatistics:
    basher_count = total_resilience = last_token_count = standing_count = 0.0
    cornered_count = ready_count = next_round_count = 0.0
    proximity_now = proximity_later = adjacent_count = in_range_now = in_range_later = 0.0
    next_round_bashers = 0
    for basher_index in get_team_indices(rules, side):
        basher = state.bashers[basher_index]
        if basher.status == BasherStatus.IN_PLAY:
            acts_now, acts_later = has_bit(pending_bashers, basher_index), acts_next_round(rules, basher)
            distance = get_distance(rules, basher.square, state.skull)
            token_count = count_tokens_to_scrap(state, rules, basher_index)
            proximity = max(1 - distance / MAX_LEG_LENGTH, 0.0)
            in_range = distance <= get_move(state, rules, basher_index) + is_held
            basher_count, standing_count = basher_count + 1, standing_count + is_standing(basher)
            total_resilience, last_token_count = total_resilience + token_count, last_token_count + (token_count == 1)
            cornered_count += count_bits(find_free_zones(state, rules, basher_index)) == 1
            ready_count += acts_now
            next_round_count += acts_later
            next_round_bashers |= acts_later << basher_index
            proximity_now += proximity * acts_now
            proximity_later += proximity * acts_later
            in_range_now, in_range_later = in_range_now + in_range * acts_now, in_range_later + in_range * acts_later
            adjacent_count += (distance == 1) * acts_later
    return TeamStatistics(
        basher_count,
        total_resilience,
        last_token_count,
        standing_count,
        cornered_count,
        ready_count,
        next_round_count,
        proximity_now,
        proximity_later,
        adjacent_count,
        in_range_now,
        in_range_later,
        next_round_bashers,
    )


@kernel
def _compute_possession_statistics(state: PitState, rules: Rules, lineup: Lineup, side: int) -> PossessionStatistics:
    holder_index = lineup.holder_index
    if holder_index == NO_BASHER or get_side(rules, holder_index) != side:
        return PossessionStatistics(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    basher, breakaway_probability = (
        state.bashers[holder_index],
        compute_breakaway_probability(state, rules, lineup, holder_index),
    )
    holder_standing = 1.0 * is_standing(basher)
    retention_probability = compute_retention_probability(state, rules, lineup, state.player)
    goal_probability = compute_goal_probability(state, rules, lineup, breakaway_probability)
    move_allowance = max(get_move(state, rules, holder_index), 1)
    return PossessionStatistics(
        standing=holder_standing,
        stunned=1 - holder_standing,
        recovering=(1 - holder_standing) * acts_next_round(rules, basher),
        ready=1.0 * has_bit(lineup.pending, holder_index),
        retention=retention_probability / PROBABILITY_ONE,
        breakaway=breakaway_probability / PROBABILITY_ONE,
        goal_probability=holder_standing * goal_probability / PROBABILITY_ONE,
        moves_to_goal=count_rows_to_goal(rules, side, state.skull) / move_allowance,
    )


@kernel
def compute_features(state: PitState, rules: Rules, workspace: PitWorkspace, side: int) -> ValueFeatures:
    """Return the value function's features for `side`."""
    lineup, acts_first = build_lineup(state, rules, state.player), side == state.player
    holder_index, pending_bashers = lineup.holder_index, lineup.pending
    is_loose = holder_index == NO_BASHER
    evaluation = evaluate_for_side(state, rules, side, True, MIN_VALUE) / PROBABILITY_ONE if acts_first else 0.0
    team = _compute_team_statistics(state, rules, side, pending_bashers, not is_loose)
    (
        holder_standing,
        is_stunned,
        is_recovering,
        is_ready,
        retention_probability,
        breakaway_probability,
        goal_probability,
        moves_to_goal,
    ) = _compute_possession_statistics(state, rules, lineup, side)
    attacker_mask = pending_bashers if acts_first or not state.second_turn else team.next_round_bashers
    expected_stuns, expected_scraps, scrappable_mask = _estimate_brawl_outcomes(state, rules, side, attacker_mask)
    progress = 0.5 - count_rows_to_goal(rules, side, state.skull) / (rules.length - 1)
    skull_claim, enemy_holds = is_loose * min(team.in_range_now, 1.0), 1 - is_loose - holder_standing - is_stunned
    return ValueFeatures(
        evaluation=evaluation,
        evaluation_cubed=evaluation**3,
        basher_count=team.basher_count,
        inverse_basher_count=1 / max(team.basher_count, 1.0),
        total_resilience=team.total_resilience,
        last_token_count=team.last_token_count,
        standing_count=team.standing_count,
        ready_count=team.ready_count,
        next_round_count=team.next_round_count,
        proximity_now=team.proximity_now,
        proximity_later=team.proximity_later,
        adjacent_count=team.adjacent_count,
        cornered_count=team.cornered_count,
        stuns_now=expected_stuns * acts_first,
        stuns_next=expected_stuns * (not acts_first),
        scraps_now=expected_scraps * acts_first,
        scraps_next=expected_scraps * (not acts_first),
        scrappable_count=scrappable_mask,
        progress=progress,
        holder_standing=holder_standing,
        holder_ready=is_ready,
        retention=holder_standing * retention_probability,
        breakaway=holder_standing * breakaway_probability,
        retained_breakaway=holder_standing * retention_probability * breakaway_probability,
        retained_breakaway_now=holder_standing * retention_probability * breakaway_probability * is_ready,
        retained_goal=retention_probability * goal_probability,
        retained_progress=holder_standing * retention_probability * progress,
        stunned_retention=is_stunned * retention_probability,
        holder_recovering=is_recovering,
        recovering_breakaway=is_recovering * breakaway_probability,
        claim_first=skull_claim * acts_first,
        claim_next=skull_claim * (not acts_first),
        attackers_in_range=enemy_holds * math.sqrt(team.in_range_now),
        carrying=holder_standing * (state.carrier != NO_BASHER),
        holder_first=holder_standing * is_ready * acts_first,
        goal_now=goal_probability * is_ready * acts_first,
        in_range=holder_standing * (moves_to_goal <= 1),
        within_two_moves=holder_standing * retention_probability * (moves_to_goal <= 2),
        teammates_in_range=holder_standing * math.sqrt(team.in_range_later),
    )


@kernel
def evaluate_position(state: PitState, rules: Rules, workspace: PitWorkspace, probabilities: WinProbabilities) -> None:
    """Write each side's win probability to `probabilities`, as a softmax over its weighted features."""
    for side in range(2):
        if state.over:
            probabilities.seats[side] = 0.0 if is_contender(state, rules, side) else MIN_LOGIT
        else:
            feature_weights = LEAGUE_WEIGHTS if rules.is_league else PIT_BRAWL
            probabilities.seats[side] = compute_logit(compute_features(state, rules, workspace, side), feature_weights)
    apply_softmax(probabilities, 2)
