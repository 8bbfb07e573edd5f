"""Win shares and forfeits, computed from the seats' returns and sides. Allies always have equal returns."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray


def compute_win_shares(returns: NDArray[np.float32], seat_sides: ArrayLike) -> NDArray[np.float64]:
    """Return each seat's share of the win, as a `(games, seats)` array.

    Tied sides split the win evenly, and each ally gets its side's full share.

    Args:
        returns: `(games, seats)`. The final returns.
        seat_sides: `(seats,)` or `(games, seats)`. The side index of each seat.
    """
    is_top_return = returns == returns.max(axis=1, keepdims=True)
    is_on_side = np.asarray(seat_sides)[..., None] == np.arange(returns.shape[1])
    winning_side_count = (is_top_return[..., None] & is_on_side).any(axis=1).sum(axis=1, keepdims=True)
    win_shares: NDArray[np.float64] = is_top_return / winning_side_count
    return win_shares


def compute_forfeit_returns(seat_sides: Sequence[int], forfeiting_seat: int) -> list[float]:
    """Return each seat's return when the side of `forfeiting_seat` ranks last and all other seats tie."""
    loser_count, opponent_count = seat_sides.count(seat_sides[forfeiting_seat]), len(seat_sides) - 1
    return [
        (loser_count - len(seat_sides) * (side == seat_sides[forfeiting_seat])) / opponent_count for side in seat_sides
    ]
