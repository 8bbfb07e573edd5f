"""The picture layout of every road game: the status panel, the table and the seat cards, from left to right.

The size is the same for every track, so that the frames of a batch can be stacked in one array.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from raskoll_env.burnt_earth.rendering import figures, tokens
from raskoll_env.burnt_earth.rendering.cards import SeatCard, draw_cards
from raskoll_env.burnt_earth.rendering.colors import SEAT_COLORS, get_seat_colors
from raskoll_env.burnt_earth.rendering.scene import SceneEvent
from raskoll_env.burnt_earth.rendering.viewport import Box
from raskoll_env.core.presentation.picture import Layer, Picture, Sprite
from raskoll_env.rendering import panels
from raskoll_env.rendering.dice import draw_die
from raskoll_env.rendering.glyphs import build_sprite, draw_text
from raskoll_env.rendering.palette import GOLD, PRIMARY_TEXT
from raskoll_env.rendering.svg import translate_group

PICTURE_WIDTH, PICTURE_HEIGHT = 1488, 760  # even, as video encoders need
STATUS_BOX = Box(16, 16, panels.PANEL_WIDTH, 728)
CENTER_BOX = Box(256, 16, 900, 728)  # contains the next three boxes, or the shop
STANDINGS_BOX = Box(256, 16, 900, 40)
TERRAIN_BOX = Box(256, 66, 900, 612)
LEGEND_BOX = Box(256, 688, 900, 56)
CARDS_BOX = Box(1172, 16, 300, 728)


class StatusPanel(NamedTuple):
    """The text of the left panel."""

    edition: str  # shown under the game's title
    progress_label: str  # such as "Round 3 of 40"
    completed_count: int  # with `total_count`, sets the progress bar
    total_count: int
    seat: int | None  # sets the prompt's color
    heading: str
    text: str
    note: str = ""


@lru_cache(maxsize=64)
def _draw_status_background(edition_name: str) -> Sprite:
    return build_sprite(
        STATUS_BOX.width,
        STATUS_BOX.height,
        translate_group(21, 27, figures.draw_rig(0, "light_racer", "NE"), scale=0.95),
        draw_text(50, 9, "BURNT EARTH", 19, PRIMARY_TEXT),
        draw_text(50, 28, "DRIVERS", 19, PRIMARY_TEXT),
        draw_text(50, 48, edition_name.upper(), 14, SEAT_COLORS[5].accent, max_width=STATUS_BOX.width - 50),
        panels.draw_events_background(STATUS_BOX.height),
    )


@lru_cache(maxsize=2048)
def _draw_event(event_text: str, die_faces: tuple[int, ...], roller_seat: int | None, opponent: int | None) -> Sprite:
    roller_die_count = len(die_faces) if opponent is None else (len(die_faces) + 1) // 2
    die_seats = (roller_seat if index < roller_die_count else opponent for index in range(len(die_faces)))
    dice_markup = [draw_die(face, *get_seat_colors(seat)[:2]) for face, seat in zip(die_faces, die_seats, strict=True)]
    return panels.draw_event(event_text, dice_markup)


def _draw_status_panel(status: StatusPanel, events: Sequence[SceneEvent]) -> Iterator[Layer]:
    """Yield the background and the left panel, which are a picture's bottom layers."""
    left_x, top_y = STATUS_BOX.left, STATUS_BOX.top
    prompt_sprite = panels.draw_prompt(*get_seat_colors(status.seat)[:2], status.heading, status.text, status.note)
    round_bar = panels.draw_round_bar(status.progress_label, status.completed_count, status.total_count)
    yield Layer(0, 0, panels.draw_background(PICTURE_WIDTH, PICTURE_HEIGHT))
    yield Layer(left_x, top_y, _draw_status_background(status.edition))
    yield Layer(left_x, top_y + panels.TITLE_HEIGHT, round_bar)
    yield Layer(left_x, top_y + panels.TITLE_HEIGHT + panels.ROUND_BAR_HEIGHT, prompt_sprite)
    event_sprites = []
    for event in events:
        opponent = event.details.target if event.kind == "melee" else None
        event_sprites.append(_draw_event(event.text, event.dice, event.details.seat, opponent))
    events_top = top_y + panels.EVENTS_TOP + panels.CAPTION_HEIGHT
    yield from panels.stack_events(event_sprites, left_x, events_top, top_y + STATUS_BOX.height)


def compose_picture(
    status: StatusPanel, events: Sequence[SceneEvent], cards: Sequence[SeatCard], center_layers: Iterable[Layer]
) -> Picture:
    """Return a picture of the status panel with `events`, the seat `cards` and the `center_layers`."""
    layers = (*_draw_status_panel(status, events), *draw_cards(cards, CARDS_BOX), *center_layers)
    label = f"Burnt Earth Drivers: {status.edition}. {status.progress_label}: {status.heading} {status.text}"
    return Picture(PICTURE_WIDTH, PICTURE_HEIGHT, label, layers)


def draw_legend_layer(legend_entries: tuple[tuple[str, str], ...]) -> Layer:
    """Return the layer under the table that lists the (icon markup, name) `legend_entries`."""
    return Layer(
        LEGEND_BOX.left, LEGEND_BOX.top, tokens.draw_legend(legend_entries, LEGEND_BOX.width, LEGEND_BOX.height)
    )


def get_sole_winner(winner_seats: Sequence[int]) -> int | None:
    """Return the only seat in `winner_seats`, or `None` unless there is exactly one."""
    return winner_seats[0] if len(winner_seats) == 1 else None


def draw_result_banner(result_text: str, cause: str, winner_seats: Sequence[int]) -> Layer:
    """Return a banner with `result_text` and `cause`, centered on the table."""
    color = GOLD if (winner := get_sole_winner(winner_seats)) is None else SEAT_COLORS[winner].accent
    banner = panels.draw_result_banner(result_text, cause, color)
    margins = TERRAIN_BOX.width - banner.width, TERRAIN_BOX.height - banner.height
    return Layer(TERRAIN_BOX.left + margins[0] // 2, TERRAIN_BOX.top + margins[1] // 2, banner)
