"""`Sb3Agent` with saved zips, `VecNormalize`, and convolutional and recurrent models."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

import raskoll_env as rk
from raskoll_agents import match
from raskoll_experiments.benchmark import evaluate, load_results
from raskoll_experiments.benchmark.baselines import Sb3Agent


def make_envs(rules=rk.TASKS["tiny"].rules):
    return rk.sb3_vec_env("pit_brawl", 4, rules=rules, seed=0, on_illegal="random")


@pytest.mark.parametrize("algorithm_class", [PPO, DQN, MaskablePPO])
def test_model_scores_the_same_as_its_zip(algorithm_class, tmp_path):
    model = algorithm_class("MlpPolicy", make_envs(), seed=0, **({"buffer_size": 64} if algorithm_class is DQN else {}))
    model.save(tmp_path / "model.zip")
    assert evaluate("tiny", Sb3Agent(model), games=128) == evaluate("tiny", str(tmp_path / "model.zip"), games=128)


@pytest.fixture(scope="module")
def normalized_model():
    return MaskablePPO("MlpPolicy", VecNormalize(make_envs("rulebook")), n_steps=32, n_epochs=1, seed=0).learn(128)


def test_observations_are_normalized_as_in_training(normalized_model):
    batch = rk.Batch("pit_brawl", 64, seed=0)
    for _ in range(4):
        batch.step(batch.sample())

    def predict_actions(transform_features):
        return batch.ask(
            rk.policy(
                lambda features, mask: normalized_model.predict(transform_features(features), None, None, True, mask)[0]
            )
        ).tolist()

    expected = predict_actions(normalized_model.get_env().normalize_obs)
    assert batch.ask(Sb3Agent(normalized_model)).tolist() == expected != predict_actions(np.asarray)


def test_model_loaded_without_its_normalizer_is_rejected(normalized_model, tmp_path):
    normalized_model.save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match=r"VecNormalize\.load"):
        Sb3Agent(MaskablePPO.load(tmp_path / "model.zip"))


def test_unnormalized_model_is_accepted_after_loading(tmp_path):
    DQN("MlpPolicy", make_envs(), buffer_size=64, seed=0).learn(32).save(tmp_path / "model.zip")
    assert np.isfinite(evaluate("tiny", Sb3Agent(DQN.load(tmp_path / "model.zip")), games=8).score)


@pytest.fixture(scope="module")
def recurrent_model():
    model = RecurrentPPO("MlpLstmPolicy", make_envs(), policy_kwargs={"lstm_hidden_size": 8}, seed=0)
    for parameter in model.policy.parameters():  # the initial weights are too small for the state to decide an action
        parameter.data.normal_(std=0.5)
    return model


def test_recurrent_state_is_kept_for_each_seat_of_each_game(recurrent_model):
    batch, agent = rk.Batch("pit_brawl", 4, {"base": "tiny", "max_rounds": 2}), Sb3Agent(recurrent_model, "random")
    states, finished_count, comparisons = {}, 0, []
    for _ in range(40):
        actions = batch.ask(agent)
        for slot, features in enumerate(batch.features()):
            key = slot, batch.player[slot]
            expected, states[key] = recurrent_model.predict(features, states.get(key), deterministic=True)
            if batch.mask[slot, expected]:
                assert actions[slot] == expected
                comparisons.append(expected != recurrent_model.predict(features, deterministic=True)[0])
        batch.step(actions)
        states = {key: state for key, state in states.items() if not batch.done[key[0]]}
        finished_count += batch.done.sum()
    assert finished_count > len(batch)
    assert any(comparisons)  # the state matters


def test_recurrent_state_is_reset_when_a_game_is_replayed(recurrent_model):
    agent = Sb3Agent(recurrent_model)
    first_result, second_result = (match("pit_brawl", [agent, "random"], 32, rules="tiny", seed=0) for _ in range(2))
    assert first_result == second_result


def test_guide_networks_go_through_benchmark_and_match(run_cli, monkeypatch):
    guide = (Path(__file__).parents[3] / "docs/guides/benchmark.md").read_text("utf-8")
    for module in ("networks", "trained"):
        Path(f"{module}.py").write_text(guide.split(f'Path("{module}.py").write_text("""')[1].partition('"""')[0])
        monkeypatch.delitem(sys.modules, module, raising=False)
    options = "--task", "tiny", "--seeds", 1, "--steps", 256, "--workers", 1
    assert run_cli("benchmark", "run", "--algorithm", "networks:train_cnn,networks:train_lstm", *options).status == 0
    assert [result.steps for result in load_results("runs/benchmark")] == [256, 256]

    agents = "trained:cnn", "trained:lstm"
    match_result = json.loads(run_cli("match", "pit_brawl", *agents, "--rules", "tiny", "--games", 8, "--json").out)
    assert sum(agent["score"] for agent in match_result["agents"]) == pytest.approx(1)
    assert sys.modules["trained"].cnn.observation == "planes"
