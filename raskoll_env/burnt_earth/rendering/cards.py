"""Seat cards and the standings bar. Sizes are in pixels."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from raskoll_env.burnt_earth.conversion import format_title
from raskoll_env.burnt_earth.rendering.colors import SEAT_COLORS
from raskoll_env.burnt_earth.rendering.element_ids import format_seat_id
from raskoll_env.burnt_earth.rendering.figures import draw_health_bar
from raskoll_env.burnt_earth.rendering.scene import SceneBuild, SceneMember
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES
from raskoll_env.burnt_earth.rendering.viewport import Box
from raskoll_env.core.presentation.page_view import Chip
from raskoll_env.core.presentation.picture import Layer, Sprite
from raskoll_env.rendering.glyphs import ELLIPSIS, build_sprite, draw_text, measure_text
from raskoll_env.rendering.palette import (
    GOLD,
    LIGHT_GRAY,
    LIGHT_RED,
    MUTED_TEXT,
    OUTLINE_COLOR,
    PANEL_COLOR,
    PRIMARY_TEXT,
    RAISED_PANEL,
    SECONDARY_TEXT,
)
from raskoll_env.rendering.svg import build_pointer_target, draw_rect, translate_group

MAX_CARD_HEIGHT = 183
CARD_GAP = 4  # below each card
HEADER_HEIGHT = 23
FONT_SIZES = (15, 14, 13, 12, 11, 10, 9)  # the chips use the largest that fits


class SeatCard(NamedTuple):
    """The contents of one seat's card."""

    seat: int
    name: str  # shown after the seat's name
    rows: tuple[tuple[Chip, ...], ...]  # each row starts a new line if the card is tall enough
    health: tuple[int, int] | None = None  # current and maximum
    active: bool = False
    eliminated: bool = False


def format_build_name(build: SceneBuild) -> str:
    """Return the title of the Star Driver of `build`, or of its faction if it has none."""
    return format_title(build.star or build.faction or "")


def build_chips(build: SceneBuild, spent_mounts: Collection[int] = ()) -> tuple[Chip, ...]:
    """Return chips for the mounted weapons of `build`, with `spent_mounts` struck through, then for its upgrades."""
    mounts = enumerate(build.mounts)
    return (
        *(Chip(format_title(name), "#ffb98a", mount in spent_mounts) for mount, name in mounts if name),
        *(Chip(format_title(name), LIGHT_GRAY) for name in build.upgrades),
    )


def build_member_chip(member: SceneMember, sidearm: str = "", name: str = "") -> Chip:
    """Return a chip with the Health, status and weapons (except `sidearm`) of `member`, labeled `name` or its role."""
    name = name or format_title(member.role)
    if member.status == "out_of_action":
        return Chip(name, MUTED_TEXT, strikethrough=True)
    weapon_titles = [format_title(weapon) for weapon in (member.gun, member.blade) if weapon and weapon != sidearm]
    details = [*weapon_titles, *([member.status.replace("_", " ")] if member.status != "fit" else [])]
    label = ", ".join([f"{name} {member.health}/{member.stats.health}", *details])
    return Chip(label, LIGHT_RED if member.health < member.stats.health else PRIMARY_TEXT)


def build_scrap_chip(scrap_amount: int) -> Chip:
    """Return a chip that shows `scrap_amount`."""
    return Chip(f"{scrap_amount} Scrap", SECONDARY_TEXT)


def _wrap_chips(chip_rows: Sequence[Sequence[Chip]], font_size: float, max_width: float) -> list[list[Chip]]:
    chip_lines: list[list[Chip]] = []
    for row in chip_rows:
        line_width = max_width
        for chip in row:
            width = measure_text(chip.text, font_size) + font_size
            if line_width + width > max_width:
                chip_lines.append([])
                line_width = 0
            chip_lines[-1].append(chip)
            line_width += width
    return chip_lines


def _fit_chips(card: SeatCard, width: float, height: float) -> tuple[float, list[list[Chip]]]:
    """Return the largest font size that fits, and the wrapped lines. Rows are merged before the size falls below 11."""
    merged_rows = [[chip for row in card.rows for chip in row]]
    layout_candidates = [(font_size, card.rows) for font_size in FONT_SIZES[:5]] + [
        (font_size, merged_rows) for font_size in FONT_SIZES[4:]
    ]
    for font_size, chip_rows in layout_candidates:
        chip_lines, max_lines = _wrap_chips(chip_rows, font_size, width), int(height // (font_size + 4))
        if len(chip_lines) <= max_lines:
            return font_size, chip_lines
    return font_size, [*chip_lines[: max(max_lines - 1, 0)], [Chip(ELLIPSIS, SECONDARY_TEXT)]]


def _draw_chips(card: SeatCard, width: int, height: int) -> Iterator[str]:
    font_size, chip_lines = _fit_chips(card, width - 8, height - HEADER_HEIGHT - 2)
    item_spacing = min(font_size + 9, (height - HEADER_HEIGHT - 2) / max(len(chip_lines), 1))
    for line_index, chip_line in enumerate(chip_lines):
        x, y = 5.0, HEADER_HEIGHT + 1 + (line_index + 0.5) * item_spacing
        for chip in chip_line:
            max_width = min(measure_text(chip.text, font_size), width - 18)
            color = MUTED_TEXT if chip.strikethrough or card.eliminated else chip.color or PRIMARY_TEXT
            yield draw_rect(
                x, y - item_spacing / 2 + 1, max_width + font_size - 3, item_spacing - 2, rx=3, fill=PANEL_COLOR
            )
            yield draw_text(x + font_size / 2 - 1.5, y, chip.text, font_size, color, max_width=max_width)
            if chip.strikethrough:
                yield draw_rect(x + font_size / 2 - 1.5, y, max_width, 1.2, fill=SECONDARY_TEXT)
            x += max_width + font_size


@lru_cache(maxsize=2048)
def _draw_card(card: SeatCard, width: int, item_spacing: int) -> Sprite:
    seat_colors, height, seat = SEAT_COLORS[card.seat], item_spacing - CARD_GAP, SEAT_NAMES[card.seat].upper()
    fill_color, text_color = (OUTLINE_COLOR, seat_colors.accent) if card.eliminated else seat_colors[:2]
    left_x, center = 16 + measure_text(seat, 14), HEADER_HEIGHT / 2 + 0.5
    return build_sprite(
        width,
        item_spacing,
        build_pointer_target(
            format_seat_id(card.seat), "", draw_rect(1, 1, width - 2, height - 2, rx=6, fill=RAISED_PANEL)
        ),
        draw_rect(1, 1, width - 2, HEADER_HEIGHT - 1, rx=6, fill=fill_color),
        draw_text(9, center, seat, 14, text_color),
        draw_text(left_x, center, card.name, 13, text_color, max_width=width - left_x - (58 if card.health else 8)),
        translate_group(width - 31, center, draw_health_bar(*card.health)) if card.health else "",
        *_draw_chips(card, width, height),
        draw_rect(1, 1, width - 2, height - 2, rx=6, fill="none", stroke=GOLD, stroke_width=2) * card.active,
    )


def draw_cards(cards: Sequence[SeatCard], bounding_box: Box) -> Iterator[Layer]:
    """Yield a layer for each of `cards`, stacked vertically in `bounding_box`."""
    item_spacing = min(MAX_CARD_HEIGHT, (bounding_box.height + CARD_GAP) // max(len(cards), 1))
    for index, card in enumerate(cards):
        yield Layer(
            bounding_box.left,
            bounding_box.top + index * item_spacing,
            _draw_card(card, bounding_box.width, item_spacing),
        )


@lru_cache(maxsize=1024)
def _draw_standing(rank_number: int, seat: int, label: str, is_eliminated: bool, width: int, height: int) -> Sprite:
    seat_colors, center = SEAT_COLORS[seat], height / 2
    fill_color, text_color = (OUTLINE_COLOR, seat_colors.accent) if is_eliminated else seat_colors[:2]
    return build_sprite(
        width,
        height,
        draw_rect(0, 0, width - CARD_GAP, height, rx=6, fill=RAISED_PANEL),
        draw_rect(0, 0, 26, height, rx=6, fill=fill_color),
        draw_text(13, center, str(rank_number), 17, text_color, "middle"),
        draw_text(32, center - 7, SEAT_NAMES[seat], 13, seat_colors.accent),
        draw_text(32, center + 8, label, 11.5, SECONDARY_TEXT, max_width=width - 38),
    )


def draw_standings(standings: Sequence[tuple[int, str, bool]], bounding_box: Box) -> Iterator[Layer]:
    """Yield a layer in `bounding_box` for each (seat, label, eliminated) of `standings`, which is ordered by rank."""
    item_spacing = (bounding_box.width + CARD_GAP) // max(len(standings), 1)
    for index, standing_entry in enumerate(standings):
        chip = _draw_standing(index + 1, *standing_entry, item_spacing, bounding_box.height)
        yield Layer(bounding_box.left + index * item_spacing, bounding_box.top, chip)
