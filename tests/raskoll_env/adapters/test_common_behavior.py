"""Behavior that all five interfaces share."""

import pickle
import warnings
from copy import deepcopy

import numpy as np
import pytest

from tests.raskoll_env.adapters.drivers import ALL_DRIVERS, assert_deep_equal, start_driver

pytestmark = pytest.mark.parametrize("driver", ALL_DRIVERS)

INVALID_ACTIONS = [-1, 256, 2**63 - 1, 2**70, 1.5, None, "charge", [0, 1], np.zeros((2, 2), int)]


def test_returned_arrays_are_not_reused(game_name, driver):
    session = start_driver(driver, game_name, shaping=0.5)
    step_outputs, output_copies = [session.output], [deepcopy(session.output)]
    while not session.terminated:
        step_outputs.append(session.play_step())
        output_copies.append(deepcopy(step_outputs[-1]))
    session.play_steps(3)
    assert_deep_equal(step_outputs, output_copies)


def test_seed_determines_games(game_name, driver):
    first_outputs = start_driver(driver, game_name, seed=3).play_steps(150)
    repeated_session = start_driver(driver, game_name, seed=4)
    with pytest.raises(AssertionError):
        assert_deep_equal(first_outputs, repeated_session.play_steps(150))
    repeated_session.reset(seed=3)
    repeated_session.step_index = 0
    assert_deep_equal(first_outputs, repeated_session.play_steps(150))


@pytest.mark.parametrize("copy_env", [deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copy_of_seeded_env_continues_identically(game_name, driver, copy_env):
    session = start_driver(driver, game_name, shaping=0.5)
    session.play_steps(40)
    session_copy = copy_env(session)
    assert_deep_equal(session.play_steps(80), session_copy.play_steps(80))
    session.reset()
    session_copy.reset()
    assert_deep_equal(session.play_steps(20), session_copy.play_steps(20))


def test_illegal_action_forfeits_with_one_warning(game_name, driver):
    session = driver(game_name)
    with warnings.catch_warnings(record=True) as recorded_warnings:
        warnings.simplefilter("always")
        for _ in range(2):
            session.reset(seed=0)
            session.step(session.choose_illegal_action())
            assert (session.reward, session.terminated, session.was_illegal) == (-1, True, True)
    assert ["action_mask" in str(warning.message) for warning in recorded_warnings] == [True]
    session.play_steps(1)
    assert (session.reward, session.terminated, session.was_illegal) == (0, False, False)


@pytest.mark.filterwarnings("error")
def test_on_illegal_random_substitutes_legal_action(game_name, driver):
    session = start_driver(driver, game_name, on_illegal="random")
    session.step(session.choose_illegal_action())
    assert (session.reward, session.terminated, session.was_illegal) == (0, False, True)
    session.play_steps(1)
    assert not session.was_illegal
    while not session.terminated:
        session.step(session.choose_illegal_action())


def test_on_illegal_raise_leaves_state_unchanged(game_name, driver):
    session = start_driver(driver, game_name, on_illegal="raise")
    session.play_steps(30)
    reference_session, action = deepcopy(session), session.choose_illegal_action()
    with pytest.raises(ValueError, match=rf"action {action} \(.+\) is illegal"):
        session.step(action)
    assert_deep_equal(session.play_steps(30), reference_session.play_steps(30))


@pytest.mark.parametrize("on_illegal", ["forfeit", "raise", "random"])
def test_action_outside_space_always_raises(game_name, driver, on_illegal):
    session = start_driver(driver, game_name, on_illegal=on_illegal)
    reference_session = deepcopy(session)
    for action in INVALID_ACTIONS:
        with pytest.raises(ValueError, match="action"):
            session.step(action)
    assert_deep_equal(session.play_steps(30), reference_session.play_steps(30))


def test_step_before_reset_raises(game_name, driver):
    with pytest.raises(RuntimeError, match="reset"):
        driver(game_name).step(0)


@pytest.mark.parametrize(
    "invalid_option",
    [
        {"on_illegal": "ignore"},
        {"observation": "pixels"},
        {"observation": ["vector"]},
        {"render_mode": "hologram"},
        {"shaping": -1},
        {"shaping": float("nan")},
        {"gamma": 1.5},
        {"rules": {"no_such_key": 1}},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_invalid_option_error_names_option(game_name, driver, invalid_option):
    with pytest.raises(ValueError, match=next(iter(invalid_option))):
        driver(game_name, **invalid_option)
