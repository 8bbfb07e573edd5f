"""Linear regression of a seat's score on the features that it was assigned at random."""

import numpy as np
from numpy.typing import ArrayLike

from raskoll_experiments.balance.estimates import Estimate, Float64Array, ToleranceBand, build_t_estimate

MIN_INFORMATIVE_GAMES = 20  # with fewer, the interval's coverage is unreliable
MIN_GAMES_PER_TERM = 3


class EffectRegression:
    """Ordinary least squares of each seat's score on its features relative to its opponents' mean.

    The seats of a game share one win, so standard errors are clustered by game.

    Args:
        features: Shape (games, seats, features).
        scores: Shape (games, seats).

    Attributes:
        effects: The coefficient of each feature.
        informative_game_counts: For each feature, the number of games in which it differs between seats.
    """

    def __init__(self, features: ArrayLike, scores: Float64Array) -> None:
        feature_values = np.asarray(features, np.float64)
        game_count, seat_count, feature_count = feature_values.shape
        relative_features = (feature_values - feature_values.mean(axis=1, keepdims=True)) * (
            seat_count / (seat_count - 1)
        )
        relative_scores = scores - scores.mean(axis=1, keepdims=True)
        design_matrix = relative_features.reshape(-1, feature_count)
        gram_matrix = design_matrix.T @ design_matrix
        pseudoinverse = np.linalg.pinv(gram_matrix, 1e-10, hermitian=True)
        self.effects: Float64Array = pseudoinverse @ (design_matrix.T @ relative_scores.ravel())
        self.informative_game_counts = (np.abs(relative_features) > 1e-9).any(axis=1).sum(axis=0)
        self._estimable_projection = pseudoinverse @ gram_matrix
        rank = round(float(self._estimable_projection.trace()))
        self._has_enough_games = game_count >= MIN_GAMES_PER_TERM * rank
        residuals = relative_scores - relative_features @ self.effects
        influences = np.einsum("gsf,gs->gf", relative_features, residuals) @ pseudoinverse
        self._covariance = influences.T @ influences * (game_count / max(game_count - rank, 1))

    def estimate_effect(
        self, feature_index: int, baseline_weights: ArrayLike = 0, tolerance_band: ToleranceBand | None = None
    ) -> Estimate | None:
        """Return a feature's effect minus `baseline_weights @ effects`, or `None` if that is not estimable."""
        contrast_weights = np.eye(len(self.effects))[feature_index] - np.asarray(baseline_weights)
        is_estimable = np.allclose(self._estimable_projection @ contrast_weights, contrast_weights, atol=1e-6)
        game_count = int(self.informative_game_counts[feature_index])
        if not (self._has_enough_games and is_estimable and game_count >= MIN_INFORMATIVE_GAMES):
            return None
        return build_t_estimate(
            float(contrast_weights @ self.effects),
            self.compute_standard_error(contrast_weights),
            game_count,
            tolerance_band,
        )

    def compute_standard_error(self, contrast_weights: Float64Array) -> float:
        """Return the standard error of `contrast_weights @ effects`."""
        return float(np.sqrt(max(contrast_weights @ self._covariance @ contrast_weights, 0)))
