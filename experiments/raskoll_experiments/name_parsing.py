"""Parsing of the game and agent names that users type in commands and study files."""

import os

from raskoll_agents.importing import IMPORT_PATH
from raskoll_agents.registry import AGENT_NAMES
from raskoll_agents.training.config import NO_TEACHER, SELF_PLAY
from raskoll_env.core.rules.game_spec import get_spec
from raskoll_env.core.validation.names import to_snake_case
from raskoll_experiments.user_games import import_game

HUMAN_PLAYER = "human"  # accepted by `raskoll play` in place of an agent's name


def parse_game_name(raw_name: str) -> str:
    """Return the registered name for `raw_name`, which is a game's name in any case or the `module:name` of a spec."""
    return import_game(raw_name) if IMPORT_PATH.fullmatch(raw_name) else get_spec(to_snake_case(raw_name)).name


def parse_agent_name(raw_name: str) -> str:
    """Return `raw_name` with a built-in agent's name in snake case. Paths and modules are unchanged."""
    if os.path.exists(raw_name):  # noqa: PTH110  pathlib raises for a long name
        return raw_name
    prefix, separator, name_suffix = raw_name.partition("@")
    is_built_in = to_snake_case(prefix) in (*AGENT_NAMES, SELF_PLAY, NO_TEACHER, HUMAN_PLAYER)
    return f"{to_snake_case(prefix)}{separator}{name_suffix}" if is_built_in else raw_name
