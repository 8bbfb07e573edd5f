"""Scores with confidence intervals."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from math import sqrt
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, stdtrit

TAIL_PROBABILITY = 0.025  # the probability on each side of a 95% interval
PRIOR_SQUARED_DEVIATION = 0.25  # of one pseudo-game, so that a small uniform sample keeps a wide interval


@dataclass(frozen=True)
class Score:
    """The fraction of games that an agent or a seat won. A draw is split evenly among the sides that draw.

    Attributes:
        name: The agent, seat or opponent.
        score: The fraction, from 0 to 1.
        low: The lower end of its 95% interval.
        high: The upper end of its 95% interval.
    """

    name: str
    score: float
    low: float
    high: float

    @classmethod
    def from_wins(
        cls, name: str, win_count: float, game_count: float, tail_probability: float = TAIL_PROBABILITY
    ) -> Self:
        """Return the score of `win_count` in `game_count`, with a Clopper-Pearson interval (`tail_probability` a side).

        Draws lower the variance, so with draws the interval is conservative.
        """
        loss_count = game_count - win_count
        lower_bound = betaincinv(win_count, loss_count + 1, tail_probability) if win_count > 0 else 0.0
        upper_bound = betaincinv(win_count + 1, loss_count, 1 - tail_probability) if loss_count > 0 else 1.0
        return cls(name, float(win_count / game_count), float(lower_bound), float(upper_bound))


@dataclass(frozen=True)
class Interval:
    """An estimate of a score, from 0 to 1, with the ends of its 95% interval."""

    score: float
    low: float
    high: float


@dataclass(frozen=True)
class LuckAdjustedScore(Score):
    """A raw score, and a second estimate of the same expectation from each game's result minus its luck.

    Attributes:
        adjusted: The second estimate.
        variance_ratio: The raw estimate's variance divided by the adjusted one's.
    """

    adjusted: Interval
    variance_ratio: float


class StratifiedMoments:
    """Running means and variances of several columns, for games that are divided among fixed strata.

    Args:
        stratum_count: The number of strata, such as the rotations of the seats.
        column_count: The number of values that each game gives.
    """

    def __init__(self, stratum_count: int, column_count: int) -> None:
        self._game_counts = np.zeros(stratum_count)
        self._sums, self._squared_sums = np.zeros((2, stratum_count, column_count))

    def add_games(self, stratum_indices: NDArray[np.int64], game_values: NDArray[np.float64]) -> None:
        """Add games, whose `game_values` have shape (games, columns)."""
        np.add.at(self._game_counts, stratum_indices, 1)
        np.add.at(self._sums, stratum_indices, game_values)
        np.add.at(self._squared_sums, stratum_indices, game_values**2)

    def compute_squared_deviation(self, column: int) -> float:
        """Return the sum of squared deviations from each stratum's mean, plus the prior's."""
        explained_sums = self._sums[:, column] ** 2 / np.maximum(self._game_counts, 1)
        return float((self._squared_sums[:, column] - explained_sums).sum()) + PRIOR_SQUARED_DEVIATION

    def estimate_mean(self, column: int) -> Interval:
        """Return the mean of `column` with a Student's t interval, each clipped to the range from 0 to 1."""
        game_count = self._game_counts.sum()
        mean, degrees_of_freedom = self._sums[:, column].sum() / game_count, game_count - (self._game_counts > 0).sum()
        half_width = np.inf
        if degrees_of_freedom > 0:
            standard_error = sqrt(self.compute_squared_deviation(column) / degrees_of_freedom / game_count)
            half_width = standard_error * stdtrit(degrees_of_freedom, 1 - TAIL_PROBABILITY)
        return Interval(*np.clip([mean, mean - half_width, mean + half_width], 0, 1).tolist())


class ScoreTally:
    """Accumulates the scores of agents or seats, raw and luck-adjusted.

    Args:
        names: The agents or seats.
        stratum_count: As for `StratifiedMoments`.
    """

    def __init__(self, names: Sequence[str], stratum_count: int) -> None:
        self._names, self._win_counts, self._game_count = names, np.zeros(len(names)), 0
        self._raw_moments, self._adjusted_moments = (StratifiedMoments(stratum_count, len(names)) for _ in range(2))
        self._is_adjusted = False

    def add_games(
        self, stratum_indices: NDArray[np.int64], win_shares: NDArray[np.float64], luck: NDArray[np.float64] | None
    ) -> None:
        """Add games. `win_shares` and `luck`, if it was measured, have a column for each name."""
        self._win_counts += win_shares.sum(axis=0)
        self._game_count += len(win_shares)
        if luck is not None:
            self._is_adjusted = True
            self._raw_moments.add_games(stratum_indices, win_shares)
            self._adjusted_moments.add_games(stratum_indices, win_shares - luck)

    def list_scores(self) -> list[Score]:
        """Return each name's score, which is a `LuckAdjustedScore` if luck was measured."""
        scores = [
            Score.from_wins(name, win_count, self._game_count)
            for name, win_count in zip(self._names, self._win_counts, strict=True)
        ]
        return [self._adjust_score(*entry) for entry in enumerate(scores)] if self._is_adjusted else scores

    def _adjust_score(self, column: int, score: Score) -> Score:
        raw_deviation, adjusted_deviation = (
            moments.compute_squared_deviation(column) for moments in (self._raw_moments, self._adjusted_moments)
        )
        adjusted_estimate = self._adjusted_moments.estimate_mean(column)
        return LuckAdjustedScore(
            **asdict(score), adjusted=adjusted_estimate, variance_ratio=raw_deviation / adjusted_deviation
        )
