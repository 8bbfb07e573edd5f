"""Opponents, seats and final steps in the single-agent envs."""

import weakref

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO

import raskoll_env as rk
from raskoll_env.core.runtime.agents import BUILT_IN_AGENTS
from tests.raskoll_env.adapters.drivers import (
    SINGLE_AGENT_DRIVERS,
    GymnasiumDriver,
    VectorDriver,
    assert_deep_equal,
    choose_legal_actions,
    get_env_id,
    start_driver,
)

every_driver = pytest.mark.parametrize("driver", SINGLE_AGENT_DRIVERS)


class PythonScriptedAgent:
    """The scripted bot as a Python agent, which records the seats that it plays."""

    def __init__(self):
        self.seats = set()

    def act(self, view):
        self.seats.update(view.player.tolist())
        return BUILT_IN_AGENTS["scripted"].act(view)


def count_seats(name):
    return rk.load_rules(name).seats


@every_driver
def test_python_opponent_matches_compiled_opponent(game_name, driver):
    compiled_outputs = start_driver(driver, game_name, opponent="scripted").play_steps(120)
    assert_deep_equal(start_driver(driver, game_name, opponent=PythonScriptedAgent()).play_steps(120), compiled_outputs)


@every_driver
def test_opponent_list_fills_seats_in_order(game_name, driver):
    for seat in range(count_seats(game_name)):
        opponent_seats = [other_seat for other_seat in range(count_seats(game_name)) if other_seat != seat]
        opponents = [PythonScriptedAgent() for _ in opponent_seats]
        start_driver(driver, game_name, opponent=opponents, seat=seat).play_steps(30)
        assert [opponent.seats for opponent in opponents] == [{other_seat} for other_seat in opponent_seats]


@every_driver
def test_opponent_error_requires_reset(game_name, driver):
    selection_functions = [np.argmax]
    opponent = rk.policy(lambda _, mask: selection_functions[0](mask, axis=1))
    session = start_driver(driver, game_name, opponent=opponent)
    selection_functions[0] = np.argmin
    with pytest.raises(ValueError, match=r"agent Policy: action .* is illegal"):
        session.play_steps(100)
    selection_functions[0] = np.argmax
    with pytest.raises(RuntimeError, match="reset"):
        session.play_steps(1)
    session.reset(seed=0)
    session.step_index = 0
    assert_deep_equal(session.play_steps(20), start_driver(driver, game_name, opponent=opponent).play_steps(20))


@every_driver
@pytest.mark.parametrize(
    ("invalid_option", "message"),
    [
        ({"opponent": "scriptd"}, "did you mean 'scripted'"),
        ({"opponent": len}, "raskoll_env.policy"),
        ({"opponent": ["random"] * 9}, "list of opponents"),
        ({"seat": 8}, "seat must be"),
        ({"seat": -1}, "seat must be"),
        ({"threads": 0}, "threads must be"),
    ],
)
def test_invalid_opponent_or_seat_raises(game_name, driver, invalid_option, message):
    with pytest.raises(ValueError, match=message):
        driver(game_name, **invalid_option)


@every_driver
def test_set_opponent_takes_effect_from_the_next_game(driver):
    first_opponent, second_opponent = PythonScriptedAgent(), PythonScriptedAgent()
    session = start_driver(driver, "pit_brawl", opponent=first_opponent, seat=0)
    reference_session = start_driver(driver, "pit_brawl", opponent="scripted", seat=0)
    session.env.set_opponent(second_opponent, indices=0)
    while not session.terminated:
        assert not second_opponent.seats
        assert_deep_equal(session.play_step(), reference_session.play_step())
    assert_deep_equal(session.play_steps(40), reference_session.play_steps(40))
    assert (second_opponent.seats, session.env.opponent) == ({1}, second_opponent)


def test_sb3_env_method_sets_the_opponent_of_selected_envs():
    def record_observations(envs):
        return [envs.reset(), *(envs.step(choose_legal_actions(envs.action_masks(), index))[0] for index in range(40))]

    envs, random_envs, scripted_envs = (
        rk.sb3_vec_env("pit_brawl", 3, opponent, seed=0) for opponent in ("random", "random", "scripted")
    )
    assert envs.env_method("set_opponent", "scripted", indices=[0, 2]) == [None, None]
    with pytest.raises(ValueError, match="did you mean 'scripted'"):
        envs.env_method("set_opponent", "scriptd")
    is_scripted = np.array([True, False, True])[:, None]
    expected = np.where(is_scripted, record_observations(scripted_envs), record_observations(random_envs))
    assert np.array_equal(record_observations(envs), expected)


def test_replaced_opponents_are_released():
    env, opponent_references = gymnasium.make("raskoll/pit_brawl-v0").unwrapped, []
    for _ in range(10):
        env.set_opponent(opponent := PythonScriptedAgent())
        env.reset()
        opponent_references.append(weakref.ref(opponent))
    assert sum(reference() is not None for reference in opponent_references) == 2


def test_learner_gets_own_observation_and_return(game_name):
    session = start_driver(GymnasiumDriver, game_name, opponent="scripted")
    while not session.terminated:
        features, reward, _, _, info, _ = session.play_step()
        game, seat = session.env.game, info["seat"]
        assert np.array_equal(features, game.features(seat))
        assert game.done or game.player == seat
        assert reward == info["result"] == game.returns[seat]
    with pytest.raises(RuntimeError, match="reset"):
        session.step(0)


def test_learner_seat_is_sampled_uniformly(game_name):
    _, info = gymnasium.make_vec(get_env_id(game_name), 2000, opponent="random").reset(seed=0)
    seat_shares = np.bincount(info["seat"]) / 2000
    assert seat_shares == pytest.approx([1 / count_seats(game_name)] * count_seats(game_name), abs=0.04)


def test_thread_count_does_not_change_results(game_name):
    single_threaded, multi_threaded = (start_driver(VectorDriver, game_name, threads=n).play_steps(60) for n in (1, 2))
    assert_deep_equal(single_threaded, multi_threaded)


def test_sb3_final_step_has_terminal_info(game_name):
    envs = rk.sb3_vec_env(game_name, 1, seed=5, shaping=0.5)
    reference_session = start_driver(GymnasiumDriver, game_name, seed=5, opponent="scripted")
    features, episode_length = envs.reset(), 0
    while not reference_session.terminated:
        assert np.array_equal(features[0], reference_session.output[0])
        actions, episode_length = (
            choose_legal_actions(envs.env_method("action_masks"), episode_length),
            episode_length + 1,
        )
        features, _, done_flags, (info,) = envs.step(actions)
        reference_session.step(actions[0])
        assert done_flags[0] == reference_session.terminated
    assert np.array_equal(info["terminal_observation"], reference_session.output[0])
    assert (info["episode"]["r"], info["episode"]["l"]) == (reference_session.reward, episode_length)
    assert (info["is_success"], info["TimeLimit.truncated"]) == (reference_session.reward == 1, False)
    reference_session.reset()
    assert np.array_equal(features[0], reference_session.output[0])
    assert np.array_equal(envs.action_masks()[0], reference_session.mask)


def test_maskable_ppo_trains_without_illegal_actions(game_name):
    envs = rk.sb3_vec_env(game_name, 4, "random", on_illegal="raise")
    model = MaskablePPO("MlpPolicy", envs, n_steps=16, n_epochs=1, seed=0)
    initial_parameters = model.policy.parameters_to_vector()
    trained_parameters = model.learn(128).policy.parameters_to_vector()
    assert np.isfinite(trained_parameters).all()
    assert (trained_parameters != initial_parameters).any()
