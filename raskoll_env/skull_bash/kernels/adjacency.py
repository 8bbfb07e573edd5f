"""Distances and adjacency for all Bashers at once, on SIMD byte vectors.

A caller loads the Bashers once and then makes many queries, each of a few instructions.
"""

from raskoll_env.core.jit.records import Row, inlined_kernel, kernel
from raskoll_env.core.jit.simd import (
    SimdVector,
    get_byte_lane_indices,
    load_byte_field,
    load_bytes,
    pack_lane_bits,
    select_where,
    shuffle_lanes,
)
from raskoll_env.core.kernel.bits import has_bit
from raskoll_env.skull_bash.kernels.grid import (
    COLUMN_BITS,
    NO_SQUARE,
    ROW_MASK,
    compute_offset_distance,
    get_column,
    get_row,
)
from raskoll_env.skull_bash.state import MAX_TEAM_SIZE, BasherVectors, PitState, Rules, get_team_bits, get_team_indices


@inlined_kernel
def load_bashers(state: PitState) -> BasherVectors:
    """Return the fields of all Bashers. LLVM drops those that the caller does not read."""
    bashers = state.bashers
    spare_columns = select_where(get_byte_lane_indices() < 2 * MAX_TEAM_SIZE, 0, get_column(NO_SQUARE))
    return BasherVectors(
        get_column(load_byte_field(bashers, "square")) | spare_columns,
        load_byte_field(bashers, "square", COLUMN_BITS) & ROW_MASK,
        load_byte_field(bashers, "status"),
        load_byte_field(bashers, "archetype"),
        load_byte_field(bashers, "tokens"),
        load_byte_field(bashers, "activated"),
        load_byte_field(bashers, "guarding"),
        load_byte_field(bashers, "recovering"),
        load_byte_field(bashers, "skill_used"),
    )


@kernel
def look_up_stats(archetype_column: Row[int], archetype_indices: SimdVector) -> SimdVector:
    """Return the element of `archetype_column`, a field of `ArchetypeColumns`, for each of `archetype_indices`."""
    return shuffle_lanes(load_bytes(archetype_column), archetype_indices)


@kernel
def compute_distances(rules: Rules, bashers: BasherVectors, square: int) -> SimdVector:
    """Return each Basher's distance from `square`. It is at least 20 for a Basher that is not in play."""
    return compute_offset_distance(rules.is_hex, bashers.column - get_column(square), bashers.row - get_row(square))


@kernel
def find_adjacent_bashers(rules: Rules, bashers: BasherVectors, square: int) -> int:
    """Return the bit set of the Bashers of both sides next to `square`."""
    return pack_lane_bits(compute_distances(rules, bashers, square) == 1)


@kernel
def find_adjacent_enemies(state: PitState, rules: Rules, side: int, square: int) -> int:
    """Return the bit set of the unstunned enemies of `side` next to `square`."""
    bashers = load_bashers(state)
    unstunned_enemies = pack_lane_bits(bashers.tokens == 0) & get_team_bits(rules, 1 - side)
    return find_adjacent_bashers(rules, bashers, square) & unstunned_enemies


@kernel
def find_engaged_bashers(state: PitState, rules: Rules, bashers: BasherVectors, threats: int) -> tuple[int, int]:
    """Return the bit sets of the Bashers next to an enemy, and of those next to an enemy in `threats`."""
    engaged = threatened = 0
    for basher_index in get_team_indices(rules, 0):
        enemies = find_adjacent_bashers(rules, bashers, state.bashers[basher_index].square) & get_team_bits(rules, 1)
        if enemies:
            engaged |= enemies | 1 << basher_index
            threatened |= enemies * has_bit(threats, basher_index) | (enemies & threats != 0) << basher_index
    return engaged, threatened


@kernel
def find_outnumbered_bashers(state: PitState, rules: Rules) -> int:
    """Return the bit set of the Bashers next to two or more enemies."""
    bashers, engaged, outnumbered = load_bashers(state), 0, 0
    for basher_index in get_team_indices(rules, 0):
        enemies = find_adjacent_bashers(rules, bashers, state.bashers[basher_index].square) & get_team_bits(rules, 1)
        outnumbered |= enemies & engaged | (enemies & (enemies - 1) != 0) << basher_index
        engaged |= enemies
    return outnumbered
