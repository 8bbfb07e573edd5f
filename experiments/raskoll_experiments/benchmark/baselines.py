"""The reference algorithms, and the adapter for Stable-Baselines3 models. Settings are the same on every task."""

from collections import OrderedDict
from dataclasses import dataclass, field
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.base_class import BaseAlgorithm

import raskoll_env as rk
from raskoll_agents import Budget, Run
from raskoll_agents.learning.torch_threads import use_torch_threads
from raskoll_env.core.validation.names import format_unknown_name
from raskoll_experiments.benchmark.training_task import TrainingTask
from raskoll_experiments.benchmark.trial import ReportCallback

NUM_ENVS = 128
GAMMA = 0.99
ILLEGAL_ACTION_MODES = ("best_legal", "random")
POLICY_SETTINGS = {"net_arch": [128, 128], "activation_fn": torch.nn.ReLU}
PPO_SETTINGS: dict[str, Any] = {
    "n_steps": 32,
    "batch_size": 1024,
    "n_epochs": 3,
    "learning_rate": lambda progress_remaining: 2e-3 * progress_remaining,
    "gae_lambda": 0.9,
    "ent_coef": 0.01,
}
DQN_SETTINGS: dict[str, Any] = {
    "buffer_size": 2**17,
    "learning_starts": 2**12,
    "batch_size": 256,
    "train_freq": 1,
    "gradient_steps": 2,
    "learning_rate": 2e-3,
    "target_update_interval": 2**11,
    "exploration_fraction": 0.2,
}
SELF_PLAY_SETTINGS = {"num_envs": 256, "n_steps": 16, "batch_size": 1024}
# A decision costs tens of successors, so the budgets allow few decisions: these settings update early and often.
TD_SETTINGS = {"num_envs": 32, "n_steps": 8, "batch_size": 64, "n_epochs": 2}
MIN_STORED_LSTM_STATES = 2**15  # one for each seat of each game; the least recently used are dropped


@dataclass(frozen=True)
class Sb3Agent:
    """An agent that plays a Stable-Baselines3 model deterministically.

    If the model's env has a `VecNormalize`, its current statistics normalize the observations. A model that
    was trained on planes is shown planes. A recurrent model keeps an LSTM state for each seat of each game.

    Attributes:
        model: The model.
        on_illegal: What replaces an illegal action of a model without action masks. `"best_legal"` takes the legal
            action with the highest logit or Q-value, as a saved zip does. `"random"` takes a random legal action, as
            an env with `on_illegal="random"` does, and also applies to policies without logits or Q-values.

    Raises:
        ValueError: If the model was trained on normalized observations and has been loaded without `VecNormalize`.
    """

    model: BaseAlgorithm
    on_illegal: Literal["best_legal", "random"] = "best_legal"
    _lstm_states: OrderedDict[tuple[int, int], torch.Tensor] = field(
        default_factory=OrderedDict, init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        if self.on_illegal not in ILLEGAL_ACTION_MODES:
            raise ValueError(format_unknown_name("on_illegal", self.on_illegal, ILLEGAL_ACTION_MODES))
        model: Any = self.model
        observation_space, last_observations = model.observation_space, model._last_obs
        if (
            model.get_env() is None
            and last_observations is not None
            and not all(map(observation_space.contains, last_observations))
        ):
            raise ValueError(
                "the model was trained on normalized observations; load it with `env=VecNormalize.load(path, envs)`"
            )

    @property
    def observation(self) -> str:
        """The observation style that the model was trained on."""
        observation_shape: Any = self.model.observation_space.shape
        return "vector" if len(observation_shape) == 1 else "planes"

    def act(self, view: rk.View) -> Any:
        """Return a legal action for each row of `view`, as an int64 array of shape `(len(view),)`."""
        normalizer = self.model.get_vec_normalize_env()
        features = view.features if normalizer is None else normalizer.normalize_obs(view.features)
        action_scores = self._compute_action_scores(features, view)
        if action_scores is None:
            actions, _ = self.model.predict(features, deterministic=True)
        elif self.on_illegal == "best_legal" or isinstance(self.model, MaskablePPO):
            return np.where(view.mask, action_scores, -np.inf).argmax(axis=1)
        else:
            actions = action_scores.argmax(axis=1)
        is_legal = view.mask[np.arange(len(view)), actions]
        random_ranks = view.random() * view.mask.sum(axis=1)
        return np.where(is_legal, actions, (view.mask.cumsum(axis=1) > random_ranks[:, None]).argmax(axis=1))

    @torch.no_grad()
    def _compute_action_scores(self, features: Any, view: rk.View) -> Any:
        """Return logits or Q-values of shape `(rows, actions)`, or `None` if the policy has neither."""
        policy: Any = self.model.policy
        policy.set_training_mode(False)
        observations, _ = policy.obs_to_tensor(features)
        if hasattr(policy, "q_net"):
            return policy.q_net(observations).cpu().numpy()
        if hasattr(policy, "quantile_net"):
            return policy.quantile_net(observations).mean(dim=1).cpu().numpy()
        if hasattr(policy, "lstm_actor"):
            return self._advance_lstm(policy, observations, view).distribution.logits.float().cpu().numpy()
        if hasattr(policy, "get_distribution"):
            return policy.get_distribution(observations).distribution.logits.float().cpu().numpy()
        return None

    def _advance_lstm(self, policy: Any, observations: torch.Tensor, view: rk.View) -> Any:
        """Return the action distribution of the recurrent `policy`, and store each row's next LSTM state."""
        state_keys = list(zip(view.game_ids.tolist(), view.player.tolist(), strict=True))
        zero_state = torch.zeros(2, policy.lstm_actor.num_layers, policy.lstm_actor.hidden_size, device=policy.device)
        states = torch.stack([self._lstm_states.get(key, zero_state) for key in state_keys], dim=2)
        episode_starts = torch.tensor(view.episode_starts, dtype=torch.float32, device=policy.device)
        distribution, next_states = policy.get_distribution(observations, tuple(states), episode_starts)
        for key, state in zip(state_keys, torch.stack(next_states).unbind(dim=2), strict=True):
            self._lstm_states[key] = state.clone()  # a view would keep the whole batch's tensor alive
            self._lstm_states.move_to_end(key)
        capacity = max(MIN_STORED_LSTM_STATES, 2 * len(view.engine) * view.engine.ruleset.player_count)
        while len(self._lstm_states) > capacity:
            self._lstm_states.popitem(last=False)
        return distribution


def train_maskable_ppo(task: TrainingTask, seed: int, report_agent: ReportCallback) -> rk.Agent:
    """Train sb3-contrib's MaskablePPO against the task's opponent."""
    return _train_sb3_model(MaskablePPO, PPO_SETTINGS, task, seed, report_agent)


def train_ppo(task: TrainingTask, seed: int, report_agent: ReportCallback) -> rk.Agent:
    """Train Stable-Baselines3's PPO, without action masks, against the task's opponent."""
    return _train_sb3_model(PPO, PPO_SETTINGS, task, seed, report_agent)


def train_dqn(task: TrainingTask, seed: int, report_agent: ReportCallback) -> rk.Agent:
    """Train Stable-Baselines3's DQN, without action masks, against the task's opponent."""
    return _train_sb3_model(DQN, DQN_SETTINGS, task, seed, report_agent)


def _train_sb3_model(
    algorithm_class: Any, settings: dict[str, Any], task: TrainingTask, seed: int, report_agent: ReportCallback
) -> rk.Agent:
    with use_torch_threads(1):
        envs = task.sb3_vec_env(NUM_ENVS, on_illegal="random", shaping=1.0, gamma=GAMMA)
        shared_options = {"gamma": GAMMA, "policy_kwargs": dict(POLICY_SETTINGS), "device": "cpu"}
        # The unmasked baselines never use the mask, so they are evaluated as they are trained.
        agent = Sb3Agent(
            algorithm_class("MlpPolicy", envs, seed=seed % 2**32, **shared_options, **settings), on_illegal="random"
        )

        def on_step(*_: Any) -> bool:
            report_agent(agent)
            return True

        report_agent(agent)
        agent.model.learn(task.budget, on_step)
    return agent


@dataclass(frozen=True)
class _MeteredBudget(Budget):
    """A budget that reads the meter, so it includes every simulated step and not only the learner's."""

    task: TrainingTask | None = None

    def compute_fraction_used(self, step_count: int, elapsed_seconds: float) -> float:
        assert self.task is not None
        return self.task.steps / self.task.budget


def train_self_play(task: TrainingTask, seed: int, report_agent: ReportCallback) -> rk.Agent:
    """Train as `raskoll train --opponent self` does, without imitation."""
    return _train_run(task, seed, report_agent, imitate="none", settings=SELF_PLAY_SETTINGS)


def train_td(task: TrainingTask, seed: int, report_agent: ReportCallback) -> rk.Agent:
    """Train as `raskoll train --algorithm td` does. Each enumerated successor counts as a step."""
    return _train_run(task, seed, report_agent, algorithm="td", settings=TD_SETTINGS)


def _train_run(task: TrainingTask, seed: int, report_agent: ReportCallback, **run_options: Any) -> rk.Agent:
    report_agent("random")  # the games that precede the first update can exhaust a small budget
    with TemporaryDirectory() as directory:
        training_run = Run(
            task.game,
            _MeteredBudget(steps=task.budget, task=task),
            directory,
            rules=task.rules,
            vary=task.vary,
            opponent="self",
            seed=seed,
            threads=1,
            **run_options,
        )
        training_run.train(lambda _: report_agent(training_run.export_network()), curve=False)
        return training_run.export_network()
