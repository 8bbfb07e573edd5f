"""Every interface in each variant of a game: other modes, more players, and allies."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as pettingzoo_test
from stable_baselines3.common.env_checker import check_env as sb3_check_env

import raskoll_env as rk
from tests.raskoll_env.adapters.drivers import (
    ALL_DRIVERS,
    SINGLE_AGENT_DRIVERS,
    AECDriver,
    GymnasiumDriver,
    SB3Driver,
    choose_legal_actions,
    get_env_id,
    start_driver,
)

pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore:Action .* is illegal here",
    "ignore:Observation( space for each agent probably| is not a NumPy array)",  # the observation is a dict
)


def test_variants_pass_library_checkers(variant):
    name, rules = variant
    make_aec_env, make_parallel_env = partial(rk.env, name, rules), partial(rk.parallel_env, name, rules)
    pettingzoo_test.api_test(make_aec_env(shaping=0.5), num_cycles=60)
    pettingzoo_test.seed_test(make_aec_env, num_cycles=20)
    pettingzoo_test.parallel_api_test(make_parallel_env(), num_cycles=100)
    single_agent_env = gymnasium.make(get_env_id(name), rules=rules)
    check_env(single_agent_env.unwrapped, skip_render_check=True)
    sb3_check_env(single_agent_env)


@pytest.mark.parametrize("driver_type", ALL_DRIVERS)
def test_forfeit_ranks_offending_side_last(variant, driver_type):
    name, rules = variant
    last_seat = rules.seats - 1
    seat_options = {"seat": last_seat} if driver_type in SINGLE_AGENT_DRIVERS else {}
    session = start_driver(driver_type, name, rules=rules, **seat_options)
    while driver_type not in SINGLE_AGENT_DRIVERS and session.env.game.player != last_seat:
        session.play_step()
    session.step(session.choose_illegal_action())
    ranks = np.linspace(-1, 1, rules.seats)[: rules.sides.count(rules.sides[last_seat])]
    assert (session.reward, session.terminated) == (pytest.approx(ranks.mean()), True)
    if driver_type is AECDriver:
        rewards_by_seat = list(session.env.rewards.values())
        assert sum(rewards_by_seat) == pytest.approx(0)
        assert [item < 0 for item in rewards_by_seat] == [side == rules.sides[last_seat] for side in rules.sides]


def test_learner_reward_and_success_match_game_result(variant):
    name, rules = variant
    gymnasium_session, sb3_session = (
        start_driver(driver_type, name, rules=rules) for driver_type in (GymnasiumDriver, SB3Driver)
    )
    for _ in range(6):
        while not gymnasium_session.terminated:
            gymnasium_session.play_step()
            sb3_session.play_step()
        game, seat, info = gymnasium_session.env.game, gymnasium_session.output[4]["seat"], sb3_session.output[0][3][0]
        assert gymnasium_session.reward == sb3_session.reward == info["episode"]["r"] == game.returns[seat]
        opponent_seats = [item for item, side in enumerate(rules.sides) if side != rules.sides[seat]]
        assert info["is_success"] == all(game.returns[item] < gymnasium_session.reward for item in opponent_seats)
        gymnasium_session.reset()
        sb3_session.terminated = False  # SB3 has already restarted the game


@pytest.fixture
def lethal_arena_options():
    """Return env options for an arena in which every shot destroys a rig, and the opponents shoot whenever they can."""
    rules = {
        "mode": "last_rig",
        "weapons.pistol": {"range": 30, "hits_on": 1, "damage": 9},
        "loadout": [{"faction": "chrome_lords"}] * 8,
    }
    names = rk.Game("race", rules).ruleset.action_names
    action_priority = 1 + np.array(["shoots rival" in name for name in names])
    return {"rules": rules, "opponent": rk.policy(lambda _, mask: (mask * action_priority).argmax(axis=1))}


@pytest.mark.parametrize("on_illegal", ["forfeit", "random"])
def test_learner_eliminated_before_first_decision_gets_return_on_first_step(lethal_arena_options, on_illegal):
    options = lethal_arena_options | {"on_illegal": on_illegal}
    env, early_elimination_count = gymnasium.make(get_env_id("race"), shaping=0.5, **options).unwrapped, 0
    for seed in range(12):
        features, info = env.reset(seed=seed)
        if env.game.done:
            early_elimination_count += 1
            assert info["action_mask"].nonzero()[0].tolist() == [0]
            assert env.observation_space.contains(features)
            _, reward, terminated, _, info = env.step(early_elimination_count % 2)
            assert (reward, terminated) == (env.game.returns[info["seat"]], True)
            assert reward == info["result"] < 1
    assert early_elimination_count > 2


def test_vector_envs_terminate_games_of_eliminated_learners(lethal_arena_options):
    options = lethal_arena_options | {"on_illegal": "raise"}
    sb3_envs = rk.sb3_vec_env("race", 16, seed=0, **options)
    vector_envs = gymnasium.make_vec(get_env_id("race"), 16, autoreset_mode="same_step", **options)
    assert np.array_equal(sb3_envs.reset(), vector_envs.reset(seed=0)[0])
    episode_lengths = []
    for step_index in range(12):
        actions = choose_legal_actions(sb3_envs.action_masks(), step_index)
        _, rewards, done_flags, infos = sb3_envs.step(actions)
        assert np.array_equal(vector_envs.step(actions)[1:3], (rewards, done_flags))
        assert rewards.tolist() == [info.get("episode", {"r": 0})["r"] for info in infos]
        episode_lengths += [info["episode"]["l"] for info in infos if "episode" in info]
    assert min(episode_lengths) == 1 < max(episode_lengths)
