"""The layout of a position on the play page: a board, and text that the page sets as HTML."""

from collections.abc import Sequence
from typing import NamedTuple

from raskoll_env.core.presentation.picture import Picture, Sprite


class Chip(NamedTuple):
    """A short label on a card."""

    text: str
    color: str = ""  # a CSS color; empty for the default text color
    strikethrough: bool = False  # spent or lost


class Card(NamedTuple):
    """A piece, a seat or an offer. The field names are the play API's JSON keys."""

    title: str
    detail: str = ""  # shown beside the title
    text: str = ""
    chips: Sequence[Chip] = ()
    color: str = ""  # of the title
    icon: Sprite | None = None
    spot: str | None = None  # the id that controls and captions refer to
    active: bool = False
    muted: bool = False  # eliminated or unavailable


class Panel(NamedTuple):
    """A group of `cards` under a `heading` and an optional `note`."""

    heading: str
    cards: Sequence[Card]
    note: str = ""


class PageView(NamedTuple):
    """What the play page shows of a position.

    Attributes:
        main: The board, usually a crop of the game's picture, or a panel that replaces it, such as a shop.
        status: One line, such as the round and the score.
        focus: The `data-spot` id of the element that a magnified board scrolls to.
        panels: Shown beside the board, or below it on a narrow screen.
        legend: The board's symbols, which the help lists.
    """

    main: Picture | Panel
    status: str = ""
    focus: str | None = None
    panels: Sequence[Panel] = ()
    legend: Sequence[Card] = ()
