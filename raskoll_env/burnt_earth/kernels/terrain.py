"""The table's edges, Junk Walls, gates and tokens.

Lengths are in hundredths of an inch, and the origin is the south-west corner. A disc is given by `x`, `y` and `radius`.
"""

from enum import IntEnum
from typing import Annotated

from raskoll_env.burnt_earth.kernels.geometry import (
    INCH,
    UNREACHABLE_DISTANCE,
    count_steps_to_disc,
    discs_overlap,
    get_step_x,
    get_step_y,
    is_segment_near_point,
)
from raskoll_env.core.jit.records import Int8, Int16, Int32, Record, Row, inlined_kernel, kernel
from raskoll_env.core.jit.simd import LANE_COUNT, load_field, pack_lane_bits, select_max, select_min, select_where
from raskoll_env.core.kernel.bits import find_lowest_bit
from raskoll_env.core.kernel.step_context import MAX_PLAYERS

MAX_TABLE_SIZE = 120 * INCH
MAX_WALLS = 16
MAX_GATES = 24
MAX_TOKENS = 32
MAX_TRACK_TOKENS = 24  # the remaining capacity is for tokens added in play
MAX_MODEL_RADIUS = INCH  # of a rig or character; tracks are validated for this size

NO_INDEX = -1  # no seat, role or token
TRACK_OWNER = -2  # the owner of a token that is part of the track


class TokenKind(IntEnum):
    """The type of a token."""

    SPIKE_STRIP = 0
    OIL_SLICK = 1
    BOOM_BARREL = 2
    JUMP_RAMP = 3
    REPAIR_BAY = 4
    SCRAP_PILE = 5
    PIT_ZONE = 6
    ROUGH_GROUND = 7
    DUST = 8


class Wall(Record):
    """An axis-aligned Junk Wall, by the coordinates of its sides."""

    west: Int16
    south: Int16
    east: Int16
    north: Int16


class Token(Record):
    """A circular token."""

    x: Int16
    y: Int16
    radius: Int16
    crossed: Int16  # distance into this turn's move at which it was entered; 0 if not, -1 once resolved
    kind: Int8  # `TokenKind`
    owner: Int8  # the seat that placed it, `NOBODY` for an event's token, or `TRACK_OWNER`
    weapon: Int8  # id of the weapon that placed it, or `NONE`


class Gate(Record):
    """A vertex of the reference line, and the sector from it to the next. Gate 0 is the finish line."""

    x: Int16
    y: Int16
    direction_x: Int16  # the sector's direction, as a vector of length `UNIT`
    direction_y: Int16
    length: Int16  # of the sector
    start_distance: Int32  # from the finish line, along the reference line


class GridSlot(Record):
    """A starting position and heading."""

    x: Int16
    y: Int16
    heading: Int8


class Terrain(Record):
    """A table. Each count is the number of valid entries of its array."""

    width: Int16  # from west to east
    depth: Int16  # from south to north
    lap_length: Int32  # of the reference line
    wall_count: Int8
    gate_count: Int8  # 0 in an arena
    token_count: Int8
    slot_count: Int8  # of `grid`
    walls: Annotated[Row[Wall], MAX_WALLS]
    tokens: Annotated[Row[Token], MAX_TOKENS]  # oldest first
    gates: Annotated[Row[Gate], MAX_GATES]
    grid: Annotated[Row[GridSlot], MAX_PLAYERS]


@inlined_kernel
def count_steps_to_edge(terrain: Terrain, x: int, y: int, heading: int, radius: int) -> int:
    """Return the steps that a disc can take along `heading` before it touches the table's edge."""
    step_x, step_y = get_step_x(heading), get_step_y(heading)
    distance_x = select_where(step_x > 0, terrain.width - x, x)
    distance_y = select_where(step_y > 0, terrain.depth - y, y)
    return (
        select_min(
            select_where(step_x, distance_x, UNREACHABLE_DISTANCE),
            select_where(step_y, distance_y, UNREACHABLE_DISTANCE),
        )
        - radius
    )


@inlined_kernel
def count_steps_to_wall(wall: Wall, x: int, y: int, heading: int, radius: int) -> int:
    """Return the steps that a disc can take along `heading` before it touches `wall`, or `UNREACHABLE`.

    The only possible contact is the wall's nearest point when the disc's bounding box first reaches the wall.
    """
    step_x, step_y = get_step_x(heading), get_step_y(heading)
    distance_x = (select_where(step_x > 0, wall.west, wall.east) - x) * step_x
    distance_y = (select_where(step_y > 0, wall.south, wall.north) - y) * step_y
    approach_steps = select_max(select_max(distance_x, distance_y) - radius, 0)
    contact_x = select_min(select_max(x + approach_steps * step_x, wall.west), wall.east)
    contact_y = select_min(select_max(y + approach_steps * step_y, wall.south), wall.north)
    return count_steps_to_disc(contact_x - x, contact_y - y, heading, radius)


@kernel
def count_clear_steps(terrain: Terrain, x: int, y: int, heading: int, radius: int) -> int:
    """Return the steps that a disc can take along `heading` before it touches a wall or the edge."""
    step_count = count_steps_to_edge(terrain, x, y, heading, radius)
    for index in range(terrain.wall_count):
        step_count = select_min(step_count, count_steps_to_wall(terrain.walls[index], x, y, heading, radius))
    return step_count


@kernel
def overlaps_wall(wall: Wall, x: int, y: int, radius: int) -> bool:
    """Return whether a disc overlaps `wall`."""
    dx = select_max(select_max(wall.west - x, x - wall.east), 0)
    dy = select_max(select_max(wall.south - y, y - wall.north), 0)
    return discs_overlap(dx, dy, radius)


@kernel
def find_overlapping_walls(terrain: Terrain, x: int, y: int, radius: int) -> int:
    """Return the bit set of the walls that a disc overlaps, or that any lane does if `x` and `y` are SIMD vectors."""
    wall_mask = 0
    for index in range(terrain.wall_count):
        wall_mask |= (pack_lane_bits(overlaps_wall(terrain.walls[index], x, y, radius)) != 0) << index
    return wall_mask


@kernel
def is_disc_clear(terrain: Terrain, x: int, y: int, radius: int) -> bool:
    """Return whether a disc is entirely on the table and overlaps no wall."""
    is_clear = radius <= x <= terrain.width - radius and radius <= y <= terrain.depth - radius
    for index in range(terrain.wall_count):
        is_clear &= not overlaps_wall(terrain.walls[index], x, y, radius)
    return is_clear


@kernel
def wall_blocks_segment(wall: Wall, x: int, y: int, dx: int, dy: int) -> bool:
    """Return whether the segment from (`x`, `y`) along (`dx`, `dy`) touches `wall`. This is a separating axis test."""
    # All lengths are doubled, so that the centers are integers.
    wall_width, wall_depth = wall.east - wall.west, wall.north - wall.south
    center_dx, center_dy = wall.west + wall.east - 2 * x - dx, wall.south + wall.north - 2 * y - dy
    return (
        (abs(center_dx) <= wall_width + abs(dx))
        & (abs(center_dy) <= wall_depth + abs(dy))
        & (abs(center_dx * dy - center_dy * dx) <= wall_width * abs(dy) + wall_depth * abs(dx))
    )


@kernel
def has_line_of_sight(terrain: Terrain, x: int, y: int, dx: int, dy: int) -> bool:
    """Return whether the segment from (`x`, `y`) along (`dx`, `dy`) misses every wall. Touching a wall blocks it.

    `dx` and `dy` may be SIMD vectors.
    """
    is_blocked = dx & 0  # zero, with the SIMD width of `dx`
    for index in range(terrain.wall_count):
        is_blocked |= wall_blocks_segment(terrain.walls[index], x, y, dx, dy)
    return is_blocked == 0


@kernel
def find_crossed_kinds(terrain: Terrain, kind_mask: int, x: int, y: int, dx: int, dy: int) -> int:
    """Return the token kinds of the bit set `kind_mask` that the segment from (`x`, `y`) along (`dx`, `dy`) crosses."""
    crossed_kinds, radius = 0, (abs(dx) + abs(dy)) // 2 + 2
    candidate_mask = find_overlapping_tokens(terrain, kind_mask, x + dx // 2, y + dy // 2, radius)[0]
    while candidate_mask:
        token, candidate_mask = terrain.tokens[find_lowest_bit(candidate_mask)], candidate_mask & (candidate_mask - 1)
        crossed_kinds |= is_segment_near_point(token.x - x, token.y - y, dx, dy, token.radius) << token.kind
    return crossed_kinds


@kernel
def find_marked_tokens(terrain: Terrain) -> int:
    """Return the bit set of the tokens whose `crossed` is not 0."""
    marked_mask = 0
    for first_index in range(0, terrain.token_count, LANE_COUNT):
        marked_mask |= pack_lane_bits(load_field(terrain.tokens, "crossed", first_index)) << first_index
    return marked_mask


@kernel
def find_tokens_of_kinds(terrain: Terrain, kind_mask: int) -> int:
    """Return the bit set of the tokens whose kind is in the bit set `kind_mask`."""
    matching_mask = 0
    for first_index in range(0, terrain.token_count, LANE_COUNT):
        matching_mask |= pack_lane_bits(kind_mask >> load_field(terrain.tokens, "kind", first_index) & 1) << first_index
    return matching_mask & (1 << terrain.token_count) - 1


@inlined_kernel
def find_overlapping_tokens(terrain: Terrain, kind_mask: int, x: int, y: int, radius: int) -> tuple[int, int]:
    """Return two bit sets of the tokens that a disc overlaps: those whose kind is in `kind_mask`, and the others."""
    overlapping_mask, matching_mask, tokens = 0, 0, terrain.tokens
    for first_index in range(0, terrain.token_count, LANE_COUNT):
        dx, dy = load_field(tokens, "x", first_index) - x, load_field(tokens, "y", first_index) - y
        overlapping_mask |= (
            pack_lane_bits(discs_overlap(dx, dy, load_field(tokens, "radius", first_index) + radius)) << first_index
        )
        matching_mask |= pack_lane_bits(kind_mask >> load_field(tokens, "kind", first_index) & 1) << first_index
    overlapping_mask &= (1 << terrain.token_count) - 1
    return overlapping_mask & matching_mask, overlapping_mask & ~matching_mask


@kernel
def find_overlapping_kinds(terrain: Terrain, x: int, y: int, radius: int) -> int:
    """Return the bit set of the `TokenKind`s that a disc overlaps."""
    kind_mask, overlapping_mask = 0, find_overlapping_tokens(terrain, 0, x, y, radius)[1]
    while overlapping_mask:
        kind_mask, overlapping_mask = (
            kind_mask | 1 << terrain.tokens[find_lowest_bit(overlapping_mask)].kind,
            overlapping_mask & (overlapping_mask - 1),
        )
    return kind_mask


@kernel
def find_overlapping_token(terrain: Terrain, token_kind: TokenKind, x: int, y: int, radius: int) -> int:
    """Return the index of the oldest token of `token_kind` that a disc overlaps, or `NOBODY`."""
    overlapping_mask = find_overlapping_tokens(terrain, 1 << token_kind, x, y, radius)[0]
    return find_lowest_bit(overlapping_mask) if overlapping_mask else NO_INDEX


@kernel
def remove_token(terrain: Terrain, index: int) -> None:
    """Remove the token at `index`, keeping the others in order."""
    terrain.token_count -= 1
    for later_index in range(index, terrain.token_count):
        terrain.tokens[later_index] = terrain.tokens[later_index + 1]
    vacated_token = terrain.tokens[terrain.token_count]
    vacated_token.x = vacated_token.y = vacated_token.radius = vacated_token.crossed = vacated_token.kind = (
        vacated_token.owner
    ) = vacated_token.weapon = 0


@kernel
def add_token(terrain: Terrain, token_kind: int, x: int, y: int, radius: int, owner_seat: int) -> Token:
    """Append a token with its center clamped to the table, and return it.

    If `terrain` already has `MAX_TOKENS`, the oldest token that is not part of the track is removed first.
    """
    if terrain.token_count == MAX_TOKENS:
        for index in range(MAX_TOKENS):
            if terrain.tokens[index].owner != TRACK_OWNER:
                remove_token(terrain, index)
                break
    token = terrain.tokens[terrain.token_count]
    terrain.token_count += 1
    token.x, token.y = min(max(x, 0), terrain.width), min(max(y, 0), terrain.depth)
    token.kind, token.radius, token.owner, token.weapon = token_kind, radius, owner_seat, NO_INDEX
    return token
