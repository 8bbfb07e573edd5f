"""Behavior of the PettingZoo envs that the library's own checks do not cover."""

import copy

import numpy as np
import pytest

import raskoll_env as rk
from tests.raskoll_env.adapters.drivers import AECDriver, ParallelDriver, start_driver


def test_aec_env_matches_game_and_batch(game_and_style):
    name, observation_style = game_and_style
    env, game = rk.env(name, observation=observation_style), rk.Game(name, seed=9, observation=observation_style)
    batch = rk.Batch(name, 1, seed=9, autoreset=False, observation=observation_style)
    env.reset(seed=9)
    rewards_by_seat = {}
    for agent in env.agent_iter():
        observation, rewards_by_seat[agent], terminated, _, _ = env.last()
        if terminated:
            env.step(None)
            continue
        assert agent == f"player_{game.player}"
        assert np.array_equal(observation["observation"], batch.features()[0])
        assert np.array_equal(observation["action_mask"], batch.mask[0])
        assert np.array_equal(env.state(), batch.state()[0])
        action = game.ask("scripted")
        env.step(action)
        game.step(action)
        batch.step([action])
    assert tuple(rewards_by_seat[agent] for agent in env.possible_agents) == game.returns


@pytest.mark.filterwarnings("ignore:Action .* is illegal here")
def test_forfeit_rewards_sum_to_zero(game_name):
    session = start_driver(AECDriver, game_name)
    session.step(session.choose_illegal_action())
    assert sum(session.env.rewards.values()) == pytest.approx(0)
    assert all(session.env.terminations.values())


def test_reset_during_dead_steps_restores_agents(game_name):
    session = start_driver(AECDriver, game_name)
    while not session.terminated:
        session.play_step()
    session.env.step(None)
    session.reset(seed=1)
    assert session.env.agents == session.env.possible_agents
    assert session.env.agent_selection == f"player_{rk.Game(game_name, seed=1).player}"


def test_aec_env_validates_call_order(game_name):
    env = rk.env(game_name)
    for premature_call in (env.last, env.agent_iter, lambda: env.observe("player_0")):
        with pytest.raises(RuntimeError, match="reset"):
            premature_call()
    env.reset()
    with pytest.raises(RuntimeError, match="on each pass"):
        list(env.agent_iter(2))
    with pytest.raises(ValueError, match="unknown agent 'player_9'"):
        env.observe("player_9")


def test_parallel_env_requires_only_deciding_agent_action(game_name):
    session = start_driver(ParallelDriver, game_name, on_illegal="raise")
    env, expected = session.env, session.env.game.copy()
    idle_agents = [agent for agent in env.agents if agent != session.agent]
    for agent in idle_agents:
        assert session.output[0][agent]["action_mask"].nonzero()[0].tolist() == [0]
    with pytest.raises(ValueError, match=session.agent):
        env.step(dict.fromkeys(idle_agents, 0))
    action = session.choose_legal_action()
    env.step({**dict.fromkeys(idle_agents, -7), session.agent: action})
    expected.step(action)
    assert env.game == expected


def test_observation_mask_tracks_live_game(game_name):
    env = rk.env(game_name)
    env.reset(seed=0)
    for _ in range(20):
        env.game.step(env.game.ask("random"))
        mask = env.observe(env.possible_agents[env.game.player])["action_mask"]
        assert mask.nonzero()[0].tolist() == env.game.copy().legal_actions()
        mask[:] = 0  # must not affect the env
        assert env.game.legal_actions()


def observe_first_decision(make_env, **options):
    """Return the first deciding agent's observation, info and observation space."""
    env = make_env("pit_brawl", **options)
    reset_output = env.reset(seed=0)
    agent = env.possible_agents[env.game.player]
    observation, info = [item[agent] for item in reset_output] if reset_output else env.last()[::4]
    return observation, info, env.observation_space(agent)


@pytest.mark.parametrize("make_env", [rk.env, rk.parallel_env])
def test_observation_key_renames_features(make_env):
    observation, _, space = observe_first_decision(make_env, observation_key="observations")
    assert list(observation) == list(space) == ["observations", "action_mask"]
    assert observation in space
    assert np.array_equal(observation["observations"], observe_first_decision(make_env)[0]["observation"])
    with pytest.raises(ValueError, match="unknown observation_key 'action_mask'"):
        make_env("pit_brawl", observation_key="action_mask")


@pytest.mark.parametrize("make_env", [rk.env, rk.parallel_env])
def test_mask_in_info_false_omits_mask(make_env):
    observation, info, _ = observe_first_decision(make_env, mask_in_info=False)
    default_info = observe_first_decision(make_env)[1]
    assert np.array_equal(observation["action_mask"], default_info.pop("action_mask"))
    assert info == default_info


@pytest.mark.parametrize("make_env", [rk.env, rk.parallel_env])
def test_reset_info_has_every_key_but_lists_only_the_mask_for_torchrl(make_env):
    info = copy.deepcopy(observe_first_decision(make_env)[1])
    assert [key for key, _ in info.items()] == ["action_mask"]
    assert dict(info)["illegal_action"] is False


LETHAL_EVENT_RULES = {"players": 2, "god_damage": 9, "god_target": 1, "ceasefire_rounds": 0}


def find_seed_that_ends_during_setup():
    return next(seed for seed in range(1000) if rk.Game("race", LETHAL_EVENT_RULES, seed).done)


def test_aec_game_that_ends_during_setup_pays_its_result():
    env = rk.env("race", LETHAL_EVENT_RULES)
    env.reset(seed=find_seed_that_ends_during_setup())
    observation, _, terminated, _, _ = env.last()
    assert (terminated, observation["action_mask"].nonzero()[0].tolist()) == (False, [0])
    env.step(0)
    assert all(env.terminations.values())
    assert tuple(env.rewards.values()) == env.unwrapped.game.returns
    assert not env.last()[0]["action_mask"].any()
    assert not env.infos["player_0"]["illegal_action"]


def test_parallel_game_that_ends_during_setup_pays_its_result():
    env = rk.parallel_env("race", LETHAL_EVENT_RULES, on_illegal="raise")
    env.reset(seed=find_seed_that_ends_during_setup())
    _, rewards, terminations, _, _ = env.step(dict.fromkeys(env.agents, 0))
    assert all(terminations.values())
    assert tuple(rewards.values()) == env.unwrapped.game.returns
