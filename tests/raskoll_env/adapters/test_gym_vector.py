"""Compares the native vector env with Gymnasium's `SyncVectorEnv` of single envs."""

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import vector as wrappers

from tests.raskoll_env.adapters.drivers import assert_deep_equal, choose_legal_actions, get_env_id

ENV_SEEDS = [7, 3, 11]


def make_native_env(name, autoreset_mode=AutoresetMode.NEXT_STEP, **options):
    return gymnasium.make_vec(get_env_id(name), len(ENV_SEEDS), autoreset_mode=autoreset_mode, **options)


@pytest.mark.filterwarnings("ignore:Action .* is illegal here")
@pytest.mark.parametrize("autoreset_mode", AutoresetMode)
def test_autoreset_modes_match_sync_vector_env(game_name, autoreset_mode):
    native_envs = make_native_env(game_name, autoreset_mode, shaping=0.5)
    env_factories = [lambda: gymnasium.make(get_env_id(game_name), shaping=0.5)] * len(ENV_SEEDS)
    sync_envs = SyncVectorEnv(env_factories, autoreset_mode=autoreset_mode)
    assert native_envs.metadata["autoreset_mode"] is autoreset_mode
    assert native_envs.observation_space == sync_envs.observation_space
    assert native_envs.action_space == sync_envs.action_space
    assert_deep_equal(native_envs.reset(seed=ENV_SEEDS), sync_envs.reset(seed=ENV_SEEDS))

    episode_counts, step_index = np.zeros(len(ENV_SEEDS), int), 0
    while episode_counts.min() < 2:
        masks, step_index = native_envs.action_masks(), step_index + 1
        actions = choose_legal_actions(masks, step_index)
        if step_index % 25 == 0:  # the first env forfeits its games, and the others finish theirs
            actions[0] = masks[0].argmin()
        transition = native_envs.step(actions)
        assert_deep_equal(transition, sync_envs.step(actions))
        episode_counts += (terminated := transition[2])
        if autoreset_mode is AutoresetMode.DISABLED and terminated.any():
            with pytest.raises(RuntimeError, match="reset_mask"):
                native_envs.step(actions)
            features = [envs.reset(options={"reset_mask": terminated})[0] for envs in (native_envs, sync_envs)]
            assert_deep_equal(*features)


def test_next_step_mode_ignores_actions_of_finished_games(game_name):
    envs = make_native_env(game_name, on_illegal="raise")
    envs.reset(seed=0)
    terminated = np.zeros(len(ENV_SEEDS), bool)
    while not terminated.any():
        _, _, terminated, _, info = envs.step(envs.action_masks().argmax(axis=1))
    assert info["action_mask"].any(axis=1).all()
    actions = np.where(terminated, -5, info["action_mask"].argmax(axis=1))
    _, rewards, next_terminated, _, _ = envs.step(actions)
    assert not rewards[terminated].any()
    assert not next_terminated[terminated].any()


def test_slot_games_do_not_depend_on_num_envs(game_name):
    small_envs, large_envs = (gymnasium.make_vec(get_env_id(game_name), env_count) for env_count in (2, 9))
    small_envs.reset(seed=1)
    large_envs.reset(seed=1)
    for step_index in range(100):
        features = [
            envs.step(choose_legal_actions(envs.action_masks(), step_index))[0] for envs in (small_envs, large_envs)
        ]
        assert np.array_equal(features[0], features[1][:2])


@pytest.mark.parametrize("autoreset_mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_gymnasium_vector_wrappers_are_supported(game_name, autoreset_mode):
    envs = wrappers.RecordEpisodeStatistics(make_native_env(game_name, autoreset_mode))
    if autoreset_mode is AutoresetMode.NEXT_STEP:  # the only mode that these wrappers accept
        envs = wrappers.NormalizeObservation(wrappers.FlattenObservation(envs))
        envs = wrappers.NormalizeReward(envs)
    _, infos = envs.reset(seed=0)
    episode_length, terminated = 0, [False]
    while not terminated[0]:
        episode_length += 1
        features, _, terminated, _, infos = envs.step(choose_legal_actions(infos["action_mask"], episode_length))
    assert np.isfinite(features).all()
    assert infos["episode"]["l"][0] == episode_length
    assert infos["episode"]["r"][0] == infos.get("final_info", infos)["result"][0]


@pytest.mark.parametrize("autoreset_mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_dict_info_to_list_wrapper_is_supported(game_name, autoreset_mode):
    """Tested without `RecordEpisodeStatistics`, whose info Gymnasium 1.1 cannot split."""
    envs = wrappers.DictInfoToList(make_native_env(game_name, autoreset_mode))
    _, infos = envs.reset(seed=0)
    episode_length, terminated = 0, [False]
    while not terminated[0]:
        masks, episode_length = [info["action_mask"] for info in infos], episode_length + 1
        _, rewards, terminated, _, infos = envs.step(choose_legal_actions(masks, episode_length))
    assert infos[0].get("final_info", infos[0])["result"] == rewards[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seed": [1, 2]}, "list of seeds must have 3"),
        ({"seed": [1, 2, -3]}, "seed must be"),
        ({"options": {"reset_mask": [0, 1, 0]}}, "reset_mask must be"),
        ({"options": {"reset_mask": np.ones(2, bool)}}, r"shape \(3,\)"),
    ],
)
def test_invalid_reset_raises_and_leaves_state_unchanged(game_name, arguments, message):
    envs, reference_envs = make_native_env(game_name), make_native_env(game_name)
    envs.reset(seed=0)
    reference_envs.reset(seed=0)
    with pytest.raises(ValueError, match=message):
        envs.reset(**arguments)
    assert_deep_equal(envs.reset(), reference_envs.reset())
