"""The random circuit generator.

The road surrounds a central wall, the block. Its north and south sides may be split into sections that alternately pass
a wall attached to the block (inner) and a wall attached to the table's edge (outer), which gives L and U shapes, bays
and chicanes. The block's thickness sets the lap length. The circuit is then mirrored and transposed at random.
"""

from raskoll_env.burnt_earth.kernels.circuit import compute_point_at_progress, measure_lap
from raskoll_env.burnt_earth.kernels.geometry import (
    INCH,
    compute_distance,
    discs_overlap,
    find_nearest_heading,
    get_step_x,
    get_step_y,
)
from raskoll_env.burnt_earth.kernels.terrain import (
    MAX_MODEL_RADIUS,
    TRACK_OWNER,
    Terrain,
    TokenKind,
    add_token,
    is_disc_clear,
)
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.stack_allocation import define_stack_allocator
from raskoll_env.core.kernel.bits import find_nth_bit, has_bit
from raskoll_env.core.kernel.dice import roll_index
from raskoll_env.core.kernel.step_context import MAX_PLAYERS, StepContext

# Bounds on the shortest path, so that the slowest faction can finish within `max_rounds`.
MIN_LAP_INCHES, MAX_LAP_INCHES = 58, 70
CORNER_ALLOWANCE = 5 * INCH  # the length that a rig's radius adds to a path around the block
MIN_LATERAL_SHIFT = 3 * INCH
MIN_PASSAGE_WIDTH = 2 * MAX_MODEL_RADIUS  # between hazards, so that they cannot block the road together
STAR_START_OFFSET = 18 * INCH  # a scenario's Star Driver may start this far before the finish line

HAZARD_KINDS = sum(
    1 << kind for kind in (TokenKind.SPIKE_STRIP, TokenKind.OIL_SLICK, TokenKind.ROUGH_GROUND, TokenKind.DUST)
)
TOKEN_KINDS = (
    TokenKind.SPIKE_STRIP,
    TokenKind.SPIKE_STRIP,
    TokenKind.OIL_SLICK,
    TokenKind.OIL_SLICK,
    TokenKind.JUMP_RAMP,
    TokenKind.REPAIR_BAY,
    TokenKind.SCRAP_PILE,
    TokenKind.SCRAP_PILE,
    TokenKind.PIT_ZONE,
    TokenKind.ROUGH_GROUND,
    TokenKind.ROUGH_GROUND,
    TokenKind.DUST,
    TokenKind.DUST,
)

allocate_terrain = define_stack_allocator(Terrain)


@kernel
def generate_circuit(terrain: Terrain, context: StepContext) -> None:
    """Write a random circuit into a zero-filled `terrain`, using the dice of `context`."""
    lane_width = _roll_length(context, 6, 8)
    lap_length = _roll_length(context, MIN_LAP_INCHES, MAX_LAP_INCHES) - CORNER_ALLOWANCE
    block_width = _roll_length(context, 15, min(25, lap_length // (2 * INCH) - 3))
    spare_length = lap_length - 2 * (block_width + INCH)
    terrain.width = block_width + 2 * lane_width

    # Each side is generated as the south side. The table is rotated by 180 degrees between the two.
    lateral_shift, detour_length = _generate_side(
        terrain, context, lane_width, max(1, roll_index(context, 6)), spare_length
    )
    spare_length -= detour_length
    _mirror_terrain(terrain, True, True)
    wall_count, gate_count = terrain.wall_count, terrain.gate_count
    second_shift, detour_length = _generate_side(terrain, context, lane_width, 1 + roll_index(context, 2), spare_length)
    thickness = INCH + (spare_length - detour_length) // (2 * INCH) * INCH
    terrain.depth = 2 * lane_width + lateral_shift + second_shift + thickness
    _shift_north(terrain, wall_count, gate_count, terrain.depth)
    south_y = lane_width + second_shift
    _add_wall(terrain, lane_width, south_y, lane_width + block_width, south_y + thickness)

    _mirror_terrain(terrain, roll_index(context, 2) == 1, roll_index(context, 2) == 1)
    if roll_index(context, 2):
        _transpose_terrain(terrain)
    _insert_finish_line(terrain, lane_width)
    measure_lap(terrain)
    _generate_grid(terrain, lane_width)
    _place_tokens(terrain, context, lane_width)


@kernel
def _roll_length(context: StepContext, min_inches: int, max_inches: int) -> int:
    return (min_inches + roll_index(context, max_inches - min_inches + 1)) * INCH


@kernel
def _generate_side(
    terrain: Terrain, context: StepContext, lane_width: int, section_count: int, spare_length: int
) -> tuple[int, int]:
    """Add the walls and gates of the south side, with at most `section_count` sections.

    Return the road's lateral shift between sections, and the length that the shifts add to the shortest lap, which is
    at most `spare_length`.
    """
    block_width = terrain.width - 2 * lane_width
    section_count = min(section_count, 4, (block_width + lane_width) // (lane_width + INCH))
    starts_with_inner_wall = roll_index(context, 2)
    lateral_shift = _roll_length(context, 4, 13)
    while (
        lateral_shift >= MIN_LATERAL_SHIFT
        and _estimate_detour(lane_width, section_count, starts_with_inner_wall, lateral_shift) > spare_length
    ):
        lateral_shift -= INCH
    if section_count == 1 or lateral_shift < MIN_LATERAL_SHIFT:
        _add_gate(terrain, lane_width // 2, lane_width // 2)
        _add_gate(terrain, terrain.width - lane_width // 2, lane_width // 2)
        return 0, 0

    diagonal_offset = (
        lateral_shift // 2 if lateral_shift <= lane_width - 2 * INCH else 0
    )  # a small shift is driven diagonally
    west_x, spare_width = lane_width, block_width + lane_width - section_count * (lane_width + INCH)
    for section_index in range(section_count):
        is_first, is_last = section_index == 0, section_index == section_count - 1
        extra_width = (
            spare_width
            if is_last
            else _roll_length(context, 0, 2 * spare_width // (section_count - section_index) // INCH)
        )
        wall_width, spare_width = INCH + extra_width, spare_width - extra_width
        if (section_index + starts_with_inner_wall) & 1:
            y = lane_width // 2
            _add_wall(terrain, west_x, lane_width, west_x + wall_width, lane_width + lateral_shift)
        else:
            y = lane_width // 2 + lateral_shift
            _add_wall(terrain, 0 if is_first else west_x, 0, west_x + wall_width + is_last * lane_width, lateral_shift)
        _add_gate(terrain, west_x - lane_width // 2 + (0 if is_first else diagonal_offset), y)
        _add_gate(terrain, west_x + wall_width + lane_width // 2 - (0 if is_last else diagonal_offset), y)
        west_x += wall_width + lane_width
    return lateral_shift, _estimate_detour(lane_width, section_count, starts_with_inner_wall, lateral_shift)


@kernel
def _estimate_detour(lane_width: int, section_count: int, starts_with_inner_wall: int, lateral_shift: int) -> int:
    """Return the approximate length that the lateral shifts add to the shortest path along one side."""
    inner_wall_end_count = starts_with_inner_wall + ((section_count - 1 + starts_with_inner_wall) & 1)
    bay_count = (section_count + starts_with_inner_wall) // 2 - 1
    bay_depth = max(lateral_shift - lane_width + MIN_PASSAGE_WIDTH, 0)
    approach_length = lane_width + 4 * INCH
    return (
        inner_wall_end_count * lateral_shift
        + (2 - inner_wall_end_count) * (compute_distance(approach_length, lateral_shift) - approach_length)
        + 2 * bay_count * (compute_distance(lane_width, bay_depth) - lane_width)
    )


@kernel
def _add_wall(terrain: Terrain, west_x: int, south_y: int, east_x: int, north_y: int) -> None:
    wall = terrain.walls[terrain.wall_count]
    wall.west, wall.south, wall.east, wall.north = west_x, south_y, east_x, north_y
    terrain.wall_count += 1


@kernel
def _add_gate(terrain: Terrain, x: int, y: int) -> None:
    gate = terrain.gates[terrain.gate_count]
    gate.x, gate.y = x, y
    terrain.gate_count += 1


@kernel
def _shift_north(terrain: Terrain, wall_count: int, gate_count: int, distance: int) -> None:
    """Move the first `wall_count` walls and `gate_count` gates north by `distance`."""
    for index in range(wall_count):
        terrain.walls[index].south += distance
        terrain.walls[index].north += distance
    for index in range(gate_count):
        terrain.gates[index].y += distance


@kernel
def _mirror_terrain(terrain: Terrain, east_west: bool, north_south: bool) -> None:
    for index in range(terrain.wall_count):
        wall = terrain.walls[index]
        if east_west:
            wall.west, wall.east = terrain.width - wall.east, terrain.width - wall.west
        if north_south:
            wall.south, wall.north = terrain.depth - wall.north, terrain.depth - wall.south
    for index in range(terrain.gate_count):
        gate = terrain.gates[index]
        gate.x = terrain.width - gate.x if east_west else gate.x
        gate.y = terrain.depth - gate.y if north_south else gate.y


@kernel
def _transpose_terrain(terrain: Terrain) -> None:
    terrain.width, terrain.depth = terrain.depth, terrain.width
    for index in range(terrain.wall_count):
        wall = terrain.walls[index]
        wall.west, wall.south, wall.east, wall.north = wall.south, wall.west, wall.north, wall.east
    for index in range(terrain.gate_count):
        gate = terrain.gates[index]
        gate.x, gate.y = gate.y, gate.x


@kernel
def _insert_finish_line(terrain: Terrain, lane_width: int) -> None:
    """Insert a gate just past the middle of the longest sector, and renumber the gates so that it is gate 0."""
    measure_lap(terrain)
    corner_count, longest_index, original_gates = terrain.gate_count, 0, allocate_terrain().gates
    for index in range(corner_count):
        gate = terrain.gates[index]
        original_gates[index] = gate
        if gate.length > terrain.gates[longest_index].length:
            longest_index = index
    longest_straight = terrain.gates[longest_index]
    sector_distance = min(longest_straight.length // 2 + 2 * INCH, longest_straight.length - lane_width // 2)
    x, y, _ = compute_point_at_progress(terrain, longest_straight.start_distance + sector_distance, 0)
    terrain.gate_count = 0
    _add_gate(terrain, x, y)
    for offset in range(1, corner_count + 1):
        index = (longest_index + offset) % corner_count
        _add_gate(terrain, original_gates[index].x, original_gates[index].y)


@kernel
def _generate_grid(terrain: Terrain, lane_width: int) -> None:
    finish_gate, slots_per_row = terrain.gates[0], lane_width // (2 * MAX_MODEL_RADIUS)
    heading = find_nearest_heading(finish_gate.direction_x, finish_gate.direction_y)
    terrain.slot_count = MAX_PLAYERS
    for index in range(MAX_PLAYERS):
        back_offset = (2 * (index // slots_per_row) + 1) * MAX_MODEL_RADIUS
        left_offset = (slots_per_row - 1 - 2 * (index % slots_per_row)) * MAX_MODEL_RADIUS
        slot = terrain.grid[index]
        slot.x = finish_gate.x - back_offset * get_step_x(heading) - left_offset * get_step_y(heading)
        slot.y = finish_gate.y - back_offset * get_step_y(heading) + left_offset * get_step_x(heading)
        slot.heading = heading


@kernel
def _place_tokens(terrain: Terrain, context: StepContext, lane_width: int) -> None:
    """Place `TOKEN_KINDS` in random order at even intervals, moving each token forward until it fits."""
    token_count = len(TOKEN_KINDS)
    remaining_kinds = (1 << token_count) - 1
    star_x, star_y, _ = compute_point_at_progress(terrain, -STAR_START_OFFSET, 0)
    for token_index in range(token_count):
        kind_index = find_nth_bit(remaining_kinds, roll_index(context, token_count - token_index))
        remaining_kinds ^= 1 << kind_index
        token_kind = TOKEN_KINDS[kind_index]
        is_wide = (
            token_kind == TokenKind.PIT_ZONE or token_kind == TokenKind.ROUGH_GROUND or token_kind == TokenKind.DUST
        )
        radius = 3 * INCH // 2 if is_wide else INCH
        progress, lateral_index = (
            3 * INCH + token_index * (terrain.lap_length - 12 * INCH) // token_count,
            roll_index(context, 4),
        )
        for attempt_index in range(4 * terrain.lap_length // INCH):
            left_offset = (2 * ((lateral_index + attempt_index) & 3) - 3) * (lane_width // 2 - radius) // 3
            x, y, _ = compute_point_at_progress(terrain, progress + attempt_index // 4 * INCH, left_offset)
            if _can_place_token(terrain, token_kind, x, y, radius) and not discs_overlap(
                x - star_x, y - star_y, radius + MAX_MODEL_RADIUS
            ):
                add_token(terrain, token_kind, x, y, radius, TRACK_OWNER)
                break


@kernel
def _can_place_token(terrain: Terrain, token_kind: TokenKind, x: int, y: int, radius: int) -> bool:
    for index in range(terrain.token_count - 1, -1, -1):  # newer tokens are more likely to be near
        token = terrain.tokens[index]
        min_gap = MIN_PASSAGE_WIDTH if has_bit(HAZARD_KINDS, token.kind) and has_bit(HAZARD_KINDS, token_kind) else 0
        if discs_overlap(token.x - x, token.y - y, token.radius + radius + min_gap):
            return False
    is_free = is_disc_clear(terrain, x, y, radius)
    for index in range(MAX_PLAYERS):
        is_free &= not discs_overlap(terrain.grid[index].x - x, terrain.grid[index].y - y, radius + MIN_PASSAGE_WIDTH)
    return is_free
