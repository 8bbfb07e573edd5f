"""Maximum-likelihood Plackett-Luce ratings (Bradley-Terry for two sides), with a Bayesian bootstrap.

The model treats a finishing order as a sequence of choices: the winner from all the sides, the runner-up from the
rest, and so on, each with a probability proportional to its strength.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations, product
from math import comb, log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, lil_array
from scipy.special import expit

from raskoll_env.core.validation.arguments import Int64Array

type Float64Array = NDArray[np.float64]
type Side = tuple[int, ...]  # sorted agent indices
type ChoiceSet = tuple[Side, ...]
type Ranking = list[list[Side]]  # the tied sides at each rank, best first

ELO_SCALE = 400 / log(10)  # Elo points per unit of log strength
RESAMPLE_COUNT = 2000
PRIOR_WINS = 0.5  # the Jeffreys prior: pseudo-wins for each agent, and as many pseudo-losses
MIN_ADJUSTED_WINS = 20  # for each agent of a pairing; with fewer, subtracting luck could leave a negative count
STEP_TOLERANCE = 1e-3  # Newton's method converges quadratically, so the remaining error is about its square
MAX_ITERATIONS = 200


class RatingFit(NamedTuple):
    """A fitted model. Row 0 of each array is from the games as played, and each later row from a bootstrap resample.

    Attributes:
        ratings: Elo points above agent 0, shape (1 + resamples, agents).
        pairs: The agent indices of each pair that met on different sides, the lower first.
        pair_scores: The fraction of their meetings in which the first finished ahead, shape (1 + resamples, pairs).
        expected_scores: The same fractions, as `ratings` predict them.
        is_adjusted: Whether any game's luck was subtracted.
    """

    ratings: Float64Array
    pairs: list[tuple[int, int]]
    pair_scores: Float64Array
    expected_scores: Float64Array
    is_adjusted: bool


def fit_ratings(
    agent_indices: Int64Array,
    returns: NDArray[Any],
    seat_sides: Sequence[int],
    agent_count: int,
    seed: int,
    resample_count: int = RESAMPLE_COUNT,
    luck: Float64Array | None = None,
) -> RatingFit:
    """Fit Elo ratings, and compare each pairing's score with its prediction.

    The games of a deal share one bootstrap weight. The prior's pseudo-games are resampled too, so an agent that wins
    every game has a finite rating and an interval of nonzero width.

    Args:
        agent_indices: The agent in each seat, shape (deals, games per deal, seats).
        returns: Each seat's return, with the same shape.
        seat_sides: The side of each seat. Allies share a side.
        agent_count: The number of agents.
        seed: The seed of the bootstrap.
        resample_count: The number of bootstrap resamples.
        luck: Each seat's luck, with the same shape, in a game with two seats.
    """
    deal_count, games_per_deal, seat_count = agent_indices.shape
    outcome_rows = np.concatenate([agent_indices, returns], axis=2).reshape(-1, 2 * seat_count)
    unique_rows, outcome_indices = np.unique(outcome_rows, axis=0, return_inverse=True)
    rankings = [_rank_sides(row[:seat_count].astype(int), row[seat_count:], seat_sides) for row in unique_rows]
    ordered_pairs = list(permutations(range(agent_count), 2))
    prior_rankings: list[Ranking] = [[[(winner,)], [(loser,)]] for winner, loser in ordered_pairs]
    all_rankings = rankings + prior_rankings
    model, pairing_table = (
        _PlackettLuceModel(all_rankings, agent_count),
        _PairingTable(all_rankings, len(rankings), agent_count),
    )
    luck_shifts = _build_luck_shifts(agent_indices, returns, luck, ordered_pairs)

    def fit_sample(deal_weights: Float64Array, prior_weights: Float64Array, initial_strengths: Float64Array) -> Any:
        game_counts = np.bincount(outcome_indices.ravel(), deal_weights.repeat(games_per_deal))
        shifted_counts = luck_shifts @ deal_weights
        log_strengths = model.fit(np.concatenate([game_counts, prior_weights + shifted_counts]), initial_strengths)
        return log_strengths, *pairing_table.compute_scores(
            np.concatenate([game_counts, shifted_counts]), log_strengths
        )

    rng, prior_counts = np.random.default_rng(seed), np.full(len(ordered_pairs), PRIOR_WINS / (agent_count - 1))
    sample_fits = [fit_sample(np.ones(deal_count), prior_counts, np.zeros(agent_count))]
    sample_fits += [
        fit_sample(rng.exponential(1.0, (deal_count,)), rng.gamma(prior_counts), sample_fits[0][0])
        for _ in range(resample_count)
    ]
    log_strengths, pair_scores, expected_scores = map(np.array, zip(*sample_fits, strict=True))
    is_adjusted = bool(luck_shifts.count_nonzero())
    return RatingFit(ELO_SCALE * log_strengths, pairing_table.pairs, pair_scores, expected_scores, is_adjusted)


def _build_luck_shifts(
    agent_indices: Int64Array, returns: NDArray[Any], luck: Float64Array | None, ordered_pairs: list[tuple[int, int]]
) -> Any:
    """Return the wins that subtracting luck adds to each (winner, loser) in each deal, as a sparse matrix.

    Each pairing's luck is scaled by the coefficient that minimizes its variance. That is near 0 for a lopsided
    pairing, whose results the value network does not predict.
    """
    shifts = lil_array((len(ordered_pairs), len(agent_indices)))
    if luck is not None:
        lineups = np.sort(agent_indices[:, 0], axis=1)
        is_first_agent = agent_indices == lineups[:, None, :1]
        win_shares = (np.sign(returns - returns[..., ::-1]) + 1) / 2
        win_counts, deal_luck = ((values * is_first_agent).sum(axis=(1, 2)) for values in (win_shares, luck))
        for pair in map(tuple, np.unique(lineups, axis=0).tolist()):
            deal_indices = np.flatnonzero((lineups == pair).all(axis=1))
            pair_wins, pair_luck = win_counts[deal_indices], deal_luck[deal_indices]
            if min(pair_wins.sum(), (2 - pair_wins).sum()) >= MIN_ADJUSTED_WINS and pair_luck.var() > 0:
                coefficient = np.clip(np.cov(pair_wins, pair_luck, bias=True)[0, 1] / pair_luck.var(), 0, 1)
                shifts[ordered_pairs.index(pair), deal_indices] = -coefficient * pair_luck
                shifts[ordered_pairs.index(pair[::-1]), deal_indices] = coefficient * pair_luck
    return shifts.tocsr()


def _rank_sides(agent_indices: Int64Array, returns: Float64Array, seat_sides: Sequence[int]) -> Ranking:
    sides_by_return: dict[float, list[Side]] = {}
    for side in set(seat_sides):
        is_member = np.equal(seat_sides, side)
        sides_by_return.setdefault(returns[is_member][0], []).append(tuple(sorted(agent_indices[is_member].tolist())))
    return [sides_by_return[key] for key in sorted(sides_by_return, reverse=True)]


def _iterate_choices(ranking: Ranking) -> Iterator[tuple[ChoiceSet, Side, float]]:
    """Yield the set, the winner and the weight of each choice. A tie is averaged over all of its orders."""
    for rank, tied_sides in enumerate(ranking):
        lower_sides = [side for lower_tied_sides in ranking[rank + 1 :] for side in lower_tied_sides]
        for remaining_count in range(1 if lower_sides else 2, len(tied_sides) + 1):
            for remaining_sides in combinations(tied_sides, remaining_count):
                choice_set = tuple(sorted([*remaining_sides, *lower_sides]))
                for winner in remaining_sides:
                    yield choice_set, winner, 1 / (comb(len(tied_sides), remaining_count) * remaining_count)


def _iterate_meetings(ranking: Ranking) -> Iterator[tuple[tuple[int, int], tuple[Side, Side], float]]:
    """Yield each two agents on different sides, the lower index first, with their sides and the first's result."""
    ranked_sides = [(rank, side) for rank, tied_sides in enumerate(ranking) for side in tied_sides]
    for (first_rank, first_side), (second_rank, second_side) in permutations(ranked_sides, 2):
        win_share = 0.5 if first_rank == second_rank else float(first_rank < second_rank)
        for first_agent, second_agent in product(first_side, second_side):
            if first_agent < second_agent:
                yield (first_agent, second_agent), (first_side, second_side), win_share


class _PlackettLuceModel:
    """The likelihood of `rankings`. A side's log strength is the mean of its agents' log strengths."""

    def __init__(self, rankings: Sequence[Ranking], agent_count: int) -> None:
        side_indices: dict[Side, int] = {}
        set_indices: dict[ChoiceSet, int] = {}
        win_entries, set_entries = [], []
        for ranking_index, ranking in enumerate(rankings):
            for choice_set, winner, weight in _iterate_choices(ranking):
                win_entries.append((weight, side_indices.setdefault(winner, len(side_indices)), ranking_index))
                set_entries.append((weight, set_indices.setdefault(choice_set, len(set_indices)), ranking_index))
        membership_entries = [
            (1.0, set_index, side_indices.setdefault(side, len(side_indices)))
            for choice_set, set_index in set_indices.items()
            for side in choice_set
        ]
        self._win_weights = _build_sparse_matrix(win_entries, len(side_indices), len(rankings))
        self._set_weights = _build_sparse_matrix(set_entries, len(set_indices), len(rankings))
        self._set_members = _build_sparse_matrix(membership_entries, len(set_indices), len(side_indices))
        self._side_sets = self._set_members.T.tocsr()
        self._agent_weights = np.array([_get_agent_weights(side, agent_count) for side in side_indices])

    def fit(self, ranking_counts: Float64Array, initial_log_strengths: Float64Array) -> Float64Array:
        """Return the maximum-likelihood log strengths, by Newton's method with agent 0 held fixed."""
        agent_weights, log_strengths = self._agent_weights, initial_log_strengths.copy()
        win_counts, set_counts = self._win_weights @ ranking_counts, self._set_weights @ ranking_counts
        for _ in range(MAX_ITERATIONS):
            strengths = np.exp(agent_weights @ log_strengths)
            set_totals = self._set_members @ strengths
            expected_wins = strengths * (self._side_sets @ (set_counts / set_totals))
            probabilities = self._set_members @ (strengths[:, None] * agent_weights) / set_totals[:, None]
            gradient = (win_counts - expected_wins) @ agent_weights
            second_moments = (agent_weights.T * expected_wins) @ agent_weights
            fisher_information = second_moments - (probabilities.T * set_counts) @ probabilities
            newton_step = np.linalg.lstsq(fisher_information[1:, 1:], gradient[1:], rcond=None)[0]
            # A full step can overshoot when one side dominates. Damping by log(1 + r) / r prevents that.
            step_range = max(newton_step.max(), 0) - min(newton_step.min(), 0)
            log_strengths[1:] += newton_step * (np.log1p(step_range) / step_range if step_range else 1)
            if step_range < STEP_TOLERANCE:
                break
        return log_strengths


class _PairingTable:
    """The meetings of agents on different sides in `rankings`, of which the first `played_count` were played.

    Under the model, one side finishes ahead of another with the Bradley-Terry probability, whoever else plays.
    """

    def __init__(self, rankings: Sequence[Ranking], played_count: int, agent_count: int) -> None:
        pair_indices: dict[tuple[int, int], int] = {}
        meeting_indices: dict[tuple[int, Side, Side], int] = {}  # by the pair's index and the sides of its agents
        meeting_entries, win_entries = [], []
        for ranking_index, ranking in enumerate(rankings):
            for pair, sides, win_share in _iterate_meetings(ranking):
                if ranking_index < played_count or pair in pair_indices:
                    pair_index = pair_indices.setdefault(pair, len(pair_indices))
                    meeting_index = meeting_indices.setdefault((pair_index, *sides), len(meeting_indices))
                    meeting_entries.append((1.0, meeting_index, ranking_index))
                    win_entries.append((win_share, pair_index, ranking_index))
        self.pairs = list(pair_indices)
        self._meeting_counts = _build_sparse_matrix(meeting_entries, len(meeting_indices), len(rankings))
        self._win_counts = _build_sparse_matrix(win_entries, len(pair_indices), len(rankings))
        self._meeting_pairs = np.array([pair_index for pair_index, *_ in meeting_indices])
        self._agent_weights = np.array(
            [
                _get_agent_weights(first_side, agent_count) - _get_agent_weights(second_side, agent_count)
                for _, first_side, second_side in meeting_indices
            ]
        )

    def compute_scores(self, ranking_counts: Float64Array, log_strengths: Float64Array) -> tuple[Any, Any]:
        """Return the observed and the predicted score of each pair's first agent."""
        meeting_counts = self._meeting_counts @ ranking_counts
        expected_wins = np.bincount(self._meeting_pairs, meeting_counts * expit(self._agent_weights @ log_strengths))
        pair_counts = np.bincount(self._meeting_pairs, meeting_counts)
        return self._win_counts @ ranking_counts / pair_counts, expected_wins / pair_counts


def _get_agent_weights(side: Side, agent_count: int) -> Float64Array:
    return np.bincount(side, minlength=agent_count) / len(side)


def _build_sparse_matrix(matrix_entries: Sequence[tuple[float, int, int]], row_count: int, column_count: int) -> Any:
    entry_values, *coordinates = zip(*matrix_entries, strict=True)
    return csr_array((entry_values, coordinates), shape=(row_count, column_count))
