"""Text drawn as glyph outlines, so that it renders identically without any installed font."""

import json
import re
from functools import cache, lru_cache
from importlib.resources import files
from itertools import accumulate
from typing import Literal, NamedTuple

from raskoll_env.core.presentation.picture import Sprite, escape_text, to_printable
from raskoll_env.rendering.svg import build_element, build_group, draw_path, format_number

UNITS_PER_EM = 256  # the coordinate scale of the outlines
CAP_HEIGHT = 0.71  # as a fraction of the font size
ELLIPSIS = "\u2026"

Anchor = Literal["start", "middle", "end"]
_ANCHOR_OFFSETS = {"start": 0, "middle": 0.5, "end": 1}
_SYSTEM_FONT: dict[str, str | float] = {
    "font_size": UNITS_PER_EM,
    "font_family": "sans-serif",
    "font_weight": "bold",
}
_GLYPH_REFERENCE = re.compile(r'href="#rk(\d+)"')


class Glyph(NamedTuple):
    """A character's horizontal `advance` and its SVG path data, in font units."""

    advance: int
    outline: str


@cache
def _load_font() -> dict[str, Glyph]:
    glyph_outlines = json.loads(files(__package__).joinpath("font/outlines.json").read_bytes())
    return {character: Glyph(*glyph) for character, glyph in glyph_outlines.items()}


def _get_advances(text: str) -> list[int]:
    font = _load_font()
    return [font[character].advance if character in font else UNITS_PER_EM for character in text]


def measure_text(text: str, font_size: float) -> float:
    """Return the width of `text` in pixels."""
    return sum(_get_advances(text)) * font_size / UNITS_PER_EM


def truncate_text(text: str, font_size: float, max_width: float) -> str:
    """Return `text`, cut and ended with an ellipsis if it is wider than `max_width` pixels."""
    if measure_text(text, font_size) <= max_width:
        return text
    available_units = (max_width - measure_text(ELLIPSIS, font_size)) * UNITS_PER_EM / font_size
    return text[: sum(end <= available_units for end in accumulate(_get_advances(text)))].rstrip() + ELLIPSIS


def wrap_text(text: str, font_size: float, max_width: float) -> list[str]:
    """Split `text` at spaces into lines of at most `max_width` pixels, truncating any longer word."""
    text_lines: list[str] = []
    for word in re.findall(r"(?:\([\d.]+, |\S)+", text):  # a point such as "(3, 4)" is one word
        if text_lines and measure_text(f"{text_lines[-1]} {word}", font_size) <= max_width:
            text_lines[-1] += f" {word}"
        else:
            text_lines.append(truncate_text(word, font_size, max_width))
    return text_lines


def draw_text(
    x: float,
    y: float,
    text: str,
    font_size: float,
    color: str,
    anchor: Anchor = "start",
    max_width: float | None = None,
) -> str:
    """Return the markup of one line of `text`, truncated to `max_width`, with its capitals centered on `y`."""
    visible_text = to_printable(text) if max_width is None else truncate_text(to_printable(text), font_size, max_width)
    left_x = x - _ANCHOR_OFFSETS[anchor] * measure_text(visible_text, font_size)
    baseline_y, font_scale = y + CAP_HEIGHT * font_size / 2, font_size / UNITS_PER_EM
    transform = f"translate({format_number(left_x)} {format_number(baseline_y)}) scale({font_scale:.4g})"
    return build_group(_draw_glyphs(visible_text), transform=transform, fill=color, aria_label=text)


@lru_cache(maxsize=4096)
def _draw_glyphs(text: str) -> str:
    glyphs = []
    for character, x in zip(text, accumulate(_get_advances(text), initial=0), strict=False):
        if character not in _load_font():  # fall back to a system font
            glyphs.append(build_element("text", escape_text(character), x=x, **_SYSTEM_FONT))
        elif character != " ":
            glyphs.append(f'<use href="#rk{ord(character)}" x="{x}"/>')
    return "".join(glyphs)


@cache
def _draw_glyph_definition(code_point: str) -> str:
    return draw_path(_load_font()[chr(int(code_point))].outline, id=f"rk{code_point}")


def build_sprite(width: int, height: int, *markup: str) -> Sprite:
    """Return a sprite of the joined `markup`, with the definitions of the glyphs that it references."""
    joined_markup = "".join(markup)
    glyph_definitions = frozenset(map(_draw_glyph_definition, _GLYPH_REFERENCE.findall(joined_markup)))
    return Sprite(joined_markup, width, height, glyph_definitions)
