from itertools import permutations

import numpy as np
import pytest
from scipy.stats import beta

from raskoll_experiments.tournaments.ratings import ELO_SCALE, fit_ratings
from tests.raskoll_experiments.tournaments.simulated_games import COVERAGE_CASES, measure_coverage, simulate_deals

WIN_RETURNS, DRAW_RETURNS, LOSS_RETURNS = [1, -1], [0, 0], [-1, 1]


def fit_two_agents(game_returns, resample_count=1):
    """Return the rating and resamples of agent 1, which has seat 0 in one game per deal."""
    game_returns = np.array(game_returns)[:, None]
    ratings = fit_ratings(
        np.broadcast_to([1, 0], game_returns.shape), game_returns, (0, 1), 2, 0, resample_count
    ).ratings
    return ratings[0, 1], ratings[1:, 1]


def test_rating_difference_is_log_odds_with_draws_as_half_wins():
    rating, _ = fit_two_agents([WIN_RETURNS] * 60 + [DRAW_RETURNS] * 20 + [LOSS_RETURNS] * 20)
    assert rating == pytest.approx(400 * np.log10(70.5 / 30.5), abs=0.01)


def test_undefeated_agent_has_finite_rating_and_jeffreys_interval():
    rating, resamples = fit_two_agents([WIN_RETURNS] * 100, resample_count=1000)
    lower_quantile = beta.ppf(0.025, 100.5, 0.5)
    assert rating == pytest.approx(400 * np.log10(100.5 / 0.5), abs=0.01)
    assert np.quantile(resamples, 0.025) == pytest.approx(
        ELO_SCALE * np.log(lower_quantile / (1 - lower_quantile)), abs=30
    )
    assert np.isfinite(resamples).all()


@pytest.mark.parametrize("sides", [(0, 1), (0, 1, 2, 3)])
def test_strict_ordering_holds_in_every_resample(sides):
    agent_indices, _ = simulate_deals([0] * 8, sides, 2000, seed=0)
    ratings = fit_ratings(agent_indices, agent_indices, sides, 8, 0, resample_count=30).ratings
    assert np.isfinite(ratings).all()
    assert (np.diff(ratings) > 0).all()


@pytest.mark.parametrize("sides", [(0, 1), (0, 1, 2), (0, 1, 2, 3, 4), (0, 1, 1), (0, 1, 1, 1)])
def test_known_ratings_are_recovered_for_any_seats_and_allies(sides):
    true_ratings = [0, 200, -120, 60]
    rating_fit = fit_ratings(*simulate_deals(true_ratings, sides, 10_000, seed=1), sides, 4, 0, resample_count=1)
    assert rating_fit.ratings[0] == pytest.approx(true_ratings, abs=15)
    assert rating_fit.pair_scores[0] == pytest.approx(rating_fit.expected_scores[0], abs=0.02)


def test_tie_equals_average_of_its_orders():
    def fit_four_agents(game_returns):
        game_returns = np.array(game_returns)[:, None]
        return fit_ratings(np.broadcast_to(range(4), game_returns.shape), game_returns, range(4), 4, 0, 1).ratings[0]

    other_games = [[0, 3, 2, 1], [1, 0, 3, 2]]
    strict_orders = [[*agent_order, 0] for agent_order in permutations([1, 2, 3])]
    assert fit_four_agents([[2, 2, 2, 0]] * 6 + other_games) == pytest.approx(
        fit_four_agents(strict_orders + other_games)
    )


def test_paired_deals_cancel_seat_noise():
    def compute_standard_error(agent_indices, game_returns):
        return fit_ratings(agent_indices, game_returns, (0, 1), 2, 0, resample_count=100).ratings[1:, 1].std()

    agent_indices, game_returns = simulate_deals([0, 0], (0, 1), 200, seed=0, shared_noise=("seat", 1))
    assert (
        compute_standard_error(agent_indices, game_returns)
        < compute_standard_error(agent_indices.reshape(-1, 1, 2), game_returns.reshape(-1, 1, 2)) / 5
    )


def test_intervals_have_nominal_coverage_with_correlated_games():
    covered_fraction = measure_coverage(
        *COVERAGE_CASES["two seats, noise shared by agent"], tournament_count=60, resample_count=120
    )
    assert 0.89 < covered_fraction < 0.99
