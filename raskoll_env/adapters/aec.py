"""The PettingZoo AEC (agent environment cycle) env."""

from collections.abc import Iterator
from typing import Any

from pettingzoo import AECEnv

from raskoll_env.adapters.episode_info import Info
from raskoll_env.adapters.multi_agent import NO_SEAT, MultiAgentEnvMixin, ResetInfo
from raskoll_env.adapters.options import warn_about_reset_options
from raskoll_env.core.validation.names import format_unknown_name


class RaskollAECEnv(MultiAgentEnvMixin, AECEnv):  # type: ignore[misc]
    """One game, stepped one agent at a time. `raskoll_env.env` creates it.

    It validates the order of calls itself, because PettingZoo's `OrderEnforcingWrapper` costs more than a step.
    """

    agent_selection: str
    infos: dict[str, Info]
    _was_reset = False

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game. `seed` also determines all later games."""
        warn_about_reset_options(options)
        self._start_game(seed)
        self._was_reset = True
        self._skip_agent_selection = None
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        # An idle agent keeps one info object for the whole game, as in PettingZoo's own envs.
        self._idle_infos = {agent: self._build_info(NO_SEAT, self._build_mask(NO_SEAT)) for agent in self.agents}
        self._select_agent()
        self.infos = {agent: ResetInfo(info) for agent, info in self.infos.items()}

    def step(self, action: Any) -> None:
        """Apply the selected agent's action id, which must be `None` if the agent is terminated or truncated."""
        if not self.agents:
            raise RuntimeError("no game is in progress: call reset() first")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._remove_selected_agent(action)
            return
        rewards = self._apply_action(action)
        self._select_agent()
        # A step without rewards never follows a step with rewards, so `self.rewards` needs no clearing.
        if rewards is not None:
            self._cumulative_rewards[agent] = 0.0
            self.rewards = dict(zip(self.agents, rewards, strict=True))
            self._accumulate_rewards()
            if self._is_terminated():
                self.terminations = dict.fromkeys(self.agents, True)
                self._add_statistics(self.infos)

    def _remove_selected_agent(self, action: Any) -> None:
        if action is None:  # a wrapper may have ended only this agent, but the game cannot continue without it
            self.truncations |= {agent: True for agent in self.agents if not self.terminations[agent]}
        self._was_dead_step(action)

    def _select_agent(self) -> None:
        deciding_seat = self.game.player
        self.agent_selection = agent = self.possible_agents[deciding_seat]
        self.infos = infos = self._idle_infos.copy()
        infos[agent] = self._build_info(deciding_seat, self._build_mask(deciding_seat))
        if (seat := self._illegal_action_seat) is not None:
            infos[self.possible_agents[seat]] = self._build_info(seat, self._build_mask(seat))

    def observe(self, agent: str) -> dict[str, Any]:
        """Return `agent`'s float32 features and its int8 `action_mask`."""
        seat = self._seat_by_agent.get(agent)
        if seat is None or not self._was_reset:
            self._require_reset()
            raise ValueError(format_unknown_name("agent", agent, self._seat_by_agent))
        return {self._observation_key: self.game.compute_seat_features(seat), "action_mask": self._build_mask(seat)}

    def last(self, observe: bool = True) -> Any:
        """Return the selected agent's `(observation, cumulative reward, terminated, truncated, info)`."""
        if not self._was_reset:  # tested here to save a call on every step
            self._require_reset()
        agent = self.agent_selection
        observation = self.observe(agent) if observe else None
        terminated, truncated = self.terminations[agent], self.truncations[agent]
        return observation, self._cumulative_rewards[agent], terminated, truncated, self.infos[agent]

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        """Return an iterator that yields the selected agent, at most `max_iter` times, until no agent remains."""
        self._require_reset()
        return self._iterate_agents(max_iter)

    def _iterate_agents(self, remaining_count: int) -> Iterator[str]:
        while self.agents and remaining_count > 0:
            remaining_count -= 1
            infos, agent_count = self.infos, len(self.agents)
            yield self.agent_selection
            if self.infos is infos and len(self.agents) == agent_count:
                raise RuntimeError("call step() or reset() on each pass of agent_iter()")

    def _require_reset(self) -> None:
        if not self._was_reset:
            raise RuntimeError("no game has started: call reset() first")
