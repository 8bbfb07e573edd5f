"""Converts a font's glyphs to the SVG outlines that the renderer draws text with. Requires fonttools.

python scripts/trace_font.py RobotoCondensed-Bold.ttf > raskoll_env/rendering/font/outlines.json
"""

import json
import sys

from fontTools.pens.svgPathPen import SVGPathPen
from fontTools.pens.transformPen import TransformPen
from fontTools.ttLib import TTFont

UNITS_PER_EM = 256
LATIN_CODE_POINTS = [*range(0x20, 0x7F), *range(0xA1, 0x180), *map(ord, "\u2013\u2019\u2026")]
GREEK_AND_CYRILLIC_CODE_POINTS = [*range(0x386, 0x3CF), *range(0x400, 0x460)]

font = TTFont(sys.argv[1])
glyph_names, glyphs, scale = font.getBestCmap(), font.getGlyphSet(), UNITS_PER_EM / font["head"].unitsPerEm
lines = []
for code_point in filter(glyph_names.__contains__, LATIN_CODE_POINTS + GREEK_AND_CYRILLIC_CODE_POINTS):
    glyph, pen = glyphs[glyph_names[code_point]], SVGPathPen(glyphs, lambda number: str(round(number)))
    glyph.draw(TransformPen(pen, (scale, 0, 0, -scale, 0, 0)))
    outline = [round(glyph.width * scale), pen.getCommands()]
    lines.append(f"{json.dumps(chr(code_point))}: {json.dumps(outline)}")
print("{", ",\n".join(lines), "}", sep="\n")
