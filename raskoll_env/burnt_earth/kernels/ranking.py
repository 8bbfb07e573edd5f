"""Factories of the kernels that rank seats by a game's rank key."""

from collections.abc import Callable
from typing import Any

from raskoll_env.core.jit.records import kernel

RankKeyFunction = Callable[[Any, Any, int], int]  # (position, rules, seat) to an integer; greater is better


def make_winners_kernel(compute_rank_key: RankKeyFunction) -> Callable[[Any, Any], int]:
    """Return a kernel that finds the seats with the greatest `compute_rank_key`."""

    @kernel
    def find_winners(position: Any, rules: Any) -> int:
        """Return the bit set of the seats with the greatest rank key."""
        best_key, winner_mask = compute_rank_key(position, rules, 0), 1
        for seat in range(1, rules.players):
            rank_key = compute_rank_key(position, rules, seat)
            winner_mask = (winner_mask if rank_key <= best_key else 0) | (rank_key >= best_key) << seat
            best_key = max(best_key, rank_key)
        return winner_mask

    return find_winners


def make_return_kernel(compute_rank_key: RankKeyFunction) -> Callable[[Any, Any, int], float]:
    """Return a kernel that computes a seat's return from `compute_rank_key`.

    A game wraps it in its own `compute_return`, so that the kernel cache stores it under that game's module.
    """

    @kernel
    def compute_return(position: Any, rules: Any, seat: int) -> float:
        """Return the number of rivals below `seat` minus the number above it, scaled to -1..1."""
        rank_key, rank_margin = compute_rank_key(position, rules, seat), 0
        for rival in range(rules.players):
            rival_key = compute_rank_key(position, rules, rival)
            rank_margin += (rank_key > rival_key) - (rank_key < rival_key)
        return float(rank_margin / (rules.players - 1))

    return compute_return
