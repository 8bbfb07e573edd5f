"""The status panel of a picture: the round, the prompt, the last events and the result."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate

from raskoll_env.core.presentation.picture import Layer, Sprite
from raskoll_env.rendering import dice
from raskoll_env.rendering.glyphs import build_sprite, draw_text, wrap_text
from raskoll_env.rendering.palette import (
    BACKGROUND_COLOR,
    GOLD,
    MUTED_TEXT,
    OUTLINE_COLOR,
    PANEL_COLOR,
    PRIMARY_TEXT,
    RAISED_PANEL,
)
from raskoll_env.rendering.svg import draw_rect, translate_group

PANEL_WIDTH = 224
PANEL_PADDING = 12
CONTENT_WIDTH = PANEL_WIDTH - 2 * PANEL_PADDING
TITLE_HEIGHT, ROUND_BAR_HEIGHT, PROMPT_HEIGHT, CAPTION_HEIGHT = 68, 58, 92, 32
EVENTS_TOP = TITLE_HEIGHT + ROUND_BAR_HEIGHT + PROMPT_HEIGHT
LINE_HEIGHT = 18
BANNER_SIZE = 340, 84


@lru_cache(maxsize=64)
def draw_background(width: int, height: int) -> Sprite:
    """Return an opaque sprite in the background color."""
    return build_sprite(width, height, draw_rect(0, 0, width, height, fill=BACKGROUND_COLOR))


def draw_board_border(width: int, height: int) -> str:
    """Return the markup of the rounded rectangle behind a board."""
    return draw_rect(1, 1, width - 2, height - 2, rx=10, fill=RAISED_PANEL, stroke="#5b4637")


def draw_events_background(bottom_y: int) -> str:
    """Return the markup of the events box, which extends from below the prompt to the y coordinate `bottom_y`."""
    box_markup = draw_rect(0, EVENTS_TOP, PANEL_WIDTH, bottom_y - EVENTS_TOP, rx=8, fill=PANEL_COLOR)
    return box_markup + draw_text(PANEL_PADDING, EVENTS_TOP + 18, "LAST MOVE", 12, MUTED_TEXT)


@lru_cache(maxsize=256)
def draw_round_bar(text: str, round_number: int, max_rounds: int) -> Sprite:
    """Return the heading `text` above a progress bar of up to 20 segments."""
    segment_count = min(max(max_rounds, 1), 20)
    item_spacing, filled_count = (PANEL_WIDTH + 3) / segment_count, round_number * segment_count / max(max_rounds, 1)
    segment_markup = (
        draw_rect(
            index * item_spacing, 34, item_spacing - 3, 8, rx=2, fill=GOLD if index < filled_count else RAISED_PANEL
        )
        for index in range(segment_count)
    )
    return build_sprite(
        PANEL_WIDTH,
        ROUND_BAR_HEIGHT,
        draw_text(0, 16, text.upper(), 22, PRIMARY_TEXT, max_width=PANEL_WIDTH),
        *segment_markup,
    )


@lru_cache(maxsize=512)
def draw_prompt(color: str, text_color: str, heading: str, text: str, note_text: str = "") -> Sprite:
    """Return a box with `heading` above at most two lines of `text` and `note_text`."""
    text_lines = [*wrap_text(text, 15, CONTENT_WIDTH), *wrap_text(note_text, 15, CONTENT_WIDTH)][:2]
    top_y = 31 if len(text_lines) < 2 else 21
    return build_sprite(
        PANEL_WIDTH,
        PROMPT_HEIGHT,
        draw_rect(0, 0, PANEL_WIDTH, PROMPT_HEIGHT - 10, rx=8, fill=color),
        draw_text(PANEL_PADDING, top_y, heading.upper(), 20, text_color, max_width=CONTENT_WIDTH),
        *(
            draw_text(PANEL_PADDING, top_y + 23 + index * LINE_HEIGHT, line, 15, text_color)
            for index, line in enumerate(text_lines)
        ),
    )


def draw_event(text: str, dice_markup: Sequence[str]) -> Sprite:
    """Return at most five lines of an event's `text` above at most 14 of its dice."""
    text_lines = wrap_text(text, 14, CONTENT_WIDTH)[:5]
    markup = [
        draw_text(PANEL_PADDING, 9 + index * LINE_HEIGHT, line, 14, PRIMARY_TEXT)
        for index, line in enumerate(text_lines)
    ]
    height, item_spacing = len(text_lines) * LINE_HEIGHT + 8, dice.DIE_SIZE + 3
    for index, die_markup in enumerate(dice_markup[:14]):
        height += item_spacing + 2 if index % 7 == 0 else 0
        markup.append(
            translate_group(PANEL_PADDING + dice.DIE_SIZE / 2 + index % 7 * item_spacing, height - 22, die_markup)
        )
    return build_sprite(PANEL_WIDTH, height, *markup)


def stack_events(event_sprites: Sequence[Sprite], left_x: int, top_y: int, bottom_y: int) -> Iterator[Layer]:
    """Yield a layer for each of `event_sprites` from `top_y` down, omitting the earliest to stay above `bottom_y`."""
    visible_sprites = list(event_sprites)
    if top_y + sum(event.height for event in visible_sprites) > bottom_y:
        suffix_heights = accumulate(event.height for event in reversed(event_sprites))
        omitted_count = sum(top_y + LINE_HEIGHT + height > bottom_y for height in suffix_heights)
        notice_sprite = build_sprite(
            PANEL_WIDTH, LINE_HEIGHT, draw_text(PANEL_PADDING, 7, f"\u2026 after {omitted_count} more", 12, MUTED_TEXT)
        )
        visible_sprites = [notice_sprite, *event_sprites[omitted_count:]]
    for event in visible_sprites:
        yield Layer(left_x, top_y, event)
        top_y += event.height


def draw_result_banner(result_text: str, cause: str, color: str) -> Sprite:
    """Return the banner of a finished game, with `result_text` above `cause`."""
    width, height = BANNER_SIZE
    box_markup = draw_rect(
        2, 2, width - 4, height - 4, rx=10, fill=OUTLINE_COLOR, fill_opacity=0.9, stroke=color, stroke_width=3
    )
    return build_sprite(
        width,
        height,
        box_markup,
        draw_text(width / 2, 31, result_text.upper().rstrip("."), 22, color, "middle", width - 16),
        draw_text(width / 2, 59, cause, 15, PRIMARY_TEXT, "middle", width - 16),
    )
