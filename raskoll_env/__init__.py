"""Reinforcement-learning environments for the Raskoll tabletop games."""

from raskoll_env import skull_bash
from raskoll_env.adapters.registration import env, parallel_env, register_game, register_gymnasium_id, sb3_vec_env
from raskoll_env.burnt_earth.campaign import CAMPAIGN
from raskoll_env.burnt_earth.race import RACE
from raskoll_env.burnt_earth.skirmish import SKIRMISH
from raskoll_env.core.kernel.events import Event
from raskoll_env.core.rules.game_spec import GAME_SPECS
from raskoll_env.core.rules.ineffective_keys import IneffectiveRuleWarning
from raskoll_env.core.rules.loader import load_rules
from raskoll_env.core.rules.ruleset import compile_game
from raskoll_env.core.rules.schema import Rules
from raskoll_env.core.runtime.agents import Agent, View, policy
from raskoll_env.core.runtime.batch import Batch
from raskoll_env.core.runtime.game import Game
from raskoll_env.core.runtime.replay import Replay
from raskoll_env.core.runtime.states import States
from raskoll_env.tasks import TASKS, TASKS_BY_LABEL

for _game_spec in (skull_bash.PIT_BRAWL, skull_bash.LEAGUE, RACE, SKIRMISH, CAMPAIGN):
    register_game(_game_spec)
for _task in TASKS_BY_LABEL.values():
    register_gymnasium_id(_task.id, _task.env_options)

GAMES = tuple(GAME_SPECS)
"""The names of the built-in games."""

__all__ = [
    "GAMES",
    "TASKS",
    "Agent",
    "Batch",
    "Event",
    "Game",
    "IneffectiveRuleWarning",
    "Replay",
    "Rules",
    "States",
    "View",
    "compile_game",
    "env",
    "load_rules",
    "parallel_env",
    "policy",
    "register_game",
    "sb3_vec_env",
]
