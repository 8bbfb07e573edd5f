"""The PettingZoo Parallel env, for games in which one seat decides at a time."""

from collections.abc import Mapping
from typing import Any

from pettingzoo import ParallelEnv

from raskoll_env.adapters.multi_agent import MultiAgentEnvMixin, ResetInfo
from raskoll_env.adapters.options import warn_about_reset_options
from raskoll_env.core.kernel.legal_actions import IDLE_ACTION

type AgentDict = dict[str, Any]


class RaskollParallelEnv(MultiAgentEnvMixin, ParallelEnv):  # type: ignore[misc]
    """One game, stepped with a dict of actions. `raskoll_env.parallel_env` creates it.

    `info["to_move"]` is the deciding seat. The other agents' masks allow only action 0, and their actions are ignored.
    """

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[AgentDict, AgentDict]:
        """Start a game and return `(observations, infos)`. `seed` also determines all later games."""
        warn_about_reset_options(options)
        self._start_game(seed)
        observations, infos = self._observe_agents()
        return observations, {agent: ResetInfo(info) for agent, info in infos.items()}

    def step(self, actions: Mapping[str, Any]) -> tuple[AgentDict, AgentDict, AgentDict, AgentDict, AgentDict]:
        """Apply the deciding agent's action and return `(observations, rewards, terminations, truncations, infos)`."""
        if not self.agents:
            raise RuntimeError("no game is in progress: call reset() first")
        deciding_agent = self.possible_agents[self.game.player]
        if not isinstance(actions, Mapping) or deciding_agent not in actions:
            raise ValueError(f"actions must be a dict that includes {deciding_agent}, the deciding agent")
        seat_rewards = self._apply_action(actions[deciding_agent]) or [0.0] * len(self.agents)
        rewards = dict(zip(self.agents, seat_rewards, strict=True))
        terminations = dict.fromkeys(self.agents, self._is_terminated())
        truncations = dict.fromkeys(self.agents, False)
        observations, infos = self._observe_agents()
        if self._is_terminated():
            self.agents = []
            self._add_statistics(infos)
        return observations, rewards, terminations, truncations, infos

    def _observe_agents(self) -> tuple[AgentDict, AgentDict]:
        observations, infos = {}, {}
        deciding_seat, is_terminated = self.game.player, self._is_terminated()
        for agent, seat in self._seat_by_agent.items():
            mask = self._build_mask(seat)
            if is_terminated or seat != deciding_seat:
                mask[IDLE_ACTION] = 1
            observations[agent] = {self._observation_key: self.game.compute_seat_features(seat), "action_mask": mask}
            infos[agent] = {**self._build_info(seat, mask.copy()), "to_move": deciding_seat}
        return observations, infos
