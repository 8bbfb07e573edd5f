"""The env factories, and the ids in Gymnasium's and PettingZoo's registries."""

from typing import TYPE_CHECKING, Any

import gymnasium
import pettingzoo

from raskoll_env.adapters.aec import RaskollAECEnv
from raskoll_env.adapters.parallel import RaskollParallelEnv
from raskoll_env.core.rules.game_spec import GAME_SPECS, GameSpec, register_spec
from raskoll_env.core.rules.loader import RulesLike
from raskoll_env.core.validation.extras import require_extra

if TYPE_CHECKING:
    from raskoll_env.adapters.sb3 import RaskollVecEnv


def register_game(spec: GameSpec) -> None:
    """Make a game available by name in this process, and register the env id `raskoll/NAME-vVERSION`.

    Registering the same `spec` again has no effect.
    """
    if GAME_SPECS.get(spec.name) is spec:
        return
    register_spec(spec)
    env_id, options = f"raskoll/{spec.name}-v{spec.version}", {"game": spec.name}
    register_gymnasium_id(env_id, options)
    if hasattr(pettingzoo, "register"):  # the older releases that RLlib pins have no registry
        pettingzoo.register("aec", env_id, f"{__name__}:env", kwargs=options)
        pettingzoo.register("parallel", env_id, f"{__name__}:parallel_env", kwargs=options)


def register_gymnasium_id(env_id: str, options: dict[str, Any]) -> None:
    """Register `env_id` for `gymnasium.make` and `gymnasium.make_vec`, which pass `options` to the env."""
    gymnasium.register(
        env_id,
        entry_point=f"{__package__}.gym_env:RaskollEnv",
        vector_entry_point=f"{__package__}.gym_vector:RaskollVectorEnv",
        kwargs=options,
    )


def env(game: str, rules: RulesLike = None, render_mode: str | None = None, **options: Any) -> RaskollAECEnv:
    """Return a PettingZoo AEC env.

    Args:
        game: The name of a registered game.
        rules: Anything that `load_rules` accepts.
        render_mode: `"ansi"`, `"rgb_array"`, `"human"` or `None`.
        **options: `observation`, `on_illegal`, `shaping`, `gamma`, `episode_statistics`, `observation_key` and
            `mask_in_info`.
    """
    return RaskollAECEnv(game, rules, render_mode, **options)


def parallel_env(
    game: str, rules: RulesLike = None, render_mode: str | None = None, **options: Any
) -> RaskollParallelEnv:
    """Return a PettingZoo Parallel env.

    Args:
        game: The name of a registered game.
        rules: Anything that `load_rules` accepts.
        render_mode: `"ansi"`, `"rgb_array"`, `"human"` or `None`.
        **options: `observation`, `on_illegal`, `shaping`, `gamma`, `episode_statistics`, `observation_key` and
            `mask_in_info`.
    """
    return RaskollParallelEnv(game, rules, render_mode, **options)


def sb3_vec_env(
    game: str, num_envs: int = 256, opponent: Any = "scripted", seed: int | None = None, **options: Any
) -> "RaskollVecEnv":
    """Return a Stable-Baselines3 `VecEnv`. This requires the `train` extra.

    Args:
        game: The name of a registered game.
        num_envs: The number of games.
        opponent: `"scripted"`, `"random"`, an agent, or a list with one of these for each other seat.
        seed: The seed of all games. With `None`, every env plays different games.
        **options: `rules`, `observation`, `on_illegal`, `shaping`, `gamma`, `render_mode`, `seat`, `vary`, `threads`,
            `max_episode_steps` and `episode_statistics`.
    """
    with require_extra("train"):
        from raskoll_env.adapters.sb3 import RaskollVecEnv
    return RaskollVecEnv(game, num_envs, seed, opponent=opponent, **options)
