"""The options of the envs, which are fixed at construction."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from raskoll_env.core.rules.variants import RuleVariations
from raskoll_env.core.runtime.engine import SlotRules
from raskoll_env.core.runtime.shaping import DEFAULT_GAMMA


@dataclass(frozen=True, kw_only=True)
class EnvOptions:
    """The options of every env.

    Attributes:
        rules: Anything that `load_rules` accepts. A vector env also accepts a list with one item per game.
        observation: The observation style, such as `"vector"` or `"planes"`.
        on_illegal: The response to a masked action: `"forfeit"`, `"raise"` or `"random"`.
        shaping: The weight of potential-based reward shaping. 0 disables shaping.
        gamma: The discount factor in the shaping term, which should equal the learner's.
        episode_statistics: Whether to count events, and add `episode_statistics` to an episode's last `info`.
    """

    rules: SlotRules = None
    observation: str = "vector"
    on_illegal: str = "forfeit"
    shaping: float = 0.0
    gamma: float = DEFAULT_GAMMA
    episode_statistics: bool = True

    def __post_init__(self) -> None:
        for option in fields(self):
            if option.type is bool and (value := getattr(self, option.name)) not in (True, False):
                raise ValueError(f"{option.name} must be True or False, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class SingleAgentOptions(EnvOptions):
    """The options of the Gymnasium and Stable-Baselines3 envs.

    Attributes:
        opponent: `"scripted"`, `"random"`, an agent, or a list with one of these for each other seat.
        seat: The learner's seat. `None` samples a seat for each game.
        vary: A list of values for each of some rule keys. Each game samples one combination.
        threads: The number of threads that step the games, on which results do not depend. `None` uses as many of the
            usable cores as are faster.
        max_episode_steps: The number of steps after which an episode is truncated. `None` and -1 set no limit.
    """

    opponent: Any = "scripted"
    seat: int | None = None
    vary: RuleVariations | None = None
    threads: int | None = None
    max_episode_steps: int | None = None


@dataclass(frozen=True, kw_only=True)
class MultiAgentOptions(EnvOptions):
    """The options of the PettingZoo envs.

    Attributes:
        observation_key: The key of the features in an observation: `"observation"`, or `"observations"` for RLlib.
        mask_in_info: Whether `info` also holds the action mask. If not, it holds only scalars, and no statistics.
    """

    observation_key: str = "observation"
    mask_in_info: bool = True


class ReadOnlyOption:
    """A descriptor that exposes an env's option as an attribute and rejects assignment, which would have no effect."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, env: Any, owner: type | None = None) -> Any:
        return self if env is None else getattr(env._env_options, self._name)  # noqa: SLF001

    def __set__(self, env: Any, value: Any) -> None:
        raise build_fixed_option_error(self._name)


def build_fixed_option_error(name: str) -> AttributeError:
    """Return the error for an attempt to change the option `name` of an existing env."""
    if name == "opponent":
        return AttributeError("opponent is fixed for the games in progress; call set_opponent() to change later games")
    return AttributeError(f"{name} is fixed when the env is created; create a new env to change it")


def warn_about_reset_options(keys: Iterable[str] | None, supported_keys: Iterable[str] = ()) -> None:
    """Warn about the `keys` of `reset(options=...)` that are not in `supported_keys`."""
    # PettingZoo's API tests pass the key "options", and require that unknown keys raise no error.
    if keys and (ignored_keys := set(keys) - {"options", *supported_keys}):
        formatted_keys = ", ".join(sorted(map(repr, ignored_keys)))
        warnings.warn(
            f"reset() ignores the options {formatted_keys}; pass env options when creating the env", stacklevel=3
        )
