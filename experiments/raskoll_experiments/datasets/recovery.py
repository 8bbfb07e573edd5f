"""Recovery of a dataset's env. Stored datasets import `environment` by this module's path."""

import json
import warnings
from collections.abc import Sequence
from typing import Any

from gymnasium.envs.registration import EnvSpec

import raskoll_env as rk
from raskoll_agents import load
from raskoll_agents.registry import AGENT_NAMES, split_agent_name
from raskoll_env.adapters.gym_env import RaskollEnv
from raskoll_env.core.rules.game_spec import get_spec
from raskoll_env.core.rules.loader import validate_stored_rules
from raskoll_env.core.serialization.files import expand_user


def build_env_spec(game: str, rules: rk.Rules, opponents: Sequence[str], seat: int | None) -> EnvSpec:
    """Return the `EnvSpec` that a dataset stores, whose entry point is `environment`."""
    game_version = get_spec(game).version
    env_options = {
        "game": game,
        "game_version": game_version,
        "rules": json.loads(rules.model_dump_json()),
        "opponent": [_make_name_absolute(name) for name in opponents],
        "seat": seat,
    }
    return EnvSpec(f"raskoll/{game}-v{game_version}", f"{__name__}:environment", kwargs=env_options)


def environment(game: str, game_version: int, rules: dict[str, Any], opponent: Any, **options: Any) -> RaskollEnv:
    """Build the Gymnasium env that a dataset was recorded in. Minari's `recover_environment` calls this.

    Args:
        game: The game's name.
        game_version: The version that was recorded. A different current version causes a warning.
        rules: The complete rules, as stored.
        opponent: An agent or an agent's name for all other seats, or a list with one for each.
        **options: More options of the env, such as `seat`.

    Returns:
        The env.
    """
    if game_version != (current_version := get_spec(game).version):
        warnings.warn(
            f"This dataset was played in {game} v{game_version}, and the env is v{current_version}, so "
            "their rules, dice, observations or actions may differ.",
            stacklevel=2,
        )
    loaded_rules = validate_stored_rules(game, rules)
    return RaskollEnv(game, rules=loaded_rules, opponent=load_opponents(opponent, game, loaded_rules), **options)


def load_opponents(opponent: Any, game: str, rules: rk.Rules) -> rk.Agent | list[rk.Agent]:
    """Return an env's `opponent` option from an agent, a name or a list of them. A single one fills every seat."""
    opponents = opponent if isinstance(opponent, list | tuple) else [opponent]
    agents = [load(agent, game, rules) if isinstance(agent, str) else agent for agent in opponents]
    return agents[0] if len(agents) == 1 else agents


def _make_name_absolute(agent_name: str) -> str:
    """Return `agent_name` with any path in it made absolute."""
    prefix, base_name, suffix = split_agent_name(agent_name)
    is_path = base_name.partition("@")[0] not in AGENT_NAMES and expand_user(base_name).exists()
    return f"{prefix}{expand_user(base_name).resolve()}{suffix}" if is_path else agent_name
