"""A common driver API over the five interfaces, so that each test covers all of them."""

import gymnasium
import numpy as np

import raskoll_env as rk
from raskoll_env.core.rules.game_spec import GAME_SPECS


def get_env_id(name):
    return f"raskoll/{name}-v{GAME_SPECS[name].version}"


def choose_legal_actions(masks, step_index):
    """Return a legal action for each mask, as a deterministic function of the mask and `step_index`."""
    masks = np.asarray(masks)
    return (masks * (1 + np.random.default_rng(step_index).random(masks.shape[-1]))).argmax(axis=-1)


class Driver:
    """Drives the first game of an env.

    After `step`, `output` holds everything that the env returned, and `mask` is the next decision's action mask.
    `reward`, `terminated` and `was_illegal` describe the seat that acted.
    """

    step_index = 0
    terminated = False

    def play_steps(self, step_count):
        """Take `step_count` legal steps, resetting finished games, and return the output of each."""
        return [self.play_step() for _ in range(step_count)]

    def play_step(self):
        if self.terminated:
            self.reset()
        self.step(self.choose_legal_action())
        return self.output

    def choose_legal_action(self):
        self.step_index += 1
        return int(choose_legal_actions(self.mask, self.step_index))

    def choose_illegal_action(self):
        return int(np.argmin(self.mask))


class AECDriver(Driver):
    def __init__(self, name, **options):
        self.env = rk.env(name, **options)

    def reset(self, seed=None):
        self.env.reset(seed=seed)
        self._record_output()

    def step(self, action):
        agent = getattr(self.env, "agent_selection", None)
        self.env.step(action)
        self.reward = self.env.rewards[agent]
        self.was_illegal = self.env.infos[agent]["illegal_action"]
        self._record_output()

    def _record_output(self):
        self.output = (*self.env.last(), self.env.state())
        self.mask, self.terminated = self.output[0]["action_mask"], self.output[2]


class ParallelDriver(Driver):
    agent = "player_0"

    def __init__(self, name, **options):
        self.env = rk.parallel_env(name, **options)

    def reset(self, seed=None):
        self.output, self.terminated = self.env.reset(seed=seed), False
        self._record_output()

    def step(self, action):
        self.output = _, rewards, terminated, _, infos = self.env.step({self.agent: action})
        self.reward, self.terminated = rewards[self.agent], terminated[self.agent]
        self.was_illegal = infos[self.agent]["illegal_action"]
        self._record_output()

    def _record_output(self):
        infos = self.output[-1]
        self.agent = f"player_{infos[self.agent]['to_move']}"
        self.mask = infos[self.agent]["action_mask"]


class GymnasiumDriver(Driver):
    def __init__(self, name, opponent="random", **options):
        self.env = gymnasium.make(get_env_id(name), opponent=opponent, **options).unwrapped

    def reset(self, seed=None):
        self.output, self.terminated = self.env.reset(seed=seed), False
        self.mask = self.env.action_masks()

    def step(self, action):
        _, self.reward, self.terminated, _, info = transition = self.env.step(action)
        self.was_illegal, self.mask = info["illegal_action"], self.env.action_masks()
        self.output = (*transition, self.mask)


class _VectorDriverBase(Driver):
    """Drives the first of two games, and takes legal actions in the second."""

    masks = np.ones((2, 1))

    def _build_actions(self, action):
        return [action, choose_legal_actions(self.masks[1], self.step_index)]

    def _record_output(self, step_output):
        self.masks = self.env.action_masks()
        self.output, self.mask = (step_output, self.masks), self.masks[0]


class VectorDriver(_VectorDriverBase):
    def __init__(self, name, opponent="random", **options):
        self.env = gymnasium.make_vec(get_env_id(name), 2, opponent=opponent, autoreset_mode="same_step", **options)

    def reset(self, seed=None):
        self._record_output(self.env.reset(seed=seed))
        self.terminated = False

    def step(self, action):
        _, rewards, terminated, _, info = transition = self.env.step(self._build_actions(action))
        self.reward, self.terminated = rewards[0], terminated[0]
        self.was_illegal = (info["final_info"] if self.terminated else info)["illegal_action"][0]
        self._record_output(transition)


class SB3Driver(_VectorDriverBase):
    def __init__(self, name, opponent="random", **options):
        self.env = rk.sb3_vec_env(name, 2, opponent, **options)

    def reset(self, seed=None):
        if seed is not None:
            self.env.seed(seed)
        self._record_output(self.env.reset())
        self.terminated = False

    def step(self, action):
        _, rewards, terminated, infos = transition = self.env.step(self._build_actions(action))
        self.reward, self.terminated = rewards[0], terminated[0]
        self.was_illegal = infos[0].get("illegal_action", False)
        for info in infos:
            info.get("episode", {}).pop("t", None)  # the clock differs from run to run
        self._record_output(transition)


SINGLE_AGENT_DRIVERS = [GymnasiumDriver, VectorDriver, SB3Driver]
ALL_DRIVERS = [AECDriver, ParallelDriver, *SINGLE_AGENT_DRIVERS]


def start_driver(driver_type, name, seed=0, **options):
    session = driver_type(name, **options)
    session.reset(seed)
    return session


def assert_deep_equal(actual, expected):
    """Assert recursive equality, including inside Gymnasium's object arrays."""
    if isinstance(actual, dict):
        assert actual.keys() == expected.keys()
        for key in actual:
            assert_deep_equal(actual[key], expected[key])
    elif isinstance(actual, list | tuple) or getattr(actual, "dtype", None) == np.dtype(object):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_deep_equal(actual_item, expected_item)
    else:
        assert np.array_equal(actual, expected)
