"""The seats' colors, in the order of `SEAT_NAMES`."""

from typing import NamedTuple

from raskoll_env.rendering.palette import OUTLINE_COLOR, PRIMARY_TEXT, SECONDARY_TEXT


class SeatColors(NamedTuple):
    """One seat's palette."""

    fill: str
    text: str  # on `fill`
    accent: str  # for text on a panel
    initial: str  # identifies the seat without relying on color


SEAT_COLORS = (
    SeatColors("#cf2f25", PRIMARY_TEXT, "#ff8576", "R"),
    SeatColors("#2766d1", PRIMARY_TEXT, "#86b4ff", "B"),
    SeatColors("#fbdc3c", OUTLINE_COLOR, "#fbdc3c", "Y"),
    SeatColors("#2c8434", PRIMARY_TEXT, "#7fd67f", "G"),
    SeatColors("#7d3fb8", PRIMARY_TEXT, "#c9a0f5", "Pu"),
    SeatColors("#f7861b", OUTLINE_COLOR, "#ffa64d", "O"),
    SeatColors("#35c9bd", OUTLINE_COLOR, "#5fe0d4", "T"),
    SeatColors("#ff9ccb", OUTLINE_COLOR, "#ff9ccb", "Pi"),
)
NEUTRAL_COLORS = SeatColors(SECONDARY_TEXT, OUTLINE_COLOR, SECONDARY_TEXT, "")


def get_seat_colors(seat: int | None) -> SeatColors:
    """Return the colors of `seat`, or neutral colors for `None`."""
    return NEUTRAL_COLORS if seat is None else SEAT_COLORS[seat]
