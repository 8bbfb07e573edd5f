"""The sparse inputs of a value network for Skull-Bash."""

import numpy as np
import pytest

import raskoll_env as rk
from raskoll_agents.value.inputs import InputSpace
from raskoll_env.skull_bash.observation import value_inputs
from tests.support.random_rules import generate_random_rules

INPUTS = InputSpace.from_game_inputs(value_inputs.VALUE_INPUTS)
DOGS = [{"square": [3, 8], "carrying": True}, {"square": [6, 6]}]
BLIGHTERS = [{"square": [4, 11]}, {"square": [8, 9]}]


def encode_game(game):
    view = game.view()
    return INPUTS.encode_slots(view.engine, view.slot_indices, view.player, view.slot_indices)[0][0]


def encode_position(dogs, blighters, **keys):
    return sorted(encode_game(rk.Game("pit_brawl", position={"bashers": [dogs, blighters], **keys})))


def transform_squares(team, transform_square):
    return [basher | {"square": transform_square(*basher["square"])} for basher in team]


def test_mirrored_position_has_the_same_inputs():
    mirrored_teams = [transform_squares(team, lambda x, y: [10 - x, y]) for team in (DOGS, BLIGHTERS)]
    assert encode_position(*mirrored_teams) == encode_position(DOGS, BLIGHTERS)


def test_order_of_a_team_does_not_change_the_inputs():
    assert encode_position(DOGS[::-1], BLIGHTERS[::-1]) == encode_position(DOGS, BLIGHTERS)


def test_both_seats_get_the_same_inputs_in_the_same_situation():
    rotated_teams = [transform_squares(team, lambda x, y: [10 - x, 14 - y]) for team in (BLIGHTERS, DOGS)]
    assert encode_position(*rotated_teams, to_move=1) == encode_position(DOGS, BLIGHTERS)


@pytest.mark.parametrize(("wall_columns", "expected_rows"), [([9], 6), ([1, 4, 7, 9], 1)])
def test_free_run_stops_before_a_wall_of_markers(wall_columns, expected_rows):
    blighters = [{"square": [x, 8]} for x in wall_columns]
    game = rk.Game("pit_brawl", position={"bashers": [[{"square": [3, 5], "carrying": True}], blighters]})
    assert (encode_game(game)[9] - value_inputs.FREE_RUN_OFFSET) % 7 == expected_rows


@pytest.mark.parametrize(
    ("blighter_squares", "goal_probability"),
    [([[0, 0]], 1), ([[3, 8]], 15 / 36), ([[1, 12], [4, 12], [7, 12], [9, 12]], 15 / 36), ([[2, 8], [4, 8]], 0.17)],
)
def test_goal_odds_count_the_contests_of_the_best_run(blighter_squares, goal_probability):
    teams = [[{"square": [3, 9], "carrying": True}], [{"square": square} for square in blighter_squares]]
    goal_input = encode_game(rk.Game("pit_brawl", position={"bashers": teams}))[18]
    assert (goal_input - value_inputs.GOAL_ODDS_OFFSET) % 10 == value_inputs._to_level(goal_probability)


@pytest.mark.parametrize("game_name", ["pit_brawl", "league"])
def test_indices_are_in_range_under_random_rules(game_name):
    for seed in range(30):
        game = rk.Game(game_name, generate_random_rules(game_name, seed), seed=seed)
        rows = []
        while not game.done and len(rows) < 150:
            rows.append(encode_game(game))
            game.step(game.ask("random"))
        assert 0 <= np.min(rows) < np.max(rows) < value_inputs.INPUT_COUNT
