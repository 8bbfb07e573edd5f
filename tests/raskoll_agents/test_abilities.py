"""The shipped agents under rules with abilities."""

import pytest

import raskoll_agents
import raskoll_env as rk
from tests.raskoll_env.skull_bash.ability_examples import ENCUMBERED, give_to_everyone


@pytest.mark.parametrize("game_name", ["pit_brawl", "league"])
@pytest.mark.parametrize("agent_name", ["expert", "pretrained"])
def test_a_shipped_agent_warns_and_plays(game_name, agent_name):
    rules = rk.load_rules(game_name, {"abilities.encumbered": ENCUMBERED, "max_rounds": 2, "deploy": "fixed"})
    with pytest.warns(raskoll_agents.UnseenRulesWarning, match="abilities = "):
        agent = raskoll_agents.load(agent_name, game_name, rules)
    game = rk.Game(game_name, rules, seed=0)
    while not game.done:
        game.step(game.ask(agent))
    assert sum(game.returns) == 0


@pytest.mark.filterwarnings("ignore::raskoll_agents.UnseenRulesWarning")
def test_expert_finds_a_win_that_only_an_ability_allows():
    rules = give_to_everyone(on="activation", affects="enemies", scrap=True)
    dogs = [{"square": [0, 2]}, {"square": [9, 9]}, {"square": [5, 2]}]
    game = rk.Game("pit_brawl", rules, 0, {"bashers": [dogs, [{"square": [9, 10]}]]})
    game.step(game.ask(raskoll_agents.load("expert", "pit_brawl", game.rules)))
    assert game.returns == (1, -1)


@pytest.mark.parametrize("game_name", ["race", "skirmish", "campaign"])
@pytest.mark.parametrize("agent_name", ["expert", "pretrained"])
def test_a_shipped_agent_plays_burnt_earth_with_abilities(game_name, agent_name):
    abilities = {
        "dash": {"who": "everyone", "on": "activation", "bonus_move": 2},
        "slow": {"who": "everyone", "move": -1},
    }
    schedule = {"schedule": ["race", "skirmish"]} if game_name == "campaign" else {}
    rules = rk.load_rules(game_name, {"abilities": abilities, "max_rounds": 1} | schedule)
    with pytest.warns(raskoll_agents.UnseenRulesWarning, match="abilities = "):
        agent = raskoll_agents.load(agent_name, game_name, rules)
    game = rk.Game(game_name, rules, seed=0)
    while not game.done:
        game.step(game.ask(agent))
    assert sum(game.returns) == pytest.approx(0, abs=1e-6)


@pytest.mark.filterwarnings("ignore::raskoll_agents.UnseenRulesWarning")
def test_expert_takes_the_shot_that_only_an_ability_makes_lethal():
    rules = {"abilities.toxin": {"on": "win", "affects": "opponent", "damage": 2}, "players": 2, "events": False}
    rules["weapons.thrown_junk.abilities"] = ["toxin"]
    crew = [{"role": "driver", "gun": "thrown_junk"}, {"role": "gunner", "gun": "rifle"}]
    rigs = [{"faction": "desert_rogues", "at": [22, 5], "crew": crew}, {"faction": "chrome_lords", "at": [26, 5]}]
    game = rk.Game("race", rules, 0, {"rigs": rigs, "round": 4, "phase": "act"})
    assert game.action_name(game.ask(raskoll_agents.load("expert", "race", game.rules))) == "driver shoots rival 0"
