"""Helpers that create and inspect Skull-Bash games through the public API."""

import random
from collections import Counter
from typing import NamedTuple

import raskoll_env as rk

PLAIN_ARCHETYPE = {"move": 6, "brawl": 0, "resilience": 3}  # a League archetype without a skill
RESERVE_SQUARES = ([0, 0], [9, 14])
DIRECTION_OFFSETS = {
    "N": (0, 1),
    "NE": (1, 1),
    "E": (1, 0),
    "SE": (1, -1),
    "S": (0, -1),
    "SW": (-1, -1),
    "W": (-1, 0),
    "NW": (-1, 1),
}


def make_basher(x, y, archetype=None, **overrides):
    return {"square": [x, y], **({"archetype": archetype} if archetype else {}), **overrides}


class Edition(NamedTuple):
    """An edition's name, its name for the Guard action, and forced dice for each outcome."""

    name: str
    guard_action: str
    win_dice: list  # for a Brawl that the attacker wins
    tie_dice: list
    loss_dice: list
    catch_dice: list  # dice for a pass of range 2 or more
    miss_dice: list

    def create_game(self, first_team, second_team, rules=None, add_reserves=True, observation="vector", **overrides):
        """Create a game from two teams. `add_reserves` appends a distant Basher to each, so the round continues."""
        teams, rules = [list(first_team), list(second_team)], dict(rules or {})
        if add_reserves:
            teams = [[*team, make_basher(*square)] for team, square in zip(teams, RESERVE_SQUARES, strict=True)]
        if self.name == "league":
            teams = [[{"archetype": "plain", **basher} for basher in team] for team in teams]
            rules = {"archetypes.plain": PLAIN_ARCHETYPE, **rules}
        return rk.Game(self.name, rules, 0, {"bashers": teams, **overrides}, observation=observation)

    def create_activated_game(self, *args, **overrides):
        """Create a game in which Basher 0 of the side to move has just been activated."""
        return play_actions(self.create_game(*args, **overrides), "activate 0")


PIT_BRAWL = Edition("pit_brawl", "block", [6, 1], [3, 3], [1, 6], [6], [1])
LEAGUE = Edition("league", "guard", [6, 6, 1, 1], [3, 4, 2, 5], [1, 1, 6, 6], [1, 1], [6, 6])


def play_actions(game, *action_steps):
    """Apply each step, an action name or a pair of a name and forced dice, and return `game`."""
    for action_step in action_steps:
        game.step(*([action_step] if isinstance(action_step, str) else action_step))
    return game


def get_legal_names(game, prefix=""):
    names = map(game.action_name, game.legal_actions())
    return {name for name in names if name.startswith(prefix)}


def get_basher(game, side, index=0):
    return game.position()["bashers"][side][index]


def get_square(game, side, index=0):
    return get_basher(game, side, index)["square"]


def get_skull_square(game):
    return game.position()["skull"]


def get_phase(game):
    return game.position()["phase"]


def get_event_kinds(game):
    return [event.kind for event in game.events]


def get_event_details(game, event_kind):
    return [event.details for event in game.events if event.kind == event_kind]


def compute_distribution(game, action, get_outcome):
    """Return the exact probability of each value of `get_outcome(successor)` after `action`."""
    probabilities = Counter()
    for probability, next_game in game.outcomes(action):
        probabilities[get_outcome(next_game)] += probability
    return dict(probabilities)


def skip_activation(game):
    """Activate the first ready Basher and end its activation."""
    return play_actions(game, min(get_legal_names(game, "activate")), "end")


def finish_round(game):
    while get_phase(game) == "activate":
        skip_activation(game)
    return game


def begin_round(game, starting_side):
    return play_actions(game, "go first" if game.player == starting_side else "go second")


def iterate_random_steps(name, rules, seed, observation="vector"):
    """Yield `(action, game)` after each step of a random game, starting with `(None, game)`.

    The action type is sampled first, since otherwise nearly every action would be a move.
    """
    game, rng = rk.Game(name, rules, seed, observation=observation), random.Random(seed)

    def sample_name(names):
        # Only `Random.random()` is guaranteed to give the same sequence in every Python release.
        return sorted(names)[int(rng.random() * len(names))]

    yield None, game
    while not game.done:
        action = sample_name(
            get_legal_names(game, sample_name({action.split()[0] for action in get_legal_names(game)}))
        )
        yield action, play_actions(game, action)


def iterate_random_states(*arguments):
    return (game for _, game in iterate_random_steps(*arguments))


# Small Pits, in which random play covers every phase and skill.
_SMALL_PIT_RULES = {"width": 5, "length": 7, "start_rows": 2, "team_size": 4, "max_rounds": 6}
SMALL_PIT_VARIANTS = {
    "pit_brawl": ("pit_brawl", _SMALL_PIT_RULES),
    "pit_brawl_switched": (
        "pit_brawl",
        _SMALL_PIT_RULES | {"activation": "free_choice", "fumble": "bounce", "stunned_contest": True},
    ),
    "league": ("league", _SMALL_PIT_RULES),
    "league_hex": ("league", _SMALL_PIT_RULES | {"grid": "hex", "fumble": "bounce"}),
}
