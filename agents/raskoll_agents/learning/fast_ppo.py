"""A faster MaskablePPO, with the same arguments, loss, callbacks and log."""

import warnings
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.maskable.utils import is_masking_supported
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import explained_variance
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from raskoll_agents.learning.masked_categorical import (
    compute_log_prob_and_entropy,
    compute_log_probs,
    compute_probs,
    sample_actions,
)
from raskoll_agents.learning.rollout_buffer import MultiSeatVecEnv, TensorRolloutBuffer, Transition
from raskoll_env.core.jit.host_cpu import has_cpu_feature

ROW_MULTIPLE = 32  # batches are padded to this, as torch is slow to prepare a kernel for a new shape


def get_fastest_dtype(device: torch.device) -> torch.dtype:
    """Return bfloat16 if `device` supports it natively, else float32, which is faster than emulation."""
    if device.type == "cuda":
        has_native_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_native_bfloat16 = device.type == "cpu" and has_cpu_feature("avx512bf16")
    return torch.bfloat16 if has_native_bfloat16 else torch.float32


def compute_logits_and_values(policy: MaskableActorCriticPolicy, obs: Tensor) -> tuple[Tensor, Tensor]:
    """Return the unmasked logits and the values for `obs`, computed in its dtype without distribution objects."""
    row_count = len(obs)
    if padding_row_count := -row_count % ROW_MULTIPLE:
        obs = torch.cat([obs, obs.new_zeros(padding_row_count, *obs.shape[1:])])
    with torch.autocast(obs.device.type, torch.bfloat16, enabled=obs.dtype == torch.bfloat16):
        if obs.dim() > 2 and policy.normalize_images:  # SB3 scales images
            features = policy.extract_features(obs)
        elif policy.share_features_extractor:
            features = policy.features_extractor(obs)
        else:
            features = policy.pi_features_extractor(obs), policy.vf_features_extractor(obs)
        actor_features, critic_features = features if isinstance(features, tuple) else (features, features)
        logits = policy.action_net(policy.mlp_extractor.forward_actor(actor_features))
        values = policy.value_net(policy.mlp_extractor.forward_critic(critic_features))
    if padding_row_count:
        logits, values = logits[:row_count], values[:row_count]
    return logits, values.flatten().float()


class FastMaskablePPO(MaskablePPO):
    """A replacement for `MaskablePPO` where observations are a `Box` and actions are `Discrete`.

    Args:
        *args: The positional arguments of `MaskablePPO`.
        bfloat16: Whether to store observations and run the layers in bfloat16. The default is true where the
            hardware supports it. The weights stay in float32.
        **kwargs: The keyword arguments of `MaskablePPO`. `rollout_buffer_class` and `rollout_buffer_kwargs` are
            ignored, with a warning.

    Attributes:
        teacher: If set, returns each row's target, an action or a distribution over the actions, and cross-entropy
            replaces PPO's policy loss.
        anchor: If set, the loss includes `anchor_coef` times the KL divergence from this policy.
        anchor_coef: The weight of that divergence.
    """

    rollout_buffer: TensorRolloutBuffer  # type: ignore[assignment]
    teacher: Callable[[], Tensor] | None = None
    anchor: MaskableActorCriticPolicy | None = None
    anchor_coef = 0.0

    def __init__(self, *args: Any, bfloat16: bool | None = None, **kwargs: Any) -> None:
        for name in ("rollout_buffer_class", "rollout_buffer_kwargs"):
            if kwargs.get(name):
                warnings.warn(f"{name} has no effect: FastMaskablePPO has its own rollout buffer", stacklevel=2)
        self.bfloat16 = bfloat16
        super().__init__(*args, **kwargs)

    def _setup_model(self) -> None:
        observation_space, action_space = self.observation_space, self.action_space
        if not (isinstance(observation_space, spaces.Box) and isinstance(action_space, spaces.Discrete)):
            raise ValueError(
                "FastMaskablePPO needs Box observations and Discrete actions, not "
                f"{type(observation_space).__name__} and {type(action_space).__name__}"
            )
        self.rollout_buffer_class = TensorRolloutBuffer  # type: ignore[assignment]
        self.rollout_buffer_kwargs = {}
        super()._setup_model()
        requested_dtype = torch.bfloat16 if self.bfloat16 else torch.float32
        self.precision = get_fastest_dtype(self.device) if self.bfloat16 is None else requested_dtype
        self.rollout_buffer.observations = self.rollout_buffer.observations.to(self.precision)
        for parameter_group in self.policy.optimizer.param_groups:
            if "fused" in parameter_group and not parameter_group.get("foreach"):
                parameter_group["fused"] = True

    def _excluded_save_params(self) -> list[str]:
        """Exclude this class's attributes, so that stock `MaskablePPO.load` opens the saved model."""
        return [*super()._excluded_save_params(), "rollout_buffer_class", "precision", "teacher", "anchor"]

    def _to_tensor(self, array: Any, dtype: torch.dtype) -> Tensor:
        return torch.as_tensor(array, device=self.device).to(dtype)

    def _get_seat_indices(self, env: VecEnv) -> Tensor:
        """Return the deciding seat of each row of the last observation, as an index into the flattened rewards."""
        return env.seat_indices if isinstance(env, MultiSeatVecEnv) else torch.arange(env.num_envs, device=self.device)

    @torch.no_grad()
    def _predict_values(self, obs: Any) -> Tensor:
        return compute_logits_and_values(self.policy, self._to_tensor(obs, self.precision))[1]

    @torch.no_grad()
    def _sample_actions(self, row_slice: slice) -> Tensor:
        """Fill `row_slice` of the buffer from their observations and masks, and return the actions to play."""
        rollout_buffer = self.rollout_buffer
        logits, rollout_buffer.values[row_slice] = compute_logits_and_values(
            self.policy, rollout_buffer.observations[row_slice]
        )
        probs = compute_probs(logits, rollout_buffer.action_masks[row_slice])
        actions = sample_actions(probs)
        rollout_buffer.actions[row_slice] = actions
        rollout_buffer.log_probs[row_slice] = probs.gather(1, actions[:, None])[:, 0].log()
        if self.teacher is None:
            return actions
        teacher_actions = targets = self.teacher()
        if targets.dim() == 2:
            rollout_buffer.store_teacher_probs(row_slice, targets)
            teacher_actions = targets.argmax(1)
        rollout_buffer.actions[row_slice] = teacher_actions
        # As in DAgger, half of the actions played are the learner's, so that its own states get labels.
        return torch.where(torch.rand(len(teacher_actions), device=self.device) < 0.5, teacher_actions, actions)

    def collect_rollouts(  # type: ignore[override]
        self,
        env: VecEnv,
        callback: BaseCallback,
        rollout_buffer: TensorRolloutBuffer,
        n_rollout_steps: int,
        use_masking: bool = True,
    ) -> bool:
        """Fill `rollout_buffer` from `env`. Return false if `callback` stopped training."""
        if use_masking and not is_masking_supported(env):
            raise ValueError("the env has no action_masks(); wrap it in sb3_contrib's ActionMasker")
        self.policy.set_training_mode(False)
        rollout_buffer.reset()
        callback.on_rollout_start()

        # Callbacks read this loop's variables, so they keep the stock names.
        while not rollout_buffer.full:
            seat_indices, n_steps = self._get_seat_indices(env), len(rollout_buffer.transitions)
            rows = rollout_buffer.reserve_rows(len(seat_indices))
            obs_tensor = torch.as_tensor(self._last_obs, device=self.device)
            rollout_buffer.observations[rows] = obs_tensor
            action_masks: Any = env.env_method("action_masks") if use_masking else True
            if isinstance(action_masks, list):
                action_masks = np.reshape(action_masks, (len(seat_indices), -1))
            rollout_buffer.action_masks[rows] = torch.as_tensor(action_masks)
            actions: Any = self._sample_actions(rows)
            actions = actions if isinstance(env, MultiSeatVecEnv) else actions.cpu().numpy()
            values, log_probs = rollout_buffer.values[rows], rollout_buffer.log_probs[rows]
            new_obs, rewards, dones, infos = env.step(actions)

            self.num_timesteps += len(seat_indices)
            callback.update_locals(locals())
            continue_training = callback.on_step()
            self._last_obs, self._last_episode_starts = new_obs, dones  # type: ignore[assignment]
            if not continue_training:
                return False

            seat_rewards = self._to_tensor(rewards, torch.float32).reshape(env.num_envs, -1).clone()
            if infos:
                self._handle_episode_ends(infos, dones, seat_rewards)
            done_flags = self._to_tensor(dones, torch.bool).clone()
            rollout_buffer.transitions.append(Transition(rows, seat_indices, seat_rewards, done_flags))

        rollout_buffer.compute_returns_and_advantage(self._get_seat_indices(env), self._predict_values(new_obs))
        callback.update_locals(locals())
        callback.on_rollout_end()
        return True

    def _handle_episode_ends(self, infos: list[dict[str, Any]], dones: Any, seat_rewards: Tensor) -> None:
        """Log the episodes, and add `gamma * V(terminal_observation)` to the rewards of truncated ones."""
        self._update_info_buffer(infos, dones)
        truncated_indices = [int(index) for index in np.flatnonzero(dones) if infos[index].get("TimeLimit.truncated")]
        if truncated_indices := [
            index for index in truncated_indices if infos[index].get("terminal_observation") is not None
        ]:
            terminal_observations = np.stack([infos[index]["terminal_observation"] for index in truncated_indices])
            seat_rewards[truncated_indices, 0] += self.gamma * self._predict_values(terminal_observations)

    def train(self) -> None:
        """Update the policy on the current rollout, for `n_epochs` epochs."""
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        rollout_buffer, logged_metrics = self.rollout_buffer, defaultdict[str, list[Tensor]](list)
        clip_schedules = {"clip_range": self.clip_range, "clip_range_vf": self.clip_range_vf}
        clip_ranges = {
            name: clip_schedule(self._current_progress_remaining)
            for name, clip_schedule in clip_schedules.items()
            if callable(clip_schedule)
        }
        for _ in range(self.n_epochs):
            self._n_updates += 1
            logged_metrics["approx_kl"].clear()  # as in SB3, it is the last epoch's
            shuffled_rows = torch.randperm(rollout_buffer.size, device=self.device)
            minibatches = shuffled_rows.split(self.batch_size or rollout_buffer.size)  # type: ignore[no-untyped-call]
            if not all(
                self._train_minibatch(row_indices, logged_metrics, **clip_ranges) for row_indices in minibatches
            ):
                break

        mean_metrics = {name: torch.stack(metrics).mean().item() for name, metrics in logged_metrics.items()}
        predicted_values, returns = (
            tensor[: rollout_buffer.size].cpu().numpy() for tensor in (rollout_buffer.values, rollout_buffer.returns)
        )
        mean_metrics["loss"] = logged_metrics["loss"][-1].item()
        mean_metrics |= clip_ranges | {"explained_variance": explained_variance(predicted_values, returns)}
        for name, mean_value in mean_metrics.items():
            self.logger.record(f"train/{name}", mean_value)
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")

    def _train_minibatch(
        self,
        row_indices: Tensor,
        logged_metrics: dict[str, list[Tensor]],
        clip_range: float,
        clip_range_vf: float | None = None,
    ) -> bool:
        """Take a gradient step on `row_indices` and return true, unless the KL divergence exceeds `1.5 * target_kl`."""
        rollout_buffer = self.rollout_buffer
        obs, action_masks = (
            rollout_buffer.observations.index_select(0, row_indices),
            rollout_buffer.action_masks.index_select(0, row_indices),
        )
        logits, predicted_values = compute_logits_and_values(self.policy, obs)
        prior_log_probs, entropy_weight = None, self.ent_coef
        if self.anchor is not None and self.anchor_coef:
            # The entropy bonus and the KL penalty sum to one divergence from a tempered anchor.
            entropy_weight += self.anchor_coef
            prior_log_probs = compute_log_probs(compute_logits_and_values(self.anchor, obs)[0], action_masks)
            prior_log_probs *= self.anchor_coef / entropy_weight
        log_probs, entropy = compute_log_prob_and_entropy(
            logits, action_masks, rollout_buffer.actions[row_indices], prior_log_probs
        )

        advantages = rollout_buffer.advantages[row_indices]
        if self.normalize_advantage and len(row_indices) > 1:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        log_ratio = log_probs - rollout_buffer.log_probs[row_indices]
        probability_ratio = log_ratio.exp()
        if self.teacher is None:
            clipped_ratio = probability_ratio.clamp(1 - clip_range, 1 + clip_range)
            policy_loss = -torch.min(advantages * probability_ratio, advantages * clipped_ratio).mean()
        elif rollout_buffer.teacher_probs is None:
            policy_loss = -log_probs.mean()
        else:
            teacher_probs = rollout_buffer.teacher_probs.index_select(0, row_indices)
            policy_loss = -(teacher_probs * compute_log_probs(logits, action_masks)).sum(1).mean()
        if clip_range_vf is not None:
            old_values = rollout_buffer.values[row_indices]
            predicted_values = old_values + (predicted_values - old_values).clamp(-clip_range_vf, clip_range_vf)
        value_loss = torch.nn.functional.mse_loss(predicted_values, rollout_buffer.returns[row_indices])
        entropy_loss = -entropy.mean()
        loss = policy_loss + entropy_weight * entropy_loss + self.vf_coef * value_loss

        with torch.no_grad():
            metrics = {
                "policy_gradient_loss" if self.teacher is None else "imitation_loss": policy_loss,
                "value_loss": value_loss,
                "entropy_loss": entropy_loss,
                "loss": loss,
                "approx_kl": (probability_ratio - 1 - log_ratio).mean(),
                "clip_fraction": ((probability_ratio - 1).abs() > clip_range).float().mean(),
            }
        for name, metric in metrics.items():
            logged_metrics[name].append(metric.detach())
        if self.target_kl is not None and metrics["approx_kl"] > 1.5 * self.target_kl:
            return False

        self.policy.optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self.policy.parameters(), self.max_grad_norm, foreach=True)
        self.policy.optimizer.step()
        return True
