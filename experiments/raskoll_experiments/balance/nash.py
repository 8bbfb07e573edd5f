"""Match-up tables and their Nash equilibria."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy  # which imports `optimize` on first use

from raskoll_agents.evaluation.scores import TAIL_PROBABILITY
from raskoll_experiments.balance.estimates import Float64Array, ScoreSample, estimate_score

RESAMPLE_COUNT = 200


def solve_nash_mixture(payoffs: Float64Array) -> Float64Array:
    """Return an equilibrium strategy of the symmetric zero-sum game `payoffs`: each row's score minus 0.5."""
    strategy_count = len(payoffs)
    solution = scipy.optimize.linprog(
        np.zeros(strategy_count), -payoffs.T, np.zeros(strategy_count), np.ones((1, strategy_count)), [1]
    )
    return np.maximum(solution.x, 0)  # type: ignore[no-any-return]


def build_matchup_table(
    strategy_names: Sequence[str], pair_scores: Mapping[tuple[int, int], ScoreSample]
) -> dict[str, Any]:
    """Return the `table` of pairwise scores and the `nash` mixture, which has bootstrap intervals.

    `pair_scores[i, j]` holds the score of `strategy_names[i]` in each of its games against `strategy_names[j]`.
    """
    matchup_table: dict[str, dict[str, Any]] = {name: {} for name in strategy_names}
    payoffs = np.zeros((1 + RESAMPLE_COUNT, len(strategy_names), len(strategy_names)))
    rng = np.random.default_rng(0)
    for (row, column), scores in pair_scores.items():
        if not len(scores):
            continue
        matchup_table[strategy_names[row]][strategy_names[column]] = estimate = estimate_score(scores)
        matchup_table[strategy_names[column]][strategy_names[row]] = estimate_score(scores.invert())
        unique_scores, score_counts = np.unique(scores.raw - scores.luck * ("raw" in estimate), return_counts=True)
        resampled_counts = rng.multinomial(len(scores), score_counts / len(scores), RESAMPLE_COUNT)
        payoffs[:, row, column] = np.vstack([score_counts, resampled_counts]) @ unique_scores / len(scores) - 0.5
        payoffs[:, column, row] = -payoffs[:, row, column]
    mixture, *resampled_mixtures = map(solve_nash_mixture, payoffs)
    lower_bounds, upper_bounds = np.quantile(resampled_mixtures, [TAIL_PROBABILITY, 1 - TAIL_PROBABILITY], axis=0)
    game_count = sum(map(len, pair_scores.values()))
    nash_estimates = {
        name: {"score": weight, "low": min(low, weight), "high": max(high, weight), "games": game_count}
        for name, weight, low, high in zip(strategy_names, mixture, lower_bounds, upper_bounds, strict=True)
    }
    return {"table": matchup_table, "nash": nash_estimates}
