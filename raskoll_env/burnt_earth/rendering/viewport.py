"""The transform from table inches to picture pixels, and the drawing of the terrain."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count, pairwise
from math import atan2, ceil, degrees, dist, floor
from random import Random
from typing import NamedTuple, Self

from raskoll_env.burnt_earth.rendering.scene import ScenePoint, SceneToken, SceneTrack
from raskoll_env.burnt_earth.rendering.tokens import FIGURE_RADIUS, SAND_COLOR, draw_token
from raskoll_env.core.presentation.picture import Layer, Sprite
from raskoll_env.rendering import panels
from raskoll_env.rendering.glyphs import build_sprite, draw_text
from raskoll_env.rendering.palette import OUTLINE_COLOR, PRIMARY_TEXT, SECONDARY_TEXT
from raskoll_env.rendering.svg import (
    Point,
    build_group,
    build_pointer_target,
    draw_circle,
    draw_line,
    draw_rect,
    format_number,
    translate_group,
)
from raskoll_env.rendering.symbols import build_centered_sprite

BORDER_WIDTH = 18  # pixels around the table, which hold the rulers
MAX_SCALE = 36  # pixels per inch
PIECE_OVERHANG = 1.75  # half the side of a piece's sprite, in radii
JUNK_COLORS = ("#9a5a34", "#7b4a2e", "#6c6a66", "#85796a", "#3f4a4e", "#a06f3a")
MAX_JUNK_PIECES = 150  # decorations on one wall


class Box(NamedTuple):
    """A rectangle of the picture, in pixels."""

    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True)
class Viewport:
    """A track's position and scale in the picture. North is up."""

    track: SceneTrack
    scale: float  # pixels per inch
    left: int = 0
    top: int = 0

    @classmethod
    def fit_to_box(cls, track: SceneTrack, bounding_box: Box) -> Self:
        """Return the largest viewport of `track` that fits, centered in `bounding_box`."""
        scale_x, scale_y = (
            (bounding_box.width - 2 * BORDER_WIDTH) / track.width,
            (bounding_box.height - 2 * BORDER_WIDTH) / track.depth,
        )
        viewport = cls(track, floor(4 * min(scale_x, scale_y, MAX_SCALE)) / 4)
        margins = bounding_box.width - viewport.width, bounding_box.height - viewport.height
        return replace(viewport, left=bounding_box.left + margins[0] // 2, top=bounding_box.top + margins[1] // 2)

    @property
    def width(self) -> int:
        """The width in pixels, including the border."""
        return ceil(self.track.width * self.scale) + 2 * BORDER_WIDTH

    @property
    def height(self) -> int:
        """The height in pixels, including the border."""
        return ceil(self.track.depth * self.scale) + 2 * BORDER_WIDTH

    def to_pixels(self, point: Sequence[float]) -> Point:
        """Convert `point` from table inches to picture pixels."""
        x, y = point[0] * self.scale, (self.track.depth - point[1]) * self.scale
        return round(self.left + BORDER_WIDTH + x, 1), round(self.top + BORDER_WIDTH + y, 1)

    def format_path(self, points: Iterable[Sequence[float]]) -> str:
        """Return SVG path data through `points`, which are in inches."""
        return "M" + " ".join(f"{format_number(x)} {format_number(y)}" for x, y in map(self.to_pixels, points))

    def draw_piece(self, point: ScenePoint, markup: str, radius: float, overhang: float = PIECE_OVERHANG) -> Layer:
        """Return a layer with the figure or token `markup` at `point`, scaled to `radius` inches."""
        x, y = self.to_pixels(point)
        half_size = ceil(overhang * radius * self.scale)
        piece_sprite = build_centered_sprite(markup, half_size, radius * self.scale / FIGURE_RADIUS)
        return Layer(round(x) - half_size, round(y) - half_size, piece_sprite)

    def draw_overlay(self, points: Sequence[ScenePoint], pixel_margin: float, *markup: str) -> Layer:
        """Return a layer of `markup` in picture pixels, clipped to the table and `pixel_margin` around `points`."""
        x_coordinates, y_coordinates = zip(*map(self.to_pixels, points), strict=True)
        left_x, top_y = (
            max(floor(min(x_coordinates) - pixel_margin), self.left),
            max(floor(min(y_coordinates) - pixel_margin), self.top),
        )
        width = max(min(ceil(max(x_coordinates) + pixel_margin), self.left + self.width) - left_x, 1)
        height = max(min(ceil(max(y_coordinates) + pixel_margin), self.top + self.height) - top_y, 1)
        # The nested <svg> clips the markup in both browsers and raster output.
        view_box = f'viewBox="{left_x} {top_y} {width} {height}" width="{width}" height="{height}"'
        return Layer(left_x, top_y, build_sprite(width, height, f"<svg {view_box}>", *markup, "</svg>"))

    def draw_terrain(self, tokens: Sequence[SceneToken]) -> Iterator[Layer]:
        """Yield the table with its walls, then `tokens` from the largest to the smallest."""
        yield Layer(self.left, self.top, _draw_background(self.track, self.scale))
        for scene_token in sorted(tokens, key=lambda scene_token: -scene_token.radius):
            yield self.draw_piece(scene_token.at, draw_token(scene_token.kind), scene_token.radius, 1.02)


def _is_open_terrain(track: SceneTrack, point: complex) -> bool:
    x, y = point.real, point.imag
    is_in_wall = any(west <= x <= east and south <= y <= north for west, south, east, north in track.walls)
    return 0 <= x <= track.width and 0 <= y <= track.depth and not is_in_wall


def _compute_direction(start_point: ScenePoint, end_point: ScenePoint) -> complex:
    return (complex(*end_point) - complex(*start_point)) / (dist(start_point, end_point) or 1)


def _draw_finish_line(viewport: Viewport) -> str:
    """Return a checkered line through gate 0 that extends to a wall or the edge on each side."""
    track, gates = viewport.track, viewport.track.gates
    normal = _compute_direction(gates[-1], gates[0]) + _compute_direction(gates[0], gates[1])
    center, cross_step, end_points = complex(*gates[0]), 0.1j * normal / (abs(normal) or 1) or 0.1j, []
    for step_vector in (cross_step, -cross_step):
        end_point = (
            next(point for index in count(1) if not _is_open_terrain(track, point := center + index * step_vector))
            - step_vector
        )
        end_points.append((end_point.real, end_point.imag))
    (x0, y0), (x1, y1), square_size = (
        viewport.to_pixels(end_points[0]),
        viewport.to_pixels(end_points[1]),
        viewport.scale / 3,
    )
    line_length = dist((x0, y0), (x1, y1))
    square_count = max(round(line_length / square_size), 1)
    square_width = line_length / square_count
    dark_squares = (
        draw_rect(index * square_width, -square_size * (index % 2), square_width, square_size, fill=OUTLINE_COLOR)
        for index in range(square_count)
    )
    line_markup = draw_rect(0, -square_size, line_length, 2 * square_size, fill=PRIMARY_TEXT)
    angle = degrees(atan2(y1 - y0, x1 - x0))
    return build_pointer_target(
        "finish", "The finish line", translate_group(x0, y0, line_markup, *dark_squares, rotation=angle)
    )


def _draw_road(viewport: Viewport) -> Iterator[str]:
    """Yield the reference line, chevrons in the driving direction and the finish line."""
    gates = viewport.track.gates
    yield draw_line(viewport.format_path(gates) + "Z", "#cba76a", 3 * viewport.scale)
    for start_point, end_point in pairwise((*gates, gates[0])):
        direction, chevron_count = (
            _compute_direction(start_point, end_point),
            min(round(dist(start_point, end_point) / 5), 24),
        )
        for chevron_index in range(chevron_count):
            point = (
                complex(*start_point) + direction * dist(start_point, end_point) * (chevron_index + 0.5) / chevron_count
            )
            chevron = draw_line("M-6-11 5 0-6 11", "#ecd6a6", 5)
            angle = -degrees(atan2(direction.imag, direction.real))
            yield translate_group(
                *viewport.to_pixels((point.real, point.imag)), chevron, scale=viewport.scale / 24, rotation=angle
            )
    yield _draw_finish_line(viewport)


def _draw_wall(viewport: Viewport, wall: tuple[float, float, float, float], rng: Random) -> str:
    (left_x, top_y), (right_x, bottom_y) = (
        viewport.to_pixels((wall[0], wall[3])),
        viewport.to_pixels((wall[2], wall[1])),
    )
    width, height = max(right_x - left_x, 1), max(bottom_y - top_y, 1)
    plate_size = min(width / 2.2, height / 2.2, 0.9 * viewport.scale)
    debris_markup = []
    for _ in range(min(int(width * height / plate_size**2 / 2), MAX_JUNK_PIECES)):
        x = round(rng.uniform(left_x + plate_size, left_x + width - plate_size))
        y = round(rng.uniform(top_y + plate_size, top_y + height - plate_size))
        plate_length, plate_width = (round(plate_size * rng.uniform(*span)) for span in ((0.9, 1.6), (0.4, 1)))
        if rng.random() < 0.2:
            debris_markup.append(
                draw_circle(x, y, plate_size / 2.4, fill="#3b302a", stroke="#211a17", stroke_width=plate_size / 3)
            )
        else:
            plate_markup = draw_rect(
                -plate_length / 2, -plate_width / 2, plate_length, plate_width, fill=rng.choice(JUNK_COLORS)
            )
            debris_markup.append(translate_group(x, y, plate_markup, rotation=rng.randrange(180)))
    wall_markup = draw_rect(left_x, top_y, width, height, fill="#4a3b32", stroke=OUTLINE_COLOR, stroke_width=2)
    return build_pointer_target(
        "wall", "Junk Wall", wall_markup, build_group(*debris_markup, stroke="#2c221c", opacity=0.75)
    )


def _draw_sand_texture(viewport: Viewport, rng: Random) -> str:
    width, height = viewport.width - 2 * BORDER_WIDTH - 8, viewport.height - 2 * BORDER_WIDTH - 8
    speck_paths = (
        f"M{BORDER_WIDTH + 4 + round(rng.random() * width)} {BORDER_WIDTH + 4 + round(rng.random() * height)}h1"
        for _ in range(width * height // 3000)
    )
    return draw_line("".join(speck_paths), "#bd9a5f", 2)


def _draw_rulers(viewport: Viewport) -> Iterator[str]:
    tick_interval = 2 * ceil(18 / viewport.scale)
    for x in range(0, floor(viewport.track.width) + 1, tick_interval):
        yield draw_text(
            viewport.to_pixels((x, 0))[0], viewport.height - BORDER_WIDTH / 2, str(x), 10, SECONDARY_TEXT, "middle"
        )
    for y in range(tick_interval, floor(viewport.track.depth) + 1, tick_interval):
        yield draw_text(BORDER_WIDTH / 2 + 0.5, viewport.to_pixels((0, y))[1], str(y), 10, SECONDARY_TEXT, "middle")


@lru_cache(maxsize=32)
def _draw_background(track: SceneTrack, scale: float) -> Sprite:
    viewport, rng = Viewport(track, scale), Random(0)  # a fixed seed keeps the decorations the same in every frame
    pixel_size = track.width * scale, track.depth * scale
    view_box = (
        f'viewBox="{BORDER_WIDTH} {BORDER_WIDTH} {pixel_size[0]:g} {pixel_size[1]:g}" '
        f'width="{pixel_size[0]:g}" height="{pixel_size[1]:g}"'
    )
    return build_sprite(
        viewport.width,
        viewport.height,
        panels.draw_board_border(viewport.width, viewport.height),
        draw_rect(BORDER_WIDTH, BORDER_WIDTH, *pixel_size, fill=SAND_COLOR),
        _draw_sand_texture(viewport, rng),
        f'<svg x="{BORDER_WIDTH}" y="{BORDER_WIDTH}" {view_box}>',
        *(_draw_road(viewport) if len(track.gates) > 2 else ()),
        "</svg>",
        *(_draw_wall(viewport, wall, rng) for wall in track.walls),
        *_draw_rulers(viewport),
    )
