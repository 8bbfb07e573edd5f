import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import raskoll_env as rk
from raskoll_agents.learning import FastMaskablePPO, masked_categorical
from raskoll_agents.learning.rollout_buffer import TensorRolloutBuffer, Transition

SMALL_RULES = {"width": 5, "length": 7, "team_size": 2, "max_rounds": 4}


def make_env(env_count=16, **options):
    return rk.sb3_vec_env("pit_brawl", env_count, "random", rules=SMALL_RULES, **options)


@pytest.mark.parametrize("algorithm_class", [MaskablePPO, FastMaskablePPO])
def test_training_improves_the_mean_return(algorithm_class):
    def measure_mean_return():
        return evaluate_policy(model, make_env(100, seed=1), 300, deterministic=False)[0]

    hyperparameters = {"n_steps": 32, "batch_size": 512, "n_epochs": 4, "learning_rate": 3e-3}
    model = algorithm_class("MlpPolicy", make_env(64, shaping=3.0, gamma=0.99), seed=0, **hyperparameters)
    initial_return = measure_mean_return()
    model.learn(50_000)
    assert measure_mean_return() > initial_return + 0.3


class RolloutCopier(BaseCallback):
    """Copies each rollout into the buffer of a stock model."""

    def __init__(self, reference_model):
        super().__init__()
        self.stock, self.starts = reference_model, np.ones(reference_model.n_envs)

    def _on_step(self):
        rollout_buffer, rows, local_variables = self.model.rollout_buffer, self.locals["rows"], self.locals
        observations, mask = rollout_buffer.observations[rows], rollout_buffer.action_masks[rows].numpy()
        predicted_values, log_probs, _ = self.stock.policy.evaluate_actions(
            observations, rollout_buffer.actions[rows], mask
        )
        transition = (
            observations.numpy(),
            local_variables["actions"],
            local_variables["rewards"],
            self.starts,
            predicted_values.detach(),
        )
        self.stock.rollout_buffer.add(*transition, log_probs.detach(), action_masks=mask)
        self.starts = local_variables["dones"]
        return True

    def _on_rollout_end(self):
        predicted_values = self.stock.policy.predict_values(torch.tensor(self.locals["new_obs"])).detach()
        self.stock.rollout_buffer.compute_returns_and_advantage(predicted_values, self.starts)


@pytest.mark.parametrize(
    "overrides",
    [{}, {"clip_range_vf": 0.01, "normalize_advantage": False}, {"target_kl": 1e-5}],
    ids=["defaults", "value-clipping", "target-kl"],
)
def test_update_and_log_match_stock_maskable_ppo(overrides):
    hyperparameters = {"n_steps": 32, "batch_size": 512, "n_epochs": 4, "ent_coef": 0.05, "seed": 0}
    hyperparameters |= {"learning_rate": 3e-3, "device": "cpu", **overrides}
    reference_model = MaskablePPO("MlpPolicy", make_env(shaping=1.0), **hyperparameters)
    fast_model = FastMaskablePPO("MlpPolicy", make_env(shaping=1.0), bfloat16=False, **hyperparameters)
    initial_parameters = reference_model.policy.parameters_to_vector()
    fast_model.learn(512, RolloutCopier(reference_model))
    reference_model._setup_learn(512)
    reference_model.train()

    actual_update, expected_update = (
        model.policy.parameters_to_vector() - initial_parameters for model in (fast_model, reference_model)
    )
    assert np.abs(expected_update).max() > 1e-3
    assert np.abs(actual_update - expected_update).max() < 1e-4
    logged_metrics, expected = fast_model.logger.name_to_value, reference_model.logger.name_to_value
    assert logged_metrics == pytest.approx(expected, rel=1e-2, abs=1e-5)


def test_analytic_gradient_matches_autograd():
    logits, mask = torch.randn(50, 9, requires_grad=True), torch.rand(50, 9) < 0.6
    mask[:, 0], actions, weights = True, torch.zeros(50, dtype=torch.int64), torch.randn(2, 50)
    prior_log_probs = masked_categorical.compute_log_probs(torch.randn(50, 9), mask)
    log_probs = logits.masked_fill(~mask, -1e8).log_softmax(1)
    reference_outputs = log_probs[:, 0], (log_probs.exp() * (prior_log_probs - log_probs)).sum(1)
    actual_outputs = masked_categorical.compute_log_prob_and_entropy(logits, mask, actions, prior_log_probs)
    gradients = [
        torch.autograd.grad((torch.stack(outputs) * weights).sum(), logits)
        for outputs in (actual_outputs, reference_outputs)
    ]
    torch.testing.assert_close(actual_outputs, reference_outputs)
    torch.testing.assert_close(*gradients)


def test_sampled_actions_follow_the_masked_distribution():
    torch.manual_seed(0)
    logits = torch.tensor([50.0, 0.0, 50.0, np.log(3), 50.0]).float().expand(40_000, -1)
    mask = torch.tensor([False, True, False, True, False]).expand(40_000, -1)
    action_counts = (
        masked_categorical.sample_actions(masked_categorical.compute_probs(logits, mask)).bincount(minlength=5) / 40_000
    )
    assert action_counts[::2].sum() == 0
    assert action_counts[3] == pytest.approx(0.75, abs=0.01)


def test_gae_credits_each_seat_with_its_own_rewards():
    spaces_module = gymnasium.spaces
    rollout = TensorRolloutBuffer(
        5, spaces_module.Box(0, 1, (1,)), spaces_module.Discrete(2), torch.device("cpu"), 0.5, 1.0, 1
    )
    # Seats 0, 1, an opponent who ends the game, and then seats 1 and 0 in the next.
    transitions = [([0], [1, 0, -1], False), ([1], [0, 2, -2], False), ([], [8, -4, -4], True)]
    transitions += [([1], [0, 7, -7], False), ([0], [3, 0, -3], False)]
    for seats, rewards, is_done in transitions:
        reward_tensor, seat_indices = torch.tensor([rewards]).float(), torch.tensor(seats, dtype=torch.int64)
        rollout.transitions.append(
            Transition(rollout.reserve_rows(len(seats)), seat_indices, reward_tensor, torch.tensor([is_done]))
        )
    rollout.compute_returns_and_advantage(torch.tensor([0]), torch.tensor([10.0]))
    unfinished_count = 0  # seat 1 has not decided again, so its return is unknown
    assert rollout.advantages[:4].tolist() == [1 + 8 / 4, 2 - 4 / 2, unfinished_count, 3 + 10 / 2]


def test_truncated_episode_is_bootstrapped():
    env = make_vec_env("CartPole-v1", 2, env_kwargs={"max_episode_steps": 3})
    model = FastMaskablePPO("MlpPolicy", env, 0.0, n_steps=3, batch_size=6, gamma=0.5, device="cpu")
    torch.nn.init.zeros_(model.policy.value_net.weight)
    torch.nn.init.constant_(model.policy.value_net.bias, 4)
    model.learn(6, use_masking=False)
    assert [transition.rewards[0, 0] for transition in model.rollout_buffer.transitions] == [1, 1, 1 + 0.5 * 4]
    with pytest.raises(ValueError, match="ActionMasker"):
        model.learn(6)


def test_stock_callbacks_wrappers_and_loading_are_supported(tmp_path):
    def make_single_env():
        return gymnasium.make("raskoll/pit_brawl-v0", opponent="random", rules=SMALL_RULES)

    evaluation_callback = MaskableEvalCallback(make_vec_env(make_single_env, 2), eval_freq=16, verbose=0)
    model = FastMaskablePPO("MlpPolicy", make_vec_env(make_single_env, 2), n_steps=32, n_epochs=1)
    model.learn(64, evaluation_callback).save(tmp_path / "model")
    assert -1 <= evaluation_callback.last_mean_reward <= 1
    assert model.ep_info_buffer
    for algorithm_class in (MaskablePPO, FastMaskablePPO):
        loaded_model = algorithm_class.load(tmp_path / "model", make_env(2))
        assert (loaded_model.policy.parameters_to_vector() == model.policy.parameters_to_vector()).all()
        assert loaded_model.learn(64).num_timesteps == 64


class LocalsRecorder(BaseCallback):
    def __init__(self):
        super().__init__()
        self.names, self.steps = set(), []

    def _on_step(self):
        self.names |= set(self.locals)
        self.steps.append(self.locals["n_steps"])
        assert np.array_equal(self.model._last_obs, self.locals["obs_tensor"])
        return True


def test_callback_locals_match_stock_maskable_ppo():
    recorders = LocalsRecorder(), LocalsRecorder()
    for algorithm_class, recorder in zip((MaskablePPO, FastMaskablePPO), recorders, strict=True):
        env = VecNormalize(make_env(2))
        model = algorithm_class("MlpPolicy", env, n_steps=4, batch_size=8, n_epochs=1, device="cpu")
        model.learn(16, recorder).learn(16, recorder, reset_num_timesteps=False)
        assert model.num_timesteps == 32
    reference_recorder, fast_recorder = recorders
    assert fast_recorder.steps == reference_recorder.steps
    assert reference_recorder.names - fast_recorder.names <= {"idx", "done"}  # a loop's counters


def test_planes_with_separate_extractors_match_policy_values():
    options = {"share_features_extractor": False}
    env = make_env(observation="planes")
    model = FastMaskablePPO("MlpPolicy", env, 0.0, 4, policy_kwargs=options, bfloat16=False).learn(1)
    rollout = model.rollout_buffer
    expected = model.policy.predict_values(rollout.observations[:64]).flatten()
    torch.testing.assert_close(rollout.values[:64], expected)


def test_unsupported_spaces_are_refused():
    with pytest.raises(ValueError, match="not Discrete and Discrete"):
        FastMaskablePPO("MlpPolicy", "FrozenLake-v1")


def test_rollout_buffer_arguments_warn_that_they_are_ignored():
    with pytest.warns(UserWarning, match="rollout_buffer_kwargs has no effect"):
        FastMaskablePPO("MlpPolicy", make_env(), rollout_buffer_kwargs={"gamma": 0.5})
