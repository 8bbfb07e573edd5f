"""The Gymnasium `Env`: the learner plays one seat, and the opponents move inside `step` and `reset`."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from raskoll_env.adapters import spaces
from raskoll_env.adapters.base import SingleAgentEnvMixin
from raskoll_env.adapters.episode_info import STATISTICS_KEY
from raskoll_env.adapters.options import warn_about_reset_options
from raskoll_env.adapters.rendering import RENDER_METADATA
from raskoll_env.core.runtime.engine import Float32Array
from raskoll_env.core.runtime.game import Game
from raskoll_env.core.validation import arguments

_ASSIGNED_GENERATOR = -1  # Gymnasium's `_np_random_seed` after an assignment to `np_random`


class RaskollEnv(SingleAgentEnvMixin, gymnasium.Env[Any, Any]):
    """One game. Each `info` holds `action_mask`, `seat`, `result` and `illegal_action`.

    Args:
        game: The name of a registered game.
        render_mode: `"ansi"`, `"rgb_array"`, `"human"` or `None`.
        **options: The fields of `SingleAgentOptions`.
    """

    metadata = RENDER_METADATA

    def __init__(self, game: str, render_mode: str | None = None, **options: Any) -> None:
        self.metadata = dict(self.metadata)
        self._create_games(game, 1, render_mode, options)
        self.observation_space = spaces.build_training_space(self._games.engine.rulesets)
        self.action_space = spaces.build_action_space(self._games.engine.ruleset)

    @property
    def game(self) -> Game:
        """A copy of the current game."""
        return self._games.copy_game(0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Float32Array, dict[str, Any]]:
        """Start a game and return `(observation, info)`. `seed` also determines all later games."""
        warn_about_reset_options(options)
        game_seed = None
        if seed is not None:
            game_seed = seed = arguments.resolve_seed(seed)
        elif self._np_random_seed == _ASSIGNED_GENERATOR:
            game_seed = int(self.np_random.integers(2**53))
        super().reset(seed=seed)
        self._games.reset(self._all_slots, game_seed)
        return self._observe_game()

    def step(self, action: Any) -> tuple[Float32Array, float, bool, bool, dict[str, Any]]:
        """Apply the action id and return `(observation, reward, terminated, truncated, info)`."""
        games = self._games
        if games.terminated[0]:
            raise RuntimeError("the game is over: call reset() first")
        if type(action) is not int and np.ndim(action):
            raise ValueError(f"action must be a single integer, not {action!r}")
        reward = games.step(self._all_slots, [action]).item()
        features, info = self._observe_game()
        terminated, truncated = games.terminated.item(), games.is_truncated(0)
        if (terminated or truncated) and self._env_options.episode_statistics:
            (info[STATISTICS_KEY],) = games.list_episode_infos(self._all_slots)
        return features, reward, terminated, truncated, info

    def _observe_game(self) -> tuple[Float32Array, dict[str, Any]]:
        games = self._games
        features, self._masks = games.observe(self._all_slots)
        if self._renderer.is_automatic:
            self.render()
        return features[0], {
            "action_mask": self._masks[0].copy(),
            "seat": games.seats.item(),
            "result": games.results.item(),
            "illegal_action": games.illegal_action_flags.item(),
        }

    def action_masks(self) -> NDArray[np.bool_]:
        """Return the `(actions,)` bool mask of legal actions, under the name that `MaskablePPO` calls."""
        self._games.require_reset()
        return self._masks[0].astype(np.bool_)  # type: ignore[no-any-return]

    def render(self) -> Any:
        """Render the current game in `render_mode`."""
        return self._render_slot(0)

    def close(self) -> None:
        """Close the window of render mode `"human"`."""
        self._renderer.close()
