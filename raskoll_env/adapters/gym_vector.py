"""The native Gymnasium `VectorEnv`, in all three autoreset modes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from raskoll_env.adapters import spaces
from raskoll_env.adapters.base import SingleAgentEnvMixin
from raskoll_env.adapters.episode_info import STATISTICS_KEY, Info, build_vector_episode_info
from raskoll_env.adapters.options import build_fixed_option_error, warn_about_reset_options
from raskoll_env.adapters.rendering import RENDER_METADATA
from raskoll_env.core.runtime.engine import Float32Array, Int8Array
from raskoll_env.core.validation import arguments
from raskoll_env.core.validation.names import format_unknown_name

type BoolArray = NDArray[np.bool_]

_AUTORESET_MODES = {name: mode for mode in AutoresetMode for name in (mode.value, mode.name.lower())}


class RaskollVectorEnv(SingleAgentEnvMixin, VectorEnv[Any, Any, Any]):
    """Many games, stepped in compiled code. Each `info` has the keys of `RaskollEnv`, each with its `_KEY` mask.

    Args:
        game: The name of a registered game.
        num_envs: The number of games.
        render_mode: `"ansi"`, `"rgb_array"`, `"human"` or `None`.
        autoreset_mode: An `AutoresetMode`, or `"next_step"`, `"same_step"` or `"disabled"`.
        **options: The fields of `SingleAgentOptions`.
    """

    metadata = {**RENDER_METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        game: str,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            if autoreset_mode not in _AUTORESET_MODES:
                raise ValueError(format_unknown_name("autoreset_mode", autoreset_mode, _AUTORESET_MODES))
            autoreset_mode = _AUTORESET_MODES[autoreset_mode]
        self._autoreset_mode = autoreset_mode
        self.metadata = {**RENDER_METADATA, "autoreset_mode": autoreset_mode}
        self._create_games(game, num_envs, render_mode, options)
        self.num_envs = len(self._all_slots)
        self._all_envs_mask = np.ones(self.num_envs, np.bool_)
        self.single_observation_space = spaces.build_training_space(self._games.engine.rulesets)
        self.single_action_space = spaces.build_action_space(self._games.engine.ruleset)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def autoreset_mode(self) -> AutoresetMode:
        """The step in which a finished game restarts."""
        return self._autoreset_mode

    @autoreset_mode.setter
    def autoreset_mode(self, _: Any) -> None:
        raise build_fixed_option_error("autoreset_mode")

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Float32Array, Info]:
        """Start new games and return `(observations, info)`.

        Args:
            seed: One seed, from which each env derives its own stream, or a list with a seed for each env.
            options: May hold `reset_mask`, a `(num_envs,)` bool array that selects the envs to reset.
        """
        warn_about_reset_options(options, ["reset_mask"])
        slot_indices = self._all_slots
        if options and "reset_mask" in options:
            self._games.require_reset()
            if (dtype := np.asarray(options["reset_mask"]).dtype) != np.bool_:
                raise ValueError(f"reset_mask must be a bool array with one item per env, not {dtype}")
            slot_indices = arguments.validate_slot_indices(options["reset_mask"], self.num_envs)
        self._games.reset(slot_indices, seed)
        super().reset(seed=seed if isinstance(seed, int) else None)
        return self._observe_games()

    def step(self, actions: Any) -> tuple[Float32Array, NDArray[np.float64], BoolArray, BoolArray, Info]:
        """Apply `(num_envs,)` action ids and return `(observations, rewards, terminations, truncations, info)`."""
        games = self._games
        games.require_reset()
        needs_reset = games.terminated | games.truncated
        if not np.count_nonzero(needs_reset):
            rewards = games.step(self._all_slots, actions).astype(np.float64)
        elif self._autoreset_mode is AutoresetMode.DISABLED:
            raise RuntimeError(
                f"the episode in env {needs_reset.argmax()} is over: "
                "call reset(options={'reset_mask': terminations | truncations}) first"
            )
        else:
            live_slots, rewards = (~needs_reset).nonzero()[0], np.zeros(self.num_envs)
            live_actions = arguments.validate_integer_array(actions, "actions", self.num_envs)[live_slots]
            rewards[live_slots] = games.step(live_slots, live_actions)
            games.restart(needs_reset.nonzero()[0])

        terminations, truncations, final_info = games.terminated.copy(), games.truncated, {}
        if np.count_nonzero(dones := terminations | truncations):
            final_info = self._build_statistics_info(dones)
            if self._autoreset_mode is AutoresetMode.SAME_STEP:
                final_info = self._build_final_info(dones, final_info)
                games.restart(dones.nonzero()[0])
        features, info = self._observe_games()
        return features, rewards, terminations, truncations, info | final_info

    def _build_statistics_info(self, dones: BoolArray) -> Info:
        if not self._env_options.episode_statistics:
            return {}
        games, slot_indices = self._games, dones.nonzero()[0]
        summaries, counts = games.summarize_episodes(slot_indices)
        event_kinds = games.engine.ruleset.spec.event_kinds
        statistics = build_vector_episode_info(summaries, event_kinds, counts, games.seats[slot_indices], dones)
        return _add_key_masks({STATISTICS_KEY: statistics}, dones)

    def _build_final_info(self, dones: BoolArray, statistics_info: Info) -> Info:
        slot_indices = dones.nonzero()[0]
        features, final_masks = self._games.observe(slot_indices)
        final_observations = np.full(self.num_envs, None, object)
        for slot, observation in zip(slot_indices, features, strict=True):
            final_observations[slot] = observation
        masks = np.zeros((self.num_envs, final_masks.shape[1]), np.int8)
        masks[slot_indices] = final_masks
        final_info = self._build_info(masks, dones) | statistics_info
        return _add_key_masks({"final_obs": final_observations, "final_info": final_info}, dones)

    def _build_info(self, masks: Int8Array, is_present: BoolArray) -> Info:
        games = self._games
        info_columns: Info = {
            "seat": games.seats,
            "result": games.results,
            "illegal_action": games.illegal_action_flags,
        }
        masked_columns = {key: column * is_present for key, column in info_columns.items()}
        return _add_key_masks({"action_mask": masks, **masked_columns}, is_present)

    def _observe_games(self) -> tuple[Float32Array, Info]:
        features, masks = self._games.observe(self._all_slots)
        if self._renderer.is_automatic:
            self.render()
        return features, self._build_info(masks, self._all_envs_mask)

    def action_masks(self) -> BoolArray:
        """Return the `(num_envs, actions)` bool mask of legal actions."""
        return self._games.observe(self._all_slots)[1].view(np.bool_)

    def render(self) -> Any:
        """Return a tuple with a frame for each env. Mode `"human"` shows the first env and returns `None`."""
        if self.render_mode is None or self._renderer.is_automatic:
            return self._render_slot(0)
        return tuple(self._render_slot(slot) for slot in self._all_slots)

    def close_extras(self, **_: Any) -> None:
        """Close the window of render mode `"human"`."""
        self._renderer.close()


def _add_key_masks(info: Info, is_present: BoolArray) -> Info:
    """Add Gymnasium's `_KEY` mask, which selects the envs that have the key, for each key of `info`."""
    return info | {f"_{key}": is_present.copy() for key in info}
