"""Builders of play sessions, positions and loopback servers."""

import random
from contextlib import contextmanager
from threading import Thread

import raskoll_agents
import raskoll_env as rk
from raskoll_experiments.play.server import Server
from raskoll_experiments.play.session import Player, Session


def create_session(game, names=("human", "scripted")):
    def load_player(name):
        return Player(name, None if name == "human" else raskoll_agents.load(name, game.name, game.rules))

    return Session(game, [load_player(name) for name in names], load_player("scripted").agent, seed=0)


def build_pit_game(game="pit_brawl", rules=None, **position_keys):
    """Return a game in which Dog 0 carries the Skull, with Blighter 0 to its north. No other Bashers are adjacent."""
    basher_keys = {"archetype": "all_rounder"} if game == "league" else {}
    dogs = [{"square": [5, 6], "carrying": True, **basher_keys}, {"square": [1, 6], **basher_keys}]
    blighters = [{"square": [5, 7], **basher_keys}, {"square": [9, 12], **basher_keys}]
    position = {"bashers": [dogs, blighters], **({"rubble": []} if basher_keys else {}), **position_keys}
    return rk.Game(game, rules, seed=1, position=position)


def build_rig(location, **keys):
    return {"faction": "chrome_lords", "at": list(location), **keys}


def build_race(*rigs, rules=None, **position_keys):
    """Return a race on an oval without tokens, after the ceasefire. Red has rolled, unless `phase` is given."""
    turn_keys = {} if "phase" in position_keys else {"turn": {"speed": 6}}
    position = {"rigs": list(rigs), "round": 5, "tokens": [], **turn_keys, **position_keys}
    return rk.Game("race", {"players": len(rigs), **(rules or {})}, seed=1, position=position)


def iterate_decisions(name, rules, game_count=1, first_seed=0):
    """Yield the game before each decision. A third of the actions are random, and the others scripted."""
    for seed in range(first_seed, first_seed + game_count):
        game, rng = rk.Game(name, rules, seed), random.Random(seed)
        while not game.done:
            yield game
            game.step(game.ask(rng.choice(["scripted", "scripted", "random"])))


@contextmanager
def serve_session(session):
    server = Server(session, port=0)
    thread = Thread(target=server.run)
    thread.start()
    try:
        yield server
    finally:
        server.stop()
        thread.join()
