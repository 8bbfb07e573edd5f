"""`ActionHistory`: the recent actions of a `Batch`, from which its finished games are replayed on demand."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from raskoll_env.core.runtime.engine import Engine
from raskoll_env.core.runtime.episode_statistics import EpisodeStatistics
from raskoll_env.core.validation.arguments import Int64Array

INITIAL_CAPACITY = 32  # in steps
MAX_LOAD_FACTOR = 0.75  # the buffer doubles when the longest game fills more than this


class ActionHistory:
    """A ring buffer with one byte for each slot and step, as long as the longest game.

    A game is determined by its slot's stream, its episode number and its actions. A step therefore pays only for
    storing its actions, and events are counted only in the games that a caller asks about.

    Args:
        engine: The games, all of which are stepped together.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._actions = np.zeros((INITIAL_CAPACITY, len(engine)), np.uint8)  # step `t` is in row `t % capacity`
        self._step_index = 0
        self._free_row_count = INITIAL_CAPACITY  # a lower bound
        self._was_autoreset = False

    @cached_property
    def _loaded_games(self) -> Engine:
        """The state that each slot had after its last load. Its episode counter tells which game it belongs to."""
        return self._engine.with_states(np.zeros(self._engine.raw_states.shape, np.uint8))

    def record_load(self, slot_indices: Int64Array) -> None:
        """Keep the games that were just loaded into these slots, since their streams do not reproduce them."""
        self._loaded_games.raw_states[slot_indices] = self._engine.raw_states[slot_indices]

    def record_step(self, actions: Int64Array, autoreset: bool) -> None:
        """Append the `actions` that every slot has just taken."""
        if not self._free_row_count:
            self._reserve_rows()
        self._actions[self._step_index % len(self._actions)] = actions
        self._step_index += 1
        self._free_row_count -= 1
        self._was_autoreset = autoreset

    def _reserve_rows(self) -> None:
        step_counts, finished_lengths = (
            self._engine.states["context"]["step_count"],
            self._engine.slots["finished_length"],
        )
        max_length = int(max(step_counts.max(), finished_lengths.max()))
        if max_length > MAX_LOAD_FACTOR * len(self._actions):
            self._actions = np.concatenate([self._actions, self._actions])  # each step's new row holds its actions
        self._free_row_count = len(self._actions) - max_length

    def compute_statistics(self, done_flags: NDArray[np.bool_]) -> EpisodeStatistics:
        """Replay the games that the last step ended, given its `done_flags`, and return their statistics."""
        done_slots = np.flatnonzero(done_flags)
        slot_indices = done_slots[self._engine.slots["finished_length"][done_slots] > 0]
        lengths = self._engine.slots["finished_length"][slot_indices]
        replay_engine = self._restore_first_decisions(slot_indices)
        rows = np.repeat(replay_engine.all_slots, lengths)
        step_indices = self._step_index - np.repeat(lengths.cumsum(), lengths) + np.arange(len(rows))
        actions = self._actions[step_indices % len(self._actions), slot_indices[rows]]
        replay_engine.apply_counted_actions(rows, actions.astype(np.int64))
        summaries, counts = replay_engine.summarize_episodes(replay_engine.all_slots)
        return EpisodeStatistics.from_summaries(slot_indices, summaries, self._engine.ruleset.spec.event_kinds, counts)

    def _restore_first_decisions(self, slot_indices: Int64Array) -> Engine:
        """Return an event-counting engine with the first recorded state of each slot's finished game."""
        replay_engine = self._engine.copy_slots(slot_indices)
        replay_engine.enable_event_counting()
        episode_counters = replay_engine.slots["episode"] - self._was_autoreset  # as they were during the games
        is_loaded = self._loaded_games.slots["episode"][slot_indices] == episode_counters
        replay_engine.raw_states[is_loaded] = self._loaded_games.raw_states[slot_indices[is_loaded]]
        started_rows = np.flatnonzero(~is_loaded)
        replay_engine.slots["episode"][started_rows] = episode_counters[started_rows] - 1
        replay_engine.restart_slots(started_rows)
        return replay_engine
