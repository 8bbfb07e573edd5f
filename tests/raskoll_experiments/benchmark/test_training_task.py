"""Seeding of the envs that a benchmarked algorithm makes."""

import numpy as np
import pytest

import raskoll_env as rk
from raskoll_experiments.benchmark import TrainingTask
from raskoll_experiments.benchmark.meter import Meter


def build_task(seed):
    task = rk.TASKS["three_a_side"]  # the dice deploy the teams, so the first observation identifies the game
    return TrainingTask(task, "versus", task.budget, seed, Meter(task.game, True))


OBSERVE_NEW_ENV = {
    "make_env": lambda task: task.make_env().reset()[0],
    "make_vec": lambda task: task.make_vec(2).reset()[0],
    "make_vec_sync": lambda task: task.make_vec(2, vectorization_mode="sync").reset()[0],
    "sb3_vec_env": lambda task: task.sb3_vec_env(2).reset(),
    "batch": lambda task: task.batch(2).obs.copy(),
}


@pytest.mark.parametrize("observe_new_env", OBSERVE_NEW_ENV.values(), ids=OBSERVE_NEW_ENV)
def test_envs_repeat_with_the_run_seed_and_differ_from_each_other(observe_new_env):
    def observe_two_envs(seed):
        task = build_task(seed)
        return [row.tobytes() for _ in range(2) for row in np.atleast_2d(observe_new_env(task))]

    first_run, other_run = observe_two_envs(0), observe_two_envs(1)
    assert first_run == observe_two_envs(0)
    assert len({*first_run, *other_run}) == 2 * len(first_run)


def test_action_space_samples_repeat_with_the_run_seed():
    first_sample, second_sample = (build_task(0).make_vec(16).action_space.sample() for _ in range(2))
    assert first_sample.tolist() == second_sample.tolist()
