"""Probabilities of dice queries: exact for successor enumeration, and fixed-point for scripted bots."""

from fractions import Fraction
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.dice import D6

MAX_DICE = 3  # per side, in `get_margin_probability`
PROBABILITY_ONE = 1 << 14
"""Probability 1 in fixed point. Bots use integer arithmetic so that they play identically on every processor."""


class DiceOutcome(NamedTuple):
    """One result of a dice query."""

    value: int
    probability: Fraction
    faces: tuple[int, ...]  # one roll that gives `value`


@cache
def list_dice_outcomes(
    side_count: int, added_dice: int, subtracted_dice: int, lower_bound: int, upper_bound: int
) -> tuple[DiceOutcome, ...]:
    """Return every result of `dice.roll_clamped_sum` with these arguments, in ascending order."""
    rolls_by_value: dict[int, list[tuple[int, ...]]] = {}
    for die_faces in product(range(1, side_count + 1), repeat=added_dice + subtracted_dice):
        face_sum = sum(die_faces[:added_dice]) - sum(die_faces[added_dice:])
        rolls_by_value.setdefault(min(max(face_sum, lower_bound), upper_bound), []).append(die_faces)
    return tuple(
        DiceOutcome(
            value, Fraction(len(matching_rolls), side_count ** (added_dice + subtracted_dice)), matching_rolls[0]
        )
        for value, matching_rolls in sorted(rolls_by_value.items())
    )


_MARGIN_OFFSET = MAX_DICE * D6 + 1


def _compute_tail_probabilities() -> np.ndarray[tuple[int, ...], np.dtype[np.int16]]:
    tail_probabilities = np.zeros((MAX_DICE + 1, MAX_DICE + 1, 2 * _MARGIN_OFFSET + 1), np.int16)
    for added_dice, subtracted_dice in product(range(MAX_DICE + 1), repeat=2):
        distribution = np.ones(1)
        for _ in range(added_dice + subtracted_dice):
            distribution = np.convolve(distribution, np.ones(D6) / D6)
        probabilities = np.zeros(tail_probabilities.shape[-1])
        first_index = _MARGIN_OFFSET + added_dice - subtracted_dice * D6
        probabilities[first_index : first_index + len(distribution)] = distribution
        tail_probabilities[added_dice, subtracted_dice] = np.rint(PROBABILITY_ONE * probabilities[::-1].cumsum()[::-1])
    return tail_probabilities


_TAIL_PROBABILITIES = _compute_tail_probabilities()


@kernel
def get_margin_probability(added_dice: int, subtracted_dice: int, min_margin: int) -> int:
    """Return the fixed-point probability that `added_dice` d6 minus `subtracted_dice` d6 is at least `min_margin`."""
    return _TAIL_PROBABILITIES[  # type: ignore[no-any-return]
        added_dice, subtracted_dice, _MARGIN_OFFSET + min(max(min_margin, -_MARGIN_OFFSET), _MARGIN_OFFSET)
    ]


@kernel
def scale_by_probability(probability: int, amount: int) -> int:
    """Return `amount` times the fixed-point `probability`, rounded down. `amount` may also be a probability."""
    return probability * amount // PROBABILITY_ONE
