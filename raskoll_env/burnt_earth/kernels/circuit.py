"""Signed progress along a circuit's reference line, in hundredths of an inch.

A sector runs from one gate to the next. Each gate's boundary bisects the angle between its two sectors, so a point
belongs to the nearer sector. The starting grid is behind the finish line, in lap -1.
"""

from raskoll_env.burnt_earth.kernels.geometry import UNIT_BITS, UNIT_VECTOR_LENGTH, compute_distance
from raskoll_env.burnt_earth.kernels.terrain import Gate, Terrain
from raskoll_env.core.jit.records import inlined_kernel, kernel
from raskoll_env.core.jit.simd import pack_lane_bits, select_max, select_min, select_where


@kernel
def measure_lap(terrain: Terrain) -> None:
    """Compute each sector's direction, length and start distance, and `terrain.lap_length`, from the gate positions."""
    terrain.lap_length = 0
    for index in range(terrain.gate_count):
        gate, next_gate = terrain.gates[index], terrain.gates[get_next_gate(terrain, index)]
        dx, dy = next_gate.x - gate.x, next_gate.y - gate.y
        gate.start_distance, gate.length = terrain.lap_length, compute_distance(dx, dy)
        gate.direction_x, gate.direction_y = (
            dx * UNIT_VECTOR_LENGTH // gate.length,
            dy * UNIT_VECTOR_LENGTH // gate.length,
        )
        terrain.lap_length += gate.length


@kernel
def get_next_gate(terrain: Terrain, index: int) -> int:
    """Return the index of the gate after gate `index`, wrapping at the finish line."""
    return index + 1 if index + 1 < terrain.gate_count else 0


@kernel
def get_previous_gate(terrain: Terrain, index: int) -> int:
    """Return the index of the gate before gate `index`, wrapping at the finish line."""
    return index - 1 if index else terrain.gate_count - 1


@kernel
def _get_gate_normal(previous_gate: Gate, gate: Gate) -> tuple[int, int]:
    return previous_gate.direction_x + gate.direction_x, previous_gate.direction_y + gate.direction_y


@inlined_kernel
def _project_past_gate(previous_gate: Gate, gate: Gate, x: int, y: int) -> int:
    """Return a value proportional to the signed distance of (`x`, `y`) past the boundary of `gate`."""
    normal_x, normal_y = _get_gate_normal(previous_gate, gate)
    return (x - gate.x) * normal_x + (y - gate.y) * normal_y


@kernel
def compute_distance_to_gate(terrain: Terrain, index: int, x: int, y: int) -> int:
    """Return the distance, rounded down, from (`x`, `y`) to the boundary of gate `index`. It is negative beyond it."""
    previous_gate, gate = terrain.gates[get_previous_gate(terrain, index)], terrain.gates[index]
    normal_x, normal_y = _get_gate_normal(previous_gate, gate)
    return -_project_past_gate(previous_gate, gate, x, y) // max(compute_distance(normal_x, normal_y), 1)


@inlined_kernel
def _locate_in_sector(terrain: Terrain, sector: int, x: int, y: int) -> tuple[int, int]:
    """Return 1, -1 or 0 if (`x`, `y`) is past, before or inside `sector`, and its distance into the lap."""
    gates, gate = terrain.gates, terrain.gates[sector]
    distance_behind = -_project_past_gate(gates[get_previous_gate(terrain, sector)], gate, x, y)
    # A hairpin's two gate boundaries intersect, so a point can be both before and past the sector.
    is_past = _project_past_gate(gate, gates[get_next_gate(terrain, sector)], x, y) >= select_max(distance_behind, 0)
    sector_distance = ((x - gate.x) * gate.direction_x + (y - gate.y) * gate.direction_y) >> UNIT_BITS
    # Clamped below the sector's length, so that a lap completes only past the finish line.
    lap_distance = gate.start_distance + select_min(select_max(sector_distance, 0), gate.length - 1)
    return select_where(is_past, 1, select_where(distance_behind > 0, -1, 0)), lap_distance


@kernel
def locate_on_circuit(terrain: Terrain, lap: int, sector: int, x: int, y: int) -> tuple[int, int, int]:
    """Return the lap, sector and progress at (`x`, `y`) of a rig that was last in `lap` and `sector`.

    `x` and `y` may be SIMD vectors.
    """
    first_direction, lap_distance = _locate_in_sector(terrain, sector, x, y)
    found_lap, found_sector = 0 * x + lap, 0 * x + sector  # broadcast to the SIMD width of `x`
    for direction in (1, -1):
        is_searching, candidate_lap, candidate_sector = first_direction == direction, lap, sector
        for _ in range(terrain.gate_count):
            if not pack_lane_bits(is_searching):
                break
            lap_change = (candidate_sector + direction == terrain.gate_count) - (candidate_sector + direction < 0)
            candidate_lap, candidate_sector = (
                candidate_lap + lap_change,
                candidate_sector + direction - lap_change * terrain.gate_count,
            )
            next_direction, candidate_distance = _locate_in_sector(terrain, candidate_sector, x, y)
            found_lap, found_sector = (
                select_where(is_searching, candidate_lap, found_lap),
                select_where(is_searching, candidate_sector, found_sector),
            )
            lap_distance, is_searching = (
                select_where(is_searching, candidate_distance, lap_distance),
                is_searching & (next_direction == direction),
            )
    return found_lap, found_sector, found_lap * terrain.lap_length + lap_distance


@kernel
def compute_point_at_progress(terrain: Terrain, progress: int, left_offset: int) -> tuple[int, int, int]:
    """Return the x, y and sector of the point at `progress` that is `left_offset` left of the reference line."""
    lap_distance, sector = progress % terrain.lap_length, 0
    for index in range(terrain.gate_count):
        if terrain.gates[index].start_distance <= lap_distance:
            sector = index
    gate = terrain.gates[sector]
    sector_distance = lap_distance - gate.start_distance
    x = gate.x + (sector_distance * gate.direction_x - left_offset * gate.direction_y) // UNIT_VECTOR_LENGTH
    y = gate.y + (sector_distance * gate.direction_y + left_offset * gate.direction_x) // UNIT_VECTOR_LENGTH
    return x, y, sector
