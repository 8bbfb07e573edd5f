"""Expectimax over a value network, at one ply and as a search."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

import raskoll_agents
import raskoll_env as rk
from raskoll_agents import Search
from raskoll_agents.value.network import MIN_ESTIMATE
from tests.raskoll_agents.value.support import create_random_agent, create_view

NEAR_GOAL = {"bashers": [[{"square": [0, 2]}, {"square": [5, 12], "carrying": True}], [{"square": [0, 0]}]]}


def evaluate_with_numpy(network, game, seat):
    """Return the chance of `seat` by a plain forward pass, or its share of a finished game."""
    if game.done:
        return (game.returns[seat] == max(game.returns)) / game.returns.count(max(game.returns))
    view, (first_layer, *later_layers) = game.view(), network.layers
    inputs, seats = network.inputs, np.array([seat])
    (row,), (viewer,) = inputs.encode_slots(view.engine, view.slot_indices, seats, seats)
    if inputs.is_sparse:
        outputs = first_layer.weight[row].sum(axis=0, keepdims=True)
    else:
        outputs = row.reshape(-1, inputs.count - 1) @ first_layer.weight[1:]
    outputs = outputs + first_layer.bias
    for layer in later_layers:
        outputs = np.maximum(outputs, 0) @ layer.weight + layer.bias
    if inputs.is_series:
        probabilities = softmax(outputs[:, 0]) @ softmax(outputs[:, 1] + np.diag(outputs[:, 2].clip(0, 20)), axis=1)
    else:
        probabilities = softmax(outputs[:, 0] if inputs.is_per_seat else outputs[0, : game.num_players])
    return MIN_ESTIMATE + (1 - 2 * MIN_ESTIMATE) * probabilities[seat - viewer]


def create_midgame(game_name, rules=None):
    game = rk.Game(game_name, rules, seed=1)
    for _ in range(8 if game_name == "pig" else 33):
        game.step(game.ask("scripted"))
    return game


@pytest.mark.parametrize(
    ("game_name", "rules"),
    [("league", None), ("skirmish", None), ("race", {"cards": "off"}), ("campaign", {"cards": "off"}), ("pig", None)],
)
@pytest.mark.usefixtures("registered_pig")
def test_action_values_are_exact_expectations_of_the_network(game_name, rules):
    agent, game = create_random_agent(game_name, rules, min_probability=0), create_midgame(game_name, rules)
    expected = np.full(len(game.action_mask()), np.nan)
    for action in game.legal_actions():
        expected[action] = sum(
            probability * evaluate_with_numpy(agent.evaluator, outcome, game.player)
            for probability, outcome in game.outcomes(action)
        )
    np.testing.assert_allclose(agent.action_values(game.view())[0], expected, atol=1e-5)
    assert game.ask(agent) == np.nanargmax(expected)
    assert agent.win_probabilities(game.view())[0, game.player] == pytest.approx(np.nanmax(expected), abs=1e-5)


@pytest.mark.parametrize("simulations", [1, 6])
def test_equal_information_gives_equal_values(game_name, simulations):
    agent = create_random_agent(game_name, min_probability=0.2, simulations=simulations)
    game = create_midgame(game_name)
    expected = agent.action_values(game.view())
    for seed in range(4):
        np.testing.assert_array_equal(agent.action_values(game.fork(seed=seed).view()), expected)


@pytest.mark.parametrize("simulations", [1, 6])
def test_values_do_not_depend_on_threads_or_on_other_rows(game_name, simulations):
    agent = create_random_agent(game_name, min_probability=0.1, simulations=simulations)
    view = create_view(game_name, threads=2)
    single_rows = [agent.action_values(rk.View(view.engine, view.slot_indices[[row]]))[0] for row in range(len(view))]
    np.testing.assert_array_equal(agent.action_values(view), single_rows)
    np.testing.assert_array_equal(np.isnan(single_rows), ~view.mask)


def test_values_do_not_depend_on_the_observation_style():
    agent = create_random_agent("league")
    np.testing.assert_array_equal(
        agent.action_values(create_view("league", observation="planes")), agent.action_values(create_view("league"))
    )


def test_certain_win_outranks_a_saturated_estimate():
    agent, game = create_random_agent("pit_brawl"), rk.Game("pit_brawl", position=NEAR_GOAL)
    agent.evaluator.layers[-1].bias[0] = 1000
    agent = replace(agent, evaluator=type(agent.evaluator)(agent.evaluator.inputs, agent.evaluator.layers))
    game.step("activate 1")
    game.step(game.ask(agent))
    assert game.returns == (1, -1)
    assert agent.win_probabilities(game.view()).tolist() == [[1, 0]]


def test_search_finds_a_win_beyond_one_ply():
    game = rk.Game("pit_brawl", position=NEAR_GOAL)
    action = game.action_id("activate 1")
    assert create_random_agent("pit_brawl").action_values(game.view())[0, action] < 1
    search = Search(8, value=lambda view: np.full((len(view), 2), 0.5))
    assert (game.ask(search), search.action_values(game.view())[0, action]) == (action, 1)


def test_exhaustive_search_equals_the_solver():
    rules = {"base": "tiny", "max_rounds": 1, "deploy": "fixed"}
    game = rk.Game(
        "pit_brawl", rules, position={"bashers": [[{"square": [1, 3], "carrying": True}], [{"square": [0, 4]}]]}
    )
    agent = create_random_agent("pit_brawl", rules, min_probability=0, simulations=10_000)

    def solve_position(position):
        if position.done:
            return (position.returns[game.player] + 1) / 2
        choose_value = max if position.player == game.player else min
        return choose_value(
            sum(probability * solve_position(outcome) for probability, outcome in position.outcomes(action))
            for action in position.legal_actions()
        )

    assert np.nanmax(agent.action_values(game.view())) == pytest.approx(solve_position(game), abs=1e-6)


def test_prior_directs_the_search():
    game, values = rk.Game("pit_brawl", position=NEAR_GOAL), []
    for preferred_name in ("activate 0", "activate 1"):
        is_preferred = np.arange(len(game.action_mask())) == game.action_id(preferred_name)
        search = Search(
            2,
            value=lambda view: np.full((len(view), 2), 0.5),
            prior=lambda view, is_preferred=is_preferred: view.mask * np.where(is_preferred, 1, 0.01),
        )
        values.append(np.nanmax(search.action_values(game.view())))
    assert values == pytest.approx([0.5, 1])


def test_allies_share_their_chance():
    scenario = next(name for name in rk.load_rules("race").scenarios if "ashara" not in name)
    rules = {"scenario": scenario, "players": 4}
    sides, view = np.array(rk.load_rules("race", rules).sides), create_view("race", step_count=3, rules=rules)
    probabilities = create_random_agent("race", rules, min_probability=0.2).win_probabilities(view)
    first_seats = np.unique(sides, return_index=True)[1]
    assert len(first_seats) < len(sides)
    np.testing.assert_allclose(probabilities, probabilities[:, first_seats[sides]], atol=1e-6)
    np.testing.assert_allclose(probabilities[:, first_seats].sum(axis=1), 1, atol=1e-3)


def test_dense_network_plays_other_player_counts():
    result = raskoll_agents.match(
        "skirmish", [create_random_agent("skirmish"), "random", "random"], 3, rules={"players": 3}
    )
    assert sum(score.score for score in result.agents) == pytest.approx(1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"prior": lambda view: view.mask}, "requires a value function"),
        ({"value": 3}, "value must be a function, not 3"),
        ({"value": lambda view: np.zeros(len(view))}, r"value\(view\) must return an array of shape \(\d+, 2\)"),
        ({"value": lambda view: -np.ones((len(view), 2))}, "probabilities from 0 to 1, not -1"),
        ({"value": np.zeros, "simulations": 10_001}, "simulations must be .* 10,000"),
    ],
)
def test_invalid_guided_search_is_rejected(arguments, message):
    with pytest.raises(ValueError, match=message):
        rk.Game("pit_brawl").ask(Search(**arguments))
