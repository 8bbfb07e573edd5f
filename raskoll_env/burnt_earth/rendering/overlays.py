"""Overlays for the events of a step: trails, shots, cones and blasts. Points are in inches."""

from collections.abc import Sequence
from math import dist

from raskoll_env.burnt_earth.rendering.scene import ScenePoint
from raskoll_env.burnt_earth.rendering.viewport import Viewport
from raskoll_env.core.presentation.picture import Layer
from raskoll_env.rendering.palette import DARK_RED, GOLD, OUTLINE_COLOR, PRIMARY_TEXT
from raskoll_env.rendering.svg import build_group, draw_circle, draw_line, draw_path, translate_group
from raskoll_env.rendering.symbols import BURST_ICON

FLAME_COLOR = "#f2701d"


def draw_trail(viewport: Viewport, trail_points: Sequence[ScenePoint], color: str) -> Layer:
    """Return a layer with a model's path through `trail_points`, with a dot at the start."""
    path_data, width = viewport.format_path(trail_points), max(viewport.scale / 5, 2)
    start_marker = draw_circle(
        *viewport.to_pixels(trail_points[0]), width, fill=color, stroke=OUTLINE_COLOR, stroke_width=1.2
    )
    line_markup = draw_line(path_data, OUTLINE_COLOR, width + 2.5), draw_line(path_data, color, width)
    return viewport.draw_overlay(trail_points, width + 2, *line_markup, start_marker)


def draw_shot_line(path_data: str, is_hit: bool) -> str:
    """Return the markup of a line along `path_data`: solid for a `is_hit` and dotted for a miss."""
    dash_pattern = None if is_hit else "1 8"
    return draw_line(path_data, OUTLINE_COLOR, 5.5, dash_pattern) + draw_line(
        path_data, GOLD if is_hit else PRIMARY_TEXT, 3, dash_pattern
    )


def draw_shot(viewport: Viewport, start_point: ScenePoint, end_point: ScenePoint, is_hit: bool) -> Layer:
    """Return a layer with a shot from `start_point` to `end_point`."""
    return viewport.draw_overlay(
        [start_point, end_point], 4, draw_shot_line(viewport.format_path([start_point, end_point]), is_hit)
    )


def compute_cone_corners(
    center: ScenePoint,
    target_point: ScenePoint,
    radius: float,
    cone_length: float,
    start_width: float,
    end_width: float,
) -> list[ScenePoint]:
    """Return the corners of a cone template from the edge of the disc at `center` towards `target_point`."""
    direction = (complex(*target_point) - complex(*center)) / (dist(center, target_point) or 1)
    local_corners = (0, start_width), (cone_length, end_width), (cone_length, -end_width), (0, -start_width)
    cone_corners = (
        complex(*center) + direction * complex(radius + distance, width / 2) for distance, width in local_corners
    )
    return [(corner.real, corner.imag) for corner in cone_corners]


def draw_flame(path_data: str) -> str:
    """Return the markup of the polygon `path_data`, filled as flame."""
    return draw_path(path_data + "Z", fill=FLAME_COLOR, fill_opacity=0.5, stroke=DARK_RED, stroke_width=2)


def draw_cone(viewport: Viewport, cone_corners: Sequence[ScenePoint]) -> Layer:
    """Return a layer with a cone template that has `cone_corners`."""
    return viewport.draw_overlay(cone_corners, 3, draw_flame(viewport.format_path(cone_corners)))


def draw_blast(viewport: Viewport, center_point: ScenePoint, radius: float) -> Layer:
    """Return a layer with a blast of `radius` inches at `center_point`."""
    pixel_radius = abs(radius) * viewport.scale
    ring_markup = (draw_circle(*viewport.to_pixels(center_point), pixel_radius * fraction) for fraction in (0.65, 0.3))
    rim_markup = draw_circle(
        *viewport.to_pixels(center_point), pixel_radius, stroke=DARK_RED, stroke_width=2, stroke_dasharray="7 4"
    )
    return viewport.draw_overlay(
        [center_point], pixel_radius + 2, build_group(rim_markup, *ring_markup, fill=FLAME_COLOR, fill_opacity=0.28)
    )


def draw_impact(viewport: Viewport, attacker: ScenePoint, target_point: ScenePoint) -> Layer:
    """Return a layer with the flash of a ram or melee, midway between `attacker` and `target_point`."""
    center_point = (attacker[0] + target_point[0]) / 2, (attacker[1] + target_point[1]) / 2
    return viewport.draw_overlay([center_point], 13, translate_group(*viewport.to_pixels(center_point), BURST_ICON))
