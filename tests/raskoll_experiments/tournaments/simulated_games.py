"""Simulated games between agents of known ratings. Run this module to measure the coverage of the intervals."""

from itertools import islice

import numpy as np

from raskoll_experiments.tournaments.ratings import ELO_SCALE, RESAMPLE_COUNT, fit_ratings
from raskoll_experiments.tournaments.runner import generate_lineups


def simulate_deals(ratings, sides, deal_count, seed, shared_noise=None):
    """Return agent indices and returns. Ranking by rating plus Gumbel noise gives the Plackett-Luce distribution.

    `shared_noise` is `("seat" or "agent", probability)`: how often a game reuses its deal's noise, and what the noise
    is attached to. That correlates the games of a deal without changing their marginal distribution.
    """
    rng, seat_count = np.random.default_rng(seed), len(sides)
    lineups = np.array(list(islice(generate_lineups(len(ratings), seat_count, seed), deal_count)))
    agent_indices = np.stack([np.roll(lineups, seat_shift, axis=1) for seat_shift in range(seat_count)], axis=1)
    noise = rng.gumbel(size=agent_indices.shape)
    if shared_noise is not None:
        noise_owner, probability = shared_noise
        deal_noise = rng.gumbel(size=lineups.shape)
        seat_shifts = range(seat_count) if noise_owner == "agent" else [0] * seat_count
        rotated_noise = np.stack([np.roll(deal_noise, seat_shift, axis=1) for seat_shift in seat_shifts], axis=1)
        noise = np.where(rng.random((deal_count, seat_count, 1)) < probability, rotated_noise, noise)
    is_ally = np.equal.outer(sides, sides)
    performance = np.divide(ratings, ELO_SCALE)[agent_indices] @ (is_ally / is_ally.sum(axis=0))
    performance = performance.round(9) + noise[..., sides]
    return agent_indices, (performance[..., None] > performance[..., None, :]).sum(axis=-1)


def measure_coverage(ratings, sides, deal_count, shared_noise, tournament_count, resample_count=RESAMPLE_COUNT):
    """Return the fraction of intervals that contain the true rating. `ratings[0]` must be 0."""
    coverage_flags = []
    for seed in range(tournament_count):
        games = simulate_deals(ratings, sides, deal_count, seed, shared_noise)
        resampled_ratings = fit_ratings(*games, sides, len(ratings), seed + tournament_count, resample_count).ratings[
            1:
        ]
        lower_bounds, upper_bounds = np.quantile(resampled_ratings, [0.025, 0.975], axis=0)
        coverage_flags += list(((lower_bounds <= ratings) & (ratings <= upper_bounds))[1:])
    return float(np.mean(coverage_flags))


COVERAGE_CASES = {
    "two seats": ([0, 100, -150, 300], (0, 1), 300, None),
    "two seats, noise shared by seat": ([0, 100, -150, 300], (0, 1), 300, ("seat", 0.9)),
    "two seats, noise shared by agent": ([0, 100, -150, 300], (0, 1), 300, ("agent", 0.9)),
    "two seats, 30 deals": ([0, 100], (0, 1), 30, ("seat", 0.7)),
    "two seats, 900 points apart": ([0, 900], (0, 1), 100, None),
    "four seats, five agents": ([0, 100, -150, 300, 0], (0, 1, 2, 3), 100, ("seat", 0.7)),
    "four seats, two agents": ([0, 150], (0, 1, 2, 3), 100, ("seat", 0.7)),
    "one against two allies": ([0, 100, -150], (0, 1, 1), 100, ("seat", 0.7)),
}

if __name__ == "__main__":
    for name, coverage_case in COVERAGE_CASES.items():
        print(f"{name}: {measure_coverage(*coverage_case, tournament_count=300, resample_count=300):.1%}", flush=True)
