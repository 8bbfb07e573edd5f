"""The `task` argument of a benchmarked algorithm."""

import multiprocessing
import os
from typing import TYPE_CHECKING, Any

import gymnasium

import raskoll_env as rk
from raskoll_env.core.rules.variants import expand_variants
from raskoll_env.core.validation import arguments
from raskoll_env.tasks import Task
from raskoll_experiments.benchmark.meter import Meter
from raskoll_experiments.jobs import seed_for

if TYPE_CHECKING:
    from raskoll_env.adapters.sb3 import RaskollVecEnv


class TrainingTask:
    """A task's training envs and budget, for one run of an algorithm.

    Each env is seeded from the run's seed and the number of envs made before it. The same run therefore plays the
    same games, and two envs of one run play different games. An explicit seed takes precedence.

    Attributes:
        name: The task's name.
        id: The task's Gymnasium id.
        game: The game's name.
        rules: The training rules.
        vary: The values that each varied rule key takes in training.
        track: `"versus"` or `"self_play"`.
        budget: The number of decisions that the run may simulate.
    """

    def __init__(self, task: Task, track: str, budget: int, seed: int, meter: Meter) -> None:
        self.name, self.id, self.game = task.name, task.id, task.game
        self.rules, self.vary = rk.load_rules(task.game, task.rules), task.vary
        self.track, self.budget = track, budget
        self._env_options, self._seed, self._meter = task.env_options, seed, meter
        self._env_count, self._process_id = 0, os.getpid()

    @property
    def steps(self) -> int:
        """The number of decisions that have been counted against the budget."""
        return self._meter.step_count

    def make_env(self, **env_options: Any) -> gymnasium.Env[Any, Any]:
        """Return a seeded Gymnasium env of the learner's seat. `env_options` go to `gymnasium.make`."""
        return self._seed_gymnasium_env(gymnasium.make(self.id, **env_options))  # type: ignore[no-any-return]

    def make_vec(self, num_envs: int, **env_options: Any) -> Any:
        """Return a seeded Gymnasium vector env of `num_envs` games. `env_options` go to `gymnasium.make_vec`."""
        return self._seed_gymnasium_env(gymnasium.make_vec(self.id, num_envs, **env_options))

    def sb3_vec_env(self, num_envs: int, **env_options: Any) -> "RaskollVecEnv":
        """Return a seeded Stable-Baselines3 `VecEnv` of `num_envs` games. `env_options` go to `rk.sb3_vec_env`."""
        return rk.sb3_vec_env(num_envs=num_envs, **{**self._env_options, "seed": self._take_seed(), **env_options})

    def batch(self, num_envs: int, **env_options: Any) -> rk.Batch:
        """Return a seeded `Batch` of `num_envs` games, in which the caller plays every seat.

        The slots cycle through the training variants of the rules. `env_options` go to `rk.Batch`.
        """
        rule_variants = expand_variants(self.game, self.rules, self.vary)
        slot_rules = [rule_variants[slot % len(rule_variants)] for slot in range(num_envs)]
        return rk.Batch(self.game, num_envs, slot_rules, **{"seed": self._take_seed(), **env_options})

    def declare(self, *, steps: int = 0, shaping: bool = False, imitation: bool = False) -> None:
        """Record what the meter cannot observe.

        Args:
            steps: Decisions simulated on a GPU or in other processes, which count against the budget.
            shaping: Whether the algorithm uses rewards of its own.
            imitation: Whether the algorithm starts from existing weights or data.
        """
        self._meter.add_steps(arguments.validate_integer(steps, "steps", 0, 2**62))
        self._meter.uses_shaping |= shaping
        self._meter.uses_imitation |= imitation

    def _take_seed(self) -> int:
        env_index, self._env_count = self._env_count, self._env_count + 1
        if os.getpid() != self._process_id:  # each worker of a subprocess vector env has a copy of the counter
            return seed_for(self._seed, env_index, multiprocessing.current_process().name)
        return seed_for(self._seed, env_index) if env_index else self._seed

    def _seed_gymnasium_env(self, env: Any) -> Any:
        # Gymnasium's own vector envs use `seed + i`, so consecutive run seeds would overlap without the hash.
        seed = seed_for(self._take_seed(), "gymnasium")
        env.action_space.seed(seed)
        with self._meter.pause():  # the opponents' opening moves are not a use of the env
            env.reset(seed=seed)
        return env
