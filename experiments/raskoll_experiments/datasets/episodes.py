"""Collection of an agent's episodes, in batches of bounded memory."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from raskoll_env.adapters.single_agent import SingleAgentGames
from raskoll_env.core.kernel.dice import derive_stream, mix_bits
from raskoll_env.core.kernel.legal_actions import IDLE_ACTION
from raskoll_env.core.runtime.agents import Agent, request_actions
from raskoll_env.core.runtime.engine import Float32Array, Int8Array
from raskoll_env.core.validation.arguments import Int64Array

FIRST_BATCH_SIZE = 16  # games, which measure the mean episode length
MAX_BATCH_SIZE = 1024
BATCH_BYTES = 64 * 2**20  # the target size of a batch's int8 observations and masks


class Episode(NamedTuple):
    """One game from one seat, with `T` decisions.

    Attributes:
        seed: The seed with which `env.reset` starts the same game.
        seat: The agent's seat.
        features: Observations, `(T + 1, feature_count)` float32.
        masks: Legal actions, `(T + 1, action_count)` int8.
        actions: The agent's actions, `(T,)` int64.
        final_reward: The agent's return, from -1 to 1.
        win_share: The agent's share of the win, from 0 to 1.
    """

    seed: int
    seat: int
    features: Float32Array
    masks: Int8Array
    actions: Int64Array
    final_reward: float
    win_share: float


class _BatchStep(NamedTuple):
    """One time step of a batch, with a row for each game that has reached that step."""

    slot_indices: Int64Array
    observations: Int8Array
    masks: Int8Array
    actions: Int64Array


def collect_episodes(envs: SingleAgentGames, agent: Agent, total_episode_count: int, seed: int) -> Iterator[Episode]:
    """Yield `total_episode_count` episodes of `agent` in `envs`. Their seeds make them independent of batch size."""
    row_bytes = envs.engine.ruleset.size + envs.engine.ruleset.action_count
    episode_count, row_count, batch_size = 0, 0, FIRST_BATCH_SIZE
    while episode_count < total_episode_count:
        episode_indices: Any = episode_count + np.arange(
            min(batch_size, len(envs.engine), total_episode_count - episode_count)
        )
        seed_stream: Any = np.array([seed], np.uint64)
        seeds = np.asarray(derive_stream(seed_stream, episode_indices) >> np.uint64(11))  # JSON readers keep 53 bits
        for episode in _collect_batch(envs, agent, seeds):
            episode_count, row_count = episode_count + 1, row_count + len(episode.masks)
            yield episode
        batch_size = max(1, BATCH_BYTES * episode_count // (row_count * row_bytes))


def _collect_batch(envs: SingleAgentGames, agent: Agent, seeds: NDArray[np.uint64]) -> Iterator[Episode]:
    """Play one game for each seed, and regroup the rows from time-major to episode-major order."""
    engine = envs.engine
    slot_indices = engine.all_slots[: len(seeds)]
    envs.reseed([*seeds.tolist(), *[None] * (len(engine) - len(seeds))], slot_indices)
    envs.restart(slot_indices)
    batch_steps = _play_batch(envs, agent, slot_indices, mix_bits(seeds))  # type: ignore[arg-type]

    end_rows = np.cumsum(
        episode_lengths := np.bincount(np.concatenate([batch_step.slot_indices for batch_step in batch_steps]))
    )
    first_rows = end_rows - episode_lengths
    observations = np.empty((end_rows[-1], engine.ruleset.size), np.int8)
    masks = np.empty((end_rows[-1], engine.ruleset.action_count), np.int8)
    actions = np.empty(end_rows[-1], np.int64)
    while batch_steps:
        batch_step = batch_steps.pop()
        step_rows = first_rows[batch_step.slot_indices] + len(batch_steps)
        observations[step_rows], masks[step_rows], actions[step_rows] = (
            batch_step.observations,
            batch_step.masks,
            batch_step.actions,
        )

    for slot, win_share in enumerate(envs.compute_win_shares(slot_indices).tolist()):
        episode_rows = slice(first_rows[slot], end_rows[slot])
        yield Episode(
            seed=int(seeds[slot]),
            seat=int(envs.seats[slot]),
            features=engine.compute_features(observations[episode_rows]),
            masks=masks[episode_rows].copy(),  # a view would keep the whole batch in memory
            actions=actions[episode_rows][:-1].copy(),
            final_reward=float(envs.results[slot]),
            win_share=win_share,
        )


def _play_batch(
    envs: SingleAgentGames, agent: Agent, slot_indices: Int64Array, agent_rngs: NDArray[np.uint64]
) -> list[_BatchStep]:
    engine, batch_steps = envs.engine, []
    while len(slot_indices):
        actions = np.full(len(slot_indices), IDLE_ACTION, np.int64)
        batch_steps.append(
            _BatchStep(slot_indices, *engine.observe_slots(slot_indices, envs.seats[slot_indices]), actions)
        )
        if (is_deciding := ~engine.over[slot_indices]).any():
            # The agent samples from its own RNG stream. If it advanced the opponents' stream, the episode's seed
            # and actions would not reproduce the game.
            deciding_slots = slot_indices[is_deciding]
            engine.swap_sampling_rngs(deciding_slots, agent_rngs)
            actions[is_deciding] = request_actions(agent, engine, deciding_slots)
            engine.swap_sampling_rngs(deciding_slots, agent_rngs)
        is_running = ~envs.terminated[slot_indices]
        slot_indices = slot_indices[is_running]
        envs.step(slot_indices, actions[is_running])
    return batch_steps
