"""The pool of past policies, sampled by prioritized fictitious self-play (PFSP)."""

from dataclasses import dataclass

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor

from raskoll_agents.learning.actor_critic import clone_frozen, copy_weights, set_weights
from raskoll_agents.learning.fast_ppo import compute_logits_and_values
from raskoll_agents.learning.masked_categorical import compute_probs, sample_actions

MAX_POOL_SIZE = 12
MIN_PRIORITY = 0.01  # a beaten member is still sampled, in case the learner regresses against it


@dataclass(eq=False)
class PoolMember:
    """A past policy."""

    weights: Tensor
    mean_return: float = 0.0  # the learner's, in its latest games against this member


class OpponentPool:
    """Up to `MAX_POOL_SIZE` past policies."""

    def __init__(self, seed: int) -> None:
        self.members: list[PoolMember] = []
        self._rng = np.random.default_rng(seed)

    def add_policy(self, policy: MaskableActorCriticPolicy) -> None:
        """Add a copy of `policy`. A full pool first drops the member that the learner beats most."""
        if len(self.members) == MAX_POOL_SIZE:
            self.members.remove(max(self.members, key=lambda member: member.mean_return))
        self.members.append(PoolMember(copy_weights(policy)))

    def sample_member(self) -> PoolMember:
        """Draw a member with priority the square of the learner's loss rate against it, as AlphaStar does."""
        loss_rates = np.clip([(1 - member.mean_return) / 2 for member in self.members], 0, 1)
        priorities = loss_rates**2 + MIN_PRIORITY
        return self.members[self._rng.choice(len(self.members), p=priorities / priorities.sum())]


class OpponentSlotGroup:
    """A range of `slots` that share one pool member as their opponent, so that its forward pass is batched.

    The member changes after as many complete games as there are slots. A game in progress at that point finishes
    against the previous member.
    """

    def __init__(self, pool: OpponentPool, policy: MaskableActorCriticPolicy, slots: slice) -> None:
        self.slots, self.member = slots, pool.sample_member()
        self._pool = pool
        self._policy, self._previous_policy = (clone_frozen(policy, self.member.weights) for _ in range(2))
        # By slot: whether the game is against the previous member, and whether the current one started it.
        self._uses_previous = torch.zeros(slots.stop - slots.start, dtype=torch.bool, device=policy.device)
        self._is_counted = torch.zeros_like(self._uses_previous)
        self._result_totals = torch.zeros(
            2, device=policy.device
        )  # the counted games, and the learner's returns in them

    def select_actions(self, slot_indices: Tensor, network_inputs: Tensor, mask: Tensor) -> Tensor:
        """Sample the opponent's action in each of `slot_indices`. `network_inputs` and `mask` cover every slot."""
        actions = torch.empty_like(slot_indices)
        uses_previous = self._uses_previous[slot_indices - self.slots.start]
        for policy, is_selected in ((self._policy, ~uses_previous), (self._previous_policy, uses_previous)):
            if len(selected_slots := slot_indices[is_selected]):
                logits, _ = compute_logits_and_values(policy, network_inputs.index_select(0, selected_slots))
                actions[is_selected] = sample_actions(compute_probs(logits, mask.index_select(0, selected_slots)))
        return actions

    def record_step(self, dones: Tensor, returns: Tensor) -> None:
        """Count the games that have just ended. `dones` and the learner's `returns` have a row for every slot."""
        is_counted_end = dones[self.slots] & self._is_counted
        self._result_totals += torch.stack([is_counted_end.sum(), (returns[self.slots] * is_counted_end).sum()])
        self._is_counted |= dones[self.slots]
        self._uses_previous &= ~dones[self.slots]

    def rotate_if_due(self) -> None:
        """Record the member's result and sample another, if it has played enough and its predecessor is done."""
        game_count, return_sum = self._result_totals.tolist()
        if game_count < len(self._is_counted) or self._uses_previous.any():
            return
        self.member.mean_return = return_sum / game_count
        self.member = self._pool.sample_member()
        self._policy, self._previous_policy = self._previous_policy, self._policy
        set_weights(self._policy, self.member.weights)
        self._uses_previous.fill_(True)
        self._is_counted.zero_()
        self._result_totals.zero_()
