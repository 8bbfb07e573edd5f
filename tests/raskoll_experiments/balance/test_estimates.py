import numpy as np
import pytest

from raskoll_agents import Score
from raskoll_experiments.balance.estimates import (
    ScoreSample,
    ToleranceBand,
    estimate_difference,
    estimate_mean,
    estimate_rate,
    estimate_score,
    estimates_in,
)
from raskoll_experiments.balance.nash import build_matchup_table, solve_nash_mixture
from raskoll_experiments.balance.regression import EffectRegression

SAMPLE_COUNT = 1000  # the measured coverage of a 95% interval is accurate to about 1.4 points


def compute_coverage(estimates, true_value):
    return np.mean([estimate["low"] <= true_value <= estimate["high"] for estimate in estimates])


@pytest.mark.parametrize(
    ("sample_values", "probabilities"),
    [
        ((0, 1), (0.5, 0.5)),
        ((0, 1), (0.9, 0.1)),
        ((0, 0.5, 1), (0.2, 0.5, 0.3)),
        ((0, 0.25, 0.5, 1), (0.55, 0.1, 0.3, 0.05)),
    ],
)
def test_rate_interval_has_nominal_coverage_with_and_without_draws(sample_values, probabilities):
    samples = np.random.default_rng(0).choice(sample_values, (SAMPLE_COUNT, 600), p=probabilities)
    assert 0.935 <= compute_coverage(map(estimate_rate, samples), np.dot(sample_values, probabilities)) <= 0.975


def test_adjusted_score_has_nominal_coverage_and_keeps_raw_figures():
    rng = np.random.default_rng(0)
    chances = rng.beta(0.06, 0.14, (SAMPLE_COUNT, 300))  # of winning, after the dice; their mean is 0.3
    samples = [ScoreSample(1.0 * (rng.random(len(row)) < row), row - 0.3) for row in chances]
    estimates = [*map(estimate_score, samples)]
    assert 0.935 <= compute_coverage(estimates, 0.3) <= 0.975
    assert estimates[0]["raw"].items() <= estimate_rate(samples[0].raw).items()
    assert estimates[0]["high"] - estimates[0]["low"] < 0.6 * (estimates[0]["raw"]["high"] - estimates[0]["raw"]["low"])


def test_score_stays_raw_if_luck_only_adds_noise():
    sample = ScoreSample(np.arange(300) % 2.0, np.random.default_rng(0).normal(0, 0.5, 300))
    assert estimate_score(sample) == estimate_rate(sample.raw)
    assert sample.values is sample.raw


def test_mean_interval_has_nominal_coverage():
    samples = np.random.default_rng(0).geometric(0.2, (SAMPLE_COUNT, 300))
    assert 0.93 <= compute_coverage(map(estimate_mean, samples), 5) <= 0.97


def test_difference_interval_has_nominal_coverage():
    rng = np.random.default_rng(0)
    sample_pairs = zip(rng.random((SAMPLE_COUNT, 500)) < 0.4, rng.random((SAMPLE_COUNT, 200)) < 0.1, strict=True)
    differences = [
        estimate_difference(estimate_rate(new_sample), estimate_rate(old_sample), comparison_count=1)
        for new_sample, old_sample in sample_pairs
    ]
    assert 0.935 <= compute_coverage(differences, 0.3) <= 0.98


def simulate_games(rng, game_count, seat_count, effects):
    """Return random binary features and a single winner per game, for linear `effects`."""
    features = rng.random((game_count, seat_count, len(effects))) < 0.3
    strength = features @ effects
    probabilities = 1 / seat_count + (strength - strength.mean(axis=1, keepdims=True)) * seat_count / (seat_count - 1)
    winners = (probabilities.cumsum(axis=1) > rng.random((game_count, 1))).argmax(axis=1)
    return features, np.eye(seat_count)[winners]


@pytest.mark.parametrize("seat_count", [2, 4])
def test_effect_interval_has_nominal_coverage_with_clustered_errors(seat_count):
    rng, effects = np.random.default_rng(0), np.array([0.12, -0.05, 0])
    regressions = [EffectRegression(*simulate_games(rng, 300, seat_count, effects)) for _ in range(SAMPLE_COUNT)]
    for index, effect in enumerate(effects):
        assert (
            0.93 <= compute_coverage([regression.estimate_effect(index) for regression in regressions], effect) <= 0.97
        )


def test_effect_is_none_for_collinear_or_rare_features():
    features, game_results = simulate_games(np.random.default_rng(0), 300, 2, np.zeros(4))
    features[..., 1] = features[..., 0]  # collinear
    features[5:, :, 2] = False  # too rare
    regression = EffectRegression(features, game_results)
    assert [regression.estimate_effect(index) is None for index in range(4)] == [True, True, True, False]


def test_corrected_intervals_have_family_wise_coverage():
    samples = np.random.default_rng(0).random((400, 12, 400)) < 0.25
    tolerance_band = ToleranceBand.from_margin(0.25, 0.05, comparison_count=12)
    estimate_groups = [[estimate_rate(sample, tolerance_band) for sample in sample_group] for sample_group in samples]
    bounds = np.array([[estimate["corrected"] for estimate in sample_group] for sample_group in estimate_groups])
    assert ((bounds[..., 0] <= 0.25) & (bounds[..., 1] >= 0.25)).all(axis=1).mean() >= 0.94
    assert np.mean([compute_coverage(sample_group, 0.25) == 1 for sample_group in estimate_groups]) < 0.7


@pytest.mark.parametrize(
    ("win_count", "game_count", "expected_verdict"),
    [
        (5000, 10_000, "balanced"),
        (5300, 10_000, "cannot_tell"),
        (5500, 10_000, "too_high"),
        (4500, 10_000, "too_low"),
        (50, 100, "cannot_tell"),
    ],
)
def test_verdict_is_balanced_only_if_interval_is_inside_band(win_count, game_count, expected_verdict):
    assert (
        estimate_rate(np.arange(game_count) < win_count, ToleranceBand.from_margin(0.5, 0.03))["verdict"]
        == expected_verdict
    )


@pytest.mark.parametrize("win_count", [0, 7, 20])
def test_rate_interval_equals_match_interval_without_draws(win_count):
    actual_estimate, expected = estimate_rate(np.arange(20) < win_count), Score.from_wins("", win_count, 20)
    assert (actual_estimate["low"], actual_estimate["high"]) == pytest.approx((expected.low, expected.high))


def test_small_sample_of_draws_is_inconclusive():
    assert estimate_rate([0.5] * 4, ToleranceBand.from_margin(0.5, 0.03))["verdict"] == "cannot_tell"


def test_nash_mixture_solves_asymmetric_cycle():
    payoffs = np.array([[0, -0.1, 0.2], [0.1, 0, -0.1], [-0.2, 0.1, 0]])
    assert solve_nash_mixture(payoffs) == pytest.approx([0.25, 0.5, 0.25])


def test_nash_mixture_is_pure_for_dominant_strategy():
    scores = ScoreSample(1.0 * (np.arange(200) < 160), np.zeros(200))
    matchups = build_matchup_table("abc", {(0, 1): scores.invert(), (0, 2): scores, (1, 2): scores})
    assert matchups["table"]["b"]["a"]["score"] == pytest.approx(0.8)
    assert [matchups["nash"]["b"][key] for key in ("score", "low", "high")] == pytest.approx([1] * 3)


def test_estimates_in_handles_row_named_score():
    report_data = {"factions": {"score": estimate_rate([0, 1])}}
    assert list(dict(estimates_in(report_data))) == ["factions.score"]
