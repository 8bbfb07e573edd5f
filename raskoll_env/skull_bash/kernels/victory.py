"""Victory conditions, Dominion, returns and the shaping potential."""

from typing import Annotated

from raskoll_env.core.jit.inlining import disable_gpu_inlining
from raskoll_env.core.jit.records import Int64, Record, Row, kernel
from raskoll_env.core.jit.stack_allocation import define_stack_allocator
from raskoll_env.core.kernel.bits import count_bits
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext
from raskoll_env.skull_bash.kernels.grid import count_rows_to_goal, get_column, get_distance, get_row
from raskoll_env.skull_bash.state import (
    MAX_LENGTH,
    NO_BASHER,
    BasherStatus,
    Ending,
    EventType,
    PitState,
    Rules,
    count_status,
    get_all_indices,
    get_side,
    get_team_indices,
)


class FloodFillBitmaps(Record):
    """Two bitmaps of the Pit, with a word for each row and a bit for each column."""

    empty: Annotated[Row[Int64], MAX_LENGTH]
    reached: Annotated[Row[Int64], MAX_LENGTH]


allocate_bitmaps = define_stack_allocator(FloodFillBitmaps)


@kernel
def end_game(state: PitState, context: StepContext, winning_side: int, ending: Ending) -> None:
    """End the game with `ending`. `winning_side` is `NOBODY` for a draw."""
    state.over, state.winner, state.ending = True, winning_side, ending
    emit_event(context, EventType.RESULT, winning_side, ending)


@kernel
def score_if_in_goal(state: PitState, rules: Rules, context: StepContext) -> None:
    """End the game with a goal if the carrier is in the row that its side attacks."""
    side = get_side(rules, state.carrier)
    if count_rows_to_goal(rules, side, state.skull) == 0:
        end_game(state, context, side, Ending.GOAL)


@kernel
def check_wipe_out(state: PitState, rules: Rules, context: StepContext) -> None:
    """End the game if a side has no Basher in play. If neither side has one, the game is drawn."""
    disable_gpu_inlining()
    first_count = count_status(state, rules, 0, BasherStatus.IN_PLAY)
    second_count = count_status(state, rules, 1, BasherStatus.IN_PLAY)
    if first_count == 0 or second_count == 0:
        winning_side = 0 if first_count else 1 if second_count else NO_BASHER
        end_game(state, context, winning_side, Ending.WIPE_OUT)


@kernel
def _find_adjacent_cells(rules: Rules, bitmaps: FloodFillBitmaps, y: int) -> int:
    """Return the bit set of the cells in row `y` that share an edge with a reached cell."""
    adjacent_rows = bitmaps.reached[y - 1] if y > 0 else 0
    adjacent_rows |= bitmaps.reached[y + 1] if y < rules.length - 1 else 0
    row, column_stride = bitmaps.reached[y], 1 + rules.is_hex
    return row << column_stride | row >> column_stride | adjacent_rows << rules.is_hex | adjacent_rows >> rules.is_hex


@kernel
def flood_from_enemies(state: PitState, rules: Rules, side: int, bitmaps: FloodFillBitmaps) -> None:
    """Write the empty squares into `bitmaps`, and those that a flood fill from the enemies of `side` reaches.

    With `single_square_dominion`, every empty square counts as reached.
    """
    for y in range(rules.length):
        row = (2 << rules.last_column) - 1
        if rules.is_hex:
            row &= 0x1555555555555555 << ((y - rules.length // 2) & 1)
        bitmaps.empty[y] = row
    for basher_index in get_all_indices(rules):
        basher = state.bashers[basher_index]
        if basher.status == BasherStatus.IN_PLAY:
            bitmaps.empty[get_row(basher.square)] &= ~(1 << get_column(basher.square))
    for y in range(rules.length):
        bitmaps.reached[y] = bitmaps.empty[y] if rules.single_square_dominion else 0
    for basher_index in get_team_indices(rules, 1 - side):
        enemy = state.bashers[basher_index]
        if enemy.status == BasherStatus.IN_PLAY:
            bitmaps.reached[get_row(enemy.square)] |= 1 << get_column(enemy.square)

    has_changed = True
    while has_changed:
        has_changed = False
        for y in range(rules.length):
            newly_reached = _find_adjacent_cells(rules, bitmaps, y) & bitmaps.empty[y] & ~bitmaps.reached[y]
            bitmaps.reached[y] |= newly_reached
            has_changed |= newly_reached != 0


@kernel
def find_dominion_columns(rules: Rules, bitmaps: FloodFillBitmaps, y: int) -> int:
    """Return the bit set of the columns of row `y` that are Dominion, from the result of `flood_from_enemies`."""
    return bitmaps.empty[y] & ~_find_adjacent_cells(rules, bitmaps, y)


@kernel
def count_dominion_squares(state: PitState, rules: Rules, side: int) -> int:
    """Return the number of squares in the Dominion of `side`."""
    bitmaps, square_count = allocate_bitmaps(), 0
    flood_from_enemies(state, rules, side, bitmaps)
    for y in range(rules.length):
        square_count += count_bits(find_dominion_columns(rules, bitmaps, y))
    return square_count


@kernel
def compute_points(state: PitState, rules: Rules, side: int) -> int:
    """Return the points of `side`: `scrap_points` per Scrapped enemy plus `dominion_points` per Dominion square."""
    scrapped_count = count_status(state, rules, 1 - side, BasherStatus.SCRAPPED)
    return rules.scrap_points * scrapped_count + rules.dominion_points * count_dominion_squares(state, rules, side)


@kernel
def resolve_last_round(state: PitState, rules: Rules, context: StepContext) -> None:
    """Decide a League game by points, then by the carrier's side. Draw it once the tie-break rounds are used up.

    Pit Brawl has no points and no tie-break rounds, so it is drawn at once.
    """
    first_points = second_points = 0
    if rules.is_league:
        first_points, second_points = compute_points(state, rules, 0), compute_points(state, rules, 1)
        emit_event(context, EventType.POINTS, first_points, second_points)
    if first_points != second_points:
        end_game(state, context, 0 if first_points > second_points else 1, Ending.POINTS)
    elif rules.is_league and state.carrier != NO_BASHER:
        end_game(state, context, get_side(rules, state.carrier), Ending.SKULL_HOLDER)
    elif state.round_number >= rules.max_rounds + rules.tie_break_rounds:
        end_game(state, context, NO_BASHER, Ending.ROUND_CAP)


@kernel
def compute_return(state: PitState, rules: Rules, seat: int) -> float:
    """Return the final reward of `seat`: 1 for a win, -1 for a loss and 0 for a draw."""
    return 0.0 if state.winner == NO_BASHER else 1.0 if state.winner == seat else -1.0


@kernel
def _compute_side_potential(state: PitState, rules: Rules, side: int) -> float:
    """Return a weighted sum of the side's possession, progress, distance to the Skull and Scrapped Bashers."""
    nearest_distance = rules.length
    for basher_index in get_team_indices(rules, side):
        nearest_distance = min(nearest_distance, get_distance(rules, state.skull, state.bashers[basher_index].square))
    has_skull = state.carrier != NO_BASHER and get_side(rules, state.carrier) == side
    progress = 1 - count_rows_to_goal(rules, side, state.skull) / (rules.length - 1)
    scrapped_fraction = count_status(state, rules, side, BasherStatus.SCRAPPED) / rules.team_size
    return 0.2 * has_skull + 0.3 * progress - 0.15 * nearest_distance / rules.length - 0.35 * scrapped_fraction


@kernel
def compute_potential(state: PitState, rules: Rules, seat: int) -> float:
    """Return the zero-sum reward-shaping potential of `seat`."""
    return _compute_side_potential(state, rules, seat) - _compute_side_potential(state, rules, 1 - seat)
