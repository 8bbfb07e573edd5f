"""The training env: a `Batch` in which the learner controls every seat that no opponent has."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor

import raskoll_env as rk
from raskoll_agents.learning.input_encoder import Encoder
from raskoll_agents.learning.opponent_pool import OpponentPool, OpponentSlotGroup
from raskoll_agents.learning.rollout_buffer import MultiSeatVecEnv
from raskoll_agents.policies.softmax import SoftmaxAgent

LEARNER_CONTROLLER, FIXED_OPPONENT_CONTROLLER, FIRST_POOL_CONTROLLER = 0, 1, 2  # the controller of a seat


class _ProbabilityRecorder:
    """Keeps the distribution of `agent`, since `Batch.ask` provides a view on any device but returns only actions."""

    def __init__(self, agent: SoftmaxAgent) -> None:
        self._agent = agent

    def act(self, view: rk.View) -> Any:
        self.probabilities = self._agent.probabilities(view)
        return self.probabilities.argmax(axis=1)


class SelfPlayEnv(MultiSeatVecEnv):
    """Steps `batch` with tensors that stay on its device.

    Args:
        batch: The games.
        encoder: Maps their features to the network's inputs.
        mean_game_length: In steps.
        event_rewards: The reward that the acting seat gets for each event of its step, by the event's kind.
    """

    render_mode = None

    def __init__(
        self, batch: rk.Batch, encoder: Encoder, mean_game_length: int, event_rewards: Mapping[str, float]
    ) -> None:
        self._batch, self._encoder, self._mean_game_length = batch, encoder, mean_game_length
        self._event_weights = np.array([event_rewards.get(kind, 0) for kind in batch.event_kinds], np.float32)
        self._device = device = encoder.device
        self._all_slots = torch.arange(len(batch), device=device)
        self._learner_seats = self._all_slots % batch.num_players  # in a slot with an opponent
        self._controllers = torch.full((len(batch), batch.num_players), LEARNER_CONTROLLER, device=device)
        self._returns = torch.zeros(len(batch), device=device)
        self.clear_opponents()
        super().__init__(len(batch), encoder.observation_space, spaces.Discrete(batch.num_actions))

    def _to_tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array, device=self._device)

    def clear_opponents(self) -> None:
        """Give the learner every seat."""
        self._controllers.fill_(LEARNER_CONTROLLER)
        self._fixed_opponent: rk.Agent | None = None
        self._assigned_count = 0  # the slots below this index have an opponent
        self.pool_groups: list[OpponentSlotGroup] = []

    def _assign_slots(self, slot_fraction: float, controller_id: int) -> slice:
        """Give `controller_id` every seat but the learner's in the next `slot_fraction` of the slots."""
        end_slot = min(self._assigned_count + max(round(slot_fraction * self.num_envs), 1), self.num_envs)
        slot_range, self._assigned_count = slice(self._assigned_count, end_slot), end_slot
        self._controllers[slot_range] = controller_id
        self._controllers[self._all_slots[slot_range], self._learner_seats[slot_range]] = LEARNER_CONTROLLER
        return slot_range

    def add_fixed_opponent(self, agent: rk.Agent, slot_fraction: float) -> None:
        """Seat `agent` against the learner in `slot_fraction` of the slots."""
        if slot_fraction:
            self._fixed_opponent = agent
            self._assign_slots(slot_fraction, FIXED_OPPONENT_CONTROLLER)

    def add_pool_groups(
        self, opponent_pool: OpponentPool, policy: MaskableActorCriticPolicy, slot_fractions: Sequence[float]
    ) -> None:
        """Seat members of `opponent_pool` against the learner, in one slot group for each of `slot_fractions`."""
        for slot_fraction in slot_fractions:
            slot_range = self._assign_slots(slot_fraction, FIRST_POOL_CONTROLLER + len(self.pool_groups))
            if slot_range.start < slot_range.stop:
                self.pool_groups.append(OpponentSlotGroup(opponent_pool, policy, slot_range))

    def reset(self) -> Any:
        """Start new games, staggered by random play so that a rollout covers every phase of the game."""
        restart_order = np.random.default_rng(self._batch.seed).permutation(self.num_envs)
        self._batch.reset()
        self._returns.zero_()
        for slot_indices in np.array_split(restart_order, max(self._mean_game_length, 1)):
            self._batch.step(self._batch.sample())
            self._batch.reset(slot_indices)
        return self._read_observations()

    def _read_observations(self) -> Tensor:
        """Encode every slot's observation, and return the rows in which the learner decides."""
        deciding_seats = self._to_tensor(self._batch.player)
        self._slots_by_controller = self._group_slots(deciding_seats)
        self._inputs = self._encoder(self._to_tensor(self._batch.features()))
        self._mask = self._to_tensor(self._batch.mask)
        self._learner_slots = self._slots_by_controller[LEARNER_CONTROLLER]
        self.seat_indices = self._learner_slots * self._batch.num_players + deciding_seats[self._learner_slots]
        return self._inputs.index_select(0, self._learner_slots)

    def _group_slots(self, deciding_seats: Tensor) -> Sequence[Tensor]:
        """Return the slots in which each controller decides. On a GPU it synchronizes with the host at most once."""
        if not self._assigned_count:
            return [self._all_slots]
        active_controllers = self._controllers[self._all_slots, deciding_seats]
        controller_ids = torch.arange(FIRST_POOL_CONTROLLER + len(self.pool_groups), device=self._device)
        slot_counts = (active_controllers[:, None] == controller_ids).sum(0).tolist()
        return torch.split(active_controllers.argsort(stable=True), slot_counts)

    def action_masks(self) -> Tensor:
        """Return the legal actions of each row of the last observation."""
        return self._mask.index_select(0, self._learner_slots)

    def query_agent(self, agent: rk.Agent) -> Tensor:
        """Return the action of `agent` in each slot where the learner decides."""
        return self._to_tensor(self._batch.ask(agent, self._learner_slots))

    def query_probabilities(self, agent: SoftmaxAgent) -> Tensor:
        """Return the action distribution of `agent` in each slot where the learner decides."""
        self._batch.ask(recorder := _ProbabilityRecorder(agent), self._learner_slots)
        return self._to_tensor(recorder.probabilities)

    @torch.no_grad()
    def step_wait(self) -> Any:
        """Step every game, with the learner's actions in its slots and the opponents' in the others."""
        actions = torch.empty_like(self._all_slots)
        actions[self._learner_slots] = self._to_tensor(self._actions)
        slots_by_controller = self._slots_by_controller
        if self._fixed_opponent is not None and len(slot_indices := slots_by_controller[FIXED_OPPONENT_CONTROLLER]):
            actions[slot_indices] = self._to_tensor(self._batch.ask(self._fixed_opponent, slot_indices))
        for controller_id, slot_group in enumerate(self.pool_groups, FIRST_POOL_CONTROLLER):
            slot_indices = slots_by_controller[controller_id]
            actions[slot_indices] = slot_group.select_actions(slot_indices, self._inputs, self._mask)
        event_rewards = self._compute_event_rewards(actions) if self._event_weights.any() else 0
        self._batch.step(actions)

        rewards, dones = self._to_tensor(self._batch.rewards), self._to_tensor(self._batch.done)
        self._returns += rewards[self._all_slots, self._learner_seats]
        for slot_group in self.pool_groups:
            slot_group.record_step(dones, self._returns)
        self._returns.masked_fill_(dones, 0)
        rewards = (rewards + event_rewards).contiguous()  # the pool's priorities exclude them
        if self._device.type == "cpu":  # Stable-Baselines3's callbacks expect NumPy arrays
            return self._read_observations(), rewards.numpy(), dones.numpy().copy(), []
        return self._read_observations(), rewards, dones, []

    def _compute_event_rewards(self, actions: Tensor) -> Tensor:
        """Return the rewards, of shape (slots, seats), for the events that `actions` are about to cause."""
        event_rewards = torch.zeros(self._controllers.shape, device=self._device)
        slot_rewards = self._batch.count_events(actions).astype(np.float32) @ self._event_weights
        event_rewards[self._all_slots, self._to_tensor(self._batch.player)] = self._to_tensor(slot_rewards)
        return event_rewards

    def close(self) -> None:
        """Do nothing, as the env holds no resources."""
