"""The seat features of the value networks of Burnt Earth Drivers."""

import numpy as np
import pytest

import raskoll_env as rk
from raskoll_agents.value.inputs import InputSpace
from raskoll_env.core.jit.records import get_dtype
from raskoll_env.core.runtime.expansion import iterate_successors
from tests.support.random_rules import generate_random_rules

GAME_NAMES = ["skirmish", "race", "campaign"]


def encode_slots(engine, slot_indices, group_indices):
    inputs = InputSpace.from_rulesets([engine.ruleset])
    return inputs.encode_slots(engine, slot_indices, 0 * slot_indices, group_indices)[0]


def encode_seats(game):
    view = game.view()
    seat_dtype = get_dtype(game.ruleset.spec.value_inputs.features)
    return encode_slots(view.engine, view.slot_indices, view.slot_indices).view(seat_dtype)[0]


@pytest.mark.parametrize("game_name", GAME_NAMES)
def test_features_are_finite_and_small_under_random_rules(game_name):
    for seed in range(12):
        game = rk.Game(game_name, generate_random_rules(game_name, seed), seed=seed)
        for _ in range(120):
            assert np.abs(encode_seats(game).view(np.float32)).max() < 100
            game.step(game.ask("random"))
            if game.done:
                break


@pytest.mark.parametrize("game_name", ["race", "campaign"])
def test_cache_does_not_change_the_features_of_successors(game_name):
    batch = rk.Batch(game_name, 16, seed=0)
    for _ in range(150):
        batch.step(batch.scripted())
        engine = batch.view().engine
        for successors, transitions, slot_indices in iterate_successors(engine, engine.all_slots[:4], 0.2):
            np.testing.assert_array_equal(
                encode_slots(successors, slot_indices, transitions["row"].copy()),
                encode_slots(successors, slot_indices, np.arange(len(slot_indices))),
            )


@pytest.mark.parametrize(("driver_y", "expected_probability"), [(12, 8 / 9), (19, 2 / 3), (23, 0)])
def test_skirmish_attack_has_two_shots_in_range_and_one_after_a_move(driver_y, expected_probability):
    red = {"characters": [{"role": "gunner", "at": [2, 2]}]}
    blue = {"characters": [{"role": "driver", "at": [2, driver_y], "health": 1}]}
    red_features, blue_features = encode_seats(rk.Game("skirmish", position={"crews": [red, blue]}))
    assert red_features["fighters"][1]["best_attack"]["down_probability"] == pytest.approx(expected_probability)
    assert blue_features["fighters"][0]["threat_first"]["down_probability"] == pytest.approx(expected_probability)


def test_race_deficit_is_zero_for_the_leader_alone():
    rigs = [{"faction": "desert_rogues", "at": [x, 4]} for x in (20, 34)]
    standings = encode_seats(rk.Game("race", {"players": 2}, position={"rigs": rigs, "round": 4}))["standing"]
    assert standings["deficit"][1] == standings["lead"][0] == 0
    assert standings["deficit"][0] == pytest.approx(standings["lead"][1])
    assert standings["rigs_ahead"].tolist() == [0.5, 0]
