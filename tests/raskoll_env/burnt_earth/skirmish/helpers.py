"""Helpers that create and inspect Skirmish games through the public API."""

import raskoll_env as rk

EMPTY_FIELD_RULES = {"field_walls": [], "field_piles": [], "field_wreck": "none"}


def make_character(role, x, y, **overrides):
    return {"role": role, "at": [x, y], **overrides}


def make_downed_character(role, **overrides):
    return {"role": role, "status": "out_of_action", **overrides}


def make_crew(*characters, **overrides):
    return {"characters": list(characters), **overrides}


def create_game(*crews, rules=None, **overrides):
    """Create a game on an empty field. A single character stands for a crew of one."""
    crews = [entry if "characters" in entry else make_crew(entry) for entry in crews]
    rules = {**EMPTY_FIELD_RULES, "players": len(crews), **(rules or {})}
    return rk.Game("skirmish", rules, 0, {"crews": crews, **overrides})


def create_activated_game(*crews, **overrides):
    """Create a game in which the first character of the seat to move has just been activated."""
    game = create_game(*crews, **overrides)
    first_character = game.position()["crews"][game.player]["characters"][0]
    return play_actions(game, f"activate {first_character['role']}")


def play_actions(game, *actions, dice=None):
    """Apply `actions`, with `dice` forced for the last one, and return `game`."""
    for action in actions[:-1]:
        game.step(action)
    game.step(actions[-1], dice=dice)
    return game


def get_legal_names(game, prefix=""):
    names = map(game.action_name, game.legal_actions())
    return [name for name in names if name.startswith(prefix)]


def get_character(game, seat, role):
    characters = game.position()["crews"][seat]["characters"]
    return next(character for character in characters if character["role"] == role)


def get_health(game, seat, role):
    return get_character(game, seat, role)["health"]


def compute_probability(game, action, predicate):
    return sum(probability for probability, next_game in game.outcomes(action) if predicate(next_game))


def get_target_number(game, action):
    """Return the target number in the events of `action`, without changing `game`."""
    next_game = play_actions(game.copy(), action)
    return next(event.details["need"] for event in next_game.events if "need" in event.details)


def get_features(game, seat=None):
    names = (feature.name for feature in game.ruleset.layout.features)
    return dict(zip(names, game.observe(seat).tolist(), strict=True))


def iterate_steps(rules, seed):
    """Yield `(action, game)` after each step of a game in which every third action is random and the rest scripted."""
    game = rk.Game("skirmish", rules, seed)
    yield "", game
    for step_index in range(10_000):
        if game.done:
            return
        action = game.ask("random" if step_index % 3 == 2 else "scripted")
        game.step(action)
        yield game.action_name(action), game
