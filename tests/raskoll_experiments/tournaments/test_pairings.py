import numpy as np
import pytest
from scipy.special import expit, ndtr, ndtri

from raskoll_experiments.tournaments.pairings import list_pairings
from raskoll_experiments.tournaments.ratings import ELO_SCALE, fit_ratings
from tests.raskoll_experiments.tournaments.simulated_games import simulate_deals


def build_pairings(agent_indices, returns, sides, seed=0, luck=None):
    agent_count = agent_indices.max() + 1
    rating_fit = fit_ratings(agent_indices, returns, sides, agent_count, seed, resample_count=80, luck=luck)
    return list_pairings(rating_fit, agent_indices[:, 0], "abcd", range(agent_count))


def simulate_lucky_games(win_probabilities, deal_count, seed):
    """Return two-seat deals and their luck, which is the chance of winning after a roll minus the chance before it."""
    rng, (agent_indices, _) = (
        np.random.default_rng(seed),
        simulate_deals([0] * len(win_probabilities), (0, 1), deal_count, seed),
    )
    probabilities = np.asarray(win_probabilities)[agent_indices[..., 0], agent_indices[..., 1]]
    rolls, noise = rng.normal(size=(2, *probabilities.shape))
    thresholds = np.sqrt(1 + 0.1**2) * ndtri(probabilities)
    returns, luck = np.sign(thresholds + rolls + 0.1 * noise), ndtr((thresholds + rolls) / 0.1) - probabilities
    return agent_indices, returns[..., None] * [1, -1], luck[..., None] * [1, -1]


def test_cycle_is_a_poor_fit():
    agent_indices, returns, _ = simulate_lucky_games([[0.5, 0.7, 0.4], [0.3, 0.5, 0.7], [0.6, 0.3, 0.5]], 600, seed=0)
    pairings = build_pairings(agent_indices, returns, (0, 1))
    assert [(pairing.agent, pairing.opponent, pairing.deals) for pairing in pairings] == [
        ("a", "b", 200),
        ("a", "c", 200),
        ("b", "c", 200),
    ]
    assert [pairing.score for pairing in pairings] == pytest.approx([0.7, 0.4, 0.7], abs=0.06)
    assert all(pairing.poor_fit for pairing in pairings)


@pytest.mark.parametrize("sides", [(0, 1), (0, 1, 2)])
def test_games_that_follow_the_model_are_seldom_flagged_and_are_covered(sides):
    ratings, flags, coverage_flags = dict(zip("abcd", [0, -100, -150, -700], strict=True)), [], []
    for seed in range(25):
        pairings = build_pairings(*simulate_deals([*ratings.values()], sides, 300, seed, ("seat", 0.5)), sides, seed)
        flags.append(any(pairing.poor_fit for pairing in pairings))
        for pairing in pairings:
            true_score = expit((ratings[pairing.agent] - ratings[pairing.opponent]) / ELO_SCALE)
            coverage_flags.append(pairing.low <= true_score <= pairing.high)
    assert sum(flags) <= 3
    assert np.mean(coverage_flags) > 0.92


def test_luck_narrows_interval_and_keeps_coverage():
    samples = [simulate_lucky_games([[0.5, 0.65], [0.35, 0.5]], 200, seed) for seed in range(40)]
    (raw_pairing,) = build_pairings(*samples[0][:2], (0, 1))
    pairings = [build_pairings(agents, returns, (0, 1), luck=luck)[0] for agents, returns, luck in samples]
    assert pairings[0].high - pairings[0].low < (raw_pairing.high - raw_pairing.low) / 2
    assert np.mean([pairing.low <= 0.65 <= pairing.high for pairing in pairings]) > 0.87


def test_lopsided_pairing_is_not_adjusted():
    agent_indices, returns, luck = simulate_lucky_games([[0.5, 0.995], [0.005, 0.5]], 200, seed=0)
    assert not fit_ratings(agent_indices, returns, (0, 1), 2, 0, resample_count=1, luck=luck).is_adjusted
