"""Hints: the adviser's best moves, with their chances of winning if it estimates those."""

from typing import TypedDict

import numpy as np

from raskoll_agents.policies.softmax import ActionValueAgent, request_action_values
from raskoll_env import Agent, Game

MAX_HINT_COUNT = 3


class Hint(TypedDict):
    """An action's name, and the deciding seat's chance of winning after it, or `None` if that is unknown."""

    action: str
    chance: float | None


def list_hints(game: Game, adviser: Agent) -> list[Hint]:
    """Return the best actions in `game`, best first. An `adviser` without `action_values` gives only its own action."""
    game = game.copy()  # an agent can advance the game's sampling stream
    if not isinstance(adviser, ActionValueAgent):
        return [Hint(action=game.action_name(game.ask(adviser)), chance=None)]
    action_values = request_action_values(adviser, game.view(adviser))[0]
    best_actions = np.argsort(-action_values, kind="stable")[: min(MAX_HINT_COUNT, len(game.legal_actions()))]
    return [Hint(action=game.action_name(action), chance=float(action_values[action])) for action in best_actions]
