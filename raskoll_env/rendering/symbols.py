"""Symbols that every game's picture uses, each centered on the origin."""

from collections.abc import Iterable
from functools import lru_cache

from raskoll_env.core.presentation.page_view import Card
from raskoll_env.core.presentation.picture import Sprite
from raskoll_env.rendering.glyphs import build_sprite
from raskoll_env.rendering.palette import DARK_RED, GOLD, OUTLINE_COLOR
from raskoll_env.rendering.svg import draw_circle, draw_path, draw_star, translate_group

STAR_ICON = draw_star(5, 8, 3.8, fill=GOLD, stroke=OUTLINE_COLOR, stroke_width=1.3, stroke_linejoin="round")
BURST_ICON = draw_star(8, 11, 5.5, fill=DARK_RED, stroke=OUTLINE_COLOR, stroke_width=1.2) + draw_star(
    8, 6.5, 3.2, fill=GOLD
)


def draw_outlined_path(path_data: str, color: str, stroke_width: float = 1) -> str:
    """Return the SVG path `path_data`, filled with `color` and with a dark border."""
    return draw_path(path_data, fill=color, stroke=OUTLINE_COLOR, stroke_width=stroke_width, stroke_linejoin="round")


def draw_highlight(radius: float) -> str:
    """Return the disc that is drawn under the active piece."""
    return draw_circle(0, 0, radius, fill=GOLD, fill_opacity=0.85, stroke="#fffbe6", stroke_width=2)


@lru_cache(maxsize=4096)
def build_centered_sprite(markup: str, half_size: int, scale: float) -> Sprite:
    """Return a square sprite that extends `half_size` pixels in each direction from the origin of `markup`."""
    return build_sprite(2 * half_size, 2 * half_size, translate_group(half_size, half_size, markup, scale=scale))


def build_legend_cards(legend_entries: Iterable[tuple[str, str]]) -> list[Card]:
    """Return a card for each (icon markup, name) of `legend_entries`. Icons are about 20 pixels wide."""
    return [Card(name, icon=build_centered_sprite(icon, 16, 1.3)) for icon, name in legend_entries]
