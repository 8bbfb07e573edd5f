"""The shared implementation of the two PettingZoo envs: one game in which the caller plays every seat."""

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces as gym_spaces

from raskoll_env.adapters import spaces
from raskoll_env.adapters.base import EnvMixin
from raskoll_env.adapters.episode_info import FORFEIT_ENDING, STATISTICS_KEY, Info, build_episode_infos
from raskoll_env.adapters.illegal_actions import IllegalActionHandler
from raskoll_env.adapters.options import MultiAgentOptions, ReadOnlyOption
from raskoll_env.adapters.rendering import RENDER_METADATA
from raskoll_env.adapters.rewards import build_shaping, compute_shaped_rewards
from raskoll_env.core.kernel.step_context import MAX_PLAYERS
from raskoll_env.core.rules.loader import RulesLike
from raskoll_env.core.runtime.engine import Float32Array, Int8Array
from raskoll_env.core.runtime.env_game import EnvGame
from raskoll_env.core.runtime.results import compute_forfeit_returns
from raskoll_env.core.validation.arguments import resolve_seed, to_integer_or_none
from raskoll_env.core.validation.names import format_unknown_name

NO_SEAT = MAX_PLAYERS  # never decides
OBSERVATION_KEYS = ("observation", "observations")  # PettingZoo's convention, and RLlib's


class ResetInfo(dict[str, Any]):
    """An agent's info after `reset`. It has every key, but `items()` yields only the action mask.

    TorchRL's `PettingZooWrapper` builds a spec from these items and removes the mask from it. If any key remains, it
    copies the items of every later info into that spec, and fails on the mask. If none remains, it ignores the infos.
    """

    def items(self) -> Any:
        return {"action_mask": self["action_mask"]}.items() if "action_mask" in self else super().items()

    def __reduce__(self) -> tuple[Any, ...]:
        return ResetInfo, (dict(self),)  # the default implementation copies only `items()`


class MultiAgentEnvMixin(EnvMixin):
    """The spaces, state and rewards of a PettingZoo env. All agents terminate together, even eliminated ones.

    Args:
        game: The name of a registered game.
        rules: Anything that `load_rules` accepts.
        render_mode: `"ansi"`, `"rgb_array"`, `"human"` or `None`.
        **options: The other fields of `MultiAgentOptions`.

    Attributes:
        game: The live `Game`.
    """

    observation_key = ReadOnlyOption()
    mask_in_info = ReadOnlyOption()

    _env_options: MultiAgentOptions

    def __init__(self, game: str, rules: RulesLike = None, render_mode: str | None = None, **options: Any) -> None:
        env_options = MultiAgentOptions(**options)
        if env_options.observation_key not in OBSERVATION_KEYS:
            raise ValueError(format_unknown_name("observation_key", env_options.observation_key, OBSERVATION_KEYS))
        self.game = EnvGame(game, rules, observation=env_options.observation)
        ruleset = self.game.ruleset
        # Without the mask, TorchRL copies every key of `info`, and fails on one that was absent after `reset`.
        has_statistics = env_options.episode_statistics and env_options.mask_in_info
        self._env_options = replace(env_options, rules=self.game.rules, episode_statistics=has_statistics)
        if has_statistics:
            self.game.enable_event_counting()
        self.render_mode = render_mode
        self._illegal_action_handler = IllegalActionHandler(env_options.on_illegal, ruleset)
        self._observation_key = env_options.observation_key
        self._shaping = build_shaping(env_options)
        self._illegal_action_seat: int | None = None  # the seat whose action in the last step was illegal
        self._is_forfeited = False
        self._is_result_pending = False  # the game ended during its setup, and no step has reported that yet
        self._is_seeded = False

        self.metadata = {
            **RENDER_METADATA,
            "name": f"raskoll_{game}_v{ruleset.spec.version}",
            "is_parallelizable": False,
        }
        self.possible_agents = [f"player_{seat}" for seat in range(ruleset.player_count)]
        self.agents: list[str] = []
        self._seat_by_agent = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.action_spaces = {agent: spaces.build_action_space(ruleset) for agent in self.possible_agents}
        self.observation_spaces = {
            agent: gym_spaces.Dict(
                [
                    (env_options.observation_key, spaces.build_training_space([ruleset])),
                    ("action_mask", spaces.build_mask_space(ruleset)),
                ]
            )
            for agent in self.possible_agents
        }
        self.state_space = spaces.build_observation_space(ruleset, ruleset.player_count)

    def observation_space(self, agent: str) -> gym_spaces.Dict:
        """Return the space of `agent`'s features and action mask."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "gym_spaces.Discrete[np.int64]":
        """Return the space of `agent`'s action ids."""
        return self.action_spaces[agent]

    def state(self) -> Float32Array:
        """Return the features of all seats, concatenated along the last axis."""
        return np.concatenate([self.game.features(seat) for seat in self._seat_by_agent.values()], axis=-1)

    def render(self) -> Any:
        """Render the current game in `render_mode`."""
        return self._render_game(self.game)

    def close(self) -> None:
        """Close the window of render mode `"human"`."""
        self._renderer.close()

    def _start_game(self, seed: int | None) -> None:
        # Until the caller passes a seed, each game gets a fresh one, so that copies of this env play different games.
        self.game.restart(seed if self._is_seeded else resolve_seed(seed))
        self._is_seeded |= seed is not None
        self.agents = list(self.possible_agents)
        self._illegal_action_seat, self._is_forfeited, self._is_result_pending = None, False, self.game.done
        if self._renderer.is_automatic:
            self.render()

    def _is_terminated(self) -> bool:
        return self.game.done or self._is_forfeited

    def _build_mask(self, seat: int) -> Int8Array:
        """Return the action mask of `seat`, which is all zeros unless `seat` decides next."""
        mask = self.game.copy_seat_mask(NO_SEAT if self._is_forfeited else seat)
        if self._is_result_pending:
            mask[0] = seat == self.game.player
        return mask

    def _build_info(self, seat: int, mask: Int8Array) -> dict[str, Any]:
        was_illegal = seat == self._illegal_action_seat
        if self._env_options.mask_in_info:
            return {"action_mask": mask, "illegal_action": was_illegal}
        return {"illegal_action": was_illegal}

    def _add_statistics(self, infos: dict[str, Info]) -> None:
        """Replace each agent's item of `infos` with one that also has the statistics of the terminated game."""
        if self._env_options.episode_statistics:
            (summary, counts), event_kinds = self.game.summarize_episode(), self.game.ruleset.spec.event_kinds
            if self._is_forfeited:
                summary = summary._replace(ending=FORFEIT_ENDING)
            seat_statistics = build_episode_infos(summary, event_kinds, counts, self._seat_by_agent.values())
            for agent, statistics in zip(self.possible_agents, seat_statistics, strict=True):
                infos[agent] = {**infos[agent], STATISTICS_KEY: statistics}

    def _apply_action(self, action: Any) -> list[float] | None:
        """Apply the deciding seat's action. Return each seat's reward, or `None` if the step has no rewards."""
        game, shaping = self.game, self._shaping
        if shaping is not None:
            previous_potentials = game.estimate()
        try:
            game.step(action)
            self._illegal_action_seat = None
        except ValueError as error:
            self._handle_illegal_action(action, error)
        if self._renderer.is_automatic:
            self.render()
        is_terminated = game.done or self._is_forfeited
        if shaping is None:
            return self._compute_returns() if is_terminated else None
        returns = self._compute_returns()
        return compute_shaped_rewards(shaping, returns, previous_potentials, game.estimate(), is_terminated).tolist()  # type: ignore[no-any-return]

    def _handle_illegal_action(self, action: Any, error: ValueError) -> None:
        game = self.game
        if self._is_result_pending:
            self._is_result_pending = False
            return
        replacement_action = self._illegal_action_handler.resolve_action(
            to_integer_or_none(action), error, lambda: game.ask("random")
        )
        self._illegal_action_seat = game.player
        if replacement_action is None:
            self._is_forfeited = True
        else:
            game.step(replacement_action)

    def _compute_returns(self) -> list[float]:
        if self._is_forfeited:
            return compute_forfeit_returns(self.game.ruleset.rules.sides, self.game.player)
        return list(self.game.returns)
