"""Compares the throughput and sample efficiency of `FastMaskablePPO` and sb3-contrib's MaskablePPO.

    python -m benchmarks.training

Each trains in Pit Brawl against `random`, with the same network and hyperparameters. Times are CPU time on one thread.
"""

import time
from functools import partial
from statistics import fmean
from typing import Any

import torch
from sb3_contrib import MaskablePPO

import raskoll_env as rk
from raskoll_agents.learning import FastMaskablePPO

LEARNERS: dict[str, Any] = {
    "stock": MaskablePPO,
    "float32": partial(FastMaskablePPO, bfloat16=False),
    "bfloat16": partial(FastMaskablePPO, bfloat16=True),
}
NUM_ENVS, ROLLOUT_STEPS, GAMMA = 256, 64, 0.99
TIMED_ROLLOUTS, REPEATS = 2, 2
TRAINING_ROLLOUTS, SEED_COUNT = 20, 4


def create_model(learner: str, width: int, batch_size: int, epochs: int, seed: int = 0) -> MaskablePPO:
    """Return an untrained model of `LEARNERS[learner]`, with two hidden layers of `width` units."""
    model: MaskablePPO = LEARNERS[learner](
        "MlpPolicy",
        rk.sb3_vec_env("pit_brawl", NUM_ENVS, "random", shaping=3.0, gamma=GAMMA),
        learning_rate=2e-3,
        n_steps=ROLLOUT_STEPS,
        batch_size=batch_size,
        n_epochs=epochs,
        gamma=GAMMA,
        stats_window_size=2 * NUM_ENVS,
        policy_kwargs={"net_arch": [width, width]},
        seed=seed,
        device="cpu",
    )
    return model


def measure_step_rate(model: MaskablePPO) -> float:
    """Train `model` for `TIMED_ROLLOUTS` rollouts, and return its steps per CPU second."""
    step_count, start_time = TIMED_ROLLOUTS * NUM_ENVS * ROLLOUT_STEPS, time.process_time()
    model.learn(step_count, reset_num_timesteps=False)
    return step_count / (time.process_time() - start_time)


def measure_mean_return(learner: str, seed: int) -> float:
    """Train a new model for `TRAINING_ROLLOUTS` rollouts, and return the mean return of its latest episodes."""
    model = create_model(learner, 64, 1024, 2, seed).learn(TRAINING_ROLLOUTS * NUM_ENVS * ROLLOUT_STEPS)
    return fmean(episode["r"] for episode in model.ep_info_buffer or ())


def main() -> None:
    """Print each learner's throughput under four configurations, then its mean return."""
    torch.set_num_threads(1)
    for width, batch_size, epochs in ((64, 4096, 1), (64, 4096, 4), (128, 1024, 2), (256, 4096, 4)):
        models = {name: create_model(name, width, batch_size, epochs).learn(1) for name in LEARNERS}
        timings = [{name: measure_step_rate(model) for name, model in models.items()} for _ in range(REPEATS)]
        best_rates = {name: max(timing[name] for timing in timings) for name in models}
        rates = [
            f"{name} {step_rate:,.0f} ({step_rate / best_rates['stock']:.1f}x)"
            for name, step_rate in best_rates.items()
        ]
        print(f"{width}, {width}; {batch_size} x {epochs}:", "; ".join(rates), flush=True)
    for name in LEARNERS:
        returns = [measure_mean_return(name, seed) for seed in range(SEED_COUNT)]
        seed_returns = ", ".join(f"{seed_return:.2f}" for seed_return in returns)
        print(f"{name}: a mean return of {fmean(returns):.2f} ({seed_returns})", flush=True)


if __name__ == "__main__":
    main()
