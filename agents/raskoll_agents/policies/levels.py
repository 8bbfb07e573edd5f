"""Difficulty levels: a policy that samples actions by their rank."""

from dataclasses import dataclass

import numpy as np

import raskoll_env as rk
from raskoll_agents.policies.network import LogitPolicy
from raskoll_agents.policies.softmax import sample_actions
from raskoll_env.core.runtime.engine import Float32Array
from raskoll_env.core.validation.arguments import Int64Array

LEVELS = {"easy": 0.5, "medium": 0.2, "hard": 0.0}  # the `rank_decay` of each


@dataclass(frozen=True)
class Level:
    """Takes the legal action that `network` ranks at index k with probability proportional to `rank_decay ** k`.

    Unlike with a softmax temperature, the error rate does not depend on the policy's confidence.
    """

    network: LogitPolicy
    rank_decay: float

    def rank_actions(self, view: rk.View) -> Int64Array:
        """Return the rank of each action, from 0 for the best, of shape (rows, actions). Illegal actions rank last."""
        return np.argsort(-self.network.get_logits(view), axis=1, kind="stable").argsort(axis=1)

    def probabilities(self, view: rk.View) -> Float32Array:
        """Return the action distribution, float32 of shape (rows, actions)."""
        rank_weights = (self.rank_decay ** np.arange(view.mask.shape[1])).astype(np.float32)
        action_weights: Float32Array = rank_weights[self.rank_actions(view)] * view.mask
        return action_weights / action_weights.sum(axis=1, keepdims=True)

    def act(self, view: rk.View) -> Int64Array:
        """Sample an action for each row of `view`, with the games' own sampling streams."""
        return sample_actions(self.probabilities(view), view)
