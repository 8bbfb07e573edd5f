"""What the learners of all algorithms share: progress, snapshots of the weights, and the log."""

import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import matplotlib  # noqa: F401  fail now, not during training, if it or TensorBoard is missing
import numpy as np
import tensorboard  # noqa: F401
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat
from stable_baselines3.common.utils import ConstantSchedule

import raskoll_env as rk
from raskoll_agents.learning.torch_threads import use_torch_threads
from raskoll_agents.learning.user_callbacks import Callbacks, UserCallbacks
from raskoll_agents.training.budget import MAX_STEPS, Progress
from raskoll_agents.training.checkpoints import Checkpoint, NamedArrays
from raskoll_env.core.runtime.threads import MAX_THREADS, count_usable_cores

WARMUP_FRACTION = 0.05  # of a stage; the learning rate then decays linearly to 0
DIVERGENCE_MESSAGE = (
    "training has diverged, so the run stays as it was last saved; pass it as --init "
    "to a new run with a lower learning_rate"
)


class LearnerSetup(NamedTuple):
    """What a run gives to its learner."""

    checkpoint: Checkpoint  # the run's configuration, budget and progress
    slot_rules: Sequence[rk.Rules]
    opponent: rk.Agent | None  # the fixed opponent or sparring partner
    teacher: rk.Agent | None  # the agent to imitate, if the run is in its imitation stage
    device: str
    thread_count: int | None  # of the games and, in PPO, of torch; `None` selects the learner's default
    state_arrays: NamedArrays | None  # the result of `get_state`, if the run is resumed
    initial_network: Any  # the network to fine-tune, if the run is new and has one
    extractor_class: type | None  # the user's features extractor


class BaseLearner(BaseCallback):
    """Owns a model. As that model's callback, it reports progress and stops between updates.

    Attributes:
        uses_all_cores: Whether the default thread count is every usable core, instead of 1.
        progress: The steps, the time and the fraction of the budget used so far.
        thread_count: The thread count of a learner's own workers, and of torch unless the model sets its own.
        snapshots: Weight vectors, by name, that are saved with the state.
    """

    uses_all_cores: ClassVar[bool]

    def __init__(self, setup: LearnerSetup) -> None:
        super().__init__()
        if setup.device == "cuda" and not torch.cuda.is_available():
            raise ValueError("device 'cuda' needs an NVIDIA GPU, and a build of torch for CUDA")
        checkpoint = setup.checkpoint
        self.progress, self._budget = checkpoint.progress, checkpoint.budget
        self.thread_count = setup.thread_count or (min(count_usable_cores(), MAX_THREADS) if self.uses_all_cores else 1)
        self.snapshots: dict[str, torch.Tensor] = {}
        # The step count gives a resumed run new games. Stable-Baselines3 takes only 32 bits.
        self._seed = int(np.random.SeedSequence([checkpoint.plan.seed, self.progress.steps]).generate_state(1)[0])

    @abstractmethod
    def keeps_best_weights(self, has_curve: bool) -> bool:
        """Return whether the run's agent is the best that it has evaluated, instead of the latest."""

    @abstractmethod
    def copy_weights(self) -> torch.Tensor:
        """Return the current weights as one vector."""

    @abstractmethod
    def export_network(self, weights: torch.Tensor | None = None) -> rk.Agent:
        """Return the agent with the current weights, or with `weights`. It runs without torch."""

    @abstractmethod
    def save_agent(self, directory: Path, weights: torch.Tensor | None, *metadata: Any) -> None:
        """Write the agent of `export_network`. `metadata` is its base ruleset, training summary and varied rules."""

    @abstractmethod
    def get_state(self) -> NamedArrays:
        """Return the arrays of a checkpoint. They omit the games in progress and the optimizer's momentum."""

    @abstractmethod
    def has_diverged(self) -> bool:
        """Return whether the weights are no longer usable."""

    @abstractmethod
    def _run_stages(self) -> None:
        """Train with `_learn_stage` until the budget is used, or a user's callback stops the run."""

    def _learn_stage(self) -> None:
        self.model.learn(MAX_STEPS, [self, self._user_callbacks], reset_num_timesteps=False)

    def _set_learning_rate(self, peak_learning_rate: float, stage_fraction: float) -> None:
        """Set the rate of the next update. A schedule that read this learner would make `model.save` pickle it."""
        self.model.lr_schedule = ConstantSchedule(compute_learning_rate(peak_learning_rate, stage_fraction))

    def restore_snapshots(self, state_arrays: NamedArrays, snapshot_names: Iterable[str]) -> None:
        """Set `snapshots` to the weight vectors with these `snapshot_names` in `state_arrays`."""
        self.snapshots = {name: self._read_weights(state_arrays, name) for name in snapshot_names}

    def _read_weights(self, state_arrays: NamedArrays, array_name: str) -> torch.Tensor:
        current_weights = self.copy_weights()
        if state_arrays[array_name].shape != current_weights.shape:
            raise ValueError(f"the checkpoint's {array_name} is damaged, or the network's layers have changed")
        return torch.tensor(state_arrays[array_name]).to(current_weights)

    def log_scalars(self, scalars: Mapping[str, float]) -> None:
        """Add `scalars` to the TensorBoard log. Call it only during `learn`."""
        for name, value in scalars.items():
            self.model.logger.record(name, value)

    def learn(self, log_directory: Path, on_update: Callable[[Progress], None], callback: Callbacks = ()) -> None:
        """Train for the rest of the budget with the user's `callback`, and call `on_update` after each update."""
        self._user_callbacks = UserCallbacks.from_argument(callback)
        self._start_time, self._on_update = time.monotonic() - self.progress.seconds, on_update
        self.model.num_timesteps = self.progress.steps
        logger = Logger(str(log_directory), [TensorBoardOutputFormat(str(log_directory))])
        with closing(logger), use_torch_threads(self.thread_count):
            self.model.set_logger(logger)
            self._run_stages()
            logger.dump(self.model.num_timesteps)
            self._user_callbacks.finish_training()

    def _measure_progress(self) -> Progress:
        step_count, elapsed_seconds = self.model.num_timesteps, time.monotonic() - self._start_time
        budget_fraction = min(1.0, self._budget.compute_fraction_used(step_count, elapsed_seconds))
        return Progress(budget_fraction, step_count, elapsed_seconds, self.progress.imitating)


def compute_learning_rate(peak_learning_rate: float, stage_fraction: float) -> float:
    """Return the learning rate after `stage_fraction` of a stage: a linear warm-up, then a linear decay to 0."""
    return peak_learning_rate * min(1 - stage_fraction, 0.1 + stage_fraction / WARMUP_FRACTION)
