"""The players of a game's seats, loaded by name. In a list of names, `None` is a person."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import raskoll_agents
from raskoll_agents.evaluation.luck import has_expert
from raskoll_agents.registry import SHIPPED_NAME, match_difficulty
from raskoll_env import Agent, Rules
from raskoll_experiments.name_parsing import HUMAN_PLAYER

EXPERT_AGENT, SCRIPTED_AGENT = "expert", "scripted"
MAX_SIMULATIONS = 1000  # a larger budget could block the server

type PlayerNames = Sequence[str | None]


class Player(NamedTuple):
    """The occupant of a seat.

    Attributes:
        name: The name that the page and the replay show.
        agent: The agent that plays the seat, or `None` for a human.
    """

    name: str
    agent: Agent | None = None


def list_player_names(players: Iterable[Player]) -> tuple[str | None, ...]:
    """Return the name of each agent in `players`, and `None` for each human."""
    return tuple(None if player.agent is None else player.name for player in players)


def is_built_in_name(name: str) -> bool:
    """Return whether the agent `name` ships with Raskoll, so that it reads no path, imports no module and is quick."""
    if name == "optimal" or not (name_match := SHIPPED_NAME.fullmatch(name)):  # solving has no bound on its time
        return False
    return int(name_match["simulations"] or 0) <= MAX_SIMULATIONS


def load_players(game: str, rules: Rules, names: PlayerNames) -> list[Player]:
    """Return a player for each of `names`. Seats with one name share one agent."""
    # Given rules, a shipped difficulty would first be calibrated under them, which can take minutes.
    agents = {
        name: raskoll_agents.load(name, game, None if is_built_in_name(name) and match_difficulty(name) else rules)
        for name in dict.fromkeys(names)
        if name is not None
    }
    return [Player(HUMAN_PLAYER) if name is None else Player(name, agents[name]) for name in names]


def load_adviser(game: str, rules: Rules, name: str | None) -> Agent:
    """Return the agent `name` for hints. The default is `expert` or, for a game without one, `scripted`."""
    return raskoll_agents.load(name or (EXPERT_AGENT if has_expert(game) else SCRIPTED_AGENT), game, rules)
