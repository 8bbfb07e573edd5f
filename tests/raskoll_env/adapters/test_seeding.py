"""Unseeded envs never share games, and seeded envs are reproducible."""

import pickle
from copy import deepcopy

import gymnasium
import numpy as np
import pytest

import raskoll_env as rk
from tests.raskoll_env.adapters.drivers import ALL_DRIVERS, assert_deep_equal, start_driver

COPY_FUNCTIONS = {"deepcopy": deepcopy, "pickle": lambda env: pickle.loads(pickle.dumps(env))}
GAME_NAME = "pit_brawl"
RULE_OVERRIDES = {"deploy": "random"}  # the first observation then identifies the game

every_copy_function = pytest.mark.parametrize("copy_env", COPY_FUNCTIONS.values(), ids=COPY_FUNCTIONS)


def reset_and_serialize(driver):
    driver.reset()
    return pickle.dumps(driver.play_steps(5))


@every_copy_function
@pytest.mark.parametrize("driver_type", ALL_DRIVERS)
@pytest.mark.parametrize("reset_count", [0, 1])
def test_copies_of_unseeded_env_start_distinct_games(driver_type, copy_env, reset_count):
    driver = driver_type(GAME_NAME, rules=RULE_OVERRIDES)
    for _ in range(reset_count):
        driver.reset()
    assert len({reset_and_serialize(copy_env(driver)) for _ in range(4)}) == 4


@every_copy_function
@pytest.mark.parametrize("driver_type", ALL_DRIVERS)
def test_copy_of_unseeded_env_continues_current_game(driver_type, copy_env):
    driver = start_driver(driver_type, GAME_NAME, seed=None, rules=RULE_OVERRIDES)
    assert_deep_equal(copy_env(driver).play_steps(30), driver.play_steps(30))


def test_sb3_vec_env_is_unseeded_by_default():
    def observe_first_games(**options):
        return rk.sb3_vec_env(GAME_NAME, 4, rules=RULE_OVERRIDES, **options).reset()

    assert not np.array_equal(observe_first_games(), observe_first_games())
    assert np.array_equal(observe_first_games(seed=0), observe_first_games(seed=0))


def test_none_in_seed_list_leaves_that_slot_unseeded():
    envs = gymnasium.make_vec(f"raskoll/{GAME_NAME}-v0", 2, rules=RULE_OVERRIDES)
    first_observations, second_observations = (deepcopy(envs).reset(seed=[7, None])[0] for _ in range(2))
    assert [np.array_equal(*rows) for rows in zip(first_observations, second_observations, strict=True)] == [
        True,
        False,
    ]


def test_assigned_np_random_seeds_gymnasium_env():
    def observe_first_game(seed):
        env = gymnasium.make(f"raskoll/{GAME_NAME}-v0", rules=RULE_OVERRIDES)
        env.np_random = np.random.default_rng(seed)
        return env.reset()[0].tobytes()

    assert observe_first_game(1) == observe_first_game(1) != observe_first_game(2)
