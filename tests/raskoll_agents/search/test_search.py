import ast
import subprocess
import sys

import gymnasium
import numpy as np
import pytest

import raskoll_env as rk
from raskoll_agents import Search, load, match, solve
from raskoll_agents.search import MAX_SIMULATIONS, agent
from raskoll_env.core.kernel.batch_loops import Bot
from raskoll_env.core.runtime.agents import View
from raskoll_env.core.runtime.engine import Engine
from tests.raskoll_agents.support import REPOSITORY_ROOT

TINY_PIT = {"width": 3, "length": 5, "start_rows": 1, "team_size": 1, "move": 1, "max_rounds": 3}
FAST_RULES = {"campaign": {"loadout": "stock"}}


def create_running_engine(name, rules=None, slot_count=8, step_count=40, thread_count=1):
    engine = Engine.create_empty(name, slot_count, rules or FAST_RULES.get(name), "vector", thread_count)
    engine.reseed_slots(0)
    engine.restart_slots(engine.all_slots)
    for _ in range(step_count):
        step_engine(engine, engine.choose_actions(engine.all_slots, Bot.SCRIPTED))
    return engine


def step_engine(engine, actions):
    no_bots = np.full((len(engine), engine.ruleset.player_count), Bot.NONE, np.int64)
    engine.play_actions(engine.all_slots, engine.validate_actions(engine.all_slots, actions), no_bots)


def search_engine(engine, search, slot_slice=slice(None)):
    return np.array(search.analyse(View(engine, engine.all_slots[slot_slice])))


def search_game(game, search):
    return search.analyse(game.view())


@pytest.mark.parametrize(("name", "simulation_budget"), [("search", None), ("search@250", 250)])
def test_search_is_loaded_by_name(name, simulation_budget):
    assert load(name, "race") == Search(simulation_budget)


@pytest.mark.parametrize("simulation_budget", ["", "0", "-5", "1.5", "many", MAX_SIMULATIONS + 1])
def test_invalid_budget_in_name_is_refused(simulation_budget):
    with pytest.raises(ValueError, match="simulations from 1 to 1,000,000"):
        load(f"search@{simulation_budget}", "race")


@pytest.mark.parametrize("arguments", [{"simulations": 2.5}, {"simulations": True}, {"seed": -1}])
def test_invalid_arguments_are_refused(arguments):
    with pytest.raises(ValueError, match=f"{next(iter(arguments))} must be a whole number"):
        Search(**arguments)


@pytest.mark.parametrize("simulation_budget", [1, 2, 7, 60])
def test_search_respects_budget_and_action_mask(game_name, simulation_budget):
    engine, simulation_counts = create_running_engine(game_name, step_count=0, slot_count=2), []
    for _ in range(50):
        search_result = Search(simulation_budget).analyse(View(engine, engine.all_slots))
        step_engine(engine, search_result.action)
        simulation_counts += list(search_result.simulations)
    assert simulation_budget // 2 <= max(simulation_counts) <= simulation_budget


def test_search_plays_every_rule_variant(variant):
    engine = create_running_engine(*variant, slot_count=1, step_count=0)
    for _ in range(80):
        search_result = Search(12).analyse(View(engine, engine.all_slots))
        assert 0 <= search_result.gain[0] <= 1
        step_engine(engine, search_result.action)


def test_result_is_independent_of_future_dice(game_name):
    engine, search = create_running_engine(game_name), Search(100)
    original_result = search_engine(engine, search)
    for field_name in ("key", "dice_rng", "sampling_rng"):
        engine.states["context"][field_name] += 1
    engine.reseed_slots(1)
    assert np.array_equal(search_engine(engine, search), original_result)
    assert not np.array_equal(search_engine(engine, Search(100, seed=1)), original_result)


@pytest.mark.parametrize("name", ["race", "campaign"])
def test_result_is_independent_of_hidden_hands(name):
    engine, search = create_running_engine(name, step_count=9), Search(100)
    before, position_bytes = search_engine(engine, search), engine.states["position"].tobytes()
    engine.fork_slots(engine.all_slots)  # deals the rivals other cards
    assert engine.states["position"].tobytes() != position_bytes
    assert np.array_equal(search_engine(engine, search), before)


def test_result_depends_on_open_hands():
    engine, search = create_running_engine("race", {"cards": "open"}, step_count=9), Search(100)
    before, hands = search_engine(engine, search), engine.states["position"]["teams"]["hand"]
    opponent_indices = engine.all_slots, (engine.player + 1) % 4
    hands[opponent_indices] = np.roll(hands[opponent_indices], 1, axis=1)
    assert not np.array_equal(search_engine(engine, search), before)


def test_result_is_independent_of_threads_and_other_slots(game_name):
    engine, search = create_running_engine(game_name), Search(100)
    expected = search_engine(engine, search)
    assert np.array_equal(search_engine(create_running_engine(game_name, thread_count=3), search), expected)
    assert np.array_equal(search_engine(engine, search, slice(5, 6)), expected[:, 5:6])


def test_search_does_not_modify_states(game_name):
    engine = create_running_engine(game_name)
    original_states = engine.raw_states.copy()
    search_engine(engine, Search(30))
    assert np.array_equal(engine.raw_states, original_states)


def test_each_slot_is_searched_under_its_own_rules():
    rules = [{"deploy": "fixed", "move": move_allowance} for move_allowance in (2, 5)]
    mixed_rules_result = search_engine(create_running_engine("pit_brawl", rules, 2, step_count=2), Search(300))
    for slot_index, slot_rules in enumerate(rules):
        single_rules_result = search_engine(
            create_running_engine("pit_brawl", slot_rules, 2, step_count=2), Search(300)
        )
        assert np.array_equal(mixed_rules_result[:, slot_index], single_rules_result[:, slot_index])


def test_full_tree_does_not_change_the_result(monkeypatch):
    engine = create_running_engine("skirmish", step_count=20)
    expected = search_engine(engine, Search(100))
    monkeypatch.setattr(agent, "MAX_NODES", 3)
    assert np.array_equal(search_engine(engine, Search(100)), expected)


def test_single_legal_action_uses_no_simulations():
    game = rk.Game("pit_brawl", position={"bashers": [[{"square": [1, 1]}], [{"square": [9, 9]}]]})
    search_result = search_game(game, Search())
    assert (list(search_result.action), search_result.simulations) == (game.legal_actions(), 0)


def test_draft_uses_scripted_action_unless_budget_allows_playouts():
    game = rk.Game("league", seed=0)
    search_result = search_game(game, Search())
    assert (search_result.action, search_result.simulations) == (game.ask("scripted"), 0)
    assert search_game(rk.Game("pit_brawl", TINY_PIT, seed=0), Search(300_000)).simulations > 0


def test_probabilities_are_one_hot():
    engine, search = create_running_engine("skirmish", step_count=20), Search(50)
    view = View(engine, engine.all_slots)
    probabilities = search.probabilities(view)
    assert probabilities.shape == view.mask.shape
    assert np.array_equal(np.argwhere(probabilities), np.c_[engine.all_slots, search.act(view)])
    assert (probabilities.sum(axis=1) == 1).all()


def test_large_budget_finds_the_optimum_where_scripted_does_not():
    solution, suboptimal_positions = solve("pit_brawl", TINY_PIT), {}

    def compute_regret(game, agent):
        action_values = solution.action_values(game, game.player)
        return max(action_values.values()) - action_values[game.ask(agent)]

    position = {"bashers": [[{"square": [1, 1]}], [{"square": [1, 3]}]]}
    for seed in range(500):
        game = rk.Game("pit_brawl", TINY_PIT, seed, position)
        while not game.done and len(suboptimal_positions) < 8:
            if compute_regret(game, "scripted") > 0.1:
                suboptimal_positions[game.key()] = game.copy()
            game.step(game.ask("random"))
    assert len(suboptimal_positions) == 8
    assert max(compute_regret(game, Search(20_000)) for game in suboptimal_positions.values()) < 0.05


def test_search_works_as_env_opponent_and_in_a_match():
    env = gymnasium.make("raskoll/skirmish-v0", opponent=Search(8))
    _, info = env.reset(seed=0)
    is_done = False
    while not is_done:
        _, reward, is_done, _, info = env.step(info["action_mask"].argmax())
    assert reward in (-1, 0, 1)
    first_result, second_result = (match("skirmish", ["search@8", "scripted"], 6, seed=3, threads=n) for n in (1, 2))
    assert first_result == second_result


def test_example_uses_only_the_public_interface():
    example_path = REPOSITORY_ROOT / "examples" / "tree_search.py"
    import_nodes = [node for node in ast.parse(example_path.read_text()).body if isinstance(node, ast.Import)]
    assert {node.names[0].name for node in import_nodes} == {"argparse", "numpy", "raskoll_env"}
    command = [sys.executable, example_path, "--games", "4", "--simulations", "8"]
    output_tokens = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert sum(int(output_token.strip(",.")) for output_token in output_tokens[1::2]) == 4


@pytest.mark.parametrize("simulations", [1, 200])
def test_action_values_are_highest_for_the_chosen_action(simulations):
    batch, search = rk.Batch("pit_brawl", 24, seed=0), Search(simulations)
    for _ in range(22):
        batch.step(batch.scripted())
    view = batch.view()
    action_values = search.action_values(view)
    np.testing.assert_array_equal(np.isnan(action_values), ~view.mask)
    np.testing.assert_array_equal(np.nanargmax(action_values, axis=1), search.act(view))
    assert 0 <= np.nanmin(action_values) < np.nanmax(action_values) <= 1


def test_action_value_of_a_certain_goal_is_one():
    game = rk.Game("pit_brawl", position={"bashers": [[{"square": [5, 12], "carrying": True}], [{"square": [0, 0]}]]})
    game.step("activate 0")
    assert np.nanmax(Search(200).action_values(game.view())) == 1
