"""Drawing of a die."""

from raskoll_env.rendering.glyphs import draw_text
from raskoll_env.rendering.svg import draw_circle, draw_rect

DIE_SIZE = 26

_DIAGONAL_PIPS, _CORNER_PIPS = [(-1, 1), (1, -1)], [(-1, -1), (-1, 1), (1, -1), (1, 1)]
_PIPS_BY_FACE = {
    1: [(0, 0)],
    2: _DIAGONAL_PIPS,
    3: [*_DIAGONAL_PIPS, (0, 0)],
    4: _CORNER_PIPS,
    5: [*_CORNER_PIPS, (0, 0)],
    6: [*_CORNER_PIPS, (-1, 0), (1, 0)],
}


def draw_die(face: int, color: str, text_color: str) -> str:
    """Return the markup of a die centered on the origin, with pips for a `face` up to 6 and otherwise a numeral."""
    body_markup = draw_rect(-DIE_SIZE / 2, -DIE_SIZE / 2, DIE_SIZE, DIE_SIZE, rx=5, fill=color)
    if face not in _PIPS_BY_FACE:
        return body_markup + draw_text(0, 0, str(face), 18, text_color, "middle", DIE_SIZE)
    return body_markup + "".join(draw_circle(6.5 * x, 6.5 * y, 2.6, fill=text_color) for x, y in _PIPS_BY_FACE[face])
