"""The training algorithm: DAgger-style imitation of a teacher, then PPO with a KL penalty toward an anchor policy."""

import math
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

import raskoll_env as rk
from raskoll_agents.learning import actor_critic
from raskoll_agents.learning.base_learner import DIVERGENCE_MESSAGE, BaseLearner, LearnerSetup
from raskoll_agents.learning.fast_ppo import ROW_MULTIPLE, FastMaskablePPO, compute_logits_and_values, get_fastest_dtype
from raskoll_agents.learning.input_encoder import MAX_SAMPLE_STEPS, FeatureStatistics, InputEncoder, measure_features
from raskoll_agents.learning.memory_estimate import check_run_size
from raskoll_agents.learning.muon import Muon
from raskoll_agents.learning.opponent_pool import OpponentPool, PoolMember
from raskoll_agents.learning.self_play import SelfPlayEnv
from raskoll_agents.policies.network import LogitPolicy
from raskoll_agents.policies.softmax import ActionValueAgent, SoftmaxAgent
from raskoll_agents.search import Search
from raskoll_agents.training.budget import Progress
from raskoll_agents.training.checkpoints import NamedArrays
from raskoll_agents.training.config import PpoConfig, TrainingWarning
from raskoll_env.core.rules.ruleset import get_ruleset
from raskoll_env.core.runtime.batch import load_gpu_engine_class
from raskoll_env.core.validation.arguments import validate_integer
from raskoll_env.core.validation.extras import require_extra

POOL_ADDITION_COUNT = 24  # in a run
POOL_GROUP_COUNT = 2
MAX_LOGIT = 1e6  # a hundred times this would outweigh the mask


class PpoLearner(BaseLearner):
    """Trains a policy by imitation and then with `FastMaskablePPO`."""

    model: FastMaskablePPO
    uses_all_cores = False  # torch's threads slow down sharply when they compete for cores

    def __init__(self, setup: LearnerSetup) -> None:
        super().__init__(setup)
        if setup.device == "cuda":
            _require_cuda_kernels()
        config, progress = setup.checkpoint.plan, self.progress
        assert isinstance(config, PpoConfig)
        self._config, self._opponent, self._teacher, settings = config, setup.opponent, setup.teacher, config.settings
        # The fraction of the budget at which PPO starts. A larger budget never returns a run to imitation.
        ppo_start_fraction = settings.imitation_share if config.imitate else 0
        self._ppo_start_fraction = ppo_start_fraction if progress.imitating else min(ppo_start_fraction, progress.share)
        self._statistics = self._load_statistics(setup)
        self._architecture = self._build_architecture(setup)
        shaping_options: dict[str, Any] = {"shaping": settings.shaping, "gamma": 1.0} if settings.shaping else {}
        batch = rk.Batch(
            config.game,
            settings.num_envs,
            setup.slot_rules,
            self._seed,
            setup.thread_count if setup.device == "cpu" else 1,
            setup.device,
            observation=config.observation,
            **shaping_options,
        )
        self._env = SelfPlayEnv(
            batch, self._architecture.encoder, self._statistics.mean_game_length, config.event_rewards
        )
        self._pool = OpponentPool(self._seed)
        self.model = FastMaskablePPO(
            "MlpPolicy",
            self._env,
            **settings.model_dump(include={"learning_rate", "n_steps", "gamma", "gae_lambda"}),
            **self._architecture.model_arguments,
            seed=self._seed,
            device=setup.device,
        )
        if setup.initial_network is not None:
            self._architecture.load_network(self.model.policy, setup.initial_network)
        elif setup.state_arrays is not None:
            self._restore_state(setup.state_arrays)

    def _load_statistics(self, setup: LearnerSetup) -> FeatureStatistics:
        """Return the stored statistics of a resumed run, or measure those of a new one."""
        if (state_arrays := setup.state_arrays) is None:
            rule_variants = setup.slot_rules[:: setup.slot_rules[0].seats]
            return measure_features(self._config.game, rule_variants, self._seed, self._config.has_warm_start)
        game_length = validate_integer(state_arrays["game_steps"], "stored game_steps", 0, MAX_SAMPLE_STEPS)
        return FeatureStatistics(state_arrays["mean"], state_arrays["spread"], game_length)

    def _build_architecture(self, setup: LearnerSetup) -> actor_critic.Architecture:
        config, device = self._config, torch.device(setup.device)
        ruleset = get_ruleset(config.game, config.load_base_rules(), config.observation)
        if config.network is None:
            check_run_size(config, ruleset, setup.device)
            encoder = InputEncoder(self._statistics, ruleset, device, get_fastest_dtype(device))
            return actor_critic.MlpArchitecture(encoder, config.settings.hidden)
        with require_extra("onnx"):
            from raskoll_agents.learning.custom_network import CustomArchitecture
        architecture = CustomArchitecture(config.network, setup.extractor_class, ruleset, device)
        check_run_size(config, ruleset, setup.device, architecture.extractor)
        return architecture

    def keeps_best_weights(self, has_curve: bool) -> bool:
        return self._config.init is not None and not self._config.event_rewards

    def copy_weights(self) -> torch.Tensor:
        return actor_critic.copy_weights(self.model.policy)

    def _select_policy(self, weights: torch.Tensor | None) -> MaskableActorCriticPolicy:
        return self.model.policy if weights is None else actor_critic.clone_frozen(self.model.policy, weights)

    def export_network(self, weights: torch.Tensor | None = None) -> LogitPolicy:
        return self._architecture.export_network(self._select_policy(weights))

    def save_agent(self, directory: Path, weights: torch.Tensor | None, *metadata: Any) -> None:
        self._architecture.save_agent(directory, self._select_policy(weights), *metadata)

    def get_state(self) -> NamedArrays:
        weights_by_name = {"policy": self.copy_weights(), **self.snapshots}
        if self.model.anchor is not None:
            weights_by_name["anchor"] = actor_critic.copy_weights(self.model.anchor)
        weights_by_name |= {f"member_{index}": member.weights for index, member in enumerate(self._pool.members)}
        return {
            "mean": self._statistics.mean,
            "spread": self._statistics.scale,
            "game_steps": np.array(self._statistics.mean_game_length),
            "member_returns": np.array([member.mean_return for member in self._pool.members]),
            **{name: tensor.cpu().numpy() for name, tensor in weights_by_name.items()},
        }

    def _restore_state(self, state_arrays: NamedArrays) -> None:
        actor_critic.set_weights(self.model.policy, self._read_weights(state_arrays, "policy"))
        if "anchor" in state_arrays:
            self.model.anchor = actor_critic.clone_frozen(self.model.policy, self._read_weights(state_arrays, "anchor"))
        for index, mean_return in enumerate(state_arrays["member_returns"].tolist()):
            self._pool.members.append(
                PoolMember(self._read_weights(state_arrays, f"member_{index}"), float(mean_return))
            )

    @torch.no_grad()
    def has_diverged(self) -> bool:
        """Return whether the logits for a few recent observations are NaN or over `MAX_LOGIT`."""
        self.model.policy.set_training_mode(False)  # or this would update batch statistics
        observations = self.model.rollout_buffer.observations[:ROW_MULTIPLE]
        return not compute_logits_and_values(self.model.policy, observations)[0].abs().max() < MAX_LOGIT

    def _run_stages(self) -> None:
        self.model.set_random_seed(self.model.seed)  # other models share torch's generator
        if self.progress.imitating:
            self._configure_imitation()
            self._run_stage()
            progress = self._measure_progress()
            # If imitation used the whole budget, a larger budget continues it.
            self.progress = replace(progress, imitating=progress.share == 1 or self._user_callbacks.has_stopped)
        if self.progress.share < 1 and not self._user_callbacks.has_stopped:
            self._configure_ppo()
            self._run_stage()

    def _run_stage(self) -> None:
        self._rollout_count = 0
        self.model._last_obs = None  # makes `learn` reset the env, whose seating may have changed
        self._learn_stage()
        if self._rollout_count == 1 and self.progress.share == 1:
            advice = "give it more minutes, a faster teacher or opponent, or a lower num_envs"
            warnings.warn(f"time ran out before a first update; {advice}", TrainingWarning, stacklevel=2)

    def _configure_imitation(self) -> None:
        assert self._teacher is not None
        settings = self._config.settings
        is_rollout_search = isinstance(self._teacher, Search)  # at a teacher's budget, its values are mostly noise
        if isinstance(self._teacher, ActionValueAgent) and settings.teacher_temperature and not is_rollout_search:
            soft_teacher = SoftmaxAgent(self._teacher, settings.teacher_temperature)
            self.model.teacher = partial(self._env.query_probabilities, soft_teacher)
        else:
            self.model.teacher = partial(self._env.query_agent, self._teacher)
        self.model.n_epochs, self.model.batch_size = settings.imitation_epochs, settings.batch_size // 2

    def _configure_ppo(self) -> None:
        model, config, settings = self.model, self._config, self._config.settings
        model.teacher, model.n_epochs, model.batch_size = None, settings.n_epochs, settings.batch_size
        model.anchor_coef, model.ent_coef, model.vf_coef = settings.anchor_coef, settings.ent_coef, settings.vf_coef
        if config.has_warm_start and settings.anchor_coef:
            model.anchor = model.anchor or actor_critic.clone_frozen(model.policy)
        if isinstance(model.policy.optimizer, Muon):
            model.policy.optimizer.adam_only = not settings.muon
        self._env.clear_opponents()  # an interrupted run may be trained again
        fixed_fraction = 0.0
        if self._opponent is not None:
            fixed_fraction = settings.spar_share if config.is_self_play else 1.0
            self._env.add_fixed_opponent(self._opponent, fixed_fraction)
        if pool_fraction := (1 - fixed_fraction) * settings.pool_share:
            if not self._pool.members:
                self._pool.add_policy(model.policy)
            self._env.add_pool_groups(self._pool, model.policy, [pool_fraction / POOL_GROUP_COUNT] * POOL_GROUP_COUNT)

    def _compute_stage_fraction(self, progress: Progress) -> float:
        """Return the fraction of the current stage, imitation or PPO, that `progress` has used."""
        start_fraction, end_fraction = (
            (0, self._ppo_start_fraction) if progress.imitating else (self._ppo_start_fraction, 1)
        )
        return (
            min(max(progress.share - start_fraction, 0) / (end_fraction - start_fraction), 1)
            if end_fraction > start_fraction
            else 1
        )

    def _on_rollout_start(self) -> None:
        self._rollout_count += 1
        if self._rollout_count > 1:
            self._finish_update()
        settings = self._config.settings
        peak_learning_rate = settings.imitation_learning_rate if self.progress.imitating else settings.learning_rate
        self._set_learning_rate(peak_learning_rate, self._compute_stage_fraction(self.progress))

    def _finish_update(self) -> None:
        """Advance the progress, the anchor and the pool after an update, and report it."""
        if self.has_diverged():
            raise ValueError(DIVERGENCE_MESSAGE)
        previous_progress, self.progress = self.progress, self._measure_progress()
        if (anchor_policy := self.model.anchor) is not None:  # an exponential moving average of the policy
            elapsed_fraction = self._compute_stage_fraction(self.progress) - self._compute_stage_fraction(
                previous_progress
            )
            update_rate = 1 - math.exp(-self._config.settings.anchor_drift * elapsed_fraction)
            actor_critic.set_weights(
                anchor_policy, actor_critic.copy_weights(anchor_policy).lerp(self.copy_weights(), update_rate)
            )
        if self._env.pool_groups:
            if int(self.progress.share * POOL_ADDITION_COUNT) > int(previous_progress.share * POOL_ADDITION_COUNT):
                self._pool.add_policy(self.model.policy)
            for slot_group in self._env.pool_groups:
                slot_group.rotate_if_due()
            worst_return = min(member.mean_return for member in self._pool.members)
            self.log_scalars({"pool/members": len(self._pool.members), "pool/worst_return": worst_return})
        self._on_update(self.progress)

    def _on_step(self) -> bool:
        """Return whether to continue. A time budget can expire within a rollout, if an agent is slow."""
        if self._budget.minutes is not None and (progress := self._measure_progress()).share >= 1 > self.progress.share:
            self.progress = progress
            self._on_update(progress)
        return self._compute_stage_fraction(self.progress) < 1


def _require_cuda_kernels() -> None:
    """Raise `ValueError` unless Numba finds a GPU. It may require another driver than torch does."""
    try:
        load_gpu_engine_class()
    except RuntimeError as error:
        raise ValueError(str(error)) from None
