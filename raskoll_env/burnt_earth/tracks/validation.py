"""Checks that a track can be driven, made by running the game's kernels in plain Python."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, combinations, pairwise, product

from raskoll_env.burnt_earth.conversion import to_inches
from raskoll_env.burnt_earth.kernels.circuit import get_next_gate, get_previous_gate, locate_on_circuit
from raskoll_env.burnt_earth.kernels.geometry import (
    INCH,
    UNIT_VECTOR_LENGTH,
    discs_overlap,
    get_step_x,
    get_step_y,
    is_segment_near_point,
    is_within_distance,
)
from raskoll_env.burnt_earth.kernels.terrain import (
    MAX_MODEL_RADIUS,
    GridSlot,
    Terrain,
    count_clear_steps,
    has_line_of_sight,
    is_disc_clear,
)

MIN_MODEL_RADIUS = INCH // 2  # a gap that a disc of this radius can pass is open
MIN_LAP_LENGTH = 40 * INCH
MAX_PROGRESS_JUMP = 20 * INCH  # progress that one lattice step across the inside of a corner may gain
MAX_PROGRESS_ERROR = 12 * INCH  # inside a rounded corner, progress depends slightly on the path taken
MIN_BEND_COSINE = -0.72  # slightly over 135 degrees

LatticePoint = tuple[int, int]
ClearSegment = list[LatticePoint]  # collinear points with no wall between them

_RIG_SIZE_TEXT = f"a rig {to_inches(2 * MAX_MODEL_RADIUS):g} inches across"


def validate_terrain(terrain: Terrain) -> None:
    """Raise `ValueError` with the track key and the cause if `terrain` cannot be driven."""
    grid_points = [_get_slot_point(terrain.grid[index]) for index in range(terrain.slot_count)]
    _validate_grid(terrain, grid_points)
    if terrain.gate_count:
        _validate_reference_line(terrain)
    _validate_reachability(terrain, grid_points)
    if terrain.gate_count:
        _validate_start(terrain, grid_points, _validate_progress(terrain, grid_points))


def _get_slot_point(slot: GridSlot) -> LatticePoint:
    return slot.x, slot.y


def _format_point(point: LatticePoint) -> str:
    return f"[{to_inches(point[0]):g}, {to_inches(point[1]):g}]"


def _validate_grid(terrain: Terrain, grid_points: list[LatticePoint]) -> None:
    if not grid_points:
        raise ValueError("grid: there are no slots")
    for index, slot in enumerate(grid_points):
        if not is_disc_clear(terrain, *slot, MAX_MODEL_RADIUS):
            raise ValueError(
                f"grid.{index}: a wall or the edge leaves no room at {_format_point(slot)} for {_RIG_SIZE_TEXT}"
            )
    for from_point, to_point in combinations(grid_points, 2):
        if discs_overlap(from_point[0] - to_point[0], from_point[1] - to_point[1], 2 * MAX_MODEL_RADIUS):
            raise ValueError(
                f"grid: {_format_point(from_point)} and {_format_point(to_point)} overlap for {_RIG_SIZE_TEXT}"
            )


def _validate_reference_line(terrain: Terrain) -> None:
    walls = [terrain.walls[index] for index in range(terrain.wall_count)]
    wall_corners = [corner for wall in walls for corner in product((wall.west, wall.east), (wall.south, wall.north))]
    for index in range(terrain.gate_count):
        gate, next_gate = terrain.gates[index], terrain.gates[get_next_gate(terrain, index)]
        x, y, dx, dy = gate.x, gate.y, next_gate.x - gate.x, next_gate.y - gate.y
        start_text, end_text = _format_point((x, y)), _format_point((x + dx, y + dy))
        if not is_disc_clear(terrain, x, y, MAX_MODEL_RADIUS):
            raise ValueError(f"gates.{index}: a wall or the edge leaves no room at {start_text} for {_RIG_SIZE_TEXT}")
        if not has_line_of_sight(terrain, x, y, dx, dy):
            raise ValueError(f"gates.{index}: the line from {start_text} to {end_text} hits a wall")
        if any(
            is_segment_near_point(corner[0] - x, corner[1] - y, dx, dy, MAX_MODEL_RADIUS) for corner in wall_corners
        ):
            raise ValueError(
                f"gates.{index}: the line from {start_text} to {end_text} is too near a wall for {_RIG_SIZE_TEXT}"
            )
        bend_cosine = gate.direction_x * next_gate.direction_x + gate.direction_y * next_gate.direction_y
        if bend_cosine < MIN_BEND_COSINE * UNIT_VECTOR_LENGTH * UNIT_VECTOR_LENGTH:
            raise ValueError(
                f"gates.{get_next_gate(terrain, index)}: the line doubles back at {end_text}; "
                "give a bend of over 135 degrees two gates"
            )
    if terrain.lap_length < MIN_LAP_LENGTH:
        raise ValueError(
            f"gates: a lap is {to_inches(terrain.lap_length):g} inches; the minimum is {to_inches(MIN_LAP_LENGTH):g}"
        )


def _validate_reachability(terrain: Terrain, grid_points: list[LatticePoint]) -> None:
    finish_point = (terrain.gates[0].x, terrain.gates[0].y)
    start_point, name = (finish_point, "the road") if terrain.gate_count else (grid_points[0], "the first slot")
    clear_segments = _find_clear_segments(
        terrain, _build_lattice(terrain, MAX_MODEL_RADIUS, [start_point, *grid_points]), MAX_MODEL_RADIUS
    )
    reached_points = {start_point, *(point for _, point in _traverse_breadth_first(start_point, clear_segments))}
    for index, slot in enumerate(grid_points):
        if slot not in reached_points:
            raise ValueError(f"grid.{index}: walls cut {_format_point(slot)} off from {name} for {_RIG_SIZE_TEXT}")


def _validate_progress(terrain: Terrain, grid_points: list[LatticePoint]) -> dict[LatticePoint, set[int]]:
    """Check that every straight move gives consistent progress, and return the possible sectors at each point."""

    @cache
    def locate_point(sector: int, point: LatticePoint) -> tuple[int, int]:
        return locate_on_circuit(terrain, 0, sector, *point)[1:]

    finish_point = (terrain.gates[0].x, terrain.gates[0].y)
    mesh_spacing = max(2, max(terrain.width, terrain.depth) // (24 * INCH)) * INCH
    mesh_points = product(range(0, terrain.width, mesh_spacing), range(0, terrain.depth, mesh_spacing))
    clear_segments = _find_clear_segments(
        terrain, _build_lattice(terrain, MIN_MODEL_RADIUS, [finish_point, *grid_points, *mesh_points]), MIN_MODEL_RADIUS
    )
    # The reference sector and progress of a point are those reached by single lattice steps from the finish line.
    reference_locations = {finish_point: (0, 0)}
    for origin, point in _traverse_breadth_first(finish_point, clear_segments):
        reference_locations[point] = locate_point(reference_locations[origin][0], point)

    def compute_gain(previous_progress: int, next_progress: int) -> int:
        return (
            next_progress - previous_progress + terrain.lap_length // 2
        ) % terrain.lap_length - terrain.lap_length // 2

    segments_by_point = defaultdict(list)
    for index, segment in enumerate(clear_segments):
        for point in segment:
            segments_by_point[point].append(index)
        for from_point, to_point in pairwise(segment):
            is_step = from_point in reference_locations and is_within_distance(
                to_point[0] - from_point[0], to_point[1] - from_point[1], mesh_spacing
            )
            if (
                is_step
                and abs(compute_gain(reference_locations[from_point][1], reference_locations[to_point][1]))
                > MAX_PROGRESS_JUMP + mesh_spacing
            ):
                raise _make_shortcut_error(from_point, to_point)

    # Compare every straight move with the reference, from every point and every sector that is possible there.
    sectors: dict[LatticePoint, set[int]] = {point: set() for point in reference_locations}
    queue, visited_points = [(0, finish_point)], set()
    for sector, origin in queue:
        for index in segments_by_point[origin]:
            if (sector, index) in visited_points:
                continue
            visited_points.add((sector, index))
            segment = clear_segments[index]
            expected_gains = [
                *accumulate(
                    (
                        compute_gain(reference_locations[first_point][1], reference_locations[second_point][1])
                        for first_point, second_point in pairwise(segment)
                    ),
                    initial=0,
                )
            ]
            progress = locate_point(sector, origin)[1]
            start_progress = (
                progress
                + compute_gain(progress, reference_locations[origin][1])
                - expected_gains[segment.index(origin)]
            )
            for point, expected_gain in zip(segment, expected_gains, strict=True):
                reached_sector, progress = locate_point(sector, point)
                if abs(progress - start_progress - expected_gain) > MAX_PROGRESS_ERROR:
                    raise _make_shortcut_error(origin, point)
                if reached_sector not in sectors[point]:
                    sectors[point].add(reached_sector)
                    queue.append((reached_sector, point))
    return sectors


def _make_shortcut_error(origin: LatticePoint, point: LatticePoint) -> ValueError:
    return ValueError(
        f"gates: a rig that drives between {_format_point(origin)} and {_format_point(point)} cuts the lap short "
        "or gets a wrong lap position; block the gap with a wall, or make the gates follow the road"
    )


def _validate_start(terrain: Terrain, grid_points: list[LatticePoint], sectors: dict[LatticePoint, set[int]]) -> None:
    for index, slot in enumerate(grid_points):
        lap, sector, progress = locate_on_circuit(terrain, -1, get_previous_gate(terrain, 0), *slot)
        if lap != -1 or sector not in sectors.get(slot, ()) or progress < -terrain.lap_length // 2:
            raise ValueError(f"grid.{index}: {_format_point(slot)} is not just behind the finish line")


def _build_lattice(terrain: Terrain, radius: int, required_points: list[LatticePoint]) -> list[LatticePoint]:
    """Return the lattice points where a disc of `radius` fits.

    The lattice lines pass through `required_points` and along every wall, so that they enter every gap.
    """
    x_coordinates = {radius, terrain.width - radius, *(x for x, _ in required_points)}
    y_coordinates = {radius, terrain.depth - radius, *(y for _, y in required_points)}
    for index in range(terrain.wall_count):
        wall = terrain.walls[index]
        x_coordinates |= {wall.west - radius, wall.east + radius}
        y_coordinates |= {wall.south - radius, wall.north + radius}
    return [
        point
        for point in product(sorted(x_coordinates), sorted(y_coordinates))
        if is_disc_clear(terrain, *point, radius)
    ]


def _find_clear_segments(terrain: Terrain, lattice_points: list[LatticePoint], radius: int) -> list[ClearSegment]:
    """Return every maximal straight move through `lattice_points`, which must be sorted by x and then y."""
    clear_segments = []
    for heading in (0, 1, 2, 7):  # the headings that follow the sort order
        step_x, step_y = get_step_x(heading), get_step_y(heading)
        points_by_line = defaultdict(list)
        for x, y in lattice_points:
            points_by_line[y * step_x - x * step_y].append((x, y))
        for line_points in points_by_line.values():
            while len(line_points) > 1:
                x, y = line_points[0]
                clear_steps = count_clear_steps(terrain, x, y, heading, radius)
                clear_segments.append(
                    [point for point in line_points if max(point[0] - x, abs(point[1] - y)) <= clear_steps]
                )
                del line_points[: len(clear_segments[-1])]
    return clear_segments


def _traverse_breadth_first(
    start_point: LatticePoint, clear_segments: list[ClearSegment]
) -> Iterator[tuple[LatticePoint, LatticePoint]]:
    """Yield (parent, point) for each point that is reachable from `start_point` along `clear_segments`."""
    neighbors = defaultdict(list)
    for segment in clear_segments:
        for from_point, to_point in pairwise(segment):
            neighbors[from_point].append(to_point)
            neighbors[to_point].append(from_point)
    queue, visited_points = [start_point], {start_point}
    for origin in queue:
        for point in neighbors[origin]:
            if point not in visited_points:
                visited_points.add(point)
                queue.append(point)
                yield origin, point
