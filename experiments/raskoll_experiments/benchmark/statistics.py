"""Aggregate statistics for few runs of many tasks, after Agarwal et al. (2021).

The aggregates take one array for each task, with runs along its last axis. Tasks have equal weights, whatever
their numbers of runs.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from raskoll_agents.evaluation.scores import TAIL_PROBABILITY

UPPER_QUANTILE = 1 - TAIL_PROBABILITY
# With less data than this, the intervals cover only about 90% in simulations, so they are omitted.
MIN_INTERQUARTILE_TASKS = 3
MIN_COMPARISON_RUNS = 5  # of each algorithm, over all tasks
PROBABILITY_GRID = np.linspace(0, 1, 1001)

type Float64Array = NDArray[np.float64]
type TaskScores = Sequence[Float64Array]


class Estimate(NamedTuple):
    """A statistic and its 95% confidence interval. The bounds are `None` if there are too few runs for one."""

    score: Any
    low: Any = None
    high: Any = None


def estimate_mean(scores: Float64Array) -> Estimate:
    """Return the mean of one task's `scores`, with Student's t interval."""
    mean, run_count = scores.mean(axis=-1), scores.shape[-1]
    if run_count < 2:
        return Estimate(mean)
    half_width = stdtrit(run_count - 1, UPPER_QUANTILE) * scores.std(axis=-1, ddof=1) / np.sqrt(run_count)
    return Estimate(mean, mean - half_width, mean + half_width)


def estimate_interquartile_mean(task_scores: TaskScores) -> Estimate:
    """Return the mean of the middle half of all runs, with a t interval from a stratified jackknife.

    A percentile bootstrap is too narrow when the middle half comes from one or two tasks. Here the Welch-Satterthwaite
    degrees of freedom widen the interval in that case.
    """
    run_counts = np.array([scores.shape[-1] for scores in task_scores])
    run_tasks = np.repeat(np.arange(len(run_counts)), run_counts)
    scores, weights = np.concatenate(task_scores, axis=-1), 1 / len(run_counts) / run_counts[run_tasks]
    sort_order = scores.argsort(axis=-1)
    sorted_scores = np.take_along_axis(scores, sort_order, -1)

    def compute_trimmed_mean(run_weights: Float64Array, trimmed_fraction: float = 0.25) -> Any:
        cumulative_weights = np.clip(run_weights[sort_order].cumsum(axis=-1), trimmed_fraction, 1 - trimmed_fraction)
        trimmed_weights = np.diff(cumulative_weights, axis=-1, prepend=trimmed_fraction)
        return np.average(sorted_scores, axis=-1, weights=trimmed_weights)

    # The reported score trims whole runs, as `scipy.stats.trim_mean` does. The interval trims exact quarters, because
    # the rounding would otherwise bias it by more than its width when the tasks' means are far apart.
    score = compute_trimmed_mean(weights, len(weights) // 4 / len(weights))
    if run_counts.min() < 2 or len(run_counts) < MIN_INTERQUARTILE_TASKS:
        return Estimate(score)
    variance = variance_square_sum = 0.0
    for task_index, run_count in enumerate(run_counts):
        replicates = []
        for omitted_run in np.flatnonzero(run_tasks == task_index):
            jackknife_weights = np.where(run_tasks == task_index, weights * run_count / (run_count - 1), weights)
            jackknife_weights[omitted_run] = 0
            replicates.append(compute_trimmed_mean(jackknife_weights))
        task_variance = (run_count - 1) * np.var(replicates, axis=0)
        variance += task_variance
        variance_square_sum += task_variance**2 / (run_count - 1)
    degrees_of_freedom = np.maximum(variance**2 / np.maximum(variance_square_sum, np.finfo(float).tiny), 1)
    center, half_width = compute_trimmed_mean(weights), stdtrit(degrees_of_freedom, UPPER_QUANTILE) * np.sqrt(variance)
    return Estimate(score, np.minimum(center - half_width, score), np.maximum(center + half_width, score))


def estimate_performance_profile(task_scores: TaskScores, thresholds: Float64Array) -> Estimate:
    """Return the fraction of runs that score above each of `thresholds`, without an interval."""
    return Estimate(np.mean([(scores > thresholds[:, None]).mean(axis=-1) for scores in task_scores], axis=0))


def estimate_improvement_probability(task_scores: TaskScores, baseline_scores: TaskScores) -> Estimate:
    """Return the probability that a run in `task_scores` beats one in `baseline_scores`. Ties count half.

    The interval is a score interval with the Hanley-McNeil variance of the Mann-Whitney statistic. Unlike a bootstrap
    interval, it does not collapse when every run of one algorithm beats every run of the other.
    """
    score_pairs = list(zip(task_scores, baseline_scores, strict=True))
    probability = np.mean(
        [(1 + np.sign(scores[:, None] - rival_scores).mean()) / 2 for scores, rival_scores in score_pairs]
    )
    run_counts = np.array([(len(scores), len(rival_scores)) for scores, rival_scores in score_pairs])
    if run_counts.min() < 2 or run_counts.sum(axis=0).min() < MIN_COMPARISON_RUNS:
        return Estimate(probability)
    grid = PROBABILITY_GRID[:, None]
    covariance_terms = (run_counts.mean(axis=1) - 1) * ((1 - grid) / (2 - grid) + grid / (1 + grid))
    task_variances = grid * (1 - grid) * (1 + covariance_terms) / run_counts.prod(axis=1)
    half_widths = ndtri(UPPER_QUANTILE) * np.sqrt(task_variances.sum(axis=1)) / len(score_pairs)
    accepted_values = PROBABILITY_GRID[abs(PROBABILITY_GRID - probability) <= half_widths]
    return Estimate(probability, accepted_values.min(initial=probability), accepted_values.max(initial=probability))
