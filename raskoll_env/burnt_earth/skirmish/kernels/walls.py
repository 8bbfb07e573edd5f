"""Tests against all the field's walls at once, with one SIMD lane for each wall."""

from typing import Any, NamedTuple

from raskoll_env.burnt_earth.kernels.terrain import Terrain
from raskoll_env.burnt_earth.skirmish.state import MAX_FIELD_WALLS
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.simd import SimdVector, load_field, pack_lane_bits

FIELD_WALL_BITS = (1 << MAX_FIELD_WALLS) - 1  # masking with a constant lets LLVM drop the other lanes


class WallVectors(NamedTuple):
    """The fields of `Wall`, as vectors whose lane `i` is wall `i`."""

    west: SimdVector
    south: SimdVector
    east: SimdVector
    north: SimdVector


@kernel
def load_walls(terrain: Terrain) -> Any:
    """Return the `WallVectors` of `terrain`, which a kernel without branches accepts in place of a `Wall`."""
    walls = terrain.walls
    return WallVectors(
        load_field(walls, "west", 0, MAX_FIELD_WALLS),
        load_field(walls, "south", 0, MAX_FIELD_WALLS),
        load_field(walls, "east", 0, MAX_FIELD_WALLS),
        load_field(walls, "north", 0, MAX_FIELD_WALLS),
    )


@kernel
def pack_wall_bits(terrain: Terrain, condition: SimdVector) -> int:
    """Return the bit set of the walls of `terrain` in whose lanes `condition` is true."""
    return pack_lane_bits(condition) & FIELD_WALL_BITS & (1 << terrain.wall_count) - 1
