"""The result of each pairing in a tournament, and a test of whether the ratings explain it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from raskoll_agents.evaluation.scores import TAIL_PROBABILITY, Score
from raskoll_env.core.validation.arguments import Int64Array
from raskoll_experiments.tournaments.ratings import RatingFit

MIN_RELIABLE_DEALS = 30
MIN_RESIDUAL = 0.03  # a smaller gap between a score and its prediction is no poor fit, however significant
DECIMAL_PLACES = 4  # rounding removes the low bits, which differ between processors


@dataclass(frozen=True)
class Pairing:
    """How two agents did against each other.

    Attributes:
        agent: The name of the higher-rated agent.
        opponent: The name of the other.
        deals: The number of deals that both played.
        score: How often `agent` finished ahead of `opponent`, with a tie as a half.
        low: The lower bound of its 95% interval.
        high: The upper bound.
        expected: The score that the ratings predict.
        poor_fit: Whether `score` differs from `expected` significantly, and by at least 0.03.
    """

    agent: str
    opponent: str
    deals: int
    score: float
    low: float
    high: float
    expected: float
    poor_fit: bool


def list_pairings(
    rating_fit: RatingFit, lineups: Int64Array, labels: Sequence[str], ranking: Sequence[int]
) -> list[Pairing]:
    """Return every pairing that was played, in the order of the standings.

    Args:
        rating_fit: The fitted model.
        lineups: The agent indices of each deal, shape (deals, seats).
        labels: The name of each agent.
        ranking: The agent indices, best first.
    """
    has_agent = np.array([(lineups == agent_index).any(axis=1) for agent_index in range(len(labels))])
    critical_z_score = -ndtri(TAIL_PROBABILITY / len(rating_fit.pairs))  # Bonferroni
    pairings_by_ranks = {}
    for pair_index, pair in enumerate(rating_fit.pairs):
        agent_index, opponent_index = sorted(pair, key=ranking.index)
        scores, expected_scores = (
            columns[:, pair_index] if agent_index == pair[0] else 1 - columns[:, pair_index]
            for columns in (rating_fit.pair_scores, rating_fit.expected_scores)
        )
        deal_count = int((has_agent[agent_index] & has_agent[opponent_index]).sum())
        prior_variance = 1 / deal_count**2  # of one pseudo-deal, since the bootstrap of equal results has no spread
        score, residuals = float(scores[0].clip(0, 1)), scores - expected_scores
        effective_size = score * (1 - score) / (scores[1:].var() + prior_variance / 4) or deal_count
        interval = Score.from_wins("", score * effective_size, effective_size)
        min_residual = max(MIN_RESIDUAL, critical_z_score * np.sqrt(residuals[1:].var() + prior_variance))
        figures = score, interval.low, interval.high, float(expected_scores[0])
        score, low, high, expected_score = (round(figure, DECIMAL_PLACES) for figure in figures)
        pairings_by_ranks[ranking.index(agent_index), ranking.index(opponent_index)] = Pairing(
            agent=labels[agent_index],
            opponent=labels[opponent_index],
            deals=deal_count,
            score=score,
            low=low,
            high=high,
            expected=expected_score,
            poor_fit=deal_count >= MIN_RELIABLE_DEALS and bool(abs(residuals[0]) > min_residual),
        )
    return [pairings_by_ranks[ranks] for ranks in sorted(pairings_by_ranks)]
