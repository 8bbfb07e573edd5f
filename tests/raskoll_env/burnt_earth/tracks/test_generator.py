"""The random circuit generator."""

from collections import Counter

import numpy as np
import pytest

from raskoll_env.burnt_earth.kernels.terrain import TokenKind
from tests.raskoll_env.burnt_earth import reference_geometry
from tests.raskoll_env.burnt_earth.track_builders import (
    generate_circuits,
    get_shipped_track,
    pack_terrain,
    unpack_terrain,
)

SEED_COUNT = 20_000


@pytest.fixture(scope="module")
def generated_circuits():
    return generate_circuits(SEED_COUNT)


@pytest.fixture(scope="module")
def terrains(generated_circuits):
    return generated_circuits[0]


@pytest.fixture(scope="module")
def sampled_records(terrains):
    """Up to 50 circuits of each wall count, so that rare shapes are included."""
    wall_counts = terrains["wall_count"]
    seeds = [seed for wall_count in np.unique(wall_counts) for seed in np.flatnonzero(wall_counts == wall_count)[:50]]
    return [terrains[seed : seed + 1] for seed in seeds]


@pytest.fixture(scope="module")
def tracks(sampled_records):
    return [unpack_terrain(row) for row in sampled_records]


def test_generated_circuit_passes_validation_and_repacks_identically(sampled_records, tracks):
    for row, track in zip(sampled_records, tracks, strict=True):
        assert bytes(pack_terrain(track)) == row.tobytes()


def test_generated_circuit_has_standard_tokens_and_full_grid(terrains):
    oval_tokens = sorted(
        (TokenKind[token.kind.upper()], token.radius * 100) for token in get_shipped_track("oval").tokens
    )
    assert set(terrains["slot_count"]) == {8}
    assert set(terrains["token_count"]) == {len(oval_tokens)}
    tokens = np.sort(terrains["tokens"][["kind", "radius"]][:, : len(oval_tokens)])
    assert (tokens == tokens[0]).all()
    assert tokens[0].tolist() == oval_tokens


def test_generator_rolls_at_most_42_dice(generated_circuits):
    assert 0 < generated_circuits[1].max() <= 42


def test_shortest_lap_length_is_within_bounds(tracks):
    lap_lengths = [reference_geometry.measure_shortest_lap(track) for track in tracks[::10]]
    assert 55 <= min(lap_lengths) < max(lap_lengths) <= 72


def test_generated_circuit_has_hazard_free_route(tracks):
    assert all(reference_geometry.has_clear_route(track) for track in tracks[::4])


def test_generated_tokens_avoid_walls_and_start_positions(tracks):
    for track in tracks:
        assert reference_geometry.is_star_start_clear(track)
        for token in track.tokens:
            assert reference_geometry.measure_clearance(track, *token.at) >= token.radius - 1e-9
            assert min(np.hypot(x - token.at[0], y - token.at[1]) for x, y, _ in track.grid) > 2


def test_generated_circuits_have_distinct_walls_and_sizes(terrains):
    assert len({walls.tobytes() for walls in terrains["walls"]}) > SEED_COUNT * 0.7
    assert len(set(zip(terrains["width"], terrains["depth"], strict=True))) > 300


def test_generated_circuits_cover_all_start_headings_and_directions(tracks):
    start_counts = Counter((track.grid[0][2], reference_geometry.compute_bend_angles(track).sum()) for track in tracks)
    assert set(start_counts) == {(heading, total_turn) for heading in "NESW" for total_turn in (-360, 360)}
    assert min(start_counts.values()) > len(tracks) / 16


def test_generated_circuits_include_reverse_bend_patterns(tracks):
    """A shape is identified by its bends against the direction of the lap."""
    bend_angles = map(reference_geometry.compute_bend_angles, tracks)
    reverse_bends = {tuple(abs(lap_angles[lap_angles * lap_angles.sum() < 0])) for lap_angles in bend_angles}
    assert reverse_bends >= {(), (90,), (45,), (90, 90), (45, 45), (90, 90, 90)}
