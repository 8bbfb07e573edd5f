"""The geometry of the Pit, on a square or hexagonal grid.

A square is encoded as `ROW_STRIDE * y + column`. On the hexagonal grid a column is half a cell wide and alternate rows
have one cell fewer, so the Pit is symmetric under a 180-degree rotation.

Rays are a 64-bit bitboard of the squares in straight lines from an origin: bit `8 * direction + distance - 1`. One
bitwise operation therefore processes all 64 legs of a move.
"""

import numpy as np

from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.simd import select_max, select_where
from raskoll_env.core.kernel.bits import LOW_BIT_OF_EACH_BYTE, count_bits, shift_right
from raskoll_env.skull_bash.state import NO_BASHER, PitState, Rules, get_all_indices, get_team_indices

DIRECTION_NAMES = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
DIRECTION_STEPS = (  # (columns, rows) by direction, for the square grid and the hexagonal grid, which has no N or S
    dict(enumerate([(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)])),
    {1: (1, 1), 2: (2, 0), 3: (1, -1), 5: (-1, -1), 6: (-2, 0), 7: (-1, 1)},
)
MAX_LEG_LENGTH = 8
COLUMN_BITS = 7
ROW_STRIDE = 1 << COLUMN_BITS
ROW_MASK = 31
NO_SQUARE = -40  # at distance 20 or more from every square, so never adjacent or in range
NEIGHBOR_RAYS = LOW_BIT_OF_EACH_BYTE

LOOKUP_TABLE_SIZE = 8192
_RAYS_BY_BIT = np.append(1 << np.arange(64), 0)  # the last element is for a square that is not in line


@kernel
def compute_offset_distance(is_hex: int, column_offset: int, row_offset: int) -> int:
    """Return the distance, in steps, of an offset of `column_offset` and `row_offset`."""
    column_offset, row_offset = select_max(column_offset, -column_offset), select_max(row_offset, -row_offset)
    return select_max(row_offset, (column_offset + row_offset) >> 1 if is_hex else column_offset)


def _build_lookup_tables() -> tuple[np.ndarray[tuple[int, ...], np.dtype[np.int8]], ...]:
    """Return the distance and the index into `_RAYS_BY_BIT` for each grid and each difference of two squares."""
    row_offset, column_offset = np.divmod(
        np.arange(LOOKUP_TABLE_SIZE) - LOOKUP_TABLE_SIZE // 2 + ROW_STRIDE // 2, ROW_STRIDE
    )
    column_offset -= ROW_STRIDE // 2
    distances = [compute_offset_distance(is_hex, column_offset, row_offset) for is_hex in (0, 1)]  # type: ignore[arg-type]
    ray_bits = np.full((len(DIRECTION_STEPS), LOOKUP_TABLE_SIZE), len(_RAYS_BY_BIT) - 1)
    for is_hex, direction_steps in enumerate(DIRECTION_STEPS):
        for direction, (dx, dy) in direction_steps.items():
            for leg_length in range(MAX_LEG_LENGTH):
                offset = (leg_length + 1) * (dx + ROW_STRIDE * dy)
                ray_bits[is_hex, LOOKUP_TABLE_SIZE // 2 + offset] = MAX_LEG_LENGTH * direction + leg_length
    return np.concatenate(distances).astype(np.int8), ray_bits.ravel().astype(np.int8)


_DISTANCE_TABLE, _RAY_BITS = _build_lookup_tables()
_TABLE_MASK = len(_DISTANCE_TABLE) - 1  # masking removes Numba's negative-index handling


@kernel
def get_row(square: int) -> int:
    """Return the y coordinate of `square`."""
    return (square >> COLUMN_BITS) & ROW_MASK


@kernel
def get_column(square: int) -> int:
    """Return the column of `square`, in half cells on the hexagonal grid."""
    return square & (ROW_STRIDE - 1)


@kernel
def get_x(rules: Rules, square: int) -> int:
    """Return the x coordinate of `square`."""
    return get_column(square) >> rules.is_hex


@kernel
def get_row_width(rules: Rules, y: int) -> int:
    """Return the number of cells in row `y`."""
    return rules.width - (rules.is_hex & (y - rules.length // 2))


@kernel
def encode_square(rules: Rules, x: int, y: int) -> int:
    """Return the encoded square at `x`, `y`."""
    return ROW_STRIDE * y + (x << rules.is_hex) + rules.width - get_row_width(rules, y)


@kernel
def orient_square(rules: Rules, side: int, square: int) -> int:
    """Convert `square` between absolute coordinates and those of `side`. Side 1's are rotated by 180 degrees."""
    return select_where(side, rules.far_corner - square, square)


@kernel
def orient_direction(side: int, direction: int) -> int:
    """Convert `direction` between absolute directions and those of `side`."""
    return (direction + 4 * side) & 7


@kernel
def orient_rays(side: int, ray_bits: int) -> int:
    """Convert `ray_bits` between absolute directions and those of `side`."""
    return (ray_bits << 32 * side) | shift_right(ray_bits, 32 * side)


@kernel
def count_rows_from_row(rules: Rules, side: int, y: int) -> int:
    """Return the number of rows from row `y` to the goal row that `side` attacks."""
    return y if side else rules.length - 1 - y


@kernel
def count_rows_to_goal(rules: Rules, side: int, square: int) -> int:
    """Return the number of rows from `square` to the goal row that `side` attacks."""
    return count_rows_from_row(rules, side, get_row(square))


@kernel
def get_distance(rules: Rules, square: int, other_square: int) -> int:
    """Return the distance from `square` to `other_square`, in steps."""
    return _DISTANCE_TABLE[(rules.grid_offset + other_square - square) & _TABLE_MASK]  # type: ignore[no-any-return]


@kernel
def get_ray_bit(rules: Rules, square: int, other_square: int) -> int:
    """Return the rays from `square` that contain only `other_square`, or 0 if it is not in line."""
    ray_bit = _RAY_BITS[(rules.grid_offset + other_square - square) & _TABLE_MASK]
    return _RAYS_BY_BIT[np.uint8(ray_bit)]  # type: ignore[no-any-return]


@kernel
def get_in_bounds_rays(rules: Rules, square: int) -> int:
    """Return the rays from `square` to the squares inside the Pit."""
    return rules.rays_by_column[get_column(square)] & rules.rays_by_row[get_row(square)]


@kernel
def compute_team_rays(state: PitState, rules: Rules, square: int, side: int) -> int:
    """Return the rays from `square` to the Bashers of `side`."""
    ray_bits = 0
    for basher_index in get_team_indices(rules, side):
        ray_bits |= get_ray_bit(rules, square, state.bashers[basher_index].square)
    return ray_bits


@kernel
def compute_rubble_rays(state: PitState, rules: Rules, square: int) -> int:
    """Return the rays from `square` to the rubble squares."""
    ray_bits = 0
    for rubble_index in range(state.rubble_count):
        ray_bits |= get_ray_bit(rules, square, state.rubble[rubble_index])
    return ray_bits


@kernel
def extend_rays(ray_bits: int) -> int:
    """Return `ray_bits` with every farther square in the same direction added."""
    ray_bits |= (ray_bits << 1) & ~LOW_BIT_OF_EACH_BYTE
    ray_bits |= (ray_bits << 2) & ~(0x03 * LOW_BIT_OF_EACH_BYTE)
    return ray_bits | (ray_bits << 4) & ~(0x0F * LOW_BIT_OF_EACH_BYTE)


@kernel
def get_rays_within(max_distance: int) -> int:
    """Return the rays to all squares up to `max_distance`."""
    return ~extend_rays(NEIGHBOR_RAYS << max(max_distance, 0)) if max_distance < MAX_LEG_LENGTH else -1


@kernel
def compute_clear_rays(state: PitState, rules: Rules, square: int) -> int:
    """Return the rays from `square` that end before the first Basher or edge in each direction."""
    occupied_rays = 0
    for basher_index in get_all_indices(rules):
        occupied_rays |= get_ray_bit(rules, square, state.bashers[basher_index].square)
    return get_in_bounds_rays(rules, square) & ~extend_rays(occupied_rays)


@kernel
def count_clear_steps(state: PitState, rules: Rules, square: int, direction: int) -> int:
    """Return the number of empty squares in line from `square` in the absolute `direction`."""
    return count_bits(compute_clear_rays(state, rules, square) >> MAX_LEG_LENGTH * direction & 0xFF)


@kernel
def to_neighbor_directions(ray_bits: int) -> int:
    """Return the bit set of the directions in which `ray_bits` contains the square at distance 1."""
    gathered_bits = np.uint64(ray_bits & NEIGHBOR_RAYS) * np.uint64(0x0102040810204080)
    return np.int64(gathered_bits >> np.uint64(56))  # type: ignore[return-value]


@kernel
def find_basher_at(state: PitState, rules: Rules, square: int) -> int:
    """Return the index of the Basher on `square`, or `NOBODY`."""
    found_index = NO_BASHER
    for basher_index in get_all_indices(rules):
        found_index = basher_index if state.bashers[basher_index].square == square else found_index
    return found_index


@kernel
def is_rubble(state: PitState, square: int) -> bool:
    """Return whether `square` holds rubble."""
    has_rubble = False
    for rubble_index in range(state.rubble_count):
        has_rubble |= state.rubble[rubble_index] == square
    return has_rubble
