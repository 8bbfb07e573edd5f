"""SVG markup for tokens, centered on the origin with radius `FIGURE_RADIUS`, and the legend."""

from collections.abc import Iterable
from functools import lru_cache

from raskoll_env.burnt_earth.conversion import format_title
from raskoll_env.burnt_earth.rendering.element_ids import format_token_id
from raskoll_env.core.presentation.picture import Sprite
from raskoll_env.rendering.glyphs import build_sprite, draw_text, measure_text
from raskoll_env.rendering.palette import (
    DARK_RED,
    GOLD,
    LIGHT_GRAY,
    OUTLINE_COLOR,
    PRIMARY_TEXT,
    RAISED_PANEL,
    SECONDARY_TEXT,
)
from raskoll_env.rendering.svg import build_pointer_target, draw_circle, draw_line, draw_rect, translate_group
from raskoll_env.rendering.symbols import draw_outlined_path

FIGURE_RADIUS = 20
SAND_COLOR = "#d8b67a"
LEGEND_ROW_HEIGHT = 24


def _draw_disc(color: str, edge_color: str = OUTLINE_COLOR, opacity: float = 1, dash_pattern: str | None = None) -> str:
    return draw_circle(
        0, 0, FIGURE_RADIUS - 0.6, fill=color, fill_opacity=opacity, stroke=edge_color, stroke_width=1.2,
        stroke_dasharray=dash_pattern,
    )  # fmt: skip


TOKEN_SVGS = {
    "spike_strip": _draw_disc("#8a3b2a")
    + draw_outlined_path("M-15 6-11.2-9-7.5 6-3.7-12 0 6 3.7-12 7.5 6 11.2-9 15 6Z", LIGHT_GRAY)
    + draw_rect(-16, 5, 32, 4, rx=1, fill=OUTLINE_COLOR),
    "oil_slick": _draw_disc("#17141c", "#3a3350")
    + draw_line("M-12-4Q-9-13 1-13", "#7d6fb5", 2.4)
    + draw_line("M-6 0Q-4-6 2-7", "#4f9c9a", 2)
    + draw_line("M12 4Q10 11 3 13", "#4a4166", 2),
    "boom_barrel": _draw_disc(GOLD, opacity=0.5, dash_pattern="3 3")
    + draw_circle(0, 0, 13, fill=DARK_RED, stroke=OUTLINE_COLOR, stroke_width=2)
    + draw_text(0, 0, "!", 22, PRIMARY_TEXT, "middle"),
    "jump_ramp": _draw_disc(GOLD)
    + draw_outlined_path("M-14 10 13-3V10Z", OUTLINE_COLOR)
    + draw_line("M-13 1Q-4-12 8-11M4-15 9-11 4-7", OUTLINE_COLOR, 2.2),
    "repair_bay": _draw_disc(PRIMARY_TEXT) + draw_outlined_path("M-4-13H4V-4H13V4H4V13H-4V4H-13V-4H-4Z", "#2f9e55"),
    "scrap_pile": _draw_disc("#6f6258")
    + draw_outlined_path("M-15 3-6-12 1-8-8 8Z", "#b5622d")
    + draw_outlined_path("M-5 5 13 2 12 11-3 14Z", "#9fadb5")
    + draw_circle(6, -5, 5.5, fill="none", stroke=GOLD, stroke_width=4, stroke_dasharray="2.9 1.42")
    + draw_circle(6, -5, 4, fill="none", stroke=GOLD, stroke_width=2.4),
    "pit_zone": _draw_disc("#3f6f93", PRIMARY_TEXT, 0.9, "5 3") + draw_text(0, 0, "PIT", 15, PRIMARY_TEXT, "middle"),
    "rough_ground": _draw_disc("#9a7444", "#6e4f2a", 0.85)
    + draw_line("M-13-3l3-5 4 5M-3-9l3-5 4 5M4 0l4-6 4 6M-10 10l4-6 4 6M3 12l3-4 3 4", "#553b1e", 1.5),
    "dust": _draw_disc("#f5e9cd", "#fff8e6", 0.65, "1.5 2.5")
    + draw_line("M-13-5H2a3 3 0 1 0-3-4M-15 1H11a3 3 0 1 0-3-4M-9 7H3a3 3 0 1 1-3 4", "#a8834c", 1.4),
    "wreck": _draw_disc("#4b3d35")
    + translate_group(
        0, 0, draw_outlined_path("M-15-8H9L15-4V4L9 8H-15Z", "#9a5a34"),
        draw_rect(-4, -5, 8, 10, fill=OUTLINE_COLOR), rotation=-25
    ),
}  # fmt: skip
WALL_SVG = draw_rect(-16, -13, 32, 26, fill="#55443a", stroke=OUTLINE_COLOR, stroke_width=2) + draw_outlined_path(
    "M-11 3-3-8 9-3 4 8Z", "#9a5a34"
)


def draw_token(token_kind: str) -> str:
    """Return the markup of a token of `token_kind`. An unknown kind is a plain disc with its initial."""
    markup = TOKEN_SVGS.get(token_kind) or _draw_disc(SECONDARY_TEXT) + draw_text(
        0, 0, token_kind[:1].upper(), 20, OUTLINE_COLOR, "middle"
    )
    return build_pointer_target(format_token_id(token_kind), format_title(token_kind), markup)


def build_legend_entries(token_kinds: Iterable[str]) -> tuple[tuple[str, str], ...]:
    """Return the (icon markup, name) of the Junk Wall and of each of the token `token_kinds`."""
    icons = (
        (draw_circle(0, 0, FIGURE_RADIUS, fill=SAND_COLOR) + draw_token(kind), format_title(kind))
        for kind in token_kinds
    )
    return tuple((translate_group(0, 0, icon, scale=0.5), name) for icon, name in [(WALL_SVG, "Junk Wall"), *icons])


@lru_cache(maxsize=64)
def draw_legend(legend_entries: tuple[tuple[str, str], ...], width: int, height: int) -> Sprite:
    """Return a sprite of the (icon markup, name) `legend_entries`, wrapped into rows. Icons are about 20 px wide."""
    markup, x, y = [draw_rect(0, 0, width, height, rx=8, fill=RAISED_PANEL)], 10.0, 16
    for icon, name in legend_entries:
        entry_width = 38 + measure_text(name, 12)
        if x + entry_width > width + 8:
            x, y = 10, y + LEGEND_ROW_HEIGHT
        if y < height:
            markup += [translate_group(x + 10, y, icon), draw_text(x + 25, y, name, 12, SECONDARY_TEXT)]
        x += entry_width
    return build_sprite(width, height, *markup)
