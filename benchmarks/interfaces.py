"""Workloads that play games through each of Raskoll's interfaces."""

import json
import random
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

import gymnasium
import numba
import numpy as np
from numpy.typing import NDArray

import raskoll_env as rk
from raskoll_env.core.rules.game_spec import get_spec

type Workload = Iterator[tuple[int, int]]
"""An endless generator that plays games, and periodically yields `(step_count, finished_game_count)`."""

INITIAL_STATE_COUNT = 128  # states that are generated in advance, from which a batch of any size starts
WARMUP_STEP_COUNT = 300


@cache
def _generate_midgame_states(game: str, scripted: bool, rules_json: str) -> rk.States:
    """Return states from every stage of a game, so that a timing does not cover only the opening."""
    batch = rk.Batch(game, INITIAL_STATE_COUNT, json.loads(rules_json))
    choose_actions = batch.scripted if scripted else batch.sample
    step_count = 0
    while not batch.done[0]:
        batch.step(choose_actions())
        step_count += 1
    # Restart each slot at a random step within the length of one game.
    restart_steps = np.random.default_rng(0).integers(step_count, size=INITIAL_STATE_COUNT)
    for step in range(step_count):
        batch.reset(restart_steps == step)
        batch.step(choose_actions())
    return batch.states()


def create_midgame_batch(
    game: str, num_envs: int, scripted: bool, threads: int = 1, rules: Any = None, observation: str = "vector"
) -> rk.Batch:
    """Return a batch of states from every stage of random games, or of the scripted bot's if `scripted` is true."""
    batch = rk.Batch(game, num_envs, rules, threads=threads, observation=observation)
    initial_states = _generate_midgame_states(game, scripted, json.dumps(rules))
    batch.load(initial_states[np.arange(num_envs) % INITIAL_STATE_COUNT], fork=True)
    return batch


def list_midgame_games(game: str, rules: Any = None) -> list[rk.Game]:
    """Return positions from every stage of the scripted bot's games."""
    batch = create_midgame_batch(game, INITIAL_STATE_COUNT, scripted=True, rules=rules)
    return [batch.game(slot) for slot in range(len(batch))]


def run_batch(game: str, num_envs: int, scripted: bool = False, **options: Any) -> Workload:
    """Step a `Batch` with random actions, or those of the scripted bot. `options` are `create_midgame_batch`'s."""
    batch = create_midgame_batch(game, num_envs, scripted, **options)
    choose_actions = batch.scripted if scripted else batch.sample
    while True:
        batch.step(choose_actions())
        yield num_envs, int(np.count_nonzero(batch.done))


def run_aec_loop(env: Any) -> Workload:
    """Play random games in any AEC `env`. The `step(None)` calls of terminated agents are timed but not counted."""
    env.reset(seed=0)
    while True:
        step_count = 0
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                env.step(random.choice(observation["action_mask"].nonzero()[0]))
                step_count += 1
        env.reset()
        yield step_count, 1


def run_aec_env(game: str) -> Workload:
    """Play random games in the PettingZoo AEC env."""
    return run_aec_loop(rk.env(game))


def run_parallel_env(game: str) -> Workload:
    """Play random games in the PettingZoo Parallel env."""
    env = rk.parallel_env(game)
    while True:
        (observations, infos), step_count = env.reset(), 0
        while env.agents:
            agent = env.agents[infos[env.agents[0]]["to_move"]]
            action = random.choice(observations[agent]["action_mask"].nonzero()[0])
            observations, _, _, _, infos = env.step({agent: action})
            step_count += 1
        yield step_count, 1


def get_gym_id(game: str) -> str:
    """Return the Gymnasium id of the current version of `game`."""
    return f"raskoll/{game}-v{get_spec(game).version}"


def _get_seat_count(game: str) -> int:
    """Return the mean number of decisions per learner step, which is the seat count as the learner's seat is random."""
    return rk.load_rules(game).seats


def run_gym_env(game: str) -> Workload:
    """Play random games against `random` in the Gymnasium env."""
    env, seat_count = gymnasium.make(get_gym_id(game), opponent="random"), _get_seat_count(game)
    while True:
        info, step_count, terminated = env.reset()[1], 0, False
        while not terminated:
            _, _, terminated, _, info = env.step(random.choice(info["action_mask"].nonzero()[0]))
            step_count += 1
        yield step_count * seat_count, 1


@numba.njit  # type: ignore[untyped-decorator]
def _sample_legal_actions(masks: NDArray[Any]) -> NDArray[np.int64]:
    """Return a uniformly random legal action for each row of `masks`. NumPy would take longer than the env step."""
    actions = np.zeros(len(masks), np.int64)
    legal_actions = np.empty(masks.shape[1] + 1, np.int64)
    for row in range(len(masks)):
        legal_count = 0
        for action in range(masks.shape[1]):
            legal_actions[legal_count] = action
            legal_count += masks[row, action]
        actions[row] = legal_actions[int(np.random.random() * legal_count)]
    return actions


def skip_warmup(workload: Workload) -> Workload:
    """Return `workload` without its first `WARMUP_STEP_COUNT` items."""
    return islice(workload, WARMUP_STEP_COUNT, None)


def run_vector_steps(envs: Any, decisions_per_step: int = 1) -> Workload:
    """Play randomly in the Gymnasium vector env `envs`, counting `decisions_per_step` for each of the learner's."""
    info = envs.reset(seed=0)[1]
    while True:
        _, _, terminations, _, info = envs.step(_sample_legal_actions(info["action_mask"]))
        yield envs.num_envs * decisions_per_step, int(np.count_nonzero(terminations))


def run_default_vector_env(game: str, num_envs: int) -> Workload:
    """Play randomly in `gymnasium.make_vec` with its defaults, counting only the learner's steps."""
    return skip_warmup(run_vector_steps(gymnasium.make_vec(get_gym_id(game), num_envs)))


def run_gym_vector_env(game: str, num_envs: int) -> Workload:
    """Play random games against `random` in the Gymnasium vector env."""
    envs = gymnasium.make_vec(get_gym_id(game), num_envs, opponent="random", autoreset_mode="SameStep")
    return skip_warmup(run_vector_steps(envs, _get_seat_count(game)))


def run_sb3_vec_env(game: str, num_envs: int, opponent: str) -> Workload:
    """Play random games against `opponent` in the Stable-Baselines3 `VecEnv`."""

    def run_steps() -> Workload:
        seat_count = _get_seat_count(game)
        envs.reset()
        while True:
            dones = envs.step(_sample_legal_actions(envs.action_masks()))[2]
            yield num_envs * seat_count, int(np.count_nonzero(dones))

    envs = rk.sb3_vec_env(game, num_envs, opponent)
    return skip_warmup(run_steps())


def run_copy_and_step(game: str) -> Workload:
    """Repeat each step of a recorded game on a copy of its position, as a tree search does."""
    recorded_game, transitions = rk.Game(game, seed=0), []
    while not recorded_game.done:
        transitions.append((recorded_game.copy(), recorded_game.ask("random")))
        recorded_game.step(transitions[-1][1])
    while True:
        for position, action in transitions:
            position.copy().step(action)
        yield len(transitions), 1
