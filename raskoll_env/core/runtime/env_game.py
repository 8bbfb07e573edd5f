"""`EnvGame`: the `Game` of a PettingZoo env."""

from typing import Any

import numpy as np

from raskoll_env.core.jit.entry_points import get_entry_point
from raskoll_env.core.kernel.batch_loops import NO_LOGS
from raskoll_env.core.rules.ruleset import Ruleset
from raskoll_env.core.runtime.engine import Float32Array, Int8Array
from raskoll_env.core.runtime.episode_statistics import EpisodeSummary
from raskoll_env.core.runtime.event_counter import EventCounter, Int32Array
from raskoll_env.core.runtime.game import FLOAT32_DTYPE, INT8_DTYPE, ONLY_SLOT, Game


class EnvGame(Game):
    """A game that can count its events, and is optimized for reading the mask and the features after every step.

    The methods that it adds validate nothing, and share buffers, so call them from one thread.
    """

    __slots__ = ("_event_counter", "_logs_address", "_mask_buffer", "_obs_buffer", "_step_game", "_write_features")

    def _set_state(self, ruleset: Ruleset, state: Any, seed: int) -> None:
        super()._set_state(ruleset, state, seed)
        self._mask_buffer, self._obs_buffer = np.empty(ruleset.action_count, np.int8), np.empty(ruleset.size, np.int8)
        self._step_game = get_entry_point(ruleset.loops.step_env_game)
        self._write_features = get_entry_point(ruleset.loops.write_single_features)
        self.__setstate__(None)

    def __reduce__(self) -> tuple[Any, ...]:
        return *super().__reduce__(), self._event_counter

    def __setstate__(self, event_counter: EventCounter | None) -> None:
        self._event_counter = event_counter
        self._logs_address = NO_LOGS if event_counter is None else event_counter.logs_address

    def copy(self) -> Any:
        """Return an exact copy as a plain `Game`, which will roll the same dice."""
        return Game.from_bytes(self.ruleset, self._bytes, self.seed, self._last_actions, self._forced_faces)

    __copy__ = copy

    def enable_event_counting(self) -> None:
        """Count the events of each game from the next `restart`, except in steps with forced dice."""
        self.__setstate__(EventCounter(self.ruleset, 1))

    def summarize_episode(self) -> tuple[EpisodeSummary, Int32Array]:
        """Return the summary of this game and its row of `EventCounter.counts`, with counting enabled."""
        assert self._event_counter is not None
        return EpisodeSummary.from_state(self.ruleset, self._states, 0), self._event_counter.counts[0]

    def compute_seat_features(self, seat: int) -> Float32Array:
        """Return `features(seat)` for a valid `seat`."""
        ruleset = self.ruleset
        features = np.empty(ruleset.size, FLOAT32_DTYPE)
        self._write_features(self._states, ruleset.record, seat, self._obs_buffer, ruleset.divisors, features)
        return features.reshape(ruleset.shape) if ruleset.layout.grid else features

    def copy_seat_mask(self, seat: int) -> Int8Array:
        """Return `action_mask()` if `seat` decides next, and otherwise zeros."""
        if seat != self._next_player:
            return np.zeros(self.ruleset.action_count, INT8_DTYPE)
        return self.action_mask() if self._mask is None else self._mask.copy()

    def _start_episode(self) -> None:
        if self._event_counter is None:
            super()._start_episode()
        else:
            self._event_counter.counts.fill(0)
            self.ruleset.loops.restart_counted_slots(self._states, self.ruleset.record, ONLY_SLOT, self._logs_address)

    def _apply_action(self, action: int) -> int:
        status: int = self._step_game(self._states, self.ruleset.record, action, self._logs_address, self._mask_buffer)
        self._mask = self._mask_buffer if status >= 0 else None
        return status
