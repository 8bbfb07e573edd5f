import base64
import io
import json
import pickle

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import raskoll_env as rk
from raskoll_agents import UnseenRulesWarning, load, match
from raskoll_agents.policies.sb3_zip import ACTIVATIONS
from tests.raskoll_agents.support import make_env, rewrite_member, save_model


class FileCreatingPayload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def matches_model(path, compute_logits):
    batch = rk.Batch("pit_brawl", 64)
    for _ in range(20):
        batch.step(batch.sample())
    with torch.no_grad():
        expected_logits = np.where(batch.mask, compute_logits(torch.tensor(batch.features())), -np.inf)
    return np.array_equal(batch.ask(load(path, "pit_brawl")), expected_logits.argmax(axis=1))


@pytest.mark.parametrize("activation", [None, *ACTIVATIONS])
def test_maskable_ppo_zip_matches_its_model(tmp_path, activation):
    options = {"activation_fn": getattr(torch.nn, activation)} if activation else {}
    options["net_arch"] = {"pi": [16, 8, 8], "vf": [4]}
    model = MaskablePPO("MlpPolicy", make_env(), n_steps=32, policy_kwargs=options, seed=0)
    path = save_model(tmp_path, model)
    assert matches_model(path, lambda observations: model.policy.get_distribution(observations).distribution.logits)


def test_unmasked_algorithm_takes_its_best_legal_action(tmp_path):
    a2c_model = A2C("MlpPolicy", make_env(), seed=0)
    path = save_model(tmp_path, a2c_model)
    assert matches_model(path, lambda observations: a2c_model.policy.get_distribution(observations).distribution.logits)
    dqn_model = DQN("MlpPolicy", make_env(), buffer_size=8, seed=0)
    assert matches_model(save_model(tmp_path, dqn_model), dqn_model.q_net)


def test_loading_a_zip_executes_no_code(tmp_path):
    def inject_payload(json_bytes):
        document = json.loads(json_bytes)
        document["policy_class"][":serialized:"] = base64.b64encode(pickle.dumps(payload)).decode()
        return json.dumps(document)

    payload, tensor_buffer = FileCreatingPayload(tmp_path / "sprung"), io.BytesIO()
    path = rewrite_member(save_model(tmp_path, A2C("MlpPolicy", make_env())), "data", inject_payload)
    assert match("pit_brawl", [path, f"easy@{path}"], 2).games == 2
    torch.save(payload, tensor_buffer)
    with pytest.raises(ValueError, match="Weights only load failed"):
        load(rewrite_member(path, "policy.pth", lambda _: tensor_buffer.getvalue()), "pit_brawl")
    assert not payload.path.exists()


def test_unsupported_zip_is_refused_with_the_cause(tmp_path):
    path = save_model(tmp_path, A2C("MlpPolicy", make_env()))
    with pytest.raises(ValueError, match="trained with team_size = 5"):
        load(path, "pit_brawl", {"team_size": 3})
    with pytest.raises(ValueError, match="VecNormalize"):
        load(save_model(tmp_path, A2C("MlpPolicy", VecNormalize(make_env())).learn(1)), "pit_brawl")
    mish_model = A2C("MlpPolicy", make_env(), policy_kwargs={"activation_fn": torch.nn.Mish})
    with pytest.raises(ValueError, match="its activation is Mish"):
        load(save_model(tmp_path, mish_model), "pit_brawl")
    path.write_text("not a zip")
    with pytest.raises(ValueError, match="not a zip file"):
        load(path, "pit_brawl")


@pytest.mark.filterwarnings("error::raskoll_agents.UnseenRulesWarning")
@pytest.mark.parametrize("algorithm_class", [DQN, A2C])
@pytest.mark.parametrize("normalizes_rewards", [False, True])
def test_zip_with_raw_observations_is_accepted(tmp_path, algorithm_class, normalizes_rewards):
    env = VecNormalize(make_env(), norm_obs=False) if normalizes_rewards else make_env()
    path = save_model(tmp_path, algorithm_class("MlpPolicy", env, seed=0).learn(64))
    assert match("pit_brawl", [path, "random"], 2, seed=0).games == 2


@pytest.mark.parametrize("algorithm_class", [DQN, A2C])
@pytest.mark.parametrize("step_count", [1, 64])
def test_zip_with_normalized_observations_is_refused(tmp_path, algorithm_class, step_count):
    path = save_model(tmp_path, algorithm_class("MlpPolicy", VecNormalize(make_env()), seed=0).learn(step_count))
    with pytest.raises(ValueError, match="normalized observations"):
        load(path, "pit_brawl")


def test_zip_for_another_pit_of_the_same_shapes_is_refused(tmp_path):
    other_pit = {"length": rk.load_rules("pit_brawl").length + 2}
    with pytest.raises(ValueError, match="trained with length = "):
        load(save_model(tmp_path, A2C("MlpPolicy", make_env())), "pit_brawl", other_pit)


@pytest.mark.parametrize("is_native", [True, False])
def test_zip_under_unseen_rules_warns_with_the_key(tmp_path, is_native):
    options = {"rules": {"move": 3}, "vary": {"brawl_dice": [1, 2]}}
    if is_native:
        env = rk.sb3_vec_env("pit_brawl", 2, **options)
    else:
        env = make_vec_env(lambda: gymnasium.make("raskoll/pit_brawl-v0", **options))
    path = save_model(tmp_path, A2C("MlpPolicy", env))
    with pytest.warns(UnseenRulesWarning, match=r"weaker: move = 6 \(trained on 3\)$"):
        load(path, "pit_brawl", {"brawl_dice": 2})


def test_zip_without_recorded_rules_warns(tmp_path):
    env = make_env()
    env.observation_space = gymnasium.spaces.Box(env.observation_space.low, env.observation_space.high)
    path = save_model(tmp_path, A2C("MlpPolicy", env))
    with pytest.warns(UnseenRulesWarning, match="does not record its game and rules"):
        load(path, "pit_brawl")
    with pytest.raises(ValueError, match=r"takes 179 features.*team_size"):
        load(path, "pit_brawl", {"team_size": 3})
