"""Floating-point reference geometry that uses none of the game's kernels. Lengths are in inches."""

from itertools import product

import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import dijkstra

RIG_RADIUS = 0.75
HAZARD_KINDS = ("spike_strip", "oil_slick", "rough_ground", "dust")


def measure_distance_to_box(x, y, box):
    """Return the distance from (`x`, `y`) to `box`, which is (west, south, east, north)."""
    west_edge, south_edge, east_edge, north_edge = box
    return np.hypot(x - np.clip(x, west_edge, east_edge), y - np.clip(y, south_edge, north_edge))


def measure_distance_to_segment(x, y, start_point, end_point):
    """Return the distance from (`x`, `y`) to a segment, and the distance from `start_point` to the nearest point."""
    segment_x, segment_y = np.subtract(end_point, start_point)
    segment_length = np.hypot(segment_x, segment_y)
    projection = np.clip(
        ((x - start_point[0]) * segment_x + (y - start_point[1]) * segment_y) / segment_length, 0, segment_length
    )
    fraction = projection / segment_length
    return np.hypot(x - start_point[0] - fraction * segment_x, y - start_point[1] - fraction * segment_y), projection


def measure_clearance(track, x, y):
    """Return the distance from (`x`, `y`) to the nearest wall or edge."""
    edge_distances = [x, y, track.width - x, track.depth - y]
    return np.min(edge_distances + [measure_distance_to_box(x, y, wall) for wall in track.walls], axis=0)


def list_sectors(track):
    """Return the (start, end) points of each sector."""
    return list(zip(track.gates, [*track.gates[1:], track.gates[0]], strict=True))


def compute_bend_angles(track):
    """Return the bend at each gate in degrees, positive to the left."""
    vectors = np.array([complex(*end_point) - complex(*start_point) for start_point, end_point in list_sectors(track)])
    return np.angle(vectors / np.roll(vectors, 1), deg=True).round()


def has_clear_route(track):
    """Return whether a rig can drive from the grid around the infield without touching a hazard."""
    x, y = np.mgrid[0 : track.width : 0.125, 0 : track.depth : 0.125]
    is_free = measure_clearance(track, x, y) >= RIG_RADIUS
    for token in track.tokens:
        if token.kind in HAZARD_KINDS:
            is_free &= np.hypot(x - token.at[0], y - token.at[1]) >= token.radius + RIG_RADIUS
    regions, _ = ndimage.label(is_free)
    road_mask = regions == regions[tuple(round(coordinate * 8) for coordinate in track.grid[0][:2])]
    return ndimage.binary_fill_holes(road_mask)[
        tuple(round(coordinate * 8) for coordinate in find_infield_point(track))
    ]


def find_infield_point(track):
    """Return a point inside the infield wall."""
    west_edge, south_edge, east_edge, north_edge = next(
        wall for wall in track.walls if min(wall) > 0 and wall[2] < track.width and wall[3] < track.depth
    )
    return (west_edge + east_edge) / 2, (south_edge + north_edge) / 2


def measure_shortest_lap(track):
    """Return the shortest lap of a rig, by Dijkstra's algorithm on the visibility graph of the walls' corners."""
    ring_offsets = 1.09 * RIG_RADIUS * np.exp(1j * np.pi * (np.arange(8) + 0.5) / 4)
    corners = [complex(*corner) for wall in track.walls for corner in product(wall[::2], wall[1::2])]
    points = np.add.outer(corners, ring_offsets).ravel()
    points = points[measure_clearance(track, points.real, points.imag) >= RIG_RADIUS]
    vectors = points - points[:, None]
    sample_points = points[:, None, None] + vectors[..., None] * np.linspace(0, 1, 40)
    is_clear = (measure_clearance(track, sample_points.real, sample_points.imag) >= RIG_RADIUS - 0.01).all(axis=-1)
    edge_lengths = np.abs(vectors) * is_clear
    bearings = np.angle(points - complex(*find_infield_point(track)))
    winding_numbers = np.round((bearings[:, None] - bearings) / (2 * np.pi))
    # The graph has three copies, one for each winding number, so a lap is a path between adjacent copies.
    lap_graph = np.block(
        [
            [edge_lengths * (winding_numbers == target_lap - source_lap) for target_lap in range(3)]
            for source_lap in range(3)
        ]
    )
    return dijkstra(lap_graph, indices=range(len(points))).diagonal(len(points)).min()


def is_star_start_clear(track):
    """Return whether no token overlaps a rig on the reference line 18 inches before the finish line."""
    remaining_distance = 18
    for start_point, end_point in reversed(list_sectors(track)):
        if remaining_distance <= (segment_length := np.hypot(*np.subtract(end_point, start_point))):
            point = end_point + np.subtract(start_point, end_point) * remaining_distance / segment_length
            return all(np.hypot(*(point - token.at)) >= token.radius + RIG_RADIUS for token in track.tokens)
        remaining_distance -= segment_length
    return False
