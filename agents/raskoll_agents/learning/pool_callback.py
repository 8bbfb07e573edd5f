"""`OpponentPoolCallback`: self-play for the stock `MaskablePPO`."""

from collections import deque
from statistics import fmean
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.callbacks import BaseCallback

import raskoll_env as rk
from raskoll_agents.learning.actor_critic import clone_frozen
from raskoll_agents.learning.opponent_pool import OpponentPool, PoolMember
from raskoll_agents.policies.softmax import sample_actions
from raskoll_env.core.runtime.engine import Float32Array
from raskoll_env.core.validation.arguments import Int64Array, validate_integer
from raskoll_env.core.validation.errors import require

RESULT_WINDOW = 200  # the number of latest games over which the return against a member is averaged


class SnapshotAgent:
    """Samples actions from a frozen copy of the learner's policy, with the games' own sampling streams."""

    def __init__(self, policy: MaskableActorCriticPolicy) -> None:
        policy.set_training_mode(False)
        self._policy = policy

    @torch.no_grad()
    def probabilities(self, view: rk.View) -> Float32Array:
        """Return the action distribution, float32 of shape (rows, actions)."""
        distribution: Any = self._policy.get_distribution(self._policy.obs_to_tensor(view.features)[0], view.mask)
        return distribution.distribution.probs.cpu().numpy()  # type: ignore[no-any-return]

    def act(self, view: rk.View) -> Int64Array:
        """Return a sampled action for each row of `view`."""
        return sample_actions(self.probabilities(view), view)


class OpponentPoolCallback(BaseCallback):
    """Trains a `MaskablePPO` against its own past policies, by prioritized fictitious self-play.

    Before each rollout, each group of envs is assigned a member of the pool, whom it plays from its next game. The envs
    keep their last opponents after training. They may be `sb3_vec_env`, or any `VecEnv` of Raskoll's Gymnasium envs,
    with no wrapper that changes the observations.

    Args:
        snapshot_interval: The number of timesteps between additions of the current policy to the pool.
        pool_fraction: The fraction of the envs that play the pool, above 0 and up to 1. The others keep their opponent.
        group_count: The number of groups. The envs of a group share an opponent, so its forward pass is batched.
        seed: The seed for sampling members.

    Attributes:
        pool: The past policies, with the learner's recent mean return against each.
    """

    def __init__(
        self, snapshot_interval: int = 20_000, pool_fraction: float = 0.75, group_count: int = 2, seed: int = 0
    ) -> None:
        super().__init__()
        self._snapshot_interval = validate_integer(snapshot_interval, "snapshot_interval", 1, 2**62)
        require(0 < pool_fraction <= 1, f"pool_fraction must be above 0 and at most 1, not {pool_fraction!r}")
        self._pool_fraction = pool_fraction
        self._group_count = validate_integer(group_count, "group_count", 1, 2**16)
        self.pool = OpponentPool(seed)
        self._timesteps_until_snapshot = 0
        self._agents: dict[PoolMember, SnapshotAgent] = {}
        self._recent_returns: dict[PoolMember, deque[float]] = {}

    def _on_training_start(self) -> None:
        policy, normalizer = self.model.policy, self.model.get_vec_normalize_env()
        if not isinstance(policy, MaskableActorCriticPolicy):
            raise ValueError(f"OpponentPoolCallback requires MaskablePPO, not {type(self.model).__name__}")
        require(
            normalizer is None or not normalizer.norm_obs,
            "OpponentPoolCallback requires VecNormalize(norm_obs=False), because opponents are shown raw features",
        )
        self._policy = policy
        env_count = self.training_env.num_envs
        pool_envs = np.arange(max(round(self._pool_fraction * env_count), 1))
        self._env_groups = np.array_split(pool_envs, min(self._group_count, len(pool_envs)))
        # By env: the opponent in the current game and in the next. `None` is any opponent from outside the pool.
        self._current_members = np.full(env_count, None)
        self._next_members = np.full(env_count, None)

    def _on_rollout_start(self) -> None:
        if self._timesteps_until_snapshot <= 0:
            self._timesteps_until_snapshot = self._snapshot_interval
            self._add_snapshot()
        for env_indices in self._env_groups:
            self._next_members[env_indices] = member = self.pool.sample_member()
            self.training_env.env_method("set_opponent", self._agents[member], indices=env_indices.tolist())

    def _add_snapshot(self) -> None:
        self.pool.add_policy(self._policy)
        new_member = self.pool.members[-1]
        # The cached distribution holds an autograd graph, which cannot be copied.
        self._policy.action_dist.distribution = None  # type: ignore[assignment]
        self._agents[new_member] = SnapshotAgent(clone_frozen(self._policy))
        self._recent_returns[new_member] = deque(maxlen=RESULT_WINDOW)
        for dropped_member in self._agents.keys() - self.pool.members:
            del self._agents[dropped_member], self._recent_returns[dropped_member]

    def _on_step(self) -> bool:
        self._timesteps_until_snapshot -= self.training_env.num_envs
        for env_index in np.flatnonzero(self.locals["dones"]):
            member, info = self._current_members[env_index], self.locals["infos"][env_index]
            if member in self._recent_returns and not info.get("TimeLimit.truncated"):
                self._recent_returns[member].append(info["result"] if "result" in info else info["episode"]["r"])
                member.mean_return = fmean(self._recent_returns[member])
            self._current_members[env_index] = self._next_members[env_index]
        return True

    def _on_rollout_end(self) -> None:
        self.logger.record("pool/size", len(self.pool.members))
        self.logger.record("pool/mean_return", fmean(member.mean_return for member in self.pool.members))
