"""Every option takes effect, raises or warns."""

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import raskoll_env as rk
from tests.raskoll_env.adapters.drivers import (
    ALL_DRIVERS,
    SINGLE_AGENT_DRIVERS,
    SB3Driver,
    assert_deep_equal,
    choose_legal_actions,
    start_driver,
)

GAME_NAME = "pit_brawl"
ENV_ID = "raskoll/pit_brawl-v0"
COMMON_OPTIONS = {
    "rules": {"move": 3},
    "shaping": 1.0,
    "gamma": 0.5,
    "on_illegal": "raise",
    "observation": "planes",
    "episode_statistics": False,
}
SINGLE_AGENT_OPTIONS = {"opponent": "random", "seat": 1, "vary": {"move": [3]}, "threads": 2, "max_episode_steps": 5}
MULTI_AGENT_OPTIONS = {"observation_key": "observations", "mask_in_info": False}


@pytest.mark.parametrize("driver_type", ALL_DRIVERS)
def test_options_are_read_only_attributes(driver_type):
    env = driver_type(GAME_NAME, rules={"move": 3}, shaping=0.5).env
    assert (env.rules.move, env.shaping, env.on_illegal) == (3, 0.5, "forfeit")
    options = COMMON_OPTIONS | (SINGLE_AGENT_OPTIONS if driver_type in SINGLE_AGENT_DRIVERS else MULTI_AGENT_OPTIONS)
    for name, option_value in options.items():
        with pytest.raises(AttributeError, match=f"{name} is fixed"):
            setattr(env, name, option_value)


@pytest.mark.parametrize(
    ("name", "option_value"), [*COMMON_OPTIONS.items(), ("opponent", "random"), ("seed", 1), ("move", 3)]
)
def test_sb3_set_attr_rejects_options_and_rule_keys(name, option_value):
    with pytest.raises(AttributeError, match=f"{name} is fixed"):
        rk.sb3_vec_env(GAME_NAME, 2).set_attr(name, option_value)


def test_sb3_set_attr_stores_other_attributes():
    envs = rk.sb3_vec_env(GAME_NAME, 2, "random")
    envs.set_attr("label", "evaluation")
    assert (envs.get_attr("label"), envs.get_attr("opponent", 0)) == (["evaluation"] * 2, ["random"])


def test_gymnasium_wrappers_cannot_set_options():
    with pytest.raises(AttributeError, match="opponent is fixed"):
        gymnasium.make(ENV_ID).set_wrapper_attr("opponent", "random")
    with pytest.raises(AttributeError, match="opponent is fixed"):
        gymnasium.make_vec(ENV_ID, 2, vectorization_mode="sync").set_attr("opponent", "random")


@pytest.mark.parametrize("driver_type", ALL_DRIVERS)
def test_assigned_render_mode_takes_effect(driver_type):
    assigned_driver, expected = driver_type(GAME_NAME), driver_type(GAME_NAME, render_mode="rgb_array")
    assigned_driver.env.render_mode = "rgb_array"
    for driver in (assigned_driver, expected):
        driver.reset(seed=0)
        driver.play_steps(12)
    assert_deep_equal(assigned_driver.env.render(), expected.env.render())
    with pytest.raises(ValueError, match="unknown render_mode"):
        assigned_driver.env.render_mode = "hologram"


@pytest.mark.parametrize("driver_type", ALL_DRIVERS)
def test_render_without_render_mode_warns(driver_type):
    with pytest.warns(UserWarning, match="render_mode"):
        assert start_driver(driver_type, GAME_NAME).env.render() is None


@pytest.mark.parametrize("driver_type", ALL_DRIVERS)
def test_metadata_has_render_fps(driver_type):
    driver_type(GAME_NAME).env.metadata["render_fps"] = 60
    assert driver_type(GAME_NAME, render_mode="rgb_array").env.metadata["render_fps"] == 4


@pytest.mark.parametrize("driver_type", ALL_DRIVERS)
def test_ignored_reset_options_warn(driver_type):
    env, options = driver_type(GAME_NAME).env, {"rules": {"move": 3}}
    if driver_type is SB3Driver:
        env.set_options(options)
    with pytest.warns(UserWarning, match="ignores the options 'rules'"):
        env.reset(**({} if driver_type is SB3Driver else {"options": options}))


@pytest.mark.parametrize("driver_type", ALL_DRIVERS)
def test_gamma_without_shaping_warns(driver_type):
    with pytest.warns(UserWarning, match="gamma=0.9 has no effect"):
        driver_type(GAME_NAME, gamma=0.9)


def test_mask_in_info_must_be_a_bool():
    with pytest.raises(ValueError, match="mask_in_info must be True or False, not 'no'"):
        rk.env(GAME_NAME, mask_in_info="no")


@pytest.mark.parametrize("truncated_agents", [["player_0", "player_1"], None], ids=["all", "selected"])
def test_aec_env_removes_truncated_agents(truncated_agents):
    env = rk.env(GAME_NAME)
    env.reset(seed=0)
    env.truncations |= dict.fromkeys(truncated_agents or [env.agent_selection], True)
    with pytest.raises(ValueError, match="only valid action is None"):
        env.step(0)
    removed_agents = []
    for agent in env.agent_iter():
        assert env.last()[2:4] == (False, True)
        env.step(None)
        removed_agents.append(agent)
    assert (sorted(removed_agents), env.agents) == (env.possible_agents, [])


@pytest.mark.filterwarnings("ignore:Action .* is illegal")
@pytest.mark.parametrize("autoreset_mode", AutoresetMode)
def test_max_episode_steps_matches_time_limit_wrapper(autoreset_mode):
    options = {"max_episode_steps": 5, "shaping": 0.5, "episode_statistics": False}  # `TimeLimit` cannot add them
    native_envs = gymnasium.make_vec(ENV_ID, 3, autoreset_mode=autoreset_mode, **options)
    reference_envs = gymnasium.make_vec(ENV_ID, 3, "sync", {"autoreset_mode": autoreset_mode}, **options)
    assert_deep_equal(native_envs.reset(seed=[1, 2, 3]), reference_envs.reset(seed=[1, 2, 3]))
    truncation_steps = []
    for step_number in range(1, 14):
        actions = choose_legal_actions(native_envs.action_masks(), step_number)
        if step_number == 2:  # a forfeit, so that the episodes end on different steps
            actions[0] = native_envs.action_masks()[0].argmin()
        _, _, terminations, truncations, _ = transition = native_envs.step(actions)
        assert_deep_equal(transition, reference_envs.step(actions))
        truncation_steps += [step_number] * int(truncations[1])
        if autoreset_mode is AutoresetMode.DISABLED and (done_flags := terminations | truncations).any():
            assert_deep_equal(
                *(envs.reset(options={"reset_mask": done_flags})[0] for envs in (native_envs, reference_envs))
            )
    assert truncation_steps == [5, 11 if autoreset_mode is AutoresetMode.NEXT_STEP else 10]


def test_sb3_vec_env_reports_truncation():
    envs = rk.sb3_vec_env(GAME_NAME, 1, max_episode_steps=2)
    envs.reset()
    transitions = [envs.step(envs.action_masks().argmax(axis=1)) for _ in range(4)]
    assert [bool(done_flags[0]) for _, _, done_flags, _ in transitions] == [False, True, False, True]
    (info,) = transitions[-1][3]
    assert (info["TimeLimit.truncated"], info["is_success"], info["episode"]["l"]) == (True, False, 2)
    assert not np.array_equal(info["terminal_observation"], transitions[-1][0][0])
