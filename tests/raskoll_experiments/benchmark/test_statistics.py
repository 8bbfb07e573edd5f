"""The aggregate statistics, checked against SciPy."""

import numpy as np
import pytest
from scipy import stats

from raskoll_experiments.benchmark import statistics


@pytest.fixture
def scores():
    """Return the scores of five tasks, with three runs each."""
    return np.random.default_rng(0).normal(size=(5, 3))


def test_interquartile_mean_equals_trimmed_mean(scores):
    estimate = statistics.estimate_interquartile_mean(list(scores))
    assert estimate.score == pytest.approx(stats.trim_mean(scores, 0.25, axis=None))
    assert estimate.low < estimate.score < estimate.high


def test_tasks_have_equal_weight():
    assert statistics.estimate_interquartile_mean([np.zeros(2), np.ones(30)]).score == pytest.approx(0.5)


def test_interval_is_stratified_by_task():
    estimate = statistics.estimate_interquartile_mean([np.full(4, level) for level in (0.0, 1.0, 5.0)])
    assert estimate.low == pytest.approx(estimate.high)


def test_improvement_probability_matches_mann_whitney(scores):
    first_scores, second_scores = scores.round(), scores[::-1, :2].round()
    expected = stats.mannwhitneyu(first_scores, second_scores, axis=1).statistic.mean() / 6
    assert statistics.estimate_improvement_probability(list(first_scores), list(second_scores)).score == pytest.approx(
        expected
    )


def test_performance_profile_is_fraction_above_threshold(scores):
    estimate = statistics.estimate_performance_profile(list(scores), np.array([-9, 0, 9]))
    assert estimate.score.tolist() == pytest.approx([1, (scores > 0).mean(), 0])


def test_task_interval_matches_student_t(scores):
    expected = stats.ttest_1samp(scores[0], 0).confidence_interval()
    assert statistics.estimate_mean(scores[0])[1:] == pytest.approx(tuple(expected))


def test_single_run_has_no_interval():
    assert statistics.estimate_mean(np.ones(1)) == (1, None, None)
    assert statistics.estimate_interquartile_mean([np.ones(1), np.ones(3), np.ones(3)]) == (1, None, None)


def test_intervals_that_would_undercover_are_omitted(scores):
    assert statistics.estimate_interquartile_mean(list(scores[:2]))[1:] == (None, None)
    assert statistics.estimate_improvement_probability([scores[0]], [scores[1]])[1:] == (None, None)
    assert statistics.estimate_performance_profile(list(scores), np.zeros(1))[1:] == (None, None)


@pytest.mark.parametrize("deviation", [0.02, 0.15])
@pytest.mark.parametrize("seed_count", [2, 3, 5])
@pytest.mark.parametrize("task_count", [3, 4, 6, 10])
def test_interquartile_mean_interval_has_nominal_coverage(task_count, seed_count, deviation):
    rng = np.random.default_rng(1)
    task_means, task_deviations = np.linspace(0, 1, task_count) ** 2, deviation * np.linspace(0.5, 1.5, task_count)

    def sample_scores(shape):
        return list(rng.normal(task_means[:, None, None], task_deviations[:, None, None], (task_count, *shape)))

    expected = stats.trim_mean(sample_scores((1, 50_000)), 0.25, axis=None)
    _, low, high = statistics.estimate_interquartile_mean(sample_scores((2000, seed_count)))
    assert 0.92 < np.mean((low < expected) & (expected < high)) < 0.99


@pytest.mark.parametrize("mean_difference", [0, 1, 3])
@pytest.mark.parametrize(("task_count", "seed_count"), [(1, 5), (2, 3), (4, 3)])
def test_improvement_interval_has_nominal_coverage(task_count, seed_count, mean_difference):
    rng, expected = np.random.default_rng(1), stats.norm.cdf(mean_difference / np.sqrt(2))
    estimates = [
        statistics.estimate_improvement_probability(scores + mean_difference, baseline_scores)
        for scores, baseline_scores in rng.normal(size=(400, 2, task_count, seed_count))
    ]
    assert 0.9 < np.mean([low < expected < high for _, low, high in estimates]) < 0.99
