"""The native Stable-Baselines3 `VecEnv`. Importing this module imports torch."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from raskoll_env.adapters import spaces
from raskoll_env.adapters.base import SingleAgentEnvMixin
from raskoll_env.adapters.episode_info import STATISTICS_KEY
from raskoll_env.adapters.options import build_fixed_option_error, warn_about_reset_options
from raskoll_env.adapters.rendering import RENDER_METADATA
from raskoll_env.core.runtime.engine import Float32Array
from raskoll_env.core.validation.names import format_unknown_name

_CONSTRUCTOR_PARAMETERS = ("game", "num_envs", "seed")
_ENV_METHODS = ("action_masks", "set_opponent")


class SharedVecEnv(VecEnv):
    """A `VecEnv` without sub-environments: per-env attribute access and method calls address this object."""

    def action_masks(self) -> Any:
        """Return the `(num_envs, actions)` bool mask of legal actions."""
        raise NotImplementedError

    def step_async(self, actions: NDArray[Any]) -> None:
        """Store `actions` for `step_wait`."""
        self._actions = actions

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Return this object's attribute once for each of `indices`."""
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set this object's attribute. `indices` must select every env."""
        if sorted(self._get_indices(indices)) != list(range(self.num_envs)):
            raise ValueError(f"indices must select all {self.num_envs} envs, which share attributes, not {indices!r}")
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **keywords: Any) -> Any:
        """Return the rows `indices` of `action_masks()`, the only supported method."""
        if method_name != "action_masks":
            raise AttributeError(f"method_name must be 'action_masks', not {method_name!r}")
        masks = self.action_masks(*method_args, **keywords)
        return masks if indices is None else masks[list(self._get_indices(indices))]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        """Report a `Monitor`, so that `evaluate_policy` reads `info["episode"]` instead of summing shaped rewards."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]


class RaskollVecEnv(SingleAgentEnvMixin, SharedVecEnv):
    """Many games, stepped in compiled code. It writes `info["episode"]`, whose `r` is the return without shaping.

    Args:
        game: The name of a registered game.
        num_envs: The number of games.
        seed: The seed of all games, or `None` for unpredictable games.
        render_mode: `"ansi"`, `"rgb_array"`, `"human"` or `None`.
        **options: The fields of `SingleAgentOptions`.
    """

    def __init__(
        self, game: str, num_envs: int, seed: int | None, render_mode: str | None = None, **options: Any
    ) -> None:
        self._create_games(game, num_envs, render_mode, options)
        self._games.reseed(seed, self._all_slots)
        self.ruleset = self._games.engine.ruleset
        self._start_time = time.time()
        observation_space = spaces.build_training_space(self._games.engine.rulesets)
        super().__init__(num_envs, observation_space, spaces.build_action_space(self.ruleset))
        self.metadata["render_fps"] = RENDER_METADATA["render_fps"]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set this object's attribute, or raise `AttributeError` if `attr_name` is an env option or a rule key."""
        if attr_name in _CONSTRUCTOR_PARAMETERS or attr_name in type(self.ruleset.rules).model_fields:
            raise build_fixed_option_error(attr_name)
        super().set_attr(attr_name, value, indices)

    def env_method(self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **keywords: Any) -> Any:
        """Call `action_masks` or `set_opponent` for the envs `indices`, and return one result for each of them."""
        if method_name not in _ENV_METHODS:
            raise AttributeError(format_unknown_name("env method", method_name, _ENV_METHODS))
        if method_name == "action_masks":
            return super().env_method(method_name, *method_args, indices=indices, **keywords)
        slot_indices = list(self._get_indices(indices))
        self.set_opponent(*method_args, indices=slot_indices, **keywords)  # type: ignore[misc]
        return [None] * len(slot_indices)

    def reset(self) -> Float32Array:
        """Start new games and return the `(num_envs, *shape)` float32 observations."""
        warn_about_reset_options([key for options in self._options for key in options])
        # SB3 assigns seed + i to env i, which would make the games of seeds 0 and 1 overlap.
        self._games.reset(self._all_slots, self._seeds[0])
        self._reset_seeds()
        self._reset_options()
        return self._observe_games()

    def step_wait(self) -> VecEnvStepReturn:
        """Apply the stored actions, restart finished games, and return `(observations, rewards, dones, infos)`."""
        games = self._games
        rewards = games.step(self._all_slots, self._actions)
        dones = games.terminated | games.truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for slot in np.flatnonzero(games.illegal_action_flags):
            infos[slot]["illegal_action"] = True
        if len(done_slots := np.flatnonzero(dones)):
            elapsed_seconds = round(time.time() - self._start_time, 6)
            final_observations, success_flags = games.observe(done_slots)[0], games.is_sole_winner(done_slots).tolist()
            for slot, observation, is_success in zip(done_slots, final_observations, success_flags, strict=True):
                episode_info = {
                    "r": float(games.results[slot]),
                    "l": int(games.episode_lengths[slot]),
                    "t": elapsed_seconds,
                }
                infos[slot] |= {
                    "terminal_observation": observation,
                    "TimeLimit.truncated": not games.terminated[slot],
                    "is_success": is_success,
                    "episode": episode_info,
                }
            if self._env_options.episode_statistics:
                for slot, statistics in zip(done_slots, games.list_episode_infos(done_slots), strict=True):
                    infos[slot][STATISTICS_KEY] = statistics
            games.restart(done_slots)
        return self._observe_games(), rewards, dones, infos

    def _observe_games(self) -> Float32Array:
        features, self._masks = self._games.observe(self._all_slots)
        if self._renderer.is_automatic:
            self.render()
        return features

    def action_masks(self) -> NDArray[np.bool_]:
        """Return the `(num_envs, actions)` bool mask of legal actions."""
        self._games.require_reset()
        return self._masks.astype(np.bool_)

    def get_images(self) -> Sequence[Any]:
        """Return a frame for each game."""
        return [self._render_slot(slot) for slot in self._all_slots]

    def render(self, mode: str | None = None) -> Any:
        """Return all games tiled in one image in mode `"rgb_array"`, and render the first game in the other modes."""
        if self.render_mode == "rgb_array" or mode not in (None, self.render_mode):
            return super().render(mode)  # warns about a mode that it cannot provide
        return self._render_slot(0)

    def close(self) -> None:
        """Close the window of render mode `"human"`."""
        self._renderer.close()
