"""The opponent pool under the stock `MaskablePPO`."""

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import raskoll_env as rk
from raskoll_agents.learning import OpponentPoolCallback
from raskoll_agents.learning.opponent_pool import MAX_POOL_SIZE
from raskoll_agents.learning.pool_callback import SnapshotAgent

ENV_OPTIONS = {"rules": {"base": "tiny", "max_rounds": 2}, "opponent": "random", "on_illegal": "raise"}
MODEL_OPTIONS = {"n_steps": 8, "batch_size": 32, "n_epochs": 1, "seed": 0, "policy_kwargs": {"net_arch": [8]}}


def make_native_envs(**options):
    return rk.sb3_vec_env("pit_brawl", 4, **ENV_OPTIONS | options)


def make_gymnasium_envs(**options):
    return DummyVecEnv([lambda: gymnasium.make("raskoll/pit_brawl-v0", **ENV_OPTIONS | options)] * 4)


def test_each_member_plays_the_policy_at_its_snapshot():
    envs, view = make_gymnasium_envs(), rk.Game("pit_brawl", ENV_OPTIONS["rules"], seed=0).view()
    model = MaskablePPO("MlpPolicy", envs, learning_rate=0.1, **MODEL_OPTIONS)
    initial_probabilities = SnapshotAgent(model.policy).probabilities(view)
    model.learn(96, callback=OpponentPoolCallback(snapshot_interval=1000))

    *pool_opponents, fixed_opponent = envs.get_attr("opponent")
    assert (len(pool_opponents), fixed_opponent) == (3, "random")
    for opponent in pool_opponents:
        assert np.array_equal(opponent.probabilities(view), initial_probabilities)
    assert not np.allclose(SnapshotAgent(model.policy).probabilities(view), initial_probabilities)


@pytest.mark.parametrize("make_envs", [make_native_envs, make_gymnasium_envs])
def test_pool_fills_and_each_game_has_one_opponent(make_envs, monkeypatch):
    agents_by_game, original_act = {}, SnapshotAgent.act

    def act(agent, view):
        for game_id in view.game_ids.tolist():
            assert agents_by_game.setdefault(game_id, agent) is agent
        return original_act(agent, view)

    monkeypatch.setattr(SnapshotAgent, "act", act)
    callback = OpponentPoolCallback(snapshot_interval=32, pool_fraction=1)
    MaskablePPO("MlpPolicy", make_envs(), **MODEL_OPTIONS).learn(32 * 16, callback=callback)
    assert len(callback.pool.members) == MAX_POOL_SIZE
    assert len(set(agents_by_game.values())) > 3


@pytest.mark.filterwarnings("ignore:Action .* is illegal")
@pytest.mark.parametrize("make_envs", [make_native_envs, make_gymnasium_envs])
def test_mean_return_counts_only_games_against_the_member(make_envs):
    envs, callback = make_envs(on_illegal="forfeit"), OpponentPoolCallback()
    model = MaskablePPO("MlpPolicy", envs, **MODEL_OPTIONS)
    model.learn(0, callback=callback)
    callback.on_rollout_start()
    for expected_return in (0, -1):  # the first games started against `random`
        _, _, dones, infos = envs.step(np.argmin(envs.env_method("action_masks"), axis=1))
        callback.update_locals({"dones": dones, "infos": infos})
        callback.on_step()
        assert [member.mean_return for member in callback.pool.members] == [expected_return]


def test_unsupported_models_are_refused():
    with pytest.raises(ValueError, match="requires MaskablePPO, not PPO"):
        PPO("MlpPolicy", make_native_envs(), **MODEL_OPTIONS).learn(32, callback=OpponentPoolCallback())
    with pytest.raises(ValueError, match="norm_obs=False"):
        MaskablePPO("MlpPolicy", VecNormalize(make_native_envs())).learn(32, callback=OpponentPoolCallback())
