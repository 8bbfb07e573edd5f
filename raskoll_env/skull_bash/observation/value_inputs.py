"""The sparse inputs of a value network for Skull-Bash, in the style of NNUE.

A position is encoded from the current player's view, and mirrored so that the Skull is in the left half of the Pit.
Each input is one combination of a few small features. The Bashers of a team share their inputs, and coordinates are
clamped, so one network serves every team size and Pit.
"""

import math
from itertools import accumulate
from typing import Annotated

from raskoll_env.core.jit.records import Int8, Int16, Record, Row, kernel
from raskoll_env.core.jit.stack_allocation import define_stack_allocator
from raskoll_env.core.kernel.bits import count_bits, has_bit
from raskoll_env.core.kernel.value_inputs import ValueInputs
from raskoll_env.skull_bash.kernels.abilities import count_tokens_to_scrap, get_move
from raskoll_env.skull_bash.kernels.grid import (
    count_rows_to_goal,
    get_column,
    get_distance,
    get_row,
    orient_square,
)
from raskoll_env.skull_bash.kernels.rounds import find_ready_bashers
from raskoll_env.skull_bash.kernels.victory import count_dominion_squares
from raskoll_env.skull_bash.observation.odds import PitOdds, estimate_odds
from raskoll_env.skull_bash.schema import LeagueRules, SkullBashRules
from raskoll_env.skull_bash.state import (
    MAX_TEAM_SIZE,
    NO_BASHER,
    BasherStatus,
    PitState,
    Rules,
    count_status,
    get_all_indices,
    get_archetype,
    get_side,
    get_team_indices,
    get_team_size,
)

# A Basher's readiness: it may yet activate, has activated, stands up for its next turn, misses it, or is active.
READINESS_READY, READINESS_ACTIVATED, READINESS_RECOVERING, READINESS_STUNNED, READINESS_ACTIVE = range(5)
READINESS_COUNT = 5
KIND_COUNT = 2 * READINESS_COUNT  # the readiness of the current player's Bashers, then that of the enemy's
POSSESSION_COUNT = 7  # loose; then for each side, its holder stands on the Skull, carries it or is stunned

BASHER_COLUMNS, LEAGUE_BASHER_COLUMNS, POSITION_COLUMNS = 6, 8, 24
ODDS_LEVELS = 10

# The first index of each group of inputs, and the sizes of the features that the group combines.
(
    SKULL_OFFSET,
    SQUARE_OFFSET,
    ACTIVE_OFFSET,
    REACH_OFFSET,
    CONTACT_OFFSET,
    NEAREST_ENEMY_OFFSET,
    STATS_OFFSET,
    SKILL_OFFSET,
    CLOCK_OFFSET,
    READY_COUNTS_OFFSET,
    TEAM_SIZES_OFFSET,
    SKULL_SQUARE_OFFSET,
    CLAIMS_OFFSET,
    POINTS_OFFSET,
    ACTIVE_TO_SKULL_OFFSET,
    ACTIVATION_OFFSET,
    RUN_OFFSET,
    FREE_RUN_OFFSET,
    SWITCHES_OFFSET,
    BRAWL_RULES_OFFSET,
    PASS_RULES_OFFSET,
    CLAIM_ODDS_OFFSET,
    ACTIVE_ODDS_OFFSET,
    GOAL_ODDS_OFFSET,
    PASS_ODDS_OFFSET,
    RUN_ODDS_OFFSET,
    SCRAP_ODDS_OFFSET,
    STUN_ODDS_OFFSET,
    INPUT_COUNT,
) = accumulate(
    map(
        math.prod,
        [
            (KIND_COUNT, 15, 13),  # SKULL_OFFSET: kind, dy, dx
            (KIND_COUNT, 15, 11),  # SQUARE: kind, y, x
            (KIND_COUNT, 11, 11),  # ACTIVE_OFFSET: kind, dy, dx
            (KIND_COUNT, 12, 2, 3),  # REACH: kind, spare movement at the Skull, has a free path there, markers
            (KIND_COUNT, 5, 3, 3, 3),  # CONTACT: kind, role, health, blocked Free Zones, markers
            (KIND_COUNT, 7, 7, 2),  # NEAREST_ENEMY: kind, dy, dx, the enemy is stunned
            (KIND_COUNT + 2, 6, 4, 3),  # STATS: kind, or the side if undeployed; Mv, Br, health
            (KIND_COUNT, 8, 3, 3),  # SKILL: kind, unused skill, health, unmarked or marked or on the Skull
            (8, 12, 2),  # CLOCK: phase, rounds left, second turn
            (8, 8, 8),  # READY_COUNTS: phase, each side's ready Bashers
            (8, 8, 8),  # TEAM_SIZES: each side's Bashers, rounds left
            (POSSESSION_COUNT, 15, 6),  # SKULL_SQUARE: possession, y, x
            (POSSESSION_COUNT, 9, 9),  # CLAIMS: possession, each side's Bashers in reach of the Skull
            (25, 4, 2),  # POINTS: lead, rounds left, second turn
            (7, 2, 13, 11),  # ACTIVE_TO_SKULL: movement left, has acted, dy, dx
            (8, 4, 2, 2, 3),  # ACTIVATION: movement left, Actions spent, moved, distracted, contests
            (KIND_COUNT, 2, 14, 3),  # RUN: the holder's kind, carrying, rows beyond its reach, moves to the goal
            (KIND_COUNT, 12, 7),  # FREE_RUN: the holder's kind, rows left after its free run, that run's rows
            (2,) * 8,  # SWITCHES
            (3, 2, 4, 2),  # BRAWL_RULES: Brawl dice, contest dice, Block bonus, the defender adds Br
            (9, 7, 2),  # PASS_RULES: range, target, whether low rolls succeed
            (4, POSSESSION_COUNT, 2, ODDS_LEVELS),  # CLAIM_ODDS: each side, now or later; possession, acts next, claim
            (2, ODDS_LEVELS, ODDS_LEVELS),  # ACTIVE_ODDS: the Skull is held, the mover's claim, its chance of a Scrap
            (KIND_COUNT, ODDS_LEVELS, ODDS_LEVELS),  # GOAL_ODDS: the holder's kind, retention, goal
            (KIND_COUNT, 4, ODDS_LEVELS),  # PASS_ODDS: the holder's kind, retention, goal by a pass
            (KIND_COUNT, ODDS_LEVELS, 3, 4),  # RUN_ODDS: the holder's kind, retention, escape, moves after a free run
            (2, 3, 16, 4),  # SCRAP_ODDS: side, when it attacks, expected Scraps, scrappable enemies
            (3, 12, 12),  # STUN_ODDS: when the enemy attacks, each side's expected stuns
        ],
    ),
    initial=1,
)


class Workspace(Record):
    """A position as the current player sees it."""

    x: Annotated[Row[Int16], 2 * MAX_TEAM_SIZE]  # oriented and mirrored
    y: Annotated[Row[Int16], 2 * MAX_TEAM_SIZE]
    kinds: Annotated[Row[Int8], 2 * MAX_TEAM_SIZE]
    skull_x: Int16
    skull_y: Int16
    holder: Int8  # the Basher on the Skull's square, or `NO_BASHER`
    possession: Int8
    odds: PitOdds


create_workspace = define_stack_allocator(Workspace)


@kernel
def _to_bucket(value: int, lower_bound: int, upper_bound: int) -> int:
    return min(max(value, lower_bound), upper_bound) - lower_bound


@kernel
def _encode_offset(dx: int, dy: int, max_dx: int, max_dy: int) -> int:
    return _to_bucket(dy, -max_dy, max_dy) * (2 * max_dx + 1) + _to_bucket(dx, -max_dx, max_dx)


@kernel
def _encode_coordinate(value: int, axis_length: int, center_coordinate: int) -> int:
    """Map a coordinate below `axis_length` to 0..`2 * center_coordinate`, keeping its distance to the nearer edge."""
    return (
        min(value, center_coordinate)
        if 2 * value < axis_length
        else 2 * center_coordinate - min(axis_length - 1 - value, center_coordinate)
    )


@kernel
def _get_allowance(pit: PitState, rules: Rules, basher_index: int) -> int:
    """Return the movement that the Basher has left if it is active, and otherwise its Mv."""
    if basher_index == pit.active:
        return pit.moves_left if basher_index == pit.mover else 0
    return get_move(pit, rules, basher_index)


@kernel
def _is_mirrored(pit: PitState, rules: Rules) -> bool:
    """Return whether the Skull, or on the center line the Bashers, lie to the current player's right."""
    column_moment = 4096 * (2 * get_column(pit.skull) - rules.last_column)
    for index in get_all_indices(rules):
        if pit.bashers[index].status == BasherStatus.IN_PLAY:
            side_weight = 1 + (get_side(rules, index) != pit.player)
            column_moment += side_weight * (2 * get_column(pit.bashers[index].square) - rules.last_column)
    return column_moment * (1 - 2 * pit.player) > 0


@kernel
def _get_view_x(pit: PitState, rules: Rules, square: int, is_mirrored: bool) -> int:
    column = get_column(orient_square(rules, pit.player, square))
    return (rules.last_column - column if is_mirrored else column) >> rules.is_hex


@kernel
def _locate_pieces(pit: PitState, rules: Rules, workspace: Workspace) -> None:
    is_mirrored = _is_mirrored(pit, rules)
    ready_mask = find_ready_bashers(pit, rules, 0) | find_ready_bashers(pit, rules, 1)
    workspace.skull_x = _get_view_x(pit, rules, pit.skull, is_mirrored)
    workspace.skull_y = get_row(orient_square(rules, pit.player, pit.skull))
    workspace.holder = holder = workspace.odds.holder
    if holder != NO_BASHER:
        holder_status = 2 if pit.bashers[holder].tokens else 1 * (pit.carrier == holder)
        workspace.possession = 1 + 3 * (get_side(rules, holder) != pit.player) + holder_status
    for index in get_all_indices(rules):
        basher = pit.bashers[index]
        workspace.x[index] = _get_view_x(pit, rules, basher.square, is_mirrored)
        workspace.y[index] = get_row(orient_square(rules, pit.player, basher.square))
        if basher.tokens:
            readiness = (
                READINESS_RECOVERING
                if (basher.recovering if rules.is_league else not basher.activated)
                else READINESS_STUNNED
            )
        else:
            readiness = (
                READINESS_ACTIVE
                if index == pit.active
                else READINESS_READY
                if has_bit(ready_mask, index)
                else READINESS_ACTIVATED
            )
        workspace.kinds[index] = readiness + READINESS_COUNT * (get_side(rules, index) != pit.player)


@kernel
def _write_basher_inputs(
    pit: PitState, rules: Rules, workspace: Workspace, index: int, input_indices: Row[int]
) -> None:
    basher, archetype_stats, side = pit.bashers[index], get_archetype(pit, rules, index), get_side(rules, index)
    x, y, piece_kind = workspace.x[index], workspace.y[index], workspace.kinds[index]
    is_in_play = basher.status == BasherStatus.IN_PLAY
    health = _to_bucket(count_tokens_to_scrap(pit, rules, index), 1, 3) if rules.is_league else 0
    if rules.is_league and (is_in_play or basher.status == BasherStatus.WAITING):
        move_code = (piece_kind if is_in_play else KIND_COUNT + (side != pit.player)) * 6 + _to_bucket(
            archetype_stats.move, 2, 7
        )
        input_indices[6] = STATS_OFFSET + (move_code * 4 + _to_bucket(archetype_stats.brawl, -1, 2)) * 3 + health
    if not is_in_play:
        return

    marker_count, nearest_index, nearest_rank = 0, NO_BASHER, 4 * 64
    blocked_zones = (x == 0) + (x == rules.width - 1) + (y == 0) + (y == rules.length - 1)
    for enemy_index in get_team_indices(rules, 1 - side):
        is_stunned = pit.bashers[enemy_index].tokens != 0
        distance = get_distance(rules, basher.square, pit.bashers[enemy_index].square)
        dx, dy = workspace.x[enemy_index] - x, workspace.y[enemy_index] - y
        marker_count += (distance == 1) & (not is_stunned)
        blocked_zones += (distance == 1) & (dx * dy == 0)
        sort_key = 64 * distance + 32 * is_stunned + ((dx + 3 * dy) & 31)  # ties do not depend on the order of the team
        nearest_index, nearest_rank = (
            (enemy_index, sort_key) if sort_key < nearest_rank else (nearest_index, nearest_rank)
        )
    marker_bucket, move_allowance = min(marker_count, 2), _get_allowance(pit, rules, index)
    spare_movement = _to_bucket(move_allowance - get_distance(rules, basher.square, pit.skull), -7, 4)
    has_free_path = workspace.odds.path_lengths[index] <= move_allowance + (pit.carrier != NO_BASHER)
    is_holder = index == workspace.holder
    role = 4 if index == pit.target else 3 if index == pit.carrier else 2 if is_holder else 1 * basher.guarding

    input_indices[0] = (
        SKULL_OFFSET + piece_kind * 195 + _encode_offset(x - workspace.skull_x, y - workspace.skull_y, 6, 7)
    )
    row = piece_kind * 15 + _encode_coordinate(y, rules.length, 7)
    input_indices[1] = SQUARE_OFFSET + row * 11 + _encode_coordinate(x, rules.width, 5)
    if pit.active != NO_BASHER and index != pit.active:
        offset = _encode_offset(x - workspace.x[pit.active], y - workspace.y[pit.active], 5, 5)
        input_indices[2] = ACTIVE_OFFSET + piece_kind * 121 + offset
    input_indices[3] = REACH_OFFSET + ((piece_kind * 12 + spare_movement) * 2 + has_free_path) * 3 + marker_bucket
    input_indices[4] = (
        CONTACT_OFFSET
        + (((piece_kind * 5 + role) * 3 + health) * 3 + _to_bucket(blocked_zones, 1, 3)) * 3
        + marker_bucket
    )
    if nearest_index != NO_BASHER:
        offset = _encode_offset(workspace.x[nearest_index] - x, workspace.y[nearest_index] - y, 3, 3)
        input_indices[5] = (
            NEAREST_ENEMY_OFFSET + (piece_kind * 49 + offset) * 2 + (pit.bashers[nearest_index].tokens != 0)
        )
    if rules.is_league:
        skill = 0 if basher.skill_used else archetype_stats.skill
        input_indices[7] = (
            SKILL_OFFSET + ((piece_kind * 8 + skill) * 3 + health) * 3 + (2 if is_holder else min(marker_bucket, 1))
        )


@kernel
def _encode_claims(pit: PitState, rules: Rules, workspace: Workspace, side: int) -> int:
    """Encode how many Bashers of `side` can reach the Skull or its holder, in this round and in the next."""
    this_round = next_round = 0
    for index in get_team_indices(rules, side):
        readiness = workspace.kinds[index] % READINESS_COUNT
        distance = get_distance(rules, pit.bashers[index].square, pit.skull) - (workspace.holder != NO_BASHER)
        if index != workspace.holder:
            this_round += (
                readiness == READINESS_READY or readiness == READINESS_ACTIVE
            ) and distance <= _get_allowance(pit, rules, index)
            next_round += readiness != READINESS_STUNNED and distance <= get_move(pit, rules, index)
    return min(this_round, 2) * 3 + min(next_round, 2)


@kernel
def _write_match_inputs(pit: PitState, rules: Rules, workspace: Workspace, input_indices: Row[int]) -> None:
    """Write columns 0 to 5, which describe the clock, the teams and the Skull."""
    side, possession, rounds_left = pit.player, workspace.possession, max(rules.max_rounds - pit.round_number, 0)
    own_ready = min(count_bits(find_ready_bashers(pit, rules, side)), 7)
    enemy_ready = min(count_bits(find_ready_bashers(pit, rules, 1 - side)), 7)
    own_count = min(count_status(pit, rules, side, BasherStatus.IN_PLAY), 7)
    enemy_count = min(count_status(pit, rules, 1 - side, BasherStatus.IN_PLAY), 7)
    input_indices[0] = CLOCK_OFFSET + (pit.phase * 12 + min(rounds_left, 11)) * 2 + pit.second_turn
    input_indices[1] = READY_COUNTS_OFFSET + (pit.phase * 8 + own_ready) * 8 + enemy_ready
    input_indices[2] = TEAM_SIZES_OFFSET + (own_count * 8 + enemy_count) * 8 + min(rounds_left, 7)
    skull_row = possession * 15 + _encode_coordinate(workspace.skull_y, rules.length, 7)
    input_indices[3] = SKULL_SQUARE_OFFSET + skull_row * 6 + min(workspace.skull_x, 5)
    claims_code = _encode_claims(pit, rules, workspace, side) * 9 + _encode_claims(pit, rules, workspace, 1 - side)
    input_indices[4] = CLAIMS_OFFSET + possession * 81 + claims_code
    if rules.is_league and pit.round_number:
        enemy_losses = count_status(pit, rules, 1 - side, BasherStatus.SCRAPPED)
        point_lead = rules.scrap_points * (enemy_losses - count_status(pit, rules, side, BasherStatus.SCRAPPED))
        if rounds_left < 2:  # Dominion is slow to count, and matters only at the end
            dominion_lead = count_dominion_squares(pit, rules, side) - count_dominion_squares(pit, rules, 1 - side)
            point_lead += rules.dominion_points * dominion_lead
        input_indices[5] = (
            POINTS_OFFSET + (_to_bucket(point_lead, -12, 12) * 4 + min(rounds_left, 3)) * 2 + pit.second_turn
        )


@kernel
def _write_movement_inputs(pit: PitState, rules: Rules, workspace: Workspace, input_indices: Row[int]) -> None:
    """Write columns 6 to 9, which describe the activation and the holder's run to the goal."""
    active_index, holder, free_rows = pit.active, workspace.holder, workspace.odds.holder_odds.free_rows
    if active_index != NO_BASHER:
        offset = _encode_offset(
            workspace.x[active_index] - workspace.skull_x, workspace.y[active_index] - workspace.skull_y, 5, 6
        )
        input_indices[6] = ACTIVE_TO_SKULL_OFFSET + (min(pit.moves_left, 6) * 2 + (pit.spent != 0)) * 143 + offset
        activation = ((min(pit.moves_left, 7) * 4 + pit.spent) * 2 + pit.moved) * 2 + pit.distracted
        input_indices[7] = ACTIVATION_OFFSET + activation * 3 + min(count_bits(pit.contested), 2)
    if holder != NO_BASHER:
        piece_kind, goal_rows = workspace.kinds[holder], count_rows_to_goal(rules, get_side(rules, holder), pit.skull)
        shortfall_bucket = _to_bucket(goal_rows - _get_allowance(pit, rules, holder), -2, 11)
        move_count = _to_bucket((goal_rows - 1) // max(get_move(pit, rules, holder), 1), 0, 2)
        input_indices[8] = (
            RUN_OFFSET + ((piece_kind * 2 + (pit.carrier == holder)) * 14 + shortfall_bucket) * 3 + move_count
        )
        input_indices[9] = FREE_RUN_OFFSET + (piece_kind * 12 + min(goal_rows - free_rows, 11)) * 7 + min(free_rows, 6)


@kernel
def _write_rule_inputs(rules: Rules, input_indices: Row[int]) -> None:
    """Write columns 10 to 12, which describe the rules that the other inputs do not reflect."""
    movement_flags = (
        rules.fumble_bounces + 2 * rules.single_leg + 4 * rules.stunned_contest + 8 * rules.guard_after_move
    )
    other_flags = rules.catch_scores + 2 * rules.free_choice + 4 * rules.is_hex + 8 * (count_bits(rules.zone_rays) == 8)
    input_indices[10] = SWITCHES_OFFSET + movement_flags + 16 * other_flags
    dice_code = _to_bucket(rules.brawl_dice, 1, 3) * 2 + _to_bucket(rules.contest_dice, 1, 2)
    input_indices[11] = (
        BRAWL_RULES_OFFSET + (dice_code * 4 + _to_bucket(rules.block_bonus, 0, 3)) * 2 + rules.defender_adds_br
    )
    pass_code = _to_bucket(rules.pass_range, 2, 10) * 7 + _to_bucket(rules.pass_target, 1, 7)
    input_indices[12] = PASS_RULES_OFFSET + pass_code * 2 + rules.pass_rolls_low


@kernel
def _to_level(probability: float) -> int:
    """Return one of `ODDS_LEVELS`, of which the first is for 0 alone and the last for 1 alone."""
    return math.ceil(probability * (ODDS_LEVELS - 2)) + (probability >= 1)


@kernel
def _write_skull_odds(pit: PitState, rules: Rules, workspace: Workspace, input_indices: Row[int]) -> None:
    """Write columns 13 to 20, which give the odds of gaining the Skull, keeping it and scoring."""
    odds, holder = workspace.odds, workspace.holder
    for seat_offset in range(2):
        side = pit.player ^ seat_offset
        for is_later in range(2):
            group = ((2 * seat_offset + is_later) * POSSESSION_COUNT + workspace.possession) * 2 + (
                odds.next_side == side
            )
            claims = odds.sides[side].claims_later if is_later else odds.sides[side].claims_now
            level = _to_level((claims.best + claims.combined) / 2)
            input_indices[13 + 2 * seat_offset + is_later] = CLAIM_ODDS_OFFSET + group * ODDS_LEVELS + level
    if odds.mover != NO_BASHER:
        side_odds = odds.sides[get_side(rules, odds.mover)]
        claim_code = (holder != NO_BASHER) * ODDS_LEVELS + _to_level(side_odds.active_claim)
        input_indices[17] = ACTIVE_ODDS_OFFSET + claim_code * ODDS_LEVELS + _to_level(side_odds.active_attack.scraps)
    if holder != NO_BASHER:
        holder_odds, piece_kind = odds.holder_odds, workspace.kinds[holder]
        retention_level = _to_level(holder_odds.retention)
        retention_code = piece_kind * ODDS_LEVELS + retention_level
        rows_left = count_rows_to_goal(rules, get_side(rules, holder), pit.skull) - holder_odds.free_rows
        move_count = min(-(-rows_left // max(get_move(pit, rules, holder), 1)), 3)
        input_indices[18] = GOAL_ODDS_OFFSET + retention_code * ODDS_LEVELS + _to_level(holder_odds.goal)
        input_indices[19] = (
            PASS_ODDS_OFFSET + (piece_kind * 4 + retention_level // 3) * ODDS_LEVELS + _to_level(holder_odds.pass_goal)
        )
        input_indices[20] = RUN_ODDS_OFFSET + (retention_code * 3 + int(2.5 * holder_odds.escape)) * 4 + move_count


@kernel
def _write_attack_odds(pit: PitState, odds: PitOdds, input_indices: Row[int]) -> None:
    """Write columns 21 to 23, which give the damage that each side is expected to deal in its next turn."""
    stun_code = timing = 0
    for seat_offset in range(2):
        side_odds = odds.sides[pit.player ^ seat_offset]
        has_turn = odds.next_side == pit.player ^ seat_offset
        timing = 0 if has_turn else 2 if pit.second_turn else 1  # now, later in this round, or in the next
        attacks = side_odds.attacks_later if timing == 2 else side_odds.attacks_now
        scrap_code = (seat_offset * 3 + timing) * 16 + min(math.ceil(5 * attacks.scraps), 15)
        input_indices[21 + seat_offset] = (
            SCRAP_ODDS_OFFSET + scrap_code * 4 + min(count_bits(attacks.scrappable_mask), 3)
        )
        stun_code = stun_code * 12 + min(math.ceil(3 * attacks.stuns), 11)
    input_indices[23] = STUN_ODDS_OFFSET + timing * 144 + stun_code


@kernel
def write_value_inputs(pit: PitState, rules: Rules, input_indices: Row[int]) -> None:
    """Write the position's columns, then those of each of the current player's Bashers, then the enemy's."""
    workspace = create_workspace()
    estimate_odds(pit, rules, workspace.odds)
    _locate_pieces(pit, rules, workspace)
    _write_match_inputs(pit, rules, workspace, input_indices)
    _write_movement_inputs(pit, rules, workspace, input_indices)
    _write_rule_inputs(rules, input_indices)
    _write_skull_odds(pit, rules, workspace, input_indices)
    if rules.is_league:
        _write_attack_odds(pit, workspace.odds, input_indices)
    team_size, width = get_team_size(rules), LEAGUE_BASHER_COLUMNS if rules.is_league else BASHER_COLUMNS
    for index in get_all_indices(rules):
        first_column = POSITION_COLUMNS + width * (
            index + pit.player * (team_size if index < team_size else -team_size)
        )
        _write_basher_inputs(pit, rules, workspace, index, input_indices[first_column : first_column + width])


def count_columns(rules: SkullBashRules) -> int:
    """Return the number of indices that `write_value_inputs` writes under `rules`."""
    width = LEAGUE_BASHER_COLUMNS if isinstance(rules, LeagueRules) else BASHER_COLUMNS
    return POSITION_COLUMNS + 2 * rules.team_size * width


VALUE_INPUTS = ValueInputs(write_value_inputs, count_columns, INPUT_COUNT, version=2)
