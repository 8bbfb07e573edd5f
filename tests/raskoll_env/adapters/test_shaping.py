"""The discounted sum of an episode's shaping terms equals minus the weighted initial potential."""

from functools import partial

import numpy as np
import pytest

import raskoll_env as rk
from tests.raskoll_env.adapters.drivers import (
    SINGLE_AGENT_DRIVERS,
    AECDriver,
    GymnasiumDriver,
    ParallelDriver,
    start_driver,
)

SHAPING_WEIGHT, DISCOUNT_FACTOR = 0.5, 0.98
SHAPING_OPTIONS = {"shaping": SHAPING_WEIGHT, "gamma": DISCOUNT_FACTOR}


def assert_telescopes(shaped_rewards, unshaped_rewards, first_potential):
    shaping_terms = np.array(shaped_rewards) - np.array(unshaped_rewards)
    assert np.any(shaping_terms[:-1])
    discounted_sum = DISCOUNT_FACTOR ** np.arange(len(shaping_terms)) @ shaping_terms
    assert discounted_sum == pytest.approx(-SHAPING_WEIGHT * first_potential, abs=1e-4)


def collect_episode_rewards(session, get_reward):
    rewards = []
    while not session.terminated:
        session.play_step()
        rewards.append(get_reward(session))
    return rewards


def get_seat_rewards(session):
    return list((session.env.rewards if isinstance(session, AECDriver) else session.output[1]).values())


@pytest.mark.parametrize("driver_type", [AECDriver, ParallelDriver])
def test_shaping_telescopes_for_every_seat(game_name, driver_type):
    shaped_session, unshaped_session = (
        start_driver(driver_type, game_name, **SHAPING_OPTIONS),
        start_driver(driver_type, game_name),
    )
    for session in (shaped_session, unshaped_session):  # random play may leave the sides level throughout
        session.choose_legal_action = partial(session.env.game.ask, "scripted")
        session.play_steps(20)
    potential = shaped_session.env.game.estimate()
    rewards = [collect_episode_rewards(session, get_seat_rewards) for session in (shaped_session, unshaped_session)]
    assert_telescopes(*rewards, potential)
    assert list(shaped_session.env.game.returns) == rewards[1][-1]


@pytest.mark.parametrize("driver_type", SINGLE_AGENT_DRIVERS)
def test_shaping_telescopes_over_learner_decisions(game_name, driver_type):
    first_session = start_driver(GymnasiumDriver, game_name)
    potential = first_session.env.game.estimate()[first_session.output[1]["seat"]]
    sessions = start_driver(driver_type, game_name, **SHAPING_OPTIONS), start_driver(driver_type, game_name)
    rewards = [collect_episode_rewards(session, lambda session: session.reward) for session in sessions]
    assert_telescopes(*rewards, potential)


def test_shaping_telescopes_across_batch_autoresets(game_name):
    shaped_batch, unshaped_batch = rk.Batch(game_name, 1, **SHAPING_OPTIONS), rk.Batch(game_name, 1)
    for _ in range(2):
        potential, rewards = unshaped_batch.game(0).estimate(), []
        while not rewards or not unshaped_batch.done[0]:
            actions = unshaped_batch.scripted()
            shaped_batch.step(actions)
            unshaped_batch.step(actions)
            rewards.append([shaped_batch.rewards[0].copy(), unshaped_batch.rewards[0].copy()])
        assert_telescopes(*zip(*rewards, strict=True), potential)


@pytest.mark.filterwarnings("ignore:Action .* is illegal here")
def test_forfeit_zeroes_potential_and_preserves_result(game_name):
    session = start_driver(GymnasiumDriver, game_name, **SHAPING_OPTIONS)
    session.play_steps(40)
    potential = session.env.game.estimate()[session.output[4]["seat"]]
    session.step(session.choose_illegal_action())
    assert session.reward == pytest.approx(-1 - SHAPING_WEIGHT * potential)
    assert session.output[4]["result"] == -1
