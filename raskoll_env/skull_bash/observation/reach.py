"""Flood fills that find where Bashers can go without a contest, for a value network's inputs. They ignore rubble.

A bitmap is a SIMD vector that covers the cells around the Skull, with a lane for each row and a bit for each column.
"""

from raskoll_env.core.jit.records import Row, inlined_kernel, kernel
from raskoll_env.core.jit.simd import (
    SimdVector,
    extract_lane,
    get_lane_indices,
    pack_lane_bits,
    select_where,
    shuffle_lanes,
)
from raskoll_env.core.kernel.bits import count_bits, find_lowest_bit
from raskoll_env.skull_bash.kernels.grid import get_column, get_row
from raskoll_env.skull_bash.state import PitState, Rules

CENTER_LANE = 7  # the last lane stays empty, so that the first and the last row are not neighbors
CENTER_BIT = 15
BITMAP_WIDTH = 2 * CENTER_BIT + 1


@kernel
def _locate_cell(pit: PitState, square: int) -> tuple[int, int]:
    """Return the lane of `square`, and a word with its bit. The word is 0 if it is outside the bitmap."""
    lane = get_row(square) - get_row(pit.skull) + CENTER_LANE
    bit_index = get_column(square) - get_column(pit.skull) + CENTER_BIT
    return lane & 15, (0 <= lane <= 2 * CENTER_LANE and 0 <= bit_index < BITMAP_WIDTH) << (bit_index & 31)


@inlined_kernel
def mark_bashers(pit: PitState, basher_mask: int) -> SimdVector:
    """Return the bitmap of the Bashers in the bit set `basher_mask`."""
    cells = 0 * get_lane_indices()
    while basher_mask:
        lane, cell_bit = _locate_cell(pit, pit.bashers[find_lowest_bit(basher_mask)].square)
        cells, basher_mask = (
            cells | select_where(get_lane_indices() == lane, cell_bit, 0),
            basher_mask & basher_mask - 1,
        )
    return cells


@inlined_kernel
def _dilate_cells(rules: Rules, cells: SimdVector) -> SimdVector:
    """Return the neighbors of `cells`."""
    adjacent_rows = shuffle_lanes(cells, get_lane_indices() + 1 & 15) | shuffle_lanes(
        cells, get_lane_indices() + 15 & 15
    )
    diagonal_cells = adjacent_rows << 1 | adjacent_rows >> 1
    return diagonal_cells | select_where(rules.is_hex, cells << 2 | cells >> 2, cells << 1 | cells >> 1 | adjacent_rows)


@inlined_kernel
def mark_empty_cells(pit: PitState, rules: Rules, in_play_mask: int) -> SimdVector:
    """Return the bitmap of the cells of the Pit that hold none of the Bashers in `in_play_mask`."""
    rows = get_lane_indices() + get_row(pit.skull) - CENTER_LANE
    first_bit = CENTER_BIT - get_column(pit.skull)
    row_cells = (1 << min(first_bit + rules.last_column + 1, BITMAP_WIDTH)) - (1 << max(first_bit, 0))
    is_inside = (rows >= 0) & (rows < rules.length) & (get_lane_indices() <= 2 * CENTER_LANE)
    return select_where(is_inside, row_cells, 0) & -1 - mark_bashers(pit, in_play_mask)


@inlined_kernel
def _remove_contested_cells(pit: PitState, rules: Rules, empty_cells: SimdVector, enemy_mask: int) -> SimdVector:
    return empty_cells & -1 - _dilate_cells(rules, mark_bashers(pit, enemy_mask))


@kernel
def count_free_rows(
    pit: PitState, rules: Rules, empty_cells: SimdVector, enemy_mask: int, side: int, move_allowance: int
) -> int:
    """Return the rows that the Skull's holder can gain for `side` without a contest with any of `enemy_mask`."""
    open_cells = _remove_contested_cells(pit, rules, empty_cells, enemy_mask)
    reached_cells = select_where(get_lane_indices() == CENTER_LANE, 1 << CENTER_BIT, 0)
    for _ in range(min(move_allowance, CENTER_LANE)):
        reached_cells = reached_cells | _dilate_cells(rules, reached_cells) & open_cells
    reached_rows = pack_lane_bits(reached_cells)
    return count_bits(reached_rows & (1 << CENTER_LANE) - 1 if side else reached_rows >> CENTER_LANE + 1)


@kernel
def write_path_lengths(
    pit: PitState, rules: Rules, empty_cells: SimdVector, enemy_mask: int, basher_mask: int, path_lengths: Row[int]
) -> None:
    """Write the steps from each of `basher_mask` to the Skull, through cells that none of `enemy_mask` contests.

    The entry of a Basher with no such path is left unchanged.
    """
    open_cells, basher_cells = (
        _remove_contested_cells(pit, rules, empty_cells, enemy_mask),
        mark_bashers(pit, basher_mask),
    )
    reached_cells = select_where(get_lane_indices() == CENTER_LANE, 1 << CENTER_BIT, 0)
    for path_length in range(1, CENTER_LANE + 2):
        neighbor_cells = _dilate_cells(rules, reached_cells)
        candidate_mask = basher_mask if pack_lane_bits(neighbor_cells & basher_cells) else 0
        while candidate_mask:
            basher_index, candidate_mask = find_lowest_bit(candidate_mask), candidate_mask & candidate_mask - 1
            lane, cell_bit = _locate_cell(pit, pit.bashers[basher_index].square)
            if extract_lane(neighbor_cells, lane) & cell_bit:
                path_lengths[basher_index], basher_mask = path_length, basher_mask & ~(1 << basher_index)
        basher_cells = basher_cells & -1 - neighbor_cells
        reached_cells = reached_cells | neighbor_cells & open_cells
