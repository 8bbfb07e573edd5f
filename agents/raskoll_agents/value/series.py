"""The chance of winning a series of games, from a network's estimates for its current game and for the rest."""

from typing import Any

GAME_OUTPUT, SERIES_OUTPUT, STAKE_OUTPUT = range(3)
SERIES_OUTPUT_COUNT = 3
MAX_STAKE = 20.0
MIN_PROBABILITY = 1e-12


def compute_series_logits(seat_outputs: Any, array_module: Any) -> Any:
    """Return the logarithm of each seat's chance of winning the series.

    The current game's winner has a softmax distribution over `GAME_OUTPUT`. Given that winner, the series' winner has
    one over `SERIES_OUTPUT`, to which the game's winner adds its `STAKE_OUTPUT`. A network that has learned a game by
    itself therefore plays it as well within a series.

    Args:
        seat_outputs: The network's outputs, of shape (rows, players, outputs).
        array_module: `numpy` or `torch`.
    """
    game_weights, weights = (
        array_module.exp(logits - array_module.amax(logits, axis=1, keepdims=True))
        for logits in (seat_outputs[:, :, GAME_OUTPUT], seat_outputs[:, :, SERIES_OUTPUT])
    )
    gains = weights * array_module.expm1(seat_outputs[:, :, STAKE_OUTPUT].clip(0, MAX_STAKE))
    normalizers = game_weights.sum(axis=1, keepdims=True) * (weights.sum(axis=1, keepdims=True) + gains)
    winner_factors = game_weights / normalizers
    probabilities = weights * winner_factors.sum(axis=1, keepdims=True) + gains * winner_factors
    return array_module.log(probabilities + MIN_PROBABILITY)
