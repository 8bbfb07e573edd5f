"""Rendering of the Pit: its cells, its pieces, and overlays for the last step's events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from random import Random

from raskoll_env.core.presentation.picture import Layer, Sprite
from raskoll_env.rendering import panels
from raskoll_env.rendering.glyphs import build_sprite, draw_text
from raskoll_env.rendering.palette import DARK_RED, GOLD, OUTLINE_COLOR, PRIMARY_TEXT, SECONDARY_TEXT
from raskoll_env.rendering.svg import (
    build_group,
    build_pointer_target,
    draw_arrow,
    draw_circle,
    draw_line,
    draw_path,
    draw_polygon,
    draw_rect,
    translate_group,
)
from raskoll_env.rendering.symbols import BURST_ICON, build_centered_sprite
from raskoll_env.skull_bash.rendering import pieces
from raskoll_env.skull_bash.rendering.element_ids import format_square_id
from raskoll_env.skull_bash.rendering.pieces import CELL_SIZE, TEAM_COLORS
from raskoll_env.skull_bash.rendering.scene import (
    BasherId,
    SceneBasher,
    ScenePitEvent,
    ScenePitPosition,
    ScenePitRules,
    Square,
)

BORDER_WIDTH = 26  # pixels; the border holds the coordinates
SAND_COLORS = ("#dcbb80", "#d3b073")
ZONE_COLORS = (("#dba070", "#d39564"), ("#b1c196", "#a6b78b"))
GRID_COLOR = "#a9854f"
SPIKE_PATH = "M0-13 5 7H9V11H-9V7H-5Z"
MAX_IMPACT_ICONS = 3  # only the latest are drawn, since more would hide the Bashers

Pixel = tuple[int, int]


@dataclass(frozen=True)
class PitViewport:
    """The mapping from squares to pixels. Row 0 is at the bottom."""

    rules: ScenePitRules
    cell_size: int  # pixels; even, so that every center has integer coordinates
    left: int = 0
    top: int = 0

    @property
    def row_pitch(self) -> int:
        """Pixels from one row to the next."""
        return round(self.cell_size * 0.866) if self.rules.geometry.is_hex else self.cell_size

    @property
    def half_height(self) -> int:
        """Pixels from a cell's centre to its top."""
        return round(self.row_pitch * 2 / 3) if self.rules.geometry.is_hex else self.cell_size // 2

    @property
    def width(self) -> int:
        return self.rules.width * self.cell_size + 2 * BORDER_WIDTH

    @property
    def height(self) -> int:
        return (self.rules.length - 1) * self.row_pitch + 2 * (self.half_height + BORDER_WIDTH)

    @property
    def scale(self) -> float:
        """The scale factor of the pieces."""
        return self.row_pitch / CELL_SIZE if not self.rules.geometry.is_hex else 0.92 * self.cell_size / CELL_SIZE

    def get_center(self, square: Square) -> Pixel:
        """Return the pixel at the center of `square`."""
        x, y = square
        half_cells = 2 * x + 1 + self.rules.width - self.rules.geometry.get_row_width(y)
        y_offset = self.half_height + (self.rules.length - 1 - y) * self.row_pitch
        return self.left + BORDER_WIDTH + half_cells * self.cell_size // 2, self.top + BORDER_WIDTH + y_offset

    def build_layer(self, center: Pixel, markup: str) -> Layer:
        """Return a layer with `markup` at `center`, padded for parts that extend beyond the cell."""
        half_size = round(0.64 * CELL_SIZE * self.scale)
        return Layer(center[0] - half_size, center[1] - half_size, build_centered_sprite(markup, half_size, self.scale))


def _draw_cell(viewport: PitViewport, square: Square, color: str) -> str:
    (x, y), half_size, half_height = viewport.get_center(square), viewport.cell_size // 2, viewport.half_height
    if not viewport.rules.geometry.is_hex:
        return draw_rect(
            x - half_size, y - half_size, viewport.cell_size, viewport.cell_size, fill=color, stroke=GRID_COLOR
        )
    half_edge = viewport.row_pitch - half_height
    cell_corners = [
        (0, -half_height),
        (half_size, -half_edge),
        (half_size, half_edge),
        (0, half_height),
        (-half_size, half_edge),
        (-half_size, -half_edge),
    ]
    return draw_polygon([(x + dx, y + dy) for dx, dy in cell_corners], fill=color, stroke=GRID_COLOR)


def _draw_cells(viewport: PitViewport, show_zones: bool) -> Iterator[str]:
    geometry, last_row = viewport.rules.geometry, viewport.rules.length - 1
    for y in range(geometry.length):
        side, edge_distance = int(y > last_row / 2), min(y, last_row - y)
        cell_colors = ZONE_COLORS[side] if show_zones and edge_distance < geometry.zone_rows else SAND_COLORS
        for x in range(geometry.get_row_width(y)):
            color = cell_colors[(y if geometry.is_hex else x + y) % 2] if edge_distance else TEAM_COLORS[side].goal_row
            yield build_pointer_target(format_square_id((x, y)), "", _draw_cell(viewport, (x, y), color))
            if not edge_distance:
                spike_markup = draw_path(SPIKE_PATH, fill=OUTLINE_COLOR, fill_opacity=0.3)
                yield translate_group(
                    *viewport.get_center((x, y)), spike_markup, scale=viewport.scale, rotation=180 * side
                )


def _draw_texture(viewport: PitViewport) -> Iterator[str]:
    """Yield decorative cracks and grit. The fixed seed makes every frame identical."""
    geometry, rng = viewport.rules.geometry, Random(0)
    for y in range(1, geometry.length - 1):
        for x in range(geometry.get_row_width(y)):
            if (random_sample := rng.random()) < 0.3:
                crack_markup = draw_line("M-15 3-7 0-2 5 6 1 14 4M-2 5-1 12M6 1 8-6", "#b8945a", 1.1)
                grit_markup = draw_line("M-9 6h.1M3-10h.1M10 9h1M-12-7h1", "#b8945a", 2.4)
                rotation = round(360 * rng.random())
                markup = crack_markup if random_sample < 0.1 else grit_markup
                yield translate_group(*viewport.get_center((x, y)), markup, scale=viewport.scale, rotation=rotation)


def _draw_coordinates(viewport: PitViewport) -> Iterator[str]:
    for y in range(viewport.rules.length):
        yield draw_text(BORDER_WIDTH / 2 + 1, viewport.get_center((0, y))[1], str(y), 12, SECONDARY_TEXT, "middle")
    for x in range(viewport.rules.geometry.get_row_width(0)):
        yield draw_text(
            viewport.get_center((x, 0))[0], viewport.height - BORDER_WIDTH / 2 - 1, str(x), 12, SECONDARY_TEXT, "middle"
        )


@lru_cache(maxsize=16)
def _draw_background(rules: ScenePitRules, cell_size: int, show_zones: bool) -> Sprite:
    viewport = PitViewport(rules, cell_size)
    center = viewport.get_center((rules.width // 2, rules.length // 2))
    line_markup = draw_path(f"M{BORDER_WIDTH} {center[1]}H{viewport.width - BORDER_WIDTH}")
    line_markup += draw_circle(*center, 1.3 * cell_size)
    return build_sprite(
        viewport.width,
        viewport.height,
        panels.draw_board_border(viewport.width, viewport.height),
        *_draw_cells(viewport, show_zones),
        *_draw_texture(viewport),
        build_group(line_markup, fill="none", stroke=PRIMARY_TEXT, stroke_width=3, stroke_opacity=0.55),
        *_draw_coordinates(viewport),
    )


@lru_cache(maxsize=2048)
def _draw_piece(rules: ScenePitRules, basher_id: BasherId, basher: SceneBasher, is_active: bool, on_skull: bool) -> str:
    markup = pieces.make_clickable(basher_id, basher, pieces.draw_basher(rules, basher_id, basher))
    markup += pieces.draw_status_icons(basher)
    if on_skull:  # shrink and offset the Basher, so that the Skull is visible
        skull_markup = translate_group(11, 11, pieces.HELD_SKULL, scale=0.68, rotation=-35)
        markup = skull_markup + translate_group(-4, -4, markup, scale=0.82)
    return pieces.HIGHLIGHT_MARKUP + markup if is_active else markup


def _draw_arrow(
    viewport: PitViewport, start_square: Square, end_square: Square, color: str, is_dashed: bool = False
) -> Layer:
    (x0, y0), (x1, y1), pixel_margin = (
        viewport.get_center(start_square),
        viewport.get_center(end_square),
        viewport.cell_size // 2,
    )
    left_x, top_y = min(x0, x1) - pixel_margin, min(y0, y1) - pixel_margin
    end_points = (x0 - left_x, y0 - top_y), (x1 - left_x, y1 - top_y)
    markup = draw_arrow(*end_points, 22 * viewport.scale, 5 * viewport.scale, color, OUTLINE_COLOR, is_dashed)
    return Layer(left_x, top_y, build_sprite(abs(x1 - x0) + 2 * pixel_margin, abs(y1 - y0) + 2 * pixel_margin, markup))


def _draw_event_overlays(
    viewport: PitViewport, basher_squares: dict[BasherId, Square], events: Sequence[ScenePitEvent]
) -> tuple[list[Layer], list[Layer]]:
    """Return the layers for `events` that go below the Bashers, and the layers that go above them."""
    lower_layers, upper_layers = [], []
    past_squares: dict[BasherId | None, Square | None] = dict(basher_squares.items())
    for event in reversed(events):  # in reverse, so that `past_squares` undoes each move
        details = event.details
        source_square, target_square = past_squares.get(details.basher), past_squares.get(details.enemy or details.mate)
        match event.kind:
            case "move" | "push" if details.origin and details.square:
                color = PRIMARY_TEXT if event.kind == "move" else DARK_RED
                lower_layers.append(_draw_arrow(viewport, details.origin, details.square, color))
                past_squares[details.enemy or details.basher] = details.origin
            case "scatter" if details.origin and details.square and details.origin != details.square:
                lower_layers.append(_draw_arrow(viewport, details.origin, details.square, DARK_RED, is_dashed=True))
            case "pass" if source_square and target_square:
                lower_layers.append(_draw_arrow(viewport, source_square, target_square, GOLD, is_dashed=True))
            case "scrap" | "surrounded" | "destroy" if details.square:
                lower_layers.append(viewport.build_layer(viewport.get_center(details.square), pieces.CROSS_ICON))
                past_squares[details.basher] = details.square
            case "contest" | "brawl" if source_square and target_square:
                (x0, y0), (x1, y1) = viewport.get_center(source_square), viewport.get_center(target_square)
                upper_layers.append(viewport.build_layer(((x0 + x1) // 2, (y0 + y1) // 2), BURST_ICON))
    return lower_layers[::-1], upper_layers[:MAX_IMPACT_ICONS]


def draw_board(viewport: PitViewport, position: ScenePitPosition, events: Sequence[ScenePitEvent]) -> Iterator[Layer]:
    """Yield the layers of the Pit, from bottom to top."""
    basher_squares = {
        (side, index): basher.square
        for side, team in enumerate(position.bashers)
        for index, basher in enumerate(team)
        if basher.square
    }
    lower_layers, upper_layers = _draw_event_overlays(viewport, basher_squares, events)
    yield Layer(viewport.left, viewport.top, _draw_background(viewport.rules, viewport.cell_size, position.in_setup))
    yield from (viewport.build_layer(viewport.get_center(square), pieces.RUBBLE_MARKUP) for square in position.rubble)
    yield from lower_layers
    if position.skull not in basher_squares.values():
        yield viewport.build_layer(
            viewport.get_center(position.skull), translate_group(0, 0, pieces.HELD_SKULL, scale=0.9)
        )
    for basher_id in sorted(
        basher_squares,
        key=lambda basher_id: (basher_id == position.active, basher_squares[basher_id] == position.skull),
    ):
        basher = position.get_displayed_basher(basher_id)
        on_skull = basher.square == position.skull and not basher.carrying
        markup = _draw_piece(viewport.rules, basher_id, basher, basher_id == position.active, on_skull)
        yield viewport.build_layer(viewport.get_center(basher_squares[basher_id]), markup)
    yield from upper_layers
