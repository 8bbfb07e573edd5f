"""Estimates with confidence intervals and verdicts, in the form that `report.json` stores."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import hypot, sqrt
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtrit

from raskoll_agents.evaluation.scores import PRIOR_SQUARED_DEVIATION, TAIL_PROBABILITY, Score

type Estimate = dict[str, Any]  # `score`, the 95% interval's `low` and `high`, and `games`
type Float64Array = NDArray[np.float64]

BALANCED, TOO_HIGH, TOO_LOW, INCONCLUSIVE = "balanced", "too_high", "too_low", "cannot_tell"
PRIOR_GAME_COUNT = 2  # pseudo-games of maximum variance, so that a small uniform sample keeps a wide interval
MIN_ADJUSTED_GAMES = 30  # with fewer, a t interval of luck-adjusted scores is unreliable
MIN_ADJUSTED_WINS = 8  # likewise, and as many losses, since a sample with fewer is skewed


class ToleranceBand(NamedTuple):
    """The range of values that counts as balanced.

    Attributes:
        fair_value: The value of a perfectly balanced game.
        low: The lowest balanced value.
        high: The highest balanced value.
        comparison_count: The number of estimates that are tested against the band together.
    """

    fair_value: float
    low: float
    high: float
    comparison_count: int = 1

    @classmethod
    def from_margin(cls, fair_value: float, margin: float, comparison_count: int = 1) -> Self:
        """Return the band `fair_value` ± `margin`."""
        return cls(fair_value, fair_value - margin, fair_value + margin, comparison_count)

    @property
    def tail_probability(self) -> float:
        """The Bonferroni-corrected probability on each side of an interval, for 95% family-wise coverage."""
        return TAIL_PROBABILITY / self.comparison_count

    def classify_interval(self, low: float, high: float) -> Estimate:
        """Return an estimate's `fair`, `band`, `corrected` and `verdict` keys, for its corrected interval."""
        verdict = INCONCLUSIVE
        if self.low <= low and high <= self.high:
            verdict = BALANCED
        elif low > self.high or high < self.low:
            verdict = TOO_HIGH if low > self.high else TOO_LOW
        return {"fair": self.fair_value, "band": [self.low, self.high], "corrected": [low, high], "verdict": verdict}


def estimate_rate(observations: ArrayLike, tolerance_band: ToleranceBand | None = None) -> Estimate:
    """Return the mean of `observations`, one in [0, 1] per game (at least one), with a verdict for `tolerance_band`.

    Draws lower the variance, so the Clopper-Pearson interval uses the effective sample size: the number of
    win-or-loss games with the same precision.
    """
    sample = np.asarray(observations, np.float64)
    game_count, score = len(sample), float(sample.mean())
    max_variance = score * (1 - score)
    variance = (game_count * float(sample.var()) + PRIOR_GAME_COUNT * max_variance) / (game_count + PRIOR_GAME_COUNT)
    effective_size = game_count * max_variance / variance if variance else game_count
    uncorrected_score = Score.from_wins("", score * effective_size, effective_size)
    estimate = {"score": score, "low": uncorrected_score.low, "high": uncorrected_score.high, "games": game_count}
    if tolerance_band is None:
        return estimate
    corrected_score = Score.from_wins("", score * effective_size, effective_size, tolerance_band.tail_probability)
    return estimate | tolerance_band.classify_interval(corrected_score.low, corrected_score.high)


@dataclass(frozen=True)
class ScoreSample:
    """Scores, with the luck of the dice in each. Both arrays have the same shape, and a row for each game.

    Attributes:
        raw: The shares of the win.
        luck: Has mean 0, and is all 0 if it was not measured.
    """

    raw: Float64Array
    luck: Float64Array

    @classmethod
    def concatenate(cls, samples: Sequence[Self]) -> Self:
        """Return the games of all of `samples`."""
        return cls(np.concatenate([part.raw for part in samples]), np.concatenate([part.luck for part in samples]))

    def __len__(self) -> int:
        return len(self.raw)

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.raw[index], self.luck[index])

    def split(self, part_count: int) -> list[Self]:
        """Return `part_count` equal and consecutive parts."""
        return [self[indices] for indices in np.split(np.arange(len(self)), part_count)]

    def invert(self) -> Self:
        """Return the scores of the opposing side."""
        return type(self)(1 - self.raw, -self.luck)

    def sum_seats(self, seat_weights: NDArray[Any]) -> Self:
        """Return each game's weighted sum over its seats, which are the second axis."""
        return type(self)((self.raw * seat_weights).sum(axis=1), (self.luck * seat_weights).sum(axis=1))

    @property
    def values(self) -> Float64Array:
        """The scores minus their luck, or the raw scores if those vary no more."""
        adjusted_scores = self.raw - self.luck
        return adjusted_scores if adjusted_scores.var() < self.raw.var() else self.raw


def estimate_score(sample: ScoreSample, tolerance_band: ToleranceBand | None = None) -> Estimate:
    """Return the mean score of `sample`, luck-adjusted if that narrows its interval. `raw` then holds the plain one."""
    raw_estimate, game_count = estimate_rate(sample.raw, tolerance_band), len(sample)
    is_skewed = min(sample.raw.sum(), sample.invert().raw.sum()) < MIN_ADJUSTED_WINS
    if game_count < MIN_ADJUSTED_GAMES or is_skewed or not sample.luck.any():
        return raw_estimate
    adjusted_scores = sample.raw - sample.luck
    variance = (game_count * adjusted_scores.var() + PRIOR_SQUARED_DEVIATION) / (game_count - 1)
    estimate = build_t_estimate(float(adjusted_scores.mean()), sqrt(variance / game_count), game_count, tolerance_band)
    low, high = estimate["low"], estimate["high"]
    if not (low >= 0 and high <= 1 and high - low < raw_estimate["high"] - raw_estimate["low"]):
        return raw_estimate
    return estimate | {"raw": {key: raw_estimate[key] for key in ("score", "low", "high")}}


def build_t_estimate(
    score: float, standard_error: float, game_count: int, tolerance_band: ToleranceBand | None = None
) -> Estimate:
    """Return `score` with a Student's t interval for `game_count - 1` degrees of freedom."""

    def compute_interval(tail_probability: float) -> tuple[float, float]:
        half_width = standard_error * float(stdtrit(max(game_count - 1, 1), 1 - tail_probability))
        return score - half_width, score + half_width

    low, high = compute_interval(TAIL_PROBABILITY)
    estimate = {"score": score, "low": low, "high": high, "games": game_count}
    return (
        estimate
        if tolerance_band is None
        else estimate | tolerance_band.classify_interval(*compute_interval(tolerance_band.tail_probability))
    )


def estimate_mean(observations: ArrayLike) -> Estimate:
    """Return the mean of `observations`, one number for each of at least two games."""
    sample = np.asarray(observations, np.float64)
    return build_t_estimate(float(sample.mean()), float(sample.std(ddof=1)) / sqrt(len(sample)), len(sample))


def estimate_difference(new_estimate: Estimate, old_estimate: Estimate, comparison_count: int) -> Estimate:
    """Return `new_estimate - old_estimate` with Newcombe's interval, and `real` if the corrected one excludes 0."""
    score = new_estimate["score"] - old_estimate["score"]
    lower_margin = hypot(new_estimate["score"] - new_estimate["low"], old_estimate["high"] - old_estimate["score"])
    upper_margin = hypot(new_estimate["high"] - new_estimate["score"], old_estimate["score"] - old_estimate["low"])
    bonferroni_factor = float(ndtri(TAIL_PROBABILITY / comparison_count) / ndtri(TAIL_PROBABILITY))
    low, high = score - bonferroni_factor * lower_margin, score + bonferroni_factor * upper_margin
    return {
        "score": score,
        "low": score - lower_margin,
        "high": score + upper_margin,
        "corrected": [low, high],
        "real": bool(low > 0 or high < 0),
    }


def estimates_in(data: Any, path: str = "") -> Iterator[tuple[str, Estimate]]:
    """Iterate over the estimates in a report, depth first.

    Args:
        data: A balance report, or a nested mapping within one. Lists are not searched.
        path: The dotted path of `data`, which prefixes each yielded path.

    Yields:
        The dotted path and a copy of each mapping whose `score` is a float.
    """
    if not isinstance(data, Mapping):
        return
    if isinstance(data.get("score"), float):
        yield path, dict(data)
        return
    for key, child_data in data.items():
        yield from estimates_in(child_data, f"{path}.{key}" if path else key)
