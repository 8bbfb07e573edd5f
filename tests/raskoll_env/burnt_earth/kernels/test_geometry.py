"""The integer geometry, in hundredths of an inch, against floating point."""

import cmath
import math
from itertools import product
from random import Random

import numpy as np
import pytest

from raskoll_env.burnt_earth.kernels import circuit, geometry, terrain
from raskoll_env.burnt_earth.kernels.geometry import UNREACHABLE_DISTANCE
from raskoll_env.burnt_earth.kernels.terrain import Terrain, TokenKind
from raskoll_env.core.jit.ctypes_records import create_record
from tests.raskoll_env.burnt_earth import reference_geometry
from tests.raskoll_env.burnt_earth.track_builders import CIRCUIT_NAMES, get_shipped_track, pack_terrain

CASE_INDICES = range(2_000)
BEARING_VECTORS = [cmath.rect(1, heading * math.pi / 4) for heading in range(8)]
STEP_VECTORS = [(round(bearing.real), round(bearing.imag)) for bearing in BEARING_VECTORS]


@pytest.fixture
def rng():
    return Random(0)


def sample_offset(probability, max_distance):
    return probability.randint(-max_distance, max_distance), probability.randint(-max_distance, max_distance)


def trace_path(x, y, heading, step_count):
    step_indices = np.arange(step_count + 1)
    return x + step_indices * STEP_VECTORS[heading][0], y + step_indices * STEP_VECTORS[heading][1]


def make_terrain(*boxes):
    terrain_record = create_record(Terrain)
    terrain_record.width, terrain_record.depth, terrain_record.wall_count = 1000, 800, len(boxes)
    for wall, box in zip(terrain_record.walls, boxes, strict=False):
        wall.west, wall.south, wall.east, wall.north = box
    return terrain_record


def sample_box(probability):
    x, y = probability.randint(200, 500), probability.randint(200, 400)
    return x, y, x + probability.randint(1, 300), y + probability.randint(1, 200)


def test_headings_advance_counterclockwise_by_45_degrees():
    assert [(geometry.get_step_x(heading), geometry.get_step_y(heading)) for heading in range(8)] == STEP_VECTORS
    assert (geometry.rotate_heading(7, 2), geometry.rotate_heading(0, -3)) == (1, 5)


def test_distance_round_trips_through_steps_within_one_unit():
    for heading, path_length in product((0, 1), range(6_000)):
        step_count = geometry.distance_to_steps(path_length, heading)
        assert abs(step_count * math.hypot(*STEP_VECTORS[heading]) - path_length) < 1
        assert 0 <= geometry.steps_to_distance(step_count, heading) - path_length <= 1


def test_offset_projections_match_floating_point(rng):
    for _ in CASE_INDICES:
        (dx, dy), heading = sample_offset(rng, 12_000), rng.randrange(8)
        local_offset = complex(dx, dy) / BEARING_VECTORS[heading]
        assert geometry.project_forward(dx, dy, heading) == pytest.approx(local_offset.real, abs=1)
        assert geometry.project_left(dx, dy, heading) == pytest.approx(local_offset.imag, abs=1)
        assert geometry.compute_distance(dx, dy) == math.ceil(math.hypot(dx, dy))
        nearest_bearing = BEARING_VECTORS[geometry.find_nearest_heading(dx, dy)]
        assert abs(cmath.phase(complex(dx, dy) / nearest_bearing)) < math.pi / 8 + 0.01


def test_sweep_stops_at_disc_without_overlap(rng):
    contact_count = 0
    for _ in CASE_INDICES:
        (dx, dy), heading, radius_sum = sample_offset(rng, 300), rng.randrange(8), rng.randint(50, 200)
        if math.hypot(dx, dy) < radius_sum:
            continue
        step_count = geometry.count_steps_to_disc(dx, dy, heading, radius_sum)
        x, y = trace_path(-dx, -dy, heading, min(step_count, 900))
        assert np.hypot(x, y).min() >= radius_sum
        if step_count < UNREACHABLE_DISTANCE:
            contact_count += 1
            last_point, next_point = (x[-1], y[-1]), np.add((x[-1], y[-1]), STEP_VECTORS[heading])
            assert reference_geometry.measure_distance_to_segment(0, 0, last_point, next_point)[0] < radius_sum
            exit_step = geometry.compute_overlap_interval(dx, dy, heading, radius_sum)[1]
            distances = np.hypot(*trace_path(-dx, -dy, heading, exit_step + 5))
            assert distances[exit_step:].min() >= radius_sum
            assert exit_step == step_count + 1 or distances[exit_step - 1] < radius_sum
    assert contact_count > 100


def test_sweep_stops_at_wall_or_edge_without_overlap(rng):
    for _ in CASE_INDICES:
        boxes, radius = [sample_box(rng), sample_box(rng)], rng.randint(25, 100)
        x, y, heading = rng.randint(0, 1000), rng.randint(0, 800), rng.randrange(8)

        def measure_gap(x, y, boxes=boxes):
            to_walls = [reference_geometry.measure_distance_to_box(x, y, box) for box in boxes]
            return np.min([x, y, 1000 - x, 800 - y, *to_walls], axis=0)

        terrain_record = make_terrain(*boxes)
        assert terrain.is_disc_clear(terrain_record, x, y, radius) == (measure_gap(x, y) >= radius)
        if measure_gap(x, y) >= radius:
            x_coordinates, y_coordinates = trace_path(
                x, y, heading, terrain.count_clear_steps(terrain_record, x, y, heading, radius)
            )
            assert measure_gap(x_coordinates, y_coordinates).min() >= radius
            next_step = np.outer(STEP_VECTORS[heading], np.linspace(0, 1, 50))
            assert measure_gap(x_coordinates[-1] + next_step[0], y_coordinates[-1] + next_step[1]).min() < radius


@pytest.mark.parametrize("wall_side", [0, 2, 4, 6])
def test_contact_blocks_only_headings_toward_obstacle(wall_side):
    dx, dy = STEP_VECTORS[wall_side]
    wall = make_terrain((400, 300, 600, 500)).walls[0]
    for turn_offset in range(-3, 5):
        heading, expected = (wall_side + turn_offset) % 8, 0 if abs(turn_offset) < 2 else UNREACHABLE_DISTANCE
        assert geometry.count_steps_to_disc(150 * dx, 150 * dy, heading, 150) == expected
        assert terrain.count_steps_to_wall(wall, 500 - 175 * dx, 400 - 175 * dy, heading, 75) == expected


def test_segment_proximity_matches_floating_point(rng):
    for _ in CASE_INDICES:
        point, segment, max_distance = sample_offset(rng, 500), sample_offset(rng, 500), rng.randint(1, 400)
        gap = reference_geometry.measure_distance_to_segment(*point, (0, 0), segment)[0]
        assert geometry.is_segment_near_point(*point, *segment, max_distance) == (gap < max_distance)


def test_wall_blocks_only_intersecting_lines(rng):
    fractions = np.linspace(0, 1, 4_000)
    for _ in CASE_INDICES:
        box, (dx, dy) = sample_box(rng), sample_offset(rng, 600)
        x, y = rng.randint(0, 1000), rng.randint(0, 800)
        gap = reference_geometry.measure_distance_to_box(x + fractions * dx, y + fractions * dy, box).min()
        assert gap > 0 if terrain.has_line_of_sight(make_terrain(box), x, y, dx, dy) else gap < 0.25


def test_joint_between_walls_blocks_line_of_sight():
    assert not terrain.has_line_of_sight(make_terrain((4, 0, 6, 5), (4, 5, 6, 9)), 0, 5, 10, 0)
    assert not terrain.has_line_of_sight(make_terrain((0, 5, 5, 9), (5, 0, 9, 5)), 3, 3, 4, 4)


def test_cone_overlap_matches_floating_point(rng):
    corners = [(0, -75), (600, -200), (600, 200), (0, 75)]
    for _ in CASE_INDICES:
        forward_offset, left_offset = rng.randint(-150, 750), rng.randint(-350, 350)
        is_inside = 0 <= forward_offset <= 600 and abs(left_offset) <= np.interp(forward_offset, (0, 600), (75, 200))
        gap = min(
            reference_geometry.measure_distance_to_segment(
                forward_offset, left_offset, corners[index - 1], corners[index]
            )[0]
            for index in range(4)
        )
        assert geometry.disc_overlaps_cone(forward_offset, left_offset, 75, 600, 150, 400) == (is_inside or gap < 75)


def test_token_overlap_matches_floating_point(rng):
    terrain_record = pack_terrain(track := get_shipped_track("oval"))
    for _ in CASE_INDICES:
        x, y = rng.randint(0, 3600), rng.randint(0, 2400)
        expected_kinds = {
            TokenKind[token.kind.upper()]
            for token in track.tokens
            if math.dist((x, y), np.multiply(token.at, 100)) < token.radius * 100 + 75
        }
        assert terrain.find_overlapping_kinds(terrain_record, x, y, 75) == sum(
            1 << token_kind for token_kind in expected_kinds
        )
        assert {
            token_kind
            for token_kind in TokenKind
            if terrain.find_overlapping_token(terrain_record, token_kind, x, y, 75) >= 0
        } == expected_kinds


def test_add_token_evicts_oldest_non_track_token():
    terrain_record = pack_terrain(get_shipped_track("oval"))
    track_points = [(token.x, token.y) for token in terrain_record.tokens[: terrain_record.token_count]]
    for x in range(40):
        terrain.add_token(terrain_record, TokenKind.OIL_SLICK, x, -50, 100, 0)
    added_points = [(x, 0) for x in range(40)][len(track_points) - terrain.MAX_TOKENS :]
    assert [(token.x, token.y) for token in terrain_record.tokens] == track_points + added_points


def sample_random_walk(probability, terrain_record):
    """Yield the x, y and progress of a rig after each of many random straight moves."""
    x, y, lap, sector = terrain_record.grid[0].x, terrain_record.grid[0].y, -1, terrain_record.gate_count - 1
    for _ in CASE_INDICES:
        heading = probability.randrange(8)
        step_count = probability.randint(0, terrain.count_clear_steps(terrain_record, x, y, heading, 75))
        x, y = x + step_count * STEP_VECTORS[heading][0], y + step_count * STEP_VECTORS[heading][1]
        lap, sector, progress = circuit.locate_on_circuit(terrain_record, lap, sector, x, y)
        yield x, y, progress


@pytest.mark.parametrize("name", CIRCUIT_NAMES)
def test_progress_equals_projection_onto_reference_line(rng, name):
    terrain_record = pack_terrain(track := get_shipped_track(name))
    lines = np.multiply(reference_geometry.list_sectors(track), 100)
    sector_offsets = np.cumsum([0, *(math.dist(*line) for line in lines)])
    for x, y, progress in sample_random_walk(rng, terrain_record):
        gaps, projections = np.transpose(
            [reference_geometry.measure_distance_to_segment(x, y, *line) for line in lines]
        )
        nearest_progress = (sector_offsets[:-1] + projections)[gaps <= gaps.min() + 0.01]
        assert abs(nearest_progress - progress % terrain_record.lap_length).min() <= 2


@pytest.mark.parametrize("name", CIRCUIT_NAMES)
def test_lap_count_matches_winding_number(rng, name):
    terrain_record = pack_terrain(track := get_shipped_track(name))
    x, y, progress = np.transpose(list(sample_random_walk(rng, terrain_record)))
    bearings = np.angle(x + 1j * y - 100 * complex(*reference_geometry.find_infield_point(track)))
    lap_fractions = (np.unwrap(bearings) - bearings[0]) / np.radians(
        reference_geometry.compute_bend_angles(track).sum()
    )
    assert np.ptp(lap_fractions) > 2
    assert abs((progress - progress[0]) / terrain_record.lap_length - lap_fractions).max() < 0.5


def test_recrossing_finish_line_adds_no_progress():
    terrain_record, lap, sector = pack_terrain(get_shipped_track("oval")), -1, 4
    for x in (1900, 1700, 1800, 1000, 2500, 1799):
        lap, sector, progress = circuit.locate_on_circuit(terrain_record, lap, sector, x, 300)
        assert (lap, progress) == (0 if x >= 1800 else -1, x - 1800)


def test_long_reverse_move_from_hairpin_locates_previous_sector():
    terrain_record = pack_terrain(get_shipped_track("oval"))
    assert circuit.locate_on_circuit(terrain_record, 0, 1, 3200, 700) == (0, 1, 1700)
    assert circuit.locate_on_circuit(terrain_record, 0, 1, 1400, 700) == (-1, 4, -400)


@pytest.mark.parametrize("name", CIRCUIT_NAMES)
def test_point_at_progress_round_trips(name):
    terrain_record = pack_terrain(get_shipped_track(name))
    for progress in range(-terrain_record.lap_length + 5, terrain_record.lap_length, 50):
        x, y, sector = circuit.compute_point_at_progress(terrain_record, progress, 0)
        circuit_location = circuit.locate_on_circuit(
            terrain_record, progress // terrain_record.lap_length, sector, x, y
        )[2]
        assert circuit_location == pytest.approx(progress, abs=2)
        lateral_offset = complex(*circuit.compute_point_at_progress(terrain_record, progress, 200)[:2]) - complex(x, y)
        direction = complex(terrain_record.gates[sector].direction_x, terrain_record.gates[sector].direction_y)
        assert lateral_offset == pytest.approx(200j * direction / abs(direction), abs=2)
