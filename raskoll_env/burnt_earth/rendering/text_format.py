"""Seat names and result text."""

from collections.abc import Sequence

from raskoll_env.core.presentation.text_format import join_with_and
from raskoll_env.core.rules.schema import Rules

SEAT_NAMES = ("Red", "Blue", "Yellow", "Green", "Purple", "Orange", "Teal", "Pink")


def get_seat_names(rules: Rules) -> tuple[str, ...]:
    """Return the color name of each seat."""
    return SEAT_NAMES[: rules.seats]


def format_winners(winner_seats: Sequence[int], is_allied: bool = False) -> str:
    """Return a sentence that names the `winner_seats`. Several winners draw unless they are `is_allied`."""
    if not winner_seats:
        return ""
    winner_names = join_with_and(SEAT_NAMES[seat] for seat in winner_seats)
    if len(winner_seats) == 1:
        return f"{winner_names} wins."
    return f"{winner_names} {'win' if is_allied else 'draw'}."
