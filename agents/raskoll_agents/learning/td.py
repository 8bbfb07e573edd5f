"""`ExpectimaxTD`: value learning by self-play, as a Stable-Baselines3 algorithm."""

import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from typing import Any, Self

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.type_aliases import MaybeCallback, Schedule
from stable_baselines3.common.utils import configure_logger

import raskoll_env as rk
from raskoll_agents.learning.td_rollouts import Samples, SelfPlayShard
from raskoll_agents.learning.torch_threads import use_torch_threads
from raskoll_agents.learning.value_model import ModelEvaluator, ValueModel
from raskoll_agents.training.config import TdHyperparameters
from raskoll_agents.value.agent import ValueAgent
from raskoll_agents.value.inputs import InputSpace
from raskoll_env.core.validation.memory import check_memory

SHARD_COUNT = 8  # of a run, unless its rules have several shapes. The thread count does not affect it.
MIN_SHARD_SIZE = 128
ROLLOUT_COPY_COUNT = 4  # of each sample's inputs, while the shards' arrays are stacked and joined
ADAM_BETAS = (0.9, 0.995)


class ExpectimaxTD(BaseAlgorithm):
    """TD(λ) on afterstates, with backups that are exact expectations over the dice, as in TD-Gammon.

    It learns from the games' results alone. It steps the simulator itself, so it takes a game and no env, and it calls
    a callback's `on_step` once for each rollout.

    Args:
        game: The game's name.
        slot_rules: The rules of each of `settings.num_envs` games. Their spaces may differ in shape.
        settings: The hyperparameters.
        learning_rate: A schedule that replaces `settings.learning_rate`.
        opponent: An agent for all but one seat of each game, or `None` for self-play.
        first_features: Dense inputs to put first, so that `policy.load_network` takes a network that has them.
        threads: The number of threads that play. Torch uses one, so the result does not depend on this.
        seed: The seed of the games and of the initial weights.
        device: Where the network trains and evaluates successors. The games always run on the CPU.
        tensorboard_log: The directory of the TensorBoard log, if any.
        verbose: 1 prints the log to standard output.
    """

    policy: Any  # a `ValueModel`

    def __init__(
        self,
        game: str,
        slot_rules: Sequence[rk.Rules],
        settings: TdHyperparameters,
        learning_rate: Schedule | None = None,
        opponent: rk.Agent | None = None,
        first_features: Sequence[str] = (),
        threads: int = 1,
        seed: int = 0,
        device: str = "cpu",
        tensorboard_log: str | None = None,
        verbose: int = 0,
    ) -> None:
        policy_class: Any = ValueModel
        learning_rate_schedule = learning_rate or settings.learning_rate
        super().__init__(
            policy_class, None, learning_rate_schedule, None, 100, tensorboard_log, verbose, device, seed=seed
        )
        self.settings, self.n_envs = settings, len(slot_rules)
        # A user's agent may not be safe to call from several threads.
        self._thread_count = threads if opponent is None or isinstance(opponent, ValueAgent) else 1
        self._rng = np.random.default_rng(seed)
        self._shards = [
            SelfPlayShard(game, rules, int(self._rng.integers(2**63)), settings, opponent)
            for rules in _split_by_shape(slot_rules)
        ]
        self._first_features = first_features
        self._setup_model()

    def _setup_model(self) -> None:
        self._setup_lr_schedule()
        rulesets = [shard.engine.ruleset for shard in self._shards]
        input_space = InputSpace.from_rulesets(rulesets, self._first_features)
        initial_input_rows = [
            shard.widen_rows(input_space, shard.encode_positions(input_space, shard.engine.player.astype(np.int64))[0])
            for shard in self._shards
        ]
        rollout_bytes = ROLLOUT_COPY_COUNT * self.settings.n_steps * sum(rows.nbytes for rows in initial_input_rows)
        check_memory(rollout_bytes, "a rollout", "lower num_envs or n_steps")
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            self.policy = ValueModel(input_space, self.settings.hidden, rulesets).to(self.device)
        if not input_space.is_sparse:
            dense_rows = np.concatenate([rows.reshape(-1, input_space.count - 1) for rows in initial_input_rows])
            self.policy.means[1:] = torch.from_numpy(dense_rows.mean(axis=0))
        self.optimizer = torch.optim.Adam(self.policy.parameters(), self.lr_schedule(1), ADAM_BETAS, fused=True)

    def export_agent(self) -> ValueAgent:
        """Return an agent over a copy of the current weights. It runs without torch."""
        return ValueAgent(self.policy.export_network(), self.settings.min_probability)

    def learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int = 1,
        tb_log_name: str = "ExpectimaxTD",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        """Alternate rollouts and updates for `total_timesteps` decisions, or until a callback returns `False`."""
        self.num_timesteps = 0 if reset_num_timesteps else self.num_timesteps
        self._total_timesteps = self.num_timesteps + total_timesteps
        self._num_timesteps_at_start, self.start_time = self.num_timesteps, time.time_ns()
        if not self._custom_logger:
            self._logger = configure_logger(self.verbose, self.tensorboard_log, tb_log_name, reset_num_timesteps)
        callback = self._init_callback(callback, progress_bar)
        callback.on_training_start(locals(), globals())
        # Torch's threads spin at each barrier, which makes training several times slower when a core is shared.
        with ThreadPoolExecutor(self._thread_count) as thread_pool, use_torch_threads(1):
            while self.num_timesteps < self._total_timesteps:
                callback.on_rollout_start()
                samples = self._collect_samples(thread_pool)
                callback.on_rollout_end()
                self._update_current_progress_remaining(self.num_timesteps, self._total_timesteps)
                self.train(samples)
                self.num_timesteps += self.n_envs * self.settings.n_steps
                is_continuing = callback.on_step()
                if self._n_updates % log_interval == 0:
                    self.dump_logs()
                if not is_continuing:
                    break
        callback.on_training_end()
        return self

    def _collect_samples(self, thread_pool: ThreadPoolExecutor) -> Samples:
        evaluator = self.policy.export_network() if self.device.type == "cpu" else ModelEvaluator(self.policy)
        shard_samples = list(thread_pool.map(lambda shard: shard.collect_samples(evaluator), self._shards))
        max_column_count = max(samples.rows.shape[1] for samples in shard_samples)  # teams and player counts differ
        shard_samples = [
            samples._replace(rows=np.pad(samples.rows, [(0, 0), (0, max_column_count - samples.rows.shape[1])]))
            for samples in shard_samples
        ]
        return Samples._make(map(np.concatenate, zip(*shard_samples, strict=True)))

    def train(self, samples: Samples) -> None:
        """Minimize the cross-entropy to the targets of `samples`, for `n_epochs` passes."""
        self._update_learning_rate(self.optimizer)
        self._n_updates += 1
        if not len(samples.rows):
            return
        input_rows, targets, player_counts = (torch.from_numpy(array).to(self.device) for array in samples)
        max_player_count = max(shard.engine.ruleset.player_count for shard in self._shards)
        is_present = torch.arange(max_player_count, device=self.device) < player_counts[:, None]
        targets = targets[:, :max_player_count]
        losses = []
        for _ in range(self.settings.n_epochs):
            shuffled_rows = torch.from_numpy(self._rng.permutation(len(input_rows))).to(self.device)
            for minibatch_rows in shuffled_rows.tensor_split(max(len(input_rows) // self.settings.batch_size, 1)):
                logits = self.policy(input_rows[minibatch_rows], is_present[minibatch_rows])
                loss = torch.nn.functional.cross_entropy(logits, targets[minibatch_rows])
                self.optimizer.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                self.optimizer.step()
                losses.append(loss.detach())
        entropy = torch.special.entr(targets).sum(dim=1).mean()
        self.logger.record("train/kl_divergence", (torch.stack(losses).mean() - entropy).item())
        self.logger.record("train/target_entropy", entropy.item())

    def dump_logs(self) -> None:
        """Write the recorded values, with the totals and the speed."""
        elapsed_seconds = max(time.time_ns() - self.start_time, 1) / 1e9
        self.logger.record("time/fps", int((self.num_timesteps - self._num_timesteps_at_start) / elapsed_seconds))
        self.logger.record("time/total_timesteps", self.num_timesteps, exclude="tensorboard")
        self.logger.record("rollout/games", sum(shard.finished_count for shard in self._shards))
        self.logger.dump(self.num_timesteps)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_shards"]

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        return ["policy", "optimizer"], []


def _split_by_shape(slot_rules: Sequence[rk.Rules]) -> list[tuple[rk.Rules, ...]]:
    """Return the rules of each shard, the largest shards first so that the threads finish together."""
    rules_by_shape: defaultdict[str, list[rk.Rules]] = defaultdict(list)
    for rules in slot_rules:
        rules_by_shape[repr([getattr(rules, key) for key in rules.get_shape_keys()])].append(rules)
    max_shard_size = max(MIN_SHARD_SIZE, -(-len(slot_rules) // SHARD_COUNT))
    shards = (
        shard for same_shape_rules in rules_by_shape.values() for shard in batched(same_shape_rules, max_shard_size)
    )
    return sorted(shards, key=len, reverse=True)
