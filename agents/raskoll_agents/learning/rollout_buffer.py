"""A rollout buffer of tensors, for envs in which the learner may control several seats."""

from typing import Any, NamedTuple

import torch
from gymnasium import spaces
from torch import Tensor

from raskoll_env.adapters.sb3 import SharedVecEnv


class MultiSeatVecEnv(SharedVecEnv):
    """A tensor-valued env in which the learner may control several seats of a game.

    A step takes one decision in every game. Observations, masks and actions have a row for each game in which the
    learner decides. Rewards have shape (games, seats).
    """

    seat_indices: Tensor  # the deciding seat of each row, as an index into the flattened rewards


class Transition(NamedTuple):
    """The result of one step of all the games."""

    rows: slice  # of the buffer
    seat_indices: Tensor  # as in `MultiSeatVecEnv`
    rewards: Tensor  # (games, seats)
    dones: Tensor  # (games,)


class TensorRolloutBuffer:
    """Holds a row for each decision, in time order. It takes the arguments of SB3's `RolloutBuffer`."""

    def __init__(
        self,
        n_steps: int,
        observation_space: spaces.Box,
        action_space: "spaces.Discrete[Any]",
        device: torch.device,
        gamma: float,
        gae_lambda: float,
        n_envs: int,
    ) -> None:
        self.size, self.gamma, self.gae_lambda = n_steps * n_envs, gamma, gae_lambda
        self._capacity, self._device = self.size + n_envs, device  # a step may add fewer than `n_envs` rows
        self.observations = self._allocate(*observation_space.shape, dtype=torch.float32)
        self.action_masks = self._allocate(int(action_space.n), dtype=torch.bool)
        self.actions = self._allocate(dtype=torch.int64)
        self.values, self.log_probs, self.advantages, self.returns = (
            self._allocate(dtype=torch.float32) for _ in range(4)
        )
        self.teacher_probs: Tensor | None = None
        self.reset()

    def store_teacher_probs(self, rows: slice, teacher_probs: Tensor) -> None:
        """Store a teacher's action distributions in `rows`. The first call allocates `self.teacher_probs`."""
        if self.teacher_probs is None:
            self.teacher_probs = self._allocate(teacher_probs.shape[1], dtype=torch.float32)
        self.teacher_probs[rows] = teacher_probs

    def _allocate(self, *shape: int, dtype: torch.dtype) -> Tensor:
        return torch.zeros(self._capacity, *shape, dtype=dtype, device=self._device)

    def reset(self) -> None:
        """Empty the buffer."""
        self.row_count = 0
        self.transitions: list[Transition] = []

    @property
    def full(self) -> bool:
        return self.row_count >= self.size

    def reserve_rows(self, new_row_count: int) -> slice:
        """Return the slice of the next `new_row_count` rows."""
        self.row_count += new_row_count
        return slice(self.row_count - new_row_count, self.row_count)

    def compute_returns_and_advantage(self, last_seat_indices: Tensor, last_values: Tensor) -> None:
        """Compute generalized advantage estimates (GAE) along each seat's own sequence of decisions.

        A decision is credited with its seat's rewards up to that seat's next decision. If the rollout ends first, its
        advantage is 0, and it only bootstraps the previous decision.
        """
        next_values = torch.full_like(self.transitions[0].rewards, torch.nan)
        next_values.view(-1)[last_seat_indices] = last_values
        next_advantages = torch.zeros_like(next_values)
        for rows, seat_indices, rewards, dones in reversed(self.transitions):
            next_values = rewards + self.gamma * next_values.masked_fill(dones[:, None], 0)
            next_advantages = self.gamma * next_advantages.masked_fill(dones[:, None], 0)
            td_errors = next_values.view(-1)[seat_indices] - self.values[rows]
            advantages = (td_errors + self.gae_lambda * next_advantages.view(-1)[seat_indices]).nan_to_num()
            next_values.view(-1)[seat_indices], next_advantages.view(-1)[seat_indices] = self.values[rows], advantages
            self.advantages[rows] = advantages
        self.returns = self.advantages + self.values
